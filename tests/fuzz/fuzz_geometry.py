"""Seeded mutation fuzzers for RLEs, polygons, bitmaps and quadrilaterals.

    python tests/fuzz/fuzz_geometry.py 1000000 [--seed N] [--only rle]

Each input is either refused with an InputError or gives the answer of an independent oracle.
"""

import argparse
import math
import random
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import shapely
from pycocotools import mask as reference

from apmeter import rle
from apmeter.data.masks.column import from_segmentations
from apmeter.engine.overlap.masks import mask_geometry
from apmeter.engine.overlap.oriented import oriented_geometry
from apmeter.errors import InputError
from apmeter.protocols import COCO

sys.path.append(str(Path(__file__).parents[1] / "cases"))
from mask_cases import one_image, overlap_table

ODD_NUMBERS = [0, -0.0, -1, 0.5, 0.1, 1e-320, 1e7, -1e7, 2**31, 2**32, 2.0**63, 1e308, math.nan, math.inf]
COLUMN_EVERY = 16  # an evaluation's set-up costs more than the kernels, so only some inputs go through it


def mutate(rng, items, new_item):
    """A copy with up to three items or slices replaced, added, repeated or removed."""
    items = list(items)
    for _ in range(rng.randrange(4)):
        start = rng.randrange(len(items) + 1)
        stop = start + rng.choice((0, 1, 1, 2, 9))
        items[start:stop] = rng.choice(([new_item()], [new_item()] * 2, [], items[start:stop] * 2))
    return items


def read_runs(text):
    """The run lengths in compressed counts, or None if the text is malformed."""
    runs, groups = [], []
    for byte in text:
        if not 48 <= byte < 112 or len(groups) == 9:
            return None
        groups.append(byte - 48)
        if groups[-1] < 32:
            value = sum(group % 32 << 5 * place for place, group in enumerate(groups))
            value -= 32 ** len(groups) if groups[-1] >= 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            groups = []
    return None if groups else runs


def attempt(operation, *arguments):
    try:
        return operation(*arguments)
    except InputError:
        return None


def column_overlaps(masks, size):
    scene = one_image(*[{"masks": from_segmentations(masks)}] * 2, size)
    return overlap_table(mask_geometry(scene, COCO, 1))


def fuzz_rle(rng):
    size = height, width = rng.randint(1, 40), rng.randint(1, 40)
    cuts = sorted(rng.choices(range(height * width + 1), k=rng.randrange(30)))
    runs = [stop - start for start, stop in zip([0, *cuts], [*cuts, height * width], strict=True)]
    clean = rle.compress({"size": size, "counts": runs})
    if rng.random() < 0.75:
        low, high = rng.choice(((48, 112), (48, 112), (0, 256)))
        counts = bytes(mutate(rng, clean["counts"], lambda: rng.randrange(low, high)))
        runs = read_runs(counts)
    else:
        counts = runs = mutate(rng, runs, lambda: rng.choice(ODD_NUMBERS))
    mask = {"size": size, "counts": counts}
    is_sound = bool(runs) and all(run >= 0 and run % 1 == 0 for run in runs) and sum(runs) == height * width

    bitmap = attempt(rle.decode, mask)
    assert (bitmap is not None) == is_sound, mask
    if is_sound:
        assert bitmap.tobytes("F") == b"".join(bytes([i % 2]) * int(run) for i, run in enumerate(runs)), mask
        plain = reference.encode(bitmap)
        assert rle.box(mask).tolist() == reference.toBbox(plain).tolist(), mask
        assert rle.merge([mask, mask], True) == plain, mask
        assert rle.area(rle.merge([mask, clean])) == np.count_nonzero(bitmap | rle.decode(clean)), mask
    if rng.randrange(COLUMN_EVERY) == 0:
        overlaps = attempt(column_overlaps, [mask, clean], size)
        assert np.array_equal(overlaps, rle.iou(*[[mask, clean]] * 2)) if is_sound else overlaps is None, mask
    return is_sound


def fuzz_polygons(rng):
    size = rng.choice(((1, 1), (5, 3), (16, 16), (47, 90)))
    reach, digits = rng.choice((1, 1, 3)) * max(size), rng.choice((0, 1, 9))

    def coordinate():
        return round(rng.uniform(-0.3, 1.3) * reach, digits)

    def odd_coordinate():
        return rng.choice(ODD_NUMBERS) if rng.random() < 0.3 else coordinate()

    parts = [
        mutate(rng, [coordinate() for _ in range(2 * rng.randint(3, 7))], odd_coordinate)
        for _ in range(rng.choice((1, 1, 2)))
    ]
    used = [abs(value) for part in parts for value in part[: len(part) // 2 * 2]]
    is_sound = all(value <= 1e7 for value in used)
    mask = attempt(rle.from_polygons, parts, *size)
    assert (mask is not None) == is_sound, (parts, size)
    if is_sound:
        assert rle.compress(mask) == mask, (parts, size)
        # pycocotools walks every step of an outline, and takes a short first part for a box.
        if min(map(len, parts)) > 4 and max(used) < 1e4:
            assert mask == reference.merge(reference.frPyObjects(parts, *size)), (parts, size)
    if rng.randrange(COLUMN_EVERY) == 0:
        overlaps = attempt(column_overlaps, [parts, mask or parts], size)
        assert (overlaps == (rle.area(mask) > 0)).all() if is_sound else overlaps is None, (parts, size)
    return is_sound


def fuzz_bitmaps(rng):
    shape = rng.randint(1, 45), rng.randint(1, 45), rng.choice((1, 1, 2, 9))
    pixels = bytearray([rng.choice((0, 1))]) * math.prod(shape)
    for _ in range(rng.randrange(8)):
        start = rng.randrange(len(pixels))
        length = min(rng.choice((1, 7, 8, 33, 200)), len(pixels) - start)
        pixels[start : start + length] = bytes([rng.choice((0, 1, 128, 255))]) * length
    axes = rng.sample(range(3), 3)
    bitmaps = np.array(pixels, np.uint8).reshape([shape[axis] for axis in axes]).transpose(np.argsort(axes))
    assert rle.encode(bitmaps) == reference.encode(np.asfortranarray(bitmaps != 0, np.uint8)), (
        shape,
        axes,
        pixels,
    )
    return True


def fuzz_quadrilaterals(rng):
    digits = rng.choice((0, 0, 9))
    corners = np.array([[round(rng.uniform(0, 4), digits) for _ in range(8)] for _ in range(2)])
    is_odd = rng.random() < 0.2
    if is_odd:
        corners[0, rng.randrange(8)] = rng.choice(ODD_NUMBERS)
    geometry = attempt(oriented_geometry, one_image(*[{"corners": corners}] * 2), COCO, 1)
    overlaps = None if geometry is None else overlap_table(geometry)
    assert overlaps is None or 0 <= overlaps.min() <= overlaps.max() <= 1, corners.tolist()
    if not is_odd and shapely.is_valid(shapes := shapely.polygons(corners.reshape(2, 4, 2))).all():
        shared = shapely.intersection(*shapes).area
        expected = shared / (shapely.area(shapes).sum() - shared)
        assert max(abs(overlaps[0, 1] - expected), abs(overlaps[1, 0] - expected)) < 1e-9, corners.tolist()
    return geometry is not None


FUZZERS = {
    "rle": fuzz_rle,
    "polygons": fuzz_polygons,
    "bitmaps": fuzz_bitmaps,
    "quadrilaterals": fuzz_quadrilaterals,
}


def run(name, count, seed=0):
    """Try `count` inputs, and count those accepted (True) and refused (False)."""
    rng = random.Random(seed)
    return Counter(FUZZERS[name](rng) for _ in range(count))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("count", type=int, help="inputs for each fuzzer")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=FUZZERS, action="append")
    options = parser.parse_args()
    for name in options.only or FUZZERS:
        outcomes = run(name, options.count, options.seed)
        print(f"{name}: {outcomes[True]:,} accepted, {outcomes[False]:,} refused", flush=True)
