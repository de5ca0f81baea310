"""The building blocks of AP, on plain arrays. They run on the same engine as `evaluate`."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.data.columns import BoxFormat, Classes, Images
from apmeter.engine.integration import integrate, rank
from apmeter.engine.match_table import UNMATCHED, MatchTable
from apmeter.engine.pairs import box_overlaps
from apmeter.errors import InputError
from apmeter.options import BOX_FORMATS
from apmeter.protocols.rules import ALL_POINTS, ELEVEN_POINTS, HUNDRED_AND_ONE_POINTS, Integration, Protocol

INTEGRATIONS: dict[int | str, Integration] = {
    11: ELEVEN_POINTS,
    101: HUNDRED_AND_ONE_POINTS,
    "all": ALL_POINTS,
}


def box_iou(
    truth: ArrayLike,
    predictions: ArrayLike,
    *,
    box_format: BoxFormat = "xyxy",
    inclusive: bool = False,
    crowd: ArrayLike | None = None,
) -> Floats:
    """The intersection over union of every pair of boxes.

    Args:
        truth: (n, 4) boxes.
        predictions: (m, 4) boxes.
        box_format: "xyxy", "xywh" or "cxcywh".
        inclusive: Add a pixel to each width and height, as VOC and ImageNet do.
        crowd: (n,) flags. Overlap with a crowd divides by the prediction's area alone, as in COCO.

    Returns:
        An (n, m) array. An empty or inverted box overlaps nothing.

    Examples:
        >>> box_iou([[0, 0, 10, 10]], [[0, 0, 10, 5], [20, 20, 30, 30]])
        array([[0.5, 0. ]])
    """
    if box_format not in BOX_FORMATS:
        raise InputError(f"box_format can't be {box_format!r}. Choose from {', '.join(BOX_FORMATS)}.")
    true, predicted = _rows(truth, "truth", 4), _rows(predictions, "predictions", 4)
    is_region = np.zeros(len(true), np.bool_) if crowd is None else _flags(crowd, "crowd", len(true))
    return box_overlaps(predicted, true, box_format, float(inclusive), is_region).T


def precision_recall(
    hits: ArrayLike, truth_count: int, *, scores: ArrayLike | None = None
) -> tuple[Floats, Floats]:
    """Precision and recall at every rank K: TP(K) / K and TP(K) / truth_count.

    Args:
        hits: (n,) whether each detection is a true positive, best first unless `scores` is given.
        truth_count: How many objects there are to find. With none, recall is NaN.
        scores: (n,) scores to rank by. Equal scores keep their order.

    Returns:
        Two (n,) arrays, with rank K at index K - 1.

    Examples:
        >>> precision_recall([True, False, True, False], truth_count=4)[1]
        array([0.25, 0.25, 0.5 , 0.5 ])
    """
    table = _table(hits, truth_count, scores)
    found = np.cumsum(table.slot[rank(table, 1).rows] != UNMATCHED, dtype=np.float64)
    return found / np.arange(1, len(found) + 1), found / (truth_count or np.nan)


def average_precision(
    hits: ArrayLike,
    truth_count: int,
    *,
    scores: ArrayLike | None = None,
    points: Literal[11, 101, "all"] | Integration = "all",
) -> float:
    """AP: the mean, over recall r, of the best precision at any recall of r or more.

    Args:
        hits: As for `precision_recall`.
        truth_count: How many objects there are to find. With none, AP is NaN.
        scores: As for `precision_recall`.
        points: Read the curve at 11 recalls (VOC 2007), at 101 (COCO), or take its whole area.

    Examples:
        >>> average_precision([True, False, False, True], truth_count=4)
        0.375
    """
    rule = points if isinstance(points, Integration) else INTEGRATIONS.get(points)
    if rule is None:
        raise InputError(f'points can\'t be {points!r}. Choose from 11, 101 and "all".')
    if rule.score_cuts and scores is None:
        raise InputError(f"The rule {rule.name} cuts the scores. Pass them as scores=.", "missing-score")
    table = replace(_table(hits, truth_count, scores), protocol=Protocol("plain", integration=rule))
    return float(integrate(table, rank(table, 1), 1).ap.item())


def _table(hits: ArrayLike, truth_count: int, scores: ArrayLike | None) -> MatchTable:
    """The match table of one class in one image."""
    is_hit = _flags(hits, "hits")
    count = len(is_hit)
    score = np.zeros(count) if scores is None else _rows(scores, "scores")
    if len(score) != count:
        raise InputError(f"There are {count} hits and {len(score)} scores. Give one score a detection.")
    if not is_hit.sum() <= truth_count < 2**31 or truth_count != int(truth_count):
        raise InputError(
            f"truth_count is {truth_count}, with {is_hit.sum()} hits. Count every object to find."
        )
    first: Indices = np.zeros(count, np.int32)
    every_truth: Indices = np.zeros(int(truth_count), np.int32)
    return MatchTable(
        protocol=Protocol("plain"),
        images=Images([0]),
        classes=Classes([0]),
        image=first,
        label=first,
        score=score,
        tier=np.zeros(count, np.uint8),
        outside=np.zeros(count, np.uint16),
        slot=np.where(is_hit, first, np.int32(UNMATCHED)),
        hit=np.ones((1, 1), np.uint64),
        excused=np.zeros((1, 1), np.uint64),
        truth_image=every_truth,
        truth_label=every_truth,
        truth_ignored=np.zeros(len(every_truth), np.uint16),
    )


def _rows(values: ArrayLike, name: str, *row_shape: int) -> Floats:
    wanted = f"{name} must be numbers of shape (n,{''.join(f' {size}' for size in row_shape)})"
    try:
        array = np.ascontiguousarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{wanted}.") from None
    if array.size == 0 or array.shape == row_shape:
        array = array.reshape(-1, *row_shape)
    if array.shape[1:] != row_shape:
        raise InputError(f"{wanted}, not {array.shape}.")
    if not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(array))[0, 0]
        raise InputError(f"{name}[{row}] is NaN or infinite. Correct or remove it.", "not-finite")
    return array


def _flags(values: ArrayLike, name: str, count: int | None = None) -> Flags:
    numbers = _rows(values, name)
    if count not in (None, len(numbers)) or not np.isin(numbers, (0, 1)).all():
        raise InputError(f"{name} must be {count or 'a list of'} flags, each True or False.")
    return numbers.astype(np.bool_)
