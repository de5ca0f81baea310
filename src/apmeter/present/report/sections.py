"""The page's figures and tables. Each says at which score and overlap it is."""

import os

import numpy as np

from apmeter.analysis.class_thresholds import ClassThresholds, Threshold
from apmeter.analysis.error_kinds import REPORTED_KINDS, SIX_KINDS, ErrorKind
from apmeter.analysis.examples.query import BACKGROUND
from apmeter.analysis.operating_points import OperatingPoint
from apmeter.base.arrays import Counts
from apmeter.base.phrases import counted
from apmeter.engine.evaluation import Evaluation
from apmeter.present.blocks import Cell, show
from apmeter.present.confusion import NO_TRUE_NEGATIVES, ShownConfusion
from apmeter.present.error_kinds import COST_MEANING, MEANINGS, kind_name
from apmeter.present.operating_points import score_notes
from apmeter.present.report.exhibit import Exhibit, Station
from apmeter.present.report.galleries import MISSING_LABEL, find
from apmeter.present.report.question import Answer, Question
from apmeter.present.report.wording import (
    LONGEST_MESSAGE,
    cut_note,
    link,
    name_text,
    page_table,
    score_text,
    setting,
)
from apmeter.present.shown import overlap_of
from apmeter.present.slices.by_attribute import SHARED_FALSE_POSITIVES
from apmeter.present.summary import class_table, figure_table, headline
from apmeter.present.suspects import ShownWorstImages
from apmeter.present.tabular import sources
from apmeter.present.truth_first.levels import level_table

MATRIX_CLASSES, MOST_SUSPECTS, MOST_NOTICES = 15, 12, 50
KINDS = {
    "FP": "False positives",
    "FN": "Missed objects",
    "TP": "True positives",
    "ignored": "Ignored",
    **{kind.name.lower(): f"Error: {kind.name.lower()}" for kind in SIX_KINDS},
    MISSING_LABEL: "Likely missing labels",
}
VERDICT_OF = {ErrorKind.FALSE_POSITIVES: "FP", ErrorKind.FALSE_NEGATIVES: "FN"}


def overview(exhibit: Exhibit, question: Question) -> Answer:
    """What depends on neither the score nor the overlap."""
    model, labels = exhibit.model(question), exhibit.labels(question)
    evaluation, protocol = model.evaluation, model.evaluation.protocol
    classes = class_table(evaluation, None)
    row_of = dict(zip(sorted(model.labels.tolist()), classes.rows, strict=True))
    levels = level_table(evaluation) if protocol.truth_first else None
    columns = 4 if levels else None  # The levels' table has the other figures.
    rows = [[link(row_of[label][0], class_=label), *row_of[label][1:columns]] for label in labels]
    scores, truth = evaluation.matches.score, file_name((sources(evaluation) or [""])[0])
    first = figure_table(evaluation).rows[0]
    return {
        "class_note": f"{classes.header[3]} is each class's part of {first[0]} ({first[2]}), at any score.",
        "headline": name_text(headline(evaluation), 300) + f". Truth: {truth}" * bool(truth),
        "figures": [list(map(show, row)) for row in figure_table(evaluation).rows if show(row[1]) != "n/a"],
        "notices": [
            [notice.code, name_text(_without_folders(notice.message, evaluation), LONGEST_MESSAGE)]
            for notice in evaluation.notices[:MOST_NOTICES]
        ],
        "signature": name_text(evaluation.signature, LONGEST_MESSAGE),
        "labels": labels,
        "classes": page_table(
            classes.header[:columns], rows, cut_note(len(rows), len(row_of), "classes with the most objects")
        ),
        "models": [name_text(each.name) for each in exhibit.models],
        "measure": protocol.shape.measure,
        "levels": levels and page_table(levels.header, levels.rows),
        "ious": [exhibit.iou] if levels else [round(threshold, 7) for threshold in protocol.thresholds],
        "iou": exhibit.iou,
        "score_range": [float(scores.min(initial=0.0)), float(scores.max(initial=1.0))],
        "slicings": [f"{level} by {name_text(name)}" for level, name in model.slicings],
        "kinds": KINDS,
        "has_shapes": evaluation.scene is not None,
        "lacks_pictures": not (model.pictures or protocol.shape.is_cuboid),
    }


def _without_folders(message: str, evaluation: Evaluation) -> str:
    folders = {os.path.dirname(source.rstrip(os.sep)) for source in sources(evaluation)}
    for folder in sorted(folders - {"", os.sep}, key=len, reverse=True):
        message = message.replace(folder + os.sep, "")
    return message


def file_name(source: str) -> str:
    """Without the folders, which are nobody else's business. Data in memory has none."""
    return name_text(os.path.basename(os.path.abspath(source))) if source and os.path.exists(source) else ""


def counts(exhibit: Exhibit, question: Question) -> Answer:
    station = exhibit.station(question)
    score = station.score(question)
    return counts_at(station, exhibit.labels(question), score, _class_counts(station, score))


def _class_counts(station: Station, score: Threshold) -> Counts:
    cuts = score.values() if isinstance(score, ClassThresholds) else [score] * len(station.tallies)
    by_class = [tally.counts(np.array(cut)) for tally, cut in zip(station.tallies, cuts, strict=True)]
    return np.array(by_class, np.int64).reshape(-1, 2)


def counts_at(station: Station, labels: list[int], score: Threshold, by_class: Counts) -> Answer:
    """From every class's true and false positives. `cuts` has the classes' own scores, if they have any."""
    lane, is_by_class = station.lane, isinstance(score, ClassThresholds)
    right, wrong = by_class.sum(axis=0).tolist()
    point = OperatingPoint.of(0.0, right, wrong, int(lane.truth_counts.sum()))
    return {
        "setting": setting(lane, score),
        "score": None if is_by_class else score,
        "cuts": list(score.values()) if isinstance(score, ClassThresholds) else None,
        "notes": name_text(" ".join(score_notes(score).split()), LONGEST_MESSAGE),
        "overall": {
            "Precision": show(point.precision),
            "Recall": show(point.recall),
            "F1": show(point.f1),
            **{
                kind: link(count, kind=kind)
                for kind, count in (("TP", point.tp), ("FP", point.fp), ("FN", point.fn))
            },
        },
        "tp": by_class[labels, 0].tolist(),
        "fp": by_class[labels, 1].tolist(),
    }


def errors(exhibit: Exhibit, question: Question) -> Answer:
    station = exhibit.station(question)
    found, score = station.errors, station.score(question)
    rows: list[list[Cell | Answer]] = []
    for kind, cost in zip(REPORTED_KINDS, found.overall.values(), strict=True):
        word = VERDICT_OF.get(kind, kind.name.lower())
        at_score = find(exhibit, question.but(kind=word), 0).total
        name = f"{kind_name(kind)}: {MEANINGS[kind]}"
        rows.append([name, cost.cost, link(cost.count, kind=word, all=1), link(at_score, kind=word)])
    kept = score_text(score)
    return {
        "title": found.title(),
        "table": page_table(("Error", "AP cost", "Count at any score", f"Count at {kept}"), rows),
        "note": f"{COST_MEANING} Like AP, it takes in every detection, however low its score.",
    }


def class_errors(exhibit: Exhibit, question: Question) -> Answer:
    """For each listed class, the count and the cost of each of the six kinds."""
    station = exhibit.station(question)
    per_class = list(station.errors.per_class.values())
    return {
        "setting": setting(station.lane, None),
        "kinds": [kind.name.lower() for kind in SIX_KINDS],
        "classes": [
            [[each.count, show(each.cost)] for each in list(per_class[label].values())[: len(SIX_KINDS)]]
            for label in exhibit.labels(question)
        ],
    }


def confusion(exhibit: Exhibit, question: Question) -> Answer:
    station = exhibit.station(question)
    found = ShownConfusion.of(station.paired_lane, station.score(question))
    labels = found.most_mixed_up(MATRIX_CLASSES)
    places, names = (
        [*labels.tolist(), BACKGROUND],
        [*(found.classes[label] for label in labels), "(background)"],
    )
    matrix = [
        [name, *(link(count, cell=f"{true},{said}") for said, count in zip(places, row, strict=True))]
        for name, true, row in zip(names, places, found.matrix_of(labels).tolist(), strict=True)
    ]
    mix_ups = [
        [link(f"{found.classes[true]} taken for {found.classes[said]}", cell=f"{true},{said}"), times]
        for true, said, times in found.mixed_up[: exhibit.most_rows].tolist()
    ]
    class_count = len(exhibit.model(question).labels)
    return {
        "title": f"Confusion at {setting(station.lane, found.score)}",
        "accuracy": found.accuracy_text(),
        "matrix": page_table(
            ["", *names], matrix, cut_note(len(labels), class_count, "most mixed-up classes")
        ),
        "mix_ups": page_table(
            ("Mix-up", "Times"), mix_ups, cut_note(len(mix_ups), len(found.mixed_up), "commonest")
        ),
        "note": NO_TRUE_NEGATIVES,
    }


def slices(exhibit: Exhibit, question: Question) -> Answer:
    model, station = exhibit.model(question), exhibit.station(question)
    by = question.place("by", len(model.slicings)) or 0
    level, attribute, parts = model.partition(by)
    figures = model.slice_figures(by)
    largest = sorted(range(len(parts)), key=lambda place: -figures[place][0])[: exhibit.most_rows]
    kinds = ("TP", "FP", "FN") if model.evaluation.scene is not None else ()
    rows: list[list[Cell | Answer]] = []
    for place in sorted(largest):
        where = f"{by},{place}"
        totals = [find(exhibit, question.but(slice=where, kind=kind), 0).total for kind in kinds]
        links = [link(total, slice=where, kind=kind) for total, kind in zip(totals, kinds, strict=True)]
        rows.append([link(parts[place].name, slice=where), *figures[place], *links])
    name, _, meaning = figure_table(model.evaluation).rows[0]
    notes = [f"{name} is the {meaning}."]
    if attribute.meaning:
        notes.insert(0, f"{attribute.name.capitalize()}: {attribute.meaning}.")
    if kinds:
        notes.append(f"TP, FP and FN are at {setting(station.lane, station.score(question))}.")
    if level == "objects":
        notes.append("FP counts the detections whose partner is in the slice.")
        notes.append(SHARED_FALSE_POSITIVES * (attribute.of_detections is None))
    header = (attribute.name, "Objects", str(name), *kinds)
    return {
        "table": page_table(header, rows, cut_note(len(rows), len(parts), "slices with the most objects")),
        "note": name_text(" ".join(notes), LONGEST_MESSAGE),
    }


def missing_labels(exhibit: Exhibit, question: Question) -> Answer:
    station = exhibit.station(question)
    page = find(exhibit, question.but(kind=MISSING_LABEL), MOST_SUSPECTS)
    rows = [
        [
            link(each.image_name, kind=MISSING_LABEL, image=each.image, focus=f"d{each.row}"),
            each.class_name,
            each.score,
        ]
        for each in page.examples
    ]
    return {
        "title": f"Labels that may be missing, at {setting(station.lane, station.score(question))}",
        "total": link(page.total and counted(page.total, "false positive"), kind=MISSING_LABEL),
        "table": page_table(("Image", "Class", "Score"), rows, cut_note(len(rows), page.total, "surest")),
    }


def worst_images(exhibit: Exhibit, question: Question) -> Answer:
    station = exhibit.station(question)
    worst = ShownWorstImages.of(station.lane, MOST_SUSPECTS, station.score(question))
    rows = [
        [link(each.image, image=position), each.tp, each.fp, each.fn]
        for position, each in zip(worst.positions.tolist(), worst.images, strict=True)
    ]
    return {"title": worst.title().replace(">=", "≥"), "table": page_table(worst.table().header, rows)}


def rivals(exhibit: Exhibit, question: Question) -> Answer:
    """Each model beside the one that is shown."""
    own = question.place("model", len(exhibit.models)) or 0
    rows = []
    for place, model in enumerate(exhibit.models):
        station = exhibit.station(question.but(model=place))
        differences = [
            link(
                find(exhibit, question.but(model=loser, against=finder), 0).total, model=loser, against=finder
            )
            for finder, loser in ((place, own), (own, place))
            if place != own
        ]
        kept = score_text(station.score(question))
        rows.append([link(model.name, model=place), model.evaluation.map, kept, *(differences or ["", ""])])
    shown = exhibit.models[own]
    header = ("Model", next(iter(shown.evaluation.metrics)), "At", "Found only by it", "Lost only by it")
    overlap = overlap_of(exhibit.station(question).lane)
    return {
        "title": f"Objects found and lost at {overlap}, against {name_text(shown.name)}",
        "table": page_table(header, rows),
    }
