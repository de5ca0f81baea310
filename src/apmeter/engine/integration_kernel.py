"""Turns ranked outcomes into precision, recall and AP, of a data set or of many resamples of it at once."""

from typing import Any

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    F64Pointer,
    F64s,
    I32Pointer,
    I32s,
    I64Rows,
    I64s,
    MutF64Rows,
    MutI32Rows,
    MutI32s,
    MutU8s,
    MutU16s,
    MutU64Rows,
    MutU64s,
    SingleTally,
    Tally,
    U8s,
    U16s,
    U64Rows,
    WideFractions,
    WideTally,
    f64,
    i32,
    i64,
    u16,
    u64,
)

from apmeter.engine.match_table import MatchTable

RESAMPLES_AT_ONCE = cython.sizeof(WideTally) // cython.sizeof(i32)
SINGLE = cython.declare(SingleTally)  # C starts these two at zero
WIDE = cython.declare(WideTally)
RECALL_STEPS = cython.declare(cython.const[i32], 1024)  # a power of two, so that scaling by it is exact


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def width(tally: Tally) -> i64:
    return cython.sizeof(tally) // cython.sizeof(i32)


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def copy(zero: Tally, target: I32Pointer, source: I32Pointer) -> cython.void:
    each: i64
    for each in range(width(zero)):
        target[each] = source[each]


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def add(zero: Tally, total: I32Pointer, weights: I32Pointer, row: i64, counts: i32) -> cython.void:
    """Add a row of weights if `counts` is 1. In a single data set, every weight is 1."""
    each: i64
    for each in range(width(zero)):
        total[each] += weights[row * width(zero) + each] & -counts if width(zero) > 1 else counts


@cython.final
@cython.cclass
class Integrator:
    """Scores classes one at a time.

    Most detections match nothing in any lane. So those are counted once a band, and each lane walks only the
    rest, called events here. Precision only matters at peaks: where a run of true positives ends.

    With `weights`, a ranked row counts so many times in each of `RESAMPLES_AT_ONCE` resamples, and every
    count and figure has a last axis for those. A method's `zero` says by its type which case it serves.
    """

    score: F64s
    tier: U8s
    outside: U16s
    slot: I32s
    hit: U64Rows
    excused: U64Rows
    highest_tier: i64
    threshold_count: i64
    weights: MutI32Rows
    weight_rows: I32s  # of each place in the ranking

    levels: F64s
    least_recall: F64s  # that reaches each level, and then infinity
    levels_at_step: I32s  # how many are reached at each of RECALL_STEPS even recalls
    line_tail: cython.bint
    trapezoid: cython.bint
    epsilon: f64

    # The class: its unmatched detections, and its events
    unmatched_outside: MutU16s
    unmatched_weight: MutI32s
    unmatched_count: i64
    excusing_bands: i32  # those that some of them are outside
    event_row: MutI32s
    event_weight: MutI32s
    event_place: MutI32s  # how many unmatched detections rank above it
    event_tier: MutU8s
    event_hit: MutU64Rows  # a row a word
    event_excused: MutU64Rows
    event_count: i64
    top_score: f64

    # The band: events that count in one of its lanes
    objects: WideFractions
    kept_hit: MutU64s
    kept_excused: MutU64s
    kept_row: MutI32s
    kept_weight: MutI32s
    kept_tier: MutU8s
    # The next two have a row for the end of the ranking too.
    kept_misses: MutI32Rows  # unmatched false positives between it and the one before
    kept_after_peak: MutU64s  # lanes in which precision has risen, and falls with those or with it
    kept_count: i64
    changing_lanes: u64  # in which some outcome differs from that in the lane before

    # The lane
    peak_found: MutI32Rows
    peak_rank: MutI32Rows
    peak_count: i64
    found_within: MutI32Rows  # each cap
    ranked_count: WideTally  # right or wrong
    envelope: MutF64Rows  # at each level, from row 1; without levels, at each peak
    levels_read: i64  # at the rest, the envelope is 0
    lane_ap: WideFractions

    ap: MutF64Rows
    recall: MutF64Rows
    samples: MutF64Rows
    sample_scores: MutF64Rows

    def __init__(self, table: MatchTable, highest_tier: i64, longest: i64, weights: Any = None) -> None:
        """`longest` is the most rows in a class, and `weights` are `RowWeights`."""
        self.score, self.tier, self.outside, self.slot = table.score, table.tier, table.outside, table.slot
        self.hit, self.excused, self.highest_tier = table.hit, table.excused, highest_tier
        self.threshold_count = len(table.protocol.thresholds)
        plain = np.ones((1, 1), np.int32), np.empty(0, np.int32), longest
        self.weights, self.weight_rows, most_events = weights or plain
        rule = table.protocol.integration
        self.levels = levels = np.array(rule.levels, np.float64)
        self.least_recall = least = np.append(np.nextafter(levels, 2) if rule.after_step else levels, np.inf)
        steps = np.arange(RECALL_STEPS + 1) / RECALL_STEPS
        self.levels_at_step = least.searchsorted(steps, "right").astype(np.int32)
        self.epsilon, self.line_tail = rule.epsilon, rule.tail == "line"
        self.trapezoid = rule.average == "trapezoid"
        room, event_room, wide = longest + 1, min(most_events, longest) + 1, self.weights.shape[1]
        self.unmatched_outside = np.empty(room, np.uint16)
        self.event_row, self.event_place, self.kept_row = np.empty((3, room), np.int32)
        self.unmatched_weight, self.event_weight, self.kept_weight = np.empty((3, room), np.int32)
        self.event_tier, self.kept_tier = np.empty((2, room), np.uint8)
        self.kept_hit, self.kept_excused, self.kept_after_peak = np.empty((3, room), np.uint64)
        self.event_hit, self.event_excused = np.empty((2, table.hit.shape[1], room), np.uint64)
        self.kept_misses, self.peak_found, self.peak_rank = np.empty((3, event_room, wide), np.int32)
        self.found_within = np.empty((self.highest_tier + 1, wide), np.int32)
        self.envelope = np.empty((len(levels) + 1 if len(levels) else event_room, wide))

    def run(
        self,
        rows: I32s,
        offsets: I64s,
        truth_counts: I64Rows,
        bands: I64s,
        ap: MutF64Rows,
        recall: MutF64Rows,
        samples: MutF64Rows,
        sample_scores: MutF64Rows,
    ) -> None:
        """Score `bands` of each ranked class. Outputs start at 0, with a row a class and lane, or none."""
        self.ap, self.recall, self.samples, self.sample_scores = ap, recall, samples, sample_scores
        resamples: i64 = self.weights.shape[1]
        band_count: i64 = truth_counts.shape[1] // resamples
        label: i64
        index: i64
        each: i64
        with cython.nogil:
            for label in range(offsets.shape[0] - 1):
                self.gather(rows, offsets[label], offsets[label + 1])
                for index in range(bands.shape[0] if self.event_count or samples.shape[0] else 0):
                    band: i64 = bands[index]
                    for each in range(resamples):
                        self.objects.of[each] = max(truth_counts[label, band * resamples + each], 1)
                    if resamples > 1:
                        self.score_band(WIDE, band, label * band_count * self.threshold_count)
                    elif truth_counts[label, band]:
                        self.score_band(SINGLE, band, label * band_count * self.threshold_count)

    def trace_lanes(self, rows: I32s, band_count: i64) -> list[tuple[Any, Any, Any, int]]:
        """For each lane of some ranked rows: the hits and the rank at each peak, the hits under each cap,
        and how many rows are right or wrong."""
        with cython.nogil:
            self.gather(rows, 0, rows.shape[0])
        traces = []
        lane: i64
        for lane in range(band_count * self.threshold_count):
            with cython.nogil:
                self.trace(SINGLE, lane // self.threshold_count, lane)
            found, rank = np.array([self.peak_found[: self.peak_count], self.peak_rank[: self.peak_count]])
            traces.append((found, rank, np.array(self.found_within), self.ranked_count.of[0]))
        return traces

    def read_lane(
        self, found: MutI32Rows, rank: MutI32Rows, within: MutI32Rows, ranked_count: i32, truth_count: i64
    ) -> tuple[Any, Any]:
        """AP, and recall under each cap, of one whole lane as `trace_lanes` gives it."""
        self.peak_found, self.peak_rank, self.found_within = found, rank, within
        self.peak_count = found.shape[0]
        self.ranked_count.of[0], self.objects.of[0] = ranked_count, truth_count
        self.ap, self.recall = ap, recall = np.empty((1, 1)), np.empty((1, within.shape[0]))
        with cython.nogil:
            self.read_curve(SINGLE)
            self.write_figures(SINGLE, 0)
        return ap[0], recall[0]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def gather(self, rows: I32s, start: i64, stop: i64) -> cython.void:
        unmatched: i32 = 0
        events: i64 = 0
        is_weighted: cython.bint = self.weights.shape[1] > 1
        position: i64
        for position in range(start, stop):
            row: i32 = rows[position]
            admitted: i32 = self.tier[row] <= self.highest_tier
            is_event: i32 = self.slot[row] >= 0
            self.unmatched_outside[unmatched] = self.outside[row]
            self.event_row[events], self.event_place[events] = row, unmatched
            if is_weighted:
                self.unmatched_weight[unmatched] = self.event_weight[events] = self.weight_rows[position]
            events += admitted & is_event
            unmatched += admitted & (1 - is_event)
        excusing: u16 = 0
        for position in range(unmatched):
            excusing |= self.unmatched_outside[position]
        self.unmatched_count, self.event_count, self.excusing_bands = unmatched, events, excusing
        word: i64
        for position in range(events):  # a short loop lets these scattered reads overlap
            slot: i32 = self.slot[self.event_row[position]]
            self.event_tier[position] = self.tier[self.event_row[position]]
            for word in range(self.hit.shape[1]):
                self.event_hit[word, position] = self.hit[slot, word]
                self.event_excused[word, position] = self.excused[slot, word]
        while start < stop and self.tier[rows[start]] > self.highest_tier:
            start += 1
        self.top_score = self.score[rows[start]] if start < stop else 0.0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def score_band(self, zero: Tally, band: i64, first_curve: i64) -> cython.void:
        lane: i64
        for lane in range(band * self.threshold_count, (band + 1) * self.threshold_count):
            if self.trace(zero, band, lane):
                self.read_curve(zero)
            self.write_figures(zero, first_curve + lane)
            if self.samples.shape[0] and self.levels.shape[0]:
                self.write_samples(first_curve + lane, lane & 63)

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def add_misses(self, zero: Tally, total: I32Pointer, band: i64, start: i64, stop: i64) -> i32:
        """Add the false positives among some of the unmatched. Returns whether there are any."""
        if width(zero) == 1 and not self.excusing_bands >> band & 1:
            total[0] += stop - start
            return stop > start
        weights: I32Pointer = cython.address(self.weights[0, 0])
        has_any: i32 = 0
        place: i64
        for place in range(start, stop):
            is_miss: i32 = 1 - (self.unmatched_outside[place] >> band & 1)
            if is_miss or width(zero) == 1:  # without a branch, GCC fuses two rows' loops and uses no vectors
                add(zero, total, weights, self.unmatched_weight[place], is_miss)
            has_any |= is_miss
        return has_any

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def keep_events(self, zero: Tally, band: i64, word: i64, lanes: u64) -> cython.void:
        misses: Tally = zero
        rising: u64 = 0
        changes: u64 = 0
        place: i64 = 0
        kept: i64 = 0
        event: i64
        for event in range(self.event_count):
            hit: u64 = self.event_hit[word, event]
            excused: u64 = self.event_excused[word, event]
            if ~excused & lanes:
                misses = zero
                is_after_miss: u64 = self.add_misses(zero, misses.of, band, place, self.event_place[event])
                copy(zero, cython.address(self.kept_misses[kept, 0]), misses.of)
                falling: u64 = -is_after_miss | ~(hit | excused)
                self.kept_after_peak[kept], rising = rising & falling, rising & ~falling | hit
                self.kept_hit[kept], self.kept_excused[kept] = hit, excused
                self.kept_row[kept], self.kept_tier[kept] = self.event_row[event], self.event_tier[event]
                self.kept_weight[kept], place = self.event_weight[event], self.event_place[event]
                changes |= (hit ^ hit << 1) | (excused ^ excused << 1)
                kept += 1
        misses = zero
        self.add_misses(zero, misses.of, band, place, self.unmatched_count)
        copy(zero, cython.address(self.kept_misses[kept, 0]), misses.of)
        self.kept_after_peak[kept], self.kept_count, self.changing_lanes = rising, kept, changes

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def trace(self, zero: Tally, band: i64, lane: i64) -> cython.bint:
        """Find a lane's peaks, unless they are those of the lane before. A band's are traced in order."""
        bit: i64 = lane & 63
        if lane == band * self.threshold_count or bit == 0:
            lanes_in_word: i64 = min((band + 1) * self.threshold_count - lane, 64 - bit)
            self.keep_events(zero, band, lane >> 6, ~cython.cast(u64, 0) >> (64 - lanes_in_word) << bit)
        elif not self.changing_lanes >> bit & 1:
            return False
        weights: I32Pointer = cython.address(self.weights[0, 0])
        misses: I32Pointer = cython.address(self.kept_misses[0, 0])
        peak_found: I32Pointer = cython.address(self.peak_found[0, 0])
        peak_rank: I32Pointer = cython.address(self.peak_rank[0, 0])
        within: I32Pointer = cython.address(self.found_within[0, 0])
        lower_tiers: i64 = self.highest_tier
        each: i64
        for each in range((lower_tiers + 1) * width(zero)):
            within[each] = 0
        found: Tally = zero
        rank: Tally = zero
        peaks: i64 = 0
        event: i64
        for event in range(self.kept_count + 1):
            is_after_peak: i64 = self.kept_after_peak[event] >> bit & 1
            if is_after_peak or width(zero) == 1:  # to write one number in vain beats a branch
                copy(zero, peak_found + peaks * width(zero), found.of)
                copy(zero, peak_rank + peaks * width(zero), rank.of)
            peaks += is_after_peak
            for each in range(width(zero)):
                rank.of[each] += misses[event * width(zero) + each]
            if event == self.kept_count:
                break
            is_hit: i32 = self.kept_hit[event] >> bit & 1
            add(zero, found.of, weights, self.kept_weight[event], is_hit)
            add(zero, rank.of, weights, self.kept_weight[event], ~self.kept_excused[event] >> bit & 1)
            if lower_tiers:
                add(
                    zero,
                    within + self.kept_tier[event] * width(zero),
                    weights,
                    self.kept_weight[event],
                    is_hit,
                )
        for each in range(width(zero), lower_tiers * width(zero)):
            within[each] += within[each - width(zero)]
        copy(zero, within + lower_tiers * width(zero), found.of)
        copy(zero, self.ranked_count.of, rank.of)
        self.peak_count = peaks
        return True

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def levels_reached(self, recall: f64) -> i64:
        """Recall is compared as the rounded quotient that the references compare."""
        count: i64 = self.levels_at_step[cython.cast(i32, min(recall, 1.0) * RECALL_STEPS)]
        count += self.least_recall[count] <= recall  # so that the loop is seldom entered
        while self.least_recall[count] <= recall:
            count += 1
        return count

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def final_recall(self, each: i64) -> f64:
        return self.found_within[self.highest_tier, each] / self.objects.of[each]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def read_curve(self, zero: Tally) -> cython.void:
        """Find the best precision at or after each peak, and from that AP."""
        best = cython.declare(WideFractions)
        recall = cython.declare(WideFractions)
        has_levels: cython.bint = self.levels.shape[0] > 0
        most_recall: f64 = 1.0 if self.line_tail else 0.0
        each: i64
        for each in range(width(zero)):
            best.of[each], most_recall = 0.0, max(most_recall, self.final_recall(each))
        self.levels_read = min(self.levels_reached(most_recall) + 1, self.levels.shape[0])
        envelope: F64Pointer = cython.address(self.envelope[0, 0])
        for each in range((self.levels_read + 1) * width(zero)):
            envelope[each] = 0.0
        peak: i64
        for peak in range(self.peak_count - 1, -1, -1):
            for each in range(width(zero)):
                found: f64 = self.peak_found[peak, each]
                precision: f64 = found / (self.peak_rank[peak, each] + self.epsilon)
                best.of[each] = precision if precision > best.of[each] else best.of[each]  # never 0 / 0
                recall.of[each] = found / self.objects.of[each]
            for each in range(width(zero)):
                place: i64 = self.levels_reached(recall.of[each]) if has_levels else peak
                envelope[place * width(zero) + each] = best.of[each]
        if not has_levels:
            for each in range(width(zero)):
                self.lane_ap.of[each] = self.area(each)
            return
        # A level has the precision of the first peak that reaches it.
        for each in range((self.levels_read * width(zero)) - 1, width(zero) - 1, -1):
            envelope[each] = max(envelope[each], envelope[each + width(zero)])
        for each in range(width(zero) if self.line_tail else 0):
            self.draw_tail(each)
        self.average_levels(zero)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def area(self, each: i64) -> f64:
        total: f64 = 0.0
        hits: i32 = 0
        peak: i64
        for peak in range(self.peak_count):
            while hits < self.peak_found[peak, each]:
                total += self.envelope[peak, each]
                hits += 1
        return total / self.objects.of[each]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def draw_tail(self, each: i64) -> cython.void:
        """A straight line from the curve's last point down to 0 at recall 1."""
        recall: f64 = self.final_recall(each)
        if not 0 < recall < 1:
            return
        last: f64 = self.found_within[self.highest_tier, each] / (self.ranked_count.of[each] + self.epsilon)
        level: i64
        for level in range(self.levels_reached(recall), self.levels.shape[0]):
            self.envelope[level + 1, each] = last * (1 - self.levels[level]) / (1 - recall)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def average_levels(self, zero: Tally) -> cython.void:
        total = cython.declare(WideFractions)
        each: i64
        for each in range(width(zero)):
            total.of[each] = 0.0
        level: i64
        for level in range(1 if self.trapezoid else 0, self.levels_read):
            for each in range(width(zero)):
                value: f64 = self.envelope[level + 1, each]
                if self.trapezoid:
                    step: f64 = self.levels[level] - self.levels[level - 1]
                    value = (value + self.envelope[level, each]) / 2 * step
                total.of[each] += value
        for each in range(width(zero)):
            self.lane_ap.of[each] = total.of[each] / (1 if self.trapezoid else self.levels.shape[0])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def write_figures(self, zero: Tally, curve: i64) -> cython.void:
        tier: i64
        each: i64
        for each in range(width(zero)):
            self.ap[curve, each] = self.lane_ap.of[each]
        for tier in range(self.highest_tier + 1):
            for each in range(width(zero)):
                found: f64 = self.found_within[tier, each]
                self.recall[curve, tier * width(zero) + each] = found / self.objects.of[each]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def write_samples(self, curve: i64, bit: i64) -> cython.void:
        """Without weights: the envelope at each level, and the score at which the level is reached."""
        level: i64
        for level in range(self.levels_read):
            self.samples[curve, level] = self.envelope[level + 1, 0]
        score: f64 = self.top_score
        hits: i64 = 0
        event: i64 = 0
        for level in range(self.levels_reached(self.final_recall(0))):
            while hits / self.objects.of[0] < self.least_recall[level]:
                while not self.kept_hit[event] >> bit & 1:
                    event += 1
                score, hits, event = self.score[self.kept_row[event]], hits + 1, event + 1
            self.sample_scores[curve, level] = score
