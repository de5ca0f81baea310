"""The rows that a query asks for, worst first."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from apmeter.analysis.at_threshold import NOBODY
from apmeter.analysis.error_kinds import REPORTED_KINDS, ErrorKind
from apmeter.analysis.examples.query import BACKGROUND, VERDICTS, ExampleQuery
from apmeter.base.arrays import Counts, Flags
from apmeter.base.phrases import quoted
from apmeter.engine.pairs import Pairs
from apmeter.errors import InputError

if TYPE_CHECKING:
    from apmeter.analysis.examples.finder import AtScore

ERROR_KINDS = {kind.name.lower(): kind for kind in REPORTED_KINDS}
NO_ROWS = np.False_


def select(judged: "AtScore", query: ExampleQuery) -> tuple[Counts, Pairs | None]:
    """A detection as its row, and an object as `~row`. Then the pairs, if the query is about pairs."""
    finder, lane = judged.finder, judged.lane
    detections = judged.kept.copy() if query.scores is None else lane.right | lane.wrong
    objects = np.ones(len(judged.found), np.bool_)
    for of_detections, of_objects in _conditions(judged, query):
        detections &= of_detections
        objects &= of_objects

    verdicts = _one_of(VERDICTS, query.verdicts_name, "verdict")

    def listed(verdict: str, order: Counts, chosen: Flags) -> Counts:
        return order[chosen[order]] if verdict in verdicts and chosen.any() else order[:0]

    rows = [
        _in_turn(
            listed("FP", finder.surest_first, detections & lane.wrong),
            ~listed("FN", finder.largest_first, objects & judged.missed),
        ),
        listed("TP", finder.loosest_first, detections),
        listed("ignored", finder.surest_first, detections & ~(lane.right | lane.wrong)),
        ~listed("ignored", finder.largest_first, objects & ~lane.to_find),
    ]
    return np.concatenate(rows), None if query.cell is None else judged.mix_ups


def _conditions(judged: "AtScore", query: ExampleQuery) -> Iterator[tuple[Any, Any]]:
    """For each field, the detections and the objects that fit it."""
    finder, table = judged.finder, judged.lane.table
    kind = None if query.error is None else _one_of(ERROR_KINDS, query.error, "kind of error")
    if query.label is not None:
        check_positions([query.label], len(table.classes), "class")
        of_class = table.label == query.label
        if kind == ErrorKind.CLASSIFICATION:  # It also costs the class whose object it would find.
            claims = judged.claims
            of_class[claims.detection[table.truth_label[claims.truth] == query.label]] = True
        region = finder.scene.truth.region  # It has a label, and no class.
        yield of_class, (table.truth_label == query.label) & (True if region is None else ~region)
    if kind == ErrorKind.FALSE_POSITIVES:
        yield judged.lane.wrong, NO_ROWS
    elif kind == ErrorKind.FALSE_NEGATIVES:
        yield NO_ROWS, judged.missed
    elif kind is not None:
        yield judged.error == kind, judged.object_error == kind if kind == ErrorKind.MISSED else NO_ROWS
    if query.cell is not None:
        yield _in_cell(judged, *query.cell)
    if query.missing_labels:
        yield finder.unlabelled, NO_ROWS
    if query.scores is not None:
        score = judged.lane.ranked().table.score
        yield (score >= min(query.scores)) & (score <= max(query.scores)), NO_ROWS
    if query.images is not None:
        images = _flags(query.images, len(table.images), "image")
        yield images[table.image], images[table.truth_image]
    if query.objects is not None:
        objects = _flags(query.objects, len(judged.found), "object")
        yield np.append(objects, False)[finder.about], objects
    if query.found_by is not None:
        finder.require_same_truth(query.found_by.finder)
        yield NO_ROWS, query.found_by.found


def _in_cell(judged: "AtScore", true: int, predicted: int) -> tuple[Any, Any]:
    lane, table, pairs = judged.lane, judged.lane.table, judged.mix_ups
    check_positions([each for each in (true, predicted) if each != BACKGROUND], len(table.classes), "class")
    if predicted == BACKGROUND:
        unlocated = judged.missed & (table.truth_label == true)
        unlocated[pairs.truth] = False
        return NO_ROWS, unlocated
    said = table.label == predicted
    if true == predicted:
        # A group that is found twice is still one object.
        return said & _flags(lane.taker[judged.found], len(said), "detection"), NO_ROWS
    taken_for = np.full(len(said), NOBODY, np.int32)
    taken_for[pairs.detection] = table.truth_label[pairs.truth]
    return said & lane.wrong & (taken_for == true), NO_ROWS


def _in_turn(first: Counts, second: Counts) -> Counts:
    both = min(len(first), len(second))
    return np.concatenate(
        [np.column_stack([first[:both], second[:both]]).ravel(), first[both:], second[both:]]
    )


def _flags(positions: Any, count: int, what: str) -> Flags:
    flags = np.zeros(count, np.bool_)
    flags[check_positions(positions, count, what)] = True
    return flags


def check_positions(given: Sequence[int], count: int, what: str) -> Counts:
    positions = np.asarray(given)
    if positions.size and (
        positions.dtype.kind not in "iu" or positions.min() < 0 or positions.max() >= count
    ):
        raise InputError(f"There is no such {what}: give a position from 0 to {count - 1:,}.", "bad-option")
    return positions.astype(np.int64)


def _one_of(choices: dict[str, Any], name: str, what: str) -> Any:
    if name not in choices:
        raise InputError(f"{quoted(name)} is no {what}. Choose from {', '.join(choices)}.", "bad-option")
    return choices[name]
