"""LabelMe, and the tools that copy it: one JSON file an image, with rectangles, polygons and circles."""

import math
from typing import Any

import numpy as np

from apmeter.base.phrases import quoted
from apmeter.base.progress import stage
from apmeter.data.columns import Objects, as_key
from apmeter.formats.drawn_shapes import FAULTS, Shapes, bad_record, ellipse, record, size_or_nan
from apmeter.formats.locate.folders import list_labels
from apmeter.formats.request import Request
from apmeter.parsing.files import as_path, read_json

NOT_CLASSES = ("__ignore__", "_background_")
"""LabelMe's names for pixels that belong to no object."""


def read_labelme(source: object, request: Request) -> Objects:
    path = as_path(source, "LabelMe JSON")
    listing = list_labels(path, ".json", request)
    shapes, sizes = Shapes(request), []
    advance = stage("Reading LabelMe files", len(listing.labels))
    for image, file in enumerate(listing.labels.values()):
        with record(file):
            content = read_json(file)
            sizes.append(size_or_nan(content.get("imageWidth"), content.get("imageHeight")))
            for position, shape in enumerate(content["shapes"]):
                try:
                    _add_shape(shape, image, shapes, request)
                except FAULTS as error:
                    raise bad_record(f"{file}, shape {position + 1}", error) from None
        advance(1)
    return shapes.objects(path, listing.images(np.array(sizes).reshape(-1, 2)))


def _add_shape(shape: dict[str, Any], image: int, shapes: Shapes, request: Request) -> None:
    kind = (shape.get("shape_type") or "polygon").strip().lower()
    label = "" if shape["label"] is None else str(shape["label"])
    if label in NOT_CLASSES:
        shapes.skipped[label] += 1
        return
    group = None if shape.get("group_id") in (None, "") else as_key(shape["group_id"])
    points = [float(value) for x, y in shape["points"] for value in (x, y)]
    if not math.isfinite(sum(points)):
        raise ValueError("a coordinate is NaN or infinite")
    if kind == "mask" and request.wants("masks"):
        raise ValueError("a mask shape can be scored only by its box: convert it to a polygon, or to COCO")
    if kind in ("rectangle", "mask"):
        # A rectangle may be drawn from any corner.
        xs, ys = sorted(points[::2]), sorted(points[1::2])
        if kind == "mask":  # Its second point is its last pixel, and not the edge after it.
            shapes.add_mask(image, label, (xs[0], ys[0], xs[-1] + 1, ys[-1] + 1), {}, group)
        else:
            shapes.add_box(image, label, (xs[0], ys[0], xs[-1], ys[-1]), group)
    elif kind in ("polygon", "quadrilateral"):
        shapes.add_polygon(image, label, points, group)
    elif kind in ("oriented_rectangle", "rotation"):
        shapes.add_rotated(image, label, points, group)
    elif kind == "circle":
        radius = math.dist(points[:2], points[2:])
        shapes.add_polygon(image, label, ellipse(points[0], points[1], radius, radius), group)
    elif kind in ("point", "points", "line", "linestrip"):
        shapes.skipped[kind] += 1
        return
    else:
        raise ValueError(f"its shape_type, {quoted(kind)}, is not one of LabelMe's")
    if (score := shape.get("score", shape.get("confidence"))) is not None:
        shapes.state("score", float(score))
    flags = {**(shape.get("flags") or {}), **shape}
    for key, column in (("difficult", "difficult"), ("iscrowd", "crowd")):
        if flags.get(key) in (True, "1", "true"):
            shapes.state(column, True)
