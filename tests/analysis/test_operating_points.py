import json
import math

import numpy as np
import pytest
from analysis_cases import SETTINGS, muddled_case, result_under, scene
from box_cases import coco_cases
from hypothesis import given
from hypothesis import strategies as st

import apmeter
from apmeter.analysis.operating_points import short_thresholds

BOX, ELSEWHERE = [0, 0, 100, 100], [300, 300, 100, 100]
GOALS = [{}, {"score": 0.5}, {"top": 3}, {"precision": 0.6}, {"recall": 0.3}]


def counts_when_applied(truth, results, threshold, label=None):
    """TP and FP from a fresh evaluation of only the detections that the threshold keeps."""
    kept = [row for row in results if row["score"] >= threshold and label in (None, row["category_id"])]
    return tuple(int(flags.sum()) for flags in apmeter.evaluate(truth, kept, as_is=True).matches.verdicts())


@given(coco_cases(), st.sampled_from(GOALS))
def test_thresholds_reproduce_their_counts(case, goal):
    result = apmeter.evaluate(*case, as_is=True)
    points = result.thresholds(**goal)
    labelled = [(result.per_class[name].id, point) for name, point in points.per_class.items()]
    for label, point in [*labelled, (None, points.overall)]:
        if not math.isnan(point.threshold):
            assert counts_when_applied(*case, point.threshold, label) == (point.tp, point.fp)


@pytest.mark.parametrize("decimals", [1, 12])
def test_no_other_threshold_does_better(decimals):
    truth, results = muddled_case(2, decimals, images=6)
    result = apmeter.evaluate(truth, results)
    every = [result.thresholds(score=score).overall for score in {row["score"] for row in results}]
    assert result.thresholds().overall.f1 == max(point.f1 for point in every)
    for held, wanted in (("precision", "recall"), ("recall", "precision")):
        for least in (0.2, 0.4, 0.99):
            point = result.thresholds(**{held: least}).overall
            allowed = [getattr(other, wanted) for other in every if getattr(other, held) >= least]
            assert point.reached == bool(allowed)
            if allowed:
                assert getattr(point, wanted) == max(allowed)
            else:
                assert getattr(point, held) == np.nanmax([getattr(other, held) for other in every])


def test_printed_thresholds_are_the_thresholds():
    points = apmeter.evaluate(*muddled_case(3, 12)).thresholds()
    printed = [float(row[1]) for row in points.table().shown()[1:]]
    assert printed == [point.threshold for point in [*points.per_class.values(), points.overall]]
    assert all(len(row[1]) < 9 for row in points.table().shown()[1:])


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True))
def test_a_short_threshold_separates_any_two_scores(scores):
    low, high = sorted(scores)
    assert low < short_thresholds(np.array([high]), np.array([low]))[0] <= high


def test_top_k_among_equal_scores_has_no_threshold():
    result = scene([(1, BOX)], [(1, 0.5, BOX), (1, 0.5, ELSEWHERE), (1, 0.1, ELSEWHERE)])
    first, second = (result.thresholds(top=count).per_class["cat"] for count in (1, 2))
    assert (first.tp, first.fp, math.isnan(first.threshold)) == (1, 0, True)
    assert (second.tp, second.fp, second.threshold) == (1, 1, 0.5)
    assert result.thresholds().overall.f1 == 2 / 3


@pytest.mark.parametrize(
    "goal", [{"score": 0.5, "top": 1}, {"top": 0}, {"precision": 90}, {"score": math.nan}]
)
def test_bad_goals(goal):
    with pytest.raises(apmeter.InputError):
        result_under("coco").thresholds(**goal)


def test_numpy_numbers_are_numbers():
    result, two, half = result_under("coco"), np.int64(2), np.float32(0.5)
    for analysis in (
        result.thresholds(top=two),
        result.thresholds(precision=half),
        result.confusion(score=half),
        result.explain(top=two),
        result.errors(background=half / 2),
        result.bootstrap(two, seed=two, confidence=half),
    ):
        assert json.loads(json.dumps(analysis.to_dict())) == analysis.to_dict()
        assert "np." not in str(analysis)


def test_confusion_by_hand():
    result = scene(
        [(1, BOX), (1, ELSEWHERE), (1, [0, 300, 50, 50]), (2, [500, 0, 50, 50])],
        [
            (1, 0.9, BOX),
            (2, 0.8, BOX),
            (2, 0.7, ELSEWHERE),
            (2, 0.6, ELSEWHERE),
            (2, 0.5, [500, 0, 50, 50]),
            (1, 0.1, ELSEWHERE),
        ],
    )
    confusion = result.confusion(score=0.5)
    assert confusion.matrix.tolist() == [[1, 1, 1], [0, 1, 0], [0, 2, 0]]
    assert (confusion.mistakes, confusion.accuracy) == ([("cat", "dog", 1)], 2 / 3)
    assert "no true negatives" in str(confusion)
    assert result.confusion(score=0).matrix.tolist() == [[2, 0, 1], [0, 1, 0], [0, 3, 0]]


def slow_confusion(truth, results, score):
    """COCO's greedy matching within classes, then the same among what is left, across them."""
    objects, size = truth["annotations"], len(truth["categories"])
    matrix, left = np.zeros((size + 1, size + 1), int), sorted(results, key=lambda row: -row["score"])
    left = [row for row in left if row["score"] >= score]
    for across in (False, True):
        unmatched = []
        for row in left:
            free = [each for each in objects if each["image_id"] == row["image_id"]]
            free = [each for each in free if (each["category_id"] != row["category_id"]) == across]
            overlaps = apmeter.box_iou(
                [each["bbox"] for each in free], row["bbox"], box_format="xywh"
            ).ravel()
            if overlaps.max(initial=0) < 0.5:
                unmatched.append(row)
                continue
            taken = free[overlaps.argmax()]
            objects = [each for each in objects if each is not taken]
            matrix[taken["category_id"] - 1, row["category_id"] - 1] += 1
        left = unmatched
    np.add.at(matrix[:, -1], [each["category_id"] - 1 for each in objects], 1)
    np.add.at(matrix[-1], [row["category_id"] - 1 for row in left], 1)
    return matrix


@pytest.mark.parametrize("score", [0, 0.4, 0.8])
def test_confusion_against_a_slow_oracle(score):
    truth, results = muddled_case(4, 12)
    truth["annotations"] = [each for each in truth["annotations"] if not each["iscrowd"]]
    matrix = apmeter.evaluate(truth, results).confusion(score=score).matrix
    assert matrix.tolist() == slow_confusion(truth, results, score).tolist()
    assert np.trace(matrix) < matrix[:-1, :-1].sum()


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_analyses_agree_on_the_counts(setting):
    result = result_under(setting)
    for iou in {result.protocol.thresholds[0], result.protocol.thresholds[-3:][0]}:
        for score in (0, 0.5):
            points = result.thresholds(score=score, iou=iou)
            tp, fp, fn = np.array([(each.tp, each.fp, each.fn) for each in points.per_class.values()]).T
            matrix = result.confusion(score=score, iou=iou).matrix
            assert matrix.min() >= 0
            assert matrix.diagonal()[:-1].tolist() == tp.tolist()
            assert matrix.sum(axis=0)[:-1].tolist() == (tp + fp).tolist()
            assert matrix.sum(axis=1)[:-1].tolist() == (tp + fn).tolist()
            images = result.worst_images(1000, score=score, iou=iou).images
            assert sum(image.fp + image.fn for image in images) == fp.sum() + fn.sum()
        errors, everything = result.errors(iou=iou).overall, result.thresholds(score=0, iou=iou).overall
        assert errors["false_positives"].count == everything.fp
        assert errors["false_negatives"].count == everything.fn
