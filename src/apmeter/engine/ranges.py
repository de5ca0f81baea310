"""Which objects and detections lie in a band's ranges."""

import numpy as np

from apmeter.base.arrays import Flags, Floats
from apmeter.base.phrases import quoted
from apmeter.data.boxes import box_sides
from apmeter.data.columns import Objects
from apmeter.engine.grouping import group_rows
from apmeter.engine.overlap.geometry import Extents, first_known, refuse
from apmeter.errors import InputError
from apmeter.protocols.rules import MEASURED, Range
from apmeter.spelling import option


def within(objects: Objects, extents: Extents, ranges: tuple[Range, ...], present: Flags) -> Flags:
    """Whether each row meets them all. Only the rows that are `present` need a value, or take a place."""
    meets = np.ones(len(objects), np.bool_)
    for limits in ranges:
        values = _values(objects, extents, limits.attribute, present)
        meets &= values >= limits.low if limits.ends[0] == "[" else values > limits.low
        meets &= values <= limits.high if limits.ends[1] == "]" else values < limits.high
    return meets


def measured(objects: Objects, extents: Extents, name: str) -> Floats:
    """One of `MEASURED`, in pixels. A 3D box has its footprint's area, and its 2D box's sides."""
    if extents.are_footprints and name != "area" and len(objects):
        is_lacking = (
            np.ones(len(objects), np.bool_) if objects.boxes is None else np.isnan(objects.boxes[:, 0])
        )
        refuse(
            objects,
            is_lacking,
            f"its {name} is that of its box in the image, and it has none",
            "missing-boxes",
        )
        assert objects.boxes is not None
        extents = Extents(objects.boxes, objects.box_format)
    if objects.normalised and len(objects):
        raise InputError(
            f"An object's {name} is measured in pixels, but the coordinates are normalised and the images' "
            f"sizes are unknown. Pass {option('image_sizes')}.",
            "need-image-sizes",
        )
    return size_of(extents, name)


def size_of(extents: Extents, name: str) -> Floats:
    width, height = box_sides(extents.boxes, extents.box_format)
    if name == "aspect":
        with np.errstate(divide="ignore", invalid="ignore"):
            return width / height
    return (
        first_known(extents.area, width * height) if name == "area" else width if name == "width" else height
    )


def _values(objects: Objects, extents: Extents, name: str, present: Flags) -> Floats:
    if name in MEASURED:
        return measured(objects, extents, name)
    if name == "place":
        return _places(objects, present)
    if name == "score" and objects.score is not None:
        return objects.score
    return _stated(objects, name, present)


def _places(objects: Objects, present: Flags) -> Floats:
    by_image = group_rows(objects.image, len(objects.images), present)
    places = np.full(len(objects), np.nan)
    places[by_image.rows] = (
        np.arange(1, len(by_image.rows) + 1) - by_image.offsets[objects.image[by_image.rows]]
    )
    return places


def _stated(objects: Objects, name: str, present: Flags) -> Floats:
    records = objects.attributes
    cells = (
        records[name]
        if records is not None and name in (records.dtype.names or ())
        else [None] * len(objects)
    )
    try:
        values = np.array(cells, np.float64)  # None becomes NaN.
    except (TypeError, ValueError):
        values = np.array([cell if isinstance(cell, int | float) else np.nan for cell in cells], np.float64)
    problem = (
        f"the rules choose objects by {quoted(name)}, and it has no such number. Use a truth that states it"
    )
    refuse(objects, np.isnan(values) & present, problem, "missing-field")
    return values
