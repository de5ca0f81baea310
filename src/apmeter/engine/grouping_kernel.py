"""A stable counting sort, in pieces that threads can share."""

import cython
from cython.cimports.apmeter.kernel_types import I32s, MutI32s, MutI64s, i32, i64


def count_keys(keys: I32s, rows: I32s, counts: MutI64s) -> None:
    """Add one to `counts[keys[row]]` for each of `rows`."""
    position: i64
    with cython.nogil:
        for position in range(rows.shape[0]):
            counts[keys[rows[position]]] += 1


def place_rows(keys: I32s, rows: I32s, next_place: MutI64s, grouped: MutI32s) -> None:
    """Put each of `rows` at the next free place of its key."""
    position: i64
    with cython.nogil:
        for position in range(rows.shape[0]):
            key: i32 = keys[rows[position]]
            grouped[next_place[key]] = rows[position]
            next_place[key] += 1
