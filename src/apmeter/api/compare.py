"""The front door for two models and one truth."""

from typing import TYPE_CHECKING, Any, Unpack

from apmeter.api.evaluate import pipeline_for
from apmeter.options import Options
from apmeter.protocols.rules import Protocol
from apmeter.result import Result

if TYPE_CHECKING:
    from apmeter.present.uncertainty import ShownComparison


def compare(
    truth: Any,
    predictions_a: Any,
    predictions_b: Any,
    protocol: str | Protocol | None = None,
    iou_type: str | None = None,
    *,
    resamples: int = 1000,
    seed: int = 0,
    confidence: float = 0.95,
    **options: Unpack[Options],
) -> "ShownComparison":
    """Score two models, and give B minus A with an interval, for every figure and class.

    The arguments are those of `evaluate`. For two results that you already have, use `a.compare(b)`.

    Args:
        resamples: How many times to draw the images anew, with replacement. Both models get the same draws.
        seed: The same seed gives the same intervals, on any number of threads.
        confidence: The share of the resamples that an interval holds.
    """
    pipeline = pipeline_for(truth, protocol, iou_type, options)
    a, b = (Result.of(pipeline.score(pipeline.scene(each))) for each in (predictions_a, predictions_b))
    return a.compare(b, resamples, seed=seed, confidence=confidence)
