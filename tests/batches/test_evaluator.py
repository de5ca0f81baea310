import copy
import json
import pickle
import warnings
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stream_cases import (
    RULES,
    assert_same,
    coco_records,
    coco_truth,
    codes,
    make_images,
    with_ids,
    write_json,
)

import apmeter
from apmeter import Evaluator, InputError
from apmeter.batches import scorer, stream
from apmeter.batches import state as tally
from apmeter.options import Options, RuleOptions

PREDICTIONS, TARGETS = make_images()
NAMES = [f"kind {label}" for label in range(10)]


def fed(evaluator, predictions=PREDICTIONS, targets=TARGETS, size=5):
    for start in range(0, len(predictions), size):
        evaluator.update(predictions[start : start + size], targets and targets[start : start + size])
    return evaluator


@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize("rules", RULES)
def test_equals_evaluate(rules, size):
    result, expected = (
        fed(Evaluator(**RULES[rules]), size=size).compute(),
        apmeter.evaluate(TARGETS, PREDICTIONS, **RULES[rules]),
    )
    assert_same(result, expected)
    np.testing.assert_array_equal(result.precision, expected.precision)
    assert set(codes(result)) <= set(codes(expected))


@pytest.mark.parametrize("rules", RULES)
def test_with_a_loaded_truth(rules, tmp_path):
    path = write_json(tmp_path / "truth.json", coco_truth(TARGETS, names=True))
    evaluator = fed(Evaluator(truth=path, **RULES[rules]), with_ids(PREDICTIONS, TARGETS), None)
    expected = apmeter.evaluate(path, coco_records(with_ids(PREDICTIONS, TARGETS)), **RULES[rules])
    path.unlink()
    assert_same(evaluator.compute(), expected)
    evaluator = pickle.loads(pickle.dumps(evaluator))
    evaluator.reset()
    assert_same(fed(evaluator, size=1).compute(), expected)


@given(st.data(), st.sampled_from(sorted(RULES)), st.integers(0, 50))
def test_any_batching_order_repeats_and_merging(data, rules, seed):
    predictions, targets = make_images(seed)
    images = range(len(targets))
    order = data.draw(st.permutations([*images, *data.draw(st.lists(st.sampled_from(images), max_size=6))]))
    evaluators = [Evaluator(**RULES[rules], as_is=True) for _ in range(3)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "MOST_WAITING_ROWS", data.draw(st.sampled_from([1, 30, 10**6])))
        patch.setattr(tally, "MOST_LOOSE_PARTS", 3)
        while order:
            size, rank = data.draw(st.integers(1, 7)), data.draw(st.integers(0, 2))
            batch, order = order[:size], order[size:]
            evaluators[rank].update([predictions[i] for i in batch], [targets[i] for i in batch])
            if data.draw(st.booleans()):
                evaluators[rank] = pickle.loads(pickle.dumps(evaluators[rank]))
    result = evaluators[0].merge(evaluators[1].merge(evaluators[2])).compute()
    assert_same(result, apmeter.evaluate(targets, predictions, **RULES[rules], as_is=True))


def test_real_data(reference_data):
    folder = reference_data("coco-val2014-100")
    truth, results = (
        folder / "instances_val2014_100.json",
        folder / "instances_val2014_fakebbox100_results.json",
    )
    by_image = {}
    for record in json.loads(results.read_text()):
        by_image.setdefault(record["image_id"], []).append(record)
    keys = {"boxes": "bbox", "scores": "score", "labels": "category_id"}
    predictions = [
        {"image_id": image, **{key: [record[name] for record in records] for key, name in keys.items()}}
        for image, records in by_image.items()
    ]
    evaluator = fed(Evaluator(truth=truth, box_format="xywh"), predictions[::-1], None)
    assert_same(evaluator.compute(), apmeter.evaluate(truth, results))


@pytest.mark.parametrize("rules", ["coco", "voc07"])
def test_images_without_ids_all_count_in_order_of_arrival(rules):
    targets = [{key: value for key, value in item.items() if key != "image_id"} for item in TARGETS]
    first = fed(Evaluator(rules), PREDICTIONS[:9], targets[:9])
    merged = first.merge(fed(Evaluator(rules), PREDICTIONS, targets))
    assert_same(
        merged.compute(), apmeter.evaluate(targets[:9] + targets, PREDICTIONS[:9] + PREDICTIONS, rules)
    )
    with pytest.raises(InputError, match="every image an id, or none"):
        merged.merge(fed(Evaluator(rules)))


def test_compute_at_any_time_and_reset():
    evaluator = Evaluator()
    assert np.isnan(evaluator.compute().map)
    for stop in (8, 16, 24):
        evaluator.update(PREDICTIONS[stop - 8 : stop], TARGETS[stop - 8 : stop])
        evaluator.update([], [])
        assert_same(evaluator.compute(), apmeter.evaluate(TARGETS[:stop], PREDICTIONS[:stop]))
    evaluator.reset()
    assert_same(
        fed(evaluator, PREDICTIONS[9:], TARGETS[9:]).compute(), apmeter.evaluate(TARGETS[9:], PREDICTIONS[9:])
    )


def test_the_result_is_an_ordinary_one():
    result, expected = fed(Evaluator()).compute(), apmeter.evaluate(TARGETS, PREDICTIONS)
    assert result.flat("val/", per_class=True) == expected.flat("val/", per_class=True)
    assert result.flat("val/")["val/AP50"] == result.metrics["AP50"]
    assert result.thresholds().to_dict() == expected.thresholds().to_dict()
    assert "Protocol coco, boxes: 24 images" in repr(result)


def test_repeats_are_counted_in_a_notice():
    result = fed(fed(Evaluator())).compute()
    assert_same(result, apmeter.evaluate(TARGETS, PREDICTIONS))
    assert "24 repeats" in result.notices[codes(result).index("repeated-images")].message


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, Evaluator.gather])
def test_copies_and_merged_evaluators_stay_apart(duplicate):
    first = fed(Evaluator(), PREDICTIONS[:12], TARGETS[:12])
    assert_same(fed(duplicate(first)).compute(), apmeter.evaluate(TARGETS, PREDICTIONS))
    fed(Evaluator().merge(first))
    assert_same(first.merge(first).compute(), apmeter.evaluate(TARGETS[:12], PREDICTIONS[:12]))


@pytest.mark.parametrize(
    ("arguments", "difference"),
    [
        ({"protocol": "voc12"}, "name"),
        ({"iou": 0.5}, "thresholds"),
        ({"max_dets": 300}, "max_dets"),
        ({"iou_type": "segm"}, "iou_type"),
        ({"classes": NAMES}, "classes"),
        ({"class_offset": 1}, "class_offset"),
        ({"truth": TARGETS}, "truth"),
    ],
)
def test_different_rules_are_not_merged(arguments, difference):
    with pytest.raises(InputError, match=f"differ in: .*{difference}"):
        Evaluator().merge(Evaluator(**arguments))


def test_loaded_truths_must_be_the_same_to_merge():
    Evaluator(truth=TARGETS).merge(Evaluator(truth=copy.deepcopy(TARGETS)))
    with pytest.raises(InputError, match="differ in: truth"):
        Evaluator(truth=TARGETS).merge(
            Evaluator(truth=[{**item, "boxes": item["boxes"] + 1} for item in TARGETS])
        )


BOX = {"boxes": np.array([[0, 0, 10, 10.0]]), "labels": np.array([1]), "image_id": 1000}
FOUND = {"boxes": BOX["boxes"], "labels": BOX["labels"], "scores": np.array([0.5])}


@pytest.mark.parametrize(
    ("found", "target", "message"),
    [
        ({**FOUND, "scores": np.array([np.nan])}, BOX, "score is missing, NaN"),
        ({**FOUND, "boxes": np.full((1, 4), np.inf)}, BOX, r"image 1000, class 1\): the box is"),
        (FOUND, {**BOX, "area": np.array([np.inf])}, "area is infinite"),
        ({**FOUND, "labels": np.array([1, 2])}, BOX, r"predictions\[1\] has arrays of different lengths"),
        (FOUND, {**BOX, "boxes": np.ones((1, 5))}, r"targets\[1\]: 'boxes' must be"),
        ({**FOUND, "labels": np.array([10])}, BOX, r"class numbers \(10\)"),
        (FOUND, {**BOX, "labels": np.array([-1])}, r"class numbers \(-1\)"),
        (BOX, FOUND, "image_id"),
        ({**FOUND, "image_id": 3}, BOX, "image_id"),
        (FOUND, {"image_id": TARGETS[0]["image_id"], "labels": [1] * 9}, "stands for two images"),
        (None, BOX, "a list with a dict for each image"),
    ],
)
def test_a_bad_batch_changes_nothing(found, target, message):
    evaluator = fed(Evaluator(classes=NAMES), PREDICTIONS[:20], TARGETS[:20])
    with pytest.raises(InputError, match=message):
        evaluator.update([PREDICTIONS[20], found], [TARGETS[20], target])
    assert evaluator.image_count == 20
    result = fed(evaluator, PREDICTIONS[20:], TARGETS[20:]).compute()
    assert_same(result, apmeter.evaluate(TARGETS, PREDICTIONS, classes=NAMES))
    assert "repeated-images" not in codes(result)


def test_a_bad_mask_changes_nothing():
    evaluator = fed(Evaluator(iou_type="segm"))
    with pytest.raises(InputError, match="Resize masks"):
        evaluator.update(
            [{**FOUND, "masks": np.ones((1, 4, 4), bool)}], [{**BOX, "masks": np.ones((1, 5, 5), bool)}]
        )
    assert_same(evaluator.compute(), apmeter.evaluate(TARGETS, PREDICTIONS, iou_type="segm"))


@pytest.mark.parametrize("rules", ["coco", "masks"])
def test_the_callers_buffers_are_neither_changed_nor_kept(rules):
    evaluator = Evaluator(**RULES[rules])
    for pair in zip(PREDICTIONS, TARGETS, strict=True):
        found, target = copy.deepcopy(pair)
        evaluator.update([found], [target])
        np.testing.assert_equal((found, target), pair)
        references = [weakref.ref(found[key]) for key in ("boxes", "masks", "scores")]
        for key in ("boxes", "labels", "masks"):
            found[key][...] = target[key][...] = 0
        found["scores"][...] = 0
        del found
        assert not any(reference() is not None for reference in references)
    assert_same(evaluator.compute(), apmeter.evaluate(TARGETS, PREDICTIONS, **RULES[rules]))


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_state_is_under_32_bytes_a_detection_even_if_all_match(iou_type):
    rng, evaluator = np.random.default_rng(0), Evaluator(iou_type=iou_type)
    boxes = np.arange(100.0)[:, None] * 20 + [0, 0, 10, 10]
    masks = np.eye(100, dtype=bool).reshape(100, 10, 10)
    for image in range(100):
        shapes = {"boxes": boxes, "masks": masks, "labels": rng.integers(0, 80, 100)}
        evaluator.update([{**shapes, "scores": rng.random(100)}], [{**shapes, "image_id": image}])
    assert evaluator.compute().map == pytest.approx(1)
    assert evaluator.nbytes < len(pickle.dumps(evaluator)) <= 32 * 100 * 100


def test_images_not_yet_seen_count_as_missed_unless_left_out():
    evaluator = fed(Evaluator(truth=coco_truth(TARGETS)), PREDICTIONS[:15], TARGETS[:15])
    found = with_ids(PREDICTIONS, TARGETS)[:15]
    assert_same(evaluator.compute(), apmeter.evaluate(coco_truth(TARGETS), found))
    assert "images-not-seen" in codes(evaluator.compute())
    assert_same(evaluator.compute(seen_only=True), apmeter.evaluate(coco_truth(TARGETS[:15]), found))


def test_images_and_classes_pair_with_a_loaded_truth_by_name():
    found = [
        {
            **item,
            "image_id": f"photo{item['image_id']}",
            "labels": [f"Kind_{label}" for label in item["labels"]],
        }
        for item in with_ids(PREDICTIONS, TARGETS)
    ]
    truth = coco_truth(TARGETS, names=True)
    evaluator = fed(fed(Evaluator(truth=truth), found, None, size=1))
    assert_same(evaluator.compute(), apmeter.evaluate(truth, found))


@pytest.mark.parametrize(
    "option", [{"class_order": "contiguous"}, {"pred_classes": [f"kind {k}" for k in (1, 3, 4, 7, 9, 2)]}]
)
def test_contiguous_labels_against_a_loaded_truth(option):
    index = np.array([0, 0, 7 if "class_order" in option else 5, 1, 2, 0, 0, 3])  # 7 is a truth id too
    found = [{**item, "labels": index[item["labels"]]} for item in with_ids(PREDICTIONS, TARGETS)]
    truth = coco_truth(TARGETS, names=True)
    result = fed(Evaluator(truth=truth, **option), found, None, size=2).compute()
    assert_same(result, apmeter.evaluate(truth, found, **option))


def test_unknown_images_with_a_loaded_truth():
    truth, found = coco_truth(TARGETS[:18]), with_ids(PREDICTIONS, TARGETS)
    with pytest.raises(InputError, match="the truth has no such image"):
        fed(Evaluator(truth=truth), found, None)
    for choice in ("skip", "empty"):
        result = fed(Evaluator(truth=truth, unknown_images=choice), found[::-1], None, size=4).compute()
        assert_same(result, apmeter.evaluate(truth, found, unknown_images=choice))


def test_numbers_that_could_be_ids_or_file_names_are_never_taken_both_ways():
    truth = {"images": [{"id": key, "file_name": f"{key + 1}.jpg"} for key in range(3)], "annotations": []}
    evaluator = Evaluator(truth=truth)
    evaluator.update([{**FOUND, "image_id": 3}])
    with pytest.raises(InputError, match="no such image"):
        evaluator.update([{**FOUND, "image_id": 0}])
    evaluator = Evaluator(truth=truth, join_images_by="name")
    evaluator.update([{**FOUND, "image_id": key} for key in (1, 2, 3)])
    assert evaluator.image_count == 3


def test_numbered_predictions_need_names_for_a_named_truth():
    with pytest.raises(InputError) as caught:
        Evaluator().update([FOUND], [{**BOX, "labels": ["kind 1"]}])
    assert caught.value.code == "need-class-names"
    evaluator = Evaluator("voc12", classes=NAMES)
    evaluator.update([FOUND], [{**BOX, "labels": ["kind 1"]}])
    assert evaluator.compute().per_class["kind 1"].ap == 1


def test_options_that_need_the_whole_truth_are_refused_without_it():
    with pytest.raises(InputError, match="truth="):
        Evaluator(class_order="contiguous")


@pytest.mark.parametrize("fault", ["layout", "offset"])
def test_a_misreading_is_one_warning_and_never_an_error(fault):
    _, targets = make_images(count=100, scale=10)
    found = [{**item, "scores": np.linspace(1, 0, len(item["labels"]))} for item in targets]
    for item in found:
        if fault == "offset":
            item["labels"] = item["labels"] + 1
        else:
            item["boxes"] = np.hstack([item["boxes"][:, :2], item["boxes"][:, 2:] - item["boxes"][:, :2]])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = fed(Evaluator(), found, targets, size=25).compute()
    assert [warning.filename for warning in caught] == [__file__]
    assert any(f"[{notice.code}]: {notice.message}" in str(caught[0].message) for notice in result.notices)
    assert result.metrics["AP"] == apmeter.evaluate(targets, found, as_is=True).map < 0.5


def test_no_option_is_dropped_in_silence():
    read_once = {
        *RuleOptions.__annotations__,
        "classes",
        "class_offset",
        "image_sizes",
        "as_is",
        "pred_format",
        "encoding",
    }
    assert {*read_once, *scorer.BATCH_OPTIONS, *scorer.TRUTH_OPTIONS} == set(Options.__annotations__)


def test_scaled_predictions_against_a_truth_with_sizes():
    found = with_ids(PREDICTIONS, TARGETS)
    sizes = {f"photo{item['image_id']}": (64, 64) for item in TARGETS}
    evaluator = Evaluator(truth=coco_truth(TARGETS), image_sizes=sizes, pred_scale=1024)
    fed(evaluator, [{**item, "boxes": item["boxes"] * 16} for item in found], None)
    assert_same(evaluator.compute(), apmeter.evaluate(coco_truth(TARGETS), found))
