from dataclasses import replace

import numpy as np
import pytest
from mask_cases import one_image, overlap_table
from pycocotools.cocoeval import COCOeval

from apmeter.engine.overlap.keypoints import keypoint_geometry
from apmeter.errors import InputError
from apmeter.protocols import COCO_KEYPOINTS

POSE = [[0, 0, 2], [4, 2, 2], [9, 9, 0]]


def geometry(truth, predictions, sigmas=(0.1, 0.1, 0.1), **truth_columns):
    sides = (
        {"keypoints": np.array(truth, float), **truth_columns},
        {"keypoints": np.array(predictions, float)},
    )
    return keypoint_geometry(one_image(*sides), replace(COCO_KEYPOINTS, sigmas=tuple(sigmas)), 2)


@pytest.mark.parametrize("points", [1, 17, 133])
def test_similarity_agrees_with_pycocotools(points):
    rng = np.random.default_rng(points)
    sigmas, truth = rng.uniform(0.02, 0.11, points), rng.uniform(0, 200, (20, points, 3))
    truth[:, :, 2] = rng.integers(0, 3, (20, points)) * (rng.random((20, 1)) < 0.8)
    boxes, areas = rng.uniform(0, 90, (20, 4)), rng.choice([0, 30, 2000, 20_000], 20).astype(float)
    predictions = truth.repeat(4, axis=0) + rng.normal(size=(80, points, 3)) * rng.choice(
        [0, 3, 20], (80, 1, 1)
    )

    reference = COCOeval(iouType="keypoints")
    reference.params.kpt_oks_sigmas, reference.params.maxDets = sigmas, [100]
    reference._dts[0, 0] = [{"keypoints": pose.ravel(), "score": 1} for pose in predictions]
    reference._gts[0, 0] = [
        {"keypoints": pose.ravel(), "bbox": box, "area": area}
        for pose, box, area in zip(truth, boxes, areas, strict=True)
    ]
    expected = reference.computeOks(0, 0)

    for given in (predictions, predictions[:, :, :2]):
        found = geometry(truth, given, sigmas, boxes=boxes, area=areas)
        assert np.abs(overlap_table(found) - expected).max() < 1e-14
        pruned = overlap_table(found, floor=0.5)
        assert np.all((np.abs(pruned - expected) < 1e-14) | ((pruned == 0) & (expected < 0.5)))
        assert found.predictions.area is None  # so the size is that of the box
        points = predictions[:, :, :2]
        assert np.array_equal(found.predictions.boxes, np.hstack([points.min(axis=1), points.max(axis=1)]))
        assert np.array_equal(found.unscorable, ~truth[:, :, 2].any(axis=1))


def test_the_stated_count_decides_who_is_ignored():
    found = geometry([POSE, POSE, np.zeros((3, 3))], [POSE], keypoint_count=np.array([0, np.nan, np.nan]))
    assert found.unscorable.tolist() == [True, False, True]


def test_truth_without_an_area_takes_its_box_or_its_labelled_points():
    columns = {"area": np.array([5, np.nan, np.nan]), "boxes": np.array([[0, 0, 2, 3]] * 2 + [[np.nan] * 4])}
    assert geometry([POSE] * 3, [POSE], **columns).truth.area.tolist() == [5, 6, 8]


def test_what_is_not_labelled_may_be_nan():
    truth = [[*POSE[:2], [np.nan, np.nan, 0]], np.full((3, 3), np.nan)]
    assert overlap_table(geometry(truth, [POSE], crowd=np.array([False, True]))).tolist() == [[1, 0]]


def test_truth_without_visibility_is_all_labelled():
    assert overlap_table(geometry([[[0, 0], [4, 2], [90, 90]]], [POSE], area=np.ones(1))).tolist() == [
        [2 / 3]
    ]


def test_empty_sides():
    assert overlap_table(geometry([], [POSE])).shape == (1, 0)
    assert overlap_table(geometry([POSE], [])).shape == (0, 1)
    assert overlap_table(geometry([], [], sigmas=())).shape == (0, 0)


def test_bad_input_is_named():
    broken = [[np.nan, 0, 2], *POSE[1:]]
    for call, cause in [
        (
            lambda: geometry([POSE], [POSE], [0.1] * 17),
            "truth, record 1 .* 3 keypoints, but there are 17 sigmas",
        ),
        (lambda: geometry([POSE], [POSE[:2]]), "predictions, record 1 .* 2 keypoints"),
        (lambda: geometry([POSE, broken], [POSE]), "truth, record 2 .* NaN"),
        (lambda: geometry([POSE], [POSE, broken]), "predictions, record 2 .* NaN"),
        (lambda: geometry([POSE], [POSE], area=np.array([-1.0])), "negative"),
        (
            lambda: keypoint_geometry(one_image(*[{"boxes": np.ones((1, 4))}] * 2), COCO_KEYPOINTS, 1),
            "no keypoints",
        ),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
