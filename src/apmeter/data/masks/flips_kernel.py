"""Masks as flips: reading them from RLEs and polygons, writing, measuring and joining them.

A mask's flips are the positions, counted down each column in turn, at which its value changes from
that of the pixel before; it starts at 0. The pixel count closes the list. So flips 0 and 1 bound the
first stretch of pixels inside the mask, and an RLE's runs are the differences between flips.
"""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import BytePointer, F64s, I64s, MutI64s, MutU8s, f64, i64, u64
from cython.cimports.libc.math import fabs

# A compressed run is written five bits at a time, lowest first, each group as one character.
FIRST_CHARACTER = cython.declare(cython.const[i64], 48)
GROUP_BITS = cython.declare(cython.const[i64], 5)
GROUP_MASK = cython.declare(cython.const[i64], 0x1F)
SIGN_BIT = cython.declare(cython.const[i64], 0x10)
MORE_BIT = cython.declare(cython.const[i64], 0x20)
MOST_GROUPS = cython.declare(cython.const[i64], 9)
PLAIN_RUNS = cython.declare(cython.const[i64], 3)  # later runs are differences from the last but one
LONGEST_STRETCH = cython.declare(cython.const[i64], 1 << 20)  # no sum of so few runs overflows

# The value of each character that is a whole run. Any other character makes a run negative.
_SHORT_VALUES = np.full(256, -(1 << 62), np.int64)
_SHORT_VALUES[FIRST_CHARACTER : FIRST_CHARACTER + MORE_BIT] = (np.arange(MORE_BIT) ^ SIGN_BIT) - SIGN_BIT
SHORT_VALUES = cython.declare(I64s, _SHORT_VALUES)

FIRST_CAPACITY = cython.declare(cython.const[i64], 4096)
SPARE_CAPACITY = cython.declare(cython.const[i64], 1 << 16)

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
    return min(cython.cast(i64, cython.cast(u64, max(step + BEFORE_CENTRE, 0)) // FINE), count)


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
def steps_before_crossing(x: i64, slope: f64, length: i64, centre: i64, estimate: f64) -> i64:
    """The last step of a steep line from x that is still on its own side of the gap after `centre`."""
    rightwards: cython.bint = slope > 0
    steps: i64 = max(0, min(cython.cast(i64, estimate), length - 1))
    # The line's own rounding decides, and can differ from the estimate's.
    while steps > 0 and (along(x, slope, steps) > centre) == rightwards:
        steps -= 1
    while steps < length - 1 and (along(x, slope, steps + 1) > centre) != rightwards:
        steps += 1
    return steps


def overlap_ratio(shared: f64, predicted_area: f64, truth_area: f64, is_region: i64) -> f64:
    if shared <= 0:
        return 0
    return shared / (predicted_area if is_region else predicted_area + truth_area - shared)


class FlipStack:
    """A stack of masks of one size. A mask is known by the place of its first flip.

    `push` and `check` methods give 0, or a key of FAULTS.
    """

    def __init__(self) -> None:
        self.flips: MutI64s = np.empty(FIRST_CAPACITY, np.int64)
        self.text: MutU8s = np.empty(FIRST_CAPACITY, np.uint8)
        self.end = self.height = self.width = 0
        # What `bound` or `trace` last found. The right and bottom sides are outside the shape.
        self.left = self.top = self.right = self.bottom = self.area = self.crossings = 0

    def clear(self, height: i64, width: i64) -> i64:
        self.end, self.height, self.width = 0, height, width
        return 0

    def reserve(self, count: i64) -> i64:
        """Make room for `count` flips past the end."""
        return self.grow(count) if self.end + count > self.flips.shape[0] else 0

    def grow(self, count: i64) -> i64:
        # Apart from `reserve`, since a function with a GIL block takes the GIL on every call.
        with cython.gil:
            larger = np.empty(2 * self.end + count + count // 2, np.int64)
            larger[: self.end] = np.asarray(self.flips)[: self.end]
            self.flips = larger
        return 0

    def close(self, end: i64, filled: i64) -> i64:
        """Accept the flips up to `end` as a mask if they fill it. Even one of no pixels has a flip."""
        if filled != self.height * self.width:
            return UNFILLED
        self.end = max(end, self.end + 1)
        self.flips[self.end - 1] = filled
        return SOUND

    # RLEs

    def push_text(self, text: BytePointer, length: i64) -> i64:
        self.reserve(length + 1)
        pixels: i64 = self.height * self.width
        end: i64 = self.end
        first_difference: i64 = end + PLAIN_RUNS
        position: i64 = 0
        filled: i64 = 0
        last_run: i64 = 0
        run_before: i64 = 0
        while position < length:
            run: i64 = 0
            shift: i64 = 0
            group: i64 = MORE_BIT
            while group & MORE_BIT:
                if position == length or shift == MOST_GROUPS * GROUP_BITS:
                    return BAD_TEXT
                group = text[position] - FIRST_CHARACTER
                if group & ~(MORE_BIT | GROUP_MASK):
                    return BAD_TEXT
                run |= (group & GROUP_MASK) << shift
                shift += GROUP_BITS
                position += 1
            run -= (group & SIGN_BIT) << (shift - GROUP_BITS + 1)
            if end >= first_difference:
                run += run_before
            filled += run
            if run < 0 or filled > pixels:
                return BAD_RUN if run < 0 else UNFILLED
            run_before, last_run = last_run, run
            self.flips[end] = filled
            end += 1
            if end < first_difference:
                continue

            # Most runs are one character. Take those two at a time.
            stop: i64 = min(length - 1, position + LONGEST_STRETCH)
            while position < stop:
                run = run_before + SHORT_VALUES[text[position]]
                next_run: i64 = last_run + SHORT_VALUES[text[position + 1]]
                if (run | next_run) < 0:
                    break
                run_before, last_run = run, next_run
                self.flips[end] = filled + run
                filled += run + next_run
                self.flips[end + 1] = filled
                end += 2
                position += 2
        return self.close(end, filled)

    def push_runs(self, runs: F64s, start: i64, stop: i64) -> i64:
        self.reserve(stop - start + 1)
        pixels: i64 = self.height * self.width
        filled: i64 = 0
        index: i64
        for index in range(start, stop):
            if not 0 <= runs[index] <= pixels or cython.cast(i64, runs[index]) != runs[index]:
                return BAD_RUN
            filled += cython.cast(i64, runs[index])
            if filled > pixels:
                return UNFILLED
            self.flips[self.end + index - start] = filled
        return self.close(self.end + stop - start, filled)

    def as_text(self) -> bytes:
        """The compressed counts of the only mask."""
        if self.end * MOST_GROUPS > self.text.shape[0]:
            self.text = np.empty(self.end * MOST_GROUPS, np.uint8)
        length: i64 = 0
        last_run: i64 = 0
        run_before: i64 = 0
        index: i64
        for index in range(self.end):
            run: i64 = self.flips[index] - (self.flips[index - 1] if index else 0)
            value: i64 = run if index < PLAIN_RUNS else run - run_before
            run_before, last_run = last_run, run
            while not -SIGN_BIT <= value < SIGN_BIT:
                self.text[length] = FIRST_CHARACTER + (value & GROUP_MASK | MORE_BIT)
                value >>= GROUP_BITS
                length += 1
            self.text[length] = FIRST_CHARACTER + (value & GROUP_MASK)
            length += 1
        text: bytes = cython.address(self.text[0])[:length]
        return text

    # Polygons. Part p is `points[offsets[p]:offsets[p + 1]]`; an odd last number is left out.

    def check_polygons(self, points: F64s, offsets: I64s, first: i64, stop: i64) -> i64:
        """Check a mask's parts without drawing them, and find a box that holds them."""
        self.start_tracing()
        is_loose: cython.bint = stop - first >= 3
        part: i64
        for part in range(first, stop):
            fault: i64 = self.trace(points, offsets[part], offsets[part + 1])
            if fault != SOUND:
                return fault
            is_loose = is_loose and offsets[part + 1] - offsets[part] == 2
        return LOOSE_POINTS if is_loose else SOUND

    def push_polygons(self, points: F64s, offsets: I64s, first: i64, stop: i64) -> i64:
        """Push the union of checked parts. Joining by halves keeps thousands of them quick."""
        if stop == first:
            return self.push_polygon(points, 0, 0)
        if stop == first + 1:
            return self.push_polygon(points, offsets[first], offsets[stop])
        one: i64 = self.end
        self.push_polygons(points, offsets, first, (first + stop) // 2)
        other: i64 = self.end
        self.push_polygons(points, offsets, (first + stop) // 2, stop)
        return self.join(one, other, False)

    def push_polygon(self, points: F64s, start: i64, stop: i64) -> i64:
        """Each crossing of the outline with a column's centre is a flip. A counting sort orders them."""
        stop -= (stop - start) & 1
        self.start_tracing()
        fault: i64 = self.trace(points, start, stop)
        if fault != SOUND:
            return fault
        self.left = min(self.left, self.right)
        self.reserve(self.crossings + self.right - self.left + 2)
        places: i64 = self.plan_columns(points, start, stop) - self.left
        if start < stop:
            x: i64 = on_fine_grid(points[stop - 2])
            y: i64 = on_fine_grid(points[stop - 1])
            index: i64
            for index in range(start, stop, 2):
                to_x: i64 = on_fine_grid(points[index])
                to_y: i64 = on_fine_grid(points[index + 1])
                self.draw_edge(x, y, to_x, to_y, places)
                x, y = to_x, to_y
        return self.gather_columns(places)

    def start_tracing(self) -> i64:
        self.left, self.top, self.right, self.bottom, self.crossings = self.width, self.height, 0, 0, 0
        return 0

    def trace(self, points: F64s, start: i64, stop: i64) -> i64:
        """Check a polygon, widen the box to hold it, and count its crossings of the columns' centres."""
        stop -= (stop - start) & 1
        index: i64
        for index in range(start, stop):
            if not fabs(points[index]) <= FARTHEST_POINT:
                return BAD_POINT
        if start == stop:
            return SOUND
        previous: i64 = pixels_before(on_fine_grid(points[stop - 2]), self.width)
        for index in range(start, stop, 2):
            column: i64 = pixels_before(on_fine_grid(points[index]), self.width)
            row: i64 = pixels_before(on_fine_grid(points[index + 1]), self.height)
            self.left, self.right = min(self.left, column), max(self.right, column)
            self.top, self.bottom = min(self.top, row), max(self.bottom, row)
            self.crossings += distance(column, previous)
            previous = column
        return LONG_OUTLINE if self.crossings > MOST_CROSSINGS else SOUND

    def plan_columns(self, points: F64s, start: i64, stop: i64) -> i64:
        """List where each column's crossings will begin, past the room for them all, and say where."""
        plan: i64 = self.end + self.crossings + 1
        columns: i64 = self.right - self.left
        index: i64
        for index in range(plan, plan + columns + 1):
            self.flips[index] = 0
        if start < stop:
            previous: i64 = pixels_before(on_fine_grid(points[stop - 2]), self.width) - self.left
            for index in range(start, stop, 2):
                column: i64 = pixels_before(on_fine_grid(points[index]), self.width) - self.left
                self.flips[plan + min(previous, column)] += 1
                self.flips[plan + max(previous, column)] -= 1
                previous = column
        place: i64 = self.end
        edges: i64 = 0
        for index in range(plan, plan + columns):
            edges += self.flips[index]
            self.flips[index] = place
            place += edges
        return plan

    def draw_edge(self, x: i64, y: i64, to_x: i64, to_y: i64, places: i64) -> i64:
        """Put an edge's crossings in their columns. Column c's next free place is `flips[places + c]`."""
        height: i64 = self.height
        first: i64 = pixels_before(min(x, to_x), self.width)
        stop: i64 = pixels_before(max(x, to_x), self.width)
        if first == stop:
            return 0
        is_steep: cython.bint = distance(y, to_y) > distance(x, to_x)
        if (y > to_y) if is_steep else (x > to_x):
            x, y, to_x, to_y = to_x, to_y, x, y
        across: f64 = to_x - x
        down: f64 = to_y - y
        gradient: f64 = down / across
        drift: f64 = across / down if is_steep else 0
        column: i64
        level: i64
        for column in range(first, stop):
            # Of the line's two points beside the column's centre, the upper one counts.
            centre: i64 = column * FINE + BEFORE_CENTRE
            if is_steep:
                level = y + steps_before_crossing(x, drift, to_y - y, centre, (centre - x + 0.5) * gradient)
            else:
                level = along(y, gradient, centre - x + (to_y < y))
            place: i64 = self.flips[places + column]
            self.flips[places + column] = place + 1
            self.flips[place] = column * height + pixels_before(level, height)
        return 0

    def gather_columns(self, places: i64) -> i64:
        """Make a mask of the crossings. Two flips at one position are none."""
        bottom: i64 = self.end
        start: i64 = bottom
        end: i64 = bottom
        last: i64 = -1
        column: i64
        index: i64
        for column in range(self.left, self.right):
            stop: i64 = self.flips[places + column]
            if stop - start == 2:
                upper: i64 = min(self.flips[start], self.flips[start + 1])
                lower: i64 = max(self.flips[start], self.flips[start + 1])
                if last < upper < lower:  # the usual column
                    self.flips[end], self.flips[end + 1], last = upper, lower, lower
                    start, end = stop, end + 2
                    continue
            self.sort(start, stop)
            for index in range(start, stop):
                if self.flips[index] == last:
                    end -= 1
                    last = self.flips[end - 1] if end > bottom else -1
                else:
                    last = self.flips[index]
                    self.flips[end] = last
                    end += 1
            start = stop
        pixels: i64 = self.height * self.width
        return self.close(end if last == pixels else end + 1, pixels)

    def sort(self, start: i64, stop: i64) -> i64:
        """Shell's sort, which is an insertion sort for the few crossings that most columns have."""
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

    # Measuring and joining

    def count_pixels(self, start: i64, stop: i64) -> i64:
        area: i64 = 0
        index: i64
        for index in range(start, stop - 1, 2):
            area += self.flips[index + 1] - self.flips[index]
        return area

    def bound(self, start: i64, stop: i64) -> i64:
        """Find a mask's area and box. An empty mask's box is all 0."""
        while start < stop - 1 and self.flips[start] == self.flips[start + 1]:
            start += 2
        if start >= stop - 1:
            self.left = self.top = self.right = self.bottom = self.area = 0
            return 0
        height: i64 = self.height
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
            # A stretch is mostly in the next column or the same one, which takes no division.
            column_start += height
            if cython.cast(u64, first - column_start) >= cython.cast(u64, height):
                column_start = column_start - height if first < column_start else first - first % height
            top, bottom = min(top, first - column_start), max(bottom, last - column_start)
            area += last - first
        self.top, self.bottom = (0 if bottom > height else top), min(bottom, height)
        self.right, self.area = (last - 1) // height + 1, area
        return 0

    def intersection(self, one: i64, one_stop: i64, other: i64, other_stop: i64) -> i64:
        shared: i64 = 0
        while one < one_stop - 1 and other < other_stop - 1:
            start: i64 = max(self.flips[one], self.flips[other])
            if self.flips[one + 1] < self.flips[other + 1]:
                shared += max(0, self.flips[one + 1] - start)
                one += 2
            else:
                shared += max(0, self.flips[other + 1] - start)
                other += 2
        return shared

    def join(self, first: i64, second: i64, intersect: cython.bint) -> i64:
        """Replace the top two masks by their union or intersection."""
        self.reserve(self.end - first)
        pixels: i64 = self.height * self.width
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
        return self.close(end + 1, pixels)


# Making a stack takes longer than most operations on one mask, so those borrow an idle one.
_idle_stacks: list[FlipStack] = []


def borrow_stack() -> FlipStack:
    try:
        return _idle_stacks.pop()
    except IndexError:
        return FlipStack()


def return_stack(stack: FlipStack) -> cython.void:
    if stack.flips.shape[0] <= SPARE_CAPACITY:
        _idle_stacks.append(stack)
