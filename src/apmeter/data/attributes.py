"""Extra columns on images and objects, such as a camera or `occluded`, read only when asked for.

They are one NumPy record a row, so they go wherever the other columns go. An absent value is None.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from apmeter.base.arrays import Indices, Records
from apmeter.base.phrases import quoted
from apmeter.data.columns import Objects, as_key
from apmeter.errors import InputError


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


def require_attributes(truth: Objects, names: Sequence[str]) -> None:
    both = [rows for rows in (truth.attributes, truth.images.attributes) if rows is not None]
    for name in names:
        if len(truth) and all(value is None for rows in both for value in rows[name]):
            raise InputError(
                f"No attribute {quoted(name)} was read from {truth.source}. Check it.", "bad-option"
            )
