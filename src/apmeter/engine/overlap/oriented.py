"""Overlap of oriented boxes, or of any quadrilaterals whose sides don't cross."""

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.parallel import parallel_map, spans
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import Objects, Scene
from apmeter.engine.overlap.geometry import Extents, Geometry, Measure, box_corners, first_known, refuse
from apmeter.engine.overlap.oriented_kernel import SELF_CROSSING, Clipper, Quadrilaterals, survey
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

SURVEY_ROWS = 32768
FARTHEST_CORNER = 1e15


def oriented_geometry(scene: Scene, protocol: Protocol, threads: int) -> Geometry:
    """Check both sides' corners, and bound them. A row that has only a box is that upright rectangle."""
    require_corners(scene)
    truth, truth_boxes, truth_areas = surveyed(scene.truth, corners_of(scene.truth), threads)
    predictions, boxes, areas = surveyed(scene.predictions, corners_of(scene.predictions), threads)
    return Geometry(
        Extents(truth_boxes, "xyxy", first_known(scene.truth.area, truth_areas)),
        Extents(boxes, "xyxy", areas),
        clipping(truth, predictions),
    )


def clipping(truth: Quadrilaterals, predictions: Quadrilaterals) -> Measure:
    def measure(prediction_rows: Indices, truth_rows: Indices, is_region: Flags, floor: float) -> Floats:
        overlaps = np.zeros(len(truth_rows))
        Clipper(predictions, truth).measure(
            prediction_rows, truth_rows, is_region.view(np.uint8), floor, overlaps
        )
        return overlaps

    return measure


def require_corners(scene: Scene) -> None:
    sides = (scene.truth, scene.predictions)
    if all(len(side) and side.corners is None for side in sides):
        raise InputError(
            f"Neither {sides[0].source} nor {sides[1].source} has oriented boxes, and "
            f"{option('iou_type', 'obb')} compares them. Give each box's four corners, or use "
            f"{option('iou_type', 'bbox')}.",
            "missing-geometry",
        )


def corners_of(objects: Objects) -> Floats:
    corners = np.full((len(objects), 8), np.nan) if objects.corners is None else objects.corners
    if _all_in_range(corners):
        return corners
    if objects.boxes is not None:
        boxes = to_xyxy(objects.boxes, objects.box_format)
        # An inverted box is empty, though its corners would enclose an area.
        upright = box_corners(np.hstack([boxes[:, :2], np.maximum(boxes[:, :2], boxes[:, 2:])]))
        corners = np.where(np.isnan(corners).all(axis=1, keepdims=True), upright, corners)
    refuse(
        objects,
        ~(np.abs(corners).max(axis=1) <= FARTHEST_CORNER),
        f"its corners are missing, NaN or beyond ±{FARTHEST_CORNER:g}. Give all four as numbers",
        "bad-corners",
    )
    return corners


def _all_in_range(corners: Floats) -> bool:
    return bool(corners.min(initial=0) >= -FARTHEST_CORNER and corners.max(initial=0) <= FARTHEST_CORNER)


def surveyed(
    objects: Objects, corners: Floats, threads: int, levels: Floats | None = None
) -> tuple[Quadrilaterals, Floats, Floats]:
    """Check every quadrilateral. Gives the column to measure with, the boxes around them, and their areas."""
    count = len(objects)
    boxes, signed_areas, shapes = np.empty((count, 4)), np.empty(count), np.empty(count, np.uint8)
    parallel_map(
        lambda rows: survey(corners[rows], boxes[rows], signed_areas[rows], shapes[rows]),
        [slice(*span) for span in spans(count, SURVEY_ROWS)],
        threads,
    )
    refuse(
        objects,
        shapes == SELF_CROSSING,
        "the quadrilateral's sides cross. List its corners in order around it",
        "bad-corners",
    )
    outlines = Quadrilaterals(
        corners, boxes, signed_areas, shapes, np.empty((0, 2)) if levels is None else levels
    )
    return outlines, boxes, np.abs(signed_areas)
