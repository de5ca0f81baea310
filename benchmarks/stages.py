"""Where apmeter's time goes: `python -m benchmarks.stages [CASE...]`, for cases that read COCO JSON."""

import argparse
import multiprocessing
import os
import time
from pathlib import Path

from benchmarks import scripts
from benchmarks.cases import discover_suites, select_cases
from benchmarks.job import Job
from benchmarks.report import markdown_table
from benchmarks.runner import HERE

REPEATS = 3


def stage_times(job: Job) -> dict[str, float]:
    """The steps of `evaluate`, one by one, and then reading the bytes alone."""
    from apmeter.api.evaluate import pipeline_for
    from apmeter.checks.notices import review
    from apmeter.engine.integration import integrate, rank
    from apmeter.engine.match_scene import match

    pipeline = pipeline_for(job.truth, job.options.get("protocol"), job.iou_type, {"threads": job.threads})
    times = {}

    def timed(name, step, *arguments):
        start = time.perf_counter()
        output = step(*arguments)
        times[name] = time.perf_counter() - start
        return output

    timed("Read truth", pipeline.read, None)
    sides = timed("Read predictions", pipeline.read, job.predictions)
    scene = timed("Join, diagnose", pipeline.join, *sides)
    table = timed("Match", match, scene, pipeline.protocol, job.threads)
    ranking = timed("Rank", rank, table, job.threads)
    timed("Integrate", integrate, table, ranking, job.threads)
    timed("Notices", review, table, scene)
    times["All"] = sum(times.values())
    timed("The bytes alone", scripts.read_bytes, job)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stages", description=__doc__)
    parser.add_argument("names", nargs="*", default=["standard"], metavar="CASE")
    parser.add_argument("--data", type=Path, default=HERE.parent / "build/workloads")
    args = parser.parse_args()
    rows = []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh_process:
        for case in select_cases(args.names, discover_suites()):
            folder = case.workload.folder(args.data.resolve(), seed=0, scale=1)
            case.workload.generate(folder, seed=0, scale=1)
            job = case.job(folder, len(os.sched_getaffinity(0)))
            runs = fresh_process.map(stage_times, [job] * REPEATS, chunksize=1)
            best = min(runs, key=lambda times: times["All"])
            rows.append([case.name, *(f"{1000 * seconds:.0f}" for seconds in best.values())])
    print(markdown_table(["Milliseconds", *best], rows))


if __name__ == "__main__":
    main()
