"""Arrays in memory: a dict of columns, a list of per-image dicts, or a padded batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from apmeter.base.phrases import counted
from apmeter.data.attributes import by_image
from apmeter.data.columns import Classes, Images, Key, Mark, Marks, Objects
from apmeter.data.rows import chosen, inverse, key_order, moved
from apmeter.errors import InputError
from apmeter.formats.arrays.adapters import adapted, is_adapted
from apmeter.formats.arrays.batches import (
    Batch,
    is_padded,
    read_batch,
    repeat_notices,
    rounding_notices,
    two_images_one_id,
)
from apmeter.formats.arrays.items import STATED, UNSTATED, Item
from apmeter.formats.arrays.stacks import CLASS_LIST_KEYS, COLUMNS, Stack, object_count, stack_items
from apmeter.formats.arrays.tensors import as_array
from apmeter.formats.arrays.unread_keys import refuse_unread_keys
from apmeter.formats.coco.reader import read_coco
from apmeter.formats.request import Request
from apmeter.parsing.keys import factorise

MARKS = dict(zip(CLASS_LIST_KEYS, (Mark.VERIFIED, Mark.INCOMPLETE), strict=True))


@dataclass(frozen=True, eq=False)
class ListedImages(Images):
    listed: Sequence[Key] = ()
    """The ids as the user listed them, repeats too. Predictions without ids follow this order."""


def has_no_ids(images: Images) -> bool:
    """Whether they were only numbered by their place in a list."""
    return isinstance(images, ListedImages) and isinstance(images.listed, range) and len(images) > 0


def with_ids_of(truth: Objects, predictions: Objects) -> Objects:
    """Two lists of one length pair by position, as in a batch, though only the predictions have ids."""
    ours, theirs = truth.images, predictions.images
    if (
        not (has_no_ids(ours) and isinstance(theirs, ListedImages))
        or has_no_ids(theirs)
        or len(theirs.listed) != len(ours)
    ):
        return truth
    first: dict[Key, int] = {}
    counts = np.bincount(truth.image, minlength=len(ours))
    for position, key in enumerate(theirs.listed):
        if counts[first.setdefault(key, position)] != counts[position]:
            raise two_images_one_id(key)
    order = list(first.values())
    return moved(
        truth, replace(chosen(ours, order), ids=list(first)), truth.classes, inverse(order, len(ours))
    )


def read_arrays(source: Any, request: Request) -> Objects:
    if is_adapted(source):
        from apmeter.formats.arrays.from_torchvision import as_coco

        if found := as_coco(source):
            return _from_coco(*found, request)
    elif isinstance(source, Mapping) and not is_padded(source):
        refuse_unread_keys([source], request)
        return _from_columns(source, request)
    batch = read_batch(source, request.side, request)
    refuse_unread_keys(batch.items, request)
    listed = _ids_by_position(len(batch.items), request) if batch.ids is None else batch.ids
    first = _first_of_each(batch, listed, request)
    # A list of images has no file order. Going by id gives an `Evaluator`'s result, in any order.
    positions = [first[place] for place in key_order([listed[position] for position in first])]
    items = [batch.items[position] for position in positions]
    stack = stack_items(items, request, lambda index: f"{request.side}[{positions[index]}]", batch.keys)
    stated = [item.get(STATED, UNSTATED) for item in items] if STATED in batch.keys else []
    names = [each.file_name for each in stated]
    images = ListedImages(
        [listed[position] for position in positions], names if any(names) else None, listed=listed
    )
    is_told = batch.ids is None  # by the truth, if there are repeats at all
    notices = batch.notices + repeat_notices(0 if is_told else len(listed) - len(first))
    is_oriented = any(stack.counts) and all(each.is_oriented for each in compress(stated, stack.counts))
    return replace(
        to_objects(stack, images, request),
        notices=notices,
        is_oriented=bool(stated) and is_oriented,
        picture_paths=[each.picture_path for each in stated if each.picture_path],
    )


def _from_coco(content: dict[str, Any], listed: Sequence[Key], request: Request) -> Objects:
    objects = read_coco(content, request)
    return replace(objects, images=ListedImages(**vars(objects.images), listed=listed))


def to_objects(stack: Stack, images: Images, request: Request, source: str = "") -> Objects:
    """The stack's rows, with `images` in the stack's order."""
    count = sum(stack.counts)
    labels = stack.columns.get("labels", np.zeros(count, np.int64))
    listed = stack.class_lists or []
    ids, label = factorise(
        np.concatenate([labels, *(classes for *_, classes in listed)]) if listed else labels
    )
    marks = None
    if stack.class_lists is not None:
        lengths = [len(classes) for *_, classes in listed]
        marks = Marks(
            np.repeat(np.array([image for image, *_ in listed], np.int32), lengths),
            label[count:],
            np.repeat(np.array([MARKS[key] for _, key, _ in listed], np.uint8), lengths),
        )
    columns: dict[str, Any] = {} if count else {"boxes": np.empty((0, 4)), "score": np.empty(0)}
    columns |= {COLUMNS[key].field: column for key, column in stack.columns.items() if key != "labels"}
    if stack.image_attributes is not None:
        images = replace(images, attributes=stack.image_attributes)
    source = source or f"the {request.side} in memory"
    if "state" in columns:
        from apmeter.formats.nuscenes.batches import state_codes

        columns["state"] = state_codes(columns["state"], source)
    if "cuboids" in columns and not stack.has_own_cuboids:
        from apmeter.formats.driving.cuboid_format import cuboid_columns

        columns |= cuboid_columns(columns["cuboids"], request, source)
    return Objects(
        source,
        images if stack.sizes is None else replace(images, sizes=stack.sizes),
        named_classes(ids, stack.class_names, request.is_truth),
        np.repeat(np.arange(len(stack.counts), dtype=np.int32), stack.counts),
        label[:count],
        box_format=stack.box_format,
        masks=stack.masks,
        marks=marks,
        **columns,
    )


def named_classes(ids: list[Key], names: Mapping[Key, str] | None, is_truth: bool) -> Classes:
    """The truth has every class that is named, as a COCO file has."""
    if not names or all(name == str(key) for key, name in names.items()):
        return Classes(ids)  # Ultralytics makes up such names for a model that has none.
    ids = list(dict.fromkeys([*ids, *names])) if is_truth else ids
    return Classes(ids, [str(names.get(key, "")) for key in ids])


def _from_columns(source: Item, request: Request) -> Objects:
    stack = stack_items([adapted(source, request)], request, lambda _: f"The dict of {request.side}")
    count = stack.counts[0]
    notices = rounding_notices(source, request.side)
    if source.get("image_id") is None:
        objects = to_objects(stack, ListedImages([]), request)
        only = _ids_by_position(1, request)
        return replace(
            objects,
            images=ListedImages(only, attributes=stack.image_attributes, listed=only),
            notices=notices,
        )
    try:
        given = as_array(source["image_id"]).ravel()
        ids, image = factorise(given)
        image = np.ascontiguousarray(np.broadcast_to(image, count))
    except (TypeError, ValueError, RuntimeError):
        ids = [""]
    if "" in ids:
        raise InputError(
            f"The dict of {request.side} needs one image_id for each of its {counted(count, 'object')}, "
            "or a single one for them all.",
            "bad-batch",
        )
    images = Images(
        ids, complete=False, attributes=by_image(stack.columns.get("attributes"), image, len(ids))
    )
    objects = to_objects(replace(stack, class_lists=None, image_attributes=None), images, request)
    return replace(objects, image=image, notices=notices)


def _ids_by_position(count: int, request: Request) -> Sequence[Key]:
    """The ids of images that have none: for predictions, those of the truth's list."""
    if request.truth is None:
        return range(count)
    images = request.truth.images
    if not isinstance(images, ListedImages) and (count, len(images)) != (1, 1):
        raise InputError(
            f"The predictions need an 'image_id' to be paired with {request.truth.source}. Add it.",
            "missing-field",
        )
    listed = images.listed if isinstance(images, ListedImages) else images.ids
    if len(listed) != count:
        raise InputError(
            f"There are predictions for {counted(count, 'image')} and truth for {len(listed):,}. "
            "Give both for each image, in the same order, or give each dict an 'image_id'.",
            "bad-batch",
        )
    return listed


def _first_of_each(batch: Batch, ids: Sequence[Key], request: Request) -> list[int]:
    """The position of each image's first copy."""
    first: dict[Key, int] = {}
    for position, key in enumerate(ids):
        earlier = first.setdefault(key, position)
        is_repeat = request.is_truth and earlier != position
        if is_repeat and object_count(batch.items[earlier]) != object_count(batch.items[position]):
            raise two_images_one_id(key)
    return list(first.values())
