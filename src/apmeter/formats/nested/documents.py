"""Gets the tree of a file, a folder of files, or Python's lists and dicts."""

import io
import json
import os
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from apmeter.base.progress import stage
from apmeter.errors import InputError
from apmeter.formats.locate.folders import list_labels
from apmeter.formats.request import Request
from apmeter.formats.table.meanings import plain
from apmeter.parsing.files import as_path, is_pipe, read_bytes, suffix_of
from apmeter.parsing.json.stream import JsonStream, open_json
from apmeter.parsing.json.tree import Branch, JsonPath, NeedsMaps, TreeReading, too_varied

Outcome = TypeVar("Outcome")

BULKY = "segmentation segments points mask masks keypoints embedding bytes imagedata detectionid"
"""Their values are passed over, unless a run needs them."""
MOST_READINGS = 16


class Documents:
    def __init__(self, source: object, request: Request) -> None:
        self._text: bytes | None = None
        named = " ".join([*request.named_columns.values(), *request.attributes, request.shape.field])
        self._unwanted = set(BULKY.split()) - set(map(plain, named.replace(".", " ").split()))
        if not isinstance(source, str | os.PathLike):
            self.name = f"the {request.side} in memory"
            self.files, self._text = {self.name: self.name}, as_json(source, self.name)
            return
        self.name = as_path(source, "JSON")
        self.files = list_labels(self.name, ".json", request).labels
        """The paths, by the name that each would give an image."""
        if is_pipe(self.name):  # It may have to be read twice.
            self._text = read_bytes(self.name)

    def is_wanted(self, key: str) -> bool:
        return plain(key) not in self._unwanted

    def tree(self, maps: Collection[JsonPath]) -> Branch:
        if suffix_of(self.name) == ".parquet":
            from apmeter.formats.nested.arrow import read_parquet_tree

            return read_parquet_tree(self.name, self.is_wanted)
        reading, count = TreeReading(maps, self.is_wanted), len(self.files)
        advance = stage(f"Reading {self.name}", count)
        for number, path in enumerate(self.files.values()):
            if count == 1 and self._text is None:
                with open_json(path) as stream:
                    reading.add(stream)
            else:
                text = read_bytes(path) if self._text is None else self._text
                reading.add(stream_of(text, path), (number / count, (number + 1) / count))
            advance(1)
        return reading.tree(self.name)


def stream_of(text: bytes, name: str) -> JsonStream:
    return JsonStream(io.BytesIO(text), name, len(text))


def with_maps_found(look: Callable[[set[JsonPath]], Outcome], name: str) -> Outcome:
    """Which objects are maps shows only as they are read, so `look` may have to begin again."""
    maps: set[JsonPath] = set()
    for _ in range(MOST_READINGS):
        try:
            return look(maps)
        except NeedsMaps as need:
            maps.add(need.path)
    raise too_varied(name)


def as_json(source: object, name: str) -> bytes:
    def simpler(value: Any) -> Any:
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, os.PathLike):
            return str(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        return float(value) if hasattr(value, "__float__") else None  # A picture counts as absent.

    try:
        return json.dumps(source, default=simpler).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"Can't read {name}: {error}. Pass lists, dicts and arrays.", "bad-input") from None
