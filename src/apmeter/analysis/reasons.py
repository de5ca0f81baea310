"""Says in words why a detection is right, wrong or neither."""

import math
from typing import TypeAlias

import numpy as np

from apmeter.analysis.at_threshold import NOBODY, AtThreshold, closest, joined, only
from apmeter.base.arrays import Counts, Indices
from apmeter.engine.match_table import Tier, TruthRole
from apmeter.engine.pairs import ANY_OVERLAP, Pairs

Neighbours: TypeAlias = dict[int, tuple[int, float]]
"""A truth row and its overlap, by detection."""


class Reasons:
    """For the chosen `rows` of the match table. Without a scene, it says what the table alone knows."""

    def __init__(self, lane: AtThreshold, rows: Indices, ranks: Counts) -> None:
        self._lane, self._ranks, self._measure = lane, ranks, lane.protocol.shape.measure
        self._has_shapes = lane.evaluation.scene is not None
        if not self._has_shapes:
            return
        chosen = np.zeros(len(ranks), np.bool_)
        chosen[rows] = True

        partner = np.full(len(ranks), NOBODY, np.int32)
        partner[lane.partners.detection] = lane.partners.truth
        matching = lane.matching
        is_dropped = (matching.truth_role & TruthRole.DROPPED) != 0
        # A shape of any size overlaps these fully from inside, so that says nothing of how well it fits.
        unscorable = matching.geometry.unscorable
        self._is_area = matching.is_region if unscorable is None else matching.is_region | unscorable

        def digest(pairs: Pairs) -> list[Pairs]:
            dropped, area, counts = (each[pairs.truth] for each in (is_dropped, self._is_area, lane.to_find))
            same_class, passes = lane.same_class(pairs), lane.passes(pairs)
            same, fits_other = same_class & ~dropped, ~same_class & ~dropped & passes
            kinds = (
                partner[pairs.detection] == pairs.truth,
                same & ~area,
                same & ~area & (counts | (not lane.protocol.ignored_last)),
                same & area,
                same & passes,
                same_class & dropped,
                fits_other & ~area,
                fits_other & area & counts,
            )
            return [closest(only(pairs, kind)) for kind in kinds]

        blocks = lane.search(chosen, digest, ANY_OVERLAP, np.ones(len(is_dropped), np.bool_))
        (
            self._partner,
            self._nearest,
            self._first_choice,
            self._nearest_area,
            self._passing,
            self._dropped,
            self._other_class,
            self._other_group,
        ) = (_by_detection(joined(list(kind))) for kind in zip(*blocks, strict=True))

    def best_overlap(self, row: int) -> float:
        """With the crowd or group that it was matched to, or else with a single object of its class."""
        if not self._has_shapes:
            return math.nan
        if row in self._partner and self._is_area[self._partner[row][0]]:
            return self._partner[row][1]
        return self._nearest.get(row, (0, 0.0))[1]

    def reason(self, row: int) -> str:
        lane, protocol = self._lane, self._lane.protocol
        tier = lane.table.tier[row]
        if tier == Tier.OVER_CAP:
            return f"over the cap of {protocol.max_dets[-1]} per image" + " and class" * (
                protocol.cap_per == "class"
            )
        if tier == Tier.UNVERIFIED:
            return "nobody looked for this class in this image"
        if tier == Tier.EXCLUDED:
            return "empty, or on the blacklist" if protocol.drop_empty else "on the blacklist"
        if not self._has_shapes:
            return "matched" if lane.right[row] else "matched nothing" if lane.wrong[row] else "doesn't count"
        if lane.right[row]:
            return self._why_right(row)
        return self._why_wrong(row) if lane.wrong[row] else self._why_ignored(row)

    def _why_right(self, row: int) -> str:
        truth, overlap = self._partner[row]
        if not self._is_area[truth] and overlap < self._first_choice[row][1]:
            return "matched its second choice"
        if overlap < self._lane.least_overlap:
            return f"matched a small object, which needs only {self._needed(truth):.3g}"
        return "matched"

    def _why_wrong(self, row: int) -> str:
        lane = self._lane
        if row in self._passing:
            taker = lane.taker[self._passing[row][0]]
            if taker >= 0:
                rank = self._ranks[taker]
                return f"duplicate of rank {rank}" if rank else "duplicate of an ignored detection"
        found = []
        if row in self._nearest:
            truth, overlap = self._nearest[row]
            found.append(f"{self._measure} {_short_of(overlap, self._needed(truth))}")
        elif row in self._nearest_area:
            truth, overlap = self._nearest_area[row]
            found.append(f"overlap with {self._described(truth)} {_short_of(overlap, self._needed(truth))}")
        elif row in self._dropped:
            found.append("overlaps an object that the protocol leaves out")
        for others, words in ((self._other_class, "fits"), (self._other_group, "lies in a group of")):
            if row in others:
                name = lane.table.classes.name(lane.table.truth_label[others[row][0]])
                found.append(f"{words} the class {name}")
        return "; ".join(found) or "overlaps no object of its class"

    def _why_ignored(self, row: int) -> str:
        lane = self._lane
        if row not in self._partner:
            if lane.protocol.federated:
                return "not every object of this class is labelled in this image"
            return "its area is out of the range that is scored"
        truth = self._partner[row][0]
        if lane.to_find[truth]:
            return f"in the group that rank {self._ranks[lane.taker[truth]]} found"
        return f"on {self._described(truth)}"

    def _described(self, truth: int) -> str:
        """Of a group, or of an object that needn't be found."""
        objects = self._lane.scene.truth
        if self._lane.to_find[truth]:
            return "a group"
        if objects.crowd is not None and objects.crowd[truth]:
            return "a crowd"
        if objects.difficult is not None and objects.difficult[truth]:
            return "a difficult object"
        return "an ignored object"

    def _needed(self, truth: int) -> float:
        lowered, iou = self._lane.matching.truth_threshold, self._lane.iou
        return iou if lowered is None else min(iou, float(lowered[truth]))


def _by_detection(pairs: Pairs) -> Neighbours:
    neighbours = zip(pairs.truth.tolist(), pairs.overlap.tolist(), strict=True)
    return dict(zip(pairs.detection.tolist(), neighbours, strict=True))


def _short_of(overlap: float, needed: float) -> str:
    """With enough digits that 0.499 doesn't read as "0.50 under 0.5"."""
    if overlap >= needed:  # a protocol may ask for more than the threshold
        return f"{overlap:.3g} not above {needed:.3g}"
    digits = next((digits for digits in range(2, 17) if round(overlap, digits) < needed), 17)
    return f"{overlap:.{digits}f} under {round(needed, digits + 1):g}"
