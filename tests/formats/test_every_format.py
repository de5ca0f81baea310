"""The same scene gives the same figures in every format, however the files were saved."""

import gzip
import os
import random
import threading

import format_cases as cases
import pytest
from format_cases import CLASSES, PREDICTIONS, SIZES, TRUTH

import apmeter


def each(name, writers):
    return pytest.mark.parametrize(name, writers, ids=lambda writer: writer.__name__)


def files_of(path):
    return sorted(path.iterdir()) if path.is_dir() else [path]


@each("write_truth", cases.WRITERS)
@each("write_predictions", [*cases.WRITERS, cases.voc_results])
def test_every_pairing(write_truth, write_predictions, tmp_path, expected):
    truth, predictions = write_truth(tmp_path / "t", TRUTH), write_predictions(tmp_path / "p", PREDICTIONS)
    result = apmeter.evaluate(truth, predictions, image_sizes=SIZES)
    assert list(result.metrics.values()) == pytest.approx(expected, abs=1e-12, nan_ok=True)
    assert set(result.per_class) == set(CLASSES)


SAVED_AS = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
    "trailing spaces": lambda data: data.replace(b"\n", b"  \n"),
    "no final newline": bytes.rstrip,
}


@each("write", [*cases.FILE_WRITERS, cases.voc_results])
@pytest.mark.parametrize("change", [*SAVED_AS, "upper case", "gzip", "litter"])
def test_files_as_people_save_them(write, change, tmp_path, is_right):
    if (write, change) == (cases.json_lines, "cr"):
        pytest.skip("JSON Lines are defined by line feeds")
    path = write(tmp_path, PREDICTIONS)
    for file in files_of(path):
        if change in SAVED_AS:
            file.write_bytes(SAVED_AS[change](file.read_bytes()))
        elif change == "litter":
            for name in (".DS_Store", f"._{file.name}", "Thumbs.db", "README.txt"):
                (file.parent / name).write_bytes(b"\0\xff junk")
        elif file.name != "classes.txt":
            if change == "gzip":
                file.write_bytes(gzip.compress(file.read_bytes()))
            renamed = file.rename(
                file.with_suffix(file.suffix + ".gz" if change == "gzip" else file.suffix.upper())
            )
            path = renamed if path == file else path
    is_right(cases.coco_value(TRUTH), path)


@each("write", cases.FILE_WRITERS)
def test_swapped_sides_are_named(write, tmp_path):
    error = cases.refusal(
        write(tmp_path / "p", PREDICTIONS), cases.voc(tmp_path / "t", TRUTH), image_sizes=SIZES
    )
    assert error.code == "swapped"


@each("write", [writer for writer in cases.FILE_WRITERS if writer is not cases.open_images])
def test_predictions_without_scores_have_no_ap(write, tmp_path):
    result = apmeter.evaluate(cases.coco_value(TRUTH), write(tmp_path, TRUTH))
    assert result.metrics == pytest.approx(
        {"AP": float("nan"), "precision": 1, "recall": 1, "F1": 1}, nan_ok=True
    )


@each("write", [*cases.WRITERS, cases.voc_results])
@pytest.mark.parametrize(
    "change", [{"left": float("nan")}, {"bottom": float("inf")}, {"score": float("nan")}]
)
def test_numbers_must_be_finite(write, change, tmp_path):
    rows = [*PREDICTIONS[:3], PREDICTIONS[3]._replace(**change), *PREDICTIONS[4:]]
    assert "NaN" in str(cases.refusal(cases.coco_value(TRUTH), write(tmp_path, rows)))


@each("write", [*cases.FILE_WRITERS, cases.voc_results])
def test_a_truncated_file_is_named(write, tmp_path):
    path = write(tmp_path, PREDICTIONS)
    file = files_of(path)[0]
    data = file.read_bytes()
    file.write_bytes(data[: data.rfind(b"\n", 0, len(data) // 2) + 18])
    assert file.name in str(cases.refusal(cases.coco_value(TRUTH), path))


@each("write", [*cases.FILE_WRITERS, cases.voc_results, cases.parquet])
def test_damage_never_gives_a_traceback(write, tmp_path):
    rng = random.Random(0)
    path = write(tmp_path, PREDICTIONS)
    file, truth = files_of(path)[0], cases.coco_value(TRUTH)
    original, refused = file.read_bytes(), 0
    pieces = [b"", b"\n", b"\xff", b"\0", b",", b'"', b"-", b"e999", b" x ", b"null", b"[]", b"9" * 400]
    for _ in range(40):
        at = rng.randrange(len(original))
        file.write_bytes(original[:at] + rng.choice(pieces) + original[at + rng.choice([0, 1, 5, 10**6]) :])
        try:
            assert 0 <= apmeter.evaluate(truth, path).map <= 1
        except apmeter.InputError:
            refused += 1
    assert refused


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    ("write", "name"),
    [(cases.coco, None), (cases.csv, "table"), (cases.cvat, "cvat"), (cases.json_lines, "table")],
)
def test_a_pipe_is_read_once(write, name, tmp_path, is_right):
    data = write(tmp_path, PREDICTIONS).read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    is_right(cases.coco_value(TRUTH), pipe, pred_format=name)


@each("write", [cases.coco, cases.cvat, cases.csv, cases.label_studio])
def test_a_folder_stands_for_its_only_file(write, tmp_path, is_right):
    is_right(cases.coco_value(TRUTH), write(tmp_path, PREDICTIONS).parent)


def test_what_isnt_recognised(tmp_path):
    truth = cases.coco_value(TRUTH)
    assert cases.refusal(truth, tmp_path / "absent").code == "missing-file"
    assert cases.refusal(tmp_path, []).code == "missing-file"
    assert "pred_format=" in str(cases.refusal(truth, cases.write(tmp_path / "x.pkl", "?")))
    assert "labelme" in str(cases.refusal(truth, [], pred_format="nonsense"))
    cases.coco(tmp_path, TRUTH), cases.json_table(tmp_path, TRUTH)
    assert "Give one file" in str(cases.refusal(tmp_path, []))


def test_an_empty_folder_of_predictions_scores_zero(tmp_path):
    (tmp_path / "none").mkdir()
    for write in (cases.voc, cases.yolo):
        assert apmeter.evaluate(write(tmp_path, TRUTH), tmp_path / "none").map == 0


def test_limits(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    xml = f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><annotation>&e9;</annotation>'
    for encoding in ("utf-8", "utf-16"):
        (tmp_path / "a.xml").write_text(xml, encoding)
        assert cases.refusal(tmp_path / "a.xml", []).code == "too-large"
    aliases = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    for yaml in (aliases, "names: " + "[" * 500, "#" * 1_000_001):
        assert cases.refusal(cases.write(tmp_path / "data.yaml", yaml), []).code == "too-large"
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"\n" * (1 << 20)) * 70)
    assert cases.refusal(tmp_path / "a.csv.gz", []).code == "too-large"
    nested = cases.write(tmp_path / "a.json", '{"shapes":' + "[" * 100_000)
    assert "nested too deeply" in str(cases.refusal(nested, []))
