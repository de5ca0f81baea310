"""One class's precision-recall curve, and its AP by any rule."""

from dataclasses import dataclass, replace

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.base.arrays import Counts, Floats
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.integration import integrate
from apmeter.protocols.rules import ALL_POINTS, ELEVEN_POINTS, HUNDRED_AND_ONE_POINTS, Integration, Protocol

CLASSIC_RULES = (ELEVEN_POINTS, ALL_POINTS, HUNDRED_AND_ONE_POINTS)


def rules_to_show(protocol: Protocol) -> list[Integration]:
    """The three classic rules, and the protocol's own if it is another."""
    return list(dict.fromkeys([*CLASSIC_RULES, protocol.integration]))


def ap_by_rule(evaluation: Evaluation, rule: Integration) -> Floats:
    """(classes, thresholds): AP over all sizes, had the protocol integrated by this rule."""
    if rule == evaluation.protocol.integration:
        return evaluation.scores.ap[:, 0]
    table = replace(evaluation.matches, protocol=_with_rule(evaluation.protocol, rule))
    counts = evaluation.scores.truth_counts[:, :1].copy()
    return integrate(table, evaluation.ranking, evaluation.threads, truth_counts=counts).ap[:, 0]


@dataclass(frozen=True, eq=False)
class CurveValue:
    """What one rule makes of one curve."""

    rule: Integration
    ap: float
    samples: Floats
    """The envelope at each of the rule's recall levels."""


def read_curves(evaluation: Evaluation, label: int, rule: Integration) -> list[CurveValue]:
    """One for each threshold."""
    table = replace(evaluation.matches, protocol=_with_rule(evaluation.protocol, rule))
    counts = evaluation.scores.truth_counts[label : label + 1, :1].copy()
    scores = integrate(
        table, evaluation.ranking.part(label, label + 1), 1, keep_samples=True, truth_counts=counts
    )
    assert scores.samples is not None
    return [
        CurveValue(rule, *each) for each in zip(scores.ap[0, 0].tolist(), scores.samples[0, 0], strict=True)
    ]


def class_envelopes(lane: AtThreshold) -> tuple[Floats, Floats, Counts]:
    """101 recalls, the envelope at them of each class that has objects to find, and those classes."""
    evaluation, own = lane.evaluation, lane.protocol.integration
    rule = own if own.levels == HUNDRED_AND_ONE_POINTS.levels else HUNDRED_AND_ONE_POINTS
    table = replace(lane.table, protocol=_with_rule(lane.protocol, rule))
    counts = evaluation.scores.truth_counts[:, :1].copy()
    scores = integrate(table, evaluation.ranking, evaluation.threads, keep_samples=True, truth_counts=counts)
    assert scores.samples is not None
    labels = np.flatnonzero(lane.truth_counts)
    return np.array(rule.levels), scores.samples[labels, 0, lane.index], labels


def _with_rule(protocol: Protocol, rule: Integration) -> Protocol:
    return replace(protocol, integration=rule, bands=protocol.bands[:1])


@dataclass(frozen=True, eq=False)
class Envelope:
    """The best precision at each recall or beyond, as flat steps from left to right."""

    recall: Floats
    """Where each step ends."""
    precision: Floats
    rank: Counts
    """The true positive at that corner."""

    @classmethod
    def of(cls, precision: Floats, recall: Floats) -> "Envelope":
        """From the precision and the recall at each rank."""
        hits = np.flatnonzero(np.diff(recall, prepend=0) > 0)
        best = np.maximum.accumulate(precision[hits][::-1])[::-1]
        corners = hits[np.diff(best, append=0) < 0]
        return cls(recall[corners], precision[corners], corners + 1)

    def shares(self, rule: Integration) -> Floats | Counts:
        """Each step's weight in a classic rule: its width, or how many recall levels fall on it."""
        if not rule.levels:
            return np.diff(self.recall, prepend=0)
        return np.diff(np.searchsorted(rule.levels, self.recall, "right"), prepend=0)
