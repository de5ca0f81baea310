"""Numbers the distinct tokens of a column, so that Python sees each id once, not once a row."""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    BytePointer,
    F64Rows,
    MutI32s,
    MutI64s,
    MutU8s,
    MutU64s,
    U8s,
    i32,
    i64,
    u64,
)
from cython.cimports.libc.string import memcmp, memcpy

EMPTY = cython.declare(cython.const[i32], -1)


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def fingerprint(token: BytePointer, length: i64) -> u64:
    """A hash. That of a token of up to 7 bytes is even, and no other token's. Reads a word past the token."""
    odd_constant: u64 = 0x9E37_79B9_7F4A_7C15
    mixed: u64 = 0
    word: u64 = 0
    is_long: u64 = length >= 8
    while length >= 8:
        memcpy(cython.address(word), token, 8)
        mixed = (mixed ^ word) * odd_constant
        mixed ^= mixed >> 32
        token += 8
        length -= 8
    memcpy(cython.address(word), token, 8)
    mixed = (mixed ^ (word << 8 << 8 * (7 - length) >> 8 * (7 - length) | 2 * length)) * odd_constant
    return (mixed ^ mixed >> 32 << 8) * odd_constant | is_long


@cython.final
@cython.cclass
class Vocabulary:
    """A hash table from a token's bytes to its number, in order of first appearance."""

    count: i32
    slots: MutI32s
    slot_shift: i64
    fingerprints: MutU64s
    starts: MutI64s
    pool: MutU8s  # the tokens, each followed by a comma

    def __init__(self) -> None:
        self.fingerprints, self.starts = np.zeros(0, np.uint64), np.zeros(1, np.int64)
        self.pool = np.empty(0, np.uint8)
        self.make_room(0)

    def tokens(self) -> bytes:
        """The distinct tokens, joined by commas."""
        return np.asarray(self.pool)[: max(self.starts[self.count] - 1, 0)].tobytes()

    def encode(self, text: U8s, spans: F64Rows, codes: MutI32s, may_add: cython.bint = True) -> None:
        """Give each (start, stop) span of the padded text its token's number.

        It is -1 for a NaN span, and for a new token that may not be added.
        """
        row: i64 = 0
        while row < spans.shape[0]:
            with cython.nogil:
                row = self.encode_while_room(text, spans, codes, row, may_add)
            if row < spans.shape[0]:
                self.make_room(cython.cast(i64, spans[row, 1] - spans[row, 0]))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def encode_while_room(
        self, text: U8s, spans: F64Rows, codes: MutI32s, first: i64, may_add: cython.bint
    ) -> i64:
        row: i64
        code: i32
        for row in range(first, spans.shape[0]):
            if spans[row, 0] != spans[row, 0]:
                codes[row] = EMPTY
                continue
            start: i64 = cython.cast(i64, spans[row, 0])
            token: BytePointer = cython.address(text[start])
            length: i64 = cython.cast(i64, spans[row, 1]) - start
            mixed: u64 = fingerprint(token, length)
            slot: i64 = mixed >> self.slot_shift
            code = self.slots[slot]
            while code != EMPTY and not self.holds(code, mixed, token, length):
                slot = (slot + 1) & (self.slots.shape[0] - 1)
                code = self.slots[slot]
            if code == EMPTY and may_add:
                code = self.count
                used: i64 = self.starts[code]
                if code == self.fingerprints.shape[0] or used + length >= self.pool.shape[0]:
                    return row
                memcpy(cython.address(self.pool[used]), token, length)
                self.pool[used + length] = ord(",")
                self.slots[slot], self.fingerprints[code], self.starts[code + 1] = (
                    code,
                    mixed,
                    used + length + 1,
                )
                self.count += 1
            codes[row] = code
        return spans.shape[0]

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def holds(self, code: i32, mixed: u64, token: BytePointer, length: i64) -> cython.bint:
        if self.fingerprints[code] != mixed:
            return False
        return length < 8 or (
            self.starts[code + 1] - self.starts[code] == length + 1
            and memcmp(cython.address(self.pool[self.starts[code]]), token, length) == 0
        )

    def make_room(self, token_length: i64) -> None:
        needed: i64 = self.starts[self.count] + token_length + 1
        if needed > self.pool.shape[0]:
            self.pool = np.concatenate([self.pool, np.empty(needed + 4096, np.uint8)])
        if self.count < self.fingerprints.shape[0]:
            return
        more: i64 = max(self.count, 1024)
        self.fingerprints = np.concatenate([self.fingerprints, np.empty(more, np.uint64)])
        self.starts = np.concatenate([self.starts, np.empty(more, np.int64)])
        self.slots = np.full(4 * self.fingerprints.shape[0], EMPTY, np.int32)
        self.slot_shift = 65 - len(self.slots).bit_length()
        code: i32
        for code in range(self.count):
            slot: i64 = self.fingerprints[code] >> self.slot_shift
            while self.slots[slot] != EMPTY:
                slot = (slot + 1) & (self.slots.shape[0] - 1)
            self.slots[slot] = code
