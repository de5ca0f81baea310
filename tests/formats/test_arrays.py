"""`evaluate` on arrays in memory."""

import subprocess
import sys

import numpy as np
import pytest
from stream_cases import RULES, assert_same, coco_records, coco_truth, codes, make_images, with_ids

import apmeter
from apmeter import InputError, rle

PREDICTIONS, TARGETS = make_images()
BOX = {"boxes": [[0, 0, 10, 10]], "labels": [1]}
FOUND = {**BOX, "scores": [0.5]}


def converted(items, convert):
    return [
        {key: convert(value) if isinstance(value, np.ndarray) else value for key, value in item.items()}
        for item in items
    ]


def padded(items, fill=0, marker=None):
    most = max(len(item["labels"]) for item in items)
    batch = {"image_id": np.array([item["image_id"] for item in items])}
    for key in items[0].keys() - {"image_id", "neg_category_ids"}:
        batch[key] = np.zeros((len(items), most, *items[0][key].shape[1:]), items[0][key].dtype)
        batch[key][...] = fill
        for image, item in enumerate(items):
            batch[key][image, : len(item[key])] = item[key]
    counts = np.array([len(item["labels"]) for item in items])
    return (
        batch
        | {None: {}, "counts": {"counts": counts}, "valid": {"valid": np.arange(most) < counts[:, None]}}[
            marker
        ]
    )


@pytest.mark.parametrize("rules", RULES)
def test_per_image_dicts_score_as_the_same_data_in_coco_form(rules):
    expected = apmeter.evaluate(
        coco_truth(TARGETS), coco_records(with_ids(PREDICTIONS, TARGETS)), **RULES[rules]
    )
    assert_same(apmeter.evaluate(TARGETS, PREDICTIONS, **RULES[rules]), expected)
    assert_same(apmeter.evaluate(TARGETS, with_ids(PREDICTIONS, TARGETS)[::-1], **RULES[rules]), expected)


@pytest.mark.parametrize("rules", ["coco", "masks", "keypoints", "dota"])
def test_nested_lists_score_as_arrays(rules):
    sides = (converted(side, np.ndarray.tolist) for side in (TARGETS, PREDICTIONS))
    assert_same(
        apmeter.evaluate(*sides, **RULES[rules]), apmeter.evaluate(TARGETS, PREDICTIONS, **RULES[rules])
    )


@pytest.mark.parametrize("rules", ["coco", "masks", "keypoints"])
def test_a_dict_of_columns_scores_as_per_image_dicts(rules):
    def columns(items):
        keys = items[0].keys() - {"image_id", "neg_category_ids"}
        ids = [item["image_id"] for item in items for _ in item["labels"]]
        return {key: np.concatenate([item[key] for item in items]) for key in keys} | {"image_id": ids}

    pairs = [
        pair for pair in zip(with_ids(PREDICTIONS, TARGETS), TARGETS, strict=True) if len(pair[0]["labels"])
    ]
    predictions, targets = map(list, zip(*pairs, strict=True))
    result = apmeter.evaluate(columns(targets), columns(predictions), **RULES[rules])
    assert_same(result, apmeter.evaluate(targets, predictions, **RULES[rules]))
    assert "images-without-labels" in codes(result)


@pytest.mark.parametrize(("fill", "marker"), [(0, None), (-1, None), (7, "counts"), (7, "valid")])
@pytest.mark.parametrize("rules", ["coco", "masks"])
def test_padding_is_left_out(fill, marker, rules):
    sides = (padded(side, fill, marker) for side in (TARGETS, with_ids(PREDICTIONS, TARGETS)))
    assert_same(
        apmeter.evaluate(*sides, **RULES[rules]), apmeter.evaluate(TARGETS, PREDICTIONS, **RULES[rules])
    )


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("rules", ["coco", "masks", "keypoints"])
def test_tensors_of_any_float_type_with_gradients(dtype, rules):
    torch = pytest.importorskip("torch")

    def tensor(array):
        value = torch.from_numpy(array)
        return value.to(getattr(torch, dtype)).requires_grad_() if value.is_floating_point() else value

    def rounded(array):
        return tensor(array).detach().double().numpy() if array.dtype.kind == "f" else array

    targets = [{**item, "image_id": torch.tensor([item["image_id"]])} for item in converted(TARGETS, tensor)]
    result = apmeter.evaluate(targets, converted(PREDICTIONS, tensor), **RULES[rules])
    assert_same(result, apmeter.evaluate(converted(TARGETS, rounded), PREDICTIONS, **RULES[rules]))
    assert ("bfloat16-boxes" in codes(result)) == (dtype == "bfloat16")


def test_padded_tensors():
    torch = pytest.importorskip("torch")
    sides = converted([padded(TARGETS), padded(with_ids(PREDICTIONS, TARGETS))], torch.from_numpy)
    assert_same(
        apmeter.evaluate(*sides, iou_type="segm"), apmeter.evaluate(TARGETS, PREDICTIONS, iou_type="segm")
    )


def test_whole_numbers_are_not_rounded_to_join_half_precision_tensors():
    torch = pytest.importorskip("torch")
    boxes = [torch.tensor([[0, 0, 8, 8]], dtype=torch.float16), torch.tensor([[4097, 4097, 4099, 4099]])]
    targets = [{"boxes": each.tolist(), "labels": [1]} for each in boxes]
    assert apmeter.evaluate(targets, [{**FOUND, "boxes": each} for each in boxes], "voc12", iou=0.99).map == 1


def test_float16_boxes_are_widened_before_their_areas_overflow():
    box = {"boxes": np.array([[0, 0, 1000, 1000]], np.float16), "labels": [1]}
    assert apmeter.evaluate([box], [{**box, "scores": [1]}]).metrics["APl"] == pytest.approx(1)


def test_mask_rcnn_probabilities_are_cut_at_a_half():
    soft = [{**item, "masks": np.where(item["masks"], 0.51, 0.5)[:, None]} for item in PREDICTIONS]
    assert_same(
        apmeter.evaluate(TARGETS, soft, iou_type="segm"),
        apmeter.evaluate(TARGETS, PREDICTIONS, iou_type="segm"),
    )
    logits = [{**item, "masks": np.where(item["masks"], 4.0, -4.0)} for item in PREDICTIONS]
    with pytest.raises(InputError, match="masks > 0"):
        apmeter.evaluate(TARGETS, logits, iou_type="segm")


def test_masks_as_rles_and_polygons():
    target = {"masks": [[[2, 2, 12, 2, 12, 12, 2, 12]]], "labels": [1]}
    mask = rle.from_polygons(target["masks"][0], 20, 20)
    assert (
        apmeter.evaluate([target], [{"masks": [mask], "labels": [1], "scores": [1]}], "voc12", "segm").map
        == 1
    )


@pytest.mark.parametrize("label", [[1.0], [[1]], np.array([1], np.uint8), ["1"], 1])
def test_spellings_of_a_label(label):
    assert apmeter.evaluate([BOX], [{**FOUND, "labels": label}], "voc12").map == 1


def test_text_labels_huge_labels_and_images_with_nothing():
    for label in ("交通灯", 2**62, -5):
        targets = [{}, {**BOX, "labels": [label]}, {"boxes": np.zeros((0, 4)), "labels": []}]
        predictions = [{"boxes": [], "labels": [], "scores": []}, {**FOUND, "labels": [label]}, {}]
        result = apmeter.evaluate(targets, predictions, "voc12")
        assert (result.per_class[str(label)].ap, result.image_count) == (1, 3)


def test_a_flag_that_only_some_images_have():
    result = apmeter.evaluate([BOX, {**BOX, "difficult": [True]}], [FOUND, {}], "voc12")
    assert (result.map, result.per_class["1"].truth_count) == (1, 1)


def test_a_repeated_image_counts_once():
    result = apmeter.evaluate(TARGETS + TARGETS[:3], PREDICTIONS + PREDICTIONS[:3])
    assert_same(result, apmeter.evaluate(TARGETS, PREDICTIONS))
    assert codes(result).count("repeated-images") == 1


def test_the_result_holds_none_of_the_callers_arrays():
    predictions = {key: np.array(value, np.float64) for key, value in FOUND.items()}
    scene = apmeter.evaluate(BOX, predictions).scene
    assert not np.shares_memory(scene.predictions.boxes, predictions["boxes"])
    assert not np.shares_memory(scene.predictions.score, predictions["scores"])


@pytest.mark.parametrize(
    ("targets", "predictions", "message"),
    [
        ([BOX, BOX], [FOUND], "predictions for 1 image and truth for 2"),
        ([BOX], [BOX], r"predictions\[0\] has no 'scores'"),
        (
            [BOX, BOX],
            [FOUND, {**FOUND, "scores": [1, 2]}],
            r"predictions\[1\] has arrays of different lengths",
        ),
        ([BOX], [{**FOUND, "boxes": [[0, 0, 1]]}], r"'boxes' must be numbers of the shape \(objects, 4\)"),
        ([BOX], [{**FOUND, "boxes": [[0, 0, 1, np.nan]]}], "NaN"),
        ([BOX], [{**FOUND, "labels": [0.9]}], "whole numbers or names"),
        ([BOX, BOX], [FOUND, {"pred_boxes": [[0, 0, 1, 1]]}], "has no 'labels'. Its keys are 'pred_boxes'"),
        ([{**BOX, "image_id": 1}, BOX], [FOUND, FOUND], "Give every image an id, or none"),
        ([{**BOX, "image_id": 1}, {"image_id": 1}], [FOUND, FOUND], "stands for two images"),
        (coco_truth(TARGETS), PREDICTIONS, "need an 'image_id'"),
        ({**BOX, "image_id": [1, 2]}, FOUND, "one image_id for each"),
        ({"boxes": np.ones((2, 3, 4)), "labels": np.ones((2, 2))}, [], "don't fit together"),
    ],
)
def test_bad_arrays(targets, predictions, message):
    with pytest.raises(InputError, match=message):
        apmeter.evaluate(targets, predictions)


def test_neither_torch_nor_dask_is_imported():
    script = (
        f"import sys, apmeter; e = apmeter.Evaluator(); e.update([{FOUND}], [{BOX}]); e.gather().compute();"
        "assert not {'torch', 'torchmetrics', 'dask', 'distributed'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
