"""When a count of matches is more than luck."""

from math import exp, lgamma, log, log1p

import numpy as np

from apmeter.base.arrays import Indices

LUCK = 1e-5
"""A reading is believed if chance would do as well less often than this."""
FEWEST_MATCHES = 4


def distinct(rows: Indices) -> int:
    """How many different rows are listed. Repeated detections of one object are one piece of evidence."""
    return int(np.count_nonzero(np.bincount(rows)))


def beyond_luck(matches: int, tries: int, chance: float) -> bool:
    """Whether tries that each succeed by `chance` would hardly ever give so many matches."""
    if matches < FEWEST_MATCHES or matches <= tries * chance:
        return False
    chance = max(chance, LUCK)
    tail = sum(
        exp(
            lgamma(tries + 1)
            - lgamma(count + 1)
            - lgamma(tries - count + 1)
            + count * log(chance)
            + (tries - count) * log1p(-chance)
        )
        for count in range(matches, tries + 1)
    )
    return tail < LUCK
