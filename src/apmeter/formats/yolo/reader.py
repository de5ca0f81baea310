"""YOLO's labels and saved predictions: a class index and fractions of the image, with any score last."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import Classes, Objects
from apmeter.data.masks.column import from_polygons
from apmeter.data.rows import moved
from apmeter.formats.box_format import FAILS, LARGEST_FRACTION, SAMPLE
from apmeter.formats.request import Request
from apmeter.formats.yolo.data_set import DataSet, find_data_set
from apmeter.join.classes import with_names
from apmeter.join.lists import classes_of
from apmeter.parsing.files import as_path
from apmeter.parsing.picture_sizes import picture_sizes
from apmeter.parsing.text.rows import TextRows, read_rows

LINE = "a YOLO line is `class x_centre y_centre width height`, or a class and a polygon, with any score last"


def read_yolo(source: object, request: Request) -> Objects:
    data_set = find_data_set(as_path(source, "YOLO labels"), request)
    rows = read_rows(list(data_set.listing.labels.values()))
    return with_data_set(yolo_objects(rows, data_set, request), data_set, request)


def yolo_objects(rows: TextRows, data_set: DataSet, request: Request) -> Objects:
    ids, label = rows.labels, rows.label
    named = np.array([not isinstance(key, int) for key in ids], bool)
    rows.refuse(named[label] | (rows.ending >= 0) | (rows.counts < 4), LINE)
    if request.normalised is not False:
        _refuse_pixels(rows, request)
    shape = _keypoint_shape(rows, data_set, request)
    return Objects(
        source=data_set.listing.source,
        images=data_set.listing.images(),
        classes=Classes(ids, first_index=0),
        image=rows.file,
        label=label,
        box_format="cxcywh",
        normalised=request.normalised is not False,
        **(_poses(rows, *shape) if shape else _boxes_and_polygons(rows, request)),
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
    if objects.normalised and pictures and request.options.get("image_sizes") is None and find_spec("PIL"):
        sizes = picture_sizes([pictures.get(name) for name in objects.images.names or ()])
        objects = replace(objects, images=replace(objects.images, sizes=sizes))
    return objects


def _refuse_pixels(rows: TextRows, request: Request) -> None:
    fault = (
        f"YOLO's numbers are fractions from 0 to 1. For pixels, pass {request.flag('coordinates', 'pixels')}"
    )
    if len(rows) and max(rows.numbers.max(), -rows.numbers.min()) > LARGEST_FRACTION:
        rows.refuse(np.maximum.reduceat(np.abs(rows.numbers), rows.offsets[:-1]) > LARGEST_FRACTION, fault)


def _keypoint_shape(rows: TextRows, data_set: DataSet, request: Request) -> tuple[int, int] | None:
    """The number of keypoints after the box and the numbers that each has, if these are pose labels."""
    if not len(rows) or rows.counts.min() != rows.counts.max() or rows.counts[0] <= 5:
        return data_set.keypoint_shape if len(rows) and rows.counts.max() > 5 else None
    if data_set.keypoint_shape:
        return data_set.keypoint_shape
    extra = int(rows.counts[0]) - 4 - (not request.is_truth)
    if request.truth is not None and request.truth.keypoints is not None:
        count = request.truth.keypoints.shape[1]
        if extra in (2 * count, 3 * count):
            return count, extra // count
    if request.is_truth and extra % 3 == 0:
        visibility = rows.columns(4, extra)[:, 2::3]
        # A polygon can lie along the image's edge, at 0 or 1.
        no_polygon = extra % 2 or request.wants("keypoints") or visibility.max() == 2
        if no_polygon and np.isin(visibility, (0, 1, 2)).all():
            return extra // 3, 3
    for width in (3, 2):
        if (
            not request.wants("corners")
            and extra % width == 0
            and _are_inside_a_box(rows, extra // width, width)
        ):
            return extra // width, width
    if not request.wants("keypoints"):
        return None
    return (extra // 3, 3) if extra % 3 == 0 and not request.is_truth else (extra // 2, 2)


def _are_inside_a_box(rows: TextRows, count: int, width: int) -> bool:
    """Whether the first four numbers are a box around the points that follow, and not two more vertices."""
    numbers = rows.columns(0, 4 + count * width)[:: len(rows) // SAMPLE + 1]
    centre, size = numbers[:, None, :2], numbers[:, None, 2:4]
    points = numbers[:, 4:].reshape(len(numbers), count, width)[:, :, :2]
    points = np.where((points > 0).any(axis=2, keepdims=True), points, centre)  # 0, 0 is an unlabelled one
    if np.mean((np.abs(points - centre) <= 0.6 * size).all(axis=2)) < 1 - FAILS:
        return False
    # A small polygon fits that box too. But then its second vertex does as well, and it fills little of it.
    second_is_outside = (np.abs(size - centre) > size).any(axis=2)
    fills_it = (np.ptp(points, axis=1, keepdims=True) > 0.6 * size).any(axis=2)
    return bool(np.mean(second_is_outside | fills_it) >= 0.5)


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
        if request.wants("masks"):
            rows.refuse(~is_polygon, "a mask run needs a polygon on every line", "missing-geometry")
            columns["masks"] = from_polygons(points, offsets)
    if request.wants("corners"):
        rows.refuse(is_polygon & (lengths != 8), "an oriented box is `class x1 y1 x2 y2 x3 y3 x4 y4`")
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
