"""Small copies of the user's pictures, to go inside the page."""

import base64
import io
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from apmeter.base.phrases import examples
from apmeter.data.columns import Images
from apmeter.errors import InputError
from apmeter.join.file_names import MISSING, NameIndex, all_names
from apmeter.spelling import option

LONGEST_SIDE = 800
MOST_BYTES = 80_000


class Picture(NamedTuple):
    size: tuple[int, int]
    """Of the original."""
    address: str
    """The copy, as a data URL."""


class PictureFolder:
    """Names are looked up in the folder's listing, so a label file can't point at anything outside it."""

    def __init__(self, folder: str, files: list[str], images: Images, opened: Callable[[str], Any]) -> None:
        self._folder, self._files, self._opened = folder, files, opened
        self._index = NameIndex(self._files, self._folder)
        names = all_names(images)
        if all(self._index.find(name) == MISSING for name in names):
            raise InputError(
                f"{self._folder} has no picture of any image. The images are {examples(names)}, and the "
                f"folder's pictures {examples(self._files)}. Check {option('pictures')}.",
                "no-pictures",
            )

    def read(self, name: str, stated_size: tuple[float, float] | None) -> Picture | None:
        """None for a picture that is absent or unreadable."""
        from PIL import Image, ImageOps

        if (place := self._index.find(name)) == MISSING:
            return None
        try:
            path = os.path.join(self._folder, self._files[place])
            with self._opened(path) as file, Image.open(file) as stored:
                picture: Any = ImageOps.exif_transpose(stored)
                if picture.size != stated_size == stored.size:  # it was labelled without its EXIF turn
                    picture = stored
                size = picture.size
                if picture.mode.startswith(("I", "F")):  # more than 8 bits: convert would clip it to white
                    picture = picture.convert("F")
                    low, high = picture.getextrema()
                    picture = picture.point(lambda value: (value - low) * (255 / (high - low or 1)))
                picture = picture.convert("RGB")
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            return None
        picture.info.clear()  # comments and places stay out of a file that will be passed around
        side = LONGEST_SIDE
        while True:
            picture.thumbnail((side, side))
            picture.save(content := io.BytesIO(), "JPEG", quality=72)
            if content.tell() <= MOST_BYTES:
                return Picture(
                    size, "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()
                )
            side = side * 3 // 4
