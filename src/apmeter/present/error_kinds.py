"""Where AP is lost, in words and tables: error kinds, the worst images and likely missing labels."""

from typing import TYPE_CHECKING, Any

from apmeter.analysis.error_kinds import REPORTED_KINDS, SIX_KINDS, ErrorCost, ErrorKind, ErrorKinds
from apmeter.analysis.reasons import in_its_terms
from apmeter.options import PathLike
from apmeter.present.blocks import Cell, TextTable, show
from apmeter.present.shown import Shown, overlap_of, provenance

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MEANINGS = {
    ErrorKind.CLASSIFICATION: "right place, wrong class",
    ErrorKind.LOCALISATION: "right class, too little overlap",
    ErrorKind.BOTH: "wrong class and too little overlap",
    ErrorKind.DUPLICATE: "the object was already found",
    ErrorKind.BACKGROUND: "far from matching any object",
    ErrorKind.MISSED: "an object that no mended detection would find",
    ErrorKind.FALSE_POSITIVES: "every wrong detection",
    ErrorKind.FALSE_NEGATIVES: "every object that wasn't found",
}
COST_MEANING = (
    "The cost is the AP gained if that kind alone were mended, so the costs don't add up to 1 - AP."
)
MOST_CLASSES = 20


def kind_name(kind: ErrorKind) -> str:
    return kind.name.replace("_", " ").capitalize()


class ShownErrorKinds(ErrorKinds, Shown):
    """How many errors there are of each kind and what they cost, in `overall` and `per_class`."""

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """The AP that each kind costs."""
        from apmeter.present.plots.charts import plot_errors

        costs = dict(zip(map(kind_name, REPORTED_KINDS), self.overall.values(), strict=True))
        return plot_errors(costs, len(SIX_KINDS), self.title(), path, ax)

    def title(self) -> str:
        return f"Where AP is lost at {overlap_of(self.lane)}, from a mean of {show(self.ap)}"

    def table(self) -> TextTable:
        costs = zip(REPORTED_KINDS, self.overall.values(), strict=True)
        rows = [
            (kind_name(kind), cost.count, cost.cost, in_its_terms(self.lane.protocol, MEANINGS[kind]))
            for kind, cost in costs
        ]
        return TextTable(("Error", "Count", "AP cost", "Meaning"), rows)

    def class_table(self) -> TextTable:
        """What each kind costs the weakest classes."""
        rows: list[list[Cell]] = [
            [name, ap, *(cost.cost for cost in list(costs.values())[: len(SIX_KINDS)])]
            for ap, name, costs in sorted(self._scored_classes())
        ]
        return TextTable(("Class", "AP", *map(kind_name, SIX_KINDS)), rows, most=MOST_CLASSES)

    def tables(self) -> list[TextTable]:
        return [self.table(), self.class_table()]

    def _scored_classes(self) -> list[tuple[float, str, dict[str, ErrorCost]]]:
        rows = zip(
            self.mended_ap[:, ErrorKind.NONE].tolist(),
            self.per_class.items(),
            self.lane.truth_counts,
            strict=True,
        )
        return [(ap, name, costs) for ap, (name, costs), truth_count in rows if truth_count]

    def blocks(self) -> list[str | TextTable]:
        blocks: list[str | TextTable] = [self.title(), self.table(), COST_MEANING]
        class_count = int((self.lane.truth_counts > 0).sum())
        if class_count > 1:
            which = "each class" if class_count <= MOST_CLASSES else f"the {MOST_CLASSES} weakest classes"
            blocks += [f"The cost to {which}", self.class_table()]
        return blocks

    def _data(self) -> dict[str, Any]:
        def plain(costs: dict[str, ErrorCost]) -> dict[str, Any]:
            return {kind: vars(cost) for kind, cost in costs.items()}

        return {
            "iou": self.lane.iou,
            "background": self.background,
            "ap": self.ap,
            "overall": plain(self.overall),
            "per_class": {name: plain(costs) for name, costs in self.per_class.items()},
            **provenance(self.lane.evaluation),
        }
