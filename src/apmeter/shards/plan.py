"""Joins two sides' catalogues, and cuts the images into partitions and the classes into groups."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from apmeter.base.arrays import Counts, Indices
from apmeter.base.parallel import group_spans
from apmeter.data.columns import Images, Marks, Objects, Scene
from apmeter.data.rows import chosen
from apmeter.engine.grouping import Groups, group_rows
from apmeter.formats.shard_lists import Catalogue
from apmeter.join.class_join import ClassJoin, ClassPairing, one_row_a_class
from apmeter.join.join import Join

PARTITION_BYTES = 64 << 20
"""Of the rows that one task matches. An image is never split."""
GROUP_ROWS = 2_000_000
"""Of the detections that one task integrates. A class is never split."""
MOST_GROUPS = 64
"""Past this, groups grow instead: each partition sends a piece to each group."""
TASKS_PER_SLOT = 2
"""A small job is still cut finely enough to keep a cluster's threads busy."""


@dataclass(frozen=True, eq=False)
class ShardPlan:
    scene: Scene
    """Of stand-ins. Its lists, marks, unit and notices are the real ones."""
    image_places: tuple[Indices, Indices]
    """For each side, where its images are in the scene; -1 if they are left out or have no rows."""
    pairing: ClassPairing
    image_cuts: Counts
    class_cuts: Counts
    """Partition or group i runs from `cuts[i]` to `cuts[i + 1]`."""
    inspected: int
    """The partition that best shows whether the sides are read rightly."""
    marks_by_image: Groups | None

    @classmethod
    def of(cls, join: Join, sides: tuple[Catalogue, Catalogue], class_agnostic: bool, slots: int) -> Self:
        """`join` holds the stand-in of the truth."""
        truth, predictions = sides
        scene = join.scene(predictions.stand_in())
        places = _image_places(truth, scene.truth), _image_places(predictions, scene.predictions)
        pairing = ClassJoin(_classes(truth), join.hints).pair(_classes(predictions))

        rows = [
            _summed(side.image_rows, own, len(scene.images)) for side, own in zip(sides, places, strict=True)
        ]
        weights = sum(own * (side.nbytes // max(side.rows, 1)) for side, own in zip(sides, rows, strict=True))
        image_cuts = _cuts(np.asarray(weights), PARTITION_BYTES, slots)
        class_rows = _summed(predictions.class_rows, pairing.places, len(pairing.classes))
        group_size = max(GROUP_ROWS, predictions.rows // MOST_GROUPS)
        class_cuts = np.array([0, 1]) if class_agnostic else _cuts(class_rows, group_size, slots)
        comparable = np.diff(_offsets(np.minimum(*rows))[image_cuts])
        marks = scene.truth.marks
        by_image = None if marks is None else group_rows(marks.image, len(scene.images))
        return cls(scene, places, pairing, image_cuts, class_cuts, int(comparable.argmax()), by_image)

    @property
    def partition_count(self) -> int:
        return len(self.image_cuts) - 1

    def partitions_of(self, image_places: Indices) -> Counts:
        """Each image's partition; `partition_count` for one that is left out."""
        found = np.searchsorted(self.image_cuts, image_places, "right") - 1
        return np.where(image_places < 0, self.partition_count, found)

    def images_and_marks(self, partition: int) -> tuple[Images, Marks | None]:
        first, stop = self.image_cuts[partition : partition + 2].tolist()
        images, marks = chosen(self.scene.images, range(first, stop)), self.scene.truth.marks
        if marks is None or self.marks_by_image is None:
            return images, None
        rows = self.marks_by_image.part(first, stop).members
        return images, replace(
            marks, image=marks.image[rows] - first, label=marks.label[rows], bits=marks.bits[rows]
        )


def _classes(side: Catalogue) -> Objects:
    return one_row_a_class(side.empty.source, side.empty.classes, (side.class_rows > 0).tolist())


def _image_places(side: Catalogue, joined: Objects) -> Indices:
    assert joined.score is not None
    places = np.full(len(side.empty.images), -1, np.int32)
    places[joined.score.astype(np.intp)] = joined.image
    return places


def _summed(counts: Counts, places: Indices, length: int) -> Counts:
    kept = places >= 0
    return np.bincount(places[kept], counts[kept], length).astype(np.int64)


def _offsets(sizes: Counts) -> Counts:
    return np.concatenate([np.zeros(1, np.int64), sizes.cumsum()])


def _cuts(sizes: Counts, most: int, slots: int) -> Counts:
    offsets = _offsets(sizes)
    share = int(offsets[-1]) // (TASKS_PER_SLOT * slots) + 1
    spans = group_spans(offsets, min(most, share)) or [(0, 0)]
    return np.array([0, *(stop for _, stop in spans)], np.int64)
