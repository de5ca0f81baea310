"""Turns a tree into a table with a row for each box, and then one for each image that has none."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Indices
from apmeter.base.phrases import counted
from apmeter.errors import InputError, Notice
from apmeter.formats.nested.leaves import CLASS_ROLES, TreeLeaf
from apmeter.formats.nested.naming import Naming
from apmeter.formats.nested.sites import Site, last_key, levels_to
from apmeter.formats.request import Request
from apmeter.formats.table.roles import KEPT, LIST_ROLES, OTHER, is_key
from apmeter.formats.table.sources import InputTable
from apmeter.parsing.json.fields import ValueKind
from apmeter.parsing.json.tree import Branch
from apmeter.parsing.keys import Keys, factorise

FAILURES = ("failure", "error")


class Flattening:
    """`paths` are the files that the root's values came from."""

    def __init__(self, site: Site, naming: Naming, paths: list[str], request: Request) -> None:
        self._rows, self._naming, self._paths, self._request = site.rows, naming, paths, request
        self._levels = levels_to(site.rows)
        self._images = images = self._levels[naming.image_depth]
        self._empty = np.flatnonzero(np.bincount(site.rows.places_in(images), minlength=len(images)) == 0)
        self.notices: tuple[Notice, ...] = ()
        for branch in () if request.is_truth or not len(self._empty) else images.walk():
            if last_key(branch) in FAILURES and branch.path[-1] is not None:
                self._leave_out_failures(branch)
        self.places: list[Indices] = []
        """For each level above the boxes, the files' first: each row's place in it, or -1."""
        for depth, level in enumerate(self._levels[:-1]):
            if depth <= naming.image_depth:
                of_images = images.places_in(level)
            else:  # A file names the image, and its document has the size.
                of_images = np.full(len(images), -1, np.int32)
                of_images[level.places_in(images)] = np.arange(len(level))
            self.places.append(np.concatenate([site.rows.places_in(level), of_images[self._empty]]))

    def _leave_out_failures(self, faults: Branch) -> None:
        """An image with an error in place of its boxes was never seen, which isn't to hold nothing."""
        image = faults.places_in(self._images)
        failed = np.flatnonzero(np.isin(image, self._empty) & np.array(list(map(bool, faults.cells())), bool))
        if len(failed):
            self._empty = np.setdiff1d(self._empty, image[failed])
            message = (
                f"The model failed on {counted(len(failed), 'image')}: see "
                f"{self._value_at(faults, int(failed[0]))}."
            )
            self.notices += (Notice("failed-images", message),)

    def table(self, source: str) -> InputTable:
        for holder in (level.parent for level in self._levels[2:]):
            # It may be an error message, or boxes that weren't parsed.
            if holder is not None and (is_scalar := holder.kinds < ValueKind.NULL).any():
                raise InputError(
                    f"{self._value_at(holder, int(is_scalar.argmax()))} is a text or a number, where the "
                    "others hold boxes. Correct it, or write [] for no boxes.",
                    "bad-record",
                )
        columns = {role: self._column(leaf, role) for role, leaf in self._naming.leaf_of.items()}
        names = {role: leaf.name for role, leaf in self._naming.leaf_of.items()}
        return InputTable(source, self._naming.header, columns, names=names, describe=self._where)

    def keys(self, leaf: TreeLeaf) -> Keys:
        numbers = leaf.branch.numbers()
        # Images stay in the order of the file, so only the boxes' own numbers take the quick way.
        if numbers is not None and leaf.depth == len(self.places) and _are_whole(numbers):
            values, codes = factorise(numbers.astype(np.int64))
        else:
            values, codes = leaf.branch.distinct()
        codes = self._spread(codes, leaf, -1)
        if self.notices:  # The images that failed mustn't stay in the list.
            kept = np.unique(codes[codes >= 0])
            values = [values[code] for code in kept.tolist()]
            codes = np.where(codes < 0, -1, kept.searchsorted(codes)).astype(np.int32)
        return Keys(values, codes)

    def _column(self, leaf: TreeLeaf, role: str) -> Any:
        branch, numbers = leaf.branch, leaf.branch.numbers()
        if role == "box":
            return self._boxes(leaf)
        if is_key(role) and not branch.is_scalar:
            where = self._value_at(branch, int((branch.kinds >= ValueKind.LIST).argmax()))
            raise InputError(f"{where} should be a name or a number, to serve as the {role}.", "bad-record")
        if is_key(role) and not (role.startswith(OTHER) and numbers is not None and not _are_whole(numbers)):
            keys = self.keys(leaf)
            if role in CLASS_ROLES:  # A row without a box has no class, even if its image has one.
                keys.codes[len(self._rows) :] = -1
            return keys
        if numbers is None or role in LIST_ROLES or role.startswith(KEPT):
            return self._cells(leaf)
        return self._spread(numbers, leaf, np.nan)

    def _cells(self, leaf: TreeLeaf) -> list[Any]:
        return list(self._spread(np.fromiter(leaf.branch.cells(), object, len(leaf.branch)), leaf, None))

    def _boxes(self, leaf: TreeLeaf) -> Any:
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

    def _spread(self, values: NDArray[Any], leaf: TreeLeaf, blank: Any) -> Any:
        """A leaf's values, one for each row."""

        def blanks(count: int) -> NDArray[Any]:
            return np.full((count, *values.shape[1:]), blank, values.dtype)

        if len(values) < (count := len(self._levels[leaf.depth])):
            values, given = blanks(count), values
            values[_places_in_level(leaf)] = given
        if leaf.depth < len(self.places):
            return np.concatenate([values, blanks(1)])[self.places[leaf.depth]]
        return np.concatenate([values, blanks(len(self._empty))]) if len(self._empty) else values

    def _where(self, row: int) -> str:
        if row < len(self._rows):
            return self._value_at(self._rows, row)
        return self._value_at(self._images, int(self._empty[row - len(self._rows)]))

    def _value_at(self, branch: Branch, index: int) -> str:
        path = self._paths[branch.places_in(self._levels[0])[index]]
        return f"{path}, {branch.address(index)}".removesuffix(", ")


def _are_whole(numbers: NDArray[Any]) -> bool:
    return bool(((np.floor(numbers) == numbers) & np.isfinite(numbers)).all())


def _places_in_level(leaf: TreeLeaf) -> NDArray[Any]:
    holder = leaf.branch.parent
    if leaf.keys or holder is None or holder.item is None:
        return leaf.branch.places_in(leaf.branch.level())
    return np.flatnonzero(
        holder.kinds[holder.item.owners] == ValueKind.OBJECT
    )  # A list's items have no keys.
