"""The report: the page with its answers inside it."""

import base64
import gc
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from apmeter.analysis.class_thresholds import GivenScore
from apmeter.analysis.operating_points import short_thresholds
from apmeter.base.arrays import Floats
from apmeter.base.output import refuse_overwriting, write_whole
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import import_extra
from apmeter.options import PathLike
from apmeter.present.pictures.copies import Pictures
from apmeter.present.report.answers import answer, or_refusal
from apmeter.present.report.curves import curve, spread
from apmeter.present.report.exhibit import Exhibit, WantedSlices
from apmeter.present.report.galleries import find
from apmeter.present.report.offline_examples import StoredExamples, fair_share
from apmeter.present.report.offline_pictures import stored_pictures
from apmeter.present.report.page import page_html
from apmeter.present.report.question import Answer, Question, json_text
from apmeter.present.report.sections import counts_at, file_name, overview
from apmeter.present.summary import figure_table
from apmeter.present.tabular import sources

MOST_BYTES = 14_900_000
MOST_DATA_BYTES = 5_000_000
"""The rest is for pictures."""
MOST_CLASSES, MOST_ROWS = 1250, 30
MOST_CURVES, MOST_OVERLAPS, MOST_HITS = 1000, 10, 1_000_000
MOST_DISTINCT_SCORES = 150
DETAIL = (1, 1 / 4, 1 / 32, 0)
"""The share of the usual detail in curves and drawings, tried in turn until the data fits."""
TOPICS = ("errors", "class_errors", "confusion", "missing_labels", "worst_images")


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The answers are many lists and dicts with no cycle, which Python would search again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collecting()
def write_report(
    evaluation: Evaluation,
    path: PathLike,
    pictures: Pictures,
    title: str | None,
    score: GivenScore,
    iou: float | None,
    wanted: WantedSlices,
) -> None:
    import_extra("jinja2", "report", "The report")
    is_page = os.fspath(path).lower().endswith(".html")  # It can't be one of the many pictures.
    refuse_overwriting(
        path, [*sources(evaluation), wanted.attributes, *([] if is_page else pictures.paths())]
    )
    title = title or file_name((sources(evaluation) or [""])[-1]) or "Evaluation"
    exhibit = Exhibit({title: (evaluation, pictures)}, score, iou, wanted, MOST_CLASSES, MOST_ROWS)
    data: dict[str, Any] = {topic: answer(exhibit, topic, Question()) for topic in TOPICS}
    data["overview"] = overview(exhibit, Question())  # Without this there is no page, so it may raise.
    data["slices"] = [
        answer(exhibit, "slices", Question(by=str(by))) for by in range(len(data["overview"]["slicings"]))
    ]
    data["overview"]["ious"] = ious = _overlaps(exhibit, data["overview"]["ious"])
    data["counts"], stops = {}, _stops(evaluation.matches.score)
    data["no_examples"] = or_refusal(lambda: {"total": find(exhibit, Question(), 0).total}).get("refusal")

    examples = None
    for share in DETAIL:
        data["curves"] = {}
        for key in map(_key, ious):  # The counts are made while this overlap's verdicts are at hand.
            data["curves"][key] = _curves(exhibit, key, int(MOST_HITS * share / len(ious)))
            if key not in data["counts"]:
                data["counts"][key] = or_refusal(_counts, exhibit, Question(iou=key), *stops)
        if data["no_examples"] is None:
            examples = examples or StoredExamples(exhibit, data, data["curves"][_key(exhibit.iou)])
            data |= examples.data(share)
        packed = _packed(data)
        if len(packed) <= MOST_DATA_BYTES:
            break

    stored = {"data": packed, "figures": figure_table(evaluation).html()}
    room = MOST_BYTES - len(page_html(title, **stored, pictures={}))
    copies = stored_pictures(
        pictures, data.get("tiles", []), data.get("drawings", {}), room, evaluation.threads
    )
    write_whole(path, page_html(title, **stored, pictures=copies))


def _key(iou: float) -> str:
    """As JavaScript writes the number."""
    return np.format_float_positional(iou, trim="-")


def _overlaps(exhibit: Exhibit, ious: list[float]) -> list[float]:
    most = min(MOST_OVERLAPS, MOST_CURVES // max(len(exhibit.labels(Question())), 1))
    places = spread(np.arange(len(ious)), most).tolist() if most > 1 else []
    return sorted({exhibit.iou, *(ious[place] for place in places)})


def _curves(exhibit: Exhibit, iou: str, hits: int) -> dict[int, Answer]:
    """With about so many hits in all."""
    labels = exhibit.labels(Question())
    most = max(fair_share(exhibit.station(Question(iou=iou)).lane.truth_counts[labels].tolist(), hits), 2)
    return {label: or_refusal(curve, exhibit, Question(iou=iou, curve=str(label)), most) for label in labels}


def _counts(exhibit: Exhibit, question: Question, stops: Floats, is_complete: bool) -> Answer:
    """The answer at the usual score, and at each of some others."""
    station, labels = exhibit.station(question), exhibit.labels(question)
    by_stop = (
        np.array([tally.counts(stops) for tally in station.tallies], np.int64)
        .reshape(-1, 2, len(stops))
        .transpose(2, 0, 1)
    )
    return {
        "usual": answer(exhibit, "counts", question),
        "stops": [counts_at(station, labels, *each) for each in zip(stops.tolist(), by_stop, strict=True)],
        "is_complete": is_complete,
    }


def _stops(score: Floats) -> tuple[Floats, bool]:
    """Round scores and some of the detections' own, rising; and whether they make every cut that there is."""
    scores = np.unique(score)
    low, high = float(scores.min(initial=0.0)), float(scores.max(initial=1.0))
    decimals = 2 - math.ceil(math.log10(high / 2 - low / 2) + math.log10(2) - 1e-9)
    grid = np.linspace(low / 2, high / 2, 201) * 2
    is_complete = len(scores) <= MOST_DISTINCT_SCORES
    places = spread(
        np.arange(len(scores)), MOST_DISTINCT_SCORES if is_complete else MOST_DISTINCT_SCORES // 3
    )
    own = scores if is_complete else short_thresholds(scores[places], np.append(-np.inf, scores)[places])
    above = np.nextafter(scores[-1:], np.inf)[: int(is_complete)]
    rounded = [round(each, decimals) for each in grid.tolist()]
    return np.unique(np.concatenate([rounded, own, above])), is_complete


def _packed(data: dict[str, Any]) -> str:
    """As JSON, deflated and in Base64."""
    return base64.b64encode(zlib.compress(json_text(data).encode(), 4)).decode()
