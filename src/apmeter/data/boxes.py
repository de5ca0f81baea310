"""Box layouts. The engine reads boxes as given; these conversions are for everything else."""

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.data.columns import BoxFormat


def to_xyxy(boxes: Floats, box_format: BoxFormat) -> Floats:
    """(n, 4) boxes as left, top, right, bottom."""
    if box_format == "xyxy":
        return boxes
    corner = boxes[:, :2] - boxes[:, 2:] / 2 if box_format == "cxcywh" else boxes[:, :2]
    return np.hstack([corner, corner + boxes[:, 2:]])


def box_sides(boxes: Floats, box_format: BoxFormat) -> tuple[Floats, Floats]:
    """The widths and the heights of (n, 4) boxes."""
    if box_format == "xyxy":
        return boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]
    return boxes[:, 2], boxes[:, 3]


def boxes_around(corners: Floats) -> Floats:
    """Left, top, right and bottom of (n, 8) oriented boxes."""
    points = np.split(corners, 4, axis=1)
    return np.hstack([np.minimum.reduce(points), np.maximum.reduce(points)])
