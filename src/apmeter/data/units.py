"""Pixels, and fractions of the image."""

from dataclasses import replace
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.data.columns import Objects


def as_fractions(objects: Objects, scale: float) -> Objects:
    """For coordinates that run from 0 to `scale` across every image, such as a network's input size."""
    return replace(
        _scaled(replace(objects, area=None), np.full((len(objects), 2), 1 / scale)), normalised=True
    )


def in_pixels(objects: Objects) -> Objects:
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
