from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import SETTINGS, muddled_case, result_under, scene, with_shapes
from box_cases import data_set

import apmeter
from apmeter import rle

BOX = [0, 0, 100, 100]
TIDE_NAMES = {
    "classification": "Cls",
    "localisation": "Loc",
    "both": "Both",
    "duplicate": "Dupe",
    "background": "Bkg",
    "missed": "Miss",
    "false_positives": "FalsePos",
    "false_negatives": "FalseNeg",
}
# tidecv's recall levels are k / 100, and a few of COCO's are one rounding step higher.
AS_TIDECV = replace(
    apmeter.protocols.COCO, integration=apmeter.Integration("tide", tuple(k / 100 for k in range(101)))
)


def run_tidecv(truth, results, iou, background, mode):
    tidecv = pytest.importorskip("tidecv")
    true, predicted = tidecv.Data("truth", max_dets=10_000), tidecv.Data("model")
    for each in truth["annotations"]:
        add = true.add_ignore_region if each["iscrowd"] else true.add_ground_truth
        add(each["image_id"], each["category_id"], each["bbox"], each.get("segmentation"))
    for image in truth["images"]:
        true.add_image(image["id"], "")
    for each in results:
        predicted.add_detection(
            each["image_id"], each["category_id"], each["score"], each["bbox"], each.get("segmentation")
        )
    tide = tidecv.TIDE(iou, background, mode)
    run = tide.evaluate(true, predicted)
    costs = tide.get_main_errors()["model"] | tide.get_special_errors()["model"]

    def is_counted(error):
        """tidecv also counts the detections that it leaves out of AP, even if mending them finds nothing."""
        return getattr(error, "pred", {}).get("used", False) is not None or error.fixed[1] is not None

    counts = {kind.short_name: sum(map(is_counted, errors)) for kind, errors in run.error_dict.items()}
    return run.ap / 100, {name: cost / 100 for name, cost in costs.items()}, counts


@pytest.mark.parametrize(
    ("seed", "iou", "background", "mode"),
    [
        (0, 0.5, 0.1, "bbox"),
        (1, 0.5, 0.1, "bbox"),
        (2, 0.75, 0.1, "bbox"),
        (3, 0.5, 0.3, "bbox"),
        (4, 0.5, 0.1, "mask"),
    ],
)
def test_against_tidecv(seed, iou, background, mode):
    truth, results = muddled_case(seed, decimals=12, images=60)
    for record in [*truth["annotations"], *results] if mode == "mask" else []:
        x, y, width, height = record["bbox"]
        record["segmentation"] = rle.from_polygon([x, y, x + width, y, x + width / 2, y + height], 480, 640)
    ap, costs, counts = run_tidecv(truth, results, iou, background, mode)
    result = apmeter.evaluate(truth, results, AS_TIDECV, "segm" if mode == "mask" else "bbox")
    errors = result.errors(iou=iou, background=background)
    assert errors.ap == pytest.approx(ap, abs=1e-12)
    ours = {TIDE_NAMES[kind]: cost for kind, cost in errors.overall.items()}
    assert {name: ours[name].count for name in counts} == counts
    assert min(counts.values()) > 0
    assert {name: cost.cost for name, cost in ours.items()} == pytest.approx(costs, abs=1e-12)


def test_one_error_of_each_kind():
    def place(index, height=50):
        return [100 * index, 0, 50, height]

    result = scene(
        [*((1, place(index)) for index in range(5)), (2, [0, 300, 50, 50])],
        [
            (2, 0.9, place(1)),
            (1, 0.8, place(2, 20)),
            (2, 0.7, place(3, 20)),
            (1, 0.6, [300, 300, 50, 50]),
            (1, 0.5, place(0)),
            (1, 0.4, place(0)),
            (2, 0.3, [0, 300, 50, 50]),
        ],
        protocol="voc12",
    )
    errors = result.errors()
    assert [cost.count for cost in errors.overall.values()] == [1, 1, 1, 1, 1, 2, 5, 4]
    cat = errors.per_class["cat"]
    assert cat["localisation"].cost == pytest.approx((1 + 2 / 3) / 5 - 1 / 15)
    assert cat["classification"].cost == pytest.approx((1 + 2 / 4) / 5 - 1 / 15)
    assert cat["missed"].cost == pytest.approx(1 / 9 - 1 / 15)
    assert cat["duplicate"].cost == 0


@pytest.mark.parametrize("setting", SETTINGS)
def test_with_nothing_mended_it_is_the_protocols_ap(setting):
    result = result_under(setting)
    errors = result.errors()
    mean = np.nanmean(result.scores.ap[:, 0, errors.lane.index])
    assert errors.ap == pytest.approx(result.metrics["AP50"] if setting == "visdrone" else mean, abs=1e-12)
    assert errors.overall["false_positives"].cost > 0


def test_worst_images_come_worst_first():
    objects = [(1, BOX, {"image_id": image}) for image in (1, 2, 3, 3)]
    result = scene(objects, [(1, 0.9, BOX), (2, 0.9, BOX, {"image_id": 3})], images=(1, 2, 3, 4))
    assert [(each.id, each.fp, each.fn) for each in result.worst_images().images] == [(3, 1, 2), (2, 0, 1)]


def test_a_missing_label_lies_on_nothing():
    crowd = [400, 0, 200, 200]
    detections = [
        (2, 0.99, BOX),
        (1, 0.98, [0, 0, 100, 30]),
        (2, 0.97, [410, 10, 20, 20]),
        (2, 0.8, [300, 300, 10, 20]),
        (1, 0.9, [200, 300, 10, 20]),
        (1, 0.7, BOX),
        (1, 0.1, [100, 300, 10, 20]),
    ]
    missing = scene([(1, BOX), (1, crowd, {"iscrowd": 1})], detections).missing_labels()
    assert [(each.label, each.box) for each in missing.detections] == [
        ("cat", (200, 300, 210, 320)),
        ("dog", (300, 300, 310, 320)),
    ]


def test_a_detection_that_a_crowd_excuses_counts_where_it_costs():
    crowd = (1, [0, 0, 400, 400], {"iscrowd": 1})
    far = [500, 0, 50, 50]
    result = scene([crowd, (1, far), (2, BOX)], [(1, 0.9, BOX), (1, 0.8, far), (1, 0.7, [200, 200, 9, 9])])
    errors = result.errors()
    assert vars(errors.overall["classification"]) == {"count": 1, "cost": pytest.approx(0.5)}
    assert vars(errors.per_class["dog"]["classification"]) == {"count": 1, "cost": pytest.approx(1)}
    assert [cost.count for cost in errors.overall.values()] == [1, 0, 0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_count_of_0_costs_0_and_the_totals_are_the_protocols(setting):
    for seed in range(25):
        truth, results = muddled_case(seed, images=3, labels=3, copies=1 + seed % 2)
        for annotation in truth["annotations"][::3]:  # A crowd of another class around it.
            label = annotation["category_id"] % 3 + 1
            truth["annotations"].append(annotation | {"category_id": label, "iscrowd": 1})
        result = apmeter.evaluate(*with_shapes(truth, results), as_is=True, **SETTINGS[setting])
        errors, point = result.errors(), result.thresholds(score=-1).overall
        for costs in (errors.overall, *errors.per_class.values()):
            assert [kind for kind, each in costs.items() if each.cost > 0 and not each.count] == []
        totals = [errors.overall[kind].count for kind in ("false_positives", "false_negatives")]
        assert totals == [point.fp, point.fn]


@pytest.mark.parametrize("setting", ["coco", "voc12", "ultralytics", "segm", "keypoints", "dota"])
def test_a_missing_label_is_neither_around_an_object_nor_inside_one(setting):
    six = [[20 + 30 * place, 50, 15, 15] for place in range(6)]
    large, crowd = [300, 0, 200, 200], [300, 250, 200, 200]
    around, inside, in_crowd = [0, 0, 220, 150], [380, 90, 20, 20], [380, 340, 20, 20]
    alone, grazing = [20, 400, 30, 30], [497, 0, 100, 100]
    objects = [{"image_id": 1, "category_id": 1, "bbox": box} for box in (*six, large, crowd)]
    objects[-1]["iscrowd"] = 1
    results = [
        {"image_id": 1, "category_id": 2, "bbox": box, "score": 0.9}
        for box in (around, inside, in_crowd, alone, grazing)
    ]
    sides = with_shapes(data_set(objects, [1], [1, 2]), results)
    missing = apmeter.evaluate(*sides, as_is=True, **SETTINGS[setting]).missing_labels()
    assert [each.box[0] for each in missing.detections] == pytest.approx([20, 497], abs=1)
