"""Rows taken out of several files, and put together as one side."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Counts, Indices
from apmeter.data.columns import Objects
from apmeter.data.masks.column import Masks, absent_masks, concatenate_masks
from apmeter.errors import InputError

ROW_BITS = 40
"""A row's origin is its shard's number, shifted by so many bits, plus its place in the shard."""


class Places(NamedTuple):
    """Where a shard's images and classes are in longer lists."""

    image: Indices
    label: Indices


@dataclass(frozen=True, eq=False, repr=False)
class TracedObjects(Objects):
    """Rows of several files, each of which knows where it came from."""

    origin: Counts | None = None
    files: Sequence[str] = ()
    shard: NDArray[Any] | None = None

    def describe(self, row: int) -> str:
        if self.origin is None:
            return super().describe(row)
        shard, record = divmod(int(self.origin[row]), 1 << ROW_BITS)
        image, label = self.images.name(self.image[row]), self.classes.name(self.label[row])
        return f"{self.files[shard]}, record {record + 1} (image {image}, class {label})"


@dataclass(frozen=True, eq=False, repr=False)
class Piece:
    """The columns of `Objects`, as narrow as they can be without loss."""

    columns: dict[str, NDArray[Any]]
    masks: Masks | None

    @classmethod
    def of(cls, objects: Objects, shard: int, rows: Counts | None = None, *, is_traced: bool = True) -> Self:
        """Of all the rows, or of these. If traced, they keep their place in their shard."""
        some = objects if rows is None else objects.take(rows)
        columns = {
            name: narrowed(column) if column.dtype.kind == "f" else column
            for name, column in vars(some).items()
            if isinstance(column, np.ndarray)
        }
        columns["shard"] = np.full(len(some), shard, np.min_scalar_type(shard))
        piece = cls(columns, some.masks if rows is None or some.masks is None else some.masks.compact())
        return piece.traced() if is_traced else piece

    def traced(self) -> Self:
        """With each row's origin. It must be as `of` gave it, with no row moved or left out since."""
        columns = dict(self.columns)
        places = columns.pop("input_row", np.arange(len(self)))
        columns.setdefault("origin", places + (columns["shard"].astype(np.int64) << ROW_BITS))
        return replace(self, columns=columns)

    def __len__(self) -> int:
        return len(self.columns["image"])

    def __sizeof__(self) -> int:
        return size_of([*self.columns.values(), self.masks])  # Dask decides by it when to spill.

    def relisted(self, places: Places) -> Self:
        changes = {name: new.take(self.columns[name]) for name, new in places._asdict().items()}
        return replace(self, columns=self.columns | changes)

    def only(self, rows: slice | Indices) -> Self:
        columns = {
            name: column[rows] if isinstance(rows, slice) else column.take(rows, axis=0)
            for name, column in self.columns.items()
        }
        if self.masks is None:
            return replace(self, columns=columns)
        chosen = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        return replace(self, columns=columns, masks=self.masks[chosen].compact())


def assemble(empty: Objects, pieces: Sequence[Piece], files: Sequence[str]) -> TracedObjects:
    """The pieces' rows, in the lists of `empty`. A column that only some shards have is blank in the rest."""
    pieces = [piece for piece in pieces if len(piece)]
    values: dict[str, Any] = {field.name: getattr(empty, field.name) for field in fields(Objects)}
    if pieces:
        values |= {name: None for name, column in values.items() if isinstance(column, np.ndarray | Masks)}
    for name in dict.fromkeys(name for piece in pieces for name in piece.columns):
        values[name] = _column(name, pieces, empty.source)
    if any(piece.masks is not None for piece in pieces):
        values["masks"] = concatenate_masks(
            [absent_masks(len(piece)) if piece.masks is None else piece.masks for piece in pieces]
        )
    return TracedObjects(**values, files=files)


def size_of(columns: Collection[object]) -> int:
    """The bytes in the arrays and masks among them."""
    arrays = sum(column.nbytes for column in columns if isinstance(column, np.ndarray))
    return arrays + sum(size_of(vars(column).values()) for column in columns if isinstance(column, Masks))


def narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """As float32 if that loses nothing, as with a network's output."""
    with np.errstate(over="ignore"):
        glance = numbers[:16]
        if not (glance.astype(np.float32) == glance).all():
            return numbers
        single = numbers.astype(np.float32)
    return single if (single == numbers).all() else numbers


def _column(name: str, pieces: Sequence[Piece], source: str) -> NDArray[Any]:
    present = [piece.columns[name] for piece in pieces if name in piece.columns]
    row_shape, is_float = present[0].shape[1:], present[0].dtype.kind == "f"
    if any(column.shape[1:] != row_shape for column in present):
        raise InputError(
            f"The shards ({source}) have {name} of different shapes. Write them alike.", "shards-differ"
        )
    blank = np.full(row_shape, np.nan if is_float else 0, present[0].dtype)
    parts = [piece.columns.get(name, np.broadcast_to(blank, (len(piece), *row_shape))) for piece in pieces]
    return np.ascontiguousarray(np.concatenate(parts, dtype=np.float64 if is_float else None))
