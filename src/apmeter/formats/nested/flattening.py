"""Turns a tree into a table with a row for each box, and one for each image that has none."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.formats.nested.image_names import FILE, POSITION, no_image, settle_image
from apmeter.formats.nested.leaves import CLASS_ROLES, HIDDEN, Leaf, leaves_of, list_role, spelling_of
from apmeter.formats.nested.sites import Site, levels_to
from apmeter.formats.nested.tools import KnownTool
from apmeter.formats.request import Request
from apmeter.formats.table.lacking import refuse_unknown_names
from apmeter.formats.table.renaming import places_named, respelled
from apmeter.formats.table.roles import KEPT, LIST_ROLES, OTHER, UNUSED, find_roles, is_key, other_roles
from apmeter.formats.table.sources import InputTable
from apmeter.parsing.json.fields import ValueKind
from apmeter.parsing.json.tree import Branch
from apmeter.parsing.keys import Keys, factorise


class Flattening:
    """`files` are the paths of the root's values, by the name that each would give an image."""

    def __init__(
        self, site: Site, tool: KnownTool, files: dict[str, str], source: str, request: Request
    ) -> None:
        self._site, self._source, self._request, self._paths = site, source, request, list(files.values())
        self._levels = levels = levels_to(site.rows)
        self._refuse_other_values()
        leaves = leaves_of(site)
        spellings = [spelling_of(leaf, site, tool, len(levels) - 1) for leaf in leaves]
        self._header = list(dict.fromkeys(leaf.name for leaf in leaves))
        for name, depth, texts in ((POSITION, len(levels) - 2, []), (FILE, 0, list(files))):
            kinds = np.full(len(levels[depth]), ValueKind.TEXT if texts else ValueKind.NUMBER, np.uint8)
            numbered = Branch(
                (None,), None, kinds, levels[depth].owners, np.arange(len(kinds), dtype=float), texts
            )
            leaves.append(Leaf(name + "_name" * (name in self._header), numbered, depth))
            spellings.append(HIDDEN)
        self._leaves = leaves
        names = [leaf.name for leaf in leaves]
        # The site has settled a box that was named.
        self._request = request = _without_box(request)
        by_name = request.named_columns
        refuse_unknown_names(names, source, request)
        spellings = respelled(names, by_name, spellings)
        chosen = {place for name in by_name.values() if name != UNUSED for place in places_named(name, names)}
        image_depth = settle_image(leaves, spellings, chosen, levels, source, request)
        if image_depth is None:
            raise no_image(source, self._header, request)
        self._leaf_of = self._roles(spellings)
        self._refuse_uneven_lists()
        self._place_rows(image_depth)

    def table(self) -> InputTable:
        columns = {role: self._column(leaf, role) for role, leaf in self._leaf_of.items()}
        names = {role: leaf.name for role, leaf in self._leaf_of.items()}
        return InputTable(self._source, self._header, columns, names=names, describe=self._where)

    def keys(self, name: str) -> Keys:
        """A column that has no role."""
        leaf = self._leaves[places_named(name, [leaf.name for leaf in self._leaves])[0]]
        return self._keys(leaf)

    def file_of_rows(self) -> NDArray[Any]:
        return self._places[0]

    def _roles(self, spellings: Sequence[str]) -> dict[str, Leaf]:
        leaf_spelled: dict[str, Leaf] = {}
        for leaf, spelling in zip(self._leaves, spellings, strict=True):
            while (
                spelling in leaf_spelled and spelling != HIDDEN
            ):  # As in a CSV, it stays a column of its own.
                spelling += " "
            leaf_spelled[spelling] = leaf
        roles = find_roles(leaf_spelled)
        leaf_of = {
            role: leaf_spelled[name] for role, name in (roles | other_roles(leaf_spelled, roles)).items()
        }
        for name in self._request.attributes:
            if places := places_named(name, [leaf.name for leaf in self._leaves]):
                leaf_of[KEPT + name] = self._leaves[places[0]]
        return leaf_of

    def _refuse_other_values(self) -> None:
        """A text or a number where a list belongs may be an error message, or boxes that weren't parsed."""
        for level in self._levels[2:]:
            if (holder := level.parent) is not None and min(
                holder.present, default=ValueKind.LIST
            ) < ValueKind.LIST:
                raise InputError(
                    f"{self._value_at(holder, int((holder.kinds < ValueKind.NULL).argmax()))} is a text or a "
                    "number, where the others hold boxes. Correct it, or write [] for no boxes.",
                    "bad-record",
                )

    def _refuse_uneven_lists(self) -> None:
        held = {
            "class" if role in CLASS_ROLES else role
            for role in (*self._leaf_of, *self._request.named_columns)
        }
        for leaf in self._leaves:
            role = list_role(leaf) if leaf.keys and len(self._site.rows) else None
            is_lacking = role in ("score", *CLASS_ROLES) and role.removesuffix("_id") not in held
            is_taken = (
                leaf in self._leaf_of.values() and leaf.depth < len(self._levels) - 1 and leaf.branch.item
            )
            if is_lacking or is_taken:
                raise InputError(
                    f"{self._source} doesn't have one value in {quoted(leaf.name)} for each box. Make the "
                    "lists equally long. If it is something else, pass "
                    f"{self._request.flag('columns', f'{role}={UNUSED}')}.",
                    "bad-record",
                )

    def _place_rows(self, image_depth: int) -> None:
        """Each row's place in each level above the boxes, or -1."""
        rows, images = self._site.rows, self._levels[image_depth]
        self._empty = np.flatnonzero(np.bincount(rows.places_in(images), minlength=len(images)) == 0)
        self._image_level = images
        self._places = []
        for depth, level in enumerate(self._levels[:-1]):
            if depth <= image_depth:
                of_images = images.places_in(level)
            else:  # A file names the image, and its document has the size.
                of_images = np.full(len(images), -1, np.int32)
                of_images[level.places_in(images)] = np.arange(len(level))
            self._places.append(np.concatenate([rows.places_in(level), of_images[self._empty]]))

    def _column(self, leaf: Leaf, role: str) -> Any:
        branch = leaf.branch
        if role == "box":
            return self._boxes(leaf)
        numbers = branch.numbers()
        is_measure = role.startswith(OTHER) and numbers is not None and (numbers[:100] % 1 > 0).any()
        if is_key(role) and branch.is_scalar and not is_measure:
            keys = self._keys(leaf)
            if role in CLASS_ROLES:  # A row without a box has no class, even if its image has one.
                keys.codes[len(self._site.rows) :] = -1
            return keys
        if is_key(role) and not branch.is_scalar:
            where = self._value_at(branch, int((branch.kinds >= ValueKind.LIST).argmax()))
            raise InputError(f"{where} should be a name or a number, to serve as the {role}.", "bad-record")
        if numbers is None or role in LIST_ROLES or role.startswith(KEPT):
            return self._cells(leaf)
        return self._spread(numbers, leaf, np.nan)

    def _keys(self, leaf: Leaf) -> Keys:
        numbers = leaf.branch.numbers()
        # Images stay in the order of the file, so only a number for each box takes the quick way.
        if (
            numbers is not None
            and len(numbers) == len(self._site.rows)
            and (np.floor(numbers) == numbers).all()
            and np.isfinite(numbers).all()
        ):
            values, codes = factorise(numbers.astype(np.int64))
        else:
            values, codes = leaf.branch.distinct()
        return Keys(values, self._spread(codes, leaf, -1))

    def _cells(self, leaf: Leaf) -> list[Any]:
        cells = np.fromiter(leaf.branch.cells(), object, len(leaf.branch))
        return list(self._spread(cells, leaf, None))

    def _boxes(self, leaf: Leaf) -> Any:
        branch = leaf.branch
        if branch.item is None:
            return self._cells(leaf) if len(branch) else np.full((len(self._empty), 4), np.nan)
        lengths, numbers = np.diff(branch.starts), branch.item.numbers()
        if lengths.min() > 4:
            raise InputError(
                f"{self._value_at(branch, 0)} has {lengths[0]} values, and a box has 4. Give the role of "
                f"each, as in {self._request.flag('columns', 'x1,y1,x2,y2,score,class')}.",
                "missing-column",
            )
        if numbers is None or (lengths != 4).any():
            return self._cells(leaf)
        return self._spread(numbers.reshape(-1, 4), leaf, np.nan)

    def _spread(self, values: NDArray[Any], leaf: Leaf, blank: Any) -> NDArray[Any]:
        """A leaf's values, one for each row."""

        def blanks(count: int) -> NDArray[Any]:
            return np.full((count, *values.shape[1:]), blank, values.dtype)

        level = self._levels[leaf.depth]
        if len(values) < len(level):
            values, given = blanks(len(level)), values
            values[
                leaf.branch.places_in(leaf.branch.level()) if leaf.keys else _entry_places(leaf.branch)
            ] = given
        if leaf.depth < len(self._places):
            return np.concatenate([values, blanks(1)])[self._places[leaf.depth]]
        return np.concatenate([values, blanks(len(self._empty))]) if len(self._empty) else values

    def _where(self, row: int) -> str:
        if row < len(rows := self._site.rows):
            return self._value_at(rows, row)
        return self._value_at(self._image_level, int(self._empty[row - len(rows)]))

    def _value_at(self, branch: Branch, index: int) -> str:
        path = self._paths[branch.places_in(self._levels[0])[index]]
        return f"{path}, {branch.address(index)}".removesuffix(", ")


def _entry_places(keys: Branch) -> NDArray[Any]:
    """Which items have a key, where some of the containers are lists."""
    holder = keys.parent
    assert holder is not None and holder.item is not None
    return np.flatnonzero(holder.kinds[holder.item.owners] == ValueKind.OBJECT)


def _without_box(request: Request) -> Request:
    if "box" not in request.named_columns:
        return request
    assert request.columns is not None
    rest = {role: name for role, name in request.named_columns.items() if role != "box"}
    options: Any = {**request.options, "columns": None, request.columns.option_name: rest or None}
    return replace(request, options=options)
