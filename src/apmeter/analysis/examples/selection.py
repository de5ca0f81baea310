"""The rows that a query asks for, worst first."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from apmeter.analysis.error_kinds import REPORTED_KINDS, ErrorKind
from apmeter.analysis.examples.query import BACKGROUND, VERDICTS, ExampleQuery
from apmeter.base.arrays import Counts, Flags
from apmeter.base.phrases import quoted
from apmeter.engine.pairs import Pairs
from apmeter.errors import InputError

if TYPE_CHECKING:
    from apmeter.analysis.examples.finder import AtScore

ERROR_KINDS = {kind.name.lower(): kind for kind in REPORTED_KINDS}
NO_DETECTIONS = np.empty(0, np.int64)

DetectionTest: TypeAlias = Callable[[Counts], Any]
"""Says which of some rows fit."""


def select(judged: "AtScore", query: ExampleQuery) -> tuple[Counts, Pairs | None]:
    """A detection as its row, and an object as `~row`. Then the pairs, if the query is about pairs."""
    finder, lane = judged.finder, judged.lane
    kind = None if query.error is None else _one_of(ERROR_KINDS, query.error, "kind of error")
    verdicts = _one_of(VERDICTS, query.verdicts_name, "verdict")
    rows, objects = _candidates(judged, query, kind), np.ones(len(judged.found), np.bool_)
    for of_detections, of_objects in _conditions(judged, query, kind):
        rows = rows[of_detections(rows)]
        objects &= of_objects

    def listed(order: Counts, chosen: Flags) -> Counts:
        return order[chosen[order]] if chosen.any() else NO_DETECTIONS

    wrong = rows[lane.wrong[rows]] if "FP" in verdicts else NO_DETECTIONS
    missed = ~listed(finder.largest_first, objects & judged.missed) if "FN" in verdicts else NO_DETECTIONS
    found = [_in_turn(wrong, missed)]
    if "TP" in verdicts and len(hits := rows[lane.right[rows]]):
        found.append(listed(finder.loosest_first, _flags(hits, len(lane.right), "detection")))
    if "ignored" in verdicts:
        found.append(rows[~(lane.right[rows] | lane.wrong[rows])])
        found.append(~listed(finder.largest_first, objects & ~lane.to_find))
    return np.concatenate(found), None if query.cell is None else judged.mix_ups


def _candidates(judged: "AtScore", query: ExampleQuery, kind: ErrorKind | None) -> Counts:
    """Few detections, surest first, among which are all that fit: a query takes time only for these."""
    finder, lane = judged.finder, judged.lane
    labels = [each for each in query.cell or () if each != BACKGROUND]
    check_positions(
        labels if query.label is None else [*labels, query.label], len(lane.table.classes), "class"
    )
    if kind == ErrorKind.CLASSIFICATION:
        rows = judged.misclassified
    elif query.label is not None:
        rows = finder.surest_by_class[query.label].astype(np.int64)
    elif query.cell is not None and query.cell[1] != BACKGROUND:
        rows = finder.surest_by_class[query.cell[1]].astype(np.int64)
    elif query.scores is None:
        return judged.surest_kept
    else:
        rows = finder.surest_first
    return rows[judged.kept[rows] if query.scores is None else lane.right[rows] | lane.wrong[rows]]


def _conditions(
    judged: "AtScore", query: ExampleQuery, kind: ErrorKind | None
) -> Iterator[tuple[DetectionTest, Flags]]:
    """For each field, the detections and the objects that fit it."""
    finder, table = judged.finder, judged.lane.table
    no_objects = np.zeros_like(judged.found)
    if query.label is not None:
        region = finder.scene.truth.region  # It has a label, and no class.
        of_class = table.truth_label == query.label
        # A classification error also costs the class whose object it would find.
        claims = judged.claims.detection[of_class[judged.claims.truth] & (kind == ErrorKind.CLASSIFICATION)]
        is_claim = _flags(claims, len(table.label), "detection")
        yield (
            lambda rows: (table.label[rows] == query.label) | is_claim[rows],
            of_class if region is None else of_class & ~region,
        )
    if kind == ErrorKind.FALSE_POSITIVES:
        yield judged.lane.wrong.take, no_objects
    elif kind == ErrorKind.FALSE_NEGATIVES:
        yield _none, judged.missed
    elif kind is not None:
        yield (
            lambda rows: judged.error[rows] == int(kind),
            judged.object_error == int(kind) if kind == ErrorKind.MISSED else no_objects,
        )
    if query.cell is not None:
        yield _in_cell(judged, *query.cell)
    if query.missing_labels:
        yield finder.unlabelled.take, no_objects
    if query.scores is not None:
        score, (low, high) = judged.lane.ranked().table.score, sorted(query.scores)
        yield lambda rows: (score[rows] >= low) & (score[rows] <= high), no_objects
    if query.images is not None:
        images = _flags(query.images, len(table.images), "image")
        yield lambda rows: images[table.image[rows]], images[table.truth_image]
    if query.objects is not None:
        objects = _flags(query.objects, len(judged.found), "object")
        yield lambda rows: np.append(objects, False)[finder.about[rows]], objects
    if query.found_by is not None:
        finder.require_same_truth(query.found_by.finder)
        yield _none, query.found_by.found


def _in_cell(judged: "AtScore", true: int, predicted: int) -> tuple[DetectionTest, Flags]:
    lane, table, pairs = judged.lane, judged.lane.table, judged.mix_ups
    if predicted == BACKGROUND:
        unlocated = judged.missed & (table.truth_label == true)
        unlocated[pairs.truth] = False
        return _none, unlocated
    if true == predicted:
        fits = _flags(lane.taker[judged.found], len(table.label), "detection")  # A group found twice is one.
    elif true == BACKGROUND:
        fits = lane.wrong & ~_flags(pairs.detection, len(table.label), "detection")
    else:
        fits = _flags(pairs.detection[table.truth_label[pairs.truth] == true], len(table.label), "detection")
    return lambda rows: fits[rows] & (table.label[rows] == predicted), np.zeros_like(judged.found)


def _none(rows: Counts) -> Flags:
    return np.zeros(len(rows), np.bool_)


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
