import numpy as np
import pytest
from framework_cases import PREDICTIONS, TARGETS, assert_scores_as, run_recipe, through_every_door
from stream_cases import SIDE, assert_same, coco_truth, write_json

import apmeter

torch = pytest.importorskip("torch")
pytest.importorskip("torchvision")

from PIL import Image  # noqa: E402
from torchvision.datasets import CocoDetection, wrap_dataset_for_transforms_v2  # noqa: E402
from torchvision.transforms.v2 import ConvertBoundingBoxFormat  # noqa: E402
from torchvision.tv_tensors import BoundingBoxes  # noqa: E402

ORDER = np.argsort([item["image_id"] for item in TARGETS]).tolist()
TRUTH, FOUND = ([side[place] for place in ORDER] for side in (TARGETS, PREDICTIONS))


def converted(numbers, given, wanted):
    return ConvertBoundingBoxFormat(wanted)(BoundingBoxes(numbers, format=given, canvas_size=(SIDE, SIDE)))


@pytest.mark.parametrize("layouts", [["XYXY"], ["XYWH"], ["CXCYWH"], ["XYWH", "XYXY", "CXCYWH"]], ids=str)
@pytest.mark.parametrize("box_format", [None, "xywh"])
def test_boxes_are_read_in_their_format(layouts, box_format):
    truth, found = (
        [
            item | {"boxes": converted(item["boxes"], "XYXY", layouts[number % len(layouts)])}
            for number, item in enumerate(side)
        ]
        for side in (TARGETS, PREDICTIONS)
    )
    assert_scores_as(through_every_door(truth, found, box_format=box_format), TARGETS, PREDICTIONS)


def test_one_dict_of_columns():
    truth = {"boxes": converted([[10.0, 10, 30, 40]], "XYXY", "XYWH"), "labels": [1]}
    assert (
        apmeter.evaluate(truth, {"boxes": [[10, 10, 30, 40]], "labels": [1], "scores": [1]}, "voc12").map == 1
    )


@pytest.mark.parametrize("layout", ["XYWHR", "CXCYWHR", "XYXYXYXY"])
def test_rotated_boxes_have_torchvisions_corners(layout):
    numbers = torch.tensor([[100.0 * step, 50, 40, 6, 37.0 * step] for step in range(1, 10)])
    corners = converted(numbers, "CXCYWHR", "XYXYXYXY")
    truth = [{"boxes": converted(numbers, "CXCYWHR", layout), "labels": [1] * 9}]
    found = {"labels": [1] * 9, "scores": np.linspace(0, 1, 9)}
    result = apmeter.evaluate(truth, [found | {"corners": corners.data}], iou_type="obb", iou=0.999)
    assert result.map == 1
    assert apmeter.evaluate(truth, [found | {"boxes": corners}]).protocol.iou_type == "obb"


@pytest.fixture
def dataset(tmp_path):
    return CocoDetection(
        tmp_path / "images/val", write_json(tmp_path / "instances.json", coco_truth(TARGETS, names=True))
    )


@pytest.mark.parametrize(
    "options", [{}, {"iou_type": "segm"}, {"iou_type": "keypoints", "sigmas": [0.3, 0.3]}]
)
@pytest.mark.parametrize("places", [None, range(20, 2, -1)])
def test_coco_detection_without_a_picture(dataset, places, options):
    given = (
        wrap_dataset_for_transforms_v2(dataset)
        if places is None
        else torch.utils.data.Subset(dataset, places)
    )
    truth, found = ([side[place] for place in places or range(len(side))] for side in (TRUTH, FOUND))
    result = apmeter.evaluate(given, found, **options)
    assert_scores_as(result, truth, found, **options)
    evaluator = apmeter.Evaluator(**options)
    evaluator.update(found, given)
    assert_same(evaluator.compute(), result)


def test_a_subset_of_another_data_set_is_refused():
    with pytest.raises(apmeter.InputError, match="Subset of 'list'"):
        apmeter.evaluate(torch.utils.data.Subset([1], [0]), FOUND)


def test_the_recipe_and_a_loaders_targets(dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset.root.mkdir(parents=True)
    for image in dataset.coco.imgs.values():
        Image.new("RGB", (SIDE, SIDE)).save(dataset.root / image["file_name"])
    outputs = iter(FOUND)
    assert_scores_as(run_recipe("torchvision", model=lambda _: [next(outputs)])["result"], TRUTH, FOUND)
    evaluator = apmeter.Evaluator()
    for found, (_, target) in zip(FOUND, dataset, strict=True):
        evaluator.update([found], [target])
    assert_scores_as(evaluator.compute(), TRUTH, FOUND)
