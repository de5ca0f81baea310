"""COCO's box rules, bit for bit against pycocotools."""

import json

import numpy as np
import pytest
from box_cases import coco_cases, data_set, pycocotools_eval, random_case
from hypothesis import given

import apmeter


def assert_same_arrays(result, reference):
    for name in ("precision", "recall"):
        np.testing.assert_array_equal(np.nan_to_num(getattr(result, name), nan=-1), reference.eval[name])
    if len(reference.stats):
        figures = np.nan_to_num(list(result.metrics.values()), nan=-1)
        np.testing.assert_allclose(figures, reference.stats, rtol=0, atol=1e-13)


@given(coco_cases())
def test_ties_crowds_and_band_edges(case):
    assert_same_arrays(apmeter.evaluate(*case, as_is=True), pycocotools_eval(*case))


@given(coco_cases())
def test_class_agnostic(case):
    result = apmeter.evaluate(*case, class_agnostic=True, max_dets=[1, 3, 5], as_is=True)
    assert_same_arrays(result, pycocotools_eval(*case, useCats=0, maxDets=[1, 3, 5]))


@given(coco_cases())
def test_thresholds_from_0_to_1_over_several_words_of_lanes(case):
    thresholds = np.linspace(0, 1, 26)
    bands = {"a": (0, 256), "b": (256, 1024), "c": (1000, 5000), "d": (5000, 1e10)}
    result = apmeter.evaluate(*case, iou=thresholds, size_bands=bands, max_dets=[2, 4], as_is=True)
    ranges = [[0, 1e10], *map(list, bands.values())]
    assert_same_arrays(result, pycocotools_eval(*case, iouThrs=thresholds, areaRng=ranges, maxDets=[2, 4]))


@pytest.mark.parametrize(
    "shape",
    [{}, {"decimals": 15}, {"decimals": 0}, {"images": 2, "labels": 1, "objects": 150, "copies": 2}],
    ids=["rounded", "17 digits", "whole pixels", "dense and over the cap"],
)
def test_larger_files(shape, tmp_path):
    truth, results = random_case(1, **shape)
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    (tmp_path / "results.json").write_text(json.dumps(results))
    result = apmeter.evaluate(tmp_path / "truth.json", tmp_path / "results.json", as_is=True)
    assert_same_arrays(result, pycocotools_eval(truth, results))


def test_real_coco(reference_data):
    folder = reference_data("coco-val2014-100")
    paths = folder / "instances_val2014_100.json", folder / "instances_val2014_fakebbox100_results.json"
    result = apmeter.evaluate(*paths)
    assert result.map == pytest.approx(0.504581, abs=1e-6)
    assert_same_arrays(result, pycocotools_eval(*(json.loads(path.read_text()) for path in paths)))


def test_annotation_id_0_is_not_a_miss(reference_data):
    folder = reference_data("roboflow-medwaste")
    paths = folder / "_annotations.coco.json", folder / "coco_instances_results.json"
    result = apmeter.evaluate(*paths)
    assert result.map == pytest.approx(0.217227, abs=1e-6)
    assert "annotation-ids" in [notice.code for notice in result.notices]
    truth, results = (json.loads(path.read_text()) for path in paths)
    for annotation in truth["annotations"]:
        annotation["id"] += 1
    assert_same_arrays(result, pycocotools_eval(truth, results))


def test_figures_are_cocos_twelve_in_order():
    names = ["AP", "AP50", "AP75", "APs", "APm", "APl", "AR1", "AR10", "AR100", "ARs", "ARm", "ARl"]
    assert list(apmeter.evaluate(*random_case(2)).metrics) == names


def test_the_largest_cap_gives_ap():
    truth, results = random_case(3, images=2, labels=1, objects=150, copies=2)
    result = apmeter.evaluate(truth, results, max_dets=300)
    reference = pycocotools_eval(truth, results, maxDets=[1, 10, 300]).eval["precision"]
    assert result.map == pytest.approx(reference[:, :, :, 0, 2].mean(), abs=1e-13)
    assert "AR300" in result.metrics


def test_no_predictions_score_0_and_a_class_without_truth_is_undefined():
    truth = data_set([{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}], [1], [1, 2])
    assert apmeter.evaluate(truth, []).map == 0
    found = [{"image_id": 1, "category_id": label, "bbox": [0, 0, 9, 9], "score": 0.5} for label in (1, 2)]
    result = apmeter.evaluate(truth, found)
    assert result.map == pytest.approx(1)
    assert np.isnan(result.per_class["class 2"].ap)
    assert result.per_class["class 2"].detection_count == 1


def test_annotations_of_unlisted_images_and_classes_are_left_out():
    truth, results = random_case(4)
    truth["images"], truth["categories"] = truth["images"][:20], truth["categories"][:3]
    results = [found for found in results if found["image_id"] <= 20 and found["category_id"] <= 3]
    result = apmeter.evaluate(truth, results)
    assert_same_arrays(result, pycocotools_eval(truth, results))
    assert "unlisted-annotations" in [notice.code for notice in result.notices]
