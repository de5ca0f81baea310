"""`class_map`, `only_classes` and `min_area` equal the same thing done by hand on the inputs."""

import copy
import json
import random

import numpy as np
import pytest
from analysis_cases import muddled_case, written

import apmeter
from apmeter.cli.main import main
from apmeter.shards import driver

NAMES = ["car", "bus", "truck", "person", "dog"]


def case(seed):
    truth, results = muddled_case(seed, decimals=6, images=40, labels=5, names=NAMES)
    return truth, sorted(results, key=lambda row: row["image_id"])


def choices(seed):
    rng = random.Random(seed)
    class_map = {
        name: rng.choice(["vehicle", "vehicle", "animal", *NAMES]) for name in rng.sample(NAMES, seed % 4)
    }
    new = sorted({class_map.get(name, name) for name in NAMES})
    return {
        "class_map": class_map or None,
        "only_classes": rng.sample(new, min(2, len(new))) if seed % 3 else None,
    }


def by_hand(truth, results, class_map, only_classes):
    truth, results = copy.deepcopy((truth, results))
    new = {each["id"]: (class_map or {}).get(each["name"], each["name"]) for each in truth["categories"]}
    kept = sorted(set(only_classes or new.values()))
    truth["categories"] = [{"id": label, "name": name} for label, name in enumerate(kept, 1)]
    for rows in (truth["annotations"], results):
        rows[:] = [
            row | {"category_id": kept.index(name) + 1}
            for row in rows
            if (name := new[row["category_id"]]) in kept
        ]
    return truth, results


def figures(result):
    classes = {
        name: (each.ap, each.truth_count, each.detection_count) for name, each in result.per_class.items()
    }
    return result.metrics | {
        (name, place): value for name, row in classes.items() for place, value in enumerate(row)
    }


def batches(rows, images, names=None):
    chosen = [[row for row in rows if row["image_id"] == image["id"]] for image in images]
    return [
        {
            "image_id": image["id"],
            "boxes": np.array([row["bbox"] for row in own], float).reshape(-1, 4),
            "labels": [names[row["category_id"] - 1] if names else row["category_id"] for row in own],
            "scores": [row["score"] for row in own if "score" in row],
            "iscrowd": [row.get("iscrowd", 0) for row in own],
            "area": [row.get("area", row["bbox"][2] * row["bbox"][3]) for row in own],
        }
        for image, own in zip(images, chosen, strict=True)
    ]


@pytest.mark.parametrize("seed", range(1, 25))
def test_at_every_front_door(seed, tmp_path, monkeypatch):
    (truth, results), options = case(seed), choices(seed)
    protocol = ["coco", "voc12", "ultralytics"][seed % 5 % 3]
    expected = pytest.approx(
        figures(apmeter.evaluate(*by_hand(truth, results, **options), protocol, as_is=True)), nan_ok=True
    )
    named = [row | {"category_id": NAMES[row["category_id"] - 1]} for row in results]
    for predictions in (results, named):
        assert figures(apmeter.evaluate(truth, predictions, protocol, **options)) == expected

    targets = [
        {key: value for key, value in each.items() if key != "scores"}
        for each in batches(truth["annotations"], truth["images"], NAMES)
    ]
    for loaded, labels, keep_shapes in (
        (truth, None, False),
        (truth, NAMES, seed % 2),
        (None, NAMES, seed % 2),
    ):
        evaluator = apmeter.Evaluator(
            protocol, truth=loaded, box_format="xywh", keep_shapes=bool(keep_shapes), **options
        )
        found = [
            {key: each[key] for key in ("image_id", "boxes", "labels", "scores")}
            for each in batches(results, truth["images"], labels)
        ]
        for place in range(len(found)):
            evaluator.update(found[place : place + 1], None if loaded else targets[place : place + 1])
            evaluator.nbytes  # noqa: B018  Matches each image by itself.
        assert figures(evaluator.compute()) == expected

    monkeypatch.setattr(driver, "MOST_BYTES_AT_ONCE", 0)
    shards = [tmp_path / "part-0.json", tmp_path / "part-1.json"]
    for shard, rows in zip(shards, (results[:50], results[50:]), strict=True):
        shard.write_text(json.dumps(rows))
    assert figures(apmeter.evaluate(truth, shards, protocol, **options)) == expected


def test_a_model_with_finer_classes_than_the_truth():
    truth, results = case(1)
    class_map = {"Car": "vehicle", "bus": "vehicle", "truck": "vehicle"}
    coarse, merged = by_hand(truth, results, {name.lower(): new for name, new in class_map.items()}, None)
    expected = pytest.approx(figures(apmeter.evaluate(coarse, merged)), nan_ok=True)
    model = dict(enumerate(NAMES, 1))
    assert figures(apmeter.evaluate(coarse, results, pred_classes=model, class_map=class_map)) == expected
    named = [row | {"category_id": coarse["categories"][row["category_id"] - 1]["name"]} for row in merged]
    assert figures(apmeter.evaluate(truth, named, class_map=class_map)) == expected


def test_a_name_that_truth_classes_repeats_is_one_class():
    truth, results = case(2)
    for row in (*truth["annotations"], *results):
        row["category_id"] -= 1
    for each in truth["categories"]:
        each["id"] -= 1
    result = apmeter.evaluate(truth, results, truth_classes=["vehicle"] * 3 + NAMES[3:])
    expected = apmeter.evaluate(*by_hand(truth, results, dict.fromkeys(NAMES[:3], "vehicle"), None))
    assert figures(result) == pytest.approx(figures(expected), nan_ok=True)


def test_a_misspelt_name_is_told_and_the_signature_has_the_choice():
    truth, results = case(3)
    with pytest.raises(apmeter.InputError, match=r"'persn'.*The classes are"):
        apmeter.evaluate(truth, results, only_classes=["car", "persn"])
    result = apmeter.evaluate(
        truth, results, class_map={"carr": "vehicle", "bus": "vehicle"}, only_classes="vehicle"
    )
    assert "'carr'" in next(each.message for each in result.notices if each.code == "class-not-found")
    assert "|class_map:bus=vehicle,carr=vehicle|only_classes:vehicle|" in result.signature


def test_the_command_line(tmp_path, capsys):
    truth, results = case(4)
    flags = ["--class-map", "car=vehicle, bus=vehicle", "--only-classes", "vehicle,dog", "--min-area", "900"]
    assert main(["eval", *written(tmp_path, truth, results), *flags, "--json", "-"]) == 0
    edited = by_hand(truth, results, {"car": "vehicle", "bus": "vehicle"}, ["vehicle", "dog"])
    by_band = apmeter.evaluate(*edited, size_bands={"rest": (900, 1e10)})
    assert json.loads(capsys.readouterr().out)["map"] == pytest.approx(by_band.metrics["AP_rest"])
    assert by_band.metrics["AP_rest"] != pytest.approx(by_band.map)


def test_protocols_that_regroup_differently_are_reconciled():
    box = [0, 0, 10, 10]
    truth = {"annotations": [{"image_id": 1, "category_id": name, "bbox": box} for name in ("car", "bus")]}
    found = [{"image_id": 1, "category_id": "car", "bbox": box, "score": score} for score in (0.9, 0.8)]
    merging = apmeter.evaluate(truth, found, "coco", class_map={"bus": "car"}).protocol
    steps = apmeter.reconcile(truth, found, "coco", merging)
    assert (steps.start, steps.end) == pytest.approx((0.5, 1))
    assert [step.rule for step in steps.steps] == ["Renamed classes"]
