"""The targets' `image_id`s. torchmetrics ignores them, so they count only if each stands for one image."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from apmeter.data.columns import Images, Key
from apmeter.data.rows import inverse, key_order
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.formats.arrays.batches import image_key, repeat_notices
from apmeter.formats.arrays.items import Item
from apmeter.formats.arrays.tensors import as_array
from apmeter.result import Result

Tag: TypeAlias = tuple[Key, int] | None
"""An image's id and a checksum of its truth, if it has one id."""


def tag_of(target: Item) -> Tag:
    if (given := target.get("image_id")) is not None:
        with suppress(InputError):
            return image_key(given, ""), _checksum(target)
    return None


def _checksum(target: Item) -> int:
    shapes = target["boxes"] if target.get("boxes") is not None else target.get("masks")
    if not hasattr(shapes, "ndim"):
        return zlib.crc32(repr(shapes).encode())
    return zlib.crc32(as_array((shapes != 0).sum((-2, -1)) if shapes.ndim > 2 else shapes).tobytes())


def first_copies(tags: Sequence[Tag]) -> dict[Key, int] | None:
    """Each image's first position, in order of id. None unless all have an id, and each id has one truth."""
    first: dict[Key, int] = {}
    for position, tag in enumerate(tags):
        if tag is None or tags[first.setdefault(tag[0], position)] != tag:
            return None
    ids = list(first)
    return {ids[place]: first[ids[place]] for place in key_order(ids)}


def each_once(result: Result, copies: dict[Key, int] | None) -> Result:
    """A result whose images are numbered as they came, with these copies alone and under their ids."""
    if not copies:
        return result
    table, order = replace(result.matches, images=Images(list(copies))), list(copies.values())
    if order == list(range(result.image_count)):
        return replace(result, table=table)
    place = np.array(inverse(order, result.image_count), np.int32)
    table = table.take(place[table.image] >= 0, place[table.truth_image] >= 0)
    table = replace(table, image=place[table.image], truth_image=place[table.truth_image])
    notices = (*result.notices, *repeat_notices(result.image_count - len(order)))
    return Result.of(replace(Evaluation.of_table(table, result.threads), notices=notices))
