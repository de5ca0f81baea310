"""nuScenes' devkit. It needs NumPy 1, so NUSCENES_PYTHON may name the Python of another environment."""

import os
import sys
import tempfile

from benchmarks.job import Figures, Job


def devkit(job: Job) -> Figures:
    if python := os.environ.pop("NUSCENES_PYTHON", None):
        os.execv(python, [python, *sys.orig_argv[1:]])
    from nuscenes import NuScenes
    from nuscenes.eval.common.config import config_factory
    from nuscenes.eval.detection.evaluate import DetectionEval

    root, version = os.path.split(job.truth)
    with tempfile.TemporaryDirectory() as output, job.timed():
        tables, settings = NuScenes(version, root, verbose=False), config_factory("detection_cvpr_2019")
        evaluation = DetectionEval(tables, settings, job.predictions, job.options["split"], output, False)
        metrics = evaluation.evaluate()[0]
    return [metrics.mean_ap, metrics.nd_score, *metrics.tp_errors.values()]
