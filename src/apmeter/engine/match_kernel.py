"""Chooses the detections that count, and matches them to the truth."""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    F64s,
    I32s,
    I64s,
    MutF64s,
    MutI32s,
    MutI64s,
    MutU8s,
    MutU16s,
    MutU64Rows,
    U8s,
    U16s,
    U64Rows,
    f64,
    i32,
    i64,
    prefetch,
    u8,
    u16,
    u64,
)

from apmeter.data.columns import Mark
from apmeter.engine.match_table import EVERY_BAND, Tier, TruthRole

VERIFIED = cython.declare(u8, Mark.VERIFIED)
INCOMPLETE = cython.declare(u8, Mark.INCOMPLETE)
EXCLUDED = cython.declare(u8, Mark.EXCLUDED)
REMOVED = cython.declare(u8, Mark.REMOVED)
TIER_OVER_CAP = cython.declare(u8, Tier.OVER_CAP)
TIER_UNVERIFIED = cython.declare(u8, Tier.UNVERIFIED)
TIER_EXCLUDED = cython.declare(u8, Tier.EXCLUDED)
ALL_BANDS = cython.declare(u16, EVERY_BAND)
REUSABLE = cython.declare(u8, TruthRole.REUSABLE)
LAST_RESORT = cython.declare(u8, TruthRole.LAST_RESORT)
BYTE_VALUES = cython.declare(cython.const[i64], 256)
PAIRS_AHEAD = cython.declare(cython.const[i64], 16)


def look_up_marks(
    rows: I32s,
    offsets: I64s,
    labels: I32s,
    mark_rows: I32s,
    mark_offsets: I64s,
    mark_labels: I32s,
    mark_bits: U8s,
    class_total: i64,
    found: MutU8s,
) -> None:
    """Set `found[row]` to the marks on the row's image and class. Both inputs are grouped by image."""
    of_class: MutU8s = np.zeros(class_total, np.uint8)
    image: i64
    position: i64
    with cython.nogil:
        for image in range(offsets.shape[0] - 1):
            for position in range(mark_offsets[image], mark_offsets[image + 1]):
                of_class[mark_labels[mark_rows[position]]] |= mark_bits[mark_rows[position]]
            for position in range(offsets[image], offsets[image + 1]):
                found[rows[position]] = of_class[labels[rows[position]]]
            for position in range(mark_offsets[image], mark_offsets[image + 1]):
                of_class[mark_labels[mark_rows[position]]] = 0


def select(
    rows: I32s,
    offsets: I64s,
    labels: I32s,
    class_total: i64,
    caps: I64s,
    cap_per_class: cython.bint,
    marks: U8s,
    federated: cython.bint,
    tiers: MutU8s,
    outside: MutU16s,
    kept_rows: MutI32s,
    kept_offsets: MutI64s,
) -> None:
    """Give each detection its tier, and list those that count. Rows come by image, in the caps' order."""
    seen: MutI32s = np.zeros(class_total, np.int32)
    kept: i64 = 0
    image: i64
    position: i64
    cap: i64
    with cython.nogil:
        for image in range(offsets.shape[0] - 1):
            seen_in_image: i64 = 0
            for position in range(offsets[image], offsets[image + 1]):
                row: i32 = rows[position]
                mark: u8 = marks[row] if marks.shape[0] else 0
                if mark & REMOVED:
                    tiers[row] = TIER_EXCLUDED
                    continue
                rank: i64 = seen[labels[row]] if cap_per_class else seen_in_image
                seen[labels[row]] += 1
                seen_in_image += 1
                tier: u8 = 0
                for cap in range(caps.shape[0]):
                    tier += rank >= caps[cap]
                if mark & EXCLUDED:
                    tier = TIER_EXCLUDED
                elif tier > 0 and tier == caps.shape[0]:
                    tier = TIER_OVER_CAP
                elif federated and not mark & VERIFIED:
                    tier = TIER_UNVERIFIED
                elif federated and mark & INCOMPLETE:
                    outside[row] = ALL_BANDS
                tiers[row] = tier
                kept_rows[kept] = row
                kept += tier < TIER_OVER_CAP
            kept_offsets[image + 1] = kept
            for position in range(offsets[image], offsets[image + 1]):
                seen[labels[rows[position]]] = 0


@cython.final
@cython.cclass
class GreedyMatcher:
    """Each detection in turn, best score first, takes the truth object that it overlaps most.

    A lane is one threshold in one size band. Lanes are bits, so 64 of them are matched at once.
    Threads may share a matcher as long as they work on different images.
    """

    thresholds: F64s  # rising
    lanes_reached: U64Rows  # row k: the lanes of the k lowest thresholds
    byte_lanes: MutU64Rows  # the lanes of each set of the first 8 bands, and then of the other 8
    truth_ignored: U16s  # a bit for each band
    truth_role: U8s
    truth_threshold: F64s  # an overlap that is enough in every lane; may be empty
    second_choice: cython.bint
    ignored_last: cython.bint
    tie_to_last: cython.bint
    taken: MutU64Rows

    def __init__(
        self,
        thresholds: F64s,
        lanes_reached: U64Rows,
        band_lanes: U64Rows,
        truth_ignored: U16s,
        truth_role: U8s,
        truth_threshold: F64s,
        second_choice: cython.bint,
        ignored_last: cython.bint,
        tie_to_last: cython.bint,
    ) -> None:
        self.thresholds, self.lanes_reached = thresholds, lanes_reached
        self.truth_ignored, self.truth_role, self.truth_threshold = truth_ignored, truth_role, truth_threshold
        self.second_choice, self.ignored_last, self.tie_to_last = second_choice, ignored_last, tie_to_last
        self.taken = np.zeros((truth_role.shape[0], band_lanes.shape[1]), np.uint64)
        self.byte_lanes = np.zeros((2 * BYTE_VALUES, band_lanes.shape[1]), np.uint64)
        band: i64
        word: i64
        byte: i64
        for band in range(band_lanes.shape[0]):
            for word in range(band_lanes.shape[1]):
                for byte in range(BYTE_VALUES):
                    lanes: u64 = band_lanes[band, word] * (byte >> band % 8 & 1)
                    self.byte_lanes[band // 8 * BYTE_VALUES + byte, word] |= lanes

    def run(
        self,
        detection: I32s,
        truth: MutI32s,
        overlap: MutF64s,
        outside: U16s,
        won: MutU64Rows,
        matched_rows: MutI32s,
        hit: MutU64Rows,
        excused: MutU64Rows,
    ) -> int:
        """Fill in the lanes that each pair `won`, and an outcome for each detection that won any."""
        matched: i64 = 0
        start: i64 = 0
        word: i64
        pair: i64
        with cython.nogil:
            while start < detection.shape[0]:
                stop: i64 = start + 1
                while stop < detection.shape[0] and detection[stop] == detection[start]:
                    stop += 1
                # An image's objects may lie anywhere in their file.
                for pair in range(start + PAIRS_AHEAD, min(stop + PAIRS_AHEAD, truth.shape[0])):
                    prefetch(cython.address(self.taken[truth[pair], 0]))
                    prefetch(cython.address(self.truth_role[truth[pair]]))
                    prefetch(cython.address(self.truth_ignored[truth[pair]]))
                if stop - start > 1:
                    self.sort_best_first(truth, overlap, start, stop)
                won_any: u64 = 0
                for word in range(won.shape[1]):
                    settled: u64 = self.choose(truth, overlap, won, start, stop, word)
                    right: u64 = 0
                    for pair in range(start, stop):
                        right |= self.take(truth[pair], won[pair, word], word)
                    out_of_band: u64 = self.lanes_of(outside[detection[start]], word)
                    hit[matched, word] = right
                    excused[matched, word] = (settled & ~right) | (out_of_band & ~settled)
                    won_any |= settled
                matched_rows[matched] = detection[start]
                matched += won_any != 0
                start = stop
        return matched

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def choose(
        self, truth: MutI32s, overlap: MutF64s, won: MutU64Rows, start: i64, stop: i64, word: i64
    ) -> u64:
        """Choose one detection's partner in each lane. Returns the lanes in which it has one."""
        settled: u64 = 0
        pair: i64
        turn: i32
        for turn in range(2):  # first the preferred objects, then the last resorts
            spent: u64 = 0
            for pair in range(start, stop):
                row: i32 = truth[pair]
                lanes: u64 = self.last_resort_lanes(row, word)
                if turn == 0:
                    lanes = ~lanes
                    won[pair, word] = 0
                chosen: u64 = lanes & ~settled & ~spent & self.passing_lanes(row, overlap[pair], word)
                if not self.truth_role[row] & REUSABLE:
                    chosen &= ~self.taken[row, word]
                won[pair, word] |= chosen
                settled |= chosen
                if not self.second_choice:
                    spent |= lanes
        return settled

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def take(self, row: i32, lanes: u64, word: i64) -> u64:
        """Mark a truth object as taken. Returns the lanes in which that is a true positive."""
        right: u64 = lanes & ~self.taken[row, word] & ~self.lanes_of(self.truth_ignored[row], word)
        self.taken[row, word] |= lanes
        return right

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def passing_lanes(self, row: i32, overlap: f64, word: i64) -> u64:
        if self.truth_threshold.shape[0] and overlap >= self.truth_threshold[row]:
            return self.lanes_reached[self.thresholds.shape[0], word]
        reached: i64 = 0
        index: i64
        for index in range(self.thresholds.shape[0]):
            reached += overlap >= self.thresholds[index]
        return self.lanes_reached[reached, word]

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def last_resort_lanes(self, row: i32, word: i64) -> u64:
        if self.truth_role[row] & LAST_RESORT:
            return self.lanes_of(ALL_BANDS, word)
        return self.lanes_of(self.truth_ignored[row], word) if self.ignored_last else 0

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def lanes_of(self, bands: u16, word: i64) -> u64:
        return self.byte_lanes[bands & 0xFF, word] | self.byte_lanes[BYTE_VALUES + (bands >> 8), word]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def sort_best_first(self, truth: MutI32s, overlap: MutF64s, start: i64, stop: i64) -> cython.void:
        """A Shell sort: there are usually two or three candidates, and now and then thousands."""
        gap: i64 = stop - start
        pair: i64
        while gap > 1:
            gap = gap // 3 + 1 if gap > 4 else 1
            for pair in range(start + gap, stop):
                row: i32 = truth[pair]
                value: f64 = overlap[pair]
                place: i64 = pair
                while place - gap >= start and (
                    value > overlap[place - gap]
                    or (value == overlap[place - gap] and (row > truth[place - gap]) == self.tie_to_last)
                ):
                    truth[place], overlap[place] = truth[place - gap], overlap[place - gap]
                    place -= gap
                truth[place], overlap[place] = row, value
