"""Which layout a file's rows have, and what is said when they have none."""

import os
import re
from itertools import islice

from apmeter.base.phrases import examples
from apmeter.errors import InputError
from apmeter.formats.locate.glance import Glance
from apmeter.formats.request import Request
from apmeter.formats.rows.forms import chosen_forms
from apmeter.formats.rows.layouts import PICTURE, TOOLS
from apmeter.formats.rows.passages import below_titles
from apmeter.formats.rows.samples import BOX_NUMBERS, is_number, rows_with_boxes
from apmeter.formats.table.chosen_columns import ChosenColumns
from apmeter.parsing.files import is_folder
from apmeter.spelling import passing

FEW_ROWS = 5
OTHERS_TRIED = {
    "yolo": "class cx cy w h [score]",
    "text": "class [score] box [difficult]",
    "voc-results": "image score x1 y1 x2 y2",
    "imagenet": "image_index class_index score x1 y1 x2 y2",
}


def has_layout(glance: Glance, tool: str) -> bool:
    # Ultralytics' copy of VisDrone keeps the original files beside the labels that it trains on.
    return TOOLS[tool].fits(glance.head) and not (
        glance.is_folder and is_folder(os.path.join(str(glance.source), "labels"))
    )


def keeps_boxes_together(name: str | None) -> bool:
    return name in TOOLS and TOOLS[name].cut is not below_titles


def has_their_width(glance: Glance, chosen: ChosenColumns) -> bool:
    widths = {len(form.split()) for form in chosen_forms(chosen)}
    return any(len(row) in widths for row in rows_with_boxes(glance.head))


def no_layout(glance: Glance, request: Request) -> InputError:
    lines = (line.strip().decode(errors="replace") for line in glance.head.splitlines() if line.strip())
    roles = _plain_roles(rows_with_boxes(glance.head))
    options = {request.own("columns"): ",".join(roles)} if roles else {}
    example = request.flag("columns", "image,x1,y1,x2,y2,class,score")
    remedy = f"Give its fields in order, with - for any to leave out, as in {example}."
    tools = {name: tool.forms_for(request)[0].replace("| ", "") for name, tool in TOOLS.items()}
    tried = "; ".join(f"{name} `{form}`" for name, form in (OTHERS_TRIED | tools).items())
    return InputError(
        f"{glance.source} has no header, and fits no known layout. "
        f"{'A file there' if glance.is_folder else 'It'} begins with {examples(islice(lines, 3))}. "
        f"{f'To read it as it looks, pass {passing(options)}.' if options else remedy} "
        f"Each box's fields were tried as: {tried}.",
        "unknown-format",
        options,
    )


def _plain_roles(rows: list[list[str]]) -> list[str] | None:
    """The roles, if each field's kind leaves it only one: a picture, a word, a fraction, or pixels."""
    if len(rows) < FEW_ROWS or len(set(map(len, rows))) != 1:
        return None
    kinds = "".join(map(_kind, zip(*rows, strict=True)))
    letters = kinds.replace("n" * BOX_NUMBERS, "b", 1)
    if "b" not in letters or len(set(letters)) < len(letters) or set(letters) - set("bics"):
        return None
    # A lone word may be an image's name.
    if "c" in letters and "i" not in letters:
        return None
    return [{"b": "box", "i": "image", "c": "class", "s": "score"}[letter] for letter in letters]


def _kind(cells: tuple[str, ...]) -> str:
    numbers = [float(cell) for cell in cells if is_number(cell)]
    if not numbers:
        return "i" if all(re.fullmatch(PICTURE, cell) for cell in cells) else "c"
    if len(numbers) < len(cells):
        return "?"
    return "n" if max(numbers) > 2 else "s" if any(0 < number < 1 for number in numbers) else "?"
