"""Collects what the JSON record parser finds, chunk by chunk, into whole columns."""

import json
import math
import mmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from apmeter.base.arrays import Counts, Floats
from apmeter.data.columns import too_long_id
from apmeter.data.masks.column import MaskKind, Masks
from apmeter.parsing.files import decoded_piece
from apmeter.parsing.json.fields import KEY_KINDS, Field, FieldKind
from apmeter.parsing.json.json_kernel import RecordParser, cell_count
from apmeter.parsing.keys import Keys
from apmeter.parsing.vocabulary_kernel import Vocabulary

SMALLEST_MAPPING = 4 << 20


class NumberLists(NamedTuple):
    """Row i holds `numbers[spans[i, 0]:spans[i, 1]]`; both ends are -1 where it is absent."""

    numbers: Floats
    spans: Counts


class _Growing:
    """An array that is appended to. It reserves what the rest of the file should need."""

    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._array = np.empty((0, *row_shape), dtype)
        self.count = 0

    def extend(self, count: int, growth: float) -> NDArray[Any]:
        """Add `count` rows, and return them to be filled."""
        start, self.count = self.count, self.count + count
        if self.count > len(self._array):
            larger = self._allocate(int(self.count * growth) + 1)
            larger[:start] = self._array[:start]
            self._array = larger
        return self._array[start : self.count]

    def _allocate(self, rows: int) -> NDArray[Any]:
        """In ordinary pages.

        NumPy asks for huge pages. They don't help what is written in order, and in a virtual machine that
        hands free memory back to its host they can cost five times as much to touch.
        """
        shape, dtype = (rows, *self._array.shape[1:]), self._array.dtype
        size = math.prod(shape) * dtype.itemsize
        if size < SMALLEST_MAPPING:
            return np.empty(shape, dtype)
        try:
            return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype).reshape(shape)
        except OSError:  # which would be blamed on the file
            raise MemoryError from None

    @property
    def whole(self) -> NDArray[Any]:
        return self._array[: self.count]


class Columns:
    """The fields of a list of records. A field that no record has is None."""

    def __init__(self, fields: list[Field], name: str) -> None:
        self.count = self.passed = 0
        """The records that were kept, and all that were read."""
        self._fields, self._name = fields, name
        self._cells: dict[str, _Growing] = {}
        self._vocabularies = {field.name: Vocabulary() for field in fields if field.kind in KEY_KINDS}
        self._numbers, self._characters = _Growing(np.float64), _Growing(np.uint8)
        self._mask_columns = _Growing(np.uint8), _Growing(np.int64, 2), _Growing(np.int32, 2)
        self._part_offsets = _Growing(np.int64)
        self._part_offsets.extend(1, 1)[:] = 0

    def append(self, parser: RecordParser, growth: float, rows: Counts | None = None) -> None:
        """Take the parser's records, or these. The whole is expected to be `growth` times what is here."""
        count, chosen = (parser.count, slice(None)) if rows is None else (len(rows), rows)
        for index, field in enumerate(self._fields):
            if field.kind == FieldKind.MASK:
                self._append_masks(parser.cells(index)[chosen], growth)
                continue
            if field.name not in self._cells:
                if not parser.fields_seen >> index & 1:
                    continue
                is_key = field.kind in KEY_KINDS
                column = _Growing(np.int32) if is_key else _Growing(np.float64, cell_count(field))
                column.extend(self.count, growth)[:] = -1 if is_key else np.nan
                self._cells[field.name] = column
            cells, target = parser.cells(index)[chosen], self._cells[field.name].extend(count, growth)
            if field.kind in KEY_KINDS:
                self._vocabularies[field.name].encode(parser.buffer, cells, target)
                continue
            target[:] = cells
            if field.kind in (FieldKind.LIST, FieldKind.POINTS):
                target += self._numbers.count
        numbers, part_ends, characters = parser.payload()
        if len(part_ends):
            self._part_offsets.extend(len(part_ends), growth)[:] = part_ends + self._numbers.count
        for collected, more in ((self._numbers, numbers), (self._characters, characters)):
            if len(more):
                collected.extend(len(more), growth)[:] = more
        self.count += count
        self.passed += parser.count

    def _append_masks(self, cells: Floats, growth: float) -> None:
        kind, span, size = (column.extend(len(cells), growth) for column in self._mask_columns)
        cells = np.fmax(cells, 0).T
        kind[:], size[:, 0], size[:, 1] = cells[0], cells[3], cells[4]
        starts = np.zeros(MaskKind.TEXT + 1)
        starts[MaskKind.POLYGONS :], starts[MaskKind.TEXT] = (
            self._part_offsets.count - 1,
            self._characters.count,
        )
        span.T[:] = cells[1:3] + starts[kind]

    def vectors(self, name: str) -> Floats | None:
        """(rows, width), NaN where absent."""
        return self._cells[name].whole if name in self._cells else None

    def numbers(self, name: str) -> Floats | None:
        """(rows,), NaN where absent."""
        return self._cells[name].whole.reshape(-1) if name in self._cells else None

    def keys(self, name: str) -> Keys | None:
        if name not in self._cells:
            return None
        tokens = decoded_piece(self._vocabularies[name].tokens(), self._name)
        try:
            return Keys(json.loads(f"[{tokens}]"), self._cells[name].whole)
        except ValueError:  # the syntax is sound, but Python limits an integer's digits
            sizes = [
                len(key) if isinstance(key, bytes) else 0
                for key in json.loads(f"[{tokens}]", parse_int=str.encode)
            ]
            row = int((self._cells[name].whole == np.argmax(sizes)).argmax())
            raise too_long_id(f'{self._name}, record {row + 1}: its "{name}"') from None

    def lists(self, name: str) -> NumberLists | None:
        if (cells := self.vectors(name)) is None:
            return None
        return NumberLists(self._numbers.whole, np.fmax(cells, -1).astype(np.int64))

    def masks(self, name: str) -> Masks | None:
        """A mask field, which must be the only one that holds lists."""
        kind, span, size = (column.whole for column in self._mask_columns)
        if not kind.any():
            return None
        return Masks(
            kind=kind,
            span=span,
            size=size,
            text=self._characters.whole,
            numbers=self._numbers.whole,
            part_offsets=self._part_offsets.whole,
        )
