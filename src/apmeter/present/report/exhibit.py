"""What the page is about: models, their pictures and slices. Each is worked out when first needed."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.class_thresholds import GivenScore, Threshold, resolved
from apmeter.analysis.curves import read_curves
from apmeter.analysis.examples.finder import AtScore, ExampleFinder
from apmeter.analysis.operating_points import ScoreCounts, kept_at
from apmeter.analysis.slices.finder import AttributeFinder, Level
from apmeter.analysis.slices.slicing import scored
from apmeter.analysis.slices.values import Attribute, Bins, Slice, slices_of
from apmeter.base.arrays import Counts, Flags, Floats
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.match_table import MatchTable
from apmeter.errors import InputError
from apmeter.present.error_kinds import ShownErrorKinds
from apmeter.present.pictures.copies import Pictures
from apmeter.present.report.question import Question
from apmeter.present.slices.listed import object_count

REMEMBERED_OVERLAPS, REMEMBERED_CURVES = 1, 2000
"""For each model. The usual overlap is remembered besides."""
ALWAYS_SLICED: tuple[tuple[Level, str], ...] = (
    ("objects", "area"),
    ("objects", "crowding"),
    ("images", "crowding"),
)


class WantedSlices(NamedTuple):
    """The arguments of `Result.by` and `Result.by_object`."""

    by: str | Sequence[str] = ()
    by_object: str | Sequence[str] = ()
    bins: Bins = None
    attributes: object = None

    def named(self) -> list[tuple[Level, str]]:
        sides: dict[Level, str | Sequence[str]] = {"images": self.by, "objects": self.by_object}
        return [
            (level, name)
            for level, names in sides.items()
            for name in ([names] if isinstance(names, str) else names)
        ]


class SlicedAttribute(NamedTuple):
    level: Level
    attribute: Attribute
    slices: list[Slice]


class Station:
    """One model at one overlap."""

    def __init__(
        self,
        evaluation: Evaluation,
        iou: float | None,
        given: Threshold | None,
        ranked: Callable[[], MatchTable],
    ) -> None:
        """`ranked` gives the match table in the order of the ranking, which every overlap shares."""
        self._ranked = ranked
        self._iou = None if evaluation.protocol.truth_first else iou  # There each class has its own.
        self.lane, self._given = AtThreshold(evaluation, self._iou, only_counts=True).ranked(), given

    @cached_property
    def paired_lane(self) -> AtThreshold:
        """For an analysis that needs each detection's one object. Some protocols refuse it."""
        return AtThreshold(self.lane.evaluation, self._iou) if self.lane.protocol.truth_first else self.lane

    @cached_property
    def finder(self) -> ExampleFinder:
        return ExampleFinder(self.lane)

    @cached_property
    def usual_score(self) -> Threshold:
        """The one that was given, or else the one with the best F1."""
        return kept_at(self.lane, self._given)[0]

    @cached_property
    def errors(self) -> ShownErrorKinds:
        return ShownErrorKinds.of(self.paired_lane)

    @cached_property
    def _verdicts_by_rank(self) -> tuple[Flags, Flags]:
        return self._ranked().verdicts(self.lane.index)

    def outcomes(self, label: int) -> tuple[Floats, Flags]:
        """The falling scores of a class's true and false positives, and which are true."""
        own = slice(*self.lane.evaluation.ranking.offsets[label : label + 2].tolist())
        right, wrong = (flags[own] for flags in self._verdicts_by_rank)
        counts = right | wrong
        return self._ranked().score[own][counts], right[counts]

    @cached_property
    def tallies(self) -> list[ScoreCounts]:
        by_class = (
            (*self.outcomes(label), count) for label, count in enumerate(self.lane.truth_counts.tolist())
        )
        return [
            ScoreCounts(score[is_hit][::-1].copy(), score[~is_hit][::-1].copy(), count)
            for score, is_hit, count in by_class
        ]

    def score(self, question: Question) -> Threshold:
        return self.usual_score if (asked := question.number("score")) is None else asked

    def judged(self, question: Question) -> AtScore:
        return self.finder.at(self.finder.lowest_score if question.get("all") else self.score(question))


class Model:
    def __init__(
        self, name: str, evaluation: Evaluation, pictures: Pictures, score: GivenScore, wanted: WantedSlices
    ) -> None:
        self.name, self.evaluation, self.pictures = name, evaluation, pictures
        given = None if score is None else resolved(score, evaluation.classes)
        ranked = cache(lambda: evaluation.matches.take(evaluation.ranking.rows, np.empty(0, np.int32)))
        at = partial(Station, evaluation, given=given, ranked=ranked)
        self.usual_station, self.other_station = cache(at), lru_cache(REMEMBERED_OVERLAPS)(at)
        self.curves = lru_cache(REMEMBERED_CURVES)(partial(read_curves, evaluation))
        self._attributes = AttributeFinder(evaluation, wanted.attributes)
        # Those that the user named are found now, so that a wrong name is an error.
        self._partitions = {each: self._partition(*each, wanted.bins) for each in wanted.named()}
        always = ALWAYS_SLICED if evaluation.scene is not None else ALWAYS_SLICED[2:]
        self.slicings = list(dict.fromkeys([*self._partitions, *always]))
        self._slice_figures: dict[int, list[tuple[int, float]]] = {}

    @cached_property
    def labels(self) -> Counts:
        """The classes that have objects or detections, from the most objects down."""
        scores = self.evaluation.scores
        order = np.argsort(-scores.truth_counts[:, 0], kind="stable")
        return order[((scores.truth_counts[:, 0] > 0) | (scores.detection_counts > 0))[order]]

    def partition(self, place: int) -> SlicedAttribute:
        key = self.slicings[place]
        if key not in self._partitions:
            self._partitions[key] = self._partition(*key, None)
        return self._partitions[key]

    def _partition(self, level: Level, name: str, bins: Bins) -> SlicedAttribute:
        attribute = self._attributes.find(level, name)
        return SlicedAttribute(level, attribute, slices_of(attribute, bins))

    def slice_figures(self, place: int) -> list[tuple[int, float]]:
        """Each slice's number of objects, and its headline figure."""
        if place not in self._slice_figures:
            level, attribute, slices = self.partition(place)
            results = scored(self.evaluation, self._attributes, level, [(attribute, each) for each in slices])
            self._slice_figures[place] = [(object_count(each), each.map) for each in results]
        return self._slice_figures[place]


class Exhibit:
    """`most_classes` and `most_rows` are where its tables are cut."""

    def __init__(
        self,
        models: Mapping[str, tuple[Evaluation, Pictures]],
        score: GivenScore,
        iou: float | None,
        wanted: WantedSlices,
        most_classes: int | None = None,
        most_rows: int = 200,
    ) -> None:
        self.models = [Model(name, *each, score, wanted) for name, each in models.items()]
        self.most_classes, self.most_rows = most_classes, most_rows
        lane = AtThreshold(self.models[0].evaluation, iou, only_counts=True).ranked()
        self.iou = round(lane.protocol.thresholds[lane.index], 7)
        self.lock = threading.Lock()
        """For whoever asks from several threads: the analyses share their rows."""

    def model(self, question: Question) -> Model:
        return self.models[question.place("model", len(self.models)) or 0]

    def station(self, question: Question) -> Station:
        iou, model = question.number("iou"), self.model(question)
        return model.usual_station(self.iou) if iou in (None, self.iou) else model.other_station(iou)

    def labels(self, question: Question) -> list[int]:
        """The classes that the page lists."""
        labels: list[int] = self.model(question).labels[: self.most_classes].tolist()
        return labels

    def prepare(self) -> None:
        """Do now what the first list of examples would wait for."""
        with self.lock, suppress(InputError):
            self.station(Question()).finder.prepare()
