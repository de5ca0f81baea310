"""Pairing images and classes."""

import copy
import unicodedata

import format_cases as cases
import numpy as np
import pytest
from format_cases import CLASSES, PREDICTIONS, SIZES, TRUTH, notice_codes, refusal
from joined_scene import load_join, load_scene, load_side

import apmeter


def truth_of(files, classes=("cat",)):
    """One box an image, each in another place. `files` maps id to file name."""
    return {
        "images": [{"id": key, "file_name": name} for key, name in files.items()],
        "categories": [{"id": key, "name": name} for key, name in enumerate(classes, 1)],
        "annotations": [
            {"image_id": key, "category_id": place % len(classes) + 1, "bbox": [100 * place, 0, 50, 50]}
            for place, key in enumerate(files)
        ],
    }


def hits(*image_ids, labels=None):
    return [
        {
            "image_id": key,
            "category_id": labels[place] if labels else 1,
            "bbox": [100 * place, 0, 50, 50],
            "score": 1 / (place + 2),
        }
        for place, key in enumerate(image_ids)
    ]


@pytest.mark.parametrize(
    ("files", "predicted"),
    [
        ({1: "a.jpg", 2: "b.jpg"}, ("1", 2.0)),
        ({"x": "a.jpg", "y": "b.jpg"}, ("x", "y")),
        ({1: "a.jpg", 2: "b.jpg"}, ("a", "b.jpg")),
        ({1: "a.JPG", 2: "b.v1.jpg"}, ("/home/me/a.png", "C:\\data\\b.v1")),
        ({1: "a.jpg", 2: "a.png"}, ("a.jpg", "a.PNG")),
        ({1: "day/a.jpg", 2: "night/a.jpg"}, ("/set/day/a", "night\\a.jpg")),
        ({1: "000139.jpg", 2: "000285.jpg"}, (139, 285)),
        ({139: "", 285: ""}, ("000139", "000285.jpg")),
        ({1: "007.jpg", 2: "7.jpg"}, ("007", "7.jpg")),
        ({1: "é.jpg", 2: "b.jpg"}, (unicodedata.normalize("NFD", "é"), "b")),
        ({2**70: "a.jpg", -3: "b.jpg"}, (2**70, -3)),
    ],
)
def test_images_pair(files, predicted):
    assert apmeter.evaluate(truth_of(files), hits(*predicted)).map == pytest.approx(1)


@pytest.mark.parametrize(
    ("files", "predicted"),
    [
        ({1: "a.jpg", 2: "a.png"}, ("a",)),
        ({1: "day/a.jpg", 2: "night/a.jpg"}, ("a.jpg",)),
        ({1: "a.jpg", 2: "b.jpg"}, ("a.jpg", "a.png")),
        ({1: "a.jpg", 2: "b.jpg"}, ("day/a.jpg", "night/a.jpg")),
    ],
)
def test_ambiguous_images_are_an_error(files, predicted):
    assert refusal(truth_of(files), hits(*predicted)).code == "ambiguous-image"


def test_ids_that_also_fit_the_file_names():
    truth = truth_of({1: "2.jpg", 2: "1.jpg"})
    assert "image-ids-fit-names" in notice_codes(apmeter.evaluate(truth, hits(1, 2)))
    assert apmeter.evaluate(truth, hits(2, 1), join_images_by="name").map == pytest.approx(1)
    assert "image-ids-fit-names" not in notice_codes(apmeter.evaluate(truth_of({1: "01.jpg"}), hits(1)))


def test_names_that_disagree_are_never_replaced_by_ids():
    predictions = truth_of({1: "x.jpg", 2: "y.jpg"}) | {"annotations": hits(1, 2)}
    truth = truth_of({1: "a.jpg", 2: "b.jpg"})
    assert refusal(truth, predictions).code == "unknown-images"
    assert apmeter.evaluate(truth, predictions, join_images_by="id").map == pytest.approx(1)


def test_unknown_images():
    truth, predictions = truth_of({1: "a.jpg", 2: "b.jpg"}), hits("a", "b", "ghost")
    predictions[2]["score"] = 0.9
    error = refusal(truth, predictions)
    assert error.code == "unknown-images"
    assert all(word in str(error) for word in ("record 3", "ghost", "a.jpg", "unknown_images="))
    assert apmeter.evaluate(truth, predictions, unknown_images="skip").map == pytest.approx(1)
    assert apmeter.evaluate(truth, predictions, unknown_images="empty").map == pytest.approx(2 / 3)


@pytest.mark.parametrize("write", [cases.yolo, cases.text, cases.labelme])
def test_an_image_without_a_label_file_counts(write, tmp_path, is_right):
    truth = write(tmp_path / "t", TRUTH)
    next(truth.glob("empty.*")).unlink()
    result = is_right(truth, cases.csv(tmp_path, PREDICTIONS), image_sizes=SIZES)
    assert "images-without-labels" in notice_codes(result)


def test_a_picture_without_xml_counts(tmp_path, is_right):
    truth, predictions = cases.voc(tmp_path, TRUTH), cases.csv(tmp_path, PREDICTIONS)
    (truth / "empty.xml").unlink()
    assert refusal(truth, predictions).code == "unknown-images"
    for name in SIZES:
        (truth / f"{name}.jpg").touch()
    is_right(truth, predictions)


def test_labels_of_another_split_are_an_error(tmp_path):
    others = [row._replace(image=f"other-{row.image}") for row in PREDICTIONS]
    assert (
        refusal(cases.csv(tmp_path, TRUTH), cases.records(others + PREDICTIONS[:1])).code == "unknown-images"
    )


@pytest.mark.parametrize(
    "listed", [["a", "c"], ["c.jpg", "a.jpg", "a.jpg"], [1, 3], "a 1\nc -1\n", "c\r\n\r\na\r\n"]
)
def test_a_subset_of_images(listed, tmp_path):
    truth, predictions = ([row for row in rows if row.image in "ac"] for rows in (TRUTH, PREDICTIONS))
    alone = apmeter.evaluate(cases.records(truth), cases.records(predictions))
    images = cases.write(tmp_path / "set.txt", listed) if isinstance(listed, str) else listed
    result = apmeter.evaluate(cases.coco_value(TRUTH), cases.results_value(), images=images)
    assert result.metrics == pytest.approx(alone.metrics, nan_ok=True)
    assert "images-left-out" not in notice_codes(result)


def test_a_listed_image_must_exist():
    assert "'z'" in str(refusal(cases.coco_value(TRUTH), [], images=["a", "z"]))


def test_the_order_of_a_scene():
    truth = truth_of({"x": "", 10: "", 9: "", "1a": ""}, ["cat", "dog"])
    truth["categories"].reverse()
    before = copy.deepcopy(truth)
    scene = load_scene(truth, hits(9, "x", 10, labels=[7, 2, 5]), "bbox", {}, 1)
    assert list(scene.images.ids) == [9, 10, "1a", "x"]
    assert list(scene.classes.ids) == [1, 2, 5, 7]
    assert scene.predictions.images is scene.images and scene.predictions.classes is scene.classes
    assert (scene.truth.image.tolist(), scene.predictions.label.tolist()) == ([3, 1, 0, 2], [3, 1, 2])
    assert scene.joined == "images by id, classes by id"
    assert "'5', '7'" in next(notice.message for notice in scene.notices if notice.code == "unknown-classes")
    assert truth == before


def test_one_join_serves_many_shards():
    join = load_join(load_side(cases.coco_value(TRUTH), "truth", "bbox", {}, 1), {})
    whole = load_side(cases.records(PREDICTIONS), "predictions", "bbox", {}, 1)
    shards = [join.scene(whole.take(np.arange(start, len(whole), 2))).predictions for start in (0, 1)]
    assert shards[1].image.tolist() == join.scene(whole).predictions.image[1::2].tolist()
    assert shards[0].images.ids == shards[1].images.ids


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["1", "2"], {}),
        (["zebra", "Traffic_Light"], {}),
        ([0, 1], {"class_offset": 1}),
        ([0, 1], {"class_order": "contiguous"}),
        ([1, 0], {"class_order": "alphabetical"}),
        ([2, 0], {"classes": ["traffic light", "cat", "zebra"]}),
        ([3, 1], {"pred_classes": ["traffic light", "cat", "zebra"], "class_offset": -1}),
        ([40, 7], {"classes": {7: "traffic light", 40: "zebra"}}),
    ],
)
def test_classes_pair(labels, options):
    truth = truth_of({1: "", 2: ""}, ["zebra", "traffic light"])
    assert apmeter.evaluate(truth, hits(1, 2, labels=labels), **options).map == pytest.approx(1)


def test_class_numbers_with_no_known_order_are_an_error(tmp_path, is_right):
    numbered = cases.yolo(tmp_path / "p", PREDICTIONS)
    numbered_truth = cases.yolo(tmp_path / "t", TRUTH)
    for folder in (numbered, numbered_truth):
        (folder / "classes.txt").unlink()
    named = cases.coco_value(PREDICTIONS)
    for sides in [
        (cases.voc(tmp_path, TRUTH), numbered),
        (cases.coco_value(TRUTH), numbered),
        (numbered_truth, named),
    ]:
        assert refusal(*sides).code == "need-class-names"
        is_right(*sides, classes=CLASSES)
    assert refusal(numbered_truth, numbered, classes=CLASSES[:2]).code == "class-not-listed"
    assert list(is_right(numbered_truth, numbered, image_sizes=SIZES).per_class) == ["0", "1", "2"]


def test_names_that_are_numbers_are_not_indices(tmp_path, is_right):
    teeth = dict(zip(CLASSES, ["2", "1", "31"], strict=True))
    truth, predictions = (
        [row._replace(name=teeth[row.name]) for row in rows] for rows in (TRUTH, PREDICTIONS)
    )
    labels = cases.yolo(tmp_path, PREDICTIONS)
    (labels / "classes.txt").unlink()
    is_right(cases.voc(tmp_path, truth), labels, classes=teeth.values())
    is_right(
        cases.yolo(tmp_path, TRUTH),
        cases.records(predictions),
        truth_classes=teeth.values(),
        image_sizes=SIZES,
    )


def test_classes_with_one_name():
    truth = truth_of({1: "", 2: ""}, ["crane", "crane"])
    assert list(apmeter.evaluate(truth, hits(1, 2, labels=[1, 2])).per_class) == [
        "crane (id 1)",
        "crane (id 2)",
    ]
    assert refusal(truth, hits(1, labels=["crane"])).code == "ambiguous-class"
    with_parent = truth_of({1: ""})
    with_parent["categories"].append({"id": 0, "name": "cat"})
    assert apmeter.evaluate(with_parent, hits(1, labels=["cat"])).per_class["cat"].ap == pytest.approx(1)


def test_one_class_spelled_two_ways():
    truth = cases.records([TRUTH[0]._replace(name="Cat"), *TRUTH[1:]])
    assert "similar-classes" in notice_codes(apmeter.evaluate(truth, []))
    assert "similar-classes" not in notice_codes(apmeter.evaluate(cases.records(TRUTH), []))


def test_no_shared_class_name():
    truth, predictions = truth_of({1: ""}), hits(1, labels=["Katze"])
    assert refusal(truth, predictions).code == "unknown-classes"
    assert apmeter.evaluate(truth, predictions, as_is=True).map == 0


def test_normalised_sides_without_sizes(tmp_path, expected):
    truth = cases.yolo(tmp_path / "t", TRUTH)
    metrics = apmeter.evaluate(truth, cases.open_images(tmp_path, PREDICTIONS)).metrics
    assert [metrics["AP"], metrics["AP50"]] == pytest.approx(expected[:2], abs=1e-12)
    error = refusal(truth, cases.records(PREDICTIONS))
    assert error.code == "need-image-sizes" and "3 images" in str(error)


def test_options_override_a_format(is_right):
    truth, results = cases.coco_value(TRUTH), cases.results_value()
    centres = [record | {"bbox": row.yolo} for record, row in zip(results, PREDICTIONS, strict=True)]
    is_right(truth, centres, pred_box_format="cxcywh", pred_coordinates="normalised")
    is_right(truth, results, box_format="xyxy")
    thousandths = [record | {"bbox": [1000 * value for value in record["bbox"]]} for record in centres]
    is_right(truth, thousandths, pred_box_format="cxcywh", pred_scale=1000)


def test_a_geometry_that_the_truth_lacks():
    assert refusal(cases.coco_value(TRUTH), [], iou_type="segm").code == "missing-geometry"
