"""Finding examples on the COCO workload. Loading and scoring stay outside the clock."""

from typing import Any

from benchmarks.cases import Case, Tool
from benchmarks.job import Figures, Job
from benchmarks.suites.analysis import ONE_MODEL

QUERIES: list[dict[str, Any]] = [
    {},
    {"label": 0},
    {"error": "localisation"},
    {"cell": (0, 1)},
    {"missing_labels": True},
]


def _finder(job: Job) -> Any:
    from apmeter import evaluate
    from apmeter.analysis.at_threshold import AtThreshold
    from apmeter.analysis.examples.finder import ExampleFinder

    return ExampleFinder(AtThreshold(evaluate(job.truth, job.predictions, threads=job.threads)))


def prepare(job: Job) -> Figures:
    finder = _finder(job)
    with job.timed():
        finder.prepare()
    return [finder.lane.evaluation.map]


def ask(job: Job) -> Figures:
    from apmeter.analysis.examples.query import ExampleQuery

    finder = _finder(job)
    finder.prepare()
    with job.timed():
        return [
            finder.at(0.01 + step / 10).find(ExampleQuery(**query)).total
            for step, query in enumerate(QUERIES)
        ]


CASES = [
    Case(
        "examples-prepare",
        "from a scored COCO workload to being ready for any query",
        ONE_MODEL,
        (Tool("apmeter", prepare, "ours"),),
    ),
    Case(
        "examples-queries",
        f"{len(QUERIES)} pages of examples, each with a new filter and a new score",
        ONE_MODEL,
        (Tool("apmeter", ask, "ours"),),
    ),
]
