"""Reads precision at up to 41 cuts of the score, which lie about a fortieth of recall apart."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.engine.grouping import Groups
from apmeter.engine.integration import ClassScores
from apmeter.engine.match_table import MatchTable
from apmeter.engine.truth_first.classes import NOT_SCORED, ClassRoles
from apmeter.protocols.rules import Integration

STEPS = 40


class Cuts(NamedTuple):
    """One class in one band: the falling scores of its cuts, and the sums down to each."""

    scores: Floats
    right: Counts
    wrong: Counts
    likeness: Floats

    @classmethod
    def of(
        cls, table: MatchTable, rows: Indices, band: int, verdicts: tuple[Flags, Flags], total: int
    ) -> Self:
        """`rows` are the class's, best first, and `total` is the number of its objects to find."""
        assert table.at_cuts is not None
        offered, likeness = (table.at_cuts[name][:, band].take(rows) for name in ("offers_cut", "likeness"))
        scores = table.score.take(rows)
        cuts = scores[offered][_spaced(int(offered.sum()), total)]
        ends = np.searchsorted(-scores, -cuts, "right") - 1
        right, wrong = (flags.take(rows).cumsum()[ends] for flags in verdicts)
        return cls(cuts, right, wrong, likeness.cumsum()[ends])

    def slots(self, amounts: Floats | Counts) -> Floats:
        """The best share at each cut or a later one, and 0 past the last. With nothing to share it is NaN."""
        kept, shares = self.right + self.wrong, np.zeros(STEPS + 1)
        shares[: len(kept)] = amounts / np.where(kept > 0, kept, np.nan)
        return np.where(np.isnan(shares), np.nan, np.fmax.accumulate(shares[::-1])[::-1])


def slots_read(rule: Integration) -> list[int]:
    return [round(level * STEPS) for level in rule.levels]


def _spaced(count: int, total: int) -> list[int]:
    """Of `count` hits, from 0: for each target in turn, the next whose successor's recall is no nearer."""
    chosen: list[int] = []
    target, rank = 0.0, 0
    while rank < count:
        rank = min(max(rank + 1, int(target * total) - 1), count)
        while rank < count and (rank + 1) / total - target < target - rank / total:
            rank += 1
        chosen.append(rank - 1)
        target += 1 / STEPS  # Added up, since the rounding decides ties.
    return chosen


def scored_cells(table: MatchTable) -> Flags:
    """(classes, bands): where there is a figure. That takes a detection of the class, with the band's shape.

    A class that the user named has one even without, and so has every class if nothing was detected.
    """
    assert table.at_cuts is not None
    protocol, has_shape = table.protocol, table.at_cuts["has_shape"]
    cells = np.zeros((len(table.classes), has_shape.shape[1]), np.bool_)
    is_silent = not table.counted.any()
    for label in np.flatnonzero(ClassRoles.of(table.classes, protocol).own != NOT_SCORED):
        own = has_shape[table.label == label]
        if len(own) or not (is_silent or protocol.every_class):
            cells[label] = own.any(axis=0)
        else:
            cells[label] = is_silent or has_shape.any(axis=0)
    return cells


def read_at_cuts(scores: ClassScores, table: MatchTable, ranking: Groups) -> ClassScores:
    """With the AP, the orientation similarity and any samples that these cuts give."""
    assert table.at_cuts is not None
    ap, orientation = np.full((2, *scores.ap.shape), np.nan)
    samples = None if scores.samples is None else np.full_like(scores.samples, np.nan)
    read, cells = slots_read(table.protocol.integration), scored_cells(table)
    for band in np.flatnonzero(cells.any(axis=0)).tolist():
        verdicts, has_angles = table.verdicts(0, band), not np.isnan(table.at_cuts["likeness"][:, band]).any()
        for label in np.flatnonzero(cells[:, band]).tolist():
            cuts = Cuts.of(table, ranking[label], band, verdicts, int(scores.truth_counts[label, band]))
            precision = cuts.slots(cuts.right)[read]
            ap[label, band] = precision.mean()
            if has_angles:
                orientation[label, band] = cuts.slots(cuts.likeness)[read].mean()
            if samples is not None:
                samples[label, band] = precision
    return replace(scores, ap=ap, orientation=orientation, samples=samples, sample_scores=None)
