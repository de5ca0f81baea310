"""After a refusal, runs again with other options: to find a layout that fits, or what would stop it next."""

from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from apmeter.checks.misreading.diagnosis import Attempt
from apmeter.checks.misreading.evidence import FAR_MORE
from apmeter.data.columns import Scene
from apmeter.data.layouts import LAYOUTS, PARTS
from apmeter.errors import InputError
from apmeter.join.lists import Paired
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option, passing

Retry: TypeAlias = Callable[[dict[str, Any]], Scene]
"""Reads and joins both sides with these options too."""

MOST_FAULTS = 4
WAYS_PAST = {"unread-file": {"as_is": True}, "unused-column": {"class_agnostic": True}}
"""For faults that only the user can settle: one of the options that the message offers."""
COLUMN_FAULTS = ("missing-column", "unused-column", "ambiguous-column")


@np.errstate(all="ignore")
def with_fitting_layout(error: InputError, retry: Retry, protocol: Protocol) -> InputError:
    """Offers the one layout of the open side in which its boxes lie on the other's.

    Nothing is found if both sides are open: read alike, they match about as well in a wrong layout.
    """
    tried = []
    for name, layout in product(("pred_box_format", "truth_box_format"), PARTS):
        with suppress(InputError):
            scene = retry({name: layout})
            if fit := Attempt(scene.truth, scene.predictions, Paired(scene.images), protocol).fit:
                tried.append((fit, name, layout))
    tried.sort(key=lambda each: -each[0].quality)
    if not tried or tried[0][0].share() < 1 / 3 or tried[0][0].is_luck():
        return error
    fit, name, layout = tried[0]
    if any(FAR_MORE * other.quality > fit.quality for other, *_ in tried[1:]):
        return error
    evidence = (
        f"As {layout} ({LAYOUTS[layout].words}), {fit.share():.0%} of the top detections match, far more "
        f"than in another layout. So pass {option(name, layout)}."
    )
    return InputError(f"{error} {evidence}", error.code, {name: layout})


def with_later_faults(
    error: InputError, retry: Retry, read_predictions: Callable[[], object] | None
) -> InputError:
    """So that one message says all that must be done. Pass `read_predictions` if the truth stopped it."""
    faults, texts, tried, options = [error], [str(error)], dict[str, Any](), dict(error.options)
    while len(faults) < MOST_FAULTS:
        step = faults[-1].options or WAYS_PAST.get(faults[-1].code, {})
        if step.items() <= tried.items():
            break
        tried |= step
        try:
            retry(tried)
            return _joined(error, texts, options)
        except InputError as later:
            if str(later) == str(faults[-1]) or later.code == "bad-option":
                break
            options |= later.options if options == tried else {}
            faults.append(later)
            texts.append(f"With {passing(tried)}, this is next: {later}")
    if read_predictions and all(fault.code in COLUMN_FAULTS for fault in faults):
        try:
            read_predictions()
        except InputError as other:
            if other.code in COLUMN_FAULTS and str(other) not in map(str, faults):
                texts.append(f"Also: {other}")
    return _joined(error, texts, options)


def _joined(error: InputError, texts: list[str], options: dict[str, Any]) -> InputError:
    return InputError(" ".join(texts), error.code, options) if texts[1:] else error
