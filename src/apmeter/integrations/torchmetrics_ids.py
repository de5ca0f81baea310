"""The targets' `image_id`s. torchmetrics ignores them, so they count only if each stands for one image."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from apmeter.data.columns import Key
from apmeter.errors import InputError
from apmeter.formats.arrays.batches import image_key
from apmeter.formats.arrays.items import Item
from apmeter.formats.arrays.tensors import as_array

Tag: TypeAlias = tuple[Key, int] | None
"""An image's id and a checksum of its truth, if it has one id."""


def tag_of(target: Item) -> Tag:
    if (given := target.get("image_id")) is not None:
        with suppress(InputError):
            return image_key(given, ""), _checksum(target)
    return None


def _checksum(target: Item) -> int:
    shapes: Any = target["boxes"] if target.get("boxes") is not None else target.get("masks")
    if not hasattr(shapes, "ndim"):
        return zlib.crc32(repr(shapes).encode())
    return zlib.crc32(as_array((shapes != 0).sum((-2, -1)) if shapes.ndim > 2 else shapes).tobytes())


def first_copies(tags: Sequence[Tag]) -> dict[Key, Key]:
    """The id at the position of each image's first copy. If the ids fail, every position is one."""
    first: dict[Key, int] = {}
    for position, tag in enumerate(tags):
        if tag is None or tags[first.setdefault(tag[0], position)] != tag:
            return {number: number for number in range(len(tags))}
    return {position: key for key, position in first.items()}
