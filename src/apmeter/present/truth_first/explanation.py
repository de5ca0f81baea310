"""`explain`, where the objects choose and precision is read at cuts of the score."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.curves import CurveValue, Envelope
from apmeter.analysis.explanation import Detection, find_class
from apmeter.base.arrays import Counts, Floats
from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Key
from apmeter.engine.truth_first.classes import NOT_SCORED, ClassRoles
from apmeter.engine.truth_first.cuts import STEPS, Cuts, slots_read
from apmeter.engine.truth_first.reasons import WORDS, causes
from apmeter.errors import InputError
from apmeter.present.blocks import Cell, Exact, TextTable, show
from apmeter.present.explanation import ShownExplanation
from apmeter.present.shown import paragraph
from apmeter.present.truth_first.levels import level_blocks


class CutExplanation(ShownExplanation):
    """A detection's verdict is what admitting it adds to the counts, so the running sums hold at any cut."""

    @classmethod
    def of(cls, lane: AtThreshold, name: Key | None) -> Self:
        evaluation, protocol = lane.evaluation, lane.protocol
        label = find_class(evaluation, name)
        if ClassRoles.of(evaluation.classes, protocol).own[label] == NOT_SCORED:
            raise InputError(
                f"The {protocol.name} rules don't score {quoted(evaluation.classes.name(label))}. Choose "
                f"from {examples(protocol.thresholds_by_class())}.",
                "unknown-class",
            )
        rows = evaluation.ranking[label]
        found = np.cumsum(lane.right[rows[(lane.right | lane.wrong)[rows]]], dtype=np.float64)
        precision, recall = found / np.arange(1, len(found) + 1), found / (lane.truth_counts[label] or np.nan)
        samples = evaluation.precision[0, :, label, 0, 0]
        reading = CurveValue(protocol.integration, float(evaluation.scores.ap[label, 0, 0]), samples)
        return cls(lane, label, rows, precision, recall, Envelope.of(precision, recall), [reading])

    @property
    def iou(self) -> float:
        protocol = self.lane.protocol
        place = ClassRoles.of(self.lane.table.classes, protocol).own[self.label]
        return list(protocol.thresholds_by_class().values())[int(place)]

    @property
    def cuts(self) -> Cuts:
        return Cuts.of(self.lane.table, self.rows, 0, (self.lane.right, self.lane.wrong), self.truth_count)

    def detections_at(self, places: Counts) -> Iterator[Detection]:
        lane, table, rows = self.lane, self.lane.table, self.rows
        tp, fp = np.cumsum(lane.right[rows]), np.cumsum(lane.wrong[rows])
        cause, overlap = (None, None) if lane.evaluation.scene is None else causes(lane.matching)
        for row, right, wrong in zip(*(column[places].tolist() for column in (rows, tp, fp)), strict=True):
            verdict = "TP" if lane.right[row] else "FP" if lane.wrong[row] else "ignored"
            yield Detection(
                None if verdict == "ignored" else right + wrong,
                table.images.name(table.image[row]),
                float(table.score[row]),
                math.nan if overlap is None else float(overlap[row]),
                verdict,
                "" if cause is None else WORDS[cause[row]],
                right,
                wrong,
                right / (right + wrong or np.nan),
                right / (self.truth_count or np.nan),
            )

    def cut_table(self) -> TextTable:
        cuts, read = self.cuts, slots_read(self.lane.protocol.integration)
        columns = cuts.scores, cuts.right, cuts.wrong, self._precision_at(cuts), cuts.slots(cuts.right)
        rows: list[list[Cell]] = [
            [place, Exact(score), *rest, "*" * (place in read)]
            for place, (score, *rest) in enumerate(zip(*(each.tolist() for each in columns), strict=False))
        ]
        return TextTable(
            ("Cut", "Score >=", "TP", "FP", "Precision", "Best from here", "Read"), rows, name="cuts"
        )

    @staticmethod
    def _precision_at(cuts: Cuts) -> Floats:
        kept = cuts.right + cuts.wrong
        return cuts.right / np.where(kept > 0, kept, np.nan)

    def tables(self) -> list[TextTable]:
        return [*super().tables(), self.cut_table()]

    def _area_blocks(self) -> list[str | TextTable]:
        (reading,), level = self.readings, self.lane.protocol.bands[0].name
        if not len(self.rows) and math.isnan(reading.ap):
            return ["2. A class without detections has no figure."]
        return [
            paragraph(
                "2. At each cut of the score, the objects in file order each take the free detection that "
                "they overlap most. A verdict above is what its detection adds to those counts. The cuts are "
                f"the scores of hits, about 1/{STEPS} of recall apart, from a first pass in which the "
                f"objects go by score. That gives {counted(len(self.cuts.scores), 'cut')} of {STEPS + 1}, "
                "and any others count as 0."
            ),
            self.cut_table(),
            paragraph(
                f"3. For {level}, AP is the mean of the best precision from each of {len(reading.samples)} "
                f"cuts on: {show(float(reading.samples.sum()))} / {len(reading.samples)} = "
                f"{show(reading.ap)}."
            ),
        ]

    def _mean_blocks(self) -> list[str | TextTable]:
        return [
            "Each class, overlap and level is scored in the same way.",
            *level_blocks(self.lane.evaluation),
        ]

    def _data(self) -> dict[str, Any]:
        cuts = self.cuts
        columns = {
            "score": cuts.scores,
            "tp": cuts.right,
            "fp": cuts.wrong,
            "precision": self._precision_at(cuts),
        }
        return super()._data() | {
            "ap_by_iou": {f"{self.iou:g}": self.readings[0].ap},
            "cuts": {name: column.tolist() for name, column in columns.items()},
        }
