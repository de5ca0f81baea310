"""Turns a column of ids into the distinct ids and each row's position among them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from apmeter.base.arrays import Flags, Indices
from apmeter.data.columns import Key, as_key
from apmeter.errors import InputError

# "3.0", "3,0" and NumPy's "3.000000000000000000e+00". Not "007" or "12e4", which may be names.
WHOLE_FLOAT = re.compile(r"-?(0|[1-9]\d{0,14})[.,]0+|\d\.\d{1,30}e\+0\d", re.ASCII)
WIDEST_TALLY = 1 << 16


def text_key(text: str) -> Key:
    """An id from a text file, where a whole number may be written as a float."""
    text = unicodedata.normalize("NFC", text.strip())
    if text[:1].isalpha():
        return text
    if WHOLE_FLOAT.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return int(number)
    return as_key(text)


def key_or_blank(value: object) -> Key:
    """The id that a cell holds, or "" if it is empty."""
    if isinstance(value, str):
        return text_key(value)
    is_missing = value is None or (not isinstance(value, int) and str(value) in ("nan", "<NA>"))
    return "" if is_missing else as_key(value)


def listed_ids(values: Iterable[Any], name: str, image_count: int = 0) -> list[Key]:
    """Images' ids or names, from a list, an array or a tensor. A mask would pass for the ids 0 and 1."""

    def plain(cells: Iterable[Any]) -> list[Any]:
        return [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells]

    cells = plain(values)
    ids = [as_key(cell) for cell in cells]
    flags = cells + plain(values.values()) if isinstance(values, Mapping) else cells
    is_one_bit_each = len(ids) == image_count > 2 and set(ids) <= {0, 1}
    if is_one_bit_each or any(isinstance(flag, bool) for flag in flags):
        raise InputError(
            f"{name} is a mask, of booleans or of 0 and 1, and apmeter's order of the images needn't be "
            "yours. Give the images' ids or names: [key for key, keep in zip(ids, mask) if keep].",
            "bad-option",
        )
    return ids


def factorise(values: Iterable[Any]) -> tuple[list[Key], Indices]:
    """The distinct ids, and each value's position among them."""
    if isinstance(values, Keys):
        absent = [None] if values.codes.min(initial=0) < 0 else []  # The code -1 then finds it.
        ids, by_code = factorise(values.values + absent)
        return ids, by_code[values.codes]
    if isinstance(values, np.ndarray) and values.dtype.kind == "i" and len(values):
        low = int(values.min())
        if int(values.max()) - low < len(values) + WIDEST_TALLY:  # Counting is far faster than sorting.
            steps = np.subtract(values, low, dtype=np.int64)
            is_used = np.bincount(steps) > 0
            used_ids: list[Key] = [low + step for step in np.flatnonzero(is_used).tolist()]
            return used_ids, (is_used.cumsum(dtype=np.int32) - 1).take(steps)
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        distinct, positions = np.unique(values, return_inverse=True)
        return [key_or_blank(value) for value in distinct.tolist()], positions.astype(np.int32)
    cells = values.tolist() if isinstance(values, np.ndarray) else list(values)
    place_of: dict[Key, int] = {}
    places = {cell: place_of.setdefault(key_or_blank(cell), len(place_of)) for cell in dict.fromkeys(cells)}
    return list(place_of), np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))


def is_blank(ids: list[Key], position: Indices) -> Flags:
    """Which rows have an empty cell for their id."""
    blank: Flags = position == (ids.index("") if "" in ids else -1)
    return blank


class Keys(NamedTuple):
    """Row i holds `values[codes[i]]`, or nothing where the code is -1. Values are as JSON has them."""

    values: list[Any]
    codes: Indices
