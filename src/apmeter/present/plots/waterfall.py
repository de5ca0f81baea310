"""The steps from one protocol's figure to another's, drawn as a waterfall."""

from math import isnan
from typing import TYPE_CHECKING

from apmeter.analysis.rule_steps import NEGLIGIBLE, Walk
from apmeter.options import PathLike
from apmeter.present.blocks import show
from apmeter.present.plots.canvas import BLUE, GREEN, GREY, INK, RED, canvas, label, saved
from apmeter.present.rule_steps import figure_name, largest_moves, signed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BAR_HEIGHT = 0.6
LONGEST_ROW_LABEL, LONGEST_CLASS = 64, 16
CLASSES_NAMED = 2


def waterfall(walk: Walk, path: PathLike | None = None, ax: "Axes | None" = None) -> "Figure":
    """A row a step, top to bottom. The axis needn't begin at 0, so the two ends are dots and not bars."""
    first, last = figure_name(walk.source), figure_name(walk.target)
    names = [first, *(f"{step.rule}: {step.old} → {step.new}" for step in walk.steps), last]
    with canvas(12, 1.5 + 0.36 * len(names), ax) as axes:
        for row, value in ((0, walk.start), (len(names) - 1, walk.end)):
            axes.plot(value, row, "o", color=BLUE, markersize=9, zorder=3)
            _note(axes, show(value), value, row, BLUE, "bold")
        for row, step in enumerate(walk.steps, 1):
            colour = GREY if abs(step.change) <= NEGLIGIBLE else GREEN if step.change > 0 else RED
            # The edge keeps a change that is far less than a pixel in sight.
            axes.barh(row, step.change, BAR_HEIGHT, step.before, color=colour, edgecolor=colour, zorder=2)
            _note(
                axes, signed(step.change), max(step.before, step.after), row, GREY if colour == GREY else INK
            )
        levels = [walk.start, *(step.after for step in walk.steps)]
        axes.vlines(
            levels, range(len(levels)), range(1, len(levels) + 1), color=GREY, linewidth=0.8, zorder=1
        )

        known = [level for level in levels if not isnan(level)] or [0.0]
        room = max(max(known) - min(known), 0.001)
        axes.set_xlim(min(known) - 0.06 * room, max(known) + 0.22 * room)
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.set_yticks(range(len(names)), [label(name, LONGEST_ROW_LABEL) for name in names])
        for end in (0, -1):
            axes.get_yticklabels()[end].set_fontweight("bold")
        axes.tick_params(axis="y", length=0)
        _name_classes(axes, walk)
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")
        axes.set_title(f"{label(first)} to {label(last)}: {signed(walk.end - walk.start)}")
        axes.set_xlabel("The figure after each step. Another order would split the gap differently.")
        return saved(axes, path)


def _name_classes(axes: "Axes", walk: Walk) -> None:
    """At the right of each step, the classes that it moves most."""
    moves = (largest_moves(step, CLASSES_NAMED) for step in walk.steps)
    texts = [", ".join(f"{label(name, LONGEST_CLASS)} {change}" for name, change in move) for move in moves]
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(texts) + 1), ["Moves most:" * any(texts), *texts], size=9)
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)


def _note(axes: "Axes", text: str, value: float, row: int, colour: str, weight: str = "normal") -> None:
    if not isnan(value):
        axes.annotate(
            text, (value, row), (8, 0), textcoords="offset points", va="center", color=colour, weight=weight
        )
