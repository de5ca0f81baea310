"""One text file an image, of `class [score] four numbers [difficult]` lines, or YOLO's, which look alike."""

from dataclasses import replace

import numpy as np

from apmeter.arrays import Flags, Floats
from apmeter.data.columns import Classes, Objects
from apmeter.errors import Notice
from apmeter.formats.files import as_path
from apmeter.formats.folders import Listing
from apmeter.formats.layout import (
    FAILS,
    FITS,
    LARGEST_FRACTION,
    LAYOUTS,
    looks_normalised,
    misfit,
    settle_layout,
)
from apmeter.formats.request import Request
from apmeter.formats.text_rows import TextRows, read_rows
from apmeter.formats.voc_results import named_after_classes, read_voc_results
from apmeter.formats.yolo import with_data_set, yolo_objects
from apmeter.formats.yolo_layout import find_data_set

LINE = "a line must be `class [score] four numbers [difficult]`"


def read_text_folder(source: object, request: Request) -> Objects:
    """Unless the format is forced, the files' names and numbers tell it from YOLO and from VOC results."""
    data_set = find_data_set(as_path(source, "A folder of text files"), request)
    listing = data_set.listing
    if (
        not request.forced_format
        and request.truth
        and named_after_classes(list(listing.labels), request.truth)
    ):
        return read_voc_results(source, request)
    rows = read_rows(list(listing.labels.values()))
    if not request.forced_format and _is_yolo(rows, request):
        return with_data_set(yolo_objects(rows, data_set, request), data_set, request)
    return with_data_set(_text_objects(rows, listing, request), data_set, request)


def _is_yolo(rows: TextRows, request: Request) -> bool:
    """Class indices and fractions, with any score last."""
    if not all(isinstance(key, int) for key in rows.labels):
        return False
    # Most, not all: YOLO's reader names a stray line better.
    sample = rows.numbers[:: len(rows.numbers) // 10_000 + 1]
    if len(sample) and np.mean(np.abs(sample) > LARGEST_FRACTION) > FAILS:
        return False
    if request.is_truth or not len(rows) or (rows.counts != 5).any():
        return True
    return not _score_is_first(rows, request)


def _score_is_first(rows: TextRows, request: Request) -> bool:
    """Of five fractions, whether the last four are boxes that fit the image and the first four are not."""
    layouts = [request.box_format] if request.box_format else list(LAYOUTS)
    as_yolo = misfit(rows.columns(0, 4), request.box_format or "cxcywh", normalised=True)
    return as_yolo >= FAILS and min(misfit(rows.columns(1, 4), layout, True) for layout in layouts) <= FITS


def _text_objects(rows: TextRows, listing: Listing, request: Request) -> Objects:
    said_difficult = np.isin(
        rows.ending, [i for i, word in enumerate(rows.endings) if word.lower() == "difficult"]
    )
    rows.refuse((rows.counts < 4) | (rows.counts > 5) | ((rows.ending >= 0) & ~said_difficult), LINE)
    has_fifth = rows.counts == 5
    flagged = has_fifth & np.isin(rows.last_numbers(), (0, 1))
    if not has_fifth.any() or (request.is_truth and np.array_equal(flagged, has_fifth)):
        boxes, score = rows.columns(0, 4), None
        said_difficult |= has_fifth & (rows.last_numbers() == 1)
    else:
        _refuse_minority(rows, has_fifth, request)
        boxes, score = _boxes_and_scores(rows)

    normalised = looks_normalised(boxes) if request.normalised is None else request.normalised
    box_format, notices = settle_layout(boxes, normalised, listing.source, request)
    ids, label = rows.labels, rows.label
    objects = Objects(
        source=listing.source,
        images=listing.images(),
        classes=Classes(ids, first_index=0 if all(isinstance(key, int) for key in ids) else None),
        image=rows.file,
        label=label,
        boxes=boxes,
        box_format=box_format,
        normalised=normalised,
        score=score,
        difficult=said_difficult if said_difficult.any() else None,
        notices=notices,
    )
    if normalised and score is not None and not request.forced_format:
        message = (
            f"{listing.source} was read with each score before its box, since those boxes fit the image. "
            f"For YOLO's order, with the score last, pass {request.flag('format')} yolo."
        )
        return replace(objects, notices=(*notices, Notice("score-column-inferred", message)))
    return objects


def _refuse_minority(rows: TextRows, has_fifth: Flags, request: Request) -> None:
    if request.is_truth and not has_fifth.all():
        odd = has_fifth & ~np.isin(rows.last_numbers(), (0, 1))
        rows.refuse(odd, f"{LINE}, and the class must not end in a number: write class_1 for `class 1`")
    rows.refuse(~has_fifth, f"{LINE}, and this one has no score", "missing-score")


def _boxes_and_scores(rows: TextRows) -> tuple[Floats, Floats]:
    """The score is first, unless only the last of the five numbers can be one."""
    first, last = rows.columns(0, 1).ravel(), rows.last_numbers()
    if first.max() > 1 and last.min() >= 0 and last.max() <= 1 and not looks_normalised(rows.columns(1, 4)):
        return rows.columns(0, 4), last
    return rows.columns(1, 4), first
