import numpy as np
import pytest
import shapely
from mask_cases import one_image, overlap_table

from apmeter.engine.overlap.oriented import oriented_geometry
from apmeter.errors import InputError
from apmeter.protocols import COCO

SQUARE = [0, 0, 4, 0, 4, 4, 0, 4]


def geometry(truth, predictions):
    sides = ({"corners": np.array(side, float).reshape(-1, 8)} for side in (truth, predictions))
    return oriented_geometry(one_image(*sides), COCO, 2)


def rectangles(rng, count):
    angle = rng.uniform(0, np.pi, (count, 1))
    x, y = (rng.uniform(0.5, 20, (count, 1)) * signs for signs in ([-1, 1, 1, -1], [-1, -1, 1, 1]))
    turned = np.dstack([x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)])
    return turned + rng.uniform(0, 30, (count, 1, 2))


def simple(quadrilaterals):
    return quadrilaterals[shapely.is_valid(shapely.polygons(quadrilaterals))]


SHAPES = {
    "rectangles": lambda rng: rectangles(rng, 80),
    "concave too": lambda rng: simple(rng.uniform(0, 30, (160, 4, 2))),
    "touching, nested and triangular": lambda rng: simple(rng.integers(0, 5, (200, 4, 2)).astype(float)),
}


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("kind", SHAPES)
def test_overlap_agrees_with_shapely(kind, offset):
    rng = np.random.default_rng(1)
    truth, others = (SHAPES[kind](rng) + offset for _ in range(2))
    predictions = np.concatenate([truth, np.roll(truth[:, ::-1], 2, axis=1), others])
    is_region = rng.random(len(truth)) < 0.2
    # Taking the offset away is exact, and spares shapely its own rounding.
    shapes, truth_shapes = shapely.polygons(predictions - offset)[:, None], shapely.polygons(truth - offset)
    shared, areas = shapely.area(shapely.intersection(shapes, truth_shapes)), shapely.area(shapes)
    expected = shared / np.where(is_region, areas, areas + shapely.area(truth_shapes) - shared)

    found = geometry(truth, predictions)
    overlaps = overlap_table(found, is_region)
    assert np.abs(overlaps - expected).max() < 1e-11
    assert 0 <= overlaps.min() <= overlaps.max() <= 1
    assert np.allclose(found.predictions.area, areas[:, 0], rtol=1e-11)
    assert np.array_equal(found.truth.boxes, np.hstack([truth.min(axis=1), truth.max(axis=1)]))
    pruned = overlap_table(found, is_region, 0.5)
    assert np.all((pruned == overlaps) | ((pruned == 0) & (overlaps < 0.5)))


def test_identical_boxes_overlap_by_exactly_one():
    boxes = rectangles(np.random.default_rng(2), 200)
    assert (overlap_table(geometry(boxes, boxes)).diagonal() == 1).all()


def test_shapes_without_area_match_nothing():
    flat = [[1] * 8, [0, 0, 4, 4, 4, 4, 0, 0], [0, 1, 30, 1.1, 30, 1, 0, 1.1]]
    assert not overlap_table(geometry([*flat, SQUARE], flat), [False, True, False, True]).any()


def test_a_row_with_only_a_box_is_upright():
    truth = {
        "corners": np.array([[2, 0, 4, 2, 2, 4, 0, 2], [np.nan] * 8, [np.nan] * 8]),
        "boxes": np.array([[0.0, 0, 4, 4], [0, 0, 4, 1], [4, 4, -4, -4]]),
    }
    found = oriented_geometry(one_image(truth, {"corners": np.array([SQUARE], float)}), COCO, 1)
    assert overlap_table(found).tolist() == [[0.5, 0.25, 0]]
    with pytest.raises(InputError, match="iou_type='bbox'"):
        oriented_geometry(one_image(*[{"boxes": truth["boxes"]}] * 2), COCO, 1)


@pytest.mark.parametrize(
    ("corners", "cause"),
    [
        ([0, 0, 1, 1, 1, 0, 0, 1], "sides cross"),
        ([0, 0, 500, 0, 0, 3, 500, 3], "sides cross"),
        ([0, 0, 1, 0, 1, np.nan, 0, 1], "NaN"),
        ([0, 0, 1, 0, 1, 1e300, 0, 1], "beyond"),
    ],
)
def test_a_bad_quadrilateral_is_named(corners, cause):
    with pytest.raises(InputError, match=f"truth, record 2 .*{cause}"):
        geometry([SQUARE, corners], [])
    with pytest.raises(InputError, match=f"predictions, record 2 .*{cause}"):
        geometry([], [SQUARE, corners])
