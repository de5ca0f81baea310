"""Finds the detections and truth objects that overlap, for any geometry."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apmeter.base.arrays import BandBits, Counts, Flags, Floats, Indices
from apmeter.data.boxes import box_sides
from apmeter.data.columns import BoxFormat
from apmeter.engine import grouping_kernel
from apmeter.engine.grouping import Groups
from apmeter.engine.overlap import box_kernel
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.errors import InputError
from apmeter.protocols.rules import Band
from apmeter.spelling import option

ANY_OVERLAP = float(np.nextafter(0, 1))
JUST_UNDER_ONE = 1 - 1e-6
"""Leaves room for an overlap that rounds up to a float32 threshold."""
MOST_PAIRS = 50_000_000
"""In one image, or one block of small images."""


class Pairs(NamedTuple):
    """Overlapping rows. The pairs of one detection are adjacent."""

    detection: Indices
    truth: Indices
    overlap: Floats


def only(pairs: Pairs, chosen: Flags | Counts) -> Pairs:
    return Pairs(pairs.detection[chosen], pairs.truth[chosen], pairs.overlap[chosen])


def box_overlaps(
    detections: Floats, truth: Floats, box_format: BoxFormat, pixel: float, is_region: Flags
) -> Floats:
    """The overlap of every detection (rows) with every truth box (columns)."""
    overlaps = np.empty((len(detections), len(truth)))
    sides = (box_kernel.Boxes(boxes, box_format, pixel) for boxes in (detections, truth))
    box_kernel.overlap_matrix(next(sides), next(sides), is_region.view(np.uint8), overlaps)
    return overlaps


def mark_outside(extents: Extents, bands: tuple[Band, ...], rows: Indices, outside: BandBits) -> None:
    """For each of `rows`, set bit b of `outside[row]` if its area is out of band b."""
    box_kernel.mark_outside(
        box_kernel.Boxes(extents.boxes, extents.box_format, 0.0),
        np.empty(0) if extents.area is None else extents.area,
        np.array([(band.low, band.high) for band in bands], np.float64),
        rows,
        outside,
    )


@dataclass(eq=False)
class PairSearch:
    """Finds pairs of one image and one class whose overlap reaches `floor`.

    Classes are whatever the two label columns say: with all zeros, it pairs across classes.
    """

    geometry: Geometry
    detection_label: Indices
    truth_label: Indices
    class_count: int
    is_region: Flags
    pixel: float
    floor: float
    float32: bool = False
    epsilon: float = 0.0
    """Added to the union of two boxes."""

    def __post_init__(self) -> None:
        truth = self.geometry.truth
        self._minus_left = -truth.boxes[:, 0]
        if truth.box_format == "cxcywh":
            self._minus_left += box_sides(truth.boxes, truth.box_format)[0] / 2

    def find(self, detections: Groups, truth: Groups) -> Pairs:
        """Search the same images of both sides. Pairs keep the detections' order; truth is reordered."""
        grouping_kernel.sort_small_groups(truth.rows, truth.offsets, self._minus_left)
        measure = self.geometry.measure
        if measure is None:
            return self._sweep(detections, truth, self.pixel, self.floor, self.float32)
        if self.geometry.is_distance:  # Boxes that are widened by the distance touch.
            near = self._sweep(detections, truth, (1e-9 - self.floor) / JUST_UNDER_ONE, ANY_OVERLAP)
        else:
            everything = self.floor <= self.geometry.most_apart or self.geometry.reaches_past_boxes
            near = self._sweep(detections, truth, 0.0, 0.0 if everything else ANY_OVERLAP)
        if self.float32:
            overlap = measure(near.detection, near.truth, self.is_region, self.floor * JUST_UNDER_ONE)
            overlap = overlap.astype(np.float32).astype(np.float64)
        else:
            overlap = measure(near.detection, near.truth, self.is_region, self.floor)
        kept = np.flatnonzero(overlap >= self.floor)
        return Pairs(near.detection[kept], near.truth[kept], overlap[kept])

    def _sweep(
        self, detections: Groups, truth: Groups, pixel: float, floor: float, float32: bool = False
    ) -> Pairs:
        predicted, true = self.geometry.predictions, self.geometry.truth
        sweep = box_kernel.PairSweep(
            box_kernel.Boxes(predicted.boxes, predicted.box_format, pixel),
            box_kernel.Boxes(true.boxes, true.box_format, pixel),
            self.detection_label,
            self.truth_label,
            self.class_count,
            self.is_region.view(np.uint8),
            floor,
            len(truth.members),
            float32,
            self.epsilon,
        )
        room = 4 * len(detections.members)
        while True:
            pairs = Pairs(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room))
            count = sweep.run(
                detections.rows, detections.offsets, truth.rows, truth.offsets, *pairs, MOST_PAIRS
            )
            if count <= room:
                return Pairs(pairs.detection[:count], pairs.truth[:count], pairs.overlap[:count])
            if count > MOST_PAIRS:
                raise InputError(
                    f"One image has more than {MOST_PAIRS:,} overlapping pairs of a detection and an object. "
                    f"Remove repeated boxes, or set a cap with {option('max_dets')}.",
                    "too-large",
                )
            room = count
