"""What a table lacks: the columns that it has instead, and the option that names them if they plainly fit."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from apmeter.base.phrases import examples, quoted
from apmeter.errors import InputError
from apmeter.formats.request import Request
from apmeter.formats.table.meanings import Meaning, meaning_of, plain
from apmeter.formats.table.roles import BOX_ROLES, OTHER, UNUSED, find_box, places_named, role_spelled
from apmeter.formats.table.sources import InputTable
from apmeter.parsing.keys import Keys
from apmeter.spelling import option, passing

MOST_LISTED = 30
SHORT_NAMES = {"left": "x1", "top": "y1", "right": "x2", "bottom": "y2", "centre_x": "cx", "centre_y": "cy"}
SCORE_WORD = re.compile("conf(?!ig)|score|prob|objectness|certainty")
OF_MANY = re.compile(r"(?i)(?<![a-z])(max|min|mean|avg|num|n|iou|gt|true|parent|super)(?![a-z])")
"""max_conf is no detection's score, and true_class no prediction's class."""


def refuse_unknown_names(
    header: list[Any], source: str, request: Request, settled: Sequence[str] = ()
) -> None:
    """An option for both sides may name a score that only the predictions have."""
    if not (chosen := request.columns):
        return
    is_shared = chosen.option_name == "columns"
    for role, name in chosen.by_name.items():
        found = [header[place] for place in places_named(name, header)]
        is_optional = role == "score" and is_shared and request.is_truth
        if name == UNUSED or len(found) == 1 or is_optional or role in settled:
            continue
        fault = f"has {f'several ({examples(found)})' if found else 'no such column'}"
        other = f" For one side alone, use {option('pred_columns' if request.is_truth else 'truth_columns')}."
        raise InputError(
            f"{chosen.flag} names {quoted(name)}, and {source} {fault}. "
            f"It has {examples(header, MOST_LISTED)}.{other * is_shared}",
            "missing-column",
        )


def refuse_lacking(table: InputTable, request: Request) -> None:
    """An image and a box are needed. So is the score, if a column looks like one."""
    fits = plain_fits(table, request)
    has = f"It has {examples(table.header, MOST_LISTED)}."
    if find_box(table.columns) is None or not table.columns.keys() & {"image", "image_id"}:
        roles = table.columns.keys() | fits.keys()
        is_whole = find_box(dict.fromkeys(roles)) is not None and bool(roles & {"image", "image_id"})
        options = with_columns(fits, request) if is_whole else {}
        example = with_columns({"image": "NAME", "class": "NAME"}, request)
        as_one = f" If all its rows are of one image, pass {request.flag('columns', 'image=file')}."
        raise InputError(
            f"{table.source} needs a header that names the image (image, filename or image_id), "
            "the class, and the box (xmin, ymin, xmax, ymax; x, y, w, h; cx, cy, w, h; or bbox). "
            f"{has} Say which is which with {passing(options or example)}."
            f"{as_one if find_box(table.columns) and not options else ''}",
            "missing-column",
            options,
        )
    if not request.is_truth and "score" not in table.columns and "score" not in request.named_columns:
        others = {role: column for role, column in table.columns.items() if role.startswith(OTHER)}
        likely = [table.name(role) for role, column in others.items() if _may_be_scores(role, column)]
        if likely:
            options = with_columns(fits, request) if "score" in fits else {}
            raise InputError(
                f"{table.source} has no score column by a known name, but {examples(likely)} may be one. "
                f"{has} Pass {passing(options or with_columns({'score': 'NAME'}, request))}, "
                f"or score={UNUSED} in that option if there are no scores.",
                "missing-column",
                options,
            )


def _may_be_scores(role: str, column: Any) -> bool:
    name = role.removeprefix(OTHER)
    if meaning_of(name) is not Meaning.UNKNOWN or role_spelled(name):
        return False
    cells = (column.values if isinstance(column, Keys) else column)[:100]
    try:
        numbers = np.array(
            [str(cell).replace(",", ".").rstrip("%") or "nan" for cell in cells if cell is not None], float
        )
    except ValueError:
        return False
    numbers = numbers[~np.isnan(numbers)]
    are_fractions = ((numbers >= 0) & (numbers <= 1)).all() and (numbers % 1 > 0).any()
    return bool(are_fractions or (len(numbers) and SCORE_WORD.search(plain(name))))


def plain_fits(table: InputTable, request: Request) -> dict[str, str]:
    """For each role that is lacking, the only column whose name ends in it, as det_confidence does."""
    used = {table.name(role) for role in table.columns if not role.startswith(OTHER)}
    held = {role.removesuffix("_id") for role in (*table.columns, *request.named_columns)}
    lacking = {"image", "class", *(() if request.is_truth else ["score"])} - held
    lacking |= set() if find_box(table.columns) else BOX_ROLES - held
    fitting: dict[str, list[str]] = {}
    for name in map(str, table.header):
        words = re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*", name)
        role = role_spelled("".join(words[-2:])) or role_spelled("".join(words[-1:])) or ""
        is_of_many = role not in BOX_ROLES and OF_MANY.search(name)
        if name not in used and role.removesuffix("_id") in lacking and not is_of_many:
            fitting.setdefault(role.removesuffix("_id"), []).append(name)
    return {role: names[0] for role, names in fitting.items() if len(names) == 1}


def class_offer(table: InputTable, request: Request) -> dict[str, Any]:
    """The option that names the class column, if that is lacking and one plainly fits."""
    fits = plain_fits(table, request)
    return with_columns(fits, request) if "class" in fits else {}


def with_columns(more: Mapping[str, str], request: Request) -> dict[str, Any]:
    """This side's option, with these names beside those that it has."""
    names = {**request.named_columns, **more}
    return {
        request.own("columns"): ",".join(f"{SHORT_NAMES.get(role, role)}={names[role]}" for role in names)
    }
