"""Intervals, comparisons and subsets, in words and tables."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from apmeter.analysis.uncertainty import Comparison, Difference, Interval, Intervals, Resampling
from apmeter.base.phrases import counted
from apmeter.errors import Notice
from apmeter.options import PathLike
from apmeter.present.blocks import Cell, TextTable
from apmeter.present.shown import Shown, paragraph, provenance
from apmeter.present.summary import MOST_CLASSES_SHOWN, notice_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _method(plan: Resampling) -> str:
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

    def plot(self, path: PathLike | None = None) -> "Figure":
        """AP by class, with the intervals."""
        from apmeter.present.plots.charts import plot_classes

        return plot_classes(self.evaluation, self.per_class, path)

    def blocks(self) -> list[str | TextTable]:
        def rows(intervals: dict[str, Interval]) -> list[list[Cell]]:
            return [
                [name, *vars(each).values()] for name, each in intervals.items() if not math.isnan(each.value)
            ]

        return [
            _method(self.plan),
            *class_blocks(("Class", "AP", "Low", "High"), rows(self.per_class)),
            TextTable(("Figure", "Value", "Low", "High"), rows(self.metrics)),
        ]

    def _data(self) -> dict[str, Any]:
        return _figures(self) | provenance(self.evaluation)


class ShownComparison(Comparison, Shown):
    """Model B minus model A, with an interval, in `map`, `metrics` and `per_class`."""

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Each class's difference, with its interval."""
        from apmeter.present.plots.charts import plot_comparison

        return plot_comparison(self, path)

    def verdict(self) -> str:
        gap, name = self.map, next(iter(self.metrics))
        figures = f"B - A is {gap.difference:+.4f} {name}, from {gap.low:+.4f} to {gap.high:+.4f}"
        if math.isnan(gap.difference):
            return f"{name} is undefined, so there is nothing to compare."
        if gap.better:
            return f"{gap.better} is better: {figures}."
        return f"These images can't tell the two apart: {figures}."

    def blocks(self) -> list[str | TextTable]:
        def rows(differences: Mapping[str, Difference]) -> list[list[Cell]]:
            return [
                [name, *vars(gap).values(), gap.better]
                for name, gap in differences.items()
                if not math.isnan(gap.a)
            ]

        columns = ("A", "B", "B - A", "Low", "High", "Better")
        largest_first = dict(sorted(self.per_class.items(), key=lambda item: -abs(item[1].difference)))
        return [
            f"Paired {_method(self.plan)}",
            *class_blocks(("Class", *columns), rows(largest_first)),
            TextTable(("Figure", *columns), rows(self.metrics)),
            notice_lines(
                Notice(notice.code, f"{model}: {notice.message}") for model, notice in self._notices()
            ),
            paragraph(self.verdict()),
        ]

    def _notices(self) -> list[tuple[str, Notice]]:
        a, b = self.a.notices, self.b.notices
        return [
            ("A and B" if notice in a and notice in b else "A" if notice in a else "B", notice)
            for notice in dict.fromkeys([*a, *b])
        ]

    def _data(self) -> dict[str, Any]:
        notices = [{"model": model, **notice.to_dict()} for model, notice in self._notices()]
        return _figures(self) | {"notices": notices, "signature": self.a.signature}


def _figures(analysis: Intervals | Comparison) -> dict[str, Any]:
    def plain(figure: Interval | Difference) -> dict[str, Any]:
        return vars(figure) | ({"better": figure.better} if isinstance(figure, Difference) else {})

    return {
        **analysis.plan.settings(),
        "map": plain(analysis.map),
        "metrics": {name: plain(figure) for name, figure in analysis.metrics.items()},
        "per_class": {name: plain(figure) for name, figure in analysis.per_class.items()},
    }
