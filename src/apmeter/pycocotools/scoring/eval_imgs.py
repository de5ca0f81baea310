"""The dicts of `evalImgs`: one for each category, area range and image that has something in it."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple, Protocol

import numpy as np

from apmeter.base.arrays import BandBits, Bits, Counts, Flags, Floats, Indices
from apmeter.engine.match_table import UNMATCHED
from apmeter.pycocotools.loading.columns import Record

NAMELESS_MATCH = 0.5
"""In `dtMatches` and `gtMatches`, 0 means no match. This stands for an id that is 0, or no number."""


class Won(NamedTuple):
    """The matches in one image and area range. Later ones are of detections that rank lower."""

    detection: Indices | Counts
    truth: Indices | Counts
    thresholds: Flags
    """(pairs, thresholds)"""


def unpack_lanes(bits: Bits, band_count: int, threshold_count: int) -> Flags:
    """(rows, words) bits as (rows, bands, thresholds) flags."""
    as_bytes = bits.astype("<u8", copy=False).view(np.uint8)
    flags = np.unpackbits(as_bytes, axis=1, count=band_count * threshold_count, bitorder="little")
    return flags.view(np.bool_).reshape(len(bits), band_count, threshold_count)


def entry_dict(
    setting: tuple[Any, Any, Any, Any],
    threshold_count: int,
    detections: tuple[list[Any], list[Any], list[bool]],
    truth: tuple[list[Any], list[bool]],
    won: Won | None,
) -> Record:
    """`setting` is the image, category, area range and cap. Detections come best first, as ids, scores and
    whether each is out of range; the truth as ids and whether each is ignored."""
    (ids, scores, outside), (truth_ids, ignored) = detections, truth
    order = sorted(range(len(ignored)), key=ignored.__getitem__)
    partner, truth_partner = np.zeros((threshold_count, len(ids))), np.zeros((threshold_count, len(order)))
    excused = np.empty(partner.shape, np.bool_)
    excused[:] = outside
    if won is not None and len(won.truth):
        pair, threshold = won.thresholds.nonzero()
        row, truth_row = won.detection[pair], won.truth[pair]
        partner[threshold, row] = _markers(truth_ids)[truth_row]
        truth_partner[threshold, truth_row] = _markers(ids)[row]
        excused[threshold, row] = np.array(ignored)[truth_row]
        truth_partner = truth_partner[:, order]
    return {
        **dict(zip(("image_id", "category_id", "aRng", "maxDet"), setting, strict=True)),
        "dtIds": ids,
        "gtIds": [truth_ids[place] for place in order],
        "dtMatches": partner,
        "gtMatches": truth_partner,
        "dtScores": scores,
        "gtIgnore": np.array([int(ignored[place]) for place in order]),
        "dtIgnore": excused,
    }


def _markers(ids: list[Any]) -> Floats:
    return np.array(
        [key if isinstance(key, int | Real) and key else NAMELESS_MATCH for key in ids], np.float64
    )


class Block(NamedTuple):
    """What `accumulate` needs of some entries, laid end to end. The columns are a match table's."""

    lengths: Counts
    """Each entry's number of detections."""
    to_find: Counts
    """(entries, bands)"""
    score: Floats
    outside: BandBits
    slot: Indices
    hit: Flags
    """(slots, bands, thresholds)"""
    excused: Flags

    def band(self, band: int) -> "Block":
        one = slice(band, band + 1)
        return self._replace(
            to_find=self.to_find[:, one],
            outside=(self.outside >> band & 1).astype(np.uint16, copy=False),
            hit=self.hit[:, one],
            excused=self.excused[:, one],
        )


def block_of_dicts(entries: list[Record], threshold_count: int) -> Block:
    def lanes(key: str) -> Flags:
        parts = [np.empty((threshold_count, 0), np.bool_), *(entry[key] for entry in entries)]
        return np.concatenate(parts, axis=1, dtype=np.bool_, casting="unsafe").T[:, None]

    score = np.array([score for entry in entries for score in entry["dtScores"]], np.float64)
    excused = lanes("dtIgnore")
    to_find = [len(entry["gtIgnore"]) - np.count_nonzero(entry["gtIgnore"]) for entry in entries]
    return Block(
        lengths=np.array([len(entry["dtScores"]) for entry in entries], np.int64),
        to_find=np.array(to_find, np.int64).reshape(-1, 1),
        score=score,
        outside=np.zeros(len(score), np.uint16),
        slot=np.arange(len(score), dtype=np.int32),
        hit=lanes("dtMatches") & ~excused,
        excused=excused,
    )


def joined(blocks: list[Block]) -> Block:
    first_slots = np.cumsum([0] + [len(block.hit) for block in blocks[:-1]], dtype=np.int32)
    whole = Block(*map(np.concatenate, zip(*blocks, strict=True)))
    shift = first_slots.repeat([len(block.slot) for block in blocks])
    return whole._replace(slot=np.where(whole.slot == UNMATCHED, whole.slot, whole.slot + shift))


class EntrySource(Protocol):
    block: Block

    def entry(self, cell: int, band: int) -> Record: ...


class Entry(dict[str, Any]):
    """A dict that fills itself when it is first used.

    Training loops move hundreds of thousands of these between arrays and processes, and never look inside.
    `accumulate` reads an unused one from its source, and a used one, which may be edited, as any dict.
    """

    __slots__ = ("cell", "origin")

    def __init__(self, *arguments: Any, **items: Any) -> None:
        """As a dict's, since code that walks nested containers rebuilds one as `type(old)(items)`."""
        super().__init__(*arguments, **items)
        self.origin: tuple[EntrySource, int] | None = None
        """The source and the band, until it is filled."""
        self.cell = 0

    def fill(self) -> None:
        if (origin := self.origin) is not None:
            dict.update(self, origin[0].entry(self.cell, origin[1]))
            self.origin = None

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return (dict, (dict(self),)) if self.origin is None else (unfilled, (self.origin, self.cell))


def unfilled(origin: tuple[EntrySource, int], cell: int) -> Entry:
    entry: Entry = dict.__new__(Entry)
    entry.origin, entry.cell = origin, cell
    return entry


def _filling(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        for argument in arguments:
            if type(argument) is Entry:
                argument.fill()
        return method(*arguments, **keywords)

    return call


_NOT_ABOUT_CONTENTS = {"__class_getitem__", "__getattribute__", "__new__", "__sizeof__", "fromkeys"}
for _name, _method in vars(dict).items():
    if callable(_method) and _name not in _NOT_ABOUT_CONTENTS and _name not in vars(Entry):
        setattr(Entry, _name, _filling(_method))
