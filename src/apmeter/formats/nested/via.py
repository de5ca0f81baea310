"""VIA's regions: rectangles, polygons, circles and ellipses, each with its own keys."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats
from apmeter.base.phrases import quoted
from apmeter.errors import InputError, Notice
from apmeter.formats.drawn_shapes import ellipse, record, rectangle, rotated
from apmeter.formats.table.sources import InputTable
from apmeter.parsing.json.fields import ValueKind
from apmeter.parsing.json.tree import Branch

NO_AREA = ("point", "polyline")
WIDEST_GAP = 0.5
"""Between the ends of a line that counts as a polygon, as a share of its box's diagonal."""


class Regions:
    """Puts each shape's box in place of its own keys."""

    def __init__(self, shapes: Branch, source: str, wants_masks: bool) -> None:
        if "name" not in shapes.members or len(shapes.members["name"]) < len(shapes.level()):
            raise InputError(f"{source} has a region without a shape. Export the file again.", "bad-record")
        self._shapes, self._source = shapes, source
        names, codes = shapes.members["name"].distinct()
        with record(f"{source}, a region"):
            boxes = np.array([self._numbers(name) for name in ("x", "y", "width", "height")])
            for axis in (0, 1):
                low, high = self._extent(axis)
                is_other = np.isnan(boxes[axis])
                boxes[axis, is_other], boxes[axis + 2, is_other] = low[is_other], (high - low)[is_other]
            # Many draw an outline with the line tool, and end it near where it began.
            gap = np.hypot(self._of_points("x", _last_less_first), self._of_points("y", _last_less_first))
            is_closed = gap < WIDEST_GAP * np.hypot(boxes[2], boxes[3])
            self._are_objects: Flags = np.array([name not in NO_AREA for name in names])[codes] | is_closed
            drawn = zip(shapes.cells(), self._are_objects, strict=True) if wants_masks else ()
            self._outlines = [_outline(shape) if is_object else None for shape, is_object in drawn]
        self._skipped = Counter(names[code] for code in codes[~self._are_objects].tolist())
        boxes[:, ~self._are_objects] = np.nan
        if (is_bad := np.isnan(boxes).any(axis=0) & self._are_objects).any():
            where = shapes.address(int(is_bad.argmax()))
            raise InputError(f"{source}, {where}: a coordinate is missing. Draw it again.", "not-finite")
        kinds, owners = np.full(len(shapes), ValueKind.NUMBER, np.uint8), shapes.places_in(shapes)
        shapes.members = {
            name: Branch((*shapes.path, name), shapes, kinds, owners, values, [])
            for name, values in zip(("x", "y", "width", "height"), boxes, strict=True)
        }

    @property
    def notices(self) -> tuple[Notice, ...]:
        kinds = ", ".join(f"{count} of {quoted(kind)}" for kind, count in self._skipped.items())
        message = f"{self._source} has regions that enclose no object, left out: {kinds}."
        return (Notice("shapes-skipped", message),) if kinds else ()

    def complete(self, table: InputTable) -> None:
        """Adds the outlines. A point or a line loses its class, so that its row only lists its image."""
        for role in table.columns.keys() & {"class", "class_id"}:
            table.columns[role].codes[np.flatnonzero(~self._are_objects)] = -1
        if self._outlines:
            table.columns["segmentation"] = self._outlines + [None] * (
                len(table.columns["x"]) - len(self._shapes)
            )

    def _numbers(self, name: str) -> Floats:
        numbers = np.full(len(self._shapes), np.nan)
        if (member := self._shapes.members.get(name)) is not None:
            numbers[member.owners] = _as_numbers(member)
        return numbers

    def _of_points(self, along: str, summary: Callable[[Floats, Counts], Floats]) -> Floats:
        """`summary` is given all the lines' x or y, and where each line begins."""
        found, points = np.full(len(self._shapes), np.nan), self._shapes.members.get(f"all_points_{along}")
        if points is not None and points.item is not None:
            filled = np.flatnonzero(np.diff(points.starts))
            found[points.owners[filled]] = summary(_as_numbers(points.item), points.starts[filled])
        return found

    def _extent(self, axis: int) -> tuple[Floats, Floats]:
        """Of the circles, ellipses and polygons along x or y."""
        along, across = "xy"[axis], "yx"[axis]
        low, high = (self._of_points(along, extreme.reduceat) for extreme in (np.minimum, np.maximum))
        if "cx" not in self._shapes.members:
            return low, high
        centre, turn = self._numbers(f"c{along}"), np.nan_to_num(self._numbers("theta"))
        reach = np.hypot(
            self._numbers(f"r{along}") * np.cos(turn), self._numbers(f"r{across}") * np.sin(turn)
        )
        reach = np.fmax(reach, self._numbers("r"))
        return np.fmin(low, centre - reach), np.fmax(high, centre + reach)


def _last_less_first(numbers: Floats, starts: Counts) -> Floats:
    return np.asarray(numbers[np.append(starts[1:], len(numbers)) - 1] - numbers[starts])


def _as_numbers(branch: Branch) -> Floats:
    numbers = branch.numbers()
    return np.array(branch.cells(), np.float64) if numbers is None else numbers


def _outline(shape: dict[str, Any]) -> list[list[float]]:
    if "all_points_x" in shape:
        return [
            [
                value
                for point in zip(shape["all_points_x"], shape["all_points_y"], strict=True)
                for value in point
            ]
        ]
    if shape["name"] == "rect":
        return [rectangle(shape["x"], shape["y"], shape["x"] + shape["width"], shape["y"] + shape["height"])]
    x, y, radii = shape["cx"], shape["cy"], [shape["r" if "r" in shape else name] for name in ("rx", "ry")]
    return [rotated(ellipse(x, y, *radii), x, y, math.degrees(shape.get("theta", 0)))]
