"""What `loadRes` was given, kept as it came until its dicts are asked for."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

import numpy as np

from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Images, Objects
from apmeter.data.masks.column import MaskKind
from apmeter.errors import InputError
from apmeter.join.image_index import ImageIndex
from apmeter.pycocotools import mask
from apmeter.pycocotools.loading.annotations import to_rle
from apmeter.pycocotools.loading.columns import (
    RESULTS,
    NumberedObjects,
    Record,
    TruthFile,
    TruthHeader,
    gather_objects,
    objects_of,
    parsed,
    read_sections,
)
from apmeter.pycocotools.loading.kept_file import KeptFile
from apmeter.pycocotools.params import keys_of

SHAPES = {"bbox": "bbox", "segmentation": "segm", "keypoints": "keypoints"}
"""The keys that a result's area may come from, by preference, and the IoU type of each."""


class ResultsError(InputError, AssertionError):
    """Callers catch an AssertionError here, since that is what pycocotools raises."""


@dataclass(eq=False)
class Results:
    """A file's bytes or the caller's dicts, which are never changed."""

    given: KeptFile | list[Record]
    truth: TruthFile | TruthHeader
    first: Record = field(init=False)
    """As in pycocotools, the first record says what kind of results they all are."""
    _read: dict[str, Objects] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.first = _first_record(self.given)

    def image_ids(self) -> set[Any]:
        if isinstance(self.given, KeptFile):
            richest = [iou_type for key, iou_type in SHAPES.items() if _has(self.first, key)] or ["bbox"]
            try:
                self._read = dict.fromkeys(richest[:1] + richest[-1:], self._objects(richest[-1]))
                return set(self._read[richest[-1]].images.ids)
            except InputError:  # captions, say, or rotated boxes
                self.given = parsed(self.given)
        try:
            return set(map(itemgetter("image_id"), self.records()))
        except (KeyError, TypeError):
            raise InputError('Each result must be a dict with an "image_id".', "missing-field") from None

    def records(self) -> list[Record]:
        records: list[Record] = parsed(self.given) if isinstance(self.given, KeptFile) else self.given
        return records

    def side(self, iou_type: str) -> NumberedObjects | None:
        """The columns, or None if some shapes must first be derived from others."""
        area_from = SHAPES.get(_area_key(self.first))
        if area_from not in ("bbox", iou_type):
            return None
        objects = self._objects(iou_type)
        if iou_type == "segm" and (objects.masks is None or (objects.masks.kind == MaskKind.ABSENT).any()):
            return None
        ids = np.arange(1, len(objects) + 1, dtype=np.int32)
        return NumberedObjects(objects if area_from == "bbox" else replace(objects, boxes=None), ids)

    def _objects(self, iou_type: str) -> Objects:
        request = replace(RESULTS, iou_type=iou_type)
        if not isinstance(self.given, KeptFile):
            return gather_objects(self.given, request)  # each time, since the caller may edit the dicts
        if iou_type not in self._read:
            self._read[iou_type] = objects_of(read_sections(self.given, request), request)
        return self._read[iou_type]

    def catalogue(self) -> TruthHeader:
        return self.truth if isinstance(self.truth, TruthHeader) else self.truth.catalogue

    def dataset(self) -> Record:
        """The results with ids, areas and the other keys that pycocotools adds."""
        info, images, categories = self.catalogue()
        records = [{**record, "id": number} for number, record in enumerate(self.records(), 1)]
        if "caption" in self.first:
            described = {record["image_id"] for record in records}
            images = [image for image in images if image["id"] in described]
            return {"info": deepcopy(info), "images": images, "annotations": records}
        key, image_of = _area_key(self.first), {image["id"]: image for image in images}
        for record in records if key else ():
            if not _has(record, key) and key != "segmentation":
                raise InputError(f'Result {record["id"]} has no "{key}", as the first has.', "missing-field")
            if key == "bbox":
                _complete_box(record)
            elif key == "segmentation":
                _complete_mask(record, to_rle(record, image_of))
            else:
                _complete_pose(record)
        return {
            "info": deepcopy(info),
            "images": images,
            "categories": deepcopy(categories),
            "annotations": records,
        }

    def pair_by_name(self, ids: set[Any]) -> None:
        """Take the results' image ids for file names or stems, and put the truth's ids in their place."""
        images, given = self.catalogue().images, list(ids)
        known = Images(
            keys_of(image["id"] for image in images), [str(image.get("file_name", "")) for image in images]
        )
        others = Images(keys_of(given))
        places, _ = ImageIndex(known, "cocoGt").pair(others)
        if unknown := [key for key, place in zip(others.ids, places, strict=True) if place < 0]:
            raise ResultsError(
                f"Results do not correspond to current coco set: it lacks {counted(len(unknown), 'image')} "
                f"({examples(unknown)}), and has {examples(known.ids)}. Check that they are of one split.",
                "unknown-images",
            )
        id_of = {key: images[place]["id"] for key, place in zip(keys_of(given), places, strict=True)}
        records = self.records()
        keys = keys_of(record["image_id"] for record in records)
        self.given = [{**record, "image_id": id_of[key]} for record, key in zip(records, keys, strict=True)]


def _first_record(given: KeptFile | list[Record]) -> Record:
    first: object = None
    if isinstance(given, list):
        first = given[0] if given else {}
    elif (stream := given.stream()).peek() in (b"[", b""):
        stream.take(b"[")
        first = {} if stream.peek() == b"]" else stream.value()
    if not isinstance(first, Mapping):
        raise ResultsError(
            'Results must be a list of dicts. Of a data set, pass its "annotations".', "malformed-file"
        )
    return dict(first)


def _has(record: Record, key: str) -> bool:
    return record.get(key) is not None and len(record[key]) > 0


def _area_key(first: Record) -> str:
    return next(
        (key for key in SHAPES if _has(first, key)), "segmentation" if "segmentation" in first else ""
    )


def _complete_box(record: Record) -> None:
    box = record["bbox"]
    left, top, width, height = (box.tolist() if hasattr(box, "tolist") else box)[:4]
    if type(width) not in (float, int):  # half precision would overflow
        left, top, width, height = float(left), float(top), float(width), float(height)
    record.setdefault("segmentation", [mask.outline((left, top, width, height))])
    record["area"], record["iscrowd"] = width * height, 0


def _complete_mask(record: Record, rle: Record) -> None:
    record["area"], record["iscrowd"] = mask.area(rle), 0
    if not _has(record, "bbox"):
        record["bbox"] = mask.toBbox(rle)


def _complete_pose(record: Record) -> None:
    points = np.asarray(record["keypoints"], np.float64).reshape(-1, 3)[:, :2]
    corner = points.min(axis=0)
    width, height = points.max(axis=0) - corner
    record["area"], record["bbox"] = width * height, [*corner, width, height]
