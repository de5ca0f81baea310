"""Collects the shapes that labelling tools draw, one at a time, into columns."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.phrases import counted, quoted
from apmeter.data.attributes import records_of
from apmeter.data.columns import Classes, Images, Key, Objects
from apmeter.data.masks.column import from_segmentations
from apmeter.errors import InputError, Notice
from apmeter.formats.quadrilaterals import are_turned, four_corners
from apmeter.formats.request import Request
from apmeter.parsing.keys import factorise
from apmeter.spelling import option

ELLIPSE_POINTS = 64


class Shapes:
    """Rows of boxes, with the masks or corners that the request needs. Points are flat: x, y, x, y...

    Shapes of one image, class and `group` are parts of one object, whatever their kinds.
    """

    def __init__(self, request: Request, boxes_are_parts: bool = True) -> None:
        """Unless `boxes_are_parts`, a box in a group with other shapes bounds them, and adds no pixels."""
        self._wants, self._boxes_are_parts = request.wants, boxes_are_parts
        self._keeps_parts = not request.wants("boxes")
        self._image: list[int] = []
        self._label: list[str] = []
        self._boxes: list[float] = []
        self._parts: list[tuple[list[Any], list[Any]]] = []
        """Each row's rectangles, and its polygons and RLEs, unless only boxes are wanted."""
        self._stated: dict[str, dict[int, float]] = {"score": {}, "difficult": {}, "crowd": {}}
        self._kept, self._fields = request.attributes, dict[int, dict[str, str | None]]()
        self._groups: dict[Hashable, int] = {}
        self._row = -1
        """Of the last shape."""
        self._rectangles = 0
        self._rotated: list[list[float]] = []
        self._grouped_rectangles: Counter[int] = Counter()
        self._shapes = 0
        self.skipped: Counter[str] = Counter()
        """Shapes that are no objects, by the tool's name for them."""

    def add_box(self, image: int, label: str, box: Sequence[float], group: Hashable = None) -> None:
        """A box as left, top, right, bottom."""
        self._add(image, label, box, group, None, True)

    def add_rotated(self, image: int, label: str, corners: list[float], group: Hashable = None) -> None:
        """A rectangle by its corners."""
        is_rectangle = len(corners) == 8
        self._add(image, label, _bounds(corners), group, corners, is_rectangle)
        if is_rectangle:
            self._rotated.append(corners)

    def add_polygon(self, image: int, label: str, points: list[float], group: Hashable = None) -> None:
        self._add(image, label, _bounds(points), group, points, False)

    def add_mask(
        self, image: int, label: str, box: Sequence[float], rle: dict[str, Any], group: Hashable = None
    ) -> None:
        """The RLE may be empty unless masks are wanted."""
        self._add(image, label, box, group, rle, False)

    def _add(
        self, image: int, label: str, box: Sequence[float], group: Hashable, part: Any, is_rectangle: bool
    ) -> None:
        left, top, right, bottom = box
        if not math.isfinite(left + top + right + bottom):
            raise ValueError("a coordinate is NaN or infinite")
        if not label.strip():
            raise ValueError("it has no class name")
        label, row = label.replace("\N{NO-BREAK SPACE}", " ").strip(), len(self._image)
        if group is not None:
            row = self._groups.setdefault((image, label, group), row)
            self._grouped_rectangles[row] += is_rectangle
        if row == len(self._image):
            self._image.append(image)
            self._label.append(label)
            self._boxes += box
            if self._keeps_parts:
                self._parts.append(([], []))
        else:
            self._boxes[4 * row : 4 * row + 4] = _bounds([*self._boxes[4 * row : 4 * row + 4], *box])
        if self._keeps_parts:
            self._parts[row][not is_rectangle].append(rectangle(*box) if part is None else part)
        self._row = row
        self._shapes += 1
        self._rectangles += is_rectangle

    def describe(self, fields: dict[str, str | None]) -> None:
        """Give the last shape's object its attributes. Where its parts differ, the first holds."""
        self._fields[self._row] = fields | self._fields.get(self._row, {})

    def state(self, column: str, value: float) -> None:
        """Give the last shape's object a score or a flag. Where its parts differ, the highest holds."""
        stated = self._stated[column]
        stated[self._row] = max(value, stated.get(self._row, value))

    def objects(self, source: str, images: Images, declared: Sequence[str] = (), **changes: Any) -> Objects:
        """`declared` are classes that the file lists, with or without objects."""
        ids, label = factorise([*declared, *self._label])
        if self._wants("masks"):
            masks = [_union(self._outline(row)) for row in range(len(self._parts))]
            changes["masks"] = from_segmentations(masks, lambda row: f"{source}, shape {row + 1}")
        if self._wants("corners"):
            corners = [self._corners(row, source, images) for row in range(len(self._parts))]
            changes["corners"] = np.array(corners).reshape(-1, 8)
        for name in ("difficult", "crowd"):
            if self._stated[name]:
                changes[name] = self._column(name, 0) != 0
        if self._fields:
            rows = [self._fields.get(row, {}) for row in range(len(self._image))]
            changes["attributes"] = records_of(self._kept, rows)
        changes["notices"] = (*changes.get("notices", ()), *self._notices(source))
        only_rectangles = self._rectangles == self._shapes == len(self._image)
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
            is_oriented=only_rectangles and bool(are_turned(np.array(self._rotated)).any()),
            **changes,
        )

    def _outline(self, row: int) -> list[Any]:
        rectangles, others = self._parts[row]
        return rectangles + others if self._boxes_are_parts else others or rectangles

    def _corners(self, row: int, source: str, images: Images) -> list[float]:
        # A rectangle that is grouped with an outline is that outline's box.
        parts = self._parts[row][0] or self._parts[row][1]
        if len(parts) == 1 and (corners := four_corners(parts[0])):
            return corners
        raise InputError(
            f"{source}, image {quoted(images.name(self._image[row]))}: an object of the class "
            f"{quoted(self._label[row])} is not one shape of four corners. Draw it as an oriented box, or "
            f"pass {option('iou_type')} with bbox or segm.",
            "bad-corners",
        )

    def _notices(self, source: str) -> Iterator[Notice]:
        if self.skipped:
            kinds = ", ".join(f"{count} of {quoted(kind)}" for kind, count in self.skipped.most_common(5))
            message = f"{source} has shapes that enclose no object, left out: {kinds}."
            yield Notice("shapes-skipped", message)
        if groups := sum(count > 1 for count in self._grouped_rectangles.values()):
            yield Notice(
                "boxes-grouped",
                f"{source} has {counted(groups, 'group')} of several boxes of one class. Each is one object, "
                "as in the tool's COCO export. If they are separate objects, ungroup them.",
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


def first_distinct(*choices: Sequence[Key]) -> Sequence[Key]:
    """Ids for images. Positions come last, since a prediction's id could be taken for one."""
    return next((keys for keys in choices if len(set(keys)) == len(keys)), range(len(choices[0])))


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
    if not math.isfinite(degrees):
        raise ValueError("its rotation is NaN or infinite")
    turn, pivot = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees))), complex(x, y)
    turned = (
        (complex(*point) - pivot) * turn + pivot for point in zip(points[::2], points[1::2], strict=True)
    )
    return [value for point in turned for value in (point.real, point.imag)]


def _bounds(points: Sequence[float]) -> list[float]:
    if len(points) < 2 or len(points) % 2 or not math.isfinite(sum(points)):
        raise ValueError("its points must be pairs of numbers, none NaN or infinite")
    return [min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])]


def _union(parts: list[Any]) -> Any:
    """Polygons and RLEs as one COCO segmentation."""
    rles = [part for part in parts if isinstance(part, dict)]
    if not rles or len(parts) == 1:
        return rles[0] if rles else parts
    from apmeter.rle import from_polygons, merge

    polygons = [part for part in parts if not isinstance(part, dict)]
    return merge([*rles, from_polygons(polygons, *rles[0]["size"])] if polygons else rles)
