"""Reads the parts of COCO JSON that a run needs into raw columns, from a file or from dicts."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from apmeter.base.arrays import Floats, Records
from apmeter.base.phrases import examples, quoted
from apmeter.data.attributes import records
from apmeter.data.columns import Mark
from apmeter.errors import InputError
from apmeter.formats.request import Request
from apmeter.parsing.files import is_pipe, read_json, suffix_of
from apmeter.parsing.json.columns import Columns
from apmeter.parsing.json.dict_records import DictColumns
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.json.records import read_records
from apmeter.parsing.json.stream import JsonStream, open_json
from apmeter.parsing.keys import Keys
from apmeter.spelling import option

RecordColumns: TypeAlias = Columns | DictColumns

CLASS_LISTS = {"neg_category_ids": Mark.VERIFIED, "not_exhaustive_category_ids": Mark.INCOMPLETE}
IMAGE_FIELDS = [
    Field("id", FieldKind.KEY, required=True),
    Field("file_name", FieldKind.KEY),
    Field("im_name", FieldKind.KEY),  # CityPersons' word for it
    Field("width", FieldKind.NUMBER),
    Field("height", FieldKind.NUMBER),
    *(Field(name, FieldKind.LIST) for name in CLASS_LISTS),
]
ANY_CORNERS = Field("poly", FieldKind.LIST)
"""For a box run, where the first record has it. Other files don't pay for it."""
HAS_CORNERS = re.compile(rb'"poly"\s*+:\s*+\[([-+.\deE\s]++,){7}[-+.\deE\s]++\]')
HEAD_SIZE = 2048
COCO_START = re.compile(
    rb'\A\[\s*\]\s*\Z|"licenses"|"supercategory"|"images"\s*:\s*\[\s*\{[^{}\[]*"id"\s*:[^{}\[]*\}'
    rb'|(\A\[?|"annotations"\s*:\s*\[)\s*\{(?=[^{}]*"image_id")(?=[^{}]*"category_id"\s*:\s*+[^\[])'
)
MOST_KEPT = 40


class Sections(NamedTuple):
    """The parts of a COCO file that matter. A result list has only annotations."""

    source: str
    annotations: RecordColumns
    images: RecordColumns | None = None
    categories: Any = None
    attributes: tuple[Records | None, Records | None] = (None, None)
    """Of the annotations, and of the images."""
    corners: Floats | None = None
    """Where some oriented boxes are given otherwise than as "poly"."""


def is_plainly_coco(source: object, head: bytes) -> bool:
    """A quick look, which spares most COCO files the search for nested boxes."""
    if isinstance(source, Mapping):
        return "annotations" in source and ("images" in source or "categories" in source)
    if isinstance(source, list | tuple):
        return not source or (isinstance(source[0], Mapping) and "category_id" in source[0])
    return not head or bool(COCO_START.search(head))


def annotation_fields(request: Request) -> list[Field]:
    """What a run needs of each annotation. The rest is only checked for syntax."""
    fields = [
        Field("image_id", FieldKind.KEY),
        Field("category_id", FieldKind.KEY, required=not request.options.get("class_agnostic")),
        Field("bbox", FieldKind.VECTOR, 4),
    ]
    if request.is_truth:
        fields += [
            Field("score", FieldKind.NUMBER_IF_ANY),
            Field("id", FieldKind.NUMBER_IF_ANY),
            Field("area", FieldKind.NUMBER),
        ]
        fields += [Field(name, FieldKind.FLAG) for name in ("iscrowd", "is_crowd", "ignore", "difficult")]
    else:
        fields += [Field("score", FieldKind.NUMBER), Field("file_name", FieldKind.KEY)]
    points = Field("keypoints", FieldKind.POINTS, 3 if request.is_truth else 2)
    shapes = {
        "segmentation": [Field("segmentation", FieldKind.MASK)],
        "keypoints": [
            Field("keypoints", FieldKind.LIST) if points_without_visibility(request) else points,
            Field("num_keypoints", FieldKind.NUMBER),
        ],
        "poly": [Field("poly", FieldKind.VECTOR, 8)],
    }
    if request.wants("cuboids"):
        fields += [Field("bbox_3d", FieldKind.VECTOR, 7), Field("alpha", FieldKind.NUMBER)]
    return fields + shapes.get(request.shape.field, [])


def points_without_visibility(request: Request) -> int:
    """The truth's number of keypoints, if it gives each two numbers: a model trained on it does too."""
    truth = request.truth
    return 0 if truth is None or truth.keypoints is None or truth.has_visibility else truth.keypoints.shape[1]


def read_sections(path: Any, request: Request) -> Sections:
    fields = {"annotations": annotation_fields(request), "images": IMAGE_FIELDS}
    names = request.attributes
    kept = [Field(name, FieldKind.ANY) for name in dict.fromkeys([*names, "attributes"] if names else ())]
    # The compiled reader gives a field one kind, and matches its name as plain bytes.
    taken = {field.name for each in fields.values() for field in each} | {ANY_CORNERS.name}
    can_stream = len(kept) <= MOST_KEPT and taken.isdisjoint(names) and all(map(str.isascii, names))
    # A rotation may be anywhere. A pipe can be read only once.
    if can_stream and not (request.wants("corners") and is_pipe(path)):
        fields = {section: own + kept for section, own in fields.items()}
        with open_json(path) as stream:
            sections = stream_sections(stream, fields, request.threads, request.shape.is_box)
        if not request.wants("corners") or all_have_corners(sections.annotations):
            found = (
                _streamed_attributes(sections.annotations, names),
                _streamed_attributes(sections.images, names),
            )
            return sections._replace(attributes=found)
    return gather_sections(read_json(path), request, os.fspath(path))


def _streamed_attributes(columns: RecordColumns | None, names: Sequence[str]) -> Records | None:
    """CVAT keeps them under "attributes"."""
    if columns is None or not names:
        return None

    def spread(keys: Keys | None, value_of: Callable[[Any], Any]) -> Any:
        values = [*map(value_of, keys.values if keys else ()), None]  # The code -1 finds the last.
        return np.fromiter(values, object)[keys.codes if keys else np.full(columns.count, -1)]

    nested = columns.keys("attributes")

    def values(name: str) -> Any:
        column = spread(nested, lambda each: each.get(name) if isinstance(each, dict) else None)
        own = columns.keys(name)
        return np.where(own.codes >= 0, spread(own, lambda each: each), column) if own else column

    return records(names, columns.count, values)


def all_have_corners(annotations: RecordColumns) -> bool:
    corners = annotations.vectors("poly")
    return corners is not None and not np.isnan(corners[:, 0]).any()


def _with_any_corners(stream: JsonStream, fields: list[Field]) -> list[Field]:
    """With "poly" if the records that come next have it, as those of Ultralytics' oriented boxes do."""
    room = memoryview(bytearray(HEAD_SIZE))
    head = room[: stream.read_into(room)].tobytes()
    stream.put_back(head)
    return [*fields, ANY_CORNERS] if HAS_CORNERS.search(head) else fields


def stream_sections(
    stream: JsonStream, fields: dict[str, list[Field]], threads: int, any_corners: bool = False
) -> Sections:
    """Read a whole stream, with the fields wanted of its "annotations" and its "images"."""
    name, is_lines = stream.name, suffix_of(stream.name) in (".jsonl", ".ndjson")
    if not is_lines and not stream.peek():
        raise InputError(f"{name} is empty. For no objects at all, write [].", "truncated-file")
    found: dict[str, Any] = {}

    def wanted(key: str) -> list[Field]:
        return _with_any_corners(stream, fields[key]) if any_corners and key == "annotations" else fields[key]

    if is_lines or stream.peek() == b"[":
        found["annotations"] = read_records(stream, wanted("annotations"), threads, lines=is_lines)
    else:
        for key in stream.members():
            if key in fields and stream.peek() == b"[":
                found[key] = read_records(stream, wanted(key), threads, section=key)
            elif key == "categories":
                found[key] = stream.value()
            else:
                stream.raw_value()
                found[key] = None
    if found.get("annotations") is None:
        raise _no_annotations(name, found)
    stream.take(b"")
    return Sections(name, found["annotations"], found.get("images"), found.get("categories"))


def gather_sections(source: Any, request: Request, name: str = "") -> Sections:
    name = name or f"the {request.side} in memory"
    source = getattr(source, "dataset", source)  # a COCO object of pycocotools or its kin
    if not isinstance(source, Iterable):
        raise InputError(
            f"Can't read {quoted(source)} as {request.side}. Pass a path, a dict or a list.", "bad-input"
        )
    is_data_set = isinstance(source, Mapping)
    whole: Any = source if is_data_set else {"annotations": source}
    if not isinstance(items := whole.get("annotations"), Iterable):
        raise _no_annotations(name, whole)
    items = items if type(items) is list else list(items)
    fields = annotation_fields(request)
    poly = items[0].get("poly") if request.shape.is_box and items and isinstance(items[0], Mapping) else None
    if isinstance(poly, list) and len(poly) == 8 and isinstance(poly[0], int | float):
        fields.append(ANY_CORNERS)
    annotations = DictColumns(items, fields, f"{name},{' annotations' * is_data_set}")
    images = whole.get("images")
    listed = DictColumns(images, IMAGE_FIELDS, f"{name}, images") if isinstance(images, Iterable) else None
    attributes = _attributes(items, request), _attributes(images, request) if listed else None
    corners = None
    if request.wants("corners") and not all_have_corners(annotations):
        from apmeter.formats.coco.oriented import corners_of

        corners = corners_of(items, request, name)
    return Sections(name, annotations, listed, whole.get("categories"), attributes, corners)


def _attributes(items: Any, request: Request) -> Records | None:
    """CVAT keeps them under "attributes"."""
    rows = [{**(item.get("attributes") or {}), **item} for item in items] if request.attributes else []
    return records(request.attributes, len(rows), lambda name: (row.get(name) for row in rows))


def _no_annotations(name: str, keys: Iterable[str]) -> InputError:
    return InputError(
        f'{name} has no "annotations" list; its keys are {examples(keys, 8)}. COCO JSON is an object with '
        '"images", "annotations" and "categories", or a list of results. '
        "If it has a record a line, name it .jsonl. "
        f"For JSON of another shape, say where the boxes are with {option('columns', 'box=NAME')}.",
        "malformed-file",
    )
