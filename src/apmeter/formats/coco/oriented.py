"""The corners of COCO records that have no "poly": the format has no one place for a rotation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.phrases import quoted
from apmeter.data.boxes import to_xyxy
from apmeter.errors import InputError
from apmeter.formats.drawn_shapes import FAULTS, bad_record, rectangle, rotated
from apmeter.formats.quadrilaterals import ROTATION_FIELD, are_turned, four_corners
from apmeter.formats.request import Request


def corners_of(records: Sequence[Mapping[str, Any]], request: Request, source: str) -> Floats | None:
    """(records, 8), NaN where a record has only an upright box. None if all are like that."""
    corners = np.full((len(records), 8), np.nan)
    for row, record in enumerate(records):
        where = f"{source}, record {row + 1}"
        try:
            if (found := _corners(record, request, where)) is not None:
                corners[row] = found
        except FAULTS as error:
            raise bad_record(where, error) from None
    return None if np.isnan(corners).all() else corners


def _corners(record: Mapping[str, Any], request: Request, where: str) -> Sequence[float] | None:
    if record.get("poly") is not None and len(record["poly"]):
        return list(record["poly"])
    outline = record.get("segmentation")
    quadrilateral = _quadrilateral(outline)
    if quadrilateral and are_turned(np.array(quadrilateral))[0]:
        return quadrilateral
    attributes = given if isinstance(given := record.get("attributes"), Mapping) else {}
    # CVAT writes the box as it was before it was turned about its centre, clockwise and in degrees.
    if _is_given(attributes.get("rotation")) and not (request.normalised or request.frame):
        box = to_xyxy(np.array([record["bbox"]], float), request.forced_box_format or "xywh")[0]
        x, y = (box[:2] + box[2:]) / 2
        return rotated(rectangle(*box), x, y, float(attributes["rotation"]))
    for key, value in (*record.items(), *attributes.items()):
        if ROTATION_FIELD.fullmatch(str(key)) and _is_given(value):
            raise _unusable(where, f"{quoted(key)}, whose unit and direction vary from tool to tool")
    if quadrilateral is None and _is_given(outline) and not record.get("iscrowd"):
        raise _unusable(where, 'a "segmentation" that is not one polygon of four corners')
    return quadrilateral


def _is_given(value: Any) -> bool:
    return bool(value.any() if hasattr(value, "any") else value)


def _quadrilateral(outline: Any) -> list[float] | None:
    if isinstance(outline, Mapping) or not _is_given(outline):
        return None
    if len(outline) > 1 and np.ndim(outline[0]) and len(outline[0]) > 2:  # Several parts.
        return None
    return four_corners(np.asarray(outline, float).ravel().tolist())


def _unusable(where: str, what: str) -> InputError:
    return InputError(
        f'{where}, has {what}. Give each oriented box as "poly": [x1, y1, x2, y2, x3, y3, x4, y4].',
        "bad-corners",
    )
