"""An image's objects and detections as plain data: whole shapes, each with a verdict and a caption."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from apmeter.analysis.examples.finder import AtScore
from apmeter.analysis.examples.query import Example, Rectangle
from apmeter.base.arrays import Floats
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import Objects
from apmeter.data.masks.column import Masks
from apmeter.present.blocks import printable
from apmeter.present.pictures.contours import contours
from apmeter.present.pictures.copies import Pictures
from apmeter.present.pictures.skeletons import bones_of

COLOURS = {"FP": "#ff4d3d", "FN": "#ffd21f", "TP": "#2ee6c5", "ignored": "#b8bcc4"}
"""By verdict, in the order in which shapes are listed. They differ in lightness too, for any eyes."""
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
class Guide:
    """A line and its text, in a drawing that has no picture to tell where things are."""

    line: list[float]
    text: str
    at: tuple[float, float]


@dataclass(frozen=True)
class ImageDrawing:
    image: int
    name: str
    width: float
    height: float
    shapes: list[DrawnShape]
    guides: list[Guide]
    is_birds_eye: bool

    def shapes_of(self, example: Example) -> list[DrawnShape]:
        """Its own, and its partner's."""
        wanted = [(each.side, each.row) for each in (example, example.partner) if each]
        return [
            shape for key in wanted for shape in self.shapes if (shape.example.side, shape.example.row) == key
        ]

    def crop(self, example: Example, aspect: float = 4 / 3) -> Rectangle:
        """Around the example and its partner, and on the canvas if it can be. `aspect` is width over height."""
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
        """With only the shapes that touch the crop."""

        def touches(box: Rectangle) -> bool:
            return box[0] <= crop[2] and box[2] >= crop[0] and box[1] <= crop[3] and box[3] >= crop[1]

        return replace(self, shapes=[shape for shape in self.shapes if touches(shape.box)])


class Strokes(NamedTuple):
    """A shape as arrays of (points, 2), in the labels' unit."""

    outlines: list[Floats]
    fill: str = ""
    lines: tuple[Floats, ...] = ()
    points: Floats = np.empty((0, 2))


def draw(
    judged: AtScore, image: int, pictures: Pictures | None = None, focus: Example | None = None
) -> ImageDrawing:
    """The image's objects and kept detections; and the `focus` and its partner, even if under the score."""
    listed = {(each.side, each.row): each for each in judged.in_image(image)}
    if focus is not None:
        listed[focus.side, focus.row] = focus
        if (partner := focus.partner) and (partner.side, partner.row) not in listed:
            listed[partner.side, partner.row] = judged.example(partner.side, partner.row)
    examples = sorted(listed.values(), key=lambda each: list(COLOURS).index(each.verdict))
    scene = judged.finder.scene
    size = _size(judged, image, pictures)
    scale = np.array(size if scene.truth.normalised else (1.0, 1.0))

    def placed(points: Floats) -> list[float]:
        flat: list[float] = np.nan_to_num(points * scale).clip(-FARTHEST, FARTHEST).round(2).ravel().tolist()
        return flat

    shapes = []
    for example in examples:
        is_kept = example.side == "object" or bool(judged.kept[example.row])
        objects = scene.truth if example.side == "object" else scene.predictions
        outlines, fill, lines, points = _strokes(judged, objects, example)
        x1, y1, x2, y2 = placed(np.reshape(example.box, (2, 2)))
        box = min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)
        rings, bones = list(map(placed, outlines)), list(map(placed, lines))
        shapes.append(
            DrawnShape(example, caption(example, is_kept), box, rings, fill, bones, placed(points), is_kept)
        )
    return ImageDrawing(image, printable(scene.images.name(image)), *size, shapes, [], False)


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
    scene, matching = judged.finder.scene, judged.lane.matching
    if (sizes := scene.images.sizes) is not None and sizes[image].min() > 0:
        return float(sizes[image, 0]), float(sizes[image, 1])
    if pictures and (size := pictures.size(image)):
        return size
    if scene.truth.normalised:
        return UNIT_SQUARE
    sides = (
        (matching.geometry.truth, matching.truth_by_image),
        (matching.geometry.predictions, matching.by_image),
    )
    with judged.finder.lock:
        boxes = np.vstack([to_xyxy(each.boxes[rows[image]], each.box_format) for each, rows in sides])
    reach = np.nan_to_num(boxes[:, 2:], posinf=0).max(axis=0, initial=1).clip(max=FARTHEST)
    width, height = np.ceil(reach * 1.04).tolist()
    return width, height


def _strokes(judged: AtScore, objects: Objects, example: Example) -> Strokes:
    column, row = judged.lane.protocol.shape.column, example.row
    left, top, right, bottom = example.box
    box = Strokes([np.array([[left, top], [right, top], [right, bottom], [left, bottom]])])
    if column == "corners" and objects.corners is not None and np.isfinite(objects.corners[row]).all():
        return Strokes([objects.corners[row].reshape(4, 2)])
    if column == "masks" and objects.masks is not None:
        return mask if (mask := _mask(objects.masks, row)).outlines else box
    if column == "keypoints" and objects.keypoints is not None:
        pose = objects.keypoints[row]
        is_shown = np.isfinite(pose[:, :2]).all(axis=1)
        if example.side == "object" and pose.shape[1] > 2:  # Every predicted point counts, however unsure.
            is_shown &= (pose[:, 2] > 0) if objects.has_visibility else (pose[:, :2] >= 0).all(axis=1)
        bones = bones_of(judged.finder.scene.truth, int(objects.label[row]), len(pose))
        lines = tuple(pose[list(bone), :2] for bone in bones if is_shown[list(bone)].all())
        return Strokes([], "", lines, pose[is_shown, :2]) if is_shown.any() else box
    return box


def _mask(masks: Masks, row: int) -> Strokes:
    segmentation = masks.segmentation(row)
    if isinstance(segmentation, dict):
        return Strokes(contours(segmentation), "evenodd")
    rings = [np.reshape(part[: len(part) // 2 * 2], (-1, 2)) for part in segmentation or [] if len(part) >= 6]
    # Parts that overlap add up only if they all turn the same way.
    turns = [(x * np.roll(y, -1) - y * np.roll(x, -1)).sum() for x, y in (ring.T for ring in rings)]
    return Strokes(
        [ring if turn >= 0 else ring[::-1] for ring, turn in zip(rings, turns, strict=True)], "nonzero"
    )
