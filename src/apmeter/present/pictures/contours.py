"""The exact outline of a mask's pixels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.data.masks import rle_kernel


def contours(rle: Mapping[str, Any]) -> list[Floats]:
    """Rings of (corners, 2) that give the mask when filled by the even-odd rule."""
    left, top, width, height = map(int, np.asarray(rle_kernel.box(rle)).tolist())
    if not width:
        return []
    inside = np.pad(rle_kernel.decode(rle)[top : top + height, left : left + width], 1)
    # A corner has an odd number of the four pixels around it inside. Where two pixels touch only at a
    # point, the edges just cross. So along each row and column, edges join the corners two by two.
    y, x = np.nonzero(inside[1:, 1:] ^ inside[1:, :-1] ^ inside[:-1, 1:] ^ inside[:-1, :-1])
    by_column = np.lexsort((y, x)).reshape(-1, 2)
    in_column = np.empty(len(x), np.int64)
    in_column[by_column] = by_column[:, ::-1]
    corners, beyond = np.column_stack([x + left, y + top]).astype(np.float64), in_column.tolist()
    rings, is_drawn = [], bytearray(len(x))
    for start in range(0, len(x), 2):
        ring, corner = list[int](), start
        while not is_drawn[corner]:
            in_row = corner ^ 1
            is_drawn[corner] = is_drawn[in_row] = True
            ring += corner, in_row
            corner = beyond[in_row]
        if ring:
            rings.append(corners[ring])
    return rings
