"""Turns a protocol's name and the user's changes into one checked value."""

from collections.abc import Iterable, Mapping
from dataclasses import Field, fields, replace
from functools import cache
from typing import Any, Literal, get_args, get_origin

import numpy as np

from apmeter.base.geometries import BOUNDARY_RATIO, GEOMETRIES, USUAL_DISTANCES, ShapeKind
from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.options import EVERY_CLASS_VERIFIED, NO_HIERARCHY, RuleOptions
from apmeter.protocols import COCO, COCO_KEYPOINTS, PROTOCOLS, kitti
from apmeter.protocols.chosen_bands import with_chosen_bands
from apmeter.protocols.rules import OF_DETECTIONS, Protocol
from apmeter.protocols.unranked import USUAL_THRESHOLD
from apmeter.spelling import option

MOST_BANDS = 16
MOST_CAPS = 100
MOST_THRESHOLDS = 1001
FARTHEST_THRESHOLD = 1_000_000


def choose_protocol(protocol: str | Protocol, iou_type: str | None, options: RuleOptions) -> Protocol:
    """The named protocol, or the user's own, for a geometry and with the options applied."""
    if not isinstance(protocol, Protocol):
        _require(
            str(protocol).lower() in PROTOCOLS,
            f"There is no protocol {protocol!r}. Choose from {', '.join(PROTOCOLS)}.",
        )
        protocol = PROTOCOLS[protocol.lower()]
    if protocol == COCO and iou_type == "keypoints":
        protocol = COCO_KEYPOINTS
    if iou_type and iou_type in GEOMETRIES and not protocol.truth_first:
        protocol = _for_shape(protocol, GEOMETRIES[iou_type])

    changes: dict[str, Any] = {"iou_type": iou_type or protocol.iou_type}
    if changes["iou_type"] == "keypoints" and not (protocol.stated_sigmas or protocol.even_sigmas):
        changes["sigmas"] = protocol.sigmas or COCO_KEYPOINTS.sigmas
    if (sigmas := options.get("sigmas")) is not None:
        changes["sigmas"] = _numbers(sigmas, option("sigmas"))
    if changes["iou_type"] == "boundary":
        changes["boundary_ratio"] = protocol.boundary_ratio or BOUNDARY_RATIO
    if (ratio := options.get("boundary_ratio")) is not None:
        _require(
            changes["iou_type"] == "boundary" and isinstance(ratio, int | float) and 0 < ratio <= 1,
            f"{option('boundary_ratio')} takes a share above 0 and up to 1, such as {BOUNDARY_RATIO}, and "
            f"needs {option('iou_type', 'boundary')}.",
        )
        changes["boundary_ratio"] = float(ratio)
    if (iou := options.get("iou")) is not None:
        protocol = _with_thresholds(protocol, tuple(sorted(set(_numbers(iou, option("iou"))))))
    if (max_dets := options.get("max_dets")) is not None:
        changes["max_dets"] = _caps(protocol, _numbers(max_dets, option("max_dets")))
        changes["raise_cap"] = False
    protocol = with_chosen_bands(protocol, options)
    if (class_map := options.get("class_map")) is not None:
        _require(
            isinstance(class_map, Mapping) and all(map(_is_name, [*class_map, *class_map.values()])),
            f"{option('class_map')} takes a new name for each old one: "
            f"{option('class_map', {'car': 'vehicle'})}.",
        )
        changes["class_map"] = tuple(sorted((str(old), str(new)) for old, new in class_map.items()))
    if (only := options.get("only_classes")) is not None:
        listed = list(only) if isinstance(only, Iterable) and not isinstance(only, str) else [only]
        _require(
            bool(listed) and all(map(_is_name, listed)),
            f"{option('only_classes')} takes one or more classes' names.",
        )
        changes["only_classes"] = tuple(sorted(set(map(str, listed))))
    if options.get("class_agnostic"):
        changes["class_agnostic"] = True
    if options.get("image_labels") == EVERY_CLASS_VERIFIED:
        changes["federated"] = False
    if options.get("hierarchy") == NO_HIERARCHY:
        changes["hierarchy"] = False
    protocol = replace(protocol, **changes)
    if protocol.truth_first:
        protocol = kitti.with_options(protocol, iou_type, options)
    _require(protocol.truth_first or not options.get("loose"), f"{option('loose')} is for KITTI's rules.")
    _check(protocol)
    return protocol


def _for_shape(protocol: Protocol, shape: ShapeKind) -> Protocol:
    """Without what is in the wrong unit: sizes in pixels for 3D boxes, and overlaps for distances."""
    if shape.is_cuboid and not protocol.shape.is_cuboid:
        first = protocol.bands[0]
        bands = (band for band in protocol.bands if (band.low, band.high) == (first.low, first.high))
        protocol = replace(protocol, bands=tuple(bands))
    if shape.is_distance == protocol.shape.is_distance:
        return protocol
    protocol = replace(protocol, figures=tuple(each for each in protocol.figures if each.threshold is None))
    return _with_thresholds(protocol, USUAL_DISTANCES if shape.is_distance else (USUAL_THRESHOLD,))


def _is_name(value: object) -> bool:
    return isinstance(value, str | int | np.integer) and str(value) != ""


def _with_thresholds(protocol: Protocol, thresholds: tuple[float, ...]) -> Protocol:
    if thresholds == protocol.thresholds:
        return protocol
    # A name such as mAP50-95 would no longer be true.
    figures = tuple(replace(figure, name=figure.name.removesuffix("50-95")) for figure in protocol.figures)
    return replace(protocol, thresholds=thresholds, figures=figures)


def _numbers(values: Any, option: str) -> tuple[float, ...]:
    try:
        return tuple(np.asarray(values, dtype=np.float64).ravel().tolist())
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{option} takes numbers, not {quoted(values)}.", "bad-option") from None


def _caps(protocol: Protocol, given: tuple[float, ...]) -> tuple[int, ...]:
    _require(
        all(cap.is_integer() for cap in given), f"{option('max_dets')} takes whole numbers, not {given}."
    )
    caps = {int(cap) for cap in given}
    if len(given) == 1:
        caps.update(cap for cap in protocol.max_dets[:-1] if cap < given[0])
    return tuple(sorted(caps))


@cache
def _fields_with_choices(rule: Any) -> list[tuple[Field[Any], tuple[str, ...]]]:
    return [
        (field, get_args(each))
        for field in fields(rule)
        for each in (field.type, *get_args(field.type))
        if get_origin(each) is Literal
    ]


def _check(protocol: Protocol) -> None:
    ranges = [each for band in protocol.bands for each in (*band.where, *band.detections)]
    values: list[Any] = [protocol, protocol.integration, *protocol.figures, *protocol.bands, *ranges]
    for value in values:
        for field, choices in _fields_with_choices(value.__class__):
            if (given := getattr(value, field.name)) not in (*choices, field.default):
                _require(False, f"{field.name} can't be {given!r}. Choose from {', '.join(choices)}.")
    thresholds, caps, levels = protocol.thresholds, list(protocol.max_dets), list(protocol.integration.levels)
    highest = FARTHEST_THRESHOLD if protocol.shape.is_distance else 1
    _require(
        not (protocol.shape.is_cuboid and protocol.small_object_margin),
        f"The {protocol.name} rules lower the threshold by a size in pixels, which 3D boxes don't have.",
    )
    _require(
        0 < len(thresholds) <= MOST_THRESHOLDS and all(0 <= value <= highest for value in thresholds),
        f"{option('iou')} takes up to {MOST_THRESHOLDS} thresholds from 0 to {highest:,}, such as 0.5, not "
        f"{list(thresholds)}.",
    )
    _require(
        len(caps) <= MOST_CAPS and caps == sorted(set(caps)) and all(0 < cap < 2**31 for cap in caps),
        f"{option('max_dets')} takes up to {MOST_CAPS} rising counts from 1 to 2147483647, not {caps}.",
    )
    _require(
        0 < len({band.name for band in protocol.bands}) == len(protocol.bands) <= MOST_BANDS
        and all(band.low <= band.high for band in protocol.bands),
        f"{option('size_bands')} takes up to {MOST_BANDS - 1} bands, each from a lower area to a higher one, "
        "and each with a name of its own other than 'all'.",
    )
    _require(
        levels == sorted(levels) and all(0 <= level <= 1 for level in levels),
        f"An integration's {option('levels')} must rise from 0 to 1.",
    )
    _require(
        all(0 < sigma < np.inf for sigma in protocol.sigmas), f"Each of {option('sigmas')} must be above 0."
    )
    _require(
        protocol.box_share >= 0 and (protocol.label_tolerance or 0) >= 0,
        "Neither box_share nor label_tolerance can be negative.",
    )
    _require(
        all(each.attribute in OF_DETECTIONS for band in protocol.bands for each in band.detections),
        f"A band can choose detections by {', '.join(OF_DETECTIONS)}.",
    )
    _check_truth_first(protocol)
    pairings = {band.pairing for band in protocol.bands}
    _require(
        len(thresholds) == 1 or pairings == {"greedy"},
        f"The {protocol.name} rules pair detections and objects by an assignment, which takes one "
        f"threshold. Give {option('iou')} one.",
    )
    _require(
        protocol.shape.is_cuboid or not (protocol.has_road_rules or protocol.error_figures),
        f"The {protocol.name} rules are for 3D boxes. Leave out {option('iou_type')}.",
    )
    _require(
        not protocol.integration.on_lines or (bool(levels) and 0 <= protocol.integration.least_precision < 1),
        "An integration on lines needs levels, and a least precision from 0 to under 1.",
    )
    for figure in protocol.figures:
        _require(
            not figure.is_error or (figure.threshold is not None and bool(levels)),
            "An error is read at one threshold, and at the recall levels of the integration.",
        )
        _require(
            figure.band in (None, *(band.name for band in protocol.bands)),
            f"There is no band {figure.band!r}.",
        )
        _require(
            figure.measure != "jaccard" or "most-overlap" in pairings,
            "The Jaccard index needs a band whose pairing is most-overlap.",
        )
        _require(
            figure.over_classes != "pooled"
            or (
                figure.measure in ("precision", "recall", "f1")
                and (len(thresholds) == 1 or figure.threshold is not None)
            ),
            "Only precision, recall and F1 can be pooled, and only at one threshold.",
        )
    _require(bool(protocol.figures), "A protocol needs at least one figure.")


def _check_truth_first(protocol: Protocol) -> None:
    """Its matcher knows only some of the rules, and some rules mean nothing to any other."""
    own = [protocol.class_thresholds, protocol.integration.at_hits]
    if not protocol.truth_first:
        own += [protocol.neighbours, *(band.iou_type for band in protocol.bands)]
        _require(
            not any(own) and all(figure.measure != "orientation" for figure in protocol.figures),
            "class_thresholds, neighbours, at_hits, a band's iou_type and orientation need truth_first.",
        )
        return
    changed = [
        field.name
        for field in fields(protocol)
        if field.name not in kitti.CHANGEABLE
        and getattr(protocol, field.name) != getattr(kitti.KITTI, field.name)
    ]
    kinds = {band.iou_type or protocol.iou_type for band in protocol.bands}
    _require(not changed, f"With truth_first, these must stay as KITTI has them: {', '.join(changed)}.")
    _require(
        all(own)
        and all(0 <= value <= 1 for _, *values in protocol.class_thresholds for value in values)
        and protocol.iou_type in kitti.OVERLAPS
        and protocol.bands[0].iou_type in (None, protocol.iou_type)
        and kinds <= set(kitti.OVERLAPS)
        and ("bbox" not in kinds or protocol.iou_type == "bbox"),
        "truth_first needs class_thresholds from 0 to 1, an integration at_hits, and bands of bbox, bev or "
        "3d. Those of the protocol's own iou_type come first, and so do any of bbox.",
    )


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message, "bad-option")
