"""Rewrites a ranking for a resample of the images."""

import cython
from cython.cimports.apmeter.kernel_types import (
    I32Rows,
    I32s,
    I64Pointer,
    I64s,
    MutI32s,
    MutI64Rows,
    MutI64s,
    i32,
    i64,
)

USUAL_COPIES = cython.declare(cython.const[i32], 4)
SPARE_ROWS = USUAL_COPIES
"""How far `repeat_runs` may write past the end of the ranking."""


def repeat_runs(
    run_starts: I32s, run_images: I32s, class_runs: I64s, copies: I32s, rows: MutI32s, offsets: MutI64s
) -> None:
    """List each run of rows once for each copy of its image.

    Run r is the rows from `run_starts[r]` to `run_starts[r + 1]`, and class c has the runs from
    `class_runs[c]` to `class_runs[c + 1]`.
    """
    filled: i64 = 0
    label: i64
    run: i64
    copy: i32
    _copy: i32
    row: i32
    with cython.nogil:
        for label in range(class_runs.shape[0] - 1):
            for run in range(class_runs[label], class_runs[label + 1]):
                start: i32 = run_starts[run]
                stop: i32 = run_starts[run + 1]
                times: i32 = copies[run_images[run]]
                if stop - start == 1 and times <= USUAL_COPIES:
                    # Writing too many, to be overwritten, beats a loop whose length is random.
                    for copy in range(USUAL_COPIES):
                        rows[filled + copy] = start
                    filled += times
                    continue
                for _copy in range(times):
                    for row in range(start, stop):
                        rows[filled] = row
                        filled += 1
            offsets[label + 1] = filled


def unroll_ties(
    image: I32s,
    starts: I32s,
    lengths: I32s,
    times: I32s,
    first_weights: I32s,
    rows: MutI32s,
    weight_rows: MutI32s,
) -> None:
    """List each row with its image as its row of weights, but each tie `times`, with rows of its own."""
    filled: i64 = 0
    done: i32 = 0
    tie: i64
    copy: i32
    row: i32
    with cython.nogil:
        for tie in range(starts.shape[0] + 1):
            is_past_all: cython.bint = tie == starts.shape[0]
            for row in range(done, image.shape[0] if is_past_all else starts[tie]):
                rows[filled], weight_rows[filled] = row, image[row]
                filled += 1
            if is_past_all:
                break
            done = starts[tie] + lengths[tie]
            for copy in range(times[tie]):
                for row in range(starts[tie], done):
                    rows[filled], weight_rows[filled] = row, first_weights[tie] + copy
                    filled += 1


def add_rows(source: I32Rows, source_rows: I32s, target: MutI64Rows, target_rows: I32s) -> None:
    """`np.add.at(target, target_rows, source[source_rows])`, many times as fast."""
    place: i64
    column: i64
    with cython.nogil:
        for place in range(source_rows.shape[0]):
            row: i64 = source_rows[place]
            total: I64Pointer = cython.address(target[target_rows[place], 0])
            for column in range(source.shape[1]):
                total[column] += source[row, column]
