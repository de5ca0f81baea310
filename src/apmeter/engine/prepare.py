"""Rewrites a scene where a protocol's rules call for it."""

from dataclasses import replace

import numpy as np

from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Mark, Marks, Objects, Scene
from apmeter.data.masks.column import MaskKind
from apmeter.data.rows import inverse, key_order
from apmeter.engine.grouping import group_rows
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.errors import InputError, Notice
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

CLEANING_NOTICES = ("faulty-labels", "repeated-labels")


def prepare(scene: Scene, protocol: Protocol, threads: int) -> Scene:
    """The scene whose rows the match table will have. Preparing it again changes nothing."""
    if protocol.refuse_polygons:
        _refuse_polygons(scene, protocol)
    scene = _without_repeats(_without_faulty_images(scene, protocol), protocol)
    if protocol.has_road_rules or protocol.most_detections or protocol.score_tie == "file-reversed":
        from apmeter.engine.scene_rules.road_rules import by_road_rules

        scene = by_road_rules(scene, protocol, threads)
    if protocol.truth_first:
        from apmeter.engine.truth_first.classes import with_regions

        scene = with_regions(scene)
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


def _refuse_polygons(scene: Scene, protocol: Protocol) -> None:
    truth, predictions = scene.truth, scene.predictions
    for side in (truth, predictions) if protocol.shape.column == "masks" else ():
        if side.masks is not None and (side.masks.kind == MaskKind.POLYGONS).any():
            raise InputError(
                f"{side.source} has polygons, and the {protocol.name} figure for masks can't be had from "
                "them. Its validator compares masks on the network's own grid, and saved files hold neither "
                "that grid nor the masks on it. Give both sides as the validator's bitmaps, or pass "
                f"{option('protocol', 'coco')} to compare masks at the images' own size.",
                "needs-model-output",
            )
    are_oriented = truth.is_oriented and predictions.is_oriented
    if protocol.shape.is_box and predictions.boxes_are_bounds and not are_oriented:
        raise InputError(
            f"{predictions.source} has polygons, and the {protocol.name} figure for boxes needs the boxes "
            "that the model predicted, which differ from their bounds. Give the predictions.json of "
            f"val(save_json=True), or for oriented boxes pass {option('iou_type', 'obb')}.",
            "needs-model-output",
        )


def _without_faulty_images(scene: Scene, protocol: Protocol) -> Scene:
    """They stay in the list, with nothing in them."""
    truth, predictions, tolerance = scene.truth, scene.predictions, protocol.label_tolerance
    if tolerance is None or truth.overshoot is None or not (faulty := truth.overshoot > tolerance).any():
        return scene
    images = np.unique(truth.image[faulty])
    message = (
        f"Left out {len(images):,} of {counted(len(scene.images), 'image')} "
        f"({examples(map(scene.images.name, images.tolist()))}), with their objects and predictions, as the "
        f"{protocol.name} rules do: their labels have a number outside {0 - tolerance:g} to "
        f"{1 + tolerance:g}, or mix boxes and polygons. Correct them to have them scored."
    )
    return replace(
        scene,
        truth=truth.take(~np.isin(truth.image, images)),
        predictions=predictions.take(~np.isin(predictions.image, images)),
        notices=(*scene.notices, Notice("faulty-labels", message)),
    )


def _without_repeats(scene: Scene, protocol: Protocol) -> Scene:
    truth = scene.truth
    if not protocol.drop_repeated_labels or truth.repeated is None or not truth.repeated.any():
        return scene
    message = (
        f"Left out {np.count_nonzero(truth.repeated):,} of {counted(len(truth), 'label')}, as the "
        f"{protocol.name} rules do: each repeats another, as in the image "
        f"{quoted(truth.images.name(truth.image[truth.repeated.argmax()]))}."
    )
    notices = (*scene.notices, Notice("repeated-labels", message))
    return replace(scene, truth=truth.take(~truth.repeated), notices=notices)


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
