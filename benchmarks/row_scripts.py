"""What the layouts without a header are held against."""

import json
import os

from benchmarks import scripts
from benchmarks.job import Figures, Job


def same_in_coco_json(job: Job) -> Figures:
    job.predictions, job.options = os.path.join(os.path.dirname(job.truth), "predictions.json"), {}
    return scripts.apmeter(job)


def load_folder(job: Job) -> Figures:
    """Load the truth and a text file an image as a plain script does, and score nothing."""
    loaded: dict[str, object] = {}
    with job.timed():
        with open(job.truth) as truth:
            loaded["truth"] = json.load(truth)
        for name in os.listdir(job.predictions):
            with open(os.path.join(job.predictions, name)) as lines:
                rows = (line.replace(",", " ").split() for line in lines)
                loaded[name] = [list(map(float, row)) for row in rows if len(row) > 1]
    return []
