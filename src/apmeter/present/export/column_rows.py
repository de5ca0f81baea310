"""The rows of a table that is too long to hold as Python's values."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from apmeter.analysis.verdicts import Coded, RowNumbers, VerdictColumn, VerdictColumns, taken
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

    def reworded(self, convert: Callable[[str], str]) -> "ColumnRows":
        """With each text converted, once and not in every row."""
        return ColumnRows(
            {
                name: Coded(each.codes, list(map(convert, each.words))) if isinstance(each, Coded) else each
                for name, each in self.columns.items()
            }
        )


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
