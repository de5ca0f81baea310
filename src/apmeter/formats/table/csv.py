"""CSV and its relatives, as scripts and spreadsheets write them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, TypeAlias

from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.formats.table.regular import Dialect, read_regular
from apmeter.formats.table.roles import find_roles
from apmeter.parsing.text.rows import plain_lines

DELIMITERS = ",;\t| "
DECIMAL_COMMA = re.compile(rb"\d,\d")
LATEST_HEADER = 30
"""Titles and notes may fill this many lines above the header."""

ByRole: TypeAlias = dict[str, Any]


def read_delimited(
    data: bytes,
    path: str,
    accepts: Callable[[Iterable[Any]], bool],
    unheaded: Sequence[str],
    kept: Sequence[str],
    threads: int,
) -> tuple[list[Any], ByRole, Sequence[int] | None]:
    """The header, the columns by role, and each row's line."""
    data = plain_lines(data, path)
    top = list(islice(io.BytesIO(data), LATEST_HEADER))
    header_line, delimiter, header = _find_header(
        [line.decode().rstrip("\n") for line in top], accepts, unheaded
    )
    places = {role: header.index(name) for role, name in find_roles(header, kept).items()}
    start = sum(map(len, top[: header_line + 1])) if accepts(header) else len(data)
    first_line = header_line + 2
    body, lines = _without_empty_rows(data, start, delimiter, first_line)
    # Semicolons are what spreadsheets separate by where the comma is the decimal mark.
    mark = "," if delimiter == ";" and DECIMAL_COMMA.search(data, start, start + (1 << 16)) else "."
    if not kept and (
        found := read_regular(body, start, Dialect(delimiter, mark, len(header), places), threads)
    ):
        return header, found[0], lines or range(first_line, first_line + found[1])
    text = io.TextIOWrapper(io.BytesIO(data[start:]), "utf-8", newline="\n")
    return header, *_read_cells(text, delimiter, places, header, path, first_line)


def _without_empty_rows(data: bytes, start: int, delimiter: str, first_line: int) -> tuple[bytes, list[int]]:
    """And the other rows' lines, if there are empty ones. They are often all that is irregular."""
    nothing = f" {delimiter}".encode()
    if not re.compile(rb"\n[%s]*+\n" % re.escape(nothing)).search(data, max(start - 1, 0)):
        return data, []
    rows = data[start:].split(b"\n")
    lines = [line for line, row in enumerate(rows, first_line) if row.strip(nothing)]
    return data[:start] + b"\n".join([rows[line - first_line] for line in lines]), lines


def _find_header(
    lines: list[str], accepts: Callable[[Iterable[Any]], bool], unheaded: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The first line that names the needed columns, or else the one that names most, for the message."""
    best: tuple[int, str, list[str]] = (len(lines), ",", [])
    headless = None
    for number, line in enumerate(lines):
        for delimiter in DELIMITERS:
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            except csv.Error:  # With the wrong delimiter, a long line is one field past the module's limit.
                continue
            header = [cell.strip() for cell in cells]
            if accepts(header):
                return number, delimiter, header
            if number == 0 and len(header) == len(unheaded) > 0 and header[-1][:1].isdigit():
                headless = (-1, delimiter, list(unheaded))
            if (len(find_roles(header)), len(header)) > (len(find_roles(best[2])), len(best[2])):
                best = (len(lines), delimiter, header)
    return headless or best


def _read_cells(
    body: Iterable[str], delimiter: str, places: dict[str, int], header: list[str], path: str, first_line: int
) -> tuple[ByRole, list[int]]:
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    columns: ByRole = {role: [] for role in places}
    adders = [(columns[role].append, place) for role, place in places.items()]
    lines, width, needed = [], len(header), max(places.values(), default=0) + 1
    try:
        for row in reader:
            if not "".join(row).strip() or (len(row) < needed and row[0].startswith(("#", "```"))):
                continue
            if row[0].strip() == header[0] and [cell.strip() for cell in row] == header:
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
