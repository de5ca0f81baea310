"""The step-by-step route: `_prepare`, `computeOks` and `evaluateImg`, on dicts, one image at a time."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from apmeter import rle
from apmeter.base.arrays import Floats
from apmeter.base.phrases import quoted
from apmeter.data.columns import Key, Scene
from apmeter.data.masks.column import LONGEST_SIDE
from apmeter.engine.matcher import Matcher, effective_thresholds
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.engine.pairs import Pairs
from apmeter.engine.scene_rules.truth_rules import ROLES
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol
from apmeter.pycocotools import mask
from apmeter.pycocotools.loading import annotations
from apmeter.pycocotools.loading.columns import RESULTS, TRUTH, Record, gather_objects
from apmeter.pycocotools.params import MASK_TYPES, POSE_TYPES, Params, keys_of, one_band_protocol
from apmeter.pycocotools.scoring.eval_imgs import Won, entry_dict, unpack_lanes
from apmeter.pycocotools.scoring.scenes import overlap_table

Grouped: TypeAlias = dict[tuple[Any, Any], list[Record]]
"""Annotations by image and category."""


def grouped(coco: Any, params: Params, categories: list[Any]) -> Grouped:
    """The annotations to evaluate, with RLEs for masks. They are the `COCO`'s own dicts."""
    records = annotations.of_images(coco, params.imgIds, categories if params.useCats else [])
    image_of, category_of = (dict(zip(keys_of(ids), ids, strict=True)) for ids in (params.imgIds, categories))
    images = keys_of(record["image_id"] for record in records)
    groups: Grouped = defaultdict(list)
    for record, image, category in zip(records, images, annotations.category_keys(records), strict=True):
        if category in category_of or not params.useCats:
            _check_finite(record)
            if params.iouType in MASK_TYPES:
                record["segmentation"] = coco.annToRLE(record)
            groups[image_of.get(image, image), category_of.get(category, category)].append(record)
    return groups


def _check_finite(record: Record) -> None:
    box = record.get("bbox")
    if not all(map(math.isfinite, (record.get("score", 0), *(() if box is None else box)))):
        raise InputError(
            f"Annotation {quoted(record.get('id'))} (image {quoted(record['image_id'])}) has a "
            "NaN or infinite score or box. Correct or remove it.",
            "not-finite",
        )


def flag_ignored(truth: Grouped, iou_type: str) -> None:
    for records in truth.values():
        for record in records:
            record["ignore"] = record.get("iscrowd", False)
            if iou_type in POSE_TYPES:
                count = record.get("num_keypoints")
                labelled = np.any(np.ravel(record.get("keypoints", ()))[2::3] > 0) if count is None else count
                record["ignore"] = not labelled or record["ignore"]


def federated(detections: Grouped, truth: Grouped, images: dict[Any, Record]) -> Grouped:
    """LVIS's rule: keep detections where their category was looked for, and mark where it is incomplete."""
    kept: Grouped = defaultdict(list)
    for (image_id, category), records in detections.items():
        image_key, category_key = keys_of([image_id, category])
        image = annotations.look_up(images, image_key) or {}
        if truth.get((image_id, category)) or category_key in _keys(image, "neg_category_ids"):
            kept[image_id, category] = records
            for record in records:
                record["lvis_mark"] = category_key in _keys(image, "not_exhaustive_category_ids")
    return kept


def _keys(image: Record, name: str) -> list[Key]:
    return keys_of(image.get(name, ()))


def best_first(detections: list[Record], cap: int) -> list[Record]:
    return sorted(detections, key=lambda record: -record["score"])[:cap]


def boundary_ious(masks: list[Record], truth_masks: list[Record], ratio: float) -> Floats:
    if truth_masks[0]["size"] == [LONGEST_SIDE] * 2:
        raise InputError(
            "An image has no height and width, and the width of a boundary depends on them. Add them.",
            "need-image-sizes",
        )
    found, true = ([rle.boundary(one, ratio) for one in side] for side in (masks, truth_masks))
    return rle.iou(found, true)


def keypoint_similarities(detections: list[Record], truth: list[Record], protocol: Protocol) -> Floats:
    scene = Scene(
        gather_objects(truth, replace(TRUTH, iou_type="keypoints")),
        gather_objects(detections, replace(RESULTS, iou_type="keypoints")),
    )
    rows, truth_rows = (np.arange(len(side), dtype=np.int32) for side in (detections, truth))
    return overlap_table(geometry_of(scene, protocol, 1), rows, truth_rows, np.zeros(len(truth), np.bool_))


def match_image(
    setting: tuple[Any, Any, Any, Any],
    detections: list[Record],
    truth: list[Record],
    ious: Any,
    params: Params,
) -> Record:
    """One entry of `evalImgs`. The detections are the best first, as the rows of `ious` are."""
    low, high = setting[2]
    for record in truth:
        record["_ignore"] = int(bool(record["ignore"]) or not low <= _area(record, params) <= high)
    ignored = [bool(record["_ignore"]) for record in truth]
    outside = [
        bool(record.get("lvis_mark")) or not low <= _area(record, params) <= high for record in detections
    ]
    return entry_dict(
        setting,
        np.size(params.iouThrs),
        ([record.get("id") for record in detections], [record["score"] for record in detections], outside),
        ([record.get("id") for record in truth], ignored),
        _match(ious[: len(detections)], truth, ignored, params) if len(ious) and truth else None,
    )


def _area(record: Record, params: Params) -> Any:
    if (area := record.get("area")) is not None:
        return area
    if params.iouType in MASK_TYPES:
        return mask.area(record["segmentation"])
    return float(record["bbox"][2]) * float(record["bbox"][3])


def _match(ious: Any, truth: list[Record], ignored: list[bool], params: Params) -> Won | None:
    protocol = one_band_protocol(params)
    table = np.asarray(ious)
    if table.shape[1:] != (len(truth),):
        raise InputError(
            f"ious needs a column for each of {len(truth)} objects, and has the shape {table.shape}."
        )
    table = table.astype(np.float64, copy=False)
    rows, truth_rows = (table >= effective_thresholds(protocol).min()).nonzero()
    if not len(rows):
        return None
    roles = np.array([ROLES["region" if record.get("iscrowd") else "ordinary"] for record in truth], np.uint8)
    pairs = Pairs(rows.astype(np.int32), truth_rows.astype(np.int32), table[rows, truth_rows])
    _, links = Matcher(protocol, np.array(ignored, np.uint16), roles).assign(
        pairs, np.zeros(len(table), np.uint16)
    )
    return Won(links.detection, links.truth, unpack_lanes(links.won, 1, len(protocol.thresholds))[:, 0])
