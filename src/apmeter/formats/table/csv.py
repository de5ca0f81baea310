"""CSV and its relatives, as scripts and spreadsheets write them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.formats.table.regular import Dialect, read_regular
from apmeter.formats.table.roles import COORDINATE_ROLES, KEPT, OTHER, find_box, find_roles, size_roles
from apmeter.parsing.text.rows import plain_lines

DELIMITERS = ",;\t| "
DECIMAL_COMMA = re.compile(rb"\d,\d")
NUMBER = re.compile(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s*")
LATEST_HEADER = 30
"""Titles and notes may fill this many lines above the header."""

ByRole: TypeAlias = dict[str, Any]


def read_delimited(
    data: bytes,
    path: str,
    accepts: Callable[[Iterable[Any]], bool],
    unheaded: Sequence[str],
    choose: Callable[[list[Any], dict[Any, Any]], ByRole],
    threads: int,
) -> tuple[list[Any], ByRole, Sequence[int] | None]:
    """The header, the columns by role, and each row's line. `choose` is given the header and a row."""
    data = plain_lines(data, path)
    top = list(islice(io.BytesIO(data), LATEST_HEADER))
    texts = [line.decode().rstrip("\n") for line in top]
    header_line, delimiter, header = find_header(texts, accepts, unheaded)
    seen: set[str] = set()
    for place, name in enumerate(header):  # A name that repeats stays a column of its own.
        header[place] += " " * (name in seen)
        seen.add(name)
    for number, text in enumerate(texts[: max(header_line, 0)] if accepts(header) else (), 1):
        if text.count(delimiter) == len(header) - 1 and _is_row(text, delimiter) and text[0] != "#":
            raise InputError(
                f"{path}, line {number}: a row is above the header. Move the header up.", "bad-row"
            )
    first = "".join(texts[header_line + 1 : header_line + 2])
    first_row = {} if '"' in first else dict(zip(header, first.split(delimiter), strict=False))
    places = {role: header.index(name) for role, name in choose(header, first_row).items()}
    start = sum(map(len, top[: header_line + 1])) if accepts(header) else len(data)
    first_line = header_line + 2
    body, lines = _without_empty_rows(data, start, delimiter, first_line)
    # Semicolons are what spreadsheets separate by where the comma is the decimal mark.
    mark = "," if delimiter == ";" and DECIMAL_COMMA.search(data, start, start + (1 << 16)) else "."
    found = None
    if not any(role.startswith(KEPT) for role in places):
        found = read_regular(body, start, Dialect(delimiter, mark, len(header), places), threads)
    if found and not _may_have_thousands(found[0]):
        return header, found[0], lines or range(first_line, first_line + found[1])
    rows = io.TextIOWrapper(io.BytesIO(data[start:]), "utf-8", newline="\n")
    return header, *_read_cells(rows, delimiter, places, header, path, first_line)


def _may_have_thousands(columns: ByRole) -> bool:
    """Whether 1.25 may have been 1.250, which only the text can tell."""
    box = find_box(columns)
    if sides := size_roles(columns.keys() - set(box.roles if box else ())):
        larger = np.fmax(*(columns[role] for role in sides))
        # A box's own sides, beside its corners, take many more values than images' do.
        if (larger < 100).any() and not (larger >= 1000).any() and len(np.unique(larger[:5000])) < 100:
            return True
    if "area" in columns and (columns["area"] >= 1).any() and not (columns["area"] >= 1000).any():
        return True
    is_suspect = False
    for rows in (slice(100), slice(None)):  # Most tables show at once that it wasn't.
        for column in (columns[role][rows] for role in COORDINATE_ROLES if role in columns):
            broken = np.abs(column[np.floor(column) < column])
            if (broken < 1).any() or (broken > 100).any() or (column >= 1000).any():
                return False
            is_suspect |= len(broken) > 0
    return is_suspect


def _is_row(text: str, delimiter: str) -> bool:
    return sum(map(bool, map(NUMBER.fullmatch, text.split(delimiter)))) >= 4


def _without_empty_rows(data: bytes, start: int, delimiter: str, first_line: int) -> tuple[bytes, list[int]]:
    """And the other rows' lines, if there are empty ones. They are often all that is irregular."""
    nothing = f" {delimiter}".encode()
    if not re.compile(rb"\n[%s]*+\n" % re.escape(nothing)).search(data, max(start - 1, 0)):
        return data, []
    rows = data[start:].split(b"\n")
    lines = [line for line, row in enumerate(rows, first_line) if row.strip(nothing)]
    return data[:start] + b"\n".join([rows[line - first_line] for line in lines]), lines


def find_header(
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
    lines, width, names = [], len(header), [name.strip() for name in header]
    needed = max((place for role, place in places.items() if not role.startswith(OTHER)), default=0) + 1
    last_line = 0
    try:
        for row in reader:
            previous, last_line = last_line, reader.line_num
            if last_line > previous + 1 and any(_holds_rows(cell, delimiter, needed) for cell in row):
                raise InputError(
                    f"{path}, line {first_line + previous}: a quote opens here and swallows the rows down to "
                    f"line {first_line + last_line - 1}. Close it, or remove it.",
                    "bad-row",
                )
            if not "".join(row).strip() or (len(row) < needed and row[0].startswith(("#", "```"))):
                continue
            if row[0].strip() == header[0] and [cell.strip() for cell in row] == names:
                continue  # Files that were joined end to end repeat their header.
            lines.append(first_line + reader.line_num - 1)
            if len(row) < needed or any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{path}, line {lines[-1]}: {quoted(delimiter.join(row))} has {len(row)} fields, "
                    f"and the header has {width}. Correct it; a field with {delimiter!r} needs quotes.",
                    "bad-row",
                )
            row += [""] * (width - len(row))
            for add, place in adders:
                add(row[place])
    except csv.Error as error:
        line = first_line + reader.line_num - 1
        raise InputError(f"{path}, line {line}: {error}. Look for an unclosed quote.", "bad-row") from None
    return columns, lines


def _holds_rows(cell: str, delimiter: str, needed: int) -> bool:
    """Unlike a note of several lines, or a list that was printed over several."""
    if "\n" not in cell or cell.strip()[:1] + cell.strip()[-1:] in ("[]", "{}", "()"):
        return False
    text = cell.replace("\n", delimiter)
    return cell.count(delimiter) >= needed - 1 and (_is_row(text, delimiter) or "[" in text)
