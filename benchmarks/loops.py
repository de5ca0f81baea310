"""A validation loop through each streaming evaluator, timed from the first batch to the figures.

Every tool gets its batches ready-made, in the form that it takes fastest.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.job import Figures, Job

BATCH_SIZE = 16
TORCHMETRICS_FIGURES = (
    *("map", "map_50", "map_75", "map_small", "map_medium", "map_large"),
    *("mar_1", "mar_10", "mar_100", "mar_small", "mar_medium", "mar_large"),
)


class Image(NamedTuple):
    record: dict[str, Any]
    annotations: list[dict[str, Any]]
    detections: Any  # rows of image id, x, y, w, h, score, class


def read_batches(job: Job) -> tuple[dict[str, Any], list[list[Image]]]:
    truth = json.loads(Path(job.truth).read_bytes())
    annotations: dict[int, list[dict[str, Any]]] = {image["id"]: [] for image in truth["images"]}
    for annotation in truth["annotations"]:
        annotation.pop("segmentation", None)
        annotations[annotation["image_id"]].append(annotation)
    results = json.loads(Path(job.predictions).read_bytes())
    rows = np.array(
        [[each["image_id"], *each["bbox"], each["score"], each["category_id"]] for each in results]
    )
    rows = rows[rows[:, 0].argsort(kind="stable")]
    ids = np.array(list(annotations))
    starts, stops = (np.searchsorted(rows[:, 0], ids, side) for side in ("left", "right"))
    images = [
        Image(image, annotations[image["id"]], rows[start:stop])
        for image, start, stop in zip(truth["images"], starts, stops, strict=True)
    ]
    return truth, [images[start : start + BATCH_SIZE] for start in range(0, len(images), BATCH_SIZE)]


def predicted(image: Image) -> dict[str, Any]:
    rows = image.detections
    return {"boxes": rows[:, 1:5].copy(), "scores": rows[:, 5].copy(), "labels": rows[:, 6].astype(np.int64)}


def target(image: Image) -> dict[str, Any]:
    def column(key: str, dtype: type) -> Any:
        return np.array([annotation[key] for annotation in image.annotations], dtype)

    return {
        "image_id": image.record["id"],
        "boxes": column("bbox", np.float64).reshape(-1, 4),
        "labels": column("category_id", np.int64),
        "iscrowd": column("iscrowd", np.int64),
        "area": column("area", np.float64),
    }


def per_image_dicts(job: Job, as_tensors: bool = False) -> list[list[list[dict[str, Any]]]]:
    def convert(item: dict[str, Any]) -> dict[str, Any]:
        if not as_tensors:
            return item
        import torch

        return {key: value if key == "image_id" else torch.from_numpy(value) for key, value in item.items()}

    _, batches = read_batches(job)
    return [[[convert(side(image)) for image in batch] for side in (predicted, target)] for batch in batches]


def apmeter(job: Job, as_tensors: bool = False) -> Figures:
    from apmeter import Evaluator

    batches = per_image_dicts(job, as_tensors)
    evaluator = Evaluator(box_format="xywh", threads=job.threads)
    with job.timed():
        for predictions, targets in batches:
            evaluator.update(predictions, targets)
        return list(evaluator.compute().metrics.values())


def apmeter_on_tensors(job: Job) -> Figures:
    return apmeter(job, as_tensors=True)


def hotcoco(job: Job) -> Figures:
    from hotcoco import StreamingEval

    truth, images = read_batches(job)
    batches = [
        (
            [image.record for image in batch],
            [annotation for image in batch for annotation in image.annotations],
            np.concatenate([image.detections for image in batch]),
        )
        for batch in images
    ]
    stream = StreamingEval(truth["categories"], iou_type="bbox")
    with job.timed():
        for batch in batches:
            stream.update(*batch)
        evaluation = stream.finalize()
        evaluation.accumulate()
        evaluation.summarize()
        return list(evaluation.stats)


def vernier(job: Job) -> Figures:
    from vernier.instance import Bbox, Evaluator

    truth, images = read_batches(job)
    batches = [[{"image_id": image.record["id"], **predicted(image)} for image in batch] for batch in images]
    evaluator = Evaluator(iou=Bbox(), parity_mode="strict")
    with evaluator.background(json.dumps(truth).encode(), num_threads=job.threads) as background, job.timed():
        for batch in batches:
            background.submit(batch)
        return list(background.finalize().stats)


def torchmetrics(job: Job) -> Figures:
    from torchmetrics.detection import MeanAveragePrecision

    batches = per_image_dicts(job, as_tensors=True)
    metric = MeanAveragePrecision(box_format="xywh")
    with job.timed():
        for predictions, targets in batches:
            metric.update(predictions, targets)
        figures = metric.compute()
        return [float(figures[name]) for name in TORCHMETRICS_FIGURES]
