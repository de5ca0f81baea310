"""The attributes that need no column: height, width, area, aspect and crowding."""

from dataclasses import replace

import numpy as np

from apmeter.analysis.measures.hits import size_bands
from apmeter.analysis.slices.values import USUAL_BINS, Attribute, Span
from apmeter.base.arrays import Floats
from apmeter.data.columns import Objects
from apmeter.data.cuboids import SIDES
from apmeter.engine.grouping import group_rows
from apmeter.engine.match_scene import SceneMatcher
from apmeter.engine.match_table import MatchTable
from apmeter.engine.overlap.cuboids import checked_cuboids
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.engine.pairs import ANY_OVERLAP, PairSearch
from apmeter.engine.ranges import measured, size_of
from apmeter.engine.scene_rules.road_rules import distances
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

SIZES = {
    "height": "in pixels",
    "width": "in pixels",
    "area": "in square pixels",
    "aspect": "width / height",
}
MEASURED = (*SIZES, "crowding")
CROWDING_CUTS = (0.1, 0.3, 0.5)
DISTANCE_CUTS = (10, 20, 30, 40, 50)


def measured_names(level: str, protocol: Protocol) -> tuple[str, ...]:
    has_cuboids = protocol.shape.is_cuboid or protocol.truth_first
    return (*MEASURED, "distance") if level == "objects" and has_cuboids else MEASURED


def of_images(table: MatchTable, name: str) -> Attribute:
    if name == "crowding":
        counts = np.bincount(table.truth_image[table.truth_ignored & 1 == 0], minlength=len(table.images))
        return Attribute(name, counts.astype(np.float64), "objects to find in the image", USUAL_BINS)
    if (sizes := table.images.sizes) is None or np.isnan(sizes).all():
        raise InputError(
            f"The images' {name} is unknown, since the truth gives no sizes. Pass {option('image_sizes')}.",
            "need-image-sizes",
        )
    return Attribute(name, size_of(Extents(np.hstack([sizes, sizes]), "xywh"), name), SIZES[name], USUAL_BINS)


def of_objects(matching: SceneMatcher, name: str) -> Attribute:
    scene, geometry = matching.scene, matching.geometry
    is_cuboid = matching.protocol.shape.is_cuboid
    if name == "distance":
        meaning = f"from the {'origin' if scene.images.viewpoints is None else 'car'}, on the ground"
        # Under KITTI's rules a region has no place, and a 2D detector gives none.
        placed = replace(scene.truth, cuboids=checked_cuboids(scene.truth))
        reach = None if scene.predictions.cuboids is None else distances(scene.predictions)
        return Attribute(name, distances(placed), meaning, DISTANCE_CUTS, reach)
    if name == "crowding":
        crowding = _crowding(
            matching, geometry.truth if is_cuboid else _own_boxes(scene.truth, geometry.truth)
        )
        return Attribute(name, crowding, "the box's highest IoU with another object's", CROWDING_CUTS)

    def sizes(side: Objects, around: Extents) -> Floats:
        if name == "area":
            return measured(side, around, name)
        if is_cuboid and side.cuboids is not None:
            front = side.cuboids[:, SIDES][:, 1:]  # Its width and height.
            return size_of(Extents(np.hstack([front, front]), "xywh"), name)
        return measured(side, _own_boxes(side, around), name)

    values, found = sizes(scene.truth, geometry.truth), sizes(scene.predictions, geometry.predictions)
    meaning = ("of the footprint" if name == "area" else "of the 3D box") if is_cuboid else SIZES[name]
    if name != "area":
        return Attribute(name, values, meaning, USUAL_BINS, found)
    bands = tuple(Span(band.name, band.low, band.high, True) for band in size_bands(matching.protocol))
    return Attribute(name, values, meaning, bands or USUAL_BINS, found, has_high_ends=True)


def _own_boxes(objects: Objects, around: Extents) -> Extents:
    """The stated boxes if every row has one, or else those around the shapes."""
    if objects.boxes is None or np.isnan(objects.boxes[:, 0]).any():
        return around
    return Extents(objects.boxes, objects.box_format)


def _crowding(matching: SceneMatcher, boxes: Extents) -> Floats:
    """Objects of any class count, but not crowd regions, nor an object's own copies under a parent class."""
    truth = matching.scene.truth
    is_neighbour = ~matching.is_region if truth.inherited is None else ~matching.is_region & ~truth.inherited
    everything, neighbours = (
        group_rows(truth.image, len(truth.images), flags)
        for flags in (np.ones_like(is_neighbour), is_neighbour)
    )
    one_class, no_regions = np.zeros(len(truth), np.int32), np.zeros(len(truth), np.bool_)
    search = PairSearch(Geometry(boxes, boxes), one_class, one_class, 1, no_regions, 0.0, ANY_OVERLAP)
    crowding = np.zeros(len(truth))
    for block in matching.blocks():
        row, other, overlap = search.find(everything.part(*block), neighbours.part(*block))
        is_other = row != other
        if truth.inherited is not None:
            is_other &= ~truth.inherited[row] | (boxes.boxes[row] != boxes.boxes[other]).any(axis=1)
        np.maximum.at(crowding, row[is_other], overlap[is_other])
    return crowding
