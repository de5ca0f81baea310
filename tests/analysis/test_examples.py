"""Examples are the very rows that the tables count."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import kitti_cases
import numpy as np
import pytest
from analysis_cases import SETTINGS, muddled_case, result_under, scene

import apmeter
from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.examples.finder import ExampleFinder
from apmeter.analysis.examples.query import BACKGROUND, ExampleQuery

EVERY = 10**9


def at(result, score):
    return ExampleFinder(AtThreshold(result)).at(score)


def listed(judged, **query):
    return judged.find(ExampleQuery(**query), count=EVERY).examples


def total(judged, **query):
    return judged.find(ExampleQuery(**query), count=0).total


def scores_for(result):
    return [0.45, {name: 0.2 + 0.15 * place for place, name in enumerate(result.per_class)}]


@pytest.mark.parametrize("setting", SETTINGS)
def test_every_shape_has_the_verdict_of_the_tables(setting):
    result = result_under(setting)
    ids = result.matches.images.ids[:12]
    for score in scores_for(result):
        judged = at(result, score)
        shapes = [each for image in range(12) for each in judged.in_image(image)]
        for side, table in (("detection", result.detections), ("object", result.objects)):
            rows = {row["row"]: row for row in table(score=score) if row["image_id"] in ids}
            ours = [each for each in shapes if each.side == side]
            assert len(ours) == len(rows)
            for each in ours:
                row = rows[each.input_row]
                assert (each.verdict, each.error, each.class_name) == (
                    row["verdict"],
                    row["error"],
                    row["class"],
                )
                assert side == "detection" or each.reason == row["reason"]
                is_matched = each.partner is not None and each.partner.is_matched
                assert is_matched == (row["partner"] is not None)
                if each.partner and (each.partner.class_name == each.class_name or setting == "agnostic"):
                    assert each.iou == row["iou"]
                elif each.partner:
                    assert each.partner.class_name == row["other_class"]
                    assert each.iou >= 0.2


@pytest.mark.parametrize("setting", SETTINGS)
def test_totals_are_the_numbers_that_lead_to_them(setting):
    result = result_under(setting)
    finder = ExampleFinder(AtThreshold(result))
    judged, errors = finder.at(finder.lowest_score), result.errors()
    for label, costs in [(None, errors.overall), *enumerate(errors.per_class.values())]:
        for kind, cost in costs.items():
            assert total(judged, label=label, error=kind) == cost.count
    for score in scores_for(result):
        judged, matrix = finder.at(score), result.confusion(score=score).matrix
        labels = [*range(len(matrix) - 1), BACKGROUND]
        assert [[total(judged, cell=(true, said)) for said in labels] for true in labels] == matrix.tolist()
        assert total(judged, missing_labels=True) == result.missing_labels(score=score).total
        for label, point in enumerate(result.thresholds(score=score).per_class.values()):
            counts = [total(judged, label=label, verdict=verdict) for verdict in ("TP", "FP", "FN")]
            assert counts == [point.tp, point.fp, point.fn]


@pytest.mark.parametrize("iou_type", ["bbox", "3d"])
def test_kittis_counts_at_any_cut(tmp_path, iou_type):
    result = apmeter.evaluate(*kitti_cases.write(tmp_path, *kitti_cases.scene(1)), "kitti", iou_type)
    finder = ExampleFinder(AtThreshold(result, only_counts=True))
    for score in (0.0, 0.3, 0.6):
        judged = finder.at(score)
        for label, point in enumerate(result.thresholds(score=score).per_class.values()):
            counts = [total(judged, label=label, verdict=verdict) for verdict in ("TP", "FP", "FN")]
            assert counts == [point.tp, point.fp, point.fn]
        hits = listed(judged, verdict="TP")
        assert len({each.partner.row for each in hits}) == len(hits) > 0
        assert all(each.iou > (0.7 if each.class_name == "Car" else 0.5) for each in hits)
    assert f"({iou_type}_moderate)" in result.show(kind="ignored", count=2, path=tmp_path / "a.png").title()


def test_the_worst_come_first_and_pages_join_up():
    judged = at(result_under("coco"), 0.3)
    every = listed(judged, verdict="all")
    false, missed, true = (
        [each for each in every if each.verdict == verdict] for verdict in ("FP", "FN", "TP")
    )
    areas = [(each.box[2] - each.box[0]) * (each.box[3] - each.box[1]) for each in missed]
    assert every[:4] == [false[0], missed[0], false[1], missed[1]]
    assert np.all(np.diff([each.score for each in false]) <= 0)
    assert np.all(np.diff(areas) <= 1e-6)
    assert np.all(np.diff([each.iou for each in true]) >= 0)
    pages = [judged.find(ExampleQuery(verdict="all"), offset, 50) for offset in range(0, len(every) + 50, 50)]
    assert [each for page in pages for each in page.examples] == every
    assert {page.total for page in pages} == {len(every)}


def test_a_cell_names_the_object_that_it_counted():
    # The detection fits the dog best, but the dog is found, so the matrix gives it the bird.
    objects = [(2, [0, 0, 10, 10]), (3, [0, 0, 10, 8])]
    result = scene(objects, [(2, 0.9, [0, 0, 10, 10]), (1, 0.8, [0, 0, 10, 10])], ("cat", "dog", "bird"))
    (example,) = listed(at(result, 0.5), cell=(2, 0))
    assert (example.partner.class_name, example.iou) == ("bird", pytest.approx(0.8))


def test_a_stretch_of_the_curve_ignores_the_cut():
    result = result_under("coco")
    found = listed(at(result, 0.9), label=0, scores=(0.5, 0.2))
    ranked = [each for each in result.explain(1).detections() if each.verdict != "ignored"]
    wanted = [(each.score, each.verdict) for each in ranked if 0.2 <= each.score <= 0.5]
    assert sorted((each.score, each.verdict) for each in found) == sorted(wanted) != []


def test_slices_of_images_and_of_objects():
    result = result_under("coco")
    judged, images = at(result, 0.3), result.matches.images
    point = result.subset([images.ids[1], images.ids[4], images.ids[5]]).thresholds(score=0.3).overall
    assert total(judged, images=[1, 4, 5]) == point.fp + point.fn > 0
    assert total(judged, images=[]) == 0
    rows = range(0, len(result.scene.truth), 2)
    found = listed(judged, objects=rows, verdict="all")
    assert {each.side for each in found} == {"object", "detection"}
    assert all((each.row if each.side == "object" else each.partner.row) in rows for each in found)


def test_what_one_model_found_and_another_lost():
    truth, results = muddled_case(3)
    a, b = apmeter.evaluate(truth, results[::2]), apmeter.evaluate(truth, results[1::2])
    rows = apmeter.rank({"a": a, "b": b}, resamples=10).objects(score=0.3)
    lost = listed(at(b, 0.3), found_by=at(a, 0.3))
    assert (
        sorted(each.input_row for each in lost) == [row["row"] for row in rows if row["lost_by"] == "b"] != []
    )
    with pytest.raises(apmeter.InputError, match="same objects"):
        listed(at(b, 0.3), found_by=at(result_under("coco"), 0.3))


def test_without_scores_and_without_detections():
    truth, results = muddled_case(2)
    bare = [{key: value for key, value in each.items() if key != "score"} for each in results]
    finder = ExampleFinder(AtThreshold(apmeter.evaluate(truth, bare)))
    assert {each.score for each in listed(finder.at(finder.lowest_score))} == {None}
    finder = ExampleFinder(AtThreshold(scene([(1, [0, 0, 5, 5])], [])))
    finder.prepare()
    assert [each.verdict for each in listed(finder.at())] == ["FN"]


@pytest.mark.parametrize(
    "query",
    [{"label": 9}, {"label": -1}, {"verdict": "bad"}, {"error": "none"}, {"cell": (0, 9)}, {"images": [0.5]}],
)
def test_a_bad_query_is_refused(query):
    with pytest.raises(apmeter.InputError):
        total(at(result_under("coco"), 0.5), **query)


def test_threads_share_a_finder_whose_memory_stays_flat():
    result = result_under("coco")
    finder, scores = ExampleFinder(AtThreshold(result)), np.linspace(0, 1, 24).tolist()

    def ask(score):
        return finder.at(score).find(ExampleQuery(), count=5)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, scores)) == [
            at(result, score).find(ExampleQuery(), count=5) for score in scores
        ]
    tracemalloc.start()
    held = []
    for score in scores:
        ask(score)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < 1.5 * held[7]
