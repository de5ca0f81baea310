"""Tables that refer to one another by key, of which only some rows are kept.

Fields that share a vocabulary give a key the same code, so tables are joined without decoding their keys.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Counts, Flags, Indices
from apmeter.parsing.json.columns import Columns
from apmeter.parsing.json.fields import KEY_KINDS, PADDING, Field
from apmeter.parsing.json.json_kernel import RecordParser
from apmeter.parsing.vocabulary_kernel import Vocabulary

Choice: TypeAlias = Callable[[Callable[[str], NDArray[Any]]], Flags]
"""Which of some records to keep. It may ask for a field's numbers, or its codes: -1 for a new key."""


class LinkedColumns(Columns):
    def __init__(
        self, fields: list[Field], name: str, shared: Mapping[str, Vocabulary], choose: Choice | None = None
    ) -> None:
        super().__init__(fields, name)
        self._vocabularies.update(shared)
        self._choose = choose
        self._places = [np.empty(0, np.int64)]

    def append(self, parser: RecordParser, growth: float, rows: Counts | None = None) -> None:
        def values(name: str) -> NDArray[Any]:
            index = [field.name for field in self._fields].index(name)
            if self._fields[index].kind not in KEY_KINDS:
                return parser.cells(index)[:, 0]
            codes = np.empty(parser.count, np.int32)
            self._vocabularies[name].encode(parser.buffer, parser.cells(index), codes, False)
            return codes

        rows = np.flatnonzero(self._choose(values)) if self._choose else np.arange(parser.count)
        self._places.append(rows + self.passed)
        if len(rows):
            super().append(parser, growth, rows)
        else:
            self.passed += parser.count

    def codes(self, name: str) -> Indices:
        """-1 where a record has no such key."""
        return self._cells[name].whole if name in self._cells else np.full(self.count, -1, np.int32)

    def code_of(self, name: str, key: str) -> int:
        """-1 if it hasn't been seen."""
        token, code = json.dumps(key).encode(), np.empty(1, np.int32)
        text = np.frombuffer(token + bytes(PADDING), np.uint8)
        self._vocabularies[name].encode(text, np.array([[0.0, len(token)]]), code, False)
        return int(code[0])

    @property
    def places(self) -> Counts:
        """Each row's place among the file's records, from 0."""
        return np.concatenate(self._places)
