"""The match table: every detection's outcome at every threshold and in every size band.

A lane is one threshold in one band, numbered `band * len(thresholds) + threshold`. A set of lanes is
a row of 64-bit words, with lane l as bit `l % 64` of word `l // 64`.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from apmeter.base.arrays import BandBits, Bits, Bytes, Counts, Flags, Floats, Indices, Records
from apmeter.data.columns import Classes, Images
from apmeter.protocols.rules import Protocol

EVERY_BAND = 0xFFFF
UNMATCHED = -1
AT_CUTS = np.dtype([("has_shape", "?"), ("offers_cut", "?"), ("likeness", "f8")])
"""Of one detection in one band: whether it has the shape that the band compares, whether its score may be
a cut, and what it adds to the hits' orientation similarity, which is NaN without an angle."""


class Tier:
    """A detection that counts has as its tier the index of the lowest cap that admits it. Others:"""

    OVER_CAP = 253
    UNVERIFIED = 254
    """Nobody looked for its class in its image."""
    EXCLUDED = 255
    """Blacklisted, in an ignore region, or empty under a protocol that drops empty shapes."""


class TruthRole:
    """How a truth object behaves in the matcher, as bits."""

    REUSABLE = 1
    LAST_RESORT = 2
    REGION = 4
    IGNORED = 8
    DROPPED = 16
    ALWAYS_MISSED = 32


def pack_lanes(flags: Flags) -> Bits:
    """(rows, lanes) flags as (rows, words) bits."""
    packed = np.zeros((len(flags), -(-flags.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view("<u8").astype(np.uint64, copy=False)


def unpack_lanes(bits: Bits, count: int) -> Flags:
    """The first `count` lanes of (rows, words) bits."""
    return np.unpackbits(bits.astype("<u8").view(np.uint8), axis=1, count=count, bitorder="little").view(
        np.bool_
    )


def lane_flags(bits: Bits, lane: int) -> Flags:
    """One lane of (rows, words) bits."""
    return (bits[:, lane // 64] & np.uint64(1 << lane % 64)).astype(np.bool_)


class Links(NamedTuple):
    """The pairs that the matcher considered: each detection's candidates, best first."""

    detection: Indices
    truth: Indices
    overlap: Floats
    won: Bits
    """The lanes in which the two were matched."""


@dataclass(frozen=True, eq=False, repr=False)
class MatchTable:
    """One row a detection and one a truth object, in the order of the scene that was matched."""

    protocol: Protocol
    images: Images
    classes: Classes

    image: Indices
    label: Indices
    score: Floats
    tier: Bytes
    outside: BandBits
    """The bands in which the detection isn't held against the model if it matches nothing."""
    slot: Indices
    """Its row in `hit` and `excused`. Most detections match nothing in any lane, and are UNMATCHED."""

    hit: Bits
    """Lanes in which it is a true positive."""
    excused: Bits
    """Lanes in which it is neither right nor wrong. In the rest it is a false positive."""

    truth_image: Indices
    truth_label: Indices
    truth_ignored: BandBits
    """The bands in which the object needn't be found."""

    links: Links | None = None
    """Kept on request."""
    truth_attributes: Records | None = None
    pair_errors: Floats | None = None
    """(slots, bands, the protocol's error figures): against the object that it took; NaN where unknown."""
    at_cuts: Records | None = None
    """(detections, bands) of `AT_CUTS`, where the objects choose."""

    @property
    def counted(self) -> Flags:
        """The detections that the protocol scores."""
        return self.tier < Tier.OVER_CAP

    def lane(self, threshold: int = 0, band: int = 0) -> int:
        return band * len(self.protocol.thresholds) + threshold

    def verdicts(self, threshold: int = 0, band: int = 0) -> tuple[Flags, Flags]:
        """Which detections are true positives, and which false ones, at a threshold's index."""
        lane = self.lane(threshold, band)
        rows = np.flatnonzero(self.slot != UNMATCHED)
        right = np.zeros(len(self.slot), np.bool_)
        right[rows] = lane_flags(self.hit, lane)[self.slot[rows]]
        excused = (self.outside & (1 << band)).astype(np.bool_)
        excused[rows] = lane_flags(self.excused, lane)[self.slot[rows]]
        return right, self.counted & ~right & ~excused

    def truth_counts(self) -> Counts:
        """(classes, bands): how many objects there are to find."""
        counts = np.empty((len(self.classes), len(self.protocol.bands)), np.int64)
        doubled = self.truth_label.astype(np.int64) * 2
        for band in range(counts.shape[1]):
            by_flag = np.bincount(doubled + (self.truth_ignored >> band & 1), minlength=2 * len(counts))
            counts[:, band] = by_flag[::2]
        return counts

    def take(self, rows: Indices | Counts | Flags, truth_rows: Indices | Counts | Flags) -> Self:
        """Some of the rows. Take whole images, or whole classes, for outcomes that still hold."""
        return replace(
            self,
            image=self.image[rows],
            label=self.label[rows],
            score=self.score[rows],
            tier=self.tier[rows],
            outside=self.outside[rows],
            slot=self.slot[rows],
            truth_image=self.truth_image[truth_rows],
            truth_label=self.truth_label[truth_rows],
            truth_ignored=self.truth_ignored[truth_rows],
            links=None,
            at_cuts=None if self.at_cuts is None else self.at_cuts[rows],
            truth_attributes=None if self.truth_attributes is None else self.truth_attributes[truth_rows],
        )


def side_by_side_bands(tables: list[MatchTable], protocol: Protocol) -> MatchTable:
    """One table of a scene's tables that have a band each."""
    count, first = len(protocol.thresholds), tables[0]
    rows = np.flatnonzero(np.any([table.slot != UNMATCHED for table in tables], axis=0))
    hit, excused = np.zeros((2, len(rows), len(tables), count), np.bool_)
    outside, truth_ignored = np.zeros_like(first.outside), np.zeros_like(first.truth_ignored)
    errors = np.full((len(rows), len(tables), len(protocol.error_figures)), np.nan)
    for band, table in enumerate(tables):
        outside |= (table.outside & 1) << band
        truth_ignored |= (table.truth_ignored & 1) << band
        slots = table.slot[rows]
        matched = slots != UNMATCHED
        excused[:, band] = (table.outside[rows, None] & 1) != 0
        hit[matched, band] = unpack_lanes(table.hit, count)[slots[matched]]
        excused[matched, band] = unpack_lanes(table.excused, count)[slots[matched]]
        if table.pair_errors is not None:
            errors[matched, band] = table.pair_errors[slots[matched], 0]
    slot = np.full_like(first.slot, UNMATCHED)
    slot[rows] = np.arange(len(rows))
    return replace(
        first,
        protocol=protocol,
        outside=outside,
        slot=slot,
        hit=pack_lanes(hit.reshape(len(rows), len(tables) * count)),
        excused=pack_lanes(excused.reshape(len(rows), len(tables) * count)),
        truth_ignored=truth_ignored,
        pair_errors=errors if protocol.error_figures else None,
    )
