"""3D boxes, in the one convention that `Objects.cuboids` has.

A row is x, y, z, length, width, height, heading. The axes are right-handed with z up, and x, y, z is the
box's centre. The heading is the angle in radians from the x axis to the length, towards the y axis.
"""

import numpy as np

from apmeter.base.arrays import Flags, Floats

CUBOID_NUMBERS = 7
CENTRE, SIDES, HEADING = slice(0, 3), slice(3, 6), 6
_ALONG, _ACROSS = np.array([0.5, -0.5, -0.5, 0.5]), np.array([0.5, 0.5, -0.5, -0.5])


def footprints(cuboids: Floats) -> Floats:
    """(n, 8): x and y of the corners seen from above: front left, back left, back right, front right."""
    x, y, _, length, width, _, heading = cuboids.T[:, :, None]
    along, across, cos, sin = length * _ALONG, width * _ACROSS, np.cos(heading), np.sin(heading)
    corners = [along * cos - across * sin + x, along * sin + across * cos + y]
    return np.stack(corners, axis=2).reshape(-1, 8)


def levels(cuboids: Floats) -> Floats:
    """(n, 2): the z of the bottom and of the top."""
    return cuboids[:, 2:3] + cuboids[:, 5:6] * (-0.5, 0.5)


def needed_numbers(iou_type: str) -> list[int]:
    """Seen from above, a box needs no z and no height."""
    return list(range(CUBOID_NUMBERS)) if iou_type == "3d" else [0, 1, 3, 4, HEADING]


def has_cuboid(cuboids: Floats | None, count: int, iou_type: str) -> Flags:
    """Whether each of `count` rows has a box for this overlap. One with only some NaN is a faulty box."""
    if cuboids is None:
        return np.zeros(count, np.bool_)
    return np.asarray(~np.isnan(cuboids[:, [2, 5]] if iou_type == "3d" else cuboids).all(axis=1))
