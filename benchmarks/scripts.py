"""Each tool's quickest documented way from its inputs to the summary. Imports stay inside the functions."""

import json
import os
from collections.abc import Iterator
from typing import Any

from benchmarks.job import Figures, Job


def apmeter(job: Job) -> Figures:
    from apmeter import evaluate

    truth, predictions, options = _inputs(job)
    with job.timed():
        result = evaluate(truth, predictions, threads=job.threads, **options)
        return list(result.metrics.values())


def apmeter_eval(job: Job) -> list[str]:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in job.options.items()]
    return ["eval", job.truth, job.predictions, *flags, f"--threads={job.threads}", "--json", "-"]


def hotcoco(job: Job) -> Figures:
    from hotcoco import COCO, COCOeval

    truth, predictions, _ = _inputs(job)
    with job.timed():
        dataset = COCO(truth)
        evaluation = COCOeval(dataset, dataset.load_res(predictions), job.iou_type, lvis_style=job.is_lvis)
        evaluation.run()
    return list(evaluation.stats)


def ultrafast(job: Job) -> Figures:
    import numpy.ma  # noqa: F401  (it would be imported on first use, inside the timed block)
    from ultrafast_pycocotools import COCO, COCOeval

    truth, predictions, _ = _inputs(job)
    with job.timed():
        dataset = COCO(truth, verbose=False)
        evaluation = COCOeval(dataset, dataset.loadRes(predictions), job.iou_type, lvis_style=job.is_lvis)
        evaluation.run()
    return list(evaluation.stats)


def vernier(job: Job) -> Figures:
    from vernier import instance

    truth, predictions, _ = _inputs(job)
    kinds = {"bbox": instance.Bbox, "segm": instance.Segm, "keypoints": instance.Keypoints}
    with job.timed():
        # It takes the truth as JSON text, and results as JSON text or a list.
        parse = instance.CocoDataset.from_lvis_json if job.is_lvis else instance.CocoDataset.from_json
        dataset = parse(_read(truth) if isinstance(truth, str) else json.dumps(truth).encode())
        predictions = _read(predictions) if isinstance(predictions, str) else predictions
        if job.is_lvis:
            grid = instance.evaluate_bbox_grid(
                dataset,
                predictions,
                parity_mode="strict",
                max_dets_per_image=300,
                use_cats=True,
                num_threads=job.threads,
            )
            summary = grid.accumulate([300]).summarize_lvis(dataset)
        else:
            evaluator = instance.Evaluator(iou=kinds[job.iou_type](), parity_mode="strict")
            summary = evaluator.evaluate(dataset, predictions, num_threads=job.threads)
    return list(summary.stats)


def pycocotools(job: Job) -> Figures:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth, predictions, _ = _inputs(job)
    with job.timed():
        dataset = COCO(truth if isinstance(truth, str) else None)
        if not isinstance(truth, str):
            dataset.dataset = truth
            dataset.createIndex()
        evaluation = COCOeval(dataset, dataset.loadRes(predictions), job.iou_type)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return list(evaluation.stats)


def globox(job: Job) -> Figures:
    """AP, AP50 and AP75 alone: all 12 figures would take it six times as many passes."""
    from globox import AnnotationSet, COCOEvaluator

    with job.timed():
        truth, predictions = (
            AnnotationSet.from_yolo_v5(folder, image_folder=job.options["image_sizes"])
            for folder in (job.truth, job.predictions)
        )
        evaluator = COCOEvaluator(ground_truths=truth, predictions=predictions)
        return [evaluator.ap(), evaluator.ap_50(), evaluator.ap_75()]


def load_voc(job: Job) -> Figures:
    """Load VOC's files as a plain script does, and score nothing."""
    from xml.etree import ElementTree

    objects: list[tuple[Any, ...]] = []
    detections: list[tuple[Any, ...]] = []
    with job.timed():
        for path in _files(os.path.join(job.truth, "Annotations")):
            for node in ElementTree.parse(path).findall("object"):
                corners = [float(corner.text or "") for corner in node.findall("bndbox")[0]]
                objects.append((path, node.findtext("name"), node.findtext("difficult") == "1", corners))
        for path in _files(job.predictions):
            with open(path) as lines:
                detections += [(row[0], *map(float, row[1:])) for row in map(str.split, lines)]
    return []


def read_bytes(job: Job) -> Figures:
    buffer = bytearray(1 << 18)
    with job.timed():
        for path in (*_files(job.truth), *_files(job.predictions)):
            with open(path, "rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass
    return []


def _inputs(job: Job) -> tuple[Any, Any, dict[str, Any]]:
    """The two paths, or with the option `in_memory` what `json` loads from them; and the other options."""
    options = dict(job.options)
    if not options.pop("in_memory", False):
        return job.truth, job.predictions, options
    return json.loads(_read(job.truth)), json.loads(_read(job.predictions)), options


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _files(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    for folder, _, names in os.walk(path):
        yield from (os.path.join(folder, name) for name in names)
