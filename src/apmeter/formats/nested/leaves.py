"""The values of a tree that belong to each box, and the names that they would have in a table."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from apmeter.formats.nested.sites import Site, are_parallel, dotted, levels_to
from apmeter.formats.nested.tools import KnownTool
from apmeter.formats.table.lacking import SCORE_WORD
from apmeter.formats.table.meanings import Meaning, meaning_of, plain
from apmeter.formats.table.roles import BOX_ROLES, role_spelled
from apmeter.parsing.json.fields import ValueKind
from apmeter.parsing.json.tree import Branch, container

HIDDEN = "unnamed"
"""A harmless name."""
ABOUT_THE_IMAGE = re.compile("image|img|size|meta|asset|frame|file|resolution|dimension|data")
CLASS_ROLES = ("class", "class_id")
SHAPE_ROLES = ("segmentation", "keypoints")
IMAGE_ROLES = ("image", "image_id")


class TreeLeaf(NamedTuple):
    name: str
    """Its dotted path, by which users name it."""
    branch: Branch
    depth: int
    """Which of the levels from the files down to the boxes it has a value for."""
    keys: tuple[str, ...] = ()
    """Its path within that level. A map's keys and the files' names have none."""


def leaves_of(site: Site) -> list[TreeLeaf]:
    """The innermost first."""
    levels = levels_to(site.rows)
    on_the_way = {level.path[:length] for level in levels for length in range(len(level.path) + 1)}

    def below(branch: Branch, depth: int, keys: tuple[str, ...]) -> Iterator[TreeLeaf]:
        item, inner = branch.item, levels[depth + 1 : depth + 2]
        is_shape = depth == len(levels) - 1 and role_spelled("".join(keys[-1:])) in SHAPE_ROLES
        if branch is site.holder and not branch.members:
            yield TreeLeaf(dotted(branch) or "box", branch, depth, ("bbox",))
        elif item is not None and inner and item is inner[0]:
            # A list of coordinates is a level and a column at once.
            yield from below(item, depth + 1, keys if item.is_scalar else ())
        elif item is not None and inner and _lies_beside(item, inner[0], keys):
            yield from below(item, depth + 1, (*keys[:-1], _singular(keys[-1])) if keys else ())
        elif keys and branch.path not in on_the_way - {site.rows.path} and (is_shape or not branch.members):
            yield TreeLeaf(dotted(branch), branch, depth, keys)
        for key, member in branch.members.items():
            yield from below(member, depth, (*keys, key))

    maps = [
        (depth, level.parent.keys) for depth, level in enumerate(levels) if level.parent and level.parent.keys
    ]
    leaves = [
        TreeLeaf(f"key{number}" if number > 1 else "key", keys, depth)
        for number, (depth, keys) in enumerate(maps, 1)
    ]
    leaves += [leaf for leaf in below(levels[0], 0, ()) if leaf.branch.present or leaf.branch is site.holder]
    return sorted(leaves, key=lambda leaf: (-leaf.depth, not _is_in(leaf, site), len(leaf.keys)))


def numbering(
    levels: Sequence[Branch], file_names: list[str], taken: Sequence[str]
) -> tuple[TreeLeaf, TreeLeaf]:
    """Two values that the text doesn't spell out: the file's name, and each list of boxes' position."""
    files, lists = (
        container((None,), None, ValueKind.NUMBER, level.owners) for level in (levels[0], levels[-2])
    )
    files.kinds[:], files.values[:], files.texts = ValueKind.TEXT, np.arange(len(files)), file_names
    lists.values[:] = np.arange(len(lists)) - np.searchsorted(lists.owners, lists.owners)
    file, position = (f"own_{name}" if name in taken else name for name in ("file", "position"))
    return TreeLeaf(file, files, 0), TreeLeaf(position, lists, len(levels) - 2)


def _lies_beside(item: Branch, level: Branch, keys: Sequence[str]) -> bool:
    """Beside a list of records, one of the same length is likely chance, unless its name has a role."""
    has_role = bool(keys and role_spelled(_singular(keys[-1])))
    return (has_role or not level.members) and are_parallel(item, level)


def _singular(key: str) -> str:
    forms = (key.removesuffix("s"), key.removesuffix("es"), key.removesuffix("ies") + "y")
    return next(filter(role_spelled, forms), key)


def list_role(leaf: TreeLeaf) -> str:
    """The role that a list's name gives to its items."""
    if leaf.branch.item is None:
        return ""
    return role_spelled(_singular(leaf.keys[-1])) or (
        "score" if SCORE_WORD.search(plain(leaf.keys[-1])) else ""
    )


def _is_in(leaf: TreeLeaf, site: Site) -> bool:
    own = site.holder.path
    return (
        leaf.branch.path[: len(own)] == own
        and sum(key is not None for key in leaf.branch.path[len(own) :]) < 2
    )


def spelling_of(leaf: TreeLeaf, site: Site, tool: KnownTool, row_depth: int) -> str:
    """A key means one thing beside a box, and another beside an image: width is then the image's."""
    if not leaf.keys:
        return HIDDEN
    last, joined = leaf.keys[-1], "_".join(leaf.keys[-2:])
    if leaf.depth == row_depth and (leaf.branch is site.holder or role_spelled(last) in SHAPE_ROLES):
        return last
    if not leaf.branch.is_scalar or last in (*tool.harmless, tool.layout_column):
        return HIDDEN
    if role_spelled(joined) and role_spelled(joined) not in BOX_ROLES:
        last = joined
    if leaf.depth < row_depth:
        return _beside_an_image(leaf, last, joined)
    holder = leaf.branch.parent
    if leaf.keys[-2:-1] == (tool.class_holder,) and holder and len(holder.members) == 1:
        return last if role_spelled(last) == "score" else "class"
    if role_spelled(last) in BOX_ROLES and not _is_in(leaf, site):
        return last if leaf.keys in (("width",), ("height",)) and last not in site.holder.members else HIDDEN
    if role_spelled(last) and (last == joined or meaning_of(joined) is Meaning.UNKNOWN):  # Not model.name.
        return last
    return _telling(last, joined)


def _beside_an_image(leaf: TreeLeaf, last: str, joined: str) -> str:
    role, siblings = role_spelled(last), leaf.branch.parent.members if leaf.branch.parent else {}
    if last == joined or ABOUT_THE_IMAGE.search(plain(leaf.keys[-2])):
        if role in ("width", "height") and not {"x", "left"} & set(map(role_spelled, siblings)):
            return f"image_{role}"
        if role in (*IMAGE_ROLES, "name", "image_width", "image_height"):
            return last
        if plain(last) == "id":
            return "id"
    if (role in CLASS_ROLES or plain(last) == "species") and last == joined:
        return last
    name = _telling(last, joined)
    is_telling = meaning_of(name) is not Meaning.UNKNOWN or leaf.branch.present == {ValueKind.TEXT}
    return name if is_telling and not role_spelled(name) and len(leaf.branch) > 1 else HIDDEN


def _telling(last: str, joined: str) -> str:
    """model.name is a run and attributes.angle an angle, but color.r is neither."""
    is_last_better = meaning_of(joined) is Meaning.UNKNOWN and meaning_of(last) is not Meaning.UNKNOWN
    return last if is_last_better and len(last) > 1 else joined
