"""The front door for several models and one truth."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack, overload

from apmeter.api.evaluate import pipeline_for
from apmeter.errors import InputError
from apmeter.options import Options
from apmeter.protocols import PROTOCOLS
from apmeter.protocols.rules import Protocol
from apmeter.result import Result
from apmeter.spelling import option

if TYPE_CHECKING:
    from apmeter.present.comparing.models import ShownComparison, ShownRanking


@overload
def compare(
    truth: Any,
    predictions_a: Any,
    predictions_b: Any,
    *,
    protocol: str | Protocol | None = ...,
    iou_type: str | None = ...,
    resamples: int = ...,
    seed: int = ...,
    confidence: float = ...,
    **options: Unpack[Options],
) -> "ShownComparison": ...


@overload
def compare(truth: Any, predictions_a: Any, predictions_b: Any, *more: Any, **options: Any) -> Any: ...


def compare(
    truth: Any,
    predictions_a: Any,
    predictions_b: Any,
    *more: Any,
    protocol: str | Protocol | None = None,
    iou_type: str | None = None,
    names: Sequence[str] | None = None,
    resamples: int = 1000,
    seed: int = 0,
    confidence: float = 0.95,
    **options: Unpack[Options],
) -> Any:
    """Score models on one read of the truth. The arguments are those of `evaluate`.

    For two, it gives B minus A with an interval, for every figure and class, as `a.compare(b)` does.
    For more, or with `names`, it gives their ranking, as `rank` does.

    Args:
        more: More models' predictions. A protocol, and then an IoU type, may end the arguments.
        names: One for each model. By default its path, or else its number from 1.
        resamples: How many times to draw the images anew, with replacement. All models get the same draws.
        seed: The same seed gives the same intervals, on any number of threads.
        confidence: The share of the resamples that an interval holds.
    """
    models = [predictions_a, predictions_b, *more]
    for place, each in enumerate(more[-2:], len(models) - len(more[-2:])):
        if protocol is None and _is_protocol(each):
            models, (protocol, iou_type, *_) = models[:place], [*models[place:], iou_type]
            break
    results = score_models(truth, models, names, protocol, iou_type, options)
    if len(models) == 2 and names is None:
        a, b = results.values()
        return a.compare(b, resamples, seed=seed, confidence=confidence)
    return rank(results, resamples, seed=seed, confidence=confidence)


def score_models(
    truth: Any,
    models: Sequence[Any],
    names: Sequence[str] | None,
    protocol: str | Protocol | None,
    iou_type: str | None,
    options: Options,
) -> dict[str, Result]:
    """Each model's result by its name, from one read of the truth."""
    labels = _names(models, names)
    pipeline = pipeline_for(truth, protocol, iou_type, options)
    results = [Result.of(pipeline.score(pipeline.scene(each))) for each in models]
    return dict(zip(labels, results, strict=True))


def rank(
    results: Mapping[str, Result], resamples: int = 1000, *, seed: int = 0, confidence: float = 0.95
) -> "ShownRanking":
    """Put results in order, given by their models' names, each with paired intervals against the best."""
    from apmeter.analysis.uncertainty import Resampling
    from apmeter.present.comparing.models import ShownRanking

    if not isinstance(results, Mapping) or len(results) < 2:
        raise InputError("A ranking needs two or more results, in a dict by name.", "bad-option")
    named = {str(name): result for name, result in results.items()}
    return ShownRanking.of(named, Resampling(resamples, seed, confidence))


def _is_protocol(value: object) -> bool:
    return (
        value is None
        or isinstance(value, Protocol)
        or (isinstance(value, str) and value.lower() in PROTOCOLS)
    )


def _names(models: Sequence[object], names: Sequence[str] | None) -> list[str]:
    if names is None:
        paths = [str(each) if isinstance(each, str | os.PathLike) else "" for each in models]
        return [
            path if path and paths.count(path) == 1 else f"{path or 'model'} {number}"
            for number, path in enumerate(paths, 1)
        ]
    if isinstance(names, str) or not len(models) == len(names) == len(set(map(str, names))):
        raise InputError(f"{option('names')} takes {len(models)} different names, one a model.", "bad-option")
    return list(map(str, names))
