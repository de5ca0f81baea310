"""Miss rates, in words and tables."""

from typing import TYPE_CHECKING, Any

from apmeter.analysis.measures.miss_rate import ClassMissRate, MissRates
from apmeter.engine.raw_curves import FPPI_MARKS
from apmeter.options import PathLike
from apmeter.present.blocks import Cell, TextTable, show
from apmeter.present.shown import Shown, overlap_of, paragraph, provenance
from apmeter.present.uncertainty import class_blocks
from apmeter.protocols.descriptions import counted_objects, miss_rate_reading

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ShownMissRates(MissRates, Shown):
    """`log_average` over all classes, and in `per_class` each class's with its curve."""

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Each class's miss rate against false positives per image, on logarithmic axes."""
        from apmeter.present.plots.miss_rate import plot_miss_rates

        return plot_miss_rates(self, path, ax)

    def blocks(self) -> list[str | TextTable]:
        protocol = self.lane.protocol
        rows: list[list[Cell]] = [
            [name, each.log_average, *each.at_marks.tolist()] for name, each in self.per_class.items()
        ]
        return [
            paragraph(
                f"Miss rate at {overlap_of(self.lane)}, protocol {protocol.name}, by false positives per "
                f"image. {counted_objects(protocol).sentence} {miss_rate_reading(protocol).sentence}"
            ),
            *class_blocks(("Class", "Log average", *(f"{mark:g}" for mark in FPPI_MARKS)), rows),
            f"Log-average miss rate: {show(self.log_average)}. Lower is better.",
        ]

    def tables(self) -> list[TextTable]:
        points: list[list[Cell]] = [
            [name, *point]
            for name, each in self.per_class.items()
            for point in zip(each.score.tolist(), each.fppi.tolist(), each.miss_rate.tolist(), strict=True)
        ]
        return [*super().tables(), TextTable(("class", "score", "fppi", "miss_rate"), points, name="curve")]

    def _data(self) -> dict[str, Any]:
        per_class = {
            name: {"log_average": each.log_average, "at_marks": each.at_marks.tolist()}
            for name, each in self.per_class.items()
        }
        figures = {"iou": self.lane.iou, "log_average": self.log_average, "marks": list(FPPI_MARKS)}
        return {**figures, "per_class": per_class, **provenance(self.lane.evaluation)}


def marks_table(rates: ClassMissRate) -> TextTable:
    """How one class's figure comes about."""
    columns = (f"{mark:g}" for mark in FPPI_MARKS), rates.ranks.tolist(), rates.at_marks.tolist()
    rows: list[list[Cell]] = [list(row) for row in zip(*columns, strict=True)]
    return TextTable(
        ("FP per image", "Read at K", "Miss rate"), [*rows, ["geometric mean", "", rates.log_average]]
    )
