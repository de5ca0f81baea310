"""ProbIoU: one minus the Hellinger distance between the Gaussians that two oriented boxes stand for."""

from functools import cache
from itertools import combinations
from typing import cast

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.data.columns import Objects, Scene
from apmeter.engine.overlap.geometry import Extents, Geometry, Measure, first_known, require_pixels
from apmeter.engine.overlap.oriented import corners_of, oriented_geometry, require_corners
from apmeter.protocols.rules import Protocol

EPSILON = 1e-7
"""In pixels, where Ultralytics has it. It decides the overlap of boxes without area."""
MOST_APART = 0.28
"""A box reaches sqrt(3) deviations from its centre, so two that don't touch are at least 3/4 apart by
Bhattacharyya's distance."""


def gaussian_geometry(scene: Scene, protocol: Protocol, threads: int) -> Geometry:
    """A quadrilateral stands for the smallest rectangle around it. A crowd's overlap stays exact."""
    require_corners(scene)
    truth, truth_extents = _survey(scene.truth, scene.truth.area)
    predictions, extents = _survey(scene.predictions, None)
    exact = cache(lambda: cast(Measure, oriented_geometry(scene, protocol, 1).measure))

    def measure(prediction_rows: Indices, truth_rows: Indices, is_region: Flags, floor: float) -> Floats:
        overlaps = _likeness(predictions.take(prediction_rows, axis=1), truth.take(truth_rows, axis=1))
        if (crowds := is_region[truth_rows]).any():
            overlaps[crowds] = exact()(prediction_rows[crowds], truth_rows[crowds], is_region, floor)
        return overlaps

    return Geometry(truth_extents, extents, measure, most_apart=MOST_APART)


def _survey(objects: Objects, stated_area: Floats | None) -> tuple[Floats, Extents]:
    """The Gaussians, and boxes that hold both the outline and sqrt(3) deviations each way."""
    require_pixels(objects, "the rectangles around oriented boxes")
    corners = corners_of(objects)
    points = np.ascontiguousarray(corners.view(np.complex128).T)
    gaussians, outlines = _gaussians(points), corners.reshape(-1, 4, 2)
    centre, reach = gaussians[:2].T, np.sqrt(3 * gaussians[2:4].T)
    low = np.minimum(centre - reach, outlines.min(axis=1))
    high = np.maximum(centre + reach, outlines.max(axis=1))
    area = np.abs(((points[2] - points[0]) * (points[3] - points[1]).conj()).imag) / 2
    return gaussians, Extents(
        np.ascontiguousarray(np.hstack([low, high])), "xyxy", first_known(stated_area, area)
    )


def _gaussians(points: NDArray[np.complex128]) -> Floats:
    """From (4, rows) corners, (5, rows): the centre's x and y, the variances along them, the covariance."""
    least = np.full(points.shape[1], np.inf)
    centre, sides, direction = np.zeros((3, points.shape[1]), np.complex128)
    # The smallest rectangle lies along a side of the hull, which joins two of the corners.
    for first, second in combinations(points, 2):
        length = np.abs(second - first)
        along = np.divide(second - first, length, out=np.ones_like(first), where=length > 0)
        turned = (points * along.conj()).view(np.float64)
        low, high = turned.min(axis=0).view(np.complex128), turned.max(axis=0).view(np.complex128)
        area = (high - low).real * (high - low).imag
        is_less = area < least
        for best, tried in (
            (least, area),
            (centre, (low + high) / 2 * along),
            (sides, high - low),
            (direction, along),
        ):
            np.copyto(best, tried, where=is_less)
    long, across, cos, sin = sides.real**2 / 12, sides.imag**2 / 12, direction.real, direction.imag
    variances = long * cos**2 + across * sin**2, long * sin**2 + across * cos**2
    return np.array([centre.real, centre.imag, *variances, (long - across) * cos * sin])


def _likeness(one: Floats, other: Floats) -> Floats:
    dx, dy = one[:2] - other[:2]
    xx, yy, xy = summed = one[2:] + other[2:]
    spread = _determinants(summed)
    offset = (yy * dx**2 - 2 * xy * dx * dy + xx * dy**2) / (4 * (spread + EPSILON))
    own_spread = 4 * np.sqrt(_determinants(one[2:]) * _determinants(other[2:]))
    bhattacharyya = offset + np.log(spread / (own_spread + EPSILON) + EPSILON) / 2
    hellinger = np.sqrt(1 - np.exp(-bhattacharyya.clip(EPSILON, 100)) + EPSILON)
    return np.asarray(np.maximum(1 - hellinger, 0))


def _determinants(covariances: Floats) -> Floats:
    xx, yy, xy = covariances
    return np.asarray(np.maximum(xx * yy - xy**2, 0))
