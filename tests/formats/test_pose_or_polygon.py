"""YOLO's pose and polygon lines look alike. In a box run, each must give its own box."""

import numpy as np
import pytest
from joined_scene import load_side

import apmeter
from apmeter.data.boxes import to_xyxy


def boxes_read(tmp_path, lines, side):
    score = " 0.5" * (side == "predictions")
    (tmp_path / "a.txt").write_text(
        "".join(f"0 {' '.join(map(str, line))}{score}\n" for line in lines.tolist())
    )
    objects = load_side(tmp_path, side, "bbox", {}, 1)
    return to_xyxy(objects.boxes, objects.box_format)


def random_boxes(rng, largest):
    size = rng.uniform(largest / 3, largest, (40, 2))
    return np.hstack([rng.uniform(size / 2, 1 - size / 2), size])


@pytest.mark.parametrize("largest", [0.05, 0.3, 0.9])
@pytest.mark.parametrize(("side", "width"), [("truth", 2), ("predictions", 2), ("predictions", 3)])
def test_poses_without_a_stated_shape(tmp_path, largest, side, width):
    rng = np.random.default_rng(0)
    boxes = random_boxes(rng, largest)
    points = boxes[:, None, :2] + rng.uniform(-0.5, 0.5, (40, 6, 2)) * boxes[:, None, 2:]
    points = np.dstack([points, rng.random((40, 6))])[:, :, :width]
    lines = np.hstack([boxes, points.reshape(40, -1)])
    np.testing.assert_allclose(boxes_read(tmp_path, lines, side), to_xyxy(boxes, "cxcywh"))


@pytest.mark.parametrize("largest", [0.05, 0.3, 0.9])
@pytest.mark.parametrize("vertices", [3, 4, 8, 32])
@pytest.mark.parametrize("centred", [False, True])
def test_polygons_with_equally_many_vertices(tmp_path, largest, vertices, centred):
    rng = np.random.default_rng(0)
    boxes = random_boxes(rng, largest)
    angles = np.linspace(0, 2 * np.pi, vertices, endpoint=False) + rng.uniform(0, 7, (40, 1))
    centres = 0.5 if centred else boxes[:, None, :2]
    points = centres + np.dstack([np.cos(angles), np.sin(angles)]) * boxes[:, None, 2:] / 2
    expected = np.hstack([points.min(axis=1), points.max(axis=1)])
    np.testing.assert_allclose(boxes_read(tmp_path, points.reshape(40, -1), "truth"), expected, atol=1e-12)


@pytest.mark.parametrize("largest", [0.05, 0.3, 0.6])
@pytest.mark.parametrize(("count", "width"), [(17, 3), (17, 2), (4, 3), (21, 3)])
def test_poses_with_hidden_joints_outside_the_box(tmp_path, largest, count, width):
    rng = np.random.default_rng(0)
    boxes = random_boxes(rng, largest)
    offsets = rng.uniform(-0.5, 0.5, (40, count, 2))
    offsets[:, -(count // 4) :, 1] = 0.75
    points = np.dstack([boxes[:, None, :2] + offsets * boxes[:, None, 2:], rng.random((40, count))])
    lines = np.hstack([boxes, points[:, :, :width].reshape(40, -1)])
    np.testing.assert_allclose(boxes_read(tmp_path, lines, "predictions"), to_xyxy(boxes, "cxcywh"))
    unscored = (tmp_path / "a.txt").read_text().replace(" 0.5\n", "\n")
    (tmp_path / "a.txt").write_text(unscored)
    without_scores = load_side(tmp_path, "predictions", "bbox", {}, 1)
    np.testing.assert_allclose(
        to_xyxy(without_scores.boxes, without_scores.box_format), to_xyxy(boxes, "cxcywh")
    )


def test_lines_that_are_neither(tmp_path):
    lines = np.random.default_rng(0).random((40, 38)) * np.r_[1, 1, 0.1, 0.1, np.ones(34)]
    with pytest.raises(apmeter.InputError, match="kpt_shape"):
        boxes_read(tmp_path, lines, "predictions")


@pytest.mark.parametrize("iou_type", ["bbox", "obb"])
@pytest.mark.parametrize(
    ("corners", "is_oriented"),
    [
        (".5 .1 .9 .3 .7 .9 .3 .7", True),
        (".1 .1 .9 .1 .9 .5 .1 .5", False),
        (".4 .1 .6 .1 .9 .9 .1 .9", False),
    ],
)
def test_oriented_boxes_are_told_from_other_polygons(corners, is_oriented, iou_type, tmp_path):
    (tmp_path / "a.txt").write_text(f"0 {corners}\n0 .2 .2 .4 .2 .4 .4 .2 .4\n")
    assert load_side(tmp_path, "truth", iou_type, {}, 1).is_oriented is is_oriented
