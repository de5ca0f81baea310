"""Parquet's lists and structs as the tree that JSON would give.

Arrow's compute functions take longer to import than most files to read, so its buffers are read directly.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from apmeter.base.arrays import Flags, Indices
from apmeter.errors import InputError, import_extra
from apmeter.formats.table.frames import ARROW_NUMBERS, from_arrow
from apmeter.parsing.files import opened, unreadable
from apmeter.parsing.json.fields import ValueKind
from apmeter.parsing.json.tree import Branch, JsonPath, container

BATCH_ROWS = 256
"""Decoding many rows at once takes several times the memory of their values."""


@contextmanager
def _parquet(path: str) -> Iterator[Callable[..., Any]]:
    parquet = import_extra("pyarrow.parquet", "tables", "Reading Parquet")
    try:
        with opened(path) as file:
            yield lambda **options: parquet.ParquetFile(file, **options)
    except InputError:
        raise
    except (OSError, ValueError, NotImplementedError) as error:
        raise unreadable(path, error) from None


def has_nested_columns(path: str) -> bool:
    """Structs, or lists of lists."""
    with _parquet(path) as reader:
        return any(
            str(field.type).count("<") > 1 or "struct" in str(field.type) for field in reader().schema_arrow
        )


def class_labels(path: str) -> dict[str, list[str]]:
    """The names of the classes that Hugging Face stores, by their column's key."""

    def labels(feature: Any, key: str) -> Iterator[tuple[str, list[str]]]:
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
            yield key, feature.get("names") or []
        elif isinstance(feature, dict):
            for name, inner in feature.items():
                yield from labels(inner, key if name == "feature" else name)
        elif isinstance(feature, list):
            for inner in feature:
                yield from labels(inner, key)

    with _parquet(path) as reader:
        return dict(labels(json.loads((reader().schema_arrow.metadata or {}).get(b"huggingface", "{}")), ""))


def read_parquet_tree(path: str, is_wanted: Callable[[str], bool], only_start: bool = False) -> Branch:
    """Embedded pictures aren't read."""
    root = container((), None, ValueKind.LIST, np.zeros(1, np.int32))
    with _parquet(path) as reader:
        schema = reader().schema
        columns = [column for column in schema if all(map(is_wanted, column.path.split(".")))]
        texts = [column.path for column in columns if column.logical_type.type == "STRING"]
        others = [column.path for column in columns if "BYTE_ARRAY" not in column.physical_type]
        batches = []
        for batch in reader(read_dictionary=texts, pre_buffer=False, buffer_size=1 << 16).iter_batches(
            BATCH_ROWS, columns=texts + others, use_threads=False
        ):
            batches.append(batch.to_struct_array())
            if only_start:
                break
    root.item = _branch(batches, (None,), root, np.zeros(sum(map(len, batches)), np.int32))
    batches.clear()
    import_extra("pyarrow", "tables", "Reading Parquet").default_memory_pool().release_unused()
    return root


def _branch(parts: list[Any], path: JsonPath, parent: Branch, owners: Indices) -> Branch:
    """`parts` are one column's arrays, a batch each."""
    branch = container(path, parent, ValueKind.NUMBER, owners)
    if not len(owners):
        return branch
    is_null = np.concatenate([_nulls(part) for part in parts])
    if hasattr(parts[0], "value_lengths"):
        branch.kinds[:] = ValueKind.LIST
        lengths = np.concatenate([_lengths(part) for part in parts]) * ~is_null
        if lengths.any():
            items = [part.flatten() if part.null_count else part.values for part in parts]
            branch.item = _branch(items, (*path, None), branch, np.repeat(branch.places_in(branch), lengths))
    elif hasattr(parts[0], "field"):
        branch.kinds[:] = ValueKind.OBJECT
        for field, *members in zip(parts[0].type, *(part.flatten() for part in parts), strict=True):
            branch.members[field.name] = _branch(
                members, (*path, field.name), branch, branch.places_in(branch)
            )
    elif hasattr(parts[0], "dictionary"):
        branch.kinds[:], place_of = ValueKind.TEXT, dict[str, int]()
        np.concatenate([_text_places(part, place_of) for part in parts], out=branch.values)
        branch.texts = list(place_of)
    else:
        numbers = [_numbers(part) for part in parts]
        np.concatenate(numbers, out=branch.values)
        if numbers[0].dtype.kind in "iu" and (np.abs(branch.values) >= 2**53).any():
            branch.kinds[:], branch.texts = ValueKind.TEXT, np.concatenate(numbers).tolist()
            branch.values[:] = np.arange(len(branch))
    branch.kinds[is_null], branch.values[is_null] = ValueKind.NULL, np.nan
    return branch


def _nulls(array: Any) -> Flags:
    return from_arrow(array.is_null()) > 0 if array.null_count else np.zeros(len(array), bool)


def _lengths(lists: Any) -> Any:
    is_fixed = hasattr(lists.type, "list_size")
    return np.full(len(lists), lists.type.list_size) if is_fixed else np.diff(from_arrow(lists.offsets))


def _numbers(array: Any) -> Any:
    """Dates and the like count as absent."""
    if str(array.type) not in (*ARROW_NUMBERS, "bool", "halffloat"):
        return np.full(len(array), np.nan)
    return from_arrow(array.fill_null(str(array.type) != "bool" and 0) if array.null_count else array)


def _text_places(array: Any, place_of: dict[str, int]) -> Any:
    """Each batch may carry the whole dictionary, so only the texts that it uses are looked at."""
    if not len(array.dictionary):
        return np.zeros(len(array))
    used, codes = np.unique(_numbers(array.indices), return_inverse=True)
    texts = (array.dictionary[code].as_py() for code in used.tolist())
    return np.array([place_of.setdefault(text, len(place_of)) for text in texts])[codes]
