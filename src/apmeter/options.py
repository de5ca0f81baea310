"""Every option, declared once. The command line spells the same names with dashes."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, TypeAlias, TypedDict

PathLike: TypeAlias = str | os.PathLike[str]

Size: TypeAlias = float | Sequence[float] | None
"""One number, or a width and a height."""

ColumnChoice: TypeAlias = str | Mapping[str, str] | Sequence[str] | None
"""A column's name for each role, or the roles of a row's fields in order; or either as one text."""

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")
COORDINATES = ("pixels", "normalised")
CLASS_ORDERS = ("contiguous", "alphabetical", "listed", "none")
IMAGE_ORDERS = ("listed", "id", "name")
UNPREDICTED_IMAGES = ("skip", "missed")
FRAMES = ("scale", "letterbox", "longest_side", "zoom")
UNKNOWN_IMAGES = ("skip", "empty")
JOIN_KEYS = ("id", "name")
IMAGE_JOIN_KEYS = (*JOIN_KEYS, "core")
EVERY_CLASS_VERIFIED, NO_HIERARCHY = "all", "none"
"""What --image-labels and --hierarchy take in place of a file, to turn off the rule that needs it."""


class Option(NamedTuple):
    """How an option looks on the command line. One without a `value` is a switch."""

    value: str | None
    help: str
    parse: Callable[[str], Any] = str
    choices: Sequence[str] | None = None


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.replace(",", " ").split()]


def counts(text: str) -> list[int]:
    return [] if text.lower() == "none" else [int(part) for part in text.replace(",", " ").split()]


def thresholds(text: str) -> list[float]:
    if ":" not in text:
        return numbers(text)
    first, step, last = map(float, text.split(":"))
    if not (0 <= first <= last <= 1 and step >= 0.001):
        raise ValueError(text)
    import numpy as np

    steps = int((last - first) / step + 1e-9)
    return [float(value) for value in np.linspace(first, round(first + steps * step, 12), steps + 1)]


def size(text: str) -> float | tuple[float, ...]:
    return tuple(map(float, text.lower().split("x"))) if "x" in text.lower() else float(text)


def class_list(text: str) -> Any:
    """A file, or the names themselves as JSON."""
    import json

    return json.loads(text) if text.startswith(("[", "{")) and not os.path.exists(text) else text


def limits(text: str) -> tuple[float, float]:
    low, high = text.split(":")
    return float(low or 0), float(high or "inf")


def names(text: str) -> list[str]:
    """Separated by commas, or as JSON."""
    import json

    return json.loads(text) if text.startswith("[") else [name.strip() for name in text.split(",")]


def renaming(text: str) -> dict[str, str]:
    """As old=new,old=new, or as JSON."""
    import json

    if text.startswith("{"):
        return dict(json.loads(text))
    pairs = [part.split("=") for part in text.split(",")]
    renamed = {old.strip(): new.strip() for old, new in pairs}
    if len(renamed) < len(pairs):
        raise ValueError(text)
    return renamed


def bands(text: str) -> dict[str, tuple[float, float]]:
    named = (part.split("=") for part in text.split(","))
    return {name.strip(): limits(edges) for name, edges in named}


class RuleOptions(TypedDict, total=False):
    """Changes to a protocol's rules."""

    iou: Annotated[
        float | Sequence[float] | None,
        Option("T", "replace the IoU thresholds: 0.5, or 0.5,0.75, or 0.5:0.05:0.95", thresholds),
    ]
    loose: Annotated[bool, Option(None, "KITTI's looser bird's-eye and 3D thresholds: 0.5, 0.25, 0.25")]
    max_dets: Annotated[
        int | Sequence[int] | None,
        Option("N", "replace the largest cap on detections (300), or all caps (1,10,300; none)", counts),
    ]
    size_bands: Annotated[
        Mapping[str, tuple[float, float]] | None,
        Option("BANDS", "replace the size bands, by area in pixels: tiny=0:256,rest=256:", bands),
    ]
    min_area: Annotated[
        float | None, Option("N", "leave objects under so many square pixels out of the headline", float)
    ]
    height_range: Annotated[
        tuple[float, float] | None,
        Option("LOW:HIGH", "score the objects of these heights: 50:, 50:75", limits),
    ]
    visibility_range: Annotated[
        tuple[float, float] | None,
        Option("LOW:HIGH", "and with this visible share, by vis_ratio: 0:0.65", limits),
    ]
    class_map: Annotated[
        Mapping[Any, Any] | None,
        Option("OLD=NEW,...", "rename or merge classes on both sides: car=vehicle,bus=vehicle", renaming),
    ]
    only_classes: Annotated[
        Sequence[str | int] | None, Option("NAME,...", "score these classes alone, by their new names", names)
    ]
    class_agnostic: Annotated[bool, Option(None, "score every object as one class")]
    sigmas: Annotated[
        Sequence[float] | None,
        Option("S,S,...", "one OKS sigma a keypoint, for skeletons other than COCO's 17", numbers),
    ]
    boundary_ratio: Annotated[
        float | None, Option("R", "a boundary's width, as a share of the image's diagonal (0.02)", float)
    ]


class InputOptions(TypedDict, total=False):
    """How to read the two sides and join them."""

    truth_format: Annotated[str | None, Option("NAME", "the truth's format, if the path doesn't tell")]
    pred_format: Annotated[str | None, Option("NAME", "the predictions' format, likewise")]
    box_format: Annotated[
        str | None, Option("LAYOUT", "xyxy, xywh or cxcywh, where a format leaves it open", str, BOX_FORMATS)
    ]
    truth_box_format: Annotated[
        str | None,
        Option("LAYOUT", "the truth's layout, whatever its format says; any order: yxyx, xxyy, lbrt"),
    ]
    pred_box_format: Annotated[str | None, Option("LAYOUT", "the predictions', likewise")]
    cuboid_format: Annotated[
        str | None, Option("WORDS", "3D boxes' order, vertical axis and origin: xyzlwhr,z-up,centre")
    ]
    truth_cuboid_format: Annotated[str | None, Option("WORDS", "the truth's, whatever its format says")]
    pred_cuboid_format: Annotated[str | None, Option("WORDS", "the predictions', likewise")]
    columns: Annotated[
        ColumnChoice,
        Option("ROLES", "which column is which: class=species,score=det.confidence; or roles in order"),
    ]
    truth_columns: Annotated[ColumnChoice, Option("ROLES", "the same for the truth alone")]
    pred_columns: Annotated[ColumnChoice, Option("ROLES", "the predictions', likewise")]
    encoding: Annotated[str | None, Option("NAME", "the text files' encoding, if not UTF-8: cp1252, gbk")]
    truth_coordinates: Annotated[
        str | None,
        Option("UNIT", "the truth's unit, whatever its format says: pixels or normalised", str, COORDINATES),
    ]
    pred_coordinates: Annotated[str | None, Option("UNIT", "the predictions', likewise", str, COORDINATES)]
    pred_scale: Annotated[
        Size, Option("N", "the predicted coordinates run from 0 to N across each image: 1000, 640x384", size)
    ]
    pred_letterbox: Annotated[
        Size, Option("N", "they are in a canvas with the image in its middle: 640, 640x384", size)
    ]
    pred_longest_side: Annotated[
        float | None, Option("N", "they are in the image with its longest side at N", float)
    ]
    pred_zoom: Annotated[Size, Option("F", "they are F times the truth's: 0.5", size)]
    split: Annotated[str | None, Option("NAME", "the part of a data set or table to score: val, test; all")]
    images: Annotated[
        PathLike | Sequence[int | str] | None,
        Option("FILE", "the images to score: a VOC image set, or ImageNet's 'name index' list"),
    ]
    classes: Annotated[
        PathLike | Sequence[str] | None,
        Option("FILE", "class names in index order: one a line, 'index wnid name', meta_det.mat, data.yaml"),
    ]
    truth_classes: Annotated[
        PathLike | Sequence[str] | None, Option("FILE", "the same for the truth alone, over its own names")
    ]
    pred_classes: Annotated[
        PathLike | Sequence[str] | Mapping[int, str] | None,
        Option("FILE", "the predictions', likewise; or the names as JSON", class_list),
    ]
    exclude: Annotated[PathLike | None, Option("FILE", "ImageNet's blacklist of image and class pairs")]
    image_labels: Annotated[
        PathLike | None,
        Option(
            "FILE",
            "Open Images' verified image-level labels; or all, if every class was looked for everywhere",
        ),
    ]
    hierarchy: Annotated[
        PathLike | None,
        Option("FILE", "Open Images' class hierarchy, as JSON; or none, if the classes are flat"),
    ]
    image_sizes: Annotated[
        PathLike | Mapping[str, tuple[float, float]] | None,
        Option("PATH", "an image folder, a name,width,height table, or annotations with sizes"),
    ]
    class_offset: Annotated[int | None, Option("N", "added to the predicted class ids", int)]
    class_order: Annotated[
        str | None,
        Option(
            "ORDER",
            "predicted classes count the truth's from 0: contiguous (by id), alphabetical, listed; none",
            str,
            CLASS_ORDERS,
        ),
    ]
    image_offset: Annotated[int | None, Option("N", "added to the predicted image ids", int)]
    image_order: Annotated[
        str | None,
        Option(
            "ORDER",
            "predicted image ids count the truth's images from 0: as listed, by id or by name",
            str,
            IMAGE_ORDERS,
        ),
    ]
    join_images_by: Annotated[
        str | None,
        Option(
            "KEY", "pair images by id, by name, or by the part of a name that varies", str, IMAGE_JOIN_KEYS
        ),
    ]
    join_classes_by: Annotated[str | None, Option("KEY", "pair classes by id or by name", str, JOIN_KEYS)]
    unknown_images: Annotated[
        str | None,
        Option(
            "WHAT",
            "predicted images that the truth lacks: skip them, or count them as empty",
            str,
            UNKNOWN_IMAGES,
        ),
    ]
    unpredicted_images: Annotated[
        str | None,
        Option(
            "WHAT",
            "images that the predictions lack: skip them, or count their objects as missed",
            str,
            UNPREDICTED_IMAGES,
        ),
    ]
    as_is: Annotated[bool, Option(None, "score the input even if it looks misread, partial or repeated")]


class Options(RuleOptions, InputOptions, total=False):
    """The keyword arguments of `apmeter.evaluate`."""

    threads: Annotated[int | None, Option("N", "threads to use (default: every core available)", int)]
    keep_attributes: Annotated[Sequence[str] | None, None]
    """The truth's fields or columns to keep with its images and objects. It has no flag."""


def refuse_unknown_options(options: Mapping[str, object]) -> None:
    for name in options.keys() - Options.__annotations__.keys():
        from difflib import get_close_matches

        near = get_close_matches(name, Options.__annotations__, 1)
        raise TypeError(f"There is no option {name!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
