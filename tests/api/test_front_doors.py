"""Every front door gives the same figures, notices and error codes."""

import json
import os
import pickle
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import format_cases
import numpy as np
import pytest
from check_cases import detector_case
from door_cases import UNALIKE, in_batches, in_partitions, make_case, on_command_line, outcome, records, saved
from format_cases import refusal, write
from stream_cases import assert_same, codes, make_images, with_ids, write_json, write_shards

import apmeter
from apmeter import Evaluator, Figure
from apmeter.protocols import COCO

PREDICTIONS, TARGETS = make_images()


@pytest.mark.parametrize("seed", range(120))
def test_the_same_scene_through_every_door(seed, tmp_path):
    truth, predictions, options = make_case(seed)
    truth_file, file, shards = saved(tmp_path, truth, predictions)
    expected = outcome(lambda: apmeter.evaluate(truth_file, file, **options))
    doors = {
        "records": lambda: apmeter.evaluate(truth, records(predictions), **options),
        "arrays": lambda: apmeter.evaluate(truth, predictions, **options),
        "shards": lambda: apmeter.evaluate(truth_file, shards, **options),
        "partitions": lambda: in_partitions(truth_file, shards, **options),
        "batches": lambda: in_batches(truth, predictions, options, seed),
        "compare": lambda: apmeter.compare(truth_file, file, shards, resamples=2, **options).b,
    }
    rest = {name: value for name, value in options.items() if name != "protocol"}
    if protocol := options["protocol"]:
        doors["side by side"] = lambda: apmeter.side_by_side(truth_file, shards, [protocol], **rest)[protocol]
    assert {name: outcome(run) for name, run in doors.items()} == dict.fromkeys(doors, expected)
    assert on_command_line(tmp_path, truth_file, file, options) == expected

    findings = apmeter.check(truth_file, shards, **options)
    if isinstance(expected, str):
        assert [error.code for error in findings.errors] == [expected]
    else:
        assert set(codes(findings)) - UNALIKE == expected[1]
        steps = apmeter.reconcile(truth_file, shards, protocol or "coco", "voc07", **rest)
        assert steps.start == next(iter(expected[0].values()))


@pytest.mark.parametrize("repeats", [0, 3])
def test_ids_on_the_predictions_alone_pair_by_position(repeats):
    ids = np.random.default_rng(0).permutation(len(TARGETS)).tolist()
    found = [{**item, "image_id": key} for item, key in zip(PREDICTIONS, ids, strict=True)]
    targets = [{**item, "image_id": None} for item in TARGETS]
    found, targets = found + found[:repeats], targets + targets[:repeats]
    evaluator = Evaluator()
    evaluator.update(found, targets)
    assert_same(apmeter.evaluate(targets, found), evaluator.compute())


@pytest.mark.parametrize("run", [apmeter.evaluate, in_partitions])
def test_shards_are_judged_as_a_whole(run, tmp_path):
    truth, results = detector_case()
    assert outcome(lambda: run(write_shards(tmp_path / "p", results, 3), truth)) == "swapped"

    voc = {**truth, "categories": [{"id": key, "name": f"n{key:08}"} for key in range(1, 7)]}
    named = [{**each, "category_id": f"n{each['category_id']:08}"} for each in results]
    voc["annotations"] = [
        {**each, "category_id": f"n{each['category_id']:08}"} for each in truth["annotations"]
    ]
    del voc["categories"]
    assert "other-benchmark" in codes(run(voc, write_shards(tmp_path / "n", named, 3)))

    # The last shard is too small to show that these are corners.
    rows = [
        f'{r["image_id"]},{r["category_id"]},"{[x, y, x + w, y + h]}",{r["score"]}'
        for r in results
        for x, y, w, h in [r["bbox"]]
    ]
    for number, part in enumerate((rows[:-2], rows[-2:])):
        write(tmp_path / "c" / f"part-{number}.csv", "\n".join(["image_id,class_id,box,score", *part]))
    assert run(truth, tmp_path / "c").map == pytest.approx(apmeter.evaluate(truth, results).map)


def test_a_results_protocol_gives_the_result_again(tmp_path):
    truth, results = detector_case()
    proposals = [{key: value for key, value in each.items() if key != "category_id"} for each in results]
    first = apmeter.evaluate(truth, results, class_agnostic=True)
    for source in (proposals, write_json(tmp_path / "p.json", proposals)):
        assert refusal(truth, source).code in ("unknown-classes", "need-box-format")
        assert apmeter.evaluate(truth, source, first.protocol).map == first.map


def test_difficult_counts_in_a_list_of_records_as_in_a_table():
    boxes = [[0, 0, 10, 10], [50, 50, 10, 10]]
    rows = [
        {"image_id": 1, "category_id": 1, "bbox": box, "difficult": flag} for flag, box in enumerate(boxes)
    ]
    found = [{**rows[0], "score": 1}]
    assert apmeter.evaluate(rows, found, "voc12").map == 1
    assert apmeter.evaluate({key: [row[key] for row in rows] for key in rows[0]}, found, "voc12").map == 1


def test_the_figures_are_in_the_signature():
    others = [(Figure("AP", threshold=0.5),), (Figure("AP", "recall"),), (Figure("AP"),)]
    protocols = [COCO, *(replace(COCO, figures=figures) for figures in others)]
    assert len({apmeter.evaluate(TARGETS, PREDICTIONS, protocol).signature for protocol in protocols}) == 4


def test_one_evaluator_updated_from_many_threads():
    box = {"boxes": np.array([[0.0, 0, 9, 9]] * 40), "labels": np.ones(40, int)}
    evaluator, interval = Evaluator(), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: evaluator.update([{**box, "scores": np.ones(40)}], [box]), range(2000)))
    finally:
        sys.setswitchinterval(interval)
    assert (evaluator.image_count, evaluator.compute().per_class["1"].truth_count) == (2000, 80_000)


def test_each_folder_is_listed_once(tmp_path, monkeypatch):
    sides = (
        format_cases.yolo(tmp_path / "t", format_cases.TRUTH),
        format_cases.yolo(tmp_path / "p", format_cases.PREDICTIONS),
    )
    listed, scandir = Counter(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.update([os.path.realpath(path)]) or scandir(path))
    assert apmeter.evaluate(*sides).map > 0
    assert set(listed.values()) == {1}


def test_attributes_survive_subsets_batches_shards_and_pickles(tmp_path):
    targets = [
        {**item, "camera": f"cam {item['image_id'] % 3}", "occluded": item["boxes"][:, 0] > 12}
        for item in TARGETS
    ]
    cameras = {item["image_id"]: item["camera"] for item in targets}
    annotations = [{**each, "attributes": {"occluded": each["bbox"][0] > 12}} for each in records(TARGETS)]
    truth = {
        "images": [{"id": key, "camera": value} for key, value in cameras.items()],
        "annotations": annotations,
    }
    table = [{**each, **each["attributes"], "camera": cameras[each["image_id"]]} for each in annotations]
    lines = [
        f'{r["image_id"]},{r["category_id"]},"{r["bbox"]}",{int(r["occluded"])},{r["camera"]}' for r in table
    ]
    lines += [
        f"{key},,,,{value}" for key, value in cameras.items() if key not in {r["image_id"] for r in table}
    ]
    for number in range(2):
        write(
            tmp_path / "csv" / f"{number}.csv",
            "\n".join(["image_id,category_id,bbox,Occluded,camera", *lines[number::2]]),
        )
        part = {"images": truth["images"][number::2]}
        part["annotations"] = [
            each
            for each in annotations
            if {"id": each["image_id"], "camera": cameras[each["image_id"]]} in part["images"]
        ]
        write(tmp_path / "json" / f"{number}.json", json.dumps(part))

    found, kept = with_ids(PREDICTIONS, TARGETS), {"keep_attributes": ["camera", "occluded"]}
    results = [
        apmeter.evaluate(source, found, **kept)
        for source in (targets, truth, tmp_path / "csv", tmp_path / "json")
    ]
    for loaded in (None, truth):
        halves = [Evaluator(truth=loaded, **kept) for _ in range(2)]
        for image in range(len(found)):
            for half in halves[image % 2 : 2 if image < 4 else image % 2 + 1]:
                half.update(found[image : image + 1], targets[image : image + 1])
        results.append(pickle.loads(pickle.dumps(halves[0])).merge(halves[1]).compute())
    some = targets[:7]
    for result in results:
        assert pickle.loads(pickle.dumps(result)).attribute("camera") == cameras
        part = result.subset([item["image_id"] for item in some])
        assert part.attribute("camera") == {item["image_id"]: item["camera"] for item in some}
        images = [part.matches.images.ids[image] for image in part.matches.truth_image]
        assert sorted(zip(images, part.attribute("occluded"), strict=True)) == sorted(
            (item["image_id"], flag) for item in some for flag in item["occluded"]
        )
    assert apmeter.evaluate(truth, found).matches.images.attributes is None
    assert "'camrea'" in str(refusal(truth, found, keep_attributes=["camrea"]))
    with pytest.raises(apmeter.InputError, match="keep_attributes"):
        results[0].attribute("weather")
