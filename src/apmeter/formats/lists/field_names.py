"""The names of a truth's own fields that could be attributes, for trying them all or for a message."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from apmeter.formats import cvat, voc
from apmeter.formats.nuscenes.names import OBJECT_ATTRIBUTES, SAMPLE_ATTRIBUTES
from apmeter.formats.people.matlab import WIDER_FLAGS
from apmeter.formats.registry import TABLE_FORMATS, Found
from apmeter.formats.request import Request
from apmeter.formats.table.roles import is_table, role_spelled
from apmeter.formats.table.sources import load_table
from apmeter.parsing.files import is_folder, read_json, suffix_of
from apmeter.parsing.xml import read_xml

MOST_RECORDS, MOST_FILES, MOST_NAMES = 10_000, 200, 200
NO_ATTRIBUTES = frozenset(
    {"id", "attributes", "poly", "num_keypoints", "neg_category_ids", "not_exhaustive_category_ids"}
    | {"boxes", "masks", "corners"}
)


def field_names(part: Found, request: Request) -> list[str]:
    """Those of the first records. A format that keeps no attributes has none."""
    lister = _LISTERS.get(part.name)
    names = dict.fromkeys(map(str, lister(part.source, request))) if lister else {}
    return [name for name in names if name not in NO_ATTRIBUTES and not role_spelled(name)][:MOST_NAMES]


def _of_records(source: Any, request: Request) -> Iterator[Any]:
    content = read_json(source) if isinstance(source, str) else getattr(source, "dataset", source)
    if isinstance(content, Mapping) and "annotations" not in content:  # Columns.
        yield from content
        return
    if not isinstance(content, Mapping | list | tuple):  # A library's own data set.
        return
    lists = (
        (content.get("images") or (), content["annotations"]) if isinstance(content, Mapping) else (content,)
    )
    for record in chain.from_iterable(islice(each, MOST_RECORDS) for each in lists):
        if isinstance(record, Mapping):
            yield from record
            if isinstance(nested := record.get("attributes"), Mapping):
                yield from nested


def _of_table(source: Any, request: Request) -> list[Any]:
    header = load_table(source, "the truth table", is_table, request.threads, request=request).header
    return [name for name in header if name not in request.named_columns.values()]


def _of_nested(source: Any, request: Request) -> Iterator[Any]:
    """The keys of plain values, at any depth."""
    pending = list(map(read_json, _files(source, ".json", request))) if isinstance(source, str) else [source]
    for _ in range(MOST_RECORDS):
        value = pending.pop() if pending else None
        if isinstance(value, Mapping):
            yield from (key for key, each in value.items() if isinstance(each, str | int | float))
            value = list(value.values())
        if isinstance(value, list):
            pending += (each for each in value[:MOST_RECORDS] if isinstance(each, Mapping | list))


def _files(path: str, suffix: str, request: Request) -> list[str]:
    if not is_folder(path):
        return [path]
    names = (name for name in request.folders.walk(path) if suffix_of(name) == suffix)
    return [os.path.join(path, name) for name in islice(names, MOST_FILES)]


def _of_voc(source: Any, request: Request) -> Iterator[str]:
    for root in map(read_xml, _files(source, ".xml", request)):
        yield from chain.from_iterable(map(voc.fields_of, (root, *root.iterfind("object"))))


def _of_cvat(source: Any, request: Request) -> Iterator[str]:
    root = read_xml(source)
    shapes = chain(root.iterfind("image/*"), root.iterfind("track/*"))
    return chain.from_iterable(map(cvat.fields_of, islice(shapes, MOST_RECORDS)))


_LISTERS: dict[str, Callable[[Any, Request], Iterable[Any]]] = {
    "coco": _of_records,
    "arrays": _of_records,
    "json": _of_nested,
    "json-folder": _of_nested,
    "voc": _of_voc,
    "cvat": _of_cvat,
    "matlab": lambda source, request: WIDER_FLAGS,
    "nuscenes": lambda source, request: (*SAMPLE_ATTRIBUTES, *OBJECT_ATTRIBUTES),
    "kitti": lambda source, request: ("truncated", "occluded", "alpha"),
    "odgt": lambda source, request: ("occ",),
    **dict.fromkeys(TABLE_FORMATS, _of_table),
}
