"""The one matcher, set up for a protocol."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from apmeter.base.arrays import BandBits, Bits, Bytes, Floats, Indices
from apmeter.engine.match_kernel import GreedyMatcher
from apmeter.engine.match_table import Links, TruthRole, pack_lanes
from apmeter.engine.pairs import Pairs
from apmeter.protocols.rules import Protocol

HIGHEST_THRESHOLD = 1 - 1e-10
"""Rounding can leave the IoU of two equal boxes just under 1."""


class Outcomes(NamedTuple):
    """What became of the detections that matched something in some lane."""

    rows: Indices
    hit: Bits
    excused: Bits


def effective_thresholds(protocol: Protocol) -> Floats:
    """The least overlap that passes each threshold."""
    return least_overlaps(protocol, protocol.thresholds)


def least_overlaps(protocol: Protocol, given: Collection[float]) -> Floats:
    thresholds = np.array(list(given), np.float64) * (-1 if protocol.shape.is_distance else 1)
    if protocol.float32:
        thresholds = thresholds.astype(np.float32).astype(np.float64)
    return np.minimum(
        np.nextafter(thresholds, 2) if protocol.strict_threshold else thresholds, HIGHEST_THRESHOLD
    )


class Matcher:
    """Matches detections to one set of truth objects, and remembers which are taken."""

    def __init__(
        self,
        protocol: Protocol,
        truth_ignored: BandBits,
        truth_role: Bytes,
        truth_threshold: Floats | None = None,
    ) -> None:
        thresholds = effective_thresholds(protocol)
        band_count = len(protocol.bands)
        rising = np.sort(thresholds)
        reached = np.tile(thresholds, band_count) <= np.append(-np.inf, rising)[:, None]
        band_lanes = pack_lanes(np.repeat(np.eye(band_count, dtype=np.bool_), len(thresholds), axis=1))
        self.words: int = band_lanes.shape[1]
        self._pairing, self._least_overlap = protocol.bands[0].pairing, thresholds[0]
        self._truth = truth_ignored, truth_role, truth_threshold
        self._kernel = GreedyMatcher(
            rising,
            pack_lanes(reached),
            band_lanes,
            truth_ignored,
            truth_role,
            np.empty(0) if truth_threshold is None else truth_threshold,
            protocol.second_choice,
            protocol.ignored_last,
            protocol.iou_tie == "last",
        )

    def assign(self, pairs: Pairs, outside: BandBits) -> tuple[Outcomes, Links]:
        """Match pairs that list each image's detections best first. The pairs are reordered in place."""
        if self._pairing != "greedy" and len(pairs.detection):
            pairs = self._best_of(pairs, outside)
        rows = np.empty(len(pairs.detection), np.int32)
        won, hit, excused = (np.empty((len(rows), self.words), np.uint64) for _ in range(3))
        count = self._kernel.run(*pairs, outside, won, rows, hit, excused)
        return Outcomes(rows[:count].copy(), hit[:count].copy(), excused[:count].copy()), Links(*pairs, won)

    def _best_of(self, pairs: Pairs, outside: BandBits) -> Pairs:
        """The pairs of the best pairing, which leave the greedy matcher no other choice."""
        from apmeter.engine.assignment import heaviest

        (detection, truth, overlap), (ignored, role, lowered) = pairs, self._truth
        passes = overlap >= (
            self._least_overlap if lowered is None else lowered[truth].clip(max=self._least_overlap)
        )
        if self._least_overlap < 0:  # Distances, as shares from a half to 1.
            overlap = 1 - overlap / (2 * self._least_overlap)
        finds, is_reusable = (ignored[truth] & 1) == 0, passes & ((role[truth] & TruthRole.REUSABLE) != 0)
        weight = overlap * finds
        if self._pairing == "most-pairs":
            # By Mendelsohn and Dulmage's theorem, one pairing both finds the most objects and saves the
            # most detections from being wrong. Overlap only breaks ties.
            saves = ((outside[detection] & 1) == 0) & ~np.isin(detection, detection[is_reusable])
            weight = overlap / (2 * len(overlap)) + finds + saves
        open_pairs = np.flatnonzero(passes & (finds | ~is_reusable) & (weight > 0))
        kept = np.zeros(len(overlap), np.bool_)
        kept[open_pairs] = heaviest(detection[open_pairs], truth[open_pairs], weight[open_pairs])
        kept |= is_reusable & ~np.isin(detection, detection[kept])
        return Pairs(detection[kept], truth[kept], pairs.overlap[kept])
