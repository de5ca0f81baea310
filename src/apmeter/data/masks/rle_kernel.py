"""The operations of `apmeter.rle`. They read its dicts here, since most masks take under a microsecond."""

from collections.abc import Mapping
from typing import Any

import cython
import numpy as np
from cython.cimports.apmeter.data.masks.erosion_kernel import push_boundary
from cython.cimports.apmeter.data.masks.flips_kernel import (
    FlipStack,
    borrow_stack,
    overlap_ratio,
    return_stack,
)
from cython.cimports.apmeter.kernel_types import (
    BytePointer,
    MutF64Rows,
    MutF64s,
    MutI64Rows,
    MutI64s,
    MutU8s,
    U8s,
    f64,
    i64,
)
from cython.cimports.libc.string import memset

from apmeter.base.arrays import Bytes, Counts, Floats
from apmeter.data.masks.column import LONGEST_SIDE, SIDE_LIMIT
from apmeter.data.masks.flips_kernel import FAULTS
from apmeter.errors import InputError

SIDE = cython.declare(i64, LONGEST_SIDE)
MOST_DECODED_PIXELS = cython.declare(cython.const[i64], 1 << 30)

# The columns of `overlaps`' table of masks.
START = cython.declare(cython.const[i64], 0)
STOP = cython.declare(cython.const[i64], 1)
AREA = cython.declare(cython.const[i64], 2)
LEFT = cython.declare(cython.const[i64], 3)
TOP = cython.declare(cython.const[i64], 4)
RIGHT = cython.declare(cython.const[i64], 5)
BOTTOM = cython.declare(cython.const[i64], 6)


def area(rles: Any) -> int | Counts:
    stack: FlipStack = borrow_stack()
    if is_one(rles):
        push(stack, rles, 0, True)
        pixels: i64 = stack.count_pixels(0, stack.end)
        return_stack(stack)
        return pixels
    array = np.empty(len(rles), np.int64)
    areas: MutI64s = array
    index: i64
    for index in range(areas.shape[0]):
        push(stack, rles[index], index, True)
        areas[index] = stack.count_pixels(0, stack.end)
    return_stack(stack)
    return array


def box(rles: Any) -> Floats:
    stack: FlipStack = borrow_stack()
    single: cython.bint = is_one(rles)
    array = np.empty((1 if single else len(rles), 4))
    boxes: MutF64Rows = array
    index: i64
    for index in range(boxes.shape[0]):
        push(stack, rles if single else rles[index], index, True)
        stack.bound(0, stack.end)
        boxes[index, 0], boxes[index, 2] = stack.left, stack.right - stack.left
        boxes[index, 1], boxes[index, 3] = stack.top, stack.bottom - stack.top
    return_stack(stack)
    return array[0] if single else array


def decode(rles: Any) -> Bytes:
    stack: FlipStack = borrow_stack()
    single: cython.bint = is_one(rles)
    count: i64 = 1 if single else len(rles)
    if not count:
        return np.zeros((0, 0, 0), np.uint8)
    push(stack, rles if single else rles[0], 0, True)
    size: i64 = stack.height * stack.width
    if size > MOST_DECODED_PIXELS:
        raise InputError(f"A decoded mask may have up to {MOST_DECODED_PIXELS:,} pixels.", "too-large")
    array = np.zeros(count * size, np.uint8)
    pixels: MutU8s = array
    mask: i64
    index: i64
    for mask in range(count):
        if mask:
            stack.end = 0
            push(stack, rles[mask], mask, False)
        for index in range(0, stack.end - 1, 2):
            length: i64 = stack.flips[index + 1] - stack.flips[index]
            if length:
                memset(cython.address(pixels[mask * size + stack.flips[index]]), 1, length)
    shape = [stack.width, stack.height] if single else [count, stack.width, stack.height]
    return_stack(stack)
    return array.reshape(shape).T


def merge(rles: Any, intersect: cython.bint) -> dict[str, Any]:
    if is_one(rles):
        raise InputError("merge takes a list of RLEs, not one.", "bad-mask")
    if not len(rles):
        return {"size": [0, 0], "counts": b""}
    stack: FlipStack = borrow_stack()
    stack.end = 0
    push_joined(stack, rles, 0, len(rles), intersect)
    return as_rle(stack)


def boundary(rle: Any, ratio: f64) -> dict[str, Any]:
    stack: FlipStack = borrow_stack()
    push(stack, rle, 0, True)
    start: i64 = stack.end
    push_boundary(stack, 0, ratio)
    stack.join(0, start, True)  # leaves the boundary alone on the stack, without runs of no length
    return as_rle(stack)


def overlaps(rles: list[Any], is_region: U8s, table: MutF64Rows) -> None:
    """Fill the table. There is an RLE for each of its rows, and then one for each of its columns."""
    stack: FlipStack = borrow_stack()
    rows: i64 = table.shape[0]
    masks: MutI64Rows = np.empty((rows + table.shape[1], BOTTOM + 1), np.int64)
    row: i64
    other: i64
    for row in range(masks.shape[0]):
        masks[row, START] = stack.end if row else 0
        push(stack, rles[row], row, row == 0)
        stack.bound(masks[row, START], stack.end)
        masks[row, STOP], masks[row, AREA] = stack.end, stack.area
        masks[row, LEFT], masks[row, RIGHT] = stack.left, stack.right
        masks[row, TOP], masks[row, BOTTOM] = stack.top, stack.bottom
    with cython.nogil:
        for row in range(rows):
            for other in range(rows, masks.shape[0]):
                shared: i64 = 0
                if (
                    masks[row, LEFT] < masks[other, RIGHT]
                    and masks[other, LEFT] < masks[row, RIGHT]
                    and masks[row, TOP] < masks[other, BOTTOM]
                    and masks[other, TOP] < masks[row, BOTTOM]
                ):
                    shared = stack.intersection(
                        masks[row, START], masks[row, STOP], masks[other, START], masks[other, STOP]
                    )
                table[row, other - rows] = overlap_ratio(
                    shared, masks[row, AREA], masks[other, AREA], is_region[other - rows]
                )
    return_stack(stack)


def from_polygons(polygons: Any, height: Any, width: Any) -> dict[str, Any]:
    if not (0 <= height <= LONGEST_SIDE and 0 <= width <= LONGEST_SIDE):
        raise InputError(f"{width} by {height} is refused: {SIDE_LIMIT}.", "too-large")
    stack: FlipStack = borrow_stack()
    stack.clear(int(height), int(width))
    fault: i64
    try:
        if len(polygons) == 1:
            points: MutF64s = as_numbers(polygons[0])
            fault = stack.push_polygon(points, 0, points.shape[0])
        else:
            parts = [np.asarray(as_numbers(part)) for part in polygons]
            offsets: MutI64s = np.cumsum([0] + [len(part) for part in parts], dtype=np.int64)
            points = np.concatenate(parts) if parts else np.empty(0)
            fault = stack.check_polygons(points, offsets, 0, len(parts))
            fault = fault or stack.push_polygons(points, offsets, 0, len(parts))
    except (TypeError, ValueError, LookupError, OverflowError):
        raise InputError("A polygon is not a list of numbers, [x, y, x, y, ...].", "bad-mask") from None
    if fault:
        raise InputError(f"The mask can't be drawn: {FAULTS[fault]}.", "bad-mask")
    return as_rle(stack)


@cython.cfunc
def is_one(rles: Any) -> cython.bint:
    return isinstance(rles, dict) or (not isinstance(rles, list) and isinstance(rles, Mapping))


@cython.cfunc
def as_numbers(values: Any) -> MutF64s:
    if type(values) is not list or (values and type(values[0]) not in (float, int)):
        return np.array(values[:], np.float64, order="C").ravel()
    numbers: MutF64s = np.empty(len(values))
    index: i64
    for index in range(numbers.shape[0]):
        numbers[index] = values[index]
    return numbers


@cython.cfunc
def push(stack: FlipStack, rle: Any, index: i64, alone: cython.bint) -> cython.void:
    """Check an RLE, and put it on the stack: alone, or on top of others, whose size it must have."""
    height: i64
    width: i64
    fault: i64
    try:
        height, width = rle["size"]
        counts = rle["counts"]
        if not (0 <= height <= SIDE and 0 <= width <= SIDE):
            problem = SIDE_LIMIT
        elif not alone and (height != stack.height or width != stack.width):
            problem = f"its size is {[height, width]}, but that of the first is {[stack.height, stack.width]}"
        else:
            if alone:
                stack.clear(height, width)
            if type(counts) is not bytes and isinstance(counts, (str, bytes, bytearray)):
                counts = counts.encode() if isinstance(counts, str) else bytes(counts)
            if type(counts) is bytes:
                text: bytes = counts
                fault = stack.push_text(cython.cast(BytePointer, text), len(text))
            else:
                runs: MutF64s = as_numbers(counts)
                fault = stack.push_runs(runs, 0, runs.shape[0])
            if not fault:
                return
            problem = FAULTS[fault]
    except (TypeError, ValueError, LookupError, OverflowError):
        problem = 'it is not an RLE, {"size": [height, width], "counts": ...}'
    raise InputError(f"Mask {index + 1}: {problem}.", "bad-mask")


@cython.cfunc
def push_joined(stack: FlipStack, rles: Any, first: i64, stop: i64, intersect: cython.bint) -> cython.void:
    """Joining by halves keeps thousands of masks quick."""
    if stop - first == 1:
        push(stack, rles[first], first, first == 0)
        return
    one: i64 = stack.end
    push_joined(stack, rles, first, (first + stop) // 2, intersect)
    other: i64 = stack.end
    push_joined(stack, rles, (first + stop) // 2, stop, intersect)
    stack.join(one, other, intersect)


@cython.cfunc
def as_rle(stack: FlipStack) -> dict[str, Any]:
    """The only mask on a borrowed stack, which goes back."""
    rle = {"size": [stack.height, stack.width], "counts": stack.as_text()}
    return_stack(stack)
    return rle
