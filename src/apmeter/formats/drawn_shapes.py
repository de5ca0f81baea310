"""Collects the shapes that labelling tools draw, one at a time, into columns."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.phrases import quoted
from apmeter.data.columns import Classes, Images, Objects
from apmeter.data.masks.column import from_segmentations
from apmeter.errors import InputError, Notice
from apmeter.formats.request import Request
from apmeter.parsing.keys import factorise

ELLIPSE_POINTS = 64
NO_CORNERS = [math.nan] * 8


class Shapes:
    """Rows of boxes, with the masks or corners that the request needs. Points are flat: x, y, x, y..."""

    def __init__(self, request: Request) -> None:
        self._wants = request.wants
        self._image: list[int] = []
        self._label: list[str] = []
        self._boxes: list[float] = []
        self._outlines: list[Any] = []
        """Each row's list of polygons or its RLE, unless only boxes are wanted."""
        self._stated: dict[str, dict[int, float]] = {"score": {}, "difficult": {}, "crowd": {}}
        self._groups: dict[Hashable, int] = {}
        self.skipped: Counter[str] = Counter()
        """Shapes without an area, by the tool's name for them."""

    def add_box(self, image: int, label: str, box: Sequence[float], outline: object = None) -> None:
        """A box as left, top, right, bottom. It is its own outline unless it has another."""
        left, top, right, bottom = box
        if not math.isfinite(left + top + right + bottom):
            raise ValueError("a coordinate is NaN or infinite")
        if not label:
            raise ValueError("it has no class name")
        self._image.append(image)
        self._label.append(label.replace("\N{NO-BREAK SPACE}", " "))
        self._boxes += box
        if not self._wants("boxes"):
            self._outlines.append([rectangle(left, top, right, bottom)] if outline is None else outline)

    def add_polygon(self, image: int, label: str, points: list[float], group: Hashable = None) -> None:
        """Polygons of one image, class and group are parts of one object."""
        if len(points) < 2 or len(points) % 2 or not math.isfinite(sum(points)):
            raise ValueError("its points must be pairs of numbers, none NaN or infinite")
        box = [min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])]
        new_row = len(self._image)
        row = new_row if group is None else self._groups.setdefault((image, label, group), new_row)
        if row == new_row:
            self.add_box(image, label, box, [points])
            return
        known = self._boxes[4 * row : 4 * row + 4]
        self._boxes[4 * row : 4 * row + 4] = [*map(min, known[:2], box[:2]), *map(max, known[2:], box[2:])]
        if self._outlines:
            self._outlines[row].append(points)

    def state(self, column: str, value: float) -> None:
        """Give the last row a score, or a difficult or crowd flag."""
        self._stated[column][len(self._image) - 1] = value

    def objects(self, source: str, images: Images, declared: Sequence[str] = (), **changes: Any) -> Objects:
        """`declared` are classes that the file lists, with or without objects."""
        ids, label = factorise([*declared, *self._label])
        if self._wants("masks"):
            changes["masks"] = from_segmentations(self._outlines, lambda row: f"{source}, shape {row + 1}")
        if self._wants("corners"):
            changes["corners"] = np.array([_corners(outline) for outline in self._outlines]).reshape(-1, 8)
        for name in ("difficult", "crowd"):
            if self._stated[name]:
                changes[name] = self._column(name, 0) != 0
        if self.skipped:
            kinds = ", ".join(f"{count} of {quoted(kind)}" for kind, count in self.skipped.most_common(5))
            notice = Notice("shapes-skipped", f"{source} has shapes that enclose no area, left out: {kinds}.")
            changes["notices"] = (*changes.get("notices", ()), notice)
        return Objects(
            source=source,
            images=images,
            # A name that is a number must not pass for an index.
            classes=Classes(ids, list(map(str, ids)) if any(isinstance(key, int) for key in ids) else None),
            image=np.array(self._image, np.int32),
            label=label[len(declared) :],
            boxes=np.array(self._boxes, np.float64).reshape(-1, 4),
            box_format="xyxy",
            score=self._column("score", math.nan) if self._stated["score"] else None,
            **changes,
        )

    def _column(self, name: str, default: float) -> Floats:
        column = np.full(len(self._image), default, np.float64)
        column[list(self._stated[name])] = list(self._stated[name].values())
        return column


FAULTS = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError, ZeroDivisionError)
"""What taking a record apart raises when it isn't as its format says."""


def bad_record(where: str, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    fault = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:200]
    if not isinstance(error, KeyError | ValueError):
        fault = f"a field is missing or of the wrong type ({fault})"
    return InputError(f"{where}: {fault}. Correct it, or export the file again.", "bad-record")


@contextmanager
def record(where: str) -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        raise bad_record(where, error) from None


def size_or_nan(width: Any, height: Any) -> tuple[float, float]:
    """Tools write 0, or nothing, for a size that they don't know."""
    try:
        size = float(width), float(height)
    except (TypeError, ValueError, OverflowError):
        return math.nan, math.nan
    return size if 0 < size[0] < math.inf and 0 < size[1] < math.inf else (math.nan, math.nan)


def rectangle(left: float, top: float, right: float, bottom: float) -> list[float]:
    return [left, top, right, top, right, bottom, left, bottom]


def ellipse(x: float, y: float, radius_x: float, radius_y: float) -> list[float]:
    angles = (2 * math.pi * step / ELLIPSE_POINTS for step in range(ELLIPSE_POINTS))
    return [value for a in angles for value in (x + radius_x * math.cos(a), y + radius_y * math.sin(a))]


def rotated(points: list[float], x: float, y: float, degrees: float) -> list[float]:
    """Turned clockwise on the screen about (x, y)."""
    if not degrees:
        return points
    turn, pivot = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees))), complex(x, y)
    turned = (
        (complex(*point) - pivot) * turn + pivot for point in zip(points[::2], points[1::2], strict=True)
    )
    return [value for point in turned for value in (point.real, point.imag)]


def _corners(outline: Any) -> list[float]:
    is_quadrilateral = isinstance(outline, list) and len(outline) == 1 and len(outline[0]) == 8
    return list(outline[0]) if is_quadrilateral else NO_CORNERS
