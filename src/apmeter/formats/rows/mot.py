"""What MOTChallenge's folders, flags and classes mean."""

import os
import re
from dataclasses import replace

import numpy as np

from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Classes, Objects
from apmeter.errors import InputError, Notice
from apmeter.formats.lists.class_lists import read_class_list
from apmeter.formats.locate.folders import Listing, add_once, list_labels
from apmeter.formats.request import Request
from apmeter.formats.yolo.data_set import DataSet
from apmeter.join.file_names import all_names
from apmeter.parsing.files import is_file, read_text, suffix_of
from apmeter.parsing.keys import factorise
from apmeter.parsing.text.fields import FieldRows

PEDESTRIAN = Classes([1], ["pedestrian"], first_index=1)
DISTRACTORS = (2, 7, 8, 12)
"""A person on a vehicle, a static person, a distractor and a reflection. Finding one is no fault."""
MOT20_DISTRACTOR = 6
CVAT_FRAME = r"frame_\d{6}"
SIDE_NAME = r"(?i)(/(gt|det))+$"


def sequences(path: str, request: Request) -> DataSet:
    """SEQUENCE.txt, SEQUENCE/gt/gt.txt or SEQUENCE/det/det.txt, each by its sequence's name."""
    files = list_labels(path, suffix_of(path) if is_file(path) else ".txt", request).labels
    own, other = ("gt", "det") if request.is_truth else ("det", "gt")
    named = {name: file for name, file in files.items() if os.path.basename(name).lower() == own}
    listing = Listing(path, {})
    for name, file in (named or files).items():
        around = os.path.abspath(os.path.dirname(file)).replace(os.sep, "/")
        sequence = re.sub(SIDE_NAME, "", f"/{name}")[1:] or os.path.basename(re.sub(SIDE_NAME, "", around))
        add_once(listing.labels, sequence, file)
    unread = [name for name in files if named and os.path.basename(name).lower() not in (own, other)]
    message = f"Read the {own}.txt files of {path}, and not {examples(unread)}."
    notices = (Notice("unread-file", message),) * bool(unread)
    if request.truth and len(listing.labels) > 1 and not request.options.get("unknown_images"):
        _refuse_other_sequences(listing, request.truth)
    # CVAT exports its own classes.
    names = [os.path.join(os.path.dirname(file), "labels.txt") for file in listing.labels.values()]
    classes = read_class_list(names[0], is_yolos=True) if names and is_file(names[0]) else None
    return DataSet(listing, classes if request.is_truth else None, notices=notices)


def _refuse_other_sequences(listing: Listing, truth: Objects) -> None:
    """Their frames would pass for frames in which the truth has nothing."""
    known = {folder for name in all_names(truth.images) for folder in name.split("/")[:-1]}
    if known and (others := [name for name in listing.labels if os.path.basename(name) not in known]):
        raise InputError(
            f"{listing.source} has sequences that {truth.source} lacks: {examples(others)}. The truth has "
            f"{examples(sorted(known))}. Name each file after its sequence, and give only those.",
            "unknown-images",
        )


def with_classes(objects: Objects, rows: FieldRows, request: Request) -> Objects:
    """The eighth field is a class, or -1, or a place in the world."""
    kind = rows.numbers["kind"]
    has_class = kind >= 0
    if (kind[has_class] % 1).any():
        has_class[:] = False
    if request.is_truth:
        return _truth(_with_sizes(objects, rows), rows, np.where(has_class, kind, 1))
    objects = _as_cvat_frames(objects, request)
    if objects.score is not None and (objects.score == -1).all():
        objects = replace(objects, score=None)
    ids, label = factorise(kind[has_class])
    # Trackers write 0 or 1 for their only class.
    if not ids or (ids in ([0], [1]) and objects.classes.ids != ["object"]):
        return objects
    rows.refuse(~has_class, "the eighth field is a class in other lines, and this one has none")
    return replace(objects, classes=Classes(ids, first_index=0 if 0 in ids else 1), label=label)


def _as_cvat_frames(objects: Objects, request: Request) -> Objects:
    """One sequence, against one of CVAT's videos. MOT counts its frames from 1, and CVAT from 0."""
    truth, parts = request.truth, [name.rpartition("/") for name in all_names(objects.images)]
    if truth is None or not len(truth.images) or not re.fullmatch(CVAT_FRAME, truth.images.name(0)):
        return objects
    if len({sequence for sequence, _, _ in parts}) != 1:
        return objects
    names = [f"frame_{int(frame) - 1:06}" for _, _, frame in parts]
    return replace(objects, images=replace(objects.images, ids=names, names=None))


def _truth(objects: Objects, rows: FieldRows, kind: np.ndarray) -> Objects:
    flag = rows.numbers["counted"]
    fault = "in MOT's truth the seventh field is 1 or 0. If it is a score, give the truth first"
    rows.refuse(~np.isin(flag, (-1, 0, 1)), fault, "swapped")
    objects = replace(objects, difficult=flag == 0 if (flag == 0).any() else None)
    if (kind[flag != 0] != 1).any():
        ids, label = factorise(kind)
        return replace(objects, classes=Classes(ids, first_index=0 if 0 in ids else 1), label=label)
    is_mot20 = np.array([passage.name.upper().startswith("MOT20") for passage in rows.passages], bool)
    kept = np.isin(kind, (1, *DISTRACTORS)) | ((kind == MOT20_DISTRACTOR) & is_mot20[rows.passage])
    if kept.all():
        return objects
    message = (
        f"Left out {counted(int((~kept).sum()), 'box')} of {objects.source} that MOT doesn't score and that "
        "excuse no detection, such as cars and occluders."
    )
    return replace(objects.take(kept), notices=(*objects.notices, Notice("shapes-skipped", message)))


def _with_sizes(objects: Objects, rows: FieldRows) -> Objects:
    """From each sequence's seqinfo.ini."""
    found = {path: _frame_size(path) for path in {passage.path for passage in rows.passages}}
    by_passage = np.array([found[passage.path] for passage in rows.passages]).reshape(-1, 2)
    if np.isnan(by_passage).all():
        return objects
    passage = np.zeros(len(objects.images), np.int32)
    passage[objects.image] = rows.passage
    return replace(objects, images=replace(objects.images, sizes=by_passage[passage]))


def _frame_size(path: str) -> list[float]:
    settings = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(path))), "seqinfo.ini")
    text = read_text(settings) if is_file(settings) else ""
    sides = (re.search(rf"(?im)^im{side}\s*=\s*([1-9]\d{{0,8}})", text) for side in ("Width", "Height"))
    return [float(side[1]) if side else np.nan for side in sides]
