"""Keys that aren't read, but say that the arrays are not one model's upright boxes on distinct images."""

from collections.abc import Iterator, Sequence
from typing import Any

from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.formats.arrays.batches import IMAGE_KEYS, OBJECT_KEYS
from apmeter.formats.arrays.items import STATED, Item
from apmeter.formats.arrays.tensors import as_array
from apmeter.formats.request import Request
from apmeter.formats.table.meanings import Meaning, meaning_of


def refuse_unread_keys(items: Sequence[Item], request: Request) -> None:
    present: set[str] = set().union(*items)
    for key in (
        () if request.options.get("as_is") else sorted(present - {*IMAGE_KEYS, *OBJECT_KEYS, STATED}, key=str)
    ):
        meaning = meaning_of(str(key).removesuffix("s"))
        if meaning is Meaning.ANGLE and request.wants("corners") and "corners" not in present:
            raise InputError(
                f"The {request.side} turn their boxes by {quoted(key)}, whose unit and direction differ from "
                "tool to tool. Give 'corners'.",
                "unused-column",
            )
        if meaning in (Meaning.PLACE, Meaning.FRAME) or (meaning is Meaning.RUN and not request.is_truth):
            first: dict[str, str] = {}
            for image, value in _by_image(items, key):
                if first.setdefault(image, value) != value:
                    raise InputError(
                        f"The {request.side} give one image_id to several values of {quoted(key)}. Give each "
                        "image an id of its own, and score each model by itself.",
                        "unused-column",
                    )


def _by_image(items: Sequence[Item], key: str) -> Iterator[tuple[str, str]]:
    for item in items:
        if item.get("image_id") is not None and item.get(key) is not None:
            ids, values = _texts(item["image_id"]), _texts(item[key])
            if len(ids) == len(values):
                yield from zip(ids, values, strict=True)


def _texts(given: Any) -> list[str]:
    try:
        return list(map(str, as_array(given).ravel().tolist()))
    except (TypeError, ValueError, RuntimeError):
        return []
