"""Rewrites a scene where a protocol's rules call for it."""

from dataclasses import replace

import numpy as np

from apmeter.data.columns import Mark, Marks, Objects, Scene
from apmeter.data.rows import inverse, key_order
from apmeter.engine.grouping import group_rows
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.errors import InputError, Notice
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option


def prepare(scene: Scene, protocol: Protocol, threads: int) -> Scene:
    """The scene whose rows the match table will have. Preparing it again changes nothing."""
    # Pooled into one class, an object and its copies would each have to be found.
    if protocol.class_agnostic or not protocol.hierarchy:
        scene = _without_inherited(scene, protocol)
    if protocol.class_agnostic and protocol.score_tie == "image":
        # COCO pools an image's objects class by class, and that order then breaks ties.
        geometry_of(scene, protocol, threads)  # so that an error names a record by its place in the file
        return replace(scene, truth=_by_class(scene.truth), predictions=_by_class(scene.predictions))
    return scene


def require_files(truth: Objects, protocol: Protocol) -> None:
    """Raise if the rules need to know something that the truth doesn't say."""
    tree = (
        f"{option('hierarchy')} with the class tree's JSON file, or {option('hierarchy', 'none')} if the "
        "classes are flat"
    )
    lacks_hierarchy = protocol.hierarchy and truth.inherited is None
    if protocol.federated and truth.marks is None:
        own = "" if protocol.hierarchy else "Use LVIS's own annotations if there are any. "
        raise InputError(
            f"The {protocol.name} rules need to know which classes were looked for in each image, and "
            f"{truth.source} doesn't say. {own}Pass {option('image_labels')} with the verified image-level "
            f"labels' CSV file, or {option('image_labels', 'all')} if every class "
            f"was.{f' Also pass {tree}.' * lacks_hierarchy}",
            "need-image-labels",
        )
    if lacks_hierarchy:
        raise InputError(
            f"The {protocol.name} rules score each object under its class's ancestors too. Pass {tree}.",
            "need-hierarchy",
        )


def _without_inherited(scene: Scene, protocol: Protocol) -> Scene:
    truth, marks, notices = scene.truth, scene.truth.marks, scene.notices
    if truth.inherited is None:
        return scene
    if truth.inherited.any():
        truth = truth.take(~truth.inherited)
        notices = (
            *notices,
            Notice("hierarchy-unused", f"These rules take no account of {option('hierarchy')}."),
        )
    if marks is not None and not protocol.hierarchy:
        stated = (marks.bits & Mark.INHERITED) == 0
        truth = replace(truth, marks=Marks(marks.image[stated], marks.label[stated], marks.bits[stated]))
    return replace(scene, truth=truth, notices=notices)


def _by_class(objects: Objects) -> Objects:
    """In order of id, since a class that only the predictions have comes last in the list."""
    ids = objects.classes.ids
    rank = np.array(inverse(key_order(ids), len(ids)), np.int32)
    return objects.take(group_rows(rank[objects.label], len(ids)).rows)
