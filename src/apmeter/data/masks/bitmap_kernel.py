"""Encodes bitmaps as COCO's compressed RLE. Any value but 0 is inside the mask."""

from typing import Any

import cython
from cython.cimports.apmeter.data.masks.flips_kernel import FlipStack, borrow_stack, return_stack
from cython.cimports.apmeter.kernel_types import BytePointer, U8s, i64, u64
from cython.cimports.libc.string import memchr, memcmp, memcpy

WORD = cython.declare(cython.const[i64], 8)
BLOCK = cython.declare(cython.const[i64], 256)
ROW_BITS = cython.declare(cython.const[i64], 20)  # enough for the highest mask


def encode_bitmap(bitmap: Any) -> bytes:
    """The counts of a (height, width) array of bool or uint8. It is read once, in its order in memory."""
    by_columns: cython.bint = bitmap.flags.f_contiguous
    pixels: U8s = bitmap.ravel("F" if by_columns else "C")
    stack: FlipStack = borrow_stack()
    height, width = bitmap.shape
    stack.clear(height, width)
    size: i64 = pixels.shape[0]
    with cython.nogil:
        if size and by_columns:
            read_columns(stack, cython.address(pixels[0]), size)
        elif size:
            read_rows(stack, cython.address(pixels[0]), 1, stack.width, 1)
        add(stack, size)
    text: bytes = stack.as_text()
    return_stack(stack)
    return text


def encode_consecutive(bitmaps: Any) -> list[bytes]:
    """The counts of each mask in a (masks, height, width) array. It is read column by column."""
    pixels: U8s = bitmaps.transpose(0, 2, 1).ravel()
    stack: FlipStack = borrow_stack()
    height: i64 = bitmaps.shape[1]
    width: i64 = bitmaps.shape[2]
    size: i64 = height * width
    texts = []
    mask: i64
    for mask in range(len(bitmaps)):
        stack.clear(height, width)
        with cython.nogil:
            if size:
                read_columns(stack, cython.address(pixels[mask * size]), size)
            add(stack, size)
        texts.append(stack.as_text())
    return_stack(stack)
    return texts


def encode_interleaved(bitmaps: Any) -> list[bytes]:
    """The counts of each mask in a (masks, height, width) array whose first axis runs fastest in memory."""
    by_columns: cython.bint = bitmaps.flags.f_contiguous
    pixels: U8s = (bitmaps.T if by_columns else bitmaps.transpose(1, 2, 0)).ravel()
    stack: FlipStack = FlipStack()
    count: i64 = len(bitmaps)
    stack.clear(bitmaps.shape[1], bitmaps.shape[2])
    size: i64 = stack.height * stack.width
    if pixels.shape[0]:
        with cython.nogil:
            if by_columns:
                read_rows(stack, cython.address(pixels[0]), count, count, count * stack.height)
            else:
                read_rows(stack, cython.address(pixels[0]), count, count * stack.width, count)
    texts = []
    single: FlipStack = FlipStack()
    index: i64 = 0
    mask: i64
    for mask in range(count):
        single.clear(stack.height, stack.width)
        while index < stack.end and stack.flips[index] < (mask + 1) * size:
            add(single, stack.flips[index] - mask * size)
            index += 1
        add(single, size)
        texts.append(single.as_text())
    return texts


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
def read_rows(stack: FlipStack, pixels: BytePointer, count: i64, down: i64, across: i64) -> i64:
    """Read `count` interleaved masks as if they stood side by side.

    The pixel below another is `down` bytes on, and the one to its right `across` bytes on.
    """
    height: i64 = stack.height
    width: i64 = stack.width
    size: i64 = count * height * width
    # Note the column and row of each pixel that differs from the one before it, and then order those.
    column: i64
    place: i64
    for column in range(width):
        for place in range(column * across, column * across + count):
            before: cython.bint = column > 0 and pixels[place - across + (height - 1) * down] != 0
            if (pixels[place] != 0) != before:
                add(stack, ((place - column * across) * width + column) << ROW_BITS)
    start: i64 = next_difference(pixels, down, down, size)
    while start < size:
        for place in range(start, min(start + WORD, size)):
            if (pixels[place] != 0) != (pixels[place - down] != 0):
                row: i64 = place // down % height
                if row:
                    add(stack, (place % count * width + place // across % width) << ROW_BITS | row)
        start = next_difference(pixels, down, start + WORD, size)
    return order_by_column(stack, count * width)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def next_difference(pixels: BytePointer, back: i64, start: i64, size: i64) -> i64:
    """Skip the whole words that equal those `back` bytes before them."""
    while start + BLOCK <= size and memcmp(pixels + start, pixels + (start - back), BLOCK) == 0:
        start += BLOCK
    while start + WORD <= size and word_at(pixels + start) == word_at(pixels + (start - back)):
        start += WORD
    return start


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def order_by_column(stack: FlipStack, columns: i64) -> i64:
    """Turn the noted pixels into flips by a counting sort, which works in the room past them."""
    count: i64 = stack.end
    places: i64 = 2 * count
    stack.reserve(count + columns + 1)
    index: i64
    for index in range(places, places + columns + 1):
        stack.flips[index] = 0
    for index in range(count):
        stack.flips[count + index] = stack.flips[index]
        stack.flips[places + (stack.flips[index] >> ROW_BITS) + 1] += 1
    for index in range(places, places + columns):
        stack.flips[index + 1] += stack.flips[index]
    for index in range(count, places):
        column: i64 = stack.flips[index] >> ROW_BITS
        row: i64 = stack.flips[index] - (column << ROW_BITS)
        stack.flips[stack.flips[places + column]] = column * stack.height + row
        stack.flips[places + column] += 1
    return 0
