"""Integrates a class that has too many detections for one task.

Its ranking is cut into stretches. A task for each finds the peaks of its precision in every lane, and a
task for each lane puts those end to end and reads the curve. The arithmetic is that of one task, bit for bit.
"""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Counts, Floats, Indices
from apmeter.data.columns import Classes, Images
from apmeter.engine.grouping import group_rows
from apmeter.engine.integration import ClassScores, highest_tier, rank
from apmeter.engine.integration_kernel import Integrator
from apmeter.engine.packed_table import to_table
from apmeter.protocols.rules import Protocol
from apmeter.shards.runner import Handle, Runner
from apmeter.shards.tasks import ClassRecords, Job, joined_records

SAMPLED = 100
"""Of a stretch's rows, to choose the cuts, which decide only how even the tasks are."""

RankKeys = NDArray[np.complex128]


class LaneHits(NamedTuple):
    """One stretch in one lane."""

    found: Indices
    rank: Indices
    """These two are at each peak."""
    found_within: Indices
    """Each cap."""
    ranked_count: int
    """Of the detections that are right or wrong."""
    truth_count: int
    detection_count: int


def integrate_class(
    runner: Runner, job: Job, label: int, image_cuts: Counts, parts: list[Handle], rows: int, count: int
) -> Handle:
    """The class's `ClassScores`, from about so many rows in `count` stretches. `parts` is emptied."""
    first_images, share = image_cuts[:-1].tolist(), min(SAMPLED * count / rows, 1)
    samples = [
        runner.peek(partial(_sample, first, share), part)
        for first, part in zip(first_images, parts, strict=True)
    ]
    keys = np.sort(np.concatenate(samples))
    cuts = keys[np.arange(1, count) * len(keys) // count] if len(keys) else keys
    by_partition = [
        runner.run(partial(_cut, first, cuts), [parts.pop(0)], len(cuts) + 1) for first in first_images
    ]
    lane_count = len(job.protocol.bands) * len(job.protocol.thresholds)
    by_stretch = [
        runner.run(partial(_trace, job, label, image_cuts), pieces, lane_count)
        for pieces in zip(*by_partition, strict=True)
    ]
    lanes = [
        runner.run(partial(_read_lane, job.protocol), hits, 1)[0] for hits in zip(*by_stretch, strict=True)
    ]
    return runner.run(partial(_side_by_side, job.protocol), lanes, 1)[0]


def _keys(first_image: int, part: ClassRecords) -> RankKeys:
    """They rise with the rank: NumPy orders complex numbers by the real part, and then by the other."""
    tie = part.records.image.astype(np.int64) + first_image if part.origin is None else part.origin
    keys: RankKeys = 1j * tie - part.records.score
    return keys


def _sample(first_image: int, share: float, part: ClassRecords) -> RankKeys:
    return _keys(first_image, part)[np.random.default_rng(first_image).random(len(part.records)) < share]


def _cut(first_image: int, cuts: RankKeys, part: ClassRecords) -> list[ClassRecords]:
    """The truth is only counted, so it is dealt out evenly."""
    count = len(cuts) + 1
    stretches = group_rows(cuts.searchsorted(_keys(first_image, part)).astype(np.int32), count)
    objects = np.arange(len(part.records.truth_label))
    return part.split(stretches, group_rows((objects % count).astype(np.int32), count))


def _trace(job: Job, label: int, image_cuts: Counts, *parts: ClassRecords) -> list[LaneHits]:
    table = joined_records(job, label, label + 1, image_cuts, parts)
    rows, protocol = rank(table, job.threads).rows, job.protocol
    traces = Integrator(table, highest_tier(protocol), len(rows)).trace_lanes(rows, len(protocol.bands))
    truth_counts = table.truth_counts()[0].repeat(len(protocol.thresholds)).tolist()
    return [
        LaneHits(*trace, count, len(table.score)) for trace, count in zip(traces, truth_counts, strict=True)
    ]


def _read_lane(protocol: Protocol, *stretches: LaneHits) -> list[tuple[Floats, Floats, int, int]]:
    """AP, recall under each cap, and the counts of objects and detections."""
    found, ranks, within, ranked_counts, truth_counts, detection_counts = zip(*stretches, strict=True)
    tier = highest_tier(protocol)
    ap, recall = np.full(1, np.nan), np.full(tier + 1, np.nan)
    if truth_count := sum(truth_counts):
        peaks = _end_to_end(found, [each[tier, 0] for each in within]), _end_to_end(ranks, ranked_counts)
        integrator = Integrator(to_table([], protocol, Images([]), Classes([])), tier, len(peaks[0]))
        ap, recall = integrator.read_lane(*peaks, reduce(np.add, within), sum(ranked_counts), truth_count)
    return [(ap, recall, truth_count, sum(detection_counts))]


def _end_to_end(counts: Sequence[Indices], totals: Sequence[int]) -> Indices:
    """Running counts that each start from 0, as one."""
    before = np.cumsum([0, *totals[:-1]], dtype=np.int32)
    return np.concatenate([own + offset for own, offset in zip(counts, before, strict=True)])


def _side_by_side(protocol: Protocol, *lanes: tuple[Any, ...]) -> list[ClassScores]:
    ap, recall, truth_counts, detection_counts = map(np.array, zip(*lanes, strict=True))
    shape = 1, len(protocol.bands), len(protocol.thresholds)
    by_band = truth_counts.reshape(shape)[:, :, 0]
    return [ClassScores(ap.reshape(shape), recall.reshape(*shape, -1), by_band, detection_counts[:1])]
