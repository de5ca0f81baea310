"""Sums detections by class and by bin of score."""

import cython
from cython.cimports.apmeter.kernel_types import F64s, I32s, MutF64s, MutI64s, U8s, f64, i64


def add_to_bins(score: F64s, label: I32s, chosen: U8s, edges: F64s, counts: MutI64s, sums: MutF64s) -> None:
    """Count the chosen rows and sum their scores, in cell `label * bins + bin`.

    Scores are from 0 to 1. Bins are equal and closed on the right, and the first holds 0 too.
    """
    bins: i64 = edges.shape[0] - 1
    row: i64
    with cython.nogil:
        for row in range(score.shape[0]):
            value: f64 = score[row]
            # The product is rounded, so the edges have the last word.
            place: i64 = min(cython.cast(i64, value * bins), bins - 1)
            place += value > edges[place + 1]
            place -= (place > 0) & (value <= edges[place])
            counts[label[row] * bins + place] += chosen[row]
            sums[label[row] * bins + place] += value * chosen[row]
