"""The log-average miss rate of any data set."""

import json

import benchmark_oracles as oracles
import pytest
from analysis_cases import muddled_case, scene, written
from benchmark_cases import WRITERS, images_for

import apmeter
from apmeter.cli.main import main


@pytest.mark.parametrize("seed", range(4))
def test_it_is_read_off_the_ranking(seed):
    result = apmeter.evaluate(*muddled_case(seed, images=120), height_range=(15, 200))
    rates, expected = result.miss_rate(), {}
    for name in result.per_class:
        ranking = [row for row in result.explain(name).detections() if row.rank]
        within = [[row.recall for row in ranking if row.fp / 120 <= mark] for mark in oracles.MARKS]
        expected[name] = oracles.geometric_mean([1 - max(recalls, default=0) for recalls in within])
    assert {name: each.log_average for name, each in rates.per_class.items()} == pytest.approx(expected)
    assert rates.log_average == pytest.approx(sum(expected.values()) / len(expected))


def test_a_false_positive_that_ranks_first_flatters_only_citypersons():
    sides = [(1, [0, 0, 30, 60], {"vis_ratio": 1})], [(1, 0.9, [200, 0, 30, 60]), (1, 0.8, [0, 0, 30, 60])]
    assert scene(*sides).miss_rate().per_class["cat"].at_marks.tolist() == [1] * 8 + [0]
    official = scene(*sides, protocol="citypersons")
    assert official.miss_rate().per_class["cat"].at_marks.tolist() == [0] * 9
    assert "flattering-miss-rate" in [notice.code for notice in official.notices]


def test_lower_is_better_for_gates_comparisons_and_explain(tmp_path):
    (truth, found), _ = WRITERS["citypersons"](tmp_path, images_for("citypersons", 1, 150))
    rows = json.loads(found.read_text())
    good, poor = (apmeter.evaluate(truth, each, "citypersons") for each in (rows, rows[::3]))
    assert good.map < poor.map
    assert good.gate(poor) and not poor.gate(good)
    assert good.gate(fail_under=poor.map) and not poor.gate(fail_under=good.map)
    assert good.compare(poor, 200).map.better == "A"
    assert f"reasonable = {good.map:.4f} / 1 = {good.map:.4f}" in str(good.explain())
    assert good.miss_rate().log_average == good.map


def test_the_command(tmp_path, capsys):
    sides, plot = muddled_case(1), tmp_path / "misses.png"
    assert main(["miss-rate", *written(tmp_path, *sides), "--plot", str(plot), "--json", "-"]) == 0
    assert (
        json.loads(capsys.readouterr().out)["log_average"] == apmeter.evaluate(*sides).miss_rate().log_average
    )
    assert plot.read_bytes().startswith(b"\x89PNG")
