"""A few whole images of a scene, so that a check costs the same whatever the scene's size."""

from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Self

import numpy as np

from apmeter.base.arrays import Counts, Flags, Indices
from apmeter.checks.misreading.evidence import MATCH, Fit
from apmeter.data.columns import Images, Objects
from apmeter.data.rows import ranges
from apmeter.engine import grouping_kernel
from apmeter.engine.grouping import Groups, group_rows
from apmeter.engine.overlap.geometry import Geometry
from apmeter.engine.pairs import Pairs, PairSearch
from apmeter.join.file_names import MISSING
from apmeter.join.lists import Paired

MOST_IMAGES = 64
MOST_DETECTIONS = 600
ENOUGH_DETECTIONS = 100
MOST_PAIRS = 2_000_000
MOST_NEIGHBOURS = 12_000


def rows_of(is_chosen: Flags, image: Indices) -> Counts:
    """The rows of the chosen images. Most files keep an image's rows together, so it goes by those runs."""
    changes = image[1:] != image[:-1]
    if 4 * np.count_nonzero(changes) >= len(image):
        return np.flatnonzero(is_chosen[image])
    edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(image)]])
    runs = np.flatnonzero(is_chosen[image[edges[:-1]]])
    return ranges(edges[runs], edges[runs + 1] - edges[runs])[0]


class TrialImages:
    """Some images' objects and top detections, as they were read: with their own classes and units."""

    def __init__(self, truth: Objects, predictions: Objects, truth_offsets: Counts, offsets: Counts) -> None:
        self.truth, self.predictions = truth, predictions
        self.truth_offsets, self.offsets = truth_offsets, offsets
        """Where each sampled image's rows start, on either side."""

    @classmethod
    def of(
        cls, truth: Objects, predictions: Objects, paired: Paired[Images], depth: int = 1, size: int = 1
    ) -> Self:
        """An image has at most `depth` detections for each object. `size` multiplies the sample's."""
        places = [
            np.arange(len(side.images), dtype=np.int32) if own is None else np.array(own, np.int32)
            for side, own in ((truth, paired.truth_places), (predictions, paired.places))
        ]
        shared = np.zeros((2, len(paired.items) + 1), np.bool_)
        shared[0, places[0]] = shared[1, places[1]] = True
        images = np.flatnonzero(shared[0, :-1] & shared[1, :-1])
        wanted = max(MOST_IMAGES, MOST_DETECTIONS * len(truth.images) // max(len(truth), 1)) * size
        stride = max(len(images) // wanted, 1)
        while True:
            trial = cls._of_images(images[::stride], (truth, predictions), places, paired.items, depth, size)
            if stride == 1 or len(trial) >= ENOUGH_DETECTIONS:
                return trial
            stride = max(stride // 8, 1)  # Most images are empty on one side.

    @classmethod
    def _of_images(
        cls,
        some: Counts,
        sides: tuple[Objects, Objects],
        places: list[Indices],
        listed: Images,
        depth: int,
        size: int,
    ) -> Self:
        truth, predictions = sides
        number = np.full(len(listed) + 1, MISSING, np.int32)
        number[some] = np.arange(len(some))
        truth_rows, rows = (
            rows_of(number[own] >= 0, side.image) for side, own in zip(sides, places, strict=True)
        )
        for flags in (truth.crowd, truth.inherited, truth.region):
            truth_rows = truth_rows if flags is None else truth_rows[~flags[truth_rows]]
        objects = group_rows(number[places[0][truth.image[truth_rows]]], len(some))
        detections = group_rows(number[places[1][predictions.image[rows]]], len(some))
        if predictions.score is not None:
            grouping_kernel.sort_small_groups(detections.rows, detections.offsets, predictions.score[rows])

        most_detections = MOST_DETECTIONS * size * depth
        object_counts = np.diff(objects.offsets)
        counts = np.minimum(depth * object_counts, np.diff(detections.offsets))
        images = np.flatnonzero(counts)
        fewest = min(len(images), MOST_IMAGES // 4)  # Whole images are better evidence than their first rows.
        if counts.sum() > most_detections:
            wanted = max(len(images) * most_detections // int(counts.sum()), fewest)
            images = images[np.linspace(0, len(images) - 1, wanted).astype(np.intp)]
        counts, object_counts = counts[images], object_counts[images]
        if counts.sum() > 2 * most_detections or counts @ object_counts > MOST_PAIRS * size:
            most = min(most_detections // len(images), MOST_PAIRS * size // int(object_counts.sum()))
            counts = np.minimum(counts, max(most, 1))
        top, offsets = _first_rows(detections, images, counts)
        every, truth_offsets = _first_rows(objects, images, object_counts)
        truth, predictions = (
            replace(side, images=listed, image=own[side.image], marks=None)
            for side, own in zip(
                (truth.take(truth_rows[every]), predictions.take(rows[top])), places, strict=True
            )
        )
        return cls(truth, predictions, truth_offsets, offsets)

    def __len__(self) -> int:
        return len(self.predictions)

    def fit(self, geometry: Geometry) -> Fit:
        return Fit(len(self), cache(partial(self.pairs, geometry)))

    @cached_property
    def neighbours(self) -> tuple[Counts, Counts]:
        """Detections and objects of the same image: all such pairs, or those of evenly spread detections."""
        image = np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))
        counts = np.diff(self.truth_offsets)[image]
        rows = np.arange(0, len(self), counts.sum() // MOST_NEIGHBOURS + 1)
        objects = _first_rows(_in_order(self.truth_offsets), image[rows], counts[rows])[0]
        return np.repeat(rows, counts[rows]), objects.astype(np.int64)

    def pairs(self, geometry: Geometry, by_chance: bool = False, floor: float = MATCH) -> Pairs:
        """The detections and objects that overlap, whatever their classes.

        `by_chance` sets each image's detections against the truth of another image.
        """
        counts = np.diff(self.truth_offsets)
        if by_chance and len(counts) < 2:
            return Pairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
        images = (np.arange(len(counts)) + by_chance * len(counts) // 2) % len(counts)
        objects = Groups(*_first_rows(_in_order(self.truth_offsets), images, counts[images]))
        detections, truth = (np.zeros(len(side), np.int32) for side in (self.predictions, self.truth))
        search = PairSearch(geometry, detections, truth, 1, truth.astype(np.bool_), 0.0, floor)
        return search.find(_in_order(self.offsets), objects)


def _in_order(offsets: Counts) -> Groups:
    return Groups(np.arange(offsets[-1], dtype=np.int32), offsets)


def _first_rows(groups: Groups, chosen: Counts, counts: Counts) -> tuple[Indices, Counts]:
    """The first `counts` rows of each chosen group, and where each group starts among them."""
    places, offsets = ranges(groups.offsets[chosen], counts)
    return groups.rows[places], offsets
