"""pycocotools' operations on run-length encoded masks. `apmeter.rle` does the work."""

from typing import Any

import numpy as np

from apmeter import rle
from apmeter.base.arrays import Bytes, Floats
from apmeter.base.geometries import BOUNDARY_RATIO
from apmeter.engine.pairs import box_overlaps
from apmeter.errors import InputError
from apmeter.pycocotools.hooks import hook
from apmeter.rle import boundary

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "rleToBoundary", "segmToRle", "toBbox"]


def encode(bimask: Any) -> Any:
    """The RLE of a (height, width) bitmap, or a list of RLEs for (height, width, n)."""
    return rle.encode(bimask)


def decode(rleObjs: Any) -> Bytes:
    """The (height, width) bitmap of an RLE, or (height, width, n) for a list."""
    return rle.decode(rleObjs)


def area(rleObjs: Any) -> Any:
    """The number of pixels in a mask, or in each of a list, as uint32."""
    return np.uint32(rle.area(rleObjs))


def toBbox(rleObjs: Any) -> Floats:
    """A mask's [x, y, width, height], or (n, 4) for a list."""
    return rle.box(rleObjs)


def merge(rleObjs: Any, intersect: Any = 0) -> dict[str, Any]:
    """The union of a list of RLEs, or their intersection."""
    return rle.merge(rleObjs, intersect)


@hook
def iou(dt: Any, gt: Any, pyiscrowd: Any) -> Any:
    """The (dt, gt) table of IoUs of two lists of RLEs, or of [x, y, width, height]; [] if either is empty.

    Where `pyiscrowd` is set for a truth object, the intersection is divided by the detection's area.
    """
    if not len(dt) or not len(gt):
        return []
    if isinstance(dt[0], dict):
        return rle.iou(dt, gt, pyiscrowd)
    is_crowd = np.array(pyiscrowd, np.bool_)
    if is_crowd.shape != (len(gt),):
        raise InputError(f"iscrowd needs one flag for each of the {len(gt)} truth boxes.", "bad-input")
    return box_overlaps(_boxes(dt), _boxes(gt), "xywh", 0.0, is_crowd)


def frPyObjects(pyobj: Any, h: int, w: int) -> Any:
    """The RLE of a polygon, a box or an uncompressed RLE, or a list of RLEs for a list of them."""
    if isinstance(pyobj, dict):
        return rle.compress(pyobj)
    parts = pyobj.tolist() if isinstance(pyobj, np.ndarray) else pyobj
    if not parts:
        return []
    if isinstance(parts[0], dict):
        return [rle.compress(one) for one in parts]
    if not hasattr(parts[0], "__len__"):
        return frPyObjects([parts], h, w)[0]
    if len(parts[0]) == 4 and set(map(len, parts)) == {4}:
        parts = map(outline, parts)
    return [rle.from_polygon(part, h, w) for part in parts]


def segmToRle(segm: Any, w: int, h: int) -> dict[str, Any]:
    """The compressed RLE of an annotation's polygons or RLE. As in faster-coco-eval, the width is first."""
    return rle.compress(segm) if isinstance(segm, dict) else rle.from_polygons(segm, h, w)


def rleToBoundary(
    rle: Any, dilation_ratio: float = BOUNDARY_RATIO, backend: str = "mask_api"
) -> dict[str, Any]:
    """The RLE of a mask's boundary. faster-coco-eval's two backends give the same one."""
    return boundary(rle, dilation_ratio)


def outline(box: Any) -> list[Any]:
    """An [x, y, width, height] box as a polygon."""
    left, top, width, height = box
    right, bottom = left + width, top + height
    return [left, top, left, bottom, right, bottom, right, top]


def _boxes(given: Any) -> Floats:
    try:
        boxes = np.ascontiguousarray(given, np.float64)
    except (TypeError, ValueError):
        boxes = np.empty(0)
    if boxes.shape[1:] != (4,):
        raise InputError("Give either RLEs, or boxes as rows of [x, y, width, height].", "bad-input")
    return boxes
