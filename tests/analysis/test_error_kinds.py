from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import SETTINGS, muddled_case, result_under, scene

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
    # tidecv also counts, as errors, the detections that it leaves out of AP.
    counts = {
        kind.short_name: sum(getattr(error, "pred", {}).get("used", False) is not None for error in errors)
        for kind, errors in run.error_dict.items()
    }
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
    assert errors.ap == pytest.approx(np.nanmean(result.scores.ap[:, 0, errors.lane.index]), abs=1e-12)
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
