"""AP and recall of one band in several resamples at once, with an image's copies as its rows' weights.

Each array's last axis is the resamples, so the compiler turns the innermost loops into vector instructions.
"""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    F64Pointer,
    F64s,
    I32Pointer,
    I32Rows,
    I32s,
    I64Rows,
    I64s,
    MutF64Rows,
    MutF64s,
    MutI32Rows,
    MutI32s,
    MutI64s,
    MutU8s,
    MutU64Rows,
    U8s,
    U64Rows,
    f64,
    i32,
    i64,
    u8,
)
from cython.cimports.libc.math import NAN

from apmeter.engine.match_table import MatchTable

AP = -1
"""In a figure's row, in place of the highest tier that its recall counts."""
NO_TIER = cython.declare(i64, AP)
HIT = cython.declare(cython.const[u8], 1)
UNSEEN = cython.declare(cython.const[i64], -1)


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def add(total: I32Pointer, more: I32Pointer, count: i64) -> cython.void:
    index: i64
    for index in range(count):
        total[index] += more[index]


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def row_of(rows: I32Rows, row: i64) -> I32Pointer:
    pointer: I32Pointer = cython.cast(I32Pointer, cython.address(rows[row, 0]))
    return pointer


def count_objects(images: I32s, labels: I32s, copies: I32Rows, counts: MutI32Rows) -> None:
    """Add each object's copies to its class's row."""
    row: i64
    with cython.nogil:
        for row in range(images.shape[0]):
            add(cython.address(counts[labels[row], 0]), row_of(copies, images[row]), copies.shape[1])


@cython.final
@cython.cclass
class WeightedIntegrator:
    """Precision rises over the copies of a true positive, so the envelope at all of them is that at the last.

    AP is then a sum over the rows: the envelope, times the recall levels that the row's copies reach.
    As in `Integrator`, an event is a row that matched something in some lane.
    """

    hit: U64Rows
    excused: U64Rows
    first_lane: i64
    threshold_count: i64
    levels: F64s
    level_weights: F64s
    level_total: f64
    after_step: cython.bint
    epsilon: f64
    copies: I32Rows
    width: i64

    # For each number of objects that has come up, the weight of the levels that 0, 1, 2... hits reach
    reached: MutF64s
    reached_start: MutI64s
    reached_count: i64

    # The class
    object_count: I32Pointer
    own_start: MutI64s  # in `reached`
    rank: MutI32s
    in_copy: MutI32s
    event_weight: MutI32Rows
    event_rank: MutI32Rows  # of its last copy, with excused events counted
    event_hit: MutU64Rows
    event_excused: MutU64Rows
    event_tier: MutU8s
    event_fate: MutU8s  # in the lane: wrong (0), a hit (1) or excused (2)
    event_count: i64
    sums: MutF64Rows  # a row a figure

    # The lane
    listed: MutI32s  # the events that aren't wrong
    listed_count: i64
    found_within: MutI32Rows  # a row a tier
    found: MutI32s
    excused_count: MutI32s
    envelope: MutF64s
    reached_after: MutF64s
    area: MutF64s

    def __init__(
        self, table: MatchTable, band: i64, copies: I32Rows, object_counts: I32Rows, most_events: i64
    ) -> None:
        protocol, rule = table.protocol, table.protocol.integration
        self.hit, self.excused, self.threshold_count = table.hit, table.excused, len(protocol.thresholds)
        self.first_lane, self.copies, self.width = table.lane(0, band), copies, copies.shape[1]
        self.levels, self.after_step = np.array(rule.levels, np.float64), rule.after_step
        self.epsilon = max(rule.epsilon, 1e-300)  # before the first rank, precision is 0
        if rule.levels and rule.average == "trapezoid":
            self.level_weights, self.level_total = np.convolve(np.diff(rule.levels), [0.5, 0.5]), 1.0
        else:
            self.level_weights, self.level_total = np.ones(len(rule.levels)), len(rule.levels)
        counts = np.asarray(object_counts)
        self.reached_start = np.full(counts.max(initial=0) + 1, UNSEEN, np.int64)
        self.reached, self.reached_count = np.empty(counts.sum(dtype=np.int64) + len(self.reached_start)), 0
        self.own_start = np.empty(self.width, np.int64)
        self.rank, self.in_copy, self.found, self.excused_count = np.empty((4, self.width), np.int32)
        self.envelope, self.reached_after, self.area = np.empty((3, self.width))
        self.found_within = np.empty((max(len(protocol.max_dets), 1), self.width), np.int32)
        self.event_weight, self.event_rank = np.empty((2, most_events, self.width), np.int32)
        self.event_hit, self.event_excused = np.empty((2, table.hit.shape[1], most_events), np.uint64)
        self.event_tier, self.event_fate = np.empty((2, most_events), np.uint8)
        self.listed = np.empty(most_events, np.int32)

    def run(
        self,
        image: I32s,
        slot: I32s,
        tier: U8s,
        tie_length: I32s,
        offsets: I64s,
        object_counts: I32Rows,
        figures: I64Rows,
        values: MutF64Rows,
    ) -> None:
        """Score ranked rows. A figure is its first threshold, the one past its last, and a tier or `AP`.

        `values` has a row for each figure and resample, and a column a class.
        """
        self.sums = np.zeros((figures.shape[0], self.width))
        label: i64
        position: i64
        copy: i32
        index: i64
        with cython.nogil:
            for label in range(offsets.shape[0] - 1):
                self.begin_class(row_of(object_counts, label))
                start: i64 = offsets[label]
                while start < offsets[label + 1]:
                    copies: I32Pointer = row_of(self.copies, image[start])
                    if not tie_length[start]:
                        self.append(slot[start], tier[start], copies)
                        start += 1
                        continue
                    most: i32 = 0
                    for index in range(self.width):
                        most = max(most, copies[index])
                    for copy in range(most):  # equal scores repeat as a run: a, b, a, b
                        for index in range(self.width):
                            self.in_copy[index] = copies[index] > copy
                        for position in range(start, start + tie_length[start]):
                            self.append(slot[position], tier[position], cython.address(self.in_copy[0]))
                    start += tie_length[start]
                self.score_lanes(figures)
                self.write(figures, values, label)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def begin_class(self, object_count: I32Pointer) -> cython.void:
        self.object_count, self.event_count = object_count, 0
        index: i64
        for index in range(self.width):
            if self.reached_start[object_count[index]] == UNSEEN:
                self.tabulate(object_count[index])
            self.own_start[index], self.rank[index] = self.reached_start[object_count[index]], 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def tabulate(self, object_count: i32) -> cython.void:
        start: i64 = self.reached_count
        self.reached_start[object_count], self.reached[start] = start, 0.0
        self.reached_count += object_count + 1
        level: i64 = 0
        total: f64 = 0.0
        hits: i32
        for hits in range(1, object_count + 1):
            recall: f64 = hits / cython.cast(f64, object_count)
            while level < self.levels.shape[0] and (
                self.levels[level] < recall or (self.levels[level] == recall and not self.after_step)
            ):
                total += self.level_weights[level]
                level += 1
            self.reached[start + hits] = total if self.levels.shape[0] else hits

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def append(self, slot: i32, tier: u8, weight: I32Pointer) -> cython.void:
        add(cython.address(self.rank[0]), weight, self.width)
        if slot < 0:
            return
        event: i64 = self.event_count
        index: i64
        for index in range(self.width):
            self.event_weight[event, index], self.event_rank[event, index] = weight[index], self.rank[index]
        for index in range(self.hit.shape[1]):
            self.event_hit[index, event] = self.hit[slot, index]
            self.event_excused[index, event] = self.excused[slot, index]
        self.event_tier[event], self.event_fate[event] = tier, 0
        self.event_count += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def score_lanes(self, figures: I64Rows) -> cython.void:
        threshold: i64
        figure: i64
        index: i64
        for threshold in range(self.threshold_count):
            if self.list_events(self.first_lane + threshold):
                self.count_found()
                self.sum_area()
            for figure in range(figures.shape[0] if self.listed_count else 0):
                if not figures[figure, 0] <= threshold < figures[figure, 1]:
                    continue
                sums: F64Pointer = cython.address(self.sums[figure, 0])
                tier: i64 = figures[figure, 2]
                for index in range(self.width):
                    sums[index] += self.area[index] if tier == NO_TIER else self.found_within[tier, index]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def list_events(self, lane: i64) -> cython.bint:
        """Returns whether any event's fate differs from that in the lane before."""
        word: i64 = lane >> 6
        bit: i64 = lane & 63
        changes: u8 = 0
        listed: i64 = 0
        event: i64
        for event in range(self.event_count):
            fate: u8 = (self.event_hit[word, event] >> bit & 1) | (
                self.event_excused[word, event] >> bit & 1
            ) << 1
            changes |= fate ^ self.event_fate[event]
            self.event_fate[event], self.listed[listed] = fate, event
            listed += fate != 0
        self.listed_count = listed
        return changes != 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def count_found(self) -> cython.void:
        width: i64 = self.width
        tier: i64
        index: i64
        for tier in range(self.found_within.shape[0]):
            for index in range(width):
                self.found_within[tier, index] = 0
        for index in range(width):
            self.excused_count[index] = 0
        for index in range(self.listed_count):
            event: i32 = self.listed[index]
            total: I32Pointer = cython.address(self.excused_count[0])
            if self.event_fate[event] == HIT:
                total = cython.address(self.found_within[self.event_tier[event], 0])
            add(total, cython.address(self.event_weight[event, 0]), width)
        for tier in range(1, self.found_within.shape[0]):
            total = cython.address(self.found_within[tier, 0])
            add(total, cython.address(self.found_within[tier - 1, 0]), width)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def sum_area(self) -> cython.void:
        """From the last hit to the first, counting down."""
        width: i64 = self.width
        found: I32Pointer = cython.address(self.found[0])
        excused: I32Pointer = cython.address(self.excused_count[0])
        envelope: F64Pointer = cython.address(self.envelope[0])
        epsilon: f64 = self.epsilon
        index: i64
        for index in range(width):
            found[index] = self.found_within[self.found_within.shape[0] - 1, index]
            self.reached_after[index], self.area[index], envelope[index] = self.reached_now(index), 0.0, 0.0
        place: i64
        for place in range(self.listed_count - 1, -1, -1):
            event: i32 = self.listed[place]
            weight: I32Pointer = cython.address(self.event_weight[event, 0])
            if self.event_fate[event] != HIT:
                for index in range(width):
                    excused[index] -= weight[index]
                continue
            rank: I32Pointer = cython.address(self.event_rank[event, 0])
            for index in range(width):
                envelope[index] = max(
                    envelope[index], found[index] / (rank[index] - excused[index] + epsilon)
                )
                found[index] -= weight[index]
            for index in range(width):
                before: f64 = self.reached_now(index)
                self.area[index] += envelope[index] * (self.reached_after[index] - before)
                self.reached_after[index] = before

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def reached_now(self, index: i64) -> f64:
        return self.reached[self.own_start[index] + min(self.found[index], self.object_count[index])]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def write(self, figures: I64Rows, values: MutF64Rows, label: i64) -> cython.void:
        figure: i64
        index: i64
        for figure in range(figures.shape[0]):
            thresholds: f64 = figures[figure, 1] - figures[figure, 0]
            by_levels: cython.bint = figures[figure, 2] == NO_TIER and self.levels.shape[0] > 0
            for index in range(self.width):
                whole: f64 = self.level_total if by_levels else self.object_count[index]
                value: f64 = self.sums[figure, index] / (whole * thresholds)
                values[figure * self.width + index, label] = value if self.object_count[index] else NAN
                self.sums[figure, index] = 0.0
