"""Boxes under or keyed by their image, one file an image, parallel lists: whatever the nesting, a table."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from apmeter.base.phrases import examples, quoted
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import Key, Objects, as_key
from apmeter.data.layouts import LAYOUTS, PARTS
from apmeter.errors import InputError, Notice
from apmeter.formats.locate.serials import are_parts, refuse_gaps
from apmeter.formats.nested.documents import Documents, with_maps_found
from apmeter.formats.nested.flattening import Flattening
from apmeter.formats.nested.naming import Naming
from apmeter.formats.nested.sites import dotted, evident_order, find_site, name_fields
from apmeter.formats.nested.tools import BOX_MODES, VIA_SHAPE, KnownTool, tool_of
from apmeter.formats.nested.via import Regions
from apmeter.formats.request import Request
from apmeter.formats.table.cells import Cells
from apmeter.formats.table.chosen_columns import parse_columns
from apmeter.formats.table.others import combined
from apmeter.formats.table.reader import table_objects
from apmeter.formats.table.roles import OTHER
from apmeter.formats.table.sources import InputTable
from apmeter.formats.table.unstated import NO_CLASS, only_class
from apmeter.parsing.files import suffix_of
from apmeter.parsing.json.tree import Branch, JsonPath
from apmeter.parsing.keys import Keys, factorise
from apmeter.spelling import option

CLASS_LISTS = ("detection_categories", "categories", "id2label", "names", "class_names")
"""Members of a whole document that give each class number its name."""


def read_nested(source: object, request: Request) -> Objects:
    documents = Documents(source, request)

    def read(maps: set[JsonPath]) -> Objects:
        root = documents.tree(maps)
        branches = list(root.walk())
        try:
            return _objects(root, documents, request)
        finally:
            for branch in branches:  # Without cycles, the columns are freed before scoring begins.
                branch.members, branch.item, branch.keys = {}, None, None

    return with_maps_found(read, documents.name)


def _objects(root: Branch, documents: Documents, request: Request) -> Objects:
    source = documents.name
    site = find_site(root, source, request)
    is_open = not (request.is_truth or request.columns)
    if order := evident_order(site.holder, only_class(request) is not NO_CLASS) if is_open else None:
        name_fields(root, parse_columns(order.replace("box", "x,y,w,h"), "columns"), source)
        site = find_site(root, source, request)
    tool = tool_of(dotted(site.holder), [dotted(branch) for branch in root.walk()])
    regions = Regions(site.holder, source, request.wants("masks")) if tool.box == VIA_SHAPE else None
    naming, paths = Naming(site, tool, list(documents.files), source, request), list(documents.files.values())
    flattening = Flattening(site, naming, paths, request)
    table = flattening.table(source)
    if len(paths) > 1 and naming.image_depth and "video" not in request.named_columns:
        _refuse_mixed_files(table, flattening.places[0], paths, request)
    modes = naming.leaf(tool.layout_column) if tool.layout_column else None
    if modes and "box" in table.columns and not request.forced_layout:
        tool = tool._replace(layout=_one_layout(table, flattening.keys(modes), tool))
    if regions:
        regions.complete(table)
    objects = table_objects(table, request)
    objects = replace(
        objects, notices=objects.notices + (regions.notices if regions else ()) + flattening.notices
    )
    objects = _with_class_names(objects, root, table)
    if order:
        message = (
            f"By what they hold, the lists of {source} were read as {order}. To say otherwise, pass "
            f"{request.flag('columns')}."
        )
        notices, layouts = (*objects.notices, Notice("columns-inferred", message)), tuple(PARTS)
        return replace(objects, notices=notices, open_layouts=(layouts, layouts))
    has_corners = "right" in table.columns  # Such keys outrank what a tool of the same look would mean.
    return objects if has_corners else _in_its_layout(objects, tool, request)


def _refuse_mixed_files(table: InputTable, file: Any, paths: list[str], request: Request) -> None:
    """The files of a folder each hold an image, or are the parts of one set."""
    role = "image_id" if "image_id" in table.columns else "image"
    names, image = factorise(table.columns[role])
    count, pair = combined(image, file)
    first = np.zeros(count, np.intp)
    first[pair] = np.arange(len(pair))
    repeats = np.bincount(image[first])
    if repeats.max(initial=0) > 1 and OTHER + "video" not in table.columns:
        both = [paths[place] for place in file[first][image[first] == repeats.argmax()][:2]]
        raise InputError(
            f"{both[0]} and {both[1]} both hold the image {quoted(names[repeats.argmax()])}. Keep one, or "
            f"name each image after its file with {request.flag('columns', 'image=file')}.",
            "ambiguous-image",
        )
    if np.bincount(file[first]).max(initial=0) > 1:
        if not are_parts(paths):
            raise InputError(
                f"{table.source} is a folder, with {examples(paths)}, which hold several images each. Give "
                "one file, or a quoted pattern such as 'folder/*.json' to read them all as one set.",
                "unknown-format",
            )
        if not request.options.get("as_is") and request.options.get("images") is None:
            refuse_gaps(paths, False)


def _one_layout(table: InputTable, modes: Keys, tool: KnownTool) -> str:
    """Where the boxes differ in layout, they are all turned into corners."""
    boxes = Cells(table).lists("box", 4)
    layouts = [BOX_MODES.get(str(mode).rpartition(".")[2], "") for mode in modes.values]
    is_unknown = np.array([not layout for layout in [*layouts, ""]])[modes.codes]
    table.refuse(
        is_unknown & ~np.isnan(boxes).all(axis=1), f"its {tool.layout_column} is not one of {tool.name}'s"
    )
    if len(set(layouts)) < 2:
        return "".join(layouts[:1])
    is_sized = np.array([layout == "xywh" for layout in [*layouts, ""]])[modes.codes]
    table.columns["box"] = np.where(is_sized[:, None], to_xyxy(boxes, "xywh"), boxes)
    return "xyxy"


def _in_its_layout(objects: Objects, tool: KnownTool, request: Request) -> Objects:
    if not tool.layout or objects.boxes is None:
        return objects
    base, columns, _ = LAYOUTS[tool.layout]
    boxes, notices = objects.boxes, objects.notices
    if columns != sorted(columns) and not request.forced_layout:
        boxes = boxes.take(columns, axis=1)
    if tool.unit_is_unsure and request.normalised is None and not request.is_truth:
        message = (
            f"The {tool.box} of {objects.source} were read as the image's own pixels. Some models count from "
            f"0 to 1000 instead, Qwen3-VL among them: for those, pass {option('pred_scale', 1000)}."
        )
        notices += (Notice("unit-assumed", message),)
    if tool.scale is None or request.normalised is not None:
        return replace(objects, boxes=boxes, notices=notices, open_layouts=((base,), (base,)))
    boxes = boxes if tool.scale == 1 else boxes / tool.scale
    return replace(objects, boxes=boxes, box_format=base, normalised=True, open_layouts=None)


def _with_class_names(objects: Objects, root: Branch, table: InputTable) -> Objects:
    if objects.classes.names:
        return objects
    members = root.item.members if root.item is not None else {}
    lists = next((members[name].cells() for name in CLASS_LISTS if name in members), [])
    if suffix_of(table.source) == ".parquet":
        from apmeter.formats.nested.arrow import class_labels

        key = table.name("class_id" if "class_id" in table.columns else "class").rpartition(".")[2]
        lists = [dict(enumerate(class_labels(table.source).get(key, ())))]
    name_of: dict[Key, Any] = {}
    for number, name in chain.from_iterable(map(_numbered_names, lists)):
        if name_of.setdefault(as_key(number), name) != name:
            raise InputError(
                f"{table.source} gives the class number {quoted(number)} to both "
                f"{quoted(name_of[as_key(number)])} and {quoted(name)}. Give each class its own number.",
                "ambiguous-class",
            )
    names = [name if isinstance(name := name_of.get(key), str) else "" for key in objects.classes.ids]
    return replace(objects, classes=replace(objects.classes, names=names)) if any(names) else objects


def _numbered_names(listed: Any) -> Iterable[tuple[Any, Any]]:
    """A bare list of names doesn't say whether it counts from 0 or from 1."""
    if isinstance(listed, Mapping):
        return listed.items()
    records = listed if isinstance(listed, list) else []
    return [(each["id"], each.get("name")) for each in records if isinstance(each, Mapping) and "id" in each]
