"""Brings coordinates to the pixels of their image."""

from dataclasses import replace
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.data.columns import Frame, Objects

FRACTIONS = Frame("scale", 1, 1)


def placement(frame: Frame, sizes: Floats) -> tuple[Floats, Floats]:
    """For images of these sizes, the factor and then the offset that take pixels into the frame."""
    canvas, offset = np.array(frame[1:], np.float64), np.zeros(sizes.shape)
    if frame.kind == "zoom":
        return offset + canvas, offset
    if frame.kind == "scale":
        return canvas / sizes, offset
    factor = offset + np.minimum(canvas[0] / sizes[:, :1], canvas[1] / sizes[:, 1:])
    return factor, (canvas - sizes * factor) / 2 if frame.kind == "letterbox" else offset


def needs_sizes(objects: Objects) -> bool:
    return objects.normalised or (objects.frame is not None and objects.frame.kind != "zoom")


def can_be_fractions(objects: Objects) -> bool:
    return objects.normalised or (objects.frame is not None and objects.frame.kind == "scale")


def in_unit(objects: Objects, normalised: bool) -> Objects:
    """As fractions of the image or in pixels, whatever frame they are in."""
    frame, sizes = objects.frame, objects.images.sizes
    if frame is not None:
        own = (
            np.ones((len(objects), 2))
            if frame.kind in ("scale", "zoom") or sizes is None
            else sizes[objects.image]
        )
        factor, offset = placement(frame, own)
        objects = _scaled(_shifted(replace(objects, area=None), offset), 1 / factor)
        objects = replace(objects, frame=None, normalised=frame.kind == "scale")
    if objects.normalised and not normalised and sizes is not None:
        objects = _scaled(objects, sizes[objects.image])
    return replace(objects, normalised=normalised)


def _shifted(objects: Objects, offset: Floats) -> Objects:
    changes: dict[str, Any] = {}
    if objects.boxes is not None:
        changes["boxes"] = objects.boxes - np.hstack([offset, offset * (objects.box_format == "xyxy")])
    if objects.corners is not None:
        changes["corners"] = objects.corners - np.tile(offset, 4)
    if objects.keypoints is not None:
        changes["keypoints"] = objects.keypoints.copy()
        changes["keypoints"][:, :, :2] -= offset[:, None]
    return replace(objects, **changes)


def _scaled(objects: Objects, sizes: Floats) -> Objects:
    """With each row's x and y multiplied by its pair of `sizes`."""
    changes: dict[str, Any] = {}
    if objects.boxes is not None:
        changes["boxes"] = objects.boxes * np.tile(sizes, 2)
    if objects.corners is not None:
        changes["corners"] = objects.corners * np.tile(sizes, 4)
    if objects.keypoints is not None:
        changes["keypoints"] = objects.keypoints.copy()
        changes["keypoints"][:, :, :2] *= sizes[:, None]
    if objects.masks is not None:
        changes["masks"] = objects.masks.scaled(sizes)
    if objects.area is not None:
        # An area above 1 is in pixels already.
        changes["area"] = np.where(objects.area <= 1, objects.area * sizes.prod(axis=1), objects.area)
    return replace(objects, **changes)
