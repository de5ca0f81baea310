"""What the user says each column is: `class=species,score=det.confidence`, or `image,x1,y1,x2,y2,class,-`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.formats.table.meanings import plain
from apmeter.formats.table.roles import UNUSED, role_spelled
from apmeter.options import ColumnChoice
from apmeter.spelling import option

NAMED_ONLY = ("video", "split")
"""These are told by their names, and have no role in the table."""
ROLE_NAMES = (
    "image, image_id, class, class_id, score; x1, y1, x2, y2; x, y, w, h; cx, cy; x3, y3, x4, y4; box; "
    "image_width, image_height, area, crowd, difficult, ignore; and with a name, video and split"
)


class ChosenColumns(NamedTuple):
    """One of the two forms is filled. Roles are the keys of `roles.ROLES`: x1 is "left", and w is "width"."""

    option_name: str
    by_name: dict[str, str]
    """The column that has each role, or `UNUSED` if none is to have it."""
    in_order: tuple[str, ...]
    """The role of each field of a row, or `UNUSED`."""

    @property
    def flag(self) -> str:
        return option(self.option_name)


def parse_columns(given: ColumnChoice, option_name: str) -> ChosenColumns:
    def refusal(fault: str) -> InputError:
        return InputError(f"{option(option_name)} {fault}", "bad-option")

    def role_of(name: object) -> str:
        role = plain(name) if plain(name) in NAMED_ONLY and not is_in_order else role_spelled(name)
        if role is None or role == "name":
            raise refusal(f"has {quoted(name)} in place of a role. The roles are {ROLE_NAMES}.")
        return role

    if isinstance(given, str):
        # A column's name may hold a comma or a space, so only the next role ends it.
        given = re.split(r"[,;](?=\s*[\w-]+\s*=)" if "=" in given else r"\s*[,;]\s*|\s+", given.strip(" ,;"))
    if not isinstance(given, Mapping | list | tuple):
        raise refusal("takes a text, a dict of roles and names, or a list of roles.")
    pairs = list(given.items()) if isinstance(given, Mapping) else [str(part).split("=", 1) for part in given]
    if len(set(map(len, pairs))) != 1 or not all(str(pair[-1]).strip() for pair in pairs):
        raise refusal(
            "takes either names, such as class=species,score=det.confidence, or the roles in order, such as "
            f"image,x1,y1,x2,y2,class,{UNUSED}."
        )
    is_in_order = len(pairs[0]) == 1
    roles = [UNUSED if is_in_order and pair[0] == UNUSED else role_of(pair[0]) for pair in pairs]
    for pair, role in zip(pairs, roles, strict=True):
        if role != UNUSED and roles.count(role) > 1:
            raise refusal(f"gives the role {quoted(pair[0])} twice.")
    if is_in_order:
        return ChosenColumns(option_name, {}, tuple(roles))
    names = [str(pair[-1]).strip() for pair in pairs]
    for name in set(names) - {UNUSED}:
        if names.count(name) > 1:
            raise refusal(f"gives {quoted(name)} two roles.")
    return ChosenColumns(option_name, dict(zip(roles, names, strict=True)), ())
