"""The analyses on the COCO workload. Loading and scoring stay outside the clock, except for the report."""

import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.cases import Case, Tool, Workload
from benchmarks.job import Figures, Job
from benchmarks.scripts import apmeter as plain_eval

RESAMPLES = 1000
SECOND_MODEL = "predictions-b.json"


def write_coco(folder: Path, seed: int, scale: float) -> None:
    from benchmarks.suites.standard import COCO  # late, so that a tool's process doesn't import NumPy

    COCO.workload.write(folder, seed, scale)


def write_two_models(folder: Path, seed: int, scale: float) -> None:
    """The second model is the first with its boxes and scores shaken."""
    import numpy as np

    write_coco(folder, seed, scale)
    records = json.loads((folder / "predictions.json").read_bytes())
    factors = np.random.default_rng(seed).uniform(0.9, 1, (len(records), 3)).tolist()
    for record, (wider, taller, surer) in zip(records, factors, strict=True):
        left, top, width, height = record["bbox"]
        record.update(bbox=[left, top, width * wider, height * taller], score=record["score"] * surer)
    (folder / SECOND_MODEL).write_text(json.dumps(records))


def _ours(job: Job, predictions: str | None = None) -> Any:
    from apmeter import evaluate

    return evaluate(job.truth, predictions or job.predictions, threads=job.threads)


def _theirs(job: Job, *predictions: str) -> list[Any]:
    import numpy  # noqa: F401  hotcoco would import it inside the clock
    from hotcoco import COCO, COCOeval

    dataset = COCO(job.truth)
    evaluations = [COCOeval(dataset, dataset.load_res(path), "bbox") for path in predictions]
    for evaluation in evaluations:
        evaluation.evaluate()
    return evaluations


def errors(job: Job) -> Figures:
    import apmeter.present.error_kinds  # noqa: F401

    result = _ours(job)
    with job.timed():
        return [kind.cost for kind in result.errors().overall.values()]


def hotcoco_errors(job: Job) -> Figures:
    (evaluation,) = _theirs(job, job.predictions)
    with job.timed():
        costs = evaluation.tide_errors()["delta_ap"]
    return [costs[kind] for kind in ("Cls", "Loc", "Both", "Dupe", "Bkg", "Miss", "FP", "FN")]


def confusion(job: Job) -> Figures:
    """The two tools pair objects by different rules, so only each class's total is compared."""
    import apmeter.present.confusion  # noqa: F401

    result = _ours(job)
    with job.timed():
        matrix = result.confusion(score=0).matrix
    return list(matrix[:-1].sum(axis=1))


def hotcoco_confusion(job: Job) -> Figures:
    (evaluation,) = _theirs(job, job.predictions)
    with job.timed():
        matrix = evaluation.confusion_matrix()["matrix"]
    return list(matrix[:-1].sum(axis=1))


def worst_slices(job: Job) -> Figures:
    import apmeter.present.slices.by_attribute  # noqa: F401

    result = _ours(job)
    with job.timed():
        result.worst_slices()
    return list(result.metrics.values())


def compare(job: Job) -> Figures:
    import apmeter.present.comparing.models  # noqa: F401

    a, b = _ours(job), _ours(job, job.options["second_model"])
    with job.timed():
        return [gap.difference for gap in a.compare(b, RESAMPLES).metrics.values()]


def hotcoco_compare(job: Job) -> Figures:
    import hotcoco

    a, b = _theirs(job, job.predictions, job.options["second_model"])
    with job.timed():
        comparison = hotcoco.compare(a, b, n_bootstrap=RESAMPLES)
    return [comparison["deltas"][name] for name in comparison["metric_keys"]]


def verdicts(job: Job) -> Figures:
    import apmeter.present.verdicts  # noqa: F401

    result = _ours(job)
    with job.timed():
        result.detections()
    return list(result.metrics.values())


def report(job: Job) -> Figures:
    from apmeter import evaluate

    with tempfile.TemporaryDirectory() as folder, job.timed():
        result = evaluate(job.truth, job.predictions, threads=job.threads)
        result.report(Path(folder) / "report.html")
    return list(result.metrics.values())


ONE_MODEL = Workload("coco", write_coco)
TWO_MODELS = Workload("coco-two-models", write_two_models, path_options={"second_model": SECOND_MODEL})

CASES = [
    Case(
        "errors",
        "TIDE's error kinds for a scored COCO workload",
        ONE_MODEL,
        # hotcoco treats detections on crowds otherwise than tidecv and apmeter do.
        (Tool("apmeter", errors, "ours"), Tool("hotcoco", hotcoco_errors, tolerance=1e-3)),
    ),
    Case(
        "confusion",
        "the confusion matrix of all 500k boxes of a scored COCO workload",
        ONE_MODEL,
        (Tool("apmeter", confusion, "ours"), Tool("hotcoco", hotcoco_confusion)),
    ),
    Case(
        "compare",
        "1,000 paired resamples of two scored COCO workloads, for all 12 figures",
        TWO_MODELS,
        (Tool("apmeter", compare, "ours"), Tool("hotcoco", hotcoco_compare)),
    ),
    *(
        Case(
            name,
            f"{about}, beside a plain evaluation",
            ONE_MODEL,
            (Tool("apmeter", run, "ours"), Tool("apmeter eval", plain_eval, "floor")),
        )
        for name, about, run in (
            ("worst-slices", "the search for a scored COCO workload's worst slices", worst_slices),
            ("verdicts", "the table of all 500k verdicts of a scored COCO workload", verdicts),
            ("report", "from the COCO workload's files to the HTML report", report),
        )
    ),
]
