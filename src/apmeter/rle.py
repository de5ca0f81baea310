"""Operations on COCO's run-length encoded masks, with the same results as pycocotools.

An RLE is a dict, `{"size": [height, width], "counts": ...}`. Its counts may be compressed, as bytes
or text, or a list of run lengths. Those returned are compressed bytes.

>>> square = from_polygon([1, 1, 3, 1, 3, 3, 1, 3], height=4, width=4)
>>> area(square), box(square).tolist()
(4, [1.0, 1.0, 2.0, 2.0])
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from apmeter.base.arrays import Bytes, Counts, Floats
from apmeter.base.geometries import BOUNDARY_RATIO
from apmeter.data.masks import rle_kernel
from apmeter.data.masks.column import bitmap_counts, stack_counts
from apmeter.errors import InputError

__all__ = [
    "area",
    "boundary",
    "box",
    "compress",
    "decode",
    "encode",
    "from_polygon",
    "from_polygons",
    "iou",
    "merge",
]

Rle: TypeAlias = Mapping[str, Any]


def encode(masks: ArrayLike) -> Any:
    """The RLE of a (height, width) bitmap, or a list of RLEs for (height, width, n), in any memory order."""
    array = np.asarray(masks)
    if array.ndim == 3:
        texts = stack_counts(array.transpose(2, 0, 1), "The masks")
        height, width, _ = array.shape
        return [{"size": [height, width], "counts": text} for text in texts]
    return {"size": list(array.shape), "counts": bitmap_counts(array, "The mask")}


def decode(rles: Rle | Sequence[Rle]) -> Bytes:
    """The (height, width) bitmap of an RLE, or (height, width, n) for a list, in Fortran order."""
    return rle_kernel.decode(rles)


@overload
def area(rles: Rle) -> int: ...
@overload
def area(rles: Sequence[Rle]) -> Counts: ...
def area(rles: Rle | Sequence[Rle]) -> int | Counts:
    """The number of pixels in a mask, or in each of a list."""
    return rle_kernel.area(rles)


def box(rles: Rle | Sequence[Rle]) -> Floats:
    """A mask's left, top, width and height, or (n, 4) for a list. An empty mask's are 0."""
    return rle_kernel.box(rles)


def boundary(rle: Rle, ratio: float = BOUNDARY_RATIO) -> dict[str, Any]:
    """The band inside a mask's edge that Boundary IoU compares: `ratio` of the image's diagonal wide."""
    return rle_kernel.boundary(rle, ratio)


def merge(rles: Sequence[Rle], intersect: bool = False) -> dict[str, Any]:
    """The union of masks of one size, or their intersection."""
    return rle_kernel.merge(rles, intersect)


def iou(predictions: Sequence[Rle], truth: Sequence[Rle], crowd: ArrayLike | None = None) -> Floats:
    """The (predictions, truth) table of intersections over unions, for masks of one size.

    Where `crowd` is set for a truth mask, the intersection is divided by the prediction's area.
    """
    is_region = np.zeros(len(truth), bool) if crowd is None else np.ascontiguousarray(crowd, bool)
    if is_region.shape != (len(truth),):
        raise InputError(f"crowd needs one flag for each of the {len(truth)} truth masks.", "bad-mask")
    table = np.empty((len(predictions), len(truth)))
    if table.size:
        rle_kernel.overlaps([*predictions, *truth], is_region.view(np.uint8), table)
    return table


def from_polygon(points: ArrayLike, height: int, width: int) -> dict[str, Any]:
    """The RLE of a polygon, `[x, y, x, y, ...]`, in an image of this size."""
    return rle_kernel.from_polygons([points], height, width)


def from_polygons(polygons: Sequence[ArrayLike], height: int, width: int) -> dict[str, Any]:
    """The RLE of the union of polygons, as a COCO annotation lists them."""
    return rle_kernel.from_polygons(polygons, height, width)


def compress(rle: Rle) -> dict[str, Any]:
    """The same mask with compressed counts."""
    return rle_kernel.merge([rle], False)
