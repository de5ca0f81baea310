"""An evaluation's settings, and the protocol that they amount to."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from apmeter.data.columns import Key, as_key
from apmeter.data.rows import key_order
from apmeter.errors import InputError
from apmeter.protocols import COCO, COCO_KEYPOINTS
from apmeter.protocols.choose import choose_protocol
from apmeter.protocols.rules import Band, IouType, Protocol
from apmeter.spelling import spelled

IOU_TYPES: dict[str, IouType] = {
    "bbox": "bbox",
    "segm": "segm",
    "boundary": "boundary",
    "keypoints": "keypoints",
    "keypoints_crowd": "keypoints",
}
"""Each `iouType`, and the engine's name for its overlap."""
MASK_TYPES, POSE_TYPES = ("segm", "boundary"), ("keypoints", "keypoints_crowd")
BODY_SHARE = 0.53
"""With `use_area` off, the share of a person's box that OKS takes for the area."""
ANY_CATEGORY = -1
"""Stands for the category where `useCats` is off."""

_WHOLE = {int, np.int64}


def _alias(name: str) -> Any:
    return property(lambda params: getattr(params, name), lambda params, value: setattr(params, name, value))


class Params:
    """What to evaluate, and how. Set these before `COCOeval.evaluate`."""

    imgIds: Any
    catIds: Any
    iouThrs: Any
    recThrs: Any
    maxDets: Any
    areaRng: Any
    areaRngLbl: Any
    useCats: Any
    kpt_oks_sigmas: Any

    # faster-coco-eval's names
    img_ids, cat_ids, use_cats = _alias("imgIds"), _alias("catIds"), _alias("useCats")
    iou_type, iou_thrs, rec_thrs = _alias("iouType"), _alias("iouThrs"), _alias("recThrs")
    max_dets, area_rng, area_rng_lbl = _alias("maxDets"), _alias("areaRng"), _alias("areaRngLbl")

    def __init__(
        self, iouType: str = "segm", kpt_sigmas: Any = None, ranges: Mapping[str, Any] | None = None
    ) -> None:
        _check_iou_type(iouType)
        if iouType in POSE_TYPES:
            self.setKpParams()
        else:
            self.setDetParams()
            if ranges is not None:
                self.areaRngLbl[1:], self.areaRng[1:] = ranges, map(list, ranges.values())
        if kpt_sigmas is not None:
            self.kpt_oks_sigmas = np.array(kpt_sigmas)
        self.iouType: Any = iouType
        self.useSegm: Any = None

    def setDetParams(self) -> None:
        _reset(self, COCO)

    def setKpParams(self) -> None:
        _reset(self, COCO_KEYPOINTS)
        self.kpt_oks_sigmas = np.array(COCO_KEYPOINTS.sigmas)


def _reset(params: Params, protocol: Protocol) -> None:
    params.imgIds, params.catIds = [], []
    params.iouThrs, params.recThrs = np.array(protocol.thresholds), np.array(protocol.integration.levels)
    params.maxDets = list(protocol.max_dets)
    params.areaRng = [[band.low, band.high] for band in protocol.bands]
    params.areaRngLbl = [band.name for band in protocol.bands]
    params.useCats = 1


def _check_iou_type(iou_type: object) -> None:
    if str(iou_type) not in IOU_TYPES:
        raise InputError(f"iouType can't be {iou_type!r}. Choose from {', '.join(IOU_TYPES)}.", "bad-option")


def snapshot(params: Params) -> Params:
    """A copy that later edits don't reach. `deepcopy` would take longer than scoring a small batch."""
    copied = copy(params)
    vars(copied).update({name: copy(value) for name, value in vars(params).items()})
    copied.areaRng = [copy(band) for band in params.areaRng]
    return copied


def plain(ids: Iterable[Any]) -> list[Any]:
    """Ids as Python values, where they were NumPy numbers or tensors."""
    listed = list(ids)
    if _WHOLE.issuperset(map(type, listed)):
        return list(map(int, listed))
    return [one.item() if hasattr(one, "item") else one for one in listed]


def keys_of(ids: Iterable[Any]) -> list[Key]:
    """One spelling for each id."""
    return [one if type(one) is int else as_key(one) for one in plain(ids)]


def rising(ids: Sequence[Any]) -> list[Any]:
    return [ids[place] for place in key_order(ids)]


def distinct(ids: Any) -> list[Any]:
    """The ids in order, each once. Whole numbers are NumPy's, as in pycocotools."""
    ordered = rising(list(dict.fromkeys(plain([ids] if np.isscalar(ids) else ids))))
    array = np.array(ordered)
    return list(array) if array.dtype.kind == "i" else ordered


def category_axis(params: Params) -> list[Any]:
    """The categories that results are given for."""
    return list(params.catIds) if params.useCats else [ANY_CATEGORY]


def numbers(values: Any) -> tuple[float, ...]:
    return tuple(np.asarray(values, np.float64).ravel().tolist())


def protocol_of(params: Params, federated: bool = False) -> Protocol:
    """The settings as checked rules."""
    _check_iou_type(params.iouType)
    return _protocol_with(params, IOU_TYPES[params.iouType], params.areaRng, federated)


def one_band_protocol(params: Params, iou_type: IouType = "bbox") -> Protocol:
    """For one area range at a time, whose overlaps are known already: a subclass may have its own iouType."""
    return _protocol_with(params, iou_type, params.areaRng[:1], False)


def _protocol_with(params: Params, iou_type: IouType, area_ranges: Any, federated: bool) -> Protocol:
    sigmas = getattr(params, "kpt_oks_sigmas", COCO_KEYPOINTS.sigmas) if iou_type == "keypoints" else ()
    return _protocol(
        iou_type,
        numbers(params.iouThrs),
        numbers(params.recThrs),
        tuple(sorted({int(cap) for cap in params.maxDets})),
        numbers(area_ranges),
        numbers(sigmas),
        not params.useCats,
        federated,
    )


@lru_cache(32)  # a training loop asks once a batch
def _protocol(
    iou_type: IouType,
    thresholds: tuple[float, ...],
    levels: tuple[float, ...],
    caps: tuple[int, ...],
    limits: tuple[float, ...],
    sigmas: tuple[float, ...],
    class_agnostic: bool,
    federated: bool,
) -> Protocol:
    if not (caps and levels) or len(limits) % 2:
        raise InputError("params needs maxDets, recThrs, and areaRng as [low, high] pairs.", "bad-option")
    protocol = replace(
        COCO,
        iou_type=iou_type,
        sigmas=sigmas,
        thresholds=thresholds,
        bands=tuple(Band(str(at), limits[at], limits[at + 1]) for at in range(0, len(limits), 2)),
        max_dets=caps,
        class_agnostic=class_agnostic,
        federated=federated,
        integration=replace(COCO.integration, levels=levels),
    )
    with spelled(lambda options: ", ".join(f"params.{_SETTINGS.get(name, name)}" for name in options)):
        return choose_protocol(protocol, None, {})


_SETTINGS = {
    "iou": "iouThrs",
    "max_dets": "maxDets",
    "size_bands": "areaRng",
    "sigmas": "kpt_oks_sigmas",
    "levels": "recThrs",
}
