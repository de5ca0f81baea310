"""KITTI's rules match afresh at each cut of the scores. At any one cut, each detection has one object."""

from copy import copy
from dataclasses import replace

import numpy as np

from apmeter.analysis.at_threshold import NOBODY, AtThreshold, Partners
from apmeter.base.arrays import Flags
from apmeter.engine.matcher import least_overlaps
from apmeter.engine.pairs import only
from apmeter.engine.truth_first.classes import NOT_SCORED
from apmeter.engine.truth_first.matching import TruthFirst
from apmeter.engine.truth_first.reasons import WORDS, Cause

NOT_A_SCORED_CLASS = "of a class that isn't scored"


class AtCut(AtThreshold):
    """The first band's matches among the kept detections, in the form that the other analyses take.

    A detection under the cut has the object that it gets without any cut, if that is still free.
    """

    def __init__(self, uncut: AtThreshold, rules: TruthFirst, kept: Flags) -> None:
        vars(self).update(vars(uncut))
        self.uncut, self._rules = uncut, rules
        now, later = rules.matched(kept), rules.matched(np.ones_like(kept))
        later = only(later, ~kept[later.detection] & ~np.isin(later.truth, now.truth))
        self.partners = Partners(np.append(now.detection, later.detection), np.append(now.truth, later.truth))
        self.right = np.append(self.to_find, False)[self.partner]
        self.wrong = self.table.counted & (self.partner == NOBODY) & ~rules.is_forgiven(0)

        # Each object asks for its class's overlap, as a small object does for its own under other rules.
        by_class = self.protocol.thresholds_by_class().values()
        needed = least_overlaps(self.protocol, by_class)
        self.iou, self.least_overlap = max(by_class), float(needed.max())
        self.matching = copy(uncut.matching)
        self.matching.truth_threshold = np.append(needed, needed.max())[rules.serves]
        self.matching.search = replace(self.matching.search, floor=float(needed.min()))

    def own_reason(self, side: str, row: int) -> str | None:
        """Where these rules have a reason that the others lack."""
        rules = self._rules
        if side == "object":
            if self.to_find[row] or rules.is_region[row]:
                return None
            is_scored = rules.roles.own[self.table.truth_label[row]] != NOT_SCORED
            return "of a harder level" if is_scored else NOT_A_SCORED_CLASS
        if self.wrong[row]:
            return None
        if self.partner[row] != NOBODY:
            return WORDS[Cause.MATCHED if self.right[row] else Cause.ON_IGNORED]
        if rules.scored_as[row] == NOT_SCORED:
            return NOT_A_SCORED_CLASS
        in_region = rules.candidates(self.protocol.bands[0]).in_region[row]
        return WORDS[Cause.IN_REGION if in_region else Cause.SHORT]
