"""The files that options name, and the devkits' own layouts."""

import format_cases as cases
import pytest
from format_cases import PREDICTIONS, SIZES, TRUTH, line, notice_codes, refusal, write

import apmeter
from apmeter.formats.lists.class_lists import read_class_list
from apmeter.formats.lists.image_lists import read_image_sizes


@pytest.mark.parametrize(
    ("name", "text", "names", "numbers", "codes"),
    [
        ("a.txt", "\ufeffcat\r\n\r\nhot dog \r\n", ["cat", "hot dog"], None, None),
        ("a.names", "20 km\n30 km\n", ["20 km", "30 km"], None, None),
        ("a.txt", "1 euro\n2 euro\n50 cent\n", ["1 euro", "2 euro", "50 cent"], None, None),
        ("a.txt", "1 star\n2 stars\n3 stars\n", ["1 star", "2 stars", "3 stars"], None, None),
        ("a.txt", "1,000 won\n5,000 won\n", ["1,000 won", "5,000 won"], None, None),
        ("a.txt", "1 cat\n18 dog\n", ["cat", "dog"], [1, 18], None),
        ("a.txt", "# pets\n0 cat\n1 dog  # or wolf\n", ["cat", "dog"], [0, 1], None),
        ("a.txt", "#\n#1 screw\nC#\n# the end\n", ["#", "#1 screw", "C#"], None, None),
        ("a.txt", "__ignore__\n_background_\ncat\n", ["_background_", "cat"], None, None),
        ("a.txt", "Classes:\ncat\n", ["cat"], None, None),
        ("a.txt", "name\ndate\n", ["name", "date"], None, None),
        ("a.csv", "name\ncat\n", ["cat"], None, None),
        ("a.csv", "17,cat\n18,dog\n", ["cat", "dog"], [17, 18], None),
        ("a.csv", "dog,1\ncat,0\n", ["cat", "dog"], [0, 1], None),
        ("a.csv", '"1","cat"\n"2.0","dog"\n', ["cat", "dog"], [1, 2], None),
        ("a.csv", 'Name,ID,Remarks\n"cat, big",4,\ndog,2,new\n', ["dog", "cat, big"], [2, 4], None),
        ("a.txt", "1: cat\n0: hot dog\n", ["hot dog", "cat"], [0, 1], None),
        ("a.csv", "id,name\n1,cat\n3,dog\n", ["cat", "dog"], [1, 3], None),
        ("a.tsv", "1\tn00000001\thot dog\n", ["hot dog"], [1], ["n00000001"]),
        ("a.txt", "n00000001 1 cat\n", ["cat"], [1], ["n00000001"]),
        ("a.csv", '/m/01,"Cat, big"\n', ["Cat, big"], None, ["/m/01"]),
        ("a.yaml", "names: [no, 007, 'a b']", ["no", "007", "a b"], None, None),
        ("a.YML", "names:\n  1: dog\n  0: cat", ["cat", "dog"], [0, 1], None),
        ("a.json", '{"id2label": {"0": "cat"}}', ["cat"], [0], None),
    ],
)
def test_class_lists(name, text, names, numbers, codes, tmp_path):
    listed = read_class_list(write(tmp_path / name, text))
    assert (listed.names, listed.numbers, listed.codes) == (names, numbers, codes)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", ""),
        ("a.yaml", "names: [[a]]"),
        ("a.yaml", "nc: 2"),
        ("a.mat", "?"),
        ("a.txt", "# pets\ncat\ndog\n"),
        ("a.txt", "My pets\n0 cat\n1 dog\n"),
        ("a.csv", "0,cat\n0,dog\n"),
        ("a.json", '[{"id": 1, "name": "cat"}, {"id": 1, "name": "dog"}]'),
    ],
)
def test_bad_class_lists(name, text, tmp_path):
    assert name in str(refusal(cases.coco_value(TRUTH), [], classes=write(tmp_path / name, text)))


@pytest.mark.parametrize(
    "text",
    [
        "name,width,height\na,4,3\n",
        "Height;File name;Width\n3;a;4\n",
        "a 4 3\n",
        "Run no 3\nname,width,height\na,4,3",
        "a,4,3\na,4,3",
    ],
)
def test_size_tables(text, tmp_path):
    images = read_image_sizes(write(tmp_path / "sizes.csv", text), "sizes")
    assert (images.ids, images.sizes.tolist()) == (["a"], [[4, 3]])


@pytest.mark.parametrize("text", ["name,width\na,4\n", "a,4,3\na,5,3\n", "a,0,3\n", "a,4,3\nb,4,\n"])
def test_bad_size_tables(text, tmp_path):
    with pytest.raises(apmeter.InputError, match=r"sizes\.csv"):
        read_image_sizes(write(tmp_path / "sizes.csv", text), "sizes")


def test_sizes_follow_the_exif_turn(tmp_path):
    pillow = pytest.importorskip("PIL.Image")
    exif = pillow.Exif()
    exif[0x0112] = 6
    pillow.new("L", (8, 4)).save(tmp_path / "a.JPG", exif=exif)
    assert read_image_sizes(tmp_path, "sizes").sizes.tolist() == [[4, 8]]


@pytest.fixture
def devkit(tmp_path):
    """A devkit whose Annotations also hold a training image."""
    root = tmp_path / "VOCdevkit" / "VOC2007"
    annotations = cases.voc(root, TRUTH)
    write(annotations / "seen.xml", (annotations / "a.xml").read_text(encoding="utf-8"))
    for name, images in {"test": SIZES, "train": ["seen"], "cat_test": ["a  1"]}.items():
        write(root / "ImageSets" / "Main" / f"{name}.txt", "".join(map(line, images)))
    return root


@pytest.mark.parametrize("part", ["", "..", "Annotations"])
def test_the_results_name_the_image_set(devkit, part, is_right):
    results = cases.voc_results(devkit.parent, PREDICTIONS)
    write(results / "comp1_cls_test_cat.txt", "a 0.5\n")
    assert "split-chosen" in notice_codes(is_right(devkit / part, results))


def test_a_devkit_with_several_sets_needs_one_chosen(devkit, tmp_path, is_right):
    results = cases.voc_results(tmp_path, PREDICTIONS, prefix="")
    assert refusal(devkit, results).code == "need-split"
    is_right(devkit, results, split="test")
    is_right(devkit, results, images=devkit / "ImageSets/Main/test.txt")


def test_a_class_or_an_image_may_be_called_train(tmp_path):
    box = (10, 10, 100, 100)
    truth = cases.voc(tmp_path, [cases.Row("a", "train", *box)])
    write(tmp_path / "results" / "classes.txt", "train\n")
    assert (
        apmeter.evaluate(truth, write(tmp_path / "results" / "train.txt", line("a", 0.9, *box)).parent).map
        > 0.99
    )
    (truth / "a.xml").rename(truth / "test.xml")
    predictions = write(tmp_path / "text" / "test.txt", line("train", 0.9, *box)).parent
    assert apmeter.evaluate(truth, predictions, box_format="xyxy").map > 0.99


def test_two_runs_in_one_results_folder(devkit, tmp_path):
    cases.voc_results(tmp_path, PREDICTIONS, prefix="comp3_det_test_")
    assert refusal(devkit, cases.voc_results(tmp_path, PREDICTIONS)).code == "ambiguous-class"


def test_imagenet_indices_order_ties_and_the_blacklist(tmp_path):
    box = (10, 10, 100, 100)
    truth = cases.voc(tmp_path, [cases.Row("a", "n00000002", *box), cases.Row("c", "n00000001", *box)])
    results = write(
        tmp_path / "demo.txt", line(9, 2, 0.5, *box) + line(3, 2, 0.5, *box) + line(3, 1, 0.5, *box)
    )
    options = {"protocol": "imagenet", "images": write(tmp_path / "val.txt", "a 9\nc 3\n")}
    for classes in ("1 n00000001 ant\n2 n00000002 bee\n", "n00000001\nn00000002\n"):
        options["classes"] = write(tmp_path / "classes.tsv", classes)
        # The false positive in image 3 ranks before the hit in image 9.
        assert [row.ap for row in apmeter.evaluate(truth, results, **options).per_class.values()] == [1, 0.5]
        blacklist = write(tmp_path / "blacklist.txt", "3 n00000002\n77 n00000001\n")
        assert apmeter.evaluate(truth, results, exclude=blacklist, **options).map == 1
