"""What a benchmark is made of. A suite is a module in `suites/` with a list named `CASES`."""

import pkgutil
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from benchmarks import suites
from benchmarks.job import Figures, Job


@dataclass(frozen=True)
class Workload:
    """Files generated from a seed. Cases that share a workload share its folder."""

    name: str
    write: Callable[[Path, int, float], None]  # (empty folder, seed, scale)
    truth: str = "truth.json"
    predictions: str = "predictions.json"
    path_options: Mapping[str, str] = field(default_factory=dict)  # options that name a path in the folder

    def folder(self, data: Path, seed: int, scale: float) -> Path:
        return data / (self.name if (seed, scale) == (0, 1) else f"{self.name}-seed{seed}-x{scale:g}")

    def generate(self, folder: Path, seed: int, scale: float) -> None:
        """Write the files unless they are there. An interrupted run leaves no folder that looks complete."""
        if folder.exists():
            return
        print(f"generating {folder}", file=sys.stderr)
        partial = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        self.write(partial, seed, scale)
        partial.rename(folder)


@dataclass(frozen=True)
class Tool:
    """One way to do a case's job.

    `run` is a module-level function, called in a fresh process. It imports what it needs, does the work
    inside `with job.timed():` and returns the figures. Its module's imports count towards the whole process.
    """

    name: str
    run: Callable[[Job], Figures]
    # "ours" is held against the best "peer"; a "floor" is shown for scale only.
    role: Literal["ours", "peer", "floor"] = "peer"
    command: Callable[[Job], list[str]] | None = (
        None  # arguments of `apmeter`, to stand for the whole process
    )
    on_request: bool = False  # too slow to run unless --tools names it
    figures: int | None = None  # how many of the leading figures it gives, if not all
    tolerance: float = 1e-12


@dataclass(frozen=True)
class Case:
    name: str
    about: str
    workload: Workload
    tools: Sequence[Tool]
    options: Mapping[str, Any] = field(default_factory=dict)
    threads: int | None = None  # overrides --threads
    grown_from: "Case | None" = None  # the same job at a smaller size, for a report of growth

    def job(self, folder: Path, threads: int) -> Job:
        paths = {option: str(folder / path) for option, path in self.workload.path_options.items()}
        truth, predictions = folder / self.workload.truth, folder / self.workload.predictions
        return Job(str(truth), str(predictions), self.threads or threads, {**self.options, **paths})


def discover_suites() -> dict[str, list[Case]]:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    return {name: import_module(f"{suites.__name__}.{name}").CASES for name in names}


def select_cases(names: Sequence[str], known: Mapping[str, Sequence[Case]]) -> list[Case]:
    """The cases that `names` mean, each once. Raises KeyError for a name that is no case, suite or "all"."""
    every = [case for cases in known.values() for case in cases]
    meanings = {**{case.name: [case] for case in every}, **known, "all": every}
    chosen = [case for name in names for case in meanings[name]]
    return list({each.name: each for case in chosen for each in (case.grown_from, case) if each}.values())
