"""Reads rows without a header, in a known tool's layout or in the order that the user gives."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from apmeter.base.arrays import Flags, Floats
from apmeter.base.phrases import examples
from apmeter.base.progress import stage
from apmeter.data.attributes import from_text, records
from apmeter.data.boxes import boxes_around
from apmeter.data.columns import BoxFormat, Objects
from apmeter.errors import InputError
from apmeter.formats.box_format import FAILS, LAYOUTS, misfit, settled
from apmeter.formats.lists.class_lists import read_class_list
from apmeter.formats.locate.folders import Listing, list_labels
from apmeter.formats.locate.glance import glance_at
from apmeter.formats.quadrilaterals import are_oriented_boxes
from apmeter.formats.request import Request
from apmeter.formats.rows.forms import chosen_layout, line_form
from apmeter.formats.rows.keys import classes_of, images_of
from apmeter.formats.rows.layouts import TOOLS, RowLayout
from apmeter.formats.rows.passages import after_counts
from apmeter.formats.rows.recognition import layout_of
from apmeter.formats.rows.samples import EXTENSION, find_separators, opening, with_tabs
from apmeter.formats.table.roles import CORNERS, FLAG_ROLES, BoxColumns, find_box
from apmeter.formats.yolo.data_set import DataSet, find_data_set
from apmeter.formats.yolo.reader import with_data_set
from apmeter.parsing.files import as_path, is_file, is_folder, read_bytes
from apmeter.parsing.picture_sizes import picture_sizes
from apmeter.parsing.text.fields import FieldRows, LineForm, Passage, Separators, read_fields
from apmeter.parsing.text.rows import plain_lines

ODD_CLASS = re.compile(rf"\A-?\d*[.,]0*[1-9]\d*(e-\d+)?\Z|{EXTENSION}\b")
NAME_FILES = ("classes.txt", "_classes.txt")


def read_bare_rows(source: object, request: Request, tool: str = "") -> Objects:
    path = as_path(source, "Rows without a header")
    layout, chosen = TOOLS.get(tool), request.columns
    if chosen and chosen.in_order and (layout is None or request.given("columns") is not None):
        layout = chosen_layout(chosen, layout)
    layout = layout or layout_of(glance_at(path, request), request)
    data_set = (layout.files or _files)(path, request)
    passages = _passages(data_set.listing, layout)
    rows = _fitted_rows(passages, layout, request)
    objects = _objects(rows, data_set.listing, layout, request)
    objects = layout.finish(objects, rows, request) if layout.finish else objects
    if objects.images.names is None:  # The rows name their images, so a file's picture says nothing.
        data_set = replace(data_set, listing=replace(data_set.listing, pictures={}))
    pictures = data_set.listing.pictures
    if layout.needs_sizes and pictures and request.options.get("image_sizes") is None:
        sizes = picture_sizes([pictures.get(name) for name in objects.images.names or ()])
        objects = replace(objects, images=replace(objects.images, sizes=sizes))
    # A folder is a whole side, and its pictures are opened only if its unit is fractions.
    return with_data_set(settled(objects, request) if is_folder(path) else objects, data_set, request)


def _files(path: str, request: Request) -> DataSet:
    if is_folder(path):
        suffix = glance_at(path, request).suffix
        if suffix == ".txt":
            return find_data_set(path, request)
        return DataSet(list_labels(path, suffix, request))
    # Those beside predictions may be the truth's, in another order than the model's.
    lists = (os.path.join(os.path.dirname(path), name) for name in NAME_FILES if request.is_truth)
    names = next(filter(is_file, lists), None)
    return DataSet(list_labels(path, "", request), read_class_list(names, is_yolos=True) if names else None)


def _passages(listing: Listing, layout: RowLayout) -> list[Passage]:
    advance = stage("Reading text files", len(listing.labels))
    passages, lists = [], []
    for name, path in listing.labels.items():
        is_alone = layout.cut is after_counts and path == listing.source
        file = Passage(path, 1, plain_lines(read_bytes(path), path), "" if is_alone else name)
        own = list(layout.cut(file))
        passages += own
        lists += [path] * (len(own) > 1)
        advance(1)
    if len(lists) > 1:
        raise InputError(
            f"{listing.source} holds several lists of images: {examples(map(os.path.basename, lists))}. "
            "Give one of them, or a quoted pattern to read them as one set.",
            "need-split",
        )
    return passages


def _fitted_rows(passages: Sequence[Passage], layout: RowLayout, request: Request) -> FieldRows:
    """In the form that fits the first rows best. Every other row must fit it too."""
    sample = opening(passages)
    separators = layout.separators or find_separators(b"\n".join(passage.text for passage in sample))
    forms = layout.forms_for(request)
    written = forms[0]
    if len(forms) > 1:
        written = min(forms, key=lambda each: _misfits(sample, line_form(each, layout.repeats), separators))
    form = line_form(written, layout.repeats)
    rows = read_fields(passages, form, separators, request.threads)
    if rows.misfit.any() and layout.separators is None and passages[0].path != passages[-1].path:
        # Some files of a folder may have been saved again with another separator.
        alike = read_fields(map(with_tabs, passages), form, Separators(b"\t"), request.threads)
        rows = rows if alike.misfit.any() else alike
    rule = f"a box's fields must be `{written.replace('| ', '')}`, with finite numbers"
    advice = layout.advice or f"Correct it, or give another order with {request.flag('columns')}"
    rows.refuse(rows.misfit, f"{rule}. {advice}")
    if not request.options.get("as_is"):
        rows.refuse(_has_odd_class(rows), f"{rule}, and a class is a name or a whole number")
    return rows


def _misfits(sample: Sequence[Passage], form: LineForm, separators: Separators) -> float:
    """Twice the share of the rows that can't be read so, plus that of the unlikely scores."""
    rows = read_fields(sample, form, separators)
    score = rows.numbers.get("score", np.empty(0))
    unlikely = ((score < 0) | (score > 1)).sum()
    return float(2 * (rows.misfit | _has_odd_class(rows)).sum() + unlikely) / max(len(rows), 1)


def _has_odd_class(rows: FieldRows) -> Flags:
    """A fraction, or a picture's name, in place of a class shows that the fields are in another order."""
    if not (keys := rows.words.get("class") or rows.words.get("class_id")):
        return np.zeros(len(rows), bool)
    return np.array([bool(ODD_CLASS.search(text)) for text in keys.values], bool)[keys.codes]


def _objects(rows: FieldRows, listing: Listing, layout: RowLayout, request: Request) -> Objects:
    numbers = rows.numbers
    box = find_box(numbers)
    assert box is not None
    boxes = np.column_stack([numbers.pop(role) for role in box.roles])
    columns: dict[str, Any] = {role: _flags(rows, role) for role in FLAG_ROLES if role in numbers}
    columns |= {role: numbers[role] for role in ("score", "area") if role in numbers}
    if "score" in columns and layout.full_score != 1:
        columns["score"] = columns["score"] / layout.full_score
    if box is CORNERS:
        is_oriented = are_oriented_boxes(boxes) or bool(request.truth and request.truth.is_oriented)
        columns |= {"corners": boxes, "is_oriented": is_oriented}
        boxes = boxes_around(boxes)
    columns["attributes"] = records(request.attributes, len(rows), lambda name: _attribute(numbers.get(name)))
    images, image = images_of(rows, listing, layout)
    classes, label = classes_of(rows, layout, request)
    objects = Objects(listing.source, images, classes, image, label, boxes, **columns)
    objects = objects.take(~rows.is_heading) if rows.is_heading.any() else objects
    return replace(objects, open_layouts=_layouts(objects, box, layout, request))


def _flags(rows: FieldRows, role: str) -> Flags:
    column = rows.numbers[role]
    rows.refuse((column != 0) & (column != 1) & ~rows.is_heading, f"`{role}` must be 0 or 1")
    return np.asarray(column == 1)


def _attribute(column: Floats | None) -> Iterator[object] | None:
    if column is None:
        return None
    return (int(value) if value.is_integer() else from_text(value) for value in column.tolist())


def _layouts(
    objects: Objects, box: BoxColumns, layout: RowLayout, request: Request
) -> tuple[tuple[BoxFormat, ...], tuple[BoxFormat, ...]]:
    """Those that pixels, and fractions, could be in."""
    choices = layout.open_layouts
    if box.layout == "xyxy" and not (choices or layout.is_stated) and len(objects):
        assert objects.boxes is not None
        # Other scripts write the tool's lines with a width and a height.
        choices = tuple(LAYOUTS) if misfit(objects.boxes, "xyxy", normalised=False) >= FAILS else ()
    if choices:
        return choices, choices
    if stated := box.layout or request.box_format:
        return (stated,), (stated,)
    return ("xywh",), ("xywh", "cxcywh")
