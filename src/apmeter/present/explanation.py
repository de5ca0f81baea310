"""`explain`, in words and tables."""

import math
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from apmeter.analysis.curves import CLASSIC_RULES, CurveValue
from apmeter.analysis.explanation import Detection, Explanation
from apmeter.analysis.measures.miss_rate import MissRates
from apmeter.analysis.operating_points import check_count
from apmeter.base.phrases import counted
from apmeter.engine.figures import class_weights, named_figures
from apmeter.errors import InputError
from apmeter.options import PathLike
from apmeter.present.blocks import Cell, TextTable, printable, show
from apmeter.present.miss_rate import marks_table
from apmeter.present.shown import Shown, overlap_of, paragraph, provenance
from apmeter.protocols.descriptions import OVER_CLASSES, miss_rate_reading
from apmeter.spelling import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WHOLE_RANKING, FIRST_RANKS = 60, 30
"""A ranking longer than the first is cut to the second, its last hit and its last row."""
MOST_STEPS, MOST_CLASSES, MOST_TERMS = 16, 12, 4
GAP: list[Cell] = ["..."]


class ShownExplanation(Explanation, Shown):
    """Where one class's AP comes from. Print it, plot it, or read `detections()` and `ap`."""

    top: int | None = None
    """How many detections to show; by default, as many as fit a screen or two."""

    def showing(self, top: int | None) -> "ShownExplanation":
        if top is not None:
            check_count(top, option("top"))
        self.top = top and int(top)
        return self

    def plot(
        self, path: PathLike | None = None, points: int | str | None = None, *, ax: "Axes | None" = None
    ) -> "Figure":
        """The curve, its envelope and the area, by the protocol's rule or by `points`: 11, 101 or "all"."""
        from apmeter.present.plots.charts import plot_curve

        own = self.lane.protocol.integration
        points = "all" if points is None and (own.raw or own.score_cuts) else points  # They aren't drawn.
        name = own.name if points is None else f"{points}-points"
        for reading in self.readings:
            if reading.rule.name == name:
                return plot_curve(self, reading, path, ax)
        raise InputError(f'points can\'t be {points!r}. Choose from 11, 101 and "all".', "bad-option")

    def csv(self, *, for_terminal: bool = False) -> str:
        """The whole ranking, with every digit."""
        return self.to_csv(for_terminal=for_terminal)

    def tables(self) -> list[TextTable]:
        rows = [list(vars(row).values()) for row in self.detections()]
        return [TextTable([field.name for field in fields(Detection)], rows, name="ranking")]

    def blocks(self) -> list[str | TextTable]:
        title = (
            f"{self.name} at {overlap_of(self.lane)}, protocol {self.lane.protocol.name}: "
            f"{counted(self.truth_count, 'object')} to find, {counted(len(self.rows), 'detection')}"
        )
        is_miss_rate = self.lane.protocol.figures[0].measure == "miss-rate"
        readings = self._miss_rate_blocks() if is_miss_rate and self.truth_count else self._area_blocks()
        return [printable(title), *self._ranking_blocks(), *readings, *self._mean_blocks()]

    def ranking_table(self) -> TextTable:
        places = self._places_shown()
        rows: list[list[Cell]] = []
        for index, (place, row) in enumerate(
            zip(places, self.detections_at(np.array(places, int)), strict=True)
        ):
            if index and place > places[index - 1] + 1:
                rows.append(GAP + [""] * 9)
            shown = (row.rank, row.image, row.score, row.iou, row.verdict)
            rows.append([*shown, row.tp, row.fp, row.precision, row.recall, row.reason])
        measure = self.lane.protocol.shape.measure
        header = ("K", "Image", "Score", measure, "Verdict", "TP", "FP", "Precision@K", "Recall@K", "Reason")
        return TextTable(header, rows)

    def _places_shown(self) -> list[int]:
        count = len(self.rows)
        if self.top is not None or count <= WHOLE_RANKING:
            return list(range(min(self.top or count, count)))
        last_hit = np.flatnonzero(self.lane.right[self.rows])[-1:].tolist()
        return sorted({*range(FIRST_RANKS), *last_hit, count - 1})

    def _ranking_blocks(self) -> list[str | TextTable]:
        if not len(self.rows):
            return ["1. There are no detections of this class to rank."]
        hidden = len(self.rows) - len(self._places_shown())
        return [
            paragraph(
                "1. Rank the detections by score. Among the top K, Precision@K = TP / K"
                + (f" and Recall@K = TP / {self.truth_count}." if self.truth_count else ".")
            ),
            self.ranking_table(),
            f"Not shown: {counted(hidden, 'detection')}. See --top K, or --csv FILE for all."
            if hidden
            else "",
        ]

    def envelope_table(self) -> TextTable:
        """The envelope's steps, with the weight that each classic rule gives them."""
        envelope = self.envelope
        starts = np.append(0.0, envelope.recall).tolist()
        columns = [envelope.rank, envelope.precision, *map(envelope.shares, CLASSIC_RULES)]
        rows: list[list[Cell]] = [
            [f"{show(start)} to {show(stop)}", *cells]
            for start, stop, *cells in zip(
                starts[:-1], starts[1:], *(column.tolist() for column in columns), strict=True
            )
        ]
        if len(rows) > MOST_STEPS:
            rows[MOST_STEPS - 5 : -4] = [GAP + [""] * 5]
        if starts[-1] < 1:
            rest = [
                len(rule.levels) - int(envelope.shares(rule).sum()) if rule.levels else 1 - starts[-1]
                for rule in CLASSIC_RULES
            ]
            rows.append([f"{show(starts[-1])} to {show(1.0)}", "never", 0.0, *rest])
        rows.append(["AP", "", "", *(reading.ap for reading in self.readings[: len(CLASSIC_RULES)])])
        return TextTable(("Recall", "Best at K", "Precision", "11 points", "All points", "101 points"), rows)

    def arithmetic_table(self) -> TextTable:
        own = self.lane.protocol.integration
        rows = [
            (
                reading.rule.name.replace("-", " ") + " *" * (reading.rule == own),
                self._sum(reading),
                reading.ap,
            )
            for reading in self.readings
        ]
        return TextTable(("Rule", "Arithmetic", "AP"), rows)

    def _sum(self, reading: CurveValue) -> str:
        rule = reading.rule
        if rule.raw:
            return f"the trapezoids between the {len(self.recall):,} ranks, with no envelope"
        if rule.on_lines:
            total = show(float(np.maximum(reading.samples - rule.least_precision, 0).sum()))
            return f"{total} / {len(rule.levels)} / {1 - rule.least_precision:g}"
        if rule.score_cuts:
            return f"all points, of only the ranks at {rule.score_cuts:,} even cuts of the score"
        if rule not in CLASSIC_RULES:
            average = "the trapezoids under" if rule.average == "trapezoid" else "the mean of"
            return f"{average} {len(rule.levels)} samples" + ", with a line down to recall 1" * (
                rule.tail == "line"
            )
        steps = zip(self.envelope.shares(rule).tolist(), self.envelope.precision.tolist(), strict=True)
        terms = [f"{show(share)} x {show(height)}" for share, height in steps if share]
        if len(terms) > MOST_TERMS:
            terms[MOST_TERMS - 2 : -1] = ["..."]
        total = " + ".join(terms) or "0"
        return f"({total}) / {len(rule.levels)}" if rule.levels else total

    def _area_blocks(self) -> list[str | TextTable]:
        if not self.truth_count and not math.isnan(self.lane.evaluation.per_class[self.name].ap):
            return ["2. With nothing to find, these rules keep the class in the mean, with an AP of 0."]
        if not self.truth_count:
            return [
                "2. With nothing to find, recall and AP are undefined, and the class is left out of the mean."
            ]
        if self.lane.protocol.integration.on_lines:
            return self._line_blocks()
        return [
            paragraph(
                "2. Take the envelope: at each recall, the best precision at that recall or beyond. It falls "
                "in steps. A rule weighs each step by its width, or by how many evenly spaced recalls land "
                "on it."
            ),
            self.envelope_table(),
            paragraph(
                f"3. AP is the weighted mean of the steps. * marks the rule of {self.lane.protocol.name}."
            ),
            self.arithmetic_table(),
        ]

    def _line_blocks(self) -> list[str | TextTable]:
        rule, samples = self.readings[-1].rule, self.readings[-1].samples.tolist()
        least, step = rule.least_precision, -(-len(samples) // MOST_STEPS)
        rows = [
            [rule.levels[place], samples[place], max(samples[place] - least, 0.0)]
            for place in range(0, len(samples), step)
        ]
        return [
            paragraph(
                f"2. Read the precision at {len(samples)} recalls from {rule.levels[0]:g} on, on straight "
                "lines between the ranks. There is no envelope, and past the last rank it is 0. Some of them:"
            ),
            TextTable(("Recall", "Precision", f"Above {least:g}"), rows),
            paragraph(
                f"3. AP is the mean of what lies above {least:g}, over {1 - least:g}. * marks the rule of "
                f"{self.lane.protocol.name}. The others take the envelope."
            ),
            self.arithmetic_table(),
        ]

    def _miss_rate_blocks(self) -> list[str | TextTable]:
        return [
            paragraph(
                "2. The miss rate is 1 - Recall@K, and FP per image is FP / "
                f"{self.lane.evaluation.image_count:,}. {miss_rate_reading(self.lane.protocol).sentence}"
            ),
            "3. The figure is the geometric mean of those nine. Lower is better.",
            marks_table(MissRates.of(self.lane).per_class[self.name]),
        ]

    def _mean_blocks(self) -> list[str | TextTable]:
        evaluation, protocol = self.lane.evaluation, self.lane.protocol
        blocks: list[str | TextTable] = []
        step = 4 if self.truth_count else 3
        if self.truth_count and len(protocol.thresholds) > 1 and protocol.figures[0].threshold is None:
            rows: list[list[Cell]] = [[f"{iou:g}", ap] for iou, ap in self._ap_by_threshold()]
            blocks += [
                f"{step}. Do the same at each threshold. The class's AP is their mean.",
                TextTable(
                    (protocol.shape.measure, "AP"), [*rows, ["mean", evaluation.per_class[self.name].ap]]
                ),
            ]
            step += 1
        defined = [result for result in evaluation.per_class.values() if not math.isnan(result.ap)]
        shown = [each for place, each in enumerate(defined) if place < MOST_CLASSES or each.name == self.name]
        headline = next(named_figures(protocol))
        figure, weights = headline.figure, class_weights(headline, protocol, evaluation.scores)
        header = ["Class", "AP" if figure.measure == "ap" else headline.name]
        rows = [[result.name, result.ap] for result in shown]
        if weights is not None:
            weight_of = dict(zip(evaluation.per_class, weights.astype(int).tolist(), strict=True))
            header, rows = [*header, "Weight"], [[each.name, each.ap, weight_of[each.name]] for each in shown]
        if len(shown) < len(defined):
            rows.append([f"... {len(defined) - len(shown):,} more", *[None] * (len(header) - 1)])
        is_sum = figure.over_classes == "mean" and defined
        total = f"{show(sum(result.ap for result in defined))} / {len(defined)} = " if is_sum else ""
        weighing = " A class weighs as many images as have it." * (figure.over_classes == "by-images")
        which = "" if protocol.required_classes else " that have something to find"
        return [
            *blocks,
            paragraph(
                f"{step}. Take the {OVER_CLASSES[figure.over_classes]} over the classes{which}.{weighing}"
            ),
            TextTable(header, rows) if rows else "",
            printable(f"{next(iter(evaluation.metrics))} = {total}{show(evaluation.map)}"),
        ]

    def _ap_by_threshold(self) -> list[tuple[float, float]]:
        ap = self.lane.evaluation.scores.ap[self.label, 0].tolist()
        return [(round(iou, 7), value) for iou, value in zip(self.lane.protocol.thresholds, ap, strict=True)]

    def _data(self) -> dict[str, Any]:
        evaluation, envelope = self.lane.evaluation, self.envelope
        return {
            "class": self.name,
            "iou": self.iou,
            "truth_count": self.truth_count,
            "detection_count": len(self.rows),
            "detections": [vars(detection) for detection in self.detections(self.top)],
            "envelope": {name: column.tolist() for name, column in vars(envelope).items()},
            "ap": self.ap,
            "samples": {each.rule.name: each.samples.tolist() for each in self.readings if each.rule.levels},
            "ap_by_iou": {f"{iou:g}": ap for iou, ap in self._ap_by_threshold()},
            "per_class": {name: {"ap": result.ap} for name, result in evaluation.per_class.items()},
            "map": evaluation.map,
            **provenance(evaluation),
        }
