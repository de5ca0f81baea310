"""Every class's curves, small enough for a page.

A class is cut at some of its ranks, the same for every IoU threshold. The counts at a cut are exact, so a
long curve loses only detail between cuts, and AP comes from the engine and never from the page.
"""

from typing import Any

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.curves import ap_by_rule, rules_to_show
from apmeter.analysis.operating_points import ScoreCounts, short_thresholds
from apmeter.base.arrays import Counts, Flags, Floats
from apmeter.engine.match_table import UNMATCHED

MOST_CUTS, FEWEST_CUTS = 1200, 6
MOST_THRESHOLDS = 10
FIRST_RANKS = 30
"""Cut at each of these, and after them only around detections that matched something."""


def curve_data(lane: AtThreshold, labels: Counts, points: int) -> dict[str, Any]:
    """With about so many `points`: cuts times thresholds, over all classes."""
    evaluation, table, ranking = lane.evaluation, lane.table, lane.evaluation.ranking
    shown = _thresholds_shown(lane)
    score, is_event = table.score[ranking.rows], table.slot[ranking.rows] != UNMATCHED
    spans = [slice(*ranking.offsets[label : label + 2]) for label in labels]
    for span in spans:
        is_event[span][:FIRST_RANKS] = True
    wanted = np.array([2 * np.count_nonzero(is_event[span]) for span in spans], np.int64)
    most = _fair_share(wanted, points // len(shown))
    cuts = [
        span.start
        + _cuts(score[span], is_event[span], most, ScoreCounts.of_class(lane, label).best().threshold)
        for span, label in zip(spans, labels, strict=True)
    ]
    tp, fp = _counts_between_cuts(lane, shown, cuts)
    # Changes from one threshold to the next are nearly all 0, and pack well.
    tp, judged = (np.diff(counts, axis=0, prepend=0) for counts in (tp, tp + fp))
    rules = rules_to_show(lane.protocol)
    ap = np.stack([ap_by_rule(evaluation, rule)[:, shown] for rule in rules], axis=1).round(4)

    classes, first = [], 0
    for label, span, cut, need in zip(labels, spans, cuts, wanted, strict=True):
        own = slice(first, first := first + len(cut))
        classes.append(
            {
                "objects": int(lane.truth_counts[label]),
                "thresholds": _score_thresholds(score[span], cut - span.start),
                "tp": tp[:, own].tolist(),
                "judged": judged[:, own].tolist(),
                "ap": ap[label].tolist(),
                "thinned": bool(need > most),
            }
        )
    return {
        "classes": classes,
        "ious": [round(lane.protocol.thresholds[index], 7) for index in shown],
        "iou": shown.index(lane.index),
        "rules": [vars(rule) | {"name": rule.name.replace("-", " ")} for rule in rules],
        "rule": rules.index(lane.protocol.integration),
    }


def _thresholds_shown(lane: AtThreshold) -> list[int]:
    return sorted({lane.index, *_spread(np.arange(len(lane.protocol.thresholds)), MOST_THRESHOLDS).tolist()})


def _spread(values: Counts, most: int) -> Counts:
    """At most so many, evenly spaced, with both ends."""
    return (
        values if len(values) <= most else values[np.linspace(0, len(values) - 1, most).round().astype(int)]
    )


def _fair_share(wanted: Counts, budget: int) -> int:
    """The most cuts that a class may have: what small classes don't need goes to the large."""
    most = MOST_CUTS
    while most > FEWEST_CUTS and np.minimum(wanted, most).sum() > budget:
        most = int(most * 0.9)
    return most


def _cuts(score: Floats, is_event: Flags, most: int, best_threshold: float) -> Counts:
    """The places in one class's ranking after which to count."""
    if not len(score):
        return np.empty(0, np.int64)
    events = np.flatnonzero(is_event)
    # A score threshold can only cut after the last of equal scores.
    stops = np.searchsorted(-score, -np.append(score[events], best_threshold), "right") - 1
    always = np.array([stops[-1], len(score) - 1])
    if 2 * len(events) <= most:
        return np.unique(np.concatenate([events, events[events > 0] - 1, stops, always]))
    among_equals = _spread(events[events != stops[:-1]], most // 2)
    stops = _spread(np.unique(stops), most - len(among_equals))
    return np.unique(np.concatenate([among_equals, stops, always]))


def _counts_between_cuts(lane: AtThreshold, thresholds: list[int], cuts: list[Counts]) -> Counts:
    """(2, thresholds, cuts): the true and the false positives that each cut adds."""
    rows = lane.evaluation.ranking.rows
    ends = np.concatenate([np.empty(0, np.int64), *cuts]) + 1
    counts = np.zeros((2, len(thresholds), len(ends)), np.int64)
    for place, threshold in enumerate(thresholds if len(ends) else []):
        for side, flags in enumerate(lane.table.verdicts(threshold)):
            counts[side, place] = np.add.reduceat(flags[rows], np.append(0, ends[:-1]), dtype=np.int32)
    return counts


def _score_thresholds(score: Floats, cuts: Counts) -> list[float]:
    """The score that cuts at each place, or NaN among equal scores."""
    following = np.append(score, -np.inf)[cuts + 1]
    can_cut = following < score[cuts]
    thresholds: list[float] = np.where(can_cut, short_thresholds(score[cuts], following), np.nan).tolist()
    return thresholds
