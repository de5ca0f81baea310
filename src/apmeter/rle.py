"""Operations on COCO's run-length encoded masks, with the same results as pycocotools.

An RLE is a dict, `{"size": [height, width], "counts": ...}`. Its counts may be compressed, as bytes
or text, or a list of run lengths. Those returned are compressed bytes.

>>> square = from_polygon([1, 1, 3, 1, 3, 3, 1, 3], height=4, width=4)
>>> area(square), box(square).tolist()
(4, [1.0, 1.0, 2.0, 2.0])
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from apmeter.arrays import Bytes, Counts, Floats
from apmeter.data import bitmap_kernel
from apmeter.data.masks import LONGEST_SIDE, SIDE_LIMIT, encode_bitmaps
from apmeter.engine.masks_kernel import FAULTS, FlipStack
from apmeter.errors import InputError

__all__ = ["area", "box", "compress", "decode", "encode", "from_polygon", "from_polygons", "iou", "merge"]

Rle: TypeAlias = Mapping[str, Any]
Size: TypeAlias = tuple[int, int]

MOST_DECODED_PIXELS = 2**30


def encode(masks: ArrayLike) -> Any:
    """The RLE of a (height, width) bitmap, or a list of RLEs for (height, width, n), in any memory order."""
    array = np.asarray(masks)
    if array.ndim not in (2, 3):
        raise InputError(
            f"encode takes (height, width) or (height, width, n), not {array.shape}.", "bad-mask"
        )
    texts = encode_bitmaps(array[None] if array.ndim == 2 else array.transpose(2, 0, 1), "The mask")
    rles = [{"size": list(array.shape[:2]), "counts": text} for text in texts]
    return rles[0] if array.ndim == 2 else rles


def decode(rles: Rle | Sequence[Rle]) -> Bytes:
    """The (height, width) bitmap of an RLE, or (height, width, n) for a list, in Fortran order."""
    if isinstance(rles, Mapping):
        return decode([rles])[:, :, 0]
    stack = FlipStack()
    height, width = size = _push(stack, rles[0], 0) if len(rles) else (0, 0)
    if height * width > MOST_DECODED_PIXELS:
        raise InputError(f"A decoded mask may have up to {MOST_DECODED_PIXELS:,} pixels.", "too-large")
    pixels = np.zeros(len(rles) * height * width, np.uint8)
    for index, rle in enumerate(rles):
        if index:
            _push(stack, rle, index, size)
        stack.pop_into(pixels, index * height * width)
    return pixels.reshape((height, width, len(rles)), order="F")


@overload
def area(rles: Rle) -> int: ...
@overload
def area(rles: Sequence[Rle]) -> Counts: ...
def area(rles: Rle | Sequence[Rle]) -> int | Counts:
    """The number of pixels in a mask, or in each of a list."""
    stack = FlipStack()
    if isinstance(rles, dict | Mapping):
        _push(stack, rles, 0)
        return stack.pop_area()
    areas = []
    for index, rle in enumerate(rles):
        _push(stack, rle, index)
        areas.append(stack.pop_area())
    return np.array(areas, np.int64)


def box(rles: Rle | Sequence[Rle]) -> Floats:
    """A mask's left, top, width and height, or (n, 4) for a list. An empty mask's are 0."""
    stack = FlipStack()
    if isinstance(rles, dict | Mapping):
        return np.array(stack.pop_box(_push(stack, rles, 0)[0]), np.float64)
    boxes = [stack.pop_box(_push(stack, rle, index)[0]) for index, rle in enumerate(rles)]
    return np.array(boxes, np.float64).reshape(-1, 4)


def merge(rles: Sequence[Rle], intersect: bool = False) -> dict[str, Any]:
    """The union of masks of one size, or their intersection."""
    if not len(rles):
        return {"size": [0, 0], "counts": b""}
    stack = FlipStack()
    size = _push(stack, rles[0], 0)
    _join(stack, 0, 0, len(rles), lambda index: index and _push(stack, rles[index], index, size), intersect)
    return _pop(stack, size)


def iou(predictions: Sequence[Rle], truth: Sequence[Rle], crowd: ArrayLike | None = None) -> Floats:
    """The (predictions, truth) table of intersections over unions, for masks of one size.

    Where `crowd` is set for a truth mask, the intersection is divided by the prediction's area.
    """
    is_region = np.zeros(len(truth), bool) if crowd is None else np.ascontiguousarray(crowd, bool)
    if is_region.shape != (len(truth),):
        raise InputError(f"crowd needs one flag for each of the {len(truth)} truth masks.", "bad-mask")
    table = np.empty((len(predictions), len(truth)))
    stack, starts, size = FlipStack(), [0], None
    for index, rle in enumerate([*predictions, *truth] if table.size else []):
        size = _push(stack, rle, index, size)
        starts.append(stack.end)
    if size:
        stack.overlap_table(np.array(starts, np.int64), size[0], is_region.view(np.uint8), table)
    return table


def from_polygon(points: ArrayLike, height: int, width: int) -> dict[str, Any]:
    """The RLE of a polygon, `[x, y, x, y, ...]`, in an image of this size."""
    return from_polygons([points], height, width)


def from_polygons(polygons: Sequence[ArrayLike], height: int, width: int) -> dict[str, Any]:
    """The RLE of the union of polygons, as a COCO annotation lists them."""
    if not (0 <= height <= LONGEST_SIDE and 0 <= width <= LONGEST_SIDE):
        raise InputError(f"{width} by {height} is refused: {SIDE_LIMIT}.", "too-large")
    stack, size, parts = FlipStack(), (int(height), int(width)), polygons if len(polygons) else [[]]

    def push(index: int) -> None:
        try:
            points = np.asarray(parts[index], np.float64)
        except (TypeError, ValueError, OverflowError):
            points = np.empty(())
        if not points.ndim:
            raise InputError(f"Polygon {index + 1} is not a list of numbers, [x, y, x, y, ...].", "bad-mask")
        if fault := stack.push_polygon(points.ravel(), *size):
            raise InputError(f"Polygon {index + 1}: {FAULTS[fault]}.", "bad-mask")

    _join(stack, 0, 0, len(parts), push, False)
    return _pop(stack, size)


def compress(rle: Rle) -> dict[str, Any]:
    """The same mask with compressed counts."""
    stack = FlipStack()
    return _pop(stack, _push(stack, rle, 0))


def _push(stack: FlipStack, rle: Rle, index: int, required_size: Size | None = None) -> Size:
    """Check an RLE, put it on the stack, and give its height and width."""
    try:
        (height, width), counts = rle["size"], rle["counts"]
        size = height, width = int(height), int(width)
        if not (0 <= height <= LONGEST_SIDE and 0 <= width <= LONGEST_SIDE):
            problem = SIDE_LIMIT
        elif required_size and size != required_size:
            problem = f"its size is {list(size)}, but that of the first is {list(required_size)}"
        else:
            if isinstance(counts, str):
                counts = counts.encode()
            if isinstance(counts, bytes):
                fault = stack.push_text(counts, height * width)
            else:
                fault = stack.push_runs(np.ascontiguousarray(counts, np.float64), height * width)
            if not fault:
                return size
            problem = FAULTS[fault]
    except (TypeError, ValueError, LookupError, OverflowError):
        problem = 'it is not an RLE, {"size": [height, width], "counts": ...}'
    raise InputError(f"Mask {index + 1}: {problem}.", "bad-mask")


def _pop(stack: FlipStack, size: Size) -> dict[str, Any]:
    return {"size": list(size), "counts": bitmap_kernel.compress(stack.pop_flips())}


def _join(
    stack: FlipStack, place: int, first: int, stop: int, push: Callable[[int], object], intersect: bool
) -> None:
    """Leave the join of masks `first` to `stop` at `place`. Joining by halves keeps thousands quick."""
    if stop - first == 1:
        push(first)
        return
    _join(stack, place, first, (first + stop) // 2, push, intersect)
    second_place = stack.end
    _join(stack, second_place, (first + stop) // 2, stop, push, intersect)
    stack.join_top_two(place, second_place, intersect)
