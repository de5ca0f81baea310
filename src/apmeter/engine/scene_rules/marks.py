"""Image-level labels: which classes were looked for in which images."""

import numpy as np

from apmeter.base.arrays import Bytes, Flags
from apmeter.data.columns import Mark, Marks, Objects, Scene
from apmeter.engine import match_kernel
from apmeter.engine.grouping import Groups, group_rows
from apmeter.protocols.rules import Protocol


class MarkIndex:
    def __init__(self, marks: Marks, scene: Scene) -> None:
        self._marks, self._class_count = marks, len(scene.classes)
        self._by_image = group_rows(marks.image, len(scene.images))

    def look_up(self, objects: Objects, by_image: Groups, block: tuple[int, int], found: Bytes) -> None:
        part = self._by_image.part(*block)
        match_kernel.look_up_marks(
            by_image.rows,
            by_image.offsets,
            objects.label,
            part.rows,
            part.offsets,
            self._marks.label,
            self._marks.bits,
            self._class_count,
            found,
        )


def marks_on_detections(scene: Scene, protocol: Protocol, present: Flags) -> MarkIndex | None:
    """A class that has an object among the `present` was looked for in its image."""
    truth, marks = scene.truth, scene.truth.marks
    if protocol.federated and marks is not None:
        marks = Marks(
            np.concatenate([marks.image, truth.image[present]]),
            np.concatenate([marks.label, truth.label[present]]),
            np.concatenate([marks.bits, np.full(np.count_nonzero(present), Mark.VERIFIED, np.uint8)]),
        )
    return None if marks is None else MarkIndex(marks, scene)
