"""Which layout a file's rows have, and what is said when they have none."""

import os
from itertools import islice

from apmeter.base.phrases import examples
from apmeter.errors import InputError
from apmeter.formats.locate.glance import Glance
from apmeter.formats.request import Request
from apmeter.formats.rows.forms import chosen_forms
from apmeter.formats.rows.layouts import TOOLS, RowLayout
from apmeter.formats.rows.looks import layout_by, looks_of
from apmeter.formats.rows.passages import below_titles
from apmeter.formats.rows.samples import rows_with_boxes
from apmeter.formats.table.chosen_columns import ChosenColumns
from apmeter.parsing.files import is_folder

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


def layout_of(glance: Glance, request: Request) -> RowLayout:
    """Of rows that are no known tool's."""
    looks = looks_of(glance.head)
    if looks and looks.is_certain and "image" in looks.roles:
        return layout_by(looks, request)
    lines = (line.strip().decode(errors="replace") for line in glance.head.splitlines() if line.strip())
    order = ",".join(looks.roles) if looks else "image,x1,y1,x2,y2,class,score"
    options = {request.own("columns"): order} if looks and looks.is_certain else {}
    lead = "To read it as it looks, pass" if looks else "Give its fields in order, as in"
    tools = {name: tool.forms_for(request)[0].replace("| ", "") for name, tool in TOOLS.items()}
    tried = "; ".join(f"{name} `{form}`" for name, form in (OTHERS_TRIED | tools).items())
    raise InputError(
        f"{glance.source} has no header, and fits no known layout. "
        f"{'A file there' if glance.is_folder else 'It'} begins with {examples(islice(lines, 3))}. "
        f"{lead} {request.flag('columns', order)}, with - for any field to leave out. "
        f"Each box's fields were tried as: {tried}.",
        "unknown-format",
        options,
    )
