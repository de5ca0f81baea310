"""The reliability diagram."""

from math import isnan
from typing import TYPE_CHECKING

from apmeter.analysis.measures.calibration import Calibration
from apmeter.options import PathLike
from apmeter.present.blocks import show
from apmeter.present.plots.canvas import BLUE, FAINT, GREY, ORANGE, canvas, saved
from apmeter.present.shown import overlap_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_reliability(calibration: Calibration, path: PathLike | None, ax: "Axes | None") -> "Figure":
    bins = [each for each in calibration.bins if each.count]
    total, scores = sum(each.count for each in bins), [each.score for each in bins]
    measure = calibration.lane.protocol.shape.measure
    with canvas(5.8, 5.6, ax) as axes:
        axes.bar(
            [each.low for each in bins],
            [each.count / total for each in bins],
            1 / len(calibration.bins),
            align="edge",
            color=FAINT,
            edgecolor=GREY,
            linewidth=0.5,
            label=f"Share of the {total:,} detections",
        )
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="Perfect calibration")
        axes.plot(scores, [each.precision for each in bins], "o-", color=BLUE, linewidth=2, label="Precision")
        if not isnan(calibration.laece):
            overlaps = [each.overlap for each in bins]
            axes.plot(scores, overlaps, "s-", color=ORANGE, markersize=4, label=f"Mean {measure}, 0 if false")
        errors = f"D-ECE {show(calibration.d_ece)}, LaECE {show(calibration.laece)}"
        axes.set(title=f"{errors} at {overlap_of(calibration.lane)}", xlabel="Mean score in the bin")
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.11), ncols=2)
    return saved(axes, path)
