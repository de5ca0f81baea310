"""Gets the columns that have a role out of a file or a data frame."""

import io
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from apmeter.base.arrays import Flags
from apmeter.base.phrases import counted
from apmeter.errors import InputError, import_extra
from apmeter.formats.table.frames import column_values
from apmeter.formats.table.roles import FLAG_ROLES, KEY_ROLES, find_roles
from apmeter.parsing.files import as_path, read_bytes, read_json, suffix_of, unreadable
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.json.records import read_records
from apmeter.parsing.json.stream import JsonStream, open_json

JSON_HEAD_SIZE = 1 << 18
JSON_KEY = re.compile(rb'"([^"\\]{1,100})"\s*:')
OPTIONAL_KEYS = ("area", "iscrowd", "difficult", "ignore")
"""A record may leave these out, so the first ones need not show them."""

Accepts: TypeAlias = Callable[[Iterable[Any]], bool]
"""Whether a header has the columns that the caller needs."""


@dataclass(frozen=True)
class InputTable:
    source: str
    header: list[Any]
    columns: dict[str, Any]
    """By role: a NumPy array, a sequence of cells, or the JSON reader's `Keys`."""
    lines: Sequence[int] | None = None
    """Each row's line in the file."""

    def where(self, row: int) -> str:
        return f"{self.source}, " + (f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}")

    def refuse(self, bad: Flags, fault: str, code: str = "bad-row") -> None:
        if bad.any():
            raise InputError(
                f"{self.where(int(bad.argmax()))}: {fault}. This affects {counted(int(bad.sum()), 'row')} of "
                f"{len(bad):,}. Correct or remove them.",
                code,
            )

    def name(self, role: str) -> str:
        return str(find_roles(self.header).get(role, role))


def load_table(
    source: object,
    name: str,
    accepts: Accepts,
    threads: int = 1,
    unheaded: Sequence[str] = (),
    kept: Sequence[str] = (),
) -> InputTable:
    """`name` stands for a table in memory in messages. `unheaded` are the columns of a CSV with no header."""
    if not isinstance(source, str | os.PathLike):
        return _in_memory(source, name, kept)
    path = as_path(source, name)
    if suffix_of(path) == ".parquet":
        return _from_parquet(path, kept)
    if suffix_of(path) in (".json", ".jsonl", ".ndjson"):
        if kept:  # Their values may be of any type.
            return _from_records(read_json(path), path, kept)
        with open_json(path) as stream:
            return _from_json(stream, threads)
    data = read_bytes(path)
    if data.startswith((b"{", b"[")):  # A pipe has no extension to go by.
        return _from_json(JsonStream(io.BytesIO(data), path, len(data)), threads)
    from apmeter.formats.table.csv import read_delimited

    return InputTable(path, *read_delimited(data, path, accepts, unheaded, kept, threads))


def _in_memory(table: Any, name: str, kept: Sequence[str]) -> InputTable:
    if isinstance(table, Sequence):
        return _from_records(table, name, kept)
    if not isinstance(table, Mapping) and not hasattr(table, "columns"):
        raise InputError(f"{name} is a {type(table).__name__}, not a table.", "unknown-format")
    if hasattr(table, "collect"):  # A polars LazyFrame.
        table = table.collect()
    header = list(table if isinstance(table, Mapping) else getattr(table, "column_names", table.columns))
    if not _is_flat(table):
        table = table.reset_index()
        header = list(table.columns)
    columns = {role: column_values(table[column], role) for role, column in find_roles(header, kept).items()}
    if len({len(table[column]) for column in find_roles(header, kept).values()}) > 1:
        raise InputError(f"The columns of {name} differ in length.", "bad-record")
    return InputTable(name, header, columns)


def _is_flat(table: Any) -> bool:
    """Whether every column is one. pandas may keep the image as its index."""
    index_names = getattr(getattr(table, "index", None), "names", ())
    return not any(name is not None and name not in table.columns for name in index_names)


def _from_records(records: Sequence[Any], source: str, kept: Sequence[str]) -> InputTable:
    header: dict[Any, Any] = {}
    for row, record in enumerate(records):
        if not isinstance(record, dict | Mapping):
            raise InputError(f"{source}, row {row + 1}: a record must be a dict.", "bad-record")
        header |= record
    columns = {
        role: [record.get(key) for record in records] for role, key in find_roles(header, kept).items()
    }
    return InputTable(source, list(header), columns)


def _from_json(stream: JsonStream, threads: int) -> InputTable:
    """A list of records, or one a line. The keys near the start of the file are the header."""
    buffer = bytearray(JSON_HEAD_SIZE)
    head = bytes(buffer[: stream.read_into(memoryview(buffer))])
    stream.put_back(head)
    keys = [key.decode(errors="replace") for key in dict.fromkeys(JSON_KEY.findall(head))]
    roles = find_roles([*keys, *OPTIONAL_KEYS])
    kinds = (
        dict.fromkeys(FLAG_ROLES, FieldKind.FLAG)
        | dict.fromkeys(KEY_ROLES, FieldKind.KEY)
        | {"box": FieldKind.VECTOR}
    )
    fields = {
        role: Field(key, kinds.get(role, FieldKind.NUMBER), 4 if role == "box" else 1)
        for role, key in roles.items()
        if role not in ("segmentation", "keypoints")
    }
    records = read_records(stream, list(fields.values()), threads, lines=stream.peek() != b"[")
    stream.take(b"")
    columns = {}
    for role, (key, kind, *_) in fields.items():
        read = {FieldKind.KEY: records.keys, FieldKind.VECTOR: records.vectors}.get(kind, records.numbers)
        if (column := read(key)) is not None:
            columns[role] = column
    return InputTable(stream.name, keys, columns)


def _from_parquet(path: str, kept: Sequence[str]) -> InputTable:
    parquet = import_extra("pyarrow.parquet", "tables", "Reading Parquet")
    try:
        with open(path, "rb") as file:
            reader = parquet.ParquetFile(file)
            header = reader.schema_arrow.names
            table = reader.read(list(dict.fromkeys(find_roles(header, kept).values())))
    except (OSError, ValueError, NotImplementedError) as error:
        raise unreadable(path, error) from None
    return replace(_in_memory(table, path, kept), header=header)
