"""Builds a scene's match table, a block of images at a time."""

import numpy as np

from apmeter.base import progress
from apmeter.base.arrays import BandBits, Bytes, Flags, Indices
from apmeter.base.parallel import group_spans, pipeline
from apmeter.data.boxes import box_sides
from apmeter.data.columns import Classes, Mark, Marks, Objects, Scene
from apmeter.engine import grouping_kernel, match_kernel
from apmeter.engine.grouping import ROWS_PER_TASK, Groups, group_rows
from apmeter.engine.match_table import EVERY_BAND, UNMATCHED, Links, MatchTable, TruthRole
from apmeter.engine.matcher import Matcher, Outcomes, effective_thresholds
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.engine.pairs import PairSearch, mark_outside
from apmeter.engine.prepare import require_files
from apmeter.engine.truth_rules import WITH_AREA, outside_bands, small_object_thresholds, truth_roles
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

ANY_CLASS = Classes(["object"])
SHAPES_PER_TASK = 4096
"""Masks and keypoints cost far more a row than boxes."""
FLOAT32_EPSILON = 1e-7
"""In square pixels: it would outweigh rounding in an area that is a fraction of the image."""


def match(scene: Scene, protocol: Protocol, threads: int, *, keep_links: bool = False) -> MatchTable:
    """Match a scene that `prepare` has made ready."""
    return SceneMatcher(scene, protocol, threads).table(keep_links)


class SceneMatcher:
    """Everything that a protocol makes of a scene before the first pair is matched."""

    def __init__(self, scene: Scene, protocol: Protocol, threads: int) -> None:
        self.scene, self.protocol, self.threads = scene, protocol, threads
        truth, predictions = scene.truth, scene.predictions
        require_files(truth, protocol)
        self.geometry = geometry_of(scene, protocol, threads)
        self.classes, self.label, self.truth_label = scene.classes, predictions.label, truth.label
        if protocol.class_agnostic:
            self.classes = ANY_CLASS
            self.label, self.truth_label = np.zeros_like(predictions.label), np.zeros_like(truth.label)

        self.by_image = group_rows(predictions.image, len(scene.images), threads=threads)
        self.truth_by_image = group_rows(truth.image, len(scene.images), threads=threads)
        self.truth_role = truth_roles(truth, protocol, self.geometry)
        if truth.marks is not None:
            marks = _MarkIndex(truth.marks, scene)
            found = np.empty(len(truth), np.uint8)
            marks.look_up(truth, self.truth_by_image, (0, len(scene.images)), found)
            self.truth_role[(found & Mark.EXCLUDED) != 0] |= TruthRole.DROPPED
        self.truth_ignored = self._ignored_bands()
        present = (self.truth_role & TruthRole.DROPPED) == 0
        if not present.all():
            self.truth_by_image = group_rows(truth.image, len(scene.images), _rows_of(present), threads)
        self._marks = self._marks_on_detections(present)

        self.truth_threshold = small_object_thresholds(self.geometry.truth, protocol)
        floor = float(effective_thresholds(protocol).min())
        if self.truth_threshold is not None:
            floor = min(floor, float(self.truth_threshold.min(initial=1.0)))
        self.is_region = (self.truth_role & TruthRole.REGION) != 0
        self.search = PairSearch(
            self.geometry,
            self.label,
            self.truth_label,
            len(self.classes),
            self.is_region,
            protocol.pixel,
            floor,
            protocol.float32,
            0.0 if truth.normalised else FLOAT32_EPSILON,
        )

    def blocks(self) -> list[tuple[int, int]]:
        """Runs of images that make one task each."""
        size = ROWS_PER_TASK if self.geometry.measure is None else SHAPES_PER_TASK
        return group_spans(self.by_image.offsets + self.truth_by_image.offsets, size)

    def table(self, keep_links: bool = False) -> MatchTable:
        predictions, protocol = self.scene.predictions, self.protocol
        count = len(predictions)
        score = np.empty(0) if predictions.score is None else predictions.score
        tier, outside = np.empty(count, np.uint8), np.empty(count, np.uint16)
        slot = np.full(count, UNMATCHED, np.int32)
        has_marks = self._marks or protocol.drop_empty or protocol.drop_flat_detections
        marks = np.zeros(count if has_marks else 0, np.uint8)
        matcher = Matcher(protocol, self.truth_ignored, self.truth_role, self.truth_threshold)
        no_bits = np.empty((0, matcher.words), np.uint64)
        hit, excused = [no_bits], [no_bits]
        links = [Links(slot[:0], slot[:0], score[:0], no_bits)]
        advance = progress.stage("Matching", count)
        slot_count = 0

        def match_block(block: tuple[int, int]) -> tuple[int, Outcomes, Links]:
            detections = self.by_image.part(*block)
            grouping_kernel.sort_small_groups(detections.rows, detections.offsets, score)
            counted = self._select(detections, block, marks, tier, outside)
            pairs = self.search.find(counted, self.truth_by_image.part(*block))
            return len(detections.members), *matcher.assign(pairs, outside)

        def record(done: tuple[int, Outcomes, Links]) -> None:
            nonlocal slot_count
            size, outcomes, block_links = done
            slot[outcomes.rows] = np.arange(slot_count, slot_count + len(outcomes.rows), dtype=np.int32)
            slot_count += len(outcomes.rows)
            hit.append(outcomes.hit)
            excused.append(outcomes.excused)
            if keep_links:
                links.append(block_links)
            advance(size)

        pipeline(self.blocks(), match_block, record, self.threads)
        return MatchTable(
            protocol=protocol,
            images=self.scene.images,
            classes=self.classes,
            image=predictions.image,
            label=self.label,
            score=score,
            tier=tier,
            outside=outside,
            slot=slot,
            hit=np.concatenate(hit),
            excused=np.concatenate(excused),
            truth_image=self.scene.truth.image,
            truth_label=self.truth_label,
            truth_ignored=self.truth_ignored,
            truth_attributes=self.scene.truth.attributes,
            links=Links(*map(np.concatenate, zip(*links, strict=True))) if keep_links else None,
        )

    def _select(
        self, detections: Groups, block: tuple[int, int], marks: Bytes, tier: Bytes, outside: BandBits
    ) -> Groups:
        """Fill in the block's tiers and bands, and return the detections that count."""
        protocol, rows = self.protocol, detections.members
        if self._marks:
            self._marks.look_up(self.scene.predictions, detections, block, marks)
        if protocol.drop_empty:
            mark_outside(self.geometry.predictions, WITH_AREA, rows, outside)
            marks[rows[outside[rows] != 0]] |= Mark.EXCLUDED
        if protocol.drop_flat_detections:
            extents = self.geometry.predictions
            width, height = box_sides(extents.boxes.take(rows, axis=0), extents.box_format)
            marks[rows[np.minimum(width, height) + protocol.pixel <= 0]] |= Mark.EXCLUDED
        mark_outside(self.geometry.predictions, protocol.bands, rows, outside)
        counted = Groups(np.empty(len(rows), np.int32), np.zeros(len(detections.offsets), np.int64))
        match_kernel.select(
            detections.rows,
            detections.offsets,
            self.label,
            len(self.classes),
            np.array(protocol.max_dets, np.int64),
            protocol.cap_per == "class",
            marks,
            protocol.federated,
            tier,
            outside,
            counted.rows,
            counted.offsets,
        )
        return counted

    def _ignored_bands(self) -> BandBits:
        ignored = outside_bands(self.geometry.truth, self.protocol.bands)
        ignored[(self.truth_role & (TruthRole.IGNORED | TruthRole.DROPPED)) != 0] = EVERY_BAND
        if self.scene.truth.normalised:
            if (self.protocol.pixel and self.geometry.measure is None) or self.protocol.small_object_margin:
                raise InputError(
                    f"The {self.protocol.name} rules count pixels, but the coordinates are normalised and "
                    f"the images' sizes are unknown. Pass {option('image_sizes')}.",
                    "need-image-sizes",
                )
            ignored |= EVERY_BAND - 1  # no object has a known size, so only the first band is defined
        return ignored

    def _marks_on_detections(self, present: Flags) -> "_MarkIndex | None":
        truth, marks = self.scene.truth, self.scene.truth.marks
        if self.protocol.federated and marks is not None:
            marks = Marks(
                np.concatenate([marks.image, truth.image[present]]),
                np.concatenate([marks.label, truth.label[present]]),
                np.concatenate([marks.bits, np.full(np.count_nonzero(present), Mark.VERIFIED, np.uint8)]),
            )
        return None if marks is None else _MarkIndex(marks, self.scene)


class _MarkIndex:
    def __init__(self, marks: Marks, scene: Scene) -> None:
        self._marks, self._class_count = marks, len(scene.classes)
        self._by_image = group_rows(marks.image, len(scene.images))

    def look_up(self, objects: Objects, by_image: Groups, block: tuple[int, int], found: Bytes) -> None:
        part = self._by_image.part(*block)
        match_kernel.look_up_marks(
            by_image.rows,
            by_image.offsets,
            objects.label,
            part.rows,
            part.offsets,
            self._marks.label,
            self._marks.bits,
            self._class_count,
            found,
        )


def _rows_of(flags: Flags) -> Indices:
    return np.flatnonzero(flags).astype(np.int32)
