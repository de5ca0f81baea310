"""Extra columns on images and objects, such as a camera or `occluded`, read only when asked for.

They are one NumPy record a row, so they go wherever the other columns go. An absent value is None.
"""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self
from unicodedata import normalize

import numpy as np

from apmeter.base.arrays import Indices, Records
from apmeter.base.phrases import quoted
from apmeter.data.columns import Objects, as_key
from apmeter.errors import InputError, Notice

_WITH_COMMA, _SURELY_DECIMAL = r"-?\d+(,\d+)?", r",(?!\d{3}$)|^-?0,"


class AttributeTable(NamedTuple):
    source: str
    columns: dict[str, list[Any]]
    """By heading: a value for each of the evaluation's images, or None."""
    notices: tuple[Notice, ...]


class Origin(NamedTuple):
    """Where the truth came from, so that an attribute can be read after the scoring."""

    given: object
    request: Any
    """How it was read."""
    versions: list[tuple[int, ...]]
    """Of its files, before they were read. A folder has none: its date moves with any file put in it."""

    @classmethod
    def of(cls, given: object, parts: Iterable[object], request: Any) -> Self | None:
        """None for a pipe or an iterator, which can't be read twice."""
        if isinstance(given, str | os.PathLike):
            given = os.path.abspath(os.path.expanduser(given))
        found = [os.stat(path) for path in (given, *parts) if isinstance(path, str) and os.path.exists(path)]
        files = [status for status in found if not stat.S_ISDIR(status.st_mode)]
        if isinstance(given, Iterator) or not all(stat.S_ISREG(status.st_mode) for status in files):
            return None
        return cls(given, request, [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in files])


def records(
    names: Sequence[str], count: int, values: Callable[[str], Iterable[Any] | None]
) -> Records | None:
    """`values(name)` has one for each row, or is None."""
    if not names:
        return None
    rows = np.empty(count, [(name, object) for name in names])
    for name in names:
        if (column := values(name)) is not None:
            rows[name] = np.fromiter(column, object, count)
    return rows


def records_of(names: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> Records | None:
    """From each row's fields, as text."""
    return records(names, len(rows), lambda name: from_texts(row.get(name) for row in rows))


def by_image(rows: Records | None, image: Indices, count: int) -> Records | None:
    """A table repeats its images' attributes on each of their rows."""
    if rows is None:
        return None
    images = np.empty(count, rows.dtype)
    images[image] = rows
    for name in rows.dtype.names or ():
        if (images[name][image] != rows[name]).any():
            images[name] = None
    return images


def stacked(parts: Iterable[Records | None]) -> Records | None:
    present = [part for part in parts if part is not None]
    return np.concatenate(present) if present else None


def from_text(cell: Any) -> Any:
    """The same value whether it came from JSON, or as text from CSV or XML."""
    if not isinstance(cell, str):
        return None if str(cell) in ("nan", "<NA>") else cell.item() if hasattr(cell, "item") else cell
    with suppress(ValueError):
        return float(cell) if "." in cell else as_key(cell.strip()) if cell.strip() else None
    return cell.strip()


def from_texts(cells: Iterable[Any]) -> list[Any]:
    """A column's values. It stays text if two texts would become one number, as 1.1 and 1.10 would."""
    cells = [normalize("NFC", cell.strip()) if isinstance(cell, str) else from_text(cell) for cell in cells]
    texts = {cell for cell in cells if isinstance(cell, str) and cell}
    # "1,250" alone could be thousands.
    has_commas = all(re.fullmatch(_WITH_COMMA, text) for text in texts) and any(
        re.search(_SURELY_DECIMAL, text) for text in texts
    )
    values = {text: from_text(text.replace(",", ".") if has_commas else text) for text in texts}
    if len(set(values.values())) < len(texts):
        values = {text: text for text in texts}
    return [values.get(cell) if isinstance(cell, str) else cell for cell in cells]


def require_attributes(truth: Objects, names: Sequence[str]) -> None:
    both = [rows for rows in (truth.attributes, truth.images.attributes) if rows is not None]
    for name in names:
        if len(truth) and all(value is None for rows in both for value in rows[name]):
            raise InputError(
                f"No attribute {quoted(name)} was read from {truth.source}. Check it.", "bad-option"
            )
