"""Searches the ways to read both sides' boxes: their unit, their layout and the predictions' frame."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from apmeter.base.arrays import Flags, Floats
from apmeter.checks.misreading.evidence import (
    FAR_MORE,
    FEWEST_MATCHES,
    MATCH,
    Fit,
    recall_elsewhere,
    surprise,
)
from apmeter.checks.misreading.frame_readings import fitted_frames, scale_and_doubt
from apmeter.checks.misreading.reading import ENOUGH_BOXES, FEW_MISFITS, MANY_MISFITS, Reading, Readings
from apmeter.checks.misreading.trial_images import TrialImages
from apmeter.data.layouts import LAYOUTS, PARTS
from apmeter.data.units import FRACTIONS

USUAL_LAYOUTS = (*PARTS, "yxyx", "yxhw", "xxyy")
"""These are tried in every frame too."""
CENTRE_BIAS, SIZE_BIAS = 0.03, 0.1
"""What a detector's boxes may be off by on average, as a part of their size."""


class Tried(NamedTuple):
    readings: Readings
    fit: Fit
    trial: TrialImages
    overlap: float = MATCH
    """At which it matches far more than the present reading."""
    has_rival: bool = False
    """Whether another reading, which gives other boxes, fits about as well."""

    @classmethod
    def of(cls, readings: Readings, trial: TrialImages) -> Self:
        return cls(readings, readings.fit(trial), trial)

    def is_sound(self) -> bool:
        """Whether it fits as a correct reading does: without a lean, and on images of every size."""
        (truth, predictions), pairs = self.readings, self.fit.pairs
        if not len(pairs.truth) or not predictions.is_exact or self.has_rival or self.is_patchy():
            return False
        if max(truth.inverted, predictions.inverted) >= FEW_MISFITS:
            return False
        true, found = truth.boxes[pairs.truth], predictions.boxes[pairs.detection]
        size, off = np.tile(true[:, 2:] - true[:, :2], 2), found - true
        errors = np.hstack([(off[:, :2] + off[:, 2:]) / 2, off[:, 2:] - off[:, :2]]) / size
        allowed = np.repeat([CENTRE_BIAS, SIZE_BIAS], 2) + 3 * errors.std(axis=0) / len(errors) ** 0.5
        if (np.abs(errors.mean(axis=0)) > allowed).any():
            return False
        if predictions.frame not in (None, FRACTIONS):
            scale, doubt = scale_and_doubt(true, found)
            if (np.abs(scale - 1) > 1.25 * doubt).any():
                return False
        width, height = predictions.sizes.T
        return not any(map(self._fails_elsewhere, (np.maximum(width, height), width / height)))

    def is_patchy(self, least_surprise: float = 4) -> bool:
        """Whether it matches well in some images, and not at all in many others."""
        tried = np.diff(self.trial.offsets)
        found = np.add.reduceat(self.fit.overlaps > 0, self.trial.offsets[:-1], dtype=np.int64)
        expected, failed = (
            ((1 - recall_elsewhere(tried, found)) ** tried).mean(),
            int(np.count_nonzero(found == 0)),
        )
        return (
            6 * failed >= len(tried)
            and surprise(failed, len(tried), min(1.5 * expected + 0.05, 1)) > least_surprise
        )

    def _fails_elsewhere(self, kinds: Floats) -> bool:
        """A frame can leave one kind of image as it was."""
        is_usual = kinds == np.sort(kinds)[len(kinds) // 2]
        if is_usual.all() or not is_usual.any():
            return False
        close = self.fit.overlaps >= 0.7
        (low, count), (high, _) = sorted(
            (close[rows].mean(), int(rows.sum())) for rows in (is_usual, ~is_usual)
        )
        return FAR_MORE * low < high and surprise(round(count * (1 - low)), count, 1 - 0.9 * high) > 9


def best_boxes(
    trial: TrialImages, present: Tried, than: Fit | None, *, is_thorough: bool = True
) -> Tried | None:
    """The reading, if any, that matches far more than the fit `than`. It may be the present one."""
    if fitting := _fitting_layouts(trial, present):
        present = fitting
    is_fine = present.fit.share() >= 0.5 and present.is_sound()
    others = _near(present.readings) if is_fine else _others(trial, present.readings, is_thorough)
    tell = partial(_telling, present, than)
    telling = tell([present, *(Tried.of(readings, trial) for readings in others)])
    if telling and max(tried.fit.share(0.7) for tried in telling) < 0.5:  # It may be only half of the cause.
        telling += tell(Tried.of(readings, trial) for readings in _unusual_frames(trial, present.readings))
    if not telling:
        return fitting
    # Sides that are misread in the same way match each other too, so the count alone doesn't decide.
    most = max(tried.fit.share() for tried in telling)
    best = max(telling, key=lambda tried: tried.fit.quality)
    sound = [tried for tried in telling if tried.fit.share() * FAR_MORE > most and tried.is_sound()]
    oddness = partial(_oddness, present=present.readings)
    chosen = min(sound, key=oddness, default=best)
    if chosen.fit.quality < 0.85 * best.fit.quality and oddness(best)[:2] <= oddness(chosen)[:2]:
        return best
    for other in sound:
        differs = np.abs(other.readings.predictions.boxes - chosen.readings.predictions.boxes).max() > 0.01
        if (
            differs
            and other.readings.truth is chosen.readings.truth
            and chosen.fit.lead_over(other.fit)[1] < 3
        ):
            return chosen._replace(has_rival=True)
    # A near miss that only raises the overlaps a little may be the model's own doing.
    return chosen if sound or chosen.overlap <= 0.7 else fitting


def _telling(present: Tried, than: Fit | None, found: Iterable[Tried]) -> list[Tried]:
    telling = []
    for tried in (each for each in found if each.fit is not than):
        rows: Flags | slice = slice(None)
        if than is present.fit and tried.readings.truth is present.readings.truth:
            before, after = present.readings.predictions.boxes, tried.readings.predictions.boxes
            rows = np.abs(after - before).max(axis=1) > 1e-6 * np.abs(before).max()
        overlap = tried.fit.tells_against(than, rows)
        if not overlap and than is present.fit and len(tried.fit.overlaps[rows]) >= ENOUGH_BOXES / 2:
            gain, lead = tried.fit.lead_over(than, rows)  # Large boxes may match either way.
            overlap = (
                0.8 if gain > 0.04 and lead > 4.5 and tried.fit.share() >= 0.5 and tried.is_sound() else None
            )
        if overlap and tried.fit.quality > (than.quality if than else 0) and _is_varied(tried):
            telling.append(tried._replace(overlap=overlap))
    return telling


def _near(present: Readings) -> Iterator[Readings]:
    """Readings that move the boxes little, as they do large ones."""
    for index, side in enumerate(present):
        size = (side.in_frame[:, 2:] - side.in_frame[:, :2]).mean()
        for other in (side.as_layout(layout) for layout in ("xyxy", "xywh") if layout != side.layout):
            if np.abs(other.in_frame - side.in_frame).mean() < size / 4:
                yield Readings(other, present.predictions) if index == 0 else Readings(present.truth, other)
    boxes, sizes = present.predictions.boxes, present.predictions.sizes
    if ((boxes[:, 2:] - boxes[:, :2]) / sizes).mean() > 1 / 3:
        yield from _mirrored(*present)


def _mirrored(truth: Reading, predictions: Reading) -> list[Readings]:
    is_possible = predictions.has_sizes or predictions.frame == truth.frame == FRACTIONS
    return [Readings(truth, replace(predictions, mirrored=axis)) for axis in (0, 1) if is_possible]


def _unusual_frames(trial: TrialImages, present: Readings) -> Iterator[Readings]:
    truth, predictions = present
    pairs = [
        Readings(truth, predictions.as_layout(layout)) for layout in LAYOUTS if layout not in USUAL_LAYOUTS
    ]
    pairs += [Readings(other, predictions) for other in _plausible(truth, (*USUAL_LAYOUTS, "lbrt"))[1:]]
    for readings in (each for each in pairs if each.predictions.inverted < FEW_MISFITS):
        yield from (Readings(readings.truth, each) for each in fitted_frames(trial, readings))


def _others(trial: TrialImages, present: Readings, is_thorough: bool) -> Iterator[Readings]:
    truth, predictions = present
    truths, layouts = (_plausible(side, LAYOUTS if is_thorough else USUAL_LAYOUTS) for side in present)
    yield from (Readings(truth, other) for other in layouts[1:])
    yield from (Readings(other, predictions) for other in truths[1:])
    truths, layouts = (
        [each for each in side if each.layout in (side[0].layout, *USUAL_LAYOUTS)]
        for side in (truths, layouts)
    )
    for readings in map(Readings._make, product(truths[1:], layouts[1:])):
        # Corners that are read as sizes make larger boxes, which overlap more. That alone proves nothing.
        is_alike = all(ours.layout == theirs.layout for ours, theirs in (readings, present))
        if not is_alike or truth.misfits - readings.truth.misfits >= MANY_MISFITS:
            yield readings
    for other in (each for each in layouts if each.inverted < FEW_MISFITS):
        yield from _mirrored(truth, other)
    if predictions.frame == FRACTIONS and not predictions.has_sizes:
        return
    if predictions.frame:
        yield Readings(truth, replace(predictions, frame=None))
    framed = [
        predictions,
        *(each for each in map(predictions.as_layout, USUAL_LAYOUTS) if each is not predictions),
    ]
    for other in (each for each in framed if each.inverted < FEW_MISFITS):
        yield from (Readings(truth, each) for each in fitted_frames(trial, Readings(truth, other)))


def _plausible(present: Reading, layouts: Iterable[str]) -> list[Reading]:
    """The present one, and those that leave hardly any box inside out and no more outside their image."""
    allowed = max(present.misfits, MANY_MISFITS)
    others = (present.as_layout(layout) for layout in layouts if layout != present.layout)
    return [
        present,
        *(other for other in others if other.inverted < FEW_MISFITS and other.misfits <= allowed),
    ]


def _fitting_layouts(trial: TrialImages, present: Tried) -> Tried | None:
    """Layouts that the images' bounds call for, if the matches don't speak against them.

    This finds two sides that are misread alike, and so match each other, and a weak model's corners.
    """
    truth, predictions = (side.fitting_layout() for side in present.readings)
    if not truth and not (predictions and predictions.layout == "xyxy"):
        return None
    tried = Tried.of(
        Readings(truth or present.readings.truth, predictions or present.readings.predictions), trial
    )
    found, now = len(tried.fit.pairs.truth), len(present.fit.pairs.truth)
    # Corners that are read as sizes make boxes larger, and larger boxes overlap more.
    return tried if (4 * found >= now if truth else found >= now + max(now / 4, FEWEST_MATCHES)) else None


def _is_varied(tried: Tried) -> bool:
    """One box many times over is one piece of evidence."""
    return len(set(map(bytes, tried.readings.truth.numbers[tried.fit.pairs.truth]))) >= FEWEST_MATCHES


def _oddness(tried: Tried, present: Readings) -> tuple[int, int, bool, float]:
    """Of readings that are equal in this, the earliest is the likeliest."""
    return (
        sum(side.misfits >= MANY_MISFITS for side in tried.readings),
        sum(LAYOUTS[side.layout].base != "xyxy" and side.are_corners for side in tried.readings),
        tried.readings.truth is not present.truth,
        -round(tried.fit.quality, 6),
    )
