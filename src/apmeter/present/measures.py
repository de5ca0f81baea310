"""LRP and calibration, in words and tables."""

from dataclasses import astuple
from math import isnan
from typing import TYPE_CHECKING, Any

from apmeter.analysis.measures.calibration import Calibration
from apmeter.analysis.measures.lrp import Lrp
from apmeter.options import PathLike
from apmeter.present.blocks import Cell, Exact, TextTable, printable
from apmeter.present.shown import Shown, overlap_of, paragraph, provenance
from apmeter.present.uncertainty import class_blocks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ShownLrp(Lrp, Shown):
    """`olrp`, its three parts and `lrp`: over all classes, and in `per_class` with the best `threshold`."""

    def blocks(self) -> list[str | TextTable]:
        shape = self.lane.protocol.shape
        looseness = "distance" if shape.is_distance else f"1 - {shape.measure}"
        classes: list[list[Cell]] = [
            [name, *astuple(each)[:4], Exact(each.threshold), each.lrp]
            for name, each in self.per_class.items()
        ]
        sized: list[list[Cell]] = [
            [f"oLRP {name}", value, f"{name} objects"] for name, value in self.by_size.items()
        ]
        figures: list[list[Cell]] = [
            ["oLRP", self.olrp, "the error at each class's best threshold"],
            ["Localisation", self.localisation, f"{looseness} of the true positives there"],
            ["FP", self.false_positive, "1 - precision there"],
            ["FN", self.false_negative, "1 - recall there"],
            *sized,
            ["LRP", self.lrp, "the error with every detection kept"],
        ]
        return [
            printable(
                f"LRP at {overlap_of(self.lane)}, protocol {self.lane.protocol.name}. Lower is better."
            ),
            *class_blocks(("Class", "oLRP", "Localisation", "FP", "FN", "Threshold", "LRP"), classes),
            TextTable(("Figure", "Value", "Meaning"), figures),
        ]

    def _data(self) -> dict[str, Any]:
        return _figures(self) | provenance(self.lane.evaluation)


class ShownCalibration(Calibration, Shown):
    """`d_ece`, `laece` and `laace`: over all classes, and in `per_class`. `bins` has the diagram's points."""

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """The reliability diagram."""
        from apmeter.present.plots.reliability import plot_reliability

        return plot_reliability(self, path, ax)

    def blocks(self) -> list[str | TextTable]:
        measure = self.lane.protocol.shape.measure
        classes: list[list[Cell]] = [[name, *astuple(each)] for name, each in self.per_class.items()]
        bins = ("Above", "Up to", "Detections", "Mean score", "Precision", f"Mean {measure}")
        figures: list[list[Cell]] = [
            ["D-ECE", self.d_ece, f"score against precision, in {len(self.bins)} bins of all classes"],
            ["LaECE", self.laece, f"score against {measure}, in {self.class_bins} bins of each class"],
            ["LaACE", self.laace, f"score against {measure}, detection by detection"],
        ]
        lacks_overlaps = isnan(self.laece) and not isnan(self.d_ece)
        return [
            printable(
                f"Calibration at {overlap_of(self.lane)}, protocol {self.lane.protocol.name}. Lower is "
                "better."
            ),
            *class_blocks(("Class", "Detections", "D-ECE", "LaECE", "LaACE"), classes),
            TextTable(bins, [astuple(each) for each in self.bins], name="bin"),
            TextTable(("Figure", "Value", "Meaning"), figures),
            paragraph("LaECE and LaACE need the shapes' overlaps, which this result doesn't have.")
            if lacks_overlaps
            else "",
        ]

    def _data(self) -> dict[str, Any]:
        return _figures(self) | {"bins": list(map(vars, self.bins))} | provenance(self.lane.evaluation)


def _figures(measure: Lrp | Calibration) -> dict[str, Any]:
    figures = {name: value for name, value in vars(measure).items() if name != "lane"}
    return (
        {"iou": measure.lane.iou}
        | figures
        | {"per_class": {name: vars(each) for name, each in measure.per_class.items()}}
    )
