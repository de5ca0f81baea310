"""What VisDrone's folders, classes and ignored regions mean."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from apmeter.data.columns import Classes, Key, Objects
from apmeter.formats.locate.folders import by_stem, is_picture, list_labels
from apmeter.formats.request import Request
from apmeter.formats.yolo.data_set import DataSet
from apmeter.join.classes import class_names
from apmeter.parsing.files import is_folder
from apmeter.parsing.text.fields import FieldRows

NAMES = "pedestrian people bicycle car van truck tricycle awning-tricycle bus motor others"
NAME_OF: dict[Key, str] = dict(enumerate(NAMES.split(), 1))
REGION = 0


def annotations(path: str, request: Request) -> DataSet:
    """A folder of text files, or the data set that has it as `annotations`, beside `images`."""
    inner = os.path.join(path, "annotations")
    listing = list_labels(inner if is_folder(inner) else path, ".txt", request)
    folder = os.path.join(os.path.dirname(os.path.abspath(listing.source)), "images")
    if request.is_truth and not listing.pictures and is_folder(folder):
        pictures = by_stem(folder, filter(is_picture, request.folders.walk(folder)))
        labelled = {name: pictures[name] for name in listing.labels if name in pictures}
        listing = replace(listing, pictures=labelled)
    return DataSet(listing)


def with_regions(objects: Objects, rows: FieldRows, request: Request) -> Objects:
    ids = objects.classes.ids
    is_named = np.array([not isinstance(key, int) for key in ids], bool)
    rows.refuse(is_named[objects.label], "the sixth field must be a class's number")
    if not request.is_truth:
        return replace(objects, classes=Classes(ids, _names(ids) if _needs_names(request) else None))
    flag = rows.numbers["counted"]
    fault = "in VisDrone's truth the fifth field is 1 or 0. If it is a score, give the truth first"
    rows.refuse((flag != 0) & (flag != 1), fault, "swapped")
    listed = sorted({*NAME_OF, *ids} - {REGION})
    place_of = {key: place for place, key in enumerate(listed)}
    region = np.array([key == REGION for key in ids], bool)[objects.label]
    crowd = (flag == 0) & ~region  # A region of its own class.
    return replace(
        objects,
        classes=Classes(listed, _names(listed)),
        label=np.array([place_of.get(key, 0) for key in ids], np.int32)[objects.label],
        region=region if region.any() else None,
        crowd=crowd if crowd.any() else None,
    )


def _names(ids: Sequence[Key]) -> list[str]:
    return [NAME_OF.get(key, str(key)) for key in ids]


def _needs_names(request: Request) -> bool:
    """Against a converted truth that numbers them otherwise. Elsewhere, numbers can be tried for a shift."""
    if request.truth is None or request.options.get("class_offset"):
        return False
    truth = request.truth.classes
    pairs = zip(truth.ids, class_names(truth), strict=True)
    return any(name in NAME_OF.values() and NAME_OF.get(key) != name for key, name in pairs)
