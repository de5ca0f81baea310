"""COCO JSON with ids that repeat or don't agree, and with rotations."""

import json

import numpy as np
import pytest
from format_cases import notice_codes, refusal, write
from joined_scene import load_side

import apmeter

DIAMOND = [30, 5, 50, 25, 30, 45, 10, 25]


def data_set(*annotations, images=({"id": 1},), categories=({"id": 1, "name": "cat"},)):
    plain = {"image_id": 1, "category_id": 1, "bbox": [10, 20, 40, 10]}
    return {"images": images, "categories": categories, "annotations": [plain | one for one in annotations]}


@pytest.fixture(params=["file", "memory"])
def read(request, tmp_path):
    def side(value, iou_type):
        source = write(tmp_path / "t.json", json.dumps(value)) if request.param == "file" else value
        return load_side(source, "truth", iou_type, {}, 1)

    return side


def test_a_category_may_repeat_but_not_share_its_id():
    cat = {"id": 1, "name": "cat"}
    assert apmeter.check(data_set({}, categories=[cat, cat])).ok
    error = refusal(data_set({}, categories=[cat, {"id": "1", "name": "dog"}]), [])
    assert error.code == "ambiguous-class" and "'cat' and 'dog'" in str(error)


@pytest.mark.parametrize(("field", "values"), [("width", (640, 320)), ("file_name", ("a.jpg", "b.jpg"))])
def test_an_image_may_repeat_but_not_share_its_id(field, values):
    first, second = ({"id": 1, field: value} for value in values)
    assert apmeter.check(data_set({}, images=[first, first, {"id": 2}])).ok
    assert refusal(data_set({}, images=[first, second, {"id": 2}]), []).code == "ambiguous-image"


@pytest.mark.parametrize(("field", "section"), [("image_id", "images"), ("category_id", "categories")])
def test_a_list_may_be_cut_down_but_not_off_by_one(field, section, read):
    annotations = [{field: key} for key in (0, 1, 2)]
    cut = read(data_set(*annotations, **{section: [{"id": 1}, {"id": 2}]}), "bbox")
    assert len(cut) == 2 and notice_codes(cut) == ["unlisted-annotations"]
    with pytest.raises(apmeter.InputError, match=f"Moved by one, every {field}"):
        read(data_set(*annotations, **{section: [{"id": key} for key in (1, 2, 3)]}), "bbox")


def test_datumaros_spelling_of_crowd(read):
    assert read(data_set({}, {"is_crowd": True}), "bbox").crowd.tolist() == [False, True]


@pytest.mark.parametrize(
    ("fields", "corners"),
    [
        ({"poly": DIAMOND}, DIAMOND),
        ({"segmentation": [DIAMOND], "angle": 45}, DIAMOND),
        ({"segmentation": DIAMOND + DIAMOND[:2]}, DIAMOND),
        ({"segmentation": [], "attributes": {"rotation": 90}}, [35, 5, 35, 45, 25, 45, 25, 5]),
    ],
)
def test_where_corners_come_from(fields, corners, read):
    found = read(data_set({"poly": DIAMOND}, fields, {"angle": 0}), "obb")
    np.testing.assert_allclose(found.corners, [DIAMOND, corners, [np.nan] * 8])
    assert found.is_oriented


@pytest.mark.parametrize(
    "fields",
    [
        {"angle": 0.5},
        {"attributes": {"theta": 30}},
        {"rbox": [30, 25, 40, 10, 0.5]},
        {"bbox": [30, 25, 40, 10, 0.5]},
        {"segmentation": [[*DIAMOND, 12, 20]]},
        {"segmentation": [DIAMOND, DIAMOND]},
        {"segmentation": [[10, 20, 50, 20, 50, 30, 10, 30]], "rotation": 30},
    ],
)
def test_a_rotation_is_never_scored_as_upright(fields, read):
    with pytest.raises(apmeter.InputError, match=f"record 2.*[\"']({'|'.join(fields)}|theta)"):
        read(data_set({}, fields), "obb")


def test_a_rotation_that_is_no_number(read):
    with pytest.raises(apmeter.InputError, match="record 1: its rotation is NaN"):
        read(data_set({"attributes": {"rotation": np.nan}}), "obb")


def test_a_box_run_sees_that_the_boxes_are_oriented(read):
    assert read(data_set({"poly": DIAMOND}, {"poly": DIAMOND}), "bbox").is_oriented
    assert not read(data_set({"poly": DIAMOND}, {"poly": DIAMOND[:6]}), "bbox").is_oriented
    assert not read(data_set({}), "bbox").is_oriented
