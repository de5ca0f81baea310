"""The verdict tables against pycocotools, the other analyses, and inputs that were edited by hand."""

import contextlib
import io
import json
from collections import Counter

import numpy as np
import pytest
from analysis_cases import SETTINGS, muddled_case, result_under, scene, written
from hypothesis import given, settings
from hypothesis import strategies as st

import apmeter

SEEDS = st.integers(0, 10_000)
BOX = [0, 0, 100, 100]


def corners(record):
    x, y, width, height = record["bbox"]
    return [x, y, x + width, y + height]


def box_of(row):
    return [row[side] for side in ("xmin", "ymin", "xmax", "ymax")]


@settings(max_examples=10)
@given(SEEDS, st.booleans())
def test_verdicts_and_partners_are_those_of_pycocotools(seed, is_agnostic):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth, found = muddled_case(seed, images=6)
    result = apmeter.evaluate(truth, found, as_is=True, class_agnostic=is_agnostic)
    detections, objects = list(result.detections()), list(result.objects())
    with contextlib.redirect_stdout(io.StringIO()):
        reference = COCO()
        reference.dataset = json.loads(json.dumps(truth)) | {"info": {}}
        for number, record in enumerate(reference.dataset["annotations"], 1):
            record["id"] = number
        reference.createIndex()
        run = COCOeval(reference, reference.loadRes(json.loads(json.dumps(found))), "bbox")
        run.params.useCats, run.params.areaRng = not is_agnostic, run.params.areaRng[:1]
        run.evaluate()
    for cell in filter(None, run.evalImgs):
        for key, match, ignored in zip(cell["dtIds"], cell["dtMatches"][0], cell["dtIgnore"][0], strict=True):
            row = detections[key - 1]
            assert row["verdict"] == ("ignored" if ignored else "TP" if match else "FP")
            assert row["partner"] == (match - 1 if match else None)
        for key, match, ignored in zip(cell["gtIds"], cell["gtMatches"][0], cell["gtIgnore"], strict=True):
            row = objects[key - 1]
            assert row["verdict"] == ("ignored" if ignored else "TP" if match else "FN")
            assert ignored or row["partner"] == (match - 1 if match else None)
    for rows, records in ((detections, found), (objects, truth["annotations"])):
        assert [(row["row"], row["image_id"], row["class"], box_of(row)) for row in rows] == [
            (place, each["image_id"], f"class {each['category_id']}", corners(each))
            for place, each in enumerate(records)
        ]
    for row in detections:
        if row["nearest"] is not None and not truth["annotations"][row["nearest"]].get("iscrowd"):
            iou = apmeter.box_iou([box_of(row)], [box_of(objects[row["nearest"]])], box_format="xyxy")
            assert row["iou"] == pytest.approx(iou[0, 0])


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_tables_agree_with_the_other_analyses(setting):
    result = result_under(setting)
    for score in (None, 0.5):
        detections, objects = result.detections(score=score), result.objects(score=score)
        point = result.thresholds(score=score or 0).overall
        found, labelled = Counter(detections["verdict"]), Counter(objects["verdict"])
        assert (found["TP"], found["FP"], labelled["TP"], labelled["FN"]) == (
            point.tp,
            point.fp,
            point.tp,
            point.fn,
        )
        pairs = {
            (row["row"], row["partner"], row["iou"], row["score"])
            for row in detections
            if row["verdict"] == "TP"
        }
        assert pairs == {
            (row["partner"], row["row"], row["iou"], row["score"])
            for row in objects
            if row["verdict"] == "TP"
        }
    kinds = Counter(result.detections()["error"]) + Counter(
        missed=(result.objects()["error"] == "missed").sum()
    )
    assert [kinds[kind] for kind in list(result.errors().overall)[:6]] == [
        each.count for each in list(result.errors().overall.values())[:6]
    ]


@settings(max_examples=15)
@given(
    SEEDS,
    st.lists(st.floats(0, 1), min_size=4, max_size=4),
    st.sampled_from(["coco", "voc12", "ultralytics"]),
)
def test_thresholds_by_class_equal_dropping_the_detections(seed, cuts, protocol):
    truth, found = muddled_case(seed, images=6)
    kept = [each for each in found if each["score"] >= cuts[each["category_id"] - 1]]
    whole, edited = (apmeter.evaluate(truth, each, protocol, as_is=True) for each in (found, kept))
    score = {f"class {label}": cut for label, cut in enumerate(cuts, 1)}
    for table, names in (
        ("objects", ["verdict", "error"]),
        ("detections", ["verdict", "error", "reason", "partner"]),
    ):
        ours, theirs = getattr(whole, table)(score=score), getattr(edited, table)()
        assert all(ours[name].tolist() == theirs[name].tolist() for name in names)
    assert whole.confusion(score=score).matrix.tolist() == edited.confusion(score=0).matrix.tolist()
    assert whole.worst_images(score=score).images == edited.worst_images(score=0).images
    assert whole.missing_labels(score=score).detections == edited.missing_labels(score=0).detections
    ours, theirs = whole.thresholds(score=score), edited.thresholds(score=0)
    for a, b in zip(*([*each.per_class.values(), each.overall] for each in (ours, theirs)), strict=True):
        assert (a.tp, a.fp, a.fn) == (b.tp, b.fp, b.fn)


def test_why_each_object_is_missed():
    def at(place, width=100):
        return [place * 200, 0, width, 100]

    objects = [(1, at(place)) for place in range(5)] + [(1, at(0, 90)), (1, at(6), {"iscrowd": 1})]
    result = scene(objects, [(1, 0.9, at(0)), (1, 0.2, at(1)), (2, 0.9, at(2)), (1, 0.9, at(3, 30))])
    assert [
        (row["reason"], row["error"], row["nearest"], row["other_class"]) for row in result.objects(score=0.5)
    ] == [
        ("matched", None, 0, None),
        ("found only under the score", "missed", 1, None),
        ("taken for another class", "classification", None, "dog"),
        ("too little overlap", "localisation", 3, None),
        ("no detection of its class overlaps it", "missed", None, None),
        ("its detection went to another object", "missed", 0, None),
        ("a crowd", None, None, None),
    ]
    capped = scene([(1, at(0)), (1, at(1))], [(1, 0.9, at(0)), (1, 0.8, at(1))], max_dets=[1])
    assert capped.objects()["reason"].tolist() == ["matched", "its detection doesn't count"]


def test_rows_are_the_inputs_where_some_are_left_out(tmp_path):
    truth, found = muddled_case(2)
    whole = apmeter.evaluate(truth, found)
    cut_down = truth | {"images": truth["images"][10:]}
    ids = [image["id"] for image in cut_down["images"]]
    for part in (whole.subset(ids), apmeter.evaluate(cut_down, found, unknown_images="skip")):
        assert list(part.detections()) == [row for row in whole.detections() if row["image_id"] in ids]
        assert list(part.objects()) == [row for row in whole.objects() if row["image_id"] in ids]

    some = apmeter.evaluate(truth, found, only_classes=["class 2"]).detections()
    assert some["row"].tolist() == [place for place, each in enumerate(found) if each["category_id"] == 2]

    table = tmp_path / "truth.csv"
    table.write_text(
        "image,split,class,xmin,ymin,xmax,ymax\na,train,cat,0,0,9,9\nb,val,,,,,\nc,val,cat,0,0,9,9\n"
    )
    guess = [{"image_id": "c", "category_id": "cat", "bbox": [0, 0, 9, 9], "score": 1}]
    assert apmeter.evaluate(table, guess, split="val").detections()["partner"].tolist() == [2]


def test_a_row_of_a_shard_comes_with_its_file(tmp_path):
    truth, found = muddled_case(2)
    shards = {
        str(tmp_path / f"{odd}.json"): [each for each in found if each["image_id"] % 2 == odd]
        for odd in (0, 1)
    }
    for path, records in shards.items():
        with open(path, "w") as file:
            json.dump(records, file)
    result = apmeter.evaluate(written(tmp_path, truth, [])[0], list(shards))
    assert all(corners(shards[row["file"]][row["row"]]) == box_of(row) for row in result.detections())
    hits = [row for row in result.objects() if row["verdict"] == "TP"]
    assert hits and all(shards[row["partner_file"]][row["partner"]]["score"] == row["score"] for row in hits)


@settings(max_examples=10)
@given(SEEDS)
def test_predictions_without_scores_have_partners(seed):
    truth, found = muddled_case(seed, images=6)
    unscored = [{key: value for key, value in each.items() if key != "score"} for each in found * 2]
    result = apmeter.evaluate(truth, unscored, as_is=True)
    hits = {
        (row["row"], row["partner"], row["score"]) for row in result.detections() if row["verdict"] == "TP"
    }
    assert hits == {(row["partner"], row["row"], None) for row in result.objects() if row["verdict"] == "TP"}


def test_without_shapes_the_verdicts_remain():
    evaluator = apmeter.Evaluator()
    boxes = {"boxes": np.array([BOX]), "labels": np.array([1])}
    evaluator.update(predictions=[boxes | {"scores": np.array([0.5])}], targets=[boxes])
    result = evaluator.compute()
    assert [(row["verdict"], row["score"]) for row in result.detections()] == [("TP", 0.5)]
    with pytest.raises(apmeter.InputError, match="compares shapes"):
        result.objects()


@pytest.mark.parametrize("sides", [([], []), ([(1, BOX)], []), ([], [(1, 0.5, BOX)])])
def test_empty_sides(sides):
    result = scene(*sides)
    assert (len(result.objects()), len(result.detections())) == tuple(map(len, sides))


def chosen_without_a_dog():
    return scene([(1, BOX), (2, BOX)], [(1, 0.6, BOX), (1, 0.3, BOX)]).thresholds()


@pytest.mark.parametrize("form", ["points", "file", "scores", "per_class", "nan", "absent", "ids"])
def test_a_class_without_a_threshold_is_not_dropped(form, tmp_path):
    points = chosen_without_a_dog()
    points.save(tmp_path / "saved.json")
    score, dog = {
        "points": (points, 0.6),
        "file": (tmp_path / "saved.json", 0.6),
        "scores": (points.scores, 0.6),
        "per_class": (points.per_class, -np.inf),
        "nan": ({"cat": 0.6, "dog": np.nan}, -np.inf),
        "absent": ({"Cat": np.float32(0.625)}, -np.inf),
        "ids": ({1: 0.6}, -np.inf),
    }[form]
    other = scene([(1, BOX), (2, BOX)], [(1, 0.5, BOX), (2, 0.7, BOX)])
    applied = other.thresholds(score=score)
    assert [point.tp for point in applied.per_class.values()] == [0, 1]
    assert applied.per_class["dog"].threshold == dog
    assert ("no threshold for 1 class ('dog')" in repr(applied)) == (form != "scores")


@pytest.mark.parametrize("score", [{"cat": 0.5, "dgo": 0.5}, {}, {"cat": "high"}, [0.5, 0.5], "no-such.json"])
def test_bad_thresholds_are_refused(score):
    with pytest.raises(apmeter.InputError):
        scene([(1, BOX)], [(1, 0.5, BOX)]).confusion(score=score)
