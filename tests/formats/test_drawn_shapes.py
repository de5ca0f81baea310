"""The shapes of CVAT, LabelMe and Label Studio other than plain boxes."""

import json

import numpy as np
import pytest
from format_cases import notice_codes, write
from joined_scene import load_scene

import apmeter
from apmeter import rle


def truth_of(path, iou_type="bbox"):
    return load_scene(path, [], iou_type, {}, 1).truth


def cvat(tmp_path, shapes):
    image = f'<image id="0" name="a.jpg" width="100" height="50">{shapes}</image>'
    return write(tmp_path / "a.xml", f"<annotations>{image}</annotations>")


def test_cvat_shapes(tmp_path):
    truth = truth_of(
        cvat(
            tmp_path,
            '<box label="a" xtl="10" ytl="20" xbr="50" ybr="30" rotation="90">'
            '<attribute name="difficult">true</attribute></box>'
            '<polygon label="a" points="1,1;5,1;5,4" group_id="2"/><tag label="day"/>'
            '<ellipse label="b" cx="20" cy="20" rx="10" ry="5"/><points label="b" points="1,1"/>'
            '<polygon label="a" points="7,7;9,7;9,8" group_id="2"/>',
        )
    )
    assert truth.boxes == pytest.approx(np.array([[25, 5, 35, 45], [1, 1, 9, 8], [10, 15, 30, 25]]))
    assert truth.difficult.tolist() == [True, False, False]
    assert notice_codes(truth) == ["shapes-skipped"]


def test_cvat_mask(tmp_path):
    path = cvat(tmp_path, '<mask label="a" rle="1, 3, 1, 1" left="7" top="48" width="3" height="2"/>')
    bitmap = np.zeros((50, 100), np.uint8)
    bitmap[48:, 7:10] = [[0, 1, 1], [1, 0, 1]]
    assert (rle.decode(truth_of(path, "segm").masks.segmentation(0)) == bitmap).all()
    assert truth_of(path).boxes.tolist() == [[7, 48, 10, 50]]
    with pytest.raises(apmeter.InputError, match="shape 1"):
        truth_of(
            cvat(tmp_path, '<mask label="a" rle="9999999999999" left="0" top="0" width="3" height="2"/>'),
            "segm",
        )


def test_cvat_tracks(tmp_path):
    boxes = "".join(
        f'<box frame="{n}" outside="{n // 5}" xtl="1" ytl="2" xbr="3" ybr="{n}"/>' for n in (3, 4, 5)
    )
    meta = "<meta><task><original_size><width>8</width><height>6</height></original_size></task></meta>"
    truth = truth_of(
        write(tmp_path / "a.xml", f'<annotations>{meta}<track label="car">{boxes}</track></annotations>')
    )
    assert (truth.images.names, truth.images.sizes.tolist()) == (
        ["frame_000003", "frame_000004"],
        [[8, 6]] * 2,
    )


def test_labelme_shapes(tmp_path):
    parts = [[[0, 0], [9, 0], [9, 9]], [[20, 20], [29, 20], [29, 29]]]
    shapes = [
        *({"label": "a", "points": part, "group_id": 0} for part in parts),
        {"label": "a", "points": [[20, 20], [23, 24]], "shape_type": "Circle"},
        {"label": "a", "points": [[1, 1]], "shape_type": "point"},
    ]
    path = write(tmp_path / "a.json", json.dumps({"shapes": shapes, "imageWidth": 40, "imageHeight": 40}))
    truth = truth_of(path, "segm")
    assert truth.boxes == pytest.approx(np.array([[0, 0, 29, 29], [15, 15, 25, 25]]))
    assert truth.masks.segmentation(0) == [np.ravel(part).tolist() for part in parts]


def test_an_unknown_labelme_shape_is_not_dropped(tmp_path):
    shape = {"label": "a", "points": [[1, 1], [5, 5]], "shape_type": "rect"}
    with pytest.raises(apmeter.InputError, match="shape 1: its shape_type, 'rect'"):
        truth_of(write(tmp_path / "a.json", json.dumps({"shapes": [shape]})))


def test_label_studio_turns_a_rectangle_about_its_corner_in_pixels(tmp_path):
    size = {"id": "r", "original_width": 200, "original_height": 100}
    value = {"x": 50, "y": 20, "width": 20, "height": 10, "rotation": 90}
    region = [size | {"value": value}, size | {"value": value | {"labels": ["a"]}}]
    annotations = [
        {"result": region, "updated_at": "2024-02-01"},
        {"result": [], "updated_at": "2024-01-01"},
        {"result": [], "updated_at": "2024-03-01", "was_cancelled": True},
    ]
    task = {"data": {"image": "/data/local-files/?d=day/a%20b.jpg"}, "annotations": annotations}
    truth = truth_of(write(tmp_path / "a.json", json.dumps([task])), "obb")
    assert truth.corners == pytest.approx(np.array([[100, 20, 100, 60, 90, 60, 90, 20]]))
    assert truth.images.names == ["day/a b.jpg"]
    assert notice_codes(truth) == ["latest-annotation"]


@pytest.mark.parametrize("name", ["a.jpg", "0a1b2c3d-a"])
def test_label_studio_uploads_pair_with_or_without_their_prefix(name, tmp_path):
    region = {"x": 10, "y": 10, "width": 50, "height": 50, "original_width": 100, "original_height": 100}
    task = {"image": "/data/upload/1/0a1b2c3d-a.jpg", "label": [region | {"rectanglelabels": ["cat"]}]}
    predictions = [{"image_id": name, "category_id": "cat", "bbox": [10, 10, 50, 50], "score": 0.1}]
    assert apmeter.evaluate(write(tmp_path / "a.json", json.dumps([task])), predictions).map == pytest.approx(
        1
    )
