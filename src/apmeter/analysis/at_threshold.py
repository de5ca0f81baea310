"""An evaluation at one overlap threshold, over objects of every size: what the analyses start from."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.base.geometries import USUAL_DISTANCE
from apmeter.base.parallel import group_spans, parallel_map
from apmeter.data.columns import Scene
from apmeter.engine import grouping_kernel
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.figures import threshold_index
from apmeter.engine.grouping import group_rows, rows_of
from apmeter.engine.match_scene import SceneMatcher
from apmeter.engine.match_table import UNMATCHED, TruthRole, lane_flags
from apmeter.engine.matcher import Matcher, effective_thresholds
from apmeter.engine.overlap.geometry import SHAPES_PER_TASK
from apmeter.engine.pairs import ANY_OVERLAP, Pairs, PairSearch
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol
from apmeter.protocols.signature import spell
from apmeter.spelling import option

NOBODY = -1
USUAL_THRESHOLD = 0.5
NEAR = 2
"""Where the threshold is a distance, a pair within so many times that is a near miss."""

Digest = TypeVar("Digest")


class Partners(NamedTuple):
    """Detections that took a truth object, whether it counts or not. Each image's come best first."""

    detection: Indices
    truth: Indices


class AtThreshold:
    """Verdicts come from the match table. Partners and overlaps need the scene, and are found on request."""

    def __init__(
        self, evaluation: Evaluation, iou: float | None = None, *, only_counts: bool = False
    ) -> None:
        """`only_counts` says that the analysis only adds up the verdicts down to some score."""
        self.evaluation, self.table, self.protocol = evaluation, evaluation.matches, evaluation.protocol
        if self.protocol.truth_first:
            _refuse_truth_first(self.protocol, iou, only_counts)
            iou = None
        self.is_distance = self.protocol.shape.is_distance
        usual = USUAL_DISTANCE if self.is_distance else USUAL_THRESHOLD
        index = threshold_index(self.protocol, usual if iou is None else iou)
        if index is None and iou is not None:
            raise InputError(
                f"Nothing was matched at {iou}: the thresholds are "
                f"{spell('thresholds', self.protocol.thresholds)}. Choose one, or evaluate with "
                f"{option('iou', iou)}.",
                "bad-option",
            )
        self.index = index or 0
        self.iou = round(self.protocol.thresholds[self.index], 7)
        if by_class := set(self.protocol.thresholds_by_class().values()):
            self.iou = by_class.pop() if len(by_class) == 1 else np.nan
        self.least_overlap = float(effective_thresholds(self.protocol)[self.index])
        self.any_overlap = -NEAR * self.iou if self.is_distance else ANY_OVERLAP
        """The least with which a detection has anything to do with an object."""
        self.no_overlap = np.nan if self.is_distance else 0.0
        self.right, self.wrong = self.table.verdicts(self.index)
        self.to_find: Flags = (self.table.truth_ignored & 1) == 0
        self.truth_counts: Counts = evaluation.scores.truth_counts[:, 0]

    def ranked(self) -> Self:
        """Itself, for an analysis that needs the detections in order."""
        if not self.protocol.is_ranked:
            raise InputError(
                "This ranks the predictions by score, and they have none. Save each prediction's confidence "
                "with it (in Ultralytics, save_conf=True).",
                "missing-score",
            )
        return self

    @property
    def scene(self) -> Scene:
        if self.evaluation.scene is None:
            raise InputError(
                "This analysis compares shapes, and a slice of the objects doesn't keep them, nor does a "
                "result built batch by batch. "
                "Create the Evaluator with keep_shapes=True, or pass the whole data set to apmeter.evaluate.",
                "no-shapes",
            )
        return self.evaluation.scene

    @cached_property
    def matching(self) -> SceneMatcher:
        return SceneMatcher(self.scene, self.protocol, self.evaluation.threads)

    @cached_property
    def partners(self) -> Partners:
        if self.protocol.truth_first:  # The object that is first found when the detection is admitted.
            from apmeter.engine.truth_first.matching import TruthFirst

            pairs, turns = TruthFirst(self.matching).second_pass(0)
            return Partners(turns.newcomer[turns.is_taken], pairs.truth[turns.last_pair[turns.is_taken]])
        return self._rematch(
            rows_of(self.table.slot != UNMATCHED), np.arange(len(self.to_find), dtype=np.int32)
        )

    def _rematch(self, detections: Indices, truth: Indices) -> Partners:
        """Run the matcher again on some images' classes. Detections that took nothing may be left out."""
        table, matching, image_count = self.table, self.matching, len(self.table.images)
        by_image = group_rows(table.image, image_count, detections)
        present = truth[(matching.truth_role[truth] & TruthRole.DROPPED) == 0]
        truth_by_image = group_rows(table.truth_image, image_count, present)
        matcher = Matcher(
            self.protocol, matching.truth_ignored, matching.truth_role, matching.truth_threshold
        )

        def match_block(block: tuple[int, int]) -> Partners:
            part = by_image.part(*block)
            grouping_kernel.sort_small_groups(part.rows, part.offsets, table.score)
            links = matcher.assign(matching.search.find(part, truth_by_image.part(*block)), table.outside)[1]
            won = lane_flags(links.won, table.lane(self.index))
            return Partners(links.detection[won], links.truth[won])

        spans = group_spans(by_image.offsets, SHAPES_PER_TASK) or [(0, 0)]
        blocks = parallel_map(match_block, spans, self.evaluation.threads)
        return Partners(*map(np.concatenate, zip(*blocks, strict=True)))

    @cached_property
    def taker(self) -> Indices:
        """For each truth object, the first detection that took it, or NOBODY."""
        taker = np.full(len(self.to_find), NOBODY, np.int32)
        truth, first = np.unique(self.partners.truth, return_index=True)
        taker[truth] = self.partners.detection[first]
        return taker

    @cached_property
    def partner(self) -> Indices:
        """For each detection, the truth object that it took, or NOBODY."""
        partner = np.full(len(self.right), NOBODY, np.int32)
        partner[self.partners.detection] = self.partners.truth
        return partner

    def missed(self, kept: Flags | None = None) -> Flags:
        """The objects to find that these detections, or all, leave unfound."""
        table = self.table
        matched = rows_of(table.slot != UNMATCHED if kept is None else (table.slot != UNMATCHED) & kept)
        # An image's class with as many hits as objects has none missed, and needn't be matched again.
        # Such cells share counters, so that the counters' number follows the objects'.
        counters = 2 << len(self.to_find).bit_length()
        truth_cells, cells = (
            (image.astype(np.int64) * (len(table.classes) | 1) + label) & (counters - 1)
            for image, label in (
                (table.truth_image, table.truth_label),
                (table.image[matched], table.label[matched]),
            )
        )
        objects = np.bincount(truth_cells[self.to_find], minlength=counters)
        is_short = objects > np.bincount(cells[self.right[matched]], minlength=counters)
        missed: Flags = is_short[truth_cells]
        detection, truth = self._rematch(matched[is_short[cells]], rows_of(missed))
        missed[truth[self.right[detection]]] = False
        missed &= self.to_find
        return missed

    def shown(self, overlaps: Floats) -> Floats:
        """A distance is kept as minus itself."""
        return np.abs(overlaps) if self.is_distance else overlaps

    def passes(self, pairs: Pairs) -> Flags:
        """Which pairs overlap enough to match."""
        lowered = self.matching.truth_threshold
        enough = (
            self.least_overlap if lowered is None else np.minimum(lowered[pairs.truth], self.least_overlap)
        )
        return pairs.overlap >= enough

    def same_class(self, pairs: Pairs) -> Flags:
        same: Flags = self.table.label.take(pairs.detection) == self.table.truth_label.take(pairs.truth)
        return same

    def search(
        self,
        detections: Flags,
        digest: Callable[[Pairs], Digest],
        floor: float = 1.0,
        truth: Flags | None = None,
        using: PairSearch | None = None,
        *,
        across_classes: bool = True,
    ) -> list[Digest]:
        """Pair these detections with objects of any class that they could match, or overlap by `floor`.

        Pairs are digested a block of images at a time, so that they are never all held. `using` measures
        overlap in another way than the protocol does.
        """
        matching = self.matching
        truth_by_image = matching.truth_by_image
        if truth is not None:
            truth_by_image = group_rows(self.table.truth_image, len(self.table.images), truth)
        # Class 0 has no objects, and is for the detections that take no part.
        label, truth_label = detections.astype(np.int32), np.ones(len(self.to_find), np.int32)
        if not across_classes:
            label, truth_label = label * (self.table.label + 1), self.table.truth_label + 1
        search = replace(
            using or matching.search,
            detection_label=label,
            truth_label=truth_label,
            class_count=2 if across_classes else len(self.table.classes) + 1,
            floor=min(
                floor, self.least_overlap if matching.truth_threshold is None else matching.search.floor
            ),
        )

        def search_block(block: tuple[int, int]) -> Digest:
            return digest(search.find(matching.by_image.part(*block), truth_by_image.part(*block)))

        return parallel_map(search_block, matching.blocks() or [(0, 0)], self.evaluation.threads)


def _refuse_truth_first(protocol: Protocol, iou: float | None, only_counts: bool) -> None:
    if not only_counts:
        raise InputError(
            f"This analysis needs one object for each detection, and the {protocol.name} rules match afresh "
            "at each cut of the score. They allow explain, thresholds, show, slices, intervals, compare, "
            "the gate, view and report. For the rest, score the same files with "
            f"{option('protocol', 'voc12')}, and {option('iou_type', '3d')} for 3D boxes.",
            "not-for-protocol",
        )
    if iou is not None and set(protocol.thresholds_by_class().values()) != {iou}:
        raise InputError(
            f"Each class was matched at its own threshold. For one, evaluate with {option('iou', iou)}.",
            "bad-option",
        )


def closest(pairs: Pairs) -> Pairs:
    """Each detection's pair with the most overlap; of equals, the first truth object's."""
    if not len(pairs.detection):
        return pairs
    starts = np.flatnonzero(np.diff(pairs.detection, prepend=NOBODY))
    best = np.maximum.reduceat(pairs.overlap, starts)
    is_best = pairs.overlap == np.repeat(best, np.diff(starts, append=len(pairs.overlap)))
    truth = np.minimum.reduceat(np.where(is_best, pairs.truth, np.iinfo(np.int32).max), starts)
    return Pairs(pairs.detection[starts], truth, best)


def joined(blocks: Iterable[Pairs]) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*blocks, strict=True)))
