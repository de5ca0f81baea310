"""One class's AP, from the ranked detections to the mean over classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Self

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.curves import CurveValue, Envelope, read_curves, rules_to_show
from apmeter.analysis.reasons import Reasons
from apmeter.base.arrays import Counts, Floats, Indices
from apmeter.base.phrases import examples, quoted
from apmeter.data.columns import Key, as_key
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError


@dataclass(frozen=True)
class Detection:
    """One row of the ranking. The running figures include it."""

    rank: int | None
    """K. A detection that is neither right nor wrong has none."""
    image: str
    score: float
    iou: float
    """Its most overlap with an object of its class. NaN where the shapes weren't kept."""
    verdict: str
    """TP, FP or ignored."""
    reason: str
    tp: int
    fp: int
    precision: float
    recall: float


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    lane: AtThreshold
    label: int
    rows: Indices
    """The class's rows of the match table, best first, whether they count or not."""
    precision: Floats
    """Precision@K at index K - 1."""
    recall: Floats
    envelope: Envelope
    readings: list[CurveValue]

    @classmethod
    def of(cls, lane: AtThreshold, name: Key | None) -> Self:
        label = find_class(lane.evaluation, name)
        rows = _ranked_rows(lane, label)
        found = np.cumsum(lane.right[rows[(lane.right | lane.wrong)[rows]]], dtype=np.float64)
        precision = found / np.arange(1, len(found) + 1)
        recall = found / (lane.truth_counts[label] or np.nan)
        readings = [
            read_curves(lane.evaluation, label, rule)[lane.index] for rule in rules_to_show(lane.protocol)
        ]
        return cls(lane, label, rows, precision, recall, Envelope.of(precision, recall), readings)

    @property
    def name(self) -> str:
        return self.lane.table.classes.name(self.label)

    @property
    def iou(self) -> float:
        return self.lane.iou

    @property
    def truth_count(self) -> int:
        return int(self.lane.truth_counts[self.label])

    @property
    def ap(self) -> dict[str, float]:
        """AP at this threshold by each rule: "11-points", "all-points", "101-points"."""
        return {reading.rule.name: reading.ap for reading in self.readings}

    def detections(self, top: int | None = None) -> list[Detection]:
        """The ranking, or its first `top` rows."""
        return list(self.detections_at(np.arange(len(self.rows))[:top]))

    def detections_at(self, places: Counts) -> Iterator[Detection]:
        lane, table, rows = self.lane, self.lane.table, self.rows
        tp, fp = np.cumsum(lane.right[rows]), np.cumsum(lane.wrong[rows])
        ranks = np.zeros(len(table.score), np.int64)
        ranks[rows] = (tp + fp) * (lane.right | lane.wrong)[rows]
        chosen = np.zeros(len(ranks), np.bool_)
        chosen[rows[places]] = True
        reasons = Reasons(lane, chosen)
        for row, right, wrong in zip(*(column[places].tolist() for column in (rows, tp, fp)), strict=True):
            yield Detection(
                int(ranks[row]) or None,
                table.images.name(table.image[row]),
                float(table.score[row]),
                reasons.best_overlap(row),
                "TP" if lane.right[row] else "FP" if lane.wrong[row] else "ignored",
                reasons.in_detail(row, ranks),
                right,
                wrong,
                right / (right + wrong or np.nan),
                right / (self.truth_count or np.nan),
            )


def _ranked_rows(lane: AtThreshold, label: int) -> Indices:
    """The engine's ranking, with the detections that don't count put in by score."""
    table, ranked = lane.table, lane.evaluation.ranking[label]
    rows = np.concatenate([ranked, np.flatnonzero((table.label == label) & ~table.counted)]).astype(np.int32)
    return rows[np.argsort(-table.score[rows], kind="stable")]


def find_class(evaluation: Evaluation, name: Key | None) -> int:
    """By name, then by id, then by name in any letter case. With none, the class with the most objects."""
    classes = evaluation.classes
    names = [classes.name(label) for label in range(len(classes))]
    if name is None and names:
        return int(evaluation.scores.truth_counts[:, 0].argmax())
    if str(name) in names:
        return names.index(str(name))
    if as_key(name) in classes.ids:
        return classes.ids.index(as_key(name))
    alike = [label for label, known in enumerate(names) if known.casefold() == str(name).strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    near = get_close_matches(str(name), names)
    advice = f"Did you mean {examples(near)}?" if near else f"The classes are {examples(names, 20)}."
    raise InputError(f"There is no class {quoted(name)}. {advice}", "unknown-class")
