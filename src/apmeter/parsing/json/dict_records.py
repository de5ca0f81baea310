"""Reads records that are already Python dicts into the same columns as those of a JSON file."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.data.columns import MOST_ID_BITS, too_long_id
from apmeter.data.masks.column import Masks, from_segmentations
from apmeter.errors import InputError
from apmeter.parsing.json.columns import NumberLists
from apmeter.parsing.json.dict_kernel import Gatherer, flatten, gather
from apmeter.parsing.json.fields import Field, FieldKind, missing, wrong_type
from apmeter.parsing.keys import Keys


class DictColumns:
    """The fields of a list of dicts. A field that no record has is None."""

    def __init__(self, records: Iterable[Any], fields: list[Field], name: str) -> None:
        listed = records if type(records) is list else list(records)
        self.count, self._name = len(listed), name
        self._fields = {field.name: field for field in fields}
        self._gathered = {field.name: Gatherer(field, self.count) for field in fields}
        if fault := gather(listed, list(self._gathered.values())):
            row, key = fault
            problem = wrong_type(self._fields[key]) if key else "isn't a dict. Give one dict a record"
            raise self._fault(row, problem, "malformed-file")
        for field in fields:
            if field.required and self.count:
                codes = self._gathered[field.name].array
                if codes is None or codes.min() < 0:
                    raise self._fault(0 if codes is None else codes.argmin(), missing(field), "missing-field")

    def vectors(self, name: str) -> Floats | None:
        numbers = self.numbers(name)
        return None if numbers is None else numbers.reshape(self.count, -1)

    def numbers(self, name: str) -> Floats | None:
        array: Floats | None = self._gathered[name].array if name in self._gathered else None
        return array

    def keys(self, name: str) -> Keys | None:
        gathered = self._gathered.get(name)
        if gathered is None or gathered.array is None:
            return None
        for code, key in enumerate(gathered.code_of):
            if isinstance(key, int) and key.bit_length() > MOST_ID_BITS:
                row = int((gathered.array == code).argmax())
                raise too_long_id(f'{self._name} record {row + 1}: its "{name}"')
        return Keys(list(gathered.code_of), gathered.array)

    def lists(self, name: str) -> NumberLists | None:
        if name not in self._gathered or (values := self._gathered[name].array) is None:
            return None
        field = self._fields[name]
        rows = [() if value is None else _flat(value) for value in values]
        lengths = np.array([len(row) if hasattr(row, "__len__") else 0 for row in rows], np.int64)
        numbers = np.empty(lengths.sum())
        bad_row = flatten(rows, numbers)
        if field.kind == FieldKind.POINTS and bad_row is None and (lengths % 3).any():
            bad_row = np.flatnonzero(lengths % 3)[0]
        if bad_row is not None:
            raise self._fault(bad_row, wrong_type(field), "malformed-file")
        if field.kind == FieldKind.POINTS:
            numbers, lengths = numbers.reshape(-1, 3)[:, : field.width].ravel(), lengths // 3 * field.width
        stops = lengths.cumsum()
        return NumberLists(numbers, np.column_stack([stops - lengths, stops]))

    def masks(self, name: str) -> Masks | None:
        if name not in self._gathered or (values := self._gathered[name].array) is None:
            return None
        return from_segmentations(values, lambda row: f"{self._name} record {row + 1}")

    def _fault(self, row: int, problem: str, code: str) -> InputError:
        return InputError(f"{self._name} record {row + 1}, {problem}.", code)


def _flat(value: Any) -> Any:
    return value.reshape(-1) if hasattr(value, "reshape") else value
