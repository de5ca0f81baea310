"""What the matcher needs to know of a geometry: boxes, masks, keypoints or oriented boxes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.data.boxes import box_sides
from apmeter.data.columns import BoxFormat, Objects
from apmeter.errors import InputError
from apmeter.spelling import option

SHAPES_PER_TASK = 4096
"""Masks cost far more a row than boxes."""

Measure: TypeAlias = Callable[[Indices, Indices, Flags, float], Floats]
"""`measure(prediction_rows, truth_rows, is_region, floor)` gives the overlap of each listed pair.

`is_region[t]` says that overlap with truth row t divides by the prediction's area alone. An overlap
under `floor` may be given as 0. Pairs come image by image and prediction by prediction, and calls
come from several threads at once.
"""


@dataclass(frozen=True, eq=False, repr=False)
class Extents:
    """One side's shapes, as far as boxes and areas describe them."""

    boxes: Floats
    """(rows, 4): the shapes themselves, or boxes that contain them."""
    box_format: BoxFormat
    area: Floats | None = None
    """Each row's area for the size bands; NaN, or None for all, takes the box's."""
    are_footprints: bool = False
    """Whether they lie on the ground, and not in the image."""


@dataclass(frozen=True, eq=False, repr=False)
class Geometry:
    truth: Extents
    predictions: Extents
    measure: Measure | None = None
    """None where the boxes are the shapes."""
    reaches_past_boxes: bool = False
    """Whether shapes can be similar though their boxes don't touch, as keypoints can."""
    most_apart: float = 0.0
    """Otherwise, the most that they can overlap though their boxes don't touch."""
    unscorable: Flags | None = None
    """Truth that is ignored for lack of a shape: people with no labelled keypoint."""
    is_distance: bool = False
    """Whether `measure` gives minus the distance between two points, each inside its box."""
    rows_per_task: int = SHAPES_PER_TASK
    """Where there is a `measure`."""


def refuse(objects: Objects, bad: Flags, problem: str, code: str) -> None:
    """If any row is bad, raise an error that names the first and counts them."""
    if count := np.count_nonzero(bad):
        extent = f" {count:,} of {len(objects):,} records are affected." if count > 1 else ""
        raise InputError(f"{objects.describe(int(bad.argmax()))}: {problem}.{extent}", code)


def require_pixels(objects: Objects, shapes: str) -> None:
    if objects.normalised and len(objects):
        raise InputError(
            f"{objects.source} has normalised coordinates, and {shapes} are compared in pixels. "
            f"Give the images' sizes with {option('image_sizes')}.",
            "need-image-sizes",
        )


def box_areas(objects: Objects) -> Floats | None:
    """The area of each row's own box; NaN where it has none."""
    if objects.boxes is None:
        return None
    widths, heights = box_sides(objects.boxes, objects.box_format)
    return widths * heights


def box_corners(boxes: Floats) -> Floats:
    """(n, 8) corners, in order around each of (n, 4) xyxy boxes."""
    return boxes.take([0, 1, 2, 1, 2, 3, 0, 3], axis=1)


def first_known(preferred: Floats | None, fallback: Floats) -> Floats:
    """The preferred values, with the fallback's where they are NaN."""
    return fallback if preferred is None else np.where(np.isnan(preferred), fallback, preferred)
