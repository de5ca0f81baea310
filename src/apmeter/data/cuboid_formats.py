"""The ways in which a 3D box's numbers are written. One is stated in words: "xyzlwhr z-up centre"."""

import re
from typing import NamedTuple, Self

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.phrases import quoted
from apmeter.errors import InputError

OWN_ORDER = "xyzlwhr"
KITTI_FORMAT = "hwlxyzr y-down bottom"
AXES = {
    "z-up": ([0, 1, 2], (1, 1, 1), 1),
    "y-down": ([0, 2, 1], (1, 1, -1), -1),
    "y-up": ([0, 2, 1], (1, -1, 1), 1),
}
"""Which of x, y and z become apmeter's, with what signs, and the sign of a turn about the vertical one."""
ORIGINS = ("centre", "bottom")
SWITCHES = ("reversed", "degrees")
HOW_TO_STATE = (
    "the order of the numbers (x, y, z; l, w, h for length, width and height; r for the heading), the "
    "vertical axis (z-up, y-down or y-up), and the point that x, y, z is (centre or bottom)"
)


class CuboidFormat(NamedTuple):
    order: str
    """Without an r, the boxes lie along the axes."""
    axes: str
    origin: str
    switches: tuple[str, ...] = ()
    """Unless they say otherwise, the heading is in radians from x, by the right-hand rule."""

    @classmethod
    def parse(cls, text: object, flag: str) -> Self:
        spelled = str(text).lower().replace("center", "centre").replace("kitti", KITTI_FORMAT)
        words = set(re.split(r"[\s,;:]+", spelled)) - {""}
        orders = [word for word in words if sorted(word.replace("r", "", 1)) == sorted(OWN_ORDER[:-1])]
        axes, origins = words & AXES.keys(), words & set(ORIGINS)
        if not len(orders) == len(axes) == len(origins) == 1 or words - {*orders, *axes, *origins, *SWITCHES}:
            raise InputError(
                f"{flag} can't be {quoted(text)}. It takes {HOW_TO_STATE}, such as {OWN_ORDER},z-up,centre. "
                f"Add {' or '.join(SWITCHES)} for such a heading.",
                "bad-option",
            )
        return cls(orders[0], axes.pop(), origins.pop(), tuple(word for word in SWITCHES if word in words))

    def __str__(self) -> str:
        return ",".join([self.order, self.axes, self.origin, *self.switches])

    def converted(self, numbers: Floats) -> Floats:
        """Rows of numbers in this format, as `data.cuboids` lays them out."""
        places, signs, turn = AXES[self.axes]
        cuboids = np.zeros((len(numbers), len(OWN_ORDER)))
        cuboids[:, [OWN_ORDER.index(letter) for letter in self.order]] = numbers
        cuboids[:, :3] = cuboids[:, places] * signs
        if self.origin == "bottom":
            cuboids[:, 2] += cuboids[:, 5] / 2
        cuboids[:, 6] *= -turn if "reversed" in self.switches else turn
        if "degrees" in self.switches:
            cuboids[:, 6] = np.radians(cuboids[:, 6])
        return cuboids

    def written(self, cuboids: Floats) -> Floats:
        """The numbers that `converted` was given, give or take rounding."""
        places, signs, turn = AXES[self.axes]
        numbers = cuboids.copy()
        numbers[:, 2] -= numbers[:, 5] / 2 if self.origin == "bottom" else 0
        numbers[:, places] = numbers[:, :3] * signs
        numbers[:, 6] *= -turn if "reversed" in self.switches else turn
        if "degrees" in self.switches:
            numbers[:, 6] = np.degrees(numbers[:, 6])
        return numbers[:, [OWN_ORDER.index(letter) for letter in self.order]]
