"""Operating points: what a detector gets right and wrong once low scores are thrown away."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.class_thresholds import ClassThresholds, GivenScore, Threshold, resolved
from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.engine.match_table import MatchTable
from apmeter.errors import InputError
from apmeter.spelling import option

FEWEST_DECIMALS, MOST_DECIMALS = 2, 15


@dataclass(frozen=True)
class OperatingPoint:
    """The counts when detections with `score >= threshold` are kept."""

    threshold: float
    """NaN where none gives these counts: nothing is worth keeping, or the top K end among equal scores."""
    tp: int
    fp: int
    fn: int
    precision: float
    recall: float
    f1: float
    reached: bool = True
    """False if no threshold gives the required precision or recall. This point then comes closest."""

    @classmethod
    def of(cls, threshold: float, tp: int, fp: int, truth_count: int, reached: bool = True) -> Self:
        kept = tp + fp
        ratios = (
            tp / (kept or math.nan),
            tp / (truth_count or math.nan),
            2 * tp / (kept + truth_count or math.nan),
        )
        return cls(threshold, tp, fp, truth_count - tp, *ratios, reached)


@dataclass(frozen=True, eq=False)
class ScoreCounts:
    """The scores of some true and false positives, each rising. Equal scores are kept or dropped together."""

    right: Floats
    wrong: Floats
    truth_count: int

    @classmethod
    def overall(cls, lane: AtThreshold) -> Self:
        score = lane.table.score
        return cls(np.sort(score[lane.right]), np.sort(score[lane.wrong]), int(lane.truth_counts.sum()))

    @classmethod
    def of_class(cls, lane: AtThreshold, label: int) -> Self:
        rows, score = lane.evaluation.ranking[label][::-1].astype(np.int64), lane.table.score
        return cls(
            score[rows[lane.right[rows]]], score[rows[lane.wrong[rows]]], int(lane.truth_counts[label])
        )

    def counts(self, thresholds: Floats) -> tuple[Counts, Counts]:
        """The true and the false positives at each threshold."""
        right, wrong = self.right, self.wrong
        return len(right) - right.searchsorted(thresholds), len(wrong) - wrong.searchsorted(thresholds)

    def ratios(self, thresholds: Floats) -> tuple[Floats, Floats, Floats]:
        """Precision, recall and F1 at each threshold, which must keep something."""
        tp, fp = self.counts(thresholds)
        return tp / (tp + fp), tp / (self.truth_count or np.nan), 2 * tp / (tp + fp + self.truth_count)

    def at(self, threshold: float, reached: bool = True) -> OperatingPoint:
        tp, fp = self.counts(np.array([threshold]))
        return OperatingPoint.of(threshold, int(tp[0]), int(fp[0]), self.truth_count, reached)

    def best(self, precision: float | None = None, recall: float | None = None) -> OperatingPoint:
        """The most recall at this precision, or the most precision at this recall, or else the best F1."""
        if not len(self.right):
            return OperatingPoint.of(math.nan, 0, 0, self.truth_count, precision is None and recall is None)
        cuts = self.right  # a cut that ends at a false positive is never better than one that doesn't
        precisions, recalls, merit = self.ratios(cuts)
        reached = True
        if precision is not None:
            reached, merit = _best_subject_to(recalls, precisions, precision)
        elif recall is not None:
            reached, merit = _best_subject_to(precisions, recalls, recall)
        cut = cuts[merit.argmax()]  # of equals, the one with the most recall
        lower = [scores[: np.searchsorted(scores, cut)][-1:] for scores in (self.right, self.wrong)]
        next_score = np.concatenate(lower).max(initial=-np.inf)
        return self.at(float(short_thresholds(np.array([cut]), np.array([next_score]))[0]), reached)


def _best_subject_to(wanted: Floats, held: Floats, least: float) -> tuple[bool, Floats]:
    most, least = float(held.max()), float(least)
    return most >= least, np.where(held >= min(least, most), wanted, -1.0)


def short_thresholds(scores: Floats, next_scores: Floats) -> Floats:
    """For each score, a number of few digits that keeps it and drops the next one down.

    So a threshold can be typed in as it is printed, which a rounded score can't.
    """
    scale = 10.0 ** np.arange(FEWEST_DECIMALS, MOST_DECIMALS + 1)[:, None]
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.round(scores * scale)
        short = np.vstack([(steps - (steps / scale > scores)) / scale, scores])
    fits = (next_scores < short) & (short <= scores)
    fits[-1] = True
    thresholds: Floats = short[fits.argmax(axis=0), np.arange(len(scores))]
    return thresholds


def kept_at(lane: AtThreshold, score: GivenScore) -> tuple[Threshold, Flags]:
    """The threshold, by default the one with the best F1 over all classes, and the detections it keeps."""
    table = lane.table if score is None else lane.ranked().table
    threshold = (
        ScoreCounts.overall(lane).best().threshold if score is None else resolved(score, table.classes)
    )
    if not isinstance(threshold, ClassThresholds) and math.isnan(threshold):
        threshold = float(table.score.min(initial=0.0))  # nothing is right: there are only mistakes to show
    return threshold, kept_by(table, threshold)


def kept_by(table: MatchTable, threshold: Threshold) -> Flags:
    if isinstance(threshold, ClassThresholds):
        return table.score >= np.array(list(threshold.values()))[table.label]
    return table.score >= threshold


def point_at(lane: AtThreshold, score: Threshold) -> OperatingPoint:
    """All classes together. Its threshold is NaN if each has its own."""
    kept = kept_at(lane, score)[1]
    tp, fp = (int(np.count_nonzero(verdict & kept)) for verdict in (lane.right, lane.wrong))
    threshold = math.nan if isinstance(score, ClassThresholds) else score
    return OperatingPoint.of(threshold, tp, fp, int(lane.truth_counts.sum()))


def check_count(count: float, option: str) -> None:
    if not (isinstance(count, int | np.integer) and count >= 1):
        raise InputError(f"{option} takes a whole number from 1 up, not {count}.", "bad-option")


@dataclass(frozen=True, eq=False, repr=False)
class OperatingPoints:
    lane: AtThreshold
    goal: str
    """One of "score", "top", "precision", "recall" and "f1"."""
    target: Threshold | None
    per_class: dict[str, OperatingPoint]
    """Each class at a threshold of its own."""
    overall: OperatingPoint
    """All classes at one threshold; for "top", or a score for each class, the sum of the classes."""

    @classmethod
    def of(
        cls,
        lane: AtThreshold,
        score: GivenScore = None,
        top: int | None = None,
        precision: float | None = None,
        recall: float | None = None,
    ) -> Self:
        classes, ranking = lane.table.classes, lane.evaluation.ranking
        cut = None if score is None else resolved(score, classes)
        goal, target = _one_goal({"score": cut, "top": top, "precision": precision, "recall": recall})

        def choose(label: int) -> OperatingPoint:
            if top is not None:
                return _top(lane, ranking[label], top, int(lane.truth_counts[label]))
            tally = ScoreCounts.of_class(lane, label)
            if cut is None:
                return tally.best(precision, recall)
            return tally.at(cut[classes.name(label)] if isinstance(cut, ClassThresholds) else cut)

        per_class = {classes.name(label): choose(label) for label in range(len(classes))}
        if cut is not None:
            return cls(lane, goal, target, per_class, point_at(lane, cut))
        if top is None:
            return cls(lane, goal, target, per_class, ScoreCounts.overall(lane).best(precision, recall))
        tp, fp = (sum(getattr(point, count) for point in per_class.values()) for count in ("tp", "fp"))
        return cls(
            lane, goal, target, per_class, OperatingPoint.of(math.nan, tp, fp, int(lane.truth_counts.sum()))
        )


def _one_goal(goals: dict[str, Any]) -> tuple[str, Threshold | None]:
    given = [(goal, target) for goal, target in goals.items() if target is not None]
    if len(given) > 1:
        raise InputError(
            f"Give only one of {option('score')}, {option('top')}, {option('precision')} and "
            f"{option('recall')}.",
            "bad-option",
        )
    if not given:
        return "f1", None
    goal, target = given[0]
    if goal == "score":
        return goal, target
    if goal == "top":
        check_count(target, option("top"))
    elif not 0 < target <= 1:
        raise InputError(
            f"--{goal} takes a figure above 0 and up to 1, such as 0.9, not {target}.", "bad-option"
        )
    return goal, int(target) if goal == "top" else float(target)  # JSON can't hold NumPy's numbers


def _top(lane: AtThreshold, ranked: Indices, count: int, truth_count: int) -> OperatingPoint:
    rows = ranked[lane.right[ranked] | lane.wrong[ranked]]
    count = int(min(count, len(rows)))
    scores = np.append(lane.table.score[rows[: count + 1]], -np.inf)
    threshold = math.nan
    if count and scores[count] < scores[count - 1]:
        threshold = float(short_thresholds(scores[count - 1 : count], scores[count : count + 1])[0])
    tp = int(lane.right[rows[:count]].sum())
    return OperatingPoint.of(threshold, tp, count - tp, truth_count)
