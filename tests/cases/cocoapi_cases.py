"""Runs the same calls on pycocotools and on apmeter's layer, and compares what comes out."""

import copy
import json
from importlib import import_module
from types import SimpleNamespace

import numpy as np
from box_cases import random_case
from pycocotools import mask as reference_mask

IOU_TYPES = ["bbox", "segm", "keypoints"]


def api(package):
    coco, cocoeval, mask = (import_module(f"{package}.{name}") for name in ("coco", "cocoeval", "mask"))
    return SimpleNamespace(COCO=coco.COCO, COCOeval=cocoeval.COCOeval, Params=cocoeval.Params, mask=mask)


OURS, REFERENCE = api("apmeter.pycocotools"), api("pycocotools")


def case(iou_type="bbox", seed=0, images=8, **sizes):
    """Truth with boxes, polygons, crowd RLEs and poses, and results of one kind, with tied scores."""
    truth, results = random_case(seed, images=images, labels=3, objects=5, copies=3, decimals=1, **sizes)
    rng = np.random.default_rng(seed)
    for record in truth["annotations"]:
        record["segmentation"] = [outline(record["bbox"])]
        if record["iscrowd"]:
            record["segmentation"] = {"size": [480, 640], "counts": [20_000, 100_000, 480 * 640 - 120_000]}
        visibility = rng.integers(0, 3, 17) * (record["id"] % 7 > 0)
        record.update(keypoints=pose(record["bbox"], visibility), num_keypoints=int((visibility > 0).sum()))
    for record in results if iou_type != "bbox" else ():
        box = record.pop("bbox")
        if iou_type == "segm":
            rle = reference_mask.frPyObjects([outline(box)], 480, 640)[0]
            record["segmentation"] = {**rle, "counts": rle["counts"].decode()}
        else:
            record["keypoints"] = pose(box, np.ones(17))
    truth["images"] += [{"id": images + 1, "width": 640, "height": 480}]
    truth["categories"] += [{"id": 4, "name": "absent"}]
    return truth, results


def outline(box):
    x, y, width, height = box
    return [x, y, x + width, y + height / 4, x + width, y + height, x + width / 3, y + height]


def pose(box, visibility):
    along = np.linspace(0, 1, 17)
    points = [box[0] + box[2] * along, box[1] + box[3] * (along * 5 % 1), visibility]
    return np.column_stack(points).round(2).ravel().tolist()


def saved(folder, **contents):
    for name, content in contents.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return [str(folder / f"{name}.json") for name in contents]


def dataset(library, truth):
    if isinstance(truth, str):
        return library.COCO(truth)
    coco = library.COCO()
    coco.dataset = copy.deepcopy(truth)
    coco.createIndex()
    return coco


def evaluator(library, truth, results, iou_type="bbox", kind=None, **params):
    coco = dataset(library, truth)
    evaluation = (kind or library.COCOeval)(coco, coco.loadRes(copy.deepcopy(results)), iou_type)
    vars(evaluation.params).update(copy.deepcopy(params))
    return evaluation


def finish(evaluation):
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


def by_steps(library):
    """A subclass that changes nothing, but that takes the layer off its quick route."""

    class Stepwise(library.COCOeval):
        def evaluateImg(self, *arguments):
            return super().evaluateImg(*arguments)

    return Stepwise


def assert_same_curves(ours, reference):
    assert ours.eval["counts"] == reference.eval["counts"]
    for name in ("precision", "recall", "scores"):
        np.testing.assert_array_equal(ours.eval[name], reference.eval[name], strict=True, err_msg=name)


def assert_same(ours, reference):
    assert_same_curves(ours, reference)
    np.testing.assert_array_equal(ours.stats, reference.stats, strict=True)


def compare(calls):
    """`calls(library)` gives a summarized evaluation. Both must agree, on a figure that isn't trivial."""
    ours, reference = calls(OURS), calls(REFERENCE)
    assert_same(ours, reference)
    assert 0 < reference.stats[1] < 1
    return ours, reference
