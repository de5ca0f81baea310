"""Reads masks of every kind into flips, and measures, joins and intersects them there.

A mask's flips are the positions, counted down each column in turn, at which its value changes from
that of the pixel before; it starts at 0. The pixel count closes the list. So flips 0 and 1 bound the
first stretch of pixels inside the mask, flips 2 and 3 the second, and so on.
"""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    BytePointer,
    F64s,
    I32Rows,
    I32s,
    I64Rows,
    I64s,
    MutF64Rows,
    MutF64s,
    MutI64s,
    MutU8s,
    U8s,
    f64,
    i64,
    u64,
)
from cython.cimports.libc.math import NAN, fabs, isnan
from cython.cimports.libc.string import memset

from apmeter.data.masks import MaskKind, Masks

POLYGONS = cython.declare(i64, MaskKind.POLYGONS)
TEXT = cython.declare(i64, MaskKind.TEXT)

# Compressed RLE, as data/bitmap_kernel.py writes it.
FIRST_CHARACTER = cython.declare(cython.const[u64], 48)
GROUP_BITS = cython.declare(cython.const[i64], 5)
GROUP_MASK = cython.declare(cython.const[u64], 0x1F)
SIGN_BIT = cython.declare(cython.const[i64], 0x10)
MORE_BIT = cython.declare(cython.const[u64], 0x20)
MOST_BITS = cython.declare(cython.const[i64], 40)
PLAIN_RUNS = cython.declare(cython.const[i64], 3)

# COCO draws outlines on a grid five times finer than the pixels. A pixel's centre lies between its
# steps 2 and 3.
FINE = cython.declare(cython.const[i64], 5)
BEFORE_CENTRE = cython.declare(cython.const[i64], 2)

FARTHEST_POINT = cython.declare(cython.const[f64], 1e7)
MOST_CROSSINGS = cython.declare(cython.const[i64], 5_000_000)

SOUND = cython.declare(cython.const[i64], 0)
BAD_TEXT = cython.declare(cython.const[i64], 1)
BAD_RUN = cython.declare(cython.const[i64], 2)
UNFILLED = cython.declare(cython.const[i64], 3)
BAD_POINT = cython.declare(cython.const[i64], 4)
LONG_OUTLINE = cython.declare(cython.const[i64], 5)
LOOSE_POINTS = cython.declare(cython.const[i64], 6)
FAULTS = {
    BAD_TEXT: "the RLE's counts are corrupt: they are not COCO's compressed text. Encode the mask again",
    BAD_RUN: "the RLE has a run that is negative, not a whole number, or longer than the mask. "
    "Encode the mask again",
    UNFILLED: "the RLE's runs don't add up to its height times its width. Encode the mask again",
    BAD_POINT: f"a polygon has a coordinate that is NaN or beyond the limit of ±{FARTHEST_POINT:,.0f} pixels",
    LONG_OUTLINE: f"the polygons cross columns of pixels more than {MOST_CROSSINGS:,} times, the limit",
    LOOSE_POINTS: "the polygon is a list of [x, y] points. Write it as [[x, y, x, y, ...]]",
}


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def distance(one: i64, other: i64) -> i64:
    return max(one - other, other - one)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def on_fine_grid(coordinate: f64) -> i64:
    return cython.cast(i64, FINE * coordinate + 0.5)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def pixels_before(step: i64, count: i64) -> i64:
    """How many of `count` pixels have their centre before this step of the fine grid."""
    return min(max(step + BEFORE_CENTRE, 0) // FINE, count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def along(start: i64, slope: f64, steps: i64) -> i64:
    """A line's other coordinate after some steps along its longer axis."""
    return cython.cast(i64, start + slope * steps + 0.5)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def steps_before_crossing(x: i64, slope: f64, length: i64, centre: i64) -> i64:
    """The last step of a steep line from x that is still on its own side of the gap after `centre`."""
    rightwards: cython.bint = slope > 0
    steps: i64 = max(0, min(cython.cast(i64, (centre + 0.5 - x) / slope), length - 1))
    # The line's own rounding decides, and can differ from the estimate's.
    while steps > 0 and (along(x, slope, steps) > centre) == rightwards:
        steps -= 1
    while steps < length - 1 and (along(x, slope, steps + 1) > centre) != rightwards:
        steps += 1
    return steps


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def overlap_ratio(shared: f64, predicted_area: f64, truth_area: f64, is_region: cython.bint) -> f64:
    if shared <= 0:
        return 0
    return shared / (predicted_area if is_region else predicted_area + truth_area - shared)


@cython.final
@cython.cclass
class FlipStack:
    """A stack of masks. A mask is named by the place of its first flip; the top one ends at `end`."""

    flips: MutI64s
    end = cython.declare(i64, visibility="public")
    # What `bound` or `trace` last found. The right and bottom sides are outside the shape.
    left: i64
    top: i64
    right: i64
    bottom: i64
    area: i64
    crossings: i64

    def __init__(self, capacity: i64 = 1024) -> None:
        self.flips = np.empty(capacity, np.int64)

    # Python's side. `push` methods give 0, or a key of FAULTS.

    def push_text(self, counts: bytes, pixels: i64) -> int:
        return self.read_text(counts, len(counts), pixels)

    def push_runs(self, runs: F64s, pixels: i64) -> int:
        return self.read_runs(runs, 0, runs.shape[0], pixels)

    def push_polygon(self, points: F64s, height: i64, width: i64) -> int:
        self.start_tracing(height, width)
        fault: i64 = self.trace(points, 0, points.shape[0], height, width)
        return fault or self.draw(points, 0, points.shape[0], height, width)

    def join_top_two(self, first: i64, second: i64, intersect: cython.bint) -> None:
        self.join(first, second, intersect)

    def pop_flips(self) -> MutI64s:
        """The only mask's flips, good until the next push."""
        end, self.end = self.end, 0
        return self.flips[:end]

    def pop_area(self) -> int:
        end, self.end = self.end, 0
        return self.count_pixels(0, end)

    def pop_box(self, height: i64) -> tuple[int, int, int, int]:
        """The only mask's left, top, width and height."""
        self.bound(0, self.end, height)
        self.end = 0
        return self.left, self.top, self.right - self.left, self.bottom - self.top

    def pop_into(self, pixels: MutU8s, first_pixel: i64) -> None:
        """Set the only mask's pixels to 1 in a flat array."""
        if not 0 <= first_pixel <= pixels.shape[0] - self.flips[self.end - 1]:
            raise ValueError("The mask doesn't fit in the array.")
        index: i64
        for index in range(0, self.end - 1, 2):
            length: i64 = self.flips[index + 1] - self.flips[index]
            if length:
                memset(cython.address(pixels[first_pixel + self.flips[index]]), 1, length)
        self.end = 0

    def overlap_table(self, starts: I64s, height: i64, is_region: U8s, table: MutF64Rows) -> None:
        """Fill the table for the masks at `starts`: one for each of its rows, then one for each column."""
        rows: i64 = table.shape[0]
        extents: MutF64Rows = np.empty((rows + table.shape[1], 5))
        mask: i64
        row: i64
        with cython.nogil:
            for mask in range(extents.shape[0]):
                self.bound(starts[mask], starts[mask + 1], height)
                self.note_box(extents, mask)
                extents[mask, 4] = self.area
            for row in range(rows):
                for mask in range(rows, extents.shape[0]):
                    shared: i64 = 0
                    if box_intersection(extents, row, extents, mask) > 0:
                        shared = self.intersection(
                            starts[row], starts[row + 1], starts[mask], starts[mask + 1]
                        )
                    table[row, mask - rows] = overlap_ratio(
                        shared, extents[row, 4], extents[mask, 4], is_region[mask - rows]
                    )

    # Reading

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def reserve(self, count: i64) -> i64:
        if self.end + count > self.flips.shape[0]:
            with cython.gil:
                larger = np.empty(2 * self.end + count + count // 2, np.int64)
                larger[: self.end] = np.asarray(self.flips)[: self.end]
                self.flips = larger
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def read_text(self, text: BytePointer, length: i64, pixels: i64) -> i64:
        self.reserve(length + 1)
        end: i64 = self.end
        first_difference: i64 = end + PLAIN_RUNS
        position: i64 = 0
        filled: i64 = 0
        last_run: i64 = 0
        run_before: i64 = 0
        while position < length:
            group: u64 = text[position] - FIRST_CHARACTER
            position += 1
            run: i64 = 0
            shift: i64 = 0
            while group >= MORE_BIT:
                if group >= 2 * MORE_BIT or position == length or shift == MOST_BITS:
                    return BAD_TEXT
                run |= (group & GROUP_MASK) << shift
                shift += GROUP_BITS
                group = text[position] - FIRST_CHARACTER
                position += 1
            run += cython.cast(i64, ((group ^ SIGN_BIT) - SIGN_BIT) << shift)
            if end >= first_difference:
                run += run_before
            filled += run
            if run < 0 or filled > pixels:
                return BAD_RUN if run < 0 else UNFILLED
            run_before, last_run = last_run, run
            self.flips[end] = filled
            end += 1
        return self.close(end, filled, pixels)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def read_runs(self, runs: F64s, start: i64, stop: i64, pixels: i64) -> i64:
        self.reserve(stop - start + 1)
        filled: i64 = 0
        index: i64
        for index in range(start, stop):
            if not 0 <= runs[index] <= pixels or cython.cast(i64, runs[index]) != runs[index]:
                return BAD_RUN
            filled += cython.cast(i64, runs[index])
            if filled > pixels:
                return UNFILLED
            self.flips[self.end + index - start] = filled
        return self.close(self.end + stop - start, filled, pixels)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def close(self, end: i64, filled: i64, pixels: i64) -> i64:
        """Accept the flips up to `end` as a mask if they fill it. Even one of no pixels has a flip."""
        if filled != pixels:
            return UNFILLED
        self.end = max(end, self.end + 1)
        self.flips[self.end - 1] = pixels
        return SOUND

    # Polygons

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def start_tracing(self, height: i64, width: i64) -> i64:
        self.left, self.top, self.right, self.bottom, self.crossings = width, height, 0, 0, 0
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def trace(self, points: F64s, start: i64, stop: i64, height: i64, width: i64) -> i64:
        """Check a polygon, widen the box to hold it, and count its crossings of the columns' centres."""
        stop -= (stop - start) & 1
        if start == stop:
            return SOUND
        low_x: f64 = points[start]
        high_x: f64 = low_x
        low_y: f64 = points[start + 1]
        high_y: f64 = low_y
        previous: i64 = 0
        index: i64
        for index in range(start, stop, 2):
            x: f64 = points[index]
            y: f64 = points[index + 1]
            if not (fabs(x) <= FARTHEST_POINT and fabs(y) <= FARTHEST_POINT):
                return BAD_POINT
            low_x, high_x, low_y, high_y = min(low_x, x), max(high_x, x), min(low_y, y), max(high_y, y)
            column: i64 = pixels_before(on_fine_grid(x), width)
            if index > start:
                self.crossings += distance(column, previous)
            previous = column
        self.crossings += distance(pixels_before(on_fine_grid(points[start]), width), previous)
        self.left = min(self.left, pixels_before(on_fine_grid(low_x), width))
        self.right = max(self.right, pixels_before(on_fine_grid(high_x), width))
        self.top = min(self.top, pixels_before(on_fine_grid(low_y), height))
        self.bottom = max(self.bottom, pixels_before(on_fine_grid(high_y), height))
        return LONG_OUTLINE if self.crossings > MOST_CROSSINGS else SOUND

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def draw(self, points: F64s, start: i64, stop: i64, height: i64, width: i64) -> i64:
        """Push the polygon that was just traced, alone. Each crossing of its outline is a flip."""
        stop -= (stop - start) & 1
        columns: i64 = max(self.right - self.left, 0)
        self.reserve(self.crossings + columns + 2)
        # A counting sort by column. The next free place of column c is kept in flips[places + c].
        places: i64 = self.end + self.crossings + 1 - self.left
        column: i64
        index: i64
        following: i64
        for column in range(self.left, self.left + columns + 1):
            self.flips[places + column] = 0
        for index in range(start, stop, 2):
            following = index + 2 if index + 2 < stop else start
            one: i64 = pixels_before(on_fine_grid(points[index]), width)
            other: i64 = pixels_before(on_fine_grid(points[following]), width)
            self.flips[places + min(one, other)] += 1
            self.flips[places + max(one, other)] -= 1
        place: i64 = self.end
        edges: i64 = 0
        for column in range(self.left, self.right):
            edges += self.flips[places + column]
            self.flips[places + column] = place
            place += edges

        for index in range(start, stop, 2):
            following = index + 2 if index + 2 < stop else start
            self.draw_edge(
                on_fine_grid(points[index]),
                on_fine_grid(points[index + 1]),
                on_fine_grid(points[following]),
                on_fine_grid(points[following + 1]),
                places,
                height,
                width,
            )
        place = self.end
        for column in range(self.left, self.right):
            self.sort(place, self.flips[places + column])
            place = self.flips[places + column]
        return self.cancel_repeats(place, height * width)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def draw_edge(self, x: i64, y: i64, to_x: i64, to_y: i64, places: i64, height: i64, width: i64) -> i64:
        first: i64 = pixels_before(min(x, to_x), width)
        stop: i64 = pixels_before(max(x, to_x), width)
        if first == stop:
            return 0
        is_steep: cython.bint = distance(y, to_y) > distance(x, to_x)
        if (y > to_y) if is_steep else (x > to_x):
            x, y, to_x, to_y = to_x, to_y, x, y
        across: f64 = to_x - x
        down: f64 = to_y - y
        slope: f64 = across / down if is_steep else down / across
        column: i64
        level: i64
        for column in range(first, stop):
            # Of the line's two points beside the column's centre, the upper one counts.
            centre: i64 = column * FINE + BEFORE_CENTRE
            if is_steep:
                level = y + steps_before_crossing(x, slope, to_y - y, centre)
            else:
                level = along(y, slope, centre - x + (1 if slope < 0 else 0))
            place: i64 = self.flips[places + column]
            self.flips[places + column] = place + 1
            self.flips[place] = column * height + pixels_before(level, height)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def sort(self, start: i64, stop: i64) -> i64:
        """Shell's sort, for one column's crossings. There are mostly two."""
        if stop - start == 2:
            one: i64 = self.flips[start]
            other: i64 = self.flips[start + 1]
            self.flips[start], self.flips[start + 1] = min(one, other), max(one, other)
            return 0
        gap: i64 = 1
        while 9 * gap < stop - start:
            gap = 3 * gap + 1
        index: i64
        while gap:
            for index in range(start + gap, stop):
                flip: i64 = self.flips[index]
                place: i64 = index
                while place >= start + gap and self.flips[place - gap] > flip:
                    self.flips[place] = self.flips[place - gap]
                    place -= gap
                self.flips[place] = flip
            gap //= 3
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def cancel_repeats(self, stop: i64, pixels: i64) -> i64:
        """Make a mask of the sorted flips from `end` to `stop`. Two at one position are none."""
        end: i64 = self.end
        index: i64
        for index in range(self.end, stop):
            flip: i64 = self.flips[index]
            if end > self.end and self.flips[end - 1] == flip:
                end -= 1
            elif flip < pixels:
                self.flips[end] = flip
                end += 1
        return self.close(end + 1, pixels, pixels)

    # Measuring and joining

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def count_pixels(self, start: i64, stop: i64) -> i64:
        area: i64 = 0
        index: i64
        for index in range(start, stop - 1, 2):
            area += self.flips[index + 1] - self.flips[index]
        return area

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def bound(self, start: i64, stop: i64, height: i64) -> i64:
        """Find a mask's area and box. An empty mask's box is all 0."""
        while start < stop - 1 and self.flips[start] == self.flips[start + 1]:
            start += 2
        if start >= stop - 1:
            self.left = self.top = self.right = self.bottom = self.area = 0
            return 0
        self.left = self.flips[start] // height
        column_start: i64 = self.left * height
        top: i64 = height
        bottom: i64 = 0
        area: i64 = 0
        last: i64 = 0
        index: i64
        for index in range(start, stop - 1, 2):
            first: i64 = self.flips[index]
            if first == self.flips[index + 1]:
                continue
            last = self.flips[index + 1]
            # A stretch is mostly in the same column or the next, which takes no division.
            column_start += height if first - column_start >= height else 0
            if first - column_start >= height:
                column_start = first - first % height
            top, bottom = min(top, first - column_start), max(bottom, last - column_start)
            area += last - first
        self.top, self.bottom = (0 if bottom > height else top), min(bottom, height)
        self.right, self.area = (last - 1) // height + 1, area
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def note_box(self, boxes: MutF64Rows, row: i64) -> i64:
        boxes[row, 0], boxes[row, 1] = min(self.left, self.right), min(self.top, self.bottom)
        boxes[row, 2], boxes[row, 3] = self.right, self.bottom
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def intersection(self, one: i64, one_stop: i64, other: i64, other_stop: i64) -> i64:
        shared: i64 = 0
        while one < one_stop - 1 and other < other_stop - 1:
            one_end: i64 = self.flips[one + 1]
            other_end: i64 = self.flips[other + 1]
            shared += max(0, min(one_end, other_end) - max(self.flips[one], self.flips[other]))
            one += 2 * cython.cast(i64, one_end <= other_end)
            other += 2 * cython.cast(i64, other_end <= one_end)
        return shared

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def join(self, first: i64, second: i64, intersect: cython.bint) -> i64:
        """Replace the top two masks, which have one size, by their union or intersection."""
        self.reserve(self.end - first)
        pixels: i64 = self.flips[self.end - 1]
        one: i64 = first
        other: i64 = second
        end: i64 = self.end
        while True:
            position: i64 = min(self.flips[one], self.flips[other])
            if position == pixels:
                break
            while self.flips[one] == position:
                one += 1
            while self.flips[other] == position:
                other += 1
            # Past an odd number of flips is inside.
            inside: i64 = (one - first) & (other - second) if intersect else (one - first) | (other - second)
            self.flips[end] = position
            end += (inside ^ (end - self.end)) & 1
        index: i64
        for index in range(end - self.end):
            self.flips[first + index] = self.flips[self.end + index]
        end, self.end = first + end - self.end, first
        return self.close(end + 1, pixels, pixels)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1)
def box_intersection(boxes: MutF64Rows, row: i64, other_boxes: MutF64Rows, other: i64) -> f64:
    width: f64 = min(boxes[row, 2], other_boxes[other, 2]) - max(boxes[row, 0], other_boxes[other, 0])
    height: f64 = min(boxes[row, 3], other_boxes[other, 3]) - max(boxes[row, 1], other_boxes[other, 1])
    return max(width, 0) * max(height, 0)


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
        fault: i64 = SOUND
        row: i64 = start
        with cython.nogil:
            for row in range(start, stop):
                stack.end = 0
                if self.kind[row] == POLYGONS:
                    fault = self.trace(stack, row)
                if fault == SOUND and (self.kind[row] != POLYGONS or needs_area[row]):
                    fault = self.push(stack, row)
                if fault != SOUND:
                    break
                if stack.end:
                    stack.bound(0, stack.end, self.size[row, 0])
                stack.note_box(self.boxes, row)
                self.areas[row] = stack.area if stack.end else NAN
        return None if fault == SOUND else (row, fault)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def trace(self, stack: FlipStack, row: i64) -> i64:
        height: i64 = self.size[row, 0]
        width: i64 = self.size[row, 1]
        stack.start_tracing(height, width)
        is_loose: cython.bint = self.span[row, 1] - self.span[row, 0] >= 3
        part: i64
        for part in range(self.span[row, 0], self.span[row, 1]):
            start: i64 = self.part_offsets[part]
            stop: i64 = self.part_offsets[part + 1]
            fault: i64 = stack.trace(self.numbers, start, stop, height, width)
            if fault != SOUND:
                return fault
            is_loose = is_loose and stop - start == 2
        return LOOSE_POINTS if is_loose else SOUND

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def push(self, stack: FlipStack, row: i64) -> i64:
        start: i64 = self.span[row, 0]
        stop: i64 = self.span[row, 1]
        height: i64 = self.size[row, 0]
        width: i64 = self.size[row, 1]
        if self.kind[row] == POLYGONS:
            return self.push_parts(stack, start, stop, height, width)
        if self.kind[row] == TEXT and start < stop:
            return stack.read_text(cython.address(self.text[start]), stop - start, height * width)
        if start < stop:
            start, stop = self.part_offsets[start], self.part_offsets[stop]
        return stack.read_runs(self.numbers, start, stop, height * width)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def push_parts(self, stack: FlipStack, first: i64, stop: i64, height: i64, width: i64) -> i64:
        """Push the union of some checked polygons. Joining by halves keeps thousands of parts quick."""
        if stop - first > 1:
            one: i64 = stack.end
            self.push_parts(stack, first, (first + stop) // 2, height, width)
            other: i64 = stack.end
            self.push_parts(stack, (first + stop) // 2, stop, height, width)
            return stack.join(one, other, False)
        low: i64 = self.part_offsets[first] if first < stop else 0
        high: i64 = self.part_offsets[stop] if first < stop else 0
        stack.start_tracing(height, width)
        stack.trace(self.numbers, low, high, height, width)
        return stack.draw(self.numbers, low, high, height, width)


def measure_pairs(
    predictions: MaskColumn,
    truth: MaskColumn,
    prediction_rows: I32s,
    truth_rows: I32s,
    order: I64s,
    is_region: U8s,
    floor: f64,
    overlaps: MutF64s,
) -> None:
    """Give each pair of surveyed masks its overlap, unless bounds show that to be under `floor`.

    `order` lists the pairs by truth row, so that each truth mask is read at most once.
    """
    stack: FlipStack = FlipStack()
    held_row: i64 = -1
    held_end: i64 = 0
    held_area: f64 = 0
    position: i64
    with cython.nogil:
        for position in range(order.shape[0]):
            pair: i64 = order[position]
            row: i64 = prediction_rows[pair]
            truth_row: i64 = truth_rows[pair]
            area: f64 = predictions.areas[row]
            most: f64 = min(area, box_intersection(predictions.boxes, row, truth.boxes, truth_row))
            truth_area: f64 = held_area if truth_row == held_row else truth.areas[truth_row]
            if isnan(truth_area):
                truth_area = most  # the area that would give the highest overlap
            if (
                most == 0
                or overlap_ratio(min(most, truth_area), area, truth_area, is_region[truth_row]) < floor
            ):
                continue
            if truth_row != held_row:
                stack.end = 0
                truth.push(stack, truth_row)
                held_row, held_end, held_area = truth_row, stack.end, stack.count_pixels(0, stack.end)
            stack.end = held_end
            predictions.push(stack, row)
            shared: i64 = stack.intersection(0, held_end, held_end, stack.end)
            overlaps[pair] = overlap_ratio(shared, area, held_area, is_region[truth_row])
