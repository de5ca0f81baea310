"""One class's curve, its stretches, and the sums that make its AP."""

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.curves import CurveValue, Envelope, rules_to_show
from apmeter.base.arrays import Counts, Floats
from apmeter.present.blocks import Cell, show
from apmeter.present.operating_points import exactly
from apmeter.present.report.exhibit import Exhibit
from apmeter.present.report.question import Answer, Question
from apmeter.present.report.wording import link, page_table, setting
from apmeter.protocols.rules import ALL_POINTS, ELEVEN_POINTS, Integration

MOST_HITS = 100_000
MOST_STEPS = 11
STRETCH_ENDS = (0.2, 0.4, 0.6, 0.8)
"""Recalls."""


def curve(exhibit: Exhibit, question: Question, most_hits: int = MOST_HITS) -> Answer:
    """The ranking goes as the ranks of its hits, which give the counts at every K, or of some of them."""
    station = exhibit.station(question)
    lane = station.lane
    if (label := question.place("curve", len(lane.table.classes))) is None:
        raise question.refusal("curve")
    (score, is_hit), objects = station.outcomes(label), int(lane.truth_counts[label])
    found = np.cumsum(is_hit, dtype=np.int64)
    recall = found / (objects or np.nan)
    envelope = Envelope.of(found / np.arange(1, len(score) + 1), recall)
    hits = spread(np.flatnonzero(is_hit), most_hits)
    corners = spread(np.arange(len(envelope.rank)), most_hits)
    # KITTI reads its curve in a way of its own, and the classic sums would pass for its figures.
    rules = [] if lane.protocol.truth_first else rules_to_show(lane.protocol)
    readings = {rule: exhibit.model(question).curves(label, rule)[lane.index] for rule in rules}
    best = station.tallies[label].best()
    return {
        "setting": setting(lane, None),
        "objects": objects,
        "ranks": len(score),
        "hit_gaps": np.diff(hits + 1, prepend=0).tolist(),
        "found_gaps": np.diff(found[hits], prepend=0).tolist(),
        "is_thinned": len(hits) < int(is_hit.sum()),
        "envelope": np.column_stack([envelope.recall, envelope.precision])[corners].round(4).tolist(),
        "rules": [_rule(lane, reading) for reading in readings.values()],
        "best": {"f1": show(best.f1), "score": best.threshold},
        "sums": _sums(readings, envelope) if objects and readings else [],
        **_stretches(label, score, found, np.nan_to_num(recall)),
    }


def spread(values: Counts, most: int) -> Counts:
    """At most so many, evenly spaced, with both ends."""
    if len(values) <= most:
        return values
    return values.take(np.linspace(0, len(values) - 1, most).round().astype(np.int64))


def _rule(lane: AtThreshold, reading: CurveValue) -> Answer:
    rule, protocol = reading.rule, lane.protocol
    return {
        "name": rule.name.replace("-", " "),
        "ap": show(reading.ap),
        "is_own": rule == protocol.integration and protocol.figures[0].measure == "ap",
        "levels": np.round(rule.levels, 4).tolist(),
        "samples": reading.samples.round(4).tolist(),
    }


def _sums(readings: dict[Integration, CurveValue], envelope: Envelope) -> list[Answer]:
    return [_eleven_points(readings[ELEVEN_POINTS]), _all_points(readings[ALL_POINTS], envelope)]


def _eleven_points(reading: CurveValue) -> Answer:
    rows = zip((f"{level:.1f}" for level in reading.rule.levels), reading.samples.tolist(), strict=True)
    return {
        "title": "11 points: the mean of 11 heights",
        "table": page_table(("Recall", "Precision"), rows),
        "total": f"{show(float(reading.samples.sum()))} / 11 = {show(reading.ap)}",
    }


def _all_points(reading: CurveValue, envelope: Envelope) -> Answer:
    widths = envelope.shares(reading.rule)
    areas = widths * envelope.precision
    steps = np.column_stack([envelope.recall, widths, envelope.precision, areas])
    rows: list[list[Cell]] = steps[: MOST_STEPS - (len(steps) > MOST_STEPS)].tolist()
    if rest := len(steps) - len(rows):
        rows.append([f"{rest:,} more", float(widths[-rest:].sum()), "", float(areas[-rest:].sum())])
    return {
        "title": "All points: the area under the steps",
        "table": page_table(("To recall", "Width", "Precision", "Area"), rows),
        "total": f"sum = {show(reading.ap)}",
    }


def _stretches(label: int, score: Floats, found: Counts, recall: Floats) -> Answer:
    """Cut after the hits that reach each of `STRETCH_ENDS`, and never among equal scores."""
    ends = np.searchsorted(recall, STRETCH_ENDS)
    ends = np.searchsorted(-score, -score[ends[ends < len(score)]], "right")
    stops = sorted({*ends.tolist(), len(score)} - {0})
    rows, spans = [], []
    for start, stop in zip([0, *stops], stops, strict=False):
        before = (int(found[start - 1]), float(recall[start - 1])) if start else (0, 0.0)
        tp, low, high = int(found[stop - 1]) - before[0], float(score[stop - 1]), float(score[start])
        words = {"class": label, "scores": f"{exactly(low)},{exactly(high)}"}
        spans.append([before[1], float(recall[stop - 1])])
        rows.append(
            [
                link(f"{spans[-1][0]:.2f} to {spans[-1][1]:.2f}", **words),
                f"{start + 1:,} to {stop:,}",
                f"{high:.3g} to {low:.3g}",
                link(tp, **words, kind="TP"),
                link(stop - start - tp, **words, kind="FP"),
            ]
        )
    return {"stretches": page_table(("Recall", "K", "Scores", "TP", "FP"), rows), "spans": spans}
