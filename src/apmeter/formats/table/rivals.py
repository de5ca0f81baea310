"""Columns that say something else than the ones that were read: a second score or class, or an angle."""

from collections.abc import Iterator, Sequence

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.phrases import examples, quoted
from apmeter.errors import InputError
from apmeter.formats.box_format import looks_normalised
from apmeter.formats.request import Request
from apmeter.formats.table.cells import Cells
from apmeter.formats.table.meanings import Meaning, plain
from apmeter.formats.table.others import Other, differing, unexplained
from apmeter.formats.table.roles import (
    COORDINATE_ROLES,
    CORNERS,
    FLAG_ROLES,
    KEY_ROLES,
    BoxColumns,
    role_spelled,
)
from apmeter.formats.table.sources import InputTable
from apmeter.parsing.keys import factorise


def disagreements(
    table: InputTable, others: Sequence[Other], box: BoxColumns, image: Indices, request: Request
) -> Iterator[str]:
    used = {*KEY_ROLES, *(FLAG_ROLES if request.is_truth else ["score"])}
    used |= set() if box is CORNERS else set(box.roles) & set(COORDINATE_ROLES)
    for other in unexplained(others, request):
        role = role_spelled(other.name)
        if role in used and role in table.columns and (bad := _at_odds(table, role, other, image)).any():
            yield (
                f"{table.where(int(bad.argmax()))}: the columns {quoted(table.name(role))} and "
                f"{quoted(other.name)} could both be the {role.replace('_', ' ')}, and they disagree. "
                f"Remove one, or name the one that is meant with {request.flag('columns')}."
            )
    spare = [table.name(role) for role in COORDINATE_ROLES if role in table.columns and role not in box.roles]
    spare += [table.name("box")] * ("box" in table.columns)
    if spare and "width" in box.roles and np.bincount(image, minlength=1).max() > 1:
        sides = [factorise(table.columns[role])[1] for role in ("width", "height")]
        if not any(differing(image, side).any() for side in sides) and not _are_told_apart(table):
            yield (
                f"{table.source} has the same width and height for all boxes of an image, so they may be the "
                f"image's, and {examples(spare, 6)} may belong to the box. Name the box's columns "
                "xmin, ymin, xmax, ymax, or the image's image_width and image_height."
            )


def _are_told_apart(table: InputTable) -> bool:
    return "image_width" in table.columns or plain(table.name("width")) != "width"


def _at_odds(table: InputTable, role: str, other: Other, image: Indices) -> Flags:
    if role in ("image", "image_id"):
        return differing(image, other.position)
    if role in KEY_ROLES:
        # A coarser column, or the same classes by number, adds nothing. The same names on other rows do.
        values, position = factorise(table.columns[role])
        bad = differing(position, other.position) & (np.array(other.values, object) != "")[other.position]
        if set(other.filled) == set(values) - {""}:
            bad |= np.array(values, object)[position] != np.array(other.values, object)[other.position]
        return np.asarray(bad)
    ours = Cells(table).numbers(role)
    try:
        theirs = Cells(InputTable(table.source, [], {role: other.values})).numbers(role)[other.position]
    except InputError:  # Words, such as "high".
        return np.zeros(len(ours), bool)
    if role in FLAG_ROLES:
        return np.asarray(((ours > 0) != (theirs > 0)) & ~np.isnan(theirs))
    if role == "score":  # One may be rounded, or in percent.
        return np.asarray((np.abs(ours - theirs) > 0.0051) & (np.abs(ours * 100 - theirs) > 0.51))
    in_fractions = _are_fractions(ours)
    return np.asarray(
        (np.abs(ours - theirs) > (0.002 if in_fractions else 1)) & (in_fractions == _are_fractions(theirs))
    )


def _are_fractions(numbers: Floats) -> bool:
    return looks_normalised(np.nan_to_num(numbers))


def flags_as_scores(table: InputTable, request: Request) -> Iterator[str]:
    """The truth's scores are not used, but MOT's `conf` is a flag."""
    if not request.is_truth or "score" not in table.columns or "ignore" in table.columns:
        return
    if set(np.unique(Cells(table).numbers("score")).tolist()) == {0, 1}:
        yield (
            f"The column {quoted(table.name('score'))} of {table.source} holds only 0 and 1. In MOT's truth, "
            f"0 marks a box that doesn't count: for such a file pass {request.flag('format', 'mot')}."
        )


def angles(table: InputTable, others: Sequence[Other], request: Request) -> Iterator[str]:
    """For upright boxes. Where oriented ones are compared, any unexplained numbers could be the angle."""
    is_oriented = request.wants("corners")
    is_colour = {"r", "g", "b"} <= set(map(plain, table.header))
    explained = {other.name for other in others} - {other.name for other in unexplained(others, request)}
    for other in others if is_oriented or request.shape.is_box else ():
        if other.meaning is Meaning.ANGLE and not (is_colour and plain(other.name) == "r"):
            is_suspect = is_oriented or other.name not in explained
        else:
            is_unknown = other.meaning is Meaning.UNKNOWN and not role_spelled(other.name)
            is_suspect = is_oriented and is_unknown and other.name not in explained and len(other.filled) > 1
        if is_suspect and (numbers := other.numbers()) is not None and np.nan_to_num(numbers).any():
            yield (
                f"{table.source} may turn its boxes by {other}, whose unit and direction differ from tool to "
                "tool. Give the corners, as x1, y1 ... x4, y4, or remove the column if it is not that."
            )
