"""A table of the images' sizes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from apmeter.base.phrases import examples
from apmeter.data.columns import Images
from apmeter.errors import InputError
from apmeter.formats.table.cells import Cells
from apmeter.formats.table.roles import find_box, find_roles, size_roles
from apmeter.formats.table.sources import load_table
from apmeter.parsing.files import read_json, suffix_of
from apmeter.parsing.keys import is_blank


def read_size_table(path: str) -> Images:
    """name, width and height, with those headings or with none. Or a COCO file's images."""
    source: object = path
    if suffix_of(path) == ".json" and isinstance(content := read_json(path), Mapping):
        source = _records_in(content)
    table = load_table(source, path, _is_size_table, unheaded=("name", "width", "height"))
    if not _is_size_table(table.header):
        found = examples(table.header, 12)
        raise InputError(
            f"{path} needs the columns name, width and height, which are not a box's. It has {found}.",
            "missing-column",
        )
    cells = Cells(table)
    ids, names, image = cells.keys("image_id", "image")
    sizes = np.full((len(ids), 2), np.nan)
    roles = _image_sides(table.columns) or ()
    cells.refuse_thousands(roles, are_whole=True)
    given = np.column_stack([cells.numbers(role) for role in roles])
    sizes[image] = given
    named = ~is_blank(ids, image)
    table.refuse(named & np.isnan(given).any(axis=1), "the size is missing")
    table.refuse(named & (sizes[image] != given).any(axis=1), "a later row gives this image another size")
    return Images(ids, names, sizes)


def _is_size_table(header: Iterable[Any]) -> bool:
    roles = find_roles(header)
    return ("image" in roles or "image_id" in roles) and _image_sides(roles) is not None


def _image_sides(roles: dict[str, Any]) -> tuple[str, str] | None:
    box = find_box(roles)
    return size_roles(roles.keys() - set(box.roles if box else ()))


def _records_in(content: Mapping[str, Any]) -> list[Any]:
    """The images of a COCO file that have a size, or names with [width, height] or with a record."""
    if isinstance(images := content.get("images"), list):
        sized = (
            each for each in images if isinstance(each, Mapping) and each.get("width") and each.get("height")
        )
        keys = {"id": "image_id", "file_name": "file_name", "width": "width", "height": "height"}
        return [{column: image[key] for key, column in keys.items() if key in image} for image in sized]
    return [
        {
            "name": name,
            **(size if isinstance(size, Mapping) else dict(zip(("width", "height"), size, strict=True))),
        }
        for name, size in content.items()
        if isinstance(size, Mapping) or (isinstance(size, list) and len(size) == 2)
    ]
