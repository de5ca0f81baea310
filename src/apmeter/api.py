"""The front door for whole data sets."""

from collections.abc import Mapping
from typing import Any, Unpack

from apmeter.data.columns import Scene
from apmeter.formats.load import load_scene
from apmeter.options import Options
from apmeter.parallel import thread_count
from apmeter.protocols.choose import choose_protocol
from apmeter.protocols.rules import Protocol
from apmeter.result import Result


def evaluate(
    truth: Any,
    predictions: Any,
    protocol: str | Protocol = "coco",
    iou_type: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Score a detector's predictions against the truth.

    Args:
        truth: A file or folder in any supported format, or data in memory.
        predictions: Likewise, with a score for each object.
        protocol: A benchmark's name, or a `Protocol` of your own.
        iou_type: "bbox", "segm", "keypoints" or "obb". By default the protocol's own, usually boxes.
        **options: The command line's options, with underscores: `iou=0.5`, `class_offset=-1`.

    Raises:
        InputError: The input can't be scored. The message names the file, the record and the remedy.

    Example:
        >>> truth = {"annotations": [{"image_id": 1, "category_id": "cat", "bbox": [0, 0, 10, 10]}]}
        >>> found = [{"image_id": 1, "category_id": "cat", "bbox": [0, 0, 10, 8], "score": 0.9}]
        >>> evaluate(truth, found, protocol="voc12").map
        1.0
    """
    refuse_unknown_options(options)
    rules = choose_protocol(protocol, iou_type, options)
    threads = thread_count(options.get("threads"))
    return score(load_scene(truth, predictions, rules.iou_type, options, threads), rules, options)


def score(scene: Scene, protocol: Protocol, options: Options) -> Result:
    """Score a scene that is already read."""
    return Result.of_scene(scene, protocol, thread_count(options.get("threads")))


def refuse_unknown_options(options: Mapping[str, object], known: type = Options) -> None:
    for name in options.keys() - known.__annotations__.keys():
        from difflib import get_close_matches

        near = get_close_matches(name, known.__annotations__, 1)
        raise TypeError(f"There is no option {name!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
