"""Several models on one truth: their order, and the objects on which they differ."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.class_thresholds import GivenScore, Threshold
from apmeter.analysis.error_kinds import BACKGROUND_OVERLAP
from apmeter.analysis.operating_points import kept_at
from apmeter.analysis.verdicts import (
    Coded,
    VerdictColumns,
    described,
    found_by,
    in_input_order,
    object_columns,
    taken,
)
from apmeter.data.columns import Objects
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.protocols.unranked import deciding_figure


def best_first(results: Mapping[str, Evaluation]) -> list[str]:
    """By the deciding figure. Equals stay in their order."""

    def badness(name: str) -> float:
        result = results[name]
        figure = deciding_figure(result.protocol, result.metrics)
        sign, value = 1 if result.lower_is_better(figure) else -1, result.metrics[figure]
        return math.inf if math.isnan(value) else sign * value

    return sorted(results, key=badness)


@dataclass(frozen=True, eq=False)
class Disagreements:
    """The objects that the first model finds and another loses, and the reverse."""

    scores: dict[str, Threshold]
    counts: dict[str, tuple[int, int]]
    """For each other model, how many of the first's objects it loses, and how many it gains."""
    columns: VerdictColumns

    @classmethod
    def of(cls, lanes: Mapping[str, AtThreshold], score: GivenScore) -> "Disagreements":
        names = list(lanes)
        first = lanes[names[0]]
        truth = first.scene.truth
        scores, found, judged = {}, [], []
        for name, lane in lanes.items():
            require_same_rows(truth, lane.scene.truth)
            scores[name], kept = kept_at(lane, score)
            found.append(found_by(lane, kept))
            judged.append(object_columns(lane, kept, BACKGROUND_OVERLAP))

        order = np.arange(len(truth))[in_input_order(truth, np.ones(len(truth), np.bool_))]
        sides = [pair for other in range(1, len(names)) for pair in ((0, other), (other, 0))]
        parts = [order[(found[finder] & ~found[loser])[order]] for finder, loser in sides]
        sizes, rows = list(map(len, parts)), np.concatenate(parts)
        finder, loser = np.repeat(np.array(sides), sizes, axis=0).T

        def of_model(name: str, model: np.ndarray) -> Coded | np.ndarray:
            columns = [each[name] for each in judged]
            by_model = [each.codes if isinstance(each, Coded) else each for each in columns]
            values = np.array(by_model)[model, rows]
            return Coded(values, columns[0].words) if isinstance(columns[0], Coded) else values

        columns = {
            **taken(described(truth, first.matching.geometry.truth), rows),
            "found_by": Coded(finder, names),
            "score": of_model("score", finder),
            "lost_by": Coded(loser, names),
            **{name: of_model(name, loser) for name in ("reason", "error", "iou")},
        }
        counts = zip(sizes[::2], sizes[1::2], strict=True)
        return cls(scores, dict(zip(names[1:], counts, strict=True)), columns)


def require_same_rows(a: Objects, b: Objects) -> None:
    def keys(truth: Objects) -> list[tuple[object, str]]:
        rows = zip(truth.image.tolist(), truth.label.tolist(), strict=True)
        return [(truth.images.ids[image], truth.classes.name(label)) for image, label in rows]

    is_same = keys(a) == keys(b)
    if is_same and a.boxes is not None and b.boxes is not None and a.normalised == b.normalised:
        is_same = np.array_equal(a.boxes, b.boxes, equal_nan=True)
    if not is_same:
        raise InputError(
            f"{a.source} and {b.source} don't list the same objects in the same order. Score the models "
            "against one truth.",
            "not-comparable",
        )
