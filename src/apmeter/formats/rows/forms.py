"""Turns roles in order, a tool's or the user's, into the form of a line."""

from apmeter.errors import InputError
from apmeter.formats.box_format import LAYOUTS
from apmeter.formats.rows.layouts import RowLayout
from apmeter.formats.rows.passages import below_titles
from apmeter.formats.table.chosen_columns import ChosenColumns
from apmeter.formats.table.roles import find_box, role_spelled
from apmeter.parsing.text.fields import LineForm
from apmeter.spelling import option

WORD_ROLES = ("class", "image", "class_id", "image_id")
"""Between blanks, only the first that a line has may be of several words."""
IMAGE_ROLES = ("image", "image_id", "image_width", "image_height")


def line_form(written: str, repeats: bool = False) -> LineForm:
    needed, _, optional = written.partition("|")
    roles = tuple(role_spelled(word) or word for word in f"{needed} {optional}".split())
    words = tuple(role for role in WORD_ROLES if role in roles)
    names_image = not repeats and any(role in IMAGE_ROLES for role in words)
    headings = tuple(role for role in IMAGE_ROLES if role in roles and names_image and "frame" not in written)
    return LineForm(roles, words, len(needed.split()), repeats, headings)


def chosen_forms(chosen: ChosenColumns) -> tuple[str, ...]:
    """An option for both sides may give a score that the truth lacks."""
    roles = " ".join("x y w h" if role == "box" else role for role in chosen.in_order).split()
    forms = [roles, *[[role for role in roles if role != "score"]] * (chosen.option_name == "columns")]
    return tuple(dict.fromkeys(map(" ".join, forms)))


def chosen_layout(chosen: ChosenColumns, tool: RowLayout | None) -> RowLayout:
    """A tool that keeps each image's boxes together still does so, in the user's order."""
    layout = RowLayout(())
    if tool and tool.cut is not below_titles:
        layout = tool
        chosen = chosen._replace(in_order=tuple(role for role in chosen.in_order if role not in IMAGE_ROLES))
    box = find_box(dict.fromkeys(chosen.in_order))
    if box is None or {"segmentation", "keypoints"} & set(chosen.in_order):
        raise InputError(
            f"{chosen.flag} must place a box, and no other shape: x1,y1,x2,y2; x,y,w,h; cx,cy,w,h; box for "
            "four numbers in any of those layouts; or x1,y1 to x4,y4.",
            "bad-option",
        )
    sides = f". {option('truth_columns')} and {option('pred_columns')} give each side its own"
    return layout._replace(
        forms=chosen_forms(chosen),
        truth_forms=(),
        open_layouts=tuple(LAYOUTS) if box.roles == ("box",) else (),
        is_stated=True,
        advice=f"That order is from {chosen.flag}{sides * (chosen.option_name == 'columns')}",
    )
