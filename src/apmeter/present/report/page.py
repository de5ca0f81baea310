"""Gathers the analyses and fills in the report's template."""

import base64
import math
import os
import zlib
from importlib.resources import files
from typing import Any

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.class_thresholds import GivenScore
from apmeter.analysis.error_kinds import SIX_KINDS, ErrorKind
from apmeter.analysis.explanation import find_class
from apmeter.analysis.operating_points import ScoreCounts, point_at
from apmeter.base.arrays import Counts
from apmeter.base.output import refuse_overwriting, write_whole
from apmeter.errors import import_extra
from apmeter.options import PathLike
from apmeter.present.blocks import TextTable, show
from apmeter.present.confusion import NO_TRUE_NEGATIVES, ShownConfusion
from apmeter.present.error_kinds import COST_MEANING, ShownErrorKinds, kind_name
from apmeter.present.operating_points import exactly, score_notes
from apmeter.present.report.curve_data import curve_data
from apmeter.present.report.drawings import Draughtsman
from apmeter.present.report.thumbnails import PictureFolder
from apmeter.present.shown import overlap_of
from apmeter.present.summary import class_table, figure_table, headline
from apmeter.present.suspects import ShownMissingLabels, ShownWorstImages
from apmeter.present.tabular import sources

WORST_IMAGES, MISSING_LABELS = 12, 15
MOST_BYTES = 10_000_000
CURVE_POINTS = (1_200_000, 600_000, 300_000)
"""Tried in turn until the page fits."""


def write_report(
    lane: AtThreshold, path: PathLike, folder: PictureFolder | None, title: str | None, score: GivenScore
) -> None:
    jinja, plotly = (import_extra(name, "report", "The report") for name in ("jinja2", "plotly"))
    evaluation = lane.evaluation
    refuse_overwriting(path, sources(evaluation))
    truth, predictions = map(_file_name, sources(evaluation) or ["", ""])

    labels = np.flatnonzero((lane.truth_counts > 0) | (evaluation.scores.detection_counts > 0))
    data: dict[str, Any] = {}
    data["first"] = int(np.searchsorted(labels, find_class(evaluation, None))) if len(labels) else 0
    worst = ShownWorstImages.of(lane, WORST_IMAGES, score)
    context: dict[str, Any] = {
        "title": title or predictions or "Evaluation",
        "truth": truth,
        "evaluation": evaluation,
        "headline": headline(evaluation),
        "figures": [row for row in figure_table(evaluation).rows if show(row[1]) != "n/a"],
        "classes": _class_table(lane, labels),
        "measure": lane.protocol.shape.measure,
        "overlap": overlap_of(lane),
        "point": point_at(lane, worst.score),
        "score_notes": score_notes(worst.score),
        "worst": worst,
    }
    if evaluation.scene is not None:
        errors = ShownErrorKinds.of(lane)
        data["errors"] = _error_data(errors, labels)
        context |= {
            "errors": errors,
            "confusion": ShownConfusion.of(lane, worst.score),
            "missing": ShownMissingLabels.of(lane, MISSING_LABELS, worst.score),
            "gallery": _gallery(worst, folder),
        }

    environment = jinja.Environment(
        loader=jinja.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(show=show, exactly=exactly)
    library = files(plotly).joinpath("package_data", "plotly.min.js").read_text("utf-8")
    context |= {"plotly": library, "cost_meaning": COST_MEANING, "no_true_negatives": NO_TRUE_NEGATIVES}
    for points in CURVE_POINTS:
        packed = _packed(data | curve_data(lane, labels, points))
        page = environment.get_template("report.html").render(context, data=packed).encode(errors="replace")
        if len(page) < MOST_BYTES:
            break
    write_whole(path, page)


def _packed(data: dict[str, Any]) -> str:
    """As JSON, in which NaN is null, deflated and in Base64."""
    msgspec = import_extra("msgspec", "report", "The report")
    return base64.b64encode(zlib.compress(msgspec.json.encode(data), 2)).decode()


def _file_name(source: str) -> str:
    """Without the folders, which are nobody else's business. Data in memory has none."""
    return os.path.basename(os.path.abspath(source)) if source and os.path.exists(source) else ""


def _class_table(lane: AtThreshold, labels: Counts) -> TextTable:
    """The summary's table, which has the same classes, and each one's best F1."""
    table = class_table(lane.evaluation, None)
    best = [
        ScoreCounts.of_class(lane, label).best().f1 if lane.truth_counts[label] else math.nan
        for label in labels
    ]
    return TextTable(
        [*table.header, "Best F1"], [[*row, f1] for row, f1 in zip(table.rows, best, strict=True)]
    )


def _error_data(errors: ShownErrorKinds, labels: Counts) -> dict[str, Any]:
    gains = errors.mended_ap[labels, : len(SIX_KINDS)] - errors.mended_ap[labels, ErrorKind.NONE, None]
    return {
        "kinds": list(map(kind_name, SIX_KINDS)),
        "overall": [cost.cost for cost in errors.overall.values()][: len(SIX_KINDS)],
        "classes": gains.clip(0).round(4).tolist(),
    }


def _gallery(worst: ShownWorstImages, folder: PictureFolder | None) -> list[dict[str, Any]]:
    sizes, draughtsman = worst.lane.table.images.sizes, Draughtsman(worst)
    gallery = []
    for position, image in zip(worst.positions.tolist(), worst.images, strict=True):
        size = tuple(sizes[position].tolist()) if sizes is not None and sizes[position].min() > 0 else None
        picture = folder and folder.read(image.image, size)
        drawing = draughtsman.draw(position, size or (picture.size if picture else None))
        gallery.append(
            {"image": image, "picture": picture, "drawing": drawing, "lacks_picture": folder and not picture}
        )
    return gallery
