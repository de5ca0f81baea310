"""A mask's boundary, found from its flips: the mask less its erosion by a square.

The square is taken as a line down a column and then a line along a row. Outside the image is background.
"""

import cython
from cython.cimports.apmeter.data.masks.flips_kernel import FlipStack
from cython.cimports.apmeter.kernel_types import I64Pointer, f64, i64
from cython.cimports.libc.math import rint, sqrt


def push_boundary(stack: FlipStack, start: i64, ratio: f64) -> i64:
    """Push the boundary of the top mask, which begins at `start`. `ratio` is of the image's diagonal."""
    height: i64 = stack.height
    diagonal: f64 = sqrt(cython.cast(f64, height * height + stack.width * stack.width))
    reach: i64 = max(cython.cast(i64, rint(min(ratio, 1) * diagonal)), 1)
    stop: i64 = stack.end
    erode_columns(stack, start, reach)
    # What stays is inside for `span` columns from itself rightwards. Each pass can double that.
    span: i64 = 1
    while span <= 2 * reach and stack.end > stop:
        step: i64 = min(span, 2 * reach + 1 - span)
        keep_if_also_at(stack, stop, step * height)
        span += step
    return subtract(stack, start, stop, reach * height)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def erode_columns(stack: FlipStack, start: i64, reach: i64) -> i64:
    """Push the top mask's stretches, cut at the columns' ends and shortened by `reach` on both sides."""
    height: i64 = stack.height
    stop: i64 = stack.end
    if height <= 2 * reach:
        return 0
    stack.reserve(stop - start + 2 * stack.width)
    flips: I64Pointer = cython.address(stack.flips[0])
    end: i64 = stop
    column_end: i64 = 0
    index: i64 = start
    while index < stop - 1:
        first: i64 = flips[index]
        index += 2
        while index < stop - 1 and flips[index] == flips[index - 1]:  # an RLE may have runs of no length
            index += 2
        last: i64 = flips[index - 1]
        while last - first > 2 * reach:
            if first >= column_end:  # mostly the next column, which takes no division
                column_end = (
                    column_end + height if first < column_end + height else first - first % height + height
                )
            flips[end], flips[end + 1] = first + reach, min(last, column_end) - reach
            end += 2 * (flips[end] < flips[end + 1])
            first = column_end
    stack.end = end
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def keep_if_also_at(stack: FlipStack, start: i64, shift: i64) -> i64:
    """Of the stretches from `start` on, keep the pixels that have another `shift` places later."""
    stop: i64 = stack.end
    stack.reserve(2 * (stop - start))
    flips: I64Pointer = cython.address(stack.flips[0])
    end: i64 = stop
    here: i64 = start
    later: i64 = start
    while here < stop and later < stop:
        first: i64 = max(flips[here], flips[later] - shift)
        last: i64 = flips[here + 1]
        if flips[later + 1] - shift < last:
            last = flips[later + 1] - shift
            later += 2
        else:
            here += 2
        flips[end], flips[end + 1] = first, last
        end += 2 * (first < last)
    index: i64
    for index in range(end - stop):
        flips[start + index] = flips[stop + index]
    stack.end = start + end - stop
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def subtract(stack: FlipStack, start: i64, stop: i64, shift: i64) -> i64:
    """Replace the stretches past `stop`, which lie in the mask once shifted, by the rest of the mask."""
    count: i64 = stop - start
    stack.reserve(count)
    flips: I64Pointer = cython.address(stack.flips[0])
    inner: i64 = stack.end
    stack.end += count
    # Every flip of either is a flip of the difference. Merging from the back needs no more room.
    end: i64 = stack.end
    while stop > start:
        end -= 1
        if inner > start + count and flips[inner - 1] + shift > flips[stop - 1]:
            inner -= 1
            flips[end] = flips[inner] + shift
        else:
            stop -= 1
            flips[end] = flips[stop]
    return 0
