"""Slices, LRP and calibration on the COCO workload."""

import json
from pathlib import Path

from benchmarks.cases import Case, Tool, Workload
from benchmarks.job import Figures, Job
from benchmarks.scripts import apmeter as plain_eval
from benchmarks.suites.analysis import ONE_MODEL, write_coco

VALUES = 20


def write_with_fields(folder: Path, seed: int, scale: float) -> None:
    write_coco(folder, seed, scale)
    truth = json.loads((folder / "truth.json").read_bytes())
    for section, name in (("images", "camera"), ("annotations", "kind")):
        for place, record in enumerate(truth[section]):
            record[name] = f"{name}-{place % VALUES}"
    (folder / "truth.json").write_text(json.dumps(truth))


def _sliced(job: Job, method: str, name: str) -> Figures:
    """The clock covers reading the attribute from the truth's file. The figures are the whole set's."""
    import apmeter.present.slices.by_attribute

    result = apmeter.evaluate(job.truth, job.predictions, threads=job.threads)
    with job.timed():
        figures = [part.map for part in getattr(result, method)(name).values()]
    assert len(figures) == VALUES
    return list(result.metrics.values())


def by_image(job: Job) -> Figures:
    return _sliced(job, "by", "camera")


def by_object(job: Job) -> Figures:
    return _sliced(job, "by_object", "kind")


def lrp(job: Job) -> Figures:
    import apmeter.present.measures

    evaluate = apmeter.evaluate
    with job.timed():
        return [evaluate(job.truth, job.predictions, iou=0.5, threads=job.threads).lrp().olrp]


def vernier_lrp(job: Job) -> Figures:
    from vernier import instance

    with job.timed():
        return [instance.optimal_lrp(Path(job.truth).read_bytes(), Path(job.predictions).read_bytes()).olrp]


def calibration(job: Job) -> Figures:
    import apmeter.present.measures

    evaluate = apmeter.evaluate
    with job.timed():
        return [evaluate(job.truth, job.predictions, iou=0.5, threads=job.threads).calibration().d_ece]


def hotcoco_calibration(job: Job) -> Figures:
    import numpy  # noqa: F401  hotcoco would import it inside the clock
    from hotcoco import COCO, COCOeval

    with job.timed():
        dataset = COCO(job.truth)
        evaluation = COCOeval(dataset, dataset.load_res(job.predictions), "bbox")
        evaluation.params.iou_thrs = [0.5]
        evaluation.evaluate()
        return [evaluation.calibration(n_bins=10, iou_threshold=0.5)["ece"]]


WITH_FIELDS = Workload("coco-with-fields", write_with_fields)
EVALUATION = Tool("apmeter eval", plain_eval, "floor")

CASES = [
    Case(
        "slices-of-images",
        f"a scored COCO workload by an image field of {VALUES} values, beside one more evaluation",
        WITH_FIELDS,
        (Tool("apmeter", by_image, "ours"), EVALUATION),
    ),
    Case(
        "slices-of-objects",
        f"the same by an object field of {VALUES} values",
        WITH_FIELDS,
        (Tool("apmeter", by_object, "ours"), EVALUATION),
    ),
    Case(
        "lrp",
        "from the COCO workload's files to oLRP",
        ONE_MODEL,
        # vernier tries only 101 cuts.
        (Tool("apmeter", lrp, "ours"), Tool("vernier", vernier_lrp, tolerance=5e-3)),
    ),
    Case(
        "calibration",
        "from the COCO workload's files to D-ECE; apmeter gives LaECE and LaACE too",
        ONE_MODEL,
        # On COCO's sample results, hotcoco differs from the authors' code in the second digit.
        (Tool("apmeter", calibration, "ours"), Tool("hotcoco", hotcoco_calibration, tolerance=5e-3)),
    ),
]
