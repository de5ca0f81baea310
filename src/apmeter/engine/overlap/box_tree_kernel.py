"""Arranges boxes as a tree of bounding boxes, for crowds that a sweep from left to right can't tell apart.

The tree needs no links. A node is a range of the order, its children are its two halves, and its bounds are
in the row at its middle. A range of at most `LEAF_SIZE` boxes is a leaf, and has no bounds.
"""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    F64Rows,
    MutF64Rows,
    MutI32Rows,
    MutI32s,
    MutU8s,
    Rect,
    f64,
    i32,
)

LEAF_SIZE = 8
MOST_IN_LEAF = cython.declare(i32, LEAF_SIZE)
EDGES = cython.declare(cython.const[i32], 4)


def plant(boxes: F64Rows, pixel: f64, order: MutI32s, bounds: MutF64Rows) -> None:
    """Fill in the tree of boxes whose rows begin with their left, top, right and bottom edges."""
    planter: _Planter = _Planter(boxes, pixel, bounds)
    with cython.nogil:
        planter.split(0, cython.cast(i32, boxes.shape[0]))
    np.asarray(order)[:] = planter.by_edge[0]


@cython.final
@cython.cclass
class _Planter:
    boxes: F64Rows
    pixel: f64
    bounds: MutF64Rows
    by_edge: MutI32Rows  # a row an edge: each node's boxes, sorted by it
    is_late: MutU8s
    late: MutI32s

    def __init__(self, boxes: F64Rows, pixel: f64, bounds: MutF64Rows) -> None:
        self.boxes, self.pixel, self.bounds = boxes, pixel, bounds
        self.by_edge = np.asarray(boxes).T[:EDGES].argsort().astype(np.int32, order="C")
        self.is_late, self.late = np.empty(boxes.shape[0], np.uint8), np.empty(boxes.shape[0], np.int32)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def split(self, start: i32, stop: i32) -> cython.void:
        """Halve a node by the edge that leaves the least area in its halves."""
        if stop - start <= MOST_IN_LEAF:
            return
        middle: i32 = start + (stop - start) // 2
        best: i32 = 0
        least: f64 = 0.0
        edge: i32
        for edge in range(EDGES):
            early: Rect = self.around(edge, start, middle)
            late: Rect = self.around(edge, middle, stop)
            if edge == 0 or early.area + late.area < least:
                best, least = edge, early.area + late.area
        self.bounds[middle, 0], self.bounds[middle, 1] = min(early.left, late.left), min(early.top, late.top)
        self.bounds[middle, 2] = max(early.right, late.right)
        self.bounds[middle, 3] = max(early.bottom, late.bottom)
        place: i32
        for place in range(start, stop):
            self.is_late[self.by_edge[best, place]] = place >= middle
        for edge in range(EDGES):
            if edge != best:
                self.put_late_last(edge, start, stop)
        self.split(start, middle)
        self.split(middle, stop)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def around(self, edge: i32, start: i32, stop: i32) -> Rect:
        box: i32 = self.by_edge[edge, start]
        left: f64 = self.boxes[box, 0]
        top: f64 = self.boxes[box, 1]
        right: f64 = self.boxes[box, 2]
        bottom: f64 = self.boxes[box, 3]
        place: i32
        for place in range(start + 1, stop):
            box = self.by_edge[edge, place]
            left, top = min(left, self.boxes[box, 0]), min(top, self.boxes[box, 1])
            right, bottom = max(right, self.boxes[box, 2]), max(bottom, self.boxes[box, 3])
        return Rect(left, top, right, bottom, (right - left + self.pixel) * (bottom - top + self.pixel))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def put_late_last(self, edge: i32, start: i32, stop: i32) -> cython.void:
        late_count: i32 = 0
        place: i32
        for place in range(start, stop):
            box: i32 = self.by_edge[edge, place]
            self.by_edge[edge, place - late_count] = self.late[late_count] = box
            late_count += self.is_late[box]
        for place in range(late_count):
            self.by_edge[edge, stop - late_count + place] = self.late[place]
