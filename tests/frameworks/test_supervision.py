import pickle

import numpy as np
import pytest
from framework_cases import NAMES, PREDICTIONS, TARGETS, assert_scores_as, only, through_every_door
from stream_cases import SIDE, assert_same, coco_truth, write_json

import apmeter

sv = pytest.importorskip("supervision")

PLAIN_TRUTH = only(TARGETS, "boxes", "masks", "corners", "labels", "iscrowd", "area")


def detections(item, numbers=lambda labels: labels, named=True, oriented=False):
    if not len(item["labels"]):
        return sv.Detections.empty()
    data = {key: item[key] for key in ("iscrowd", "area") if key in item}
    if oriented:
        data["xyxyxyxy"] = item["corners"].reshape(-1, 4, 2)
    if named:
        data["class_name"] = np.array(NAMES)[item["labels"]]
    return sv.Detections(item["boxes"], item["masks"], item.get("scores"), numbers(item["labels"]), data=data)


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "obb"])
@pytest.mark.parametrize("named", [(True, True), (True, False), (False, True), (False, False)])
def test_detections_on_both_sides(named, iou_type):
    truth, found = (
        [detections(item, named=each, oriented=True) for item in side]
        for side, each in zip((TARGETS, PREDICTIONS), named, strict=True)
    )
    result = through_every_door(truth, found, iou_type=iou_type)
    assert_scores_as(result, PLAIN_TRUTH, PREDICTIONS, iou_type=iou_type)
    assert ("kind 3" in result.per_class) == named[0]


@pytest.mark.parametrize("options", [{}, {"classes": NAMES[::-1]}], ids=str)
@pytest.mark.parametrize("numbers", [lambda labels: 9 - labels, lambda _: None], ids=["reversed", "absent"])
def test_names_go_before_numbers(numbers, options):
    evaluator = apmeter.Evaluator(**options)
    for found, target in zip(PREDICTIONS, TARGETS, strict=True):
        evaluator.update(detections(found, numbers), detections(target))
        evaluator = pickle.loads(pickle.dumps(evaluator))
    assert_scores_as(evaluator.compute(), PLAIN_TRUTH, PREDICTIONS, **options)


@pytest.mark.parametrize(
    "options",
    [{"class_map": {"kind 2": "kind 9", "kind 1": "other", "kind 3": "other"}}, {"only_classes": NAMES[2:5]}],
    ids=str,
)
def test_classes_are_merged_or_chosen_by_their_names(options):
    truth, found = (list(map(detections, side)) for side in (TARGETS, PREDICTIONS))
    result = through_every_door(truth, found, **options)
    assert_scores_as(result, PLAIN_TRUTH, PREDICTIONS, classes=NAMES, **options)


@pytest.mark.filterwarnings("error")
def test_a_class_that_the_first_truth_lacks_raises_no_false_alarm():
    boxes = np.arange(100.0)[:, None] * 20 + [0, 0, 15, 15]
    labels = np.arange(100) % 5
    found = sv.Detections(
        boxes, None, np.linspace(0, 1, 100), labels, data={"class_name": np.array(NAMES)[labels]}
    )
    apmeter.Evaluator().update(found, found[labels > 0])
    with pytest.warns(UserWarning, match="one too low"):
        apmeter.Evaluator().update([found], [{"boxes": boxes, "labels": labels + 1}])


def test_one_number_with_two_names_is_refused_unless_the_numbers_are_asked_for():
    first, second = (
        sv.Detections(
            np.array([[0.0, 0, 9, 9]]), None, np.ones(1), np.zeros(1, int), data={"class_name": [name]}
        )
        for name in ("car", "truck")
    )
    evaluator = apmeter.Evaluator()
    evaluator.update(first, first)
    with pytest.raises(apmeter.InputError, match="class 0 is 'car' in one image and 'truck' in another"):
        evaluator.update(second, first)
    assert evaluator.image_count == 1
    assert apmeter.evaluate([first, first], [first, second], join_classes_by="id").map == 1


@pytest.mark.parametrize(("iou_type", "force_masks"), [("bbox", False), ("segm", False), ("segm", True)])
def test_a_data_set_scores_as_its_file_without_a_picture(iou_type, force_masks, tmp_path):
    content = coco_truth(TARGETS, names=True)
    content["images"] = [image | {"width": SIDE, "height": SIDE} for image in content["images"]]
    path = write_json(tmp_path / "truth.json", content)
    dataset = sv.DetectionDataset.from_coco(str(tmp_path), str(path), force_masks)
    found = list(map(detections, PREDICTIONS))
    by_path = [item | {"image_id": path} for item, path in zip(PLAIN_TRUTH, dataset.image_paths, strict=True)]
    result = apmeter.evaluate(dataset, iter(found), iou_type=iou_type)
    assert_scores_as(result, by_path, PREDICTIONS, iou_type=iou_type)
    by_name = dict(zip(dataset.image_paths[::-1], found[::-1], strict=True))
    assert_same(apmeter.evaluate(dataset, by_name, iou_type=iou_type), result)
    at_once, loaded = (
        apmeter.Evaluator(iou_type=iou_type),
        apmeter.Evaluator(iou_type=iou_type, truth=dataset),
    )
    at_once.update(found, dataset)
    loaded.update(found, only(by_path, "image_id"))
    assert_same(at_once.compute(), result)
    assert_same(loaded.compute(), result)


def test_compact_masks():
    found = list(map(detections, PREDICTIONS))
    for each in filter(len, found):
        each.mask = sv.CompactMask.from_dense(each.mask, each.xyxy, (SIDE, SIDE))
    result = apmeter.evaluate(PLAIN_TRUTH, found, iou_type="segm")
    assert_scores_as(result, PLAIN_TRUTH, PREDICTIONS, iou_type="segm")
