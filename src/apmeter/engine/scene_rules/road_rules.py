"""Takes out the 3D boxes, on either side, that a driving benchmark doesn't score."""

from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Flags, Floats
from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Objects, Scene
from apmeter.data.cuboids import CENTRE, SIDES
from apmeter.data.rows import ranges
from apmeter.engine.grouping import group_rows
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.engine.overlap.cuboids import checked_cuboids
from apmeter.engine.overlap.geometry import refuse
from apmeter.errors import InputError, Notice
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

FAR = 2
"""Times the longest range."""


def by_road_rules(scene: Scene, protocol: Protocol, threads: int) -> Scene:
    """Regions go too, once they have done their work."""
    truth, predictions, notices = scene.truth, scene.predictions, scene.notices
    _refuse_too_many(predictions, protocol)
    rows = np.arange(len(predictions))
    if protocol.has_road_rules:
        is_region = np.zeros(len(truth), np.bool_) if truth.region is None else truth.region
        is_out, is_unscored = _left_out(truth, truth, protocol), _left_out(predictions, truth, protocol)
        notices += _notices(is_out[~is_region], is_unscored, protocol)
        is_out |= is_region & bool(protocol.region_classes)
        truth, rows = truth.take(~is_out) if is_out.any() else truth, np.flatnonzero(~is_unscored)
    else:
        geometry_of(scene, protocol, threads)  # so that an error names a record by its place in the file
    if protocol.score_tie == "file-reversed":  # The engine keeps the order of the rows among equal scores.
        places = rows if predictions.input_row is None else predictions.input_row[rows]
        rows = rows[(-places).argsort(kind="stable")]
    return replace(scene, truth=truth, predictions=predictions.take(rows), notices=notices)


def _left_out(side: Objects, truth: Objects, protocol: Protocol) -> Flags:
    checked_cuboids(side)  # A NaN mustn't pass for a box out of range.
    if side.velocity is not None and (is_infinite := np.isinf(side.velocity)).any():
        refuse(
            side, is_infinite[:, 0] | is_infinite[:, 1], "its velocity is infinite. Give NaN", "not-finite"
        )
    is_out = _out_of_range(side, protocol) | _in_regions(side, truth, protocol)
    if protocol.drop_without_points and side.point_count is not None:
        is_out |= side.point_count == 0
    return is_out


def _notices(objects: Flags, detections: Flags, protocol: Protocol) -> tuple[Notice, ...]:
    causes = ["out of their class's range"] * bool(protocol.class_ranges)
    causes += ["without points"] * protocol.drop_without_points + ["in a rack"] * bool(
        protocol.region_classes
    )
    message = (
        f"Left out {objects.sum():,} of {counted(len(objects), 'object')} and {detections.sum():,} of "
        f"{counted(len(detections), 'detection')}, as the {protocol.name} rules do: they are "
        f"{', or '.join(causes)}."
    )
    return (Notice("boxes-left-out", message),) * bool(objects.any() or detections.any())


def distances(objects: Objects) -> Floats:
    """On the ground, from the image's viewpoint, or else from the origin."""
    if not len(objects):
        return np.empty(0)
    assert objects.cuboids is not None
    viewpoints = objects.images.viewpoints
    across, along = (
        objects.cuboids[:, axis] - (0 if viewpoints is None else viewpoints[objects.image, axis])
        for axis in (0, 1)
    )
    lengths: Floats = np.sqrt(across * across + along * along)
    return lengths


def _out_of_range(objects: Objects, protocol: Protocol) -> Flags:
    if not protocol.class_ranges:
        return np.zeros(len(objects), np.bool_)
    if len(objects) and objects.images.viewpoints is None:
        raise InputError(
            f"The {protocol.name} rules need to know where the car was, and {objects.source} doesn't say. "
            "Give nuScenes' folder of tables as the truth; to an Evaluator, as truth=.",
            "missing-field",
        )
    classes, range_of = objects.classes, dict(protocol.class_ranges)
    limits = np.array([range_of.get(classes.name(label), np.nan) for label in range(len(classes))])[
        objects.label
    ]
    problem = f"the {protocol.name} rules have no such class. Use {examples(range_of, len(range_of))}"
    refuse(objects, np.isnan(limits), problem, "unknown-classes")
    reach = distances(objects)
    refuse(
        objects,
        np.isnan(reach),
        f"the truth doesn't say where the car was. Pass {option('unknown_images', 'skip')}",
        "unknown-images",
    )
    _refuse_other_frame(objects, reach, max(range_of.values()))
    is_out: Flags = reach >= limits
    return is_out


def _refuse_other_frame(objects: Objects, reach: Floats, longest_range: float) -> None:
    """Boxes that lie around the origin, and none near the car, are still in the car's own frame."""
    if not len(objects) or objects.cuboids is None or reach.min() < FAR * longest_range:
        return
    if np.hypot(*objects.cuboids[:, :2].T).mean() < FAR * longest_range:
        raise InputError(
            f"Every box of {objects.source} is {reach.min():,.0f} m or more from the car, and they lie "
            "around the origin. Move them from the car's or the sensor's frame into the global one.",
            "cuboid-format",
        )


def _in_regions(objects: Objects, truth: Objects, protocol: Protocol) -> Flags:
    """Whether each box's centre is in a region of its image, or on one of its faces."""
    is_inside = np.zeros(len(objects), np.bool_)
    if truth.region is None or truth.rotation is None or truth.cuboids is None or objects.cuboids is None:
        return is_inside
    regions = np.flatnonzero(truth.region)
    by_image = group_rows(truth.image[regions], len(truth.images))
    rows = np.flatnonzero(objects.classes.among(protocol.region_classes)[objects.label])
    counts = np.diff(by_image.offsets)[objects.image[rows]]
    rows, region = (
        rows.repeat(counts),
        by_image.rows[ranges(by_image.offsets[objects.image[rows]], counts)[0]],
    )
    # From one corner along its three edges, as the devkit goes, so that rounding falls the same way.
    boxes, axes = truth.cuboids[regions], _axes(truth.rotation[regions])
    halves = boxes[:, None, SIDES] / 2 * np.vstack([np.ones(3), 1 - 2 * np.eye(3)])
    corners = halves @ axes + boxes[:, None, CENTRE]
    edges = corners[:, 1:] - corners[:, :1]
    along = (edges[region] * (objects.cuboids[rows, CENTRE] - corners[region, 0])[:, None]).sum(axis=2)
    is_inside[rows[((along >= 0) & (along <= (edges * edges).sum(axis=2)[region])).all(axis=1)]] = True
    return is_inside


def _axes(quaternions: Floats) -> Floats:
    """(n, 3, 3): where each sends the x, y and z axes."""
    w, x, y, z = (quaternions / np.linalg.norm(quaternions, axis=1, keepdims=True)).T
    axes = [
        [w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (x * z - w * y)],
        [2 * (x * y - w * z), w * w - x * x + y * y - z * z, 2 * (y * z + w * x)],
        [2 * (x * z + w * y), 2 * (y * z - w * x), w * w - x * x - y * y + z * z],
    ]
    return np.array(axes).transpose(2, 0, 1)


def _refuse_too_many(predictions: Objects, protocol: Protocol) -> None:
    counts = np.bincount(predictions.image, minlength=1)
    if (most := protocol.most_detections) and counts.max() > most and not protocol.max_dets:
        raise InputError(
            f"{predictions.source} has {counts.max():,} detections for "
            f"{quoted(predictions.images.name(int(counts.argmax())))}, and the {protocol.name} rules allow "
            f"{most:,}. This affects {counted(int((counts > most).sum()), 'image')}. Keep the best {most:,} "
            "of each.",
            "too-many-detections",
        )
