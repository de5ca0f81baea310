"""Tries other readings of the input on a sample, and reports one that fits far better."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from apmeter.base.arrays import Indices
from apmeter.checks.misreading.box_readings import Tried, best_boxes
from apmeter.checks.misreading.class_readings import Located, Numbering, Relabelling, better_classes
from apmeter.checks.misreading.evidence import FEWEST_MATCHES, MATCH, Fit, surprise
from apmeter.checks.misreading.reading import Reading, Readings
from apmeter.checks.misreading.trial_images import MOST_DETECTIONS, TrialImages
from apmeter.data.columns import Images, Objects, Scene
from apmeter.data.units import can_be_fractions, in_unit
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.errors import InputError
from apmeter.join.file_names import MISSING
from apmeter.join.lists import Paired
from apmeter.protocols.rules import Protocol

MORE_IMAGES = 30
"""Times the usual sample, once something is known to be wrong."""


class Attempt:
    """One pairing of the images, and the shapes of a sample as they are read now."""

    def __init__(
        self, truth: Objects, predictions: Objects, paired: Paired[Images], protocol: Protocol
    ) -> None:
        self.sides, self.paired, self.protocol = (truth, predictions), paired, protocol
        self.trial = TrialImages.of(truth, predictions, paired)
        self.present = self._readings(self.trial)
        self.evident = self.present.in_evident_units(bool(protocol.pixel))
        self.fit = self._fit(self.trial, self.present)
        """None where it can't be tried: with no detections on labelled images, or no sizes."""

    def best(self, than: Fit | None, *, is_thorough: bool = True) -> Tried | None:
        """The reading of its shapes, if any, that matches far more than that."""
        is_evident = self.evident == self.present
        fit = self.fit if is_evident else self._fit(self.trial, self.evident)
        if fit is None:
            return None
        start = Tried(self.evident, fit, self.trial)
        if self.protocol.shape.is_box:
            found = best_boxes(self.trial, start, than, is_thorough=is_thorough)
        else:
            overlap = None if fit is than else fit.tells_against(than)
            found = start._replace(overlap=overlap) if overlap else None
        return found or (start if not is_evident and than is self.fit else None)

    def fit_of(self, trial: TrialImages) -> Fit | None:
        return self._fit(trial, self._readings(trial))

    def located(self, readings: Readings, numbering: Numbering) -> Located:
        """On a larger sample."""
        trial = TrialImages.of(*self.sides, self.paired, size=MORE_IMAGES)
        sides = zip(self._readings(trial), readings, strict=True)
        fit = self._fit(
            trial,
            Readings(
                *(
                    replace(ours, layout=told.layout, frame=told.frame, mirrored=told.mirrored)
                    for ours, told in sides
                )
            ),
        )
        return (
            Located(trial, fit.pairs, numbering)
            if fit
            else Located(self.trial, readings.fit(self.trial).pairs, numbering)
        )

    def _readings(self, trial: TrialImages) -> Readings:
        sides = [Reading.of(side, self.protocol.iou_type) for side in (trial.truth, trial.predictions)]
        if all(map(can_be_fractions, self.sides)) and not all(side.has_sizes for side in sides):
            sides = [replace(side, sizes=np.ones(side.sizes.shape)) for side in sides]
        return Readings(*sides)

    def _fit(self, trial: TrialImages, readings: Readings) -> Fit | None:
        if not len(trial) or any(
            side.frame and side.frame.kind != "zoom" and np.isnan(side.sizes).any() for side in readings
        ):
            return None
        if (readings.truth.sizes == 1).any() and not (readings.truth.frame and readings.predictions.frame):
            return None  # The sizes were made up, for two sides in fractions.
        if self.protocol.shape.is_box:
            return readings.fit(trial)
        truth, predictions = (
            in_unit(
                replace(side, normalised=False, frame=reading.frame) if len(reading.numbers) else side, False
            )
            for side, reading in zip((trial.truth, trial.predictions), readings, strict=True)
        )
        # Evidence is counted in overlaps, which run from 0 to 1.
        rules = replace(self.protocol, iou_type="bev") if self.protocol.shape.is_cuboid else self.protocol
        try:
            return trial.fit(geometry_of(Scene(truth, predictions), rules, 1))
        except InputError:
            return None  # The engine names the faulty shape by its place in the file, which a sample can't.


class Diagnosis(NamedTuple):
    attempt: Attempt
    """With the images paired as they should be."""
    readings: Readings
    numbering: Numbering | None = None
    images: dict[str, Any] | None = None
    classes: Relabelling | None = None
    is_sound: bool = True
    """False if even the best reading of the boxes doesn't fit as a correct one would."""
    shares: tuple[float, float, float] | None = None
    """An overlap, and the shares of the top detections that match there: read that way, and now."""


Pairings: TypeAlias = Iterable[tuple[dict[str, Any], Attempt]]


def diagnose(
    now: Attempt | None,
    numbering: Numbering,
    others: Callable[[], Pairings] = tuple,
    is_left_over: bool = False,
) -> Diagnosis | None:
    """`now` is None if the images don't pair at all. `others` gives the other ways to pair them."""
    than = now.fit if now else None
    tried = now.best(than) if now else None
    attempt, images, fit = now, None, tried.fit if tried else than
    # In a video the next frame's objects half match too, and an image is left over at one end.
    if fit is None or fit.share(0.7) < 0.5 or is_left_over:
        base = fit
        for options, other in others():
            found = other.best(base, is_thorough=False)
            if found and found.fit.tells_against(base) and found.fit.quality > (fit.quality if fit else 0):
                attempt, images, tried, fit = other, options, found, found.fit
    if attempt is None:
        return None
    if not tried and attempt.evident != attempt.present:
        return Diagnosis(attempt, attempt.evident)
    if fit is None:
        return None

    readings, classes = tried.readings if tried else attempt.present, None
    labels = numbering.labels(numbering.hints)
    present = np.full(len(numbering.predicted.items), MISSING, np.int32) if labels is None else labels
    if not attempt.protocol.class_agnostic and len(numbering.truth):
        more = partial(attempt.located, readings, numbering)
        classes = better_classes(Located(attempt.trial, fit.pairs, numbering), present, more)
    if not (tried or classes):
        return None
    overlap = tried.overlap if tried else MATCH
    better = by_class(attempt, fit, numbering, classes.labels if classes else present).share(overlap)
    before = by_class(now, than, numbering, present).share(overlap) if now and than else 0.0
    is_sound = not tried or not attempt.protocol.shape.is_box or (tried.is_sound() and not fit.is_luck())
    if tried and images and (tried.is_patchy(1.5) or fit.share() < 1 / 3):
        is_sound = False
    if (
        is_sound
        and has_lucky_classes(attempt, fit, numbering, classes.labels if classes else present)
        and labels is not None
    ):
        is_sound = False
    shares = (overlap, better, before) if better * fit.count >= FEWEST_MATCHES and better > before else None
    return Diagnosis(attempt, readings, numbering, images, classes, is_sound, shares)


def by_class(attempt: Attempt, fit: Fit, numbering: Numbering, labels: Indices) -> Fit:
    """Counting only the detections that have their object's class."""
    if attempt.protocol.class_agnostic:
        return fit
    true = np.array(numbering.truth_places, np.int32)[attempt.trial.truth.label]
    own = labels[attempt.trial.predictions.label]
    return fit.among(lambda pairs: own[pairs.detection] == true[pairs.truth])


def has_lucky_classes(attempt: Attempt, fit: Fit, numbering: Numbering, labels: Indices) -> bool:
    """Whether the located objects get their own class no more often than guessing would."""
    located = Located(attempt.trial, fit.pairs, numbering)
    count, right = len(located.own), int(located.right(labels).sum())
    if attempt.protocol.class_agnostic or count < 2 * FEWEST_MATCHES or right >= 0.6 * count:
        return False
    chance = (np.bincount(located.true, minlength=len(numbering.truth) + 1) / count)[
        labels[located.own]
    ].mean()
    return surprise(right, count, chance) < 5


def truth_readings(truth: Objects, protocol: Protocol) -> tuple[Reading, Reading]:
    """The present one, and the one that the truth's numbers call for by themselves."""
    present = Reading.of(
        truth.take(np.arange(0, len(truth), len(truth) // MOST_DETECTIONS + 1)), protocol.iou_type
    )
    if truth.normalised and not present.has_sizes:
        present = replace(present, sizes=np.ones(present.sizes.shape))
    better = Readings(present, present).in_evident_units(bool(protocol.pixel)).truth
    return present, (better.fitting_layout() if protocol.shape.is_box else None) or better
