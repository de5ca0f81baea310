"""Inputs on which the cost could follow something other than the rows."""

import json
from functools import partial
from pathlib import Path

from benchmarks.cases import Case, Tool, Workload
from benchmarks.job import Figures, Job
from benchmarks.scripts import apmeter as plain_eval
from benchmarks.suites.analysis import ONE_MODEL, RESAMPLES

STRIPS = 30_000
PITCH, LENGTH = 10, 1000


def write_strips(stacked_share: float, folder: Path, seed: int, scale: float) -> None:
    """One image of long boxes that don't touch. Some lie one above another, and the rest side by side."""
    count = max(1, round(STRIPS * scale))
    boxes = [
        [0, PITCH * place, LENGTH, PITCH - 1]
        if place < stacked_share * count
        else [LENGTH + PITCH * (place + 1), 0, PITCH - 1, LENGTH]
        for place in range(count)
    ]
    records = [{"image_id": 1, "category_id": 1, "bbox": box} for box in boxes]
    side = 2 * LENGTH + PITCH * count
    truth = {
        "images": [{"id": 1, "width": side, "height": side}],
        "categories": [{"id": 1, "name": "strip"}],
        "annotations": [record | {"id": number} for number, record in enumerate(records, 1)],
    }
    results = [record | {"score": 1 / number} for number, record in enumerate(records, 1)]
    (folder / Workload.truth).write_text(json.dumps(truth))
    (folder / Workload.predictions).write_text(json.dumps(results))


def write_many_classes(folder: Path, seed: int, scale: float) -> None:
    from benchmarks.suites.untuned import CASES  # late, so that a tool's process doesn't import NumPy

    next(case for case in CASES if case.name == "many-classes").workload.write(folder, seed, scale)


def bootstrap(job: Job) -> Figures:
    import apmeter.present.uncertainty

    result = apmeter.evaluate(job.truth, job.predictions, threads=job.threads)
    with job.timed():
        return [interval.value for interval in result.bootstrap(RESAMPLES).metrics.values()]


CASES = [
    Case(
        name,
        f"1 image, 30k long boxes {how}",
        Workload(name, partial(write_strips, stacked_share)),
        (Tool("apmeter", plain_eval, "ours"),),
        {"protocol": "voc12"},
    )
    for name, how, stacked_share in (
        ("side-by-side", "side by side", 0.0),
        ("stacked", "one above another", 1.0),
        ("both-ways", "that lie both ways", 0.5),
    )
]
CASES += [
    Case(
        name,
        f"1,000 resamples of a scored COCO workload with {classes} classes, beside a plain evaluation",
        workload,
        (Tool("apmeter", bootstrap, "ours"), Tool("apmeter eval", plain_eval, "floor")),
    )
    for name, classes, workload in (
        ("bootstrap", "80", ONE_MODEL),
        ("bootstrap-classes", "20k", Workload("many-classes", write_many_classes)),
    )
]
