"""The formats by name, and the choice of one for a source. A reader is imported when it is needed."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, TypeAlias

from apmeter.data.columns import Objects
from apmeter.formats.request import Request, one_of

Reader: TypeAlias = Callable[[Any, Request], Objects]

READERS = {
    "coco": "coco.read_coco",
    "arrays": "memory.read_arrays",
}


def find_reader(source: object, request: Request) -> Reader:
    name = one_of(request.forced_format, tuple(READERS), request.flag("format")) or _recognise(source)
    module, function = READERS[name].split(".")
    reader: Reader = getattr(import_module(f"apmeter.formats.{module}"), function)
    return reader


def _recognise(source: object) -> str:
    first = source[0] if isinstance(source, Sequence) and source else source
    return "arrays" if isinstance(first, Mapping) and "boxes" in first else "coco"
