"""What each framework does with pycocotools, done to both libraries."""

import contextlib
import copy
import io
import pickle
from importlib import import_module

import numpy as np
import pytest
from cocoapi_cases import IOU_TYPES, OURS, assert_same, case, compare, dataset, evaluator, finish, saved

BATCHES = [[3, 1], [9], [8, 2, 7], [4, 5, 6, 3]]
"""Image 9 has no detections, and a sampler's padding repeats image 3."""


def in_batches(library, truth, results, iou_type, score_batch):
    evaluation = library.COCOeval(copy.deepcopy(dataset(library, truth)), iouType=iou_type)
    seen, parts = [], []
    for batch in BATCHES:
        found = [dict(result) for result in results if result["image_id"] in batch]
        evaluation.cocoDt = library.COCO.loadRes(evaluation.cocoGt, found) if found else library.COCO()
        evaluation.params.imgIds = list(np.unique(batch))
        entries = np.asarray(score_batch(evaluation))
        seen += evaluation.params.imgIds
        parts.append(pickle.dumps(entries.reshape(-1, len(evaluation.params.areaRng), len(batch))))
    image_ids, firsts = np.unique(seen, return_index=True)
    evaluation.evalImgs = list(
        np.concatenate([pickle.loads(part) for part in parts], 2)[..., firsts].flatten()
    )
    evaluation.params.imgIds = list(image_ids)
    evaluation._paramsEval = copy.deepcopy(evaluation.params)
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


def torchvision_batch(evaluation):
    evaluation.evaluate()
    return evaluation.evalImgs


def detr_batch(evaluation):
    params = evaluation.params
    params.catIds = list(np.unique(params.catIds))
    evaluation._prepare()
    overlaps = evaluation.computeOks if params.iouType == "keypoints" else evaluation.computeIoU
    evaluation.ious = {
        (image, label): overlaps(image, label) for image in params.imgIds for label in params.catIds
    }
    return [
        evaluation.evaluateImg(image, label, band, params.maxDets[-1])
        for label in params.catIds
        for band in params.areaRng
        for image in params.imgIds
    ]


@pytest.mark.parametrize("score_batch", [torchvision_batch, detr_batch])
@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_torchvision_and_detr_merge_batches(iou_type, score_batch, tmp_path):
    truth, results = case(iou_type)
    (path,) = saved(tmp_path, truth=truth)
    ours, reference = compare(lambda library: in_batches(library, path, results, iou_type, score_batch))
    ours.eval = pickle.loads(pickle.dumps(ours.eval))
    assert_same(ours, reference)
    assert ours.eval["params"].imgIds == list(range(1, 10))


@pytest.mark.parametrize("score_batch", [torchvision_batch, detr_batch])
@pytest.mark.parametrize("renumber", [lambda number: number - 1, lambda number: number % 3 + 1])
def test_annotation_ids_never_affect_merged_batches(renumber, score_batch):
    truth, results = case()
    expected = finish(evaluator(OURS, truth, results))
    for record in truth["annotations"]:
        record["id"] = renumber(record["id"])
    with pytest.warns(UserWarning, match="annotation-ids"):
        assert_same(in_batches(OURS, truth, results, "bbox", score_batch), expected)


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_detectron2_and_yolox_hand_the_groups_to_their_own_code(iou_type):
    def calls(library):
        class Optimised(library.COCOeval):
            def evaluate(self):
                self._prepare()
                overlaps = self.computeOks if iou_type == "keypoints" else self.computeIoU
                keys = [(image, label) for image in self.params.imgIds for label in self.params.catIds]
                self.handed = [
                    [(one["id"], one.get("score"), one["area"], bool(one.get("ignore"))) for one in side[key]]
                    for key in keys
                    for side in (self._gts, self._dts)
                ]
                self.shapes = [np.shape(overlaps(*key)) for key in keys]

            def accumulate(self):
                self.eval = dict(finish(evaluator(library, *case(iou_type), iou_type)).eval)

        evaluation = finish(evaluator(library, *case(iou_type), iou_type, Optimised))
        with contextlib.redirect_stdout(io.StringIO()) as captured:
            evaluation.summarize()
        evaluation.printed = captured.getvalue()
        return evaluation

    ours, reference = compare(calls)
    assert (ours.handed, ours.shapes, ours.printed) == (reference.handed, reference.shapes, reference.printed)


@pytest.mark.parametrize("from_files", [True, False])
def test_detectron2_scores_rotated_boxes_with_its_own_iou(from_files, tmp_path):
    truth, results = case()
    for record in truth["annotations"] + results:
        record["bbox"].append(record["category_id"] * 10.0)
    if from_files:
        truth, results = saved(tmp_path, truth=truth, results=results)

    def calls(library):
        maskUtils = import_module(library.COCOeval.__module__).maskUtils

        class Rotated(library.COCOeval):
            def computeIoU(self, imgId, catId):
                found = sorted(self._dts[imgId, catId], key=lambda one: -one["score"])
                boxes = [[one["bbox"][:4] for one in side] for side in (found, self._gts[imgId, catId])]
                table = maskUtils.iou(*boxes, [0] * len(boxes[1]))
                return np.float32(0.9) * np.array(table, np.float32)

        return finish(evaluator(library, truth, results, kind=Rotated))

    compare(calls)


def test_detectron2_overrides_the_summary_for_its_own_cap():
    def calls(library):
        class MaxDets(library.COCOeval):
            def summarize(self):
                precision = self.eval["precision"][..., 0, self.params.maxDets.index(2)]
                self.stats = np.array([row[row > -1].mean() for row in precision])

        return finish(evaluator(library, *case(), kind=MaxDets, maxDets=[1, 2, 500]))

    compare(calls)


@pytest.mark.parametrize("use_categories", [0, 1])
def test_mmdetection_wraps_coco_and_scores_proposals(use_categories, tmp_path):
    truth, results = case()
    paths = saved(tmp_path, truth=truth, results=results)

    def calls(library):
        package = import_module(library.COCO.__module__.removesuffix(".coco"))
        assert getattr(package, "__version__", "0") < "12.0.2"

        class Wrapped(library.COCO):
            def __init__(self, annotation_file=None):
                super().__init__(annotation_file=annotation_file)
                self.img_ann_map, self.cat_img_map = self.imgToAnns, self.catToImgs

        coco = Wrapped(paths[0])
        coco.cats = {key: {**coco.cats[key], "name": "renamed"} for key in sorted(coco.cats, reverse=True)}
        coco.dataset["categories"] = list(coco.cats.values())[1:]
        assert coco.loadCats(2)[0]["name"] == "renamed"
        evaluation = library.COCOeval(coco, coco.loadRes(paths[1]), "bbox")
        evaluation.params.catIds, evaluation.params.imgIds = (
            coco.getCatIds(catNms=["renamed"]),
            coco.getImgIds(),
        )
        evaluation.params.maxDets, evaluation.params.useCats = (100, 300, 1000), use_categories
        return finish(evaluation)

    compare(calls)


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_mmdetection_pickles_the_evaluator_at_any_stage(iou_type, tmp_path):
    truth, results = case(iou_type)
    paths = saved(tmp_path, truth=truth, results=results)

    def calls(library):
        evaluation = evaluator(library, *paths, iou_type)
        for stage in ("evaluate", "accumulate", "summarize"):
            evaluation = pickle.loads(pickle.dumps(evaluation))
            getattr(evaluation, stage)()
        return copy.deepcopy(evaluation)

    ours, reference = compare(calls)
    assert ours.ious.keys() == reference.ious.keys()


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_torchmetrics_edits_annotations_and_reruns_each_class(iou_type):
    truth, results = case(iou_type)
    found = {
        **truth,
        "annotations": [{**one, "id": at, "area": 1, "iscrowd": 0} for at, one in enumerate(results, 1)],
    }

    def calls(library):
        evaluation = library.COCOeval(dataset(library, truth), dataset(library, found), iouType=iou_type)
        for record in evaluation.cocoDt.dataset["annotations"]:
            record["area"] = record["id"] * 100
        evaluation.by_class = []
        for label in (4, 3, 2, 1):
            evaluation.params.catIds = [label]
            evaluation.by_class.append(finish(evaluation).eval)
        return evaluation

    ours, reference = compare(calls)
    for one, other in zip(ours.by_class, reference.by_class, strict=True):
        for name in ("precision", "recall", "scores"):
            np.testing.assert_array_equal(one[name], other[name])
    np.testing.assert_equal(ours.ious, reference.ious)


@pytest.mark.parametrize("first_id", [2**32, 2**53, 2**62])
def test_ultralytics_uses_the_faster_names_and_huge_ids(first_id, tmp_path):
    from apmeter.pycocotools.faster import COCOeval_faster

    truth, results = case()
    for record in truth["images"]:
        record["id"] += first_id
    for record in truth["annotations"] + results:
        record["image_id"] += first_id
    paths, lines = saved(tmp_path, truth=truth, results=results), []

    def calls(library):
        coco = library.COCO(tmp_path / "truth.json")
        if library is OURS:
            found = coco.loadRes(tmp_path / "results.json")
            evaluation = COCOeval_faster(
                coco, found, iouType="bbox", lvis_style=False, print_function=lines.append
            )
        else:
            evaluation = library.COCOeval(coco, coco.loadRes(paths[1]), "bbox")
        evaluation.params.imgIds = [first_id + number for number in range(2, 8)]
        return finish(evaluation)

    ours, reference = compare(calls)
    assert [ours.stats_as_dict[name] for name in ("AP_all", "AP_50", "AP_large")] == list(
        reference.stats[[0, 1, 5]]
    )
    assert sum("Average" in line for line in lines) == 14
