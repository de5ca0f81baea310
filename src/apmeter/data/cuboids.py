"""3D boxes, in the one convention that `Objects.cuboids` has.

A row is x, y, z, length, width, height, heading. The axes are right-handed with z up, and x, y, z is the
box's centre. The heading is the angle in radians from the x axis to the length, towards the y axis.
"""

import numpy as np

from apmeter.base.arrays import Floats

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
