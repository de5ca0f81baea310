"""Text on a picture: a font that has its letters, and a place where it covers no other text."""

import math
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np
from PIL import ImageFont

from apmeter.analysis.examples.query import Rectangle
from apmeter.base.arrays import Floats

FONT_FILES = (
    *("DejaVuSans.ttf", "Arial.ttf", "arial.ttf"),
    *("NotoSansCJK-Regular.ttc", "Hiragino Sans GB.ttc", "msyh.ttc", "wqy-zenhei.ttc", "wqy-microhei.ttc"),
)
"""Pillow looks for them in the system's folders. Its own font has little more than ASCII."""
NO_LETTER = "\uffff"
LONGEST_TEXT = 300
SMALL_SHARE = 0.1
CELL, NEARBY = 4, 40
"""In pixels, and in cells."""
COVERING, TAKEN = 0.25, 1e6
"""What it costs to put a caption on a cell, where being one cell farther from the box costs 1."""


@cache
def _fonts(size: int) -> list[Any]:
    fonts: list[Any] = []
    for name in FONT_FILES:
        with suppress(OSError):
            fonts.append(ImageFont.truetype(name, size))
    return [*fonts, ImageFont.load_default(size)]


@lru_cache(4096)
def _has(font: Any, letter: str) -> bool:
    return letter.isascii() or bytes(font.getmask(letter)) != bytes(font.getmask(NO_LETTER))


def lettered(text: str, size: int, room: float) -> tuple[str, Any]:
    """With its font. A letter that no font has is spelled as its code, and a long text loses its middle."""
    if len(text) > LONGEST_TEXT:
        text = text[: LONGEST_TEXT // 2] + text[-LONGEST_TEXT // 2 :]
    font = max(_fonts(size), key=lambda each: sum(_has(each, letter) for letter in text))
    whole = text = "".join(letter if _has(font, letter) else ascii(letter)[1:-1] for letter in text)
    kept = len(whole) // 2
    while kept > 1 and (length := font.getlength(text)) > room:
        kept = max(min(kept - 1, int(kept * room / length)), 1)
        text = f"{whole[:kept]}...{whole[-kept:]}"
    return text, font


class Room:
    """The part of a view that no caption has taken yet, on a coarse grid."""

    def __init__(self, size: tuple[int, int], boxes: Floats) -> None:
        """The small ones of the `boxes` are kept clear, unless that takes a caption far from its own."""
        self._cost = np.zeros((size[1] // CELL, size[0] // CELL))
        is_small = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) < size[0] * size[1] * SMALL_SHARE
        for left, top, right, bottom in (boxes[is_small] / CELL).round().astype(int).tolist():
            self._cost[top:bottom, left:right] = COVERING

    def take(self, box: Rectangle, size: tuple[float, float]) -> Rectangle | None:
        """On the box's upper left corner, or else as near as there is room. None if the view is full."""
        width, height = (math.ceil(side / CELL) for side in size)
        left, top, right, bottom = (side / CELL for side in box)
        for reach in (NEARBY, max(self._cost.shape)):
            x0, y0 = max(int(left) - width - reach, 0), max(int(top) - height - reach, 0)
            part = self._cost[y0 : int(bottom) + height + reach, x0 : int(right) + width + reach]
            sums = np.pad(part, (1, 0)).cumsum(axis=0).cumsum(axis=1)
            columns = sums[height:] - sums[:-height]
            covered = columns[:, width:] - columns[:, :-width]
            if not (is_free := covered < TAKEN).any():
                continue
            y, x = np.arange(covered.shape[0])[:, None] + y0, np.arange(covered.shape[1]) + x0
            across = np.maximum(x - right, left - width - x).clip(0)
            down = np.maximum(y - bottom, top - height - y)
            cost = across + np.abs(down) + (np.abs(x - left) + np.abs(y + height - top) / 4) / 20 + covered
            row, column = np.unravel_index(np.where(is_free, cost, np.inf).argmin(), cost.shape)
            x1, y1 = int(column) + x0, int(row) + y0
            self._cost[y1 : y1 + height, x1 : x1 + width] = TAKEN
            return x1 * CELL, y1 * CELL, (x1 + width) * CELL, (y1 + height) * CELL
        return None
