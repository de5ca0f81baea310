"""Reads a CSV of plain numbers and rows of one length on several threads. The csv module reads any other."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from apmeter.base.arrays import Floats, Indices
from apmeter.base.parallel import pipeline
from apmeter.formats.table.roles import LIST_ROLES, is_key
from apmeter.parsing.keys import Keys
from apmeter.parsing.text.rows import Words
from apmeter.parsing.text.text_kernel import PADDING, RowScanner

CHUNK_SIZE = 1 << 20


class Dialect(NamedTuple):
    delimiter: str
    decimal_mark: str
    width: int
    places: dict[str, int]
    """The column of each role."""


class _Lines(NamedTuple):
    text: bytes
    numbers: Floats
    """(number columns, rows)"""
    spans: Floats
    """(key columns, rows, 2)"""


class _Irregular(Exception):
    pass


def read_regular(
    data: bytes, start: int, dialect: Dialect, threads: int
) -> tuple[dict[str, Any], int] | None:
    """The columns by role and the number of rows, from `data[start:]`; None unless it is regular."""
    roles = sorted(dialect.places, key=dialect.places.__getitem__)
    keys = {role: Words() for role in roles if is_key(role)}
    numeric = [role for role in roles if role not in keys]
    if set(numeric) & set(LIST_ROLES) or len(set(dialect.places.values())) < len(roles):
        return None
    kinds = np.full(dialect.width, ord("-"), np.uint8)
    for role, place in dialect.places.items():
        kinds[place] = ord("t" if role in keys else "n")
    numbers: list[Floats] = []
    codes: list[list[Indices]] = []

    def scan(text: bytes) -> _Lines:
        characters = np.frombuffer(text, np.uint8)
        rows = int(np.count_nonzero(characters == ord("\n"))) - len(PADDING) + 1
        if rows * dialect.width > len(text):
            raise _Irregular
        chunk = _Lines(text, np.empty((len(numeric), rows)), np.empty((len(keys), rows, 2)))
        scanner = RowScanner(characters, chunk.numbers.ravel(), ord(dialect.decimal_mark))
        if not scanner.scan_cells(rows, ord(dialect.delimiter), kinds, chunk.spans.reshape(-1, 2)):
            raise _Irregular
        return chunk

    def keep(chunk: _Lines) -> None:
        numbers.append(chunk.numbers)
        codes.append(
            [words.add(chunk.text, spans) for words, spans in zip(keys.values(), chunk.spans, strict=True)]
        )

    try:
        pipeline(_chunks(data, start), scan, keep, threads)
    except _Irregular:
        return None
    if not numbers:
        return None
    whole = np.concatenate(numbers, axis=1)
    columns: dict[str, Any] = dict(zip(numeric, whole, strict=True))
    for (role, words), parts in zip(keys.items(), zip(*codes, strict=True), strict=True):
        columns[role] = Keys(words.texts, np.concatenate(parts))
    return columns, whole.shape[1]


def _chunks(data: bytes, start: int) -> Iterator[bytes]:
    """Whole lines, padded. A cut inside a quoted cell leaves the quote open, which is irregular."""
    end = len(data)
    while end > start and data[end - 1] == ord("\n"):
        end -= 1
    while start < end:
        stop = data.find(b"\n", start + CHUNK_SIZE, end)
        stop = end if stop < 0 else stop
        yield b"".join((memoryview(data)[start:stop], PADDING))
        start = stop + 1
