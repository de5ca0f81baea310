"""Image sizes, from the pictures' headers."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.progress import stage
from apmeter.parsing.files import opened, stored_position

ORIENTATION_TAG = 0x0112
QUARTER_TURNS = (5, 6, 7, 8)


def picture_sizes(paths: Sequence[str | None]) -> Floats:
    """Width and height after any EXIF turn. NaN for an absent or unreadable picture."""
    sizes = np.full((len(paths), 2), np.nan)
    present = sorted((stored_position(path), index, path) for index, path in enumerate(paths) if path)
    advance = stage("Reading image sizes", len(present))
    with warnings.catch_warnings(action="ignore"):  # They are about pixels, and none are decoded.
        for _, index, path in present:
            advance(1)
            try:
                with opened(path, buffering=-1) as file, _header(file, path) as picture:
                    turned = (
                        "exif" in picture.info and picture.getexif().get(ORIENTATION_TAG) in QUARTER_TURNS
                    )
                    sizes[index] = picture.size[::-1] if turned else picture.size
            except (OSError, ValueError, SyntaxError, KeyError):
                continue  # If this size is needed, the join names the image.
    return sizes


def _header(file: Any, path: str) -> Any:
    from PIL import Image

    try:
        return Image.open(file)
    except Image.DecompressionBombError:
        # Aerial pictures can be past Pillow's limit, which is for decoding. Its plugins read only the header.
        plugin, _ = Image.OPEN[Image.registered_extensions()[os.path.splitext(path)[1].lower()]]
        file.seek(0)
        return plugin(file, path)
