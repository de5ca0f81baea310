"""Localisation recall precision (Oksuz et al., 2018): one error for loose boxes, false alarms and misses."""

from dataclasses import dataclass
from math import nan
from typing import Self

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.measures.hits import Hits, at_any_threshold, class_mean, size_bands
from apmeter.base.arrays import Indices
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError


@dataclass(frozen=True)
class ClassLrp:
    """The parts are those at the best cut, and are NaN if the class has no true positive."""

    olrp: float
    """The least LRP of any first part of the ranking."""
    localisation: float
    """The mean of 1 - IoU, or of the distance, over the true positives."""
    false_positive: float
    """1 - precision."""
    false_negative: float
    """1 - recall."""
    threshold: float
    """The score of the last detection kept."""
    lrp: float
    """With every detection kept."""


NOTHING_FOUND = ClassLrp(1.0, nan, nan, 1.0, nan, 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class Lrp:
    """Each figure is a mean over the classes that have it. Lower is better."""

    lane: AtThreshold
    olrp: float
    localisation: float
    false_positive: float
    false_negative: float
    lrp: float
    by_size: dict[str, float]
    """oLRP in each size band."""
    per_class: dict[str, ClassLrp]

    @classmethod
    def of(cls, evaluation: Evaluation, iou: float | None) -> Self:
        lane = at_any_threshold(evaluation, iou)
        if not _most_looseness(lane):
            raise InputError(
                "LRP needs a threshold that a loose box can pass: an IoU under 1, or a distance above 0.",
                "bad-option",
            )
        hits, bands = Hits(lane), size_bands(lane.protocol)
        per_class, *sized = (_classes(lane, hits, band) for band in range(len(bands) + 1))
        names = ("olrp", "localisation", "false_positive", "false_negative", "lrp")
        by_size = {band.name: _mean(each, "olrp") for band, each in zip(bands, sized, strict=True)}
        return cls(
            lane, by_size=by_size, per_class=per_class, **{name: _mean(per_class, name) for name in names}
        )


def _most_looseness(lane: AtThreshold) -> float:
    return lane.iou if lane.protocol.shape.is_distance else 1 - lane.iou


def _mean(per_class: dict[str, ClassLrp], name: str) -> float:
    return class_mean(getattr(each, name) for each in per_class.values())


def _classes(lane: AtThreshold, hits: Hits, band: int) -> dict[str, ClassLrp]:
    """Those that have something to find in this band."""
    table, ranking = lane.table, lane.evaluation.ranking
    pairs = hits.at(lane.index, band)
    looseness = np.empty(len(table.score))
    looseness[pairs.detection] = -pairs.overlap if lane.protocol.shape.is_distance else 1 - pairs.overlap
    right, wrong = table.verdicts(lane.index, band)

    def best_cut(rows: Indices, truth_count: int) -> ClassLrp:
        is_right, is_wrong = right.take(rows), wrong.take(rows)
        if not is_right.any():
            return NOTHING_FOUND
        # A false positive never lowers the error, so the best cut is just after a hit.
        found = rows.compress(is_right)
        true = np.arange(1, len(found) + 1)
        false = np.flatnonzero(is_right.compress(is_right | is_wrong)) + 1 - true
        loose = looseness[found].cumsum()
        # ImageNet lets a small object match below the threshold. It then costs no more than a miss.
        cost = np.minimum(looseness[found] / _most_looseness(lane), 1).cumsum() + (truth_count - true)
        all_false = np.count_nonzero(is_wrong)
        if not lane.protocol.is_ranked:  # The only cut keeps everything.
            false[:] = all_false
        errors = (cost + false) / (truth_count + false)
        best = int(errors.argmin()) if lane.protocol.is_ranked else -1
        if (
            lane.protocol.is_ranked and errors[best] == 1 and not is_right[0]
        ):  # Every cut is as bad as the first, which has no hit.
            return ClassLrp(1.0, nan, 1.0 if is_wrong[0] else nan, 1.0, float(table.score[rows[0]]), 1.0)
        figures = (
            errors[best],
            loose[best] / true[best],
            false[best] / (true[best] + false[best]),
            1 - true[best] / truth_count,
            table.score[found[best]] if lane.protocol.is_ranked else nan,
            (cost[-1] + all_false) / (truth_count + all_false),
        )
        return ClassLrp(*map(float, figures))

    counts = lane.evaluation.scores.truth_counts[:, band].tolist()
    return {
        table.classes.name(label): best_cut(ranking[label], count)
        for label, count in enumerate(counts)
        if count
    }
