"""Gets the columns that have a role out of a file or a data frame."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from apmeter.base.arrays import Flags, Indices
from apmeter.base.phrases import counted, quoted
from apmeter.errors import InputError, import_extra
from apmeter.formats.request import Request
from apmeter.formats.table.frames import column_values
from apmeter.formats.table.json_records import read_json_table
from apmeter.formats.table.meanings import Meaning, meaning_of
from apmeter.formats.table.roles import (
    KEY_ROLES,
    OTHER,
    find_roles,
    is_key,
    other_roles,
    places_named,
    respelled,
    role_spelled,
)
from apmeter.formats.table.unstated import only_image
from apmeter.parsing.files import as_path, opened, read_bytes, read_json, suffix_of, unreadable
from apmeter.parsing.keys import Keys

FRACTION = re.compile(r"\s*[-+]?\d*[.,]\d*[1-9]")

Accepts: TypeAlias = Callable[[Iterable[Any]], bool]
"""Whether a header has the columns that the caller needs."""


class Shard(NamedTuple):
    """One of several files that hold a table between them."""

    path: str
    constants: dict[str, str]
    """The columns that its path gives."""
    names_repeat: bool = False
    """Whether the shards are known to use one image name in several videos or the like."""


@dataclass(frozen=True)
class InputTable:
    source: str
    header: list[Any]
    columns: dict[str, Any]
    """By role: a NumPy array, a sequence of cells, or the JSON reader's `Keys`."""
    lines: Sequence[int] | None = None
    """Each row's line in the file."""
    rows: Indices | None = None
    """Each row's number, if some were left out."""
    is_shard: bool = False
    names_repeat: bool = False
    names: Mapping[str, Any] = field(default_factory=dict)
    """The column that has each role, where the header alone doesn't tell."""
    describe: Callable[[int], str] | None = None
    """Names a row that is neither a line nor a record of one list."""

    def where(self, row: int) -> str:
        row = row if self.rows is None else int(self.rows[row])
        if self.describe:
            return self.describe(row)
        return f"{self.source}, " + (f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}")

    def take(self, chosen: Flags) -> Self:
        rows = np.flatnonzero(chosen).astype(np.int32)
        return replace(
            self, columns={role: _at(column, rows) for role, column in self.columns.items()}, rows=rows
        )

    def refuse(self, bad: Flags, fault: str, code: str = "bad-row", alternative: str = "") -> None:
        if bad.any():
            raise InputError(
                f"{self.where(int(bad.argmax()))}: {fault}. This affects {counted(int(bad.sum()), 'row')} of "
                f"{len(bad):,}. Correct or remove them{alternative}.",
                code,
            )

    def name(self, role: str) -> str:
        return str((self.names or find_roles(self.header)).get(role, role))


def _at(column: Any, rows: Indices) -> Any:
    if isinstance(column, Keys):
        used, codes = np.unique(column.codes[rows], return_inverse=True)
        return Keys(
            [column.values[code] if code >= 0 else None for code in used.tolist()], codes.astype(np.int32)
        )
    return column[rows] if isinstance(column, np.ndarray) else [column[row] for row in rows.tolist()]


class Wanted(NamedTuple):
    kept: Sequence[str]
    others: bool | None
    constants: Mapping[str, str]
    by_name: Mapping[str, str]
    needs_score: bool

    def of(self, header: Sequence[Any], first_row: Mapping[Any, Any] | None = None) -> dict[str, Any]:
        """The columns to read, by role. Measurements that can't matter are dear to read as text."""

        def is_idle(name: Any) -> bool:
            is_unknown = meaning_of(name) is Meaning.UNKNOWN and not role_spelled(name)
            return not is_curious and is_unknown and bool(FRACTION.match((first_row or {}).get(name, "")))

        roles, names = self.all_of(header), set(header)
        is_curious = self.others or (self.needs_score and "score" not in roles)
        return {
            role: name
            for role, name in roles.items()
            if name in names and not (role.startswith(OTHER) and is_idle(name))
        }

    def all_of(self, header: Sequence[Any]) -> dict[str, Any]:
        names = [*header, *_lacking(self.constants, header)]
        name_of = dict(zip(respelled(names, self.by_name), names, strict=True))
        roles = find_roles(name_of, self.kept)
        roles |= {} if self.others is None else other_roles(name_of, roles)
        return {role: name_of[spelling] for role, spelling in roles.items()}


def load_table(
    source: object,
    name: str,
    accepts: Accepts,
    threads: int = 1,
    unheaded: Sequence[str] = (),
    kept: Sequence[str] = (),
    others: bool | None = None,
    request: Request | None = None,
) -> InputTable:
    """`name` stands for a table in memory in messages. `unheaded` are the columns of a CSV with no header.

    Unless `others` is None the columns with no role are read too: if it is True, even those of measurements.
    """
    by_name = request.named_columns if request else {}
    shard, source = (source, source.path) if isinstance(source, Shard) else (None, source)
    constants = _keys_in_folders(source, by_name) | (shard.constants if shard else {})
    if request and by_name.get("image") == "file":
        constants["file"] = only_image(
            str(source) if isinstance(source, str | os.PathLike) else name, None if shard else request.truth
        )
    wanted = Wanted(kept, others, constants, by_name, bool(request and not request.is_truth))

    def is_header(names: Iterable[Any]) -> bool:
        header = list(names)
        return accepts(respelled([*header, *_lacking(constants, header)], by_name))

    table = _load(source, name, is_header, threads, unheaded, wanted)
    table = replace(table, names=wanted.all_of(table.header))
    some: Any = next(iter(table.columns.values()), ())
    count = len(some.codes if isinstance(some, Keys) else some)
    added = _lacking(constants, table.header) if table.header else []
    for role, column in table.names.items():
        if column in added:
            value = constants[column]
            table.columns[role] = (
                Keys([value], np.zeros(count, np.int32)) if is_key(role) and count else [value] * count
            )
    table = replace(table, header=[*table.header, *added])
    return replace(table, is_shard=True, names_repeat=shard.names_repeat) if shard else table


def _lacking(names: Iterable[str], header: Sequence[Any]) -> list[str]:
    return [name for name in names if not places_named(name, header)]


def partition_columns(folders: Iterable[str]) -> dict[str, str]:
    """Spark and Arrow move a column into the folders' names: model=a/part-0.parquet."""
    from urllib.parse import unquote

    pairs = (folder.partition("=") for folder in folders)
    columns = {unquote(key): unquote(value) for key, _, value in pairs if key and value}
    return {key: "" if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in columns.items()}


def _keys_in_folders(source: object, by_name: Mapping[str, str]) -> dict[str, str]:
    """A partition by image or class counts even if it is the only one. conf=0.25 may be any run's folder."""
    if not isinstance(source, str) or suffix_of(source) != ".parquet":
        return {}
    folders = takewhile(lambda name: "=" in name, reversed(os.path.abspath(source).split(os.sep)[:-1]))
    return {
        key: value
        for key, value in partition_columns(folders).items()
        if role_spelled(key) in KEY_ROLES or key in by_name.values()
    }


def _load(
    source: object, name: str, accepts: Accepts, threads: int, unheaded: Sequence[str], wanted: Wanted
) -> InputTable:
    if not isinstance(source, str | os.PathLike):
        return _in_memory(source, name, wanted)
    path = as_path(source, name)
    if suffix_of(path) == ".parquet":
        return _from_parquet(path, wanted)
    is_json = suffix_of(path) in (".json", ".jsonl", ".ndjson")
    if is_json and wanted.kept:  # Their values may be of any type.
        return _from_records(read_json(path), path, wanted)
    data = read_bytes(path)
    if is_json or data.startswith((b"{", b"[")):  # A pipe has no extension to go by.
        return InputTable(path, *read_json_table(data, path, threads, wanted.of))
    from apmeter.formats.table.csv import read_delimited

    return InputTable(path, *read_delimited(data, path, accepts, unheaded, wanted.of, threads))


def _in_memory(table: Any, name: str, wanted: Wanted) -> InputTable:
    if isinstance(table, Sequence):
        return _from_records(table, name, wanted)
    if not isinstance(table, Mapping) and not hasattr(table, "columns"):
        raise InputError(f"{name} is a {type(table).__name__}, not a table.", "unknown-format")
    if hasattr(table, "collect"):  # A polars LazyFrame.
        table = table.collect()
    header = list(table if isinstance(table, Mapping) else getattr(table, "column_names", table.columns))
    if not _is_flat(table):
        table = table.reset_index()
        header = list(table.columns)
    roles = wanted.of(header)
    if repeated := [column for column in roles.values() if header.count(column) > 1]:
        raise InputError(f"{name} has two columns called {quoted(repeated[0])}. Remove one.", "unused-column")
    # A dict of columns may have single values beside them, such as the model's name.
    roles = {
        role: column
        for role, column in roles.items()
        if not role.startswith(OTHER) or _is_column(table[column])
    }
    if odd := [column for column in roles.values() if not _is_column(table[column])]:
        raise InputError(f"{name} needs a list or an array as its column {quoted(odd[0])}.", "bad-record")
    columns = {role: column_values(table[column], role) for role, column in roles.items()}
    lengths = {role: len(table[column]) for role, column in roles.items()}
    own = {length for role, length in lengths.items() if not role.startswith(OTHER)}
    columns = {role: column for role, column in columns.items() if lengths[role] in own}
    if len(own) > 1:
        raise InputError(f"The columns of {name} differ in length.", "bad-record")
    return InputTable(name, header, columns)


def _is_column(value: Any) -> bool:
    return (
        hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0 and not isinstance(value, str | Mapping)
    )


def _is_flat(table: Any) -> bool:
    """Whether every column is one. pandas may keep the image as its index."""
    index_names = getattr(getattr(table, "index", None), "names", ())
    return not any(name is not None and name not in table.columns for name in index_names)


def _from_records(records: Sequence[Any], source: str, wanted: Wanted) -> InputTable:
    header: dict[Any, Any] = {}
    for row, record in enumerate(records):
        if not isinstance(record, dict | Mapping):
            raise InputError(f"{source}, row {row + 1}: a record must be a dict.", "bad-record")
        header |= record
    columns = {role: [record.get(key) for record in records] for role, key in wanted.of(list(header)).items()}
    return InputTable(source, list(header), columns)


def _from_parquet(path: str, wanted: Wanted) -> InputTable:
    parquet = import_extra("pyarrow.parquet", "tables", "Reading Parquet")
    try:
        with opened(path) as file:
            reader = parquet.ParquetFile(file)
            header = reader.schema_arrow.names
            bulky = {
                field.name
                for field in reader.schema_arrow
                if re.search("binary|<.*(float|double)", str(field.type))
            }
            roles = {
                role: name
                for role, name in wanted.of(header).items()
                if not (role.startswith(OTHER) and name in bulky)
            }
            table = reader.read(list(dict.fromkeys(roles.values())))
    except InputError:
        raise
    except (OSError, ValueError, NotImplementedError) as error:
        raise unreadable(path, error) from None
    return replace(_in_memory(table, path, wanted), header=header)
