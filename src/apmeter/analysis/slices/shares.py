"""Tests whether a slice does worse than the rest, without scoring it.

A slice's own AP can't be held against the whole's: it moves with the slice's size and its mix of classes.
But a class's AP is near the mean, over its objects, of the precision at which each is found. So every object
and every image has a share of it, measured from its classes' means, and shares can be summed and tested.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.measures.hits import Hits
from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.engine.evaluation import Evaluation

FEWEST_IMAGES = 10
"""With objects to find, in a slice and outside it. Fewer can't tell a weakness from chance."""


class Shares(NamedTuple):
    """Each kind sums to 0, and is negative where the model does worse than on such objects elsewhere."""

    of_images: Floats
    """Their objects' shares, and what their detections do to the precision of all ranked below."""
    of_objects: Floats
    """All 0 for a result without shapes."""
    image: Indices
    to_find: Flags
    """These two are of the objects."""

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        table, lane = evaluation.matches, AtThreshold(evaluation)
        hits = None if evaluation.scene is None else Hits(lane)
        image_count, class_count = len(table.images), len(table.classes)
        of_images, of_objects = np.zeros(image_count), np.zeros(len(lane.to_find))
        ranking, to_score = evaluation.ranking, lane.truth_counts > 0
        rows = ranking.rows[np.repeat(to_score, np.diff(ranking.offsets))].astype(np.int64)
        ranked = table.take(rows, rows[:0])
        starts = np.append(0, np.diff(ranking.offsets)[to_score].cumsum())
        class_sums, of_rows, precision_of = (
            np.zeros(class_count),
            np.zeros(len(rows)),
            np.zeros(len(table.score)),
        )
        for threshold in range(len(table.protocol.thresholds)):
            places, credit = _add_shares(of_rows, *ranked.verdicts(threshold), starts)
            class_sums += np.bincount(ranked.label[places], credit, class_count)
            if hits is not None:
                pairs, precision_of[rows[places]] = hits.at(threshold), credit
                of_objects[pairs.truth] += precision_of[pairs.detection]
        of_images += np.bincount(ranked.image, of_rows, image_count)
        expected = (class_sums / np.maximum(lane.truth_counts, 1))[table.truth_label] * lane.to_find
        of_images -= np.bincount(table.truth_image, expected, image_count)
        return cls(of_images, of_objects - expected * (hits is not None), table.truth_image, lane.to_find)

    def chance_of_images(self, members: Indices) -> float | None:
        """How often chance would give images as bad as these. None if there are too few to tell."""
        is_inside = np.zeros(len(self.of_images), np.bool_)
        is_inside[members] = True
        return self._chance(is_inside[self.image], self.of_images, self.of_images * is_inside, self.of_images)

    def chance_of_objects(self, members: Indices) -> float | None:
        is_inside = np.zeros(len(self.of_objects), np.bool_)
        is_inside[members] = True
        whole, inside = (
            np.bincount(self.image, shares, len(self.of_images)).astype(np.float64)
            for shares in (self.of_objects, self.of_objects * is_inside)
        )
        return self._chance(is_inside, whole, inside, self.of_objects)

    def _chance(self, is_inside: Flags, whole: Floats, inside: Floats, units: Floats) -> float | None:
        """`whole` and `inside` are sums by image, since an image's objects aren't independent."""
        for side in (is_inside, ~is_inside):
            if np.count_nonzero(np.bincount(self.image[side & self.to_find])) < FEWEST_IMAGES:
                return None
        fraction = float(is_inside[self.to_find].mean())
        gaps = inside - fraction * whole
        # A small slice of misses shows no spread of its own, so that of all the units is the least.
        variance = max((gaps**2).sum(), fraction * (1 - fraction) * (units**2).sum())
        return math.erfc(-gaps.sum() / math.sqrt(2 * variance)) / 2 if variance > 1e-12 else 1.0


def _add_shares(shares: Floats, right: Flags, wrong: Flags, starts: Counts) -> tuple[Counts, Floats]:
    """Add to each ranked row its precision if it is a hit, and how it changes the sum of its class's.

    Class c begins at `starts[c]`. Returns the hits' places, and the precision at each.
    """
    counts, places = right | wrong, np.flatnonzero(right)
    counted, first_hits = np.flatnonzero(counts), places.searchsorted(starts)
    of_class = np.repeat(np.arange(len(starts) - 1), np.diff(first_hits))
    rank = counted.searchsorted(places) + 1 - counted.searchsorted(starts)[of_class]
    credit = (np.arange(1, len(places) + 1) - first_hits[of_class]) / rank
    # A row changes the precision of each hit of its class, from its own place down.
    below = (np.append(each[::-1].cumsum()[::-1], 0) for each in (1 / rank, credit / rank))
    gain, loss = (each[:-1] - each[first_hits[of_class + 1]] for each in below)
    shares[places] += credit + gain
    ends = np.insert(places + 1, first_hits[1:], starts[1:])
    shares -= np.repeat(np.insert(loss, first_hits[1:], 0), np.diff(ends, prepend=0)) * counts
    return places, credit
