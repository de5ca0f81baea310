"""Open Images' box CSV: ImageID, LabelName, XMin, XMax, YMin, YMax as fractions, and IsGroupOf or Score."""

from dataclasses import replace

from apmeter.data.columns import Objects
from apmeter.formats.request import Request
from apmeter.formats.table import table_objects
from apmeter.formats.table_columns import is_table
from apmeter.formats.table_sources import load_table


def read_open_images(source: object, request: Request) -> Objects:
    table = load_table(source, f"the {request.side} table", is_table, request.threads)
    if request.is_truth and table.name("score") == "Confidence":
        # In the truth this is a constant 1, not a score.
        table = replace(
            table, columns={role: cells for role, cells in table.columns.items() if role != "score"}
        )
    return table_objects(table, request)
