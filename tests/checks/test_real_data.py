"""The checks on real files: mistakes are named, and clean data raises no alarm."""

import json
from dataclasses import replace

import numpy as np
import pytest
from check_cases import COCO_IDS, as_centre, as_corners, changed, in_python
from format_cases import refusal

import apmeter
from apmeter.data.rows import chosen, inverse, moved
from apmeter.pipeline import read_part
from apmeter.protocols import COCO


@pytest.mark.parametrize("truth", ["labels", "data.yaml"])
@pytest.mark.parametrize("with_names", [False, True])
def test_ultralytics_predictions_count_classes_from_1(reference_data, truth, with_names):
    data = reference_data("ultralytics-tooth")
    sides = data / truth, data / "predictions.json"
    options = {"image_sizes": data / "image_sizes.csv"} | (
        {"classes": data / "data.yaml"} if with_names else {}
    )
    unasked = in_python(*sides, **options)
    assert unasked.map == pytest.approx(0.634835, abs=1e-6) and "classes-from-one" in unasked.notices
    assert in_python(*sides, **options, class_offset=-1).map == pytest.approx(0.634835, abs=1e-6)
    if not with_names:
        assert in_python(*sides, **options, as_is=True).map == pytest.approx(0.055, abs=5e-4)


@pytest.mark.parametrize("predictions", ["abs_xywh", "abs_xyx2y2", "coco_format", "rel_xywh"])
@pytest.mark.parametrize(
    "truth",
    ["coco_format_v1", "coco_format_v2", "cvat", "imagenet", "labelme", "openimages", "pascalvoc", "yolo"],
)
def test_following_the_messages_leads_every_pairing_to_one_ap(reference_data, truth, predictions):
    data = reference_data("voc100-formats")
    images = json.loads((data / "gts/coco_format_v2/instances_v2.json").read_text())["images"]
    sides = next((data / "gts").glob(f"{truth}*")), data / "dets" / predictions
    options = {"protocol": replace(COCO, difficult="ordinary")}  # only some layouts have the flags
    for _ in range(2):
        for error in apmeter.check(*sides, **options).errors:
            if "Pass image_sizes=" in error.message:
                options["image_sizes"] = {
                    each["file_name"]: (each["width"], each["height"]) for each in images
                }
            else:
                options |= error.options
    assert in_python(*sides, **options).map == pytest.approx(0.346958, abs=5e-5)


@pytest.mark.parametrize(
    "mistake",
    [
        {"bbox": as_corners},
        {"bbox": as_centre},
        {"category_id": lambda record: record["category_id"] - 1},
        {"category_id": lambda record: COCO_IDS.index(record["category_id"])},
        {"category_id": lambda record: COCO_IDS.index(record["category_id"]) + 1},
    ],
)
def test_mistakes_in_coco_results(reference_data, mistake):
    data = reference_data("coco-val2014-100")
    results = json.loads((data / "instances_val2014_fakebbox100_results.json").read_text())
    sides = data / "instances_val2014_100.json", changed(results, **mistake)
    assert in_python(*sides, **refusal(*sides).options).map == pytest.approx(0.504581, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "truth", "predictions", "options", "notices"),
    [
        ("coco-val2014-100", "*_100.json", "*bbox*", {}, []),
        ("coco-val2014-100", "*_100.json", "*segm*", {"iou_type": "segm"}, []),
        ("keypoints", "*coco_val*", "*coco_preds*", {"iou_type": "keypoints"}, []),
        ("roboflow-medwaste", "_annotations*", "*results*", {}, ["annotation-ids"]),
        ("voc2007-test", "VOC2007", "results", {"protocol": "voc07"}, []),
        ("worked-example", "groundtruths", "detections", {"box_format": "xywh"}, []),
    ],
)
def test_clean_data(reference_data, name, truth, predictions, options, notices):
    findings = apmeter.check(
        *(next(reference_data(name).glob(side)) for side in (truth, predictions)), **options
    )
    assert (findings.errors, [notice.code for notice in findings.notices]) == ((), notices)


@pytest.mark.parametrize(
    ("name", "truth", "protocol"),
    [("voc100-formats", "gts/pascalvoc_format", "voc07"), ("truth-only", "lvis_val_100.json", "lvis")],
)
def test_another_benchmarks_files_under_the_default_protocol(reference_data, name, truth, protocol):
    path = reference_data(name) / truth
    assert f"protocol={protocol!r}" in in_python(path, []).notices["other-benchmark"]
    assert "other-benchmark" not in in_python(path, [], protocol="coco").notices


@pytest.mark.parametrize("cut", [0.25, 0.5, 0.7])
@pytest.mark.parametrize(
    ("name", "truth", "predictions", "options"),
    [
        ("coco-val2014-100", "*_100.json", "*bbox*", {}),
        ("coco-val2014-100", "*_100.json", "*segm*", {"iou_type": "segm"}),
        ("keypoints", "*coco_val*", "*coco_preds*", {"iou_type": "keypoints"}),
        ("roboflow-medwaste", "_annotations*", "*results*", {}),
        ("citypersons", "val_gt.json", "results.json", {}),
        ("voc2007-test", "VOC2007", "results", {}),
        ("worked-example", "groundtruths", "detections", {"box_format": "xywh"}),
        (
            "ultralytics-tooth",
            "labels",
            "predictions.json",
            {"class_offset": -1, "image_sizes": "image_sizes.csv"},
        ),
    ],
)
def test_real_data_with_its_scores_cut_is_scored(
    reference_data, monkeypatch, name, truth, predictions, options, cut
):
    def read_and_cut(part, request):
        objects = read_part(part, request)
        if request.is_truth:
            return objects
        objects = objects.take(objects.score >= cut)
        listed = np.unique(objects.image).tolist()
        return moved(
            objects, chosen(objects.images, listed), objects.classes, inverse(listed, len(objects.images))
        )

    monkeypatch.setattr("apmeter.pipeline.read_part", read_and_cut)
    monkeypatch.chdir(folder := reference_data(name))
    assert in_python(next(folder.glob(truth)), next(folder.glob(predictions)), **options).map > 0
