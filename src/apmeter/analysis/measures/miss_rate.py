"""The miss rate against false positives per image (FPPI), as pedestrian detection reports it."""

from dataclasses import dataclass
from typing import Self

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.measures.hits import class_mean
from apmeter.base.arrays import Counts, Floats
from apmeter.engine.raw_curves import RawCurve, raw_curves


@dataclass(frozen=True, eq=False)
class ClassMissRate:
    log_average: float
    """The geometric mean of `at_marks`."""
    at_marks: Floats
    """The miss rate at each of nine marks of FPPI, from 0.01 to 1."""
    ranks: Counts
    """The rank K at which each of those was read; 0 is before any detection."""
    fppi: Floats
    miss_rate: Floats
    score: Floats
    """The curve, with a point for each detection that is right or wrong."""

    @classmethod
    def of(cls, curve: RawCurve, lane: AtThreshold) -> Self:
        rules = lane.evaluation.image_count, lane.protocol.miss_rate_at
        return cls(
            curve.miss_rate(*rules),
            curve.misses_at_marks(*rules),
            curve.ranks_at_marks(*rules),
            curve.false_positives_per(lane.evaluation.image_count),
            1 - curve.recall,
            lane.table.score[curve.rows],
        )


@dataclass(frozen=True, eq=False, repr=False)
class MissRates:
    lane: AtThreshold
    per_class: dict[str, ClassMissRate]
    """Those that have something to find."""

    @classmethod
    def of(cls, lane: AtThreshold) -> Self:
        evaluation = lane.evaluation
        curves = raw_curves(lane.table, evaluation.ranking, evaluation.scores.truth_counts, lane.index, 0)
        return cls(
            lane, {lane.table.classes.name(label): ClassMissRate.of(curve, lane) for label, curve in curves}
        )

    @property
    def log_average(self) -> float:
        """The mean over the classes. Lower is better."""
        return class_mean(each.log_average for each in self.per_class.values())
