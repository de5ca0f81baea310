"""Input that is read the wrong way is named with its remedy, and the remedy gives the clean figures."""

import re

import format_cases
import numpy as np
import pytest
from check_cases import (
    COCO_IDS,
    as_centre,
    as_corners,
    as_fractions,
    base_case,
    changed,
    data_set,
    detector_case,
    found,
    in_python,
)
from format_cases import refusal

import apmeter


def shifted(by):
    return lambda record: record["category_id"] + by


def counted_in(ids, first=0):
    return lambda record: list(ids).index(record["category_id"]) + first


def alphabetical_ids(truth):
    return [category["id"] for category in sorted(truth["categories"], key=lambda each: each["name"])]


def as_yolo(record):
    return as_fractions({**record, "bbox": as_centre(record)})


MISTAKES = [
    # The code, the mistakes in the truth and in the predictions, and the remedy.
    ("box-format", {}, {"bbox": as_corners}, {"pred_box_format": "xyxy"}),
    ("box-format", {}, {"bbox": as_centre}, {"pred_box_format": "cxcywh"}),
    ("box-format", {"bbox": as_corners}, {}, {"truth_box_format": "xyxy"}),
    ("box-format", {"bbox": as_centre}, {}, {"truth_box_format": "cxcywh"}),
    (
        "box-format",
        {"bbox": as_centre},
        {"bbox": as_corners},
        {"truth_box_format": "cxcywh", "pred_box_format": "xyxy"},
    ),
    ("coordinates", {}, {"bbox": as_fractions}, {"pred_coordinates": "normalised"}),
    ("coordinates", {"bbox": as_fractions}, {}, {"truth_coordinates": "normalised"}),
    ("class-offset", {}, {"category_id": shifted(1)}, {"class_offset": -1}),
    ("class-offset", {}, {"category_id": shifted(-1)}, {"class_offset": 1}),
    (
        "coordinates",
        {},
        {"bbox": as_yolo, "category_id": shifted(-1)},
        {"pred_coordinates": "normalised", "pred_box_format": "cxcywh", "class_offset": 1},
    ),
]


@pytest.fixture
def mended(score, refused):
    """Asserts the error's code and remedy, and that the remedy restores every figure of the clean sides."""

    def run(clean, mistaken, code, remedy):
        error = refused(*mistaken)
        assert (error.code, error.options) == (code, remedy)
        assert score(*mistaken, **remedy).metrics == pytest.approx(in_python(*clean).metrics, nan_ok=True)
        return str(error)

    return run


@pytest.mark.parametrize(("code", "in_truth", "in_predictions", "remedy"), MISTAKES)
@pytest.mark.parametrize("clean", [base_case(), detector_case()], ids=["base", "detector"])
def test_mistakes(mended, clean, code, in_truth, in_predictions, remedy):
    message = mended(
        clean, (changed(clean[0], **in_truth), changed(clean[1], **in_predictions)), code, remedy
    )
    assert int(re.search(r"(\d+)% of \d+ sampled top detections", message)[1]) > 75
    assert "--as-is" in message or "as_is=True" in message


@pytest.mark.parametrize(("code", "in_truth", "in_predictions", "remedy"), MISTAKES)
@pytest.mark.parametrize(
    "clean",
    [
        detector_case(error=0.25, confusion=0.5),
        detector_case(ids=[1], images=3, objects=200, side=0.05),
        detector_case(ids=[1], images=60, objects=1, side=0.6),
        detector_case(images=700, objects=2),
    ],
    ids=["weak", "dense", "large objects", "sampled"],
)
def test_mistakes_in_other_scenes(clean, code, in_truth, in_predictions, remedy):
    error = refusal(changed(clean[0], **in_truth), changed(clean[1], **in_predictions))
    assert (error.code, error.options) == (code, remedy)


@pytest.mark.parametrize("scale", [100, 416, 640, 1000, 1024])
@pytest.mark.parametrize("corners", [False, True])
def test_boxes_left_at_the_networks_size(mended, scale, corners):
    truth, results = clean = detector_case()
    results = changed(results, bbox=as_corners) if corners else results
    mistaken = truth, changed(results, bbox=lambda record: [scale * part for part in as_fractions(record)])
    mended(
        clean,
        mistaken,
        "coordinates",
        {"pred_scale": scale} | ({"pred_box_format": "xyxy"} if corners else {}),
    )


def test_a_scale_that_is_only_near_a_usual_one_isnt_offered():
    truth, results = detector_case()
    mistaken = changed(results, bbox=lambda record: [700 * part for part in as_fractions(record)])
    error = refusal(truth, mistaken)
    assert (error.code, error.options) == ("coordinates", {}) and "about 700" in str(error)


def test_sides_that_are_misread_alike_are_told_by_the_image_bounds(mended):
    clean = detector_case()
    mistaken = [changed(side, bbox=as_corners) for side in clean]
    message = mended(clean, mistaken, "box-format", {"truth_box_format": "xyxy", "pred_box_format": "xyxy"})
    assert "leave their image" in message


@pytest.mark.parametrize("first", [0, 1])
def test_80_contiguous_classes_against_91_ids(mended, first):
    truth, results = clean = detector_case(COCO_IDS, images=80)
    mistaken = truth, changed(results, category_id=counted_in(COCO_IDS, first))
    mended(
        clean,
        mistaken,
        "class-order",
        {"class_order": "contiguous"} | ({"class_offset": -1} if first else {}),
    )


def test_contiguous_classes_in_the_base_case(mended):
    truth, results = clean = base_case(COCO_IDS)
    mistaken = truth, changed(results, category_id=counted_in(COCO_IDS))
    mended(clean, mistaken, "class-order", {"class_order": "contiguous"})


def test_alphabetical_classes_with_corners(mended):
    truth, results = clean = detector_case(range(6))
    mistaken = truth, changed(results, category_id=counted_in(alphabetical_ids(truth)), bbox=as_corners)
    mended(clean, mistaken, "box-format", {"pred_box_format": "xyxy", "class_order": "alphabetical"})


def test_an_order_of_the_models_own():
    truth, results = detector_case(range(6))
    order = [4, 2, 0, 1, 5, 3]
    mistaken = changed(results, category_id=counted_in(order))
    names = [truth["categories"][key]["name"] for key in order]
    error = refusal(truth, mistaken)
    assert error.code == "class-order"
    assert f"2 for {names[2]!r}" in str(error)
    assert "pred_classes=" in str(error)
    assert in_python(truth, mistaken, pred_classes=names).map == in_python(truth, results).map


def test_an_order_of_the_models_own_where_the_truth_has_no_names(tmp_path):
    truth, results = detector_case(range(6))
    del truth["categories"]
    order = [4, 2, 0, 1, 5, 3]
    mistaken = changed(results, category_id=counted_in(order))
    listed = format_cases.write(tmp_path / "order.txt", "\n".join(map(str, order)))
    remedy = {"join_classes_by": "name"}
    assert in_python(truth, mistaken, pred_classes=listed, **remedy).map == in_python(truth, results).map


def test_one_class_under_an_empty_parent_class(mended):
    truth, results = detector_case(ids=[1])
    truth["categories"].append({"id": 0, "name": "parent"})
    mended(
        (truth, results),
        (truth, changed(results, category_id=shifted(-1))),
        "class-offset",
        {"class_offset": 1},
    )


@pytest.mark.parametrize(
    ("option", "remedy"),
    [
        ({"class_offset": 1}, "Pass class_offset=0."),
        ({"class_order": "alphabetical"}, "Pass class_order='none'."),
        ({"pred_box_format": "xyxy"}, "Pass pred_box_format='xywh'."),
        ({"pred_coordinates": "normalised"}, "Pass pred_coordinates='pixels'."),
    ],
)
def test_an_option_that_does_harm(option, remedy):
    assert remedy in str(refusal(*detector_case(), **option))


def test_as_is_scores_with_a_notice(score):
    truth, results = base_case()
    outcome = score(truth, changed(results, category_id=shifted(1)), as_is=True)
    assert outcome.map == 0
    assert re.search("class.offset.-1", outcome.notices["class-offset"])


def test_fractions_without_image_sizes():
    truth, results = base_case()
    sizes = {image["file_name"]: (image.pop("width"), image.pop("height")) for image in truth["images"]}
    fractions = changed(results, bbox=as_fractions)
    assert "pred_coordinates='normalised', and give image_sizes=" in str(refusal(truth, fractions))
    assert in_python(truth, fractions, pred_coordinates="normalised", image_sizes=sizes).map == pytest.approx(
        1
    )


def test_fractions_on_both_sides():
    clean = detector_case()
    sides = [changed(side, bbox=as_fractions) for side in clean]
    assert in_python(*sides).map == pytest.approx(in_python(*clean).map)
    assert "truth_coordinates='normalised'" in in_python(*sides).notices["coordinates"]
    remedy = refusal(*sides, protocol="voc12").options  # which adds a pixel to every side
    assert in_python(*sides, protocol="voc12", **remedy).map == pytest.approx(
        in_python(*clean, protocol="voc12").map
    )


def test_images_left_out_by_the_join_dont_confuse_the_classes():
    truth, results = detector_case()
    mistaken = [found(999, 3, [1, 1, 9, 9], 0.5), *changed(results, category_id=shifted(1))]
    assert refusal(truth, mistaken, unknown_images="skip").options == {"class_offset": -1}


def test_a_few_labelled_images_among_many():
    truth, results = base_case()
    truth["images"] += [{"id": key} for key in range(-3001, 0)]
    assert refusal(truth, changed(results, bbox=as_centre)).code == "box-format"


def polygon(record):
    left, top, right, bottom = as_corners(record)
    return [[left, top, right, top, left, bottom]]


def pose(record):
    x, y, w, h = record["bbox"]
    return [value for step in range(17) for value in (x + w * step / 17, y + h * (step % 3) / 3, 2)]


@pytest.mark.parametrize(
    ("iou_type", "shape"), [("segm", {"segmentation": polygon}), ("keypoints", {"keypoints": pose})]
)
def test_other_geometries(iou_type, shape):
    truth, results = (changed(side, **shape) for side in detector_case())
    error = refusal(truth, changed(results, category_id=shifted(1)), iou_type=iou_type)
    assert error.options == {"class_offset": -1}
    assert in_python(truth, results, iou_type=iou_type).map > 0.1


@pytest.mark.parametrize("write", format_cases.FILE_WRITERS)
def test_corners_in_a_result_list_against_every_format(write, tmp_path):
    truth = write(tmp_path, format_cases.TRUTH)
    rows = [row for row in format_cases.PREDICTIONS if row.image != "empty"]
    right = [found(row.image, row.name, row.xywh, row.score) for row in rows]
    wrong, sizes = changed(right, bbox=as_corners), format_cases.SIZES
    remedy = refusal(truth, wrong, image_sizes=sizes).options
    assert remedy == {"pred_box_format": "xyxy"}
    expected = in_python(truth, right, image_sizes=sizes).map
    assert in_python(truth, wrong, image_sizes=sizes, **remedy).map == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "model",
    [
        {"error": 0.4},
        {"error": 0.3, "side": 0.6, "objects": 1, "images": 200, "ids": [0]},
        {"error": 3.0, "side": 0.08, "objects": 150, "images": 4, "ids": [1]},
        {"confusion": 1.0, "ids": [0, 1]},
        {"confusion": 1.0, "ids": COCO_IDS},
    ],
    ids=["blurry", "large objects", "dense and random", "tosses a coin", "guesses classes"],
)
def test_weak_models_are_scored(model, seed):
    assert in_python(*detector_case(**model, seed=seed)).map < 0.4


@pytest.mark.parametrize("objects", [2, 6, 50])
@pytest.mark.parametrize("error", [0.03, 0.1, 0.4])
def test_corners_arent_taken_for_sizes_though_those_overlap_more(objects, error):
    truth, results = clean = detector_case(images=4, objects=objects, error=error, side=0.08)
    corners = changed(truth, bbox=as_corners), changed(results, bbox=as_corners)
    for image in corners[0]["images"]:
        del image["width"], image["height"]
    outcome = in_python(*corners, truth_box_format="xyxy", pred_box_format="xyxy")
    assert outcome.map == pytest.approx(in_python(*clean).map)


@pytest.mark.parametrize("label", [1, 2, 3])
def test_a_model_that_knows_one_class_is_scored(label):
    truth, results = detector_case(ids=[1, 2, 3])
    assert 0 < in_python(truth, changed(results, category_id=lambda _: label)).map < 0.34


def test_random_small_scenes_are_scored():
    """Boxes on a coarse grid, or all large, often match by luck under some reading."""
    rng = np.random.default_rng(0)
    for _ in range(400):
        images, count, classes = rng.choice([1, 2, 8]), rng.choice([1, 4, 6, 20]), rng.choice([1, 2, 3])
        corner, sides = [((0, 40), (10, 50)), ((0, 100), (150, 270))][rng.integers(2)]
        rows = [
            (
                int(rng.integers(images)) + 1,
                int(rng.integers(classes)),
                (np.hstack([rng.integers(*corner, 2), rng.integers(*sides, 2)]) // 10 * 10).tolist(),
            )
            for _ in range(2 * count)
        ]
        results = [found(*row, rng.random()) for row in rows[count:]]
        assert 0 <= apmeter.evaluate(data_set(rows[:count], images, range(classes)), results).map <= 1
