"""VisDrone, WIDER FACE, CrowdHuman and CityPersons, against their official figures and slow oracles."""

import json
import math
import pickle

import benchmark_oracles as oracles
import numpy as np
import pytest
from benchmark_cases import WRITERS, images_for

import apmeter
from apmeter.shards import driver, plan


def close(figures):
    return pytest.approx(figures, abs=1e-9, nan_ok=True)


def scored(protocol, images, folder, **more):
    sides, options = WRITERS[protocol](folder, images)
    return apmeter.evaluate(*sides, protocol, as_is=True, **options, **more)


def official(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("part", ["val", "quirks"])
def test_visdrones_official_figures(reference_data, part):
    folder = reference_data("visdrone")
    expected, files = official(folder)[part], folder / part
    result = apmeter.evaluate(
        files / "annotations", files / "results", "visdrone", image_sizes=files / "sizes.csv"
    )
    assert (
        result.metrics == close({name: expected[name] for name in result.metrics})
        and len(result.metrics) == 7
    )
    for label, (name, figures) in enumerate(expected["classes"].items()):
        assert result.per_class[name].ap == close(figures["AP"])
        assert result.per_class[name].metrics["AP50"] == close(figures["AP50"])
        assert result.scores.image_counts[label, 0] == figures["weight"]


def test_visdrone_from_cocos_rules_step_by_step(reference_data):
    files = reference_data("visdrone") / "val"
    walk = apmeter.reconcile(
        files / "annotations", files / "results", "coco", "visdrone", image_sizes=files / "sizes.csv"
    )
    assert (walk.start, walk.end) == (pytest.approx(0.3559, abs=5e-5), close(0.36644504066836303))
    moved = {step.rule for step in walk.steps if abs(step.change) > 1e-4}
    assert moved >= {"Regions without a class", "Integration", "Over classes"}


def test_wider_faces_official_figures(reference_data):
    folder = reference_data("widerface")
    expected = official(folder)
    result = apmeter.evaluate(folder / "ground_truth", folder / "results", "widerface")
    assert result.metrics == close({name: expected[name] for name in ("hard", "medium", "easy")})
    assert result.scores.truth_counts.tolist() == [[expected["truth"][name] for name in result.metrics]]


@pytest.mark.parametrize("part", ["crowd", "street"])
def test_crowdhumans_official_figures(reference_data, part):
    folder = reference_data("crowdhuman")
    expected = official(folder)[part]
    result = apmeter.evaluate(folder / part / "truth.odgt", folder / part / "results.odgt", "crowdhuman")
    assert result.metrics == close({name: expected[name] for name in ("AP", "MR", "JI")})
    assert result.scores.jaccard[0, 1:, 0].tolist() == close(
        [cut["JI"] for cut in expected["JI_by_threshold"]]
    )


@pytest.mark.parametrize("truth", ["val_gt.json", "anno_val.mat"])
def test_citypersons_official_figures(reference_data, truth):
    folder = reference_data("citypersons")
    expected = [each for each in official(folder).values() if isinstance(each, dict)]
    result = apmeter.evaluate(folder / truth, folder / "results.json", "citypersons")
    assert list(result.metrics.values()) == close([each["miss_rate"] for each in expected])
    assert result.scores.truth_counts.sum(axis=0).tolist() == [each["truth"] for each in expected]
    assert (1 - result.miss_rate().per_class["pedestrian"].at_marks).tolist() == close(
        expected[0]["recall_at_fppi"]
    )


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("protocol", WRITERS)
def test_against_the_oracle(protocol, seed, tmp_path):
    images = images_for(protocol, seed, 150 if protocol == "citypersons" and seed % 5 == 0 else 6)
    assert scored(protocol, images, tmp_path).metrics == close(getattr(oracles, protocol)(images))


def test_citypersons_takes_stated_ranges(tmp_path):
    images = images_for("citypersons", 1, 120)
    result = scored("citypersons", images, tmp_path, height_range=(30, 80), visibility_range=(0, 0.65))
    assert result.metrics == close(oracles.citypersons(images, {"MR": ((30, 80), (0, 0.65))}))


@pytest.mark.parametrize("protocol", WRITERS)
def test_a_resample_is_the_data_set_with_repeated_images(protocol, tmp_path):
    from apmeter.analysis.resampling import Resampler

    images = images_for(protocol, 3, 8)
    for place, image in enumerate(images):  # Equal scores would rank by the copies' names.
        for number, row in enumerate(image["detections"]):
            row["score"] += place * 1e-4 + number * 1e-6
    copies = np.array([2, 0, 1, 3, 1, 0, 0, 1], np.int32)
    resample = Resampler(scored(protocol, images, tmp_path)).evaluate(copies)
    repeated = [image for image, count in zip(images, copies, strict=True) for _ in range(count)]
    assert resample.metrics == close(getattr(oracles, protocol)(repeated))


def as_batch(protocol, images, ids):
    return [
        {
            "image_id": key,
            "boxes": np.array([row["box"] for row in image["detections"]], float).reshape(-1, 4),
            "scores": [row["score"] for row in image["detections"]],
            "labels": [
                {"widerface": "face", "crowdhuman": "person"}.get(protocol, row["label"])
                for row in image["detections"]
            ],
        }
        for key, image in zip(ids, images, strict=True)
    ]


@pytest.mark.parametrize("protocol", WRITERS)
def test_every_front_door(protocol, tmp_path, monkeypatch):
    images = images_for(protocol, 7, 40)
    expected = close(getattr(oracles, protocol)(images))
    (truth, predictions), options = WRITERS[protocol](tmp_path, images)
    whole = apmeter.evaluate(truth, predictions, protocol, **options)
    assert whole.metrics == expected == pickle.loads(pickle.dumps(whole)).metrics
    assert whole.subset(list(whole.matches.images.ids)).metrics == expected

    listed = whole.matches.images
    names = [listed.name(place) for place in range(len(listed))]
    if protocol == "widerface":
        names.sort(key=lambda name: int(name.removesuffix(".jpg").rpartition("_")[2]))
    options = options | {"image_sizes": dict.fromkeys(names, images[0]["size"])}
    batches = as_batch(protocol, images, names)
    evaluators = [
        apmeter.Evaluator(protocol, truth=truth, pred_box_format="xywh", **options) for _ in range(2)
    ]
    for start in range(0, len(images), 4):
        evaluators[start // 4 % 2].update(batches[start : start + 4])
    assert pickle.loads(pickle.dumps(evaluators[1])).merge(evaluators[0]).compute().metrics == expected

    monkeypatch.setattr(driver, "MOST_BYTES_AT_ONCE", 0)
    monkeypatch.setattr(plan, "PARTITION_BYTES", 2000)
    shards = [tmp_path / f"part-{number}.csv" for number in range(2)]
    for shard, part in zip(shards, (batches[:15], batches[15:]), strict=True):
        rows = [
            f'"{each["image_id"]}",{label},{score},{",".join(map(str, box))}\n'
            for each in part
            for label, score, box in zip(each["labels"], each["scores"], each["boxes"].tolist(), strict=True)
        ]
        shard.write_text("image,class,score,left,top,width,height\n" + "".join(rows))
    sharded = apmeter.evaluate(truth, shards, protocol, **options)
    assert sharded.table is None and sharded.metrics == expected


@pytest.mark.parametrize("protocol", WRITERS)
def test_reconcile_ends_at_its_figure_and_the_truth_names_it(protocol, tmp_path):
    images = images_for(protocol, 2, 20)
    sides, options = WRITERS[protocol](tmp_path, images)
    default = apmeter.evaluate(*sides, **options)
    assert [each.code for each in default.notices if repr(protocol) in each.message] == ["other-benchmark"]
    walk = apmeter.reconcile(*sides, "coco", protocol, **options)
    assert (walk.start, walk.end) == (
        default.map,
        close(next(iter(getattr(oracles, protocol)(images).values()))),
    )


def test_a_class_of_ignore_regions_is_never_scored():
    boxes = {0: [0, 0, 50, 50], 4: [60, 60, 20, 20]}
    truth = {
        "images": [{"id": 1, "width": 100, "height": 100}],
        "categories": [{"id": 0, "name": "Ignored Regions"}, {"id": 4, "name": "car"}],
        "annotations": [{"image_id": 1, "category_id": label, "bbox": box} for label, box in boxes.items()],
    }
    found = [
        {"image_id": 1, "category_id": 4, "bbox": box, "score": score}
        for box, score in (([10, 10, 20, 20], 0.9), (boxes[4], 0.8))
    ]
    for protocol, expected in (("coco", 0.5), ("voc12", 0.5), ("visdrone", 1.0)):
        result = apmeter.evaluate(truth, found, protocol)
        assert result.map == pytest.approx(expected) and math.isnan(result.per_class["Ignored Regions"].ap)
        assert "ignore-regions" in [notice.code for notice in result.notices]


def test_what_cannot_apply_is_refused_with_the_reason(tmp_path):
    sides, _ = WRITERS["visdrone"](tmp_path, images_for("visdrone", 1, 10))
    for protocol, options, code, words in (
        ("visdrone", {}, "need-image-sizes", "paint ignore regions"),
        ("crowdhuman", {}, "need-image-sizes", "cut boxes"),
        ("crowdhuman", {"iou": [0.5, 0.7]}, "bad-option", "one threshold"),
        ("citypersons", {}, "missing-field", "vis_ratio"),
        ("widerface", {}, "missing-field", "hard"),
    ):
        with pytest.raises(apmeter.InputError, match=words) as refusal:
            apmeter.evaluate(*sides, protocol, as_is=True, **options)
        assert refusal.value.code == code


def test_a_crowdhuman_image_without_a_line_of_detections_needs_no_size(tmp_path):
    person = {"tag": "person", "fbox": [10, 10, 40, 100]}
    found = {
        "ID": "a",
        "width": 640,
        "height": 480,
        "dtboxes": [{"tag": 1, "score": 0.9, "box": person["fbox"]}],
    }
    (tmp_path / "t.odgt").write_text("\n".join(json.dumps({"ID": key, "gtboxes": [person]}) for key in "ab"))
    (tmp_path / "p.odgt").write_text(json.dumps(found))
    (tmp_path / "q.odgt").write_text(f"{json.dumps(found)}\n{json.dumps(found | {'ID': 'b', 'dtboxes': []})}")
    left_out, listed = (
        apmeter.evaluate(tmp_path / "t.odgt", tmp_path / name, "crowdhuman") for name in ("p.odgt", "q.odgt")
    )
    assert left_out.metrics == listed.metrics and listed.metrics["JI"] == pytest.approx(0.5, abs=1e-5)


@pytest.mark.parametrize("option", ["columns", "truth_columns"])
def test_crowdhumans_visible_box(tmp_path, option):
    person = {"tag": "person", "fbox": [10, 10, 50, 200], "vbox": [10, 10, 50, 60]}
    found = {"ID": "a", "width": 400, "height": 400, "dtboxes": [{"box": person["vbox"], "score": 0.9}]}
    (tmp_path / "t.odgt").write_text(json.dumps({"ID": "a", "gtboxes": [person]}))
    (tmp_path / "p.odgt").write_text(json.dumps(found))
    sides = tmp_path / "t.odgt", tmp_path / "p.odgt"
    assert apmeter.evaluate(*sides).map == 0
    assert apmeter.evaluate(*sides, **{option: "box=vbox"}).map == pytest.approx(1)


def test_visdrones_regions_stay_when_some_classes_are_chosen(tmp_path):
    sides, options = WRITERS["visdrone"](tmp_path, images_for("visdrone", 1, 30))
    whole = apmeter.evaluate(*sides, "visdrone", as_is=True, **options)
    names = [name for name, each in whole.per_class.items() if each.truth_count]
    assert len(names) > 1
    for name in names:
        alone = apmeter.evaluate(*sides, "visdrone", as_is=True, only_classes=[name], **options)
        assert alone.per_class[name].truth_count == whole.per_class[name].truth_count
        assert alone.per_class[name].ap == close(whole.per_class[name].ap)
