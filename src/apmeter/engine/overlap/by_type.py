"""Chooses the geometry that a protocol compares."""

from dataclasses import replace
from importlib import import_module
from typing import cast

import numpy as np

from apmeter.data.columns import Objects, Scene
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option


def geometry_of(scene: Scene, protocol: Protocol, threads: int) -> Geometry:
    """Check and measure both sides' shapes, of the kind that the protocol scores."""
    module, function = protocol.shape.overlap.split(".")
    return cast(
        Geometry, getattr(import_module(f"{__package__}.{module}"), function)(scene, protocol, threads)
    )


def box_geometry(scene: Scene, protocol: Protocol, threads: int) -> Geometry:
    return Geometry(
        replace(_box_extents(scene.truth), area=scene.truth.area), _box_extents(scene.predictions)
    )


def _box_extents(objects: Objects) -> Extents:
    if objects.boxes is None and len(objects):
        raise InputError(
            f"{objects.source} has no boxes. For masks or keypoints, pass {option('iou_type')}.",
            "missing-boxes",
        )
    return Extents(np.empty((0, 4)) if objects.boxes is None else objects.boxes, objects.box_format)
