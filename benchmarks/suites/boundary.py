"""Boundary AP, on the files of the case "masks"."""

from pathlib import Path

from benchmarks.cases import Case, Tool
from benchmarks.job import Figures, Job
from benchmarks.suites import standard
from benchmarks.tools import APMETER


def vernier(job: Job) -> Figures:
    from vernier import instance

    with job.timed():
        dataset = instance.CocoDataset.from_json(Path(job.truth).read_bytes())
        evaluator = instance.Evaluator(iou=instance.Boundary(), parity_mode="strict")
        summary = evaluator.evaluate(dataset, Path(job.predictions).read_bytes(), num_threads=job.threads)
    return list(summary.stats)


CASES = [
    Case(
        "masks-boundary",
        "masks, by Boundary IoU",
        next(case.workload for case in standard.CASES if case.name == "masks"),
        (APMETER, Tool("vernier", vernier)),
        {"iou_type": "boundary"},
    )
]
