"""Finds examples at any score. What doesn't depend on the score is worked out once."""

import threading
from functools import cached_property
from weakref import WeakSet, proxy

import numpy as np

from apmeter.analysis.at_threshold import NOBODY, AtThreshold
from apmeter.analysis.class_thresholds import ClassThresholds, GivenScore, Threshold, resolved
from apmeter.analysis.confusion import match_across_classes, other_class_pairs
from apmeter.analysis.error_kinds import BACKGROUND_OVERLAP, ErrorKind, kinds_and_aims, with_claims
from apmeter.analysis.examples.at_cut import AtCut
from apmeter.analysis.examples.describing import Describer
from apmeter.analysis.examples.query import BACKGROUND, Example, ExamplePage, ExampleQuery, Rectangle
from apmeter.analysis.examples.selection import check_positions, select
from apmeter.analysis.models import require_same_rows
from apmeter.analysis.operating_points import kept_at, kept_by
from apmeter.analysis.reasons import Reasons, Why
from apmeter.analysis.suspects import where_labelled
from apmeter.analysis.verdicts import found_by, input_rows
from apmeter.base.arrays import Bytes, Counts, Flags, Floats, Indices
from apmeter.base.phrases import quoted
from apmeter.data.boxes import box_sides, to_xyxy
from apmeter.data.columns import Objects
from apmeter.engine.grouping import Groups, group_rows, sort_by_score
from apmeter.engine.overlap.geometry import Extents
from apmeter.engine.pairs import Pairs, only
from apmeter.engine.truth_first.matching import TruthFirst
from apmeter.errors import InputError

REMEMBERED_SCORES = 4


class ExampleFinder:
    """One model's examples at one overlap. Threads may share it."""

    def __init__(self, lane: AtThreshold, background: float = BACKGROUND_OVERLAP) -> None:
        self.lane, self.scene, self._background = lane, lane.scene, background
        self.lock = threading.RLock()  # A search for pairs reorders the lane's rows.
        self._at: dict[object, AtScore] = {}
        self._comparable: WeakSet[ExampleFinder] = WeakSet()

    def prepare(self) -> None:
        """Do now what the first queries would wait for."""
        with self.lock:
            judged = self.at(None)
            for query in (
                ExampleQuery(),
                ExampleQuery(missing_labels=True),
                ExampleQuery(cell=(BACKGROUND, BACKGROUND)),
            ):
                judged.find(query, count=1)

    @cached_property
    def lowest_score(self) -> float | None:
        """One that keeps every detection."""
        return float(self.lane.table.score.min(initial=0.0)) if self.lane.protocol.is_ranked else None

    def at(self, score: GivenScore = None) -> "AtScore":
        with self.lock:
            table = self.lane.table if score is None else self.lane.ranked().table
            threshold = self._best if score is None else resolved(score, table.classes)
            key = tuple(threshold.values()) if isinstance(threshold, ClassThresholds) else threshold
            self._at[key] = self._at.pop(key) if key in self._at else self._judged(threshold)
            if len(self._at) > REMEMBERED_SCORES:
                del self._at[next(iter(self._at))]
            return self._at[key]

    def _judged(self, threshold: Threshold) -> "AtScore":
        kept = kept_by(self.lane.table, threshold)
        if not self.lane.protocol.truth_first:
            return AtScore(self, threshold, kept)
        own = ExampleFinder(AtCut(self.lane, self._truth_first, kept), self._background)
        own.lock = self.lock
        return AtScore(own, threshold, kept)

    @cached_property
    def _truth_first(self) -> TruthFirst:
        return TruthFirst(self.lane.matching)

    def require_same_truth(self, other: "ExampleFinder") -> None:
        if other not in self._comparable:
            require_same_rows(self.scene.truth, other.scene.truth)
            self._comparable.add(other)

    @cached_property
    def _best(self) -> Threshold:
        return kept_at(self.lane, None)[0]

    @cached_property
    def reasons(self) -> Reasons:
        return Reasons(self.lane, np.ones(len(self.lane.right), np.bool_))

    @cached_property
    def about(self) -> Counts:
        """For each detection, the object that its reason is about, or NOBODY."""
        reasons = self.reasons
        fits_other = (reasons.cause == Why.OTHER_CLASS) & (reasons.other_class != NOBODY)
        closest = np.where(fits_other, reasons.other_class, reasons.nearest)
        return np.where(self.lane.partner == NOBODY, closest, self.lane.partner)

    @cached_property
    def kinds_and_aims(self) -> tuple[Bytes, Pairs]:
        return kinds_and_aims(self.lane, self.lane.to_find, self._background)

    @cached_property
    def other_class_pairs(self) -> Pairs:
        return other_class_pairs(self.lane, self.lane.wrong, self.lane.to_find)

    @cached_property
    def unlabelled(self) -> Flags:
        """The false positives that may be missing labels."""
        alone = self.lane.wrong.copy()
        alone[where_labelled(self.lane, alone)] = False
        return alone

    @cached_property
    def input_rows(self) -> dict[str, Counts]:
        return {"detection": input_rows(self.scene.predictions), "object": input_rows(self.scene.truth)}

    @cached_property
    def boxes(self) -> dict[str, Floats]:
        geometry, is_flat = self.lane.matching.geometry, not self.lane.protocol.shape.is_cuboid
        return {
            "detection": _bounds(self.scene.predictions, geometry.predictions, is_flat),
            "object": _bounds(self.scene.truth, geometry.truth, is_flat),
        }

    @cached_property
    def surest_first(self) -> Counts:
        return self._by_score.astype(np.int64)  # NumPy would widen the rows at each use.

    @cached_property
    def _by_score(self) -> Indices:
        score = self.lane.table.score
        rows = np.arange(len(score), dtype=np.int32)
        sort_by_score(Groups(rows, np.array([0, len(rows)], np.int64)), score, 1)
        return rows

    @cached_property
    def surest_by_class(self) -> Groups:
        return group_rows(self.lane.table.label, len(self.lane.table.classes), self._by_score)

    @cached_property
    def objects_by_image(self) -> Groups:
        return group_rows(self.lane.table.truth_image, len(self.lane.table.images))

    @cached_property
    def loosest_first(self) -> Counts:
        """The true positives."""
        rows = np.flatnonzero(self.lane.right)
        return rows[np.argsort(self.reasons.overlap[rows], kind="stable")]

    @cached_property
    def largest_first(self) -> Counts:
        """The objects."""
        width, height = box_sides(self.boxes["object"], "xyxy")
        return np.argsort(-width * height, kind="stable")


def _bounds(objects: Objects, extents: Extents, is_flat: bool) -> Floats:
    """The corners of the box around each shape. A mask or a pose that has no extent has its record's box."""
    boxes = to_xyxy(extents.boxes, extents.box_format)
    if is_flat and objects.boxes is not None and objects.boxes is not extents.boxes:
        has_extent = (boxes[:, 2:] > boxes[:, :2]).any(axis=1) | np.isnan(objects.boxes[:, 0])
        boxes = np.where(has_extent[:, None], boxes, to_xyxy(objects.boxes, objects.box_format))
    is_finite = np.isfinite(boxes)
    return boxes if is_finite.all() else np.where(is_finite, boxes, 0.0)


class AtScore:
    """The examples when the detections under `score` are dropped.

    Attributes:
        error: Each detection's `ErrorKind`.
        object_error: A missed object has the kind of the detection that `claims` it.
    """

    def __init__(self, finder: ExampleFinder, score: Threshold, kept: Flags) -> None:
        self.finder, self.lane, self.score, self.kept = finder, finder.lane, score, kept
        self.found = found_by(self.lane, kept)
        self.missed = self.lane.to_find & ~self.found
        kind, aims = finder.kinds_and_aims
        self.error, self.claims = with_claims(self.lane, kind, self._still_open(aims))
        self.object_error = np.where(self.missed, ErrorKind.MISSED, ErrorKind.NONE)
        self.object_error[self.claims.truth] = self.error[self.claims.detection]
        self._describer = Describer(proxy(self))  # A cycle would keep a forgotten score's arrays.

    @cached_property
    def surest_kept(self) -> Counts:
        return self._surest(self.kept)

    @cached_property
    def misclassified(self) -> Counts:
        return self._surest(self.error == int(ErrorKind.CLASSIFICATION))

    def _surest(self, chosen: Flags) -> Counts:
        return self.finder.surest_first[chosen[self.finder.surest_first]]

    @cached_property
    def mix_ups(self) -> Pairs:
        """Those of the confusion matrix."""
        return match_across_classes(self.lane, self._still_open(self.finder.other_class_pairs))

    def _still_open(self, pairs: Pairs) -> Pairs:
        return only(pairs, self.kept[pairs.detection] & self.missed[pairs.truth])

    def find(self, query: ExampleQuery, offset: int = 0, count: int = 24) -> ExamplePage:
        """Worst first: the surest false positives and the largest misses in turn, then the loosest hits."""
        if not all(isinstance(number, int | np.integer) and number >= 0 for number in (offset, count)):
            raise InputError(
                f"The offset and the count take whole numbers from 0 up, not {quoted(offset)} and "
                f"{quoted(count)}.",
                "bad-option",
            )
        with self.finder.lock:
            rows, partners = select(self, query)
            page = rows[offset : offset + count].tolist()
            return ExamplePage(len(rows), int(offset), self._describer.describe(page, partners))

    def prepare(self) -> None:
        """For a caller that will ask about many images: do at once what each would wait for."""
        with self.finder.lock:
            self._describer.learn(list(range(len(self.lane.table.images))))

    def example(self, side: str, row: int) -> Example:
        if side not in ("detection", "object"):
            raise InputError(f"An example is a detection or an object, not {quoted(side)}.", "bad-option")
        check_positions([row], len(self.kept if side == "detection" else self.found), side)
        with self.finder.lock:
            return self._describer.describe([row if side == "detection" else ~row])[0]

    def in_image(self, image: int, touching: Rectangle | None = None) -> list[Example]:
        """The image's kept detections, surest first, and then its objects; or those that touch a box."""
        table = self.lane.table
        check_positions([image], len(table.images), "image")
        with self.finder.lock:
            rows = np.sort(self.lane.matching.by_image[image])
            rows = rows[self.kept[rows]]
            rows = rows[np.argsort(-table.score[rows], kind="stable")]
            objects = self.finder.objects_by_image[image]
            if touching is not None:
                boxes = self.finder.boxes
                rows = rows[_touch(boxes["detection"][rows], touching)]
                objects = objects[_touch(boxes["object"][objects], touching)]
            return self._describer.describe([*rows.tolist(), *(~objects).tolist()])


def _touch(boxes: Floats, box: Rectangle) -> Flags:
    touch: Flags = np.all((boxes[:, :2] <= box[2:]) & (boxes[:, 2:] >= box[:2]), axis=1)
    return touch
