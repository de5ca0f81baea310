"""Encodes bitmaps as COCO's compressed RLE. Any value but 0 is inside the mask."""

from typing import Any

import cython
from cython.cimports.apmeter.data.flips_kernel import FlipStack, borrow_stack, return_stack
from cython.cimports.apmeter.kernel_types import BytePointer, U8s, i64, u64
from cython.cimports.libc.string import memchr, memcmp, memcpy

WORD = cython.declare(cython.const[i64], 8)
ROW_BITS = cython.declare(cython.const[i64], 32)


def encode_bitmap(bitmap: Any) -> bytes:
    """The counts of a (height, width) array of bool or bytes. It is read once, in its order in memory."""
    by_columns: cython.bint = bitmap.flags.f_contiguous
    pixels: U8s = bitmap.ravel("F" if by_columns else "C").view("B")
    stack: FlipStack = borrow_stack()
    height, width = bitmap.shape
    stack.clear(height, width)
    size: i64 = pixels.shape[0]
    if size != stack.height * stack.width:
        raise TypeError("A bitmap's pixels must be one byte each.")
    with cython.nogil:
        if size and by_columns:
            read_columns(stack, cython.address(pixels[0]), size)
        elif size:
            read_rows(stack, cython.address(pixels[0]), size)
        add(stack, size)
    text: bytes = stack.as_text()
    return_stack(stack)
    return text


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
@cython.inline
@cython.nogil
@cython.exceptval(-1)
def add(stack: FlipStack, flip: i64) -> i64:
    stack.reserve(1)
    stack.flips[stack.end] = flip
    stack.end += 1
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def read_columns(stack: FlipStack, pixels: BytePointer, size: i64) -> i64:
    position: i64 = 0
    while True:
        while position + 4 * WORD <= size and not any_of_four_words(pixels + position):
            position += 4 * WORD
        while position + WORD <= size and not word_at(pixels + position):
            position += WORD
        while position < size and not pixels[position]:
            position += 1
        if position == size:
            return 0
        add(stack, position)
        outside: BytePointer = cython.cast(BytePointer, memchr(pixels + position, 0, size - position))
        if not outside:
            return 0
        position = outside - pixels
        add(stack, position)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def read_rows(stack: FlipStack, pixels: BytePointer, size: i64) -> i64:
    """Note the column and row of each pixel that differs from the one above, and then order those."""
    width: i64 = stack.width
    row: i64
    column: i64
    for column in range(width):
        before: cython.bint = column > 0 and pixels[size - width + column - 1] != 0
        if (pixels[column] != 0) != before:
            add(stack, column << ROW_BITS)
    for row in range(1, stack.height):
        above: BytePointer = pixels
        pixels = pixels + width
        start: i64 = width if memcmp(above, pixels, width) == 0 else 0
        while start < width:
            while start + WORD <= width and word_at(above + start) == word_at(pixels + start):
                start += WORD
            for column in range(start, min(start + WORD, width)):
                if (above[column] != 0) != (pixels[column] != 0):
                    add(stack, column << ROW_BITS | row)
            start += WORD
    return order_by_column(stack)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def order_by_column(stack: FlipStack) -> i64:
    """Turn the noted pixels into flips by a counting sort, which works in the room past them."""
    count: i64 = stack.end
    places: i64 = 2 * count
    stack.reserve(count + stack.width + 1)
    index: i64
    for index in range(places, places + stack.width + 1):
        stack.flips[index] = 0
    for index in range(count):
        stack.flips[count + index] = stack.flips[index]
        stack.flips[places + (stack.flips[index] >> ROW_BITS) + 1] += 1
    for index in range(places, places + stack.width):
        stack.flips[index + 1] += stack.flips[index]
    for index in range(count, places):
        column: i64 = stack.flips[index] >> ROW_BITS
        row: i64 = stack.flips[index] - (column << ROW_BITS)
        stack.flips[stack.flips[places + column]] = column * stack.height + row
        stack.flips[places + column] += 1
    return 0
