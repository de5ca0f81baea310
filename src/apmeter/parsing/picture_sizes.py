"""Image sizes, from the pictures' headers."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.progress import stage
from apmeter.parsing.files import ON_DISK, opened, stored_position

ORIENTATION_TAG = 0x0112
QUARTER_TURNS = (5, 6, 7, 8)


def picture_sizes(paths: Sequence[str | None]) -> Floats:
    """Width and height after any EXIF turn. NaN for an absent or unreadable picture."""
    sizes = np.full((len(paths), 2), np.nan)
    present = sorted((stored_position(path), index, path) for index, path in enumerate(paths) if path)
    advance = stage("Reading image sizes", len(present))
    with warnings.catch_warnings(action="ignore"):  # They are about pixels, and none are decoded.
        for position, index, path in present:
            advance(1)
            try:
                if position == ON_DISK:
                    sizes[index] = _size(path, path)
                else:
                    with opened(path) as file:
                        sizes[index] = _size(file, path)
            # Ultralytics patches Pillow to import a HEIF plugin for any picture that it can't read.
            except (OSError, ValueError, SyntaxError, KeyError, ImportError):
                continue  # If this size is needed, the join names the image.
    return sizes


def _size(source: Any, path: str) -> tuple[int, ...]:
    import PIL.Image

    picture: Any
    try:
        picture = PIL.Image.open(source)
    except PIL.Image.DecompressionBombError:
        # Aerial pictures can be past Pillow's limit, which is for decoding. Its plugins read only the header.
        plugin, _ = PIL.Image.OPEN[PIL.Image.registered_extensions()[os.path.splitext(path)[1].lower()]]
        if source is not path:
            source.seek(0)
        picture = plugin(source, path)
    with picture:
        is_turned = "exif" in picture.info and picture.getexif().get(ORIENTATION_TAG) in QUARTER_TURNS
        return tuple(picture.size[::-1] if is_turned else picture.size)
