"""The pair search, on crowds that make it plant a tree, against trying every pair."""

import numpy as np
import pytest

from apmeter.engine.grouping import group_rows
from apmeter.engine.overlap import box_kernel
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.engine.pairs import ANY_OVERLAP, PairSearch, box_overlaps

COUNT = 2400


def stacked(random):
    return np.column_stack(
        [
            random.integers(0, 40, COUNT),
            random.integers(0, 3000, COUNT),
            random.integers(900, 1000, COUNT),
            random.integers(0, 12, COUNT),
        ]
    ).astype(np.float64)


def rows_beside_columns(random):
    boxes = stacked(random)
    boxes[::4] = boxes[::4][:, [1, 0, 3, 2]] + [1100, 0, 0, 0]
    return boxes


def stacked_under_large_boxes(random):
    boxes = stacked(random) + random.random((COUNT, 4))
    boxes[::200, 3] = 2000
    return boxes


def repeated(random):
    return stacked(random)[random.integers(0, 60, COUNT)]


@pytest.mark.parametrize("layout", [stacked, rows_beside_columns, stacked_under_large_boxes, repeated])
@pytest.mark.parametrize(("floor", "pixel"), [(0.5, 0.0), (0.5, 1.0), (ANY_OVERLAP, 0.0), (ANY_OVERLAP, 1.0)])
@pytest.mark.parametrize("parted_by", ["image", "class"])
def test_a_crowd_gives_every_pair_from_right_to_left(layout, floor, pixel, parted_by, monkeypatch):
    planted, plant = [], box_kernel.plant
    monkeypatch.setattr(box_kernel, "plant", lambda *arguments: planted.append(plant(*arguments)))
    random = np.random.default_rng(0)
    truth = layout(random)
    detections = truth + random.integers(0, 3, truth.shape)
    part, zeros = random.integers(0, 2, COUNT, np.int32), np.zeros(COUNT, np.int32)
    image, label = (part, zeros) if parted_by == "image" else (zeros, part)
    is_region = random.random(COUNT) < 0.1
    geometry = Geometry(Extents(truth, "xywh"), Extents(detections, "xywh"))

    search = PairSearch(geometry, label, label, 2, is_region, pixel, floor)
    pairs = search.find(group_rows(image, 2), group_rows(image, 2))

    overlaps = box_overlaps(detections, truth, "xywh", pixel, is_region)
    rows, columns = np.nonzero((overlaps >= floor) & (part[:, None] == part))
    order = np.lexsort((-columns, -truth[columns, 0], rows, image[rows]))
    assert planted
    np.testing.assert_array_equal(pairs, (rows[order], columns[order], overlaps[rows, columns][order]))
