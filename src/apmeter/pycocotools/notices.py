"""What the layer warns of: where pycocotools would give another figure, and input that looks misread."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from apmeter.base.phrases import examples
from apmeter.checks.misreading.report import misreadings
from apmeter.data.columns import Scene
from apmeter.errors import InputError, Notice
from apmeter.formats.coco.reader import annotation_id_notices
from apmeter.pycocotools.loading.columns import Record
from apmeter.pycocotools.loading.dicts import untouched_source
from apmeter.pycocotools.loading.results import Results
from apmeter.pycocotools.params import Params, keys_of, protocol_of
from apmeter.pycocotools.scoring.scenes import Inputs, category_ids, check, read_inputs


def emptiness_notices(results: Any) -> Iterator[Notice]:
    source = untouched_source(results)
    if not (source.first if isinstance(source, Results) else any(getattr(results, "imgToAnns", {}).values())):
        yield Notice(
            "no-predictions",
            "cocoDt has no detections, so AP is 0. If you filled its dataset yourself, call createIndex().",
        )


def id_notices(name: str, groups: Mapping[Any, list[Record]]) -> list[Notice]:
    ids = (record.get("id") for records in groups.values() for record in records)
    return annotation_id_notices(name, np.array([key for key in ids if isinstance(key, int | float)], float))


def input_notices(
    truth: Any, results: Any, params: Params, inputs: Inputs | None = None, scene: Scene | None = None
) -> Iterator[Notice]:
    """Pass the inputs and their scene if they are read already."""
    categories = list(dict.fromkeys(keys_of(category_ids(params, truth))))
    if not params.useCats or not set(keys_of(truth.getCatIds())) <= set(categories):
        return  # with categories left out, a wrong numbering can't be told from a weak model
    with suppress(InputError):  # a subclass may score what the engine can't read
        protocol = protocol_of(params)
        inputs = inputs or read_inputs(truth, results, params, protocol)
        listed = set(categories)
        if unknown := [key for key in inputs.results.objects.classes.ids if key not in listed]:
            message = f"cocoDt has categories that cocoGt lacks ({examples(unknown, 10)}). They are left out."
            yield Notice("unknown-classes", message)
        if unknown or scene is None:
            scene, _, _ = inputs.join(keys_of(params.imgIds), categories + unknown)
            check(scene, protocol.iou_type)
        yield from misreadings(scene, protocol, "pycocotools")
