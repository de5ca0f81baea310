"""A seeded fuzzer for masks' boundaries and Boundary IoU, against erosion pixel by pixel.

python tests/fuzz/fuzz_boundaries.py 1000000 [--seed N]
"""

import argparse
import random
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from apmeter import rle
from apmeter.data.masks.column import from_segmentations
from apmeter.engine.overlap.masks import boundary_geometry
from apmeter.protocols import COCO

sys.path.append(str(Path(__file__).parents[1] / "cases"))
from boundary_cases import slow_boundary, slow_overlap
from mask_cases import one_image, overlap_table, run_lengths

COLUMN_EVERY = 16  # an evaluation's set-up costs more than the kernels


def painted(rng, bitmap):
    """A copy with rectangles added and cut out, many of which touch the image's edges."""
    bitmap = bitmap.copy()
    for _ in range(rng.randrange(6)):
        top, left = (max(rng.randint(-5, side - 1), 0) for side in bitmap.shape)
        height, width = (rng.choice((1, 2, rng.randint(1, side), side)) for side in bitmap.shape)
        bitmap[top : top + height, left : left + width] = rng.random() < 0.6
    return bitmap


def with_empty_runs(rng, bitmap):
    """An uncompressed RLE, some of whose runs are cut in two by one of no length."""
    runs = run_lengths(bitmap)
    for _ in range(rng.randrange(4)):
        place = rng.randrange(len(runs))
        first = rng.randint(0, runs[place])
        runs[place : place + 1] = first, 0, runs[place] - first
    return {"size": bitmap.shape, "counts": runs}


def fuzz(rng):
    """Whether the erosion left something."""
    size, ratio = (rng.randint(1, 70), rng.randint(1, 70)), rng.choice((0.001, 0.02, 0.02, 0.05, 0.1, 0.2, 1))
    bitmap = painted(rng, np.full(size, rng.random() < 0.5))
    mask, expected = with_empty_runs(rng, bitmap), slow_boundary(bitmap, ratio)
    assert rle.boundary(mask, ratio) == rle.encode(expected), (mask, ratio)
    if rng.randrange(COLUMN_EVERY) == 0:
        bitmaps = [bitmap, *(painted(rng, bitmap) for _ in range(3))]
        masks = [with_empty_runs(rng, one) for one in bitmaps]
        is_region, floor = [rng.random() < 0.2 for _ in masks], rng.choice((0, 0.5, 0.9))
        scene = one_image(*[{"masks": from_segmentations(masks)}] * 2, size)
        geometry = boundary_geometry(scene, replace(COCO, boundary_ratio=ratio), 1)
        for (row, column), overlap in np.ndenumerate(overlap_table(geometry, is_region, floor)):
            slow = slow_overlap(bitmaps[row], bitmaps[column], ratio, is_region[column])
            assert overlap == slow or overlap == 0 < floor - slow, (masks, ratio, row, column)
    return bool((expected != bitmap).any())


def run(count, seed=0):
    """Try `count` inputs, and count those whose boundary is less than the mask."""
    rng = random.Random(seed)
    return sum(fuzz(rng) for _ in range(count))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("count", type=int, help="inputs")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"boundaries: {run(options.count, options.seed):,} of {options.count:,} masks have an inside")
