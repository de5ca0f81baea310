import json
from itertools import pairwise
from math import nan

import numpy as np
import pytest
from analysis_cases import SETTINGS, muddled_case, result_under, scene, written
from box_cases import coco_cases, pycocotools_eval
from cuboid_results import cuboid_result
from hypothesis import given
from hypothesis import strategies as st

import apmeter
from apmeter.cli.main import main

BOX = [0, 0, 100, 100]


def close(expected):
    return pytest.approx(expected, abs=1e-9, nan_ok=True)


def mean(values):
    defined = [value for value in values if value == value]
    return np.mean(defined) if defined else nan


def rankings(truth, results, iou, band=0):
    """From pycocotools, by class: the objects to find, and (score, overlap, verdict) best first."""
    from pycocotools import mask

    evaluator = pycocotools_eval(truth, results, iouThrs=np.array([iou]))
    area, by_class = evaluator.params.areaRng[band], {}
    for cell in filter(None, evaluator.evalImgs):
        if cell["aRng"] != area:
            continue
        counts, rows = by_class.setdefault(f"class {cell['category_id']}", ([], []))
        counts.append(int((np.array(cell["gtIgnore"]) == 0).sum()))
        for key, score, partner, is_ignored in zip(
            cell["dtIds"], cell["dtScores"], cell["dtMatches"][0], cell["dtIgnore"][0], strict=True
        ):
            verdict, overlap = "ignored" if is_ignored else "TP" if partner else "FP", 0.0
            if verdict == "TP":
                boxes = evaluator.cocoDt.anns[key]["bbox"], evaluator.cocoGt.anns[partner]["bbox"]
                overlap = mask.iou([boxes[0]], [boxes[1]], [0])[0, 0]
            rows.append((score, overlap, verdict))
    return {
        name: (sum(counts), sorted(rows, key=lambda row: -row[0]))
        for name, (counts, rows) in by_class.items()
        if sum(counts)
    }


def lrp_of(rows, count, iou):
    true = [overlap for _, overlap, verdict in rows if verdict == "TP"]
    false = sum(verdict == "FP" for *_, verdict in rows)
    return (sum(1 - overlap for overlap in true) / (1 - iou) + false + count - len(true)) / (count + false)


def olrp_of(rows, count, iou):
    return min([lrp_of(rows[:stop], count, iou) for stop in range(1, len(rows) + 1)], default=1.0)


@given(coco_cases(), st.sampled_from([0.5, 0.75, 0.3]))
def test_lrp_is_the_least_error_of_every_prefix(case, iou):
    lrp = apmeter.evaluate(*case, as_is=True).lrp(iou=iou)
    by_class = rankings(*case, iou)
    assert lrp.per_class.keys() == by_class.keys()
    for name, (count, rows) in by_class.items():
        own = lrp.per_class[name]
        assert (own.olrp, own.lrp) == close((olrp_of(rows, count, iou), lrp_of(rows, count, iou)))
        if own.olrp < 1:
            true = count * (1 - own.false_negative)
            false = true * own.false_positive / (1 - own.false_positive)
            assert (true * own.localisation / (1 - iou) + false + count - true) / (count + false) == close(
                own.olrp
            )
            stops = [stop for stop, row in enumerate(rows, 1) if row[0] == own.threshold]
            assert min(lrp_of(rows[:stop], count, iou) for stop in stops) == close(own.olrp)
    medium = rankings(*case, iou, band=2).values()
    assert lrp.by_size["medium"] == close(mean(olrp_of(rows, count, iou) for count, rows in medium))


def binned_error(pairs, bins):
    edges = np.linspace(0, 1, bins + 1)
    groups = [
        [pair for pair in pairs if (low < pair[0] or low == 0) and pair[0] <= high]
        for low, high in pairwise(edges)
    ]
    gaps = [len(group) * abs(np.subtract(*np.mean(group, axis=0))) for group in groups if group]
    return sum(gaps) / len(pairs) if pairs else nan


@given(coco_cases(), st.sampled_from([0.5, 0.0, 0.75]), st.data())
def test_calibration_is_the_definition(case, iou, data):
    truth, results = case
    on_edges = st.sampled_from([0.0, 0.1, 0.12, 0.28, 0.3, 0.1 * 3, 0.56, 0.6, 0.7, 0.71, 1.0])
    results = [result | {"score": data.draw(on_edges)} for result in results]
    calibration = apmeter.evaluate(truth, results, as_is=True).calibration(iou=iou)
    every = [rows for _, rows in rankings(truth, results, iou).values()]
    counted = [[row for row in rows if row[2] != "ignored"] for rows in every]
    pooled = [(score, verdict == "TP") for rows in counted for score, _, verdict in rows]
    assert calibration.d_ece == close(binned_error(pooled, 10))
    assert sum(each.count for each in calibration.bins) == len(pooled)
    errors = [binned_error([row[:2] for row in rows], 25) for rows in counted]
    assert calibration.laece == close(mean([error for error in errors if error > 0] or errors))
    errors = [
        mean(abs(row[0] - row[1]) for row in rows) for rows, some in zip(every, counted, strict=True) if some
    ]
    assert calibration.laace == close(mean([error for error in errors if error > 0] or errors))


def test_the_authors_figures(reference_data):
    expected = json.loads((reference_data("measures") / "expected.json").read_text())
    folder = reference_data("coco-val2014-100")
    result = apmeter.evaluate(
        folder / "instances_val2014_100.json", folder / "instances_val2014_fakebbox100_results.json"
    )
    lrp, usual, at_zero = result.lrp(), result.calibration(), result.calibration(iou=0)
    parts = {name: getattr(lrp, name) for name in ("localisation", "false_positive", "false_negative")}
    assert {"oLRP": lrp.olrp, **parts, **lrp.by_size} == close(expected["oLRP"])
    assert lrp.lrp == close(expected["LRP_all_detections"])
    ours = {"LaECE_0": at_zero.laece, "LaECE_50": usual.laece, "LaACE_0": at_zero.laace, "D_ECE": usual.d_ece}
    assert ours == close(expected["calibration"])


@pytest.mark.parametrize("setting", SETTINGS)
def test_both_follow_every_protocols_verdicts(setting):
    result = result_under(setting)
    lrp, calibration = result.lrp(), result.calibration()
    assert 0 <= lrp.olrp <= lrp.lrp <= 1 and 0 < calibration.laece <= 1
    point = result.thresholds(score=-1).overall
    bins = [each for each in calibration.bins if each.count]
    assert sum(each.count * each.precision for each in bins) == close(point.tp)


def test_a_class_without_a_hit_has_no_parts():
    lrp = scene([(1, BOX), (2, BOX)], [(1, 0.9, [0, 0, 100, 80]), (2, 0.8, [300, 0, 9, 9])]).lrp()
    assert tuple(vars(lrp.per_class["dog"]).values()) == close((1, nan, nan, 1, nan, 1))
    assert (lrp.olrp, lrp.localisation, lrp.false_positive, lrp.false_negative) == close((0.7, 0.2, 0, 0.5))


def test_without_scores_lrp_keeps_everything_and_calibration_is_refused():
    truth, results = muddled_case(0)
    result = apmeter.evaluate(truth, [{key: each[key] for key in each if key != "score"} for each in results])
    assert 0 < result.lrp().olrp == result.lrp().lrp < 1
    with pytest.raises(apmeter.InputError, match="without any"):
        result.calibration()


def test_3d_boxes_matched_by_distance():
    result = cuboid_result([[0, 0, 0, 4, 2, 1.5, 0]], [[0.5, 0, 0, 4, 2, 1.5, 0]], "distance")
    assert (result.lrp(iou=2).olrp, result.lrp(iou=2.5).localisation) == close((0.25, 0.5))
    assert (result.calibration(iou=2).d_ece, result.calibration(iou=2).laece) == close((0.25, nan))


def test_a_result_from_batches_has_d_ece_alone():
    truth = [{"boxes": np.array([[0, 0, 9, 9]]), "labels": np.array([1])}]
    evaluator = apmeter.Evaluator()
    evaluator.update([truth[0] | {"scores": np.array([0.75])}], truth)
    calibration = evaluator.compute().calibration()
    assert (calibration.d_ece, calibration.laece) == close((0.25, nan))
    assert "need the shapes" in str(calibration)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda result: result.calibration(), "from 85 to 85"),
        (lambda result: result.calibration(bins=0), "bins"),
        (lambda result: result.lrp(iou=1), "under 1"),
        (lambda result: result.lrp(iou=50), "from 0 to 1"),
    ],
)
def test_refusals(ask, words):
    with pytest.raises(apmeter.InputError, match=words):
        ask(scene([(1, BOX)], [(1, 85, BOX)]))


def test_the_commands_give_what_python_does(tmp_path, capsys):
    paths = written(tmp_path, *muddled_case(0))
    result = apmeter.evaluate(*paths)
    assert main(["lrp", *paths, "--at-iou", "0.6", "--json", "-"]) == 0
    assert json.loads(capsys.readouterr().out) == result.lrp(iou=0.6).to_dict()
    assert main(["calibration", *paths, "--at-iou", "0", "--bins", "5", "--json", "-"]) == 0
    assert json.loads(capsys.readouterr().out) == result.calibration(iou=0, bins=5).to_dict()


def test_the_diagram_shows_each_bins_precision():
    pytest.importorskip("matplotlib")
    calibration = apmeter.evaluate(*muddled_case(0)).calibration()
    (line,) = (line for line in calibration.plot().axes[0].lines if line.get_label() == "Precision")
    assert line.get_xydata().tolist() == [[each.score, each.precision] for each in calibration.bins]
