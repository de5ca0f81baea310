"""Spells a protocol as one line."""

from dataclasses import fields
from itertools import pairwise
from math import inf

from apmeter.protocols import PROTOCOLS
from apmeter.protocols.coco import COCO_KEYPOINTS
from apmeter.protocols.kitti import with_overlaps
from apmeter.protocols.rules import INTEGRATIONS, Band, Figure, Integration, Protocol, Range
from apmeter.version import VERSION

UNUSED_BY_TRUTH_FIRST = ("thresholds", "second_choice", "iou_tie", "cap_per", "score_tie")


def signature(protocol: Protocol) -> str:
    """Every rule as `field:value`, from the fields themselves, so that none can be forgotten."""
    usual = _usual(protocol)
    rules = {
        field.name: spell(field.name, getattr(protocol, field.name))
        for field in fields(protocol)
        if field.name not in ("name", "figures", *protocol.idle_rules)
        and (field.default or getattr(protocol, field.name) != field.default)
    }
    for name in UNUSED_BY_TRUTH_FIRST if protocol.truth_first else ():
        del rules[name]
    if protocol.truth_first and protocol.bands == usual.bands:  # Spelled out, they would fill a screen.
        rules["bands"] = ",".join(band.name for band in usual.bands)
    if protocol.figures != usual.figures:  # A benchmark's name stands for its own.
        rules["figures"] = spell("figures", protocol.figures)
    return "|".join([protocol.name, *map(":".join, rules.items()), f"apmeter:{VERSION}"])


def _usual(protocol: Protocol) -> Protocol:
    """What its name stands for, with its kind of shape."""
    if (protocol.name, protocol.iou_type) == ("coco", "keypoints"):
        return COCO_KEYPOINTS
    usual = PROTOCOLS.get(protocol.name, Protocol(""))
    is_one_overlap = usual.truth_first and protocol.bands != usual.bands
    return with_overlaps(usual, [protocol.iou_type]) if is_one_overlap else usual


def spell(name: str, value: object) -> str:
    """One field's value, in short."""
    if name == "thresholds" and isinstance(value, tuple) and len(value) > 3:
        step = (value[-1] - value[0]) / (len(value) - 1)
        if all(abs(high - low - step) < 1e-7 for low, high in pairwise(value)):
            return f"{value[0]:g}:{step:g}:{value[-1]:g}"
    if name in ("class_map", "class_ranges", "neighbours", "class_thresholds") and isinstance(value, tuple):
        return ",".join(f"{key}={'/'.join(spell('', each) for each in rest)}" for key, *rest in value)
    if isinstance(value, tuple):
        return ",".join(spell("", item) for item in value) or "none"
    if isinstance(value, Band):
        return _spell_band(value)
    if isinstance(value, Range):
        return _spell_range(value)
    if isinstance(value, Figure):
        changed = (
            f"{each.name}={getattr(value, each.name)}"
            for each in fields(value)[1:]
            if getattr(value, each.name) != each.default
        )
        return f"{value.name}({';'.join(changed)})".removesuffix("()")
    if isinstance(value, Integration):
        return _spell_integration(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _spell_band(band: Band) -> str:
    areas = "" if (band.low, band.high) == (-inf, inf) else f"={band.low:g}:{band.high:g}"
    rules = [*map(_spell_range, band.where), *(f"detection {_spell_range(each)}" for each in band.detections)]
    rules += [band.pairing] * (band.pairing != "greedy")
    rules += [band.iou_type] if band.iou_type else []
    return f"{band.name}{areas}({';'.join(rules)})".removesuffix("()")


def _spell_range(limits: Range) -> str:
    if limits.low == limits.high:
        return f"{limits.attribute}={limits.low:g}"
    low = f"{limits.low:g}<{'=' * (limits.ends[0] == '[')}" * (limits.low > -inf)
    high = f"<{'=' * (limits.ends[1] == ']')}{limits.high:g}" * (limits.high < inf)
    return low + limits.attribute + high


def _spell_integration(rule: Integration) -> str:
    if rule in INTEGRATIONS:
        return rule.name
    if rule.raw or rule.score_cuts:
        return f"{rule.name}({'raw' if rule.raw else f'{rule.score_cuts} cuts'})"
    levels = spell("thresholds", rule.levels)
    if rule.on_lines:
        return f"{rule.name}({levels};on-lines;above={rule.least_precision:g})"
    if rule.at_hits:
        return f"{rule.name}({levels};at-hits)"
    side = "after-step" if rule.after_step else "before-step"
    return f"{rule.name}({levels};{side};tail={rule.tail};{rule.average};epsilon={rule.epsilon:g})"
