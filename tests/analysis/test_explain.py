import csv
from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import HOSTILE_NAMES, SETTINGS, result_under, scene

import apmeter
from apmeter.analysis.curves import CLASSIC_RULES

BOX, ELSEWHERE = [0, 0, 100, 100], [300, 300, 100, 100]


def reasons(result, name="cat"):
    return [(row.rank, row.verdict, row.reason) for row in result.explain(name).detections()]


def test_the_published_worked_example(reference_data):
    folder = reference_data("worked-example")
    result = apmeter.evaluate(
        folder / "groundtruths", folder / "detections", "voc12", iou=0.3, box_format="xywh"
    )
    explanation = result.explain("person")
    rows = explanation.detections()
    assert [row.rank for row in rows] == list(range(1, 25))
    assert [row.rank for row in rows if row.verdict == "TP"] == [1, 3, 10, 12, 13, 14, 23]
    assert (rows[0].precision, rows[0].recall) == (1, 1 / 15)
    assert explanation.ap["11-points"] == pytest.approx(0.268398, abs=1e-6)
    assert explanation.ap["all-points"] == pytest.approx(0.245687, abs=1e-6)
    assert "(1 x 1.0000 + 1 x 0.6667 + 3 x 0.4286) / 11" in str(explanation)
    assert "Not shown" not in str(explanation)


def test_each_reason():
    crowd, dog = [500, 0, 100, 100], [0, 300, 100, 100]
    result = scene(
        [(1, BOX), (1, ELSEWHERE), (1, crowd, {"iscrowd": 1}), (2, dog)],
        [
            (1, 0.9, [510, 10, 20, 20]),
            (1, 0.8, BOX),
            (1, 0.7, [0, 0, 100, 90]),
            (1, 0.6, [300, 300, 100, 42]),
            (1, 0.5, [300, 300, 100, 49.99]),
            (1, 0.4, dog),
            (1, 0.3, [150, 150, 10, 10]),
            (1, 0.2, ELSEWHERE),
        ],
        max_dets=[7],
    )
    assert reasons(result) == [
        (None, "ignored", "on a crowd"),
        (1, "TP", "matched"),
        (2, "FP", "duplicate of rank 1"),
        (3, "FP", "IoU 0.42 under 0.5"),
        (4, "FP", "IoU 0.4999 under 0.5"),
        (5, "FP", "fits the class dog"),
        (6, "FP", "overlaps no object of its class"),
        (None, "ignored", "over the cap of 7 per image and class"),
    ]
    assert [row.iou for row in result.explain("cat").detections(4)] == pytest.approx([1, 1, 0.9, 0.42])


def test_reasons_follow_the_protocol():
    twins, found = [(1, BOX), (1, [0, 10, 100, 100])], [(1, 0.9, BOX), (1, 0.8, BOX)]
    assert reasons(scene(twins, found))[1] == (2, "TP", "matched its second choice")
    assert reasons(scene(twins, found, protocol="voc12"))[1] == (2, "FP", "duplicate of rank 1")
    small = scene([(1, [0, 0, 9, 9])], [(1, 0.9, [0, 0, 9, 3]), (1, 0.8, [0, 0, 9, 1])], protocol="imagenet")
    assert [reason for _, _, reason in reasons(small)] == [
        "matched a small object, which needs only 0.25",
        "IoU 0.20 under 0.25",
    ]


def test_reasons_of_the_other_benchmarks(tmp_path):
    parts = [(1, 0.9, [0, 0, 20, 20]), (1, 0.8, [50, 50, 20, 20])]
    group = scene([(1, BOX, {"iscrowd": 1})], parts, **SETTINGS["openimages"])
    assert reasons(group) == [(1, "TP", "matched"), (None, "ignored", "in the group that rank 1 found")]
    (tmp_path / "blacklist.txt").write_text("1 1\n")
    excluded = scene([(1, BOX)], parts, protocol="imagenet", exclude=tmp_path / "blacklist.txt")
    assert reasons(excluded) == [(None, "ignored", "on the blacklist")] * 2
    assert {reason for rank, _, reason in reasons(result_under("lvis"), 1) if rank is None} == {
        "nobody looked for this class in this image",
        "not every object of this class is labelled in this image",
    }


def test_a_difficult_object():
    truth = {"boxes": [BOX, [300, 300, 400, 400]], "labels": ["cat", "cat"], "difficult": [1, 0]}
    found = {"boxes": [BOX, BOX], "labels": ["cat", "cat"], "scores": [0.9, 0.8]}
    assert (
        reasons(apmeter.evaluate([truth], [found], "voc12"))
        == [(None, "ignored", "on a difficult object")] * 2
    )
    assert reasons(apmeter.evaluate([truth], [found]))[1] == (1, "FP", "duplicate of an ignored detection")


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_rows_and_the_arithmetic_give_the_result(setting):
    result = result_under(setting)
    for label, (name, figures) in enumerate(result.per_class.items()):
        explanation = result.explain(name)
        rows = explanation.detections()
        assert len(rows) == figures.detection_count
        hits = [row.verdict == "TP" for row in rows if row.rank]
        rule = result.protocol.integration
        expected = result.scores.ap[label, 0, explanation.lane.index]
        if not rule.score_cuts:  # That one depends on the scores themselves.
            assert apmeter.average_precision(hits, figures.truth_count, points=rule) == expected
        assert explanation.ap[rule.name] == expected
        for rule in CLASSIC_RULES:
            total = (
                explanation.envelope.shares(rule) @ explanation.envelope.precision / (len(rule.levels) or 1)
            )
            assert total == pytest.approx(explanation.ap[rule.name], abs=1e-12)
        by_rank = {row.rank: row for row in rows}
        for row in rows:
            assert row.reason.startswith("matched") == (row.verdict == "TP")
            if row.reason.startswith("duplicate of rank"):
                first = by_rank[int(row.reason.split()[-1])]
                assert (first.verdict, first.image) == ("TP", row.image)
                assert first.rank < row.rank
            if " under " in row.reason:
                assert row.iou < explanation.iou


def test_without_shapes_the_table_still_explains():
    result = result_under("coco")
    streamed = replace(result, scene=None)
    pairs = zip(result.explain().detections(), streamed.explain().detections(), strict=True)
    assert all((a.rank, a.verdict, a.tp) == (b.rank, b.verdict, b.tp) and np.isnan(b.iou) for a, b in pairs)
    assert streamed.thresholds().overall == result.thresholds().overall
    assert streamed.worst_images().images == result.worst_images().images
    for analysis in (streamed.errors, streamed.confusion, streamed.missing_labels):
        with pytest.raises(apmeter.InputError, match=r"apmeter\.evaluate"):
            analysis()


def test_a_long_ranking_is_cut_and_exported_whole(tmp_path):
    explanation = result_under("agnostic").explain()
    assert len(explanation.ranking_table().rows) < 40
    assert len(result_under("agnostic").explain(top=100).ranking_table().rows) == 100
    explanation.to_csv(tmp_path / "ranking.csv")
    rows = list(csv.DictReader((tmp_path / "ranking.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["score"]) for row in rows] == [row.score for row in explanation.detections()]


def test_finding_a_class():
    result = scene([(1, BOX), (2, BOX), (2, ELSEWHERE)], [])
    assert [result.explain(name).name for name in ("cat", "CAT", 1, "1", None)] == ["cat"] * 4 + ["dog"]
    with pytest.raises(apmeter.InputError, match="Did you mean 'cat'"):
        result.explain("cats")
    with pytest.raises(apmeter.InputError, match=r"iou=0\.33"):
        result.explain("cat", iou=0.33)


def test_names_stay_text():
    result = scene([(label, BOX) for label in (1, 2, 3, 4)], [(1, 0.5, BOX), (1, 0.4, BOX)], HOSTILE_NAMES)
    shown = [result.explain(name) for name in HOSTILE_NAMES]
    shown += [result.thresholds(), result.confusion(), result.errors()]
    for analysis in shown:
        assert "交通信号灯" in str(analysis)
        assert not {"\x1b", "\u202e"} & set(str(analysis))
        assert "<img" not in analysis._repr_html_()


def test_being_inside_a_crowd_is_no_fit():
    small, crowd = [10, 10, 5, 5], {"iscrowd": 1}
    objects, found = [(1, ELSEWHERE), (2, BOX, crowd)], [(1, 0.9, small)]
    assert reasons(scene(objects, found)) == [(1, "FP", "overlaps no object of its class")]
    assert reasons(scene(objects, found, **SETTINGS["openimages"])) == [
        (1, "FP", "lies in a group of the class dog")
    ]
    own = scene([(1, BOX, crowd), (1, [0, 0, 10, 10])], [(1, 0.9, [0, 0, 10, 8]), (1, 0.8, [97, 50, 10, 10])])
    assert [(row.iou, row.reason) for row in own.explain("cat").detections()] == [
        (0.8, "matched"),
        (0, "overlap with a crowd 0.30 under 0.5"),
    ]


def test_a_tie_or_an_ignored_object_makes_no_second_choice():
    for other in [(1, [0, 0, 100, 90]), (1, BOX, {"difficult": 1})]:
        assert reasons(scene([(1, [0, 0, 100, 90]), other], [(1, 0.9, BOX)])) == [(1, "TP", "matched")]


def test_an_object_that_the_protocol_leaves_out():
    result = scene([(1, ELSEWHERE), (1, BOX, {"iscrowd": 1})], [(1, 0.9, BOX)], protocol="ultralytics")
    assert reasons(result) == [(1, "FP", "overlaps an object that the protocol leaves out")]
