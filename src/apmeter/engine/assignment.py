"""The best one-to-one pairing of detections and objects. Unlike the greedy one, it depends on no order."""

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.errors import InputError

MOST_CELLS = 16_000_000
"""Detections times objects, among those that compete for each other."""
EASY_ROUNDS = 4


def heaviest(detection: Indices, truth: Indices, weight: Floats) -> Flags:
    """The pairs with the largest sum of weights in which no row of either side comes twice."""
    chosen = np.zeros(len(weight), np.bool_)
    left = np.argsort(-weight, kind="stable")
    for _ in range(EASY_ROUNDS):
        if not len(left):
            break
        # A pair that outweighs its two rows' next best together is a safe choice. Most pairs are.
        sides = [np.unique(rows[left], return_inverse=True)[1] for rows in (detection, truth)]
        is_safe = sum(_best_rival(side, weight[left]) for side in sides) <= weight[left]
        chosen[left[is_safe]] = True
        left = left[~(np.isin(sides[0], sides[0][is_safe]) | np.isin(sides[1], sides[1][is_safe]))]
    if len(left):
        chosen[left[_assigned(detection[left], truth[left], weight[left])]] = True
    return chosen


def _best_rival(rows: Counts, weight: Floats) -> Floats:
    """For a row's first pair, the weight of its second, or 0. For its later pairs, infinity."""
    order = np.argsort(rows, kind="stable")
    is_first = np.diff(rows[order], prepend=-1) != 0
    following = np.append(np.where(is_first[1:], 0.0, weight[order[1:]]), 0.0)
    rival = np.empty(len(rows))
    rival[order] = np.where(is_first, following, np.inf)
    return rival


def _assigned(detection: Indices, truth: Indices, weight: Floats) -> Counts:
    """Solves each knot of pairs by itself."""
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = (np.unique(rows, return_inverse=True)[1] for rows in (detection, truth))
    second += first.max() + 1
    knot = connected_components(
        coo_array((weight, (first, second)), (second.max() + 1,) * 2), directed=False
    )[1]
    order = np.argsort(knot[first], kind="stable")
    chosen = []
    for pairs in np.split(order, np.flatnonzero(np.diff(knot[first[order]])) + 1):
        rows, columns = (np.unique(side[pairs], return_inverse=True)[1] for side in (first, second))
        shape = int(rows.max()) + 1, int(columns.max()) + 1
        if shape[0] * shape[1] > MOST_CELLS:
            raise InputError(
                f"In one image, {shape[0]:,} detections and {shape[1]:,} objects all compete for each other, "
                "which is too many to pair exactly. Remove repeated boxes.",
                "too-large",
            )
        weights = np.zeros(shape)
        weights[rows, columns] = weight[pairs]
        partner = np.full(shape[0], -1)
        paired, partners = linear_sum_assignment(weights, maximize=True)
        partner[paired] = partners
        chosen.append(pairs[partner[rows] == columns])
    return np.concatenate(chosen)
