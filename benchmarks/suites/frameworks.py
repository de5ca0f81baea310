"""Each framework's objects as they come, against the lines that would convert them by hand."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import Case, Tool
from benchmarks.job import Figures, Job
from benchmarks.loops import per_image_dicts, predicted, read_batches, target
from benchmarks.suites.standard import COCO

Item = dict[str, Any]
Convert = Callable[[Any], Any]


def corners(item: Item) -> Any:
    boxes = item["boxes"]
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def loop(job: Job, make: Convert, by_hand: Convert | None = None) -> Figures:
    """`make` gives an image's predictions as the framework would."""
    from apmeter import Evaluator

    batches = [(list(map(make, found)), targets) for found, targets in per_image_dicts(job)]
    evaluator = Evaluator(truth_box_format="xywh", threads=job.threads)
    with job.timed():
        for found, targets in batches:
            evaluator.update(list(map(by_hand, found)) if by_hand else found, targets)
        return list(evaluator.compute().metrics.values())


def results(job: Job, by_hand: Convert | None = None) -> Figures:
    import torch
    from ultralytics.engine.results import Results

    picture, names = np.zeros((480, 640, 3), np.uint8), {number: f"class {number}" for number in range(91)}

    def make(item: Item) -> Any:
        rows = np.column_stack([corners(item), item["scores"], item["labels"]])
        return Results(picture, "image0.jpg", names, torch.tensor(rows, dtype=torch.float32))

    return loop(job, make, by_hand)


def results_by_hand(job: Job) -> Figures:
    return results(job, lambda r: {"boxes": r.boxes.xyxy, "scores": r.boxes.conf, "labels": r.boxes.cls})


def detections(job: Job, by_hand: Convert | None = None) -> Figures:
    """With names on both sides, so that they decide the classes."""
    from supervision import Detections

    from apmeter import Evaluator

    def make(item: Item) -> Any:
        data = {key: item[key] for key in ("iscrowd", "area") if key in item}
        data["class_name"] = np.array([f"class {label}" for label in item["labels"]], str)
        return Detections(corners(item), None, item.get("scores"), item["labels"], data=data)

    batches = [[list(map(make, side)) for side in batch] for batch in per_image_dicts(job)]
    evaluator = Evaluator(threads=job.threads)
    with job.timed():
        for batch in batches:
            evaluator.update(*([list(map(by_hand, side)) for side in batch] if by_hand else batch))
        return list(evaluator.compute().metrics.values())


def detections_by_hand(job: Job) -> Figures:
    return detections(
        job, lambda d: {"boxes": d.xyxy, "scores": d.confidence, "labels": d["class_name"], **d.data}
    )


def bounding_boxes(job: Job, by_hand: Convert | None = None) -> Figures:
    from torchvision.tv_tensors import BoundingBoxes

    def make(item: Item) -> Item:
        return item | {"boxes": BoundingBoxes(item["boxes"], format="XYWH", canvas_size=(480, 640))}

    return loop(job, make, by_hand)


def bounding_boxes_by_hand(job: Job) -> Figures:
    from torchvision.ops import box_convert

    return bounding_boxes(job, lambda item: item | {"boxes": box_convert(item["boxes"], "xywh", "xyxy")})


def whole(job: Job, truth: Any, by_hand: Convert | None = None) -> Figures:
    """Predictions in the order of the images' ids, against a data set."""
    import apmeter

    images = sorted(
        (image for batch in read_batches(job)[1] for image in batch), key=lambda image: image.record["id"]
    )
    found = [predicted(image) | {"image_id": image.record["id"]} for image in images]
    with job.timed():
        result = apmeter.evaluate(
            by_hand(truth) if by_hand else truth, found, box_format="xywh", threads=job.threads
        )
        return list(result.metrics.values())


def coco_detection(job: Job, by_hand: Convert | None = None) -> Figures:
    from torchvision.datasets import CocoDetection

    return whole(job, CocoDetection(Path(job.truth).parent, job.truth), by_hand)


def coco_detection_by_hand(job: Job) -> Figures:
    return coco_detection(job, lambda dataset: dataset.coco.dataset)


def data_set(job: Job, by_hand: Convert | None = None) -> Figures:
    from datasets import Dataset

    rows = [target(image) for batch in read_batches(job)[1] for image in batch]
    ids = [row.pop("image_id") for row in rows]
    objects = [{key: column.tolist() for key, column in row.items()} for row in rows]
    return whole(job, Dataset.from_dict({"image_id": ids, "objects": objects}), by_hand)


def data_set_by_hand(job: Job) -> Figures:
    return data_set(
        job, lambda rows: [{"image_id": row["image_id"], **row["objects"]} for row in rows.to_list()]
    )


def case(name: str, about: str, adapter: Callable[[Job], Figures], by_hand: Callable[[Job], Figures]) -> Case:
    return Case(
        name,
        f"the coco workload {about}",
        COCO.workload,
        (Tool("apmeter", adapter, "ours"), Tool("by-hand", by_hand)),
    )


CASES = [
    case("results", "in batches of Ultralytics' Results", results, results_by_hand),
    case("detections", "in batches of supervision's Detections", detections, detections_by_hand),
    case(
        "bounding-boxes",
        "in batches with torchvision's BoundingBoxes",
        bounding_boxes,
        bounding_boxes_by_hand,
    ),
    case(
        "coco-detection",
        "with torchvision's CocoDetection as the truth",
        coco_detection,
        coco_detection_by_hand,
    ),
    case("hf-dataset", "with a Hugging Face Dataset as the truth", data_set, data_set_by_hand),
]
