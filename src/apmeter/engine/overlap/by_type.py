"""Chooses the geometry that a protocol compares."""

from dataclasses import replace

import numpy as np

from apmeter.data.columns import Objects, Scene
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol


def geometry_of(scene: Scene, protocol: Protocol, threads: int) -> Geometry:
    """Check and measure both sides' shapes, of the kind that the protocol scores."""
    if protocol.iou_type == "segm":
        from apmeter.engine.overlap.masks import mask_geometry

        return mask_geometry(scene, protocol, threads)
    if protocol.iou_type == "keypoints":
        from apmeter.engine.overlap.keypoints import keypoint_geometry

        return keypoint_geometry(scene, protocol, threads)
    if protocol.iou_type == "obb":
        from apmeter.engine.overlap.oriented import oriented_geometry

        return oriented_geometry(scene, protocol, threads)
    return Geometry(
        replace(_box_extents(scene.truth), area=scene.truth.area), _box_extents(scene.predictions)
    )


def _box_extents(objects: Objects) -> Extents:
    if objects.boxes is None and len(objects):
        raise InputError(
            f"{objects.source} has no boxes. For masks or keypoints, pass --iou-type.", "missing-boxes"
        )
    return Extents(np.empty((0, 4)) if objects.boxes is None else objects.boxes, objects.box_format)
