"""Ultralytics' rules about labels, caps and shapes, through every front door."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stream_cases import write_shards

import apmeter
from apmeter import Evaluator, InputError
from apmeter.protocols import ULTRALYTICS
from apmeter.shards import driver, plan

BOX = "0 0.3 0.3 0.2 0.2"
FOUND = {"boxes": [[20, 20, 40, 40]], "scores": [0.9], "labels": [0]}


def data_set(folder, *labels, settings=""):
    (folder / "labels").mkdir()
    for number, lines in enumerate(labels):
        (folder / "labels" / f"{number}.txt").write_text(lines)
    (folder / "data.yaml").write_text(f"val: labels\nnames: [cat]\n{settings}")
    sizes = "".join(f"{number},100,100\n" for number in range(len(labels)))
    (folder / "sizes.csv").write_text(f"image,width,height\n{sizes}")
    return folder / "data.yaml", {"image_sizes": folder / "sizes.csv"}


def as_record(found):
    """Of an image with one prediction."""
    left, top, right, bottom = found["boxes"][0].tolist()
    record = {"image_id": found["image_id"], "category_id": 0, "score": found["scores"][0]}
    record["bbox"] = [left, top, right - left, bottom - top]
    return record | ({"keypoints": found["keypoints"].ravel().tolist()} if "keypoints" in found else {})


def in_partitions(patch):
    patch.setattr(driver, "MOST_BYTES_AT_ONCE", -1)
    patch.setattr(plan, "PARTITION_BYTES", 100)


@pytest.fixture(params=["evaluate", "evaluator", "shards"])
def score(request, tmp_path, monkeypatch):
    """Of a truth's file and each image's arrays."""

    def through_the_door(truth, predictions, protocol, **options):
        predictions = [
            {"image_id": number, **{key: np.array(value) for key, value in found.items()}}
            for number, found in enumerate(predictions)
        ]
        if request.param == "evaluate":
            return apmeter.evaluate(truth, predictions, protocol, **options)
        if request.param == "shards":
            in_partitions(monkeypatch)
            shards = write_shards(tmp_path / "shards", list(map(as_record, predictions)), 2)
            return apmeter.evaluate(truth, shards, protocol, **options)
        evaluator = pickle.loads(pickle.dumps(Evaluator(protocol, truth=truth, **options)))
        for found in predictions:
            evaluator.update([found])
        return evaluator.compute()

    return through_the_door


@pytest.mark.parametrize(
    ("protocol", "second", "objects", "code"),
    [
        ("ultralytics", f"{BOX}\n0 0.30 .3 2e-1 0.2", 2, "repeated-labels"),
        ("ultralytics", f"{BOX}\n0 0.3 0.2 0.3 0.2", 3, None),
        ("ultralytics", f"{BOX}\n0 0.5 0.5 1.02 0.2", 1, "faulty-labels"),
        ("ultralytics", f"{BOX}\n0 0.5 0.5 1.01 0.2", 3, None),
        ("ultralytics", f"{BOX}\n0 0.6 0.6 0.9 0.6 0.9 0.9", 1, "faulty-labels"),
        ("ultralytics-8.3", f"{BOX}\n0 0.5 0.5 1.001 0.2", 1, "faulty-labels"),
        ("coco", f"{BOX}\n{BOX}\n0 0.5 0.5 1.02 0.2", 4, None),
    ],
)
def test_cleaning(tmp_path, score, protocol, second, objects, code):
    truth, options = data_set(tmp_path, BOX, second)
    result = score(truth, [FOUND, FOUND], protocol, **options)
    assert result.per_class["cat"].truth_count == objects
    assert result.per_class["cat"].detection_count == min(objects, 2)
    assert {notice.code for notice in result.notices} & {"repeated-labels", "faulty-labels"} == {code} - {
        None
    }


def test_a_doubled_truth_stops_only_rules_that_would_count_it(tmp_path):
    truth, options = data_set(tmp_path, *[f"{BOX}\n{BOX}"] * 8)
    found = [FOUND | {"image_id": number} for number in range(8)]
    assert apmeter.evaluate(truth, found, "ultralytics", **options).map == pytest.approx(0.995)
    with pytest.raises(InputError, match="more than once"):
        apmeter.evaluate(truth, found, "coco", **options)


@pytest.mark.parametrize(
    ("protocol", "options", "recall"),
    [("ultralytics", {}, 1), ("ultralytics-8.3", {}, 0.6), ("ultralytics", {"sigmas": [0.01] * 2}, 0)],
)
def test_whose_sigmas(tmp_path, score, protocol, options, recall):
    settings = "kpt_shape: [2, 3]\nkpt_oks_sigmas: [5, 5]"
    truth, sizes = data_set(tmp_path, *[f"{BOX} 0.25 0.25 2 0.35 0.35 2"] * 2, settings=settings)
    found = FOUND | {"keypoints": [[[25, 36, 1], [35, 46, 1]]]}
    result = score(truth, [found, found], protocol, iou_type="keypoints", as_is=True, **sizes, **options)
    assert result.per_class["cat"].recall == pytest.approx(recall)


@pytest.mark.parametrize("sigmas", ["[0.1]", "[0.1, 0]", "[a, b]", "{a: 1}", "[[1], [1, 2]]"])
def test_bad_sigmas(tmp_path, sigmas):
    truth, _ = data_set(tmp_path, BOX, settings=f"kpt_shape: [2, 3]\nkpt_oks_sigmas: {sigmas}")
    with pytest.raises(InputError, match="must be 2 numbers above 0"):
        apmeter.evaluate(truth, [])


def test_a_pose_needs_its_box():
    pose = {"keypoints": [[[1, 1, 2], [9, 9, 2]]], "labels": [0]}
    with pytest.raises(InputError, match="Give each pose its box"):
        apmeter.evaluate([pose], [pose | {"scores": [1]}], "ultralytics", "keypoints")


def test_probiou_needs_the_shape_of_the_image(tmp_path):
    line = "0 0.5 0.2 0.8 0.5 0.5 0.8 0.2 0.5"
    truth, options = data_set(tmp_path, line)
    (tmp_path / "found").mkdir()
    (tmp_path / "found" / "0.txt").write_text(f"{line} 0.9")
    assert apmeter.evaluate(truth, tmp_path / "found", "ultralytics", **options).map == pytest.approx(0.995)
    with pytest.raises(InputError) as refusal:
        apmeter.evaluate(truth, tmp_path / "found", "ultralytics")
    assert refusal.value.code == "need-image-sizes"


def test_probiou_reaches_boxes_that_do_not_touch_but_not_into_a_crowd():
    def square(left, side=10):
        return {"corners": [[left, 0, left + side, 0, left + side, side, left, side]], "labels": [0]}

    result = apmeter.evaluate([square(0)], [square(10.1) | {"scores": [1]}], "ultralytics", "obb", iou=0.1)
    assert result.map == pytest.approx(0.995)
    truth = [square(0, 100) | {"iscrowd": [1]}, square(0)]
    found = [square(5) | {"scores": [1]}, square(0) | {"scores": [0.5]}]
    assert apmeter.evaluate(truth, found, replace(ULTRALYTICS, crowd="region"), "obb").map == pytest.approx(
        0.995
    )


@given(st.integers(0, 10_000), st.sampled_from(["image", "class"]), st.booleans())
def test_a_raised_cap_is_that_cap_in_any_order(seed, cap_per, keep_shapes):
    rng = np.random.default_rng(seed)

    def image(number, count):
        left = rng.integers(0, 4, (count, 1)) * 20
        return {
            "image_id": number,
            "boxes": left + np.array([0, 0, 10, 10]),
            "labels": rng.integers(0, 2, count),
        }

    truth = [image(number, rng.integers(1, 6)) for number in range(4)]
    truth = [each | {"iscrowd": rng.random(len(each["labels"])) < 0.3} for each in truth]
    found = [image(number, 9) | {"scores": rng.integers(1, 5, 9) / 5} for number in range(4)]
    rules = replace(ULTRALYTICS, max_dets=(2,), cap_per=cap_per)
    cap = max(2, *(np.count_nonzero(~each["iscrowd"]) for each in truth))
    expected = apmeter.evaluate(truth, found, rules, max_dets=cap, as_is=True)
    halves = [Evaluator(rules, keep_shapes=keep_shapes, as_is=True) for _ in range(2)]
    for number in rng.permutation(4):
        halves[number % 2].update([found[number]], [truth[number]])
    for result in (apmeter.evaluate(truth, found, rules, as_is=True), halves[0].merge(halves[1]).compute()):
        assert result.protocol.max_dets == (cap,)
        np.testing.assert_array_equal(result.scores.ap, expected.scores.ap)
        np.testing.assert_array_equal(result.scores.recall, expected.scores.recall)


def test_large_shards_ask_for_a_raised_cap(tmp_path, monkeypatch):
    truth, options = data_set(tmp_path, f"{BOX}\n0 0.7 0.7 0.2 0.2", BOX)
    records = [{"image_id": image, "category_id": 0, "bbox": [20] * 4, "score": 0.9} for image in (0, 1)]
    shards, rules = write_shards(tmp_path / "shards", records, 2), replace(ULTRALYTICS, max_dets=(1,))
    expected = apmeter.evaluate(truth, shards, rules, **options)
    assert expected.protocol.max_dets == (2,)
    in_partitions(monkeypatch)
    with pytest.raises(InputError, match="pass max_dets=2"):
        apmeter.evaluate(truth, shards, rules, **options)
    assert apmeter.evaluate(truth, shards, rules, max_dets=2, **options).map == expected.map


@pytest.mark.parametrize(("right", "is_noticed"), [(100, True), (99, False), (101, False)])
def test_predictions_that_were_cut_at_the_edge(tmp_path, right, is_noticed):
    truth, options = data_set(tmp_path, "0 0.9 0.3 0.2 0.2")
    record = {"image_id": 0, "category_id": 0, "bbox": [80, 20, right - 80, 20], "score": 0.9}
    (tmp_path / "predictions.json").write_text(json.dumps([record]))
    for protocol in ("ultralytics", "coco"):
        notices = apmeter.evaluate(truth, tmp_path / "predictions.json", protocol, **options).notices
        assert any(each.code == "cut-at-edge" for each in notices) == (is_noticed and protocol != "coco")


def test_the_signature_leaves_out_the_rules_of_other_shapes():
    signature = apmeter.evaluate(
        [{"boxes": FOUND["boxes"], "labels": [0]}], [FOUND], "ultralytics-8.3"
    ).signature
    assert "|label_tolerance:0|" in signature and "gaussian" not in signature
