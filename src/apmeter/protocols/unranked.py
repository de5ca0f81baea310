"""What is left of a protocol for predictions without scores."""

from dataclasses import replace

from apmeter.protocols.rules import Figure, Protocol

USUAL_THRESHOLD = 0.5
FIGURES = (
    Figure("precision", "precision", over_classes="pooled"),
    Figure("recall", "recall", over_classes="pooled"),
    Figure("F1", "f1", over_classes="pooled"),
)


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
