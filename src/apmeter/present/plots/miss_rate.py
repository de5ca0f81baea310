"""The miss rate against false positives per image."""

from typing import TYPE_CHECKING

from apmeter.analysis.measures.miss_rate import MissRates
from apmeter.engine.raw_curves import FPPI_MARKS
from apmeter.options import PathLike
from apmeter.present.blocks import show
from apmeter.present.plots.canvas import FAINT, GREY, canvas, label, legend, saved
from apmeter.present.plots.mean_curves import COLOURS, MOST_CLASSES_DRAWN
from apmeter.present.shown import overlap_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 1)


def plot_miss_rates(rates: MissRates, path: PathLike | None, ax: "Axes | None") -> "Figure":
    """A few classes are named, and more are grey. The shaded part is what the log average covers."""
    are_few = len(rates.per_class) <= len(COLOURS)
    lowest = min((each.miss_rate.min(initial=1) for each in rates.per_class.values()), default=1)
    with canvas(7, 4.8, ax) as axes:
        axes.axvspan(FPPI_MARKS[0], FPPI_MARKS[-1], color=FAINT, alpha=0.5, linewidth=0)
        for place, (name, each) in enumerate(list(rates.per_class.items())[:MOST_CLASSES_DRAWN]):
            if are_few:
                axes.plot(
                    each.fppi,
                    each.miss_rate,
                    color=COLOURS[place],
                    label=f"{label(name)}: {show(each.log_average)}",
                )
                axes.plot(FPPI_MARKS, each.at_marks, "o", color=COLOURS[place], markersize=3.5)
            else:
                axes.plot(each.fppi, each.miss_rate, color=GREY, linewidth=0.6, alpha=0.6)
        axes.set(xscale="log", yscale="log", xlabel="False positives per image", ylabel="Miss rate")
        axes.set_yticks(TICKS, [f"{tick:g}" for tick in TICKS])
        axes.set_yticks([], minor=True)
        axes.set(xlim=(1e-3, 10), ylim=(0.8 * min(max(lowest, TICKS[0]), 0.5), 1.05))
        axes.set_title(f"Log-average miss rate at {overlap_of(rates.lane)}: {show(rates.log_average)}")
        axes.grid(True)
        legend(axes, 3, is_own=ax is None)
    return saved(axes, path)
