"""Ultralytics' `Results`, for boxes, masks, poses and oriented boxes."""

import re
import sys
from typing import Any

from apmeter.base.phrases import quoted
from apmeter.data.boxes import boxes_around
from apmeter.data.masks.column import Masks, concatenate_masks, from_bitmaps
from apmeter.errors import InputError
from apmeter.formats.arrays.items import STATED, Item, Stated
from apmeter.formats.arrays.tensors import as_array
from apmeter.formats.request import Request
from apmeter.join.file_names import PICTURE_EXTENSIONS

STILL_EXTENSIONS = PICTURE_EXTENSIONS - {"gif"}
"""A video's frames all have its path, and Ultralytics reads a GIF as one."""
MADE_UP_NAME = re.compile(r"image\d+\.jpg")
"""For pictures that came as arrays. The numbers start again with each call."""
PIXELS_AT_ONCE = 1 << 24


def results(given: Any, request: Request) -> Item:
    is_oriented = given.obb is not None
    if (found := given.obb if is_oriented else given.boxes) is None:
        raise InputError(
            f"The Results for {quoted(given.path)} have no boxes. Use a model that detects, segments, or "
            "finds poses or oriented boxes.",
            "missing-geometry",
        )
    rows, path = as_array(found.data), str(given.path)
    item: dict[str, Any] = {"boxes": rows[:, :4], "scores": rows[:, -2], "labels": rows[:, -1]}
    if is_oriented:
        corners = as_array(found.xyxyxyxy).reshape(-1, 8)
        item |= {"corners": corners, "boxes": boxes_around(corners)}
    if given.keypoints is not None and request.wants("keypoints"):
        item["keypoints"] = given.keypoints.data
    if given.masks is not None and request.wants("masks"):
        item["masks"] = _in_the_picture(given.masks.data, tuple(given.orig_shape))
    if path.rpartition(".")[2].lower() in STILL_EXTENSIONS and not MADE_UP_NAME.fullmatch(path):
        item["image_id"] = path
    height, width = given.orig_shape
    picture = item.get("image_id", "")
    item[STATED] = Stated("xyxy", given.names, (width, height), "", is_oriented, True, picture)
    return item


def _in_the_picture(masks: Any, shape: tuple[int, int]) -> Masks:
    """Unless `retina_masks` was set, they are in the padded input of the model."""
    if tuple(masks.shape[1:]) == shape:
        return from_bitmaps(as_array(masks))
    scale = sys.modules["ultralytics.utils.ops"].scale_masks  # Whoever has Results has imported both.
    parts = sys.modules["torch"].as_tensor(masks).split(PIXELS_AT_ONCE // (shape[0] * shape[1]) + 1)
    return concatenate_masks(
        [from_bitmaps(as_array(scale(part[None].float(), shape)[0] > 0.5)) for part in parts]
    )
