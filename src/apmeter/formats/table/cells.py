"""Turns a table's cells into numbers and ids, however a spreadsheet spelled them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.phrases import counted, quoted
from apmeter.data.attributes import from_texts
from apmeter.data.columns import Key
from apmeter.errors import InputError
from apmeter.formats.drawn_shapes import record
from apmeter.formats.table.roles import KEPT, LIST_ROLES, is_key
from apmeter.formats.table.sources import InputTable
from apmeter.parsing.keys import factorise
from apmeter.spelling import option

WORDS = {
    **dict.fromkeys(("", "na", "n/a", "#n/a", "<na>", "null", "none", "-"), np.nan),
    **dict.fromkeys(("true", "yes", "y", "t"), 1.0),
    **dict.fromkeys(("false", "no", "n", "f"), 0.0),
}
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
PIXEL_THOUSANDS = re.compile(r"-?[1-9]\d?[.,]\d{3}")
LIST_ITEM = re.compile(r"[^\s,;()\[\]]+")
AMBIGUOUS_MARK = "may have a decimal mark or a thousands separator: save it without the latter"
TIDY = str.maketrans("\N{MINUS SIGN}", "-")


class Cells:
    """The columns of one table. Its numbers share one decimal mark."""

    def __init__(self, table: InputTable) -> None:
        self._table = table

    def numbers(self, role: str) -> Floats:
        """NaN stands for an empty cell."""
        column = self._table.columns[role]
        try:
            values = np.array(column, np.float64)
            if values.ndim == 1 and not (len(column) and isinstance(column[0], str) and self._mark == ","):
                return values
        except (TypeError, ValueError, OverflowError):
            pass
        known: dict[str, float] = {}
        values = np.empty(len(column))
        for row, cell in enumerate(map(str, column)):
            try:
                values[row] = known[cell] if cell in known else known.setdefault(cell, self._number(cell))
            except ValueError as error:
                raise self._bad_cell(role, row, str(error)) from None
        return values

    def refuse_thousands(self, roles: Sequence[str], are_whole: bool = False) -> None:
        """Pixels such as 1.250 and 980, where no cell shows that the mark is a decimal one."""
        pointed, has_whole = None, are_whole
        for role in roles:
            column = self._table.columns[role]
            for row, cell in enumerate(column if isinstance(column, list) else ()):
                if not isinstance(cell, str):
                    return
                if (MAYBE_THOUSANDS if role == "area" else PIXEL_THOUSANDS).fullmatch(cell := cell.strip()):
                    pointed = pointed or (role, row)
                elif "." in cell or "," in cell or (cell.isdigit() and len(cell) > 3):
                    return
                else:
                    has_whole |= cell.isdigit()
        if pointed and has_whole:
            raise self._bad_cell(*pointed, AMBIGUOUS_MARK)

    def keys(self, id_role: str, name_role: str) -> tuple[list[Key], list[str] | None, Indices]:
        """The distinct ids, their names if another column has them, and each row's position."""
        table = self._table
        with record(f"{table.source}, the {name_role} column"):
            found = [factorise(table.columns[role]) for role in (id_role, name_role) if role in table.columns]
        ids, position = found[0]
        if len(found) == 1:
            return ids, None, position
        names, name_position = found[1]
        name_of = np.zeros(len(ids), np.int32)
        name_of[position[::-1]] = name_position[::-1]
        fault = f"an earlier row gives this {table.name(id_role)} another {table.name(name_role)}"
        choice = option("columns", f"{name_role}=NAME")
        alternative = f", or name the one column that is meant with {choice} or its twin for this side"
        table.refuse(name_of[position] != name_position, fault, alternative=alternative)
        return ids, [str(names[place]) for place in name_of.tolist()], position

    def attribute(self, name: str) -> Iterable[Any] | None:
        column = self._table.columns.get(KEPT + name)
        return None if column is None else from_texts(column)

    def flags(self, role: str) -> Flags | None:
        return self.numbers(role) > 0 if role in self._table.columns else None

    def lists(self, role: str, length: int | None = None) -> Floats:
        """A column of lists of numbers, or of their text, as rows. An empty cell is a row of NaN."""
        column = self._table.columns[role]
        try:
            cells = column if getattr(column, "ndim", 1) > 1 else list(column)
            if len(cells) and isinstance(cells[0], str):
                cells = list(map(LIST_ITEM.findall, cells))
            values = np.array(cells, np.float64)
            if values.ndim > 1 and len(values) and length in (None, values[0].size):
                return values.reshape(len(values), -1)
        except (TypeError, ValueError, OverflowError):
            pass
        rows = []
        for row, cell in enumerate(column):
            try:
                parts = LIST_ITEM.findall(cell) if isinstance(cell, str) else cell
                is_empty = np.ndim(parts) == 0 and str(parts).lower() in ("nan", *WORDS)
                rows.append(np.empty(0) if is_empty else np.array(parts, np.float64).ravel())
            except (TypeError, ValueError, OverflowError):
                raise self._bad_cell(role, row, "is not a list of numbers") from None
            length = length or len(rows[-1])
            if len(rows[-1]) not in (0, length):
                raise self._bad_cell(role, row, f"is not a list of {counted(length, 'number')}")
        blank = np.full(length or 0, np.nan)
        return np.array([row if len(row) else blank for row in rows]).reshape(len(rows), len(blank))

    def _number(self, cell: str) -> float:
        text = _tidy(cell).lower()
        if text in WORDS:
            return WORDS[text]
        text, is_percent = text.removesuffix("%").rstrip(), text.endswith("%")
        if MAYBE_THOUSANDS.fullmatch(text) and (self._mark or ".") not in text:
            raise ValueError(AMBIGUOUS_MARK)
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            raise ValueError("is not a number, or has thousands separators") from None
        return value / 100 if is_percent else value

    @cached_property
    def _mark(self) -> str | None:
        """The decimal mark, if any cell can be read only one way."""
        columns = [
            column
            for role, column in self._table.columns.items()
            if not is_key(role)
            and role not in LIST_ROLES
            and KEPT not in role
            and getattr(column, "dtype", np.dtype(object)).kind in "OU"
        ]
        for mark in ",.":
            if any(
                isinstance(cell, str) and mark in cell and not MAYBE_THOUSANDS.fullmatch(_tidy(cell))
                for cell in chain(*columns)
            ):
                return mark
        return None

    def _bad_cell(self, role: str, row: int, fault: str) -> InputError:
        table = self._table
        cell = quoted(table.columns[role][row])
        return InputError(
            f"{table.where(row)}: {cell} in the column {quoted(table.name(role))} {fault}.", "bad-row"
        )


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().translate(TIDY)
