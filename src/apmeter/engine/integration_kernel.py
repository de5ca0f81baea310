"""Turns ranked outcomes into precision, recall and AP."""

from typing import Any

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    F64s,
    I32s,
    I64Rows,
    I64s,
    MutF64Rows,
    MutF64s,
    MutI32s,
    MutI64s,
    MutU8s,
    MutU16s,
    MutU64Rows,
    MutU64s,
    U8s,
    U16s,
    U64Rows,
    f64,
    i32,
    i64,
    u64,
)

from apmeter.engine.match_table import MatchTable


@cython.final
@cython.cclass
class Integrator:
    """Scores classes one at a time.

    Precision only matters at true positives, and most detections match nothing in any lane. So those are
    counted once a band, and each lane walks only the rest, called events here.
    """

    score: F64s
    tier: U8s
    outside: U16s
    slot: I32s
    hit: U64Rows
    excused: U64Rows
    highest_tier: i64
    threshold_count: i64

    levels: F64s
    after_step: cython.bint
    line_tail: cython.bint
    trapezoid: cython.bint
    epsilon: f64

    # The class: its unmatched detections' bands, and its events
    unmatched_outside: MutU16s
    unmatched_count: i64
    event_row: MutI32s
    event_place: MutI32s  # how many unmatched detections rank above it
    event_tier: MutU8s
    event_hit: MutU64Rows  # a row a word
    event_excused: MutU64Rows
    event_count: i64
    top_score: f64

    # The band: events that count in one of its lanes
    misses_before: MutI32s  # each place among the unmatched
    kept_hit: MutU64s
    kept_excused: MutU64s
    kept_row: MutI32s
    kept_tier: MutU8s
    kept_misses: MutI32s  # unmatched false positives that rank above it
    kept_count: i64
    miss_count: i64
    hits_needed: MutI64s  # to reach each recall level

    # The lane: its true positives
    hit_event: MutI32s
    hit_rank: MutI32s
    envelope: MutF64s
    hit_count: i64
    ranked_count: i64  # right or wrong
    final_precision: f64

    ap: MutF64s
    recall: MutF64Rows
    samples: MutF64Rows
    sample_scores: MutF64Rows

    def __init__(self, table: MatchTable, highest_tier: i64, longest: i64) -> None:
        self.score, self.tier, self.outside, self.slot = table.score, table.tier, table.outside, table.slot
        self.hit, self.excused, self.highest_tier = table.hit, table.excused, highest_tier
        self.threshold_count = len(table.protocol.thresholds)
        rule = table.protocol.integration
        self.levels, self.epsilon = np.array(rule.levels, np.float64), rule.epsilon
        self.after_step, self.line_tail = rule.after_step, rule.tail == "line"
        self.trapezoid = rule.average == "trapezoid"
        room: i64 = longest + 1
        self.unmatched_outside, self.kept_tier = np.empty(room, np.uint16), np.empty(room, np.uint8)
        self.event_row, self.event_place, self.kept_row = np.empty((3, room), np.int32)
        self.kept_misses, self.hit_event, self.hit_rank = np.empty((3, room), np.int32)
        self.kept_hit, self.kept_excused = np.empty((2, room), np.uint64)
        self.event_hit, self.event_excused = np.empty((2, table.hit.shape[1], room), np.uint64)
        self.event_tier, self.misses_before = np.empty(room, np.uint8), np.empty(room, np.int32)
        self.envelope, self.hits_needed = np.empty(room), np.empty(len(rule.levels), np.int64)

    def run(
        self,
        rows: I32s,
        offsets: I64s,
        truth_counts: I64Rows,
        bands: I64s,
        ap: MutF64s,
        recall: MutF64Rows,
        samples: MutF64Rows,
        sample_scores: MutF64Rows,
    ) -> None:
        """Score `bands` of each ranked class. Outputs start at 0, with a row a class and lane, or none."""
        self.ap, self.recall, self.samples, self.sample_scores = ap, recall, samples, sample_scores
        label: i64
        index: i64
        with cython.nogil:
            for label in range(offsets.shape[0] - 1):
                self.gather(rows, offsets[label], offsets[label + 1])
                for index in range(bands.shape[0]):
                    truth_count: i64 = truth_counts[label, bands[index]]
                    if truth_count and (self.event_count or samples.shape[0]):
                        first_curve: i64 = label * truth_counts.shape[1] * self.threshold_count
                        self.score_band(bands[index], truth_count, first_curve)

    def trace_lanes(self, rows: I32s, band_count: i64) -> list[tuple[Any, Any, int]]:
        """For each lane of some ranked rows: the hits' ranks and tiers, and how many are right or wrong."""
        with cython.nogil:
            self.gather(rows, 0, rows.shape[0])
        traces = []
        lane: i64
        for lane in range(band_count * self.threshold_count):
            with cython.nogil:
                self.trace(lane // self.threshold_count, lane)
            ranks = np.asarray(self.hit_rank)[: self.hit_count].copy()
            tiers = np.asarray(self.kept_tier)[np.asarray(self.hit_event)[: self.hit_count]]
            traces.append((ranks, tiers, self.ranked_count))
        return traces

    def read_lane(
        self,
        ranks: MutI32s,
        tiers: MutU8s,
        ranked_count: i64,
        truth_count: i64,
        ap: MutF64s,
        recall: MutF64Rows,
    ) -> None:
        """Score one whole lane from what `trace_lanes` gives."""
        self.hit_rank, self.kept_tier, self.ranked_count = ranks, tiers, ranked_count
        self.hit_count = self.event_count = ranks.shape[0]
        self.hit_event = np.arange(self.hit_count, dtype=np.int32)
        self.ap, self.recall, self.samples = ap, recall, np.empty((0, 0))
        with cython.nogil:
            self.find_hits_needed(truth_count)
            self.read_curve(0, truth_count)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def gather(self, rows: I32s, start: i64, stop: i64) -> cython.void:
        unmatched: i32 = 0
        events: i64 = 0
        position: i64
        for position in range(start, stop):
            row: i32 = rows[position]
            admitted: i32 = self.tier[row] <= self.highest_tier
            is_event: i32 = self.slot[row] >= 0
            self.unmatched_outside[unmatched] = self.outside[row]
            self.event_row[events], self.event_place[events] = row, unmatched
            events += admitted & is_event
            unmatched += admitted & (1 - is_event)
        self.unmatched_count, self.event_count = unmatched, events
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
    def score_band(self, band: i64, truth_count: i64, first_curve: i64) -> cython.void:
        self.find_hits_needed(truth_count)
        lane: i64
        for lane in range(band * self.threshold_count, (band + 1) * self.threshold_count):
            self.trace(band, lane)
            self.read_curve(first_curve + lane, truth_count)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def find_hits_needed(self, truth_count: i64) -> cython.void:
        total: f64 = cython.cast(f64, truth_count)
        index: i64
        for index in range(self.levels.shape[0]):
            level: f64 = self.levels[index]
            # Recall is compared as the rounded quotient that the references compare.
            hits: i64 = cython.cast(i64, level * total)
            while hits / total < level or (self.after_step and hits / total == level):
                hits += 1
            self.hits_needed[index] = hits
            if hits > self.event_count and not self.line_tail:
                break  # no lane gets this far

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def keep_events(self, band: i64, word: i64, lanes: u64) -> cython.void:
        misses: i32 = 0
        place: i64
        for place in range(self.unmatched_count):
            self.misses_before[place] = misses
            misses += 1 - (self.unmatched_outside[place] >> band & 1)
        self.misses_before[self.unmatched_count] = misses
        kept: i64 = 0
        event: i64
        for event in range(self.event_count):
            excused: u64 = self.event_excused[word, event]
            self.kept_hit[kept], self.kept_excused[kept] = self.event_hit[word, event], excused
            self.kept_row[kept], self.kept_tier[kept] = self.event_row[event], self.event_tier[event]
            self.kept_misses[kept] = self.misses_before[self.event_place[event]]
            kept += (~excused & lanes) != 0
        self.kept_count, self.miss_count = kept, misses

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def trace(self, band: i64, lane: i64) -> cython.void:
        """Find one lane's true positives. A band's lanes are traced in order."""
        bit: i64 = lane & 63
        if lane == band * self.threshold_count or bit == 0:
            lanes_in_word: i64 = min((band + 1) * self.threshold_count - lane, 64 - bit)
            self.keep_events(band, lane >> 6, ~cython.cast(u64, 0) >> (64 - lanes_in_word) << bit)
        hits: i64 = 0
        counted: i32 = 0
        event: i32
        for event in range(self.kept_count):
            counted += 1 - cython.cast(i32, self.kept_excused[event] >> bit & 1)
            self.hit_event[hits], self.hit_rank[hits] = event, counted + self.kept_misses[event]
            hits += self.kept_hit[event] >> bit & 1
        self.hit_count, self.ranked_count = hits, counted + self.miss_count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def read_curve(self, curve: i64, truth_count: i64) -> cython.void:
        """Find the best precision at or after each true positive, and then recall and AP."""
        hits: i64 = self.hit_count
        best: f64 = 0.0
        index: i64
        for index in range(hits - 1, -1, -1):
            best = max(best, (index + 1) / (self.hit_rank[index] + self.epsilon))
            self.envelope[index] = best
        self.final_precision = hits / (self.ranked_count + self.epsilon) if hits else 0.0
        self.count_recall(curve, truth_count)
        self.ap[curve] = self.sample(curve, truth_count) if self.levels.shape[0] else self.area(truth_count)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def count_recall(self, curve: i64, truth_count: i64) -> cython.void:
        tier: i64
        index: i64
        for tier in range(self.recall.shape[1]):
            found: i64 = self.hit_count
            if tier < self.highest_tier:
                for index in range(self.hit_count):
                    found -= self.kept_tier[self.hit_event[index]] > tier
            self.recall[curve, tier] = found / cython.cast(f64, truth_count)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def area(self, truth_count: i64) -> f64:
        total: f64 = 0.0
        index: i64
        for index in range(self.hit_count):
            total += self.envelope[index]
        return total / truth_count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def sample(self, curve: i64, truth_count: i64) -> f64:
        """Read the envelope at each recall level, and average."""
        total: f64 = 0.0
        previous: f64 = 0.0
        index: i64
        for index in range(self.levels.shape[0]):
            needed: i64 = self.hits_needed[index]
            value: f64 = 0.0
            if 0 < self.hit_count >= needed:
                value = self.envelope[max(needed - 1, 0)]
            elif self.line_tail and self.hit_count < truth_count:
                recall: f64 = self.hit_count / cython.cast(f64, truth_count)
                value = self.final_precision * (1 - self.levels[index]) / (1 - recall)
            if not self.trapezoid:
                total += value
            elif index:
                total += (value + previous) / 2 * (self.levels[index] - self.levels[index - 1])
            previous = value
            if self.samples.shape[0]:
                self.samples[curve, index] = value
                self.sample_scores[curve, index] = self.score_at(needed)
            if needed > self.hit_count and not self.line_tail:
                break
        return total if self.trapezoid else total / self.levels.shape[0]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def score_at(self, hits: i64) -> f64:
        if hits == 0:
            return self.top_score
        return self.score[self.kept_row[self.hit_event[hits - 1]]] if hits <= self.hit_count else 0.0
