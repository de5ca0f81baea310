"""The front door for two models and one truth."""

from typing import TYPE_CHECKING, Any, Unpack

from apmeter.api.evaluate import score
from apmeter.base.parallel import thread_count
from apmeter.checks.misreading.report import join_checked
from apmeter.options import Options, refuse_unknown_options
from apmeter.pipeline import load_join, load_sides
from apmeter.protocols.choose import choose_protocol
from apmeter.protocols.rules import Protocol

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
    refuse_unknown_options(options)
    rules = choose_protocol(protocol or "coco", iou_type, options)
    threads = thread_count(options.get("threads"))
    results = []
    for source in (predictions_a, predictions_b):
        # The second time round, the truth is already read.
        truth, predictions = load_sides(truth, source, rules.iou_type, options, threads)
        scene = join_checked(load_join(truth, options), predictions, rules)
        results.append(score(scene, rules, options, is_default=protocol is None))
    return results[0].compare(results[1], resamples, seed=seed, confidence=confidence)
