"""Seeded fuzzers for the kernels that pair, select, match and bin, each against a slow oracle.

python tests/fuzz/fuzz_engine.py 1000000 [--seed N] [--only pairs]
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import shapely
from shapely.affinity import rotate

from apmeter.analysis.measures.calibration_kernel import add_to_bins
from apmeter.data.columns import Mark
from apmeter.engine import match_kernel
from apmeter.engine.grouping import group_rows
from apmeter.engine.match_table import EVERY_BAND, Tier
from apmeter.engine.overlap import box_kernel
from apmeter.engine.overlap.cuboids import cuboid_geometry
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.engine.pairs import ANY_OVERLAP, PairSearch
from apmeter.engine.truth_first.turns_kernel import take_turns
from apmeter.protocols import COCO

sys.path.append(str(Path(__file__).parents[1] / "cases"))
from mask_cases import one_image, overlap_table


def every_overlap(found, truth, pixel, is_region, epsilon):
    """Of xyxy boxes, in their own precision."""
    pixel, epsilon = found.dtype.type(pixel), found.dtype.type(epsilon)
    width, height = (
        np.minimum.outer(found[:, high], truth[:, high])
        - np.maximum.outer(found[:, low], truth[:, low])
        + pixel
        for low, high in ((0, 2), (1, 3))
    )
    shared = width.clip(0) * height.clip(0)
    area, true_area = ((boxes[:, 2:] - boxes[:, :2] + pixel).prod(axis=1) for boxes in (found, truth))
    union = np.where(is_region, area[:, None], area[:, None] + true_area - shared)
    return (shared / np.where(shared > 0, union + epsilon, 1)).astype(np.float64)


def fuzz_pairs(rng):
    """Whether a tree was planted."""
    is_crowd = rng.random() < 0.3
    count, parts = (rng.integers(500, 900), 1) if is_crowd else (rng.integers(60), 2)
    corner, sides = (
        rng.uniform(0, [30, 3000 if is_crowd else 90], (count, 2)),
        rng.uniform(0, [900, 12], (count, 2)),
    )
    truth = np.hstack([corner, corner + sides])
    is_upright = rng.random(count) < rng.choice([0, 0.2])
    truth[is_upright] = truth[is_upright][:, [1, 0, 3, 2]]
    found = truth[rng.integers(count, size=count)] + np.sort(rng.uniform(-2, 2, (count, 4)))
    digits, is_region = rng.choice([0, 9]), rng.random(count) < 0.1
    truth, found = truth.round(digits), found.round(digits)
    image, true_image, label, true_label = rng.integers(parts, size=(4, count), dtype=np.int32)
    floor, epsilon = rng.choice([0.5, 0.1, ANY_OVERLAP, 1 if is_crowd else 0]), rng.choice([0, 1e-7])
    pixel, precision = [(0, np.float64), (1, np.float64), (0, np.float32)][rng.integers(3)]

    geometry = Geometry(Extents(truth, "xyxy"), Extents(found, "xyxy"))
    search = PairSearch(
        geometry, label, true_label, parts, is_region, pixel, floor, precision is np.float32, epsilon
    )
    with mock.patch.object(box_kernel, "plant", wraps=box_kernel.plant) as plant:
        pairs = search.find(group_rows(image, parts), group_rows(true_image, parts))

    overlaps = every_overlap(found.astype(precision), truth.astype(precision), pixel, is_region, epsilon)
    rows, columns = np.nonzero(
        (overlaps >= floor) & (image[:, None] == true_image) & (label[:, None] == true_label)
    )
    order = np.lexsort((-columns, -truth[columns, 0], rows, image[rows]))
    np.testing.assert_array_equal(pairs, np.array([rows, columns, overlaps[rows, columns]])[:, order])
    return plant.called


def fuzz_selection(rng):
    """Whether a cap was passed."""
    count, caps = rng.integers(30), sorted(set(rng.integers(1, 9, rng.integers(4)).tolist()))
    image, label = rng.integers(3, size=(2, count), dtype=np.int32)
    per_class, federated = (rng.random(2) < 0.5).tolist()
    chances = {Mark.VERIFIED: 0.8, Mark.INCOMPLETE: 0.2, Mark.EXCLUDED: 0.1, Mark.REMOVED: 0.2}
    marks = sum(mark * (rng.random(count) < chance) for mark, chance in chances.items()).astype(np.uint8)
    groups, tiers, outside = group_rows(image, 3), np.empty(count, np.uint8), np.zeros(count, np.uint16)
    kept, offsets = np.empty(count, np.int32), np.zeros(4, np.int64)
    rules = np.array(caps, np.int64), per_class, marks, federated
    match_kernel.select(groups.rows, groups.offsets, label, 3, *rules, tiers, outside, kept, offsets)

    for row, mark in enumerate(marks.tolist()):
        rivals = (
            (image == image[row]) & (marks & Mark.REMOVED == 0) & ((label == label[row]) | (not per_class))
        )
        expected = sum(rivals[:row].sum() >= cap for cap in caps)
        if mark & (Mark.REMOVED | Mark.EXCLUDED):
            expected = Tier.EXCLUDED
        elif caps and expected == len(caps):
            expected = Tier.OVER_CAP
        elif federated and not mark & Mark.VERIFIED:
            expected = Tier.UNVERIFIED
        assert tiers[row] == expected
        assert outside[row] == EVERY_BAND * bool(
            expected < Tier.OVER_CAP and federated and mark & Mark.INCOMPLETE
        )
    for each in range(3):
        counted = np.flatnonzero((image == each) & (tiers < Tier.OVER_CAP))
        assert kept[offsets[each] : offsets[each + 1]].tolist() == counted.tolist()
    return Tier.OVER_CAP in tiers


def fuzz_turns(rng):
    """Against matching afresh at every cut. Whether a detection was left over."""
    touches = rng.random(rng.integers(1, 8, 2)) < rng.uniform(0.2, 1)
    touches = touches[touches.any(axis=1)]
    newcomer, truth = np.nonzero(touches)
    count, detection = len(touches), rng.permutation(len(touches))[newcomer].astype(np.int32)
    merit, worth = rng.integers(3, size=(2, len(truth))).astype(np.float64)
    offsets, held = np.append(0, touches.sum(axis=1).cumsum()), np.full(touches.shape[1], -1)
    last_pair, is_taken, gain = np.empty(count, np.int64), np.zeros(count, np.uint8), np.zeros(count)
    pairs = detection, truth.astype(np.int32), merit, worth
    take_turns(offsets, *pairs, offsets[newcomer + 1], held, last_pair, is_taken, gain)

    chosen = []
    for cut in range(count):
        before, chosen = chosen, []
        for row in range(touches.shape[1]):
            free = np.flatnonzero((truth == row) & (newcomer <= cut) & ~np.isin(newcomer, newcomer[chosen]))
            chosen += sorted(free, key=lambda pair: (-merit[pair], detection[pair]))[:1]
        assert (len(chosen), worth[chosen].sum()) == (is_taken[: cut + 1].sum(), gain[: cut + 1].sum())
        if is_taken[cut]:
            assert {truth[last_pair[cut]]} == {*truth[chosen]} - {*truth[before]}
        else:
            assert {newcomer[last_pair[cut]]} == {*newcomer[before], cut} - {*newcomer[chosen]}
    assert held[held >= 0].tolist() == chosen
    return not is_taken.all()


def fuzz_prisms(rng):
    """Whether the two overlap."""
    cuboids = rng.uniform([-2, -2, -2, 1, 1, 1, -7], [2, 2, 2, 5, 5, 5, 7], (2, 7)).round(rng.choice([0, 9]))
    if rng.random() < 0.3:
        cuboids[:, 6] = 0
    is_region, floor = rng.random() < 0.2, rng.choice([0, 0.05, 0.25])
    scene = one_image({"cuboids": cuboids[:1]}, {"cuboids": cuboids[1:]})
    found = overlap_table(cuboid_geometry(scene, replace(COCO, iou_type="3d"), 1), [is_region], floor).item()

    low, high = cuboids[:, :3] - cuboids[:, 3:6] / 2, cuboids[:, :3] + cuboids[:, 3:6] / 2
    one, other = (
        rotate(shapely.box(*low[i, :2], *high[i, :2]), cuboids[i, 6], use_radians=True) for i in (0, 1)
    )
    shared = shapely.intersection(one, other, grid_size=1e-11).area * max(
        0, high[:, 2].min() - low[:, 2].max()
    )
    volumes = cuboids[:, 3:6].prod(axis=1)
    expected = shared / (volumes[1] if is_region else volumes.sum() - shared)
    assert abs(found - expected) < 1e-9 or found == 0 < floor - expected, cuboids.tolist()
    return found > 0


def fuzz_bins(rng):
    """Whether a score lay on an edge."""
    bins, count = rng.choice([1, 3, 10, rng.integers(1, 1000)]), rng.integers(12)
    edges = np.linspace(0, 1, bins + 1)
    near = rng.choice(edges, count)
    score = rng.choice([*near, *np.nextafter(near, 0), *np.nextafter(near, 1), *rng.random(count)], count)
    label, chosen = rng.integers(2, size=count, dtype=np.int32), rng.integers(2, size=count, dtype=np.uint8)
    counts, sums = np.zeros(2 * bins, np.int64), np.zeros(2 * bins)
    add_to_bins(score, label, chosen, edges, counts, sums)
    cells = label * bins + (score[:, None] > edges[1:]).sum(axis=1)
    expected = [np.bincount(cells, weights, 2 * bins) for weights in (chosen, chosen * score)]
    np.testing.assert_array_equal([counts, sums], expected)
    return bool(np.isin(score, edges).any())


FUZZERS = {
    "pairs": fuzz_pairs,
    "selection": fuzz_selection,
    "turns": fuzz_turns,
    "prisms": fuzz_prisms,
    "bins": fuzz_bins,
}


def run(name, count, seed=0):
    """Try `count` inputs, and count those that reached the fuzzer's hard case (True) and the others."""
    rng = np.random.default_rng(seed)
    return Counter(bool(FUZZERS[name](rng)) for _ in range(count))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("count", type=int, help="inputs for each fuzzer")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=FUZZERS, action="append")
    options = parser.parse_args()
    for name in options.only or FUZZERS:
        outcomes = run(name, options.count, options.seed)
        print(f"{name}: {outcomes[True]:,} hard, {outcomes[False]:,} plain", flush=True)
