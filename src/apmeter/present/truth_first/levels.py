"""The table that papers quote: a row for each class and overlap, and a column for each level."""

from math import isnan, nan

from apmeter.base.geometries import GEOMETRIES
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.figures import NamedFigure, named_figures
from apmeter.engine.truth_first.classes import NOT_SCORED, ClassRoles
from apmeter.present.blocks import Cell, TextTable, printable, show
from apmeter.protocols.descriptions import MEASURES
from apmeter.protocols.kitti import LEVELS
from apmeter.protocols.rules import Protocol

MEAN = "(mean)"


def level_table(evaluation: Evaluation) -> TextTable:
    """Without the rows that have no figure. A figure's name is its row's overlap and its column's level."""
    protocol, grid = evaluation.protocol, dict[str, dict[str, NamedFigure]]()
    for named in named_figures(protocol):
        overlap, _, level = named.name.partition("_")
        grid.setdefault(overlap, {})[level or "value"] = named
    present = dict.fromkeys(level for row in grid.values() for level in row)
    levels = [level for level in dict.fromkeys([*LEVELS, *present]) if level in present]
    places = ClassRoles.of(evaluation.classes, protocol).own.tolist()
    scored = sorted(
        (
            (place, result)
            for place, result in zip(places, evaluation.per_class.values(), strict=True)
            if place != NOT_SCORED
        ),
        key=lambda each: each[0],
    )

    def rows_of(name: str, figures: dict[str, float], place: int | None) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        for overlap, row in grid.items():
            values = [figures.get(row[level].name, nan) if level in row else nan for level in levels]
            thresholds = protocol.thresholds_by_class(protocol.bands[next(iter(row.values())).band].iou_type)
            above = None if place is None else f"{list(thresholds.values())[place]:g}"
            if not all(map(isnan, values)):
                rows.append([name, overlap, above, *values])
        return rows

    by_class = [rows for place, result in scored if (rows := rows_of(result.name, result.metrics, place))]
    by_class += [rows_of(MEAN, evaluation.metrics, None)] * (len(by_class) > 1)
    header = ("Class", "Overlap", "Above", *map(str.capitalize, levels))
    return TextTable(header, [row for rows in by_class for row in rows], name="levels")


def level_blocks(evaluation: Evaluation) -> list[str | TextTable]:
    first = next(named_figures(evaluation.protocol))
    headline = f"Headline: {first.name} = {show(evaluation.map)} ({meaning(first, evaluation.protocol)})"
    return [level_table(evaluation), printable(headline)]


def meaning(named: NamedFigure, protocol: Protocol) -> str:
    shape = GEOMETRIES[protocol.bands[named.band].iou_type or protocol.iou_type]
    overlap = "IoU in the image" if shape.is_box else shape.measure
    return (
        f"mean {MEASURES[named.figure.measure]} by {overlap}, {protocol.integration.name.replace('-', ' ')}"
    )
