"""Text on a picture: a font that has its letters, and a place where it covers no other text."""

from collections.abc import Iterator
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
    """The part of a view that no caption has taken yet."""

    def __init__(self, size: tuple[int, int], boxes: Floats) -> None:
        """The small ones of the `boxes` are kept clear, while there is other room."""
        self._size, self._taken = np.array(size), np.empty((0, 4))
        self._small = boxes[(boxes[:, 2:] - boxes[:, :2]).prod(axis=1) < self._size.prod() * SMALL_SHARE]

    def take(self, box: Rectangle, size: tuple[float, float]) -> Rectangle | None:
        """At a corner of the box, or else as near to it as there is room. None if the view is full."""
        for corners, is_near in self._places(box, *size):
            low = corners.clip(0, np.maximum(self._size - size, 0))
            places = np.hstack([low, low + size])[:, None]
            avoided = np.vstack([self._taken, self._small]) if is_near else self._taken
            covers: Any = (places[..., :2] < avoided[:, 2:]) & (places[..., 2:] > avoided[:, :2])
            if len(free := places[~covers.all(axis=2).any(axis=1), 0]):
                self._taken = np.vstack([self._taken, free[0]])
                left, top, right, bottom = free[0].tolist()
                return left, top, right, bottom
        return None

    def _places(self, box: Rectangle, width: float, height: float) -> Iterator[tuple[Any, bool]]:
        """Upper left corners, nearest first, and whether they are a first choice."""
        left, top, right, bottom = box
        yield np.array([(x, y) for y in (top - height, bottom) for x in (left, right - width)]), True
        across, down = np.arange(0, self._size[0], width / 3), np.arange(0, self._size[1], height)
        grid = np.stack(np.meshgrid(across, down), axis=2).reshape(-1, 2)
        gap = np.maximum(np.maximum(grid - (right, bottom), (left - width, top - height) - grid), 0)
        is_inside = ~gap.any(axis=1)  # There it would hide the shape.
        parts = np.array_split(grid[np.argsort(np.hypot(*gap.T) + is_inside * 2 * height)], 4)
        yield parts[0], True
        yield from ((part, False) for part in parts)
