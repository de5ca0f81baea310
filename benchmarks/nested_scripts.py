"""What a folder of JSON files is held to."""

import json
import os

from benchmarks.job import Figures, Job


def load_json_files(job: Job) -> Figures:
    """Load both sides as a plain script does, and score nothing."""
    paths = [job.truth, *(entry.path for entry in os.scandir(job.predictions))]
    loaded = []
    with job.timed():
        for path in paths:
            with open(path) as file:
                loaded.append(json.load(file))
    return []
