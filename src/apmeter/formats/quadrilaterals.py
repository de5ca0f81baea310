"""Tells oriented boxes from other outlines."""

import re
from collections.abc import Sequence

import numpy as np

from apmeter.base.arrays import Flags, Floats
from apmeter.formats.box_format import FAILS

ROTATION_FIELD = re.compile(
    r"(?i)(.*_)?(angle|rotation|theta|orientation)(_?(deg|rad)\w*)?|r|rot|yaw|obb|corners|points|polygon|quad"
    r"|(r|ro|rot|rotated|oriented)_?(b|bnd)?box"
)
"""The names under which tools add a rotation to a record that has an upright box."""
LEAST_SLOPE = 0.01
"""Rounding can tilt an upright side this much."""
MOST_SKEW = 0.1
"""How far opposite sides may differ, as a share of the diagonal. Corners are often placed by hand."""


def four_corners(points: Sequence[float]) -> list[float] | None:
    """A flat polygon's corners, if it has four. The first may come again at the end."""
    points = list(points)
    return points[:8] if len(points) >= 8 and points[8:] in ([], points[:2]) else None


def are_turned(corners: Floats) -> Flags:
    """Which of (n, 8) quadrilaterals have a side that is neither level nor upright."""
    points = corners.reshape(-1, 4, 2)
    sides = np.abs(points - np.roll(points, 1, axis=1))
    return np.asarray((sides.min(axis=2) > LEAST_SLOPE * sides.max(axis=2)).any(axis=1))


def are_oriented_boxes(corners: Floats) -> bool:
    """Whether they are rectangles, but for a few that an image's edge has cut, and some are turned.

    In fractions of an image that isn't square a rectangle is a parallelogram, so any of those will do.
    """
    a, b, c, d = np.split(corners, 4, axis=1)
    skew, diagonal = np.hypot(*(a - b + c - d).T), np.hypot(*(a - c).T)
    is_cut = ((corners == 0) | (corners == 1)).any(axis=1)
    fits = skew <= MOST_SKEW * diagonal
    return bool((fits & are_turned(corners)).any() and np.mean(~fits & ~is_cut) <= FAILS)
