"""The frameworks' objects that are taken as they come. They are known by name, so nothing is imported."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, ValuesView
from functools import lru_cache
from importlib import import_module
from io import IOBase
from typing import Any, Literal, NamedTuple, TypeAlias

from apmeter.errors import InputError
from apmeter.formats.arrays.items import Item, annotations, goes_by_number
from apmeter.formats.nuscenes.recognition import is_submission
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
    Adapter("datasets", "IterableDataset", "images", "from_hugging_face.streamed"),
)
OTHER_KEYS = frozenset({"is_crowd", "text_labels"})


def converter(given: object, holds: Holds) -> Convert | None:
    return _converter_of(type(given), holds)  # type: ignore[arg-type]  # Classes can be hashed.


@lru_cache(256)
def _converter_of(kind: type, holds: Holds) -> Convert | None:
    """For this class or any that it is derived from."""
    names = {(base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__}
    for adapter in ADAPTERS:
        if adapter.holds == holds and (adapter.package, adapter.class_name) in names:
            module, function = adapter.convert.split(".")
            convert: Convert = getattr(import_module(f"apmeter.formats.arrays.{module}"), function)
            return convert
    return None


def is_adapted(given: object) -> bool:
    """Whether it is a framework's object, or a list or a dict by image id that begins with one."""
    if isinstance(given, list | tuple):
        return bool(given) and (converter(given[0], "image") is not None or _is_batch(given[0]))
    if type(given) is dict:
        return converter(next(iter(given.values()), None), "image") is not None
    return bool(converter(given, "images") or converter(given, "image"))


def _is_batch(given: object) -> bool:
    """As a model gives it. Ultralytics gives a list even for one picture."""
    first = given[0] if isinstance(given, list) and given else None
    return "boxes" in first if isinstance(first, Mapping) else converter(first, "image") is not None


def drained(given: Any, request: Request) -> Any:
    """A generator as a list. Each object is converted as it comes, so that no pictures pile up."""
    if not isinstance(given, Iterator | ValuesView) or isinstance(given, IOBase):
        return given
    listed = list(_each_image(given, request))
    if not listed:
        raise InputError(
            f"The generator of {request.side} gave nothing. If it was used before, make it again, or keep "
            "its values in a list.",
            "bad-batch",
        )
    return listed


def as_items(given: Any, request: Request) -> Any:
    """With a dict for each image in place of a framework's objects. Anything else is left as it is."""
    if is_submission(given):
        from apmeter.formats.nuscenes.batches import submission_items

        return submission_items(given, request)
    if convert := converter(given, "images"):
        return convert(given, request)
    if convert := converter(given, "image"):
        return [convert(given, request)]
    if type(given) is dict and is_adapted(given):
        items = _each_image(given.values(), request)
        return [{**item, "image_id": key} for key, item in zip(given, items, strict=True)]
    given = given if type(given) is list else drained(given, request)
    if not isinstance(given, list | tuple):
        return given
    return [
        annotations(each, request) if _are_records(each) else each for each in _each_image(given, request)
    ]


def _are_records(given: object) -> bool:
    return isinstance(given, list) and all(isinstance(row, Mapping) and "bbox" in row for row in given)


def _each_image(given: Iterable[Any], request: Request) -> Iterator[Any]:
    for each in given:
        if type(each) is dict:
            yield each
        elif convert := converter(each, "image"):
            yield convert(each, request)
        elif _is_batch(each):
            yield from _each_image(each, request)
        else:
            yield each


def need_adapting(items: Sequence[Item], keys: set[str]) -> bool:
    """Whether `adapted` would change any of them. `keys` are those of them all."""
    if not OTHER_KEYS.isdisjoint(keys):
        return True
    one_of_each = {type(boxes := item.get("boxes")): boxes for item in items}.values()
    return any(converter(boxes, "boxes") for boxes in one_of_each)


def adapted(item: Item, request: Request) -> Item:
    """A dict with the keys and the boxes of other libraries, as one with apmeter's."""
    if "is_crowd" in item:  # TensorFlow's data sets
        item = {"iscrowd": item["is_crowd"], **item}
    if (texts := item.get("text_labels")) is not None and not (goes_by_number(request) and "labels" in item):
        # The numbers count each image's own prompts. For no boxes, some processors give one empty text.
        item = {**item, "labels": texts if len(item.get("scores", texts)) else []}
    if convert := converter(item.get("boxes"), "boxes"):
        item = {**item, **convert(item["boxes"], request)}
    return item
