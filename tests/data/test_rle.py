import copy
import doctest

import numpy as np
import pytest
from mask_cases import random_bitmap, random_polygon, run_lengths
from pycocotools import mask as reference

from apmeter import rle
from apmeter.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")
SIZES = [(1, 1), (1, 9), (9, 1), (7, 8), (33, 17), (64, 131), (300, 200)]


def bitmaps(size, count=24):
    rng = np.random.default_rng(size)
    return np.asfortranarray(np.dstack([random_bitmap(rng, *size) for _ in range(count)]))


@pytest.mark.parametrize("size", SIZES)
def test_encode_equals_pycocotools_in_any_layout(size):
    stack = bitmaps(size)
    expected = reference.encode(stack)
    by_rows = np.ascontiguousarray(stack.transpose(2, 0, 1)).transpose(1, 2, 0)
    speckled = np.random.default_rng(0).integers(1, 256, stack.shape, np.uint8)
    for given in (stack, by_rows, np.ascontiguousarray(stack)):
        for same in (
            given,
            given.astype(bool),
            -given.astype(np.int8),
            given.astype(np.float32),
            given.astype(int) * 256,
        ):
            assert rle.encode(same) == expected
        assert rle.encode(np.multiply(given, speckled, out=np.empty_like(given))) == expected
    assert rle.encode(stack[:, :, 3]) == expected[3]


@pytest.mark.parametrize("size", SIZES)
def test_operations_equal_pycocotools_for_every_form_of_counts(size):
    stack = bitmaps(size)
    masks = reference.encode(stack)
    as_text = [{"size": [float(side) for side in size], "counts": mask["counts"].decode()} for mask in masks]
    as_runs = [{"size": size, "counts": run_lengths(bitmap)} for bitmap in stack.transpose(2, 0, 1)]
    crowd = [index % 3 == 0 for index in range(14)]
    for given in (masks, as_text, as_runs):
        untouched = copy.deepcopy(given)
        assert np.array_equal(rle.decode(given), stack)
        assert np.array_equal(rle.decode(given[1]), stack[:, :, 1])
        assert np.array_equal(rle.area(given), reference.area(masks))
        assert rle.area(given[2]) == reference.area(masks[2])
        assert np.array_equal(rle.box(given), reference.toBbox(masks))
        assert np.array_equal(rle.box(given[2]), reference.toBbox(masks[2]))
        assert np.array_equal(
            rle.iou(given[:10], given[10:], crowd), reference.iou(masks[:10], masks[10:], crowd)
        )
        assert [rle.compress(mask) for mask in given] == masks
        for start in range(20):
            chosen = slice(start, start + 1 + start % 5)
            for intersect in (False, True):
                assert rle.merge(given[chosen], intersect) == reference.merge(masks[chosen], intersect)
        assert given == untouched


@pytest.mark.parametrize("size", [*SIZES, (2160, 3840)])
def test_polygons_cover_the_pixels_that_pycocotools_gives_them(size):
    rng = np.random.default_rng(size)
    for _ in range(400 if size[0] < 1000 else 15):
        parts = [random_polygon(rng, *size) for _ in range(rng.integers(1, 4))]
        expected = reference.frPyObjects(parts, *size)
        assert [rle.from_polygon(part, *size) for part in parts] == expected
        assert rle.from_polygons(parts, *size) == reference.merge(expected)


def test_parts_without_area_add_nothing():
    square = [1, 1, 5, 1, 5, 5, 1, 5]
    assert rle.from_polygons([[0, 0, 8, 7], square, [], [3, 3]], 8, 8) == rle.from_polygon(square, 8, 8)
    assert rle.area(rle.from_polygons([], 8, 8)) == 0


def test_runs_of_no_length_change_nothing():
    padded = {"size": [3, 3], "counts": [1, 0, 0, 0, 3, 1, 0, 1, 3, 0]}
    plain = {"size": [3, 3], "counts": [4, 2, 3]}
    assert rle.box(padded).tolist() == [1, 1, 1, 2]
    assert rle.iou([padded], [plain]).tolist() == [[1]]
    assert rle.merge([padded, padded]) == rle.compress(plain)


def test_empty_lists_and_masks_without_pixels():
    nothing = rle.encode(np.zeros((0, 5), bool))
    assert nothing == reference.encode(np.zeros((0, 5), np.uint8, "F"))
    assert rle.decode(nothing).shape == (0, 5)
    assert rle.box(nothing).tolist() == [0, 0, 0, 0]
    assert rle.iou([nothing], [nothing]).tolist() == [[0]]
    assert rle.iou([], [nothing]).shape == (0, 1)
    assert (rle.area([]).shape, rle.box([]).shape) == ((0,), (0, 4))
    assert rle.merge([]) == reference.merge([])


def test_the_largest_mask_needs_no_bitmap():
    side = 100_000
    half = rle.from_polygon([-1e7, -1e7, side / 2, -1e7, side / 2, 1e7, -1e7, 1e7], side, side)
    assert rle.area(half) == side * side // 2
    assert rle.box(half).tolist() == [0, 0, side / 2, side]
    with pytest.raises(InputError, match="up to 1,073,741,824 pixels"):
        rle.decode(half)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        ({"size": [4, 4], "counts": "5 3"}, "corrupt"),
        ({"size": [4, 4], "counts": "5é"}, "corrupt"),
        ({"size": [4, 4], "counts": "5a"}, "corrupt"),
        ({"size": [4, 4], "counts": "o" * 40 + "0"}, "corrupt"),
        ({"size": [4, 4], "counts": "5O<"}, "negative"),
        ({"size": [4, 4], "counts": "55"}, "add up"),
        ({"size": [4, 4], "counts": "99"}, "add up"),
        ({"size": [4, 4], "counts": ""}, "add up"),
        ({"size": [4, 4], "counts": [9, 9]}, "add up"),
        ({"size": [4, 4], "counts": [17, -1]}, "negative"),
        ({"size": [4, 4], "counts": [7.5, 8.5]}, "whole number"),
        ({"size": [4, 4], "counts": [np.nan]}, "whole number"),
        ({"size": [10**12, 4], "counts": "0"}, "100,000"),
        ({"size": [-4, -4], "counts": [16]}, "100,000"),
        ({"size": [4], "counts": [4]}, "not an RLE"),
        ({"counts": "0"}, "not an RLE"),
        ([1, 2, 3, 4], "not an RLE"),
    ],
)
def test_a_bad_rle_is_named(mask, cause):
    good = {"size": [4, 4], "counts": [16]}
    for operation in (rle.area, rle.box, rle.decode, rle.merge, lambda masks: rle.iou(masks[:1], masks[1:])):
        with pytest.raises(InputError, match=f"Mask 2: .*{cause}"):
            operation([good, mask])


def test_other_bad_input():
    small, large = {"size": [2, 3], "counts": [6]}, {"size": [3, 2], "counts": [6]}
    zigzag = [value for step in range(60) for value in (step % 2 * 1e5, step)]
    for call, cause in [
        (lambda: rle.merge([small, large]), r"size is \[3, 2\]"),
        (lambda: rle.iou([small], [large]), r"size is \[3, 2\]"),
        (lambda: rle.iou([small], [small], [0, 1]), "one flag for each"),
        (lambda: rle.encode(np.full((2, 2), 0.7)), "masks > 0.5"),
        (lambda: rle.encode(np.zeros(4)), "height, width"),
        (lambda: rle.from_polygon([0, 0, np.nan, 1, 2, 2], 4, 4), "NaN"),
        (lambda: rle.from_polygon([0, 0, 1e18, 1, 2, 2], 4, 4), "10,000,000"),
        (lambda: rle.from_polygon(zigzag, 100, 100_000), "5,000,000"),
        (lambda: rle.from_polygon([0, 0, 1, 1, 2, 2], 4, 10**10), "100,000"),
        (lambda: rle.from_polygons([0, 0, 1, 1, 2, 2], 4, 4), "not a list of numbers"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_the_module_example():
    assert doctest.testmod(rle) == (0, 2)
