"""Settles a unit or box layout that a format leaves open: by evidence that is stated, or not at all."""

from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.phrases import counted
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import BoxFormat, Objects
from apmeter.data.layouts import LAYOUTS as EVERY_LAYOUT
from apmeter.data.layouts import PARTS
from apmeter.errors import InputError, Notice
from apmeter.formats.request import Request
from apmeter.spelling import option

LAYOUTS: dict[BoxFormat, str] = {base: EVERY_LAYOUT[base].words for base in PARTS}

LARGEST_FRACTION = 2.0
"""A normalised box may reach past its image, but not this far."""
SAMPLE = 5000
OVERHANG = 0.05
"""The part of a box's side that may lie outside the image before it counts as a misfit."""
FITS = 0.02
"""A layout fits if at most this share of the boxes are misfits..."""
FAILS = 0.1
"""...and fails from this share."""
ENOUGH_BOXES = 20
"""So many boxes don't fit a wrong reading by chance."""


def looks_normalised(numbers: Floats) -> bool:
    return bool(numbers.size and numbers.max() <= LARGEST_FRACTION and numbers.min() >= -LARGEST_FRACTION)


def misfit(boxes: Floats, layout: BoxFormat, normalised: bool) -> float:
    """The share of the boxes that would be inside out, or reach out of the image."""
    corners = to_xyxy(boxes[:: len(boxes) // SAMPLE + 1], layout)
    low, high = corners[:, :2], corners[:, 2:]
    allowed = OVERHANG * (high - low)
    bad = high < low
    if layout == "cxcywh":
        bad |= low < -allowed
    if normalised and layout != "xyxy":
        bad |= high > 1 + allowed
    return float(np.mean(bad.any(axis=1)))


def settle_layout(
    boxes: Floats,
    normalised: bool,
    source: str,
    request: Request,
    layouts: tuple[BoxFormat, ...] = tuple(LAYOUTS),
) -> tuple[BoxFormat, tuple[Notice, ...]]:
    """The user's layout, or the only one that the numbers allow, with a notice that says why."""
    if request.box_format or not len(boxes):
        return request.box_format or layouts[0], ()
    misfits = {layout: misfit(boxes, layout, normalised) for layout in layouts}
    left = [layout for layout, share in misfits.items() if share < FAILS]
    reasons = [
        f"as {layout}, {share:.0%} would {'be inside out' if layout == 'xyxy' else 'reach out of the image'}"
        for layout, share in misfits.items()
        if layout not in left
    ]
    if misfits.get("xyxy", 1) <= FITS and len(boxes) >= ENOUGH_BOXES:
        left = ["xyxy"]
        reasons.insert(0, f"the last two numbers exceed the first two in {1 - misfits['xyxy']:.0%}")
    if len(left) == 1 and misfits[left[0]] <= FITS:
        message = (
            f"{source} was read as {left[0]} ({LAYOUTS[left[0]]}). Of its {counted(len(boxes), 'box')}, "
            f"{'; '.join(reasons)}. To say otherwise, pass {request.flag('box_format')}."
        )
        return left[0], (Notice("box-format-inferred", message),)
    choices = "; ".join(f"{layout} for {LAYOUTS[layout]}" for layout in (left if len(left) > 1 else layouts))
    raise InputError(
        f"{source} doesn't say what its four numbers mean, and their values don't settle it. "
        f"Pass {option('box_format')}, or {request.flag('box_format')} for this side alone: {choices}.",
        "need-box-format",
    )


def settled(objects: Objects, request: Request) -> Objects:
    """With the unit and layout that its reader left open."""
    if objects.open_layouts is None or objects.boxes is None:
        return objects
    normalised = looks_normalised(objects.boxes) if request.normalised is None else request.normalised
    layouts = objects.open_layouts[normalised]
    layout, notices = request.forced_box_format or layouts[0], tuple[Notice, ...]()
    if len(layouts) > 1:
        layout, notices = settle_layout(objects.boxes, normalised, objects.source, request, layouts)
    return replace(
        objects,
        box_format=layout,
        normalised=normalised,
        notices=objects.notices + notices,
        open_layouts=None,
    )
