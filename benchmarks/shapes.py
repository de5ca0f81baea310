"""Outlines, masks and poses for a scene's boxes."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.scenes import SHAPE_TERMS, Boxes, Floats, Integers

# A standing person in the unit square, in the order of COCO's 17 keypoints.
_POSE_X = (50, 55, 45, 61, 39, 72, 28, 84, 16, 86, 14, 64, 36, 65, 35, 66, 34)
_POSE_Y = (9, 7, 7, 8, 8, 21, 21, 36, 36, 50, 50, 53, 53, 73, 73, 94, 94)
_POSE = np.column_stack([_POSE_X, _POSE_Y]) / 100
_POSE_MODES = np.random.default_rng(17).normal(0, 0.045, (SHAPE_TERMS, _POSE.size))


@dataclass(frozen=True)
class Outlines:
    """Polygon `i` has the points from `bounds[i]` up to `bounds[i + 1]`."""

    points: Floats
    bounds: Integers

    def areas(self) -> Floats:
        following = np.arange(1, len(self.points) + 1)
        following[self.bounds[1:] - 1] = self.bounds[:-1]
        x, y = self.points.T
        return np.abs(np.add.reduceat(x * y[following] - y * x[following], self.bounds[:-1])) / 2

    def lists(self) -> list[list[float]]:
        flat = self.points.ravel().tolist()
        return [flat[2 * first : 2 * end] for first, end in pairwise(self.bounds.tolist())]


def outlines(boxes: Boxes, vertices: int) -> Outlines:
    """A blob that fills each box, with about `vertices` points on average and more for larger boxes."""
    detail = boxes.xywh[:, 2:].prod(axis=1) ** 0.3
    counts = np.maximum(4, vertices * detail / detail.mean()).astype(np.int64)
    bounds = np.hstack([0, counts.cumsum()])
    owner = np.repeat(np.arange(len(boxes)), counts)
    angle = (2 * np.pi * (np.arange(bounds[-1]) - bounds[owner]) / counts[owner]).astype(np.float32)
    waves = sum(
        boxes.shape[owner, term] * np.cos((2 + term // 2) * angle + term % 2 * np.pi / 2)
        for term in range(SHAPE_TERMS)
    )
    points = (1 + 0.45 * np.tanh(waves / 4))[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    low, high = np.minimum.reduceat(points, bounds[:-1]), np.maximum.reduceat(points, bounds[:-1])
    unit = (points - low[owner]) / (high - low)[owner]
    return Outlines((boxes.xywh[owner, :2] + unit * boxes.xywh[owner, 2:]).round(2), bounds)


def compressed_masks(boxes: Boxes, sizes: Integers) -> list[dict[str, Any]]:
    """Each box's blob as compressed RLE, as a results file has it."""
    from pycocotools import mask

    polygons = outlines(boxes, vertices=24).lists()
    masks = [
        mask.frPyObjects([polygon], height, width)[0]
        for polygon, (width, height) in zip(polygons, sizes[boxes.image].tolist(), strict=True)
    ]
    return [{"size": rle["size"], "counts": rle["counts"].decode()} for rle in masks]


def crowd_runs(xywh: Floats, width: int, height: int, rng: np.random.Generator) -> list[int]:
    """Uncompressed RLE of a ragged region in the box: two strokes down each pixel column."""
    left, top, columns, rows = xywh.astype(np.int64)
    wander = np.tanh(rng.normal(0, 0.15, (columns, 4)).cumsum(axis=0))
    edges = top + (rows * (np.array([0.1, 0.4, 0.6, 0.9]) + 0.1 * wander)).astype(np.int64)
    places, repeats = np.unique((left + np.arange(columns))[:, None] * height + edges, return_counts=True)
    runs: list[int] = np.diff(places[repeats % 2 == 1], prepend=0, append=width * height).tolist()
    return runs


def poses(boxes: Boxes) -> Floats:
    """17 points a box."""
    unit = _POSE + (boxes.shape @ _POSE_MODES).reshape(-1, *_POSE.shape)
    points: Floats = boxes.xywh[:, None, :2] + unit.clip(0, 1) * boxes.xywh[:, None, 2:]
    return points
