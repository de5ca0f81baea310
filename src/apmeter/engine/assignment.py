"""The best one-to-one pairing of detections and objects. Unlike the greedy one, it depends on no order."""

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.base.parallel import group_spans
from apmeter.errors import InputError

MOST_CELLS = 16_000_000
"""Detections times objects, among those that compete for each other."""
EASY_ROUNDS = 3
PAIRS_AT_ONCE = 100
"""Small knots are solved together, since a call costs more than one of them."""


def heaviest(detection: Indices, truth: Indices, weight: Floats) -> Flags:
    """The pairs with the largest sum of weights in which no row of either side comes twice."""
    chosen = np.zeros(len(weight), np.bool_)
    sides = [np.unique(rows, return_inverse=True)[1] for rows in (detection, truth)]
    left = np.arange(len(weight))
    for _ in range(EASY_ROUNDS):
        # A pair that outweighs its two rows' next best together is a safe choice. Most pairs are.
        rivals = (_best_rival(rows[left], weight[left]) for rows in sides)
        chosen[left[sum(rivals) <= weight[left]]] = True
        for rows in sides:
            left = left[np.bincount(rows[chosen], minlength=len(rows))[rows[left]] == 0]
    if len(left):
        chosen[left[_assigned(sides[0][left], sides[1][left], weight[left])]] = True
    return chosen


def _best_rival(rows: Counts, weight: Floats) -> Floats:
    """For one heaviest pair of each row, the weight of the row's next best, or 0. For the rest, infinity."""
    best, next_best = np.zeros((2, rows.max(initial=0) + 1))
    np.maximum.at(best, rows, weight)
    leader, leading = np.zeros(len(best), np.int64), np.flatnonzero(weight == best[rows])
    leader[rows[leading]] = leading
    leads = leader[rows] == np.arange(len(rows))
    np.maximum.at(next_best, rows, weight * ~leads)
    return np.where(leads, next_best[rows], np.inf)


def _assigned(detection: Counts, truth: Counts, weight: Floats) -> Counts:
    """A knot is the pairs that share rows, directly or through others. Each is a problem of its own."""
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes = truth + detection.max() + 1
    graph = coo_array((weight, (detection, nodes)), (nodes.max() + 1,) * 2)
    knot = connected_components(graph, directed=False)[1][detection].astype(np.int64)
    order = np.argsort(knot, kind="stable")
    # Numbered knot by knot, the rows of neighbouring knots make one small matrix.
    first, second = (
        np.unique(knot * graph.shape[0] + side, return_inverse=True)[1] for side in (detection, truth)
    )
    offsets = np.flatnonzero(np.diff(knot[order], prepend=-1, append=-1))
    chosen = []
    for start, stop in group_spans(offsets, PAIRS_AT_ONCE):
        pairs = order[offsets[start] : offsets[stop]]
        rows, columns = (side[pairs] - side[pairs].min() for side in (first, second))
        shape = int(rows.max()) + 1, int(columns.max()) + 1
        if shape[0] * shape[1] > MOST_CELLS:
            raise InputError(
                f"In one image, about {shape[0]:,} detections and {shape[1]:,} objects all compete for each "
                "other, which is too many to pair exactly. Remove repeated boxes.",
                "too-large",
            )
        weights = np.zeros(shape)
        weights[rows, columns] = weight[pairs]
        partner = np.full(shape[0], -1)
        paired, partners = linear_sum_assignment(weights, maximize=True)
        partner[paired] = partners
        chosen.append(pairs[partner[rows] == columns])
    return np.concatenate(chosen)
