"""The names of a truth's own fields that could be attributes, for trying them all or for a message."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from apmeter.formats.registry import TABLE_FORMATS, Found
from apmeter.formats.request import Request
from apmeter.formats.table.roles import is_table, role_spelled
from apmeter.formats.table.sources import load_table
from apmeter.parsing.files import read_json, suffix_of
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
    lists = (content.get("images") or (), content["annotations"]) if isinstance(content, Mapping) else (content,)
    for record in chain.from_iterable(islice(each, MOST_RECORDS) for each in lists):
        if isinstance(record, Mapping):
            yield from record
            if isinstance(nested := record.get("attributes"), Mapping):
                yield from nested


def _of_table(source: Any, request: Request) -> list[Any]:
    return load_table(source, "the truth table", is_table, request.threads).header


def _of_xml(source: Any, request: Request) -> Iterator[str]:
    files = (os.path.join(source, name) for name in request.folders.walk(source)) if os.path.isdir(source) else [source]
    for file in islice((file for file in files if suffix_of(file) == ".xml"), MOST_FILES):
        root = read_xml(file)
        yield from (element.tag for element in (*root, *root.iterfind("object/*")) if not len(element))


_LISTERS: dict[str, Callable[[Any, Request], Iterable[Any]]] = {
    "coco": _of_records,
    "arrays": _of_records,
    "voc": _of_xml,
    **dict.fromkeys(TABLE_FORMATS, _of_table),
}
