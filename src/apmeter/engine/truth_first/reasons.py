"""Why admitting each detection changes the first band's counts as it does."""

from enum import IntEnum, auto

import numpy as np

from apmeter.base.arrays import Bytes, Floats
from apmeter.engine.match_scene import SceneMatcher
from apmeter.engine.pairs import ANY_OVERLAP
from apmeter.engine.truth_first.classes import NOT_SCORED
from apmeter.engine.truth_first.matching import TruthFirst


class Cause(IntEnum):
    NO_OVERLAP = 0
    LOW_OVERLAP = auto()
    DUPLICATE = auto()
    DISPLACES = auto()
    MATCHED = auto()
    FREES_ANOTHER = auto()
    ON_IGNORED = auto()
    IN_REGION = auto()
    SHORT = auto()


WORDS = {
    Cause.NO_OVERLAP: "overlaps no object of its class",
    Cause.LOW_OVERLAP: "too little overlap",
    Cause.DUPLICATE: "duplicate of a detection that fits better",
    Cause.DISPLACES: "fits better than an earlier detection, which is left over",
    Cause.MATCHED: "matched",
    Cause.FREES_ANOTHER: "fits better than an earlier detection, which finds another object",
    Cause.ON_IGNORED: "on an object of a harder level, or of a neighbouring class",
    Cause.IN_REGION: "left over in a DontCare region",
    Cause.SHORT: "too short for this level",
}


def causes(matcher: SceneMatcher) -> tuple[Bytes, Floats]:
    """Each detection's cause, and its most overlap with an object of its class or of a neighbouring one."""
    matching, band = TruthFirst(matcher), matcher.protocol.bands[0]
    near = matching.near(matcher.geometry, matching.serves != NOT_SCORED, ANY_OVERLAP)
    overlap, is_own = (
        np.zeros(len(matching.score)),
        matching.scored_as[near.detection] == matching.serves[near.truth],
    )
    np.maximum.at(overlap, near.detection[is_own], near.overlap[is_own])

    cause = np.where(overlap > 0, Cause.LOW_OVERLAP, Cause.NO_OVERLAP).astype(np.uint8)
    in_region = matching.candidates(band).in_region
    cause[in_region] = Cause.IN_REGION
    pairs, turns = matching.second_pass(0)
    last = pairs.detection[turns.last_pair]
    is_itself = last == turns.newcomer
    if_taken = np.where(is_itself, Cause.MATCHED, Cause.FREES_ANOTHER)
    if_taken[matching.ignored[pairs.truth[turns.last_pair]] & 1 != 0] = Cause.ON_IGNORED
    if_left = np.where(
        is_itself, np.where(in_region[last], Cause.IN_REGION, Cause.DUPLICATE), Cause.DISPLACES
    )
    cause[turns.newcomer] = np.where(turns.is_taken, if_taken, if_left)
    cause[~matching.takes_part(band)] = Cause.SHORT
    return cause, overlap
