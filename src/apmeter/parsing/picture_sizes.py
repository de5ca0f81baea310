"""Image sizes, from the pictures' headers."""

import os
import warnings
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.progress import stage
from apmeter.errors import import_extra

ORIENTATION_TAG = 0x0112
QUARTER_TURNS = (5, 6, 7, 8)


def picture_sizes(paths: Sequence[str | None]) -> Floats:
    """Width and height after any EXIF turn. NaN for an absent or unreadable picture."""
    pillow = import_extra("PIL.Image", "images", "Reading image sizes")
    sizes = np.full((len(paths), 2), np.nan)
    advance = stage("Reading image sizes", len(paths))
    with warnings.catch_warnings(action="ignore"):  # They are about pixels, and none are decoded.
        for index, path in enumerate(paths):
            advance(1)
            if path is None:
                continue
            try:
                with _opened(path, pillow) as picture:
                    turned = (
                        "exif" in picture.info and picture.getexif().get(ORIENTATION_TAG) in QUARTER_TURNS
                    )
                    sizes[index] = picture.size[::-1] if turned else picture.size
            except (OSError, ValueError, SyntaxError, KeyError):
                continue  # If this size is needed, the join names the image.
    return sizes


def _opened(path: str, pillow: ModuleType) -> Any:
    try:
        return pillow.open(path)
    except pillow.DecompressionBombError:
        # Aerial pictures can be past Pillow's limit, which is for decoding. Its plugins read only the header.
        plugin, _ = pillow.OPEN[pillow.registered_extensions()[os.path.splitext(path)[1].lower()]]
        return plugin(path)
