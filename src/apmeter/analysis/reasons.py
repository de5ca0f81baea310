"""Why each detection is right, wrong or neither: as a column of causes, and in words."""

import math
from enum import IntEnum, auto

import numpy as np

from apmeter.analysis.at_threshold import NOBODY, AtThreshold, closest, joined
from apmeter.base.arrays import Bytes, Counts, Flags
from apmeter.engine.match_table import Tier, TruthRole
from apmeter.engine.pairs import Pairs, only
from apmeter.protocols.rules import Protocol


class Why(IntEnum):
    MATCHED = 0
    SECOND_CHOICE = auto()
    SMALL_OBJECT = auto()
    UNMATCHED = auto()
    DUPLICATE = auto()
    OTHER_CLASS = auto()
    LOW_OVERLAP = auto()
    ON_DROPPED = auto()
    NO_OVERLAP = auto()
    UNCOUNTED = auto()
    ON_CROWD = auto()
    ON_DIFFICULT = auto()
    ON_IGNORED = auto()
    IN_FOUND_GROUP = auto()
    UNLABELLED = auto()
    FILTERED = auto()
    EMPTY_IMAGE = auto()
    OVER_CAP = auto()
    UNVERIFIED = auto()
    EXCLUDED = auto()


def in_its_terms(protocol: Protocol, words: str) -> str:
    """Words about overlap, or the same about distance."""
    if not protocol.shape.is_distance:
        return words
    return words.replace("too little overlap", "too far off").replace("overlaps", "is near")


def cause_words(protocol: Protocol) -> dict[Why, str]:
    caps = [
        f"{cap} per image" + " and class" * (protocol.cap_per == "class") for cap in protocol.max_dets[-1:]
    ]
    caps += [f"{protocol.class_cap} per class"] * bool(protocol.class_cap)
    excluded = "in an ignore region" if protocol.paint_regions else "on the blacklist"
    return {
        Why.MATCHED: "matched",
        Why.SECOND_CHOICE: "matched its second choice",
        Why.SMALL_OBJECT: "matched a small object",
        Why.UNMATCHED: "matched nothing",
        Why.DUPLICATE: "duplicate",
        Why.OTHER_CLASS: "fits another class",
        Why.LOW_OVERLAP: in_its_terms(protocol, "too little overlap"),
        Why.ON_DROPPED: in_its_terms(protocol, "overlaps an object that the protocol leaves out"),
        Why.NO_OVERLAP: in_its_terms(protocol, "overlaps no object of its class"),
        Why.UNCOUNTED: "doesn't count",
        Why.ON_CROWD: "on a crowd",
        Why.ON_DIFFICULT: "on a difficult object",
        Why.ON_IGNORED: "on an ignored object",
        Why.IN_FOUND_GROUP: "in a group that was already found",
        Why.UNLABELLED: "not every object of this class is labelled in this image"
        if protocol.federated
        else "its area is out of the range that is scored",
        Why.FILTERED: "out of the range that is scored",
        Why.EMPTY_IMAGE: "in an image without objects, which is skipped",
        Why.OVER_CAP: f"over the cap of {' or '.join(caps)}",
        Why.UNVERIFIED: "nobody looked for this class in this image",
        Why.EXCLUDED: f"empty, or {excluded}" if protocol.drop_empty else excluded,
    }


def unfindable(lane: AtThreshold) -> Flags:
    """The objects that count as missed, whatever lands on them."""
    flags: Flags = lane.to_find & ((lane.matching.truth_role & TruthRole.ALWAYS_MISSED) != 0)
    return flags


def why_unscored(lane: AtThreshold) -> Bytes:
    """For each truth object, the cause of a detection that lands on it and so isn't counted."""
    truth = lane.scene.truth
    cause = np.full(len(truth), Why.ON_IGNORED, np.uint8)
    for flags, each in (
        (truth.difficult, Why.ON_DIFFICULT),
        (truth.crowd, Why.ON_CROWD),
        (lane.to_find & ~unfindable(lane), Why.IN_FOUND_GROUP),
    ):
        if flags is not None:
            cause[flags] = each
    return cause


class Reasons:
    """Columns with a row for each detection, which hold for the `chosen` ones.

    Without a scene there is only `cause`, with what the match table alone knows.

    Attributes:
        nearest: The object that it took, or else the one of its class that it came closest to, or NOBODY.
        overlap: With that object.
        other_class: An object of another class that a false positive would match, or NOBODY.
    """

    def __init__(self, lane: AtThreshold, chosen: Flags) -> None:
        self._lane, self._words = lane, cause_words(lane.protocol)
        self._has_shapes = lane.evaluation.scene is not None
        wrong, ignored = Why.NO_OVERLAP, Why.UNLABELLED
        if not self._has_shapes:
            wrong, ignored = Why.UNMATCHED, Why.UNCOUNTED
        self.cause: Bytes = np.full(len(chosen), ignored, np.uint8)
        self.cause[lane.wrong], self.cause[lane.right] = wrong, Why.MATCHED
        if self._has_shapes:
            self._compare_shapes(chosen)
        for name in ("OVER_CAP", "UNVERIFIED", "EXCLUDED"):
            self.cause[lane.table.tier == getattr(Tier, name)] = Why[name]

    def _compare_shapes(self, chosen: Flags) -> None:
        lane, matching, count = self._lane, self._lane.matching, len(chosen)
        is_dropped = (matching.truth_role & TruthRole.DROPPED) != 0
        # A shape of any size overlaps these fully from inside, so that says nothing of how well it fits.
        unscorable = matching.geometry.unscorable
        self._is_area = matching.is_region if unscorable is None else matching.is_region | unscorable

        def of_own_class(pairs: Pairs) -> list[Pairs]:
            present, area, counts = (
                ~is_dropped[pairs.truth],
                self._is_area[pairs.truth],
                lane.to_find[pairs.truth],
            )
            kinds = (
                ~present,
                present & area,
                present & ~area,
                present & ~area & (counts | (not lane.protocol.ignored_last)),
                present & lane.passes(pairs),
                lane.partner[pairs.detection] == pairs.truth,
            )
            return [closest(only(pairs, np.flatnonzero(kind))) for kind in kinds]

        def of_other_classes(pairs: Pairs) -> list[Pairs]:
            pairs = only(pairs, lane.passes(pairs) & ~lane.same_class(pairs))
            area = self._is_area[pairs.truth]
            return [closest(only(pairs, kind)) for kind in (~area, area & lane.to_find[pairs.truth])]

        every = np.ones(len(is_dropped), np.bool_)
        blocks = lane.search(chosen, of_own_class, lane.any_overlap, every, across_classes=False)
        dropped, areas, singles, first_choices, passing, partners = map(joined, zip(*blocks, strict=True))
        others, groups = map(joined, zip(*lane.search(chosen & lane.wrong, of_other_classes), strict=True))

        self.nearest, self.other_class, self._other_group = np.full((3, count), NOBODY, np.int32)
        self.other_class[others.detection], self._other_group[groups.detection] = others.truth, groups.truth
        self.overlap, self._best = np.full((2, count), lane.no_overlap)
        # In each loop, a later entry overrules an earlier one.
        duplicates = only(passing, lane.wrong[passing.detection] & (lane.taker[passing.truth] >= 0))
        for pairs in (areas, singles, duplicates, partners):
            self.nearest[pairs.detection], self.overlap[pairs.detection] = pairs.truth, pairs.overlap
        for pairs in (singles, only(partners, self._is_area[partners.truth])):
            self._best[pairs.detection] = pairs.overlap
        passed_over = first_choices.overlap > self.overlap[first_choices.detection]
        passed_over &= ~self._is_area[self.nearest[first_choices.detection]]
        for pairs, among, cause in (
            (dropped, lane.wrong, Why.ON_DROPPED),
            (areas, lane.wrong, Why.LOW_OVERLAP),
            (singles, lane.wrong, Why.LOW_OVERLAP),
            (groups, lane.wrong, Why.OTHER_CLASS),
            (others, lane.wrong, Why.OTHER_CLASS),
            (duplicates, lane.wrong, Why.DUPLICATE),
            (only(partners, partners.overlap < lane.least_overlap), lane.right, Why.SMALL_OBJECT),
            (only(first_choices, passed_over), lane.right, Why.SECOND_CHOICE),
        ):
            self.cause[pairs.detection[among[pairs.detection]]] = cause
        if lane.protocol.skip_empty_images:
            self.cause[(np.diff(matching.truth_by_image.offsets) == 0)[lane.table.image]] = Why.EMPTY_IMAGE
        if matching.filtered is not None:
            self.cause[matching.filtered] = Why.FILTERED
        self._unscored = why_unscored(lane)
        excused = only(partners, ~lane.right[partners.detection])
        self.cause[excused.detection] = self._unscored[excused.truth]
        self._on_dropped = np.zeros(count, np.bool_)
        self._on_dropped[dropped.detection] = True

    def best_overlap(self, row: int) -> float:
        """With the crowd or group that it was matched to, or else with a single object of its class."""
        return abs(float(self._best[row])) if self._has_shapes else math.nan

    def in_detail(self, row: int, ranks: Counts) -> str:
        """The cause, with its figures and with other detections' ranks."""
        lane, cause = self._lane, Why(int(self.cause[row]))
        if cause == Why.SMALL_OBJECT:
            return f"{self._words[cause]}, which needs only {self._needed(self.nearest[row]):.3g}"
        if cause == Why.IN_FOUND_GROUP:
            return f"in the group that rank {ranks[lane.taker[self.nearest[row]]]} found"
        if cause == Why.DUPLICATE:
            rank = ranks[lane.taker[self.nearest[row]]]
            return f"duplicate of rank {rank}" if rank else "duplicate of an ignored detection"
        if cause in (Why.LOW_OVERLAP, Why.OTHER_CLASS):
            return self._near_misses(row)
        return self._words[cause]

    def _near_misses(self, row: int) -> str:
        lane, found = self._lane, []
        if (truth := self.nearest[row]) != NOBODY:
            measure = lane.protocol.shape.measure
            if self._is_area[truth]:
                area = (
                    "a group"
                    if (cause := self._unscored[truth]) == Why.IN_FOUND_GROUP
                    else self._words[cause]
                )
                measure = f"overlap with {area.removeprefix('on ')}"
            overlap, needed = float(self.overlap[row]), self._needed(truth)
            gap = f"{-overlap:.4g} not under {needed:g}" if lane.is_distance else _short_of(overlap, needed)
            found.append(f"{measure} {gap}")
        elif self._on_dropped[row]:
            found.append(self._words[Why.ON_DROPPED])
        for other, words in ((self.other_class[row], "fits"), (self._other_group[row], "lies in a group of")):
            if other != NOBODY:
                found.append(f"{words} the class {lane.table.classes.name(lane.table.truth_label[other])}")
        return "; ".join(found)

    def _needed(self, truth: int) -> float:
        lowered, iou = self._lane.matching.truth_threshold, self._lane.iou
        return iou if lowered is None else min(iou, float(lowered[truth]))


def _short_of(overlap: float, needed: float) -> str:
    """With enough digits that 0.499 doesn't read as "0.50 under 0.5"."""
    if overlap >= needed:  # a protocol may ask for more than the threshold
        return f"{overlap:.3g} not above {needed:.3g}"
    digits = next((digits for digits in range(2, 17) if round(overlap, digits) < needed), 17)
    return f"{overlap:.{digits}f} under {round(needed, digits + 1):g}"
