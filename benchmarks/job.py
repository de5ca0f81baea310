"""What a tool is given, and the process that it runs in: `python -m benchmarks.job MODULE FUNCTION JOB`.

This is the peers' minimal script, so it imports next to nothing.
"""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import Any, TypeAlias

Figures: TypeAlias = Sequence[float]  # in the protocol's order; NaN or -1 where undefined


class Job:
    """Two paths, a thread count, and the keyword arguments of `apmeter.evaluate` that describe the task."""

    def __init__(self, truth: str, predictions: str, threads: int, options: dict[str, Any]) -> None:
        self.truth, self.predictions, self.threads, self.options = truth, predictions, threads, options
        self.seconds = 0.0

    @property
    def iou_type(self) -> str:
        return str(self.options.get("iou_type", "bbox"))

    @property
    def is_lvis(self) -> bool:
        return self.options.get("protocol") == "lvis"

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Count a block as time inside the process. Imports, set-up and clean-up stay outside it."""
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start

    def to_json(self) -> str:
        return json.dumps([self.truth, self.predictions, self.threads, self.options])


def main(module: str, function: str, job_json: str) -> None:
    job = Job(*json.loads(job_json))
    with redirect_stdout(sys.stderr):
        figures = getattr(import_module(module), function)(job)
    # A tool's native code may have left a line unfinished.
    print("\n" + json.dumps({"seconds": job.seconds, "figures": [float(figure) for figure in figures]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
