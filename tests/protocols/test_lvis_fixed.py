"""Fixed AP: LVIS's rules, with a cap on each class over the whole set."""

import json
from dataclasses import replace

import pytest
from analysis_cases import muddled_case, with_shapes

import apmeter
from apmeter.protocols import LVIS, LVIS_FIXED
from apmeter.shards import driver


def test_the_authors_figures(reference_data):
    folder = reference_data("measures")
    expected = json.loads((folder / "expected.json").read_text())["lvis"]
    sides = reference_data("truth-only/lvis_val_100.json"), folder / "lvis_results.json"
    caps = [int(name.removeprefix("fixed_")) for name in expected if name.startswith("fixed_")]
    assert len(caps) > 1
    for cap in caps:
        protocol = "lvis-fixed" if cap == 10_000 else replace(LVIS_FIXED, class_cap=cap)
        metrics, figures = apmeter.evaluate(*sides, protocol).metrics, expected[f"fixed_{cap}"]
        assert {name: metrics[name] for name in figures} == pytest.approx(figures, abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_it_is_lvis_on_the_best_of_each_class(seed, tmp_path, monkeypatch):
    truth, results = with_shapes(*muddled_case(seed, decimals=1))
    iou_type, rules = ["bbox", "segm"][seed % 2], replace(LVIS_FIXED, class_cap=20)
    ranked = sorted(results, key=lambda row: -row["score"])
    best = [
        row for label in range(1, 5) for row in [row for row in ranked if row["category_id"] == label][:20]
    ]
    kept = [{key: value for key, value in row.items() if key != "bbox" or iou_type == "bbox"} for row in best]
    by_hand = apmeter.evaluate(truth, kept, replace(LVIS, max_dets=()), iou_type, as_is=True)
    expected = pytest.approx(by_hand.metrics, nan_ok=True)
    assert apmeter.evaluate(truth, results, rules, iou_type).metrics == expected

    monkeypatch.setattr(driver, "MOST_BYTES_AT_ONCE", 0)
    shards = [tmp_path / "part-0.json", tmp_path / "part-1.json"]
    for shard, rows in zip(shards, (results[:70], results[70:]), strict=True):
        shard.write_text(json.dumps(rows))
    assert apmeter.evaluate(truth, shards, rules, iou_type).metrics == expected
