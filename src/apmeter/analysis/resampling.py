"""Scores a resample of the images without matching again."""

from collections.abc import Sequence
from contextvars import Context

import numpy as np

from apmeter.analysis.resampling_kernel import SPARE_ROWS, repeat_runs
from apmeter.base.arrays import Counts, Floats, Indices
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.figures import NamedFigure, class_values, overall
from apmeter.engine.grouping import Groups, rows_of
from apmeter.engine.integration import class_scores
from apmeter.engine.match_table import MatchTable


def draw(image_count: int, seed: int, number: int) -> Indices:
    """How many times resample `number` holds each image. It doesn't depend on the thread that asks."""
    drawn = np.random.default_rng([seed, number]).integers(max(image_count, 1), size=image_count)
    return np.bincount(drawn, minlength=image_count).astype(np.int32)


def figures_of(evaluation: Evaluation, figures: Sequence[NamedFigure], labels: Counts) -> Floats:
    """The figures, and then these classes' shares of the first."""
    given = evaluation.protocol, evaluation.classes, evaluation.scores
    by_class = [class_values(named, *given) for named in figures]
    totals = [overall(named, values, *given) for named, values in zip(figures, by_class, strict=True)]
    return np.append(totals, by_class[0][labels])


def tie_starts(ranked: MatchTable, offsets: Counts) -> Indices:
    """Where each run of one class, image and score starts, and where the last ends.

    An image's copies follow each other, so its equal scores repeat as a run: a, b, a, b.
    """
    starts = np.ones(len(ranked.score) + 1, np.bool_)
    starts[1:-1] = (ranked.image[1:] != ranked.image[:-1]) | (ranked.score[1:] != ranked.score[:-1])
    starts[offsets] = True
    return rows_of(starts)


class Resampler:
    """Ranks each resample's rows afresh, which suits any protocol. Threads may share it."""

    def __init__(self, evaluation: Evaluation) -> None:
        table, ranking = evaluation.matches, evaluation.ranking
        self._table = table = table.take(ranking.rows, np.arange(len(table.truth_image)))  # read in order
        self._detections = np.bincount(table.image, minlength=len(table.images))
        self._run_starts = tie_starts(table, ranking.offsets)
        self._run_images = table.image[self._run_starts[:-1]]
        self._class_runs = np.searchsorted(self._run_starts, ranking.offsets).astype(np.int64)

        band_count = len(table.protocol.bands)
        objects, bands = np.nonzero(table.truth_ignored[:, None] >> np.arange(band_count) & 1 == 0)
        self._truth_images = table.truth_image[objects].astype(np.int64)
        self._truth_cells = table.truth_label[objects].astype(np.int64) * band_count + bands
        self._shape = len(table.classes), band_count

    def evaluate(self, copies: Indices) -> Evaluation:
        """The figures of a data set that holds image i `copies[i]` times."""
        table = self._table
        room = int((self._detections * copies).sum()) + SPARE_ROWS
        ranking = Groups(np.empty(room, np.int32), np.zeros(len(self._class_runs), np.int64))
        repeat_runs(
            self._run_starts, self._run_images, self._class_runs, copies, ranking.rows, ranking.offsets
        )
        cells = np.bincount(self._truth_cells, copies[self._truth_images], self._shape[0] * self._shape[1])
        truth_counts = cells.astype(np.int64).reshape(self._shape)
        # An empty context has no progress listener: one resample is no stage of its own.
        scores = Context().run(class_scores, table, ranking, 1, truth_counts=truth_counts, copies=copies)
        return Evaluation(table.protocol, table.classes, int(copies.sum()), scores)
