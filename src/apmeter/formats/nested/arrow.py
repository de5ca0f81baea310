"""Parquet's lists and structs as the tree that JSON would give."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from apmeter.base.arrays import Indices
from apmeter.errors import InputError, import_extra
from apmeter.formats.table.frames import from_arrow
from apmeter.parsing.files import opened, unreadable
from apmeter.parsing.json.fields import ValueKind
from apmeter.parsing.json.tree import Branch, JsonPath, container


def read_parquet_tree(path: str, is_wanted: Callable[[str], bool], most_rows: int | None = None) -> Branch:
    """Embedded pictures aren't read. Hugging Face's names for the classes become the member `class_names`."""
    parquet = import_extra("pyarrow.parquet", "tables", "Reading Parquet")
    try:
        with opened(path) as file:
            reader = parquet.ParquetFile(file)
            columns = [
                column.path
                for column in map(reader.schema.column, range(len(reader.schema)))
                if column.physical_type != "BYTE_ARRAY" or column.logical_type.type == "STRING"
                if all(map(is_wanted, column.path.split(".")))
            ]
            batches = reader.iter_batches(most_rows or 1, columns=columns)
            table = (most_rows and next(batches, None)) or reader.read(columns)
            features = (reader.schema_arrow.metadata or {}).get(b"huggingface", b"{}")
    except InputError:
        raise
    except (OSError, ValueError, NotImplementedError) as error:
        raise unreadable(path, error) from None
    root = container((), None, ValueKind.LIST, np.zeros(1, np.int32))
    root.item = _branch(table.to_struct_array(), (None,), root, np.zeros(len(table), np.int32))
    root.texts = list(_class_labels(json.loads(features), ""))
    return root


def _class_labels(feature: Any, key: str) -> Any:
    """Each ClassLabel's key and names."""
    if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
        yield key, feature.get("names") or []
    elif isinstance(feature, dict):
        for name, inner in feature.items():
            yield from _class_labels(inner, key if name == "feature" else name)
    elif isinstance(feature, list):
        for inner in feature:
            yield from _class_labels(inner, key)


def _branch(array: Any, path: JsonPath, parent: Branch, owners: Indices) -> Branch:
    array = array.combine_chunks() if hasattr(array, "chunks") else array
    if hasattr(array, "dictionary"):
        array = array.dictionary_decode()
    branch = container(path, parent, ValueKind.NUMBER, owners)
    is_null = from_arrow(array.is_null()) > 0 if array.null_count else np.zeros(len(array), bool)
    if hasattr(array, "value_lengths"):
        branch.kinds[:] = ValueKind.LIST
        if len(items := array.flatten()):
            lengths = from_arrow(
                array.value_lengths().fill_null(0) if array.null_count else array.value_lengths()
            )
            branch.item = _branch(items, (*path, None), branch, np.repeat(branch.places_in(branch), lengths))
    elif hasattr(array, "field"):
        branch.kinds[:] = ValueKind.OBJECT
        for field, member in zip(array.type, array.flatten(), strict=True):
            kept = np.flatnonzero(~is_null).astype(np.int32)
            member = member.take(kept) if array.null_count else member
            branch.members[field.name] = _branch(member, (*path, field.name), branch, kept)
    elif (numbers := _exact_numbers(array)) is not None:
        branch.values = numbers
    else:
        encoded = array.cast("large_string").dictionary_encode()
        branch.kinds[:], branch.texts = ValueKind.TEXT, encoded.dictionary.to_pylist()
        branch.values = np.array(from_arrow(encoded.indices), np.float64)
    branch.kinds[is_null], branch.values[is_null] = ValueKind.NULL, np.nan
    return branch


def _exact_numbers(array: Any) -> Any:
    """None for texts, dates, and whole numbers that a float can't hold."""
    if not str(array.type).startswith(
        ("int", "uint", "float", "halffloat", "double", "bool", "null", "decimal")
    ):
        return None
    numbers = np.array(from_arrow(array), np.float64)
    return None if "int64" in str(array.type) and (np.abs(numbers) >= 2**53).any() else numbers
