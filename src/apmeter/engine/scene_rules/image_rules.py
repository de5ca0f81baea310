"""The rules that need an image's size: clipping to its edge, and its painted ignore regions."""

from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.parallel import spans
from apmeter.base.phrases import examples
from apmeter.data.boxes import box_sides, to_xyxy
from apmeter.data.columns import Images, Scene
from apmeter.engine.grouping import group_rows
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.errors import InputError
from apmeter.spelling import option

MOST_REGIONS = 500
"""In one image. The cost of a box grows with the square of their number."""
BOXES_AT_ONCE = 4096


def clipped(scene: Scene, geometry: Geometry) -> Geometry:
    """With each box cut at its image's edge. Its left and top stay a pixel inside."""
    images = scene.images
    # CrowdHuman's sizes come with the detections. Where there is none, no overlap depends on the size.
    _sizes(images, scene.predictions.image, "cut boxes at the image's edge")
    known = (
        np.full((len(images), 2), np.inf)
        if images.sizes is None
        else np.where(images.sizes > 0, images.sizes, np.inf)
    )

    def clip(extents: Extents, image: Indices) -> Extents:
        sizes = known[image]
        boxes = to_xyxy(extents.boxes, extents.box_format).clip(0, np.hstack([sizes - 1, sizes]))
        return replace(extents, boxes=boxes, box_format="xyxy")

    return replace(
        geometry,
        truth=clip(geometry.truth, scene.truth.image),
        predictions=clip(geometry.predictions, scene.predictions.image),
    )


def half_painted(scene: Scene, geometry: Geometry) -> tuple[Flags, Flags]:
    """The objects, and the detections, that their image's regions together cover by half or more."""
    truth, images = scene.truth, scene.images
    image = np.concatenate([truth.image, scene.predictions.image])
    covered = np.zeros(len(image), np.bool_)
    if truth.region is not None and truth.region.any():
        boxes = np.vstack([_whole_pixels(geometry.truth), _whole_pixels(geometry.predictions)])
        regions = group_rows(truth.image, len(images), truth.region)
        by_image = group_rows(image, len(images))
        painted = np.flatnonzero(np.diff(regions.offsets)).astype(np.int32)
        for index, size in zip(
            painted.tolist(), _sizes(images, painted, "paint ignore regions"), strict=True
        ):
            if len(regions[index]) > MOST_REGIONS:
                raise InputError(
                    f"{truth.source} has over {MOST_REGIONS} ignore regions in the image "
                    f"{examples([images.name(index)])}. Join some of them.",
                    "too-large",
                )
            canvas = _Canvas(boxes[regions[index]], size)
            for start, stop in spans(len(by_image[index]), BOXES_AT_ONCE):
                rows = by_image[index][start:stop]
                covered[rows] = canvas.share(boxes[rows]) >= 0.5
    return covered[: len(truth)], covered[len(truth) :]


class _Canvas:
    """An image cut into cells at its regions' edges. Pixel n, counted from 1, lies between n - 1 and n."""

    def __init__(self, regions: Floats, size: Floats) -> None:
        self._size = size
        edges = np.minimum([regions[:, :2] - 1, regions[:, :2] + regions[:, 2:]], size)
        self._cuts = [np.sort(edges[..., axis], axis=None) for axis in range(2)]
        across, down = self._lengths(*edges)
        self._painted = (across.T @ down > 0).astype(np.float64)

    def share(self, boxes: Floats) -> Floats:
        """How much of each box is painted. Unlike a region, a box starts after the pixel that it names."""
        start = np.minimum(boxes[:, :2], self._size)
        across, down = self._lengths(start, start + boxes[:, 2:])
        return np.asarray((across @ self._painted * down).sum(axis=1) / (boxes[:, 2] * boxes[:, 3]))

    def _lengths(self, start: Floats, stop: Floats) -> list[Floats]:
        """For x and for y: how far each box runs in each cell."""
        return [
            np.diff(cuts.clip(start[:, axis, None], stop[:, axis, None]), axis=1)
            for axis, cuts in enumerate(self._cuts)
        ]


def _whole_pixels(extents: Extents) -> Floats:
    """Left, top, width and height, each rounded half up and at least 1."""
    corner = to_xyxy(extents.boxes, extents.box_format)[:, :2]
    numbers: Floats = np.column_stack([corner, *box_sides(extents.boxes, extents.box_format)])
    return np.maximum(np.floor(numbers + 0.5), 1)


def _sizes(images: Images, wanted: Indices, purpose: str) -> Floats:
    sizes = np.full((len(wanted), 2), np.nan) if images.sizes is None else images.sizes[wanted]
    if len(unknown := wanted[~(sizes > 0).all(axis=1)]):
        names = examples(map(images.name, dict.fromkeys(unknown.tolist())))
        raise InputError(
            f"These rules {purpose}, but some images' sizes are unknown ({names}). Pass "
            f"{option('image_sizes')}.",
            "need-image-sizes",
        )
    return sizes
