"""Brings both sides to one unit."""

from dataclasses import replace
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Objects
from apmeter.errors import InputError
from apmeter.spelling import option


def in_one_unit(truth: Objects, predictions: Objects, remark: str = "") -> tuple[Objects, Objects]:
    """Pixels if the sizes allow it. Otherwise fractions of the image, if both sides are.

    The remark is added to the error about missing sizes.
    """
    sides = (truth, predictions)
    if not any(side.normalised for side in sides):
        return sides
    sizes = truth.images.sizes
    unknown = np.ones(len(truth.images), bool) if sizes is None else ~(sizes.min(axis=1) > 0)
    lacking = [side for side in sides if side.normalised and unknown[side.image].any()]
    if not lacking:
        return _in_pixels(truth), _in_pixels(predictions)
    if all(side.normalised or not len(side) for side in sides):
        return replace(truth, normalised=True), replace(predictions, normalised=True)
    side = lacking[0]
    images = np.unique(side.image[unknown[side.image]]).tolist()
    raise InputError(
        f"{side.source} has normalised coordinates and the other side has pixels, but the size of "
        f"{counted(len(images), 'image')} is unknown ({examples(map(side.images.name, images))}). Pass "
        f"{option('image_sizes')} with a name,width,height table or the image folder (which needs the extra "
        f"apmeter[images]). {remark}".rstrip(),
        "need-image-sizes",
    )


def as_fractions(objects: Objects, scale: float) -> Objects:
    """For coordinates that run from 0 to `scale` across every image, such as a network's input size."""
    return replace(
        _scaled(replace(objects, area=None), np.full((len(objects), 2), 1 / scale)), normalised=True
    )


def _in_pixels(objects: Objects) -> Objects:
    if not objects.normalised or objects.images.sizes is None:
        return replace(objects, normalised=False)
    return replace(_scaled(objects, objects.images.sizes[objects.image]), normalised=False)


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
