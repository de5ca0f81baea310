"""Rows gathered by image or by class, and ranked by score."""

from dataclasses import dataclass

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.base.parallel import group_spans, parallel_map, spans
from apmeter.engine import grouping_kernel

ROWS_PER_TASK = 32_768
"""Enough to hide a thread's overhead, few enough to stay in its cache."""
NO_ROWS, NO_FLAGS = np.empty(0, np.int32), np.empty(0, np.uint8)


@dataclass(frozen=True, eq=False, repr=False)
class Groups:
    """Group g is `rows[offsets[g]:offsets[g + 1]]`."""

    rows: Indices
    offsets: Counts

    def __getitem__(self, group: int) -> Indices:
        return self.rows[self.offsets[group] : self.offsets[group + 1]]

    def part(self, first: int, stop: int) -> "Groups":
        """Groups `first` to `stop`, sharing `rows` with the whole."""
        return Groups(self.rows, self.offsets[first : stop + 1])

    @property
    def members(self) -> Indices:
        """The rows of all the groups."""
        return self.rows[self.offsets[0] : self.offsets[-1]]


def group_rows(
    keys: Indices, key_count: int, rows: Indices | Flags | None = None, threads: int = 1
) -> Groups:
    """Gather `rows` (listed or flagged; by default, all) by `keys[row]`, keeping their order in a group."""
    listed, wanted, count = NO_ROWS, NO_FLAGS, len(keys)
    if rows is not None and rows.dtype == np.bool_:
        wanted = rows.view(np.uint8)
    elif rows is not None:
        listed, count = rows.astype(np.int32, copy=False), len(rows)
    pieces = spans(count, max(4 * ROWS_PER_TASK, key_count, -(-count // threads)))
    # The padding keeps two threads' counters off one cache line.
    counts = np.zeros((len(pieces), key_count + 16), np.int64)[:, :key_count]

    def tally(grouped: Indices) -> Indices:
        parallel_map(
            lambda i: grouping_kernel.tally(keys, listed, wanted, *pieces[i], counts[i], grouped),
            range(len(pieces)),
            threads,
        )
        return grouped

    tally(NO_ROWS)
    offsets = np.zeros(key_count + 1, np.int64)
    np.cumsum(counts.sum(axis=0), out=offsets[1:])
    counts[:] = counts.cumsum(axis=0) - counts + offsets[:-1]
    return Groups(tally(np.empty(offsets[-1], np.int32)), offsets)


def sort_by_score(groups: Groups, scores: Floats, threads: int) -> None:
    """Order each group by falling score, in place. Equal scores keep their order."""

    def sort(span: tuple[int, int]) -> None:
        part = groups.part(*span)
        count = len(part.members)
        keys, gathered = np.empty(count, np.uint64), np.empty(count, np.float64)
        group_bits, place_bits = len(part.offsets).bit_length(), count.bit_length()
        grouping_kernel.pack_keys(part.rows, part.offsets, scores, group_bits, place_bits, keys, gathered)
        keys.sort()  # NumPy sorts integers with vector instructions
        grouping_kernel.unpack_keys(keys, gathered, place_bits, part.members)

    parallel_map(sort, group_spans(groups.offsets, ROWS_PER_TASK), threads)


def rows_of(flags: Flags) -> Indices:
    return np.flatnonzero(flags).astype(np.int32)
