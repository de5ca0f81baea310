"""The truth or the results as columns, read from a file's bytes or from dicts."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from apmeter.base.parallel import thread_count
from apmeter.data.columns import Objects
from apmeter.errors import InputError
from apmeter.formats.coco.reader import annotation_id_notices, to_objects
from apmeter.formats.coco.sections import IMAGE_FIELDS, Sections, annotation_fields, stream_sections
from apmeter.formats.request import Request
from apmeter.parsing.json.dict_records import DictColumns
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.pycocotools.loading.kept_file import KeptFile

Record: TypeAlias = dict[str, Any]
Ids: TypeAlias = NDArray[Any]

TRUTH, RESULTS = Request("truth"), Request("predictions")
LISTED_FIELDS = [field for field in IMAGE_FIELDS if field.name != "file_name"]
"""Images pair by id here, so their names are left unread."""


class NumberedObjects(NamedTuple):
    objects: Objects
    ids: Ids
    """Each row's annotation id. Only `evalImgs` shows them."""


def read_sections(file: KeptFile, request: Request) -> Sections:
    wanted = {"annotations": _fields(request), "images": LISTED_FIELDS}
    return stream_sections(file.stream(), wanted, thread_count())


def parsed(file: KeptFile) -> Any:
    try:
        return json.loads(file.text())
    except (ValueError, RecursionError) as error:
        read_sections(file, TRUTH)  # it words the usual faults better
        raise InputError(f"{file.name} isn't valid JSON: {error}.", "malformed-file") from None


def _fields(request: Request) -> list[Field]:
    return [
        field
        for field in annotation_fields(request)
        if field.name not in ("file_name", "ignore", "difficult")
    ]


def objects_of(sections: Sections, request: Request) -> Objects:
    """Every annotation, whether or not its image and category are listed."""
    return to_objects(Sections(sections.source, sections.annotations), request)


def listing_of(sections: Sections) -> Objects:
    """The images' sizes and LVIS's lists of categories, without the annotations."""
    return to_objects(sections._replace(annotations=DictColumns([], [], sections.source)), TRUTH)


def gather_listing(images: Sequence[Record], category_ids: Sequence[Any]) -> Objects:
    listed = DictColumns(images, LISTED_FIELDS, "cocoGt, images")
    return listing_of(Sections("cocoGt", listed, listed, [{"id": key} for key in category_ids]))


def _gather_sections(records: list[Record], request: Request, *more: Field) -> Sections:
    name = "cocoGt" if request.is_truth else "cocoDt"
    return Sections(name, DictColumns(records, [*_fields(request), *more], f"{name},"))


def gather_objects(records: list[Record], request: Request) -> Objects:
    return to_objects(_gather_sections(records, request), request)


def gather_side(records: list[Record], request: Request) -> NumberedObjects:
    """Annotations as a `COCO` holds them: a detection has an id, and its own "area" decides its size."""
    more = [] if request.is_truth else [Field("id", FieldKind.NUMBER_IF_ANY), Field("area", FieldKind.NUMBER)]
    sections = _gather_sections(records, request, *more)
    if (ids := _whole_ids(sections)) is None:
        ids = np.fromiter((record.get("id") for record in records), object, len(records))
    objects = to_objects(sections, request)
    if not request.is_truth:
        notices = annotation_id_notices(sections.source, sections.annotations.numbers("id"))
        objects = replace(objects, notices=tuple(notices))
    return NumberedObjects(objects, ids)


def _whole_ids(sections: Sections) -> Ids | None:
    """The annotation ids, if each is a whole number that a float holds exactly."""
    ids = sections.annotations.numbers("id")
    if ids is None or not ((np.abs(ids) < 2**53) & (ids == np.rint(ids))).all():
        return None
    return ids.astype(np.int64)


class TruthHeader(NamedTuple):
    """The parts of the truth that results repeat."""

    info: Any
    images: list[Record]
    categories: list[Record]

    @classmethod
    def of(cls, dataset: Record) -> "TruthHeader":
        return cls(
            dataset.get("info", {}), list(dataset.get("images", [])), list(dataset.get("categories", []))
        )


class TruthFile:
    """An annotation file that was read straight into columns. Raises InputError if it doesn't fit them."""

    def __init__(self, file: KeptFile) -> None:
        sections = read_sections(file, TRUTH)
        image_ids = sections.images.keys("id") if sections.images else None
        ids = _whole_ids(sections)
        if image_ids is None or sections.categories is None or ids is None:
            raise InputError(f"{file.name} lacks images, categories or plain annotation ids.")
        self.file = file
        self.image_ids = list(dict.fromkeys(image_ids.values))
        self.categories: list[Record] = sections.categories
        self.listing = listing_of(sections)
        self._ids = ids
        self._objects = {"bbox": objects_of(sections, TRUTH)}

    def side(self, iou_type: str) -> NumberedObjects:
        if iou_type not in self._objects:
            request = replace(TRUTH, iou_type=iou_type)
            self._objects[iou_type] = objects_of(read_sections(self.file, request), request)
        return NumberedObjects(self._objects[iou_type], self._ids)

    def dataset(self) -> Record:
        # The categories were handed out already, and may have been edited.
        return {**parsed(self.file), "categories": self.categories}

    @cached_property
    def catalogue(self) -> TruthHeader:
        return TruthHeader.of(self.dataset())
