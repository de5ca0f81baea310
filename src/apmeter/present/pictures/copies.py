"""Crops and small copies of the user's pictures, turned as their labels are."""

import io
import math
import threading
import warnings
from typing import IO, Any, Self, cast

from PIL import Image, ImageOps

from apmeter.analysis.examples.query import Rectangle
from apmeter.analysis.examples.selection import check_positions
from apmeter.data.columns import Images
from apmeter.engine.evaluation import Evaluation
from apmeter.options import PathLike
from apmeter.picture_sources import PictureFiles

WHOLE = (0.0, 0.0, 1.0, 1.0)
BLANK = "#23262b"
KEPT_PIXELS = 16_000_000
"""Of decoded pictures, besides the last one."""
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM", "HEIF")
"""Whatever a file is called, Pillow goes by its content, and some other formats run a program."""
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, ImportError, Image.DecompressionBombError)
"""Ultralytics patches Pillow to import a plugin for any file that it can't open."""


class Pictures:
    """Each image's picture, by the image's position. It is false if none was found. Threads may share it."""

    def __init__(self, files: PictureFiles, images: Images) -> None:
        self._files, self._images, self.where = files, images, files.where
        self._decoded: dict[int, Image.Image] = {}
        self._lock = threading.Lock()
        Image.init()

    @classmethod
    def of(cls, evaluation: Evaluation, folder: PathLike | None = None) -> Self:
        return cls(PictureFiles(evaluation, folder), evaluation.matches.images)

    def __bool__(self) -> bool:
        return bool(self.where)

    def has(self, image: int) -> bool:
        return self.path(image) is not None

    def path(self, image: int) -> str | None:
        check_positions([image], len(self._images), "image")
        return self._files.path(image)

    def paths(self) -> list[str]:
        return list(filter(None, map(self._files.path, range(len(self._images)))))

    def size(self, image: int) -> tuple[float, float] | None:
        picture = self._whole(image)
        return None if picture is None else (float(picture.width), float(picture.height))

    def part(self, image: int, crop: Rectangle, size: tuple[int, int]) -> Image.Image | None:
        """A crop, given in fractions of the picture, at this size. What lies off the picture is blank."""
        if (picture := self._whole(image)) is None:
            return None
        part = Image.new("RGB", size, BLANK)
        places, sources = [], []
        for side, value in enumerate(crop):
            axis = side % 2
            start, length = crop[axis], crop[axis + 2] - crop[axis]
            inside = min(max(value, 0), 1)
            places.append(round((inside - start) / length * size[axis]))
            sources.append(inside * picture.size[axis])
        left, top, right, bottom = places
        if right > left and bottom > top:
            source: Any = tuple(sources)
            resized = picture.resize((right - left, bottom - top), Image.Resampling.BICUBIC, source, 3)
            part.paste(resized, (left, top))
        return part

    def jpeg(
        self, image: int, crop: Rectangle | None = None, longest: int = 1600, quality: int = 80
    ) -> bytes | None:
        """No larger than the original, and without its comments or its place. None if there is no picture."""
        left, top, right, bottom = crop = crop or WHOLE
        if (size := self.size(image)) is None or not (
            0 < right - left < math.inf and 0 < bottom - top < math.inf
        ):
            return None
        width, height = (right - left) * size[0], (bottom - top) * size[1]
        scale = min(longest / max(width, height), 1)
        if part := self.part(image, crop, (max(round(width * scale), 1), max(round(height * scale), 1))):
            part.save(content := io.BytesIO(), "JPEG", quality=quality)
            return content.getvalue()
        return None

    def _whole(self, image: int) -> Image.Image | None:
        with self._lock:
            if (picture := self._decoded.pop(image, None) or self._read(image)) is None:
                return None
            while sum(each.width * each.height for each in self._decoded.values()) > KEPT_PIXELS:
                del self._decoded[next(iter(self._decoded))]
            self._decoded[image] = picture
            return picture

    def _read(self, image: int) -> Image.Image | None:
        if (path := self.path(image)) is None:
            return None
        formats = [name for name in FORMATS if name in Image.OPEN]
        try:
            with (
                warnings.catch_warnings(action="ignore"),  # Of large pictures and odd metadata.
                self._files.opened(path) as file,
                Image.open(cast(IO[bytes], file), formats=formats) as stored,
            ):
                turned = ImageOps.exif_transpose(stored)
                return _as_rgb(stored if self._is_labelled_unturned(image, stored, turned) else turned)
        except UNREADABLE:
            return None

    def _is_labelled_unturned(self, image: int, stored: Image.Image, turned: Image.Image) -> bool:
        """By which side is longer, since the picture may be a smaller copy."""
        if self._images.sizes is None or stored.size == turned.size:
            return False
        width, height = self._images.sizes[image]
        return bool((width - height) * (stored.width - stored.height) > 0)


def _as_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):  # More than 8 bits, which `convert` would clip to white.
        picture = picture.convert("F")
        low, high = cast(tuple[float, float], picture.getextrema())
        picture = picture.point(lambda value: (value - low) * (255 / (high - low or 1)))
    return picture.convert("RGB")
