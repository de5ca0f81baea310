"""supervision's `Detections` and `DetectionDataset`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from apmeter.data.masks.column import from_segmentations
from apmeter.formats.arrays.items import STATED, Item, Stated, goes_by_number
from apmeter.formats.request import Request

DATA_KEYS = {"iscrowd": "iscrowd", "area": "area", "ignore": "ignore", "xyxyxyxy": "corners"}


def detections(given: Any, request: Request, class_names: Mapping[int, str] | None = None) -> Item:
    data, numbers = given.data, given.class_id
    item = {"boxes": given.xyxy, "scores": given.confidence, "labels": numbers}
    for theirs in data.keys() & DATA_KEYS.keys():
        item[DATA_KEYS[theirs]] = data[theirs]
    if class_names is None and "class_name" in data:
        names = np.asarray(data["class_name"]).tolist()
        class_names = None if numbers is None else dict(zip(numbers.tolist(), names, strict=True))
        if class_names is None or (len(set(names)) > len(class_names) and not goes_by_number(request)):
            item["labels"], class_names = names, None  # The numbers don't tell the classes apart.
    if request.wants("masks"):
        masks = data.get("coco_raw_segmentation") if given.mask is None else given.mask
        item["masks"] = None if masks is None else from_segmentations(masks)
    item[STATED] = Stated("xyxy", class_names, None, "", "corners" in item)
    return item


def data_set(given: Any, request: Request) -> list[Item]:
    """Iterating it would decode each picture."""
    names = dict(enumerate(given.classes))
    return [
        {**detections(given.annotations[path], request, names), "image_id": str(path)}
        for path in given.image_paths
    ]
