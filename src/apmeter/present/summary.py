"""An evaluation's summary: for a terminal, a notebook and JSON."""

import textwrap
from collections.abc import Iterable
from dataclasses import replace
from math import isnan, nan
from typing import Any

from apmeter.base.phrases import counted
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.figures import NamedFigure, named_figures
from apmeter.errors import Notice
from apmeter.present.blocks import Cell, TextTable, blocks_html, json_ready, printable
from apmeter.protocols.descriptions import FREQUENCIES, MEASURES, OVER_CLASSES, overlap_words, range_words
from apmeter.protocols.rules import Figure, Protocol
from apmeter.protocols.signature import spell

FORMAT_VERSION = 1
MOST_CLASSES_SHOWN = 200
ALL_CLASSES = "(all classes)"


def headline(evaluation: Evaluation) -> str:
    """The protocol, and how much was scored."""
    protocol, scores = evaluation.protocol, evaluation.scores
    amounts = (
        counted(evaluation.image_count, "image"),
        counted(int((scores.truth_counts[:, 0] > 0).sum()), "class"),
        counted(int(scores.truth_counts[:, 0].sum()), "object") + " to find",
        counted(int(scores.detection_counts.sum()), "detection"),
    )
    return printable(f"Protocol {protocol.name}, {protocol.shape.noun}: {', '.join(amounts)}")


def figure_table(evaluation: Evaluation) -> TextTable:
    protocol = evaluation.protocol
    rows = [
        (named.name, evaluation.metrics[named.name], _meaning(named, protocol))
        for named in named_figures(protocol)
    ]
    return TextTable(("Figure", "Value", "Meaning"), rows)


def _meaning(named: NamedFigure, protocol: Protocol) -> str:
    if protocol.truth_first:
        from apmeter.present.truth_first.levels import meaning

        return meaning(named, protocol)
    figure = named.figure
    thresholds = protocol.thresholds if figure.threshold is None else (figure.threshold,)
    overlap = overlap_words(protocol, spell("thresholds", thresholds))
    average = (
        "" if figure.lower_is_better and figure.over_classes == "mean" else OVER_CLASSES[figure.over_classes]
    )
    parts = [f"{average} {MEASURES[figure.measure]} at {overlap}".lstrip()]
    if figure.measure == "ap" and not protocol.is_ranked:
        return "undefined without scores"
    band = protocol.bands[named.band]
    if protocol.small_object_margin:
        parts.append("lower for small objects")
    if named.band and not figure.band:
        parts.append(f"{band.name} objects")
    elif band.low > 0:
        parts.append(f"area from {band.low:g}")
    parts += map(range_words, band.where or band.detections)
    if figure.frequency:
        parts.append(FREQUENCIES.get(figure.frequency, figure.frequency) + " classes")
    if figure.each_cap and protocol.max_dets:
        parts.append(
            f"{'first' if protocol.cap_in_file_order else 'top'} {protocol.max_dets[named.cap]} per "
            f"image{' and class' * (protocol.cap_per == 'class')}"
        )
    if figure.lower_is_better:
        parts.append("lower is better")
    elif figure == protocol.figures[0] and not named.band:
        parts.append(protocol.integration.name.replace("-", " "))
    return ", ".join(parts)


def class_table(evaluation: Evaluation, most: int | None = MOST_CLASSES_SHOWN) -> TextTable:
    """Classes with any truth or detection. Past `most`, those with the most truth."""
    results = [
        result for result in evaluation.per_class.values() if result.truth_count or result.detection_count
    ]
    if most is not None and len(results) > most:
        shown = {result.name for result in sorted(results, key=lambda result: -result.truth_count)[:most]}
        results = [result for result in results if result.name in shown]
    protocol = evaluation.protocol
    _, *rest = named_figures(protocol)
    extra = [
        named.name
        for named in rest
        if results and named.name in results[0].metrics and not isnan(evaluation.metrics[named.name])
        if _is_shown_by_class(named.figure, protocol)
    ]
    rows: list[list[Cell]] = []
    for result in results:
        figures = [result.ap, *(result.metrics[name] for name in extra), result.recall]
        rows.append([result.name, result.truth_count, result.detection_count, *figures])
    last = "AR" if protocol.is_ranked else "recall"
    return TextTable(("Class", "Objects", "Detections", class_figure(protocol), *extra, last), rows)


def class_figure(protocol: Protocol) -> str:
    """What to call a class's share of the headline figure."""
    first = next(named_figures(protocol))
    has_settings = any(figure.band and figure.measure == "ap" for figure in protocol.figures)
    return "AP" if first.figure.measure == "ap" and not has_settings else first.name


def _is_shown_by_class(figure: Figure, protocol: Protocol) -> bool:
    """Recall has the last column, and size bands would make the table too wide."""
    if figure.measure == "recall" or "{band}" in figure.name:
        return False
    return figure.measure != "ap" or bool(figure.band or (figure.threshold and len(protocol.thresholds) > 1))


def summary_tables(evaluation: Evaluation) -> list[TextTable]:
    """Every class, with a last row for all of them; and the figures."""
    if evaluation.protocol.truth_first:
        from apmeter.present.truth_first.levels import level_table

        return [level_table(evaluation), class_table(evaluation, None), figure_table(evaluation)]
    classes, scores = class_table(evaluation, None), evaluation.scores
    recalls = [result.recall for result in evaluation.per_class.values() if not isnan(result.recall)]
    own = [  # The protocol may weigh the classes.
        named.name
        for named in named_figures(evaluation.protocol)
        if (named.figure.measure, named.figure.threshold, named.band) == ("recall", None, 0)
    ]
    total: list[Cell] = [
        ALL_CLASSES,
        int(scores.truth_counts[:, 0].sum()),
        int(scores.detection_counts.sum()),
        evaluation.map,
        *(evaluation.metrics[name] for name in classes.header[4:-1]),
        evaluation.metrics[own[-1]] if own else sum(recalls) / (len(recalls) or nan),
    ]
    return [replace(classes, total=total), figure_table(evaluation)]


def notice_lines(notices: Iterable[Notice], heading: str = "Notice") -> str:
    return "\n".join(
        textwrap.fill(
            printable(f"{heading} [{notice.code}]: {notice.message}"),
            100,
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        for notice in notices
    )


def _class_blocks(evaluation: Evaluation, most: int | None) -> list[str | TextTable]:
    if evaluation.protocol.truth_first:  # Its table of figures goes by class.
        return []
    classes, scores = class_table(evaluation, most), evaluation.scores
    cut = int(((scores.truth_counts[:, 0] > 0) | (scores.detection_counts > 0)).sum()) - len(classes.rows)
    rest = f"... and {counted(cut, 'rarer class')}: see --all-classes, --json or per_class."
    return [classes, rest] if cut else [classes]


def _figure_blocks(evaluation: Evaluation) -> list[str | TextTable]:
    joined = evaluation.scene.joined if evaluation.scene else ""
    figures: list[str | TextTable] = [figure_table(evaluation)]
    if evaluation.protocol.truth_first:
        from apmeter.present.truth_first.levels import level_blocks

        figures = level_blocks(evaluation)
    return [
        headline(evaluation) + (f"\nJoined {joined}" if joined else ""),
        *figures,
        notice_lines(evaluation.notices),
        printable(f"Signature: {evaluation.signature}"),
    ]


def summary_blocks(
    evaluation: Evaluation, most_classes: int | None = MOST_CLASSES_SHOWN
) -> list[str | TextTable]:
    """The figures come last, where a long class table can't push them off the screen."""
    return [*_class_blocks(evaluation, most_classes), *_figure_blocks(evaluation)]


def summary_html(evaluation: Evaluation) -> str:
    classes = blocks_html(_class_blocks(evaluation, MOST_CLASSES_SHOWN))
    folded = classes and f"<details><summary>Classes</summary>{classes}</details>"
    return blocks_html(_figure_blocks(evaluation)) + folded


def summary_dict(evaluation: Evaluation) -> dict[str, Any]:
    """What `--json` writes. An undefined figure is None."""
    summary: dict[str, Any] = json_ready(
        {
            "format_version": FORMAT_VERSION,
            "protocol": evaluation.protocol.name,
            "iou_type": evaluation.protocol.iou_type,
            "map": evaluation.map,
            "metrics": evaluation.metrics,
            "per_class": {
                name: {key: value for key, value in vars(result).items() if key != "name"}
                for name, result in evaluation.per_class.items()
            },
            "joined": evaluation.scene.joined if evaluation.scene else None,
            "notices": [notice.to_dict() for notice in evaluation.notices],
            "signature": evaluation.signature,
        }
    )
    return summary
