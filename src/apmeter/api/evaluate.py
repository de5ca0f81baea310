"""The front door for whole data sets."""

from typing import Any, Unpack

from apmeter.options import Options, refuse_unknown_options
from apmeter.pipeline import Pipeline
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
        iou_type: "bbox", "segm", "boundary", "keypoints", "obb", "bev", "3d" or "distance". By default
            the protocol's own, or "obb" if both sides hold only oriented boxes.
        client: A Dask `Client`, or its scheduler's address, whose workers then do the work.
        **options: The command line's options, with underscores: `iou=0.5`, `class_offset=-1`.

    Raises:
        InputError: The input can't be scored. The message names the file, the record and the remedy.

    Examples:
        >>> truth = {"annotations": [{"image_id": 1, "category_id": "cat", "bbox": [0, 0, 10, 10]}]}
        >>> found = [{"image_id": 1, "category_id": "cat", "bbox": [0, 0, 10, 8], "score": 0.9}]
        >>> evaluate(truth, found, protocol="voc12").map
        1.0
    """
    pipeline = pipeline_for(truth, protocol, iou_type, options)
    if client is not None:
        from apmeter.shards.dask_runner import on_cluster

        return Result.of(on_cluster(client, pipeline, predictions))
    sources = pipeline.locate(predictions)
    if any(source and len(source.parts) > 1 for source in sources):
        from apmeter.shards.driver import on_this_machine

        return Result.of(on_this_machine(pipeline, sources[1]))
    return Result.of(pipeline.score(pipeline.scene(sources[1])))


def pipeline_for(
    truth: Any, protocol: str | Protocol | None, iou_type: str | None, options: Options
) -> Pipeline:
    refuse_unknown_options(options)
    rules = choose_protocol(protocol or "coco", iou_type, options)
    may_turn = iou_type is None and rules.shape.is_box and not isinstance(protocol, Protocol)
    return Pipeline(truth, rules, options, is_default=protocol is None, may_turn=may_turn)
