"""The rows of a table that is too long to hold as Python's values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from apmeter.analysis.verdicts import Coded, RowNumbers, VerdictColumn, VerdictColumns, taken
from apmeter.base.parallel import spans
from apmeter.present.blocks import Cell

ROWS_AT_ONCE = 16384


class ColumnRows(Sequence[Sequence[Cell]]):
    """Makes rows out of columns as they are asked for. An empty cell is None."""

    def __init__(self, columns: VerdictColumns) -> None:
        self.columns = columns

    def __len__(self) -> int:
        first = next(iter(self.columns.values()))
        return len(first if isinstance(first, np.ndarray) else first[0])

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return list(zip(*map(cells, taken(self.columns, rows).values()), strict=True))
        return self[(row := range(len(self))[rows]) : row + 1][0]

    def __iter__(self) -> Iterator[Sequence[Cell]]:
        for start in range(0, len(self), ROWS_AT_ONCE):
            yield from self[start : start + ROWS_AT_ONCE]

    def joined(self, between: str, ending: str) -> list[str]:
        """The rows as text, in pieces."""
        columns = list(map(_texts, self.columns.values()))
        return [
            ending.join(map(between.join, zip(*(each(slice(*span)) for each in columns), strict=True)))
            + ending
            for span in spans(len(self), ROWS_AT_ONCE)
        ]

    def reworded(self, convert: Callable[[str], str]) -> "ColumnRows":
        """With each text converted, once and not in every row."""
        return ColumnRows(
            {
                name: Coded(each.codes, list(map(convert, each.words))) if isinstance(each, Coded) else each
                for name, each in self.columns.items()
            }
        )


def _texts(column: VerdictColumn) -> Callable[[slice], Iterable[str]]:
    """What gives some rows' cells as text, which is "" for an empty one."""
    if isinstance(column, Coded):
        words = np.array([*column.words, ""], object)
        return lambda rows: words[column.codes[rows]].tolist()
    numbers = column.numbers if isinstance(column, RowNumbers) else column

    def texts(rows: slice) -> Iterable[str]:
        some = numbers[rows]
        is_filled = some >= 0 if isinstance(column, RowNumbers) else ~np.isnan(some)
        found = np.full(len(some), "", object)
        found[is_filled] = list(map(repr, some[is_filled].tolist()))
        return list(found)

    return texts


def cells(column: VerdictColumn) -> list[Any]:
    if isinstance(column, Coded):
        return [None if code < 0 else column.words[code] for code in column.codes.tolist()]
    if isinstance(column, RowNumbers):
        return [None if number < 0 else number for number in column.numbers.tolist()]
    is_empty = np.isnan(column)
    if is_empty.any():
        column = column.astype(object)
        column[is_empty] = None
    return list(column.tolist())
