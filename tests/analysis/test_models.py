"""Rankings against comparisons two at a time, and gates against arithmetic."""

import json

import pytest
from analysis_cases import SETTINGS, muddled_case, result_under, scene, with_shapes
from hypothesis import given, settings
from hypothesis import strategies as st

import apmeter

BOX = [0, 0, 100, 100]


def models(seed):
    truth, found = with_shapes(*muddled_case(seed, images=8))
    return truth, {"some": found[::3], "all": found, "half": found[1::2]}


@settings(max_examples=5)
@given(st.integers(0, 10_000))
def test_a_ranking_is_each_model_against_the_best(seed):
    truth, found = models(seed)
    ranking = apmeter.compare(truth, *found.values(), names=list(found), resamples=10, as_is=True)
    alone = {name: apmeter.evaluate(truth, each, as_is=True) for name, each in found.items()}
    best, *rest = sorted(alone, key=lambda name: -alone[name].map)
    assert list(ranking.results) == [best, *rest]
    for name in rest:
        assert ranking.comparisons[name].to_dict() == alone[best].compare(alone[name], 10).to_dict()
    assert apmeter.rank(alone, 10).to_dict() == ranking.to_dict()


@pytest.mark.parametrize("setting", SETTINGS)
def test_lost_objects_are_the_difference_of_the_tables(setting):
    truth, found = models(1)
    ranking = apmeter.compare(truth, *found.values(), resamples=2, as_is=True, **SETTINGS[setting])
    tables = {name: list(result.objects(score=0.3)) for name, result in ranking.results.items()}
    expected = [
        (hit["row"], finder, hit["score"], loser, miss["reason"])
        for other in ranking.comparisons
        for finder, loser in ((ranking.best, other), (other, ranking.best))
        for hit, miss in zip(tables[finder], tables[loser], strict=True)
        if (hit["verdict"], miss["verdict"]) == ("TP", "FN")
    ]
    names = ("row", "found_by", "score", "lost_by", "reason")
    assert expected and [tuple(map(row.get, names)) for row in ranking.objects(score=0.3)] == expected


def test_objects_in_another_order_are_refused():
    a, b = [(1, BOX), (1, [200, 0, 50, 50])], [(1, 0.5, BOX)]
    comparison = scene(a, b, images=(1, 2)).compare(scene(a[::-1], b, images=(1, 2)), 2)
    with pytest.raises(apmeter.InputError, match="same order"):
        comparison.objects()


def test_the_protocol_may_still_follow_the_models():
    truth, found = models(1)
    a, b, c = found.values()
    assert apmeter.compare(truth, a, b, "VOC07", resamples=2).a.protocol.name == "voc07"
    assert apmeter.compare(truth, a, b, None, "segm", resamples=2).a.protocol.iou_type == "segm"
    ranking = apmeter.compare(truth, a, b, c, "voc12", resamples=2)
    assert sorted(ranking.results) == ["model 1", "model 2", "model 3"]
    assert ranking.to_dict()["signature"].startswith("voc12|")


def before_and_after(**options):
    truth, found = muddled_case(4, images=8)
    worse = [each for place, each in enumerate(found) if each["category_id"] != 2 or place % 2]
    return [apmeter.evaluate(truth, each, as_is=True, **options) for each in (found, worse)]


BEFORE, AFTER = before_and_after()


@given(st.floats(0, 0.4), st.sampled_from(["AP", "AP50", "AR10"]))
def test_a_gate_is_a_subtraction(limit, name):
    saved = json.loads(json.dumps(BEFORE.to_dict()))
    drops = [
        BEFORE.per_class[each].metrics[name] - AFTER.per_class[each].metrics[name]
        for each in BEFORE.per_class
    ]
    assert AFTER.gate(saved, max_drop={name: limit}).passed == (
        BEFORE.metrics[name] - AFTER.metrics[name] <= limit
    )
    assert bool(AFTER.gate(saved, max_class_drop={name: limit})) == (max(drops) <= limit)
    assert AFTER.gate(fail_under={name.lower(): limit}).passed == (AFTER.metrics[name] >= limit)
    value = AFTER.per_class["class 2"].metrics[name]
    assert AFTER.gate(fail_under={f"{name}/class 2": limit}).passed == (value >= limit)


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_result_passes_against_itself(setting):
    result = result_under(setting)
    assert result.gate(result, max_drop=0, max_class_drop=0)


def test_a_baseline_alone_allows_no_drop():
    assert BEFORE.gate(AFTER) and not AFTER.gate(BEFORE)


def test_an_undefined_figure_fails():
    result = scene([(1, BOX)], [(1, 0.5, BOX)])
    assert result.gate(result, max_class_drop=0)  # there is no dog, and wasn't before
    for limits in ({"fail_under": {"APs": 0}}, {"max_drop": {"AP/dog": 1}}, {"max_class_drop": {"APs": 1}}):
        assert "is undefined" in result.gate(result, **limits).failures()[0]


def test_only_the_rules_and_the_objects_must_be_the_same():
    saved = BEFORE.to_dict()
    older = saved["signature"].rpartition(":")[0].replace("|cap_per:class", "") + ":0.0.1"
    assert BEFORE.gate(saved | {"signature": older})
    for other, words in (
        (before_and_after(max_dets=50)[0], "max_dets was 1,10,50 and is 1,10,100"),
        (before_and_after(class_agnostic=True)[0], "class_agnostic was yes and is off"),
        (before_and_after(protocol="voc12")[0], "protocol was voc12"),
        (BEFORE.subset([1, 2]), "other objects"),
        (BEFORE.thresholds(), "no result of apmeter"),
        ([], "no result of apmeter"),
    ):
        with pytest.raises(apmeter.InputError, match=words):
            BEFORE.gate(other)


@pytest.mark.parametrize("limits", [{}, {"max_drop": 0.1}, {"fail_under": 40}, {"fail_under": {"F1": 0.4}}])
def test_a_gate_that_checks_nothing_is_refused(limits):
    with pytest.raises(apmeter.InputError):
        BEFORE.gate(**limits)


def test_where_lower_is_better():
    truth, found = with_shapes(*muddled_case(4))
    good, bad = (apmeter.evaluate(truth, each, "citypersons", as_is=True) for each in (found, []))
    assert good.map < bad.map - 0.01
    assert good.gate(bad) and not bad.gate(good) and not bad.gate(good, max_class_drop=0.01)
    assert good.gate(fail_under=bad.map) and not bad.gate(fail_under=good.map)
    assert apmeter.rank({"bad": bad, "good": good}, 5).best == "good"
    comparison = bad.compare(good, 20)
    assert comparison.map.better == "B" and "A" not in {each.better for each in comparison.per_class.values()}
