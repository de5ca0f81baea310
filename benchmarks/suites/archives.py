"""The YOLO case with each side in an archive, against unpacking it first."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.cases import Case, Tool, Workload
from benchmarks.folders import write_yolo
from benchmarks.job import Figures, Job
from benchmarks.tools import APMETER

KINDS = {"zip": "zip", "tar.gz": "gztar"}


def write_archives(folder: Path, seed: int, scale: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_yolo(truth := Path(scratch, "truth"), seed, scale)
        predictions = (truth / "predictions").rename(Path(scratch, "predictions"))
        for kind in KINDS.values():
            for side in (truth, predictions):
                shutil.make_archive(str(folder / side.name), kind, side)


def unpack_first(job: Job) -> Figures:
    import apmeter

    with tempfile.TemporaryDirectory() as scratch, job.timed():
        sides = Path(scratch, "truth"), Path(scratch, "predictions")
        for archive, side in zip((job.truth, job.predictions), sides, strict=True):
            shutil.unpack_archive(archive, side)
        return list(apmeter.evaluate(*sides, threads=job.threads).metrics.values())


CASES = [
    Case(
        f"yolo-{suffix}",
        f"The yolo case as two .{suffix} files, with the pictures inside",
        Workload("archives", write_archives, f"truth.{suffix}", f"predictions.{suffix}"),
        (APMETER, Tool("unpack-first", unpack_first)),
    )
    for suffix in KINDS
]
