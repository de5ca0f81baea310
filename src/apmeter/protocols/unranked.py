"""What is left of a protocol for predictions without scores."""

from collections.abc import Iterable
from dataclasses import replace

from apmeter.protocols.rules import Figure, Protocol

USUAL_THRESHOLD = 0.5
FIGURES = (
    Figure("precision", "precision", over_classes="pooled"),
    Figure("recall", "recall", over_classes="pooled"),
    Figure("F1", "f1", over_classes="pooled"),
)


def deciding_figure(protocol: Protocol, names: Iterable[str]) -> str:
    """By which models and slices are put in order: the headline, or F1 where AP is undefined."""
    return next(iter(names)) if protocol.is_ranked else "F1"


def without_ranking(protocol: Protocol) -> Protocol:
    """At one threshold, and without caps: which detections pass a cap is a matter of order."""
    thresholds, headline = protocol.thresholds, protocol.figures[0]
    return replace(
        protocol,
        thresholds=(USUAL_THRESHOLD,) if USUAL_THRESHOLD in thresholds else thresholds[:1],
        bands=(replace(protocol.bands[0], pairing="most-pairs"),),
        max_dets=(),
        class_cap=0,
        figures=(Figure(headline.name if headline.measure == "ap" else "AP"), *FIGURES),
    )
