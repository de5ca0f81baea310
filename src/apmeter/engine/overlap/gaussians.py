"""ProbIoU: one minus the Hellinger distance between the Gaussians that two oriented boxes stand for."""

from itertools import combinations

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.data.columns import Objects, Scene
from apmeter.engine.overlap.geometry import Extents, Geometry, require_pixels
from apmeter.engine.overlap.oriented import corners_of, oriented_geometry
from apmeter.protocols.rules import Protocol

EPSILON = 1e-7
"""In pixels, where Ultralytics has it. It decides the overlap of boxes without area."""
MOST_APART = 0.28
"""A box reaches sqrt(3) deviations from its centre, so two that don't touch are at least 3/4 apart by
Bhattacharyya's distance."""


def gaussian_geometry(scene: Scene, protocol: Protocol, threads: int) -> Geometry:
    """A quadrilateral stands for the smallest rectangle around it. A crowd's overlap stays exact."""
    exact = oriented_geometry(scene, protocol, threads)
    truth, predictions = _gaussians(scene.truth), _gaussians(scene.predictions)

    def measure(prediction_rows: Indices, truth_rows: Indices, is_region: Flags, floor: float) -> Floats:
        overlaps = _likeness(predictions.take(prediction_rows, axis=1), truth.take(truth_rows, axis=1))
        if exact.measure and (crowds := is_region[truth_rows]).any():
            overlaps[crowds] = exact.measure(prediction_rows[crowds], truth_rows[crowds], is_region, floor)
        return overlaps

    return Geometry(
        _extents(truth, exact.truth), _extents(predictions, exact.predictions), measure, most_apart=MOST_APART
    )


def _gaussians(objects: Objects) -> Floats:
    """(5, rows): the centre's x and y, the variances along x and y, and the covariance."""
    require_pixels(objects, "the rectangles around oriented boxes")
    points = np.ascontiguousarray(corners_of(objects).view(np.complex128).T)
    least = np.full(len(objects), np.inf)
    centre, sides, direction = np.zeros((3, len(objects)), np.complex128)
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


def _extents(gaussians: Floats, exact: Extents) -> Extents:
    """Boxes that hold both the outline and sqrt(3) deviations each way."""
    centre, reach = gaussians[:2].T, np.sqrt(3 * gaussians[2:4].T)
    low, high = np.minimum(centre - reach, exact.boxes[:, :2]), np.maximum(centre + reach, exact.boxes[:, 2:])
    return Extents(np.ascontiguousarray(np.hstack([low, high])), "xyxy", exact.area)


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
