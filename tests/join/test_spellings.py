"""One image or class, spelled in two ways."""

import json
import unicodedata

import pytest
from format_cases import notice_codes, refusal, write

import apmeter

NAME = "day 1/café0.jpg"
ONE_FILE = [
    "day 1/café0.JPG",
    "day 1\\café0.jpg",
    "./day 1//café0.jpg",
    "day 1 / café0 .jpg",
    "day%201/café0.jpg",
    "day\N{NO-BREAK SPACE}1/café0.jpg\N{ZERO WIDTH SPACE}",
    unicodedata.normalize("NFD", NAME),
]
PERHAPS_TWO = ["day 1/CAFÉ0.JPG", "DAY 1/café0.jpg", "day 1/café\N{FULLWIDTH DIGIT ZERO}.jpg", "day 1/café0"]


def rows(name=NAME, scored=False, label="cat"):
    """Six boxes in three images. The second has the given name and label."""
    names = [NAME, name, "day 1/b.jpg", "day 1/b.jpg", "day 1/c.jpg", "day 1/c.jpg"]
    return [
        {"image": each, "x1": 100 * place, "y1": 0, "x2": 100 * place + 50, "y2": 50}
        | {"class": label if place == 1 else "cat"}
        | ({"score": 0.9 - place / 10} if scored else {})
        for place, each in enumerate(names)
    ]


def lines(records):
    return "".join(",".join(map(str, record.values())) + "\n" for record in records)


def table(path, records):
    return write(path.with_suffix(".csv"), ",".join(records[0]) + "\n" + lines(records))


def retinanet(path, records):
    return write(path.with_suffix(".csv"), lines(records))


def nested(path, records):
    by_image = {}
    for record in records:
        by_image.setdefault(record.pop("image"), []).append(record)
    return write(path.with_suffix(".json"), json.dumps(by_image))


def in_memory(path, records):
    return records


WRITERS = pytest.mark.parametrize("written", [table, retinanet, nested, in_memory])


@WRITERS
@pytest.mark.parametrize("name", ONE_FILE + PERHAPS_TWO)
def test_one_prediction_spells_its_image_another_way(tmp_path, written, name):
    result = apmeter.evaluate(written(tmp_path / "t", rows()), written(tmp_path / "p", rows(name, True)))
    assert result.map == pytest.approx(1)
    assert "images-without-labels" not in notice_codes(result)


@WRITERS
@pytest.mark.parametrize("name", ONE_FILE)
def test_one_object_spells_its_file_another_way(tmp_path, written, name):
    truth, found = written(tmp_path / "t", rows(name)), written(tmp_path / "p", rows(scored=True))
    assert apmeter.evaluate(truth, found).map == pytest.approx(1)


@WRITERS
@pytest.mark.parametrize("name", PERHAPS_TWO)
def test_a_truth_that_may_have_one_image_or_two(tmp_path, written, name):
    truth, found = written(tmp_path / "t", rows(name)), written(tmp_path / "p", rows(scored=True))
    error = refusal(truth, found)
    assert error.code == "ambiguous-image" and name in str(error)
    assert refusal(truth, found, images=[NAME, "day 1/b.jpg", "day 1/c.jpg"]).code == "ambiguous-image"
    assert apmeter.evaluate(truth, found, as_is=True).map < 0.9
    assert apmeter.evaluate(truth, written(tmp_path / "p", rows(name, True))).map == pytest.approx(1)


def test_two_extensions_are_two_images():
    found = rows(scored=True)
    del found[1]
    assert apmeter.evaluate(rows("day 1/café0.png"), found, protocol="voc12").map == pytest.approx(5 / 6)


def test_case_tells_apart_the_images_that_a_file_lists():
    truth = {
        "images": [{"id": 1, "file_name": "aB.jpg"}, {"id": 2, "file_name": "Ab.jpg"}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"image_id": 2, "category_id": 1, "bbox": [0, 0, 50, 50]}],
    }
    found = rows(scored=True)[0]
    assert apmeter.evaluate(truth, [found | {"image": "Ab"}]).map == pytest.approx(1)
    assert apmeter.evaluate(truth, [found | {"image": "aB"}]).map == 0
    assert refusal(truth, [found | {"image": "AB"}]).code == "ambiguous-image"


def test_a_folder_of_results_in_another_case(tmp_path):
    write(tmp_path / "found" / "CAFÉ0.txt", "cat 0.9 0 0 50 50\ncat 0.8 100 0 150 50\n")
    assert apmeter.evaluate(rows()[:2], tmp_path / "found", box_format="xyxy").map == pytest.approx(1)


@pytest.mark.parametrize(
    "label",
    ["cat.", "Cat .", '"cat",', "**cat**", "cat\0", "\x1b[31mcat\x1b[0m", "a cat", "A photo of a cat."],
)
def test_a_class_as_a_language_model_writes_it(label):
    result = apmeter.evaluate(rows(), rows(scored=True, label=label))
    assert result.map == pytest.approx(1)
    assert "unknown-classes" not in notice_codes(result)


@pytest.mark.parametrize("label", ["cat+", "cat dog", "bobcat", "."])
def test_other_words_are_other_classes(label):
    assert "unknown-classes" in notice_codes(apmeter.evaluate(rows(), rows(scored=True, label=label)))


def test_a_full_stop_in_the_truth():
    assert refusal(rows(label="cat."), rows(scored=True)).code == "ambiguous-class"
    both = apmeter.evaluate(rows(label="a cat"), rows(scored=True, label="a cat"))
    assert both.map == pytest.approx(1) and len(both.per_class) == 2
