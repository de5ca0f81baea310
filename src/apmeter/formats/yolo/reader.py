"""YOLO's labels and saved predictions: a class index and fractions of the image, with any score last."""

from dataclasses import replace
from typing import Any

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import Classes, Objects
from apmeter.data.masks.column import from_polygons
from apmeter.data.rows import moved
from apmeter.errors import Notice
from apmeter.formats.box_format import LARGEST_FRACTION, SAMPLE
from apmeter.formats.quadrilaterals import are_oriented_boxes
from apmeter.formats.request import Request
from apmeter.formats.yolo.data_set import DataSet, find_data_set
from apmeter.formats.yolo.faults import overshoots, repeats
from apmeter.formats.yolo.poses import keypoint_shape
from apmeter.join.classes import with_names
from apmeter.join.lists import classes_of
from apmeter.parsing.files import as_path
from apmeter.parsing.picture_sizes import picture_sizes
from apmeter.parsing.text.rows import TextRows, read_rows

LINE = "a YOLO line is `class x_centre y_centre width height`, or a class and a polygon, with any score last"
ANGLE = "a fifth number may be an angle, whose unit and direction vary. Give `class x1 y1 x2 y2 x3 y3 x4 y4`"


def read_yolo(source: object, request: Request) -> Objects:
    data_set = find_data_set(as_path(source, "YOLO labels"), request)
    rows = read_rows(list(data_set.listing.labels.values()))
    objects = tracked_objects(rows, data_set, request) or yolo_objects(rows, data_set, request)
    return with_data_set(objects, data_set, request)


def tracked_objects(rows: TextRows, data_set: DataSet, request: Request) -> Objects | None:
    """Predictions whose lines end in a track id. None for any others."""
    if request.is_truth or request.normalised is False or not len(rows) or rows.counts.min() < 4:
        return None
    if np.mean(rows.numbers[rows.offsets[1 :: len(rows) // SAMPLE + 1] - 1] % 1 == 0) <= 0.5:
        return None
    from apmeter.formats.yolo.track_ids import without_track_ids

    if (plain := without_track_ids(rows, request)) is None:
        return None
    message = f"The last number on each line of {data_set.listing.source} was read as a track id."
    return replace(yolo_objects(plain, data_set, request), notices=(Notice("track-ids", message),))


def yolo_objects(rows: TextRows, data_set: DataSet, request: Request) -> Objects:
    ids, label = rows.labels, rows.label
    named = np.array([not isinstance(key, int) for key in ids], bool)
    rows.refuse(named[label] | (rows.ending >= 0) | (rows.counts < 4), LINE)
    if request.normalised is not False:
        _refuse_pixels(rows, request)
    source = data_set.listing.source
    is_oriented = not data_set.keypoint_shape and _is_oriented(rows)
    shape = None if is_oriented else keypoint_shape(rows, data_set.keypoint_shape, source, request)
    objects = Objects(
        source=source,
        images=data_set.listing.images(),
        classes=Classes(ids, first_index=0),
        image=rows.file,
        label=label,
        box_format="cxcywh",
        normalised=request.normalised is not False,
        is_oriented=is_oriented,
        **(_poses(rows, *shape) if shape else _boxes_and_polygons(rows, request)),
    )
    if not request.is_truth or not len(rows):
        return objects
    return replace(
        objects, sigmas=data_set.sigmas, repeated=repeats(rows), overshoot=overshoots(rows, objects)
    )


def with_data_set(objects: Objects, data_set: DataSet, request: Request) -> Objects:
    """With the class names, notices and picture sizes that lie around the label files."""
    objects = replace(objects, notices=(*data_set.notices, *objects.notices))
    overridden = request.given("classes")
    shifted = not request.is_truth and request.options.get("class_offset")
    if data_set.classes and objects.classes.first_index is not None and overridden is None and not shifted:
        classes, places = with_names(classes_of(objects), data_set.classes)
        objects = moved(objects, objects.images, classes, None, places)
    pictures = data_set.listing.pictures
    if objects.normalised and pictures and request.options.get("image_sizes") is None:
        sizes = picture_sizes([pictures.get(name) for name in objects.images.names or ()])
        objects = replace(objects, images=replace(objects.images, sizes=sizes))
    return objects


def _refuse_pixels(rows: TextRows, request: Request) -> None:
    fault = (
        f"YOLO's numbers are fractions from 0 to 1. For pixels, pass {request.flag('coordinates', 'pixels')}"
    )
    if len(rows) and max(rows.numbers.max(), -rows.numbers.min()) > LARGEST_FRACTION:
        sizes = np.abs(rows.numbers)
        # A score may be a logit or a percentage, but whole numbers there are a tracker's ids.
        if not request.is_truth and (rows.counts % 2).all() and (rows.last_numbers() % 1).any():
            sizes[rows.offsets[1:] - 1] = 0
        rows.refuse(np.maximum.reduceat(sizes, rows.offsets[:-1]) > LARGEST_FRACTION, fault)


def _is_oriented(rows: TextRows) -> bool:
    has_four_corners = len(rows) and rows.counts[0] in (8, 9) and (rows.counts == rows.counts[0]).all()
    return bool(has_four_corners) and are_oriented_boxes(rows.columns(0, 8))


def _poses(rows: TextRows, count: int, width: int) -> dict[str, Any]:
    plain = 4 + count * width
    scored = bool(rows.counts[0] == plain + 1)
    rows.expect(plain + scored, f"class, box, {count} keypoints of {width} numbers{', score' * scored}")
    keypoints = rows.columns(4, count * width).reshape(len(rows), count, width)
    if width == 2:
        # Without visibilities, a keypoint that isn't labelled is at 0 or below.
        keypoints = np.dstack([keypoints, 2.0 * (keypoints > 0).any(axis=2)])
    return {
        "boxes": rows.columns(0, 4),
        "keypoints": keypoints,
        "has_visibility": width == 3,
        "score": rows.last_numbers() if scored else None,
    }


def _boxes_and_polygons(rows: TextRows, request: Request) -> dict[str, Any]:
    odd = rows.counts % 2 == 1
    scored = 2 * int(odd.sum()) > len(rows) or (not request.is_truth and bool(odd.any()))
    if scored:
        rows.refuse(~odd, f"{LINE}, and this one has no score", "missing-score")
    rows.refuse(odd != scored, LINE)
    columns: dict[str, Any] = {"boxes": rows.columns(0, 4), "score": rows.last_numbers() if scored else None}
    lengths = rows.counts - scored
    is_polygon = lengths > 4
    if is_polygon.any():
        points = np.delete(rows.numbers, rows.offsets[1:] - 1) if scored else rows.numbers
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        columns["boxes"] = np.where(is_polygon[:, None], _bounds(points, offsets), columns["boxes"])
        columns["boxes_are_bounds"] = True
        if request.wants("masks"):
            rows.refuse(~is_polygon, "a mask run needs a polygon on every line", "missing-geometry")
            columns["masks"] = from_polygons(points, offsets)
    if request.wants("corners"):
        rows.refuse(is_polygon & (lengths != 8), "an oriented box is `class x1 y1 x2 y2 x3 y3 x4 y4`")
        rows.refuse(~is_polygon & (scored and request.is_truth), ANGLE, "bad-corners")
        columns["corners"] = _corners(rows, columns["boxes"], is_polygon)
    return columns


def _bounds(points: Floats, offsets: Counts) -> Floats:
    """Each polygon's box, by its centre and size."""
    pairs, starts = points.reshape(-1, 2), offsets[:-1] // 2
    low, high = np.minimum.reduceat(pairs, starts), np.maximum.reduceat(pairs, starts)
    return np.hstack([(low + high) / 2, high - low])


def _corners(rows: TextRows, boxes: Floats, is_polygon: Flags) -> Floats:
    corners = np.ascontiguousarray(to_xyxy(boxes, "cxcywh")[:, [0, 1, 2, 1, 2, 3, 0, 3]])
    corners[is_polygon] = rows.numbers[rows.offsets[:-1][is_polygon, None] + np.arange(8)]
    return corners
