"""Scenes for the analyses' tests."""

import functools
import json
from pathlib import Path

import numpy as np
from box_cases import data_set, random_case

import apmeter

EXAMPLES = Path(__file__).parents[2] / "examples"
HOSTILE_NAMES = [
    "交通信号灯",
    "</script><img src=x onerror=window.attacked=1>",
    "{{ 7 * 7 }} $\\frac{$ \"'&",
    "=1+1\x1b[31m\u202e",
]


def scene(objects, detections, names=("cat", "dog"), images=(1,), **options):
    """Rows are (label, box, more fields) and (label, score, box), by default in image 1."""
    annotations = [
        {"image_id": 1, "category_id": label, "bbox": box, **dict(*more)} for label, box, *more in objects
    ]
    truth = data_set(annotations, images, [])
    truth["categories"] = [{"id": label, "name": name} for label, name in enumerate(names, 1)]
    results = [
        {"image_id": 1, "category_id": label, "score": score, "bbox": box, **dict(*more)}
        for label, score, box, *more in detections
    ]
    return apmeter.evaluate(truth, results, as_is=True, **options)


def muddled_case(seed, decimals=2, images=30, labels=4, names=None, copies=3):
    """Every kind of error, and crowds. With few decimals, many scores are equal."""
    truth, results = random_case(seed, images, labels, objects=5, copies=copies, decimals=decimals)
    rng = np.random.default_rng(seed)
    for result in results:
        if rng.random() < 0.2:
            result["category_id"] = int(rng.integers(1, labels + 1))
        if rng.random() < 0.1:
            result["image_id"] = int(rng.integers(1, images + 1))
    for category, name in zip(truth["categories"], names or [], strict=False):
        category["name"] = name
    return truth, results


def with_shapes(truth, results):
    """The records with a quadrilateral, a mask and a pose in each box, and LVIS's lists of classes."""
    labels = [category["id"] for category in truth["categories"]]
    for image in truth["images"]:
        image["neg_category_ids"] = labels[image["id"] % 2 :: 2]
        image["not_exhaustive_category_ids"] = labels[:1] if image["id"] % 3 == 0 else []
    for record in [*truth["annotations"], *results]:
        x, y, width, height = record["bbox"]
        record["poly"] = [x, y, x + width, y + height / 4, x + width, y + height, x, y + height]
        record["segmentation"] = [record["poly"]]
        if "score" not in record:
            record |= {
                "vis_ratio": int(x) % 10 / 9,
                "hard": 1,
                "medium": int(width > 20),
                "easy": int(width > 40),
            }
        record["keypoints"] = [
            v for k in range(17) for v in (x + width * k / 16, y + height * (k % 4) / 3, 2)
        ]
    return truth, results


SETTINGS = {
    **{
        name: {"protocol": name}
        for name, rules in apmeter.protocols.PROTOCOLS.items()
        if not (rules.shape.is_cuboid or rules.truth_first)
    },
    "openimages": {"protocol": "openimages", "image_labels": "all", "hierarchy": "none"},
    "segm": {"iou_type": "segm"},
    "boundary": {"iou_type": "boundary"},
    "keypoints": {"iou_type": "keypoints"},
    "capped": {"max_dets": [1, 2]},
    "agnostic": {"class_agnostic": True},
    "many-thresholds": {"iou": np.linspace(0.05, 0.95, 19)},
}
"""Every protocol and geometry."""


@functools.cache
def result_under(setting):
    return apmeter.evaluate(*with_shapes(*muddled_case(1, decimals=1)), **SETTINGS[setting])


def written(folder, truth, results):
    paths = folder / "truth.json", folder / "predictions.json"
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(json.dumps(content))
    return [str(path) for path in paths]
