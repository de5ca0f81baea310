"""Overlap of poses: COCO's object keypoint similarity (OKS)."""

from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.parallel import parallel_map, spans
from apmeter.data.boxes import box_sides, to_xyxy
from apmeter.data.columns import Objects, Scene
from apmeter.engine.overlap.geometry import Extents, Geometry, box_areas, first_known, refuse, require_pixels
from apmeter.engine.overlap.keypoints_kernel import Poses, survey
from apmeter.errors import InputError
from apmeter.protocols.coco import PERSON_SIGMAS
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

SURVEY_ROWS = 16384
NOT_FINITE = "its keypoints are missing, NaN or infinite. Give each point as numbers"


def keypoint_geometry(scene: Scene, protocol: Protocol, threads: int) -> Geometry:
    """Check both sides' keypoints against the protocol's sigmas, and prepare to compare them."""
    truth, predictions = scene.truth, scene.predictions
    variances = (np.array(protocol.sigmas or _own_sigmas(scene, protocol)) * 2) ** 2
    truth_points, points = _points(truth, len(variances)), _points(predictions, len(variances))
    if protocol.every_pose and (truth_points.shape[2] == 2 or not truth.has_visibility):
        truth_points = np.dstack([truth_points[:, :, :2], (truth_points[:, :, :2] >= 0).all(axis=2)])
    elif truth_points.shape[2] == 2:
        truth_points = np.dstack([truth_points, np.ones(truth_points.shape[:2])])

    boxes, counts = _survey(points, False, threads)
    refuse(predictions, counts < 0, NOT_FINITE, "bad-keypoints")
    truth_boxes, labelled = _survey(truth_points, True, threads)
    unscorable = first_known(truth.keypoint_count, labelled.astype(np.float64)) == 0
    needs_none = unscorable if truth.crowd is None else unscorable | truth.crowd
    refuse(
        truth, (labelled < 0) & ~needs_none, NOT_FINITE + ", with visibility 0 if unlabelled", "bad-keypoints"
    )

    truth_area = first_known(truth.area, first_known(box_areas(truth), _areas(truth_boxes)))
    scale = protocol.box_share * _own_box_areas(truth) if protocol.box_share else truth_area
    refuse(truth, scale < 0, "its area, which scales the keypoints' distances, is negative", "bad-keypoints")
    surroundings = _surroundings(replace(truth, boxes=None) if protocol.every_pose else truth)
    poses = Poses(
        _flat(points),
        _flat(truth_points),
        np.maximum(labelled, 0),
        boxes,
        np.where(labelled[:, None] > 0, truth_boxes, surroundings),
        scale + np.spacing(1),
        variances,
    )

    def measure(prediction_rows: Indices, truth_rows: Indices, is_region: Flags, floor: float) -> Floats:
        overlaps = np.empty(len(truth_rows))
        poses.measure(prediction_rows, truth_rows, floor, np.empty(len(variances)), overlaps)
        return overlaps

    return Geometry(
        Extents(truth_boxes, "xyxy", truth_area),
        Extents(boxes, "xyxy", box_areas(predictions)),
        measure,
        reaches_past_boxes=True,
        rows_per_task=SURVEY_ROWS,
        unscorable=None if protocol.every_pose else unscorable,
    )


def _own_sigmas(scene: Scene, protocol: Protocol) -> tuple[float, ...]:
    """Where the protocol leaves them to the skeleton."""
    if protocol.stated_sigmas and scene.truth.sigmas:
        return scene.truth.sigmas
    side = scene.truth if len(scene.truth) else scene.predictions
    if not protocol.even_sigmas or side.keypoints is None or not side.keypoints.size:
        return PERSON_SIGMAS
    count = side.keypoints.shape[1]
    is_person = side.keypoints.shape[1:] == (len(PERSON_SIGMAS), 3) and side.has_visibility
    return PERSON_SIGMAS if is_person else (1 / count,) * count


def _own_box_areas(truth: Objects) -> Floats:
    areas = first_known(box_areas(truth), np.full(len(truth), np.nan))
    problem = "it has no box, by which these rules scale the keypoints' distances. Give each pose its box"
    refuse(truth, np.isnan(areas), problem, "missing-boxes")
    return areas


def _points(objects: Objects, count: int) -> Floats:
    if not len(objects):
        return np.empty((0, count, 3))
    if objects.keypoints is None or not objects.keypoints.size:
        raise InputError(
            f"{objects.source} has no keypoints, and {option('iou_type', 'keypoints')} compares them. "
            f"Give a file that has them, or use {option('iou_type', 'bbox')}.",
            "missing-geometry",
        )
    if objects.keypoints.shape[1] != count:
        raise InputError(
            f"{objects.describe(0)}: it has {objects.keypoints.shape[1]} keypoints, but there are {count} "
            f"sigmas. Both sides need the same skeleton, and {option('sigmas')} one value for each of its "
            "points.",
            "keypoint-count",
        )
    require_pixels(objects, "keypoints")
    return objects.keypoints


def _flat(points: Floats) -> Floats:
    return points.reshape(len(points), points.shape[1] * points.shape[2])


def _survey(points: Floats, labelled_only: bool, threads: int) -> tuple[Floats, Indices]:
    """The box around each pose's points and their count, which is -1 if one is not finite."""
    flat, boxes, counts = _flat(points), np.empty((len(points), 4)), np.empty(len(points), np.int32)
    parallel_map(
        lambda rows: survey(flat[rows], points.shape[2], labelled_only, boxes[rows], counts[rows]),
        [slice(*span) for span in spans(len(points), SURVEY_ROWS)],
        threads,
    )
    return boxes, counts


def _areas(boxes: Floats) -> Floats:
    widths, heights = box_sides(boxes, "xyxy")
    return widths * heights


def _surroundings(truth: Objects) -> Floats:
    """Each box, widened on every side by its own size. A row without one is infinitely far from any point."""
    if truth.boxes is None:
        return np.full((len(truth), 4), np.inf)
    corner = to_xyxy(truth.boxes, truth.box_format)[:, :2]
    sides = np.stack(box_sides(truth.boxes, truth.box_format), axis=1)
    widened = np.hstack([corner - sides, corner + sides * 2])
    return np.where(np.isnan(widened), np.inf, widened)
