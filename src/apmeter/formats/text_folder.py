"""One text file an image, of `class [score] four numbers [difficult]` lines, or YOLO's, which look alike."""

import os
from collections.abc import Iterator

import numpy as np

from apmeter.data.columns import Classes, Objects
from apmeter.errors import InputError, Notice
from apmeter.formats.box_format import (
    ENOUGH_BOXES,
    FAILS,
    FITS,
    LARGEST_FRACTION,
    LAYOUTS,
    SAMPLE,
    looks_normalised,
    misfit,
    settle_layout,
)
from apmeter.formats.locate.folders import Listing
from apmeter.formats.request import Request
from apmeter.formats.voc_results import named_after_classes, read_voc_results
from apmeter.formats.yolo.data_set import DataSet, find_data_set
from apmeter.formats.yolo.reader import ANGLE, tracked_objects, with_data_set, yolo_objects
from apmeter.join.file_names import split_name
from apmeter.parsing.files import as_path
from apmeter.parsing.text.rows import TextRows, read_rows

LINE = "a line must be `class [score] four numbers [difficult]`"
HIGHEST_LOGIT = 20
NUMBERED_NAME = "and a class name can't end in a number: write type_2 for `type 2`"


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
    if not request.forced_format:
        if tracked := tracked_objects(rows, data_set, request):
            return with_data_set(tracked, data_set, request)
        if len(rows) and request.normalised is not False and _have_other_layout(rows):
            from apmeter.formats.rows.reader import read_bare_rows

            return read_bare_rows(source, request)
        if _is_yolo(rows, data_set, request):
            return with_data_set(yolo_objects(rows, data_set, request), data_set, request)
    return with_data_set(_text_objects(rows, listing, request), data_set, request)


def _have_other_layout(rows: TextRows) -> bool:
    """Whether most lines do, so that YOLO's rules and this format's would only mislead."""
    sample = slice(None, None, len(rows) // SAMPLE + 1)
    counts = rows.counts[sample]
    ends_in_word = np.array([*(ending.lower() != "difficult" for ending in rows.endings), False])
    is_odd = (counts < 4) | ends_in_word[rows.ending[sample]] | ((counts > 6) & _are_pixels(rows))
    return bool(is_odd.mean() > 0.5) or any(
        split_name(word).extension for word in str(rows.labels[0]).split()
    )


def _are_pixels(rows: TextRows) -> bool:
    """Most numbers, not all: YOLO's reader names a stray line better."""
    sample = rows.numbers[:: len(rows.numbers) // SAMPLE + 1]
    return bool(len(sample) and np.mean(np.abs(sample) > LARGEST_FRACTION) > FAILS)


def _is_yolo(rows: TextRows, data_set: DataSet, request: Request) -> bool:
    """Class indices and fractions are YOLO's, unless the boxes fit the image only when read another way."""
    is_numbered = 2 * sum(isinstance(key, int) for key in rows.labels) > len(rows.labels)
    if not is_numbered or (_are_pixels(rows) and rows.counts.min() <= 6):
        return not len(rows)
    if rows.counts.min() < 4 or rows.counts.max() > 5:
        return True
    fifth = rows.last_numbers()[rows.counts == 5]
    if request.is_truth and np.isin(fifth, (0, 1)).all() and len(fifth) and fifth.sum() < len(rows):
        return False  # A difficult flag. If it were 1 on every line it would be a score.

    as_yolo = misfit(rows.columns(0, 4), request.forced_box_format or "cxcywh", normalised=True)
    otherwise = min(_least_misfit(rows, first, request) for first in range(rows.counts.min() - 3))
    if otherwise > FITS:
        return True
    if as_yolo >= FAILS and (len(rows) >= ENOUGH_BOXES or request.box_format):
        return False
    is_marked = (
        data_set.classes or data_set.listing.pictures or os.path.basename(data_set.listing.source) == "labels"
    )
    is_contested = request.box_format not in (None, request.forced_box_format, "cxcywh")
    if not is_marked and (is_contested or as_yolo > 0.5):
        raise InputError(
            f"{data_set.listing.source} could hold YOLO's `class x_centre y_centre width height [score]`, or "
            f"`class [score] four numbers`. Pass {request.flag('format')} with yolo or text.",
            "need-box-format",
        )
    return True


def _least_misfit(rows: TextRows, first: int, request: Request, normalised: bool = True) -> float:
    """How well four numbers from the `first` fit the image, in the best layout that the user allows."""
    boxes = rows.columns(first, 4)
    return min(
        misfit(boxes, layout, normalised)
        for layout in ([request.box_format] if request.box_format else LAYOUTS)
    )


def _text_objects(rows: TextRows, listing: Listing, request: Request) -> Objects:
    words = [place for place, ending in enumerate(rows.endings) if ending.lower() == "difficult"]
    difficult = np.isin(rows.ending, words)
    rows.refuse((rows.counts < 4) | (rows.counts > 6) | ((rows.ending >= 0) & ~difficult), LINE)
    last = rows.last_numbers()
    ends_in_flag, has_fifth = (last == 0) | (last == 1), rows.counts > 4
    rows.refuse((rows.counts == 6) & ~ends_in_flag, f"{LINE}, {NUMBERED_NAME}")
    notices: tuple[Notice, ...] = ()
    if not has_fifth.any() or (request.is_truth and rows.counts.max() == 5 and ends_in_flag[has_fifth].all()):
        boxes, score = rows.columns(0, 4), None
        difficult |= has_fifth & (last == 1)
    else:
        if request.is_truth and not has_fifth.all():
            rows.refuse(has_fifth & ~ends_in_flag, f"{LINE}, {NUMBERED_NAME}")
        rows.refuse(~has_fifth, f"{LINE}, and this one has no score", "missing-score")
        difficult |= (rows.counts == 6) & (last == 1)
        rows.refuse(has_fifth & (request.is_truth and request.wants("corners")), ANGLE, "bad-corners")
        is_last = _score_is_last(rows, listing.source, request)
        boxes, score = rows.columns(int(not is_last), 4), rows.columns(4 * is_last, 1).ravel()
        if looks_normalised(rows.numbers) and not request.forced_format:
            message = (
                f"{listing.source} was read with each score {'after' if is_last else 'before'} its box. "
                f"To say otherwise, pass {request.flag('format', 'text')} (score first) or yolo (score last)."
            )
            notices = (Notice("score-column-inferred", message),)

    normalised = looks_normalised(boxes) if request.normalised is None else request.normalised
    box_format, layout_notices = settle_layout(boxes, normalised, listing.source, request)
    ids, label = rows.labels, rows.label
    return Objects(
        source=listing.source,
        images=listing.images(),
        classes=Classes(ids, first_index=0 if all(isinstance(key, int) for key in ids) else None),
        image=rows.file,
        label=label,
        boxes=boxes,
        box_format=box_format,
        normalised=normalised,
        score=score,
        difficult=difficult if difficult.any() else None,
        notices=notices + layout_notices,
    )


def _score_is_last(rows: TextRows, source: str, request: Request) -> bool:
    """Which of the five numbers is the score. The first evidence that tells the two ends apart decides."""
    for if_first, if_last in _evidence(rows, request):
        if if_first != if_last:
            return if_last
    if request.forced_format or request.is_truth:
        return False
    raise InputError(
        f"{source} has five numbers after each class, and the score could be the first or the last. If it is "
        f"the first, pass {request.flag('format', 'text')}. If it is the last, move it to the front, or "
        f"for YOLO's lines pass {request.flag('format', 'yolo')}.",
        "need-box-format",
    )


def _evidence(rows: TextRows, request: Request) -> Iterator[tuple[bool, bool]]:
    """Pairs of what speaks for a score before the box, and for one after it, the strongest first."""
    boxes = rows.columns(1, 4), rows.columns(0, 4)
    first, last = np.abs(boxes[1][:, 0]).max(), np.abs(boxes[0][:, 3]).max()
    normalised, also_normalised = map(looks_normalised, boxes)
    yield normalised, also_normalised
    if normalised:
        yield request.forced_format is not None, False
    else:
        yield bool(first <= 1), bool(last <= 1)
    misfits = _least_misfit(rows, 1, request, normalised), _least_misfit(rows, 0, request, normalised)
    yield misfits[1] > max(FITS, misfits[0]), misfits[0] >= FAILS and misfits[1] <= FITS
    if normalised:
        return
    yield not (boxes[0] % 1).any(), not (boxes[1] % 1).any()
    yield bool(first <= 100), bool(last <= 100)
    yield bool(first <= HIGHEST_LOGIT), False
