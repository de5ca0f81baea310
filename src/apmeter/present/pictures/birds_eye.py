"""A canvas for 3D boxes seen from above, with the sensor, rings of range and a scale."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from apmeter.analysis.examples.query import Rectangle
from apmeter.base.arrays import Floats

PIXELS_PER_METRE = 12
BORDER, RING_STEP, SENSOR_RADIUS, MOST_RANGE = 6, 10, 0.6, 400
"""In metres. A box past the last is off the canvas."""
X_IS_UP, Y_IS_UP = np.array([[0, -1], [-1, 0]]), np.array([[1, 0], [0, -1]])
"""From the ground's axes to the canvas's."""


@dataclass(frozen=True)
class Guide:
    """A line and its text, in a drawing that has no picture to tell where things are."""

    line: list[float]
    text: str
    at: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Ground:
    """A point of the ground is at `point @ matrix + shift` on the canvas."""

    matrix: Floats
    shift: Floats
    size: tuple[float, float]
    sensor: tuple[float, float] | None

    @classmethod
    def around(cls, corners: Floats, viewpoint: Floats | None, all_boxes: Floats) -> Self:
        """Without a `viewpoint`, the sensor is at 0, unless the boxes are too far off for that.

        Ahead is x for a lidar and y for a camera. Where `all_boxes` of the data set lie tells which.
        """
        sensor = np.zeros(2) if viewpoint is None else viewpoint
        middle = np.median(corners, axis=0) if len(corners) else np.nan_to_num(sensor)
        has_sensor = bool(np.abs(sensor - middle).max() < MOST_RANGE)
        along_x, along_y = all_boxes[:, :2].sum(axis=0)
        is_x_ahead = has_sensor and viewpoint is None and along_x > along_y
        matrix = (X_IS_UP if is_x_ahead else Y_IS_UP) * float(PIXELS_PER_METRE)
        near = corners[np.abs(corners - middle).max(axis=1) < MOST_RANGE]
        points = np.vstack([near, sensor if has_sensor else middle]) @ matrix
        low, high = points.min(axis=0), points.max(axis=0)
        # Not much narrower than it is long, so that a straight road is no sliver.
        size = np.ceil(np.maximum(high - low, (high - low).max() * 0.75) + 2 * BORDER * PIXELS_PER_METRE)
        shift = (size - low - high) / 2
        (width, height), (x, y) = size.tolist(), (sensor @ matrix + shift).tolist()
        return cls(matrix, shift, (width, height), (x, y) if has_sensor else None)

    def guides(self) -> list[Guide]:
        """The scale comes last."""
        scale = scale_bar((0, 0, *self.size))
        if self.sensor is None:
            return [scale]
        sensor, angles = np.array(self.sensor), np.linspace(0, 2 * np.pi, 73)
        farthest = np.maximum(sensor, self.size - sensor)
        inwards = np.where(sensor * 2 < self.size, 1, -1) * (farthest == farthest.max())

        def ring(metres: float, text: str, towards: Floats) -> Guide:
            radius = metres * PIXELS_PER_METRE
            line = sensor + radius * np.column_stack([np.cos(angles), np.sin(angles)])
            x, y = (sensor + radius * towards / np.hypot(*towards)).round(1).tolist()
            return Guide(line.round(1).ravel().tolist(), text, (x + 4, y))

        ranges = range(RING_STEP, int(np.hypot(*farthest) / PIXELS_PER_METRE) + 1, RING_STEP)
        rings = [ring(metres, f"{metres} m", inwards) for metres in ranges]
        return [ring(SENSOR_RADIUS, "sensor", np.array([1.0, 0.0])), *rings, scale]


def scale_bar(view: Rectangle, sensor: tuple[float, float] | None = None) -> Guide:
    """A round length, in the view's lower left corner; and how far the view's middle is from the sensor."""
    width, height = view[2] - view[0], view[3] - view[1]
    most = width / 4 / PIXELS_PER_METRE
    unit = 10 ** math.floor(math.log10(most))
    metres = max(step * unit for step in (1, 2, 5) if step == 1 or step * unit <= most)
    left, bottom, tick = view[0] + width * 0.04, view[3] - height * 0.04, height * 0.015
    right = left + metres * PIXELS_PER_METRE
    line = [left, bottom - tick, left, bottom, right, bottom, right, bottom - tick]
    text = f"{metres:g} m"
    if sensor is not None:
        away = math.dist(sensor, (view[0] + width / 2, view[1] + height / 2)) / PIXELS_PER_METRE
        text += f" (here is {away:.0f} m from the sensor)"
    return Guide([round(each, 2) for each in line], text, (round(right + tick, 2), round(bottom, 2)))
