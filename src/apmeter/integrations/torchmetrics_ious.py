"""Every image's table of IoUs, for the `ious` of torchmetrics' extended summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from apmeter import rle
from apmeter.api.plain_arrays import box_iou
from apmeter.base.arrays import Counts, Floats
from apmeter.data.columns import Images, Key, Objects
from apmeter.formats.arrays.adapters import adapted
from apmeter.formats.arrays.items import Item
from apmeter.formats.arrays.reader import to_objects
from apmeter.formats.arrays.stacks import stack_items
from apmeter.formats.request import Request
from apmeter.options import Options


@dataclass
class OverlapLog:
    iou_type: str
    options: Options
    cap: int
    images: list[tuple[Key | None, dict[Key, Floats]]] = field(default_factory=list)
    """Each image's table for each class: detections, best first, by objects. Only old pickles have its id."""

    def add(self, predictions: Sequence[Item], targets: Sequence[Item]) -> None:
        requests = (
            Request("predictions", self.iou_type, self.options),
            Request("truth", self.iou_type, self.options),
        )
        for items in zip(predictions, targets, strict=True):
            found, truth = (
                to_objects(stack_items([adapted(item, request)], request, str), Images([0]), request)
                for item, request in zip(items, requests, strict=True)
            )
            self.images.append((None, dict(self._tables(found, truth))))

    def _tables(self, found: Objects, truth: Objects) -> Iterator[tuple[Key, Floats]]:
        if found.score is None or not (len(found) and len(truth)):
            return
        ranked = np.argsort(-found.score, kind="stable")
        if self.options.get("class_agnostic"):
            yield 0, self._overlaps(found.take(ranked[: self.cap]), truth)
            return
        for key in {truth.classes.ids[label] for label in truth.label.tolist()} & set(found.classes.ids):
            rows: Counts = ranked[found.label[ranked] == found.classes.ids.index(key)][: self.cap]
            yield (
                key,
                self._overlaps(found.take(rows), truth.take(truth.label == truth.classes.ids.index(key))),
            )

    def _overlaps(self, found: Objects, truth: Objects) -> Floats:
        if found.masks is not None and truth.masks is not None:
            masks: list[Any] = [
                [*map(side.segmentation, range(len(side)))] for side in (found.masks, truth.masks)
            ]
            return rle.iou(masks[0], masks[1], truth.crowd)
        assert found.boxes is not None and truth.boxes is not None
        return box_iou(truth.boxes, found.boxes, box_format=truth.box_format, crowd=truth.crowd).T
