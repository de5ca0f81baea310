"""Finds where in a tree the boxes are."""

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from apmeter.base.phrases import examples
from apmeter.errors import InputError
from apmeter.formats.nested.tools import VIA_SHAPE
from apmeter.formats.request import Request
from apmeter.formats.table.cells import LIST_ITEM
from apmeter.formats.table.chosen_columns import ChosenColumns
from apmeter.formats.table.lacking import MOST_LISTED, refuse_unknown_names
from apmeter.formats.table.meanings import plain
from apmeter.formats.table.roles import BOX_ROLES, ROLES, UNUSED, find_box, find_roles, places_named
from apmeter.parsing.json.fields import ValueKind
from apmeter.parsing.json.tree import Branch, NeedsMaps, container

PLAIN_BOX = re.compile("(b|bnd|bounding)?box(es)?")
BOX_WORD = re.compile(f"box|bound|rect(?!ion|ed)|coord|xyxy|xywh|position|location|{plain(VIA_SHAPE)}")
NOT_A_BOX = re.compile(
    "colou?r|rgb|point|segment|poly|mask|shape|size|pad|ids$|skeleton|rotation$|quat|orientation"
)
OBJECTS_WORD = re.compile("|.*(box|pred|object|annotation|region|result|instance|det|data|output).*")
TRUTH_WORD = re.compile(r"(?i)(?<![a-z])gt|truth")
LONGEST_BARE_ROW = 8
ORDERS: dict[tuple[int, ...], tuple[str, int | None]] = {
    (5, 4): ("box,score", None),
    (5, 0): ("score,box", None),
    (6, 4): ("box,score,class", 5),
    (6, 1): ("class,score,box", 0),
}
"""By a list's length and its score's place: its roles, and its class's place."""


class Sureness(IntEnum):
    COORDINATES = 0
    """xmin and the rest, among a record's own keys or under a box's name."""
    PLAIN_NAME = 1
    BOX_NAME = 2
    OTHER_NAME = 3
    """From here on they may be a crop, a tile or anything."""
    NO_BOXES = 4


class Site(NamedTuple):
    holder: Branch
    """A box's list of numbers, or the object that has its coordinates."""
    rows: Branch
    """The level that has a value for each box."""
    sureness: Sureness


def keys_of(branch: Branch) -> list[str]:
    return [key for key in branch.path if key is not None]


def dotted(branch: Branch) -> str:
    return ".".join(keys_of(branch))


def last_key(branch: Branch) -> str:
    return plain("".join(keys_of(branch)[-1:]))


def leaf_paths(root: Branch) -> list[str]:
    return list(dict.fromkeys(filter(None, (dotted(branch) for branch in root.walk() if not branch.members))))


def levels_to(rows: Branch) -> list[Branch]:
    """From the files down."""
    return [rows] if rows.parent is None else [*levels_to(rows.parent.level()), rows]


def are_parallel(one: Branch, other: Branch) -> bool:
    """Whether two levels are lists side by side, with as many items in each."""
    if one is other or one.parent is None or other.parent is None:
        return one is other
    above, beside = one.parent.level(), other.parent.level()
    keys = [() if parent.keys is None else parent.keys.values for parent in (one.parent, other.parent)]
    return (
        len(one) == len(other)
        and np.array_equal(keys[0], keys[1])
        and are_parallel(above, beside)
        and np.array_equal(one.places_in(above), other.places_in(beside))
    )


def possible_sites(root: Branch) -> list[Site]:
    return [site for branch in root.walk() for site in _sites_at(branch)] or list(_empty_sites(root))


def _sites_at(branch: Branch) -> Iterator[Site]:
    key = last_key(branch)
    is_named = bool(BOX_WORD.search(key))
    roles = find_roles(name for name, member in branch.members.items() if _innermost(member).is_scalar)
    roles.pop("box", None)
    if box := find_box(roles):
        is_sure = is_named or branch.level() is branch or bool(OBJECTS_WORD.fullmatch(key))
        rows = _innermost(branch.members[roles[box.roles[0]]]).level()
        yield Site(branch, rows, Sureness.COORDINATES if is_sure else Sureness.OTHER_NAME)
    elif branch.members and branch.path[-1:] == (VIA_SHAPE,):
        yield Site(branch, branch.level(), Sureness.COORDINATES)
    if PLAIN_BOX.fullmatch(key):
        if _are_lists_as_text(branch) or _holds_numbers(branch):
            yield Site(branch, branch.level(), Sureness.PLAIN_NAME)
    elif _holds_numbers(branch) and (is_named or not NOT_A_BOX.search(key)):
        lengths = np.diff(branch.starts[:1000])
        longest = LONGEST_BARE_ROW if branch.level() is branch else 4
        if 2 * np.count_nonzero((lengths >= 4) & (lengths <= longest)) >= np.count_nonzero(lengths):
            yield Site(branch, branch.level(), Sureness.BOX_NAME if is_named else Sureness.OTHER_NAME)


def _innermost(branch: Branch) -> Branch:
    return branch if branch.item is None else branch.item


def _are_lists_as_text(branch: Branch) -> bool:
    """ "10, 20, 30, 40", unlike a number in quotes."""
    is_text = branch.kinds[:1] == ValueKind.TEXT
    return bool(is_text.any()) and len(LIST_ITEM.findall(str(branch.texts[int(branch.values[0])]))) > 1


def _holds_numbers(branch: Branch) -> bool:
    item = branch.item
    if item is None or branch.keys is not None or not item.is_scalar or _are_lists_as_text(item):
        return False
    return ValueKind.NUMBER in item.present or bool(BOX_WORD.search(last_key(branch)))


def _empty_sites(root: Branch) -> Iterator[Site]:
    """Where a model found nothing: a list that is always empty, with no other list beside it."""
    for branch in root.walk():
        if _is_empty_list(branch) and all(beside.item is None for beside in branch.level().walk()):
            yield _empty_site(branch)


def _is_empty_list(branch: Branch) -> bool:
    is_named = bool(OBJECTS_WORD.fullmatch(last_key(branch)))
    return is_named and branch.present == {ValueKind.LIST} and branch.item is None


def _empty_site(branch: Branch) -> Site:
    rows = container((*branch.path, None), branch, ValueKind.LIST, np.empty(0, np.int32))
    return Site(rows, rows, Sureness.NO_BOXES)


def find_site(root: Branch, source: str, request: Request) -> Site:
    """The one place with boxes. Like places under different keys are a map, and need reading again."""
    if (chosen := request.columns) and chosen.in_order:
        name_fields(root, chosen, source)
    sites = _chosen_sites(root, source, request) or possible_sites(root)
    if not sites:
        raise InputError(
            f"{source} has no boxes under a known name. It has {examples(leaf_paths(root), MOST_LISTED)}. "
            f"Say where they are with {request.flag('columns', 'box=NAME')}, or x1=NAME and so on.",
            "missing-column",
        )
    best = min(sites, key=lambda site: site.sureness)
    rivals = [site for site in sites if site is best or _is_rival(site, best)]
    if not request.is_truth and "box" not in request.named_columns and TRUTH_WORD.search(dotted(best.holder)):
        # Where a model found nothing, the truth's boxes beside its empty lists mustn't stand in for them.
        rivals += [_empty_site(branch) for branch in root.walk() if _is_empty_list(branch)]
    if len(rivals) > 1 and (fork := _map_among(rivals, best)) is not None:
        raise NeedsMaps(fork.path)
    if best.sureness is Sureness.NO_BOXES and best.rows.parent is not None:
        best.rows.parent.item = best.rows
    elif len(rivals) > 1:
        raise InputError(
            f"{source} has boxes in several places: {examples((dotted(s.holder) for s in rivals), 10)}. "
            "If all are to be scored, write them under the same keys and lists. To score only one place, "
            f"pass {request.flag('columns', 'box=NAME')}.",
            "ambiguous-column",
        )
    return best


def _map_among(rivals: list[Site], best: Site) -> Branch | None:
    """The object where their paths part, if it holds nothing but such lists or objects."""
    fork = best.holder
    while fork.parent is not None and any(site.holder.path[: len(fork.path)] != fork.path for site in rivals):
        fork = fork.parent
    if fork.parent is None or not fork.members or any(site.holder is fork for site in rivals):
        return None
    return fork if _may_be_a_map(fork) else None


def lone_key_holder(rows: Branch) -> Branch | None:
    """The object whose key may name the only image with boxes, as in {"a": [...], "b": []}."""
    holder = levels_to(rows)[1]
    for key in takewhile(lambda key: key is not None, rows.path[1:]):
        if not OBJECTS_WORD.fullmatch(plain(key)) and _may_be_a_map(holder):
            return holder
        holder = holder.members[str(key)]
    return None


def next_map(rows: Branch) -> Branch | None:
    """The outermost object on the way to the boxes whose keys may be data, though one key can't show it."""
    if (holder := rows.parent) is None:
        return None
    above, key = next_map(holder), rows.path[-1]
    is_data = key is not None and not OBJECTS_WORD.fullmatch(plain(key)) and _may_be_a_map(holder)
    return holder if above is None and is_data else above


def _may_be_a_map(branch: Branch) -> bool:
    has_scalars = any(member.is_scalar and member.present for member in branch.members.values())
    return not has_scalars and not any("box" in key.lower() for key in branch.members)


def _is_rival(site: Site, best: Site) -> bool:
    """A second form of the same boxes is none. Nor is a mere list of four around or within the records."""
    if are_parallel(site.rows, best.rows):
        return site.sureness == best.sureness
    is_within = best.rows in levels_to(site.rows)
    if is_within or any(are_parallel(site.rows, level) for level in levels_to(best.rows)):
        return site.sureness < Sureness.OTHER_NAME or (is_within and site.sureness == best.sureness)
    return True


def _chosen_sites(root: Branch, source: str, request: Request) -> list[Site]:
    named = {
        role: name for role, name in request.named_columns.items() if role in BOX_ROLES and name != UNUSED
    }
    if not named:
        return []
    role, name = min(named.items(), key=lambda pair: pair[0] != "box")
    branches = list(root.walk())
    found = [branches[place] for place in places_named(name, [dotted(branch) for branch in branches])]
    if role != "box":
        leaves = [branch for branch in found if branch.is_scalar]
        sites = [Site(leaf.parent or leaf, leaf.level(), Sureness.COORDINATES) for leaf in leaves]
    else:
        sites = [site for site in possible_sites(root) if site.holder in found] or [
            Site(branch, branch.level(), Sureness.PLAIN_NAME)
            for branch in found
            if (branch.is_scalar and branch.path[-1:] != (None,)) or (branch.item and branch.item.is_scalar)
        ]
    if not found:
        refuse_unknown_names(leaf_paths(root), source, request)
    return sites


def evident_order(lists: Branch, has_one_class: bool) -> str | None:
    """The roles in lists of five or six numbers, if only a score can lie between 0 and 1."""
    numbers = None if lists.item is None else lists.item.numbers()
    if numbers is None or len(numbers) <= 4 * len(lists) or np.ptp(np.diff(lists.starts)):
        return None
    columns = numbers.reshape(len(lists), -1).T
    is_whole = (columns % 1 == 0).all(axis=1)
    is_score = ((columns >= 0) & (columns <= 1)).all(axis=1) & ~is_whole
    order, class_place = ORDERS.get((len(columns), *np.flatnonzero(is_score).tolist()), (None, None))
    if class_place is None:
        return order
    # Against a truth of one class, a number that differs for each box of an image is more likely a track's.
    distinct = (
        len(set(zip(lists.owners.tolist(), columns[class_place].tolist(), strict=True)))
        if has_one_class
        else 0
    )
    is_track = distinct == len(lists) > len(np.unique(lists.owners)) + 3
    return order if is_whole[class_place] and not is_track else None


def name_fields(root: Branch, chosen: ChosenColumns, source: str) -> None:
    """Turns each list with a value for every role into an object."""
    count = len(chosen.in_order)
    lists = [
        branch
        for branch in root.walk()
        if branch.item is not None and branch.item.is_scalar and branch.keys is None
        if branch.level() is branch or BOX_WORD.search(last_key(branch))
    ]
    fitting = [branch for branch in lists if (np.diff(branch.starts) == count).all()]
    for branch in fitting:
        item, owners = branch.item, np.arange(len(branch), dtype=np.int32)
        assert item is not None
        for place, role in enumerate(chosen.in_order):
            if role != UNUSED:
                name, every = ROLES[role].split()[0], slice(place, None, count)
                fields = item.kinds[every], owners, item.values[every], item.texts
                branch.members[name] = Branch((*branch.path, name), branch, *fields)
        branch.item = None
    if not fitting and chosen.option_name != "columns":
        raise InputError(
            f"{chosen.flag} gives {count} roles in order, but no lists of {source} all hold so many values.",
            "missing-column",
        )
