"""Every order that a box's four numbers can be written in."""

from itertools import permutations
from typing import NamedTuple

from apmeter.data.columns import BoxFormat

PARTS: dict[BoxFormat, tuple[str, ...]] = {
    "xyxy": ("l", "t", "r", "b"),
    "xywh": ("x", "y", "w", "h"),
    "cxcywh": ("cx", "cy", "w", "h"),
}
USUAL_NAMES = {"ltrb": "xyxy", "tlbr": "yxyx", "lrtb": "xxyy", "tblr": "yyxx", "ltbr": "xyyx", "tlrb": "yxxy"}
WORDS = {"l": "left", "t": "top", "r": "right", "b": "bottom", "x": "left", "y": "top"}
WORDS |= {"w": "width", "h": "height", "cx": "centre x", "cy": "centre y"}


class Layout(NamedTuple):
    base: BoxFormat
    columns: list[int]
    """Where each of the base's numbers is written."""
    words: str


LAYOUTS = {
    USUAL_NAMES.get("".join(order), "".join(order)): Layout(
        base, [order.index(part) for part in parts], ", ".join(WORDS[part] for part in order)
    )
    for base, parts in PARTS.items()
    for order in permutations(parts)
}
