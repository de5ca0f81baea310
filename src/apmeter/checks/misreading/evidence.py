"""When a count of matches is more than luck."""

from collections.abc import Callable
from functools import cached_property
from math import lgamma, log, log1p

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.engine.pairs import Pairs, only

LUCK = 1e-6
"""A reading is believed if chance would do as well less often than this."""
FEWEST_MATCHES = 4
LUCKY_MATCHES = {0.5: 2.0, 0.6: 1.0, 0.7: 0.5, 0.8: 0.3, 0.9: 0.1}
"""The overlaps at which readings are compared, and the matches that luck is granted at each."""
MATCH, LOOSE = 0.5, 0.3
"""The overlaps at which a detection has located an object, and is near one."""
EXACT = 0.99
LEAST_SHARE = 0.1
"""Of the detections that another reading changes, what it must match..."""
FAR_MORE = 2
"""...and how many times more than the present one."""


def distinct(rows: Indices) -> int:
    return int(np.count_nonzero(np.bincount(rows)))


def log_choices(count: int, chosen: int) -> float:
    return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1)


def surprise(matches: int, tries: int, chance: float) -> float:
    """At least minus the log of the probability that tries which each succeed by `chance` give so many."""
    chance = max(chance, LUCK)
    if matches <= tries * chance:
        return 0.0
    first = log_choices(tries, matches) + matches * log(chance) + (tries - matches) * log1p(-chance)
    # Each later term of the tail is at most this part of the one before.
    return -first + log1p(-(tries - matches) * chance / ((matches + 1) * (1 - chance)))


def beyond_luck(matches: int, tries: int, chance: float, luck: float = LUCK) -> bool:
    return matches >= FEWEST_MATCHES and surprise(matches, tries, chance) > -log(luck)


class Fit:
    """How well one reading's top detections lie on objects. Each object counts for one detection."""

    def __init__(self, count: int, search: Callable[[bool, float], Pairs]) -> None:
        """`search(by_chance, floor)` gives the pairs within each image, or against another's truth."""
        self._search, self.count = search, count
        self.every_pair = search(False, MATCH)
        self.pairs = _one_to_one(self.every_pair)
        self.overlaps = self._by_detection(self.pairs)

    @cached_property
    def by_chance(self) -> Floats:
        return self._by_detection(_one_to_one(self._search(True, MATCH)))

    @property
    def quality(self) -> float:
        return float((self.pairs.overlap**2).sum()) / max(self.count, 1)

    def share(self, overlap: float = 0.5) -> float:
        return np.count_nonzero(self.overlaps >= overlap) / max(self.count, 1)

    def among(self, is_kept: Callable[[Pairs], Flags]) -> "Fit":
        return Fit(self.count, lambda *how: only(pairs := self._search(*how), is_kept(pairs)))

    def is_luck(self) -> bool:
        """Whether it matches about as little as it does the truth of other images."""
        if self.share(0.75) >= 1 / 3:  # Under a fixed camera, other images have the same objects.
            return False
        found, chance = len(self.pairs.overlap), (np.count_nonzero(self.by_chance) + 1) / (self.count + 1)
        if self.share() >= max(0.5, 1.5 * chance):
            return False
        if self.share() >= LEAST_SHARE and beyond_luck(found, self.count, min(1.25 * chance, 0.99), 1e-4):
            return False
        for floor in (MATCH, LOOSE):  # A few boxes can't rule luck out so firmly.
            found, lucky = (len(_one_to_one(self._search(each, floor)).truth) for each in (False, True))
            if (
                4 * found >= self.count
                and found > 2 * lucky + 1
                and beyond_luck(found, self.count, (lucky + 0.5) / self.count, 0.02)
            ):
                return False
        return True

    def tells_against(self, present: "Fit | None", rows: Flags | slice = slice(None)) -> float | None:
        """The lowest overlap at which these rows match far more than they do now, and than luck would."""
        ours, theirs = self.overlaps[rows], np.zeros(1) if present is None else present.overlaps[rows]
        count, weight = len(ours), len(ours) / max(len(theirs), 1)
        if np.count_nonzero(ours) < max(0.9 * weight * np.count_nonzero(theirs), FEWEST_MATCHES):
            return None
        for overlap, lucky in LUCKY_MATCHES.items():
            found, now = int(np.count_nonzero(ours >= overlap)), weight * np.count_nonzero(theirs >= overlap)
            if found >= max(FAR_MORE * now, LEAST_SHARE * count, FEWEST_MATCHES):
                expected = max(now, FAR_MORE * np.count_nonzero(self.by_chance[rows] >= overlap))
                if beyond_luck(found, count, min((expected + lucky) / count + 0.01, 0.6)):
                    return overlap
        # A handful of boxes is no sample, but it is evidence if every one of them fits exactly.
        if (
            count == self.count
            and ours.min() >= EXACT > self.by_chance.max()
            and np.mean(theirs >= EXACT) <= 0.5
        ):
            return 0.5 if np.mean(theirs > 0) <= 0.5 else EXACT
        return None

    def lead_over(self, other: "Fit", rows: Flags | slice = slice(None)) -> tuple[float, float]:
        """How much higher the same detections' overlaps are on average, and that in standard errors."""
        gain = self.overlaps[rows] - other.overlaps[rows]
        return (
            (float(gain.mean()), float(gain.mean() * len(gain) ** 0.5 / (gain.std() + 1e-9)))
            if len(gain)
            else (0, 0)
        )

    def _by_detection(self, pairs: Pairs) -> Floats:
        overlaps = np.zeros(self.count)
        overlaps[pairs.detection] = pairs.overlap
        return overlaps


def _one_to_one(pairs: Pairs) -> Pairs:
    """Each detection's best pair, and of those each object's."""
    pairs = only(pairs, pairs.overlap.argsort(kind="stable"))
    for side in ("detection", "truth"):
        rows = getattr(pairs, side)
        best = np.full(rows.max(initial=0) + 1, -1)
        best[rows] = np.arange(len(rows))  # The best is written last.
        pairs = only(pairs, np.sort(best[best >= 0]))
    return pairs


def recall_elsewhere(tried: Counts, found: Counts) -> float:
    """Given one find in an image, how often each of its other tries is a find too."""
    return float((np.maximum(found - 1, 0).sum() + 0.5) / ((tried - 1)[found > 0].sum() + 1))
