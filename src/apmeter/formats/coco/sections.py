"""Reads the parts of COCO JSON that a run needs into raw columns, from a file or from dicts."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from apmeter.base.arrays import Records
from apmeter.base.phrases import examples, quoted
from apmeter.data.attributes import records
from apmeter.data.columns import Mark
from apmeter.errors import InputError
from apmeter.formats.request import Request
from apmeter.parsing.files import read_json, suffix_of
from apmeter.parsing.json.columns import Columns
from apmeter.parsing.json.dict_records import DictColumns
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.json.records import read_records
from apmeter.parsing.json.stream import JsonStream, open_json

RecordColumns: TypeAlias = Columns | DictColumns

CLASS_LISTS = {"neg_category_ids": Mark.VERIFIED, "not_exhaustive_category_ids": Mark.INCOMPLETE}
IMAGE_FIELDS = [
    Field("id", FieldKind.KEY, required=True),
    Field("file_name", FieldKind.KEY),
    Field("width", FieldKind.NUMBER),
    Field("height", FieldKind.NUMBER),
    *(Field(name, FieldKind.LIST) for name in CLASS_LISTS),
]


class Sections(NamedTuple):
    """The parts of a COCO file that matter. A result list has only annotations."""

    source: str
    annotations: RecordColumns
    images: RecordColumns | None = None
    categories: Any = None
    attributes: tuple[Records | None, Records | None] = (None, None)
    """Of the annotations, and of the images."""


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
        fields += [Field(name, FieldKind.FLAG) for name in ("iscrowd", "ignore", "difficult")]
    else:
        fields += [Field("score", FieldKind.NUMBER), Field("file_name", FieldKind.KEY)]
    shapes = {
        "segmentation": [Field("segmentation", FieldKind.MASK)],
        "keypoints": [
            Field("keypoints", FieldKind.POINTS, 3 if request.is_truth else 2),
            Field("num_keypoints", FieldKind.NUMBER),
        ],
        "poly": [Field("poly", FieldKind.VECTOR, 8)],
    }
    return fields + shapes.get(request.shape.field, [])


def read_sections(path: Any, request: Request) -> Sections:
    if request.attributes:  # Their values may be of any type.
        return gather_sections(read_json(path), request, path)
    fields = {"annotations": annotation_fields(request), "images": IMAGE_FIELDS}
    with open_json(path) as stream:
        return stream_sections(stream, fields, request.threads)


def stream_sections(stream: JsonStream, fields: dict[str, list[Field]], threads: int) -> Sections:
    """Read a whole stream, with the fields wanted of its "annotations" and its "images"."""
    name, is_lines = stream.name, suffix_of(stream.name) in (".jsonl", ".ndjson")
    if not is_lines and not stream.peek():
        raise InputError(f"{name} is empty. For no objects at all, write [].", "truncated-file")
    found: dict[str, Any] = {}
    if is_lines or stream.peek() == b"[":
        found["annotations"] = read_records(stream, fields["annotations"], threads, lines=is_lines)
    else:
        for key in stream.members():
            if key in fields and stream.peek() == b"[":
                found[key] = read_records(stream, fields[key], threads, section=key)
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
    if not isinstance(source, Mapping):
        return Sections(
            name,
            DictColumns(source, annotation_fields(request), f"{name},"),
            attributes=(_attributes(source, request), None),
        )
    if not isinstance(source.get("annotations"), Iterable):
        raise _no_annotations(name, source)
    annotations = DictColumns(source["annotations"], annotation_fields(request), f"{name}, annotations")
    images = source.get("images")
    listed = DictColumns(images, IMAGE_FIELDS, f"{name}, images") if isinstance(images, Iterable) else None
    attributes = _attributes(source["annotations"], request), _attributes(images, request) if listed else None
    return Sections(name, annotations, listed, source.get("categories"), attributes)


def _attributes(items: Any, request: Request) -> Records | None:
    """CVAT keeps them under "attributes"."""
    rows = [{**(item.get("attributes") or {}), **item} for item in items] if request.attributes else []
    return records(request.attributes, len(rows), lambda name: (row.get(name) for row in rows))


def _no_annotations(name: str, keys: Iterable[str]) -> InputError:
    return InputError(
        f'{name} has no "annotations" list; its keys are {examples(keys, 8)}. COCO JSON is an object with '
        '"images", "annotations" and "categories", or a list of results. '
        "If it has a record a line, name it .jsonl.",
        "malformed-file",
    )
