"""Whether scores mean what they say: of the detections scored 0.8, are 80% right?"""

from dataclasses import dataclass
from math import nan
from typing import NamedTuple, Self

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.measures.calibration_kernel import add_to_bins
from apmeter.analysis.measures.hits import Hits, at_any_threshold, class_mean
from apmeter.analysis.operating_points import check_count
from apmeter.base.arrays import Counts, Floats
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.pairs import Pairs
from apmeter.errors import InputError
from apmeter.spelling import option

POOLED_BINS, CLASS_BINS, MOST_BINS = 10, 25, 1000


@dataclass(frozen=True)
class ScoreBin:
    """The detections of every class that score above `low` and up to `high`. Each figure is their mean."""

    low: float
    high: float
    count: int
    score: float
    precision: float
    overlap: float
    """A false positive's is 0."""


@dataclass(frozen=True)
class ClassCalibration:
    count: int
    """Its true and false positives."""
    d_ece: float
    laece: float
    laace: float


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """Lower is better. What needs overlaps is NaN for a result without shapes, or matched by distance."""

    lane: AtThreshold
    d_ece: float
    """How far precision is from the mean score, over bins of all classes' detections."""
    laece: float
    """How far the mean overlap is from the mean score, over a class's bins and then over classes."""
    laace: float
    """How far a detection's overlap is from its score, over a class's detections and then over classes."""
    bins: list[ScoreBin]
    class_bins: int
    per_class: dict[str, ClassCalibration]

    @classmethod
    def of(cls, evaluation: Evaluation, iou: float | None, bins: int | None) -> Self:
        if bins is not None:
            check_count(bins, option("bins"))
            if bins > MOST_BINS:
                raise InputError(f"{option('bins')} takes at most {MOST_BINS:,}, not {bins}.", "bad-option")
        lane = at_any_threshold(evaluation, iou)
        _require_probabilities(lane)
        hits = _hits(lane)
        coarse, fine = (_Binned.of(lane, hits, bins or usual) for usual in (POOLED_BINS, CLASS_BINS))
        pooled = _Binned(*(sums.sum(axis=0, keepdims=True) for sums in coarse))
        counts = coarse.detections.sum(axis=1)
        with np.errstate(invalid="ignore"):
            columns = coarse.error(coarse.right), fine.error(fine.overlap), _laace(lane, hits, fine)
            d_ece, pooled_bins = float(pooled.error(pooled.right)[0]), pooled.as_bins()
        per_class = {
            lane.table.classes.name(label): ClassCalibration(
                int(counts[label]), *(float(column[label]) for column in columns)
            )
            for label in np.flatnonzero(counts).tolist()
        }
        # The reference leaves out a class without any error. If all are so, the error is 0 all the same.
        laece, laace = (class_mean(each[each > 0] if (each > 0).any() else each) for each in columns[1:])
        return cls(lane, d_ece, laece, laace, pooled_bins, fine.detections.shape[1], per_class)


class _Binned(NamedTuple):
    """Sums of the true and false positives, as (classes, bins). A class with nothing to find has none."""

    detections: Floats
    score: Floats
    right: Floats
    overlap: Floats

    @classmethod
    def of(cls, lane: AtThreshold, hits: Pairs, bins: int) -> Self:
        table, edges = lane.table, np.linspace(0, 1, bins + 1)
        size = len(table.classes) * bins
        count, score = np.zeros(size, np.int64), np.zeros(size)
        add_to_bins(table.score, table.label, (lane.right | lane.wrong).view(np.uint8), edges, count, score)
        cells: Counts = edges[1:].searchsorted(table.score[hits.detection])
        cells += table.label[hits.detection].astype(np.int64) * bins
        sums = count, score, np.bincount(cells, None, size), np.bincount(cells, hits.overlap, size)
        by_class = np.array(sums, np.float64).reshape(len(sums), -1, bins)
        return cls(*by_class * (lane.truth_counts[:, None] > 0))

    def error(self, target: Floats) -> Floats:
        """Each class's gaps between `target` and the score, weighted by the bins' counts."""
        error: Floats = np.abs(target - self.score).sum(axis=1) / self.detections.sum(axis=1)
        return error

    def as_bins(self) -> list[ScoreBin]:
        """Of the first class."""
        bins, means = self.detections.shape[1], (np.concatenate(self[1:]) / self.detections).T.tolist()
        return [
            ScoreBin(place / bins, (place + 1) / bins, int(self.detections[0, place]), *means[place])
            for place in range(bins)
        ]


def _hits(lane: AtThreshold) -> Pairs:
    if lane.evaluation.scene is not None and not lane.protocol.shape.is_distance:
        return Hits(lane).at(lane.index)
    rows = np.flatnonzero(lane.right).astype(np.int32)
    return Pairs(rows, rows[:0], np.full(len(rows), nan))


def _laace(lane: AtThreshold, hits: Pairs, binned: _Binned) -> Floats:
    """As in the reference, a detection that is neither right nor wrong counts here, with an overlap of 0."""
    table, size = lane.table, len(lane.truth_counts)
    excused = np.flatnonzero(table.counted & ~lane.right & ~lane.wrong)
    score = table.score[hits.detection]
    total = binned.score.sum(axis=1) + np.bincount(table.label[excused], table.score[excused], size)
    total += np.bincount(table.label[hits.detection], np.abs(hits.overlap - score) - score, size)
    count = binned.detections.sum(axis=1)
    return np.where(count > 0, total / (count + np.bincount(table.label[excused], None, size)), nan)


def _require_probabilities(lane: AtThreshold) -> None:
    if not lane.protocol.is_ranked:
        raise InputError(
            "Calibration is of scores, and these predictions were scored without any.", "missing-score"
        )
    if len(score := lane.table.score) and not 0 <= (low := score.min()) <= score.max() <= 1:
        raise InputError(
            f"Calibration reads scores as probabilities, and these run from {low:g} to {score.max():g}. "
            "Give scores from 0 to 1.",
            "not-probabilities",
        )
