"""Ultralytics' real val(), on generated data sets.

It loads the labels, scores and saves as ever. Only the network's output is replaced, by the truth with noise.
"""

import os
from typing import NamedTuple

import numpy as np
import pytest
import yaml

SIZES = [(192, 144), (160, 192), (96, 72)]
HEADS = {
    "detect": ["Detect", ["nc"]],
    "segment": ["Segment", ["nc", 8, 8]],
    "pose": ["Pose", ["nc", "kpt_shape"]],
    "obb": ["OBB", ["nc", 1]],
}
SHAPES = {"detect": "bbox", "segment": "segm", "pose": "keypoints", "obb": "obb"}


class Validation(NamedTuple):
    metrics: object
    truth: list
    predictions: list
    """The arrays that the validator compared, as apmeter takes them."""


def import_ultralytics(patch):
    """Offline, or the test is skipped."""
    os.environ["YOLO_OFFLINE"] = "true"
    ultralytics = pytest.importorskip("ultralytics")
    patch.setattr("ultralytics.data.utils.check_font", lambda *_: None)  # It would download one.
    return ultralytics


def label(task, rng, size, kpt_shape=None):
    """The numbers of one line, well inside the image."""
    centre, sides = rng.uniform(0.35, 0.65, 2), rng.uniform(0.1, 0.3, 2)
    numbers = [*centre, *sides]
    if task in ("obb", "segment"):
        corners = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
        corners = corners.real * sides[0] + 1j * corners.imag * sides[1] / 2
        corners += rng.normal(0, 0.01, 4) * rng.integers(2)  # Half are no rectangles.
        corners *= np.exp(1j * rng.uniform(0, np.pi)) * min(size) / 2
        numbers = (centre + np.c_[corners.real, corners.imag] / size).ravel().tolist()
    if task == "pose":
        count, width = kpt_shape
        points = centre + sides * rng.uniform(-0.5, 0.5, (count, 2))
        visibility = rng.choice([0, 1, 2, 2, 2], count) * (rng.random() > 0.1)
        if width == 2:
            points[visibility == 0] = rng.choice([0, -0.005], p=[0.1, 0.9])
        numbers += np.c_[points, visibility][:, :width].ravel().tolist()
    return [int(rng.integers(3)), *(round(float(number), 6) for number in numbers)]


def write_data_set(folder, task, counts=(1, 2, 3, 0, 5, 4) * 4, **settings):
    """Each image's labels, with `counts` of them."""
    from PIL import Image

    rng, labels = np.random.default_rng(0), []
    for part in ("images", "labels"):
        (folder / part / "val").mkdir(parents=True)
    for number, count in enumerate(counts):
        size = SIZES[number % len(SIZES)]
        Image.new("RGB", size).save(folder / "images" / "val" / f"im{number}.png")
        labels.append([label(task, rng, size, settings.get("kpt_shape")) for _ in range(count)])
        add_labels(folder, number, *labels[-1])
    settings |= {"train": "images/val", "val": "images/val", "names": ["cat", "dog", "bird"]}
    (folder / "data.yaml").write_text(yaml.safe_dump(settings))
    return labels


def add_labels(folder, number, *labels):
    with (folder / "labels" / "val" / f"im{number}.txt").open("a") as file:
        file.writelines(" ".join(map(str, each)) + "\n" for each in labels)


def validate(folder, task, save=True, noise=1.0):
    """What it saves is in the folder's `val`."""
    import torch
    from ultralytics import YOLO

    settings = yaml.safe_load((folder / "data.yaml").read_text())
    network = {"nc": 3, "backbone": [[-1, 1, "Conv", [8, 3, 2]]] * 3, "head": [[[2], 1, *HEADS[task]]]}
    if task == "pose":
        network["kpt_shape"] = settings["kpt_shape"]
    (folder / "network.yaml").write_text(yaml.safe_dump(network))
    model, truth, predictions = YOLO(folder / "network.yaml", task=task), [], []
    # Far enough apart to stay distinct when they are saved with five decimals.
    scores = iter(np.random.default_rng(1).permutation(np.arange(2, 999 * 5) / 5000))
    rng = np.random.default_rng(2)

    class Validator(model.task_map[task]["validator"]):
        def update_metrics(self, preds, batch):
            preds = [self.detections(self._prepare_batch(place, batch)) for place in range(len(preds))]
            super().update_metrics(preds, batch)

        def detections(self, objects):
            count = len(objects["cls"])
            rows = rng.integers(max(count, 1), size=min(2 * count, self.args.max_det))
            score = np.sort([next(scores) for _ in rows])[::-1]
            found = {"conf": torch.tensor(score.copy()).float(), "cls": objects["cls"][rows]}
            found["cls"][rng.random(len(rows)) < 0.1] = 0
            found["bboxes"] = shaken(objects["bboxes"][rows], [1, 1, 0.5, 0.5, 0.2][: 4 + (task == "obb")])
            if task == "pose":
                points = objects["keypoints"][rows][:, :, : settings["kpt_shape"][1]]
                middle = found["bboxes"].reshape(-1, 2, 2).mean(axis=1, keepdims=True)
                is_off = (points[:, :, :2] - middle).norm(dim=2, keepdim=True) > 25
                points[:, :, :2] = shaken(torch.where(is_off, middle, points[:, :, :2]), noise)
                found["keypoints"] = points
            if task == "segment":
                found["masks"] = objects["masks"][rows].byte()
                found["masks"][::2] = found["masks"][::2].roll(1, 2)
            truth.append(as_arrays(objects))
            predictions.append(as_arrays(found))
            return found

    def shaken(values, spread):
        size = rng.random((len(values), *[1] * (values.ndim - 1)))
        return values + torch.tensor(rng.normal(0, spread, values.shape) * size * 2).float()

    saving = {"save_txt": save, "save_conf": save, "save_json": save}
    metrics = model.val(
        Validator, data=folder / "data.yaml", imgsz=96, plots=False, project=folder, name="val", **saving
    )
    return Validation(metrics, truth, predictions)


def as_arrays(side):
    from ultralytics.utils.ops import xywhr2xyxyxyxy

    names = {"cls": "labels", "conf": "scores", "bboxes": "boxes", "masks": "masks", "keypoints": "keypoints"}
    arrays = {name: side[key].numpy().copy() for key, name in names.items() if key in side}
    if side["bboxes"].shape[1] == 5:
        arrays["corners"] = xywhr2xyxyxyxy(side["bboxes"].double()).reshape(-1, 8).numpy()
        del arrays["boxes"]
    if not len(arrays["labels"]):
        arrays = {name: [] for name in arrays if name != "boxes" or side["bboxes"].shape[1] == 4}
    return arrays
