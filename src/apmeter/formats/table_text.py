"""CSV and its relatives, as scripts and spreadsheets write them."""

import csv
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from apmeter.data.wording import quoted
from apmeter.errors import InputError
from apmeter.formats.table_columns import KEY_ROLES, LIST_ROLES, find_roles

DELIMITERS = ",;\t| "
LATEST_HEADER = 30
"""Titles and notes may fill this many lines above the header."""

Columns: TypeAlias = dict[str, Any]


def read_delimited(
    text: str, path: str, accepts: Callable[[Iterable[Any]], bool], unheaded: Sequence[str]
) -> tuple[list[Any], Columns, Sequence[int] | None]:
    """The header, the columns by role, and each row's line."""
    lines = io.StringIO(text, newline=None).readlines()
    header_line, delimiter, header = _find_header(lines, accepts, unheaded)
    places = {role: header.index(name) for role, name in find_roles(header).items()}
    body, first_line = lines[header_line + 1 :], header_line + 2
    columns = _read_regular(body, delimiter, places, len(header))
    if columns is not None:
        return header, columns, range(first_line, first_line + len(body))
    return header, *_read_cells(body, delimiter, places, header, path, first_line)


def _find_header(
    lines: list[str], accepts: Callable[[Iterable[Any]], bool], unheaded: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The first line that names the needed columns, or else the one that names most, for the message."""
    best: tuple[int, str, list[str]] = (len(lines), ",", [])
    for number, line in enumerate(islice(lines, LATEST_HEADER)):
        for delimiter in DELIMITERS:
            cells = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), []
            )
            header = [cell.strip() for cell in cells]
            if accepts(header):
                return number, delimiter, header
            if number == 0 and len(header) == len(unheaded) > 0 and header[-1][:1].isdigit():
                return -1, delimiter, list(unheaded)
            if (len(find_roles(header)), len(header)) > (len(find_roles(best[2])), len(best[2])):
                best = (len(lines), delimiter, header)
    return best


def _read_regular(body: list[str], delimiter: str, places: dict[str, int], width: int) -> Columns | None:
    """NumPy is several times as fast as the csv module, but needs plain numbers and no blank rows."""
    numeric = {place for role, place in places.items() if role not in KEY_ROLES + LIST_ROLES}
    kinds = (
        "f8" if place in numeric else "O" if place in places.values() else "U0" for place in range(width)
    )
    try:
        with warnings.catch_warnings(action="error"):
            dtype = np.dtype([(f"column{place}", kind) for place, kind in enumerate(kinds)])
            rows = np.loadtxt(body, dtype, comments=None, delimiter=delimiter, quotechar='"', ndmin=1)
    except (ValueError, UserWarning):
        return None
    return (
        {role: rows[f"column{place}"] for role, place in places.items()} if len(rows) == len(body) else None
    )


def _read_cells(
    body: list[str], delimiter: str, places: dict[str, int], header: list[str], path: str, first_line: int
) -> tuple[Columns, list[int]]:
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    columns: Columns = {role: [] for role in places}
    adders = [(columns[role].append, place) for role, place in places.items()]
    lines, width, needed = [], len(header), max(places.values(), default=0) + 1
    try:
        for row in reader:
            if not "".join(row).strip() or (len(row) < needed and row[0].startswith("#")):
                continue
            if row[0].lstrip("\ufeff") == header[0] and [cell.strip() for cell in row[1:]] == header[1:]:
                continue  # Files that were joined end to end repeat their header.
            lines.append(first_line + reader.line_num - 1)
            if len(row) < needed or any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{path}, line {lines[-1]}: {quoted(delimiter.join(row))} has {len(row)} fields, "
                    f"and the header has {width}. Correct it; a field with {delimiter!r} needs quotes.",
                    "bad-row",
                )
            for add, place in adders:
                add(row[place])
    except csv.Error as error:
        line = first_line + reader.line_num - 1
        raise InputError(f"{path}, line {line}: {error}. Look for an unclosed quote.", "bad-row") from None
    return columns, lines
