"""Reads a protocol's named figures off the classes' scores."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.data.columns import Classes
from apmeter.engine.integration import ClassScores
from apmeter.protocols.rules import Figure, Protocol

SMOOTHING = 101
"""Of the thousand scores at which F1 is known, so many neighbours are averaged."""
_SHORT_BAND_NAMES = {"small": "s", "medium": "m", "large": "l"}


class NamedFigure(NamedTuple):
    """A figure for one band and one cap, both given by index."""

    name: str
    figure: Figure
    band: int
    cap: int


def named_figures(protocol: Protocol) -> Iterator[NamedFigure]:
    """The lines of the protocol's summary, in order."""
    caps = [str(cap) for cap in protocol.max_dets] or [""]
    names = [band.name for band in protocol.bands]
    spoken_for = {figure.band for figure in protocol.figures}
    others = [
        index
        for index, band in enumerate(protocol.bands)
        if index and band.name not in spoken_for and band.pairing == protocol.bands[0].pairing
    ]
    for figure in protocol.figures:
        own = [0 if figure.band is None else names.index(figure.band)]
        for band in others if "{band}" in figure.name else own:
            band_name = protocol.bands[band].name
            suffix = _SHORT_BAND_NAMES.get(band_name, f"_{band_name}")
            for cap in range(len(caps)) if figure.each_cap else [len(caps) - 1]:
                name = figure.name.replace("{cap}", caps[cap]).replace("{band}", suffix).removesuffix("@")
                yield NamedFigure(name, figure, band, cap)


def threshold_index(protocol: Protocol, threshold: float) -> int | None:
    """Where the protocol has this threshold, give or take rounding."""
    return next((i for i, value in enumerate(protocol.thresholds) if abs(value - threshold) < 1e-7), None)


def class_values(named: NamedFigure, protocol: Protocol, classes: Classes, scores: ClassScores) -> Floats:
    """The figure for each class; NaN where it is undefined. AP and recall keep any axis of resamples."""
    figure = named.figure
    if figure.measure == "detection-score":
        return _detection_score(_score_parts(named, protocol, classes, scores))
    values = _by_threshold(named, protocol, scores)
    by_class: Floats
    if figure.threshold is None:
        by_class = values.mean(axis=1)
    elif (index := threshold_index(protocol, figure.threshold)) is not None:
        by_class = values[:, index]
    else:
        by_class = np.full_like(values[:, 0], np.nan)
    if figure.without:
        by_class = np.where(classes.among(figure.without), np.nan, by_class.T).T
    if figure.frequency is not None:
        frequency = np.array(classes.frequency or [""] * len(classes), np.str_)
        return np.where(frequency == figure.frequency, by_class.T, np.nan).T
    return by_class


def overall(
    named: NamedFigure, values: Floats, protocol: Protocol, classes: Classes, scores: ClassScores
) -> float:
    """The figure over all classes, given each class's."""
    if named.figure.measure != "detection-score":
        return over_classes(named.figure, values, class_weights(named, protocol, scores))
    means = [over_classes(named.figure, part) for part in _score_parts(named, protocol, classes, scores)]
    return float(_detection_score(np.array(means)))


def _score_parts(named: NamedFigure, protocol: Protocol, classes: Classes, scores: ClassScores) -> Floats:
    """(1 + errors, classes): AP, and then each error."""
    parts = (named._replace(figure=figure) for figure in (Figure("AP"), *protocol.error_figures))
    return np.array([class_values(part, protocol, classes, scores) for part in parts])


def _detection_score(parts: Floats) -> Floats:
    count = (~np.isnan(parts[1:])).sum(axis=0)
    score: Floats = (parts[0] + np.fmax(1 - parts[1:], 0).sum(axis=0) / np.where(count, count, np.nan)) / 2
    return score


def _by_threshold(named: NamedFigure, protocol: Protocol, scores: ClassScores) -> Floats:
    """(classes, thresholds)"""
    measure, band = named.figure.measure, named.band
    if measure in ("ap", "recall"):
        return scores.ap[:, band] if measure == "ap" else scores.recall[:, band, :, named.cap]
    if measure in ("precision", "f1"):
        part, whole = _fraction(named, scores)
        return part / np.where(whole > 0, whole, np.nan)
    if named.figure.is_error:
        assert scores.pair_errors is not None
        errors = scores.pair_errors[:, band, protocol.error_figures.index(named.figure)]
        return errors[:, None].repeat(len(protocol.thresholds), axis=1)
    if measure == "orientation":
        assert scores.orientation is not None
        return scores.orientation[:, band]
    if measure == "miss-rate":
        assert scores.miss_rate is not None
        return scores.miss_rate[:, band]
    if measure == "jaccard":
        assert scores.jaccard is not None
        values = np.fmax.reduce(scores.jaccard, axis=1)
    else:
        values = _at_best_f1(scores)[:, int(measure == "best-f1-recall"), None].repeat(
            len(protocol.thresholds), axis=1
        )
    return np.where(scores.truth_counts[:, :1] > 0, values, np.nan)


def _fraction(named: NamedFigure, scores: ClassScores) -> tuple[Floats, Floats]:
    """The numerator and the denominator of precision, recall or F1 over all detections."""
    objects = scores.truth_counts[:, named.band, None]
    right = np.nan_to_num(scores.recall[:, named.band, :, named.cap] * objects).round()
    if named.figure.measure == "recall":
        return right, objects + np.zeros_like(right)
    assert scores.wrong_counts is not None
    detections = right + scores.wrong_counts[:, named.band]
    return (right, detections) if named.figure.measure == "precision" else (2 * right, detections + objects)


def _at_best_f1(scores: ClassScores) -> Floats:
    """(classes, 2): precision and recall at the one score where the classes' mean F1, smoothed, is best."""
    assert scores.by_score is not None
    precision, recall = scores.by_score[scores.truth_counts[:, 0] > 0].transpose(1, 0, 2)
    f1 = (2 * precision * recall / (precision + recall + 1e-16)).sum(axis=0) / max(len(precision), 1)
    window = np.full(SMOOTHING, 1 / SMOOTHING)
    return scores.by_score[
        :, :, int(np.convolve(np.pad(f1, SMOOTHING // 2, "edge"), window, "valid").argmax())
    ]


def class_weights(named: NamedFigure, protocol: Protocol, scores: ClassScores) -> Floats | None:
    """How much each class counts in the figure, if not equally."""
    if named.figure.over_classes == "by-images":
        assert scores.image_counts is not None
        return scores.image_counts[:, named.band]
    if named.figure.over_classes == "pooled":
        return _fraction(named, scores)[1][:, threshold_index(protocol, named.figure.threshold or 0) or 0]
    if (
        protocol.integration.at_hits
    ):  # A class with nothing to find has a figure of 0, but no part in the mean.
        return np.where(scores.truth_counts[:, named.band] > 0, 1.0, np.nan)
    return None


def over_classes(figure: Figure, values: Floats, weights: Floats | None = None) -> float:
    """The mean or median of the classes for which the figure is defined."""
    is_defined = ~np.isnan(values if weights is None else values * weights)
    defined = values[is_defined]
    if not len(defined):
        return float("nan")
    if figure.over_classes != "median":
        return float(defined.mean() if weights is None else np.average(defined, weights=weights[is_defined]))
    defined.sort()  # np.median imports numpy.ma, which takes longer than a small evaluation
    return float(defined[(len(defined) - 1) // 2] + defined[len(defined) // 2]) / 2
