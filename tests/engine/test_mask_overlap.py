from dataclasses import replace

import numpy as np
import pytest
from mask_cases import one_image, overlap_table, random_bitmap, random_polygon, run_lengths
from pycocotools import mask as reference

from apmeter.data.masks.column import from_segmentations
from apmeter.engine.overlap.masks import mask_geometry
from apmeter.errors import InputError
from apmeter.protocols import COCO

SQUARE = [[1, 1, 5, 1, 5, 5, 1, 5]]


def geometry(truth, predictions, size=(8, 8), **truth_columns):
    sides = {"masks": from_segmentations(truth), **truth_columns}, {"masks": from_segmentations(predictions)}
    return mask_geometry(one_image(*sides, size), COCO, 2)


def random_masks(rng, size, count):
    """Segmentations of every kind, and pycocotools' RLE of each."""
    for kind in rng.integers(4, size=count):
        if kind < 2:
            parts = [random_polygon(rng, *size) for _ in range(rng.integers(1, 6))]
            yield parts, reference.merge(reference.frPyObjects(parts, *size))
        else:
            bitmap = random_bitmap(rng, *size)
            encoded = reference.encode(np.asfortranarray(bitmap))
            yield encoded if kind == 2 else {"size": size, "counts": run_lengths(bitmap)}, encoded


@pytest.mark.parametrize("seed", range(20))
def test_overlaps_areas_and_boxes_agree_with_pycocotools(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 90, 2).tolist()
    truth, truth_rles = zip(*random_masks(rng, size, 25), strict=True)
    predictions, rles = zip(*random_masks(rng, size, 30), strict=True)
    crowd, stated = rng.random(25) < 0.2, np.where(rng.random(25) < 0.5, 3.0, np.nan)
    found = geometry(truth, predictions, size, area=stated)

    expected = reference.iou(list(rles), list(truth_rles), crowd.tolist())
    assert np.array_equal(overlap_table(found, crowd), expected)
    for floor in (0.5, *np.sort(expected.ravel())[-200::20]):
        pruned = overlap_table(found, crowd, floor)
        assert np.all((pruned == expected) | ((pruned == 0) & (expected < floor)))

    assert np.array_equal(found.predictions.area, reference.area(list(rles)))
    assert np.array_equal(found.truth.area, np.where(np.isnan(stated), reference.area(list(truth_rles)), 3))
    for extents, masks in ((found.truth, truth_rles), (found.predictions, rles)):
        tight = reference.toBbox(list(masks))
        holds = (extents.boxes[:, :2] <= tight[:, :2]) & (extents.boxes[:, 2:] >= tight[:, :2] + tight[:, 2:])
        assert holds[tight[:, 2] > 0].all()


def test_a_predicted_box_gives_the_area_but_does_not_bound_the_mask():
    boxes = np.array([[50, 50, 2, 3], [np.nan] * 4])
    predictions = {"masks": from_segmentations([SQUARE] * 2), "boxes": boxes}
    found = mask_geometry(one_image({"masks": from_segmentations([SQUARE])}, predictions, (8, 8)), COCO, 1)
    assert found.predictions.area.tolist() == [6, 16]
    assert found.predictions.boxes.tolist() == [[1, 1, 5, 5]] * 2


def test_an_image_of_unknown_size_takes_that_of_an_rle_or_cuts_nothing():
    beyond = [[0, 0, 8, 0, 8, 4, 0, 4]]
    assert overlap_table(geometry([beyond], [np.ones((4, 4))], None)).tolist() == [[1]]
    assert overlap_table(geometry([beyond], [[[0, 0, 4, 0, 4, 4, 0, 4]]], None)).tolist() == [[0.5]]


def test_four_numbers_are_a_line_unless_they_repeat_the_box():
    truth = [[[0, 0, 7, 7], *SQUARE], [[1, 1, 4, 4]], [[1, 1, 5, 5]]]
    found = geometry(truth, [SQUARE], boxes=np.array([[1.0, 1, 4, 4]] * 3))
    assert overlap_table(found).tolist() == [[1, 1, 0]]


def test_empty_sides_and_empty_masks():
    assert overlap_table(geometry([], [SQUARE])).shape == (1, 0)
    assert overlap_table(geometry([SQUARE], [])).shape == (0, 1)
    assert overlap_table(geometry([SQUARE, []], [[], SQUARE])).tolist() == [[0, 0], [1, 0]]


def test_thousands_of_parts_and_of_crossings_in_a_column():
    dots = [[x, y, x + 1, y, x + 1, y + 1, x, y + 1] for x in range(0, 200, 2) for y in range(0, 200, 2)]
    levels = np.random.default_rng(0).uniform(0, 200, 5000)
    zigzag = [np.c_[np.arange(5000) % 2 * 9, levels].ravel().tolist()]
    expected = [10_000, reference.area(reference.frPyObjects(zigzag, 200, 200))[0]]
    assert geometry([dots, zigzag], [], (200, 200)).truth.area.tolist() == expected


@pytest.mark.parametrize(
    ("mask", "code", "cause"),
    [
        (None, "missing-geometry", "no mask"),
        ({"size": [8, 8], "counts": "5~"}, "bad-mask", "corrupt"),
        ({"size": [8, 8], "counts": ""}, "bad-mask", "add up"),
        ({"size": [8, 8], "counts": [60, 3]}, "bad-mask", "add up"),
        ({"size": [4, 16], "counts": [64]}, "mask-size", "16 wide and 4 high, but its image is 8 wide"),
        ([[0, 0, 1, np.inf, 2, 2]], "bad-mask", "NaN or beyond"),
        ([[1, 1], [5, 1], [5, 5]], "bad-mask", "list of .x, y. points"),
    ],
)
def test_a_bad_mask_is_named_on_either_side_though_nothing_overlaps_it(mask, code, cause):
    for side, sides in (("truth", ([SQUARE, mask], [])), ("predictions", ([], [SQUARE, mask]))):
        with pytest.raises(
            InputError, match=rf"{side}, record 2 \(image 7, class cat\): .*{cause}"
        ) as caught:
            geometry(*sides)
        assert caught.value.code == code


def test_truth_with_only_boxes_is_refused():
    boxes = np.array([[1.0, 1, 4, 4]] * 2)
    with pytest.raises(InputError, match=r"record 2 .* no mask"):
        geometry([SQUARE, []], [SQUARE], boxes=boxes)
    with pytest.raises(InputError, match=r"record 1 .* no mask.* 2 of 2 records"):
        mask_geometry(one_image({"boxes": boxes}, {"masks": from_segmentations([SQUARE])}), COCO, 1)


def test_sizes_that_cannot_be_used():
    with pytest.raises(InputError, match="100,000"):
        geometry([SQUARE], [SQUARE], (8, 1e12))
    scene = one_image(*[{"masks": from_segmentations([SQUARE])}] * 2)
    with pytest.raises(InputError, match="image_sizes="):
        mask_geometry(replace(scene, truth=replace(scene.truth, normalised=True)), COCO, 1)
