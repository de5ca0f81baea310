"""The analyses as matplotlib figures. Each draws on `ax` and writes to `path`, if they are given."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from apmeter.analysis.curves import CurveValue
from apmeter.analysis.error_kinds import ErrorCost
from apmeter.analysis.explanation import Explanation
from apmeter.analysis.operating_points import OperatingPoint, ScoreCounts
from apmeter.analysis.uncertainty import Comparison, Interval
from apmeter.base.arrays import Counts
from apmeter.engine.evaluation import Evaluation
from apmeter.options import PathLike
from apmeter.present.blocks import show
from apmeter.present.plots.canvas import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    LIGHT_BLUE,
    ORANGE,
    RED,
    canvas,
    label,
    legend,
    saved,
)
from apmeter.present.shown import overlap_of
from apmeter.present.summary import class_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH = 7.0
MOST_BARS, MOST_MATRIX_ROWS, MOST_MARKERS, MOST_CUTS = 50, 30, 60, 2000
MOST_NUMBERED, LONGEST_TITLE = 12, 90

Row = TypeVar("Row")


def plot_curve(
    explanation: Explanation, reading: CurveValue, path: PathLike | None, ax: "Axes | None"
) -> "Figure":
    rule, envelope = reading.rule, explanation.envelope
    recall, precision = explanation.recall, explanation.precision
    with canvas(WIDTH, 4.8, ax) as axes:
        if rule.on_lines:
            above = np.maximum(reading.samples, rule.least_precision)
            axes.fill_between(
                rule.levels, rule.least_precision, above, color=BLUE, alpha=0.13, linewidth=0, label="Area"
            )
        elif len(envelope.recall):
            corners = np.append(0, envelope.recall).repeat(2)[1:], np.append(envelope.precision.repeat(2), 0)
            axes.plot(*corners, color=BLUE, linewidth=2, label="Envelope", zorder=2)
            area = (np.array(rule.levels), reading.samples) if rule.average == "trapezoid" else corners
            axes.fill_between(*area, color=BLUE, alpha=0.13, linewidth=0, label="Area")
        axes.plot(recall, precision, color=INK, linewidth=0.7, label="Precision@K", zorder=3)
        if len(recall) <= MOST_MARKERS:
            is_hit = np.diff(recall, prepend=0) > 0
            axes.plot(recall[is_hit], precision[is_hit], "o", color=GREEN, markersize=5, label="TP", zorder=5)
            axes.plot(recall[~is_hit], precision[~is_hit], "x", color=RED, markersize=5, label="FP", zorder=5)
        if len(recall) <= MOST_NUMBERED and explanation.truth_count:
            for rank, point in enumerate(zip(recall, precision, strict=True), 1):
                axes.annotate(
                    str(rank), point, (-6, -5), textcoords="offset points", ha="right", va="top", fontsize=8
                )
        if rule.levels:
            axes.plot(
                rule.levels,
                reading.samples,
                "D",
                color=ORANGE,
                markersize=7 if len(rule.levels) < 30 else 2.5,
                label=f"{len(rule.levels)} samples",
                zorder=4,
            )
        name = f"{label(explanation.name)} at {overlap_of(explanation.lane)}"
        axes.set_title(f"{name}: AP {show(reading.ap)} by {label(rule.name.replace('-', ' '))}")
        axes.set(xlabel="Recall", ylabel="Precision", xlim=(-0.015, 1.015), ylim=(-0.02, 1.03))
        axes.grid(True)
        legend(axes, 6, is_own=ax is None)
    return saved(axes, path)


def plot_f1(
    tally: ScoreCounts, point: OperatingPoint, title: str, path: PathLike | None, ax: "Axes | None"
) -> "Figure":
    # Cuts at both kinds of score: false positives crowd the low end, and true ones the high.
    cuts = np.unique(np.concatenate([s[:: len(s) // MOST_CUTS + 1] for s in (tally.right, tally.wrong)]))
    precision, recall, f1 = tally.ratios(cuts)
    with canvas(WIDTH, 4.4, ax) as axes:
        for name, values, colour, width in (
            ("Precision", precision, GREEN, 1.2),
            ("Recall", recall, ORANGE, 1.2),
            ("F1", f1, BLUE, 2.2),
        ):
            marker = "o" if len(cuts) == 1 else ""
            axes.plot(
                cuts, values, color=colour, linewidth=width, label=name, drawstyle="steps-pre", marker=marker
            )
        title = label(title, LONGEST_TITLE)
        if not math.isnan(point.threshold):
            axes.axvline(point.threshold, color=GREY, linewidth=1, linestyle="--")
            axes.plot(point.threshold, point.f1, "o", color=BLUE, markeredgecolor="white", markersize=8)
            title += f": F1 {show(point.f1)} at score ≥ {point.threshold}"
        if ((cuts >= 0) & (cuts <= 1)).all():
            axes.set_xlim(0, 1.01)
        axes.set(title=title, xlabel="Score threshold", ylim=(0, 1.03))
        axes.grid(True)
        legend(axes, 3, is_own=ax is None)
    return saved(axes, path)


def plot_classes(
    evaluation: Evaluation, intervals: Mapping[str, Interval] | None, path: PathLike | None, ax: "Axes | None"
) -> "Figure":
    scored = [result for result in evaluation.per_class.values() if not math.isnan(result.ap)]
    results, note = _ends(sorted(scored, key=lambda result: -result.ap))
    with canvas(WIDTH, _height(len(results)), ax) as axes:
        _name_rows(axes, [result.name for result in results])
        axes.barh(
            range(len(results)),
            [result.ap for result in results],
            color=LIGHT_BLUE if intervals else BLUE,
            height=0.68,
        )
        for place, result in enumerate(results):
            if intervals:
                axes.hlines(
                    place, intervals[result.name].low, intervals[result.name].high, color=INK, linewidth=1.4
                )
            axes.text(1.015, place, show(result.ap, 3), va="center", fontsize=9)
        axes.axvline(evaluation.map, color=ORANGE, linewidth=1.4, linestyle="--")
        name = label(class_figure(evaluation.protocol))
        title = f"{name} by class: {evaluation.protocol.figures[0].over_classes} {show(evaluation.map)}{note}"
        axes.set(
            title=title,
            xlabel=label(f"{name}, protocol {evaluation.protocol.name}", LONGEST_TITLE),
            xlim=(0, 1),
        )
    return saved(axes, path)


def plot_comparison(comparison: Comparison, path: PathLike | None, ax: "Axes | None") -> "Figure":
    classes, note = _ends(sorted(comparison.per_class.items(), key=lambda item: -item[1].difference))
    rows = [("(all classes)", comparison.map), *classes]
    with canvas(WIDTH, _height(len(rows)), ax) as axes:
        _name_rows(axes, [name for name, _ in rows])
        axes.axhspan(-0.5, 0.5, color=FAINT, zorder=0)
        axes.axvline(0, color=INK, linewidth=0.8)
        for place, (_, gap) in enumerate(rows):
            colour = {"A": RED, "B": GREEN, None: GREY}[gap.better]
            axes.hlines(place, gap.low, gap.high, color=colour, linewidth=2)
            axes.plot(gap.difference, place, "o", color=colour, markersize=6)
        axes.set_title(f"B − A by class{note}")
        figure = label(class_figure(comparison.a.protocol))
        axes.set_xlabel(f"Difference in {figure}, with its {comparison.plan.confidence * 100:g}% interval")
    return saved(axes, path)


def plot_errors(
    costs: Mapping[str, ErrorCost], main_count: int, title: str, path: PathLike | None, ax: "Axes | None"
) -> "Figure":
    """The first `main_count` kinds are TIDE's own, and the rest sum them up."""
    values = np.nan_to_num([cost.cost for cost in costs.values()])
    with canvas(WIDTH, 3.8, ax) as axes:
        _name_rows(axes, list(costs))
        colours = [BLUE if place < main_count else GREY for place in range(len(costs))]
        bars = axes.barh(range(len(costs)), values, color=colours, height=0.68)
        axes.bar_label(
            bars, [f"{show(cost.cost)}  ({cost.count:,})" for cost in costs.values()], padding=4, fontsize=9
        )
        axes.axhline(main_count - 0.5, color=GREY, linewidth=0.8, linestyle=":")
        axes.set(title=title, xlabel="AP gained if this kind alone were mended (count)")
        axes.set_xlim(0, values.max() * 1.35 or 1)
    return saved(axes, path)


def plot_confusion(
    matrix: Counts, totals: Counts, names: Sequence[str], title: str, path: PathLike | None, ax: "Axes | None"
) -> "Figure":
    """Each cell shows its count, and is shaded by its share of its row's total."""
    shares = matrix / np.maximum(totals, 1)[:, None]
    side = max(0.36 * len(names) + 2.4, 4.6)
    with canvas(side + 1, side, ax) as axes:
        # Right is blue and wrong is red. The root keeps the small shares, which are the mistakes, in sight.
        signs = np.where(np.eye(len(names)), 1, -1)
        axes.imshow(signs * np.sqrt(shares), cmap="RdBu", vmin=-1.25, vmax=1.25)
        size = 10 if len(names) < 10 else 7
        for row, column in np.argwhere(matrix).tolist():
            colour = "white" if shares[row, column] > 0.45 else INK
            axes.text(
                column,
                row,
                _short(matrix[row, column]),
                ha="center",
                va="center",
                color=colour,
                fontsize=size,
            )
        ticks = [label(name, 20) for name in names]
        is_level = len(names) < 4 and max(map(len, ticks)) <= 12
        slant = {} if is_level else {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(names)), ticks, minor=False, **slant)
        axes.set_yticks(range(len(names)), ticks)
        for draw_line in (axes.axhline, axes.axvline):
            draw_line(len(names) - 1.5, color=GREY, linewidth=0.8)
        axes.set(xlabel="Predicted", ylabel="Truth")
        (axes.figure.suptitle if ax is None else axes.set_title)(title.replace(">=", "≥"))
    return saved(axes, path)


def _short(count: int) -> str:
    return str(count) if count < 10_000 else f"{count / 1000:.0f}k"


def _ends(ordered: list[Row]) -> tuple[list[Row], str]:
    """All the rows, or the two ends of too many, with a note for the title."""
    half = MOST_BARS // 2
    if len(ordered) <= MOST_BARS:
        return ordered, ""
    return ordered[:half] + ordered[-half:], f" (top and bottom {half} of {len(ordered):,})"


def _height(rows: int) -> float:
    return 1.4 + 0.24 * max(rows, 2)


def _name_rows(axes: "Axes", names: Sequence[str]) -> None:
    """From the top down."""
    axes.set_yticks(range(len(names)), [label(name) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(True, axis="x")
