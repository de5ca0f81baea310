"""The confusion matrix, for a terminal, a notebook and JSON."""

from typing import TYPE_CHECKING, Any

import numpy as np

from apmeter.analysis.confusion import Confusion
from apmeter.base.arrays import Counts
from apmeter.base.phrases import counted
from apmeter.options import PathLike
from apmeter.present.blocks import Cell, TextTable, show
from apmeter.present.operating_points import at_score, score_notes
from apmeter.present.shown import Shown, overlap_of, paragraph, provenance

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PRINTED_CLASSES, MOST_MISTAKES = 20, 15
NO_TRUE_NEGATIVES = (
    "Detection has no true negatives: the boxes that were rightly not drawn can't be counted. So it has no "
    "overall accuracy, and precision and recall take its place."
)
BACKGROUND = "(background)"
WIDEST_NAMED_COLUMNS = 70
MOST_JSON_CLASSES = 500
"""Past this the matrix is nearly all zeros, and the other keys say the same."""


class ShownConfusion(Confusion, Shown):
    """Which classes are taken for which: `matrix`, `mistakes` and `accuracy`."""

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """The matrix. Of many classes, those that are mixed up most."""
        from apmeter.present.plots.charts import MOST_MATRIX_ROWS, plot_confusion

        labels = self.most_mixed_up(MOST_MATRIX_ROWS)
        names = [*(self.classes[label] for label in labels), BACKGROUND]
        note = f"; the {len(labels)} most mixed-up classes" if len(labels) < len(self._in_use()) else ""
        totals = np.append(self.lane.truth_counts[labels], self.spurious.sum())
        return plot_confusion(self.matrix_of(labels), totals, names, self._title() + note, path, ax)

    def _in_use(self) -> Counts:
        used = self.lane.truth_counts + self.spurious
        used[self.mixed_up[:, 1]] = 1
        return np.flatnonzero(used)

    def most_mixed_up(self, most: int) -> Counts:
        commonest = self._in_use()[np.argsort(-self.lane.truth_counts[self._in_use()], kind="stable")]
        ordered = dict.fromkeys([*self.mixed_up[:, :2].ravel().tolist(), *commonest.tolist()])
        return np.array(sorted(list(ordered)[:most]), np.int64)

    def _title(self) -> str:
        return f"Confusion at {at_score(self.score)} and {overlap_of(self.lane)}"

    def table(self) -> TextTable:
        """The matrix, with numbers for its columns where the names would make it too wide."""
        labels = self._in_use()
        names = columns = [self.classes[label] for label in labels]
        if sum(map(len, names)) > WIDEST_NAMED_COLUMNS:
            columns = [str(number) for number in range(1, len(names) + 1)]
            names = [f"{number:>2} {name}" for number, name in zip(columns, names, strict=True)]
        rows: list[list[Cell]] = [
            [name, *counts]
            for name, counts in zip([*names, BACKGROUND], self.matrix_of(labels).tolist(), strict=True)
        ]
        rows[-1][-1] = "-"
        return TextTable(["Truth \\ predicted", *columns, BACKGROUND], rows)

    def mistake_table(self) -> TextTable:
        return TextTable(("Truth", "Taken for", "Times"), self.mistakes, name="mistake", most=MOST_MISTAKES)

    def tables(self) -> list[TextTable]:
        labels = self._in_use()
        names = [*(self.classes[label] for label in labels), BACKGROUND]
        rows = [[name, *counts] for name, counts in zip(names, self.matrix_of(labels).tolist(), strict=True)]
        rows[-1][-1] = None
        return [TextTable(["Truth", *names], rows, name="matrix"), self.mistake_table()]

    def accuracy_text(self) -> str:
        return (
            f"Label accuracy is {show(self.accuracy)}: of {counted(self.located, 'located object')}, "
            f"{int(self.right.sum()):,} got the right class. Missed altogether: {int(self.missed.sum()):,}. "
            f"Detections on background or on an object already found: {int(self.spurious.sum()):,}."
        )

    def blocks(self) -> list[str | TextTable]:
        fits = len(self._in_use()) <= MOST_PRINTED_CLASSES
        too_many = (
            f"The matrix of {len(self._in_use()):,} classes is too wide to print: see --json or --plot."
        )
        return [
            self._title(),
            score_notes(self.score),
            self.table() if fits else too_many,
            self.mistake_table(),
            paragraph(self.accuracy_text()),
            paragraph(NO_TRUE_NEGATIVES),
        ]

    def _data(self) -> dict[str, Any]:
        columns = zip(
            self.classes, self.right.tolist(), self.missed.tolist(), self.spurious.tolist(), strict=True
        )
        return {
            "score": self.score,
            "iou": self.lane.iou,
            "accuracy": self.accuracy,
            "located": self.located,
            "classes": self.classes,
            "matrix": self.matrix.tolist() if len(self.classes) <= MOST_JSON_CLASSES else None,
            "per_class": {
                name: dict(zip(("right", "missed", "spurious"), row, strict=True)) for name, *row in columns
            },
            "mistakes": [mistake._asdict() for mistake in self.mistakes],
            **provenance(self.lane.evaluation),
        }
