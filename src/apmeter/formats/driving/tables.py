"""A table with 3D boxes: in one column of lists, or in a column for each number."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.data.columns import Classes, Images, Objects
from apmeter.data.cuboid_formats import OWN_ORDER
from apmeter.errors import InputError
from apmeter.formats.driving.cuboid_format import cuboid_columns, stated_format
from apmeter.formats.locate.glance import Glance
from apmeter.formats.request import Request
from apmeter.formats.table.cells import Cells
from apmeter.formats.table.lacking import refuse_unknown_names
from apmeter.formats.table.meanings import plain
from apmeter.formats.table.reader import table_objects
from apmeter.formats.table.roles import KEPT, find_box, is_table
from apmeter.formats.table.sources import InputTable, load_table

WHOLE, ALPHA = "3D box", "alpha"
SPELLINGS = {
    "x": "x cx centerx centrex",
    "y": "y cy centery centrey",
    "z": "z cz centerz centrez",
    "l": "length l",
    "w": "width w",
    "h": "height h",
    "r": "heading yaw rotationy ry",
    WHOLE: "bbox3d box3d cuboid",
    ALPHA: "alpha",
}
EVERY_SPELLING = " ".join(SPELLINGS.values()).split()


def cuboid_names(header: Iterable[Any]) -> dict[str, Any]:
    """The column of the whole box, or else those of its numbers by their letters. Empty if there are none."""
    by_spelling = {plain(name): name for name in header}
    found = {
        part: by_spelling[spelling]
        for part, spellings in SPELLINGS.items()
        for spelling in reversed(spellings.split())
        if spelling in by_spelling and part != ALPHA
    }
    if WHOLE in found:
        return {WHOLE: found[WHOLE]}
    return found if found.keys() >= set(OWN_ORDER[:-1]) else {}


def are_cuboid_records(glance: Glance) -> bool:
    """Flat records, or rows under a header, which could pass for another format."""
    if isinstance(glance.source, Sequence) and not isinstance(glance.source, str):
        first = glance.source[0] if glance.source else None
        return isinstance(first, Mapping) and bool(cuboid_names(first))
    if record := re.match(rb"\[?\s*\{([^{}]*)\}", glance.head):
        names = re.findall(rb'"([\w ]+)"\s*:', record[1])
    else:
        names = [] if glance.head.startswith((b"[", b"{")) else re.findall(rb"\w+", glance.first_line)
    return bool(cuboid_names(map(bytes.decode, names)))


def read_cuboid_table(source: object, request: Request) -> Objects:
    def accepts(header: Iterable[Any]) -> bool:
        return bool(cuboid_names(header := list(header))) or is_table(header)

    kept = [*request.attributes, *EVERY_SPELLING]
    table = load_table(
        source,
        f"the {request.side} table",
        accepts,
        request.threads,
        kept=kept,
        others=False,
        request=request,
    )
    if not table.header and not request.is_truth:
        return Objects(table.source, Images([]), Classes([]), *np.empty((2, 0), np.int32))
    refuse_unknown_names(table.header, table.source, request)
    names = cuboid_names(table.header)
    parts = names | ({ALPHA: table.names[KEPT + ALPHA]} if KEPT + ALPHA in table.columns else {})
    cells = Cells(
        replace(
            table,
            columns={part: table.columns[KEPT + plain(name)] for part, name in parts.items()},
            names=parts,
        )
    )
    columns = cuboid_columns(_numbers(cells, names, table, request), request, table.source) if names else {}
    if ALPHA in parts:
        columns["alpha"] = cells.numbers(ALPHA)

    # What is left is an ordinary table, with or without boxes in the image.
    rest = {
        role: column
        for role, column in table.columns.items()
        if role.startswith(KEPT) or table.names[role] not in parts.values()
    }
    if is_boxless := bool(names) and find_box(rest) is None:
        is_blank = np.isnan(columns["cuboids"][:, :6]).all(axis=1, keepdims=True)
        rest["box"] = np.where(is_blank, np.nan, np.zeros(4))
    objects = table_objects(replace(table, columns=rest), request)
    rows = slice(None) if objects.input_row is None else objects.input_row
    for name in columns.keys() & {"cuboids", "alpha"}:
        columns[name] = columns[name][rows]
    objects = replace(objects, **columns)
    return replace(objects, boxes=None, open_layouts=None) if is_boxless else objects


def _numbers(cells: Cells, names: dict[str, Any], table: InputTable, request: Request) -> Floats:
    """In the stated order."""
    order = stated_format(request, table.source).order
    if WHOLE in names:
        return cells.lists(WHOLE, len(order))
    if ("r" in order) != ("r" in names):
        raise InputError(
            f"{table.source} has {'a' if 'r' in names else 'no'} column for the heading (heading, yaw or "
            f"rotation_y), and the order {order} has {'no' if 'r' in names else 'an'} r. Make the two agree.",
            "missing-column",
        )
    # Under names that say which is which, the stated order is moot.
    return np.column_stack([cells.numbers(letter) for letter in order])
