"""torchvision's `BoundingBoxes`, and its `CocoDetection`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.phrases import quoted
from apmeter.data.boxes import boxes_around
from apmeter.data.columns import Key, as_key
from apmeter.errors import InputError
from apmeter.formats.arrays.adapters import as_items, converter
from apmeter.formats.arrays.items import STATED, Item, Stated, annotations
from apmeter.formats.arrays.tensors import as_array
from apmeter.formats.request import Request

UPRIGHT = {"XYXY": Stated("xyxy"), "XYWH": Stated("xywh"), "CXCYWH": Stated("cxcywh")}
ORIENTED = Stated("xyxy", is_oriented=True)
SIDE_STEPS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float64)
"""Each corner, in widths and heights from the first."""


def bounding_boxes(given: Any, request: Request) -> Item:
    layout, numbers = given.format.name, as_array(given)
    if layout in UPRIGHT:
        return {"boxes": numbers, STATED: UPRIGHT[layout]}
    corners = numbers if layout == "XYXYXYXY" else _corners(numbers.astype(np.float64), layout == "CXCYWHR")
    return {"corners": corners, "boxes": boxes_around(corners), STATED: ORIENTED}


def _corners(boxes: Floats, is_centred: bool) -> Floats:
    """The box turns about its stated point, by degrees, against the clock as the picture is seen."""
    steps = (SIDE_STEPS - 0.5 * is_centred) * boxes[:, None, 2:4]
    turned = (steps[..., 0] + 1j * steps[..., 1]) * np.exp(-1j * np.radians(boxes[:, 4:]))
    corners: Floats = np.stack([turned.real, turned.imag], axis=2) + boxes[:, None, :2]
    return corners.reshape(-1, 8)


def data_set(given: Any, request: Request) -> list[Item]:
    """A `CocoDetection`, or a `Subset` of any data set that has an adapter. No picture is opened."""
    if (found := _coco_and_ids(given)) is None:
        if not converter(given.dataset, "images"):
            raise InputError(
                f"The {request.side} are a Subset of {quoted(type(given.dataset).__name__)}, which can't be "
                "read without loading its pictures. Give its targets, as a list with a dict for each image.",
                "bad-batch",
            )
        items = as_items(given.dataset, request)
        return [items[index] for index in given.indices]
    coco, ids = found
    names = {key: category["name"] for key, category in coco.cats.items() if "name" in category}
    stated = Stated("xywh", names)
    return [
        {**annotations(coco.imgToAnns.get(key, ()), request), "image_id": key, STATED: stated} for key in ids
    ]


def as_coco(given: Any) -> tuple[dict[str, Any], list[Key]] | None:
    """A `CocoDetection`'s file, with only the images that it gives, and their ids in its order."""
    if converter(given, "images") is not data_set or (found := _coco_and_ids(given)) is None:
        return None
    coco, ids = found
    content = coco.dataset
    if len(kept := set(ids)) < len(coco.imgs):
        content = content | {
            "images": [image for image in content["images"] if image["id"] in kept],
            "annotations": [row for row in content["annotations"] if row["image_id"] in kept],
        }
    return content, list(map(as_key, ids))


def _coco_and_ids(given: Any) -> tuple[Any, Sequence[Any]] | None:
    if hasattr(given, "coco"):
        return given.coco, given.ids
    found = _coco_and_ids(given.dataset) if hasattr(given, "indices") else None
    return found and (found[0], [found[1][index] for index in given.indices])
