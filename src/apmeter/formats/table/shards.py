"""What no shard of a table can see alone: a model, split or class that differs from one shard to the next."""

import csv
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from apmeter.errors import import_extra
from apmeter.formats.locate.serials import SHARD_WORD
from apmeter.formats.locate.strays import head_of
from apmeter.formats.request import Request
from apmeter.formats.table.csv import find_header
from apmeter.formats.table.meanings import Meaning, meaning_of
from apmeter.formats.table.others import doubts, settle
from apmeter.formats.table.reader import keyed_rows
from apmeter.formats.table.roles import find_roles, is_table, other_roles, respelled
from apmeter.formats.table.sources import Shard, Wanted, load_table, partition_columns
from apmeter.parsing.files import is_pipe, opened, size_of, suffix_of

NUMBERED_PLACE = re.compile(r"(?i)(?<![a-z])(video|vid|sequence|seq|clip|scene|camera|cam)[-_]?\d+")
MOST_ROWS = 20_000
FILE = "the file's name"


def as_shards(paths: Sequence[str], request: Request) -> list[Shard]:
    """Each shard checks its own rows later. Here the first rows of all are checked as one table."""
    top = os.path.commonpath(list(map(os.path.abspath, paths)))
    names = [os.path.relpath(path, top).replace(os.sep, "/") for path in paths]
    first = next(filter(None, (_first_records(path, 1, request) for path in paths)), [{}])[0]
    is_placed = Meaning.PLACE in map(meaning_of, respelled(list(first), request.named_columns))
    shards = [Shard(path, _columns_in(name, is_placed)) for path, name in zip(paths, names, strict=True)]
    header = respelled(list({**shards[0].constants, **first}), request.named_columns)
    roles = find_roles(header)
    # Frames in files that aren't named as shards may each be of another video.
    by_file = meaning_of(roles.get("image")) is Meaning.FRAME and not re.search(SHARD_WORD, names[0])
    if not (by_file or other_roles(header, roles)):
        return shards
    records = [
        {**shard.constants, **({FILE: name} if by_file else {}), **record}
        for shard, name in zip(shards, names, strict=True)
        for record in _first_records(shard.path, MOST_ROWS // len(shards) + 2, request)
    ]
    source = f"{paths[0]} and {len(paths) - 1:,} more"
    table = replace(load_table(records, source, is_table, others=False, request=request), is_shard=True)
    for number, name in (("image_id", "image"), ("class_id", "class")):
        if name in table.columns:
            table.columns.pop(number, None)  # Each shard may number for itself.
    if is_table(respelled(table.header, request.named_columns)):
        rows = keyed_rows(table, request)
        others = [
            other._replace(meaning=Meaning.ORIGIN) if other.name == FILE else other for other in rows.others
        ]
        settle(doubts(source, others, rows.images.position, rows.label, request), request)
        ids, names_beside, _, place_kinds = rows.images
        if len(set(ids)) < len(ids) or (place_kinds and not names_beside):
            return [shard._replace(names_repeat=True) for shard in shards]
    return shards


def _columns_in(name: str, is_placed: bool) -> dict[str, str]:
    """Those of its partition, or else the video of video2.csv."""
    columns = partition_columns(name.split("/")[:-1])
    if is_placed or columns:
        return columns
    return {found[1].lower(): found[0] for found in NUMBERED_PLACE.finditer(name)}


def _first_records(path: str, count: int, request: Request) -> list[dict[str, Any]]:
    """A faulty file is left to its reader."""
    records: list[dict[str, Any]] = []
    with suppress(OSError, ValueError, NotImplementedError, RecursionError, csv.Error):
        for record in islice(_records(path, count, request.named_columns), count):
            records.append(record)
    return records


def _records(path: str, count: int, by_name: dict[str, str]) -> Iterator[dict[str, Any]]:
    if is_pipe(path):
        return
    if suffix_of(path) == ".parquet":
        with opened(path) as file:
            reader = import_extra("pyarrow.parquet", "tables", "Reading Parquet").ParquetFile(file)
            header = reader.schema_arrow.names
            if count == 1:
                yield dict.fromkeys(header)
                return
            wanted = list(dict.fromkeys(Wanted((), True, {}, by_name, False).of(header).values()))
            for batch in reader.iter_batches(count, columns=wanted):
                yield from batch.to_pylist()
        return
    text = head_of(path).decode(errors="replace")
    if text.startswith(("[", "{")):
        end = 0
        while (start := text.find("{", end)) >= 0:
            record, end = json.JSONDecoder().raw_decode(text, start)
            yield record
        return
    lines = text.splitlines()
    lines = lines if text.endswith("\n") or size_of(path) <= len(text) else lines[:-1]
    number, delimiter, header = find_header(
        lines, lambda names: is_table(respelled(list(names), by_name)), ()
    )
    for row in csv.reader(lines[number + 1 :], delimiter=delimiter, skipinitialspace=True):
        if len(row) == len(header) and row != header and "".join(row).strip():
            yield dict(zip(header, row, strict=True))
