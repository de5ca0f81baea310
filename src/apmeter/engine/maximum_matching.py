"""The best one-to-one pairing of detections and objects. Unlike the greedy one, it depends on no order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from apmeter.base.arrays import Counts, Indices
from apmeter.data.columns import Scene
from apmeter.engine.grouping import group_rows
from apmeter.engine.match_scene import SceneMatcher
from apmeter.engine.match_table import TruthRole
from apmeter.engine.matcher import effective_thresholds
from apmeter.protocols.rules import Protocol


class BestCounts(NamedTuple):
    """For each class: the most true positives and the fewest false ones, which one pairing gives together."""

    tp: Counts
    fp: Counts
    fn: Counts

    @property
    def f1(self) -> float:
        """Over all classes."""
        tp, fp, fn = (int(counts.sum()) for counts in self)
        return 2 * tp / (2 * tp + fp + fn or np.nan)


def best_counts(scene: Scene, protocol: Protocol, threshold: float, threads: int) -> BestCounts:
    """Of a scene that `prepare` has made ready, in the first size band.

    Scores play no part, and so neither do caps: which detections pass a cap is a matter of order.
    """
    rules = replace(protocol, thresholds=(threshold,), bands=protocol.bands[:1], max_dets=())
    unranked = replace(scene, predictions=replace(scene.predictions, score=np.zeros(len(scene.predictions))))
    matching = SceneMatcher(unranked, rules, threads)
    table = matching.table(keep_links=True)
    assert table.links is not None
    detection, truth, overlap, _ = table.links
    if matching.truth_threshold is not None:
        passes = overlap >= np.minimum(matching.truth_threshold[truth], effective_thresholds(rules)[0])
        detection, truth = detection[passes], truth[passes]

    to_find = (table.truth_ignored & 1) == 0
    at_risk = table.counted & ((table.outside & 1) == 0)
    at_risk[detection[(matching.truth_role[truth] & TruthRole.REUSABLE) != 0]] = False
    # One matching finds the most objects, and another saves the most detections from being wrong. By
    # Mendelsohn and Dulmage's theorem, there is a third that does both.
    finding, saving = to_find[truth], at_risk[detection]
    found = maximum_matching(detection[finding], truth[finding])
    saved = found if (finding == saving).all() else maximum_matching(detection[saving], truth[saving])
    tp, not_wrong, risked, objects = (
        np.bincount(labels, minlength=len(table.classes))
        for labels in (
            *(table.truth_label[rows] for rows in (found, saved)),
            table.label[at_risk],
            table.truth_label[to_find],
        )
    )
    return BestCounts(tp, risked - not_wrong, objects - tp)


def maximum_matching(detection: Indices, truth: Indices) -> Indices:
    """The truth rows of a largest set of these pairs in which no row of either side comes twice."""
    # A row with one candidate may as well take it. That settles nearly all of an ordinary scene.
    is_taken = np.zeros(truth.max(initial=0) + 1, np.bool_)
    is_taken[truth[np.bincount(detection)[detection] == 1]] = True
    is_open = ~is_taken[truth]
    detection, truth = detection[is_open], truth[is_open]
    is_taken[_by_augmenting_paths(detection, truth)] = True
    return np.flatnonzero(is_taken).astype(np.int32)


def _by_augmenting_paths(detection: Indices, truth: Indices) -> list[int]:
    """Each object in turn looks, breadth first, for a chain of exchanges that ends at a free detection."""
    by_truth = group_rows(truth, int(truth.max(initial=0)) + 1)
    candidates, offsets = detection[by_truth.rows].data, by_truth.offsets.data
    holder: dict[int, int] = {}
    held: dict[int, int] = {}
    # What a failed search reached can lead no later one anywhere, so failures cost one pass in all.
    dead_ends: set[int] = set()

    def search(start: int, wanted_by: dict[int, int]) -> int | None:
        queue = [start]
        for seeker in queue:
            for row in candidates[offsets[seeker] : offsets[seeker + 1]]:
                if row not in wanted_by and row not in dead_ends:
                    wanted_by[row] = seeker
                    if row not in holder:
                        return row
                    queue.append(holder[row])
        return None

    for start in np.flatnonzero(np.diff(by_truth.offsets)).tolist():
        wanted_by: dict[int, int] = {}
        if (free := search(start, wanted_by)) is None:
            dead_ends.update(wanted_by)
        while free is not None:
            seeker = holder[free] = wanted_by[free]
            held[seeker], free = free, held.get(seeker)
    return list(held)
