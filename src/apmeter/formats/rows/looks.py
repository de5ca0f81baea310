"""The roles of a row's fields, as far as what they hold shows them."""

import re
from dataclasses import replace
from typing import NamedTuple

from apmeter.data.columns import Objects
from apmeter.errors import Notice
from apmeter.formats.request import Request
from apmeter.formats.rows.forms import chosen_layout
from apmeter.formats.rows.layouts import PICTURE, RowLayout
from apmeter.formats.rows.samples import has_no_header, is_number, rows_with_boxes
from apmeter.formats.table.chosen_columns import ChosenColumns
from apmeter.parsing.text.fields import UNUSED, FieldRows

FEW_ROWS = 5
MOST_CLASSES = 100
ROLES = {"i": "image", "c": "class", "s": "score", "1": "score", "b": "box", ":": UNUSED}
"""A column holds pictures' names (i), words (c), fractions (s), nothing but 1 (1), a caption such as `label:`
(:), small whole numbers (k) or other numbers (n). Four numbers together are a box (b)."""


class Looks(NamedTuple):
    roles: tuple[str, ...]
    is_certain: bool
    """Whether each field's kind leaves it only one role."""
    has_ones: bool


def looks_of(head: bytes) -> Looks | None:
    rows = [row for row in rows_with_boxes(head) if any(map(is_number, row))]
    # A class of several words makes its row longer.
    width = min(map(len, rows), default=0)
    shortest = [row for row in rows if len(row) == width]
    if len(shortest) < FEW_ROWS:
        return None
    kinds = _with_box("".join(map(_kind, zip(*shortest, strict=True))))
    if "b" not in kinds or "n" in kinds or "?" in kinds:
        return None
    # A whole number may be a track's id, and a word may be an image's name.
    is_certain = "i" in kinds if "c" in kinds else "1" not in kinds and len(shortest) == len(rows)
    is_certain &= "k" not in kinds and has_no_header(head)
    if "i" not in kinds and kinds[0] in "ck" and re.search("[ck]", kinds[1:]):
        kinds = "i" + kinds[1:]
    roles = tuple(ROLES[kind] for kind in kinds.replace("k", "c"))
    named = [role for role in roles if role != UNUSED]
    return Looks(roles, is_certain, "1" in kinds) if len(set(named)) == len(named) else None


def _kind(cells: tuple[str, ...]) -> str:
    numbers = [float(cell) for cell in cells if is_number(cell)]
    if not numbers:
        if len(set(cells)) == 1 and cells[0].endswith((":", "=")):
            return ":"
        return "i" if all(re.fullmatch(PICTURE, cell) for cell in cells) else "c"
    if len(numbers) < len(cells):
        return "?"
    low, high = min(numbers), max(numbers)
    if all(number.is_integer() for number in numbers):
        return "1" if low == high == 1 else "k" if low >= 0 and high < MOST_CLASSES else "n"
    return "s" if low >= 0 and high <= 1 else "n"


def _with_box(kinds: str) -> str:
    """Four numbers that stand apart from any others, or else four that are larger."""
    box = re.search("(?<![kn])[kn]{4}(?![kn])", kinds) or re.search("(?<!n)n{4}(?!n)|(?<!s)s{4}(?!s)", kinds)
    return f"{kinds[: box.start()]}b{kinds[box.end() :]}" if box else kinds


def layout_by(looks: Looks, request: Request) -> RowLayout:
    order = ",".join(looks.roles)
    advice = f"To say otherwise, pass {request.flag('columns')}"

    def finish(objects: Objects, rows: FieldRows, request: Request) -> Objects:
        if looks.has_ones and request.is_truth:
            fault = f"the field that is 1 in the first lines may be a flag or a score. {advice}"
            rows.refuse((rows.numbers["score"] != 1) & ~rows.is_heading, fault)
            objects = replace(objects, score=None)
        message = (
            f"{objects.source} has no header. By what its fields hold, it was read as {order}. {advice}."
        )
        return replace(objects, notices=(*objects.notices, Notice("columns-inferred", message)))

    layout = chosen_layout(ChosenColumns(request.own("columns"), {}, looks.roles), None)
    return layout._replace(finish=finish, advice=f"That is what the first lines hold. {advice}")
