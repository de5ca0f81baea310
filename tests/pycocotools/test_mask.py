"""The mask module's results and their types, against pycocotools. tests/geometry has the RLE arithmetic."""

import numpy as np
import pytest
from cocoapi_cases import OURS, REFERENCE

from apmeter import InputError

BITMAPS = np.asfortranarray(np.random.default_rng(0).random((9, 7, 3)) < 0.4, np.uint8)
RLES = REFERENCE.mask.encode(BITMAPS)
BOXES = [[1, 1, 4, 5], [2.5, 0, 3, 3], [6, 8, 0, 0]]
POLYGONS = [[1, 1, 6, 2, 3, 8], [0, 0, 2, 0, 2, 2, 0, 2.5]]
RUNS = {"size": [9, 7], "counts": [10, 20, 33]}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("encode", [BITMAPS]),
        ("encode", [BITMAPS[..., 0]]),
        *((name, [rles]) for name in ("decode", "area", "toBbox") for rles in (RLES, RLES[:1], RLES[0])),
        ("merge", [RLES]),
        ("merge", [RLES, 1]),
        ("iou", [RLES, RLES[1:], [0, 1]]),
        ("iou", [BOXES, BOXES[:2], [True, False]]),
        ("iou", [np.array(BOXES, np.float32), np.array(BOXES, int), np.zeros(3, np.uint8)]),
        ("iou", [[], RLES, [0, 0, 0]]),
        ("iou", [BOXES, [], []]),
        ("frPyObjects", [POLYGONS, 9, 7]),
        ("frPyObjects", [np.array(BOXES), 9, 7]),
        ("frPyObjects", [RUNS, 9, 7]),
        ("frPyObjects", [[RUNS, RUNS], 9, 7]),
    ],
)
def test_same_value_and_type(name, arguments):
    ours, reference = (getattr(library.mask, name)(*arguments) for library in (OURS, REFERENCE))
    assert type(ours) is type(reference)
    if isinstance(reference, np.ndarray):
        np.testing.assert_array_equal(ours, reference, strict=True)
    else:
        assert ours == reference


def test_lists_that_pycocotools_fails_on():
    expected = REFERENCE.mask.frPyObjects(np.array(BOXES), 9, 7)
    assert OURS.mask.frPyObjects(BOXES, 9, 7) == expected
    assert OURS.mask.frPyObjects(BOXES[0], 9, 7) == expected[0]
    assert OURS.mask.frPyObjects(POLYGONS[0], 9, 7) == REFERENCE.mask.frPyObjects(POLYGONS, 9, 7)[0]
    assert OURS.mask.encode(np.ascontiguousarray(BITMAPS, bool)) == RLES


def test_a_four_number_part_adds_nothing_to_a_polygon():
    coco = OURS.COCO({"images": [{"id": 1, "height": 9, "width": 7}]})
    rle = coco.annToRLE({"image_id": 1, "segmentation": [[1, 1, 5, 5], POLYGONS[1]]})
    assert rle == REFERENCE.mask.frPyObjects(POLYGONS, 9, 7)[1]


@pytest.mark.parametrize(
    "arguments",
    [(BOXES, RLES, [0] * 3), (RLES, BOXES, [0] * 3), (BOXES, BOXES, [0]), ([[1, 2]], BOXES, [0] * 3)],
)
def test_iou_refuses_what_does_not_fit(arguments):
    with pytest.raises(InputError):
        OURS.mask.iou(*arguments)
