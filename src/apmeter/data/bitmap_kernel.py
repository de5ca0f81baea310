"""Writes COCO's compressed RLE, from bitmaps or from flips.

A mask's flips are the positions, counted down each column in turn, at which its value changes from
that of the pixel before; it starts at 0. The pixel count closes the list. Runs are their differences.
"""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import BytePointer, I64s, MutI64s, MutU8s, U8s, i64, u64
from cython.cimports.libc.string import memchr, memcmp, memcpy

# A run is written five bits at a time, lowest first, each group as one character.
FIRST_CHARACTER = cython.declare(cython.const[i64], 48)
GROUP_BITS = cython.declare(cython.const[i64], 5)
GROUP_MASK = cython.declare(cython.const[i64], 0x1F)
SIGN_BIT = cython.declare(cython.const[i64], 0x10)
MORE_BIT = cython.declare(cython.const[i64], 0x20)
MOST_GROUPS = cython.declare(cython.const[i64], 13)
PLAIN_RUNS = cython.declare(
    cython.const[i64], 3
)  # each later run is written as its difference from the last but one

WORD = cython.declare(cython.const[i64], 8)
ROW_BITS = cython.declare(cython.const[i64], 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def word_at(pixels: BytePointer) -> u64:
    word: u64 = 0
    memcpy(cython.address(word), pixels, WORD)
    return word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def any_of_four_words(pixels: BytePointer) -> u64:
    return word_at(pixels) | word_at(pixels + WORD) | word_at(pixels + 2 * WORD) | word_at(pixels + 3 * WORD)


@cython.cfunc
def as_text(flips: I64s, count: i64) -> bytes:
    written = bytearray(count * MOST_GROUPS)
    text: MutU8s = written
    length: i64 = 0
    last_run: i64 = 0
    run_before: i64 = 0
    index: i64
    for index in range(count):
        run: i64 = flips[index] - (flips[index - 1] if index else 0)
        value: i64 = run if index < PLAIN_RUNS else run - run_before
        run_before, last_run = last_run, run
        more: cython.bint = True
        while more:
            group: i64 = value & GROUP_MASK
            value >>= GROUP_BITS
            more = value != (-1 if group & SIGN_BIT else 0)
            text[length] = FIRST_CHARACTER + (group | MORE_BIT if more else group)
            length += 1
    return bytes(written[:length])


def compress(flips: I64s) -> bytes:
    """The `counts` text of a mask with these flips."""
    return as_text(flips, flips.shape[0])


@cython.final
@cython.cclass
class BitmapEncoder:
    """Encodes flat bitmaps of one size, in which any value but 0 is inside the mask."""

    height: i64
    width: i64
    flips: MutI64s
    count: i64

    def __init__(self, height: i64, width: i64) -> None:
        self.height, self.width = height, width
        self.flips = np.empty(1024, np.int64)

    def encode_columns(self, pixels: U8s) -> bytes:
        """The `counts` text of a bitmap that is stored column by column."""
        size: i64 = self.start(pixels)
        position: i64 = 0
        with cython.nogil:
            while position < size:
                first: BytePointer = cython.address(pixels[0])
                while position + 4 * WORD <= size and not any_of_four_words(first + position):
                    position += 4 * WORD
                while position + WORD <= size and not word_at(first + position):
                    position += WORD
                while position < size and not pixels[position]:
                    position += 1
                if position == size:
                    break
                self.add(position)
                end: BytePointer = cython.cast(BytePointer, memchr(first + position, 0, size - position))
                if not end:
                    break
                position = end - first
                self.add(position)
        self.add(size)
        return as_text(self.flips, self.count)

    def encode_rows(self, pixels: U8s) -> bytes:
        """The `counts` text of a bitmap that is stored row by row. It is read once, in that order."""
        size: i64 = self.start(pixels)
        row: i64
        column: i64
        if size:
            with cython.nogil:
                for column in range(self.width):
                    before: cython.bint = column > 0 and pixels[size - self.width + column - 1] != 0
                    if (pixels[column] != 0) != before:
                        self.add(column << ROW_BITS)
                for row in range(1, self.height):
                    self.add_changes(cython.address(pixels[(row - 1) * self.width]), row)
        return as_text(self.ordered_by_column(), self.count + 1)

    @cython.cfunc
    def start(self, pixels: U8s) -> i64:
        if self.height < 0 or pixels.shape[0] != self.height * self.width:
            raise ValueError("The bitmap has another size than the encoder.")
        self.count = 0
        return pixels.shape[0]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def add(self, flip: i64) -> i64:
        if self.count == self.flips.shape[0]:
            with cython.gil:
                self.flips = np.tile(self.flips, 2)
        self.flips[self.count] = flip
        self.count += 1
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def add_changes(self, above: BytePointer, row: i64) -> i64:
        """Add the column and row of each pixel of a row that differs from the one above."""
        width: i64 = self.width
        pixels: BytePointer = above + width
        if memcmp(above, pixels, width) == 0:
            return 0
        start: i64 = 0
        column: i64
        while start < width:
            while start + WORD <= width and word_at(above + start) == word_at(pixels + start):
                start += WORD
            for column in range(start, min(start + WORD, width)):
                if (above[column] != 0) != (pixels[column] != 0):
                    self.add(column << ROW_BITS | row)
            start += WORD
        return 0

    @cython.cfunc
    def ordered_by_column(self) -> MutI64s:
        """The flips for the columns and rows that were added, by a counting sort."""
        ordered: MutI64s = np.empty(self.count + 1, np.int64)
        next_place: MutI64s = np.zeros(self.width + 1, np.int64)
        index: i64
        column: i64
        for index in range(self.count):
            next_place[(self.flips[index] >> ROW_BITS) + 1] += 1
        for column in range(self.width):
            next_place[column + 1] += next_place[column]
        for index in range(self.count):
            column = self.flips[index] >> ROW_BITS
            ordered[next_place[column]] = column * self.height + self.flips[index] - (column << ROW_BITS)
            next_place[column] += 1
        ordered[self.count] = self.height * self.width
        return ordered
