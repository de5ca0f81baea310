"""The class and the image of rows that don't state one."""

import os

import numpy as np

from apmeter.data.columns import Classes, Objects
from apmeter.data.rows import chosen_classes, used
from apmeter.formats.request import Request
from apmeter.parsing.files import without_suffix

NO_CLASS = Classes(["object"])


def only_class(request: Request, usual: Classes | None = None) -> Classes:
    """Predictions without a class are of the truth's, if it has only one."""
    if (truth := request.truth) is None:
        return usual or NO_CLASS
    places = np.flatnonzero(used(truth.label, len(truth.classes))).tolist()
    return chosen_classes(truth.classes, places) if len(places) == 1 else NO_CLASS


def only_image(path: str, truth: Objects | None) -> str:
    """Predictions for one image are for the truth's, if it has only one. Otherwise the file names it."""
    if truth is not None and len(truth.images) == 1:
        return truth.images.name(0)
    return without_suffix(os.path.basename(path))
