"""TIDE's six kinds of error (Bolya et al., 2020), and the AP that mending each would gain."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold, closest, joined
from apmeter.base.arrays import BandBits, Bytes, Counts, Flags, Floats, Indices
from apmeter.engine.figures import class_weights, named_figures, over_classes
from apmeter.engine.grouping import rows_of
from apmeter.engine.integration import integrate, rank
from apmeter.engine.match_table import EVERY_BAND, UNMATCHED, MatchTable, Tier
from apmeter.engine.pairs import Pairs, only
from apmeter.errors import InputError
from apmeter.protocols.rules import Band
from apmeter.spelling import option

BACKGROUND_OVERLAP = 0.1


class ErrorKind(IntEnum):
    """What there is to mend: the six kinds, then all of precision, all of recall, and nothing."""

    CLASSIFICATION = 0
    LOCALISATION = 1
    BOTH = 2
    DUPLICATE = 3
    BACKGROUND = 4
    MISSED = 5
    FALSE_POSITIVES = 6
    FALSE_NEGATIVES = 7
    NONE = 8


SIX_KINDS = tuple(ErrorKind)[: ErrorKind.FALSE_POSITIVES]
REPORTED_KINDS = tuple(ErrorKind)[: ErrorKind.NONE]


@dataclass(frozen=True)
class ErrorCost:
    count: int
    cost: float
    """The AP gained if these errors alone were mended. Costs don't add up to 1 - AP."""


@dataclass(frozen=True, eq=False, repr=False)
class ErrorKinds:
    lane: AtThreshold
    background: float
    kind: Bytes
    """Each detection's `ErrorKind`; NONE unless it is a false positive, or mending it finds an object."""
    counts: Counts
    """(classes, kinds), with each error under one class: the predicted one, or a missed object's."""
    relabelled: Counts
    """(classes,): the classification errors that would become this class's hits."""
    mended_ap: Floats
    """(classes, kinds): AP with each kind mended."""

    @classmethod
    def of(cls, lane: AtThreshold, background: float = BACKGROUND_OVERLAP) -> Self:
        table, threads = lane.table, lane.evaluation.threads
        unfound = lane.missed()
        kind, claims = classify_errors(lane, unfound, background)
        missed = unfound.copy()
        missed[claims.truth] = False
        mended = _mended_table(lane, kind, claims, missed, unfound)
        mended_ap = integrate(mended, rank(mended, threads), threads).ap[:, :, 0]

        class_count = len(table.classes)
        cells = table.label.astype(np.int64) * len(ErrorKind) + kind
        counts = np.bincount(cells, minlength=class_count * len(ErrorKind)).reshape(
            class_count, len(ErrorKind)
        )
        counts[:, ErrorKind.FALSE_POSITIVES] = np.bincount(table.label[lane.wrong], minlength=class_count)
        for column, objects in ((ErrorKind.MISSED, missed), (ErrorKind.FALSE_NEGATIVES, unfound)):
            counts[:, column] = np.bincount(table.truth_label[objects], minlength=class_count)
        relabelled = np.bincount(
            table.truth_label[claims.truth[~lane.same_class(claims)]], minlength=class_count
        )
        return cls(lane, float(background), kind, counts, relabelled, mended_ap)

    @property
    def ap(self) -> float:
        """The mean AP at this threshold, with nothing mended."""
        return self._mean_ap()[ErrorKind.NONE]

    @property
    def overall(self) -> dict[str, ErrorCost]:
        """By kind: classification, localisation, both, duplicate, background and missed; then
        false_positives and false_negatives, which take in all six."""
        return _costs(self.counts.sum(axis=0).tolist(), self._mean_ap())

    @property
    def per_class(self) -> dict[str, dict[str, ErrorCost]]:
        """An error counts under each class that it costs: the predicted one, and any whose object it would
        find if it were relabelled."""
        counts = self.counts.copy()
        counts[:, ErrorKind.CLASSIFICATION] += self.relabelled
        rows = zip(counts.tolist(), self.mended_ap.tolist(), strict=True)
        return {self.lane.table.classes.name(label): _costs(*row) for label, row in enumerate(rows)}

    def _mean_ap(self) -> list[float]:
        protocol = self.lane.protocol
        weights = class_weights(next(named_figures(protocol)), protocol, self.lane.evaluation.scores)
        return [over_classes(protocol.figures[0], column, weights) for column in self.mended_ap.T]


def _costs(counts: list[int], ap: list[float]) -> dict[str, ErrorCost]:
    # With NaN first, max keeps it.
    return {
        kind.name.lower(): ErrorCost(counts[kind], max(ap[kind] - ap[ErrorKind.NONE], 0.0))
        for kind in REPORTED_KINDS
    }


def classify_errors(
    lane: AtThreshold, unfound: Flags, background: float, kept: Flags | None = None
) -> tuple[Bytes, Pairs]:
    """Each detection's kind, and for each unfound object the best one that would find it if mended.

    An ignored detection is no false positive, but it too could be moved or relabelled into a hit.
    """
    kind, aims = kinds_and_aims(lane, unfound, background, kept)
    return with_claims(lane, kind, aims)


def with_claims(lane: AtThreshold, kind: Bytes, aims: Pairs) -> tuple[Bytes, Pairs]:
    """The kinds of those that are errors, and each object's first aim."""
    claims = only(aims, np.unique(aims.truth, return_index=True)[1])
    is_error = lane.wrong.copy()
    is_error[claims.detection] = True  # Whatever adds to a kind's cost adds to its count.
    return np.where(is_error, kind, np.uint8(ErrorKind.NONE)), claims


def kinds_and_aims(
    lane: AtThreshold, unfound: Flags, background: float, kept: Flags | None = None
) -> tuple[Bytes, Pairs]:
    """The kind that each detection would be, and the unfound objects that mending would find, best first."""
    if not 0 < background < 1:
        raise InputError(
            f"{option('background')} takes an overlap between 0 and 1, not {background}.", "bad-option"
        )
    table, background = lane.table, lane.any_overlap if lane.is_distance else background
    kind = np.full(len(table.score), ErrorKind.BACKGROUND, np.uint8)
    on_own_class = np.zeros(len(kind), np.bool_)

    def classify(pairs: Pairs) -> Pairs:
        detection, overlap = pairs.detection.astype(np.intp), pairs.overlap
        counts, same, passes = lane.to_find.take(pairs.truth), lane.same_class(pairs), lane.passes(pairs)
        on_own_class[detection[counts & same & passes]] = True
        mislabelled = counts & ~same & passes
        misplaced = counts & same & (overlap >= background) & ~on_own_class[detection]
        # A later line overrules an earlier one.
        kind[detection[counts & (overlap > background)]] = ErrorKind.BOTH
        kind[detection[same & passes]] = ErrorKind.DUPLICATE
        kind[detection[mislabelled]] = ErrorKind.CLASSIFICATION
        kind[detection[misplaced]] = ErrorKind.LOCALISATION
        is_aim = misplaced | (mislabelled & (kind[detection] == ErrorKind.CLASSIFICATION))
        aims = closest(only(pairs, np.flatnonzero(is_aim)))
        return only(aims, unfound[aims.truth])

    candidates = table.counted & ~lane.right
    aims = joined(lane.search(candidates if kept is None else candidates & kept, classify, background))
    return kind, only(aims, np.argsort(-table.score[aims.detection], kind="stable"))


def _mended_table(lane: AtThreshold, kind: Bytes, claims: Pairs, missed: Flags, unfound: Flags) -> MatchTable:
    """A match table with one band for each thing to mend, so that one ranking serves them all.

    A mended error drops out of its band. One that claims an object comes back there as a new row: a hit of
    the object's class.
    """
    table, protocol = lane.table, lane.protocol
    band_of: BandBits = np.array([1 << each for each in ErrorKind], np.uint16)
    outside = np.left_shift(1, kind, dtype=np.uint16, casting="unsafe") | band_of[ErrorKind.FALSE_POSITIVES]
    # Slot k is a hit only with kind k mended, and slot NONE is a hit whatever is mended.
    hit = np.append(band_of[:-1], np.uint16(EVERY_BAND)).astype(np.uint64)[:, None]
    slot: Indices = np.full(len(kind), UNMATCHED, np.int32)
    slot[rows_of(lane.right)] = ErrorKind.NONE
    tier = ~(lane.right | lane.wrong) * np.uint8(Tier.EXCLUDED)
    added = claims.detection
    return replace(
        table,
        protocol=replace(
            protocol, thresholds=(lane.iou,), bands=tuple(Band(each.name) for each in ErrorKind), max_dets=()
        ),
        image=np.append(table.image, table.image[added]),
        label=np.append(table.label, table.truth_label[claims.truth]),
        score=np.append(table.score, table.score[added]),
        tier=np.pad(tier, (0, len(added))),
        outside=np.pad(outside, (0, len(added))),
        slot=np.append(slot, kind[added]),
        hit=hit,
        excused=~hit,
        truth_ignored=(
            ~lane.to_find * np.uint16(EVERY_BAND)
            | missed * band_of[ErrorKind.MISSED]
            | unfound * band_of[ErrorKind.FALSE_NEGATIVES]
        ),
    )
