"""Tables as pandas frames and Parquet."""

from typing import Any

from apmeter.errors import import_extra
from apmeter.present.blocks import Cell, TextTable, encodable


def data_frame(table: TextTable) -> Any:
    pandas = import_extra("pandas", "pandas", "to_pandas")
    frame = pandas.DataFrame(dict(enumerate(_columns(table))))
    return frame.set_axis(list(map(encodable, table.header)), axis="columns")  # two names may be equal


def parquet(table: TextTable) -> bytes:
    arrow, writer = (import_extra(name, "tables", "Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    columns = [arrow.array(column, from_pandas=True) for column in _columns(table)]
    output = arrow.BufferOutputStream()
    writer.write_table(arrow.table(columns, names=list(map(encodable, table.header))), output)
    return bytes(output.getvalue())


def _columns(table: TextTable) -> list[list[Cell]]:
    rows = [[encodable(cell) if isinstance(cell, str) else cell for cell in row] for row in table.rows]
    return [[row[column] for row in rows] for column in range(len(table.header))]
