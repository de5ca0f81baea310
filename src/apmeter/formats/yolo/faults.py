"""Finds the labels that YOLO's trainers clean away. The protocol decides what becomes of them."""

import numpy as np

from apmeter.base.arrays import Flags, Floats
from apmeter.data.columns import Objects
from apmeter.parsing.text.rows import TextRows


def repeats(rows: TextRows) -> Flags | None:
    """The lines that repeat an earlier one of their file, in single precision. None if there is none."""
    numbers = rows.numbers.astype(np.float32) + np.float32(0)  # Adding 0 makes -0 and 0 one number.
    sums = np.add.reduceat(numbers.view(np.uint32), rows.offsets[:-1], dtype=np.uint32)
    keys = rows.file.astype(np.int64) << 32 | sums
    ordered = np.sort(keys)
    if not len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
        return None
    flags = np.zeros(len(rows), np.bool_)
    first_of: dict[tuple[int, int, bytes], int] = {}
    for row in np.flatnonzero(np.isin(keys, shared)).tolist():
        line = rows.file[row], rows.label[row], numbers[rows.offsets[row] : rows.offsets[row + 1]].tobytes()
        flags[row] = first_of.setdefault(line, row) != row
    return flags if flags.any() else None


def overshoots(rows: TextRows, labels: Objects) -> Floats | None:
    """How far each label lies outside 0 to 1, or infinity if nothing excuses it. None if all are sound.

    A polygon is judged by its box's centre and size. A pose's box may be above 1, but not its points.
    """
    if not labels.normalised or labels.boxes is None:
        return None
    is_polygon = rows.counts > 5
    is_mixed = is_polygon.any() and not is_polygon.all()
    if not is_mixed and rows.numbers.min() >= 0 and rows.numbers.max() <= 1:
        return None
    boxes = labels.boxes.astype(np.float32)
    lowest, highest = boxes.min(axis=1), boxes.max(axis=1)
    if labels.keypoints is not None:
        points = labels.keypoints.astype(np.float32)
        lowest, highest = np.minimum(lowest, points.min(axis=(1, 2))), points[:, :, :2].max(axis=(1, 2))
    overshoot: Floats = np.maximum(-lowest, highest - 1).astype(np.float64)
    overshoot[(boxes[:, 2:] < 0).any(axis=1)] = np.inf
    overshoot[~is_polygon & np.isin(rows.file, rows.file[is_polygon])] = np.inf
    return overshoot
