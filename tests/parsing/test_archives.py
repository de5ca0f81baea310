"""An archive gives what its folder gives, or a message that names the cause."""

import gc
import io
import os
import shutil
import stat
import tarfile
import zipfile

import format_cases as cases
import pytest
from format_cases import CLASSES, PREDICTIONS, SIZES, TRUTH, refusal, write
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import apmeter
from apmeter.parsing import archives, files
from apmeter.parsing.picture_sizes import picture_sizes

each = pytest.mark.parametrize
KINDS = {".zip": "zip", ".tar": "tar", ".tar.gz": "gztar", ".tgz": "gztar", ".TAR.XZ": "xztar"}
RECORDS = cases.records(PREDICTIONS)
EXPECTED = pytest.approx(apmeter.evaluate(cases.records(TRUTH), RECORDS).map, abs=1e-9)
LINE = b"cat 1 1 9 9\n"


def packed(folder, suffix=".zip", with_top=True):
    """The folder is gone afterwards."""
    where = (folder.parent, folder.name) if with_top else (folder, ".")
    archive = folder.with_name(folder.name + suffix)
    os.rename(shutil.make_archive(f"{folder}-packing", KINDS[suffix], *where), archive)
    shutil.rmtree(folder)
    return archive


def zipped(path, *members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return path


def tarred(path, *members, mode="w"):
    """A member's content is bytes, or a link's kind and target."""
    with tarfile.open(path, mode) as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (info.type, info.linkname), content = content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return path


def contents(path):
    with (folders := files.Folders()).reading():
        top = files.as_path(path, "")
        return {name: files.read_bytes(os.path.join(top, name)) for name in folders.walk(top)}


def error_of(path):
    with pytest.raises(apmeter.InputError) as caught:
        contents(path)
    assert str(path) in str(caught.value)
    return caught.value


def pictures(folder):
    folder.mkdir(parents=True)
    for name, size in SIZES.items():
        Image.new("1", size).save(folder / f"{name}.png")
    return folder


@each("suffix", [".zip", ".tar.gz"])
@each("writer", [*cases.FILE_WRITERS, cases.parquet])
def test_every_format(writer, suffix, tmp_path):
    sides = writer(tmp_path / "t", TRUTH), writer(tmp_path / "p", PREDICTIONS)
    if writer is cases.voc_results:
        sides = cases.records(TRUTH), sides[1]
    options = {"image_sizes": SIZES, "box_format": "xyxy"}
    expected = apmeter.evaluate(*sides, **options).metrics
    truth = sides[0] if writer is cases.voc_results else packed(tmp_path / "t", suffix)
    found = apmeter.evaluate(truth, packed(tmp_path / "p", suffix, with_top=False), **options)
    assert found.metrics == pytest.approx(expected, nan_ok=True)
    assert len(list(tmp_path.iterdir())) <= 2


@each("suffix", KINDS)
@each("with_top", [True, False])
def test_a_roboflow_export(suffix, with_top, tmp_path):
    root = tmp_path / "set"
    cases.yolo(root / "valid", TRUTH)
    (root / "valid" / "labels" / "classes.txt").unlink()
    pictures(root / "valid" / "images")
    write(root / "train" / "labels" / "x.txt", "0 0.5 0.5 0.1 0.1")
    write(root / "README.roboflow.txt", "Exported on 1 May")
    write(root / "data.yaml", f"train: ../train/images\nval: ../valid/images\nnames: {CLASSES}")
    archive = packed(root, suffix, with_top)
    top = archive / "set" if with_top else archive
    for truth in (archive, top / "data.yaml", top / "valid" / "labels"):
        assert apmeter.evaluate(truth, RECORDS).map == EXPECTED


def test_a_devkit_and_both_sides_in_one_archive(tmp_path):
    cases.voc(tmp_path / "all" / "VOC2007", TRUTH)
    write(tmp_path / "all" / "VOC2007" / "ImageSets" / "Main" / "test.txt", "\n".join(SIZES))
    write(tmp_path / "all" / "VOC2007" / "ImageSets" / "Main" / "train.txt", "a")
    cases.voc_results(tmp_path / "all", PREDICTIONS)
    archive = packed(tmp_path / "all", ".tar", with_top=False)
    assert apmeter.evaluate(archive / "VOC2007", archive / "results").map == EXPECTED
    assert refusal(archive / "VOC2012", archive / "results").code == "missing-file"


def test_shards_and_patterns(tmp_path):
    for number, rows in enumerate((PREDICTIONS[:12], PREDICTIONS[12:])):
        cases.csv(tmp_path / "p" / "run", rows, f"part-{number}.csv")
    archive = packed(tmp_path / "p")
    for predictions in (archive, archive / "p/run/part-*.csv", archive / "**/*.csv"):
        assert apmeter.evaluate(cases.records(TRUTH), predictions).map == EXPECTED
    assert refusal(cases.records(TRUTH), archive / "*.csv").code == "missing-file"


@each("suffix", [".zip", ".tgz"])
def test_options_that_take_a_folder_or_a_file(suffix, tmp_path):
    write(pictures(tmp_path / "images") / "names.txt", "\n".join(CLASSES))
    archive = packed(tmp_path / "images", suffix)
    options = {"image_sizes": archive, "images": archive, "classes": archive / "images" / "names.txt"}
    result = apmeter.evaluate(cases.yolo(tmp_path / "t", TRUTH), RECORDS, **options)
    assert result.map == result.subset(archive).map == EXPECTED
    pytest.importorskip("jinja2")
    result.report(tmp_path / "report.html", pictures=archive)
    result.report(tmp_path / "plain.html")
    assert (tmp_path / "report.html").stat().st_size > (tmp_path / "plain.html").stat().st_size


def test_an_archive_is_no_list(tmp_path):
    archive = zipped(tmp_path / "names.zip", ("names.txt", b"cat"))
    assert "Name the file in it" in str(refusal(cases.records(TRUTH), RECORDS, classes=archive))


def test_a_picture_past_pillows_limit(tmp_path, monkeypatch):
    archive = packed(pictures(tmp_path / "images"))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert picture_sizes([f"{archive}/images/a.png"]).tolist() == [list(SIZES["a"])]


def test_what_packing_tools_add_makes_no_difference(tmp_path):
    mac = [("t/a.txt", LINE), ("__MACOSX/t/._a.txt", b"\0"), (".DS_Store", b"\0"), ("t/._a.txt", b"\0")]
    for members in (mac, [("t\\", b""), ("t\\a.txt", LINE)], [("../t/a.txt", LINE)], [("/x/t/a.txt", LINE)]):
        assert contents(zipped(tmp_path / "t.zip", *members)) == {"a.txt": LINE}


def test_a_folders_other_files_are_still_accounted_for(tmp_path):
    write(cases.voc(tmp_path / "t", TRUTH) / "late.txt", LINE.decode())
    assert refusal(packed(tmp_path / "t"), RECORDS).code == "unread-file"
    write(cases.voc(tmp_path / "plain.zip", TRUTH) / "old.tar.gz", "damaged")
    assert apmeter.evaluate(tmp_path / "plain.zip", RECORDS).map == EXPECTED


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_repeated_members(tmp_path):
    old, new = ("a.txt", b"old"), ("./a.txt", LINE)
    assert contents(tarred(tmp_path / "t.tar", old, new)) == {"a.txt": LINE}
    assert contents(tarred(tmp_path / "t.tar", new, ("a.txt", (tarfile.LNKTYPE, "a.txt")))) == {"a.txt": LINE}
    assert contents(zipped(tmp_path / "t.zip", new, new)) == {"a.txt": LINE}
    assert error_of(zipped(tmp_path / "t.zip", old, new)).code == "second-copy"
    assert "both a file and a folder" in str(error_of(zipped(tmp_path / "t.zip", old, ("a.txt/b", b""))))


def test_links_within_are_followed(tmp_path):
    members = [
        ("x/a.txt", LINE),
        ("b.txt", (tarfile.LNKTYPE, "x/a.txt")),
        ("x/c.txt", (tarfile.SYMTYPE, "../b.txt")),
        ("x/loop", (tarfile.SYMTYPE, "..")),
    ]
    assert contents(tarred(tmp_path / "t.tgz", *members, mode="w:gz")) == dict.fromkeys(
        ("x/a.txt", "b.txt", "x/c.txt"), LINE
    )
    link = zipfile.ZipInfo("b.txt")
    link.external_attr = stat.S_IFLNK << 16
    assert contents(zipped(tmp_path / "t.zip", ("a.txt", LINE), (link, b"a.txt")))["b.txt"] == LINE


@each("target", ["../outside.txt", "{}/outside.txt", "a.txt", "gone.txt"])
def test_other_links_are_not(target, tmp_path):
    write(tmp_path / "outside.txt", "text")
    link = tarfile.SYMTYPE, target.format(tmp_path)
    assert "link to a file that it lacks" in str(error_of(tarred(tmp_path / "t.tar", ("a.txt", link))))


def test_zip_files_that_cant_be_read(tmp_path):
    path = zipped(tmp_path / "t.zip", ("a.txt", LINE))
    data = bytearray(path.read_bytes())
    data[data.index(b"PK\1\2") + 8] |= 1
    path.write_bytes(data)
    assert "is encrypted" in str(error_of(path))
    assert "deflate" in str(error_of(zipped(path, ("a.txt", LINE), method=zipfile.ZIP_BZIP2)))


def test_names_in_a_local_encoding(tmp_path):
    path = zipped(tmp_path / "t.zip", ("xxxx.txt", LINE))
    path.write_bytes(path.read_bytes().replace(b"xxxx", "水壶".encode("gbk")))
    assert "encoding=" in str(error_of(path))
    found = [{"image": "水壶", "class": "cat", "xmin": 1, "ymin": 1, "xmax": 9, "ymax": 9, "score": 1}]
    assert apmeter.evaluate(path, found, encoding="gbk", box_format="xyxy").map == pytest.approx(1)


def test_names_are_not_taken_for_utf_16(tmp_path):
    path = zipped(tmp_path / "t.zip", ("a.txt", LINE.decode().encode("utf-16-le")))
    assert not apmeter.check(path, encoding="utf-16-le", box_format="xyxy").errors


MEMBERS = [(f"{number}.txt", LINE * number) for number in (1, 2, 3)]


@each("suffix", ["zip", "tar", "tar.gz", "tar.xz"])
@settings(max_examples=60, deadline=None)
@given(share=st.floats(0, 1, exclude_max=True))
def test_a_cut_archive_loses_nothing_in_silence(suffix, tmp_path_factory, share):
    path = tmp_path_factory.mktemp("cut") / f"t.{suffix}"
    data = (
        zipped(path, *MEMBERS) if suffix == "zip" else tarred(path, *MEMBERS, mode=f"w:{suffix[4:]}")
    ).read_bytes()
    path.write_bytes(
        data[: int(share * min(len(data), 4096)) // (step := 256 if suffix == "tar" else 1) * step]
    )
    if suffix == "tar" and path.stat().st_size >= 3584:  # Only padding is gone.
        assert contents(path) == dict(MEMBERS)
    else:
        assert error_of(path).code == "unreadable-file"


def test_damage_is_named(tmp_path):
    path = zipped(tmp_path / "t.zip", *MEMBERS, method=zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"9 9", b"9 8", 1))
    assert "damaged" in str(error_of(path))
    whole = tarred(path := tmp_path / "t.tar", *MEMBERS).read_bytes()
    for data in (whole.replace(b"3.txt", b"4.txt"), whole + whole):
        path.write_bytes(data)
        assert "damaged" in str(error_of(path))


@each(("limit", "value"), [("MOST_MEMBERS", 2), ("MOST_HELD", 50), ("DEEPEST", 0)])
def test_limits(limit, value, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, limit, value)
    assert error_of(tarred(tmp_path / "t.tgz", *MEMBERS, mode="w:gz")).code == "too-large"


def test_an_archive_that_is_written_to_is_refused(tmp_path):
    path = zipped(tmp_path / "t.zip", *MEMBERS)
    with files.Folders().reading():
        assert files.read_bytes(f"{path}/1.txt") == LINE
        zipped(path, *MEMBERS[::2])
        with pytest.raises(apmeter.InputError, match="changed while"):
            files.read_bytes(f"{path}/2.txt")


def test_no_archive_stays_open(tmp_path):
    cases.voc(tmp_path / "t", TRUTH)
    result = apmeter.evaluate(packed(tmp_path / "t"), RECORDS)
    gc.collect()
    assert result.map == EXPECTED and not any(type(each) is archives.Archive for each in gc.get_objects())


def test_an_output_doesnt_replace_the_archive_of_an_input(tmp_path):
    from apmeter.base.output import refuse_overwriting

    path = zipped(tmp_path / "t.zip", *MEMBERS)
    with pytest.raises(apmeter.InputError, match="overwrite"):
        refuse_overwriting(path, [path / "1.txt"])
