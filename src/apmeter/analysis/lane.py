"""An evaluation at one overlap threshold, over objects of every size: what the analyses start from."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from apmeter.arrays import Counts, Flags, Indices
from apmeter.data.columns import Scene
from apmeter.engine import grouping_kernel
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.figures import threshold_index
from apmeter.engine.grouping import group_rows
from apmeter.engine.matcher import Matcher, effective_thresholds
from apmeter.engine.matching import Matching
from apmeter.engine.pairs import Pairs, PairSearch
from apmeter.engine.table import UNMATCHED, TruthRole, lane_flags
from apmeter.errors import InputError
from apmeter.parallel import parallel_map
from apmeter.protocols.signature import spell

NOBODY = -1
USUAL_THRESHOLD = 0.5

Digest = TypeVar("Digest")


class Partners(NamedTuple):
    """Detections that took a truth object, whether it counts or not. Each image's come best first."""

    detection: Indices
    truth: Indices


class Lane:
    """Verdicts come from the match table. Partners and overlaps need the scene, and are found on request."""

    def __init__(self, evaluation: Evaluation, iou: float | None = None) -> None:
        self.evaluation, self.table, self.protocol = evaluation, evaluation.matches, evaluation.protocol
        index = threshold_index(self.protocol, USUAL_THRESHOLD if iou is None else iou)
        if index is None and iou is not None:
            raise InputError(
                f"Nothing was matched at {iou}: the thresholds are "
                f"{spell('thresholds', self.protocol.thresholds)}. Choose one, or evaluate with --iou {iou}.",
                "bad-option",
            )
        self.index = index or 0
        self.iou = round(self.protocol.thresholds[self.index], 7)
        self.least_overlap = float(effective_thresholds(self.protocol)[self.index])
        self.right, self.wrong = self.table.verdicts(self.index)
        self.to_find: Flags = (self.table.truth_ignored & 1) == 0
        self.truth_counts: Counts = evaluation.scores.truth_counts[:, 0]

    @property
    def scene(self) -> Scene:
        if self.evaluation.scene is None:
            raise InputError(
                "This analysis compares shapes, and a result built batch by batch doesn't keep them. "
                "Pass the whole data set to apmeter.evaluate.",
                "no-shapes",
            )
        return self.evaluation.scene

    @cached_property
    def matching(self) -> Matching:
        return Matching(self.scene, self.protocol, self.evaluation.threads)

    @cached_property
    def present(self) -> Flags:
        """The truth objects that the protocol doesn't drop."""
        return np.logical_not(self.matching.truth_role & TruthRole.DROPPED)

    @cached_property
    def partners(self) -> Partners:
        """The matcher runs again, on only the detections that took something: the rest changed nothing."""
        matching = self.matching
        matcher = Matcher(
            self.protocol, matching.truth_ignored, matching.truth_role, matching.truth_threshold
        )

        def assign(pairs: Pairs) -> Partners:
            links = matcher.assign(pairs, self.table.outside)[1]
            won = lane_flags(links.won, self.table.lane(self.index))
            return Partners(links.detection[won], links.truth[won])

        matched = self.table.slot != UNMATCHED
        blocks = self.search(matching.search, matched, self.present, assign, best_first=True)
        return Partners(*map(np.concatenate, zip(*blocks, strict=True)))

    @cached_property
    def taker(self) -> Indices:
        """For each truth object, the first detection that took it, or NOBODY."""
        taker = np.full(len(self.to_find), NOBODY, np.int32)
        truth, first = np.unique(self.partners.truth, return_index=True)
        taker[truth] = self.partners.detection[first]
        return taker

    def found(self, kept: Flags) -> Flags:
        """The truth objects that these detections found."""
        found = np.zeros(len(self.to_find), np.bool_)
        detection, truth = self.partners
        found[truth[self.right[detection] & kept[detection]]] = True
        return found

    def passes(self, pairs: Pairs) -> Flags:
        """Which pairs overlap enough to match."""
        lowered = self.matching.truth_threshold
        enough = (
            self.least_overlap if lowered is None else np.minimum(lowered[pairs.truth], self.least_overlap)
        )
        return pairs.overlap >= enough

    def same_class(self, pairs: Pairs) -> Flags:
        same: Flags = self.table.label[pairs.detection] == self.table.truth_label[pairs.truth]
        return same

    def across_classes(self, floor: float = 1.0) -> PairSearch:
        """A search that disregards classes, for pairs that could match or that reach `floor`."""
        search, lowered = self.matching.search, self.matching.truth_threshold
        return replace(
            search,
            detection_label=np.zeros(len(self.right), np.int32),
            truth_label=np.zeros(len(self.to_find), np.int32),
            class_count=1,
            floor=min(floor, self.least_overlap if lowered is None else search.floor),
        )

    def search(
        self,
        search: PairSearch,
        detections: Flags,
        truth: Flags,
        digest: Callable[[Pairs], Digest],
        *,
        best_first: bool = False,
    ) -> list[Digest]:
        """Digest the chosen rows' pairs a block of images at a time, so that they are never all held."""
        table, threads, image_count = self.table, self.evaluation.threads, len(self.table.images)
        by_image = group_rows(table.image, image_count, rows_of(detections), threads)
        truth_by_image = group_rows(table.truth_image, image_count, rows_of(truth))

        def search_block(block: tuple[int, int]) -> Digest:
            part = by_image.part(*block)
            if best_first:
                grouping_kernel.sort_small_groups(part.rows, part.offsets, table.score)
            return digest(search.find(part, truth_by_image.part(*block)))

        return parallel_map(search_block, self.matching.blocks() or [(0, 0)], threads)


def rows_of(flags: Flags) -> Indices:
    return np.flatnonzero(flags).astype(np.int32)


def only(pairs: Pairs, chosen: Flags | Counts) -> Pairs:
    return Pairs(pairs.detection[chosen], pairs.truth[chosen], pairs.overlap[chosen])


def closest(pairs: Pairs) -> Pairs:
    """Each detection's pair with the most overlap; of equals, the first truth object's."""
    if not len(pairs.detection):
        return pairs
    starts = np.flatnonzero(np.diff(pairs.detection, prepend=NOBODY))
    best = np.maximum.reduceat(pairs.overlap, starts)
    is_best = pairs.overlap == np.repeat(best, np.diff(starts, append=len(pairs.overlap)))
    truth = np.minimum.reduceat(np.where(is_best, pairs.truth, np.iinfo(np.int32).max), starts)
    return Pairs(pairs.detection[starts], truth, best)


def joined(blocks: list[Pairs]) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*blocks, strict=True)))
