"""Cuts the joined images into partitions, and the classes into groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from apmeter.base.arrays import Counts, Indices
from apmeter.base.parallel import group_spans
from apmeter.data.columns import Marks
from apmeter.data.rows import chosen
from apmeter.engine.grouping import Groups, group_rows
from apmeter.engine.integration import needs_only_hits
from apmeter.formats.shard_lists import ShardLists
from apmeter.join.join import Pairing
from apmeter.join.lists import Paired
from apmeter.protocols.rules import Protocol

PARTITION_BYTES = 64 << 20
"""Of the rows that one task matches. An image is never split."""
GROUP_ROWS = 2_000_000
"""Of the detections that one task integrates. A class with more is split, if its rules allow."""
MOST_GROUPS = 64
"""Past this, groups grow instead: each partition sends a piece to each group."""
TASKS_PER_SLOT = 2
"""A small job is still cut finely enough to keep a cluster's threads busy."""


@dataclass(frozen=True, eq=False)
class ShardPlan:
    pairing: Pairing
    image_cuts: Counts
    class_cuts: Counts
    """Partition or group i runs from `cuts[i]` to `cuts[i + 1]`."""
    marks_by_image: Groups | None
    large_classes: dict[int, tuple[int, int]]
    """Each is a group by itself, with so many rows, to be cut into so many stretches."""

    @classmethod
    def of(cls, pairing: Pairing, sides: Sequence[ShardLists], protocol: Protocol, slots: int) -> Self:
        images, classes, predictions = pairing.images, pairing.classes, sides[1]
        rows = [
            side.lists(side.empty).images.relisted(images.items, places).rows
            for side, places in zip(sides, (images.truth_places, images.places), strict=True)
        ]
        weights = sum(own * (side.nbytes // max(side.rows, 1)) for side, own in zip(sides, rows, strict=True))
        image_cuts = _cuts(np.asarray(weights), PARTITION_BYTES, slots)
        class_rows = predictions.lists(predictions.empty).classes.relisted(classes.items, classes.places).rows
        group_size = max(GROUP_ROWS, predictions.rows // MOST_GROUPS)
        if protocol.class_agnostic:
            class_rows = class_rows.sum(keepdims=True)
        may_split = needs_only_hits(protocol) and not protocol.class_cap
        large = np.flatnonzero((class_rows > group_size) & may_split)
        class_cuts = _cuts(class_rows, group_size, slots)
        class_cuts = np.sort(np.append(class_cuts, np.setdiff1d([large, large + 1], class_cuts)))
        sizes = zip(large.tolist(), class_rows[large].tolist(), strict=True)
        large_classes = {label: (rows, -(-rows // group_size)) for label, rows in sizes}
        by_image = group_rows(pairing.marks.image, len(images.items)) if pairing.marks else None
        return cls(pairing, image_cuts, class_cuts, by_image, large_classes)

    @property
    def partition_count(self) -> int:
        return len(self.image_cuts) - 1

    def partitions_of(self, image_places: Indices) -> Counts:
        """Each image's partition; `partition_count` for one that is left out."""
        found = np.searchsorted(self.image_cuts, image_places, "right") - 1
        return np.where(image_places < 0, self.partition_count, found)

    def pairing_of(self, partition: int) -> Pairing:
        """For rows that already refer to the partition's images."""
        first, stop = self.image_cuts[partition : partition + 2].tolist()
        images, marks = chosen(self.pairing.images.items, range(first, stop)), self.pairing.marks
        if marks and self.marks_by_image:
            rows = self.marks_by_image.part(first, stop).members
            marks = Marks(marks.image[rows] - first, marks.label[rows], marks.bits[rows])
        return replace(self.pairing, images=Paired(images), marks=marks, notices=())


def _offsets(sizes: Counts) -> Counts:
    return np.concatenate([np.zeros(1, np.int64), sizes.cumsum()])


def _cuts(sizes: Counts, most: int, slots: int) -> Counts:
    offsets = _offsets(sizes)
    share = int(offsets[-1]) // (TASKS_PER_SLOT * slots) + 1
    spans = group_spans(offsets, min(most, share)) or [(0, 0)]
    return np.array([0, *(stop for _, stop in spans)], np.int64)
