"""Scores many resamples in one walk down the ranking, with an image's copies as the weight of its rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from apmeter.analysis.bands import only_bands
from apmeter.analysis.resampling import tie_starts
from apmeter.analysis.resampling_kernel import add_rows, unroll_ties
from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.base.parallel import spans
from apmeter.data.rows import chosen_classes
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.figures import NamedFigure, class_values, over_classes
from apmeter.engine.grouping import Groups, rows_of
from apmeter.engine.integration import RowWeights, highest_tier, integrate_weighted
from apmeter.engine.integration_kernel import RESAMPLES_AT_ONCE
from apmeter.engine.match_table import UNMATCHED, MatchTable, unpack_lanes

CLASSES_AT_ONCE = 128
"""Their figures stay in the cache."""


class WeightedResampler:
    """For figures of which `needs_only_hits` holds. Threads may share it."""

    def __init__(self, evaluation: Evaluation, figures: Sequence[NamedFigure], labels: Counts) -> None:
        self._figures, self._labels = figures, labels
        self._bands = {
            band: _Band(evaluation, band, [each for each in figures if each.band == band])
            for band in {each.band for each in figures}
        }

    def measure(self, copies: Indices) -> Floats:
        """To rounding, `figures_of` the resample in each row, of `RESAMPLES_AT_ONCE` at most."""
        weights = np.zeros((copies.shape[1], RESAMPLES_AT_ONCE), np.int32)
        weights[:, : len(copies)] = copies.T
        values = {name: each for band in self._bands.values() for name, each in band.score(weights).items()}
        measured = np.full((len(copies), len(self._figures) + len(self._labels)), np.nan)
        for column, named in enumerate(self._figures):
            measured[:, column] = [over_classes(named.figure, row) for row in values[named][: len(copies)]]
        places = self._bands[self._figures[0].band].place_of[self._labels]
        scored = np.flatnonzero(places >= 0)
        measured[:, len(self._figures) + scored] = values[self._figures[0]][: len(copies), places[scored]]
        return measured


class _Band:
    """The rows that count in one band, of the classes that have something to find in it."""

    def __init__(self, evaluation: Evaluation, band: int, figures: list[NamedFigure]) -> None:
        protocol, ranking = evaluation.protocol, evaluation.ranking
        table = only_bands(evaluation.matches, band, replace(protocol, bands=(protocol.bands[band],)))
        has_objects = table.truth_counts()[:, 0] > 0
        self.place_of = np.where(has_objects, has_objects.cumsum() - 1, -1).astype(np.int32)
        places = np.flatnonzero((_ever_counts(table) & has_objects[table.label])[ranking.rows])
        offsets = places.searchsorted(ranking.offsets[np.append(has_objects, True)]).astype(np.int64)
        table = table.take(ranking.rows[places], table.truth_ignored == 0)  # to be read in order
        self._figures = {each: each._replace(band=0) for each in figures}
        if all(each.cap == highest_tier(protocol) for each in figures):
            one_cap = replace(table.protocol, max_dets=protocol.max_dets[-1:])
            table = replace(table, protocol=one_cap, tier=np.zeros_like(table.tier))
            self._figures = {each: each._replace(band=0, cap=0) for each in figures}
        self._table, self._offsets, self._truth_places = table, offsets, self.place_of[table.truth_label]
        labels = np.flatnonzero(has_objects).tolist()
        self._parts = [
            (first, stop, chosen_classes(table.classes, labels[first:stop]))
            for first, stop in spans(len(labels), CLASSES_AT_ONCE)
        ]

        is_matched = table.slot != UNMATCHED
        self._most_matched = int(np.bincount(table.label[is_matched]).max(initial=0))
        # The order within a tie matters only if something in it matched.
        starts = tie_starts(table, offsets)
        lengths = np.diff(starts)
        matters = (lengths > 1) & np.logical_or.reduceat(is_matched, starts[:-1])
        self._tie_starts, self._tie_lengths = starts[:-1][matters], lengths[matters]
        self._tied_images, self._tie_image = np.unique(table.image[self._tie_starts], return_inverse=True)

    def score(self, weights: Indices) -> dict[NamedFigure, Floats]:
        """(resamples, classes) for each figure, given (images, resamples)."""
        table = self._table
        counts = np.zeros((len(self._offsets) - 1, weights.shape[1]), np.int64)
        add_rows(weights, table.truth_image, counts, self._truth_places)
        ranking, row_weights = self._unrolled(weights)
        values = np.empty((len(self._figures), *counts.T.shape))
        for first, stop, classes in self._parts:
            own = counts[first:stop]
            scores = integrate_weighted(table, ranking.part(first, stop), own[:, None], row_weights)
            for target, named in zip(values, self._figures.values(), strict=True):
                by_class = class_values(named, table.protocol, classes, scores)
                target[:, first:stop] = np.where(own > 0, by_class, np.nan).T
        return dict(zip(self._figures, values, strict=True))

    def _unrolled(self, weights: Indices) -> tuple[Groups, RowWeights]:
        """A tie is ranked once for each copy of its image, and weighs 1 in the resamples that have it."""
        tied = weights[self._tied_images]
        most = tied.max(axis=1, initial=1)
        has_copy = np.arange(most.max(initial=0)) < most[:, None]
        image, copy = np.nonzero(has_copy)
        first_rows = (len(weights) + most.cumsum() - most).astype(np.int32)[self._tie_image]
        times = most[self._tie_image]
        added = np.append(0, (self._tie_lengths * (times - 1)).cumsum())
        offsets = self._offsets + added[self._tie_starts.searchsorted(self._offsets)]
        rows, weight_rows = np.empty((2, offsets[-1]), np.int32)
        unroll_ties(
            self._table.image, self._tie_starts, self._tie_lengths, times, first_rows, rows, weight_rows
        )
        table = np.vstack([weights, tied[image] > copy[:, None]])
        most_matched = self._most_matched * int(most.max(initial=1))
        return Groups(rows, offsets), RowWeights(table, weight_rows, most_matched)


def _ever_counts(table: MatchTable) -> Flags:
    """The detections that are right or wrong at some threshold of a table's one band."""
    counts: Flags = table.outside == 0
    matched = rows_of(table.slot != UNMATCHED)
    excused = unpack_lanes(table.excused, len(table.protocol.thresholds))
    counts[matched] = ~excused[table.slot[matched]].all(axis=1)
    return counts
