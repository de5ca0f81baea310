"""A table of the images' sizes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from apmeter.base.phrases import examples
from apmeter.data.columns import Images
from apmeter.errors import InputError
from apmeter.formats.table.cells import Cells
from apmeter.formats.table.roles import find_roles, size_roles
from apmeter.formats.table.sources import load_table
from apmeter.parsing.keys import is_blank
from apmeter.spelling import option


def read_size_table(path: str) -> Images:
    """name, width and height, with those headings or with none."""
    table = load_table(path, option("image_sizes"), _is_size_table, unheaded=("name", "width", "height"))
    if not _is_size_table(table.header):
        found = examples(table.header, 12)
        raise InputError(
            f"{path} needs the columns name, width and height. It has {found}.", "missing-column"
        )
    cells = Cells(table)
    ids, names, image = cells.keys("image_id", "image")
    sizes = np.full((len(ids), 2), np.nan)
    given = np.column_stack([cells.numbers(role) for role in size_roles(table.columns) or ()])
    sizes[image] = given
    named = ~is_blank(ids, image)
    table.refuse(named & np.isnan(given).any(axis=1), "the size is missing")
    table.refuse(named & (sizes[image] != given).any(axis=1), "a later row gives this image another size")
    return Images(ids, names, sizes)


def _is_size_table(header: Iterable[Any]) -> bool:
    roles = find_roles(header)
    return ("image" in roles or "image_id" in roles) and size_roles(roles) is not None
