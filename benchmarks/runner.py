"""Run a case's tools in turn, each in a fresh process, and check that their figures agree."""

import compileall
import json
import math
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import NamedTuple

import apmeter
from benchmarks.cases import Tool
from benchmarks.job import Job

HERE = Path(__file__).resolve().parent
APMETER_COMMAND = str(Path(sysconfig.get_path("scripts"), "apmeter"))
THREAD_VARIABLES = ("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
UNDEFINED = -1.0


class Limits(NamedTuple):
    seconds: float = math.inf
    megabytes: float = math.inf


class Rounds(NamedTuple):
    count: int
    pause: float  # seconds before each process: a user's run is a cold one


class Cost(NamedTuple):
    inside: float  # seconds from the inputs to the summary
    whole: float  # seconds from the start of the process to its exit
    megabytes: float

    @classmethod
    def least(cls, costs: Iterable["Cost"]) -> "Cost":
        return cls(*map(min, zip(*costs, strict=True)))


class Process(NamedTuple):
    output: str
    seconds: float
    megabytes: float


class ToolFailed(Exception):
    pass


@dataclass
class Outcome:
    """One tool's runs on one case."""

    tool: Tool
    costs: list[Cost] = field(default_factory=list)
    figures: list[list[float]] = field(default_factory=list)  # of each run
    failure: str = ""

    @property
    def typical(self) -> Cost:
        return Cost(*map(median, zip(*self.costs, strict=True)))


def compile_sources() -> None:
    """pip gives the peers their bytecode. A checkout has none where PYTHONDONTWRITEBYTECODE is set."""
    for folder in (HERE, Path(apmeter.__file__).parent):
        compileall.compile_dir(folder, quiet=2)


def run_tools(tools: Sequence[Tool], jobs: Sequence[Job], rounds: Rounds, limits: Limits) -> list[Outcome]:
    """Each round takes the next job and starts with the next tool, so that a slow spell of the machine, or
    a warm cache, falls on all alike. A tool that fails drops out."""
    outcomes = [Outcome(tool) for tool in tools]
    for number in range(rounds.count):
        first = number % max(len(outcomes), 1)
        for outcome in outcomes[first:] + outcomes[:first]:
            if outcome.failure:
                continue
            try:
                cost, figures = _run_once(outcome.tool, jobs[number % len(jobs)], limits, rounds.pause)
                outcome.costs.append(cost)
                outcome.figures.append(figures)
            except ToolFailed as error:
                outcome.failure = str(error)
    return outcomes


def finished(outcomes: Iterable[Outcome], role: str) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.tool.role == role and not outcome.failure]


def difference(ours: Sequence[float], theirs: Sequence[float]) -> float:
    if len(ours) != len(theirs):
        return math.inf
    return max((abs(a - b) for a, b in zip(ours, theirs, strict=True)), default=0.0)


def disagreement(outcome: Outcome, outcomes: Sequence[Outcome]) -> float | None:
    """How far a tool's figures are from apmeter's, or None if there is nothing to compare."""
    ours = finished(outcomes, "ours")
    if not ours or outcome is ours[0] or outcome.failure or outcome.tool.figures == 0:
        return None
    runs = zip(ours[0].figures, outcome.figures, strict=True)
    return max(difference(own[: outcome.tool.figures], theirs) for own, theirs in runs)


def faults(outcomes: Sequence[Outcome]) -> list[str]:
    """What makes the benchmark fail: apmeter gave no figures, or other figures than a peer."""
    found = []
    for outcome in outcomes:
        if outcome.failure and outcome.tool.role == "ours":
            found.append(f"{outcome.tool.name} failed: {outcome.failure}")
        if (gap := disagreement(outcome, outcomes)) is not None and gap > outcome.tool.tolerance:
            found.append(f"apmeter and {outcome.tool.name} differ by {gap:.1e}")
    return found


def _run_once(tool: Tool, job: Job, limits: Limits, pause: float) -> tuple[Cost, list[float]]:
    script = [sys.executable, "-m", "benchmarks.job", tool.run.__module__, tool.run.__name__, job.to_json()]
    time.sleep(pause)
    process = launch(script, job.threads, limits)
    answer = json.loads(process.output.splitlines()[-1])
    figures = _comparable(answer["figures"])
    if tool.command is None:
        return Cost(answer["seconds"], process.seconds, process.megabytes), figures
    time.sleep(pause)
    command = launch([APMETER_COMMAND, *tool.command(job)], job.threads, limits)
    if _comparable(json.loads(command.output)["metrics"].values()) != figures:
        raise ToolFailed("the command and the function give different figures")
    return Cost(answer["seconds"], command.seconds, max(process.megabytes, command.megabytes)), figures


def _comparable(figures: Iterable[float | None]) -> list[float]:
    return [UNDEFINED if figure is None or math.isnan(figure) else figure for figure in figures]


def launch(command: Sequence[str], threads: int, limits: Limits) -> Process:
    """Run `command` on `threads` cores."""
    with tempfile.NamedTemporaryFile("r") as report:
        launcher = [sys.executable, "-I", "-S", str(HERE / "launch.py"), report.name, str(threads)]
        process = subprocess.run(
            [*launcher, *(f"{limit:g}" for limit in limits), *command],
            cwd=HERE.parent,
            env=os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)),
            capture_output=True,
            text=True,
            check=False,
        )
        last_words = process.stderr.strip().rpartition("\n")[2]
        if process.returncode:
            raise ToolFailed(last_words)
        seconds, megabytes, status, stopped = report.read().splitlines()
    if stopped or int(status):
        raise ToolFailed(stopped or (last_words if int(status) > 0 else "") or f"exit status {status}")
    return Process(process.stdout, float(seconds), float(megabytes))
