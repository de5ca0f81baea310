"""One shape's lines and points, in the labels' unit, for every geometry."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from apmeter.analysis.examples.query import Example
from apmeter.base.arrays import Floats
from apmeter.data.columns import Objects, Scene
from apmeter.data.cuboids import footprints
from apmeter.present.pictures.contours import contours
from apmeter.present.pictures.skeletons import bones_of


class Strokes(NamedTuple):
    """Each array is (points, 2)."""

    outlines: list[Floats]
    fill: str = ""
    lines: tuple[Floats, ...] = ()
    points: Floats = np.empty((0, 2))


def strokes_of(example: Example, scene: Scene, column: str) -> Strokes:
    """A record that lacks the shape is drawn as its box."""
    objects = scene.truth if example.side == "object" else scene.predictions
    if column in _BY_COLUMN and (strokes := _BY_COLUMN[column](objects, example.row, scene)):
        return strokes
    left, top, right, bottom = example.box
    return Strokes([np.array([[left, top], [right, top], [right, bottom], [left, bottom]])])


def _oriented(objects: Objects, row: int, scene: Scene) -> Strokes | None:
    if objects.corners is None or np.isnan(objects.corners[row]).any():
        return None
    return Strokes([objects.corners[row].reshape(4, 2)])


def _footprint(objects: Objects, row: int, scene: Scene) -> Strokes | None:
    """With a line from the centre to the front."""
    if objects.cuboids is None or np.isnan(corners := footprints(objects.cuboids[[row]]).reshape(4, 2)).any():
        return None
    return Strokes([corners], lines=(np.array([corners.mean(axis=0), corners[[0, 3]].mean(axis=0)]),))


def _pose(objects: Objects, row: int, scene: Scene) -> Strokes | None:
    if objects.keypoints is None:
        return None
    pose = objects.keypoints[row]
    is_shown = np.isfinite(pose[:, :2]).all(axis=1)
    if objects is scene.truth and pose.shape[1] > 2:  # Every predicted point is scored, however unsure.
        is_shown &= (pose[:, 2] > 0) if objects.has_visibility else (pose[:, :2] >= 0).all(axis=1)
    bones = map(list, bones_of(scene.truth, int(objects.label[row]), len(pose)))
    lines = tuple(pose[bone, :2] for bone in bones if is_shown[bone].all())
    return Strokes([], "", lines, pose[is_shown, :2]) if is_shown.any() else None


def _mask(objects: Objects, row: int, scene: Scene) -> Strokes | None:
    segmentation = None if objects.masks is None else objects.masks.segmentation(row)
    if isinstance(segmentation, dict):
        return Strokes(rings, "evenodd") if (rings := contours(segmentation)) else None
    rings = [np.reshape(part[: len(part) // 2 * 2], (-1, 2)) for part in segmentation or [] if len(part) >= 6]
    return Strokes(list(map(_clockwise, rings)), "nonzero") if rings else None


def _clockwise(ring: Floats) -> Floats:
    """Parts that overlap add up only if they all turn the same way."""
    x, y = ring.T
    return ring if (x * np.roll(y, -1) - y * np.roll(x, -1)).sum() >= 0 else ring[::-1]


_BY_COLUMN: dict[str, Callable[[Objects, int, Scene], Strokes | None]] = {
    "corners": _oriented,
    "cuboids": _footprint,
    "keypoints": _pose,
    "masks": _mask,
}
