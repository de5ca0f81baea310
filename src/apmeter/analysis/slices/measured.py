"""The attributes that need no column: height, width, area, aspect and crowding."""

import numpy as np

from apmeter.analysis.measures.hits import size_bands
from apmeter.analysis.slices.values import USUAL_BINS, Attribute, Span
from apmeter.base.arrays import Floats
from apmeter.data.boxes import box_sides
from apmeter.data.columns import Objects
from apmeter.engine.grouping import group_rows
from apmeter.engine.match_scene import SceneMatcher
from apmeter.engine.match_table import MatchTable
from apmeter.engine.overlap.geometry import Extents, Geometry, first_known
from apmeter.engine.pairs import ANY_OVERLAP, PairSearch
from apmeter.errors import InputError
from apmeter.spelling import option

SIZES = {
    "height": "in pixels",
    "width": "in pixels",
    "area": "in square pixels",
    "aspect": "width / height",
}
MEASURED = (*SIZES, "crowding")
CROWDING_CUTS = (0.1, 0.3, 0.5)


def of_images(table: MatchTable, name: str) -> Attribute:
    if name == "crowding":
        counts = np.bincount(table.truth_image[table.truth_ignored & 1 == 0], minlength=len(table.images))
        return Attribute(name, counts.astype(np.float64), "objects to find in the image", USUAL_BINS)
    if (sizes := table.images.sizes) is None or np.isnan(sizes).all():
        raise _no_sizes(name)
    return Attribute(name, _size(name, *sizes.T), SIZES[name], USUAL_BINS)


def of_objects(matching: SceneMatcher, name: str) -> Attribute:
    scene, geometry = matching.scene, matching.geometry
    truth = _own_boxes(scene.truth, geometry.truth)
    if name == "crowding":
        meaning = "the box's highest IoU with another object's"
        return Attribute(name, _crowding(matching, truth), meaning, CROWDING_CUTS)
    if scene.truth.normalised:
        raise _no_sizes(name)
    if name == "area":
        # As the size bands have it: by the stated area, and with both ends included.
        values, found = (
            first_known(side.area, _size(name, *box_sides(side.boxes, side.box_format)))
            for side in (geometry.truth, geometry.predictions)
        )
        bands = tuple(Span(band.name, band.low, band.high, True) for band in size_bands(matching.protocol))
        return Attribute(name, values, SIZES[name], bands or USUAL_BINS, found, True)
    values, found = (
        _size(name, *box_sides(side.boxes, side.box_format))
        for side in (truth, _own_boxes(scene.predictions, geometry.predictions))
    )
    return Attribute(name, values, SIZES[name], USUAL_BINS, found)


def _own_boxes(objects: Objects, around: Extents) -> Extents:
    """The stated boxes if every row has one, or else those around the shapes."""
    if objects.boxes is None or np.isnan(objects.boxes[:, 0]).any():
        return around
    return Extents(objects.boxes, objects.box_format)


def _size(name: str, width: Floats, height: Floats) -> Floats:
    if name in ("width", "height"):
        return width if name == "width" else height
    with np.errstate(divide="ignore", invalid="ignore"):
        return width * height if name == "area" else width / height


def _crowding(matching: SceneMatcher, boxes: Extents) -> Floats:
    """Objects of any class count, but not crowd regions, nor an object's own copies under a parent class."""
    truth = matching.scene.truth
    is_neighbour = ~matching.is_region if truth.inherited is None else ~matching.is_region & ~truth.inherited
    everything, neighbours = (
        group_rows(truth.image, len(truth.images), np.flatnonzero(flags).astype(np.int32))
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


def _no_sizes(name: str) -> InputError:
    return InputError(
        f"Slicing by {name} needs the images' sizes, which are unknown. Pass {option('image_sizes')}.",
        "need-image-sizes",
    )
