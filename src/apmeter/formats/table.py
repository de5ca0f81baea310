"""A plain table with named columns and one object a row, from a file or in memory."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from apmeter.arrays import Flags, Floats, Indices
from apmeter.data.boxes import box_sides
from apmeter.data.columns import BoxFormat, Classes, Images, Key, Objects
from apmeter.data.masks import Masks, from_segmentations
from apmeter.data.pair_classes import chosen_classes
from apmeter.data.pair_images import chosen
from apmeter.data.rows import inverse, moved
from apmeter.data.validate import not_finite
from apmeter.data.wording import counted, examples
from apmeter.errors import InputError, Notice
from apmeter.formats.keys import factorise
from apmeter.formats.layout import looks_normalised, settle_layout
from apmeter.formats.request import Request
from apmeter.formats.shapes import record
from apmeter.formats.table_cells import Cells
from apmeter.formats.table_columns import COCO_KEYS, FLAG_ROLES, BoxColumns, find_box, find_roles, is_table
from apmeter.formats.table_sources import Table, load_table

ONLY_CLASS = "object"


def read_table(source: object, request: Request) -> Objects:
    return table_objects(load_table(source, f"the {request.side} table", is_table, request.threads), request)


def table_objects(table: Table, request: Request) -> Objects:
    """A row with an image and nothing else lists an image that holds nothing."""
    if not table.header and not request.is_truth:
        no_rows = np.empty(0, np.int32)
        return Objects(table.source, Images([]), Classes([]), no_rows, no_rows, np.empty((0, 4)))
    box = find_box(table.columns)
    if box is None or not is_table(table.header):
        raise InputError(
            f"{table.source} needs a header that names the image (image, filename or image_id), "
            "the class, and the box (xmin, ymin, xmax, ymax; x, y, w, h; cx, cy, w, h; or bbox). "
            f"It has {examples(table.header, 12)}.",
            "missing-column",
        )
    cells = Cells(table)
    boxes = (
        cells.lists("box", 4) if box.roles == ("box",) else np.column_stack([*map(cells.numbers, box.roles)])
    )
    image_ids, image_names, image = _keys(table, "image_id", "image")
    class_ids, class_names, label = _classes(table, len(boxes))
    no_class, no_image = _is_blank(class_ids, label), _is_blank(image_ids, image)
    kept = np.ones(len(boxes), bool)
    if (bad_box := not_finite(boxes)) is not None:
        kept &= ~(np.isnan(boxes).all(axis=1) & (no_class | (class_ids == [ONLY_CLASS])))
        _refuse(table, kept & bad_box, "the box is missing, NaN or infinite", "not-finite")
    _refuse(table, kept & no_image, "the image is missing")
    _refuse(table, kept & no_class, "the class is missing")

    columns: dict[str, Any] = {role: cells.flags(role) for role in FLAG_ROLES}
    columns |= {role: cells.numbers(role) for role in ("score", "area") if role in table.columns}
    if "score" in columns and not request.is_truth:
        _refuse(
            table,
            kept & ~np.isfinite(columns["score"]),
            "the score is missing, NaN or infinite",
            "not-finite",
        )
    if request.iou_type == "segm" and "segmentation" in table.columns:
        columns["masks"] = _masks(table)
    if request.iou_type == "keypoints" and "keypoints" in table.columns:
        with record(f"{table.source}, keypoints"):
            columns["keypoints"] = cells.lists("keypoints").reshape(len(boxes), -1, 3)
    images = Images(
        image_ids, image_names, _sizes(table, cells, box, boxes, image, len(image_ids)), complete=False
    )
    objects = Objects(table.source, images, Classes(class_ids, class_names), image, label, boxes, **columns)
    objects = _without_blanks(objects if kept.all() else objects.take(kept))

    boxes = boxes if kept.all() else boxes[kept]
    normalised = looks_normalised(boxes) if request.normalised is None else request.normalised
    box_format, notices = _layout(table, box, boxes, normalised, request)
    return replace(objects, box_format=box_format, normalised=normalised, notices=notices)


def read_size_table(path: str) -> Images:
    """name, width and height, with those headings or with none."""
    table = load_table(path, "--image-sizes", _is_size_table, unheaded=("name", "width", "height"))
    if not _is_size_table(table.header):
        found = examples(table.header, 12)
        raise InputError(
            f"{path} needs the columns name, width and height. It has {found}.", "missing-column"
        )
    cells = Cells(table)
    ids, names, image = _keys(table, "image_id", "image")
    sizes = np.full((len(ids), 2), np.nan)
    given = np.column_stack([cells.numbers(role) for role in _size_roles(table.columns) or ()])
    sizes[image] = given
    named = ~_is_blank(ids, image)
    _refuse(table, named & np.isnan(given).any(axis=1), "the size is missing")
    _refuse(table, named & (sizes[image] != given).any(axis=1), "a later row gives this image another size")
    return Images(ids, names, sizes)


def _size_roles(roles: Iterable[str]) -> tuple[str, str] | None:
    pairs = (("image_width", "image_height"), ("width", "height"))
    return next((pair for pair in pairs if set(pair) <= set(roles)), None)


def _is_size_table(header: Iterable[Any]) -> bool:
    roles = find_roles(header)
    return ("image" in roles or "image_id" in roles) and _size_roles(roles) is not None


def _keys(table: Table, id_role: str, name_role: str) -> tuple[list[Key], list[str] | None, Indices]:
    """The distinct ids, their names if another column has them, and each row's position."""
    with record(f"{table.source}, the {name_role} column"):
        found = [factorise(table.columns[role]) for role in (id_role, name_role) if role in table.columns]
    ids, position = found[0]
    if len(found) == 1:
        return ids, None, position
    names, name_position = found[1]
    name_of = np.zeros(len(ids), np.int32)
    name_of[position[::-1]] = name_position[::-1]
    fault = f"an earlier row gives this {table.name(id_role)} another {table.name(name_role)}"
    _refuse(table, name_of[position] != name_position, fault)
    return ids, [str(names[place]) for place in name_of.tolist()], position


def _classes(table: Table, rows: int) -> tuple[list[Key], list[str] | None, Indices]:
    if "class" in table.columns or "class_id" in table.columns:
        return _keys(table, "class_id", "class")
    return [ONLY_CLASS], None, np.zeros(rows, np.int32)


def _is_blank(ids: list[Key], position: Indices) -> Flags:
    blank: Flags = position == (ids.index("") if "" in ids else -1)
    return blank


def _without_blanks(objects: Objects) -> Objects:
    """No row is left that has the blank image or class."""
    images, classes = objects.images, objects.classes
    image_order = [place for place, key in enumerate(images.ids) if key != ""]
    class_order = [place for place, key in enumerate(classes.ids) if key != ""]
    if len(image_order) == len(images) and len(class_order) == len(classes):
        return objects
    return moved(
        objects,
        chosen(images, image_order),
        chosen_classes(classes, class_order),
        inverse(image_order, len(images)),
        inverse(class_order, len(classes)),
    )


def _sizes(
    table: Table, cells: Cells, box: BoxColumns, boxes: Floats, image: Indices, count: int
) -> Floats | None:
    roles = _size_roles(table.columns.keys() - set(box.roles))
    if roles is None:
        return None
    given = np.column_stack([cells.numbers(role) for role in roles])
    sizes = np.full((count, 2), np.nan)
    sizes[image] = given
    if roles == ("width", "height"):
        # Beside corners they are the image's in TensorFlow's CSV, and the box's in some others.
        own = np.column_stack(box_sides(boxes, box.layout or "xywh"))
        if (np.abs(own - given) <= 1).all() or (np.abs(sizes[image] - given) > 0).any():
            return None
    return np.where((sizes > 0) & np.isfinite(sizes), sizes, np.nan)


def _layout(
    table: Table, box: BoxColumns, boxes: Floats, normalised: bool, request: Request
) -> tuple[BoxFormat, tuple[Notice, ...]]:
    if box.layout:
        return box.layout, ()
    is_list = box.roles == ("box",)
    # In pixels, x, y, w, h and a COCO record's bbox begin at the corner. Fractions may be YOLO's centres.
    if not normalised and (not is_list or set(table.header) >= COCO_KEYS):
        return request.box_format or "xywh", ()
    layouts: tuple[BoxFormat, ...] = ("xyxy", "xywh", "cxcywh") if is_list else ("xywh", "cxcywh")
    return settle_layout(boxes, normalised, table.source, request, layouts)


def _masks(table: Table) -> Masks:
    cells = []
    for row, cell in enumerate(table.columns["segmentation"]):
        with record(table.where(row)):
            cells.append(json.loads(cell or "null") if isinstance(cell, str) else cell)
    return from_segmentations(cells, table.where)


def _refuse(table: Table, bad: Flags, fault: str, code: str = "bad-row") -> None:
    if bad.any():
        raise InputError(
            f"{table.where(int(bad.argmax()))}: {fault}. This affects {counted(int(bad.sum()), 'row')} of "
            f"{len(bad):,}. Correct or remove them.",
            code,
        )
