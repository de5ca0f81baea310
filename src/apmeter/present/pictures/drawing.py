"""An image's objects and detections as plain data: whole shapes, each with a verdict and a caption."""

from dataclasses import dataclass, replace
from itertools import accumulate, islice, pairwise
from typing import Self

import numpy as np

from apmeter.analysis.error_kinds import BACKGROUND_OVERLAP
from apmeter.analysis.examples.finder import AtScore
from apmeter.analysis.examples.query import Example, Rectangle
from apmeter.base.arrays import Floats
from apmeter.engine.pairs import box_overlaps
from apmeter.present.blocks import printable
from apmeter.present.pictures.birds_eye import Ground, Guide, scale_bar
from apmeter.present.pictures.copies import Pictures
from apmeter.present.pictures.strokes import strokes_of

COLOURS = {"FP": "#ff6656", "FN": "#ffd21f", "TP": "#2ee6c5", "ignored": "#a9a0ff"}
"""By verdict, in the order in which shapes are listed."""
_PLACE_IN_LIST = {verdict: place for place, verdict in enumerate(COLOURS)}
DROPPED = "#ffffff"
"""For a detection under the score."""
UNIT_SQUARE = (1000.0, 1000.0)
"""The canvas for fractions of an image of unknown size."""
MARGIN, LEAST_CROP = 0.3, 0.12
"""As a share of the shapes' size on each side, and of the canvas's longer side."""
FARTHEST = 1e7


@dataclass(frozen=True)
class DrawnShape:
    """Every list of numbers is x, y, x, y... on the canvas."""

    example: Example
    caption: str
    box: Rectangle
    outlines: list[list[float]]
    """Closed rings."""
    fill: str
    """For a mask, the rule by which its rings are filled, as SVG names it."""
    lines: list[list[float]]
    """A pose's bones, or a 3D box's heading."""
    points: list[float]
    is_kept: bool


@dataclass(frozen=True)
class ImageDrawing:
    image: int
    name: str
    width: float
    height: float
    shapes: list[DrawnShape]
    guides: list[Guide]
    is_birds_eye: bool
    sensor: tuple[float, float] | None

    def shapes_of(self, example: Example) -> list[DrawnShape]:
        """Its own, and its partner's."""
        wanted = [(each.side, each.row) for each in (example, example.partner) if each]
        return [
            shape for key in wanted for shape in self.shapes if (shape.example.side, shape.example.row) == key
        ]

    def close_to(self, example: Example, most: int) -> Self:
        """With only its own shape, its partner's, and the few whose boxes fit its box best."""
        own = self.shapes_of(example)
        others = [shape for shape in self.shapes if shape not in own]
        boxes = np.reshape([shape.box for shape in others], (-1, 4))
        (fit,) = box_overlaps(np.array([own[0].box]), boxes, "xyxy", 0.0, np.zeros(len(others), np.bool_))
        best = np.argsort(-fit, kind="stable")[:most]
        return replace(
            self, shapes=own + [others[place] for place in best if fit[place] > BACKGROUND_OVERLAP]
        )

    def crop(self, example: Example, aspect: float = 4 / 3) -> Rectangle:
        """Around the example and its partner, on the canvas if it can be. `aspect` is width over height."""
        boxes, canvas = np.array([shape.box for shape in self.shapes_of(example)]), (self.width, self.height)
        if example.partner and example.partner.side == "object" and example.verdict == "ignored":
            boxes = boxes[:1]  # A crowd may fill the picture.
        low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
        wanted = np.maximum((high - low) * (1 + 2 * MARGIN), LEAST_CROP * max(canvas) / aspect)
        wanted = np.minimum(wanted, np.maximum(high - low, canvas))
        size = max(wanted[0] / aspect, wanted[1]) * np.array([aspect, 1])
        room = canvas - size
        corner = np.where(room < 0, room / 2, ((low + high - size) / 2).clip(0, room.clip(0)))
        corner = corner.clip(high - size, low)  # A shape that is off the canvas takes the crop with it.
        left, top, right, bottom = np.concatenate([corner, corner + size]).round(2).tolist()
        return left, top, right, bottom

    def share(self, crop: Rectangle) -> Rectangle:
        """As fractions of the canvas."""
        return crop[0] / self.width, crop[1] / self.height, crop[2] / self.width, crop[3] / self.height

    def within(self, crop: Rectangle) -> Self:
        """With only the shapes that touch the crop, and a scale that lies inside it."""

        def touches(box: Rectangle) -> bool:
            return box[0] <= crop[2] and box[2] >= crop[0] and box[1] <= crop[3] and box[3] >= crop[1]

        is_whole = crop[2] - crop[0] >= self.width
        guides = (
            [*self.guides[:-1], scale_bar(crop, None if is_whole else self.sensor)]
            if self.is_birds_eye
            else []
        )
        return replace(self, shapes=[shape for shape in self.shapes if touches(shape.box)], guides=guides)


def draw(
    judged: AtScore,
    image: int,
    pictures: Pictures | None = None,
    focus: Example | None = None,
    *,
    alone: bool = False,
    only_touching: bool = False,
) -> ImageDrawing:
    """The image's objects and kept detections; and the `focus` and its partner, even if under the score.

    To spare time, `alone` leaves out all but those two, and `only_touching` what doesn't touch the focus.
    """
    scene, kind = judged.finder.scene, judged.lane.protocol.shape
    shown = [] if alone else judged.in_image(image, focus.box if focus and only_touching else None)
    # In 3D, an ignore region is a part of the photograph, and has no place on the ground.
    present = [each for each in shown if not kind.is_cuboid or each.box[:2] != each.box[2:]]
    listed = {(each.side, each.row): each for each in present}
    if focus is not None:
        listed[focus.side, focus.row] = focus
        if (partner := focus.partner) and (partner.side, partner.row) not in listed:
            listed[partner.side, partner.row] = judged.example(partner.side, partner.row)

    if kind.is_cuboid:
        viewpoints = scene.images.viewpoints
        viewpoint = None if viewpoints is None else viewpoints[image]
        ground = Ground.around(_corners(judged, image), viewpoint, judged.finder.boxes["object"])
        size, matrix, shift = ground.size, ground.matrix, ground.shift
        guides, sensor = ground.guides(), ground.sensor
    else:
        size, shift, guides, sensor = _size(judged, image, pictures), np.zeros(2), [], None
        matrix = np.diag(size if scene.truth.normalised else (1.0, 1.0))

    examples = sorted(listed.values(), key=lambda each: _PLACE_IN_LIST[each.verdict])
    strokes = [strokes_of(each, scene, kind.column) for each in examples]
    parts = [part for each in strokes for part in (*each.outlines, *each.lines, each.points)]
    boxes = np.reshape([each.box for each in examples], (-1, 2))
    # All the points are placed at once, and then dealt out.
    moved = np.fmax(np.fmin(np.concatenate([boxes, *parts]), FARTHEST), -FARTHEST) @ matrix + shift
    numbers = moved.round(2).ravel().tolist()
    ends = accumulate((part.size for part in parts), initial=boxes.size)
    placed = (numbers[start:stop] for start, stop in pairwise(ends))

    shapes = []
    for place, (example, (outlines, fill, lines, _)) in enumerate(zip(examples, strokes, strict=True)):
        is_kept = example.side == "object" or bool(judged.kept[example.row])
        x1, y1, x2, y2 = numbers[4 * place : 4 * place + 4]
        box = min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)
        rings, bones = list(islice(placed, len(outlines))), list(islice(placed, len(lines)))
        shapes.append(
            DrawnShape(example, caption(example, is_kept), box, rings, fill, bones, next(placed), is_kept)
        )
    return ImageDrawing(
        image, printable(scene.images.name(image)), *size, shapes, guides, kind.is_cuboid, sensor
    )


def caption(example: Example, is_kept: bool = True) -> str:
    """Such as "FP cat 0.91", or "missed dog"."""
    if example.side == "object":
        start = {"TP": "found", "FN": "missed"}.get(example.verdict, example.verdict)
    else:
        start = example.verdict if is_kept else "dropped"
    score = "" if example.score is None else f" {example.score:.2f}"
    return f"{start} {printable(example.class_name)}{score}"


def _size(judged: AtScore, image: int, pictures: Pictures | None) -> tuple[float, float]:
    """The labels' own, or the picture's, or else a little more than the image's shapes need at any score."""
    scene = judged.finder.scene
    if (sizes := scene.images.sizes) is not None and sizes[image].min() > 0:
        return float(sizes[image, 0]), float(sizes[image, 1])
    if pictures and (size := pictures.size(image)):
        return size
    if scene.truth.normalised:
        return UNIT_SQUARE
    width, height = np.ceil(_corners(judged, image).max(axis=0, initial=1) * 1.04).tolist()
    return width, height


def _corners(judged: AtScore, image: int) -> Floats:
    """(points, 2): those of the boxes around the image's shapes, kept or not."""
    lane, boxes = judged.lane, judged.finder.boxes
    sides = [boxes["object"][lane.table.truth_image == image], boxes["detection"][lane.table.image == image]]
    corners = np.vstack(sides).reshape(-1, 2)
    near: Floats = corners[(np.abs(corners) < FARTHEST).all(axis=1)]
    return near
