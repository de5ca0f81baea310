"""Tells YOLO's pose lines, a box and then keypoints, from its polygons, which look alike."""

import numpy as np

from apmeter.base.arrays import Flags, Floats
from apmeter.errors import InputError
from apmeter.formats.box_format import FAILS
from apmeter.formats.request import Request
from apmeter.parsing.text.rows import TextRows

SAMPLE = 200
VERTICES_TRACED = 40
FEW = 8
FEWEST_TANGLES = 3
"""One or two outlines may cross themselves by a slip of the hand."""


def keypoint_shape(
    rows: TextRows, stated: tuple[int, int] | None, source: str, request: Request
) -> tuple[int, int] | None:
    """The number of keypoints after the box and the numbers that each has, if these are pose labels."""
    if not len(rows) or rows.counts.max() <= 5:
        return None
    if stated or rows.counts.min() != rows.counts.max():
        return stated
    after_box = int(rows.counts[0]) - 4
    extra = after_box - (not request.is_truth)
    if request.truth is not None and request.truth.keypoints is not None:
        count = request.truth.keypoints.shape[1]
        if extra in (2 * count, 3 * count):
            return count, extra // count
    if request.is_truth and extra % 3 == 0:
        visibility = rows.columns(4, extra)[:, 2::3]
        # A polygon can lie along the image's edge, at 0 or 1.
        no_polygon = extra % 2 or request.wants("keypoints") or visibility.max() == 2
        if no_polygon and np.isin(visibility, (0, 1, 2)).all():
            return extra // 3, 3
    if request.wants("corners"):
        return None

    lines = rows.numbers.reshape(len(rows), -1)[:: len(rows) // SAMPLE + 1]
    is_tangled = _cross_themselves(lines)
    # With or without a score. Of two that fit equally, the one that is usual for this side is first.
    shapes = [(after_box // width, width) for width in (3, 2) if after_box >= width and after_box % width < 2]
    shapes.sort(key=lambda shape: shape[0] * shape[1] != extra)
    fits = [_fit(lines, *shape, is_tangled) for shape in shapes]
    if any(fits):
        return shapes[fits.index(max(fits))]
    if request.wants("keypoints"):
        return (extra // 3, 3) if extra % 3 == 0 and not request.is_truth else (extra // 2, 2)
    if after_box > 5 and is_tangled.sum() >= max(FEWEST_TANGLES, (1 - FAILS) * len(lines)):
        raise InputError(
            f"{source} has {4 + after_box} numbers after each class. As polygons they cross themselves, and "
            "as poses their points lie outside their boxes. For poses, put a data.yaml with `kpt_shape` "
            "among the files. For polygons, list the vertices in order.",
            "need-box-format",
        )
    return None


def _fit(lines: Floats, count: int, width: int, is_tangled: Flags) -> float:
    """The share of the points that lie in the box before them; 0 if that box may be two more vertices."""
    centre, size = lines[:, None, :2], lines[:, None, 2:4]
    points = lines[:, 4 : 4 + count * width].reshape(len(lines), count, width)[:, :, :2]
    points = np.where((points > 0).any(axis=2, keepdims=True), points, centre)  # 0, 0 is an unlabelled one
    inside = np.asarray((np.abs(points - centre) <= 0.6 * size).all(axis=2))
    # A small polygon fits that box too. But then its second vertex does as well, and it fills little of it.
    second_is_outside = (np.abs(size - centre) > size).any(axis=(1, 2))
    fills_it = (np.ptp(points, axis=1, keepdims=True) > 0.6 * size).any(axis=(1, 2))
    is_no_polygon = second_is_outside | (is_tangled & fills_it)
    # A few large polygons can fill it by chance, but a pose of many points would also be a tangle.
    speaks_for_it = is_no_polygon if len(lines) < FEW and count >= FEW else second_is_outside | fills_it
    all_inside = np.mean(inside.all(axis=1)) >= 1 - FAILS and np.mean(speaks_for_it) >= 0.5
    # A model puts hidden joints outside the box, so most will do where the line is no good as a polygon.
    most_inside = len(lines) >= FEWEST_TANGLES and np.mean(is_no_polygon & (inside.mean(axis=1) >= 0.5)) > 0.5
    return float(inside.mean()) if all_inside or most_inside else 0.0


def _cross_themselves(lines: Floats) -> Flags:
    """Which lines, read as polygons, have two sides that cross. Sides that only touch don't count."""
    pairs = lines[:, : lines.shape[1] // 2 * 2]
    vertices = pairs[:, ::2] + 1j * pairs[:, 1::2]
    path = np.hstack([vertices, vertices[:, :1]])[:, : VERTICES_TRACED + 1]
    along = np.diff(path)[:, :, None]
    # Which hand of each side every vertex is on.
    hand = ((path[:, None, :] - path[:, :-1, None]) * along.conj()).imag
    straddles = hand[:, :, :-1] * hand[:, :, 1:] < -1e-18
    return np.asarray((straddles & straddles.transpose(0, 2, 1)).any(axis=(1, 2)))
