"""Paints a drawing, or a crop of it, over its picture."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from apmeter.analysis.examples.query import VERDICTS, Rectangle
from apmeter.base.arrays import Floats
from apmeter.present.pictures.birds_eye import Guide
from apmeter.present.pictures.copies import BLANK, Pictures
from apmeter.present.pictures.drawing import COLOURS, DROPPED, DrawnShape, ImageDrawing
from apmeter.present.pictures.lettering import Room, lettered

FINE = 2
"""Pillow doesn't smooth lines, so they are painted this much larger. Lengths below are of the large copy."""
HALO, GUIDE_LINE, GUIDE_TEXT, CANVAS = "#0b0c0e", "#5b626e", "#aab1bd", "#30343b"
THICK, MEDIUM, THIN, DASH, GAP = 7, 4, 2, 20, 9
LARGE_TEXT, SMALL_TEXT, PADDING = 28, 22, 5
TINT, FARTHEST = 56, 30_000


def paint(
    drawing: ImageDrawing,
    view: Rectangle,
    size: tuple[int, int],
    pictures: Pictures | None,
    focus: list[DrawnShape],
    captioned: Collection[str],
) -> tuple[Image.Image, int]:
    """The view, and how many captions found no room. Those in `focus` stand out, and come first for a
    caption; then come those whose verdict is `captioned`."""
    painter = _Painter(drawing, view, (size[0] * FINE, size[1] * FINE), pictures)
    drawing = drawing.within(view)
    for guide in drawing.guides:
        painter.guide(guide)
    others = [shape for shape in drawing.shapes if shape not in focus]
    for shape in others[::-1]:
        painter.shape(shape, MEDIUM if shape.example.verdict in VERDICTS["mistakes"] else THIN)
    for shape in focus[::-1]:
        painter.shape(shape, THICK)
    wanted = [(shape, LARGE_TEXT) for shape in focus]
    wanted += [(shape, SMALL_TEXT) for shape in others if shape.example.verdict in captioned]
    left_out = painter.captions(wanted)
    return painter.picture.reduce(FINE), left_out


def _colour(shape: DrawnShape) -> str:
    return COLOURS[shape.example.verdict] if shape.is_kept else DROPPED


class _Painter:
    def __init__(
        self, drawing: ImageDrawing, view: Rectangle, size: tuple[int, int], pictures: Pictures | None
    ) -> None:
        self._corner = np.array(view[:2])
        self._scale = size / (view[2:] - self._corner)
        photograph = None
        if pictures and not drawing.is_birds_eye:
            photograph = pictures.part(drawing.image, drawing.share(view), size)
        self.picture = photograph or Image.new("RGB", size, BLANK)
        self._pen: Any = ImageDraw.Draw(self.picture)
        if not (photograph or drawing.is_birds_eye):
            self._pen.rectangle(_flat(self._placed([0, 0, drawing.width, drawing.height])), CANVAS)

    def _placed(self, numbers: Sequence[float]) -> Floats:
        points: Floats = (np.reshape(numbers, (-1, 2)) - self._corner) * self._scale
        return points.clip(-FARTHEST, FARTHEST)

    def guide(self, guide: Guide) -> None:
        self._pen.line(_flat(self._placed(guide.line)), GUIDE_LINE, THIN)
        text, font = lettered(guide.text, SMALL_TEXT, self.picture.width)
        self._pen.text(_flat(self._placed(guide.at)), text, GUIDE_TEXT, font, "ls")

    def shape(self, shape: DrawnShape, width: int) -> None:
        """Truth is dashed, and its points are hollow. All lies on a dark line, which shows on any picture."""
        colour, is_truth = _colour(shape), shape.example.side == "object"
        rings = [self._placed([*ring, *ring[:2]]) for ring in shape.outlines]
        if shape.fill and width > THIN:
            self._tint(rings, shape.fill, colour)
        lines = [*rings, *map(self._placed, shape.lines)]
        for line in lines:
            self._pen.line(_flat(line), HALO, width + min(width, 4), "curve" if width > THIN else None)
        for line in lines:
            for piece in _dashes(line) if is_truth else [line]:
                self._pen.line(_flat(piece), colour, width, "curve" if width > THIN else None)
        points = self._placed(shape.points)
        radius = (width + 4) / (1 if len(points) < 40 else 2)
        inside, edge = (HALO, colour) if is_truth else (colour, HALO)
        for x, y in points.tolist():
            self._pen.ellipse((x - radius, y - radius, x + radius, y + radius), inside, edge, 2 + is_truth)

    def _tint(self, rings: list[Floats], rule: str, colour: str) -> None:
        inside = Image.new("1", self.picture.size)
        combine = ImageChops.logical_xor if rule == "evenodd" else ImageChops.logical_or
        for ring in rings:
            low, high = (
                np.floor(ring.min(axis=0)).clip(0),
                np.ceil(ring.max(axis=0) + 1).clip(max=inside.size),
            )
            if (high > low).all():
                box: Any = tuple(np.concatenate([low, high]).astype(int).tolist())
                own = Image.new("1", (box[2] - box[0], box[3] - box[1]))
                ImageDraw.Draw(own).polygon(_flat(ring - low), 1)
                inside.paste(combine(inside.crop(box), own), box)
        self.picture.paste(colour, mask=inside.convert("L").point(lambda value: value and TINT))

    def captions(self, wanted: list[tuple[DrawnShape, int]]) -> int:
        """One that lies away from its shape is tied to it by a line."""
        boxes = np.reshape([self._around(shape) for shape, _ in wanted], (-1, 4))
        room, placed = Room(self.picture.size, boxes), []
        for (shape, size), (left, top, right, bottom) in zip(wanted, boxes.tolist(), strict=True):
            text, font = lettered(shape.caption, size, self.picture.width * 0.7)
            extent = round(font.getlength(text)) + 2 * PADDING, size + PADDING
            if (place := room.take((left, top, right, bottom), extent)) is None:
                break
            placed.append((place, text, font, _colour(shape)))
            self._tie(place, shape)
        for place, text, font, colour in placed:
            self._pen.rectangle(place, colour, HALO)
            self._pen.text((place[0] + PADDING, (place[1] + place[3]) / 2), text, HALO, font, "lm")
        return len(wanted) - len(placed)

    def _around(self, shape: DrawnShape) -> Floats:
        """The part of its box that is in view, with its lines and points."""
        reach = np.array([[-1], [1]]) * (THICK + 4 if shape.points else THIN)
        box: Floats = (self._placed(shape.box) + reach).round().clip(0, self.picture.size)
        return box

    def _tie(self, place: Rectangle, shape: DrawnShape) -> None:
        lines = [self._placed([*ring, *ring[:2]]) for ring in shape.outlines] or [self._placed(shape.points)]
        if shape.outlines and not shape.fill:  # A few corners, with long edges between them.
            lines = [np.linspace(line[:-1], line[1:], 32).reshape(-1, 2) for line in lines]
        ends = np.vstack(lines)
        starts = ends.clip(place[:2], place[2:])
        nearest = np.hypot(*(ends - starts).T).argmin()
        for colour, width in ((HALO, MEDIUM), (_colour(shape), THIN)):
            self._pen.line(_flat(np.array([starts[nearest], ends[nearest]])), colour, width)


def _dashes(line: Floats) -> Iterator[Floats]:
    along = np.concatenate([[0], np.hypot(*np.diff(line, axis=0).T).cumsum()])
    starts = np.arange(0, along[-1], DASH + GAP)
    stops = np.minimum(starts + DASH, along[-1])
    heads, tails = (
        np.column_stack([np.interp(each, along, axis) for axis in line.T]) for each in (starts, stops)
    )
    for head, tail, first, last in zip(
        heads, tails, along.searchsorted(starts), along.searchsorted(stops), strict=True
    ):
        yield np.concatenate([[head], line[first:last], [tail]])


def _flat(points: Floats) -> list[float]:
    flat: list[float] = points.ravel().tolist()
    return flat
