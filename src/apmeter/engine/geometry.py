"""What the matcher needs to know of a geometry: boxes, masks, keypoints or oriented boxes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.data.columns import BoxFormat

Measure: TypeAlias = Callable[[Indices, Indices, Flags, float], Floats]
"""`measure(prediction_rows, truth_rows, is_region, floor)` gives the overlap of each listed pair.

`is_region[t]` says that overlap with truth row t divides by the prediction's area alone. An overlap
under `floor` may be given as 0. Pairs come image by image and prediction by prediction, and calls
come from several threads at once.
"""


@dataclass(frozen=True, eq=False)
class Extents:
    """One side's shapes, as far as boxes and areas describe them."""

    boxes: Floats
    """(rows, 4): the shapes themselves, or boxes that contain them."""
    box_format: BoxFormat
    area: Floats | None = None
    """Each row's area for the size bands; NaN, or None for all, takes the box's."""


@dataclass(frozen=True, eq=False)
class Geometry:
    truth: Extents
    predictions: Extents
    measure: Measure | None = None
    """None where the boxes are the shapes."""
    reaches_past_boxes: bool = False
    """Whether shapes can be similar though their boxes don't touch, as keypoints can."""
    unscorable: Flags | None = None
    """Truth that is ignored for lack of a shape: people with no labelled keypoint."""
