"""A table of the images' attributes: one row an image, and one column an attribute."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.attributes import AttributeTable, from_texts
from apmeter.data.columns import Images, Key
from apmeter.errors import InputError, Notice
from apmeter.formats.table.meanings import plain
from apmeter.formats.table.roles import KEPT, find_roles
from apmeter.formats.table.sources import InputTable, load_table
from apmeter.join.file_names import MISSING, all_names
from apmeter.join.image_index import ImageIndex
from apmeter.parsing.files import is_pipe
from apmeter.parsing.keys import key_or_blank
from apmeter.spelling import option


def read_attribute_table(source: object, images: Images, lone_name: str = "value") -> AttributeTable:
    """From a file, a data frame, or a dict by image: of dicts, or of the values of `lone_name`."""
    table = _load(_as_table(source, lone_name))
    cells = {
        name: table.columns[KEPT + str(name)] for name in table.header if KEPT + str(name) in table.columns
    }
    headings = _key_headings(table.header)
    if not headings or len(cells) < 2:
        raise InputError(
            f"{table.source} needs a header with a column for the image (image, file_name or image_id) and "
            f"one for each attribute. It has {examples(table.header, 12)}.",
            "missing-column",
        )
    keys, places = _paired(table, {heading: cells.pop(heading) for heading in headings}, images)
    columns = {
        str(name): _by_image(table, str(name), from_texts(column), places, images)
        for name, column in cells.items()
    }
    return AttributeTable(table.source, columns, _notices(table.source, keys, places, images))


def _as_table(source: object, lone_name: str) -> object:
    if hasattr(source, "items") and getattr(source, "ndim", 0) == 1:  # A pandas Series.
        source = dict(source.items())
    if not isinstance(source, Mapping) or _key_headings(map(str, source)):
        return source
    return [
        {**(value if isinstance(value, Mapping) else {lone_name: value}), "image": key}
        for key, value in source.items()
    ]


def _load(source: object) -> InputTable:
    """Twice, since the header says which columns there are to keep."""

    def has_key(header: Iterable[Any]) -> bool:
        return len(names := list(header)) > 1 and bool(_key_headings(names))

    name = f"the table in {option('attributes').rstrip('=')}"
    if isinstance(source, str | os.PathLike) and is_pipe(os.fspath(source)):
        raise InputError(f"{source} is a pipe. Give {option('attributes')} a file.", "bad-option")
    table = load_table(source, name, has_key)
    headings = [str(heading) for heading in table.header if plain(heading)]
    if len(set(map(plain, headings))) < len(headings):
        twins = [each for each in headings if sum(plain(each) == plain(other) for other in headings) > 1]
        raise InputError(
            f"{table.source} has columns of one name: {examples(twins)}. Rename one.", "unused-column"
        )
    return load_table(source, name, has_key, kept=headings)


def _key_headings(header: Iterable[Any]) -> list[Any]:
    """The columns that may say which image a row is about, the surest first."""
    names = list(header)
    roles = find_roles(names)
    found = [roles[role] for role in ("image", "image_id") if role in roles]
    return found + [name for name in names if plain(name) == "id"]


def _paired(table: InputTable, columns: dict[Any, Any], images: Images) -> tuple[list[Key], list[int]]:
    """The keys of the first column that names any of the images, and each row's image or MISSING."""
    index = ImageIndex(images, "the evaluation")
    for heading, column in columns.items():
        keys = [key_or_blank(cell) for cell in column]
        by_id, by_name = (index.pair(Images(keys), key)[0] for key in ("id", "name"))
        if plain(heading).endswith("id") and max(by_id, default=MISSING) != MISSING:
            return keys, index.pair(Images(keys), "id or name")[0]
        if any(MISSING != one != other != MISSING for one, other in zip(by_id, by_name, strict=True)):
            raise InputError(
                f"The column {quoted(heading)} of {table.source} could hold the images' ids or their names, "
                "which differ. Call it image_id for ids, or give the names with their extensions.",
                "ambiguous-image",
            )
        places = min(by_name, by_id, key=lambda each: each.count(MISSING))
        if max(places, default=MISSING) != MISSING:
            return keys, places
    given = examples(map(key_or_blank, next(iter(columns.values()))))
    raise InputError(
        f"{table.source} has none of the evaluation's images. It has {given}. List them by id "
        f"({examples(images.ids)}) or by name ({examples(all_names(images))}).",
        "unknown-images",
    )


def _by_image(
    table: InputTable, name: str, values: list[Any], places: list[int], images: Images
) -> list[Any]:
    column: list[Any] = [None] * len(images)
    for row, (place, value) in enumerate(zip(places, values, strict=True)):
        if place != MISSING and value is not None:
            if column[place] is not None and column[place] != value:
                raise InputError(
                    f"{table.where(row)}: an earlier row gives the image {quoted(images.name(place))} "
                    f"another {quoted(name)}. Keep one row an image.",
                    "bad-row",
                )
            column[place] = value
    return column


def _notices(source: str, keys: list[Key], places: list[int], images: Images) -> tuple[Notice, ...]:
    listed, notices = set(places), []
    if absent := [images.name(place) for place in range(len(images)) if place not in listed]:
        message = (
            f"{source} lacks {counted(len(absent), 'image')} of {len(images):,} ({examples(absent)}). They "
            "are in the slice without a value."
        )
        notices.append(Notice("images-without-attributes", message))
    if unknown := [key for key, place in zip(keys, places, strict=True) if place == MISSING]:
        message = (
            f"{source} has {counted(len(unknown), 'row')} for images that weren't scored: "
            f"{examples(unknown)}."
        )
        notices.append(Notice("attributes-unused", message))
    return tuple(notices)
