"""What a protocol makes of each truth object: its role, its size bands and its threshold."""

import numpy as np

from apmeter.base.arrays import BandBits, Bytes, Flags, Floats
from apmeter.data.boxes import box_sides
from apmeter.data.columns import Objects
from apmeter.engine.match_table import TruthRole
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.engine.pairs import ANY_OVERLAP, mark_outside
from apmeter.engine.ranges import measured, within
from apmeter.errors import InputError
from apmeter.protocols.rules import Band, Protocol, Treatment
from apmeter.spelling import option

ROLES: dict[Treatment, int] = {
    "ordinary": 0,
    "ignored": TruthRole.IGNORED,
    "difficult": TruthRole.IGNORED | TruthRole.REUSABLE,
    "region": TruthRole.IGNORED | TruthRole.REUSABLE | TruthRole.REGION,
    "group": TruthRole.LAST_RESORT | TruthRole.REUSABLE | TruthRole.REGION,
    "unfindable": TruthRole.IGNORED | TruthRole.REUSABLE | TruthRole.REGION | TruthRole.ALWAYS_MISSED,
    "dropped": TruthRole.DROPPED,
}
WITH_AREA = (Band("with area", ANY_OVERLAP),)


def outside_bands(extents: Extents, bands: tuple[Band, ...]) -> BandBits:
    """By area alone."""
    outside = np.empty(len(extents.boxes), np.uint16)
    mark_outside(extents, bands, np.arange(len(outside), dtype=np.int32), outside)
    return outside


def objects_outside(
    truth: Objects, geometry: Geometry, roles: Bytes, protocol: Protocol, bands: tuple[Band, ...]
) -> BandBits:
    extents = geometry.truth
    ignored = outside_bands(extents, bands)
    needs_values = (roles & (TruthRole.IGNORED | TruthRole.DROPPED)) == 0
    for index, band in enumerate(bands):
        if band.where:
            ignored[~within(truth, extents, band.where, needs_values)] |= 1 << index
    if truth.normalised:
        if (protocol.pixel and geometry.measure is None) or protocol.small_object_margin:
            raise InputError(
                f"The {protocol.name} rules count pixels, but the coordinates are normalised and "
                f"the images' sizes are unknown. Pass {option('image_sizes')}.",
                "need-image-sizes",
            )
        if bands[0].low > 0:
            measured(truth, extents, "area")  # It says why that can't be done.
        # No object has a known size, so the bands that go by area are undefined.
        ignored |= sum(
            1 << index
            for index, band in enumerate(bands)
            if index and (band.low > 0 or band.high < bands[0].high)
        )
    return ignored


def truth_roles(truth: Objects, protocol: Protocol, geometry: Geometry) -> Bytes:
    roles = np.zeros(len(truth), np.uint8)
    for flags, role in (
        (truth.crowd, ROLES[protocol.crowd]),
        (truth.difficult, ROLES[protocol.difficult]),
        (truth.ignore, ROLES[protocol.ignore_flag]),
        (truth.region, TruthRole.DROPPED),
        (_of_classes(truth, protocol.dropped_classes), TruthRole.DROPPED),
        (geometry.unscorable, TruthRole.IGNORED),
        (outside_bands(geometry.truth, WITH_AREA) != 0 if protocol.drop_empty else None, TruthRole.DROPPED),
    ):
        if flags is not None:
            roles[flags] |= role
    return roles


def _of_classes(truth: Objects, names: tuple[str, ...]) -> Flags | None:
    return truth.classes.among(names)[truth.label] if names else None


def small_object_thresholds(truth: Extents, protocol: Protocol) -> Floats | None:
    if not (margin := protocol.small_object_margin):
        return None
    width, height = (
        np.maximum(side + protocol.pixel, 0) for side in box_sides(truth.boxes, truth.box_format)
    )
    thresholds: Floats = np.maximum(width * height / ((width + margin) * (height + margin)), ANY_OVERLAP)
    return thresholds
