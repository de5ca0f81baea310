"""Some of a match table's bands, as a table of their own."""

from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Bits
from apmeter.engine.match_table import MatchTable
from apmeter.protocols.rules import Protocol


def only_bands(table: MatchTable, first: int, protocol: Protocol) -> MatchTable:
    """As many as the protocol has, from the band `first` on."""
    bands = protocol.bands
    width, mask = len(protocol.thresholds), np.uint16((1 << len(bands)) - 1)
    hit, excused = (_lanes(bits, first * width, len(bands) * width) for bits in (table.hit, table.excused))
    return replace(
        table,
        protocol=protocol,
        hit=hit,
        excused=excused,
        outside=table.outside >> np.uint16(first) & mask,
        truth_ignored=table.truth_ignored >> np.uint16(first) & mask,
        links=None,
        at_cuts=None if table.at_cuts is None else table.at_cuts[:, first : first + len(bands)],
        pair_errors=None if table.pair_errors is None else table.pair_errors[:, first : first + len(bands)],
    )


def _lanes(bits: Bits, start: int, count: int) -> Bits:
    """`count` lanes from `start` on, moved to the front."""
    moved = np.empty((len(bits), -(-count // 64)), np.uint64)
    for target, lane in zip(moved.T, range(start, start + count, 64), strict=True):
        (word, shift), wanted = divmod(lane, 64), min(start + count - lane, 64)
        np.right_shift(bits[:, word], np.uint64(shift), out=target)
        if shift + wanted > 64:
            target |= bits[:, word + 1] << np.uint64(64 - shift)
        target &= np.uint64((1 << wanted) - 1)
    return moved
