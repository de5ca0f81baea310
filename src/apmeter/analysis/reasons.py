"""Says in words why a detection is right, wrong or neither."""

import math
from typing import TypeAlias

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold, closest, joined, only
from apmeter.base.arrays import Counts, Indices
from apmeter.engine.match_table import Tier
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

        def digest(pairs: Pairs) -> list[Pairs]:
            same, passes = lane.same_class(pairs), lane.passes(pairs)
            return [closest(only(pairs, kind)) for kind in (same, same & passes, ~same & passes)]

        blocks = lane.search(chosen, digest, ANY_OVERLAP)
        self._nearest, self._passing, self._other_class = (
            _by_detection(joined(list(kind))) for kind in zip(*blocks, strict=True)
        )
        detection, truth = (column[chosen[lane.partners.detection]].tolist() for column in lane.partners)
        self._partner: dict[int, int] = dict(zip(detection, truth, strict=True))

    def best_overlap(self, row: int) -> float:
        return self._nearest.get(row, (0, 0.0))[1] if self._has_shapes else math.nan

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
        truth, overlap = self._nearest.get(row, (self._partner[row], 0.0))
        if truth != self._partner[row]:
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
        if row in self._nearest:
            truth, overlap = self._nearest[row]
            reason = f"{self._measure} {_short_of(overlap, self._needed(truth))}"
        else:
            reason = "overlaps no object of its class"
        if row in self._other_class:
            other = lane.table.classes.name(lane.table.truth_label[self._other_class[row][0]])
            return f"{reason}; fits the class {other}" if row in self._nearest else f"fits the class {other}"
        return reason

    def _why_ignored(self, row: int) -> str:
        lane, objects = self._lane, self._lane.scene.truth
        if row not in self._partner:
            if lane.protocol.federated:
                return "not every object of this class is labelled in this image"
            return "its area is out of the range that is scored"
        truth = self._partner[row]
        if lane.to_find[truth]:
            return f"in the group that rank {self._ranks[lane.taker[truth]]} found"
        if objects.crowd is not None and objects.crowd[truth]:
            return "on a crowd"
        if objects.difficult is not None and objects.difficult[truth]:
            return "on a difficult object"
        return "on an ignored object"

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
