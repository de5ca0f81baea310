"""Other ways to read a side's numbers: in another unit, or in another box layout."""

from functools import cached_property
from itertools import product
from typing import NamedTuple, Self, get_args

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.geometries import GEOMETRIES
from apmeter.checks.misreading.evidence import FEWEST_MATCHES, beyond_luck, distinct
from apmeter.checks.misreading.trial_images import MATCH, TrialImages
from apmeter.data.boxes import to_xyxy
from apmeter.data.columns import BoxFormat, Objects
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.engine.pairs import Pairs

LARGEST_FRACTION = 1.5
"""A normalised shape may reach past its image, but not this far."""
FEWEST_PIXELS = 8.0
"""In pixels, most shapes reach further than this from the image's corner."""
OVERHANG = 0.05
"""The part of a box's side that may lie outside the image before the box is a misfit."""
NO_MISFITS, FEW_MISFITS, MANY_MISFITS = 0.02, 0.1, 0.25
FEWEST_MISFITS = 10
ENOUGH_BOXES = 30

LUCKY_MATCHES = {MATCH: 2.0, 0.7: 0.5, 0.9: 0.1}
"""The IoUs at which readings are compared, and the matches that luck is granted at each."""
EXACT = 0.99
LEAST_SHARE = 0.1
"""Of the top detections, what another reading must match..."""
FAR_MORE = 2
"""...and how many times more than the present one."""


def coordinates(objects: Objects, iou_type: str) -> Floats:
    """Each row's coordinates. Masks have none to speak of."""
    column = getattr(objects, GEOMETRIES[iou_type].column)
    if not isinstance(column, np.ndarray) or not len(column):
        return np.empty((0, 4))
    return column[:, :, :2].reshape(len(column), -1) if column.ndim == 3 else column


def are_fractions(numbers: Floats) -> bool:
    """Whether several shapes all lie within one pixel of the image's corner, as no real ones do."""
    if len(numbers) < FEWEST_MATCHES or np.abs(numbers[0]).max() > LARGEST_FRACTION:
        return False
    return bool(np.abs(numbers).max() <= LARGEST_FRACTION and np.mean(numbers % 1 != 0) > 0.5)


def are_pixels(numbers: Floats) -> bool:
    return len(numbers) > 0 and bool(np.mean(np.abs(numbers).max(axis=1) > FEWEST_PIXELS) > 0.5)


class Reading:
    """One side's sampled numbers as its source gave them, and one way to read them."""

    def __init__(
        self, numbers: Floats, sizes: Floats, layout: BoxFormat, normalised: bool, scale: int = 1
    ) -> None:
        self.numbers, self.layout, self.normalised = numbers, layout, normalised
        self.scale = scale
        """What the source's numbers were divided by to make them fractions."""
        self.sizes = sizes
        """Each row's image's width and height, repeated across the row; NaN where unknown."""

    @classmethod
    def of(cls, objects: Objects, iou_type: str, was_normalised: bool) -> Self:
        """The present reading of a joined side, which the join may have brought to pixels."""
        numbers, known = coordinates(objects, iou_type), objects.images.sizes
        sizes = np.full(numbers.shape, 1.0 if objects.normalised else np.nan)
        if known is not None and len(numbers) and not objects.normalised:
            sizes = np.tile(known[objects.image], numbers.shape[1] // 2)
        return cls(numbers / sizes if was_normalised else numbers, sizes, objects.box_format, was_normalised)

    @property
    def has_sizes(self) -> bool:
        return bool((self.sizes > 1).all())

    @cached_property
    def boxes(self) -> Floats:
        return self.numbers * self.sizes if self.normalised else self.numbers

    @cached_property
    def misfits(self) -> float:
        """The share of the boxes that are inside out, or reach out of their image."""
        left, top, right, bottom = to_xyxy(self.boxes, self.layout).T
        bad = np.zeros(len(left), np.bool_)
        for low, high, size in ((left, right, self.sizes[:, 0]), (top, bottom, self.sizes[:, 1])):
            allowed = OVERHANG * (high - low)
            bad |= (allowed < 0) | (np.fmax(-low, high - size) > allowed)
        return np.count_nonzero(bad) / max(len(bad), 1)

    def other_layouts(self) -> list[Self]:
        others = (layout for layout in get_args(BoxFormat) if layout != self.layout)
        return [type(self)(self.numbers, self.sizes, layout, self.normalised) for layout in others]

    def in_unit(self, normalised: bool) -> Self:
        return type(self)(self.numbers, self.sizes, self.layout, normalised)

    def fitting_layout(self) -> Self | None:
        """Where many boxes don't fit their images, another layout in which all of them do."""
        if self.misfits < MANY_MISFITS or self.misfits * len(self.numbers) < FEWEST_MISFITS:
            return None
        if self.layout != "xyxy" and np.isnan(self.sizes).any():  # only corners can be inside out
            return None
        return next((other for other in self.other_layouts() if other.misfits <= NO_MISFITS), None)


class Readings(NamedTuple):
    truth: Reading
    predictions: Reading

    def pairs(self, sample: TrialImages, *, by_chance: bool = False) -> Pairs:
        truth, predictions = (Extents(side.boxes, side.layout) for side in self)
        return sample.pairs(Geometry(truth, predictions), by_chance=by_chance)


def matches(pairs: Pairs, overlap: float) -> int:
    close = pairs.overlap >= overlap
    return min(distinct(pairs.truth[close]), distinct(pairs.detection[close]))


def in_evident_units(present: Readings, counts_pixels: bool) -> Readings:
    """Fractions and pixels differ so much in size that it takes no matching to tell them apart."""

    def evident(side: Reading, other: Reading) -> Reading:
        if side.normalised:
            return side.in_unit(normalised=False) if are_pixels(side.numbers) else side
        if are_fractions(side.numbers) and (counts_pixels or other.normalised or are_pixels(other.numbers)):
            return side.in_unit(normalised=True)
        return side

    return Readings(evident(*present), evident(*reversed(present)))


class Better(NamedTuple):
    readings: Readings
    pairs: Pairs
    overlap: float
    """The IoU at which it matches far more."""


def fitting_layouts(sample: TrialImages, present: Readings, pairs: Pairs) -> Better | None:
    """Layouts that the images' bounds call for, if the matches don't speak against them.

    This finds two sides that are misread alike, and so match each other, and a weak model's corners.
    """
    truth = present.truth.fitting_layout()
    predictions = present.predictions.fitting_layout()
    if not truth and not (predictions and predictions.layout == "xyxy"):
        return None
    readings = Readings(truth or present.truth, predictions or present.predictions)
    its_pairs = readings.pairs(sample)
    found, now = matches(its_pairs, MATCH), matches(pairs, MATCH)
    # Corners that are read as sizes make boxes larger, and larger boxes overlap more.
    agrees = 4 * found >= now if truth else found >= now + max(now / 4, FEWEST_MATCHES)
    return Better(readings, its_pairs, MATCH) if agrees else None


def better_layouts(sample: TrialImages, present: Readings, pairs: Pairs) -> Better | None:
    """The layouts, if any, under which far more of the top detections lie on an object."""
    if matches(pairs, 0.7) * FAR_MORE > len(sample) >= ENOUGH_BOXES and present[1].misfits < FEW_MISFITS:
        return None
    found = []
    for sides in list(product(*map(_plausible_layouts, present)))[1:]:
        readings = Readings(*sides)
        if _change_alike_unprompted(readings, present):
            continue
        its_pairs = readings.pairs(sample)
        if overlap := telling_overlap(sample, readings, its_pairs, pairs):
            found.append(Better(readings, its_pairs, overlap))
    if not found:
        return None
    # Sides that are misread in the same way match each other too, so the count alone doesn't decide.
    most = max(matches(better.pairs, MATCH) for better in found)
    close = [better for better in found if matches(better.pairs, MATCH) * FAR_MORE > most]
    return min(close, key=lambda better: _oddness(better, present))


def _plausible_layouts(present: Reading) -> list[Reading]:
    if present.layout == "xyxy" and not present.misfits and len(present.numbers) >= ENOUGH_BOXES:
        return [present]  # so many sizes don't all pass for corners
    allowed = max(present.misfits, MANY_MISFITS)
    return [present, *(other for other in present.other_layouts() if other.misfits <= allowed)]


def _change_alike_unprompted(readings: Readings, present: Readings) -> bool:
    """Whether both sides would change in one way, with no misfits to call for it.

    More matches then prove nothing: corners that are read as sizes make larger boxes, which overlap more.
    """
    alike = all(truth.layout == predictions.layout for truth, predictions in (readings, present))
    return alike and present.truth.misfits - readings.truth.misfits < MANY_MISFITS


def _oddness(better: Better, present: Readings) -> tuple[int, bool, int, bool, int]:
    readings = better.readings
    changed = [side.layout != now.layout for side, now in zip(readings, present, strict=True)]
    return (
        sum(side.misfits >= MANY_MISFITS for side in readings),
        all(changed),
        sum(side.layout != "xyxy" for side in readings),  # sizes seldom all pass for corners
        changed[0],
        -matches(better.pairs, MATCH),
    )


def telling_overlap(sample: TrialImages, readings: Readings, pairs: Pairs, present: Pairs) -> float | None:
    """The lowest IoU at which the reading matches far more than both the present one and luck."""
    count, by_chance = len(sample), None
    for overlap, lucky in LUCKY_MATCHES.items():
        found, now = matches(pairs, overlap), matches(present, overlap)
        if found < max(FAR_MORE * now, LEAST_SHARE * count, FEWEST_MATCHES):
            continue
        expected = now
        if len(sample.offsets) > 2:  # there is another image to try
            by_chance = by_chance or readings.pairs(sample, by_chance=True)
            expected = max(now, FAR_MORE * matches(by_chance, overlap))
        if beyond_luck(found, count, min((expected + lucky) / count + 0.01, 0.6)):
            return overlap
    # A handful of boxes is no sample, but it is evidence if every one of them fits exactly.
    if matches(pairs, EXACT) == count >= max(FAR_MORE * matches(present, EXACT), FEWEST_MATCHES):
        varied = np.ptp(readings.predictions.numbers, axis=0).any()
        return (MATCH if count >= FAR_MORE * matches(present, MATCH) else EXACT) if varied else None
    return None
