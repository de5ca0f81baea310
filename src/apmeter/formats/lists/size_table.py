"""The images' sizes, from a table of them or from annotations."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from apmeter.base.phrases import examples
from apmeter.data.columns import Images
from apmeter.data.rows import chosen
from apmeter.errors import InputError
from apmeter.formats.locate.source import locate
from apmeter.formats.registry import JSON_SUFFIXES
from apmeter.formats.request import Request
from apmeter.formats.table.cells import Cells
from apmeter.formats.table.roles import find_box, find_roles, size_roles
from apmeter.formats.table.sources import load_table
from apmeter.join.file_names import all_names
from apmeter.options import Options
from apmeter.parsing.files import given_encoding, is_folder, read_json, suffix_of
from apmeter.parsing.keys import is_blank
from apmeter.parsing.yaml import SETTINGS_SUFFIXES
from apmeter.spelling import option


def read_sizes(path: str, split: str | None) -> Images:
    if is_folder(path) or suffix_of(path) in (".xml", *SETTINGS_SUFFIXES):
        return _of_annotations(path, split)
    try:
        return _of_table(path)
    except InputError:
        if suffix_of(path) in JSON_SUFFIXES:
            with suppress(InputError):
                return _of_annotations(path, split)
        raise


def _of_annotations(path: str, split: str | None) -> Images:
    # As with a list of images, no split has to be chosen. Files that go unread only leave sizes unknown.
    options = Options(images=(), split=split, encoding=given_encoding(), as_is=True)
    request = Request(options=options)
    with request.reading():
        parts = [part.read(request).images for part in locate(path, request).parts]
    sized = [
        chosen(part, np.flatnonzero(part.sizes.min(axis=1) > 0).tolist())
        for part in parts
        if part.sizes is not None
    ]
    if not any(map(len, sized)):
        raise InputError(
            f"{path} has no pictures, and no annotations that state their images' sizes. Give "
            f"{option('image_sizes')} one of those, or a name,width,height table.",
            "need-image-sizes",
        )
    if len(sized) == 1:
        return Images(sized[0].ids, sized[0].names, sized[0].sizes)
    size_of = {
        name: size
        for part in sized
        for name, size in zip(all_names(part), np.asarray(part.sizes), strict=True)
    }
    return Images(list(size_of), sizes=np.array(list(size_of.values())))


def _of_table(path: str) -> Images:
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
