"""In a training loop and in the pycocotools layer, a misreading is a warning and never ends the run."""

import warnings

import numpy as np
import pytest
from check_cases import COCO_IDS, as_corners, as_fractions, base_case, changed, detector_case, in_python

from apmeter.evaluator import Evaluator
from apmeter.pycocotools.coco import COCO
from apmeter.pycocotools.cocoeval import COCOeval

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown-classes")

CLEAN = detector_case(COCO_IDS, images=80)


def by_image(records, image_ids):
    items = []
    for image in image_ids:
        own = [record for record in records if record["image_id"] == image]
        item = {"image_id": image, "boxes": np.array([record["bbox"] for record in own]).reshape(-1, 4)}
        item["labels"] = np.array([record["category_id"] for record in own], int)
        if "score" in records[0]:
            item["scores"] = np.array([record["score"] for record in own])
        items.append(item)
    return items


def in_a_loop(truth, results, repeats=0, **options):
    evaluator = Evaluator(**{"box_format": "xywh", **options})
    images = [image["id"] for image in truth["images"]]
    images += images[:repeats]
    for start in range(0, len(images), 16):
        batch = images[start : start + 16]
        evaluator.update(by_image(results, batch), by_image(truth["annotations"], batch))
    return evaluator.compute().map


def in_the_layer(truth, results):
    dataset = COCO()
    dataset.dataset = changed(truth)
    dataset.createIndex()
    evaluation = COCOeval(dataset, dataset.loadRes(changed(results)), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[0]


@pytest.mark.parametrize("run", [in_a_loop, in_the_layer])
@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        ({"bbox": as_corners}, "Convert the predicted boxes from xyxy to xywh"),
        ({"bbox": as_fractions}, "Multiply the predicted coordinates by the image's width and height"),
        ({"category_id": lambda record: record["category_id"] - 1}, "Add 1 to each predicted"),
        (
            {"category_id": lambda record: COCO_IDS.index(record["category_id"])},
            r"i with ids\[i\], where ids is",
        ),
    ],
)
def test_a_misreading_is_one_warning(run, mistake, remedy):
    sides = CLEAN[0], changed(CLEAN[1], **mistake)
    with pytest.warns(UserWarning, match=remedy) as caught:
        assert run(*sides) == pytest.approx(in_python(*sides, as_is=True).map)
    [message] = [
        str(each.message) for each in caught if "look" in str(each.message) or "seem" in str(each.message)
    ]
    assert "--" not in message


@pytest.mark.parametrize("run", [in_a_loop, in_the_layer])
@pytest.mark.parametrize("sides", [base_case(), CLEAN, detector_case(error=0.5, confusion=0.9)])
def test_honest_models_get_no_warning(run, sides):
    with warnings.catch_warnings(action="error"):
        assert run(*sides) == pytest.approx(in_python(*sides).map)


def test_the_evaluators_default_layout_on_sizes():
    with pytest.warns(UserWarning, match='Create the Evaluator with box_format="xywh"'):
        in_a_loop(*CLEAN, box_format="xyxy")


def test_images_that_a_sampler_repeats_count_once():
    assert in_a_loop(*CLEAN, repeats=5) == pytest.approx(in_python(*CLEAN).map)


def test_bfloat16_boxes():
    torch = pytest.importorskip("torch")
    boxes, labels = torch.tensor([[601.0, 401.0, 615.0, 419.0]]), torch.tensor([1])
    evaluator = Evaluator()
    evaluator.update(
        [{"boxes": boxes.bfloat16(), "labels": labels, "scores": torch.ones(1)}],
        [{"boxes": boxes, "labels": labels}],
    )
    result = evaluator.compute()
    assert result.map < 0.9
    assert [notice.code for notice in result.notices] == ["bfloat16-boxes"]
