"""Operating points and the confusion matrix, in words and tables."""

import json
import math
from typing import TYPE_CHECKING, Any

from apmeter.analysis.class_thresholds import ClassThresholds, Threshold
from apmeter.analysis.explanation import find_class
from apmeter.analysis.operating_points import OperatingPoint, OperatingPoints, ScoreCounts
from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Key
from apmeter.errors import Notice
from apmeter.options import PathLike
from apmeter.present.blocks import Cell, Exact, TextTable, show
from apmeter.present.shown import Shown, overlap_of, provenance
from apmeter.present.summary import ALL_CLASSES, notice_lines

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GOALS = {
    "score": "Detections with a score of {} or more",
    "top": "The top {:,} detections of each class",
    "precision": "The most recall with a precision of {} or more",
    "recall": "The most precision with a recall of {} or more",
    "f1": "The thresholds with the best F1",
}


def exactly(threshold: float) -> str:
    return show(Exact(threshold))


def at_score(score: Threshold) -> str:
    return "each class's own score" if isinstance(score, ClassThresholds) else f"score >= {exactly(score)}"


def score_notes(score: Threshold | None) -> str:
    """What became of the classes that only one of the thresholds and the data has."""
    if not isinstance(score, ClassThresholds):
        return ""
    notes = []
    if score.lacking:
        instead = "every detection is kept"
        if math.isfinite(score.fallback):
            instead = f"the one for all classes applies, {exactly(score.fallback)}"
        lacking = f"{counted(len(score.lacking), 'class')} ({examples(score.lacking)})"
        notes.append(f"There is no threshold for {lacking}, so {instead}.")
    if score.unused:
        unused = f"{counted(len(score.unused), 'threshold')} ({examples(score.unused)})"
        notes.append(f"There is no class for {unused}.")
    return notice_lines(Notice("class-thresholds", note) for note in notes)


class ShownOperatingPoints(OperatingPoints, Shown):
    """TP, FP, FN, precision, recall and F1, in `per_class` and `overall`."""

    @property
    def scores(self) -> dict[str, float]:
        """Each class's threshold, never NaN: one without its own has the overall one, or minus infinity."""
        points = {"per_class": self.per_class, "overall": self.overall}
        return dict(ClassThresholds.of(points, self.lane.table.classes))

    def save(self, path: PathLike) -> None:
        """Write the JSON, which `score=` takes for another set of images."""
        self._write(path, json.dumps(self.to_dict(), indent=2) + "\n")

    def plot(
        self, path: PathLike | None = None, name: Key | None = None, *, ax: "Axes | None" = None
    ) -> "Figure":
        """F1, precision and recall against the score: of all classes, or of the one named."""
        from apmeter.present.plots.charts import plot_f1

        lane = self.lane
        if name is None:
            return plot_f1(
                ScoreCounts.overall(lane), self.overall, f"All classes at {overlap_of(lane)}", path, ax
            )
        label = find_class(lane.evaluation, name)
        name = lane.table.classes.name(label)
        return plot_f1(
            ScoreCounts.of_class(lane, label), self.per_class[name], f"{name} at {overlap_of(lane)}", path, ax
        )

    def table(self) -> TextTable:
        in_use = self.lane.evaluation.per_class
        points = [
            (name, point) for name, point in self.per_class.items() if point.fp or in_use[name].truth_count
        ]
        points.append((ALL_CLASSES, self.overall))
        header = ["Class", "Score >=", "TP", "FP", "FN", "Precision", "Recall", "F1"]
        rows = [[name, *_cells(point)] for name, point in points]
        if all(point.reached for _, point in points):
            return TextTable(header, rows)
        notes = ["" if point.reached else "out of reach: this is closest" for _, point in points]
        return TextTable([*header, "Goal"], [[*row, note] for row, note in zip(rows, notes, strict=True)])

    def blocks(self) -> list[str | TextTable]:
        if isinstance(self.target, ClassThresholds):
            title = f"Detections that reach {at_score(self.target)}, at {overlap_of(self.lane)}"
            return [title, self.table(), score_notes(self.target)]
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
    return [Exact(point.threshold), point.tp, point.fp, point.fn, point.precision, point.recall, point.f1]
