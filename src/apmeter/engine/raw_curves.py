"""Readings of a class's curve that need its every rank, and not only its true positives."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from apmeter.base.arrays import Counts, Floats, Indices
from apmeter.engine.grouping import Groups
from apmeter.engine.match_table import MatchTable

FPPI_MARKS = (0.01, 0.0178, 0.0316, 0.0562, 0.1, 0.1778, 0.3162, 0.5623, 1.0)
"""Nine even steps of the logarithm, rounded as the pedestrian benchmarks round them."""


class RawCurve(NamedTuple):
    """One class in one lane, at each detection that is right or wrong."""

    rows: Indices
    found: Counts
    """The true positives so far."""
    truth_count: int

    @property
    def precision(self) -> Floats:
        return self.found / np.arange(1, len(self.found) + 1)

    @property
    def recall(self) -> Floats:
        return self.found / self.truth_count

    def on_lines(self, values: Floats, levels: tuple[float, ...]) -> Floats:
        """Each rank's value, read at these recalls on straight lines. Past the last, it is 0."""
        return np.interp(levels, self.recall, values, right=0) if len(values) else np.zeros(len(levels))

    def false_positives_per(self, image_count: int) -> Floats:
        return (np.arange(1, len(self.found) + 1) - self.found) / image_count

    def ranks_at_marks(self, image_count: int, reading: str | None) -> Counts:
        """Where the curve is read for each of `FPPI_MARKS`, from 1. See `Protocol.miss_rate_at`."""
        fppi = self.false_positives_per(image_count)
        if reading == "first-reaching":
            return np.minimum(fppi.searchsorted(FPPI_MARKS) + 1, len(fppi))
        ranks = fppi.searchsorted(FPPI_MARKS, "right")
        return np.where(ranks == 0, len(fppi), ranks) if reading else ranks

    def misses_at_marks(self, image_count: int, reading: str | None) -> Floats:
        return np.append(1.0, 1 - self.recall)[self.ranks_at_marks(image_count, reading)]

    def miss_rate(self, image_count: int, reading: str | None) -> float:
        with np.errstate(divide="ignore"):
            return float(np.exp(np.log(self.misses_at_marks(image_count, reading)).mean()))


def raw_curves(
    table: MatchTable, ranking: Groups, truth_counts: Counts, threshold: int, band: int
) -> Iterator[tuple[int, RawCurve]]:
    """Of each group of the ranking that has something to find."""
    right, wrong = table.verdicts(threshold, band)
    counts = right | wrong
    for group, (start, stop) in enumerate(pairwise(ranking.offsets.tolist())):
        if truth_counts[group, band]:
            rows = ranking.rows[start:stop]
            rows = rows[counts[rows]]
            yield group, RawCurve(rows, right[rows].cumsum(), int(truth_counts[group, band]))


def fill_areas(ap: Floats, samples: Floats, table: MatchTable, ranking: Groups, truth_counts: Counts) -> None:
    """AP by a raw curve's trapezoids, on its lines, or at cuts of the score. `samples` may be empty."""
    rule = table.protocol.integration
    for band, threshold in np.ndindex(ap.shape[1:]):
        if table.protocol.bands[band].pairing != "greedy":
            continue
        for group, curve in raw_curves(table, ranking, truth_counts, threshold, band):
            if rule.on_lines:
                read, least = curve.on_lines(curve.precision, rule.levels), rule.least_precision
                ap[group, band, threshold] = np.maximum(read - least, 0).mean() / (1 - least)
                if len(samples):
                    samples[group, band, threshold] = read
                continue
            precision, recall = curve.precision, curve.recall
            if rule.score_cuts and len(curve.rows):
                ranks = ranks_at_cuts(
                    table.score[curve.rows], table.score[ranking[group][[-1, 0]]], rule.score_cuts
                )
                precision, recall = precision[ranks - 1], recall[ranks - 1]
            if rule.raw:
                ap[group, band, threshold] = np.diff(recall) @ (precision[1:] + precision[:-1]) / 2
            else:
                ap[group, band, threshold] = (
                    np.diff(recall, prepend=0) @ np.maximum.accumulate(precision[::-1])[::-1]
                )


def ranks_at_cuts(scores: Floats, extremes: Floats, count: int) -> Counts:
    """How many of the falling scores reach each cut that admits any. Stretching is in single precision."""
    lowest, highest = extremes.astype(np.float32)
    highest = max(highest, np.finfo(np.float32).tiny)
    if highest == lowest:
        return np.array([len(scores)])
    stretched = ((scores.astype(np.float32) - lowest) / (highest - lowest)).astype(np.float64)
    ranks = np.searchsorted(-stretched, np.arange(1, count + 1) / count - 1, "right")
    return np.asarray(ranks[ranks > 0])
