"""The report's pictures, as sharp as the room allows."""

import base64
import math
from collections import defaultdict
from typing import cast

from apmeter.analysis.examples.query import Rectangle
from apmeter.base.parallel import parallel_map
from apmeter.present.pictures.copies import Pictures
from apmeter.present.report.question import Answer

WHOLE_SIDE, CROP_SIDE, SMALLEST_SIDE = 1200, 320, 16
QUALITY, BYTES_A_PIXEL = 65, 0.13
"""The second is a first guess, for a square of the longest side."""
WHOLE_SHARE = 2
"""A whole picture gets the room of so many crops."""
ENTRY_BYTES = 140
"""A picture's key, and the start of its data URL."""


def stored_pictures(
    pictures: Pictures, tiles: list[Answer], drawings: dict[int, Answer], room: int, threads: int
) -> dict[str, str]:
    """Data URLs by the address that the server would give them, in so many bytes at most."""
    wholes = [drawing for drawing in drawings.values() if drawing["picture"]]
    crops: dict[int, dict[str, Rectangle]] = defaultdict(dict)
    for tile in tiles:
        if address := tile["close_up"]:
            crops[tile["image"]][address] = cast(Rectangle, tuple(map(float, address.partition("crop=")[2].split(","))))
    shares = WHOLE_SHARE * len(wholes) + sum(map(len, crops.values()))
    allowance = (room // max(shares, 1) - ENTRY_BYTES) * 3 // 4

    def copies(drawing: Answer) -> dict[str, bytes | None]:
        image = drawing["image"]
        own = {address: _fitted(pictures, image, crop, CROP_SIDE, allowance) for address, crop in crops[image].items()}
        unused = sum(allowance - len(copy or b"") for copy in own.values())
        return own | {drawing["picture"]: _fitted(pictures, image, None, WHOLE_SIDE, WHOLE_SHARE * allowance + unused)}

    return {
        address: "data:image/jpeg;base64," + base64.b64encode(copy).decode()
        for each in parallel_map(copies, wholes, threads)
        for address, copy in each.items()
        if copy
    }


def _fitted(pictures: Pictures, image: int, crop: Rectangle | None, side: int, most_bytes: int) -> bytes | None:
    side = min(side, int(math.sqrt(max(most_bytes, 0) / BYTES_A_PIXEL)))
    while side >= SMALLEST_SIDE:
        copy = pictures.jpeg(image, crop, side, QUALITY)
        if copy is None or len(copy) <= most_bytes:
            return copy
        side = int(side * 0.93 * math.sqrt(most_bytes / len(copy)))
    return None
