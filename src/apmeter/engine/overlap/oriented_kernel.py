"""The exact overlap of simple quadrilaterals, by clipping one to the other's sides."""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    F64Rows,
    F64s,
    I32s,
    MutF64Rows,
    MutF64s,
    MutU8s,
    U8s,
    f64,
    i64,
)
from cython.cimports.libc.math import fabs, sqrt

# What `survey` says of a quadrilateral. Values under CONVEX name the corner that points inwards.
CONVEX = cython.declare(cython.const[i64], 4)
CROSSED = cython.declare(cython.const[i64], 5)
SELF_CROSSING: int = CROSSED

# Rounding can twist a box that has next to no thickness. Within both limits it is empty, not an error.
SLIVER_THICKNESS = cython.declare(cython.const[f64], 1.0)
SLIVER_RATIO = cython.declare(cython.const[f64], 0.01)

MOST_POINTS = cython.declare(cython.const[i64], 64)  # each of four cuts at most doubles the four corners
ROUNDING_MARGIN = cython.declare(cython.const[f64], 1e-9)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=True)
def turn_at(corners: F64Rows, row: i64, corner: i64) -> f64:
    """Twice the signed area of the triangle that a corner makes with its neighbours."""
    here: i64 = 2 * corner
    before: i64 = (here + 6) & 7
    after: i64 = (here + 2) & 7
    return (corners[row, here] - corners[row, before]) * (
        corners[row, after + 1] - corners[row, here + 1]
    ) - (corners[row, here + 1] - corners[row, before + 1]) * (corners[row, after] - corners[row, here])


def survey(corners: F64Rows, boxes: MutF64Rows, signed_areas: MutF64s, shapes: MutU8s) -> None:
    """Find each quadrilateral's xyxy box, its area, whose sign is its winding, and its kind of shape."""
    row: i64
    corner: i64
    axis: i64
    with cython.nogil:
        for row in range(corners.shape[0]):
            for axis in range(2):
                one: f64 = corners[row, axis]
                two: f64 = corners[row, axis + 2]
                three: f64 = corners[row, axis + 4]
                four: f64 = corners[row, axis + 6]
                boxes[row, axis], boxes[row, axis + 2] = (
                    min(one, two, three, four),
                    max(one, two, three, four),
                )
            # Summed as Clipper.area sums it, so that a box's overlap with itself is exactly 1.
            x: f64 = corners[row, 0]
            y: f64 = corners[row, 1]
            area: f64 = 0
            for corner in range(2, 6, 2):
                area += (corners[row, corner] - x) * (corners[row, corner + 3] - y) - (
                    corners[row, corner + 1] - y
                ) * (corners[row, corner + 2] - x)
            signed_areas[row], shapes[row] = area / 2, CONVEX

            lefts: i64 = 0
            rights: i64 = 0
            sharpest: f64 = 0
            for corner in range(4):
                turn: f64 = turn_at(corners, row, corner)
                lefts, rights, sharpest = lefts + (turn > 0), rights + (turn < 0), max(sharpest, fabs(turn))
                if turn * area < 0:
                    shapes[row] = corner
            if lefts == 2 and rights == 2:
                width: f64 = boxes[row, 2] - boxes[row, 0]
                height: f64 = boxes[row, 3] - boxes[row, 1]
                length: f64 = sqrt(width * width + height * height)
                is_sliver: cython.bint = sharpest <= length * min(SLIVER_THICKNESS, SLIVER_RATIO * length)
                signed_areas[row], shapes[row] = 0, CONVEX if is_sliver else CROSSED


@cython.final
@cython.cclass
class Quadrilaterals:
    """One side's corners, with what `survey` found."""

    corners: F64Rows
    boxes: F64Rows
    signed_areas: F64s
    shapes: U8s
    levels: F64Rows  # the bottom and the top of a prism on each; empty for flat shapes

    def __init__(
        self, corners: F64Rows, boxes: F64Rows, signed_areas: F64s, shapes: U8s, levels: F64Rows
    ) -> None:
        self.corners, self.boxes, self.signed_areas, self.shapes = corners, boxes, signed_areas, shapes
        self.levels = levels


@cython.final
@cython.cclass
class Clipper:
    """Measures pairs on one thread. It holds what is left of a prediction while that is cut to size."""

    predictions: Quadrilaterals
    truth: Quadrilaterals
    x: MutF64s
    y: MutF64s
    first: i64  # the polygon is in one half of x and y, and a cut writes to the other
    count: i64

    def __init__(self, predictions: Quadrilaterals, truth: Quadrilaterals) -> None:
        self.predictions, self.truth = predictions, truth
        self.x, self.y = np.empty((2, 2 * MOST_POINTS))

    def measure(self, rows: I32s, truth_rows: I32s, is_region: U8s, floor: f64, overlaps: MutF64s) -> None:
        """Give each pair its overlap, unless bounds show that to be under `floor`."""
        pair: i64
        with cython.nogil:
            for pair in range(rows.shape[0]):
                row: i64 = rows[pair]
                truth_row: i64 = truth_rows[pair]
                area: f64 = fabs(self.predictions.signed_areas[row])
                truth_area: f64 = fabs(self.truth.signed_areas[truth_row])
                most: f64 = min(area, truth_area)
                height: f64 = 1
                if self.truth.levels.shape[0]:  # The areas become volumes.
                    area *= self.predictions.levels[row, 1] - self.predictions.levels[row, 0]
                    truth_area *= self.truth.levels[truth_row, 1] - self.truth.levels[truth_row, 0]
                    height = min(self.predictions.levels[row, 1], self.truth.levels[truth_row, 1])
                    height -= max(self.predictions.levels[row, 0], self.truth.levels[truth_row, 0])
                if most * height <= 0:
                    continue
                bound: f64 = min(most, self.box_intersection(row, truth_row)) * height
                whole: f64 = area if is_region[truth_row] else area + truth_area - bound
                if bound >= (floor - ROUNDING_MARGIN) * whole:
                    shared: f64 = min(most, self.intersection(row, truth_row)) * height
                    overlaps[pair] = shared / (area if is_region[truth_row] else area + truth_area - shared)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def box_intersection(self, row: i64, truth_row: i64) -> f64:
        area: f64 = 1
        axis: i64
        for axis in range(2):
            low: f64 = max(self.predictions.boxes[row, axis], self.truth.boxes[truth_row, axis])
            high: f64 = min(self.predictions.boxes[row, axis + 2], self.truth.boxes[truth_row, axis + 2])
            area *= max(high - low, 0)
        return area

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def intersection(self, row: i64, truth_row: i64) -> f64:
        """Only the window must be convex, so concave truth is two triangles that meet at its dent."""
        dent: i64 = self.truth.shapes[truth_row]
        if dent == CONVEX:
            return self.area_inside(row, truth_row, 0, 4)
        return self.area_inside(row, truth_row, dent, 3) + self.area_inside(row, truth_row, dent + 2, 3)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def area_inside(self, row: i64, truth_row: i64, first_corner: i64, sides: i64) -> f64:
        """The prediction's area inside the convex window that these corners of the truth make."""
        # Working from one corner keeps the digits of boxes that are far from the image's origin.
        origin_x: f64 = self.truth.corners[truth_row, 0]
        origin_y: f64 = self.truth.corners[truth_row, 1]
        corner: i64
        self.first, self.count = 0, 4
        for corner in range(4):
            self.x[corner] = self.predictions.corners[row, 2 * corner] - origin_x
            self.y[corner] = self.predictions.corners[row, 2 * corner + 1] - origin_y
        winding: f64 = 1 if self.truth.signed_areas[truth_row] > 0 else -1
        for corner in range(sides):
            start: i64 = 2 * ((first_corner + corner) & 3)
            end: i64 = 2 * ((first_corner + (corner + 1 if corner + 1 < sides else 0)) & 3)
            x: f64 = self.truth.corners[truth_row, start] - origin_x
            y: f64 = self.truth.corners[truth_row, start + 1] - origin_y
            across: f64 = self.truth.corners[truth_row, end] - origin_x - x
            down: f64 = self.truth.corners[truth_row, end + 1] - origin_y - y
            if self.cut(x, y, winding * across, winding * down) == 0:
                return 0
        return self.area()

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def cut(self, x: f64, y: f64, across: f64, down: f64) -> i64:
        """Keep what is on the inner side of the line through x, y, and give the number of points left."""
        target: i64 = MOST_POINTS - self.first
        end: i64 = target
        last_x: f64 = self.x[self.first + self.count - 1]
        last_y: f64 = self.y[self.first + self.count - 1]
        last_depth: f64 = across * (last_y - y) - down * (last_x - x)
        point: i64
        for point in range(self.first, self.first + self.count):
            next_x: f64 = self.x[point]
            next_y: f64 = self.y[point]
            depth: f64 = across * (next_y - y) - down * (next_x - x)
            if (depth < 0) != (last_depth < 0):
                share: f64 = last_depth / (last_depth - depth)
                self.x[end], self.y[end] = (
                    last_x + share * (next_x - last_x),
                    last_y + share * (next_y - last_y),
                )
                end += 1
            if depth >= 0:
                self.x[end], self.y[end] = next_x, next_y
                end += 1
            last_x, last_y, last_depth = next_x, next_y, depth
        self.first, self.count = target, end - target
        return self.count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def area(self) -> f64:
        x: f64 = self.x[self.first]
        y: f64 = self.y[self.first]
        area: f64 = 0
        point: i64
        for point in range(self.first + 1, self.first + self.count - 1):
            area += (self.x[point] - x) * (self.y[point + 1] - y) - (self.y[point] - y) * (
                self.x[point + 1] - x
            )
        return fabs(area / 2)
