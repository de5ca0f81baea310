"""What must hold under every protocol."""

import copy
import multiprocessing
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from box_cases import random_case
from hypothesis import given
from hypothesis import strategies as st

import apmeter
from apmeter.base.parallel import parallel_map
from apmeter.engine.grouping import group_rows, sort_by_score

BOX_PROTOCOLS = ["coco", "voc07", "voc12", "imagenet"]


@pytest.fixture(scope="module")
def large_case():
    return random_case(5, images=1500, labels=12, objects=10, copies=10)


@pytest.mark.parametrize("protocol", BOX_PROTOCOLS)
def test_identical_at_any_thread_count(protocol, large_case):
    one, *others = (apmeter.evaluate(*large_case, protocol, threads=threads) for threads in (1, 2, 7))
    for other in others:
        np.testing.assert_array_equal(one.scores.ap, other.scores.ap)
        np.testing.assert_array_equal(one.recall, other.recall)


@pytest.mark.parametrize("protocol", BOX_PROTOCOLS)
def test_file_order_does_not_matter_without_ties(protocol):
    truth, results = random_case(6, decimals=12)
    before = apmeter.evaluate(truth, results, protocol).metrics
    for records in (results, truth["annotations"], truth["images"], truth["categories"]):
        random.Random(0).shuffle(records)
    assert apmeter.evaluate(truth, results, protocol).metrics == before


@pytest.mark.parametrize("protocol", BOX_PROTOCOLS)
def test_only_the_order_of_scores_matters(protocol):
    truth, results = random_case(7)
    stretched = [{**found, "score": 1e6 * found["score"] - 5e5} for found in results]
    assert (
        apmeter.evaluate(truth, stretched, protocol).metrics
        == apmeter.evaluate(truth, results, protocol).metrics
    )


def test_inputs_are_not_changed():
    case = random_case(8)
    before = copy.deepcopy(case)
    apmeter.evaluate(*case)
    assert case == before


def test_a_result_survives_pickling():
    result = apmeter.evaluate(*random_case(8))
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_calls_from_several_threads():
    cases = [random_case(seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda case: apmeter.evaluate(*case).map, cases))
    assert together == [apmeter.evaluate(*case).map for case in cases]


@pytest.mark.skipif(sys.platform != "linux", reason="data loaders fork only on Linux")
def test_a_forked_worker_after_a_threaded_run(large_case):
    expected = apmeter.evaluate(*large_case, threads=2).map
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    worker = context.Process(target=lambda: answers.put(apmeter.evaluate(*large_case, threads=2).map))
    worker.start()
    assert answers.get(timeout=120) == expected
    worker.join()


NEAR_TIES = st.sampled_from([0.5, 0.5 + 2**-53, 0.5 + 2**-52, 0.0, -0.0, -0.5, -0.5 - 2**-53, 5e-324])


@given(st.lists(st.tuples(st.integers(0, 4), NEAR_TIES | st.floats(allow_nan=False, allow_infinity=False))))
def test_ranking_is_a_stable_sort_on_the_whole_score(rows):
    keys, scores = np.array([row[0] for row in rows], np.int32), np.array([row[1] for row in rows], float)
    groups = group_rows(keys, 5)
    sort_by_score(groups, scores, threads=1)
    assert groups.rows.tolist() == sorted(range(len(rows)), key=lambda row: (rows[row][0], -rows[row][1]))


def test_the_earliest_error_is_raised_from_threads():
    def work(item):
        if item >= 40:
            raise KeyError(item)

    with pytest.raises(KeyError, match="40"):
        parallel_map(work, range(100), threads=4)


def test_a_protocol_of_ones_own():
    mine = apmeter.Protocol("mine", thresholds=(0.3, 0.6), figures=(apmeter.Figure("loose", threshold=0.3),))
    case = random_case(9)
    result = apmeter.evaluate(*case, mine)
    assert result.metrics == {"loose": apmeter.evaluate(*case, replace(mine, thresholds=(0.3,))).map}
    assert result.signature.startswith("mine|")
    assert "thresholds:0.3,0.6" in result.signature


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"iou": 50}, "from 0 to 1"),
        ({"iou": float("nan")}, "from 0 to 1"),
        ({"max_dets": 0}, "max_dets="),
        ({"max_dets": 2.5}, "whole numbers"),
        ({"threads": 0}, "threads="),
        ({"protocol": "voc"}, "voc07, voc12"),
        ({"iou_type": "mask"}, "bbox, segm"),
        ({"size_bands": {"odd": (9, 1)}}, "size_bands="),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(apmeter.InputError, match=message):
        apmeter.evaluate(*random_case(1, images=2), **options)


def test_a_misspelt_option():
    with pytest.raises(TypeError, match="Did you mean 'max_dets'"):
        apmeter.evaluate([], [], maxdets=3)
