"""The frameworks' objects that are taken as they come. They are known by name, so nothing is imported."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, ValuesView
from functools import lru_cache
from importlib import import_module
from io import IOBase
from typing import Any, Literal, NamedTuple, TypeAlias

from apmeter.errors import InputError
from apmeter.formats.arrays.items import Item, goes_by_number
from apmeter.formats.request import Request

Convert: TypeAlias = Callable[[Any, Request], Any]
Holds: TypeAlias = Literal["boxes", "image", "images"]


class Adapter(NamedTuple):
    package: str
    class_name: str
    holds: Holds
    convert: str
    """The module in this package and its function, which gives an `Item`, or for "images" a list of them."""


ADAPTERS = (
    Adapter("ultralytics", "Results", "image", "from_ultralytics.results"),
    Adapter("supervision", "Detections", "image", "from_supervision.detections"),
    Adapter("supervision", "DetectionDataset", "images", "from_supervision.data_set"),
    Adapter("torchvision", "BoundingBoxes", "boxes", "from_torchvision.bounding_boxes"),
    Adapter("torchvision", "CocoDetection", "images", "from_torchvision.data_set"),
    Adapter("torch", "Subset", "images", "from_torchvision.data_set"),
    Adapter("datasets", "Dataset", "images", "from_hugging_face.data_set"),
    Adapter("datasets", "DatasetDict", "images", "from_hugging_face.split"),
)
OTHER_KEYS = frozenset({"is_crowd", "text_labels"})


@lru_cache(256)
def converter(kind: type, holds: Holds) -> Convert | None:
    """For this class or any that it is derived from."""
    names = {(base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__}
    for adapter in ADAPTERS:
        if adapter.holds == holds and (adapter.package, adapter.class_name) in names:
            module, function = adapter.convert.split(".")
            convert: Convert = getattr(import_module(f"apmeter.formats.arrays.{module}"), function)
            return convert
    return None


def is_adapted(given: object) -> bool:
    """Whether it is a framework's object, or a list that begins with one."""
    if converter(type(given), "images") or converter(type(given), "image"):
        return True
    return isinstance(given, list | tuple) and bool(given) and is_adapted(given[0])


def drained(given: Any, request: Request) -> Any:
    """A generator as a list. Each object is converted as it comes, so that no pictures pile up."""
    if not isinstance(given, Iterator | ValuesView) or isinstance(given, IOBase):
        return given
    listed = [item for each in given for item in (as_items(each, request) if is_adapted(each) else [each])]
    if not listed:
        raise InputError(
            f"The generator of {request.side} gave nothing. If it was used before, make it again, or keep "
            "its values in a list.",
            "bad-batch",
        )
    return listed


def as_items(given: Any, request: Request) -> Any:
    """With a dict for each image in place of a framework's objects. Anything else is left as it is."""
    if convert := converter(type(given), "images"):
        return convert(given, request)
    if convert := converter(type(given), "image"):
        return [convert(given, request)]
    given = given if type(given) is list else drained(given, request)
    if not isinstance(given, list | tuple) or all(
        issubclass(kind, Mapping) for kind in set(map(type, given))
    ):
        return given
    return list(_each_image(given, request))


def _each_image(given: Iterable[Any], request: Request) -> Iterator[Any]:
    for each in given:
        if convert := converter(type(each), "image"):
            yield convert(each, request)
        elif is_adapted(each):  # Ultralytics gives a list even for one picture.
            yield from as_items(each, request)
        elif isinstance(each, list) and all(isinstance(row, Mapping) and "bbox" in row for row in each):
            from apmeter.formats.arrays.from_torchvision import annotations

            yield annotations(each, request)
        else:
            yield each


def need_adapting(items: Sequence[Item], keys: set[str]) -> bool:
    """Whether `adapted` would change any of them. `keys` are those of them all."""
    kinds = {type(item.get("boxes")) for item in items}
    return not OTHER_KEYS.isdisjoint(keys) or any(converter(kind, "boxes") for kind in kinds)


def adapted(item: Item, request: Request) -> Item:
    """A dict with the keys and the boxes of other libraries, as one with apmeter's."""
    if "is_crowd" in item:  # TensorFlow's data sets
        item = {"iscrowd": item["is_crowd"], **item}
    if (texts := item.get("text_labels")) is not None and not (goes_by_number(request) and "labels" in item):
        # The numbers count each image's own prompts. For no boxes, some processors give one empty text.
        item = {**item, "labels": texts if len(item.get("scores", texts)) else []}
    if convert := converter(type(item.get("boxes")), "boxes"):
        item = {**item, **convert(item["boxes"], request)}
    return item
