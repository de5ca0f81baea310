"""Joins two `COCO` objects' columns by the images and categories that an evaluation asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.data.columns import Classes, Images, Key, Marks, Objects, Scene
from apmeter.data.rows import moved_marks, new_places
from apmeter.data.validate import check_geometry, check_numbers, check_scores
from apmeter.engine.overlap.geometry import Geometry
from apmeter.engine.pairs import box_overlaps
from apmeter.errors import InputError
from apmeter.formats.request import Request
from apmeter.join.file_names import MISSING
from apmeter.join.image_index import ImageIndex
from apmeter.join.images import with_sizes_of
from apmeter.protocols.rules import Protocol
from apmeter.pycocotools.loading import annotations
from apmeter.pycocotools.loading.columns import (
    RESULTS,
    TRUTH,
    NumberedObjects,
    Record,
    TruthFile,
    gather_listing,
    gather_side,
)
from apmeter.pycocotools.loading.dicts import unindexed_annotations, untouched_source
from apmeter.pycocotools.params import ANY_CATEGORY, MASK_TYPES, Params, keys_of

NO_MARKS = Marks(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.uint8))


@dataclass(frozen=True, eq=False)
class Inputs:
    """Both sides as they were read, each with its own lists of images and categories."""

    truth: NumberedObjects
    results: NumberedObjects
    listing: Objects | None
    """The truth's images and what it says of them, where the rules need that."""

    def join(
        self, images: list[Key], categories: list[Key], pooled: bool = False
    ) -> tuple[Scene, NumberedObjects, NumberedObjects]:
        """The scene of these images and categories, in this order, and its two sides with their ids."""
        indices = ImageIndex(Images(images), ""), ImageIndex(Images(categories), "")

        def places(side: Objects) -> tuple[list[int], list[int]]:
            return indices[0].pair(side.images, "id")[0], indices[1].pair(Images(side.classes.ids), "id")[0]

        listed, marks = Images(images), None
        if self.listing is not None:
            listed = with_sizes_of(listed, self.listing.images, places(self.listing)[0])
            marks = moved_marks(self.listing.marks or NO_MARKS, *places(self.listing))
        truth, results = (
            _moved(side, listed, Classes(categories), *places(side.objects), pooled)
            for side in (self.truth, self.results)
        )
        return Scene(replace(truth.objects, marks=marks), results.objects), truth, results


def category_ids(params: Params, truth: Any) -> list[Any]:
    """The categories whose annotations count."""
    was_pooled = not params.useCats and list(params.catIds) == [ANY_CATEGORY]  # as `accumulate` leaves it
    return sorted(truth.getCatIds()) if was_pooled else list(params.catIds)


def read_inputs(truth: Any, results: Any, params: Params, protocol: Protocol) -> Inputs:
    categories = category_ids(params, truth)
    unwanted = set(keys_of(truth.getCatIds())) - set(keys_of(categories))
    read_as = "segm" if protocol.iou_type in MASK_TYPES else protocol.iou_type

    def read(coco: Any, request: Request) -> NumberedObjects:
        """From the source or, once the dicts are out, from them."""
        source = untouched_source(coco)
        try:
            if (
                source
                and isinstance(source, TruthFile) == request.is_truth
                and (side := source.side(read_as))
            ):
                return side
        except InputError:
            if not unwanted:  # or it may lie in a category that is left out
                raise
        # A batch finds its few images sooner in the index.
        if (whole := unindexed_annotations(coco)) and len(params.imgIds) >= len(coco.imgs) / 2:
            records: Sequence[Record] = whole
        else:
            records = annotations.of_images(coco, params.imgIds, categories if params.useCats else [])
        kept = annotations.without_categories(records, unwanted) if unwanted else list(records)
        return gather_side(kept, replace(request, iou_type=read_as))

    truth_side, side, listing = read(truth, TRUTH), read(results, RESULTS), None
    if read_as == "segm" or protocol.federated:
        if isinstance(source := untouched_source(truth), TruthFile):
            listing = source.listing
        else:
            images = (annotations.look_up(truth.imgs, key) for key in keys_of(params.imgIds))
            listing = gather_listing([image for image in images if image], categories)
    return Inputs(truth_side, side, listing)


def check(scene: Scene, iou_type: str) -> None:
    check_scores(scene.predictions)
    for side in (scene.truth, scene.predictions):
        check_geometry(side, iou_type)
        check_numbers(side, iou_type)


def overlap_table(geometry: Geometry, rows: Indices, truth_rows: Indices, is_crowd: Flags) -> Floats:
    """The overlap of each of these detections with each of these truth objects."""
    if geometry.measure is None:
        boxes, truth_boxes = geometry.predictions.boxes[rows], geometry.truth.boxes[truth_rows]
        return box_overlaps(boxes, truth_boxes, "xywh", 0.0, is_crowd[truth_rows])
    overlaps = geometry.measure(rows.repeat(len(truth_rows)), np.tile(truth_rows, len(rows)), is_crowd, 0.0)
    return overlaps.reshape(len(rows), len(truth_rows))


def _moved(
    side: NumberedObjects,
    images: Images,
    classes: Classes,
    image_places: list[int],
    class_places: list[int],
    pooled: bool,
) -> NumberedObjects:
    objects = side.objects
    image, label = new_places(image_places, objects.image), new_places(class_places, objects.label)
    objects = replace(objects, images=images, classes=classes, image=image, label=label)
    if not pooled and MISSING not in image_places and MISSING not in class_places:
        return NumberedObjects(objects, side.ids)
    rows = np.flatnonzero((image != MISSING) & (label != MISSING))
    if pooled:  # an image's annotations are pooled category by category, and that order breaks ties
        rows = rows[np.argsort(label[rows], kind="stable")]
    return NumberedObjects(objects.take(rows), side.ids[rows])
