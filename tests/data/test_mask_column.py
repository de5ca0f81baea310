import numpy as np
import pytest
from pycocotools import mask as reference

from apmeter.data.masks.column import (
    absent_masks,
    concatenate_masks,
    from_bitmaps,
    from_polygons,
    from_segmentations,
)
from apmeter.errors import InputError

MIXED = [
    [[1, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12, 13]],
    {"size": [2, 3], "counts": "123"},
    None,
    {"size": [2, 2], "counts": [1, 3]},
    [],
    [[0.5, 1, 2, 3, 4, 5]],
    {"size": [1, 4], "counts": "22"},
]


def as_python(masks):
    return [masks.segmentation(row) for row in range(len(masks))]


def test_rows_survive_taking_compacting_and_concatenating():
    masks = from_segmentations(MIXED)
    assert as_python(masks) == MIXED
    rows = np.array([6, 5, 5, 2, 3, 4])
    taken = [MIXED[row] for row in rows]
    compact = masks[rows].compact()
    assert as_python(compact) == taken
    assert (len(compact.text), len(compact.numbers)) == (2, 14)
    joined = concatenate_masks([masks[rows], absent_masks(2), from_segmentations([]), compact, masks])
    assert as_python(joined) == [*taken, None, None, *taken, *MIXED]


def test_other_spellings_of_a_mask():
    triangle = [0, 0, 4, 0, 4, 4]
    spellings = [triangle, np.array(triangle), [np.reshape(triangle, (3, 2))], [[[0, 0], [4, 0], [4, 4]]]]
    assert as_python(from_segmentations([*spellings, (tuple(triangle),)])) == [[triangle]] * 5
    spellings = [{"size": np.array([2.0, 3]), "counts": b"123"}, np.array([[0, 1, 0], [1, 0, 0]])]
    assert as_python(from_segmentations(spellings)) == [MIXED[1]] * 2


def test_scaling_moves_only_polygons_and_leaves_the_column_alone():
    masks = from_segmentations(MIXED)
    scaled = masks[np.array([5, 3, 0, 1])].scaled(np.array([[2, 10], [9, 9], [1, -1], [9, 9]]))
    flipped = [[1, -2, 3, -4, 5, -6], [7, -8, 9, -10, 11, -12, 13]]
    assert as_python(scaled) == [[[1, 10, 4, 30, 8, 50]], MIXED[3], flipped, MIXED[1]]
    assert as_python(masks) == MIXED


def test_flat_polygons():
    numbers, offsets = np.arange(12.0), np.array([0, 6, 12])
    first, second = numbers.reshape(2, 6).tolist()
    assert as_python(from_polygons(numbers, offsets)) == [[first], [second]]
    assert as_python(from_polygons(numbers, offsets, np.array([0, 0, 2]))) == [[], [first, second]]


@pytest.mark.parametrize("order", "CF")
def test_bitmaps(order):
    stack = np.asarray(np.random.default_rng(0).random((5, 40, 70)) < 0.5, order=order)
    expected = reference.encode(np.asfortranarray(stack.transpose(1, 2, 0), np.uint8))
    assert as_python(from_bitmaps(stack)) == [
        {**mask, "counts": mask["counts"].decode()} for mask in expected
    ]
    assert len(from_bitmaps(stack[:0])) == 0


@pytest.mark.parametrize(
    "bad",
    [3, "abc", [["x"]], [[1, None, 3]], {"counts": "1"}, {"size": [1e30, 1], "counts": "1"}, np.eye(2) / 2],
)
def test_a_value_that_is_no_mask_is_named(bad):
    with pytest.raises(InputError, match="row 1"):
        from_segmentations([None, bad], lambda row: f"row {row}")
