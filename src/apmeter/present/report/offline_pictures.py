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
            crops[tile["image"]][address] = cast(
                Rectangle, tuple(map(float, address.partition("crop=")[2].split(",")))
            )
    shares = WHOLE_SHARE * len(wholes) + sum(map(len, crops.values()))
    allowance = (room // max(shares, 1) - ENTRY_BYTES) * 3 // 4

    def copies(drawing: Answer) -> dict[str, bytes | None]:
        """A crop is left out where the whole picture is as sharp."""
        image, own = drawing["image"], crops[drawing["image"]]
        if max(pictures.size(image) or [0]) <= WHOLE_SIDE:
            whole = pictures.jpeg(image, None, WHOLE_SIDE, QUALITY)
            if whole is None or len(whole) <= (WHOLE_SHARE + len(own)) * allowance:
                return {drawing["picture"]: whole}
        sharp_from = _side(CROP_SIDE, allowance) / max(_side(WHOLE_SIDE, WHOLE_SHARE * allowance), 1)
        close_ups = {
            address: _fitted(pictures, image, crop, CROP_SIDE, allowance)
            for address, crop in own.items()
            if max(crop[2] - crop[0], crop[3] - crop[1]) < sharp_from
        }
        left = (WHOLE_SHARE + len(own)) * allowance - sum(len(copy or b"") for copy in close_ups.values())
        return close_ups | {drawing["picture"]: _fitted(pictures, image, None, WHOLE_SIDE, left)}

    return {
        address: "data:image/jpeg;base64," + base64.b64encode(copy).decode()
        for each in parallel_map(copies, wholes, threads)
        for address, copy in each.items()
        if copy
    }


def _fitted(
    pictures: Pictures, image: int, crop: Rectangle | None, side: int, most_bytes: int
) -> bytes | None:
    side = _side(side, most_bytes)
    while side >= SMALLEST_SIDE:
        copy = pictures.jpeg(image, crop, side, QUALITY)
        if copy is None or len(copy) <= most_bytes:
            return copy
        side = int(side * 0.93 * math.sqrt(most_bytes / len(copy)))
    return None


def _side(longest: int, most_bytes: int) -> int:
    return min(longest, int(math.sqrt(max(most_bytes, 0) / BYTES_A_PIXEL)))
