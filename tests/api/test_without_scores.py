"""Predictions without scores have a precision, a recall and an F1, and no AP."""

import json
import math
import pickle
import random

import pytest
from analysis_cases import muddled_case, written

import apmeter
from apmeter.cli.main import main
from apmeter.shards import driver

TRUTH = {
    "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
    "annotations": [
        {"image_id": 1, "category_id": label, "bbox": [left, 0, 20, 10]}
        for label, left in ((1, 0), (1, 8), (2, 50))
    ],
}
# The first fits both cats, and is nearer to the only one that the second fits.
FOUND = [
    {"image_id": 1, "category_id": label, "bbox": [left, 0, 20, 10]}
    for label, left in ((1, 3), (1, -2), (2, 80), (2, 120))
]


def unscored(seed):
    truth, results = muddled_case(seed)
    return truth, [{key: value for key, value in row.items() if key != "score"} for row in results]


def test_a_maximum_matching_gives_the_figures():
    result = apmeter.evaluate(TRUTH, FOUND)
    assert result.metrics == pytest.approx(
        {"AP": math.nan, "precision": 2 / 4, "recall": 2 / 3, "F1": 4 / 7}, nan_ok=True
    )
    assert [each.metrics["F1"] for each in result.per_class.values()] == [1, 0]
    assert [notice.code for notice in result.notices] == ["no-scores"]
    assert "undefined without scores" in str(result) == str(pickle.loads(pickle.dumps(result)))
    assert result.detections()["verdict"].tolist() == ["TP", "TP", "FP", "FP"]
    assert result.objects()["partner"].tolist() == [1, 0, None]
    assert apmeter.evaluate(TRUTH, FOUND, iou=0.8).metrics["recall"] == 1 / 3


@pytest.mark.parametrize("seed", range(5))
def test_neither_order_nor_shards_change_them(seed, tmp_path, monkeypatch):
    truth, results = unscored(seed)
    expected = pytest.approx(apmeter.evaluate(truth, results).metrics, nan_ok=True)
    random.Random(seed).shuffle(results)
    assert apmeter.evaluate(truth, results).metrics == expected
    shards = [tmp_path / "part-0.json", tmp_path / "part-1.json"]
    for shard, rows in zip(shards, (results[::2], results[1::2]), strict=True):
        shard.write_text(json.dumps(rows))
    for most in (driver.MOST_BYTES_AT_ONCE, 0):
        monkeypatch.setattr(driver, "MOST_BYTES_AT_ONCE", most)
        assert apmeter.evaluate(truth, shards).metrics == expected


@pytest.mark.parametrize("most", [driver.MOST_BYTES_AT_ONCE, 0])
@pytest.mark.parametrize("bare", [0, 1])
def test_one_shard_without_scores_is_an_error(tmp_path, monkeypatch, most, bare):
    monkeypatch.setattr(driver, "MOST_BYTES_AT_ONCE", most)
    shards = [tmp_path / "part-0.json", tmp_path / "part-1.json"]
    for number, shard in enumerate(shards):
        rows = (unscored if number == bare else muddled_case)(1)[1]
        shard.write_text(json.dumps([row for row in rows if row["image_id"] % 2 == number]))
    with pytest.raises(apmeter.InputError, match="score"):
        apmeter.evaluate(muddled_case(1)[0], shards)


def test_swapped_sides_are_still_caught():
    truth, results = muddled_case(1)
    with pytest.raises(apmeter.InputError) as refusal:
        apmeter.evaluate(results, truth)
    assert refusal.value.code == "swapped"


@pytest.mark.parametrize("command", ["explain", "thresholds", "errors", "miss-rate", "report"])
def test_what_needs_a_ranking_says_so(command, tmp_path, capsys):
    more = ["-o", str(tmp_path / "report.html")] if command == "report" else []
    assert main([command, *written(tmp_path, *unscored(1)), *more]) == 2
    assert "[missing-score]" in capsys.readouterr().err


def test_a_gate_on_the_undefined_ap_fails(tmp_path):
    files = written(tmp_path, TRUTH, FOUND)
    assert [main(["eval", *files, "--fail-under", limit]) for limit in ("0.1", "F1=0.5", "F1=0.6")] == [
        1,
        0,
        1,
    ]


def test_models_are_ranked_by_f1():
    truth, results = unscored(3)
    models = {"third": results[::3], "all": results, "half": results[::2]}
    scored = {name: apmeter.evaluate(truth, found) for name, found in models.items()}
    ranking = apmeter.rank(scored, resamples=20)
    assert (
        list(ranking.results) == sorted(scored, key=lambda name: -scored[name].metrics["F1"]) != list(models)
    )
    assert "undefined" not in ranking.verdict()
    assert " F1, from " in scored["all"].compare(scored["third"], resamples=20).verdict()
    with pytest.raises(apmeter.InputError, match="the other's have none"):
        scored["all"].compare(apmeter.evaluate(*muddled_case(3)))
