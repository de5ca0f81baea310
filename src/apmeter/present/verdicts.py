"""Tables with a row for each detection or object."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.class_thresholds import GivenScore, Threshold
from apmeter.analysis.operating_points import kept_at
from apmeter.analysis.verdicts import (
    Coded,
    VerdictColumns,
    detection_columns,
    in_input_order,
    object_columns,
    taken,
)
from apmeter.base.phrases import counted
from apmeter.engine.evaluation import Evaluation
from apmeter.present.blocks import Cell, TextTable
from apmeter.present.export.column_rows import ColumnRows, cells
from apmeter.present.operating_points import at_score, score_notes
from apmeter.present.shown import Shown, overlap_of, paragraph, provenance

ROWS_PRINTED = 10
PRINTED_COLUMNS = {
    "row",
    "image",
    "class",
    "score",
    "verdict",
    "reason",
    "error",
    "iou",
    "found_by",
    "lost_by",
}


@dataclass(frozen=True, eq=False, repr=False)
class Verdicts(Shown):
    """`verdicts["iou"]` is a column as a NumPy array, and iterating gives each row as a dict."""

    name: str
    rows: ColumnRows
    paragraphs: Sequence[str]
    sources: Sequence[Evaluation]
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_detections(cls, lane: AtThreshold, score: GivenScore, background: float) -> Self:
        threshold, kept = _kept(lane, score)
        return cls._of("detection", lane, threshold, detection_columns(lane, kept, background))

    @classmethod
    def of_objects(cls, lane: AtThreshold, score: GivenScore, background: float) -> Self:
        threshold, kept = _kept(lane, score)
        order = in_input_order(lane.scene.truth, np.ones(len(lane.to_find), np.bool_))
        return cls._of("object", lane, threshold, taken(object_columns(lane, kept, background), order))

    @classmethod
    def _of(cls, noun: str, lane: AtThreshold, score: Threshold | None, columns: VerdictColumns) -> Self:
        rows, verdict = ColumnRows(columns), columns["verdict"]
        assert isinstance(verdict, Coded)
        ignored, right, wrong = np.bincount(verdict.codes, minlength=3).tolist()
        setting = overlap_of(lane) if score is None else f"{at_score(score)} and {overlap_of(lane)}"
        title = (
            f"{counted(len(rows), noun)} at {setting}: "
            f"{right:,} TP, {wrong:,} {verdict.words[2]}, {ignored:,} ignored"
        )
        paragraphs = [paragraph(title), score_notes(score)]
        settings = {"score": score, "iou": lane.iou, **provenance(lane.evaluation)}
        return cls(f"{noun}s", rows, paragraphs, [lane.evaluation], settings)

    @property
    def columns(self) -> list[str]:
        return list(self.rows.columns)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> NDArray[Any]:
        column = self.rows.columns[name]
        return column.copy() if isinstance(column, np.ndarray) else np.array(cells(column), object)

    def __iter__(self) -> Iterator[dict[str, Cell]]:
        names = self.columns
        return (dict(zip(names, row, strict=True)) for row in self.rows)

    def evaluations(self) -> Iterable[Evaluation]:
        return self.sources

    def tables(self) -> list[TextTable]:
        return [TextTable(self.columns, self.rows, name=self.name)]

    def blocks(self) -> list[str | TextTable]:
        some = {name: column for name, column in self.rows.columns.items() if name in PRINTED_COLUMNS}
        table = replace(self.tables()[0], header=list(some), rows=ColumnRows(some), most=ROWS_PRINTED)
        rest = f"For every row and column, see --table {self.name} --output FILE, or to_pandas()."
        return [*self.paragraphs, table, rest if len(self) else ""]

    def document(self) -> list[str | TextTable]:
        return [*self.paragraphs, *self.tables()]

    def _data(self) -> dict[str, Any]:
        return {**self.settings, self.name: list(self)}


def _kept(lane: AtThreshold, score: GivenScore) -> tuple[Threshold | None, NDArray[np.bool_]]:
    return (None, np.ones(len(lane.right), np.bool_)) if score is None else kept_at(lane, score)
