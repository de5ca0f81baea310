"""The worst images and likely missing labels, for a terminal, a notebook and JSON."""

from typing import Any

from apmeter.analysis.suspects import MissingLabels, WorstImages
from apmeter.present.blocks import Cell, TextTable
from apmeter.present.operating_points import at_score, score_notes
from apmeter.present.shown import Shown, overlap_of, paragraph


class ShownWorstImages(WorstImages, Shown):
    """The `images` with the most false positives and misses, worst first."""

    def title(self) -> str:
        setting = f"at {at_score(self.score)} and {overlap_of(self.lane)}"
        return f"The worst images {setting}" if self.images else f"No image has a mistake {setting}"

    def table(self) -> TextTable:
        return TextTable(
            ("Image", "TP", "FP", "FN"), [(each.image, each.tp, each.fp, each.fn) for each in self.images]
        )

    def blocks(self) -> list[str | TextTable]:
        return [self.title(), self.table(), score_notes(self.score)]

    def _data(self) -> dict[str, Any]:
        return {"score": self.score, "iou": self.lane.iou, "images": [vars(image) for image in self.images]}


class ShownMissingLabels(MissingLabels, Shown):
    """Confident `detections` where nothing is labelled, best first."""

    def summary(self) -> str:
        where = f"with {at_score(self.score)} where nothing is labelled"
        if not self.detections:
            return f"No label looks missing: there is no false positive {where}."
        return f"False positives {where}: {self.total:,}. The surest may be objects that lack a label."

    def table(self) -> TextTable:
        digits = 4 if self.lane.scene.truth.normalised else 1
        rows = [
            (each.image, each.label, each.score, ", ".join(f"{side:.{digits}f}" for side in each.box))
            for each in self.detections
        ]
        return TextTable(("Image", "Class", "Score", "Left, top, right, bottom"), rows)

    def blocks(self) -> list[str | TextTable]:
        return [paragraph(self.summary()), self.table(), score_notes(self.score)]

    def tables(self) -> list[TextTable]:
        rows: list[list[Cell]] = [[each.image, each.label, each.score, *each.box] for each in self.detections]
        return [
            TextTable(("Image", "Class", "Score", "Left", "Top", "Right", "Bottom"), rows, name="missing")
        ]

    def _data(self) -> dict[str, Any]:
        return {
            "score": self.score,
            "total": self.total,
            "detections": [vars(each) for each in self.detections],
        }
