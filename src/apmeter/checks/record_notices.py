"""Notices about records that are scored, but probably not as their author meant."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats
from apmeter.base.phrases import counted
from apmeter.checks.misreading.reading import ENOUGH_BOXES, FEW_MISFITS, Reading, are_fractions, coordinates
from apmeter.checks.misreading.trial_images import rows_of
from apmeter.data.boxes import box_sides, to_xyxy
from apmeter.data.columns import Objects, Scene
from apmeter.errors import Notice
from apmeter.protocols import ULTRALYTICS
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option, passing

MOST_BOXES, MOST_SHAPES = 16_384, 4096
"""Of more predictions than this, only some images' are looked at, unless every record is asked for."""
GLANCE = 250
AT_EDGE = 5e-5
"""A share of the image's side, which allows for rounding in saved files."""
CONFIDENT = 0.25
MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F], np.uint64)


def record_notices(scene: Scene, protocol: Protocol, every_record: bool) -> Iterator[Notice]:
    truth, predictions = scene.truth, scene.predictions
    yield from _units(truth, protocol)
    if protocol.shape.is_box:
        effect = (
            "They are left out" if protocol.drop_empty else "Nothing can match them, which can lower recall"
        )
        yield from _Rows(truth).notice(
            "empty-boxes", _empty(truth, protocol), "empty or inverted box", effect
        )
    yield from _areas(truth, protocol)
    if truth.ignore is not None and protocol.ignore_flag == "ordinary":
        yield from _Rows(truth).notice(
            "ignore-flag",
            truth.ignore if truth.crowd is None else truth.ignore & ~truth.crowd,
            '"ignore" flag',
            f"The {protocol.name} rules disregard it, so these objects must be found. "
            'To have them ignored, set "iscrowd"',
        )

    most = MOST_BOXES if protocol.shape.is_box else MOST_SHAPES
    stride = 1 if every_record else _stride_for(len(predictions), most)
    rows = _Rows(predictions, stride)
    if protocol.shape.is_box:
        effect = "They are left out" if protocol.drop_empty else "They match nothing"
        yield from rows.notice("empty-boxes", _empty(rows.objects, protocol), "empty or inverted box", effect)
        yield from _outside(truth, rows.objects)
    if protocol.name == ULTRALYTICS.name:
        yield from rows.notice(
            "cut-at-edge",
            _cut_at_edge(rows.objects, protocol),
            "confident edge-clipped prediction",
            "Ultralytics cuts predictions to the image after val() has scored them, so its own figure is "
            "lower if they reached far outside",
        )
    yield from rows.notice(
        "repeated-predictions",
        _repeats(rows.objects, protocol.iou_type),
        "exact repeat",
        "Each is scored, usually as a false positive, which lowers AP. Look for images predicted twice",
    )


def _stride_for(count: int, most: int) -> int:
    """The least power of two that thins `count` to `most`."""
    return 1 << (max(count - 1, 0) // most).bit_length()


class _Rows:
    """A side's rows, or those of every `stride`th image."""

    def __init__(self, whole: Objects, stride: int = 1) -> None:
        self._whole, self._rows = (
            whole,
            rows_of(np.arange(len(whole.images)) % stride == 0, whole.image) if stride > 1 else None,
        )
        self.objects = whole if self._rows is None else whole.take(self._rows)

    def notice(self, code: str, flags: Flags | None, noun: str, effect: str) -> Iterator[Notice]:
        if flags is None or not (count := int(np.count_nonzero(flags))):
            return
        first, amount = int(flags.argmax()), f"{counted(count, noun)} in {counted(len(flags), 'record')}"
        if self._rows is not None:
            first, amount = int(self._rows[first]), f"{amount} sampled (`apmeter check` counts them all)"
        yield Notice(code, f"Found {amount}, such as {self._whole.describe(first)}. {effect}.")


def _empty(objects: Objects, protocol: Protocol) -> Flags | None:
    if objects.boxes is None:
        return None
    width, height = box_sides(objects.boxes, objects.box_format)
    return np.minimum(width, height) <= -protocol.pixel


def _outside(truth: Objects, predictions: Objects) -> Iterator[Notice]:
    """Predictions at a scale that no option describes, such as a padded input's."""

    def share(objects: Objects) -> float:
        some = objects.take(np.arange(0, len(objects), len(objects) // GLANCE + 1))
        reading = Reading.of(replace(some, normalised=False), "bbox")
        return np.count_nonzero((reading.boxes[:, :2] >= reading.sizes).any(axis=1)) / max(len(some), 1)

    if (
        len(predictions) >= ENOUGH_BOXES
        and (outside := share(predictions)) >= FEW_MISFITS
        and not share(truth)
    ):
        yield Notice(
            "outside-image",
            f"About {outside:.0%} of the boxes in {predictions.source} lie wholly outside their image, where "
            "nothing can match them. If the images were resized or padded for the model, map the boxes back.",
        )


def _cut_at_edge(predictions: Objects, protocol: Protocol) -> Flags | None:
    """The confident boxes or poses that end at their image's edge, if none goes beyond it."""
    sizes, score = predictions.images.sizes, predictions.score
    if protocol.shape.is_box and predictions.boxes is not None:
        points = to_xyxy(predictions.boxes, predictions.box_format).reshape(-1, 2, 2)
    elif protocol.iou_type == "keypoints" and predictions.keypoints is not None:
        points = predictions.keypoints[:, :, :2]
    else:
        return None
    if not predictions.normalised:
        if sizes is None:
            return None
        points = points / sizes[predictions.image, None]
    beyond = np.abs(points - 0.5).max(axis=(1, 2), initial=0) - 0.5
    if score is None or (beyond > AT_EDGE).any():
        return None
    return np.asarray((beyond >= -AT_EDGE) & (score >= CONFIDENT))


def _areas(truth: Objects, protocol: Protocol) -> Iterator[Notice]:
    if truth.area is None or len(protocol.bands) < 2 or not (flags := truth.area <= 0).any():
        return
    if (empty := _empty(truth, protocol)) is not None:
        flags &= ~empty
    effect = "These objects count as the smallest"
    if protocol.drop_empty:
        effect = "They are left out"
    elif (truth.area[flags] < 0).any():
        effect = "These objects count as the smallest, or are ignored if the area is negative"
    remedy = 'Correct "area", or remove it to have it measured'
    yield from _Rows(truth).notice("zero-area", flags, "zero area", f"{effect}. {remedy}")


def _units(truth: Objects, protocol: Protocol) -> Iterator[Notice]:
    if len(protocol.bands) < 2 or not len(truth):
        return
    if truth.normalised:
        yield Notice(
            "no-image-sizes",
            "The coordinates are normalised and the images' sizes are unknown, so the figures by object size "
            f"are undefined. The others are unaffected. For all of them, pass {option('image_sizes')}.",
        )
    elif are_fractions(coordinates(truth, protocol.iou_type)):
        options = dict.fromkeys(("truth_coordinates", "pred_coordinates"), "normalised")
        yield Notice(
            "coordinates",
            f"The coordinates of {truth.source} look normalised but were read as pixels, so the figures by "
            f"object size mean nothing. Pass {passing(options)}.",
            options,
        )


def _repeats(predictions: Objects, iou_type: str) -> Flags | None:
    """The rows whose image, class, score and shape are those of an earlier row."""
    if predictions.score is None or len(predictions) < 2:
        return None
    shapes = coordinates(predictions, iou_type) if predictions.cuboids is None else predictions.cuboids
    if predictions.cuboids is not None and predictions.boxes is not None:
        shapes = np.hstack([predictions.boxes, shapes])
    keys = predictions.score.view(np.uint64) * MIXERS[0] + predictions.image.astype(np.uint64) * MIXERS[1]
    keys += predictions.label.astype(np.uint64) * MIXERS[2]
    if len(shapes):
        keys += (shapes[:, 0] + np.pi * shapes[:, 1]).view(np.uint64) * MIXERS[3]
    elif predictions.masks is not None:
        keys += np.diff(predictions.masks.span).ravel().view(np.uint64) * MIXERS[3]
    ordered = np.sort(keys)
    if not (shared := ordered[1:] == ordered[:-1]).any():
        return None
    rows = np.flatnonzero(np.isin(keys, ordered[1:][shared]))
    shapes = shapes[rows] if len(shapes) else _mask_numbers(predictions, rows)
    records = np.column_stack(
        [predictions.image[rows], predictions.label[rows], predictions.score[rows], shapes]
    )
    whole_rows = np.ascontiguousarray(records).view(np.dtype((np.void, records[0].nbytes))).ravel()
    flags = np.zeros(len(predictions), np.bool_)
    flags[rows] = True
    flags[rows[np.unique(whole_rows, return_index=True)[1]]] = False
    return flags


def _mask_numbers(predictions: Objects, rows: Counts) -> Floats:
    """A number for each of these rows, the same for rows with the same mask."""
    masks, numbers = predictions.masks, dict[str, int]()
    if masks is None:
        return np.empty((len(rows), 0)) if predictions.boxes is None else predictions.boxes[rows]
    return np.array([numbers.setdefault(repr(masks.segmentation(row)), len(numbers)) for row in rows], float)
