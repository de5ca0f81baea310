"""Precision-recall curves as the mean over classes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.curves import class_envelopes
from apmeter.base.arrays import Floats
from apmeter.base.phrases import counted
from apmeter.engine.figures import class_weights, named_figures
from apmeter.options import PathLike
from apmeter.present.blocks import show
from apmeter.present.plots.canvas import BLUE, GREEN, GREY, INK, ORANGE, RED, canvas, label, legend, saved
from apmeter.present.shown import overlap_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = (BLUE, ORANGE, GREEN, RED, "#7b4fa3", "#8c5a3c", "#d06aa8", GREY)
DASHES = ("-", "--", ":", "-.")
MOST_CLASSES_DRAWN, LONGEST_NAME = 100, 70


def plot_mean_curve(lane: AtThreshold, path: PathLike | None, ax: "Axes | None") -> "Figure":
    """Over each class's curve. A few classes are named, and more are grey."""
    recall, envelopes, labels = class_envelopes(lane)
    with canvas(7, 4.8, ax) as axes:
        _draw_mean(axes, lane, "Mean", recall, envelopes, color=INK, linewidth=2.4, zorder=3)
        if len(labels) <= len(COLOURS):
            for each, envelope, colour in zip(labels, envelopes, COLOURS, strict=False):
                name = f"{label(lane.table.classes.name(each))}: {show(_ap(lane)[each])}"
                axes.plot(recall, envelope, color=colour, linewidth=1, label=name)
        elif len(labels) <= MOST_CLASSES_DRAWN:
            axes.plot(recall, envelopes.T, color=GREY, linewidth=0.5, alpha=0.5)
        _frame(axes, lane)
        legend(axes, 3, is_own=ax is None)
    return saved(axes, path)


def plot_models(lanes: Mapping[str, AtThreshold], path: PathLike | None, ax: "Axes | None") -> "Figure":
    with canvas(7, 4.2 + 0.22 * len(lanes), ax) as axes:
        for place, (name, lane) in enumerate(lanes.items()):
            recall, envelopes, _ = class_envelopes(lane)
            turn, colour = divmod(place, len(COLOURS))
            style = {"color": COLOURS[colour], "linestyle": DASHES[turn % len(DASHES)], "linewidth": 1.8}
            _draw_mean(axes, lane, label(name, LONGEST_NAME), recall, envelopes, **style)
        _frame(axes, lane)
        legend(axes, 1, is_own=ax is None)
    return saved(axes, path)


def _ap(lane: AtThreshold) -> Floats:
    return lane.evaluation.scores.ap[:, 0, lane.index]


def _draw_mean(
    axes: "Axes", lane: AtThreshold, name: str, recall: Floats, envelopes: Floats, **style: Any
) -> None:
    """The classes weigh as they do in the headline figure."""
    if not len(envelopes):
        return
    scored = lane.truth_counts > 0
    weights = class_weights(next(named_figures(lane.protocol)), lane.protocol, lane.evaluation.scores)
    weights = None if weights is None else weights[scored]
    ap = float(np.average(_ap(lane)[scored], weights=weights))
    axes.plot(recall, np.average(envelopes, axis=0, weights=weights), label=f"{name}: {show(ap)}", **style)


def _frame(axes: "Axes", lane: AtThreshold) -> None:
    classes = counted(int((lane.truth_counts > 0).sum()), "class")
    axes.set_title(f"Mean over {classes}, and AP, at {overlap_of(lane)}")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(-0.015, 1.015), ylim=(-0.02, 1.03))
    axes.grid(True)
