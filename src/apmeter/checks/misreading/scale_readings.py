"""Predictions that were left in a network's square input, or on a language model's grid of 1000."""

import numpy as np

from apmeter.checks.misreading.box_readings import (
    FAR_MORE,
    Better,
    Reading,
    Readings,
    matches,
    telling_overlap,
)
from apmeter.checks.misreading.trial_images import TrialImages
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import BoxFormat
from apmeter.engine.pairs import Pairs

SCALES = (
    100,
    224,
    256,
    300,
    320,
    384,
    416,
    448,
    512,
    576,
    608,
    640,
    768,
    800,
    896,
    960,
    1000,
    1024,
    1280,
    1536,
)
TOLERANCE = 0.01
"""A scale that is merely near the true one matches well too, but would give a wrong figure."""


def better_scale(sample: TrialImages, present: Readings, pairs: Pairs) -> Better | None:
    """A usual scale under which far more of the top detections lie on an object."""
    truth, predictions = present
    if predictions.normalised or not predictions.has_sizes or matches(pairs, 0.7) * FAR_MORE > len(sample):
        return None
    layouts: list[BoxFormat] = [predictions.layout]
    if predictions.layout != "xyxy" and (predictions.numbers[:, 2:] >= predictions.numbers[:, :2]).all():
        layouts.append("xyxy")
    tried = []
    for layout in layouts:
        reach = to_xyxy(predictions.numbers, layout).max()
        for scale in (scale for scale in SCALES if 0.75 * reach <= scale <= 1.5 * reach):
            scaled = Reading(predictions.numbers / scale, predictions.sizes, layout, True, scale)
            tried.append((Readings(truth, scaled), Readings(truth, scaled).pairs(sample)))
    if not tried:
        return None
    readings, its_pairs = max(tried, key=lambda each: each[1].overlap.sum())
    overlap = telling_overlap(sample, readings, its_pairs, pairs)
    return Better(readings, its_pairs, overlap) if overlap and _is_exact(readings, its_pairs) else None


def _is_exact(readings: Readings, pairs: Pairs) -> bool:
    """Whether the matched boxes lie, on the whole, no nearer the origin than their objects and no further."""
    true, predicted = (
        to_xyxy(side.boxes, side.layout)[rows].reshape(-1, 2).sum(axis=0)
        for side, rows in zip(readings, (pairs.truth, pairs.detection), strict=True)
    )
    return bool((np.abs(predicted - true) <= TOLERANCE * true).all())
