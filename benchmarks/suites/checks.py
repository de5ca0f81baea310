"""What the diagnosis and the notices add to a run."""

from functools import partial

from benchmarks.cases import Case, Tool
from benchmarks.job import Figures, Job
from benchmarks.suites import standard
from benchmarks.tools import APMETER


def checks_alone(job: Job) -> Figures:
    """Timed by itself, since the difference of two whole runs is mostly noise."""

    from apmeter.checks.misreading.diagnosis import Attempt
    from apmeter.checks.misreading.report import examined
    from apmeter.checks.notices import review
    from apmeter.engine.match_scene import match
    from apmeter.join.join import Join
    from apmeter.join.lists import Lists
    from apmeter.pipeline import Pipeline
    from apmeter.protocols import COCO

    pipeline = Pipeline(job.truth, COCO, {"threads": job.threads})
    truth, predictions = pipeline.read(job.predictions)
    join = Join(Lists.of(truth), pipeline.hints)
    lists = Lists.of(predictions)
    images = join.pair_images(lists.images)
    pairing = join.pair(lists, images)
    # The join is needed with or without the checks.
    join.pair_images, join.pair = lambda _: images, lambda *_: pairing
    with job.timed():
        examined(join, lists, partial(Attempt, truth, predictions, protocol=COCO))
    scene = pairing.scene(truth, predictions)
    table = match(scene, COCO, job.threads)
    with job.timed():
        review(table, scene, default_protocol=True)
    return []


TOOLS = (APMETER, Tool("the checks alone", checks_alone, "floor", figures=0))
CASES = [
    Case(f"checks-{case.name}", f"the checks' share of the case {case.name}", case.workload, TOOLS)
    for case in standard.CASES
    if case.name in ("small", "coco", "dense", "vocabulary")
]
