"""Write a scene as the files of the Open Images challenge, or as oriented boxes in DOTA's and COCO's."""

import json
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.coco_files import class_names
from benchmarks.scenes import Boxes, Detections, Floats, Integers, Objects, Recipe, Scene, detect, make_scene

OPEN_IMAGES = Recipe(
    images=10_000, classes=500, objects=50_000, detections=1_000_000, typical_side=0.25, crowd_share=0.06
)
AERIAL = Recipe(
    classes=15,
    objects=100_000,
    image_sizes=((1024, 1024),),
    typical_side=0.04,
    side_spread=0.6,
    crowd_share=0,
)
BRANCHING = 8
"""Classes 0 to 7 are at the top of the hierarchy, 8 to 15 are kinds of 0, and so on."""
NEGATIVES_PER_IMAGE = 8


def write_open_images(folder: Path, seed: int, scale: float) -> None:
    scene = make_scene(OPEN_IMAGES.scaled(scale), seed)
    objects, detections = scene.objects, _as_hotcoco_needs(detect(scene, seed), scene)
    _write_boxes(folder / "boxes.csv", "IsGroupOf", objects, objects.crowd.astype(int), scene)
    _write_boxes(folder / "predictions.csv", "Score", detections, detections.score, scene)
    absent = detections.take(
        slice(None, None, len(detections) // len(scene.sizes) // NEGATIVES_PER_IMAGE + 1)
    )
    labels = dict.fromkeys(_pairs(absent), 0) | dict.fromkeys(_pairs(objects), 1)
    lines = (f"{pair},{present}\n" for pair, present in sorted(labels.items()))
    (folder / "labels.csv").write_text("ImageID,LabelName,Confidence\n" + "".join(lines))
    (folder / "hierarchy.json").write_text(json.dumps(_tree(-1)))


def _as_hotcoco_needs(detections: Detections, scene: Scene) -> Detections:
    """Without the detections on which hotcoco departs from the challenge's evaluator.

    It refuses one whose image or class has no box, gives one that fits two objects a second choice, and
    may put one that lies wholly inside two groups in the other group.
    """
    objects, bounds = scene.objects, scene.objects.image_bounds(len(scene.sizes))
    kept = np.isin(detections.image, objects.image) & np.isin(detections.label, objects.label)
    spans = zip(pairwise(detections.image_bounds(len(scene.sizes))), pairwise(bounds), strict=True)
    for rows, truth_rows in ((slice(*ours), slice(*theirs)) for ours, theirs in spans):
        iou, share_inside = _overlaps(detections.take(rows), objects.take(truth_rows))
        kept[rows] &= (iou > 0.49).sum(axis=1) < 2
        kept[rows] &= (share_inside[:, objects.crowd[truth_rows]] > 0.99).sum(axis=1) < 2
    return detections.take(kept)


def _overlaps(detections: Detections, objects: Objects) -> tuple[Floats, Floats]:
    ours, theirs = detections.xyxy[:, None], objects.xyxy
    sides = np.minimum(ours[..., 2:], theirs[:, 2:]) - np.maximum(ours[..., :2], theirs[:, :2])
    shared = sides.clip(0).prod(axis=2)
    area = detections.xywh[:, 2:].prod(axis=1)[:, None]
    return shared / (area + objects.xywh[:, 2:].prod(axis=1) - shared), shared / area


def _write_boxes(path: Path, last_column: str, boxes: Boxes, last: Floats | Integers, scene: Scene) -> None:
    fractions = (boxes.xyxy / np.tile(scene.sizes[boxes.image], 2))[:, [0, 2, 1, 3]].round(6)
    rows = zip(_pairs(boxes), fractions.tolist(), last.tolist(), strict=True)
    with path.open("w") as file:
        file.write(f"ImageID,LabelName,XMin,XMax,YMin,YMax,{last_column}\n")
        file.writelines(f"{pair},{','.join(map(str, box))},{value}\n" for pair, box, value in rows)


def _pairs(boxes: Boxes) -> list[str]:
    pairs = zip(boxes.image.tolist(), boxes.label.tolist(), strict=True)
    return [f"f{image * 0x9E3779B97F4:015x},{_label_name(label)}" for image, label in pairs]


def _label_name(label: int) -> str:
    return f"/m/0{label + 0x1000:x}"


def _tree(label: int) -> dict[str, Any]:
    first = (label + 1) * BRANCHING
    children = [_tree(child) for child in range(first, min(first + BRANCHING, OPEN_IMAGES.classes))]
    return {"LabelName": _label_name(label), **({"Subcategory": children} if children else {})}


def write_oriented(folder: Path, seed: int, scale: float) -> None:
    """DOTA's files, and JSON in which a box is both corners (`poly`) and hotcoco's `obb`."""
    scene = make_scene(AERIAL.scaled(scale), seed)
    names, images = class_names(AERIAL.classes), range(len(scene.sizes))
    objects, detections = _oriented_records(scene.objects), _oriented_records(found := detect(scene, seed))
    for number, record in enumerate(objects, 1):
        record.update(id=number, iscrowd=0, area=record["obb"][2] * record["obb"][3])
    for record, score in zip(detections, found.score.tolist(), strict=True):
        record["score"] = score
    truth = {
        "images": [{"id": image, "width": 1024, "height": 1024} for image in images],
        "categories": [{"id": label, "name": name} for label, name in enumerate(names)],
        "annotations": objects,
    }
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "predictions.json").write_text(json.dumps(detections))

    labels = {f"labelTxt/P{image:05}.txt": ["imagesource:Generated", "gsd:0.25"] for image in images}
    results: dict[str, list[str]] = {f"results/Task1_{name}.txt": [] for name in names}
    for record in objects:
        line = f"{_text(record['poly'])} {names[record['category_id']]} 0"
        labels[f"labelTxt/P{record['image_id']:05}.txt"].append(line)
    for record in detections:
        line = f"P{record['image_id']:05} {record['score']} {_text(record['poly'])}"
        results[f"results/Task1_{names[record['category_id']]}.txt"].append(line)
    for name, lines in (labels | results).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("".join(f"{line}\n" for line in lines))


def _oriented_records(boxes: Boxes) -> list[dict[str, Any]]:
    centre, sides = boxes.xywh[:, :2] + boxes.xywh[:, 2:] / 2, boxes.xywh[:, 2:]
    angle = boxes.shape[:, 0].astype(np.float64)
    offsets = (sides[:, :1] * [-1, 1, 1, -1] + 1j * sides[:, 1:] * [-1, -1, 1, 1]) / 2
    corners = (offsets * np.exp(1j * angle)[:, None]).view(np.float64) + np.tile(centre, 4)
    columns = (boxes.image, boxes.label, corners, np.column_stack([centre, sides, angle]))
    keys = ("image_id", "category_id", "poly", "obb")
    return [dict(zip(keys, row, strict=True)) for row in zip(*(c.tolist() for c in columns), strict=True)]


def _text(numbers: Iterable[float]) -> str:
    return " ".join(f"{number:.1f}" for number in numbers)
