"""Which classes are taken for which, at one score."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold, joined
from apmeter.analysis.class_thresholds import GivenScore, Threshold
from apmeter.analysis.operating_points import kept_at
from apmeter.base.arrays import Counts, Flags
from apmeter.engine.match_table import lane_flags
from apmeter.engine.matcher import Matcher
from apmeter.engine.pairs import Pairs, only
from apmeter.errors import InputError

MOST_MATRIX_CLASSES = 10_000


class Mistake(NamedTuple):
    truth: str
    predicted: str
    times: int


@dataclass(frozen=True, eq=False, repr=False)
class Confusion:
    """The protocol's true positives are the diagonal. Its false positives then compete, best score first,
    for the objects of other classes that are still missed. So a row adds up to the class's objects, and a
    column to its true and false positives."""

    lane: AtThreshold
    score: Threshold
    right: Counts
    """(classes,): the diagonal."""
    missed: Counts
    """(classes,): objects that no detection of any class located."""
    spurious: Counts
    """(classes,): false positives on background, or on an object that was already found."""
    mixed_up: Counts
    """(pairs, 3): the true class, the predicted one and the count, for the other cells that aren't 0."""

    @classmethod
    def of(cls, lane: AtThreshold, score: GivenScore = None) -> Self:
        table, class_count = lane.table, len(lane.table.classes)
        threshold, kept = kept_at(lane, score)
        unfound, wrong = lane.missed(kept), lane.wrong & kept
        pairs = match_across_classes(lane, other_class_pairs(lane, wrong, unfound))
        true, predicted = table.truth_label[pairs.truth], table.label[pairs.detection]
        right, located, mislabelled, false = (
            np.bincount(labels, minlength=class_count)
            for labels in (table.truth_label[lane.to_find & ~unfound], true, predicted, table.label[wrong])
        )
        cells, counts = np.unique(true.astype(np.int64) * class_count + predicted, return_counts=True)
        mixed_up = np.column_stack([*np.divmod(cells, class_count), counts])[
            np.argsort(-counts, kind="stable")
        ]
        return cls(lane, threshold, right, lane.truth_counts - right - located, false - mislabelled, mixed_up)

    @cached_property
    def classes(self) -> list[str]:
        return [self.lane.table.classes.name(label) for label in range(len(self.right))]

    @property
    def matrix(self) -> Counts:
        """Rows are the truth and columns the predictions, in the order of `classes`, then background."""
        if len(self.right) > MOST_MATRIX_CLASSES:
            raise InputError(
                f"A matrix of over {MOST_MATRIX_CLASSES:,} classes is refused. Use the list of mistakes.",
                "too-large",
            )
        return self.matrix_of(np.arange(len(self.right)))

    def matrix_of(self, labels: Counts) -> Counts:
        """The rows and columns of some classes, and the background's."""
        matrix = np.diag(np.append(self.right[labels], 0))
        matrix[:-1, -1], matrix[-1, :-1] = self.missed[labels], self.spurious[labels]
        places = np.full(len(self.right), -1)
        places[labels] = np.arange(len(labels))
        rows, columns = places[self.mixed_up[:, :2]].T
        shown = (rows >= 0) & (columns >= 0)
        matrix[rows[shown], columns[shown]] = self.mixed_up[shown, 2]
        return matrix

    @property
    def mistakes(self) -> list[Mistake]:
        """Objects that were given another class, commonest first."""
        return [
            Mistake(self.classes[true], self.classes[said], times)
            for true, said, times in self.mixed_up.tolist()
        ]

    @property
    def located(self) -> int:
        """How many objects a detection of any class located."""
        return int(self.right.sum() + self.mixed_up[:, 2].sum())

    @property
    def accuracy(self) -> float:
        """The share of the located objects that have the right class."""
        return int(self.right.sum()) / (self.located or math.nan)


def other_class_pairs(lane: AtThreshold, wrong: Flags, missed: Flags) -> Pairs:
    """The pairs that would match but for their classes, best score first."""

    def near_misses(pairs: Pairs) -> Pairs:
        return only(pairs, lane.passes(pairs) & ~lane.same_class(pairs))

    pairs = joined(lane.search(wrong, near_misses, truth=missed))
    return only(pairs, np.argsort(-lane.table.score[pairs.detection], kind="stable"))


def match_across_classes(lane: AtThreshold, pairs: Pairs) -> Pairs:
    table, count = lane.table, len(lane.to_find)
    # Every pair passes already, and every object counts and can be taken once.
    anything = lane.iou * 2 if lane.is_distance else 0.0
    rules = replace(
        lane.protocol, thresholds=(anything,), strict_threshold=False, bands=lane.protocol.bands[:1]
    )
    matcher = Matcher(rules, np.zeros(count, np.uint16), np.zeros(count, np.uint8))
    return only(pairs, lane_flags(matcher.assign(pairs, table.outside)[1].won, 0))
