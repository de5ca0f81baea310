"""Ranks a match table's detections and integrates each class's curves."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apmeter.base import progress
from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.base.parallel import group_spans, pipeline, spans
from apmeter.engine.grouping import ROWS_PER_TASK, Groups, group_rows, sort_by_score
from apmeter.engine.integration_kernel import Integrator
from apmeter.engine.match_table import MatchTable
from apmeter.protocols.rules import Protocol


@dataclass(frozen=True, eq=False)
class ClassScores:
    """Each class's figures. They are NaN in a band where the class has nothing to find."""

    ap: Floats
    """(classes, bands, thresholds)"""
    recall: Floats
    """(classes, bands, thresholds, caps); a protocol without caps has one column."""
    truth_counts: Counts
    """(classes, bands)"""
    detection_counts: Counts
    """(classes,), whether they count or not."""
    samples: Floats | None = None
    """On request, (classes, bands, thresholds, levels): the envelope at each recall level."""
    sample_scores: Floats | None = None
    """Likewise, the score at which each level is reached."""

    # Only where a figure needs them, and NaN in the lanes that none does.
    miss_rate: Floats | None = None
    jaccard: Floats | None = None
    wrong_counts: Floats | None = None
    """Each (classes, bands, thresholds)."""
    image_counts: Floats | None = None
    """(classes, bands): the images that have an object to find."""
    by_score: Floats | None = None
    """(classes, 2, scores): precision and recall at even scores from 0 to 1."""
    pair_errors: Floats | None = None
    """(classes, bands, the protocol's error figures)"""
    orientation: Floats | None = None
    """(classes, bands, thresholds): AP with each hit weighed by how well its angle fits."""


class RowWeights(NamedTuple):
    """The row at place p of a ranking counts `table[of_place[p]]` times, in each of the resamples."""

    table: Indices
    of_place: Indices
    most_matched: int
    """No class has more places whose row matched anything. Only these need room for every resample."""


def rank(table: MatchTable, threads: int, *, counted_only: bool = True) -> Groups:
    """The table's rows by class, best first, with ties in the protocol's order."""
    rows: Indices | Flags | None = table.counted if counted_only else None
    if table.protocol.score_tie == "image" and (table.image[1:] < table.image[:-1]).any():
        rows = group_rows(table.image, len(table.images), rows, threads).rows
    ranking = group_rows(table.label, len(table.classes), rows, threads)
    del rows
    sort_by_score(ranking, table.score, threads)
    return ranking


def needs_only_hits(protocol: Protocol) -> bool:
    """Whether every figure is a plain AP or recall, which the ranks of the true positives decide."""
    rule = protocol.integration
    return (
        all(
            each.measure in ("ap", "recall") and each.over_classes in ("mean", "median")
            for each in protocol.figures
        )
        and all(band.pairing == "greedy" for band in protocol.bands)
        and not (rule.raw or rule.score_cuts or rule.on_lines or rule.at_hits or protocol.required_classes)
    )


def class_scores(
    table: MatchTable,
    ranking: Groups,
    threads: int,
    *,
    truth_counts: Counts | None = None,
    copies: Indices | None = None,
) -> ClassScores:
    """All that the protocol's figures need. With `copies`, the ranking holds image i `copies[i]` times."""
    scores = integrate(table, ranking, threads, truth_counts=truth_counts)
    if required := table.protocol.required_classes:
        is_empty = scores.truth_counts == 0
        scores.ap[is_empty & ~is_empty.all(axis=0) & table.classes.among(required)[:, None]] = 0
    if all(
        figure.measure in ("ap", "recall", "orientation") and figure.over_classes != "by-images"
        for figure in table.protocol.figures
    ):
        return scores
    from apmeter.engine.measures import with_measures

    return with_measures(
        scores, table, ranking, np.ones(len(table.images), np.int32) if copies is None else copies
    )


def integrate(
    table: MatchTable,
    ranking: Groups,
    threads: int,
    *,
    cap: int = -1,
    keep_samples: bool = False,
    truth_counts: Counts | None = None,
) -> ClassScores:
    """Score every class, with AP under `protocol.max_dets[cap]`. A row may be ranked more than once.

    With `truth_counts`, (groups, bands), the ranking may be any selection: each group is scored as a class.
    """
    protocol = table.protocol
    detection_counts = np.diff(ranking.offsets)
    if truth_counts is None:
        if len(ranking.rows) < len(table.label):
            detection_counts = _detection_counts(table)
        truth_counts = table.truth_counts()
    shape = (*truth_counts.shape, len(protocol.thresholds))
    tier, level_count = highest_tier(protocol, cap), len(protocol.integration.levels)
    ap, recall = np.zeros(shape), np.zeros((*shape, tier + 1))
    samples, sample_scores = np.zeros((2, *(shape if keep_samples else (0, 0, 0)), level_count))
    advance = progress.stage("Integrating", len(ranking.rows) * len(protocol.bands))

    def run(task: tuple[int, int, Counts]) -> int:
        first, stop, bands = task
        part = ranking.part(first, stop)
        curves = (_by_curve(array[first:stop]) for array in (ap, recall, samples, sample_scores))
        integrator = Integrator(table, tier, int(np.diff(part.offsets).max()))
        integrator.run(part.rows, part.offsets, truth_counts[first:stop], bands, *curves)
        return len(part.members) * len(bands)

    pipeline(_tasks(ranking, len(protocol.bands), threads), run, advance, threads)
    if protocol.integration.raw or protocol.integration.score_cuts or protocol.integration.on_lines:
        from apmeter.engine.raw_curves import fill_areas

        fill_areas(ap, samples, table, ranking, truth_counts)
    ap[:, [band.pairing != "greedy" for band in protocol.bands[: ap.shape[1]]]] = np.nan  # Nothing is ranked.
    outputs = (ap, recall, samples, sample_scores) if keep_samples else (ap, recall)
    for array in outputs:
        array[truth_counts == 0] = np.nan
    scores = ClassScores(ap, recall, truth_counts, detection_counts, *outputs[2:])
    if protocol.integration.at_hits:
        from apmeter.engine.truth_first.cuts import read_at_cuts

        return read_at_cuts(scores, table, ranking)
    return scores


def integrate_weighted(
    table: MatchTable, ranking: Groups, truth_counts: Counts, weights: RowWeights
) -> ClassScores:
    """AP and recall in `RESAMPLES_AT_ONCE` resamples, which are the last axis of each array.

    It serves the figures of which `needs_only_hits` holds. Where `truth_counts` is 0, they mean nothing.
    """
    groups, bands, resamples = truth_counts.shape
    shape, tier = (groups, bands, len(table.protocol.thresholds)), highest_tier(table.protocol)
    ap, recall, none = (
        np.zeros((*shape, resamples)),
        np.zeros((*shape, tier + 1, resamples)),
        np.zeros((0, 0)),
    )
    lengths = np.diff(ranking.offsets)
    Integrator(table, tier, int(lengths.max(initial=0)), weights).run(
        ranking.rows,
        ranking.offsets,
        truth_counts.reshape(groups, bands * resamples),
        np.arange(bands, dtype=np.int64),
        *(_by_curve(ap), _by_curve(recall), none, none),
    )
    return ClassScores(ap, recall, truth_counts, lengths)


def highest_tier(protocol: Protocol, cap: int = -1) -> int:
    """Of the detections that `protocol.max_dets[cap]` admits."""
    return range(max(len(protocol.max_dets), 1))[cap]


def _by_curve(array: Floats) -> Floats:
    """A view with a row for each class, band and threshold."""
    return array.reshape(math.prod(array.shape[:3]), math.prod(array.shape[3:]))


def _detection_counts(table: MatchTable) -> Counts:
    counts = np.zeros(len(table.classes), np.int64)
    for start, stop in spans(len(table.label), 4 * ROWS_PER_TASK):  # bincount widens a copy of its input
        counts += np.bincount(table.label[start:stop], minlength=len(counts))
    return counts


def _tasks(ranking: Groups, band_count: int, threads: int) -> list[tuple[int, int, Counts]]:
    """Runs of classes. One that would keep a thread busy after the others finish is split by band."""
    bands = np.arange(band_count, dtype=np.int64)
    tasks = []
    for first, stop in group_spans(ranking.offsets, ROWS_PER_TASK):
        size = len(ranking.part(first, stop).members)
        is_large = size > max(ROWS_PER_TASK, len(ranking.rows) / threads)
        pieces = np.array_split(bands, min(threads, band_count)) if is_large else [bands]
        tasks += [(first, stop, piece) for piece in pieces]
    return tasks
