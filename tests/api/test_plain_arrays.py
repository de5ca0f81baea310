import numpy as np
import pytest
from box_cases import BOXES
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask

import apmeter

# The tutorial scene of rafaelpadilla/Object-Detection-Metrics: 15 objects, and hits at these of 24 ranks.
HITS = np.isin(np.arange(1, 25), [1, 3, 10, 12, 13, 14, 23])


def test_the_worked_examples_values():
    precision, recall = apmeter.precision_recall(HITS, 15)
    assert (precision[0], recall[0], precision[-1], recall[-1]) == (1, 1 / 15, 7 / 24, 7 / 15)
    assert apmeter.average_precision(HITS, 15, points=11) == pytest.approx(0.268398, abs=1e-6)
    assert apmeter.average_precision(HITS, 15) == pytest.approx(0.245687, abs=1e-6)


def test_one_of_ten_found():
    assert apmeter.average_precision([1], 10, points=101) == pytest.approx(11 / 101)
    assert apmeter.average_precision([1], 10, points=11) == pytest.approx(2 / 11)
    assert apmeter.average_precision([1], 10) == pytest.approx(0.1)


def test_three_of_ten_misses_the_fourth_level_as_the_devkit_does():
    assert apmeter.average_precision([1, 1, 1], 10, points=11) == pytest.approx(3 / 11)


def test_scores_rank_and_ties_keep_their_order():
    assert apmeter.precision_recall([0, 1, 1], 2, scores=[0.5, 0.5, 0.9])[0].tolist() == [1, 1 / 2, 2 / 3]


def test_nothing_found_and_nothing_to_find():
    assert apmeter.average_precision([], 3) == 0
    assert np.isnan(apmeter.average_precision([False], 0))
    assert apmeter.box_iou([], [[0, 0, 1, 1]]).shape == (0, 1)


@given(st.lists(st.tuples(BOXES, st.booleans()), min_size=1), st.lists(BOXES, min_size=1))
def test_iou_equals_pycocotools(truth, found):
    boxes, crowd = (list(column) for column in zip(*truth, strict=True))
    ours = apmeter.box_iou(boxes, found, box_format="xywh", crowd=crowd)
    np.testing.assert_array_equal(ours, mask.iou(np.array(found, float), np.array(boxes, float), crowd).T)


def test_layouts_and_the_extra_pixel():
    assert apmeter.box_iou([1, 1, 100, 100], [1, 1, 100, 50], inclusive=True) == 0.5
    assert apmeter.box_iou([5, 5, 10, 10], [5, 2.5, 10, 5], box_format="cxcywh") == 0.5
    assert apmeter.box_iou(np.float16([0, 0, 1000, 1000]), np.float16([0, 0, 1000, 500])) == 0.5
    assert apmeter.box_iou([10, 10, 0, 0], [0, 0, 10, 10]) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: apmeter.box_iou([[0, 0, 1]], [[0, 0, 1, 1]]), "shape"),
        (lambda: apmeter.box_iou([[0, 0, 1, 1]], [[0, 0, 1, 1], [0, np.nan, 1, 1]]), r"predictions\[1\]"),
        (lambda: apmeter.box_iou([[0, 0, 1, 1]], [[0, 0, 1, 1]], crowd=[1, 0]), "crowd"),
        (lambda: apmeter.average_precision([0.9, 0.2], 3), "True or False"),
        (lambda: apmeter.average_precision([1, 1], 1), "truth_count"),
        (lambda: apmeter.average_precision([1, 1], 2, scores=[1]), "one score"),
        (lambda: apmeter.average_precision([1], 1, points=40), "101"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(apmeter.InputError, match=message):
        call()
