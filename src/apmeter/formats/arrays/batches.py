"""A batch of images as a list of per-image dicts, whatever form it came in."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from apmeter.base.arrays import Flags
from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Key, as_key
from apmeter.errors import InputError, Notice
from apmeter.formats.arrays.adapters import adapted, as_items, need_adapting
from apmeter.formats.arrays.items import STATED, UNSTATED, Item
from apmeter.formats.arrays.tensors import as_array, is_bfloat16
from apmeter.formats.request import Request

IMAGE_KEYS = ("image_id", "neg_category_ids", "not_exhaustive_category_ids")
OBJECT_KEYS = (
    *("labels", "boxes", "scores", "masks", "keypoints", "corners", "cuboids", "alpha"),
    *("velocity", "attribute_name", "num_pts"),
    *("iscrowd", "difficult", "ignore", "area", "num_keypoints"),
)


class Batch(NamedTuple):
    name: str
    """For messages: "predictions" or "targets"."""
    items: Sequence[Item]
    ids: list[Key] | None
    notices: tuple[Notice, ...]
    keys: set[str]
    """Those of all the items."""

    @property
    def is_oriented(self) -> bool:
        return STATED in self.keys and any(item.get(STATED, UNSTATED).is_oriented for item in self.items)

    @property
    def ids_are_paths(self) -> bool:
        return STATED in self.keys and all(item.get(STATED, UNSTATED).id_is_path for item in self.items)


def read_batch(source: Any, name: str, request: Request) -> Batch:
    items = source
    if type(source) is not list or set(map(type, source)) != {dict}:
        items = _listed(source := as_items(source, request), name, request)
    notices = rounding_notices(source if isinstance(source, Mapping) else items[0] if items else {}, name)
    keys: set[str] = set().union(*items)
    if need_adapting(items, keys):
        items = [adapted(item, request) for item in items]
        keys = set().union(*items)
    return Batch(name, items, _image_ids(items, name) if "image_id" in keys else None, notices, keys)


def _listed(source: Any, name: str, request: Request) -> Sequence[Item]:
    if isinstance(source, Sequence) and all(issubclass(kind, Mapping) for kind in set(map(type, source))):
        return source
    if isinstance(source, Mapping) and is_padded(source):
        return _without_padding(adapted(source, request), name, request.attributes)
    raise InputError(
        f"The {name} must be a list with a dict for each image (or Results, or Detections), or one dict of "
        f"padded arrays with labels of the shape (images, objects). They are {quoted(source)}.",
        "bad-batch",
    )


def is_padded(source: Item) -> bool:
    """Whether the arrays have an axis of images before the axis of objects."""
    for key, plain_depth in (("boxes", 2), ("cuboids", 2), ("scores", 1), ("labels", 1)):
        if (value := source.get(key)) is not None:
            return _depth(value) > plain_depth
    return False


def rounding_notices(arrays: Item, name: str) -> tuple[Notice, ...]:
    if not is_bfloat16(arrays.get("boxes", arrays.get("corners"))):
        return ()
    message = (
        f"The {name} have bfloat16 boxes, which are rounded to steps of 2 pixels from 256 on and 4 from 512. "
        "Precision was lost before scoring, so AP is understated. Decode the boxes in float32."
    )
    return (Notice("bfloat16-boxes", message),)


def repeat_notices(count: int) -> tuple[Notice, ...]:
    message = (
        f"Left out {counted(count, 'repeat')} of an image_id, so that each image counts once. A distributed "
        "sampler adds a few. If there are more, call reset() between epochs, and check that ids are unique."
    )
    return (Notice("repeated-images", message),) if count else ()


def two_images_one_id(key: Key) -> InputError:
    return InputError(
        f"The image_id {quoted(key)} came twice with different numbers of objects, so it stands for two "
        "images. Give each image an id of its own, or leave the ids out.",
        "ambiguous-image",
    )


def _depth(value: Any) -> int:
    if isinstance(value, list | tuple):
        return 1 + max(map(_depth, value[:1]), default=0)
    return int(getattr(value, "ndim", 0))


def _image_ids(items: Sequence[Item], name: str) -> list[Key] | None:
    given: list[Any] = [item.get("image_id") for item in items]
    kinds = set(map(type, given))
    if kinds <= {int}:
        return given
    if kinds == {str}:
        return list(map(as_key, given))
    if kinds == {type(None)}:
        return None
    return [image_key(key, f"{name}[{index}]") for index, key in enumerate(given)]


def image_key(given: Any, where: str) -> Key:
    try:
        value = given.item() if hasattr(given, "item") else as_array(given).item()
    except (TypeError, ValueError, RuntimeError):
        value = None
    if not isinstance(value, int | float | str) or value != value:
        raise InputError(
            f"{where}: image_id must be one number or text, not {quoted(given)}. "
            "Give every image an id, or none.",
            "bad-batch",
        )
    return as_key(value)


def _without_padding(source: Item, name: str, kept: Sequence[str]) -> Sequence[Item]:
    object_keys = (*OBJECT_KEYS, *(key for key in kept if _depth(source.get(key)) > 1))
    keys = [key for key in (*object_keys, "valid", "counts") if source.get(key) is not None]
    try:
        # Masks stay on their device until their padding is gone.
        arrays = {
            key: source[key] if key == "masks" and hasattr(source[key], "shape") else as_array(source[key])
            for key in keys
        }
        shape = tuple(arrays[keys[0]].shape[:2])
        real = _real_rows(arrays, shape)
        columns = {key: arrays[key] for key in keys if key in object_keys}
        per_image = {
            key: source[key]
            for key in (*IMAGE_KEYS, *kept)
            if source.get(key) is not None and key not in columns
        }
        fits = all(tuple(column.shape[:2]) == shape for column in columns.values())
        fits &= all(len(values) == shape[0] for values in per_image.values())
    except (TypeError, ValueError, IndexError, RuntimeError):
        fits = False
    if not fits:
        shapes = (f"{key} {tuple(getattr(value, 'shape', ()))}" for key, value in source.items())
        raise InputError(
            f"The padded {name} don't fit together: {examples(shapes, 12)}. Each array must begin with the "
            "axes (images, objects); image_id and counts have one value an image, and no count exceeds the "
            "objects. For images of different lengths, pass a list with a dict for each.",
            "bad-batch",
        )
    return [
        {key: column[image][rows] for key, column in columns.items()}
        | {key: values[image] for key, values in per_image.items()}
        for image, rows in enumerate(real)
    ]


def _real_rows(arrays: dict[str, Any], shape: tuple[int, ...]) -> Flags:
    """As `valid` or `counts` says. Without them, a negative label or a box of zeros is padding."""
    real: Flags = np.ones(shape, np.bool_)
    if "valid" in arrays:
        real &= arrays["valid"].reshape(shape) != 0
    elif "counts" in arrays:
        counts = arrays["counts"].reshape(shape[0], 1)
        if not ((counts >= 0) & (counts <= shape[1])).all():
            raise ValueError
        real &= np.arange(shape[1]) < counts
    else:
        if "labels" in arrays and arrays["labels"].dtype.kind in "if":
            real &= ~(arrays["labels"].reshape(shape) < 0)
        if (boxes := arrays.get("corners", arrays.get("boxes", arrays.get("cuboids")))) is not None:
            real &= boxes.any(axis=tuple(range(2, boxes.ndim)))
    return real
