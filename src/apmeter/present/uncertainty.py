"""Intervals, in words and tables."""

import math
from typing import TYPE_CHECKING, Any

from apmeter.analysis.uncertainty import Comparison, Interval, Intervals, Resampling
from apmeter.base.phrases import counted
from apmeter.options import PathLike
from apmeter.present.blocks import Cell, TextTable
from apmeter.present.shown import Shown, provenance
from apmeter.present.summary import MOST_CLASSES_SHOWN, class_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def resampling_words(plan: Resampling) -> str:
    resamples = counted(plan.resamples, "resample")
    return f"{plan.confidence * 100:g}% intervals from {resamples} of the images, with seed {plan.seed}"


def class_blocks(header: tuple[str, ...], rows: list[list[Cell]]) -> list[str | TextTable]:
    rest = len(rows) - MOST_CLASSES_SHOWN
    return [
        TextTable(header, rows, name="class", most=MOST_CLASSES_SHOWN),
        f"... and {counted(rest, 'more class')}: see --json or per_class." if rest > 0 else "",
    ]


class ShownIntervals(Intervals, Shown):
    """Each figure with its `low` and `high`, in `map`, `metrics` and `per_class`."""

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """AP by class, with the intervals."""
        from apmeter.present.plots.charts import plot_classes

        return plot_classes(self.evaluation, self.per_class, path, ax)

    def blocks(self) -> list[str | TextTable]:
        def rows(intervals: dict[str, Interval]) -> list[list[Cell]]:
            return [
                [name, *vars(each).values()] for name, each in intervals.items() if not math.isnan(each.value)
            ]

        return [
            resampling_words(self.plan),
            *class_blocks(
                ("Class", class_figure(self.evaluation.protocol), "Low", "High"), rows(self.per_class)
            ),
            TextTable(("Figure", "Value", "Low", "High"), rows(self.metrics)),
        ]

    def _data(self) -> dict[str, Any]:
        return figures_dict(self) | provenance(self.evaluation)


def figures_dict(analysis: Intervals | Comparison) -> dict[str, Any]:
    return {
        **analysis.plan.settings(),
        "map": vars(analysis.map),
        "metrics": {name: vars(figure) for name, figure in analysis.metrics.items()},
        "per_class": {name: vars(figure) for name, figure in analysis.per_class.items()},
    }
