"""KITTI's object benchmark, as its devkit of October 2019 scores it."""

from collections.abc import Sequence
from dataclasses import replace

from apmeter.base.attribute_names import OCCLUSION, TRUNCATION
from apmeter.base.phrases import examples
from apmeter.errors import InputError
from apmeter.options import RuleOptions
from apmeter.protocols.rules import ELEVEN_CUTS, FORTY_CUTS, Band, Figure, IouType, Protocol, Range
from apmeter.spelling import option

OVERLAPS: tuple[IouType, ...] = ("bbox", "bev", "3d")
LEVELS = {"easy": (40, 0, 0.15), "moderate": (25, 1, 0.3), "hard": (25, 2, 0.5)}
"""The height in pixels that an object must exceed, and the most occlusion and truncation that it may have."""
RANKED_BY = "moderate"
LOOSE = {"Car": 0.5, "Pedestrian": 0.25, "Cyclist": 0.25}
"""For bird's-eye and 3D overlap, as OpenPCDet and mmdetection3d report them beside the official ones."""
UNUSED_OPTIONS = ("max_dets", "size_bands", "min_area", "height_range", "visibility_range", "class_agnostic")
CHANGEABLE = (
    *("name", "iou_type", "pixel", "strict_threshold", "bands", "integration", "figures"),
    *("class_thresholds", "neighbours", "every_class", "class_map", "dropped_classes"),
)
"""The fields that a protocol of the user's own may change. The matcher takes no account of the others."""


def _level(kind: IouType, level: str) -> Band:
    height, occlusion, truncation = LEVELS[level]
    limits = Range(OCCLUSION, high=occlusion), Range(TRUNCATION, high=truncation)
    return Band(
        f"{kind}_{level}",
        where=(Range("height", height, ends="(]"), *limits),
        detections=(Range("height", height),),
        iou_type=kind,
    )


def with_overlaps(protocol: Protocol, kinds: Sequence[IouType]) -> Protocol:
    levels = sorted(LEVELS, key=RANKED_BY.__ne__)
    figures = []
    for kind in kinds:
        figures += [Figure(f"{kind}_{level}", band=f"{kind}_{level}") for level in levels]
        if kind == "bbox":
            figures += [Figure(f"aos_{level}", "orientation", band=f"{kind}_{level}") for level in levels]
    bands = tuple(_level(kind, level) for kind in kinds for level in levels)
    return replace(protocol, iou_type=kinds[0], bands=bands, figures=tuple(figures))


KITTI = with_overlaps(
    Protocol(
        name="kitti",
        strict_threshold=True,
        class_thresholds=(("Car", 0.7, 0.7), ("Pedestrian", 0.5, 0.5), ("Cyclist", 0.5, 0.5)),
        neighbours=(("Van", "Car"), ("Person_sitting", "Pedestrian")),
        truth_first=True,
        ignored_last=False,
        crowd="ignored",
        difficult="ignored",
        integration=FORTY_CUTS,
    ),
    OVERLAPS,
)
KITTI_R11 = replace(KITTI, name="kitti-r11", integration=ELEVEN_CUTS)


def with_options(protocol: Protocol, iou_type: str | None, options: RuleOptions) -> Protocol:
    """What the options mean where classes have thresholds of their own. `protocol` has the others already."""

    def refuse_if(is_bad: object, fault: str) -> None:
        if is_bad:
            raise InputError(f"The {protocol.name} rules {fault}.", "bad-option")

    for name in UNUSED_OPTIONS:
        is_given = options.get(name) is not None and options.get(name) is not False
        refuse_if(is_given, f"have levels and classes of their own, and no cap. Leave out {option(name)}")
    if iou_type:
        refuse_if(iou_type not in OVERLAPS, f"take {option('iou_type')} {', '.join(OVERLAPS)}")
        protocol = with_overlaps(protocol, [kind for kind in OVERLAPS if kind == iou_type])
    rows = protocol.class_thresholds
    if options.get("iou") is not None:
        refuse_if(options.get("loose"), f"take either {option('iou')} or {option('loose')}")
        refuse_if(len(protocol.thresholds) != 1, f"take one {option('iou')}, which is then every class's")
        rows = tuple((name, protocol.thresholds[0], protocol.thresholds[0]) for name, *_ in rows)
    if options.get("loose"):
        refuse_if(iou_type == "bbox", f"are looser only for 3D boxes. Leave out {option('loose')}")
        rows = tuple((name, flat, LOOSE.get(name, solid)) for name, flat, solid in rows)
    if chosen := {name.casefold() for name in protocol.only_classes}:
        # The other classes' rows stay: they are neighbours, regions and rivals.
        names = [name for name, *_ in rows]
        refuse_if(
            chosen - set(map(str.casefold, names)),
            f"score only {examples(names)}. See {option('only_classes')}",
        )
        rows = tuple(row for row in rows if row[0].casefold() in chosen)
        protocol = replace(protocol, only_classes=(), every_class=True)
    return replace(protocol, class_thresholds=rows, thresholds=KITTI.thresholds)
