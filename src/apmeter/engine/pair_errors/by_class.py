"""A class's error: the running mean down its true positives, read at the scores of its recall levels."""

import numpy as np

from apmeter.base.arrays import Counts, Floats
from apmeter.engine.figures import threshold_index
from apmeter.engine.grouping import Groups
from apmeter.engine.match_table import MatchTable
from apmeter.engine.raw_curves import raw_curves

WITHOUT_EVIDENCE = 1.0
"""The error of a class with no true positive that tells it, or too few to reach the first level."""


def class_errors(table: MatchTable, ranking: Groups, truth_counts: Counts) -> Floats:
    """See `ClassScores.pair_errors`."""
    protocol, figures = table.protocol, table.protocol.error_figures
    errors = np.full((*truth_counts.shape, len(figures)), np.nan)
    thresholds = [threshold_index(protocol, figure.threshold or 0) for figure in figures]
    for threshold in {index for index in thresholds if index is not None}:
        columns = [column for column, index in enumerate(thresholds) if index == threshold]
        errors[:, :, columns] = WITHOUT_EVIDENCE
        for band in range(truth_counts.shape[1]):
            for label, curve in raw_curves(table, ranking, truth_counts, threshold, band):
                if not len(hits := curve.rows[np.flatnonzero(np.diff(curve.found, prepend=0))]):
                    continue
                assert table.pair_errors is not None
                scores = curve.on_lines(table.score[curve.rows], protocol.integration.levels)
                scores = np.trim_zeros(scores, "b")  # A score of 0 is taken for a level that isn't reached.
                of_hits, hit_scores = table.pair_errors[table.slot[hits], band], table.score[hits]
                for column in columns if len(scores) else ():
                    errors[label, band, column] = _read_at(scores, hit_scores, of_hits[:, column])
    return errors


def _read_at(scores: Floats, hit_scores: Floats, errors: Floats) -> float:
    if not (is_known := ~np.isnan(errors)).any():
        return WITHOUT_EVIDENCE
    running_mean = np.where(is_known, errors, 0).cumsum() / np.maximum(is_known.cumsum(), 1)
    return float(np.interp(scores, hit_scores[::-1], running_mean[::-1]).mean())
