"""A plain table with named columns and one object a row, from a file or in memory."""

import json
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from apmeter.base.arrays import Floats, Indices
from apmeter.data.attributes import by_image, records
from apmeter.data.boxes import box_sides, boxes_around
from apmeter.data.columns import BoxFormat, Classes, Images, Objects
from apmeter.data.masks.column import Masks, from_segmentations
from apmeter.data.rows import chosen, chosen_classes, inverse, moved
from apmeter.data.validate import not_finite
from apmeter.formats.drawn_shapes import record
from apmeter.formats.quadrilaterals import are_oriented_boxes
from apmeter.formats.request import Request
from apmeter.formats.table.cells import Cells
from apmeter.formats.table.images import Keyed, TableImages, images_of
from apmeter.formats.table.meanings import Meaning, plain
from apmeter.formats.table.others import Other, doubts, other_columns, settle
from apmeter.formats.table.rivals import angles, disagreements, flags_as_scores
from apmeter.formats.table.roles import (
    COCO_KEYS,
    CORNERS,
    FLAG_ROLES,
    BoxColumns,
    find_box,
    is_table,
    size_roles,
)
from apmeter.formats.table.sources import InputTable, load_table
from apmeter.formats.table.splits import EVERY_SPLIT, rows_by_split, split_column
from apmeter.formats.table.unstated import NO_CLASS, only_class
from apmeter.parsing.keys import is_blank


class Rows(NamedTuple):
    """The rows to score, by image and class."""

    table: InputTable
    others: list[Other]
    images: Keyed
    classes: Classes
    label: Indices | None
    left_out: list[InputTable]


def keyed_rows(table: InputTable, request: Request) -> Rows:
    others, left_out = _others(table, request), list[InputTable]()
    if split := split_column(others, request):
        table, left_out = rows_by_split(table, split, request)
        others = _others(table, request) if left_out else others
        # Where all splits are scored, names may begin again in each.
        is_place = not left_out and (
            len(split.filled) > 1 or (table.is_shard and request.options.get("split") == EVERY_SPLIT)
        )
        others = [
            other._replace(meaning=Meaning.PLACE) if is_place and other.name == split.name else other
            for other in others
        ]
    classes, label = only_class(request), None
    if "class" in table.columns or "class_id" in table.columns:
        ids, names, label = Cells(table).keys("class_id", "class")
        classes = Classes(ids, names)
    images = images_of(table, others, request)
    others = [other for other in others if other.meaning is not Meaning.PLACE]
    return Rows(table, others, images, classes, label, left_out)


def _others(table: InputTable, request: Request) -> list[Other]:
    return other_columns(table, request.wants("corners"))


def read_table(source: object, request: Request) -> Objects:
    """A row with an image and nothing else lists an image that holds nothing."""
    table = load_table(
        source,
        f"the {request.side} table",
        is_table,
        request.threads,
        kept=request.attributes,
        others=request.wants("corners"),
        request=request,
    )
    if request.is_truth and table.name("score") == "Confidence" and "LabelName" in table.header:
        del table.columns["score"]  # In Open Images' truth this is a constant 1.
    if not table.header and not request.is_truth:
        no_rows = np.empty(0, np.int32)
        return Objects(table.source, Images([]), Classes([]), no_rows, no_rows, np.empty((0, 4)))
    if request.named_columns:
        from apmeter.formats.table.lacking import refuse_unknown_names

        refuse_unknown_names(table.header, table.source, request)
    return table_objects(table, request)


def table_objects(table: InputTable, request: Request) -> Objects:
    box, offer = find_box(table.columns), {}
    needed = {"image", "class"} if request.is_truth else {"image", "class", "score"}
    if box is None or not needed <= {role.removesuffix("_id") for role in table.columns}:
        from apmeter.formats.table.lacking import class_offer, refuse_lacking

        refuse_lacking(table, request)
        offer = class_offer(table, request)
    assert box is not None
    rows = keyed_rows(table, request)
    table, others, (image_ids, image_names, image, place_kinds), classes, given, left_out = rows
    notices = settle(
        chain(
            doubts(table.source, others, image, given, request),
            disagreements(table, others, box, image, request),
            flags_as_scores(table, request),
            angles(table, others, request) if box is not CORNERS else (),
        ),
        request,
        offer,
    )
    cells = Cells(table)
    cells.refuse_thousands(box.roles)
    boxes = (
        cells.lists("box", 4) if box.roles == ("box",) else np.column_stack([*map(cells.numbers, box.roles)])
    )
    class_ids, label = list(classes.ids), np.zeros(len(boxes), np.int32) if given is None else given
    no_class, no_image = is_blank(class_ids, label), is_blank(image_ids, image)
    kept = np.ones(len(boxes), bool)
    if (bad_box := not_finite(boxes)) is not None:
        kept &= ~(np.isnan(boxes).all(axis=1) & (no_class | (given is None or classes.ids == NO_CLASS.ids)))
        table.refuse(kept & bad_box, "the box is missing, NaN or infinite", "not-finite")
    table.refuse(kept & no_image, "the image is missing")
    table.refuse(kept & no_class, "the class is missing")

    columns: dict[str, Any] = {role: cells.flags(role) for role in FLAG_ROLES}
    columns |= {role: cells.numbers(role) for role in ("score", "area") if role in table.columns}
    if "area" in columns and isinstance(table.columns["area"], list):
        cells.refuse_thousands(["area"], are_whole=not (np.modf(boxes)[0] > 0).any())
    if "score" in columns and not request.is_truth:
        table.refuse(
            kept & ~np.isfinite(columns["score"]),
            "the score is missing, NaN or infinite",
            "not-finite",
        )
    if box is CORNERS:
        columns["corners"], boxes = boxes, boxes_around(boxes)
        columns["is_oriented"] = _are_oriented(table, columns["corners"][kept], request)
    if request.wants("masks") and "segmentation" in table.columns:
        columns["masks"] = _masks(table)
    if request.wants("keypoints") and "keypoints" in table.columns:
        with record(f"{table.source}, keypoints"):
            columns["keypoints"] = cells.lists("keypoints").reshape(len(boxes), -1, 3)
    columns["attributes"] = records(request.attributes, len(boxes), cells.attribute)
    sizes = _sizes(table, cells, box, boxes, image, len(image_ids))
    images = Images(
        image_ids, image_names, sizes, False, by_image(columns["attributes"], image, len(image_ids))
    )
    if request.is_truth and (place_kinds or left_out):
        listed = [Images(*images_of(rest, _others(rest, request), request)[:2]) for rest in left_out]
        images = TableImages(**vars(replace(images, other_splits=listed)), place_kinds=place_kinds)
    objects = Objects(table.source, images, classes, image, label, boxes, notices=notices, **columns)
    objects = replace(objects, open_layouts=_layouts(table, box, request), input_row=table.rows)
    return _without_blanks(objects if kept.all() else objects.take(kept))


def _are_oriented(table: InputTable, corners: Floats, request: Request) -> bool:
    """Not if there are upright boxes beside them, nor if they are only an upright box's corners."""
    if {"xmin", "bbox"} & set(map(plain, table.header)):
        return False
    if request.truth is not None and request.truth.is_oriented:
        return True
    return are_oriented_boxes(corners)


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
    table: InputTable, cells: Cells, box: BoxColumns, boxes: Floats, image: Indices, count: int
) -> Floats | None:
    roles = size_roles(table.columns.keys() - set(box.roles))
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
    cells.refuse_thousands(roles, are_whole=True)
    return np.where((sizes > 0) & np.isfinite(sizes), sizes, np.nan)


def _layouts(
    table: InputTable, box: BoxColumns, request: Request
) -> tuple[tuple[BoxFormat, ...], tuple[BoxFormat, ...]]:
    if layout := box.layout or request.box_format:
        return (layout,), (layout,)
    is_list = box.roles == ("box",)
    layouts: tuple[BoxFormat, ...] = ("xyxy", "xywh", "cxcywh") if is_list else ("xywh", "cxcywh")
    # In pixels, x, y, w, h and a COCO record's bbox begin at the corner. Fractions may be YOLO's centres.
    return layouts if is_list and not set(table.header) >= COCO_KEYS else ("xywh",), layouts


def _masks(table: InputTable) -> Masks:
    cells = []
    for row, cell in enumerate(table.columns["segmentation"]):
        with record(table.where(row)):
            cells.append(json.loads(cell or "null") if isinstance(cell, str) else cell)
    return from_segmentations(cells, table.where)
