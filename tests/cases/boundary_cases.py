"""Boundary IoU, pixel by pixel."""

import math

import numpy as np
from scipy import ndimage


def slow_boundary(bitmap, ratio):
    reach = max(round(ratio * math.sqrt(bitmap.shape[0] ** 2 + bitmap.shape[1] ** 2)), 1)
    inside = bitmap.astype(bool)
    return inside & ~ndimage.binary_erosion(inside, np.ones((3, 3)), iterations=reach, border_value=0)


def slow_overlap(found, true, ratio, is_region=False):
    def iou(one, other):
        return np.sum(one & other) / max(np.sum(one if is_region else one | other), 1)

    whole = iou(found.astype(bool), true.astype(bool))
    return whole if is_region else min(whole, iou(slow_boundary(found, ratio), slow_boundary(true, ratio)))
