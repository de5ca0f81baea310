"""A query from the names by which users know classes and kinds."""

from numbers import Real
from typing import Any

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.class_thresholds import GivenScore
from apmeter.analysis.examples.finder import AtScore, ExampleFinder
from apmeter.analysis.examples.query import BACKGROUND, VERDICTS, ExampleQuery
from apmeter.analysis.examples.selection import ERROR_KINDS
from apmeter.analysis.explanation import find_class
from apmeter.base.phrases import quoted
from apmeter.data.columns import Key
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.spelling import option

MISSING_LABELS = "missing_labels"
KINDS = (*VERDICTS, *ERROR_KINDS, MISSING_LABELS)


def kind_named(given: str) -> str:
    """In any letter case, with a space or a hyphen for the underscore, and in American spelling."""
    plain = str(given).strip().lower().replace("-", "_").replace(" ", "_").replace("liz", "lis")
    for kind in KINDS:
        if plain.removesuffix("s") == kind.lower().removesuffix("s"):
            return kind
    raise InputError(
        f"{option('kind')} can't be {quoted(given)}. Choose from {', '.join(KINDS)}.", "bad-option"
    )


def query_for(
    judged: AtScore,
    name: Key | None,
    kind: str | None,
    taken_for: Key | None,
    scores: Any,
    found_by: Evaluation | None,
    score: GivenScore,
) -> ExampleQuery:
    """The model that they are `found_by` is cut at `score` too, or else at its own best."""
    evaluation, kind = judged.lane.evaluation, kind and kind_named(kind)
    if not isinstance(found_by, Evaluation | None):
        raise InputError(f"{option('found_by')} takes another model's result from evaluate.", "bad-option")
    cell = label = None
    if taken_for is None:
        label = None if name is None else find_class(evaluation, name)
    elif name is None:
        raise InputError(
            f"{option('taken_for')} is the predicted class. Name the true one too.", "bad-option"
        )
    else:
        cell = _class_or_background(evaluation, name), _class_or_background(evaluation, taken_for)
    if scores is not None and not (
        isinstance(scores, list | tuple)
        and len(scores) == 2
        and all(isinstance(each, Real) for each in scores)
    ):
        raise InputError(
            f"{option('scores')} takes two scores, the ends of a range, not {quoted(scores)}.", "bad-option"
        )
    return ExampleQuery(
        label=label,
        verdict=kind if kind in VERDICTS else None,
        error=kind if kind in ERROR_KINDS else None,
        cell=cell,
        missing_labels=kind == MISSING_LABELS,
        scores=None if scores is None else (float(scores[0]), float(scores[1])),
        found_by=None if found_by is None else _finder_like(judged.lane, found_by).at(score),
    )


def _finder_like(lane: AtThreshold, other: Evaluation) -> ExampleFinder:
    return ExampleFinder(
        AtThreshold(other, None if lane.protocol.truth_first else lane.iou, only_counts=True)
    )


def _class_or_background(evaluation: Evaluation, name: Key) -> int:
    """A class of that name goes first."""
    try:
        return find_class(evaluation, name)
    except InputError:
        if str(name).lower() != "background":
            raise
        return BACKGROUND
