"""Where AP is lost, in words and tables: error kinds, the worst images and likely missing labels."""

from typing import TYPE_CHECKING, Any

from apmeter.analysis.error_kinds import REPORTED_KINDS, SIX_KINDS, ErrorCost, ErrorKinds, Kind
from apmeter.analysis.suspects import MissingLabels, WorstImages
from apmeter.options import PathLike
from apmeter.present.operating import exactly
from apmeter.present.shown import Shown, overlap_of, paragraph, provenance
from apmeter.present.text import Cell, Table, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEANINGS = {
    Kind.CLASSIFICATION: "right place, wrong class",
    Kind.LOCALISATION: "right class, too little overlap",
    Kind.BOTH: "wrong class and too little overlap",
    Kind.DUPLICATE: "the object was already found",
    Kind.BACKGROUND: "on no object",
    Kind.MISSED: "an object that no mended detection would find",
    Kind.FALSE_POSITIVES: "every wrong detection",
    Kind.FALSE_NEGATIVES: "every object that wasn't found",
}
COST_MEANING = (
    "The cost is the AP gained if that kind alone were mended, so the costs don't add up to 1 - AP."
)
MOST_CLASSES = 20


def kind_name(kind: Kind) -> str:
    return kind.name.replace("_", " ").capitalize()


class ShownErrorKinds(ErrorKinds, Shown):
    """How many errors there are of each kind and what they cost, in `overall` and `per_class`."""

    def plot(self, path: PathLike | None = None) -> "Figure":
        """The AP that each kind costs."""
        from apmeter.present.plots import plot_errors

        costs = dict(zip(map(kind_name, REPORTED_KINDS), self.overall.values(), strict=True))
        return plot_errors(costs, len(SIX_KINDS), self.title(), path)

    def title(self) -> str:
        return f"Where AP is lost at {overlap_of(self.lane)}, from a mean of {show(self.ap)}"

    def table(self) -> Table:
        costs = zip(REPORTED_KINDS, self.overall.values(), strict=True)
        rows = [(kind_name(kind), cost.count, cost.cost, MEANINGS[kind]) for kind, cost in costs]
        return Table(("Error", "Count", "AP cost", "Meaning"), rows)

    def class_table(self) -> Table:
        """What each kind costs the weakest classes."""
        rows: list[list[Cell]] = [
            [name, ap, *(cost.cost for cost in list(costs.values())[: len(SIX_KINDS)])]
            for ap, name, costs in sorted(self._scored_classes())[:MOST_CLASSES]
        ]
        return Table(("Class", "AP", *map(kind_name, SIX_KINDS)), rows)

    def _scored_classes(self) -> list[tuple[float, str, dict[str, ErrorCost]]]:
        rows = zip(
            self.mended_ap[:, Kind.NONE].tolist(), self.per_class.items(), self.lane.truth_counts, strict=True
        )
        return [(ap, name, costs) for ap, (name, costs), truth_count in rows if truth_count]

    def blocks(self) -> list[str | Table]:
        blocks: list[str | Table] = [self.title(), self.table(), COST_MEANING]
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


class ShownWorstImages(WorstImages, Shown):
    """The `images` with the most false positives and misses, worst first."""

    def title(self) -> str:
        setting = f"at score >= {exactly(self.score)} and {overlap_of(self.lane)}"
        return f"The worst images {setting}" if self.images else f"No image has a mistake {setting}"

    def table(self) -> Table:
        return Table(
            ("Image", "TP", "FP", "FN"), [(each.image, each.tp, each.fp, each.fn) for each in self.images]
        )

    def blocks(self) -> list[str | Table]:
        return [self.title(), self.table() if self.images else ""]

    def _data(self) -> dict[str, Any]:
        return {"score": self.score, "iou": self.lane.iou, "images": [vars(image) for image in self.images]}


class ShownMissingLabels(MissingLabels, Shown):
    """Confident `detections` where nothing is labelled, best first."""

    def summary(self) -> str:
        where = f"with score >= {exactly(self.score)} where nothing is labelled"
        if not self.detections:
            return f"No label looks missing: there is no false positive {where}."
        return f"False positives {where}: {self.total:,}. The surest may be objects that lack a label."

    def table(self) -> Table:
        digits = 4 if self.lane.scene.truth.normalised else 1
        rows = [
            (each.image, each.label, each.score, ", ".join(f"{side:.{digits}f}" for side in each.box))
            for each in self.detections
        ]
        return Table(("Image", "Class", "Score", "Left, top, right, bottom"), rows)

    def blocks(self) -> list[str | Table]:
        return [paragraph(self.summary()), self.table() if self.detections else ""]

    def _data(self) -> dict[str, Any]:
        return {
            "score": self.score,
            "total": self.total,
            "detections": [vars(each) for each in self.detections],
        }
