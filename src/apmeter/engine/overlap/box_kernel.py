"""Box geometry: overlap, size bands, and the search for pairs that overlap."""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    F64Pointer,
    F64Rows,
    F64s,
    I32s,
    I64s,
    MutF64Rows,
    MutF64s,
    MutI32s,
    MutI64s,
    MutU16s,
    Rect,
    U8s,
    f64,
    i32,
    i64,
    prefetch,
    u16,
)
from cython.cimports.libc.math import fabs

from apmeter.engine.overlap.box_tree_kernel import LEAF_SIZE, plant

LAYOUTS = ("xyxy", "xywh", "cxcywh")
CORNERS = cython.declare(cython.const[i32], 0)
CENTRED = cython.declare(cython.const[i32], 2)
FEW_BOXES = cython.declare(cython.const[i32], 12)  # trying them all is quicker than searching
ROUNDING_MARGIN = cython.declare(cython.const[f64], 0.999)
RECT_SIZE = cython.declare(cython.const[i64], 5)
NONE = cython.declare(cython.const[i32], -1)
MOST_IN_LEAF = cython.declare(i32, LEAF_SIZE)
# What a tree costs, in steps of the sweep.
STEPS_TO_PLANT_A_BOX = cython.declare(cython.const[i64], 128)
STEPS_TO_SEARCH = cython.declare(cython.const[i64], 128)
STEPS_TO_SORT_A_PAIR = cython.declare(cython.const[i64], 16)


@cython.final
@cython.cclass
class Boxes:
    """A column of boxes as a protocol sees them: `pixel` is added to each width and height."""

    numbers: F64Rows
    layout: i32
    pixel: f64

    def __init__(self, numbers: F64Rows, box_format: str, pixel: f64) -> None:
        self.numbers, self.layout, self.pixel = numbers, LAYOUTS.index(box_format), pixel

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def at(self, row: i64) -> Rect:
        left: f64 = self.numbers[row, 0]
        top: f64 = self.numbers[row, 1]
        if self.layout == CORNERS:
            right: f64 = self.numbers[row, 2]
            bottom: f64 = self.numbers[row, 3]
            return Rect(left, top, right, bottom, (right - left + self.pixel) * (bottom - top + self.pixel))
        width: f64 = self.numbers[row, 2]
        height: f64 = self.numbers[row, 3]
        if self.layout == CENTRED:
            left, top = left - width / 2, top - height / 2
        return Rect(left, top, left + width, top + height, (width + self.pixel) * (height + self.pixel))


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def overlap(detection: Rect, truth: Rect, pixel: f64, is_region: cython.bint, epsilon: f64) -> f64:
    width: f64 = min(detection.right, truth.right) - max(detection.left, truth.left) + pixel
    height: f64 = min(detection.bottom, truth.bottom) - max(detection.top, truth.top) + pixel
    if min(width, height) <= 0:
        return 0.0
    shared: f64 = width * height
    return shared / ((detection.area if is_region else detection.area + truth.area - shared) + epsilon)


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def float32_side(low: cython.float, high: cython.float, pixel: cython.float) -> cython.float:
    return high - low + pixel


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def float32_overlap(one: Rect, truth: Rect, pixel: f64, is_region: cython.bint, epsilon: cython.float) -> f64:
    """`overlap` with the corners and every step in float32, which decides an IoU just at a threshold."""
    width: cython.float = float32_side(max(one.left, truth.left), min(one.right, truth.right), pixel)
    height: cython.float = float32_side(max(one.top, truth.top), min(one.bottom, truth.bottom), pixel)
    shared: cython.float = width * height
    if min(width, height, shared) <= 0:
        return 0.0
    union: cython.float = float32_side(one.left, one.right, pixel) * float32_side(one.top, one.bottom, pixel)
    if not is_region:
        union += float32_side(truth.left, truth.right, pixel) * float32_side(truth.top, truth.bottom, pixel)
        union -= shared
    return shared / (union + epsilon)


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def may_share(one: Rect, other: Rect, pixel: f64, least: f64) -> cython.bint:
    width: f64 = min(one.right, other.right) - max(one.left, other.left) + pixel
    height: f64 = min(one.bottom, other.bottom) - max(one.top, other.top) + pixel
    return (width + fabs(width)) * (height + fabs(height)) > 4 * least  # no branch on each side


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def sort_falling(values: MutI32s, count: i32) -> cython.void:
    """A Shell sort of the first `count` values."""
    gap: i32 = count
    index: i32
    while gap > 1:
        gap = gap // 3 + 1 if gap > 4 else 1
        for index in range(gap, count):
            value: i32 = values[index]
            place: i32 = index
            while place >= gap and values[place - gap] < value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value


def overlap_matrix(detections: Boxes, truth: Boxes, is_region: U8s, overlaps: MutF64Rows) -> None:
    row: i64
    column: i64
    with cython.nogil:
        for row in range(overlaps.shape[0]):
            box: Rect = detections.at(row)
            for column in range(overlaps.shape[1]):
                overlaps[row, column] = overlap(
                    box, truth.at(column), truth.pixel, is_region[column] != 0, 0.0
                )


def mark_outside(boxes: Boxes, areas: F64s, bands: F64Rows, rows: I32s, outside: MutU16s) -> None:
    """Set bit b of `outside[row]` where the area is out of band b. A NaN or absent area is the box's."""
    position: i64
    band: i64
    with cython.nogil:
        for position in range(rows.shape[0]):
            row: i32 = rows[position]
            stated: cython.bint = areas.shape[0] > 0 and areas[row] == areas[row]
            area: f64 = areas[row] if stated else boxes.at(row).area
            bits: u16 = 0
            for band in range(bands.shape[0]):
                bits |= ((area < bands[band, 0]) | (area > bands[band, 1])) << band
            outside[row] = bits


@cython.final
@cython.cclass
class PairSweep:
    """Finds the truth boxes that each detection overlaps, in its own image and class.

    One image's truth is laid out at a time, class by class and left to right. A search starts at the
    last box that begins before the detection ends and walks left, leaping over boxes that end too soon.

    That is slow where many boxes lie one above another. Once it has wasted what a tree would have cost,
    the class gets a tree for the rest of the image. Both give the same pairs in the same order.
    """

    detections: Boxes
    truth: Boxes
    detection_class: I32s
    truth_class: I32s
    is_region: U8s
    floor: f64
    float32: cython.bint
    prunes: cython.bint
    epsilon: f64  # added to a union
    class_start: MutI32s
    class_count: MutI32s
    laid_rows: MutI32s
    laid_boxes: MutF64Rows
    leap: MutI32s  # the nearest earlier box of the class that reaches further right
    spare_steps: MutI64s  # a class that has run out of them has a tree
    tree_order: MutI32s  # places, counted from the class's start
    tree_bounds: MutF64Rows
    found: MutI32s
    found_count: i32
    pair_detection: MutI32s
    pair_truth: MutI32s
    pair_overlap: MutF64s
    pair_count: i64

    def __init__(
        self,
        detections: Boxes,
        truth: Boxes,
        detection_class: I32s,
        truth_class: I32s,
        class_total: i64,
        is_region: U8s,
        floor: f64,
        most_truth: i64,
        float32: cython.bint = False,
        epsilon: f64 = 0.0,
    ) -> None:
        self.float32, self.epsilon = float32, epsilon
        self.prunes = floor > 1e-9 and not float32  # a tinier floor would make slow subnormal products
        self.detections, self.truth, self.is_region, self.floor = detections, truth, is_region, floor
        self.detection_class, self.truth_class = detection_class, truth_class
        self.class_start = np.full(class_total, NONE, np.int32)
        self.class_count = np.zeros(class_total, np.int32)
        self.laid_rows = np.empty(most_truth, np.int32)
        self.laid_boxes = np.empty((most_truth, RECT_SIZE), np.float64)
        self.leap, self.tree_order, self.found = np.empty((3, most_truth), np.int32)
        self.spare_steps, self.tree_bounds = np.empty(class_total, np.int64), np.empty((most_truth, 4))

    def run(
        self,
        rows: I32s,
        offsets: I64s,
        truth_rows: I32s,
        truth_offsets: I64s,
        pair_detection: MutI32s,
        pair_truth: MutI32s,
        pair_overlap: MutF64s,
        limit: i64,
    ) -> int:
        """Count the pairs, up to just past `limit`, and store those that fit. Truth comes left to right."""
        self.pair_detection, self.pair_truth, self.pair_overlap = pair_detection, pair_truth, pair_overlap
        self.pair_count = 0
        image: i64
        position: i64
        with cython.nogil:
            for image in range(offsets.shape[0] - 1):
                self.lay_out(truth_rows, truth_offsets[image], truth_offsets[image + 1])
                for position in range(offsets[image], offsets[image + 1]):
                    label: i32 = self.detection_class[rows[position]]
                    if not self.class_count[label] or self.pair_count > limit:
                        continue
                    if self.spare_steps[label] < 0:
                        self.search_tree(rows[position])
                        continue
                    self.sweep(rows[position])
                    if self.spare_steps[label] < 0:
                        with cython.gil:
                            self.plant_tree(label)
                for position in range(truth_offsets[image], truth_offsets[image + 1]):
                    self.class_count[self.truth_class[truth_rows[position]]] = 0
                    self.class_start[self.truth_class[truth_rows[position]]] = NONE
        return self.pair_count

    def plant_tree(self, label: i32) -> None:
        first: i32 = self.class_start[label]
        stop: i32 = first + self.class_count[label]
        boxes, order, bounds = (
            np.asarray(self.laid_boxes)[first:stop],
            np.asarray(self.tree_order)[first:stop],
            np.asarray(self.tree_bounds)[first:stop],
        )
        plant(boxes, self.truth.pixel, order, bounds)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def lay_out(self, truth_rows: I32s, start: i64, stop: i64) -> cython.void:
        position: i64
        for position in range(start, stop):
            self.class_count[self.truth_class[truth_rows[position]]] += 1
            # An image's objects may lie anywhere in their file.
            prefetch(cython.address(self.truth.numbers[truth_rows[position], 0]))
            prefetch(cython.address(self.is_region[truth_rows[position]]))
        next_start: i32 = 0
        for position in range(start, stop):
            row: i32 = truth_rows[position]
            label: i32 = self.truth_class[row]
            if self.class_start[label] == NONE:
                self.class_start[label] = next_start
                next_start += self.class_count[label]
                self.spare_steps[label] = STEPS_TO_PLANT_A_BOX * self.class_count[label]
                self.class_count[label] = 0
            place: i32 = self.class_start[label] + self.class_count[label]
            earlier: i32 = place - 1 if self.class_count[label] else NONE
            self.class_count[label] += 1
            box: Rect = self.truth.at(row)
            while earlier != NONE and self.laid(earlier).right <= box.right:
                earlier = self.leap[earlier]
            self.leap[place], self.laid_rows[place] = earlier, row
            self.laid_boxes[place, 0], self.laid_boxes[place, 1] = box.left, box.top
            self.laid_boxes[place, 2], self.laid_boxes[place, 3] = box.right, box.bottom
            self.laid_boxes[place, 4] = box.area

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def laid(self, place: i32) -> Rect:
        return Rect(
            self.laid_boxes[place, 0],
            self.laid_boxes[place, 1],
            self.laid_boxes[place, 2],
            self.laid_boxes[place, 3],
            self.laid_boxes[place, 4],
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def sweep(self, row: i32) -> cython.void:
        box: Rect = self.detections.at(row)
        pixel: f64 = self.truth.pixel
        label: i32 = self.detection_class[row]
        first: i32 = self.class_start[label]
        count: i32 = self.class_count[label]
        must_touch: cython.bint = self.floor > 0
        least_shared: f64 = self.least_shared(box)
        is_crowded: cython.bint = must_touch and count > FEW_BOXES
        place: i32 = self.last_to_begin(first, count, box.right + pixel) if is_crowded else first + count - 1
        steps: i64 = 0
        pairs_before: i64 = self.pair_count
        while place >= first:
            steps += 1
            candidate: Rect = self.laid(place)
            if is_crowded and candidate.right - box.left + pixel <= 0:
                place = self.leap[place]
                continue
            if may_share(box, candidate, pixel, least_shared):
                self.consider(row, box, place)
            place -= 1
        if steps > STEPS_TO_SEARCH and must_touch:
            tree_steps: i64 = STEPS_TO_SEARCH + STEPS_TO_SORT_A_PAIR * (self.pair_count - pairs_before)
            self.spare_steps[label] -= max(steps - tree_steps, 0)

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def last_to_begin(self, first: i64, count: i64, x: f64) -> i32:
        """Of `count` places, the last whose box begins by `x`, or else the first."""
        lefts: F64Pointer = cython.address(self.laid_boxes[0, 0])
        at: i64 = first * RECT_SIZE
        while count > 1:
            step: i64 = (count >> 1) * RECT_SIZE
            at += step & -cython.cast(i64, lefts[at + step] <= x)
            count -= count >> 1
        return at // RECT_SIZE

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def search_tree(self, row: i32) -> cython.void:
        box: Rect = self.detections.at(row)
        first: i32 = self.class_start[self.detection_class[row]]
        self.found_count = 0
        self.descend(box, first, first, first + self.class_count[self.detection_class[row]])
        sort_falling(self.found, self.found_count)
        index: i32
        for index in range(self.found_count):
            self.consider(row, box, self.found[index])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def descend(self, box: Rect, first: i32, start: i32, stop: i32) -> cython.void:
        """Add to `found` the places under one node that pair with the box."""
        pixel: f64 = self.truth.pixel
        least_shared: f64 = self.least_shared(box)
        while stop - start > MOST_IN_LEAF:
            middle: i32 = start + (stop - start) // 2
            width: f64 = min(box.right, self.tree_bounds[middle, 2]) - max(
                box.left, self.tree_bounds[middle, 0]
            )
            height: f64 = min(box.bottom, self.tree_bounds[middle, 3]) - max(
                box.top, self.tree_bounds[middle, 1]
            )
            if min(width, height) + pixel <= 0 or (width + pixel) * (height + pixel) < least_shared:
                return
            self.descend(box, first, start, middle)
            start = middle
        index: i32
        for index in range(start, stop):
            place: i32 = first + self.tree_order[index]
            if may_share(box, self.laid(place), pixel, least_shared):
                self.found[self.found_count] = place
                self.found_count += self.overlap_at(box, place) >= self.floor

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def least_shared(self, box: Rect) -> f64:
        """Any union is at least the detection, so less shared area than this can't reach the floor."""
        return self.floor * box.area * ROUNDING_MARGIN if self.prunes else -1.0

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def overlap_at(self, box: Rect, place: i32) -> f64:
        is_region: cython.bint = self.is_region[self.laid_rows[place]] != 0
        if self.float32:
            return float32_overlap(box, self.laid(place), self.truth.pixel, is_region, self.epsilon)
        return overlap(box, self.laid(place), self.truth.pixel, is_region, self.epsilon)

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def consider(self, row: i32, box: Rect, place: i32) -> cython.void:
        value: f64 = self.overlap_at(box, place)
        if self.pair_count < self.pair_truth.shape[0]:
            self.pair_detection[self.pair_count] = row
            self.pair_truth[self.pair_count] = self.laid_rows[place]
            self.pair_overlap[self.pair_count] = value
        self.pair_count += value >= self.floor
