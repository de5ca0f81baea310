"""The metrics_summary.json of nuScenes' devkit."""

import json
from typing import Any

from apmeter.base.output import write_whole
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.options import PathLike
from apmeter.protocols.nuscenes import ERRORS_AT, NUSCENES
from apmeter.spelling import option

ERROR_KEYS = {
    "mATE": "trans_err",
    "mASE": "scale_err",
    "mAOE": "orient_err",
    "mAVE": "vel_err",
    "mAAE": "attr_err",
}


def metrics_summary(evaluation: Evaluation, path: PathLike | None) -> dict[str, Any]:
    summary = _summary(evaluation)
    if path is not None:
        write_whole(path, json.dumps(summary, indent=2, default=str).encode())
    return summary


def _summary(evaluation: Evaluation) -> dict[str, Any]:
    """An undefined error is NaN, as there. No time is kept, so `eval_time` is 0."""
    protocol, metrics, per_class = evaluation.protocol, evaluation.metrics, evaluation.per_class
    if (protocol.figures, protocol.integration) != (NUSCENES.figures, NUSCENES.integration):
        raise InputError(
            f"metrics_summary.json holds the figures of {option('protocol', NUSCENES.name)}, and this result "
            "has others.",
            "bad-option",
        )
    ranges = {name: reach for name, reach in protocol.class_ranges if name in per_class}
    names = [*ranges, *(name for name in per_class if name not in ranges)]
    aps = dict(zip(per_class, evaluation.scores.ap[:, 0].tolist(), strict=True))
    return {
        "label_aps": {
            name: dict(zip(map(str, protocol.thresholds), aps[name], strict=True)) for name in names
        },
        "mean_dist_aps": {name: per_class[name].ap for name in names},
        "mean_ap": metrics["mAP"],
        "label_tp_errors": {
            name: {key: per_class[name].metrics[figure] for figure, key in ERROR_KEYS.items()}
            for name in names
        },
        "tp_errors": {key: metrics[figure] for figure, key in ERROR_KEYS.items()},
        "tp_scores": {key: max(1 - metrics[figure], 0.0) for figure, key in ERROR_KEYS.items()},
        "nd_score": metrics["NDS"],
        "eval_time": 0.0,
        "cfg": {
            "class_range": ranges,
            "dist_fcn": "center_distance",
            "dist_ths": list(protocol.thresholds),
            "dist_th_tp": ERRORS_AT,
            "min_recall": 0.1,
            "min_precision": protocol.integration.least_precision,
            "max_boxes_per_sample": protocol.most_detections,
            "mean_ap_weight": len(ERROR_KEYS),
        },
        "meta": (evaluation.scene and evaluation.scene.predictions.meta) or {},
    }
