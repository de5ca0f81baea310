"""A table as JSON records. Its header is every key that any of them has."""

import io
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from apmeter.errors import InputError
from apmeter.formats.table.roles import FLAG_ROLES, OTHER, is_key
from apmeter.parsing.files import UTF16_MARKS, decoded
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.json.records import read_records
from apmeter.parsing.json.stream import JsonStream
from apmeter.parsing.keys import Keys

JSON_HEAD_SIZE = 1 << 14
AFTER_QUOTE = rb'((?:[^"\\]|\\u[0-9a-fA-F]{4}){1,100}+)"\s*:\s*(?=(\[\s*"|[^\s,}]{1,30}))'
MOST_JSON_FIELDS = 60

Choose: TypeAlias = Callable[[list[Any], dict[Any, Any]], dict[str, Any]]
"""The keys to read, by role, given the header and a first value of each."""


def read_json_table(data: bytes, path: str, threads: int, choose: Choose) -> tuple[list[str], dict[str, Any]]:
    """A list of records, or one a line. The keys near the start are the header, unless more come later."""
    data = decoded(data, path).encode() if data.startswith(UTF16_MARKS) else data
    first = _members(data[:JSON_HEAD_SIZE], {})
    columns, members = _json_columns(data, path, threads, choose, first)
    # Each member has a colon, so as a rule there is no need to search.
    may_have_more = len(data) > JSON_HEAD_SIZE and members < data.count(b":")
    if may_have_more and members < data.count(b'":') + data.count(b" :") and (late := _members(data, first)):
        return [*first, *late], _json_columns(data, path, threads, choose, first | late)[0]
    return list(first), columns


def _members(text: bytes, known: Mapping[str, str]) -> dict[str, str]:
    """The other keys, and how the first value of each begins."""
    keys = b"|".join(re.escape(key.encode()) for key in list(known)[:MOST_JSON_FIELDS])
    found: dict[str, str] = {}
    for member in re.finditer(b'"(?!(?:%s)")' % keys + AFTER_QUOTE, text):
        key = member[1].decode(errors="replace")
        if (key := json.loads(f'"{key}"', strict=False) if "\\" in key else key) not in known:
            found.setdefault(key, member[2].decode(errors="replace"))
    return found


def _json_columns(
    data: bytes, path: str, threads: int, choose: Choose, first: dict[str, str]
) -> tuple[dict[str, Any], int]:
    """And how many members are known to have one of those keys."""
    roles = choose(list(first), first)
    roles = {role: key for role, key in roles.items() if role not in ("segmentation", "keypoints")}
    others = {role: key for role, key in roles.items() if role.startswith(OTHER)}
    nested = {role for role, key in others.items() if first[key].startswith(("{", "["))}
    has_words = any(first[others[role]][0] == "{" or first[others[role]][-1] == '"' for role in nested)
    plain_ones = {role: key for role, key in roles.items() if role not in nested}
    columns = None
    if len(roles) <= MOST_JSON_FIELDS and (roles.keys() & {"class", "class_id"} or not has_words):
        try:
            columns = _read_fields(data, path, threads, plain_ones, first)
        except InputError:
            if not others:
                raise
    if columns is None:  # The other columns may hold anything.
        columns = _read_fields(
            data, path, threads, {r: k for r, k in roles.items() if r not in others}, first
        )
        text = decoded(data, path).strip()
        records = (
            json.loads(text)
            if text[0] == "["
            else [json.loads(line) for line in text.split("\n") if line.strip()]
        )
        present = set().union(*records)
        columns |= {
            role: [each.get(key) for each in records] for role, key in others.items() if key in present
        }
    members = sum(map(_filled, columns.values()))
    unread = list(first.keys() - {roles[role] for role in columns})[:MOST_JSON_FIELDS]
    return columns, members + sum(data.count(f'"{key}":'.encode()) for key in unread)


def _filled(column: Any) -> int:
    if isinstance(column, list):
        return 0
    cells = (
        column.codes >= 0 if isinstance(column, Keys) else ~np.isnan(column.reshape(len(column), -1)[:, 0])
    )
    return int(np.count_nonzero(cells))


def _read_fields(
    data: bytes, path: str, threads: int, roles: dict[str, str], first: dict[str, str]
) -> dict[str, Any]:
    def field(role: str, key: str) -> Field:
        if role in FLAG_ROLES or (role.startswith(OTHER) and first[key].startswith(("true", "false"))):
            return Field(key, FieldKind.FLAG)
        if role == "box":
            return Field(key, FieldKind.VECTOR, 4)
        return Field(key, FieldKind.KEY if is_key(role) else FieldKind.NUMBER)

    fields = {role: field(role, key) for role, key in roles.items()}
    stream = JsonStream(io.BytesIO(data), path, len(data))
    asked = list(fields.values()) or [Field("image", FieldKind.KEY)]  # The syntax is still to be checked.
    records = read_records(stream, asked, threads, lines=stream.peek() != b"[")
    stream.take(b"")
    columns = {}
    for role, (key, kind, *_) in fields.items():
        read = {FieldKind.KEY: records.keys, FieldKind.VECTOR: records.vectors}.get(kind, records.numbers)
        if (column := read(key)) is not None:
            columns[role] = column
    return columns
