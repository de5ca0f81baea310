"""Tables as pandas frames and Parquet."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from apmeter.analysis.verdicts import Coded, RowNumbers, VerdictColumn
from apmeter.errors import import_extra
from apmeter.present.blocks import Cell, TextTable, encodable
from apmeter.present.export.column_rows import ColumnRows


def data_frame(table: TextTable) -> Any:
    pandas = import_extra("pandas", "pandas", "to_pandas")

    def values(column: VerdictColumn | list[Cell]) -> Any:
        if isinstance(column, Coded):
            return pandas.Series([*column.words, "", None]).array.take(column.codes)
        if isinstance(column, RowNumbers):
            return pandas.arrays.IntegerArray(column.numbers.astype(np.int64), column.numbers < 0)
        return column.copy()

    frame = pandas.DataFrame(dict(enumerate(map(values, _columns(table)))), copy=False)
    frame.columns = list(map(encodable, table.header))  # two names may be equal
    return frame


def parquet(table: TextTable) -> bytes:
    arrow, writer = (import_extra(name, "tables", "Parquet") for name in ("pyarrow", "pyarrow.parquet"))

    def values(column: VerdictColumn | list[Cell]) -> Any:
        if isinstance(column, Coded):
            return arrow.array(column.words, arrow.string()).take(values(RowNumbers(column.codes)))
        if isinstance(column, RowNumbers):
            return arrow.array(column.numbers, mask=column.numbers < 0)
        return arrow.array(column, from_pandas=True)

    output = arrow.BufferOutputStream()
    columns = list(map(values, _columns(table)))
    writer.write_table(arrow.table(columns, names=list(map(encodable, table.header))), output)
    return bytes(output.getvalue())


def _columns(table: TextTable) -> Iterable[VerdictColumn | list[Cell]]:
    if isinstance(table.rows, ColumnRows):
        return table.rows.reworded(encodable).columns.values()
    rows = [[encodable(cell) if isinstance(cell, str) else cell for cell in row] for row in table.rows]
    return [[row[column] for row in rows] for column in range(len(table.header))]
