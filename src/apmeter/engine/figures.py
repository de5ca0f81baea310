"""Reads a protocol's named figures off the classes' scores."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.data.columns import Classes
from apmeter.engine.integration import ClassScores
from apmeter.protocols.rules import Figure, Protocol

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
    for figure in protocol.figures:
        for band in range(1, len(protocol.bands)) if "{band}" in figure.name else [0]:
            band_name = protocol.bands[band].name
            suffix = _SHORT_BAND_NAMES.get(band_name, f"_{band_name}")
            for cap in range(len(caps)) if figure.each_cap else [len(caps) - 1]:
                name = figure.name.replace("{cap}", caps[cap]).replace("{band}", suffix).removesuffix("@")
                yield NamedFigure(name, figure, band, cap)


def threshold_index(protocol: Protocol, threshold: float) -> int | None:
    """Where the protocol has this threshold, give or take rounding."""
    return next((i for i, value in enumerate(protocol.thresholds) if abs(value - threshold) < 1e-7), None)


def class_values(named: NamedFigure, protocol: Protocol, classes: Classes, scores: ClassScores) -> Floats:
    """The figure for each class; NaN where it is undefined."""
    figure = named.figure
    values = (
        scores.ap[:, named.band] if figure.measure == "ap" else scores.recall[:, named.band, :, named.cap]
    )
    by_class: Floats
    if figure.threshold is None:
        by_class = values.mean(axis=1)
    elif (index := threshold_index(protocol, figure.threshold)) is not None:
        by_class = values[:, index]
    else:
        by_class = np.full(len(classes), np.nan)
    if figure.frequency is not None:
        frequency = np.array(classes.frequency or [""] * len(classes), np.str_)
        return np.where(frequency == figure.frequency, by_class, np.nan)
    return by_class


def over_classes(figure: Figure, values: Floats) -> float:
    """The mean or median of the classes for which the figure is defined."""
    defined = values[~np.isnan(values)]
    if not len(defined):
        return float("nan")
    if figure.over_classes == "mean":
        return float(defined.mean())
    defined.sort()  # np.median imports numpy.ma, which takes longer than a small evaluation
    return float(defined[(len(defined) - 1) // 2] + defined[len(defined) // 2]) / 2
