"""The folder of tables: reads some fields of some rows, and follows the tokens that link them."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from apmeter.base.arrays import Floats, Indices
from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.formats.nuscenes.boxes import refuse
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.json.linked import Choice, LinkedColumns
from apmeter.parsing.json.records import ListReading
from apmeter.parsing.json.stream import open_json
from apmeter.parsing.keys import Keys
from apmeter.parsing.vocabulary_kernel import Vocabulary

NO_ROW = -1
OWN_TABLE = ("token", "prev", "next")
"""The fields that hold a token of their own table. Any other is named after the table that it refers to."""


class Table:
    def __init__(self, path: str, columns: LinkedColumns) -> None:
        self.path, self.columns, self.places = path, columns, columns.places

    def __len__(self) -> int:
        return self.columns.count

    def where(self, row: int) -> str:
        return f"{self.path}, record {self.places[row] + 1}"

    def keys(self, field: str) -> Keys:
        return self.columns.keys(field) or Keys([], self.columns.codes(field))

    def texts(self, field: str) -> list[Any]:
        keys = self.keys(field)
        return list(np.array([*keys.values, None], object)[keys.codes])

    def numbers(self, field: str) -> Floats:
        return self.vectors(field, 1)[:, 0]

    def vectors(self, field: str, width: int) -> Floats:
        vectors = self.columns.vectors(field)
        return np.empty((0, width)) if vectors is None else vectors

    def rows_with(self, codes: Indices) -> Indices:
        """The row that has each token, or NO_ROW."""
        tokens = self.columns.codes("token")
        rows = np.full(max(tokens.max(initial=0), codes.max(initial=0)) + 2, NO_ROW, np.int32)
        rows[tokens] = order = np.arange(len(tokens), dtype=np.int32)
        refuse(rows[tokens] != order, self.where, "a later record has the same token")
        return rows[codes]

    def follow(self, field: str, other: "Table", *, may_be_empty: bool = False) -> Indices:
        """For each row, the row of the other table that its field refers to."""
        codes = self.columns.codes(field)
        rows = other.rows_with(codes)
        is_lost = rows == NO_ROW
        if may_be_empty:
            is_lost &= codes != self.columns.code_of(field, "")
        if is_lost.any():
            row = int(is_lost.argmax())
            raise InputError(
                f"{self.where(row)}: its {field} is {quoted(self.texts(field)[row])}, and no record that was "
                f"read from {other.path} has that token. Use whole tables, all of one version.",
                "bad-record",
            )
        return rows


class Tables:
    def __init__(self, folder: str, threads: int) -> None:
        self.folder, self._threads = folder, threads
        self._tokens: dict[str, Vocabulary] = {}

    def read(self, name: str, wanted: Sequence[str | Field], choose: Choice | None = None) -> Table:
        """A field that is given by its name alone holds a token or another text, and must be there."""
        path = os.path.join(self.folder, f"{name}.json")
        fields = [
            Field(each, FieldKind.KEY, required=True) if isinstance(each, str) else each for each in wanted
        ]
        shared = {
            field.name: self._tokens.setdefault(
                name if field.name in OWN_TABLE else field.name.removesuffix("_token"), Vocabulary()
            )
            for field in fields
            if field.name in OWN_TABLE or field.name.endswith("_token")
        }
        columns = LinkedColumns(fields, path, shared, choose)
        with open_json(path) as stream:
            ListReading(stream, fields, columns).run(self._threads)
            stream.take(b"")
        return Table(path, columns)

    def read_referred(self, name: str, wanted: Sequence[str | Field]) -> Table:
        """Only the rows that the rows read so far refer to."""
        return self.read(name, ["token", *wanted], lambda values: values("token") >= 0)
