"""Some scripts list an image that holds nothing by giving it one record with a box that is none."""

from dataclasses import replace

import numpy as np

from apmeter.base.phrases import counted
from apmeter.data.columns import Objects
from apmeter.errors import Notice


def without_placeholders(side: Objects, is_coco: bool) -> Objects:
    """Only if each is all that its image has: beside other boxes, it may be one whose box was lost."""
    assert side.boxes is not None
    if is_coco:  # pycocotools scores a box of zeros, and can't score one that is absent.
        is_blank = np.isnan(side.boxes).all(axis=1)
        if side.area is not None:
            is_blank &= (side.area == 0) & side.area.any()
    else:
        is_blank = (side.boxes == 0).all(axis=1) | (side.boxes == -1).all(axis=1)
    if not is_blank.any() or is_blank.all() or np.bincount(side.image)[side.image[is_blank]].max() > 1:
        return side
    message = (
        f"Took {counted(int(is_blank.sum()), 'record')} with a blank box for images that hold nothing, such "
        f"as {side.describe(int(is_blank.argmax()))}."
    )
    return replace(
        side.take(np.flatnonzero(~is_blank)), notices=(*side.notices, Notice("blank-boxes", message))
    )
