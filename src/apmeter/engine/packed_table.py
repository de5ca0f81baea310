"""A match table's rows at their smallest: for keeping, sending and joining."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from apmeter.base.arrays import Bits, Bytes, Counts, Flags, Floats, Indices, Records
from apmeter.data.columns import Classes, Images
from apmeter.data.pieces import narrowed
from apmeter.engine.match_table import AT_CUTS, UNMATCHED, MatchTable
from apmeter.protocols.rules import Protocol

WORD_BYTES = 8
BY_SLOT = ("hit", "excused", "pair_errors")


@dataclass(frozen=True, eq=False)
class PackedTable:
    """The columns of `MatchTable`, each in the narrowest type that holds its values exactly."""

    image: NDArray[Any]
    label: NDArray[Any]
    score: NDArray[Any]
    tier: Bytes
    outside: NDArray[Any]
    matched: Flags
    hit: Bytes
    """One row for each matched detection, in their order, with the lanes as bits."""
    excused: Bytes
    truth_image: NDArray[Any]
    truth_label: NDArray[Any]
    truth_ignored: NDArray[Any]
    pair_errors: Floats | None = None
    at_cuts: Records | None = None

    @classmethod
    def of(cls, table: MatchTable) -> Self:
        band_count, image_count, class_count = (
            len(table.protocol.bands),
            len(table.images),
            len(table.classes),
        )
        image_type, label_type = np.min_scalar_type(image_count), np.min_scalar_type(class_count)
        band_type = np.min_scalar_type((1 << band_count) - 1)
        lane_bytes = -(-band_count * len(table.protocol.thresholds) // 8)
        matched = table.slot != UNMATCHED
        slots = table.slot.compress(matched)
        return cls(
            table.image.astype(image_type),
            table.label.astype(label_type),
            narrowed(table.score),
            table.tier,
            table.outside.astype(band_type),
            matched,
            _first_bytes(table.hit.take(slots, axis=0), lane_bytes),
            _first_bytes(table.excused.take(slots, axis=0), lane_bytes),
            table.truth_image.astype(image_type),
            table.truth_label.astype(label_type),
            table.truth_ignored.astype(band_type),
            None if table.pair_errors is None else table.pair_errors.take(slots, axis=0),
            table.at_cuts,
        )

    def __len__(self) -> int:
        return len(self.score)

    @property
    def _columns(self) -> dict[str, NDArray[Any]]:
        return {name: column for name, column in vars(self).items() if column is not None}

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self._columns.values())

    def take(self, rows: Indices | Counts, truth_rows: Indices | Counts) -> Self:
        matched = self.matched.take(rows)
        slots = (self.matched.cumsum(dtype=np.int32) - 1).take(rows.compress(matched))
        chosen = dict.fromkeys(BY_SLOT, slots)
        columns: dict[str, Any] = {
            name: column.take(truth_rows if name.startswith("truth_") else chosen.get(name, rows), axis=0)
            for name, column in self._columns.items()
        }
        return replace(self, **columns)

    def split(self, offsets: Counts, truth_offsets: Counts) -> list[Self]:
        """Cut before these rows."""
        counts = [np.count_nonzero(self.matched[start:stop]) for start, stop in pairwise(offsets)]
        slots = np.cumsum([0, *counts])
        cuts = dict.fromkeys(BY_SLOT, slots)
        pieces = {
            name: np.split(
                column, (truth_offsets if name.startswith("truth_") else cuts.get(name, offsets))[1:-1]
            )
            for name, column in self._columns.items()
        }
        return [
            replace(self, **{name: pieces[name][index] for name in pieces}) for index in range(len(counts))
        ]

    def relisted(self, image_places: Indices | None, class_places: Indices | None) -> Self:
        """In other lists of images and classes, given each old position's new one."""
        changes: dict[str, Any] = {
            side + name: places.take(getattr(self, side + name))
            for name, places in (("image", image_places), ("label", class_places))
            if places is not None
            for side in ("", "truth_")
        }
        return replace(self, **changes)


def to_table(
    parts: Sequence[PackedTable], protocol: Protocol, images: Images, classes: Classes
) -> MatchTable:
    """The rows of all the parts, which already refer to these lists of images and classes."""

    def column(name: str, dtype: DTypeLike) -> NDArray[Any]:
        pieces = [getattr(part, name) for part in parts]
        return np.concatenate(pieces, dtype=dtype, casting="unsafe") if pieces else np.empty(0, dtype)

    def lanes(name: str) -> Bits:
        words = -(-len(protocol.bands) * len(protocol.thresholds) // 64)
        padded = np.zeros((len(matched_rows), words * WORD_BYTES), np.uint8)
        if parts:
            given = column(name, np.uint8)
            padded[:, : given.shape[1]] = given
        return padded.view("<u8").astype(np.uint64, copy=False)

    matched = column("matched", np.bool_)
    matched_rows = np.flatnonzero(matched)
    slot = np.full(len(matched), UNMATCHED, np.int32)
    slot[matched_rows] = np.arange(len(matched_rows), dtype=np.int32)
    return MatchTable(
        protocol=protocol,
        images=images,
        classes=classes,
        image=column("image", np.int32),
        label=column("label", np.int32),
        score=column("score", np.float64),
        tier=column("tier", np.uint8),
        outside=column("outside", np.uint16),
        slot=slot,
        hit=lanes("hit"),
        excused=lanes("excused"),
        truth_image=column("truth_image", np.int32),
        truth_label=column("truth_label", np.int32),
        truth_ignored=column("truth_ignored", np.uint16),
        pair_errors=column("pair_errors", np.float64) if protocol.error_figures else None,
        at_cuts=column("at_cuts", AT_CUTS).reshape(-1, len(protocol.bands)) if protocol.truth_first else None,
    )


def _first_bytes(bits: Bits, count: int) -> Bytes:
    return bits.astype("<u8", copy=False).view(np.uint8)[:, :count].copy()
