"""Lays the arrays of per-image dicts end to end, as new columns of 64-bit numbers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, chain, compress
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Floats, Records
from apmeter.base.geometries import ShapeKind
from apmeter.base.phrases import examples, quoted
from apmeter.data.attributes import records, stacked
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import BoxFormat, Key
from apmeter.data.masks.column import Masks, concatenate_masks, from_bitmaps, from_segmentations
from apmeter.data.rows import inverse, ranges
from apmeter.errors import InputError
from apmeter.formats.arrays.batches import OBJECT_KEYS
from apmeter.formats.arrays.items import STATED, UNSTATED, Item, goes_by_number
from apmeter.formats.arrays.tensors import as_array, end_to_end, is_tensor
from apmeter.formats.request import Request

MASK_THRESHOLD = 0.5
"""A pixel of a mask of probabilities is inside above this, as in torchvision."""
ARGUMENT_ORDER = " Check the order: it is evaluate(truth, predictions), but update(predictions, targets)."
UNKNOWN_SIZE = (np.nan, np.nan)


class Column(NamedTuple):
    field: str
    """Its name in `Objects`."""
    row_shape: tuple[int, ...] = ()
    default: float | str = np.nan
    """For an image that lacks the key."""
    is_flag: bool = False


COLUMNS = {
    "labels": Column("label", default=0),
    "boxes": Column("boxes", (4,)),
    "scores": Column("score"),
    "keypoints": Column("keypoints", (-1, 3)),
    "corners": Column("corners", (8,)),
    "cuboids": Column("cuboids", (-1,)),
    "alpha": Column("alpha"),
    "velocity": Column("velocity", (2,)),
    "attribute_name": Column("state", default=""),
    "num_pts": Column("point_count"),
    "iscrowd": Column("crowd", default=0, is_flag=True),
    "difficult": Column("difficult", default=0, is_flag=True),
    "ignore": Column("ignore", default=0, is_flag=True),
    "area": Column("area"),
    "num_keypoints": Column("keypoint_count"),
    "attributes": Column("attributes"),
}
TRUTH_KEYS = ("iscrowd", "difficult", "ignore", "area")
CLASS_LIST_KEYS = ("neg_category_ids", "not_exhaustive_category_ids")

Where = Callable[[int], str]
"""Names an item by its position, for messages."""


@dataclass(frozen=True, eq=False)
class Stack:
    """The objects of some images, image after image. It shares no memory with what it was made from."""

    counts: list[int]
    columns: dict[str, NDArray[Any]]
    masks: Masks | None = None
    class_lists: list[tuple[int, str, NDArray[Any]]] | None = None
    """LVIS's lists: the image's position, the key, and the classes."""
    image_attributes: Records | None = None
    box_format: BoxFormat = "xyxy"
    class_names: Mapping[Key, str] | None = None
    sizes: Floats | None = None
    """The images', where their framework states them."""
    has_own_cuboids: bool = False


def stack_items(
    items: Sequence[Item], request: Request, where: Where, present: set[str] | None = None
) -> Stack:
    """`present` has the items' keys, if they are known."""
    present = present or set().union(*items)
    required, optional = _keys(request.is_truth, request.shape, bool(request.options.get("class_agnostic")))
    optional = (*optional, *(key for key in request.more_columns if key not in (*required, *optional)))
    keys = [*required, *filter(present.__contains__, optional)] or ["labels"]
    by_key = _transposed(items, keys)
    lengths = list(map(_lengths, by_key))
    counts = lengths[0] or list(map(object_count, items))
    columns = {}
    for key, values, own_lengths in zip(keys, by_key, lengths, strict=True):
        if own_lengths != counts:
            _check_lengths(items, key, key in required, counts, where)
        if key != "masks" and any(counts):
            column = _at_once(values, key, counts)
            columns[key] = _one_by_one(values, key, counts, where) if column is None else column
    masks = class_lists = of_images = None
    if request.wants("masks"):
        masks = concatenate_masks(
            [_masks(item["masks"], where(i)) for i, item in enumerate(items) if counts[i]]
        )
    if request.is_truth and not present.isdisjoint(CLASS_LIST_KEYS):
        class_lists = [
            (index, key, _checked(item[key], "labels", f"{where(index)}, {key}"))
            for index, item in enumerate(items)
            for key in CLASS_LIST_KEYS
            if _length(item.get(key))
        ]
    if request.attributes:
        columns["attributes"], of_images = _attributes(items, request.attributes, counts, where)
    stack = Stack(counts, columns, masks, class_lists, of_images, request.box_format or "xyxy")
    return _as_stated(stack, items, request) if STATED in present else stack


def _as_stated(stack: Stack, items: Sequence[Item], request: Request) -> Stack:
    layouts, names, sizes, *_ = zip(*(item.get(STATED, UNSTATED) for item in items), strict=True)
    if not request.forced_box_format:
        stack = _in_one_layout(stack, [layout or stack.box_format for layout in layouts], stack.counts)
    has_names = not (goes_by_number(request) or request.options.get("class_agnostic"))
    return replace(
        stack,
        class_names=merged_names(names, request.side) if has_names else None,
        sizes=np.array([size or UNKNOWN_SIZE for size in sizes], np.float64) if any(sizes) else None,
        has_own_cuboids=items[0].get(STATED, UNSTATED).has_own_cuboids,
    )


def _in_one_layout(stack: Stack, layouts: Sequence[BoxFormat], counts: Sequence[int]) -> Stack:
    """Each layout is that of a run of rows. Where they agree, no number is changed."""
    used = set(compress(layouts, counts))
    if len(used) < 2 or "boxes" not in stack.columns:
        return replace(stack, box_format=used.pop() if used else stack.box_format)
    parts = np.split(stack.columns["boxes"], np.cumsum(counts)[:-1])
    boxes = np.concatenate(list(map(to_xyxy, parts, layouts)))
    return replace(stack, columns=stack.columns | {"boxes": boxes}, box_format="xyxy")


def merged_names(parts: Iterable[Mapping[Any, str] | None], side: str) -> dict[Key, str] | None:
    """The classes' names by number, where each number must have one."""
    merged: dict[Key, str] = {}
    last = None
    for part in parts:
        if part and part is not last and not part.items() <= merged.items():
            for key, name in part.items():
                if merged.setdefault(key, name) != name:
                    raise InputError(
                        f"In the {side}, class {key} is {quoted(merged[key])} in one image and "
                        f"{quoted(name)} in another. Number the classes alike in every image, or give the "
                        "names as labels.",
                        "ambiguous-class",
                    )
        last = part
    return merged or None


def _attributes(
    items: Sequence[Item], names: Sequence[str], counts: list[int], where: Where
) -> tuple[Any, Any]:
    """The objects' and the images'. A single value is the image's."""
    given = {name: [as_array(item.get(name)).tolist() for item in items] for name in names}

    def of_objects(name: str) -> Iterator[Any]:
        for index, (value, count) in enumerate(zip(given[name], counts, strict=True)):
            if isinstance(value, list) and len(value) != count:
                raise InputError(
                    f"{where(index)}: {name!r} must be one value, or one an object.", "bad-batch"
                )
            yield from value if isinstance(value, list) else [None] * count

    return records(names, sum(counts), of_objects), records(
        names, len(items), lambda name: (None if isinstance(value, list) else value for value in given[name])
    )


def concatenate_stacks(stacks: Sequence[Stack]) -> Stack:
    if len(stacks) == 1:
        return stacks[0]
    sizes = [sum(stack.counts) for stack in stacks]
    columns = {
        key: _with_defaults([stack.columns.get(key) for stack in stacks], key, sizes)
        for key in dict.fromkeys(chain.from_iterable(stack.columns for stack in stacks))
    }
    if len(kinds := {stack.has_own_cuboids for stack in stacks if "cuboids" in stack.columns}) > 1:
        raise InputError("Give every batch as arrays, or every batch as a part of a submission.", "bad-batch")
    masks = [stack.masks for stack in stacks if stack.masks is not None]
    starts = accumulate((len(stack.counts) for stack in stacks), initial=0)
    listed = [(start, stack.class_lists) for start, stack in zip(starts, stacks, strict=False)]
    joined = Stack(
        [count for stack in stacks for count in stack.counts],
        columns,
        concatenate_masks(masks) if masks else None,
        [(start + image, key, ids) for start, lists in listed for image, key, ids in lists or ()]
        if any(lists is not None for _, lists in listed)
        else None,
        stacked(stack.image_attributes for stack in stacks),
        class_names=merged_names((stack.class_names for stack in stacks), "batches"),
        sizes=np.concatenate(list(map(_sizes, stacks))) if any(s.sizes is not None for s in stacks) else None,
        has_own_cuboids=any(kinds),
    )
    return _in_one_layout(joined, [stack.box_format for stack in stacks], sizes)


def chosen_images(stack: Stack, order: Sequence[int]) -> Stack:
    """The images at these positions."""
    places, counts = np.array(order, np.intp), np.array(stack.counts, np.int64)
    rows = ranges((counts.cumsum() - counts)[places], counts[places])[0]
    new = inverse(order, len(counts))
    return replace(
        stack,
        counts=counts[places].tolist(),
        columns={key: column[rows] for key, column in stack.columns.items()},
        masks=None if stack.masks is None else stack.masks[rows],
        class_lists=stack.class_lists
        and [(new[image], key, ids) for image, key, ids in stack.class_lists if new[image] >= 0],
        image_attributes=None if stack.image_attributes is None else stack.image_attributes[places],
        sizes=None if stack.sizes is None else stack.sizes[places],
    )


def _sizes(stack: Stack) -> Floats:
    return np.full((len(stack.counts), 2), np.nan) if stack.sizes is None else stack.sizes


@cache
def _keys(is_truth: bool, shape: ShapeKind, class_agnostic: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The keys that an image with objects must have, and the others that matter."""
    required, optional = ([], [shape.column]) if shape.box_will_do else ([shape.column], [])
    if not shape.is_box:
        optional.append("boxes")
    (optional if class_agnostic else required).insert(0, "labels")
    if is_truth:
        optional += [*TRUTH_KEYS, *["num_keypoints"] * (shape.column == "keypoints")]
    else:
        required.append("scores")
    return tuple(required), tuple(optional)


def _transposed(items: Sequence[Item], keys: list[str]) -> list[Sequence[Any]]:
    """Each key's value in every item, or None."""
    if len(keys) > 1 and set(map(type, items)) == {dict}:
        try:
            return list(zip(*map(itemgetter(*keys), items), strict=True))
        except KeyError:
            pass
    return [[item.get(key) for item in items] for key in keys]


def _lengths(values: Sequence[Any]) -> list[int] | None:
    try:
        # A tensor's len() costs four times as much as its shape.
        return [value.shape[0] for value in values] if is_tensor(values[0]) else list(map(len, values))
    except (TypeError, IndexError, AttributeError):
        return None


def _length(value: Any) -> int | None:
    """None for an absent value. A single number is one row."""
    return None if value is None else (_lengths([value]) or [1])[0]


def object_count(item: Item) -> int:
    return next((length for key in OBJECT_KEYS if (length := _length(item.get(key))) is not None), 0)


def _check_lengths(
    items: Sequence[Item], key: str, is_required: bool, counts: list[int], where: Where
) -> None:
    for index, (item, count) in enumerate(zip(items, counts, strict=True)):
        length = _length(item.get(key))
        is_unrelated = not count and item.keys().isdisjoint(OBJECT_KEYS) and item.keys() - {"image_id"}
        if length is None and is_required and (count or (is_unrelated and CLASS_LIST_KEYS[0] not in item)):
            remedy = ARGUMENT_ORDER * (key == "scores")
            keys = [name for name, value in item.items() if value is not None and name != STATED]
            raise InputError(
                f"{where(index)} has no {key!r}. Its keys are {examples(keys, 10)}.{remedy}",
                "missing-score" if key == "scores" else "missing-field",
            )
        # torch.tensor([[]]) is a common way to write no boxes.
        if length is not None and length != count and (count or 0 not in getattr(item[key], "shape", ())):
            lengths = ", ".join(f"{name} {_length(item[name])}" for name in OBJECT_KEYS if name in item)
            raise InputError(
                f"{where(index)} has arrays of different lengths ({lengths}). Give each one row an object.",
                "bad-batch",
            )


def _at_once(values: Sequence[Any], key: str, counts: list[int]) -> NDArray[Any] | None:
    """The column, if the images' arrays are alike and sound."""
    if 0 in counts:
        values = list(compress(values, counts))
    joined = end_to_end(values)
    try:
        return None if joined is None else _converted(joined, key)
    except (TypeError, ValueError):
        return None


def _one_by_one(values: Sequence[Any], key: str, counts: list[int], where: Where) -> NDArray[Any]:
    parts = [
        _checked(value, key, where(index)) if count and value is not None else None
        for index, (value, count) in enumerate(zip(values, counts, strict=True))
    ]
    shapes = {part.shape[1:]: index for index, part in enumerate(parts) if part is not None}
    if len(shapes) > 1:
        found = " and ".join(f"{shape} in {where(index)}" for shape, index in shapes.items())
        remedy, code = (
            ("Use one skeleton", "keypoint-count")
            if key == "keypoints"
            else ("Write them alike", "bad-batch")
        )
        raise InputError(f"The objects' {key} differ in shape: {found}. {remedy}.", code)
    return _with_defaults(parts, key, counts)


def _with_defaults(parts: Sequence[NDArray[Any] | None], key: str, counts: list[int]) -> NDArray[Any]:
    column = COLUMNS[key]
    row_shape = next((part.shape[1:] for part in parts if part is not None), column.row_shape)
    filled = [
        _converted(np.full((count, *row_shape), column.default), key) if part is None else part
        for part, count in zip(parts, counts, strict=True)
        if count
    ]
    return np.concatenate(filled or [part for part in parts if part is not None])


def _checked(value: Any, key: str, where: str) -> NDArray[Any]:
    try:
        return _converted(np.array(as_array(value), ndmin=1), key)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        shape = ", ".join(["objects", *map(str, COLUMNS[key].row_shape)]).replace(
            "-1", "points" if key == "keypoints" else "numbers"
        )
        kind = {"labels": "whole numbers or names", "attribute_name": "names"}.get(key, "numbers")
        found = f"{tuple(value.shape)}: " if hasattr(value, "shape") else ""
        raise InputError(
            f"{where}: {key!r} must be {kind} of the shape ({shape}), not {found}{quoted(value)}.",
            "bad-batch",
        ) from None


def _converted(array: NDArray[Any], key: str) -> NDArray[Any]:
    """In the column's shape and type. Raises ValueError or TypeError if the values don't allow it."""
    column = COLUMNS[key]
    is_planar = key == "keypoints" and array.shape[2:] == (2,)
    shaped = array if is_planar else array.reshape(len(array), *column.row_shape)
    if key in ("labels", "attribute_name"):
        return _labels(shaped)
    if array.dtype.kind == "c":
        raise TypeError
    if column.is_flag:
        return np.asarray(shaped.astype(np.float64) > 0 if array.dtype.kind not in "biu" else shaped != 0)
    return np.ascontiguousarray(shaped, np.float64)


def _labels(labels: NDArray[Any]) -> NDArray[Any]:
    kind = labels.dtype.kind
    if kind == "f" and not ((np.abs(labels, dtype=np.float64) < 2**63) & (labels == np.floor(labels))).all():
        raise ValueError
    if kind in "bif" or (kind == "u" and labels.max() < 2**63):
        return labels.astype(np.int64, copy=False)
    if kind == "O" and not all(isinstance(label, str | int | np.integer) for label in labels):
        raise TypeError
    return labels.astype(np.str_)


def _masks(given: Any, where: str) -> Masks:
    """Bitmaps, maps of probabilities, or a list of RLEs or polygons."""
    if isinstance(given, Masks):
        return given
    if isinstance(given, Mapping | str):
        raise InputError(f"{where}: 'masks' must be an array or a list, with one mask an object.", "bad-mask")
    if hasattr(given, "shape") and str(given.dtype) != "object":
        return from_bitmaps(_bitmaps(given, where), f"{where}: 'masks'")
    masks = (_bitmaps(mask[None], where)[0] if getattr(mask, "ndim", 0) >= 2 else mask for mask in given)
    return from_segmentations(map(_unless_nested_bitmap, masks), lambda row: f"{where}, mask {row + 1}")


def _unless_nested_bitmap(mask: Any) -> Any:
    """Nested lists are polygons, unless they hold nothing but 0 and 1."""
    is_nested = isinstance(mask, list) and mask and all(isinstance(row, list) for row in mask)
    if is_nested and len(set(map(len, mask))) == 1 and all(cell in (0, 1) for cell in chain(*mask)):
        return np.array(mask, np.bool_)
    return mask


def _bitmaps(masks: Any, where: str) -> NDArray[Any]:
    if masks.ndim == 4 and masks.shape[1] == 1:  # as Mask R-CNN gives them
        masks = masks[:, 0]
    if "float" in str(masks.dtype) and 0 not in masks.shape:
        masks = masks.detach() if is_tensor(masks) else masks
        if not (masks.min() >= 0 and masks.max() <= 1):
            raise InputError(
                f"{where}: 'masks' holds NaN or values outside 0 to 1. For logits, pass `masks > 0`.",
                "bad-mask",
            )
        masks = masks > MASK_THRESHOLD  # on the device, so that a byte a pixel is copied
    return as_array(masks)
