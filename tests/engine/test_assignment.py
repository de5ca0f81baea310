"""The maximum matching, against trying every assignment."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import SETTINGS, muddled_case, scene, with_shapes
from scipy.optimize import linear_sum_assignment

import apmeter
from apmeter.engine.assignment import heaviest
from apmeter.engine.evaluation import Evaluation
from apmeter.protocols.unranked import without_ranking


def counts_of(result, threshold=0.5):
    """TP, FP and FN for each class."""
    rules = replace(without_ranking(result.protocol), thresholds=(threshold,))
    table = Evaluation.of_scene(result.scene, rules, 2).matches
    tp, fp = (np.bincount(table.label[rows], minlength=len(table.classes)) for rows in table.verdicts())
    return np.array([tp, fp, table.truth_counts()[:, 0] - tp])


@pytest.mark.parametrize("seed", range(100))
def test_its_weight_is_that_of_one_whole_assignment(seed):
    rng = np.random.default_rng(seed)
    edges = rng.random(rng.integers(1, 80, 2)) < rng.choice([0.01, 0.03, 0.06, 0.3])
    weights = edges * (rng.random(edges.shape) + 0.5).round(seed % 3 * 4)
    rows, columns = (side.astype(np.int32) for side in weights.nonzero())
    chosen = heaviest(rows, columns, weights[rows, columns])
    assert len(set(rows[chosen])) == len(set(columns[chosen])) == chosen.sum()
    best = weights[linear_sum_assignment(weights, maximize=True)].sum()
    assert weights[rows, columns][chosen].sum() == pytest.approx(best)


def test_a_knot_past_the_limit_is_refused():
    rows = np.arange(5000, dtype=np.int32)
    with pytest.raises(apmeter.InputError, match="too many to pair"):
        heaviest(np.append(rows, rows), np.append(rows, np.roll(rows, 1)), np.ones(10_000))


def overlap(one, other, is_crowd):
    shared = max(0, min(one[0] + one[2], other[0] + other[2]) - max(one[0], other[0]))
    return shared / (one[2] if is_crowd else one[2] + other[2] - shared)


def by_trying_all(objects, boxes, threshold, crowds_count):
    """The most hits, and with them the fewest false positives. Boxes differ only in x."""
    choices = [
        [
            None,
            *(k for k, (box, kind) in enumerate(objects) if overlap(b, box, kind == "iscrowd") >= threshold),
        ]
        for b in boxes
    ]
    to_find = {k for k, (_, kind) in enumerate(objects) if kind == "" or (kind == "iscrowd" and crowds_count)}
    tp, minus_fp = max(
        (len(to_find.intersection(chosen)), -chosen.count(None))
        for chosen in itertools.product(*choices)
        if all(chosen.count(k) < 2 or kind == "iscrowd" for k, (_, kind) in enumerate(objects))
    )
    return tp, -minus_fp, len(to_find) - tp


@pytest.mark.parametrize("seed", range(200))
def test_against_every_assignment(seed):
    rng = random.Random(seed)
    has_groups, threshold = seed % 4 == 0, rng.choice([0.3, 0.5, 0.7])
    kinds = ["", "", "", "", "iscrowd", *["difficult"] * 2 * (not has_groups)]

    def box():
        return [rng.randrange(25), 0, rng.randrange(12, 25), 10]

    objects = [[(box(), rng.choice(kinds)) for _ in range(rng.randint(1, 4))] for _ in range(2)]
    boxes = [[box() for _ in range(rng.randint(1, 5))] for _ in range(2)]
    result = scene(
        [(label + 1, b, {kind: 1} if kind else {}) for label in (0, 1) for b, kind in objects[label]],
        [(label + 1, rng.random(), b) for label in (0, 1) for b in boxes[label]],
        max_dets=[2],
        **(SETTINGS["openimages"] if has_groups else {}),
    )
    assert list(zip(*counts_of(result, threshold), strict=True)) == [
        by_trying_all(*each, threshold, has_groups) for each in zip(objects, boxes, strict=True)
    ]


def test_a_small_object_has_its_own_threshold():
    objects = [(1, [0, 0, 9, 9]), (1, [100, 100, 99, 99])]
    result = scene(objects, [(1, 1, [0, 0, 9, 3]), (1, 1, [100, 100, 99, 39])], protocol="imagenet")
    assert [counts[0] for counts in counts_of(result)] == [1, 1, 1]


@pytest.mark.parametrize("setting", SETTINGS)
def test_no_order_changes_it_or_beats_it(setting):
    truth, results = with_shapes(*muddled_case(2, decimals=0, copies=4))
    rng, seen = random.Random(0), set()
    for _ in range(3):
        rng.shuffle(results)
        rng.shuffle(truth["annotations"])
        result = apmeter.evaluate(truth, results, as_is=True, **SETTINGS[setting])
        best = counts_of(result, result.protocol.thresholds[0])
        right, wrong = result.matches.verdicts()
        assert best[0].sum() >= right.sum() > 0
        assert best[1].sum() <= wrong.sum() or setting == "capped"
        seen.add(np.array(best).tobytes())
    assert len(seen) == 1
