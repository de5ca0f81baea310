"""A finished evaluation: the figures, and what they were read from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.data.attributes import Origin
from apmeter.data.columns import Classes, Key, Scene, as_key
from apmeter.engine.figures import NamedFigure, class_values, named_figures, overall
from apmeter.engine.grouping import Groups
from apmeter.engine.integration import ClassScores, class_scores, integrate, rank
from apmeter.engine.match_scene import match
from apmeter.engine.match_table import MatchTable
from apmeter.engine.prepare import prepare
from apmeter.engine.scene_rules.late_caps import capped_by_class, cut_to_cap, with_room
from apmeter.errors import InputError, Notice
from apmeter.protocols.rules import Protocol
from apmeter.protocols.signature import signature


@dataclass(frozen=True)
class ClassResult:
    """One class's figures. They are NaN if it has no truth that counts."""

    name: str
    id: Key
    ap: float
    """The class's share of the headline figure."""
    recall: float
    """The highest recall reached, averaged over the thresholds."""
    metrics: dict[str, float]
    truth_count: int
    detection_count: int


class ClassResults(dict[str, ClassResult]):
    """Keyed by name. An id, such as ImageNet's WordNet id, finds its class too."""

    def __missing__(self, key: Key) -> ClassResult:
        for result in self.values():
            if result.id == as_key(key):
                return result
        raise KeyError(key)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    protocol: Protocol
    classes: Classes
    image_count: int
    scores: ClassScores
    notices: tuple[Notice, ...] = ()
    """What was assumed, or looks wrong."""
    table: MatchTable | None = None
    """None where no one process held every detection."""
    scene: Scene | None = None
    """The shapes behind the table, row for row. None where they weren't kept."""
    threads: int = 1
    origin: Origin | None = None
    """Where the truth can be read again, for its attributes. A pickle leaves it out."""

    @classmethod
    def of_scene(cls, scene: Scene, protocol: Protocol, threads: int) -> Self:
        scene = prepare(scene, protocol, threads)
        table = cut_to_cap(match(scene, with_room(protocol, scene.truth.image), threads), protocol)
        return replace(cls.of_table(table, threads), scene=scene, notices=scene.notices)

    @classmethod
    def of_table(cls, table: MatchTable, threads: int) -> Self:
        table = capped_by_class(table, threads)
        scores = class_scores(table, rank(table, threads), threads)
        return cls(table.protocol, table.classes, len(table.images), scores, table=table, threads=threads)

    @property
    def map(self) -> float:
        """The protocol's headline figure, from 0 to 1."""
        return next(iter(self.metrics.values()))

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The protocol's figures by name, in its order. An undefined one is NaN."""
        return {
            named.name: overall(named, values, self.protocol, self.classes, self.scores)
            for named, values in self._class_values
        }

    def lower_is_better(self, name: str) -> bool:
        """Whether the figure of this name is a miss rate or an error, which a better model lowers."""
        return any(
            named.name == name and named.figure.lower_is_better for named in named_figures(self.protocol)
        )

    @cached_property
    def per_class(self) -> ClassResults:
        """Each class by name, or by its id as text if it has none."""
        columns = {
            named.name: values.tolist()
            for named, values in self._class_values
            if named.figure.over_classes != "median" and named.figure.frequency is None
        }
        ap = self._class_values[0][1].tolist()
        recall = self.scores.recall[:, 0, :, -1].mean(axis=1).tolist()
        truth_counts, detection_counts = self.scores.truth_counts[:, 0], self.scores.detection_counts
        results = (
            ClassResult(
                self.classes.name(label),
                self.classes.ids[label],
                ap[label],
                recall[label],
                {name: values[label] for name, values in columns.items()},
                int(truth_counts[label]),
                int(detection_counts[label]),
            )
            for label in range(len(self.classes))
        )
        return ClassResults((result.name, result) for result in results)

    @property
    def signature(self) -> str:
        """One line that names every rule behind the number, and apmeter's version."""
        return signature(self.protocol)

    @property
    def recall(self) -> Floats:
        """(thresholds, classes, bands, caps), as COCO lays it out."""
        return self.scores.recall.transpose(2, 0, 1, 3)

    @cached_property
    def precision(self) -> Floats:
        """(thresholds, recall levels, classes, bands, caps): the envelope, as COCO lays it out."""
        by_cap = [
            integrate(self.matches, self.ranking, self.threads, cap=cap, keep_samples=True).samples
            for cap in range(self.scores.recall.shape[-1])
        ]
        return np.array(by_cap).transpose(3, 4, 1, 2, 0)

    @property
    def matches(self) -> MatchTable:
        """The match table, for what can't be done without it."""
        if self.table is None:
            raise InputError(
                "This result was scored in shards and holds only each class's figures. "
                "For more, evaluate a part that fits in memory.",
                "no-match-table",
            )
        return self.table

    @cached_property
    def ranking(self) -> Groups:
        """The rows of the table that count, by class and best first."""
        return rank(self.matches, self.threads)

    @cached_property
    def _class_values(self) -> list[tuple[NamedFigure, Floats]]:
        return [
            (named, class_values(named, self.protocol, self.classes, self.scores))
            for named in named_figures(self.protocol)
        ]
