"""Operating points and the confusion matrix, in words and tables."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from apmeter.analysis.confusion import Confusion
from apmeter.analysis.explanation import find_class
from apmeter.analysis.operating import OperatingPoint, OperatingPoints, Tally
from apmeter.base.arrays import Counts
from apmeter.base.phrases import counted
from apmeter.data.columns import Key
from apmeter.options import PathLike
from apmeter.present.shown import Shown, overlap_of, paragraph, provenance
from apmeter.present.text import Cell, Table, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALL_CLASSES = "(all classes)"
BACKGROUND = "(background)"
GOALS = {
    "score": "Detections with a score of {} or more",
    "top": "The top {:,} detections of each class",
    "precision": "The most recall with a precision of {} or more",
    "recall": "The most precision with a recall of {} or more",
    "f1": "The thresholds with the best F1",
}
NO_TRUE_NEGATIVES = (
    "Detection has no true negatives: the boxes that were rightly not drawn can't be counted. So it has no "
    "overall accuracy, and precision and recall take its place."
)
MOST_PRINTED_CLASSES, MOST_MISTAKES = 20, 15
WIDEST_NAMED_COLUMNS = 70
MOST_JSON_CLASSES = 500
"""Past this the matrix is nearly all zeros, and the other keys say the same."""


def exactly(threshold: float) -> str:
    """Every digit: a rounded threshold would keep other detections."""
    return "n/a" if math.isnan(threshold) else repr(threshold)


class ShownOperatingPoints(OperatingPoints, Shown):
    """TP, FP, FN, precision, recall and F1, in `per_class` and `overall`."""

    def plot(self, path: PathLike | None = None, name: Key | None = None) -> "Figure":
        """F1, precision and recall against the score: of all classes, or of the one named."""
        from apmeter.present.plots import plot_f1

        lane = self.lane
        if name is None:
            return plot_f1(Tally.overall(lane), self.overall, f"All classes at {overlap_of(lane)}", path)
        label = find_class(lane.evaluation, name)
        name = lane.table.classes.name(label)
        return plot_f1(
            Tally.of_class(lane, label), self.per_class[name], f"{name} at {overlap_of(lane)}", path
        )

    def table(self) -> Table:
        in_use = self.lane.evaluation.per_class
        points = [
            (name, point) for name, point in self.per_class.items() if point.fp or in_use[name].truth_count
        ]
        points.append((ALL_CLASSES, self.overall))
        header = ["Class", "Score >=", "TP", "FP", "FN", "Precision", "Recall", "F1"]
        rows = [[name, *_cells(point)] for name, point in points]
        if all(point.reached for _, point in points):
            return Table(header, rows)
        notes = ["" if point.reached else "out of reach: this is closest" for _, point in points]
        return Table([*header, "Goal"], [[*row, note] for row, note in zip(rows, notes, strict=True)])

    def blocks(self) -> list[str | Table]:
        notes = {
            "score": "",
            "top": "A threshold is n/a where the top K end among equal scores: no score can cut there.",
        }
        usual = "Each class has a threshold of its own. The last row has one threshold for all of them."
        title = f"{GOALS[self.goal].format(self.target)}, at {overlap_of(self.lane)}"
        return [title, self.table(), notes.get(self.goal, usual)]

    def _data(self) -> dict[str, Any]:
        return {
            "goal": self.goal,
            "target": self.target,
            "iou": self.lane.iou,
            "overall": vars(self.overall),
            "per_class": {name: vars(point) for name, point in self.per_class.items()},
            **provenance(self.lane.evaluation),
        }


def _cells(point: OperatingPoint) -> list[Cell]:
    return [exactly(point.threshold), point.tp, point.fp, point.fn, point.precision, point.recall, point.f1]


class ShownConfusion(Confusion, Shown):
    """Which classes are taken for which: `matrix`, `mistakes` and `accuracy`."""

    def plot(self, path: PathLike | None = None) -> "Figure":
        """The matrix. Of many classes, those that are mixed up most."""
        from apmeter.present.plots import MOST_MATRIX_ROWS, plot_confusion

        labels = self._most_mixed_up(MOST_MATRIX_ROWS)
        names = [*(self.classes[label] for label in labels), BACKGROUND]
        note = f"; the {len(labels)} most mixed-up classes" if len(labels) < len(self._in_use()) else ""
        totals = np.append(self.lane.truth_counts[labels], self.spurious.sum())
        return plot_confusion(self.matrix_of(labels), totals, names, self._title() + note, path)

    def _in_use(self) -> Counts:
        used = self.lane.truth_counts + self.spurious
        used[self.mixed_up[:, 1]] = 1
        return np.flatnonzero(used)

    def _most_mixed_up(self, most: int) -> Counts:
        commonest = self._in_use()[np.argsort(-self.lane.truth_counts[self._in_use()], kind="stable")]
        ordered = dict.fromkeys([*self.mixed_up[:, :2].ravel().tolist(), *commonest.tolist()])
        return np.array(sorted(list(ordered)[:most]), np.int64)

    def _title(self) -> str:
        return f"Confusion at score >= {exactly(self.score)} and {overlap_of(self.lane)}"

    def table(self) -> Table:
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
        return Table(["Truth \\ predicted", *columns, BACKGROUND], rows)

    def mistake_table(self) -> Table:
        return Table(("Truth", "Taken for", "Times"), self.mistakes[:MOST_MISTAKES])

    def accuracy_text(self) -> str:
        return (
            f"Label accuracy is {show(self.accuracy)}: of {counted(self.located, 'located object')}, "
            f"{int(self.right.sum()):,} got the right class. Missed altogether: {int(self.missed.sum()):,}. "
            f"Detections on background or on an object already found: {int(self.spurious.sum()):,}."
        )

    def blocks(self) -> list[str | Table]:
        fits = len(self._in_use()) <= MOST_PRINTED_CLASSES
        too_many = (
            f"The matrix of {len(self._in_use()):,} classes is too wide to print: see --json or --plot."
        )
        return [
            self._title(),
            self.table() if fits else too_many,
            self.mistake_table() if len(self.mixed_up) else "",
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
