"""nuScenes: the devkit's figures, a slow oracle, and the analyses."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from nuscenes_cases import generated, slow_figures, written

import apmeter
from apmeter.analysis.resampling import Resampler
from apmeter.cli.main import main
from apmeter.protocols import NUSCENES
from apmeter.protocols.rules import Range

TABLES, RESULTS = generated(0, samples=6, objects=60)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return written(tmp_path_factory.mktemp("nuscenes"), TABLES, RESULTS)


@pytest.fixture(scope="module")
def result(paths):
    return apmeter.evaluate(*paths, "nuscenes")


def figures(result):
    return pytest.approx(list(result.metrics.values()), abs=1e-9)


def flattened(values, path=()):
    if not isinstance(values, dict):
        return {path: values}
    return {
        key: each for name, inner in values.items() for key, each in flattened(inner, (*path, name)).items()
    }


@pytest.mark.parametrize("name", ["nuscenes-mini-val", "nuscenes-generated"])
def test_every_figure_is_the_devkits(name, reference_data, tmp_path):
    folder, summary = reference_data(name), tmp_path / "metrics_summary.json"
    official = json.loads((folder / "expected.json").read_text())["official"]["results.json"]
    counts = official.pop("after_filters")
    arguments = [str(folder), str(folder / "results.json"), "--protocol=nuscenes", "--split=mini_val"]
    assert main(["eval", *arguments, f"--metrics-summary={summary}"]) == 0
    ours = json.loads(summary.read_text())
    assert ours.pop("meta") == json.loads((folder / "results.json").read_text())["meta"]
    assert ours.pop("cfg") == official.pop("cfg")
    assert flattened(ours) == pytest.approx(flattened(official | {"eval_time": 0}), abs=1e-9, nan_ok=True)
    per_class = apmeter.evaluate(folder / "v1.0-mini", folder / "results.json", "nuscenes").per_class
    assert {name: each.truth_count for name, each in per_class.items()} == counts["truth"]
    assert {name: each.detection_count for name, each in per_class.items()} == counts["detections"]


@pytest.mark.parametrize("seed", range(1, 13))
def test_it_agrees_with_the_oracle(seed, tmp_path):
    tables, results = generated(seed, samples=1 + seed % 5, objects=(8, 40)[seed % 2])
    result = apmeter.evaluate(*written(tmp_path, tables, results), "nuscenes")
    assert slow_figures(tables, results) == figures(result)


def test_subsets_score_as_those_samples_alone(paths, result):
    some = {token: RESULTS[token] for token in list(RESULTS)[::2]}
    expected = slow_figures(TABLES, some)
    assert expected != figures(result)
    assert expected == figures(result.subset(some))
    assert expected == figures(apmeter.evaluate(*paths, "nuscenes", images=list(some)))
    assert expected == figures(apmeter.evaluate(paths[0], some, "nuscenes", images=list(some)))
    assert expected == figures(apmeter.evaluate(paths[0], some, "nuscenes", unpredicted_images="skip"))


def test_a_custom_split_ranks_ties_in_the_order_of_the_tables(tmp_path):
    version, submission = written(tmp_path, TABLES, RESULTS)
    (version / "splits.json").write_text(json.dumps({"sun": ["scene-0916"]}))
    tokens = [row["token"] for row in TABLES["sample"] if row["scene_token"] == "in scene-0916"]
    result = apmeter.evaluate(version, submission, "nuscenes", split="sun")
    assert slow_figures(TABLES, {token: RESULTS[token] for token in tokens}) == figures(result)


def test_negative_scores_rank_like_any_others(paths):
    def shifted(by):
        results = {
            token: [box | {"detection_score": box["detection_score"] + by} for box in boxes]
            for token, boxes in RESULTS.items()
        }
        return apmeter.evaluate(paths[0], results, "nuscenes")

    assert shifted(-2).metrics == pytest.approx(shifted(1).metrics, abs=1e-9)


def test_no_boxes_at_all_score_nothing(paths):
    result = apmeter.evaluate(paths[0], {"results": {token: [] for token in RESULTS}}, "nuscenes")
    assert list(result.metrics.values()) == [0, 0, 1, 1, 1, 1, 1]


def test_a_class_alone_keeps_its_figures_and_its_racks(paths, result):
    alone = apmeter.evaluate(*paths, "nuscenes", only_classes=["bicycle"])
    assert alone.metrics == pytest.approx(result.per_class["bicycle"].metrics)
    unracked = apmeter.evaluate(*paths, replace(NUSCENES, region_classes=()))
    assert unracked.per_class["bicycle"].truth_count > alone.per_class["bicycle"].truth_count


def test_a_resample_is_its_samples_repeated(result):
    copies = np.arange(result.image_count, dtype=np.int32) % 2
    kept = np.array(result.matches.images.ids)[copies > 0]
    assert list(Resampler(result).evaluate(copies).metrics.values()) == figures(result.subset(kept))
    assert result.bootstrap(20).metrics["NDS"].value == result.metrics["NDS"]


def test_a_smaller_error_is_better(paths, result):
    faster = {token: [box | {"velocity": [9, 9]} for box in boxes] for token, boxes in RESULTS.items()}
    worse = apmeter.evaluate(paths[0], faster, "nuscenes")
    assert result.compare(worse, 30).metrics["mAVE"].better == "A"
    assert not worse.gate(fail_under={"mAVE": result.metrics["mAVE"]})
    assert result.gate(fail_under={"mAVE": worse.metrics["mAVE"]})


def test_slices_by_distance_and_by_scene(result):
    by_distance = result.by_object("distance", bins=[20])
    near, far = (each.per_class["car"].truth_count for each in by_distance.values())
    assert near > 0 < far
    assert near + far == result.per_class["car"].truth_count
    night = [row["token"] for row in TABLES["sample"] if row["scene_token"] == "in scene-0103"]
    assert result.by("night")[True].metrics == result.subset(night).metrics
    assert list(result.by_object("visibility")) == [1, 2, 3, 4]


def test_a_near_slice_scores_as_a_shorter_range(paths, result):
    """No object or detection lies between 20 and 22 m, so none is paired across the cut."""
    ranges = tuple((name, 20.0) for name, _ in NUSCENES.class_ranges)
    shorter = apmeter.evaluate(*paths, replace(NUSCENES, class_ranges=ranges, required_classes=()))
    assert list(result.by_object("distance", bins=[20])["< 20"].metrics.values()) == figures(shorter)


def test_bands_that_are_matched_apart_keep_their_errors(paths, result):
    bands = (*NUSCENES.bands, replace(NUSCENES.bands[0], name="sure", detections=(Range("score", 0.5),)))
    assert apmeter.evaluate(*paths, replace(NUSCENES, bands=bands)).metrics == result.metrics


def test_the_analyses_speak_of_distances(result):
    explanation = result.explain("car")
    assert (explanation.iou, explanation.ap["clipped-lines"]) == (
        2,
        result.metrics_summary()["label_aps"]["car"]["2.0"],
    )
    assert "There is no envelope" in " ".join(str(explanation).split())
    assert "car at centre distance 2 m" in str(explanation)
    assert "mean AP at centre distance 0.5,1,2,4 m" in str(result)
    rows = list(result.detections())
    assert all(0 <= row["iou"] < 2 for row in rows if row["verdict"] == "TP")
    near_misses = [row["iou"] for row in rows if row["reason"] == "too far off"]
    assert 2 <= min(near_misses) <= max(near_misses) <= 4
    assert any(row["error"] == "localisation" for row in rows)
    assert result.confusion(score=0).matrix[:-1].sum() == sum(
        each.truth_count for each in result.per_class.values()
    )
    assert result.missing_labels(score=0).total < sum(row["verdict"] == "FP" for row in rows)


def test_a_result_survives_pickling(result):
    assert pickle.loads(pickle.dumps(result)).subset(list(RESULTS)).metrics == result.metrics


def test_what_has_no_meaning_is_refused(paths):
    for options, words in (
        ({}, "pass protocol='nuscenes'"),
        ({"protocol": "nuscenes", "iou_type": "bbox"}, "are for 3D boxes"),
    ):
        with pytest.raises(apmeter.InputError, match=words):
            apmeter.evaluate(*paths, **options)
    copy = paths[1].with_name("more.json")
    copy.write_bytes(paths[1].read_bytes())
    with pytest.raises(apmeter.InputError, match="can't be scored in shards"):
        apmeter.evaluate(paths[0], [paths[1], copy], "nuscenes")
    by_volume = apmeter.evaluate(*paths, iou_type="3d")
    assert any("protocol='nuscenes'" in notice.message for notice in by_volume.notices)
    with pytest.raises(apmeter.InputError, match="this result has others"):
        by_volume.metrics_summary()
