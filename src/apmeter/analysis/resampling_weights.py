"""Scores many resamples in one pass over the rows, where every figure is a plain AP or recall."""

from typing import NamedTuple

import numpy as np

from apmeter.analysis.resampling import run_starts
from apmeter.analysis.resampling_weights_kernel import AP, WeightedIntegrator, count_objects
from apmeter.base.arrays import Bytes, Counts, Flags, Floats, Indices
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.figures import NamedFigure, class_values, named_figures, over_classes, threshold_index
from apmeter.engine.integration import ClassScores
from apmeter.engine.match_table import UNMATCHED, pack_lanes
from apmeter.protocols.rules import Figure, Protocol

WIDEST, NARROWEST = 32, 4
"""Resamples at once."""
NUMBERS_AT_ONCE = 8_000_000
"""Resamples times images, objects and classes' figures, which a thread holds."""


def can_weigh(protocol: Protocol) -> bool:
    rule = protocol.integration
    return (
        all(
            each.measure in ("ap", "recall") and each.over_classes in ("mean", "median")
            for each in protocol.figures
        )
        and all(band.pairing == "greedy" for band in protocol.bands)
        and rule.tail == "zero"
        and not (rule.raw or rule.score_cuts or rule.on_lines or rule.at_hits or protocol.required_classes)
    )


class _Ranked(NamedTuple):
    """The rows that count in some lane of a band, by class and best first."""

    image: Indices
    slot: Indices
    tier: Bytes
    tie_length: Indices
    """At the start of a run of several rows of which any is an event, its length; otherwise 0."""
    offsets: Counts


class WeightedResampler:
    """Gives the figures of `Resampler`, to rounding. Threads may share it."""

    def __init__(self, evaluation: Evaluation) -> None:
        protocol, classes, scores = evaluation.protocol, evaluation.classes, evaluation.scores
        self._named = list(named_figures(protocol))
        self._bands = [_Band(evaluation, band, self._named) for band in {each.band for each in self._named}]
        ap, recall = np.zeros_like(scores.ap), np.zeros_like(scores.recall)
        zeros = ClassScores(ap, recall, scores.truth_counts, scores.detection_counts)
        self._undefined = [np.isnan(class_values(each, protocol, classes, zeros)) for each in self._named]
        table = evaluation.matches
        held = len(table.images) + len(table.truth_image) + len(table.hit) + len(classes) * len(self._named)
        self.at_once = min(max(NUMBERS_AT_ONCE // max(held, 1), NARROWEST), WIDEST)

    def figures(self, copies: Indices, labels: Counts) -> Floats:
        """For each row of `copies`: the protocol's figures, then these classes' shares of the headline."""
        by_image = np.ascontiguousarray(copies.T)
        figures = np.full((len(copies), len(self._named) + len(labels)), np.nan)
        for band in self._bands:
            for column, values in zip(band.columns, band.class_values(by_image), strict=True):
                values[:, self._undefined[column][band.labels]] = np.nan
                figures[:, column] = _over_classes(self._named[column].figure, values)
                if column == 0:
                    scored = np.flatnonzero(band.place_of[labels] >= 0)
                    figures[:, len(self._named) + scored] = values[:, band.place_of[labels[scored]]]
        return figures


class _Band:
    """Of the classes that have something to find in the band. The rest have no figure in any resample."""

    def __init__(self, evaluation: Evaluation, band: int, named: list[NamedFigure]) -> None:
        self._table = table = evaluation.matches
        to_find = table.truth_ignored >> band & 1 == 0
        has_objects = np.bincount(table.truth_label[to_find], minlength=len(table.classes)) > 0
        self.labels = np.flatnonzero(has_objects)
        self.place_of = np.where(has_objects, has_objects.cumsum() - 1, -1).astype(np.int32)
        self._band, self._ranked = band, _ranked(evaluation, band, has_objects)
        self.columns = [column for column, each in enumerate(named) if each.band == band]
        self._figures = np.array(
            [_reading(named[column], table.protocol) for column in self.columns], np.int64
        )
        self._objects = table.truth_image[to_find], self.place_of[table.truth_label[to_find]]
        events_before = np.flatnonzero(self._ranked.slot != UNMATCHED).searchsorted(self._ranked.offsets)
        self._most_events = int(np.diff(events_before).max(initial=0))

    def class_values(self, copies: Indices) -> Floats:
        """(figures, resamples, classes), given (images, resamples)."""
        class_count, width = len(self.labels), copies.shape[1]
        counts = np.zeros((class_count, width), np.int32)
        count_objects(*self._objects, copies, counts)
        room = self._most_events * int(copies.max(initial=1))  # only ties use more than a row an event
        values = np.empty((len(self._figures) * width, class_count))
        integrator = WeightedIntegrator(self._table, self._band, copies, counts, room)
        integrator.run(*self._ranked, counts, self._figures, values)
        return values.reshape(len(self._figures), width, class_count)


def _over_classes(figure: Figure, values: Floats) -> Floats:
    """`over_classes` of each row. A call a row would keep the threads waiting for the GIL."""
    if figure.over_classes != "mean":
        return np.array([over_classes(figure, row) for row in values])
    count = values.shape[1] - np.isnan(values).sum(axis=1)
    means: Floats = np.fmax(values, 0).sum(axis=1) / np.where(count, count, np.nan)
    return means


def _reading(named: NamedFigure, protocol: Protocol) -> tuple[int, int, int]:
    tier = AP if named.figure.measure == "ap" else named.cap
    if named.figure.threshold is None:
        return 0, len(protocol.thresholds), tier
    index = threshold_index(protocol, named.figure.threshold) or 0
    return index, index + 1, tier


def _ranked(evaluation: Evaluation, band: int, has_objects: Flags) -> _Ranked:
    table, ranking = evaluation.matches, evaluation.ranking
    lane_bands = np.arange(len(table.protocol.bands)).repeat(len(table.protocol.thresholds))
    slot_counts = (~table.excused & pack_lanes(lane_bands[None] == band)).any(axis=1)
    counts, matched = table.outside >> band & 1 == 0, table.slot != UNMATCHED
    counts[matched] = slot_counts[table.slot[matched]]
    kept = np.flatnonzero((counts & has_objects[table.label])[ranking.rows])
    rows = ranking.rows[kept]
    offsets = kept.searchsorted(ranking.offsets[np.append(has_objects, True)]).astype(np.int64)
    image, slot = table.image[rows], table.slot[rows]
    starts = run_starts(image, table.score[rows], offsets)
    lengths, has_event = np.diff(starts), np.logical_or.reduceat(slot != UNMATCHED, starts[:-1])
    tie_length = np.zeros(len(rows), np.int32)
    tie_length[starts[:-1]] = lengths * (has_event & (lengths > 1))
    return _Ranked(image, slot, table.tier[rows], tie_length, offsets)
