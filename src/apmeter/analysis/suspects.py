"""What to look at first: the images with the most mistakes, and detections that may be missing labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.class_thresholds import GivenScore, Threshold
from apmeter.analysis.error_kinds import BACKGROUND_OVERLAP
from apmeter.analysis.operating_points import check_count, kept_at
from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.data.boxes import box_sides, to_xyxy
from apmeter.data.columns import Key
from apmeter.engine.overlap.geometry import Extents
from apmeter.engine.pairs import ANY_OVERLAP, Pairs, only


@dataclass(frozen=True)
class ImageMistakes:
    image: str
    id: Key
    tp: int
    fp: int
    fn: int


@dataclass(frozen=True, eq=False, repr=False)
class WorstImages:
    """The images with the most false positives and misses at one score."""

    lane: AtThreshold
    score: Threshold
    positions: Counts
    images: list[ImageMistakes]

    @classmethod
    def of(cls, lane: AtThreshold, count: int, score: GivenScore = None) -> Self:
        check_count(count, "The number of images")
        table, images = lane.table, lane.table.images
        threshold, kept = kept_at(lane, score)
        tp, fp, objects = (
            np.bincount(column, minlength=len(images))
            for column in (
                table.image[lane.right & kept],
                table.image[lane.wrong & kept],
                table.truth_image[lane.to_find],
            )
        )
        mistakes = fp + objects - tp
        worst = np.lexsort((tp, -mistakes))[: min(count, int(np.count_nonzero(mistakes)))]
        rows = np.column_stack([worst, tp[worst], fp[worst], (objects - tp)[worst]]).tolist()
        listed = [ImageMistakes(images.name(image), images.ids[image], *counts) for image, *counts in rows]
        return cls(lane, threshold, worst, listed)


@dataclass(frozen=True)
class Suspect:
    image: str
    id: Key
    label: str
    score: float
    box: tuple[float, ...]
    """The left, top, right and bottom of the shape."""


@dataclass(frozen=True, eq=False, repr=False)
class MissingLabels:
    """The most confident false positives that lie on, in or around no labelled object of any class."""

    lane: AtThreshold
    score: Threshold
    total: int
    """How many reach the score."""
    detections: list[Suspect]

    @classmethod
    def of(cls, lane: AtThreshold, count: int, score: GivenScore = None) -> Self:
        check_count(count, "The number of detections")
        table = lane.table
        threshold, kept = kept_at(lane, score)
        alone = lane.wrong & kept
        alone[where_labelled(lane, alone)] = False
        rows = np.flatnonzero(alone)
        best = rows[np.argsort(-table.score[rows], kind="stable")[: min(count, len(rows))]]
        extents = lane.matching.geometry.predictions
        boxes = to_xyxy(extents.boxes[best], extents.box_format).tolist()
        detections = [
            Suspect(
                table.images.name(table.image[row]),
                table.images.ids[table.image[row]],
                table.classes.name(table.label[row]),
                float(table.score[row]),
                tuple(box),
            )
            for row, box in zip(best, boxes, strict=True)
        ]
        return cls(lane, threshold, len(rows), detections)


def where_labelled(lane: AtThreshold, detections: Flags) -> Indices:
    """The detections that share more than a sliver of their area, or of its, with anything in the truth.

    IoU wouldn't do: it is small for shapes of unlike size, even where one holds the other.
    """
    search, geometry = lane.matching.search, lane.matching.geometry
    every = np.ones(len(lane.to_find), np.bool_)  # What a protocol leaves out is labelled all the same.
    if lane.is_distance:
        return np.concatenate(lane.search(detections, lambda pairs: pairs.detection, lane.any_overlap, every))
    found = []
    if geometry.reaches_past_boxes:  # Poses have no area: their similarity counts, and the boxes around them.
        found = lane.search(detections, lambda pairs: pairs.detection, BACKGROUND_OVERLAP, every)
        geometry = replace(geometry, measure=None)

    def areas(extents: Extents, rows: Indices) -> Floats:
        width, height = box_sides(extents.boxes[rows], extents.box_format)
        return (width + search.pixel) * (height + search.pixel)

    def sharing(pairs: Pairs) -> Indices:
        detection, truth, of_detection = only(pairs, pairs.overlap > 0)
        if geometry.measure is None:
            of_truth = of_detection * areas(geometry.predictions, detection) / areas(geometry.truth, truth)
        else:  # A stated area needn't be the shape's, but the union is the two less what they share.
            iou = geometry.measure(detection, truth, ~every, 0.0)
            of_truth = iou * of_detection / (of_detection - iou + iou * of_detection)
        return detection[np.maximum(of_detection, of_truth) > BACKGROUND_OVERLAP]

    by_area = replace(search, geometry=geometry, is_region=every, float32=False)
    return np.concatenate(found + lane.search(detections, sharing, ANY_OVERLAP, every, by_area))
