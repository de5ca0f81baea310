"""Tries other readings of the input on a sample, and reports one that fits far better."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from apmeter.base.arrays import Indices
from apmeter.checks.misreading import box_readings
from apmeter.checks.misreading.box_readings import Reading, Readings, matches
from apmeter.checks.misreading.class_readings import Numbering, Relabelling, better_classes, same_class
from apmeter.checks.misreading.evidence import FEWEST_MATCHES
from apmeter.checks.misreading.scale_readings import better_scale
from apmeter.checks.misreading.trial_images import MATCH, MOST_DETECTIONS, TrialImages
from apmeter.data.columns import Objects, Scene
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.engine.pairs import Pairs
from apmeter.errors import InputError
from apmeter.join.file_names import MISSING
from apmeter.protocols.rules import Protocol


class SideChange(NamedTuple):
    """How one side is read, and how it should be."""

    is_truth: bool
    source: str
    present: Reading
    better: Reading

    @property
    def new_layout(self) -> bool:
        return self.better.layout != self.present.layout

    @property
    def new_unit(self) -> bool:
        return self.better.normalised != self.present.normalised


class Matches(NamedTuple):
    """How many of the top detections match at an overlap: under the better reading, and now."""

    tried: int
    overlap: float
    better: int
    present: int


class Diagnosis(NamedTuple):
    source: str
    """The predictions'."""
    sides: list[SideChange]
    classes: Relabelling | None = None
    matches: Matches | None = None
    """None where the numbers themselves are the evidence."""


def diagnose(
    scene: Scene,
    protocol: Protocol,
    numbering: Numbering,
    were_normalised: tuple[bool, bool],
    *,
    classes_pair: bool = True,
) -> Diagnosis | None:
    """`were_normalised` is each side's unit before the join. Without `classes_pair`, nothing matches now."""
    sample = TrialImages.of(scene)
    if not len(sample):
        return None
    with np.errstate(all="ignore"):  # a wrong reading may overflow
        trial = _Trial(sample, protocol, were_normalised)
        if trial.pairs is None:
            return Diagnosis(scene.predictions.source, trial.changes()) if trial.changes() else None
    present = sample.predictions.label if classes_pair else np.full(len(sample), MISSING, np.int32)
    classes = None if protocol.class_agnostic else better_classes(sample, trial.pairs, present, numbering)
    if not (classes or trial.changes()):
        return None
    evidence = trial.matches(None if protocol.class_agnostic else present, classes)
    return Diagnosis(scene.predictions.source, trial.changes(), classes, evidence)


def diagnose_truth(truth: Objects, protocol: Protocol) -> Diagnosis | None:
    """What the truth's numbers show by themselves."""
    sample = truth.take(np.arange(0, len(truth), len(truth) // MOST_DETECTIONS + 1))
    unscaled = Reading.of(replace(sample, normalised=False), protocol.iou_type, was_normalised=False)
    if truth.normalised and not unscaled.has_sizes:
        unscaled = Reading.of(sample, protocol.iou_type, was_normalised=False)
    present = unscaled.in_unit(truth.normalised)
    with np.errstate(all="ignore"):
        better = box_readings.in_evident_units(Readings(present, present), bool(protocol.pixel)).truth
        fitting = better.fitting_layout() if protocol.shape.is_box else None
    change = SideChange(True, truth.source, present, fitting or better)
    return Diagnosis(truth.source, [change]) if change.new_layout or change.new_unit else None


class _Trial:
    """Settles both sides' units and then their layouts, without regard to classes."""

    def __init__(self, sample: TrialImages, protocol: Protocol, were_normalised: tuple[bool, bool]) -> None:
        self.sample, self.overlap = sample, MATCH
        self.present = Readings(
            Reading.of(sample.truth, protocol.iou_type, were_normalised[0]),
            Reading.of(sample.predictions, protocol.iou_type, were_normalised[1]),
        )
        self.better = box_readings.in_evident_units(self.present, bool(protocol.pixel))
        self.pairs: Pairs | None = None
        """Under the better reading. None where that can't be tried."""
        if not protocol.shape.is_box:
            self.pairs = self.present_pairs = None if self.changes() else _shape_pairs(sample, protocol)
        elif self.better == self.present or self.better.truth.has_sizes:
            self.present_pairs = self.present.pairs(sample)
            self._settle_layouts(self.better.pairs(sample) if self.changes() else self.present_pairs)

    def _settle_layouts(self, pairs: Pairs) -> None:
        self.pairs = pairs
        for settle in (box_readings.fitting_layouts, box_readings.better_layouts, better_scale):
            if found := settle(self.sample, self.better, self.pairs):
                self.better, self.pairs, self.overlap = found

    def changes(self) -> list[SideChange]:
        sides = (
            SideChange(True, self.sample.truth.source, self.present[0], self.better[0]),
            SideChange(False, self.sample.predictions.source, self.present[1], self.better[1]),
        )
        return [side for side in sides if side.new_layout or side.new_unit]

    def matches(self, present_labels: Indices | None, classes: Relabelling | None) -> Matches | None:
        """The two readings' counts, where the better one's is the higher."""
        sample, better, present = self.sample, self.pairs, self.present_pairs
        if better is None or present is None:
            return None
        if present_labels is not None:
            better = same_class(sample, better, classes.labels if classes else present_labels)
            present = same_class(sample, present, present_labels)
        counts = Matches(
            len(sample), self.overlap, *(matches(side, self.overlap) for side in (better, present))
        )
        return counts if counts.better >= max(counts.present + 1, FEWEST_MATCHES) else None


def _shape_pairs(sample: TrialImages, protocol: Protocol) -> Pairs | None:
    try:
        return sample.pairs(geometry_of(Scene(sample.truth, sample.predictions), protocol, 1))
    except InputError:
        return None  # The engine names the faulty shape by its place in the file, which a sample can't.
