"""What masks, keypoints and oriented boxes share: their checks, and the areas that they fall back on."""

import numpy as np

from apmeter.base.arrays import Flags, Floats
from apmeter.data.boxes import box_sides
from apmeter.data.columns import Objects
from apmeter.errors import InputError


def refuse(objects: Objects, bad: Flags, problem: str, code: str) -> None:
    """If any row is bad, raise an error that names the first and counts them."""
    if count := np.count_nonzero(bad):
        extent = f" {count:,} of {len(objects):,} records are affected." if count > 1 else ""
        raise InputError(f"{objects.describe(int(bad.argmax()))}: {problem}.{extent}", code)


def require_pixels(objects: Objects, shapes: str) -> None:
    if objects.normalised and len(objects):
        raise InputError(
            f"{objects.source} has normalised coordinates, and {shapes} are compared in pixels. "
            "Give the images' sizes with --image-sizes.",
            "need-image-sizes",
        )


def box_areas(objects: Objects) -> Floats | None:
    """The area of each row's own box; NaN where it has none."""
    if objects.boxes is None:
        return None
    widths, heights = box_sides(objects.boxes, objects.box_format)
    return widths * heights


def box_corners(boxes: Floats) -> Floats:
    """(n, 8) corners, in order around each of (n, 4) xyxy boxes."""
    return boxes.take([0, 1, 2, 1, 2, 3, 0, 3], axis=1)


def first_known(preferred: Floats | None, fallback: Floats) -> Floats:
    """The preferred values, with the fallback's where they are NaN."""
    return fallback if preferred is None else np.where(np.isnan(preferred), fallback, preferred)
