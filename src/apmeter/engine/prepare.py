"""Rewrites a scene where a protocol's rules call for it."""

from dataclasses import replace

from apmeter.data.columns import Objects, Scene
from apmeter.engine.grouping import group_rows
from apmeter.engine.pairs import geometry_of
from apmeter.protocols.rules import Protocol


def prepare(scene: Scene, protocol: Protocol, threads: int) -> Scene:
    """The scene whose rows the match table will have."""
    if protocol.class_agnostic and protocol.score_tie == "image":
        # COCO pools an image's objects class by class, and that order then breaks ties.
        geometry_of(scene, protocol, threads)  # so that an error names a record by its place in the file
        return replace(scene, truth=_by_class(scene.truth), predictions=_by_class(scene.predictions))
    return scene


def _by_class(objects: Objects) -> Objects:
    return objects.take(group_rows(objects.label, len(objects.classes)).rows)
