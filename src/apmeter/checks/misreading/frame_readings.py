"""Fits the frame that predictions were left in: a network's input, or a language model's grid."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import log

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.checks.misreading.evidence import FEWEST_MATCHES, LEAST_SHARE
from apmeter.checks.misreading.reading import Reading, Readings
from apmeter.checks.misreading.trial_images import TrialImages
from apmeter.data.columns import Frame
from apmeter.data.units import placement
from apmeter.options import FRAMES

USUAL_SIZES = (
    *(100, 224, 240, 256, 300, 320, 360, 384, 416, 448, 480, 512, 540, 576, 608, 640, 720, 768),
    *(800, 896, 960, 1000, 1024, 1080, 1280, 1333, 1536, 1920),
)
SIZES = {0.03: USUAL_SIZES, 0.004: sorted({*range(32, 1025, 32), *range(100, 2001, 100), 2048})}
ZOOMS = {
    0.03: (0.125, 0.25, 0.5, 2, 4, 8),
    0.006: (0.1, 0.2, 1 / 3, 0.4, 0.6, 2 / 3, 0.75, 0.8, 1, 1.25, 4 / 3, 1.5, 3, 10),
}
"""Round numbers, by how closely a fit must pin one down for it to be believed."""
STRIDE = 32
"""A network pads its input to a multiple of this."""
VOTE_WIDTH = 0.05
LEAST_CHANGE = 0.02
"""A frame that moves the boxes by less is a model's own bias."""
LEAST_DOUBT = 0.003


def fitted_frames(trial: TrialImages, present: Readings) -> Iterator[Reading]:
    """The predictions in the frame of each kind that best takes their layout to the truth."""
    truth, predictions = present
    frames = [_fitted(kind, trial, present) for kind in (FRAMES if predictions.has_sizes else ["zoom"])]
    if predictions.has_sizes and not np.ptp(predictions.sizes, axis=0).any():
        frames += _padded_to_stride(replace(predictions, frame=None))
    for reading in filter(None, frames):
        if (
            np.abs(reading.boxes - reading.in_frame).mean(axis=0).max()
            > LEAST_CHANGE / 2 * truth.boxes.mean()
        ):
            yield reading


def scale_and_doubt(basis: Floats, boxes: Floats, is_uniform: bool = False) -> tuple[Floats, Floats]:
    """The factors in x and y from one list of boxes' centres to another's, and how far off they could be."""
    x, y = basis[:, :2] + basis[:, 2:], boxes[:, :2] + boxes[:, 2:]
    weight = 1 / (boxes[:, 2:] - boxes[:, :2]) ** 2  # A detection errs in proportion to its size.
    weight = np.minimum(weight, 4 * np.sort(weight, axis=0)[len(weight) // 2])
    axis = None if is_uniform else 0
    total = (weight * x * x).sum(axis=axis)
    scale = (weight * x * y).sum(axis=axis) / total + np.zeros(2)
    error = np.sqrt(((weight * x * (y - scale * x)) ** 2).sum(axis=axis)) / total
    return scale, np.maximum(4 * error / scale, LEAST_DOUBT)


def _fitted(kind: str, trial: TrialImages, present: Readings) -> Reading | None:
    """In a frame of size 1 the truth would be the predictions over the real frame's size."""
    truth, predictions = present
    factor, offset = placement(Frame(kind, 1, 1), truth.sizes)
    basis, boxes = truth.boxes * np.tile(factor, 2) + np.tile(offset, 2), predictions.in_frame
    rows, objects = trial.neighbours
    is_uniform = kind in ("letterbox", "longest_side")
    if (
        scale := _voted(_logs(boxes)[:, rows] - _logs(basis)[:, objects], len(set(rows.tolist())), is_uniform)
    ) is None:
        return None
    for _ in range(3):
        pairs = Readings(truth, replace(predictions, frame=Frame(kind, *scale))).fit(trial).pairs
        if len(pairs.truth) < FEWEST_MATCHES:
            return None
        matched = basis[pairs.truth], boxes[pairs.detection]
        scale, doubt = scale_and_doubt(*matched, is_uniform)
    if abs(log(scale[0] / scale[1])) <= np.hypot(*doubt):
        scale, doubt = scale_and_doubt(*matched, is_uniform=True)
    usual = [_usual(*each, ZOOMS if kind == "zoom" else SIZES) for each in zip(scale, doubt, strict=True)]
    if usual[0] and usual[1]:
        return replace(predictions, frame=Frame(kind, usual[0], usual[1]))
    return replace(predictions, frame=Frame(kind, *(float(f"{side:.3g}") for side in scale)), is_exact=False)


def _logs(boxes: Floats) -> Floats:
    """Of the centres' x and y, and of the widths and heights."""
    return np.log(np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]).T)


def _voted(ratios: Floats, voters: int, is_uniform: bool) -> Floats | None:
    """Any detection and object whose centres and sizes differ by one factor vote for it."""
    x, y, width, height = ratios
    agrees = (np.abs(x - width) < 0.35) & (np.abs(y - height) < 0.35)
    votes = ratios[:2, agrees & (np.abs(x - y) < 3 * VOTE_WIDTH) if is_uniform else agrees]
    if votes.shape[1] < FEWEST_MATCHES:
        return None
    cells, counts = np.unique(
        np.rint(votes[0] / VOTE_WIDTH) + 1j * np.rint(votes[1] / VOTE_WIDTH), return_counts=True
    )
    top = cells[counts.argsort()[-8:]]
    near = np.abs(votes[0] + 1j * votes[1] - VOTE_WIDTH * top[:, None]) < 1.2 * VOTE_WIDTH
    best = near[near.sum(axis=1).argmax()]
    if best.sum() < max(FEWEST_MATCHES, voters * LEAST_SHARE / 2):
        return None
    middle: Floats = np.exp(np.sort(votes[:, best])[:, best.sum() // 2])
    return middle


def _usual(value: float, doubt: float, tiers: Mapping[float, Iterable[float]]) -> float | None:
    """The one round number that the value could be."""
    for tier in (tier for most, tier in tiers.items() if doubt <= most):
        if near := [each for each in tier if abs(each - value) <= doubt * value]:
            return near[0] if len(near) == 1 else None
    return None


def _padded_to_stride(predictions: Reading) -> Iterator[Reading]:
    """Letterboxes that are no larger than images of this one size need."""
    size, reach = predictions.sizes[0], predictions.in_frame.max()
    for side in (side for side in USUAL_SIZES if side % STRIDE == 0 and 0.9 * reach <= side <= 1.4 * reach):
        resized = size * side / size.max()
        if ((canvas := np.ceil(resized / STRIDE) * STRIDE) - resized).max() >= 2:
            yield replace(predictions, frame=Frame("letterbox", *map(int, canvas)))
