"""The members of a tree's records, as columns with a row for each record, where the keys are known."""

from typing import Any

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.parsing.json.fields import ValueKind
from apmeter.parsing.json.tree import Branch, container
from apmeter.parsing.keys import Keys


class Members:
    """A path of several keys leads into objects within the records."""

    def __init__(self, records: Branch, source: str) -> None:
        self.records, self.source = records, source
        self._refuse(records, records.kinds != ValueKind.OBJECT, "should be an object")

    def __contains__(self, key: str) -> bool:
        return key in self.records.members

    def numbers(self, *path: str) -> Floats:
        """NaN where a record has none."""
        column = np.full(len(self.records), np.nan)
        if (branch := self._at(path)) is not None:
            column[branch.places_in(self.records)] = self._numbers(branch)
        return column

    def cells(self, *path: str) -> list[Any]:
        """None where a record has none."""
        column = np.full(len(self.records), None)
        if (branch := self._at(path)) is not None:
            column[branch.places_in(self.records)] = np.fromiter(branch.cells(), object, len(branch))
        return list(column)

    def keys(self, key: str) -> Keys:
        """Every record must have one."""
        branch = self._required(key)
        self._refuse(branch, branch.kinds > ValueKind.FLAG, "should be a text or a number")
        return branch.distinct()

    def vectors(self, key: str, width: int) -> Floats:
        """(records, width). Every record must have one."""
        branch = self._required(key)
        self._refuse(
            branch,
            (branch.kinds != ValueKind.LIST) | (np.diff(branch.starts) != width),
            f"should be a list of {width} numbers",
        )
        return (np.empty(0) if branch.item is None else self._numbers(branch.item)).reshape(-1, width)

    def items(self, key: str) -> "tuple[Members, Indices]":
        """The records in each record's list, and the record that each is in."""
        branch = self._required(key)
        self._refuse(branch, ~np.isin(branch.kinds, (ValueKind.LIST, ValueKind.NULL)), "should be a list")
        inner = _nothing(branch) if branch.item is None else branch.item
        return Members(inner, self.source), inner.places_in(self.records)

    def _at(self, path: tuple[str, ...]) -> Branch | None:
        branch: Branch | None = self.records
        for key in path:
            branch = None if branch is None else branch.members.get(key)
        return branch

    def _required(self, key: str) -> Branch:
        branch = self.records.members.get(key)
        branch = _nothing(self.records) if branch is None else branch
        if len(branch) < len(self.records):
            lacks = np.bincount(branch.owners, minlength=len(self.records)) == 0
            self._refuse(self.records, lacks, f"has no {quoted(key)}", "missing-field")
        return branch

    def _numbers(self, branch: Branch) -> Floats:
        if branch.numbers() is None:
            is_number = np.isin(branch.kinds, (ValueKind.NUMBER, ValueKind.FLAG, ValueKind.NULL))
            self._refuse(branch, ~is_number, "should be a number")
        return branch.values

    def _refuse(self, branch: Branch, bad: Flags, fault: str, code: str = "bad-record") -> None:
        if bad.any():
            where = branch.address(int(bad.argmax())) or "the record"
            raise InputError(f"{self.source}: {where} {fault}. Correct it.", code)


def _nothing(parent: Branch) -> Branch:
    return container((*parent.path, None), parent, ValueKind.OBJECT, np.empty(0, np.int32))
