"""A folder accounts for every file."""

import pytest

import apmeter

TRUTH = [{"image": image, "class": "cat", "xmin": 10, "ymin": 10, "xmax": 50, "ymax": 50} for image in "abc"]
XML = (
    "<annotation><object><name>cat</name><score>1</score><bndbox><xmin>10</xmin><ymin>10</ymin>"
    "<xmax>50</xmax><ymax>50</ymax></bndbox></object></annotation>"
)
LINE = "cat 0.9 10 10 50 50\n"
UUID = "0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f"


def table(images):
    return "image,class,xmin,ymin,xmax,ymax,score\n" + "".join(f"{i},cat,10,10,50,50,0.9\n" for i in images)


def shards(*names):
    return {name: table(image) for name, image in zip(names, "abc", strict=True)}


XMLS = {f"{image}.xml": XML for image in "abc"}
PARTS = shards("part-0.csv", "part-1.csv", "part-2.csv")
ASIDE = {"README.md": "1 2 3 4 5", "a.jpg": "\0", "_SUCCESS": "", "LICENSE": "Free", "run.log": LINE}


@pytest.fixture
def score(tmp_path):
    def run(files, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return apmeter.evaluate(TRUTH, tmp_path, box_format="xyxy", **options).map

    return run


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        ({"0.part": table("abc")}, "unread-file", "0.part"),
        ({"results.pkl": "\0\1"}, "unread-file", "results.pkl"),
        ({"a.pred": LINE}, "unread-file", "a.pred"),
        (PARTS | {"part-3.tsv": table("c")}, "unread-file", "part-3.tsv"),
        (PARTS | {"part-3.csv.tmp": table("c")}, "unread-file", "part-3.csv.tmp"),
        (PARTS | {"part-3.pkl": "\0"}, "unread-file", "part-3.pkl"),
        ({"one.csv": table("ab"), "two.dat": table("c")}, "unread-file", "two.dat"),
        ({"a.xml": XML, "b.xml": XML, "c.txt": LINE}, "unread-file", "c.txt"),
        (
            {"comp4_det_val_cat.txt": "a 1 1 1 5 5", "comp4_det_val_cow.txt": "", "dog.txt": "a 1 1 1 5 5"},
            "unread-file",
            "dog.txt",
        ),
        (shards("part-0.csv", "part-1.csv", "part-3.csv"), "missing-shard", "number: 2"),
        (shards("0.csv", "1.csv", "3.csv"), "missing-shard", "number: 2"),
        (shards("rank1.csv", "rank2.csv", "rank3.csv"), "missing-shard", "number: 0"),
        (shards(*(f"p-0000{n}-of-00004.csv" for n in range(3))), "missing-shard", "number: 3"),
        ({"p-00000-of-00003.csv": table("a")}, "missing-shard", "numbers: 1, 2"),
        (XMLS | {"backup/a.xml": XML}, "second-copy", "backup"),
        (XMLS | {"monday/a.xml": XML}, "second-copy", "monday"),
        (XMLS | {"a - Copy.xml": XML}, "second-copy", "Copy"),
        (PARTS | {"old/part-0.csv": table("a")}, "second-copy", "old"),
    ],
)
def test_files_that_would_be_lost_or_doubled(files, code, words, score):
    with pytest.raises(apmeter.InputError, match=words) as caught:
        score(files)
    assert caught.value.code == code


@pytest.mark.parametrize(
    "files",
    [
        XMLS | {"a.txt": LINE, "b.xml.bak": XML, "c.xml~": XML, "d.npy": "\0", "notes.txt": "By Ann"},
        XMLS | {"results.csv": "epoch,loss,p,r,map\n1,0.5,0.5,0.5,0.5\n", "args.json": '{"imgsz": 640}'},
        PARTS | {"_metadata": "PAR1", "_temporary/0/part-3.csv": table("a"), "part-0.csv.crc": "\0"},
        {"all.csv": table("abc"), "model.pt": "\0"},
        shards("part-1.csv", "part-2.csv", "part-3.csv"),
        shards(*(f"p-0000{n}-of-00003.csv" for n in (1, 2, 3))),
        shards("from_0.csv", "from_500.csv", "from_1000.csv"),
        shards("img_1.csv", "img_2.csv", "img_4.csv"),
        shards(*(f"part-0000{n}-{UUID}-c000.csv" for n in (0, 3, 7))),
    ],
)
def test_harmless_files(files, score):
    assert score(files | ASIDE) == 1


def test_a_folder_with_nothing_found(score):
    assert score(ASIDE | {"classes.txt": "cat\n"}) == 0


def test_the_user_may_insist(score):
    assert (
        score(shards("part-0.csv", "part-1.csv", "part-3.csv") | {"part-4.tsv": table("a")}, as_is=True) == 1
    )
