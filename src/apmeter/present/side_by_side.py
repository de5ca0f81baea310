"""Several protocols' figures for the same predictions, in one table."""

from collections.abc import Mapping
from math import nan
from typing import Any

from apmeter.base.phrases import counted
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import Notice
from apmeter.present.blocks import Cell, TextTable, printable
from apmeter.present.summary import MOST_CLASSES_SHOWN, figure_table, notice_lines, summary_dict


def side_by_side_blocks(
    results: Mapping[str, Evaluation], most_classes: int | None = MOST_CLASSES_SHOWN
) -> list[str | TextTable]:
    """As in one protocol's summary, the figures come after the classes."""
    first = next(iter(results.values()))
    detections = counted(int(first.scores.detection_counts.sum()), "detection")
    return [
        *_class_blocks(results, most_classes),
        f"{counted(first.image_count, 'image')}, {detections}",
        _figure_table(results, repeat_names=False),
        notice_lines(_notices(results)),
        "For why two of them differ, run apmeter reconcile with --from and --to." * (len(results) > 1),
        "\n".join(printable(f"Signature: {result.signature}") for result in results.values()),
    ]


def side_by_side_tables(results: Mapping[str, Evaluation]) -> list[TextTable]:
    classes = [block for block in _class_blocks(results, None) if isinstance(block, TextTable)]
    return [_figure_table(results, repeat_names=True), *classes]


def _figure_table(results: Mapping[str, Evaluation], *, repeat_names: bool) -> TextTable:
    rows: list[list[Cell]] = [
        [name if repeat_names or place == 0 else None, *row]
        for name, result in results.items()
        for place, row in enumerate(figure_table(result).rows)
    ]
    return TextTable(("Protocol", "Figure", "Value", "Meaning"), rows, name="figure")


def _class_blocks(results: Mapping[str, Evaluation], most: int | None) -> list[str | TextTable]:
    """Each class's AP under each protocol. Past `most` classes, those with the most truth."""
    objects: dict[str, int] = {}
    for result in results.values():
        for name, found in result.per_class.items():
            if found.truth_count or found.detection_count:
                objects[name] = max(objects.get(name, 0), found.truth_count)
    shown = set(sorted(objects, key=objects.__getitem__, reverse=True)[:most])
    columns = [{name: found.ap for name, found in result.per_class.items()} for result in results.values()]
    rows: list[list[Cell]] = [
        [name, *(column.get(name, nan) for column in columns)] for name in objects if name in shown
    ]
    cut = len(objects) - len(shown)
    return [
        TextTable(("Class", *results), rows),
        f"... and {counted(cut, 'rarer class')}: see --all-classes or --json." * (cut > 0),
    ]


def _notices(results: Mapping[str, Evaluation]) -> list[Notice]:
    """Each notice once, with the protocols that it concerns unless that is all of them."""
    concerns: dict[Notice, list[str]] = {}
    for name, result in results.items():
        for notice in result.notices:
            concerns.setdefault(notice, []).append(name)
    return [
        notice
        if len(names) == len(results)
        else Notice(notice.code, f"({', '.join(names)}) {notice.message}")
        for notice, names in concerns.items()
    ]


def side_by_side_dict(results: Mapping[str, Evaluation]) -> dict[str, Any]:
    """What `--json` writes: each protocol's own JSON, by name."""
    return {"protocols": {name: summary_dict(result) for name, result in results.items()}}
