"""What the layer warns of: where pycocotools would give another figure, and input that looks misread."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from apmeter.analysis.checks import misreadings
from apmeter.data.wording import examples
from apmeter.errors import Notice
from apmeter.formats.coco import annotation_id_notices
from apmeter.pycocotools.batch import Batch
from apmeter.pycocotools.coco import untouched_source
from apmeter.pycocotools.params import keys_of
from apmeter.pycocotools.results import Results
from apmeter.pycocotools.scenes import Inputs
from apmeter.pycocotools.sides import Record


def emptiness_notices(results: Any) -> Iterator[Notice]:
    source = untouched_source(results)
    if not (source.first if isinstance(source, Results) else any(getattr(results, "imgToAnns", {}).values())):
        yield Notice(
            "no-predictions",
            "cocoDt has no detections, so AP is 0. If you filled its dataset yourself, call createIndex().",
        )


def id_notices(truth: Iterable[Record]) -> list[Notice]:
    ids = (record.get("id") for record in truth)
    return annotation_id_notices(
        "cocoGt", np.array([key for key in ids if isinstance(key, int | float)], float)
    )


def input_notices(inputs: Inputs, batch: Batch) -> Iterator[Notice]:
    scene, listed = batch.scene, set(keys_of(batch.cocoGt.getCatIds()))
    if not listed <= set(scene.classes.ids):
        return  # with categories left out, a wrong numbering can't be told from a weak model
    listed.update(scene.classes.ids)
    if unknown := [key for key in inputs.results.objects.classes.ids if key not in listed]:
        message = f"cocoDt has categories that cocoGt lacks ({examples(unknown, 10)}). They are left out."
        yield Notice("unknown-classes", message)
        scene, _, _ = inputs.join(list(scene.images.ids), [*scene.classes.ids, *unknown])
    yield from misreadings(scene, batch.table.protocol, "pycocotools")
