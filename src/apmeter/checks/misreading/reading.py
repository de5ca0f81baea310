"""One side's sampled numbers as its file has them, and one way to read them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.geometries import GEOMETRIES
from apmeter.checks.misreading.evidence import FEWEST_MATCHES, Fit
from apmeter.checks.misreading.trial_images import TrialImages
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import Frame, Objects
from apmeter.data.layouts import LAYOUTS
from apmeter.data.units import FRACTIONS, placement
from apmeter.engine.overlap.geometry import Extents, Geometry

LARGEST_FRACTION = 1.5
"""A normalised shape may reach past its image, but not this far."""
FEWEST_PIXELS = 8.0
"""In pixels, most shapes reach further than this from the image's corner."""
OVERHANG = 0.05
"""The part of a box's side that may lie outside the image before the box is a misfit."""
NO_MISFITS, FEW_MISFITS, MANY_MISFITS = 0.02, 0.1, 0.25
FEWEST_MISFITS = 10
ENOUGH_BOXES = 30


def coordinates(objects: Objects, iou_type: str) -> Floats:
    """Each row's coordinates. Masks have none to speak of, and 3D boxes none in the image."""
    column = getattr(objects, GEOMETRIES[iou_type].column)
    if not isinstance(column, np.ndarray) or not len(column) or GEOMETRIES[iou_type].is_cuboid:
        return np.empty((0, 4))
    return column[:, :, :2].reshape(len(column), -1) if column.ndim == 3 else column


def are_fractions(numbers: Floats) -> bool:
    """Whether several shapes all lie within one pixel of the image's corner, as no real ones do."""
    if len(numbers) < FEWEST_MATCHES or np.abs(numbers[0]).max() > LARGEST_FRACTION:
        return False
    return bool(np.abs(numbers).max() <= LARGEST_FRACTION and np.mean(numbers % 1 != 0) > 0.5)


def are_pixels(numbers: Floats) -> bool:
    return len(numbers) > 0 and bool(np.mean(np.abs(numbers).max(axis=1) > FEWEST_PIXELS) > 0.5)


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    numbers: Floats
    sizes: Floats
    """Each row's image's width and height; NaN where unknown."""
    layout: str
    frame: Frame | None = None
    """None for pixels."""
    is_exact: bool = True
    """False for a frame that was fitted, and is none that a model would have."""
    mirrored: int | None = None
    """The axis, if any, that counts from the image's far edge."""

    @classmethod
    def of(cls, objects: Objects, iou_type: str) -> Self:
        """The present one."""
        numbers, known = coordinates(objects, iou_type), objects.images.sizes
        sizes = (
            np.full((len(numbers), 2), np.nan) if known is None or not len(numbers) else known[objects.image]
        )
        layout = objects.written_layout or objects.box_format
        if objects.written_layout and GEOMETRIES[iou_type].is_box:
            numbers = numbers.take(np.argsort(LAYOUTS[layout].columns), axis=1)
        return cls(numbers, sizes, layout, FRACTIONS if objects.normalised else objects.frame)

    @property
    def has_sizes(self) -> bool:
        return bool((self.sizes > 1).all())

    @cached_property
    def in_frame(self) -> Floats:
        """Left, top, right and bottom."""
        layout = LAYOUTS[self.layout]
        return to_xyxy(self.numbers.take(layout.columns, axis=1), layout.base)

    @cached_property
    def boxes(self) -> Floats:
        """The same in pixels."""
        boxes = self.in_frame
        if self.frame is not None:
            factor, offset = placement(self.frame, self.sizes)
            boxes = (boxes - np.hstack([offset, offset])) / np.hstack([factor, factor])
        if (axis := self.mirrored) is not None:
            boxes = boxes.copy()
            boxes[:, [axis, axis + 2]] = self.sizes[:, [axis]] - boxes[:, [axis + 2, axis]]
        return boxes

    @cached_property
    def inverted(self) -> float:
        boxes = self.in_frame
        return (
            float(np.mean((boxes[:, 2] < boxes[:, 0]) | (boxes[:, 3] < boxes[:, 1]))) if len(boxes) else 0.0
        )

    @cached_property
    def misfits(self) -> float:
        """The share of the boxes that are inside out, or reach out of their image."""
        low, high = self.boxes[:, :2], self.boxes[:, 2:]
        allowed = OVERHANG * (high - low)
        bad = (allowed < 0) | (np.fmax(-low, high - self.sizes) > allowed)
        return np.count_nonzero(bad[:, 0] | bad[:, 1]) / max(len(bad), 1)

    @cached_property
    def are_corners(self) -> bool:
        """Whether the last two numbers exceed the first two, as those of another box wouldn't."""
        first, last = self.numbers[:, :2], self.numbers[:, 2:]
        return bool(
            (last >= first).all() and (np.roll(last, 1, axis=0) < first).any(axis=1).mean() > FEW_MISFITS
        )

    def as_layout(self, layout: str) -> Self:
        return self if layout == self.layout else replace(self, layout=layout)

    def fitting_layout(self) -> Self | None:
        """Where many boxes don't fit their images, another layout in which all of them do."""
        if self.misfits < MANY_MISFITS or self.misfits * len(self.numbers) < FEWEST_MISFITS:
            return None
        if self.inverted < MANY_MISFITS and np.isnan(self.sizes).any():
            return None
        others = map(self.as_layout, ("xyxy", "lbrt", "rtlb", "xywh", "cxcywh"))
        return next((other for other in others if other.misfits <= NO_MISFITS), None)


class Readings(NamedTuple):
    truth: Reading
    predictions: Reading

    def fit(self, trial: TrialImages) -> Fit:
        truth, predictions = (
            np.nan_to_num(side.boxes, posinf=0, neginf=0) if side.frame else side.boxes for side in self
        )
        return trial.fit(Geometry(Extents(truth, "xyxy"), Extents(predictions, "xyxy")))

    def in_evident_units(self, counts_pixels: bool) -> "Readings":
        """Fractions and pixels differ so much in size that it takes no matching to tell them apart."""

        def evident(side: Reading, other: Reading) -> Reading:
            if side.frame == FRACTIONS:
                return replace(side, frame=None) if are_pixels(side.numbers) else side
            if are_fractions(side.numbers) and (counts_pixels or other.frame or are_pixels(other.numbers)):
                return replace(side, frame=FRACTIONS)
            return side

        return Readings(evident(*self), evident(*reversed(self)))
