"""Input that is scored with a notice: the number, and what the notice says."""

import math
import re

import format_cases
import pytest
from check_cases import base_case, changed, data_set, detector_case, found, in_python

import apmeter


@pytest.mark.parametrize("protocol", ["coco", "voc07", "voc12", "imagenet", "ultralytics"])
@pytest.mark.parametrize("case", [base_case(), detector_case()])
def test_a_clean_run_has_none(score, case, protocol):
    assert score(*case, protocol=protocol).notices == {}


def shelf(count, label=1):
    return [(1, label, [place % 20 * 24, place // 20 * 24 + label / 10, 20, 20]) for place in range(count)]


def perfect(rows):
    return [found(*row, 1 - place / len(rows)) for place, row in enumerate(rows)]


def test_more_objects_than_the_cap(score):
    sides = data_set(shelf(150), 1, [1]), perfect(shelf(150))
    outcome = score(*sides)
    assert outcome.map == pytest.approx(0.663, abs=5e-4)
    assert all(words in outcome.notices["over-cap"] for words in ("0.6667", "dets", "150"))
    raised = score(*sides, max_dets=150)
    assert raised.map == pytest.approx(1)
    assert "over-cap" not in raised.notices


def test_the_recall_ceiling_is_what_a_perfect_model_reaches():
    rows = shelf(125) + shelf(100, 2)
    outcome = in_python(data_set(rows, 1, [1, 2]), perfect(rows))
    assert f"exceed {outcome.metrics['AR100']:.4f}" in outcome.notices["over-cap"]
    rows = shelf(100) + shelf(100, 2)
    assert in_python(data_set(rows, 1, [1, 2]), perfect(rows)).notices == {}


def test_a_cap_over_all_classes():
    rows = shelf(200) + shelf(200, 2)
    outcome = in_python(data_set(rows, 1, [1, 2]), perfect(rows), protocol="ultralytics-8.3")
    assert "exceed 0.7500" in outcome.notices["over-cap"]


@pytest.mark.parametrize("cut", [0.25, 0.5])
def test_scores_cut_before_saving(score, cut):
    truth, results = detector_case()
    outcome = score(truth, [record for record in results if record["score"] >= cut])
    assert outcome.map < score(truth, results).map
    assert f"is {cut}" in outcome.notices["scores-cut"]
    assert "understated" in outcome.notices["scores-cut"]


def test_equal_scores(score):
    rows = [(1, 1, [10, 10, 40, 40]), (1, 1, [100, 100, 40, 40])]
    first, second, wrong = (found(*row, 1.0) for row in [*rows, (1, 1, [300, 200, 40, 40])])
    outcomes = [
        score(data_set(rows, 1, [1]), order) for order in ([wrong, first, second], [first, wrong, second])
    ]
    assert [outcome.map for outcome in outcomes] == pytest.approx([0.667, 0.835], abs=5e-4)
    assert all("it is 0.8000" in outcome.notices["equal-scores"] for outcome in outcomes)


@pytest.mark.parametrize("options", [{}, {"iou": 0.5}, {"max_dets": 1}, {"protocol": "voc12"}])
@pytest.mark.parametrize("step", [1, -1])
def test_the_f1_of_equal_scores_depends_on_no_order(options, step):
    truth = data_set([(1, 1, [0, 0, 100, 100]), (1, 1, [30, 0, 100, 100])], 1, [1])
    results = [found(1, 1, [10, 0, 100, 100], 1.0), found(1, 1, [0, 0, 70, 100], 1.0)][::step]
    notice = in_python(truth, results, **options).notices.get("equal-scores")
    assert ("and no cap" in notice) == ("max_dets" in options)
    assert "it is 1.0000" in notice


def test_equal_scores_that_are_right_in_any_order():
    truth, results = base_case()
    assert in_python(truth, [record | {"score": 1} for record in results]).notices == {}


def test_batches_claim_no_f1():
    evaluator = apmeter.Evaluator()
    truth = {"boxes": [[0, 0, 10, 10]], "labels": [1]}
    evaluator.update(
        [{"boxes": [[0, 0, 10, 10], [50, 50, 60, 60]], "labels": [1, 1], "scores": [1, 1]}], [truth]
    )
    (message,) = (notice.message for notice in evaluator.compute().notices if notice.code == "equal-scores")
    assert "F1 can depend on it too" in message
    assert "0.6667" not in message


def test_repeated_predictions(score):
    truth, results = base_case()
    outcome = score(truth, results + results[:3])
    assert outcome.map == pytest.approx(0.835, abs=5e-4)
    assert re.search(r"3 exact repeats in 7 records.*record 5 ", outcome.notices["repeated-predictions"])
    near = [
        {**results[0], "bbox": [30, 40, 50, 61]},
        {**results[0], "score": 0.1},
        {**results[0], "image_id": 2},
    ]
    assert score(truth, results + near).notices == {}


def test_repeated_masks():
    truth, results = (changed(side, segmentation=lambda _: [[0, 0, 50, 0, 0, 50]]) for side in base_case())
    other = {**results[0], "segmentation": [[0, 0, 51, 0, 0, 50]]}
    outcome = in_python(truth, [*results, other, results[1]], iou_type="segm")
    assert "1 exact repeat in 6" in outcome.notices["repeated-predictions"]


def test_a_large_input_is_sampled_and_check_counts_it_all():
    truth, results = detector_case(images=50)
    results = results * 40
    found = [
        {**each, "score": each["score"] + row * 1e-9 * (row % 4 != 1)} for row, each in enumerate(results)
    ]
    assert "records sampled" in in_python(truth, found).notices["repeated-predictions"]
    assert "4,875 exact repeats in 20,000 records," in apmeter.check(truth, found).notices[0].message


@pytest.mark.parametrize("box", [[30, 40, 0, 60], [80, 40, -50, 60], [80, 100, -50, -60]])
@pytest.mark.parametrize("side", [0, 1])
def test_empty_and_inverted_boxes_match_nothing(score, box, side):
    truth, results = base_case()
    (truth["annotations"], results)[side][0]["bbox"] = box
    outcome = score(truth, results)
    assert outcome.metrics["AR100"] == 0.75
    assert re.search(r"1 empty or inverted box in 4 records.*record 1 ", outcome.notices["empty-boxes"])


def test_a_box_of_one_pixel_isnt_empty_where_pixels_are_counted():
    truth, results = base_case()
    truth["annotations"][0]["bbox"] = results[0]["bbox"] = [30, 40, 0, 0]
    assert in_python(truth, results, protocol="voc12") == ({"mAP": 1}, {})


def test_area_zero(score):
    truth, results = base_case()
    outcome = score(changed(truth, area=lambda _: 0), results)
    assert (outcome.map, outcome.metrics["APs"]) == pytest.approx((1, 1))
    assert math.isnan(outcome.metrics["APl"])
    assert outcome.notices["zero-area"].startswith("Found 4 zero areas")


def test_an_ignore_flag_that_the_protocol_disregards(score):
    truth, results = base_case()
    truth["annotations"][0]["ignore"] = 1
    outcome = score(truth, results[1:])
    assert outcome.metrics["AR100"] == 0.75
    assert outcome.notices["ignore-flag"].startswith('Found 1 "ignore" flag')
    truth["annotations"][0]["iscrowd"] = 1
    assert score(truth, results[1:]).notices == {}


def test_predicted_classes_that_the_truth_lacks(score):
    truth, results = base_case()
    outcome = score(truth, [*results, found(1, 77, [5, 5, 20, 20], 0.99)])
    assert outcome.map == pytest.approx(1)
    assert "'77'" in outcome.notices["unknown-classes"]


def test_no_predictions(score):
    outcome = score(base_case()[0], [])
    assert (outcome.map, list(outcome.notices)) == (0, ["no-predictions"])


def test_no_truth(score):
    outcome = score(data_set([], 2, [1, 2]), base_case()[1])
    assert math.isnan(outcome.map)
    assert list(outcome.notices) == ["no-truth"]


def test_caps_for_which_pycocotools_prints_another_figure(score):
    outcome = score(*base_case(), max_dets=[1, 10, 300])
    assert outcome.map == pytest.approx(1)
    assert "would print -1" in outcome.notices["cap-differs"]
    assert score(*base_case(), max_dets=[100, 300, 1000]).notices == {}
    outcome = score(data_set(shelf(150), 1, [1]), perfect(shelf(150)), max_dets=[100, 300, 1000])
    assert "the AP of the top 100" in outcome.notices["cap-differs"]


def test_a_class_without_truth_under_voc07(score):
    truth, results = base_case()
    truth["categories"].append({"id": 3, "name": "unicorn"})
    outcome = score(truth, results, protocol="voc07")
    assert outcome.map == pytest.approx(1)
    assert "'unicorn'" in outcome.notices["class-without-truth"]
    assert score(truth, results, protocol="voc12").notices == score(truth, results).notices == {}


def test_a_class_whose_detections_are_all_ignored_under_voc07(score):
    truth, results = base_case()
    truth["annotations"][0]["iscrowd"] = 1
    assert score(truth, results, protocol="voc07").notices == {}
    outcome = score(truth, results[:2] + results[3:], protocol="voc07")
    assert outcome.map == pytest.approx(0.5)
    assert repr(truth["categories"][0]["name"]) in outcome.notices["detections-all-ignored"]


def test_normalised_files_without_sizes(tmp_path):
    truth = format_cases.yolo(tmp_path / "truth", format_cases.TRUTH)
    predictions = format_cases.yolo(tmp_path / "found", format_cases.PREDICTIONS)
    assert "image_sizes=" in in_python(truth, predictions).notices["no-image-sizes"]
    assert in_python(truth, predictions, image_sizes=format_cases.SIZES).notices == {}
    assert in_python(truth, predictions, protocol="ultralytics").notices == {}
