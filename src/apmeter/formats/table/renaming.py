"""Columns that the user names are respelled, so that all else goes by a column's name alone."""

from collections.abc import Mapping, Sequence
from typing import Any

from apmeter.formats.table.meanings import plain
from apmeter.formats.table.roles import BOXES, ROLES, UNUSED, find_roles, role_spelled

BOX_ROLES = frozenset(role for box in BOXES for role in box.roles)


def places_named(name: str, header: Sequence[Any]) -> list[int]:
    """As written, or else in another spelling, or else as the end of a dotted path."""
    texts = list(map(str, header))
    return (
        [place for place, text in enumerate(texts) if text == name]
        or [place for place, text in enumerate(texts) if text.endswith(f".{name}")]
        or [place for place, text in enumerate(texts) if plain(text) == plain(name)]
    )


def respelled(header: Sequence[Any], by_name: Mapping[str, str], spellings: Sequence[Any] = ()) -> list[Any]:
    """The header, or its `spellings`, with the named columns in their roles and their rivals harmless."""
    names = list(spellings or header)
    if not by_name:
        return names
    displaced = set(by_name) | {f"{role}_id" for role in by_name} | {r.removesuffix("_id") for r in by_name}
    if box_roles := BOX_ROLES & {role for role, name in by_name.items() if name != UNUSED}:
        available = box_roles | find_roles(names).keys()
        box = next((box.roles for box in BOXES if box_roles <= set(box.roles) <= available), ())
        displaced |= BOX_ROLES - set(box)
    taken = {name for role, name in find_roles(names).items() if role in displaced}
    for place, name in enumerate(names):
        # Beside a box's own sides, these two are the image's.
        is_size = plain(name) in ("width", "height")
        if (role_spelled(name) in displaced or name in taken) and not is_size:
            names[place] = f"unnamed {place}"
    for role, name in by_name.items():
        if name != UNUSED and len(places := places_named(name, header)) == 1:
            names[places[0]] = ROLES.get(role, role).split()[0]
    return names
