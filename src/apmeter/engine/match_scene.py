"""Builds a scene's match table, a block of images at a time."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from apmeter.base import progress
from apmeter.base.arrays import BandBits, Bytes, Flags, Floats
from apmeter.base.parallel import group_spans, pipeline
from apmeter.data.boxes import box_sides
from apmeter.data.columns import Classes, Mark, Objects, Scene
from apmeter.data.validate import require_scores
from apmeter.engine import grouping_kernel, match_kernel
from apmeter.engine.grouping import ROWS_PER_TASK, Groups, group_rows
from apmeter.engine.match_table import (
    EVERY_BAND,
    UNMATCHED,
    Links,
    MatchTable,
    TruthRole,
    lane_flags,
    side_by_side_bands,
)
from apmeter.engine.matcher import Matcher, Outcomes, effective_thresholds
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.engine.overlap.geometry import Geometry
from apmeter.engine.pairs import PairSearch, mark_outside
from apmeter.engine.prepare import require_files
from apmeter.engine.ranges import within
from apmeter.engine.scene_rules.marks import MarkIndex, marks_on_detections
from apmeter.engine.scene_rules.truth_rules import (
    ROLES,
    WITH_AREA,
    objects_outside,
    small_object_thresholds,
    truth_roles,
)
from apmeter.protocols.rules import Band, Protocol

ANY_CLASS = Classes(["object"])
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
        self.geometry = _geometry(scene, protocol, threads)
        self.score = _scores(predictions, protocol)
        self.classes, self.label, self.truth_label = scene.classes, predictions.label, truth.label
        if protocol.class_agnostic:
            self.classes = ANY_CLASS
            self.label, self.truth_label = np.zeros_like(predictions.label), np.zeros_like(truth.label)

        self.by_image = group_rows(predictions.image, len(scene.images), threads=threads)
        self.truth_by_image = group_rows(truth.image, len(scene.images), threads=threads)
        self._roles = truth_roles(truth, protocol, self.geometry)
        if truth.marks is not None:
            marks = MarkIndex(truth.marks, scene)
            found = np.empty(len(truth), np.uint8)
            marks.look_up(truth, self.truth_by_image, (0, len(scene.images)), found)
            self._roles[(found & Mark.EXCLUDED) != 0] |= TruthRole.DROPPED
        self.more_outside: BandBits | None = None
        self.in_region: Flags | None = None
        """The detections that ignore regions take out."""
        if protocol.paint_regions:
            from apmeter.engine.scene_rules.image_rules import half_painted

            covered, self.in_region = half_painted(scene, self.geometry)
            self._roles[covered] |= TruthRole.DROPPED
        present = (self._roles & TruthRole.DROPPED) == 0
        if not present.all():
            self.truth_by_image = group_rows(truth.image, len(scene.images), present, threads)
        self._marks = marks_on_detections(scene, protocol, present)
        self.truth_threshold = small_object_thresholds(self.geometry.truth, protocol)
        self._use_bands(protocol.bands, self._outside_bands(protocol.bands))

    def with_bands(
        self, bands: tuple[Band, ...], truth_outside: BandBits | None = None, outside: BandBits | None = None
    ) -> Self:
        """In other bands. The arrays put more objects and detections out of band b by bit b."""
        other, own = copy(self), self._outside_bands(bands)
        other.more_outside = outside
        other._use_bands(bands, own if truth_outside is None else own | truth_outside)
        return other

    def _use_bands(self, bands: tuple[Band, ...], truth_outside: BandBits) -> None:
        """Where bands can't share one matching, the roles and the search are those of the first."""
        protocol = self.protocol = replace(self.protocol, bands=bands)
        self.truth_outside, self.truth_role = truth_outside, self._roles.copy()
        if protocol.out_of_band:
            self.truth_role[(truth_outside & 1) != 0] |= ROLES[protocol.out_of_band]
        is_ignored = (self._roles & (TruthRole.IGNORED | TruthRole.DROPPED)) != 0
        self.truth_ignored = np.where(is_ignored, np.uint16(EVERY_BAND), truth_outside)
        self.is_region = (self.truth_role & TruthRole.REGION) != 0

        self.filtered: Flags | None = None
        """The detections that the first band takes out."""
        label, class_count = self.label, len(self.classes)
        if bands[0].detections:
            present = np.ones(len(label), np.bool_) if self.in_region is None else ~self.in_region
            self.filtered = ~within(
                self.scene.predictions, self.geometry.predictions, bands[0].detections, present
            )
            label, class_count = np.where(self.filtered, np.int32(class_count), label), class_count + 1
        floor = float(effective_thresholds(protocol).min())
        if self.truth_threshold is not None:
            floor = min(floor, float(self.truth_threshold.min(initial=1.0)))
        epsilon = FLOAT32_EPSILON if protocol.float32 else protocol.union_epsilon
        self.search = PairSearch(
            self.geometry,
            label,
            self.truth_label,
            class_count,
            self.is_region,
            protocol.pixel,
            floor,
            protocol.float32,
            0.0 if self.scene.truth.normalised else epsilon,
        )

    def blocks(self) -> list[tuple[int, int]]:
        """Runs of images that make one task each."""
        size = ROWS_PER_TASK if self.geometry.measure is None else self.geometry.rows_per_task
        return group_spans(self.by_image.offsets + self.truth_by_image.offsets, size)

    def table(self, keep_links: bool = False) -> MatchTable:
        """Where bands are matched apart, the links are those of the first."""
        protocol, bands = self.protocol, self.protocol.bands
        if protocol.truth_first:
            from apmeter.engine.truth_first.matching import TruthFirst

            return TruthFirst(self).table()
        shares_pairs = not protocol.out_of_band and not any(
            band.detections or band.pairing != "greedy" for band in bands
        )
        if shares_pairs or len(bands) == 1:
            return self._table(keep_links)
        if not protocol.out_of_band and any(band.pairing == "most-overlap" for band in bands):
            self._in_regions  # noqa: B018  The regions are the same in every band, so each copy gets it.
        tables = [self._one_band(band)._table(keep_links and not band) for band in range(len(bands))]
        return side_by_side_bands(tables, protocol)

    def _one_band(self, band: int) -> Self:
        other = copy(self)
        other.more_outside = None if self.more_outside is None else _bit(self.more_outside, band)
        other._use_bands(self.protocol.bands[band : band + 1], _bit(self.truth_outside, band))
        return other

    def _table(self, keep_links: bool) -> MatchTable:
        predictions, protocol, score = self.scene.predictions, self.protocol, self.score
        count = len(predictions)
        keep_links |= protocol.bands[0].pairing == "most-overlap"
        tier, outside = np.empty(count, np.uint8), np.empty(count, np.uint16)
        slot = np.full(count, UNMATCHED, np.int32)
        has_marks = self._marks or protocol.drop_empty or protocol.drop_flat_detections
        has_marks = has_marks or self.in_region is not None or predictions.region is not None
        marks = np.zeros(count if has_marks else 0, np.uint8)
        matcher = Matcher(protocol, self.truth_ignored, self.truth_role, self.truth_threshold)
        no_bits = np.empty((0, matcher.words), np.uint64)
        hit, excused = [no_bits], [no_bits]
        links = [Links(slot[:0], slot[:0], score[:0], no_bits)]
        advance = progress.stage("Matching", count)
        slot_count = 0

        def match_block(block: tuple[int, int]) -> tuple[int, Outcomes, Links]:
            detections = self.by_image.part(*block)
            if not protocol.cap_in_file_order:
                grouping_kernel.sort_small_groups(detections.rows, detections.offsets, score)
            counted = self._select(detections, block, marks, tier, outside)
            if protocol.cap_in_file_order:
                grouping_kernel.sort_small_groups(counted.rows, counted.offsets, score)
            pairs = self.search.find(counted, self.truth_by_image.part(*block))
            return len(detections.members), *matcher.assign(pairs, outside)

        def record(done: tuple[int, Outcomes, Links]) -> None:
            nonlocal slot_count
            size, outcomes, block_links = done
            slot[outcomes.rows] = np.arange(slot_count, slot_count + len(outcomes.rows), dtype=np.int32)
            slot_count += len(outcomes.rows)
            hit.append(outcomes.hit)
            excused.append(outcomes.excused)
            if keep_links or protocol.error_figures:
                links.append(block_links)
            advance(size)

        pipeline(self.blocks(), match_block, record, self.threads)
        joined = Links(*map(np.concatenate, zip(*links, strict=True)))
        every_link = joined if keep_links else None
        table = MatchTable(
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
            truth_ignored=self._not_to_find(every_link),
            truth_attributes=self.scene.truth.attributes,
            links=every_link,
        )
        if not protocol.error_figures:
            return table
        from apmeter.engine.pair_errors.of_pairs import pair_errors

        return replace(table, pair_errors=pair_errors(self.scene, table, joined))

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
        for flags, mark in ((self.scene.predictions.region, Mark.EXCLUDED), (self.in_region, Mark.REMOVED)):
            if flags is not None:
                marks[rows[flags[rows]]] |= mark
        mark_outside(self.geometry.predictions, protocol.bands, rows, outside)
        if self.more_outside is not None:
            outside[rows] |= self.more_outside[rows]
        if self.filtered is not None:
            outside[rows[self.filtered[rows]]] = EVERY_BAND
        if protocol.skip_empty_images:
            is_empty = np.diff(self.truth_by_image.part(*block).offsets) == 0
            outside[rows[np.repeat(is_empty, np.diff(detections.offsets))]] = EVERY_BAND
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

    def _not_to_find(self, links: Links | None) -> BandBits:
        """The matcher's ignored objects, but for those that only the count of objects treats otherwise."""
        roles, protocol = self._roles, self.protocol
        is_missed = (roles & (TruthRole.ALWAYS_MISSED | TruthRole.DROPPED)) == TruthRole.ALWAYS_MISSED
        ignored = np.where(is_missed, self.truth_outside, self.truth_ignored)
        if links is not None and protocol.bands[0].pairing == "most-overlap":
            is_left_over = self._in_regions.copy()
            is_left_over[links.truth[lane_flags(links.won, 0)]] = False
            ignored[is_left_over] = EVERY_BAND
        return ignored

    @cached_property
    def _in_regions(self) -> Flags:
        """The objects that a region would excuse if they were detections."""
        truth, present = self.geometry.truth, self.truth_by_image
        search = replace(self.search, geometry=Geometry(truth, truth), detection_label=self.truth_label)
        regions = group_rows(
            self.scene.truth.image, len(self.scene.images), present.rows[self.is_region[present.rows]]
        )
        return np.bincount(search.find(present, regions).detection, minlength=len(self.is_region)) > 0

    def _outside_bands(self, bands: tuple[Band, ...]) -> BandBits:
        return objects_outside(self.scene.truth, self.geometry, self._roles, self.protocol, bands)


def _geometry(scene: Scene, protocol: Protocol, threads: int) -> Geometry:
    if protocol.mask_area and protocol.shape.column == "masks":
        scene = replace(scene, predictions=replace(scene.predictions, boxes=None))
    geometry = geometry_of(scene, protocol, threads)
    if protocol.clip_to_image and protocol.shape.is_box:
        from apmeter.engine.scene_rules.image_rules import clipped

        return clipped(scene, geometry)
    return geometry


def _scores(predictions: Objects, protocol: Protocol) -> Floats:
    if predictions.score is not None:
        return predictions.score
    if protocol.is_ranked:
        require_scores(predictions)
    return np.ones(len(predictions))


def _bit(bits: BandBits, band: int) -> BandBits:
    return (bits >> band & 1).astype(np.uint16)
