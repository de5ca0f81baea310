"""Builds the match table of a protocol whose objects choose their detections.

Such rules match afresh at each cut of the scores, and a detection may change its object from cut to cut.
But admitting one more detection adds one true positive, or one false positive, or neither. That is its
verdict in the table, so the verdicts down to any score add up to the counts at that cut.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.base.parallel import parallel_map
from apmeter.data.boxes import box_sides
from apmeter.data.columns import Objects, Scene
from apmeter.data.cuboids import has_cuboid
from apmeter.engine.grouping import group_rows
from apmeter.engine.match_table import AT_CUTS, EVERY_BAND, UNMATCHED, MatchTable, Tier, TruthRole, pack_lanes
from apmeter.engine.matcher import least_overlaps
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.engine.pairs import Pairs, PairSearch, only
from apmeter.engine.ranges import within
from apmeter.engine.truth_first.classes import NOT_SCORED, ClassRoles
from apmeter.engine.truth_first.turns_kernel import take_turns
from apmeter.protocols.rules import Band, IouType

if TYPE_CHECKING:
    from apmeter.engine.match_scene import SceneMatcher

NO_ALPHA = -10.0


class Turns(NamedTuple):
    """What `take_turns` found, for each newcomer but for `held`."""

    newcomer: Indices
    last_pair: Counts
    is_taken: Flags
    gain: Floats
    held: Counts
    """The pairs that are matched in the end."""


class Candidates(NamedTuple):
    """What one kind of overlap makes of a scene, in any band."""

    pairs: Pairs
    """Those that pass: by falling score, detection, the class that is being scored, and truth row."""
    in_region: Flags
    has_shape: Flags
    """These two are of the detections."""


class TruthFirst:
    def __init__(self, matcher: "SceneMatcher") -> None:
        self.matcher, self.protocol, self.scene = matcher, matcher.protocol, matcher.scene
        truth, self.score = self.scene.truth, matcher.score
        self.roles = ClassRoles.of(self.scene.classes, self.protocol)
        self.scored_as = self.roles.own[matcher.label]
        self.serves = self.roles.served[truth.label]
        self.serves[(matcher.truth_role & TruthRole.DROPPED) != 0] = NOT_SCORED
        self.ignored = matcher.truth_ignored.copy()
        self.ignored[self.roles.own[truth.label] == NOT_SCORED] = EVERY_BAND
        self.is_region = np.zeros(len(truth), np.bool_) if truth.region is None else truth.region
        self._candidates: dict[IouType, Candidates] = {}

    def table(self) -> MatchTable:
        bands, count = self.protocol.bands, len(self.score)
        hit, excused = np.zeros((2, count, len(bands)), np.bool_)
        at_cuts, outside = np.zeros((count, len(bands)), AT_CUTS), np.zeros(count, np.uint16)
        is_paired = np.zeros(count, np.bool_)
        for index, band in enumerate(bands):
            found, is_tall = self.candidates(band), self.takes_part(band)
            is_forgiven = self.is_forgiven(index)
            outside |= is_forgiven.astype(np.uint16) << index
            counts = self.ignored >> index & 1 == 0
            at_cuts["has_shape"][:, index] = found.has_shape
            at_cuts["offers_cut"][self._offering_cuts(found.pairs, is_tall, counts), index] = True

            pairs, turns = self.second_pass(index)
            is_paired[turns.newcomer] = True
            is_hit = turns.is_taken & counts[pairs.truth[turns.last_pair]]
            is_wrong = ~turns.is_taken & ~is_forgiven[pairs.detection[turns.last_pair]]
            hit[turns.newcomer, index], excused[:, index] = is_hit, is_forgiven
            excused[turns.newcomer, index] = ~is_hit & ~is_wrong
            at_cuts["likeness"][turns.newcomer, index] = turns.gain
        at_cuts["likeness"][np.isnan(_alphas(self.scene.predictions))] = np.nan

        slot = np.where(is_paired, is_paired.cumsum() - 1, UNMATCHED).astype(np.int32)
        return MatchTable(
            protocol=self.protocol,
            images=self.scene.images,
            classes=self.scene.classes,
            image=self.scene.predictions.image,
            label=self.matcher.label,
            score=self.score,
            tier=np.where(self.scored_as == NOT_SCORED, Tier.EXCLUDED, 0).astype(np.uint8),
            outside=outside,
            slot=slot,
            hit=pack_lanes(hit[is_paired]),
            excused=pack_lanes(excused[is_paired]),
            truth_image=self.scene.truth.image,
            truth_label=self.scene.truth.label,
            truth_ignored=self.ignored,
            truth_attributes=self.scene.truth.attributes,
            at_cuts=at_cuts,
        )

    def takes_part(self, band: Band) -> Flags:
        """The detections that can be right or wrong. One that is upside down has its full height."""
        found = self.scene.predictions
        boxes = np.zeros((len(found), 4))
        if found.boxes is not None:
            boxes[:, 2:] = np.abs(np.column_stack(box_sides(found.boxes, found.box_format)))
        return within(found, Extents(boxes, "xywh"), band.detections, np.ones(len(found), np.bool_))

    def is_forgiven(self, index: int) -> Flags:
        """The detections that aren't wrong in this band if they are left over."""
        band, outside = self.protocol.bands[index], self.matcher.more_outside
        flags = self.candidates(band).in_region | ~self.takes_part(band)
        return flags if outside is None else flags | (outside >> index & 1 != 0)

    def second_pass(self, index: int) -> tuple[Pairs, Turns]:
        """By overlap. A short detection is only ever a last resort, so it changes no count here."""
        band = self.protocol.bands[index]
        pairs = self.candidates(band).pairs
        is_own = self.scored_as[pairs.detection] == self.serves[pairs.truth]
        pairs = only(pairs, is_own & self.takes_part(band)[pairs.detection])
        angle = _alphas(self.scene.truth)[pairs.truth] - _alphas(self.scene.predictions)[pairs.detection]
        likeness = np.where(self.ignored[pairs.truth] >> index & 1 == 0, (1 + np.cos(angle)) / 2, 0)
        return pairs, self._turns(pairs, pairs.overlap, likeness)

    def matched(self, kept: Flags) -> Pairs:
        """The first band's pairs at one cut."""
        pairs = self.second_pass(0)[0]
        pairs = only(pairs, kept[pairs.detection])
        return only(pairs, self._turns(pairs, pairs.overlap, pairs.overlap).held)

    def _offering_cuts(self, pairs: Pairs, is_tall: Flags, counts: Flags) -> Indices:
        """The first pass goes by score, and a short detection of any class competes in it."""
        is_own = self.scored_as[pairs.detection] == self.serves[pairs.truth]
        pairs = only(pairs, is_own | ~is_tall[pairs.detection])
        held = only(pairs, self._turns(pairs, self.score[pairs.detection], pairs.overlap).held)
        return held.detection[is_tall[held.detection] & counts[held.truth]]

    def _turns(self, pairs: Pairs, merit: Floats, worth: Floats) -> Turns:
        """Each class is matched by itself, so a detection is a newcomer once for each that it could serve."""
        is_first = np.diff(pairs.detection, prepend=-1) != 0
        is_first |= np.diff(self.serves[pairs.truth], prepend=NOT_SCORED) != 0
        offsets = np.flatnonzero(np.append(is_first, True)).astype(np.int64)
        count, held = len(offsets) - 1, np.full(len(self.serves), -1, np.int64)
        last_pair, is_taken, gain = np.empty(count, np.int64), np.zeros(count, np.uint8), np.zeros(count)
        stops = np.repeat(offsets[1:], np.diff(offsets))
        take_turns(
            offsets, pairs.detection, pairs.truth, merit, worth, stops, held, last_pair, is_taken, gain
        )
        return Turns(pairs.detection[offsets[:-1]], last_pair, is_taken.view(np.bool_), gain, held[held >= 0])

    def candidates(self, band: Band) -> Candidates:
        kind = band.iou_type or self.protocol.iou_type
        if kind not in self._candidates:
            self._candidates[kind] = self._search(kind)
        return self._candidates[kind]

    def _search(self, kind: IouType) -> Candidates:
        rules, (truth, found) = (
            replace(self.protocol, iou_type=kind),
            (self.scene.truth, self.scene.predictions),
        )
        has_shape, in_region = np.ones(len(found), np.bool_), np.zeros(len(found), np.bool_)
        is_wanted, geometry = self.serves != NOT_SCORED, self.matcher.geometry
        if not rules.shape.is_cuboid:  # A region has a box in the image, and none in space.
            is_wanted = is_wanted | self.is_region
        elif kind != self.protocol.iou_type:
            has_shape = has_cuboid(found.cuboids, len(found), kind)
            is_wanted = is_wanted & has_shape.any()
            shaped = Scene(replace(truth, region=~is_wanted), replace(found, region=~has_shape))
            geometry = geometry_of(shaped, rules, self.matcher.threads)

        # The last entry is for NOT_SCORED.
        needed = np.append(least_overlaps(rules, rules.thresholds_by_class(kind).values()), np.inf)
        pairs = self.near(geometry, is_wanted, float(needed.min()))
        on_region = self.is_region[pairs.truth]
        serves = np.where(on_region, self.scored_as[pairs.detection], self.serves[pairs.truth])
        passes = (pairs.overlap >= needed[serves]) & has_shape[pairs.detection]
        in_region[pairs.detection[passes & on_region]] = True
        pairs = only(pairs, passes & ~on_region)
        keys = pairs.truth, self.serves[pairs.truth], pairs.detection, -self.score[pairs.detection]
        return Candidates(only(pairs, np.lexsort(keys)), in_region, has_shape)

    def near(self, geometry: Geometry, is_wanted: Flags, floor: float) -> Pairs:
        """Whatever their classes."""
        matcher, rows = self.matcher, np.flatnonzero(is_wanted).astype(np.int32)
        truth = group_rows(self.scene.truth.image, len(self.scene.images), rows)
        labels = np.zeros_like(matcher.label), np.zeros_like(matcher.truth_label)
        search = PairSearch(geometry, *labels, 1, self.is_region, self.protocol.pixel, floor)
        blocks = parallel_map(
            lambda block: search.find(matcher.by_image.part(*block), truth.part(*block)),
            matcher.blocks() or [(0, 0)],
            matcher.threads,
        )
        return Pairs(*map(np.concatenate, zip(*blocks, strict=True)))


def _alphas(objects: Objects) -> Floats:
    if objects.alpha is None:
        return np.full(len(objects), np.nan)
    return np.where(np.isfinite(objects.alpha) & (objects.alpha != NO_ALPHA), objects.alpha, np.nan)
