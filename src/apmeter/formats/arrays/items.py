"""One image's objects as a dict of arrays: the form that every framework's objects are brought to."""

from collections.abc import Mapping, Sequence
from math import nan
from typing import Any, NamedTuple, TypeAlias

from apmeter.data.columns import BoxFormat
from apmeter.formats.request import Request

Item: TypeAlias = Mapping[str, Any]

STATED = "stated by its framework"
"""The key of an item's `Stated`."""


class Stated(NamedTuple):
    """What a framework's object says of itself, and plain arrays can't."""

    box_format: BoxFormat | None = None
    class_names: Mapping[int, str] | None = None
    size: tuple[float, float] | None = None
    """The image's width and height."""
    file_name: str = ""
    is_oriented: bool = False
    id_is_path: bool = False
    """Whether the `image_id` is only where the picture was read from, so that a target's id goes first."""
    picture_path: str = ""
    has_own_cuboids: bool = False
    """Whether its 3D boxes are laid out as `data.cuboids` has them, whatever the options say."""


UNSTATED = Stated()
COCO_KEYS = {
    "category_id": "labels",
    "bbox": "boxes",
    "score": "scores",
    "iscrowd": "iscrowd",
    "area": "area",
}


def annotations(rows: Sequence[Mapping[str, Any]], request: Request) -> Item:
    """One image's COCO records, as `CocoDetection` gives them without transforms."""
    keys = {**COCO_KEYS, "num_keypoints": "num_keypoints", request.shape.field: request.shape.column}
    absent = {"iscrowd": 0, "area": nan, "num_keypoints": nan}
    item = {
        ours: [row.get(theirs, absent.get(theirs)) for row in rows]
        for theirs, ours in keys.items()
        if any(theirs in row for row in rows)
    }
    return {"labels": [], **item, STATED: Stated("xywh")}


def goes_by_number(request: Request) -> bool:
    """Whether the options are about the predicted classes' numbers, whatever names come with them."""
    options = request.options
    is_asked = (
        any(map(options.get, ("class_offset", "class_order"))) or options.get("join_classes_by") == "id"
    )
    return is_asked and not request.is_truth
