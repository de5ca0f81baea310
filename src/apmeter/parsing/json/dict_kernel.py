"""Gathers a list of Python dicts into columns, in one pass."""

from collections.abc import Mapping
from typing import Any

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import MutF64s, MutI32s, f64, i64
from cython.cimports.libc.math import NAN

from apmeter.parsing.json.fields import Field, FieldKind

KEY = cython.declare(i64, FieldKind.KEY)
VECTOR = cython.declare(i64, FieldKind.VECTOR)
NUMBER_IF_ANY = cython.declare(i64, FieldKind.NUMBER_IF_ANY)


@cython.final
@cython.cclass
class Gatherer:
    """One field's column. `array` stays None until a record has the field."""

    array = cython.declare(object, visibility="readonly")
    code_of = cython.declare(dict, visibility="readonly")
    name: str
    kind: i64
    width: i64
    rows: i64
    numbers: MutF64s
    codes: MutI32s
    last_key: object
    last_code: i64

    def __init__(self, field: Field, rows: i64) -> None:
        self.name, self.kind, self.width, self.rows = field.name, field.kind, field.width, rows
        self.code_of = {}

    @cython.cfunc
    def allocate(self) -> cython.void:
        if self.kind == KEY:
            self.array = self.codes = np.full(self.rows, -1, np.int32)
        elif self.kind > VECTOR:
            self.array = [None] * self.rows
        else:
            self.array = self.numbers = np.full(self.rows * self.width, NAN)

    @cython.cfunc
    def store(self, row: i64, value: Any) -> cython.bint:
        """Whether the value was of the field's kind."""
        if self.array is None:
            self.allocate()
        if self.kind == KEY:
            self.codes[row] = self.code(value)
        elif self.kind == VECTOR:
            return self.store_vector(row, value if type(value) is list else as_list(value))
        elif self.kind > VECTOR:
            self.array[row] = value
        elif self.kind != NUMBER_IF_ANY or isinstance(value, (int, float)):
            self.numbers[row] = as_number(value)
        return True

    @cython.cfunc
    def store_vector(self, row: i64, values: list[Any]) -> cython.bint:
        index: i64
        count: i64 = len(values)
        if count != self.width:
            return count == 0
        for index in range(count):
            self.numbers[row * count + index] = as_number(values[index])
        return True

    @cython.cfunc
    def code(self, value: Any) -> i64:
        if value is not self.last_key:
            key = value if type(value) is int or isinstance(value, (str, float)) else as_scalar(value)
            code = self.code_of.get(key)
            if code is None:
                code = self.code_of[key] = len(self.code_of)
            self.last_key, self.last_code = value, code
        return self.last_code


@cython.cfunc
@cython.inline
def as_number(value: Any) -> f64:
    return cython.cast(f64, value) if type(value) is float else float(value)


@cython.cfunc
def as_scalar(value: Any) -> Any:
    """A NumPy number or a tensor as a Python value, which can be compared and hashed."""
    return value.item() if hasattr(value, "item") else value


@cython.cfunc
def as_list(values: Any) -> list[Any]:
    if isinstance(values, (str, bytes, dict)):
        raise TypeError
    return list(values.tolist() if hasattr(values, "tolist") else values)


def gather(records: list[Any], gatherers: list[Gatherer]) -> tuple[int, str | None] | None:
    """Fill the gatherers. At a bad value, return its row and field; the field is None if it's no dict."""
    by_name: dict[object, Gatherer] = {cython.cast(Gatherer, each).name: each for each in gatherers}
    # Records mostly share their key objects and their order, which spares looking each key up.
    last_keys: list[Any] = []
    last_gatherers: list[Any] = []
    gatherer: Gatherer
    known: i64 = 0
    row: i64 = 0
    key: Any = None
    try:
        for row in range(len(records)):
            item = records[row]
            if type(item) is not dict and not isinstance(item, Mapping):
                return row, None
            record: dict[Any, Any] = item if type(item) is dict else dict(item)
            place: i64 = 0
            for key, value in record.items():
                if place == known:
                    last_keys.append(None)
                    last_gatherers.append(None)
                    known += 1
                if key is not last_keys[place]:
                    last_keys[place], last_gatherers[place] = key, by_name.get(key)
                gatherer = cython.cast(Gatherer, last_gatherers[place])
                if gatherer is not None and value is not None and not gatherer.store(row, value):
                    return row, key
                place += 1
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return row, key
    return None


def flatten(lists: list[Any], numbers: MutF64s) -> int | None:
    """Lay lists of numbers end to end. Returns the first row that holds something else."""
    count: i64 = 0
    row: i64
    for row in range(len(lists)):
        item = lists[row]
        try:
            for value in item if type(item) is list else as_list(item):
                if count == numbers.shape[0]:
                    return row
                numbers[count] = as_number(value)
                count += 1
        except (TypeError, ValueError, OverflowError, RuntimeError):
            return row
    return None
