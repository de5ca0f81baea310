"""The pycocotools layer: its usual sequence, frameworks' calls, and the mask functions."""

import json
import pickle
from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.cases import Case, Tool
from benchmarks.job import Figures, Job
from benchmarks.suites import standard
from benchmarks.tools import PYCOCOTOOLS, RUST_PEERS

LAYER, REFERENCE = "apmeter.pycocotools", "pycocotools"
MASK_FUNCTIONS = ("encode", "decode", "area", "toBbox", "merge", "iou", "iou-boxes", "frPyObjects")
MASK_IMAGES = 300
TORCHMETRICS_IMAGES = 1000


def _classes(package: str) -> tuple[Any, Any]:
    return import_module(f"{package}.coco").COCO, import_module(f"{package}.cocoeval").COCOeval


def _load(path: str) -> Any:
    return json.loads(Path(path).read_bytes())


def usual_sequence(job: Job) -> Figures:
    COCO, COCOeval = _classes(LAYER)
    truth, results = (
        _load(path) if job.options.get("in_memory") else path for path in (job.truth, job.predictions)
    )
    with job.timed():
        dataset = COCO(truth)
        evaluation = COCOeval(dataset, dataset.loadRes(results), job.iou_type)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return list(evaluation.stats)


def _batch_and_merge(package: str, job: Job) -> Figures:
    """The calls of torchvision's reference evaluator, with the pickling that gathers several processes."""
    import numpy as np

    COCO, COCOeval = _classes(package)
    dataset, of_image = COCO(job.truth), defaultdict(list)
    image_ids, size = sorted(dataset.imgs), job.options["batch"]
    for result in _load(job.predictions):
        of_image[result["image_id"]].append(result)
    with job.timed():
        evaluation, batches = COCOeval(deepcopy(dataset), iouType=job.iou_type), []
        for start in range(0, len(image_ids), size):
            batch = image_ids[start : start + size]
            results = [result for image in batch for result in of_image[image]]
            evaluation.cocoDt = COCO.loadRes(evaluation.cocoGt, results) if results else COCO()
            evaluation.params.imgIds = batch
            evaluation.evaluate()
            batches.append(
                np.asarray(evaluation.evalImgs).reshape(-1, len(evaluation.params.areaRng), len(batch))
            )
        gathered = pickle.loads(pickle.dumps(np.concatenate(batches, 2)))
        evaluation.evalImgs, evaluation.params.imgIds = list(gathered.flatten()), image_ids
        evaluation._paramsEval = deepcopy(evaluation.params)
        evaluation.accumulate()
        evaluation.summarize()
    return list(evaluation.stats)


def _mask_calls(package: str, job: Job) -> Figures:
    """One function, called as a training loop would on each of some images. The figure sums its results."""
    import numpy as np

    mask, truth = import_module(f"{package}.mask"), _load(job.truth)
    size_of = {image["id"]: (image["height"], image["width"]) for image in truth["images"][:MASK_IMAGES]}
    objects, of_image = [], defaultdict(list)
    for record in truth["annotations"]:
        if record["image_id"] in size_of and not record["iscrowd"]:
            objects.append((record["segmentation"], *size_of[record["image_id"]]))
            of_image[record["image_id"]].append(mask.merge(mask.frPyObjects(*objects[-1])))
    groups = list(of_image.values())
    rles, name = [(rle,) for group in groups for rle in group], job.options["function"]
    calls = {
        "encode": lambda: [(mask.decode(group[0]),) for group in groups],
        "merge": lambda: [(group,) for group in groups],
        "iou": lambda: [(group, group, [0] * len(group)) for group in groups],
        "iou-boxes": lambda: [(*[mask.toBbox(group).tolist()] * 2, [0] * len(group)) for group in groups],
        "frPyObjects": lambda: objects,
    }.get(name, lambda: rles)()
    function = getattr(mask, name.removesuffix("-boxes"))
    with job.timed():
        for arguments in calls * 5:
            function(*arguments)
    outputs = (function(*arguments) for arguments in calls)
    return [sum(float(np.sum(mask.area(one) if isinstance(one, dict | list) else one)) for one in outputs)]


def yolox(job: Job) -> Figures:
    """The calls of YOLOX's evaluator, which must be installed. Detectron2 has the same C++ extension."""
    COCO, COCOeval = import_module("pycocotools.coco").COCO, import_module("yolox.layers").COCOeval_opt
    dataset = COCO(job.truth)
    dataset.getAnnIds(imgIds=dataset.getImgIds())  # its data set has read the annotations by now
    COCOeval(dataset, None, "bbox")  # builds the extension on first use
    with job.timed():
        evaluation = COCOeval(dataset, dataset.loadRes(job.predictions), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        evaluation.eval["precision"]  # for its table by class
    return list(evaluation.stats)


def torchmetrics(job: Job) -> Figures:
    """The real metric's `compute`, on the faster-coco-eval backend."""
    import torch
    from torchmetrics.detection import MeanAveragePrecision

    truth = _load(job.truth)
    image_ids = [image["id"] for image in truth["images"][:TORCHMETRICS_IMAGES]]

    def tensors(records: list[Any], **keys: str) -> list[dict[str, Any]]:
        of_image = defaultdict(list)
        for record in records:
            of_image[record["image_id"]].append(record)
        return [
            {name: torch.tensor([record[key] for record in of_image[image]]) for name, key in keys.items()}
            for image in image_ids
        ]

    metric = MeanAveragePrecision("xywh", backend="faster_coco_eval", class_metrics=job.options["by_class"])
    metric.update(
        tensors(_load(job.predictions), boxes="bbox", labels="category_id", scores="score"),
        tensors(truth["annotations"], boxes="bbox", labels="category_id", iscrowd="iscrowd"),
    )
    import_module("faster_coco_eval")
    with job.timed():
        figures = metric.compute()
    return [float(figure) for figure in list(figures.values())[:12]]


def patched_yolox(job: Job) -> Figures:
    with import_module("apmeter").patch_pycocotools():
        return yolox(job)


def patched_torchmetrics(job: Job) -> Figures:
    with import_module("apmeter").patch_pycocotools():
        return torchmetrics(job)


def our_batches(job: Job) -> Figures:
    return _batch_and_merge(LAYER, job)


def reference_batches(job: Job) -> Figures:
    return _batch_and_merge(REFERENCE, job)


def our_masks(job: Job) -> Figures:
    return _mask_calls(LAYER, job)


def reference_masks(job: Job) -> Figures:
    return _mask_calls(REFERENCE, job)


SEQUENCE_TOOLS = (Tool("apmeter", usual_sequence, "ours"), *RUST_PEERS, PYCOCOTOOLS)
BATCH_TOOLS = (Tool("apmeter", our_batches, "ours"), Tool("pycocotools.cocoeval", reference_batches))
MASK_TOOLS = (Tool("apmeter", our_masks, "ours"), Tool("pycocotools.mask", reference_masks))
YOLOX_TOOLS = (
    Tool("apmeter-yolox", patched_yolox, "ours", on_request=True),
    Tool("yolox", yolox, on_request=True),
)
TORCHMETRICS_TOOLS = (Tool("apmeter", patched_torchmetrics, "ours"), Tool("torchmetrics", torchmetrics))

CASES = [
    *(
        replace(case, name=f"api-{case.name}", about=f"{case.name}, through COCOeval", tools=SEQUENCE_TOOLS)
        for case in standard.CASES
        if case.name in ("small", "coco", "dense", "masks", "keypoints")
    ),
    Case(
        "api-dicts",
        "coco, as dicts, through COCOeval",
        standard.COCO.workload,
        SEQUENCE_TOOLS,
        {"in_memory": True},
    ),
    *(
        Case(
            f"api-batches-{size}",
            f"coco, as torchvision evaluates and merges batches of {size}",
            standard.COCO.workload,
            BATCH_TOOLS,
            {"batch": size},
        )
        for size in (16, 1)
    ),
    Case("api-yolox", "coco, through YOLOX's COCOeval_opt", standard.COCO.workload, YOLOX_TOOLS),
    *(
        Case(
            f"api-torchmetrics{suffix}",
            f"{TORCHMETRICS_IMAGES:,} images of coco, through torchmetrics on faster-coco-eval's names",
            standard.COCO.workload,
            TORCHMETRICS_TOOLS,
            {"by_class": bool(suffix)},
        )
        for suffix in ("", "-classes")
    ),
    *(
        Case(
            f"mask-{name}",
            f"mask.{name} on the objects of {MASK_IMAGES} images",
            standard.COCO.workload,
            MASK_TOOLS,
            {"function": name},
        )
        for name in MASK_FUNCTIONS
    ),
]
