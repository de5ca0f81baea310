"""Takes off the track id that Ultralytics' `save_txt` writes last on a line, for any task."""

from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Flags
from apmeter.formats.box_format import LARGEST_FRACTION
from apmeter.formats.request import Request
from apmeter.parsing.text.rows import TextRows

FEWEST_LINES = 3
LOW_ID = 5


def without_track_ids(rows: TextRows, request: Request) -> TextRows | None:
    """None if the whole numbers that most lines end in are something else."""
    # A frame in which the tracker has confirmed nothing is written without ids.
    has_id = (rows.last_numbers() % 1 == 0) & (rows.counts > 4)
    numbers = np.delete(rows.numbers, rows.offsets[1:][has_id] - 1)
    if not has_id.any() or np.abs(numbers).max() >= LARGEST_FRACTION or not _are_ids(rows, has_id, request):
        return None
    counts = rows.counts - has_id
    return replace(rows, numbers=numbers, counts=counts, offsets=np.append(0, counts.cumsum()))


def _are_ids(rows: TextRows, has_id: Flags, request: Request) -> bool:
    ids, file, counts = rows.last_numbers()[has_id], rows.file[has_id], rows.counts[has_id]
    order = np.lexsort((ids, file))
    if ids.min() < 0 or ((np.diff(ids[order]) == 0) & (np.diff(file[order]) == 0)).any():
        return False  # A track is in a frame once.
    keypoints = None if request.truth is None else request.truth.keypoints
    if keypoints is None:
        follow_scores = (counts % 2 == 0).all()
    else:
        follow_scores = np.isin(counts - 6, (0, 2 * keypoints.shape[1], 3 * keypoints.shape[1])).all()
    if ids.max() < LARGEST_FRACTION:  # One track, unless it is a score, a flag or a corner at the edge.
        before = rows.numbers[rows.offsets[1:][has_id] - 2]
        return bool(follow_scores and len(ids) >= FEWEST_LINES and ids.all() and (before % 1).all())
    # Without a score before them, they may be percentages.
    return bool(follow_scores or ids.min() <= LOW_ID or ids.max() > 100)
