"""Stable sorts: by a small integer key, and by falling score."""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    F64s,
    I32s,
    I64s,
    MutF64s,
    MutI32s,
    MutI64s,
    MutU64s,
    U8s,
    U64s,
    f64,
    i32,
    i64,
    u64,
)
from cython.cimports.libc.string import memcpy


def tally(
    keys: I32s, rows: I32s, wanted: U8s, start: i64, stop: i64, counts: MutI64s, grouped: MutI32s
) -> None:
    """Count the keys of `rows[start:stop]`. With `grouped`, each row goes where its key's count points.

    No `rows` stands for all in their order, and no `wanted` for a flag on each.
    """
    position: i64
    with cython.nogil:
        for position in range(start, stop):
            row: i64 = rows[position] if rows.shape[0] else position
            if wanted.shape[0] and not wanted[row]:
                continue
            place: i64 = counts[keys[row]]
            counts[keys[row]] = place + 1
            if grouped.shape[0]:
                grouped[place] = row


@cython.final
@cython.cclass
class _MergeSorter:
    """Sorts a slice of `rows` by falling score. Each buffer has two halves, merged back and forth."""

    rows: MutI32s
    scores: F64s
    held_scores: MutF64s
    held_rows: MutI32s
    half: i64

    def __init__(self, rows: MutI32s, scores: F64s, longest: i64) -> None:
        self.rows, self.scores, self.half = rows, scores, longest
        self.held_scores = np.empty(2 * longest, np.float64)
        self.held_rows = np.empty(2 * longest, np.int32)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def sort(self, start: i64, stop: i64) -> cython.void:
        position: i64 = start + 1
        while position < stop and self.scores[self.rows[position - 1]] >= self.scores[self.rows[position]]:
            position += 1
        if position >= stop:
            return
        count: i64 = stop - start
        for position in range(count):
            self.held_rows[position] = self.rows[start + position]
            self.held_scores[position] = self.scores[self.rows[start + position]]
        source: i64 = 0
        width: i64 = 1
        while width < count:
            position = 0
            while position < count:
                end: i64 = min(position + 2 * width, count)
                middle: i64 = min(position + width, count)
                self.merge(source + position, source + middle, source + end, self.half - source + position)
                position = end
            source = self.half - source
            width *= 2
        for position in range(count):
            self.rows[start + position] = self.held_rows[source + position]

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def merge(self, left: i64, middle: i64, end: i64, target: i64) -> cython.void:
        right: i64 = middle
        while left < middle and right < end:
            # Arithmetic in place of a branch that no processor could predict.
            from_right: i64 = self.held_scores[right] > self.held_scores[left]
            chosen: i64 = left + ((right - left) & -from_right)
            self.held_scores[target] = self.held_scores[chosen]
            self.held_rows[target] = self.held_rows[chosen]
            target += 1
            right += from_right
            left += 1 - from_right
        rest: i64 = left if left < middle else right
        offset: i64
        for offset in range(middle - left + end - right):
            self.held_scores[target + offset] = self.held_scores[rest + offset]
            self.held_rows[target + offset] = self.held_rows[rest + offset]


def sort_small_groups(rows: MutI32s, offsets: I64s, scores: F64s) -> None:
    """Sort each group `rows[offsets[g]:offsets[g + 1]]` by falling score, in place."""
    group: i64
    longest: i64 = 0
    for group in range(offsets.shape[0] - 1):
        longest = max(longest, offsets[group + 1] - offsets[group])
    sorter: _MergeSorter = _MergeSorter(rows, scores, longest)
    with cython.nogil:
        for group in range(offsets.shape[0] - 1):
            sorter.sort(offsets[group], offsets[group + 1])


def pack_keys(
    rows: I32s,
    offsets: I64s,
    scores: F64s,
    group_bits: i64,
    place_bits: i64,
    keys: MutU64s,
    gathered: MutF64s,
) -> None:
    """Make integers that sort by group, falling score and place. The score's last bits don't fit.

    Places count from `offsets[0]`, and `gathered[place]` receives the whole score.
    """
    group: i64
    place: i64
    bits: u64 = 0
    all_ones: u64 = ~bits
    with cython.nogil:
        for place in range(gathered.shape[0]):
            gathered[place] = scores[rows[offsets[0] + place]]
        for group in range(offsets.shape[0] - 1):
            prefix: u64 = cython.cast(u64, group) << (64 - group_bits)
            for place in range(offsets[group] - offsets[0], offsets[group + 1] - offsets[0]):
                score: f64 = gathered[place] + 0.0  # makes -0.0 and 0.0 one score
                memcpy(cython.address(bits), cython.address(score), 8)
                falling: u64 = bits if score < 0 else bits ^ (all_ones >> 1)
                keys[place] = prefix | (falling >> (group_bits + place_bits) << place_bits) | place


def unpack_keys(keys: U64s, gathered: F64s, place_bits: i64, rows: MutI32s) -> None:
    """Reorder `rows` as the sorted keys say, and settle scores that the keys couldn't tell apart."""
    count: i64 = keys.shape[0]
    places: MutI32s = np.empty(count, np.int32)
    sorter: _MergeSorter = _MergeSorter(places, gathered, count)
    one: u64 = 1
    run_start: i64 = 0
    position: i64
    with cython.nogil:
        for position in range(count):
            places[position] = cython.cast(i32, keys[position] & ((one << place_bits) - 1))
            if position + 1 == count or (keys[position] ^ keys[position + 1]) >> place_bits:
                if position > run_start:
                    sorter.sort(run_start, position + 1)
                run_start = position + 1
        for position in range(count):
            places[position] = rows[places[position]]
        for position in range(count):
            rows[position] = places[position]
