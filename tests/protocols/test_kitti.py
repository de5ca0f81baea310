"""KITTI's rules against the devkit's figures and a slow oracle, through every door."""

import json
import math
import pickle
from dataclasses import replace

import kitti_cases as cases
import numpy as np
import pytest
from kitti_cases import LEVELS, NO_CUBOID, THRESHOLDS, Oracle

import apmeter
from apmeter import Evaluator, InputError, evaluate
from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.resampling import draw
from apmeter.cli.main import main
from apmeter.protocols import KITTI

KINDS = ("bbox", "bev", "3d")
ARRAYS = {"cuboid_format": "kitti"}
LABELS, RESULTS = cases.scene(0, images=40)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return cases.write(tmp_path_factory.mktemp("kitti"), LABELS, RESULTS)


@pytest.fixture(scope="module")
def result(folders):
    return evaluate(*folders, "kitti")


def figures(result):
    return {
        (name, key): value for name in THRESHOLDS for key, value in result.per_class[name].metrics.items()
    }


def same(one, other):
    return figures(one) == pytest.approx(figures(other), abs=1e-12, nan_ok=True)


def codes(result):
    return [notice.code for notice in result.notices]


def changed(side, **changes):
    return {
        image: [
            row._replace(**{key: each(row) if callable(each) else each for key, each in changes.items()})
            for row in rows
        ]
        for image, rows in side.items()
    }


def assert_official(official, folders, **options):
    for protocol, mean in (("kitti", "r40"), ("kitti-r11", "r11")):
        ours = evaluate(*folders, protocol, **options)
        wanted = dict.fromkeys(figures(ours), math.nan) | {
            (name, f"{kind.replace('2d', 'bbox')}_{level}"): values[mean] / 100
            for kind, classes in official.items()
            for name, levels in classes.items()
            for level, values in levels.items()
        }
        assert figures(ours) == pytest.approx(wanted, abs=1e-11, nan_ok=True), folders


@pytest.mark.parametrize("name", ["pointpillars", "pointgnn"])
def test_real_results_get_the_devkits_figures(reference_data, name):
    folder = reference_data(f"kitti-val-{name}")
    expected, folders = (
        json.loads((folder / "expected.json").read_text()),
        (folder / "label_2", folder / "results"),
    )
    assert_official(expected["official"], folders, images=folder / "val.txt")
    loose = evaluate(*folders, "kitti", loose=True)
    assert loose.per_class["Car"].metrics["3d_hard"] * 100 == pytest.approx(
        expected["port"]["loose"]["3d"]["Car"]["hard"]["r40"]
    )
    assert set(codes(loose)) <= {"class-not-scored"}


def test_the_devkits_cases(reference_data, tmp_path):
    for case in map(json.loads, reference_data("kitti-cases.jsonl").read_text().splitlines()):
        assert_official(
            case["official"], cases.write(tmp_path / case["name"], case["labels"], case["results"])
        )


@pytest.mark.parametrize("seed", range(3))
def test_crowded_scenes_agree_with_matching_afresh_at_each_cut(seed, tmp_path):
    pytest.importorskip("shapely")
    labels, results = cases.scene(seed, images=(6, 20, 50)[seed])
    ours = evaluate(*cases.write(tmp_path, labels, results), "kitti", as_is=True)
    for name in THRESHOLDS:
        metrics = ours.per_class[name].metrics
        for level in LEVELS:
            for kind in KINDS:
                ap, aos = Oracle(labels, results, name, level, kind).figures()
                assert metrics[f"{kind}_{level}"] == pytest.approx(ap, abs=1e-12, nan_ok=True)
                assert kind != "bbox" or metrics[f"aos_{level}"] == pytest.approx(aos, abs=1e-12, nan_ok=True)
    assert 0 < ours.map < 1


def test_one_overlap_one_threshold_or_one_class(folders, result):
    alone = evaluate(*folders, "kitti", "3d")
    assert list(alone.metrics) == ["3d_moderate", "3d_easy", "3d_hard"]
    assert alone.map == result.metrics["3d_moderate"]
    assert "figures:" not in alone.signature
    cars = evaluate(*folders, "kitti", only_classes=["car"])
    assert cars.metrics == result.per_class["Car"].metrics
    lower = evaluate(*folders, "kitti", iou=0.3).per_class["Car"].ap
    assert lower == pytest.approx(Oracle(LABELS, RESULTS, "Car", "moderate", "bbox", 0.3).figures()[0])
    loose = evaluate(*folders, "kitti", loose=True)
    assert loose.map == result.map and loose.metrics["3d_hard"] > result.metrics["3d_hard"]
    both = apmeter.side_by_side(*folders, "coco,kitti,kitti-r11")
    assert same(both["kitti"], result) and both["coco"].map == evaluate(*folders, "coco").map


@pytest.mark.parametrize(
    "options",
    [
        {"max_dets": 10},
        {"class_agnostic": True},
        {"min_area": 4},
        {"iou": [0.5, 0.7]},
        {"iou": 0.5, "loose": True},
        {"only_classes": ["Van"]},
        {"iou_type": "distance"},
        {"protocol": "coco", "loose": True},
        {"protocol": replace(KITTI, max_dets=(5,))},
        {"protocol": replace(KITTI, truth_first=False)},
    ],
    ids=str,
)
def test_rules_that_would_be_passed_over_are_refused(folders, options):
    with pytest.raises(InputError) as caught:
        evaluate(*folders, **{"protocol": "kitti", **options})
    assert caught.value.code == "bad-option"


def test_the_command_prints_the_table(folders, result, capsys):
    assert main(["eval", *map(str, folders), "--protocol", "kitti"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    car = " ".join(f"{result.per_class['Car'].metrics[f'3d_{level}']:.4f}" for level in LEVELS)
    assert "Easy Moderate Hard" in printed and f"Car 3d 0.7 {car}" in printed
    assert result.to_csv().lower().startswith("class,overlap")
    assert "other-benchmark" in codes(evaluate(*folders))


def test_the_images_are_those_with_a_result_file(tmp_path):
    some = dict(list(RESULTS.items())[::2])
    folders = cases.write(tmp_path, LABELS, some)
    ours = evaluate(*folders, "kitti")
    assert ours.image_count == 20 and "images-left-out" in codes(ours)
    assert ours.per_class["Car"].ap == pytest.approx(
        Oracle(LABELS, some, "Car", "moderate", "bbox").figures()[0]
    )
    listed = evaluate(*folders, "kitti", images=list(some))
    assert same(listed, ours) and "images-left-out" not in codes(listed)
    assert same(evaluate(folders[0], sorted(folders[1].iterdir()), "kitti", as_is=True), ours)
    with pytest.raises(InputError, match="no file for 20 images"):
        evaluate(*folders, "kitti", images=list(LABELS))
    assert evaluate(*folders, "kitti", unpredicted_images="missed").image_count == 40


def test_a_2d_detector_in_another_format(folders, result):
    found = [
        {"image_id": int(image), "category_id": str(row.type).lower(), "score": row.score}
        | {"bbox": [float(each) for each in (row.left, row.top, row.right - row.left, row.bottom - row.top)]}
        for image, rows in RESULTS.items()
        for row in rows
    ]
    ours = evaluate(folders[0], found, "kitti")
    assert {name: value for name, value in ours.metrics.items() if not math.isnan(value)} == {
        name: value for name, value in result.metrics.items() if name.startswith("bbox")
    }
    with pytest.raises(InputError, match="no 3D boxes"):
        evaluate(folders[0], found, "kitti", "3d")


def test_a_birds_eye_detector_has_no_3d_figure(tmp_path, result):
    ours = evaluate(*cases.write(tmp_path, LABELS, changed(RESULTS, y=-1000, h=-1)), "kitti")
    assert ours.metrics["bev_hard"] == result.metrics["bev_hard"] and math.isnan(ours.metrics["3d_hard"])


def test_a_class_without_detections(tmp_path, result):
    cars = {image: [row for row in rows if row.type == "Car"] for image, rows in RESULTS.items()}
    folders = cases.write(tmp_path, LABELS, cars)
    ours = evaluate(*folders, "kitti")
    assert math.isnan(ours.per_class["Cyclist"].ap) and "class-not-scored" in codes(ours)
    assert ours.map == ours.per_class["Car"].ap
    assert evaluate(*folders, "kitti", only_classes=list(THRESHOLDS)).map == pytest.approx(ours.map / 3)
    silent = cases.write(tmp_path / "none", LABELS, dict.fromkeys(LABELS, ""))
    assert evaluate(*silent, "kitti").map == evaluate(*silent, "kitti", "3d", pred_format="kitti").map == 0


def test_few_objects_cap_the_figure(tmp_path):
    row = cases.Row("Car", 0, 0, 0, 10, 10, 90, 90, 1.5, 1.6, 4, 1, 1.6, 20, 0.3)
    labels = {f"{image:06}": [row._replace(z=10 + 5 * image)] for image in range(9)}
    ours = evaluate(*cases.write(tmp_path, labels, changed(labels, score=1)), "kitti")
    assert set(ours.metrics.values()) == {8 / 40}
    assert codes(ours) == ["too-few-objects"] and "0.2000" in ours.notices[0].message


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"h": lambda row: row.l, "w": lambda row: row.h, "l": lambda row: row.w}, "length, height, width"),
        ({"w": lambda row: row.l, "l": lambda row: row.w}, "height, length, width"),
        ({"y": lambda row: row.y - row.h / 2}, "their centre"),
        ({"r": lambda row: math.degrees(row.r)}, "in degrees"),
        ({"r": lambda row: -row.r}, "reversed"),
    ],
)
def test_a_misread_3d_box_is_diagnosed_with_its_remedy(tmp_path, result, changes, words):
    folders = cases.write(tmp_path, LABELS, changed(RESULTS, **changes))
    with pytest.raises(InputError, match=words) as caught:
        evaluate(*folders, "kitti")
    assert same(evaluate(*folders, "kitti", **caught.value.options), result)
    assert evaluate(*folders, "kitti", "bbox").map == result.map


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"x": lambda row: row.z, "z": -1, "y": lambda row: -row.x}, "not the lidar's"),
        (dict.fromkeys(("left", "top", "right", "bottom"), -1), "Project the 3D boxes"),
        ({"score": None}, "no scores"),
    ],
)
def test_results_that_would_score_0_are_refused(tmp_path, changes, words):
    with pytest.raises(InputError, match=words):
        evaluate(*cases.write(tmp_path, LABELS, changed(RESULTS, **changes)), "kitti")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"z": math.nan}, r"000003.txt, line 2.*NaN"),
        ({"score": None}, r"000003.txt, line 2.*no score"),
        ({"alpha": None, "h": None}, r"000003.txt, line 2"),
        ({"w": 0}, r"image 000003.*zero or less"),
    ],
)
def test_a_bad_line_is_named(tmp_path, changes, words):
    first, second, *rest = RESULTS["000003"]
    results = RESULTS | {"000003": [first, second._replace(**changes), *rest]}
    with pytest.raises(InputError, match=words):
        evaluate(*cases.write(tmp_path, LABELS, results), "kitti")


def test_files_as_people_save_them(tmp_path, result):
    def typed(rows):
        return "\ufeff" + "".join(
            cases.line(row._replace(type=row.type.upper())).replace(" ", "\t") + " \r\n" for row in rows
        )

    labels, results = cases.write(
        tmp_path, *({image: typed(rows) for image, rows in side.items()} for side in (LABELS, RESULTS))
    )
    (tmp_path / "run").mkdir()
    results.rename(tmp_path / "run" / "data")
    assert same(evaluate(labels, tmp_path / "run", "kitti"), result)


@pytest.mark.parametrize("has_truth", [False, True])
def test_evaluators_on_several_ranks(folders, result, has_truth):
    targets, found = cases.as_arrays(LABELS), cases.as_arrays(RESULTS)
    assert same(evaluate(targets, found, "kitti", **ARRAYS), result)
    ranks = [Evaluator("kitti", truth=folders[0] if has_truth else None, **ARRAYS) for _ in range(2)]
    for place in [*range(39, -1, -1), 2]:  # A sampler repeats an image.
        ranks[place % 3 % 2].update([found[place]], [targets[place]])
    merged = pickle.loads(pickle.dumps(ranks[0])).merge(ranks[1].gather())
    ours = pickle.loads(pickle.dumps(merged.compute()))
    assert same(ours, result) and ours.metrics == pytest.approx(result.metrics)
    assert ours.thresholds().per_class["Car"] == result.thresholds().per_class["Car"]
    assert "Best from here" in repr(ours.explain("Car"))


def test_arrays_must_state_their_axes_and_name_their_classes():
    targets, found = cases.as_arrays(LABELS)[:2], cases.as_arrays(RESULTS)[:2]
    with pytest.raises(InputError, match="cuboid_format"):
        Evaluator("kitti").update(found, targets)
    numbered = [[item | {"labels": [0] * len(item["labels"])} for item in side] for side in (found, targets)]
    with pytest.raises(InputError, match="classes are numbers"):
        Evaluator("kitti", **ARRAYS).update(*numbered)


def test_thresholds_and_explain_give_the_counts_of_a_fresh_matching(result):
    oracle = Oracle(LABELS, RESULTS, "Pedestrian", "moderate", "bbox")
    for score in (0, 0.3, 0.55, 0.9):
        (hits, wrong), point = oracle.match(score), result.thresholds(score=score).per_class["Pedestrian"]
        assert (point.tp, point.fp, point.fn) == (len(hits), wrong, oracle.count - len(hits))
    explanation = result.explain("Pedestrian")
    assert explanation.ap == {"40-cuts": result.per_class["Pedestrian"].ap} and explanation.iou == 0.5
    cuts = explanation.to_dict()["cuts"]
    assert cuts["fp"] == [oracle.match(score)[1] for score in cuts["score"]]
    reasons = {(row.verdict, row.reason.split()[0]) for row in explanation.detections()}
    assert reasons >= {("TP", "matched"), ("FP", "duplicate"), ("FP", "fits"), ("ignored", "too")}


def test_an_objects_taker_has_the_score_from_which_it_is_found(result):
    lane = AtThreshold(result, only_counts=True)
    is_pedestrian = lane.table.truth_label == list(result.per_class).index("Pedestrian")
    oracle, takers = Oracle(LABELS, RESULTS, "Pedestrian", "moderate", "bbox"), lane.taker
    every = [row for rows in LABELS.values() for row in rows]
    for score in (0, 0.3, 0.55):
        is_found = is_pedestrian & lane.to_find & (takers >= 0) & (lane.table.score[takers] >= score)
        assert [every[row] for row in np.flatnonzero(is_found)] == [row for row, _ in oracle.match(score)[0]]


def test_slices_subsets_and_resamples_are_what_their_files_would_score(result):
    near = next(iter(result.by_object("distance", bins=[30]).values()))
    oracle = Oracle(LABELS, RESULTS, "Car", "hard", "bbox", inside=lambda row: math.hypot(row.x, row.z) < 30)
    assert near.per_class["Car"].metrics["bbox_hard"] == pytest.approx(oracle.figures()[0])
    assert "too-few-objects" in repr(result.by_object("occluded"))

    def scored(images):
        sides = (
            {f"{place:06}": side[image] for place, image in enumerate(images)} for side in (LABELS, RESULTS)
        )
        return evaluate(*map(cases.as_arrays, sides), "kitti", as_is=True, **ARRAYS)

    assert same(result.subset(list(LABELS)[5:30]), scored(list(LABELS)[5:30]))
    assert result.bootstrap(2).samples[1] == pytest.approx(
        scored(np.repeat(list(LABELS), draw(40, 0, 1))).map
    )


def test_compare_and_the_gate(folders, result, tmp_path):
    worse = cases.write(tmp_path, {}, changed(RESULTS, y=-2))[1]
    comparison = apmeter.compare(*folders, worse, protocol="kitti", resamples=20)
    assert comparison.metrics["3d_hard"].better == "A" and "3d_hard" in repr(comparison)
    assert result.gate(result.to_dict(), fail_under={"3d_easy/Car": 0.01})
    assert not comparison.b.gate(result, max_drop={"3d_hard": 0.01})


@pytest.mark.parametrize(
    "name",
    [
        "errors",
        "confusion",
        "detections",
        "objects",
        "miss_rate",
        "worst_images",
        "missing_labels",
        "lrp",
        "calibration",
        "worst_slices",
    ],
)
def test_other_analyses_are_refused(result, name):
    with pytest.raises(InputError, match="match afresh"):
        getattr(result, name)()


def test_neither_another_threshold_nor_a_walk_to_other_rules(folders, result):
    with pytest.raises(InputError, match="its own threshold"):
        result.thresholds(iou=0.5)
    with pytest.raises(InputError, match="side by side"):
        apmeter.reconcile(*folders, "kitti", "voc12")
    walk = apmeter.reconcile(*folders, "kitti", "kitti-r11")
    assert (walk.start, walk.end) == (result.map, evaluate(*folders, "kitti-r11").map)


def test_2d_labels_with_fillers_score_as_boxes(tmp_path, result):
    zeros = dict.fromkeys(NO_CUBOID, 0)
    ours = evaluate(*cases.write(tmp_path, changed(LABELS, **zeros), changed(RESULTS, **NO_CUBOID)), "kitti")
    assert ours.map == result.map and math.isnan(ours.metrics["bev_easy"])
