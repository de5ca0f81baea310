"""3D boxes, compared from above, by volume, or by the distance between their centres."""

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.parallel import parallel_map, spans
from apmeter.data.columns import Objects, Scene
from apmeter.data.cuboids import CUBOID_NUMBERS, SIDES, footprints, levels, needed_numbers
from apmeter.engine.grouping import ROWS_PER_TASK
from apmeter.engine.overlap.geometry import Extents, Geometry, refuse
from apmeter.engine.overlap.oriented import FARTHEST_CORNER, clipping, surveyed
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option


def cuboid_geometry(scene: Scene, protocol: Protocol, threads: int) -> Geometry:
    """Its extents are those of the footprints."""
    sides, extents = [], []
    for objects in (scene.truth, scene.predictions):
        cuboids = checked_cuboids(objects, protocol.iou_type)
        heights = levels(cuboids) if protocol.iou_type == "3d" else None
        outlines, boxes, areas = surveyed(objects, footprints(cuboids), threads, heights)
        sides.append(outlines)
        extents.append(Extents(boxes, "xyxy", areas, are_footprints=True))
    return Geometry(extents[0], extents[1], clipping(*sides))


def distance_geometry(scene: Scene, protocol: Protocol, threads: int) -> Geometry:
    """A pair's overlap is minus its distance on the ground: more is better, and no digit is lost."""
    truth, predictions = (checked_cuboids(side) for side in (scene.truth, scene.predictions))

    def measure(prediction_rows: Indices, truth_rows: Indices, is_region: Flags, floor: float) -> Floats:
        across, along = (predictions[prediction_rows, axis] - truth[truth_rows, axis] for axis in (0, 1))
        overlaps: Floats = -np.sqrt(across * across + along * along)
        return overlaps

    return Geometry(_around(truth, threads), _around(predictions, threads), measure, is_distance=True)


def _around(cuboids: Floats, threads: int) -> Extents:
    """The footprints' bounds and areas, without their corners."""
    boxes = np.empty((len(cuboids), 4))

    def bound(span: tuple[int, int]) -> None:
        x, y, _, length, width, _, heading = cuboids[slice(*span)].T
        cos, sin = np.abs(np.cos(heading)) / 2, np.abs(np.sin(heading)) / 2
        across, along = length * cos + width * sin, length * sin + width * cos
        np.stack([x - across, y - along, x + across, y + along], axis=1, out=boxes[slice(*span)])

    parallel_map(bound, spans(len(cuboids), ROWS_PER_TASK), threads)
    return Extents(boxes, "xyxy", cuboids[:, 3] * cuboids[:, 4], are_footprints=True)


def checked_cuboids(objects: Objects, iou_type: str = "distance") -> Floats:
    """An ignore region needs none, and becomes a point."""
    cuboids = np.full((len(objects), CUBOID_NUMBERS), np.nan) if objects.cuboids is None else objects.cuboids
    is_object = np.ones(len(objects), np.bool_) if objects.region is None else ~objects.region
    refuse(
        objects,
        is_object & ~(np.abs(cuboids[:, needed_numbers(iou_type)]) <= FARTHEST_CORNER).all(axis=1),
        f"its 3D box is missing, NaN or beyond ±{FARTHEST_CORNER:g}. Give its place, sides and heading, "
        f"or compare boxes in the image with {option('iou_type', 'bbox')}",
        "bad-cuboid",
    )
    refuse(
        objects,
        is_object & (cuboids[:, SIDES] <= 0).any(axis=1),
        "its 3D box has a side of zero or less. Correct or remove it",
        "bad-cuboid",
    )
    return cuboids if is_object.all() else np.where(is_object[:, None], cuboids, 0.0)
