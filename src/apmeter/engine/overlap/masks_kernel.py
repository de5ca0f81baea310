"""Checks and bounds columns of masks, and measures the overlap of pairs from two of them."""

import cython
from cython.cimports.apmeter.data.masks.erosion_kernel import push_boundary
from cython.cimports.apmeter.data.masks.flips_kernel import FlipStack, overlap_ratio
from cython.cimports.apmeter.kernel_types import (
    BytePointer,
    F64s,
    I32Rows,
    I32s,
    I64Rows,
    I64s,
    MutF64Rows,
    MutF64s,
    U8s,
    f64,
    i64,
    prefetch,
)
from cython.cimports.libc.math import NAN, isnan

from apmeter.data.masks.column import MaskKind, Masks

POLYGONS = cython.declare(i64, MaskKind.POLYGONS)
TEXT = cython.declare(i64, MaskKind.TEXT)
CACHE_LINE = cython.declare(cython.const[i64], 64)
USUAL_LINES = cython.declare(cython.const[i64], 6)  # of them in a mask


@cython.final
@cython.cclass
class MaskColumn:
    """One side's masks, with the height and width of each, and the boxes and areas that `survey` finds."""

    kind: U8s
    span: I64Rows
    text: U8s
    numbers: F64s
    part_offsets: I64s
    size: I32Rows
    boxes: MutF64Rows
    areas: MutF64s

    def __init__(self, masks: Masks, size: I32Rows, boxes: MutF64Rows, areas: MutF64s) -> None:
        self.kind, self.span, self.text = masks.kind, masks.span, masks.text
        self.numbers, self.part_offsets = masks.numbers, masks.part_offsets
        self.size, self.boxes, self.areas = size, boxes, areas

    def survey(self, start: i64, stop: i64, needs_area: U8s) -> tuple[int, int] | None:
        """Check and bound these rows, up to the first bad one, which is given with its fault.

        Polygons are drawn only where their area is needed. Elsewhere it is NaN.
        """
        stack: FlipStack = FlipStack()
        fault: i64 = 0
        row: i64 = start
        with cython.nogil:
            for row in range(start, stop):
                stack.clear(self.size[row, 0], self.size[row, 1])
                if self.kind[row] == POLYGONS:
                    fault = stack.check_polygons(
                        self.numbers, self.part_offsets, self.span[row, 0], self.span[row, 1]
                    )
                if not fault and (self.kind[row] != POLYGONS or needs_area[row]):
                    fault = self.push(stack, row)
                if fault:
                    break
                if stack.end:
                    stack.bound(0, stack.end)
                self.boxes[row, 0], self.boxes[row, 2] = min(stack.left, stack.right), stack.right
                self.boxes[row, 1], self.boxes[row, 3] = min(stack.top, stack.bottom), stack.bottom
                self.areas[row] = stack.area if stack.end else NAN
        return (row, fault) if fault else None

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.boundscheck(False)  # an empty mask may begin where the array ends
    @cython.exceptval(check=False)
    def first_byte(self, row: i64) -> BytePointer:
        start: i64 = self.span[row, 0]
        byte: BytePointer = (
            cython.address(self.text[start])
            if self.kind[row] == TEXT
            else cython.cast(BytePointer, cython.address(self.numbers[self.part_offsets[start]]))
        )
        return byte

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def push(self, stack: FlipStack, row: i64) -> i64:
        start: i64 = self.span[row, 0]
        stop: i64 = self.span[row, 1]
        if self.kind[row] == POLYGONS:
            return stack.push_polygons(self.numbers, self.part_offsets, start, stop)
        if start == stop:
            return stack.push_runs(self.numbers, 0, 0)
        if self.kind[row] == TEXT:
            return stack.push_text(cython.address(self.text[start]), stop - start)
        return stack.push_runs(self.numbers, self.part_offsets[start], self.part_offsets[stop])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1)
def box_intersection(one: MaskColumn, row: i64, other: MaskColumn, other_row: i64) -> f64:
    area: f64 = 1
    axis: i64
    for axis in range(2):
        low: f64 = max(one.boxes[row, axis], other.boxes[other_row, axis])
        high: f64 = min(one.boxes[row, axis + 2], other.boxes[other_row, axis + 2])
        area *= max(high - low, 0)
    return area


def measure_pairs(
    predictions: MaskColumn,
    truth: MaskColumn,
    prediction_rows: I32s,
    truth_rows: I32s,
    order: I64s,
    is_region: U8s,
    floor: f64,
    boundary_ratio: f64,
    overlaps: MutF64s,
) -> None:
    """Give each pair of surveyed masks its overlap, unless bounds show that to be under `floor`.

    `order` lists the pairs by truth row, so that each truth mask is read at most once. With a
    `boundary_ratio`, the overlap with an ordinary object is at most that of the two masks' boundaries.
    """
    stack: FlipStack = FlipStack()
    held_row: i64 = -1
    held_end: i64 = 0
    held_area: f64 = 0
    boundary_end: i64 = 0  # the held mask's boundary follows it on the stack, once a pair needs it
    boundary_area: f64 = 0
    position: i64
    line: i64
    with cython.nogil:
        for position in range(order.shape[0]):
            # Masks lie anywhere in memory, so ask early for where they are, and then for their contents.
            later: i64 = order[min(position + 8, order.shape[0] - 1)]
            prefetch(cython.address(predictions.span[prediction_rows[later], 0]))
            prefetch(cython.address(truth.span[truth_rows[later], 0]))
            prefetch(cython.address(truth.boxes[truth_rows[later], 0]))
            prefetch(cython.address(truth.areas[truth_rows[later]]))
            prefetch(cython.address(truth.size[truth_rows[later], 0]))
            later = order[min(position + 2, order.shape[0] - 1)]
            for line in range(USUAL_LINES):
                prefetch(predictions.first_byte(prediction_rows[later]) + CACHE_LINE * line)
                prefetch(truth.first_byte(truth_rows[later]) + CACHE_LINE * line)

            pair: i64 = order[position]
            row: i64 = prediction_rows[pair]
            truth_row: i64 = truth_rows[pair]
            area: f64 = predictions.areas[row]
            most: f64 = min(area, box_intersection(predictions, row, truth, truth_row))
            truth_area: f64 = held_area if truth_row == held_row else truth.areas[truth_row]
            if isnan(truth_area):
                truth_area = most  # the area that would give the highest overlap
            if (
                most == 0
                or overlap_ratio(min(most, truth_area), area, truth_area, is_region[truth_row]) < floor
            ):
                continue
            if truth_row != held_row:
                stack.clear(truth.size[truth_row, 0], truth.size[truth_row, 1])
                truth.push(stack, truth_row)
                held_row, held_end, held_area = truth_row, stack.end, stack.count_pixels(0, stack.end)
                boundary_end = held_end
            stack.end = boundary_end
            predictions.push(stack, row)
            shared: i64 = stack.intersection(0, held_end, boundary_end, stack.end)
            overlaps[pair] = overlap_ratio(shared, area, held_area, is_region[truth_row])
            if not (boundary_ratio and shared) or is_region[truth_row]:
                continue
            if overlaps[pair] < floor:
                overlaps[pair] = 0
                continue
            if boundary_end == held_end:
                stack.end = held_end
                push_boundary(stack, 0, boundary_ratio)
                boundary_end, boundary_area = stack.end, stack.count_pixels(held_end, stack.end)
                predictions.push(stack, row)
            start: i64 = stack.end
            push_boundary(stack, boundary_end, boundary_ratio)
            shared = stack.intersection(held_end, boundary_end, start, stack.end)
            area = stack.count_pixels(start, stack.end)
            overlaps[pair] = min(overlaps[pair], overlap_ratio(shared, area, boundary_area, False))
