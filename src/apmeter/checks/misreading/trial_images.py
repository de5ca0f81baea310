"""A few whole images of a scene, so that a check costs the same whatever the scene's size."""

from typing import Self

import numpy as np

from apmeter.base.arrays import Counts, Indices
from apmeter.data.columns import Objects, Scene
from apmeter.engine import grouping_kernel
from apmeter.engine.grouping import Groups, group_rows
from apmeter.engine.overlap.geometry import Geometry
from apmeter.engine.pairs import Pairs, PairSearch

MOST_IMAGES = 64
MOST_DETECTIONS = 600
ENOUGH_DETECTIONS = 100
MOST_PAIRS = 2_000_000
MATCH = 0.5
"""The overlap at which a detection has located an object."""


def stride_for(count: int, most: int) -> int:
    """The least power of two that thins `count` to `most`."""
    return 1 << (max(count - 1, 0) // most).bit_length()


def rows_in_every(stride: int, image: Indices) -> Counts:
    """The rows of every `stride`th image. A power of two makes that a test of the lowest bits."""
    low_bits = image.astype(np.min_scalar_type(stride - 1))
    low_bits &= stride - 1
    return np.flatnonzero(low_bits == 0)


class TrialImages:
    """Some images' objects and top detections: in each image, at most as many as it has objects."""

    def __init__(self, truth: Objects, predictions: Objects, truth_offsets: Counts, offsets: Counts) -> None:
        self.truth, self.predictions = truth, predictions
        self.truth_offsets, self.offsets = truth_offsets, offsets
        """Where each sampled image's rows start, on either side."""

    @classmethod
    def of(cls, scene: Scene) -> Self:
        stride = min(
            stride_for(len(scene.images), MOST_IMAGES), stride_for(len(scene.truth), MOST_DETECTIONS)
        )
        sample = cls._of_every(stride, scene)
        while stride > 1 and len(sample) < ENOUGH_DETECTIONS:  # most images are empty on one side
            stride = max(stride // 8, 1)
            sample = cls._of_every(stride, scene)
        return sample

    @classmethod
    def _of_every(cls, stride: int, scene: Scene) -> Self:
        truth, predictions = scene.truth, scene.predictions
        image_count = -(-len(scene.images) // stride)
        truth_rows, rows = rows_in_every(stride, truth.image), rows_in_every(stride, predictions.image)
        if truth.crowd is not None:
            truth_rows = truth_rows[~truth.crowd[truth_rows]]
        objects = group_rows(truth.image[truth_rows] // stride, image_count)
        detections = group_rows(predictions.image[rows] // stride, image_count)
        if predictions.score is not None:
            grouping_kernel.sort_small_groups(detections.rows, detections.offsets, predictions.score[rows])

        object_counts = np.diff(objects.offsets)
        counts = np.minimum(object_counts, np.diff(detections.offsets))
        images = np.flatnonzero(counts)
        images = images[:: len(images) // MOST_DETECTIONS + 1]
        counts, object_counts = counts[images], object_counts[images]
        if counts.sum() > MOST_DETECTIONS or counts @ object_counts > MOST_PAIRS:
            most = min(MOST_DETECTIONS // len(images), MOST_PAIRS // int(object_counts.sum()))
            counts = np.minimum(counts, max(most, 1))
        top, offsets = _first_rows(detections, images, counts)
        every, truth_offsets = _first_rows(objects, images, object_counts)
        return cls(truth.take(truth_rows[every]), predictions.take(rows[top]), truth_offsets, offsets)

    def __len__(self) -> int:
        return len(self.predictions)

    def pairs(self, geometry: Geometry, *, by_chance: bool = False) -> Pairs:
        """The detections and objects that overlap, whatever their classes.

        `by_chance` sets each image's detections against the truth of another image.
        """
        counts = np.diff(self.truth_offsets)
        images = (np.arange(len(counts)) + by_chance * len(counts) // 2) % len(counts)
        objects = Groups(*_first_rows(_in_order(self.truth_offsets), images, counts[images]))
        detections, truth = (np.zeros(len(side), np.int32) for side in (self.predictions, self.truth))
        search = PairSearch(geometry, detections, truth, 1, truth.astype(np.bool_), 0.0, MATCH)
        return search.find(_in_order(self.offsets), objects)


def _in_order(offsets: Counts) -> Groups:
    return Groups(np.arange(offsets[-1], dtype=np.int32), offsets)


def _first_rows(groups: Groups, chosen: Counts, counts: Counts) -> tuple[Indices, Counts]:
    """The first `counts` rows of each chosen group, and where each group starts among them."""
    offsets = np.concatenate([np.zeros(1, np.int64), counts.cumsum()])
    places = np.arange(offsets[-1]) + np.repeat(groups.offsets[chosen] - offsets[:-1], counts)
    return groups.rows[places], offsets
