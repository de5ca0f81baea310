"""Every detection's and every object's verdict, as columns with rows in the order of the input."""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from apmeter.analysis.at_threshold import NOBODY, AtThreshold, closest, joined
from apmeter.analysis.error_kinds import SIX_KINDS, ErrorKind, classify_errors
from apmeter.analysis.reasons import Reasons, Why, cause_words, in_its_terms, unfindable, why_unscored
from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import Classes, Images, Objects
from apmeter.data.pieces import ROW_BITS, TracedObjects
from apmeter.engine.match_table import TruthRole
from apmeter.engine.overlap.geometry import Extents
from apmeter.engine.pairs import Pairs, only

ERRORS = [kind.name.lower() for kind in SIX_KINDS]


class Coded(NamedTuple):
    """A column of text: each row's position among the `words`, or NOBODY where it is empty."""

    codes: NDArray[Any]
    words: Sequence[str]


class RowNumbers(NamedTuple):
    """A column of whole numbers that is empty where they are NOBODY."""

    numbers: NDArray[Any]


VerdictColumn: TypeAlias = NDArray[Any] | Coded | RowNumbers
VerdictColumns: TypeAlias = dict[str, VerdictColumn]


class Fate(IntEnum):
    """What became of an object."""

    MATCHED = 0
    UNDER_SCORE = auto()
    TAKEN_ELSEWHERE = auto()
    UNCOUNTED = auto()
    OTHER_CLASS = auto()
    LOW_OVERLAP = auto()
    NO_OVERLAP = auto()
    UNFINDABLE = auto()
    CROWD = auto()
    DIFFICULT = auto()
    IGNORED = auto()
    DROPPED = auto()


FATE_WORDS = {
    Fate.MATCHED: "matched",
    Fate.UNDER_SCORE: "found only under the score",
    Fate.TAKEN_ELSEWHERE: "its detection went to another object",
    Fate.UNCOUNTED: "its detection doesn't count",
    Fate.OTHER_CLASS: "taken for another class",
    Fate.LOW_OVERLAP: "too little overlap",
    Fate.NO_OVERLAP: "no detection of its class overlaps it",
    Fate.UNFINDABLE: "the protocol always counts it as missed",
    Fate.CROWD: "a crowd",
    Fate.DIFFICULT: "a difficult object",
    Fate.IGNORED: "an ignored object",
    Fate.DROPPED: "left out by the protocol",
}


def detection_columns(lane: AtThreshold, kept: Flags, background: float) -> VerdictColumns:
    table, reasons = lane.table, Reasons(lane, kept)
    judged: VerdictColumns = {
        "score": _scores(lane),
        "verdict": Coded(lane.right + 2 * lane.wrong.view(np.int8), ("ignored", "TP", "FP")),
        "reason": Coded(reasons.cause, list(cause_words(lane.protocol).values())),
    }
    if lane.evaluation.scene is None:
        named = _named(table.images, table.image, table.classes, table.label)
        return taken(named | judged, np.flatnonzero(kept))
    truth, predictions = lane.scene.truth, lane.scene.predictions
    columns = {
        **described(predictions, lane.matching.geometry.predictions),
        **judged,
        "error": _errors(classify_errors(lane, lane.missed(kept), background, kept)[0]),
        "iou": lane.shown(reasons.overlap),
        **_references(truth, partner=lane.partner, nearest=reasons.nearest),
        "other_class": _class_of(truth, reasons.other_class),
    }
    return taken(columns, in_input_order(predictions, kept))


def found_by(lane: AtThreshold, kept: Flags) -> Flags:
    """The objects to find that these detections find."""
    found: Flags = _at(kept & lane.right, lane.taker, False) & lane.to_find
    return found


def object_columns(lane: AtThreshold, kept: Flags, background: float) -> VerdictColumns:
    """With a row for each row of the scene's truth."""
    truth, predictions = lane.scene.truth, lane.scene.predictions
    found = found_by(lane, kept)
    missed = lane.to_find & ~found
    fate, nearest, overlap, other = fates(lane, kept, missed, np.ones(len(kept), np.bool_))
    partner = np.where(_at(kept, lane.taker, False), lane.taker, NOBODY)
    kind, claims = classify_errors(lane, missed, background, kept)
    error = np.where(missed, ErrorKind.MISSED, ErrorKind.NONE)
    error[claims.truth] = kind[claims.detection]
    return {
        **described(truth, lane.matching.geometry.truth),
        "score": _at(_scores(lane), nearest, np.nan),
        "verdict": Coded(found + 2 * missed.view(np.int8), ("ignored", "TP", "FN")),
        "reason": Coded(fate, [in_its_terms(lane.protocol, words) for words in FATE_WORDS.values()]),
        "error": _errors(error),
        "iou": lane.shown(overlap),
        **_references(predictions, partner=partner, nearest=nearest),
        "other_class": _class_of(predictions, other),
    }


def fates(
    lane: AtThreshold, kept: Flags, missed: Flags, among: Flags
) -> tuple[Indices, Indices, Floats, Indices]:
    """For each object: its `Fate`, the detection that this is about, their overlap, and a detection of
    another class that fits it. They hold for the images whose detections are all `among` those given."""

    def by_object(pairs: Pairs) -> Pairs:
        """Each object's closest pair, with the two sides exchanged."""
        return closest(only(Pairs(pairs.truth, pairs.detection, pairs.overlap), pairs.truth.argsort()))

    def of_own_class(pairs: Pairs) -> list[Pairs]:
        is_kept, passes = kept[pairs.detection], lane.passes(pairs)
        counts, took = counted[pairs.detection], lane.taker[pairs.truth] == pairs.detection
        kinds = (is_kept, is_kept & passes & ~counts, is_kept & passes & counts, took)
        return [by_object(only(pairs, kind)) for kind in kinds]

    def of_other_classes(pairs: Pairs) -> Pairs:
        return by_object(only(pairs, lane.passes(pairs) & ~lane.same_class(pairs)))

    counted = lane.table.counted
    if lane.matching.filtered is not None:
        counted &= ~lane.matching.filtered
    blocks = lane.search(among, of_own_class, lane.any_overlap, across_classes=False)
    near, uncounted, elsewhere, takers = map(joined, zip(*blocks, strict=True))
    others = joined(lane.search(among & kept & ~lane.right, of_other_classes, truth=missed))

    fate = np.full(len(missed), Fate.NO_OVERLAP, np.int32)
    nearest, other = np.full((2, len(missed)), NOBODY, np.int32)
    overlap = np.full(len(missed), lane.no_overlap)
    # In each loop, a later entry overrules an earlier one.
    for objects, detections, overlaps in (near, uncounted, elsewhere, takers):
        nearest[objects], overlap[objects] = detections, overlaps
    for (objects, _, _), each in (
        (near, Fate.LOW_OVERLAP),
        (others, Fate.OTHER_CLASS),
        (uncounted, Fate.UNCOUNTED),
        (elsewhere, Fate.TAKEN_ELSEWHERE),
        (takers, Fate.UNDER_SCORE),
    ):
        fate[objects] = each
    objects, detections, _ = others
    other[objects] = detections
    fate[~missed] = Fate.MATCHED
    unscored = why_unscored(lane)
    fate[~lane.to_find] = Fate.IGNORED
    fate[unscored == Why.ON_CROWD], fate[unscored == Why.ON_DIFFICULT] = Fate.CROWD, Fate.DIFFICULT
    fate[unfindable(lane)] = Fate.UNFINDABLE
    fate[(lane.matching.truth_role & TruthRole.DROPPED) != 0] = Fate.DROPPED
    return fate, nearest, overlap, other


def described(side: Objects, extents: Extents) -> VerdictColumns:
    """Where each row is in the input, its image, its class and its box."""
    boxes = to_xyxy(extents.boxes, extents.box_format)
    if side.boxes is not None and side.boxes is not extents.boxes:
        boxes = np.where(np.isnan(side.boxes[:, :1]), boxes, to_xyxy(side.boxes, side.box_format))
    return {
        **_references(side, row=np.arange(len(side))),
        "row": input_rows(side),
        **_named(side.images, side.image, side.classes, side.label),
        **dict(zip(("xmin", "ymin", "xmax", "ymax"), boxes.T, strict=True)),
    }


def input_rows(side: Objects) -> Counts:
    """Each row's place in its file."""
    return _places(side) & ((1 << ROW_BITS) - 1)


def _scores(lane: AtThreshold) -> Floats:
    return lane.table.score if lane.protocol.is_ranked else np.full(len(lane.right), np.nan)


def _named(images: Images, image: Indices, classes: Classes, label: Indices) -> VerdictColumns:
    are_numbers = all(isinstance(key, int) and abs(key) < 1 << 63 for key in images.ids)
    return {
        "image": Coded(image, list(map(images.name, range(len(images))))),
        "image_id": np.array(images.ids, np.int64)[image]
        if are_numbers
        else Coded(image, list(map(str, images.ids))),
        "class": Coded(label, list(map(classes.name, range(len(classes))))),
    }


def _places(side: Objects) -> Counts:
    """Each row's place in its file, and above `ROW_BITS` the file's number."""
    if isinstance(side, TracedObjects) and side.origin is not None:
        return side.origin
    return np.arange(len(side)) if side.input_row is None else side.input_row.astype(np.int64)


def _references(side: Objects, **rows: NDArray[Any]) -> VerdictColumns:
    """Rows of the scene as rows of the input. Where that is several files, each comes with its file."""
    columns: VerdictColumns = {}
    for name, chosen in rows.items():
        file, row = np.divmod(_at(_places(side), chosen, NOBODY), 1 << ROW_BITS)
        if isinstance(side, TracedObjects) and len(side.files) > 1:
            columns["file" if name == "row" else f"{name}_file"] = Coded(file, side.files)
        columns[name] = RowNumbers(np.where(file < 0, NOBODY, row))
    return columns


def _class_of(side: Objects, rows: Indices) -> Coded:
    return Coded(_at(side.label, rows, NOBODY), list(map(side.classes.name, range(len(side.classes)))))


def _errors(kind: NDArray[Any]) -> Coded:
    return Coded(np.where(kind == ErrorKind.NONE, NOBODY, kind.astype(np.int8)), ERRORS)


def _at(column: NDArray[Any], rows: NDArray[Any], empty: float) -> NDArray[Any]:
    """NOBODY, being -1, finds the value that is put at the end."""
    return np.append(column, np.array(empty, column.dtype)).take(rows)


def in_input_order(side: Objects, chosen: Flags) -> Counts | slice:
    places, rows = _places(side), np.flatnonzero(chosen)
    if (places[1:] >= places[:-1]).all():
        return slice(None) if len(rows) == len(chosen) else rows
    return rows[np.argsort(places[rows], kind="stable")]


def taken(columns: VerdictColumns, rows: Counts | slice) -> VerdictColumns:
    def take(column: VerdictColumn) -> VerdictColumn:
        if isinstance(column, Coded):
            return Coded(column.codes[rows], column.words)
        return RowNumbers(column.numbers[rows]) if isinstance(column, RowNumbers) else column[rows]

    return {name: take(column) for name, column in columns.items()}
