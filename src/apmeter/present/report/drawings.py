"""An image's objects and detections as SVG paths, each with its verdict."""

from dataclasses import dataclass

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.operating_points import kept_at
from apmeter.analysis.suspects import WorstImages
from apmeter.base.arrays import Floats
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import Objects
from apmeter.data.masks.column import Masks
from apmeter.engine.overlap.geometry import Extents
from apmeter.present.blocks import width
from apmeter.present.shown import shortened

VIEW = 1000
"""Paths are in whole thousandths of the image's longer side."""
MOST_SHAPES, MOST_DETAILED = 300, 40
"""In one image. Past the second, a mask or a pose is drawn as its box."""
MOST_CORNERS, MOST_PARTS, MASK_COLUMNS = 60, 4, 40
MOST_CAPTIONS, LONGEST_CAPTION, LETTER_WIDTH, LINE_HEIGHT = 16, 24, 19, 34
LARGEST_MASK = 50_000_000
"""Pixels."""
MISTAKES = ("false", "missed")
VERDICTS = (*MISTAKES, "true", "found", "ignored")
"""In the order in which they deserve the room."""


@dataclass(frozen=True)
class Shape:
    verdict: str
    caption: str
    corner: tuple[int, int]
    area: int
    outline: str
    filling: str
    """A mask's pixels or a pose's points."""


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    shapes: list[Shape]
    left_out: int

    def captions(self) -> list[tuple[Shape, int, int]]:
        """The mistakes whose captions fit without covering another, each with where its text starts."""
        placed: list[tuple[Shape, int, int, int]] = []
        for shape in self.shapes:
            length = width(shape.caption) * LETTER_WIDTH
            x = max(min(shape.corner[0], self.width - length), 0)
            y = min(max(shape.corner[1] - LINE_HEIGHT // 4, LINE_HEIGHT), self.height)
            is_free = all(
                abs(y - other_y) >= LINE_HEIGHT or x >= other_end or x + length <= other_x
                for _, other_x, other_y, other_end in placed
            )
            if is_free and shape.verdict in MISTAKES and len(placed) < MOST_CAPTIONS:
                placed.append((shape, x, y, x + length))
        return [(shape, x, y) for shape, x, y, _ in placed]


class Draughtsman:
    """Draws images at the score by which they were found to be the worst."""

    def __init__(self, worst: WorstImages) -> None:
        self._lane: AtThreshold = worst.lane
        self._kept = kept_at(worst.lane, worst.score)[1]
        self._missed = self._lane.missed(self._kept)

    def draw(self, image: int, size: tuple[float, float] | None) -> Drawing:
        """`size` is the image's width and height in pixels, if they are known."""
        lane, table, geometry = self._lane, self._lane.table, self._lane.matching.geometry
        truth = lane.matching.truth_by_image[image]
        detections = lane.matching.by_image[image]
        detections = detections[self._kept[detections]]
        detections = detections[np.argsort(-table.score[detections], kind="stable")]
        sides = (lane.scene.truth, geometry.truth), (lane.scene.predictions, geometry.predictions)
        listed = [
            *((self._truth_verdict(row), row, *sides[0]) for row in truth.tolist()),
            *((self._verdict(row), row, *sides[1]) for row in detections.tolist()),
        ]
        listed.sort(key=lambda entry: VERDICTS.index(entry[0]))
        boxes = [_box(extents, row) for _, row, _, extents in listed[:MOST_SHAPES]]

        normalised = lane.scene.truth.normalised
        extent = np.array(size or ((1.0, 1.0) if normalised else _reach(boxes)))
        view = np.maximum(extent * VIEW / extent.max(), 1)
        scale = view if normalised else view / extent
        shapes = [
            self._shape(verdict, objects, row, box, scale, place < MOST_DETAILED)
            for place, ((verdict, row, objects, _), box) in enumerate(zip(listed, boxes, strict=False))
        ]
        return Drawing(round(view[0]), round(view[1]), shapes, len(listed) - len(shapes))

    def _truth_verdict(self, row: int) -> str:
        return "missed" if self._missed[row] else "found" if self._lane.to_find[row] else "ignored"

    def _verdict(self, row: int) -> str:
        return "true" if self._lane.right[row] else "false" if self._lane.wrong[row] else "ignored"

    def _shape(
        self, verdict: str, objects: Objects, row: int, box: Floats, scale: Floats, detailed: bool
    ) -> Shape:
        (left, top), (right, bottom) = _placed(box, scale)
        outline, filling = f"M{left} {top}H{right}V{bottom}H{left}Z", ""
        column = self._lane.protocol.shape.column
        if column == "corners" and objects.corners is not None:
            outline = _polygon(objects.corners[row], scale)
        elif detailed and column == "keypoints" and objects.keypoints is not None:
            filling = _dots(objects.keypoints[row], objects is self._lane.scene.truth, scale)
        elif detailed and column == "masks" and objects.masks is not None:
            filling = _mask(objects.masks, row, box, scale)
        caption = shortened(objects.classes.name(objects.label[row]), LONGEST_CAPTION)
        if objects is self._lane.scene.predictions:
            caption += f" {self._lane.table.score[row]:.2f}"
        return Shape(verdict, caption, (left, top), (right - left) * (bottom - top), outline, filling)


def _box(extents: Extents, row: int) -> Floats:
    box: Floats = to_xyxy(extents.boxes[row : row + 1], extents.box_format)[0]
    return np.nan_to_num(box, posinf=0, neginf=0)


def _reach(boxes: list[Floats]) -> Floats:
    """A little more than the shapes need."""
    reach: Floats = np.reshape(boxes, (-1, 4))[:, 2:].max(axis=0, initial=1) * 1.04
    return reach


def _placed(numbers: Floats, scale: Floats) -> list[list[int]]:
    """x, y, x, y... as points of the view."""
    points = np.nan_to_num(numbers[: len(numbers) // 2 * 2].reshape(-1, 2) * scale).clip(-9 * VIEW, 9 * VIEW)
    placed: list[list[int]] = points.round().astype(int).tolist()
    return placed


def _polygon(numbers: Floats, scale: Floats) -> str:
    points = _placed(numbers, scale)
    kept = points[:: len(points) // MOST_CORNERS + 1]
    return "M" + " ".join(f"{x} {y}" for x, y in kept) + "Z" if kept else ""


def _dots(points: Floats, is_truth: bool, scale: Floats) -> str:
    if is_truth and points.shape[1] > 2:
        points = points[points[:, 2] > 0]
    return "".join(f"M{x} {y - 7}l7 7-7 7-7-7Z" for x, y in _placed(points[:MOST_CORNERS, :2].ravel(), scale))


def _mask(masks: Masks, row: int, box: Floats, scale: Floats) -> str:
    segmentation = masks.segmentation(row)
    if not isinstance(segmentation, dict):
        largest = sorted(segmentation or [], key=len)[-MOST_PARTS:]
        return "".join(_polygon(np.array(part), scale) for part in largest)
    if not 0 < segmentation["size"][0] * segmentation["size"][1] <= LARGEST_MASK:
        return ""
    from apmeter.data.masks.rle_kernel import decode

    # Upright strips, from a coarse grid over the mask's box.
    left, top, right, bottom = box.clip(0).astype(int).tolist()
    step = max(right - left, bottom - top) // MASK_COLUMNS + 1
    grid = np.pad(decode(segmentation)[top:bottom:step, left:right:step].T, ((0, 0), (1, 1)))
    edges = np.argwhere(np.diff(grid))[: 4 * MASK_COLUMNS].astype(np.float64)
    edges[1::2, 0] += 1  # each run's end becomes the strip's opposite corner
    corners = _placed((edges * step + (left, top)).ravel(), scale)
    return "".join(
        f"M{x} {y}H{x2}V{y2}H{x}Z" for (x, y), (x2, y2) in zip(corners[::2], corners[1::2], strict=True)
    )
