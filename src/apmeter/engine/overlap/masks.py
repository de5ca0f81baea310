"""Overlap of masks: polygons and RLEs, compared run by run, whole or by their boundaries."""

from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.geometries import BOUNDARY_RATIO
from apmeter.base.parallel import parallel_map, spans
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import Objects, Scene
from apmeter.data.masks.column import (
    LONGEST_SIDE,
    SIDE_LIMIT,
    MaskKind,
    Masks,
    absent_masks,
    concatenate_masks,
    from_polygons,
)
from apmeter.data.masks.flips_kernel import FAULTS
from apmeter.engine.overlap.geometry import (
    Extents,
    Geometry,
    box_areas,
    box_corners,
    first_known,
    refuse,
    require_pixels,
)
from apmeter.engine.overlap.masks_kernel import MaskColumn, measure_pairs
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

SURVEY_ROWS = 4096


def boundary_geometry(scene: Scene, protocol: Protocol, threads: int) -> Geometry:
    """Overlap is the smaller of the masks' IoU and their boundaries'. With a region it is the masks' own."""
    return mask_geometry(scene, protocol, threads, protocol.boundary_ratio or BOUNDARY_RATIO)


def mask_geometry(scene: Scene, protocol: Protocol, threads: int, boundary_ratio: float = 0.0) -> Geometry:
    """Check both sides' masks, and bound them. Pixels are compared only when pairs are measured."""
    truth, predictions = (
        replace(side, masks=_with_boxes_drawn(side, _present_masks(side, is_truth, protocol.iou_type)))
        for side, is_truth in ((scene.truth, True), (scene.predictions, False))
    )
    image_sizes = _image_sizes(truth, predictions)
    if boundary_ratio:
        _require_sizes(truth, predictions, image_sizes)
    unstated = np.ones(len(truth), bool) if truth.area is None else np.isnan(truth.area)
    truth_column, truth_boxes, truth_areas = _survey(truth, image_sizes, unstated, threads)
    column, boxes, areas = _survey(predictions, image_sizes, np.ones(len(predictions), bool), threads)

    def measure(prediction_rows: Indices, truth_rows: Indices, is_region: Flags, floor: float) -> Floats:
        overlaps = np.zeros(len(truth_rows))
        # By truth row within each image, whose predictions are near each other in memory.
        order = np.argsort(truth.image[truth_rows].astype(np.int64) << 32 | truth_rows)
        measure_pairs(
            column,
            truth_column,
            prediction_rows,
            truth_rows,
            order.astype(np.int64, copy=False),
            is_region.view(np.uint8),
            floor,
            boundary_ratio,
            overlaps,
        )
        return overlaps

    return Geometry(
        Extents(truth_boxes, "xyxy", first_known(truth.area, truth_areas)),
        Extents(boxes, "xyxy", first_known(box_areas(predictions), areas)),
        measure,
    )


def _masks(objects: Objects) -> Masks:
    return absent_masks(len(objects)) if objects.masks is None else objects.masks


def _present_masks(objects: Objects, is_truth: bool, iou_type: str) -> Masks:
    masks = _masks(objects)
    missing = masks.kind == MaskKind.ABSENT
    # Labelling tools write [] for an object that has only a box. From a model, it is an empty mask.
    no_parts = (masks.kind == MaskKind.POLYGONS) & (masks.span[:, 0] == masks.span[:, 1])
    if no_parts.any() and (is_truth or no_parts.all()) and (areas := box_areas(objects)) is not None:
        missing |= no_parts & (first_known(objects.area, areas) > 0)
    refuse(
        objects,
        missing,
        f"there is no mask, and {option('iou_type', iou_type)} compares masks. Add a segmentation, or use "
        f"{option('iou_type', 'bbox')}",
        "missing-geometry",
    )
    require_pixels(objects, "masks")
    return masks


def _with_boxes_drawn(objects: Objects, masks: Masks) -> Masks:
    """Where a whole mask is four numbers that repeat the row's box, make it that rectangle."""
    is_short = np.diff(masks.part_offsets) == 4
    if objects.boxes is None or not is_short.any():
        return masks
    rows = np.flatnonzero((masks.kind == MaskKind.POLYGONS) & (masks.span[:, 1] - masks.span[:, 0] == 1))
    rows = rows[is_short[masks.span[rows, 0]]]
    numbers = masks.numbers[masks.part_offsets[masks.span[rows, 0], None] + np.arange(4)]
    rows = rows[(numbers == objects.boxes[rows]).all(axis=1)]
    if not len(rows):
        return masks
    corners = box_corners(to_xyxy(objects.boxes[rows], objects.box_format))
    chosen = np.arange(len(masks))
    chosen[rows] = len(masks) + np.arange(len(rows))
    return concatenate_masks([masks, from_polygons(corners, np.arange(len(rows) + 1) * 8)])[chosen]


def _image_sizes(truth: Objects, predictions: Objects) -> Indices:
    """Each image's height and width: as stated, or as its first RLE says, or else the largest allowed."""
    stated = truth.images.sizes
    sizes = np.full((len(truth.images), 2), np.nan) if stated is None else np.floor(stated[:, ::-1])
    unknown = ~(sizes.min(axis=1) > 0)
    if unknown.any():
        sizes[unknown] = LONGEST_SIDE
        for objects in (predictions, truth):
            masks = _masks(objects)
            rows = np.flatnonzero(unknown[objects.image] & (masks.kind != MaskKind.POLYGONS))
            images, first = np.unique(objects.image[rows], return_index=True)
            sizes[images] = masks.size[rows[first]]
    too_large = (sizes.min(axis=1) < 0) | (sizes.max(axis=1) > LONGEST_SIDE)
    if too_large.any():
        for objects in (truth, predictions):
            refuse(objects, too_large[objects.image], SIDE_LIMIT, "too-large")
        sizes[too_large] = 0
    return np.ascontiguousarray(sizes, np.int32)


def _require_sizes(truth: Objects, predictions: Objects, image_sizes: Indices) -> None:
    unsized = (image_sizes == LONGEST_SIDE).all(axis=1)
    refuse(
        predictions,
        unsized[predictions.image] & np.isin(predictions.image, truth.image[unsized[truth.image]]),
        "its image's size isn't given, and the width of a boundary depends on it. Give the images' sizes "
        f"with {option('image_sizes')}",
        "need-image-sizes",
    )


def _survey(
    objects: Objects, image_sizes: Indices, needs_area: Flags, threads: int
) -> tuple[MaskColumn, Floats, Floats]:
    """Check every mask. Gives the column to measure with, boxes that contain the masks, and their areas."""
    masks = _masks(objects)
    sizes = image_sizes.take(objects.image, axis=0)
    differs = sizes != masks.size
    misfit = (differs[:, 0] | differs[:, 1]) & (masks.kind != MaskKind.POLYGONS)
    if misfit.any():
        (height, width), (image_height, image_width) = masks.size[misfit.argmax()], sizes[misfit.argmax()]
        refuse(
            objects,
            misfit,
            f"the mask is {width} wide and {height} high, but its image is {image_width} wide and "
            f"{image_height} high. Resize masks to their images; an RLE's size is [height, width]",
            "mask-size",
        )
    boxes, areas = np.empty((len(objects), 4)), np.empty(len(objects))
    column = MaskColumn(masks, sizes, boxes, areas)

    def survey(span: tuple[int, int]) -> None:
        if bad := column.survey(*span, needs_area.view(np.uint8)):
            raise InputError(f"{objects.describe(bad[0])}: {FAULTS[bad[1]]}.", "bad-mask")

    parallel_map(survey, spans(len(objects), SURVEY_ROWS), threads)
    return column, boxes, areas
