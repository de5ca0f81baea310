"""Generated boxes, and what an Ultralytics release makes of them.

Ultralytics is no dependency, so its figures are kept in protocols/ultralytics_figures.json. To add or renew a
release's, install that release and run this file. It calls the release's own IoU, matching and AP.
"""

import json
import os
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np

FIGURES = Path(__file__).parents[1] / "protocols" / "ultralytics_figures.json"
CASE_COUNT = 24


def make_case(seed):
    """Per-image truth and predictions, best first. Odd seeds are on a grid, where IoUs land on thresholds."""
    draw = random.Random(seed).random  # unlike the other methods, it is the same in every Python
    images, classes = 1 + seed, 1 + seed % 4
    grid = (1, 0.1, 0.7)[seed % 3] if seed % 2 else 1e-9

    def snapped(box):
        return [round(side / grid) * grid for side in box]

    def anywhere():
        left, top = draw() * 12 * max(grid, 0.5), draw() * 12 * max(grid, 0.5)
        return snapped([left, top, *(side + (4 + draw() * 8) * max(grid, 0.5) for side in (left, top))])

    truth, predictions = [], []
    for _ in range(images):
        objects = [(anywhere(), int(draw() * classes)) for _ in range(1 + int(draw() * 6))]
        found = [
            (snapped([side + (draw() - 0.5) * 3 * max(grid, 0.5) * draw() for side in box]), label)
            for box, label in objects
            for _ in range(int(draw() * (2 + seed % 5)))
        ]
        found += [(anywhere(), int(draw() * (classes + 1))) for _ in range(1 + int(draw() * 4))]
        found.sort(key=lambda _: draw())
        truth.append(_columns(objects))
        predictions.append(
            _columns(found) | {"scores": np.array(sorted((draw() for _ in found), reverse=True))}
        )
    if seed % 6 == 0:  # The better detection is midway between two objects, and the other needs the first.
        truth.append(_columns([([0, 0, 10, 10], 0), ([4, 0, 14, 10], 0)]))
        predictions.append(
            _columns([([2, 0, 12, 10], 0), ([0, 0, 10, 10], 0)]) | {"scores": np.array([0.9, 0.8])}
        )
    return truth, predictions


def _columns(rows):
    return {
        "boxes": np.array([box for box, _ in rows], float),
        "labels": np.array([label for _, label in rows]),
    }


def ultralytics_ap(truth, predictions):
    """(classes, thresholds), by the installed release."""
    import torch
    from ultralytics.engine.validator import BaseValidator
    from ultralytics.utils.metrics import ap_per_class, box_iou

    validator = SimpleNamespace(iouv=torch.linspace(0.5, 0.95, 10))
    right = []
    for objects, found in zip(truth, predictions, strict=True):
        iou = box_iou(torch.tensor(objects["boxes"]), torch.tensor(found["boxes"]))
        labels = torch.tensor(found["labels"]), torch.tensor(objects["labels"])
        right.append(BaseValidator.match_predictions(validator, *labels, iou).numpy())
    scores, labels = (np.concatenate([found[key] for found in predictions]) for key in ("scores", "labels"))
    truth_labels = np.concatenate([objects["labels"] for objects in truth])
    return ap_per_class(np.concatenate(right), scores, labels, truth_labels)[5]


def summary(ap):
    """Each class's mAP50-95, and then each threshold's mean."""
    return [*ap.mean(axis=1).tolist(), *ap.mean(axis=0).tolist()]


if __name__ == "__main__":
    os.environ["YOLO_OFFLINE"] = "true"  # or importing it would look for a network
    import ultralytics

    if not hasattr(np, "trapz"):  # The 8.3 releases call it by this older name.
        np.trapz = np.trapezoid  # noqa: NPY201
    kept = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}
    kept[ultralytics.__version__] = [
        np.round(summary(ultralytics_ap(*make_case(seed))), 12).tolist() for seed in range(CASE_COUNT)
    ]
    FIGURES.write_text(json.dumps(kept).replace("[[", "[\n[").replace("], ", "],\n") + "\n")
