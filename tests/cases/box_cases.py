"""Generated COCO box data that is full of ties, and what pycocotools makes of it."""

import contextlib
import copy
import io

import numpy as np
from hypothesis import strategies as st

# Sides of 32 and 96 put areas on the band edges; a coarse grid makes IoUs tie and land on thresholds.
SIDES = [0, 8, 16, 32, 32, 40, 64, 96, 96, 128]
BOXES = st.tuples(*[st.sampled_from([0, 0, 8, 16, 32, 0.1])] * 2, *[st.sampled_from(SIDES)] * 2).map(list)
SCORES = st.sampled_from([0.0, -0.0, -1.5, 0.25, 0.5, 0.5, 0.5 + 2**-53, 0.9, 7.0])


@st.composite
def coco_cases(draw, images=(5, 3, 9), labels=(7, 2)):
    """A data set and a result list."""
    place = {"image_id": st.sampled_from(images), "category_id": st.sampled_from(labels), "bbox": BOXES}
    crowd = st.sampled_from([0, 0, 0, 1])
    annotations = draw(st.lists(st.fixed_dictionaries({**place, "iscrowd": crowd}), min_size=1, max_size=20))
    for number, annotation in enumerate(annotations, 1):
        box_area = annotation["bbox"][2] * annotation["bbox"][3]
        annotation.update(id=number, area=draw(st.sampled_from([box_area, box_area, 32**2, 96**2])))
    results = draw(st.lists(st.fixed_dictionaries({**place, "score": SCORES}), min_size=1, max_size=40))
    return data_set(annotations, images, labels), results


def data_set(annotations, images, labels):
    return {
        "images": [{"id": image, "width": 640, "height": 480} for image in images],
        "categories": [{"id": label, "name": f"class {label}"} for label in labels],
        "annotations": annotations,
    }


def random_case(seed, images=30, labels=4, objects=8, copies=6, decimals=2):
    """A larger case, with detections scattered about the objects and shuffled."""
    rng = np.random.default_rng(seed)
    count = images * objects
    boxes = np.hstack([rng.uniform(0, 400, (count, 2)), rng.uniform(4, 160, (count, 2))]).round(decimals)
    image, label = rng.integers(1, images + 1, count), rng.integers(1, labels + 1, count)
    annotations = [
        {
            "id": n + 1,
            "image_id": i,
            "category_id": c,
            "bbox": b,
            "area": b[2] * b[3],
            "iscrowd": int(n % 17 == 0),
        }
        for n, (i, c, b) in enumerate(zip(image.tolist(), label.tolist(), boxes.tolist(), strict=True))
    ]
    source = rng.integers(0, count, count * copies)
    noise = rng.normal(0, 1, (len(source), 4)) * rng.choice([0.02, 0.1, 0.3], (len(source), 1))
    found = np.abs(boxes[source] + noise * boxes[source][:, [2, 3, 2, 3]]).round(decimals)
    scores = rng.random(len(source)).round(decimals)
    results = [
        {"image_id": i, "category_id": c, "bbox": b, "score": s}
        for i, c, b, s in zip(
            *(a.tolist() for a in (image[source], label[source], found, scores)), strict=True
        )
    ]
    return data_set(annotations, range(1, images + 1), range(1, labels + 1)), results


def pycocotools_eval(truth, results, **params):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = copy.deepcopy(truth)
        coco.createIndex()
        evaluator = COCOeval(coco, coco.loadRes(copy.deepcopy(results)), "bbox")
        vars(evaluator.params).update(params)
        evaluator.evaluate()
        evaluator.accumulate()
        if not params:
            evaluator.summarize()
    return evaluator
