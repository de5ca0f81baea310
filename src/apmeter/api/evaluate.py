"""The front door for whole data sets."""

from dataclasses import replace
from typing import Any, Unpack

from apmeter.base.parallel import thread_count
from apmeter.checks.misreading.report import join_checked
from apmeter.checks.notices import review
from apmeter.data.columns import Scene
from apmeter.formats.coco import reader as coco  # noqa: F401  The usual format is ready before the first call.
from apmeter.formats.locate.source import Shards, as_shards
from apmeter.options import Options, refuse_unknown_options
from apmeter.pipeline import load_join, load_sides
from apmeter.protocols.choose import choose_protocol
from apmeter.protocols.rules import Protocol
from apmeter.result import Result


def evaluate(
    truth: Any,
    predictions: Any,
    protocol: str | Protocol | None = None,
    iou_type: str | None = None,
    *,
    client: Any = None,
    **options: Unpack[Options],
) -> Result:
    """Score a detector's predictions against the truth.

    Args:
        truth: A file or folder in any supported format, or data in memory.
        predictions: Likewise, with a score for each object. A list of paths, a pattern or a folder of
            shards is read as one set.
        protocol: A benchmark's name, or a `Protocol` of your own. By default "coco".
        iou_type: "bbox", "segm", "keypoints" or "obb". By default the protocol's own, usually boxes.
        client: A Dask `Client`, or its scheduler's address, whose workers then do the work.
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
    rules = choose_protocol(protocol or "coco", iou_type, options)
    truth, predictions = as_shards(truth, "truth", options), as_shards(predictions, "predictions", options)
    if client is not None or isinstance(truth, Shards) or isinstance(predictions, Shards):
        from apmeter.shards.driver import evaluate_shards

        return evaluate_shards(truth, predictions, rules, options, client)
    return score(read_scene(truth, predictions, rules, options), rules, options, is_default=protocol is None)


def read_scene(truth: Any, predictions: Any, protocol: Protocol, options: Options) -> Scene:
    """Read and join both sides, and refuse them if another reading of them matches far better."""
    threads = thread_count(options.get("threads"))
    truth, predictions = load_sides(truth, predictions, protocol.iou_type, options, threads)
    return join_checked(load_join(truth, options), predictions, protocol)


def score(scene: Scene, protocol: Protocol, options: Options, *, is_default: bool = False) -> Result:
    """Score a scene that is already read. `is_default` says that the user named no protocol."""
    result = Result.of_scene(scene, protocol, thread_count(options.get("threads")))
    notices = review(result.matches, result.scene, default_protocol=is_default)
    return replace(result, notices=(*result.notices, *notices))
