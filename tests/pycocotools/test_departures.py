"""Where pycocotools is wrong or fails, the layer gives the clean input's figure, or names the fault."""

import numpy as np
import pytest
from cocoapi_cases import (
    IOU_TYPES,
    OURS,
    REFERENCE,
    assert_same,
    by_steps,
    case,
    dataset,
    evaluator,
    finish,
    saved,
)

from apmeter import InputError


@pytest.fixture(params=["files", "dicts", "entries", "steps"])
def score(request, tmp_path):
    """Scores by each way that the layer has."""

    def run(truth, results, iou_type="bbox", **params):
        if request.param == "files":
            truth, results = saved(tmp_path, truth=truth, results=results)
        kind = by_steps(OURS) if request.param == "steps" else None
        evaluation = evaluator(OURS, truth, results, iou_type, kind, **params)
        evaluation.evaluate()
        if request.param == "entries":
            evaluation.evalImgs = [entry and dict(entry) for entry in evaluation.evalImgs]
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation

    return run


@pytest.fixture(scope="module")
def clean():
    return finish(evaluator(REFERENCE, *case()))


@pytest.mark.parametrize("renumber", [lambda number: number - 2, lambda number: 1])
def test_zero_and_repeated_ids_warn(score, clean, renumber):
    truth, results = case()
    for record in truth["annotations"]:
        record["id"] = renumber(record["id"])
    with pytest.warns(UserWarning, match="annotation-ids"):
        assert_same(score(truth, results), clean)


@pytest.mark.parametrize("kind", [OURS.COCOeval, by_steps(OURS)])
def test_detections_with_repeated_ids_warn(clean, kind):
    truth, results = case()
    found = {**truth, "annotations": [{**record, "id": 0} for record in results]}
    with pytest.warns(UserWarning, match="cocoDt repeats"):
        assert_same(finish(kind(dataset(OURS, truth), dataset(OURS, found), "bbox")), clean)


def test_ids_that_restart_in_each_image_warn_in_a_batch_of_one():
    truth, results = case()
    for image in truth["images"]:
        own = [record for record in truth["annotations"] if record["image_id"] == image["id"]]
        for number, record in enumerate(own, 1):
            record["id"] = number
    with pytest.warns(UserWarning, match="cocoGt repeats"):
        ours = finish(evaluator(OURS, truth, results, imgIds=[2]))
    assert_same(ours, finish(evaluator(REFERENCE, *case(), imgIds=[2])))


def each(records, key, change):
    for record in records:
        record[key] = change(record[key])


def without(records, *keys):
    for record in records:
        for key in keys:
            del record[key]


HARMLESS = {
    "no annotation ids": lambda truth, results: without(truth["annotations"], "id"),
    "text annotation ids": lambda truth, results: each(truth["annotations"], "id", "box-{}".format),
    "no iscrowd": lambda truth, results: without(
        [one for one in truth["annotations"] if not one["iscrowd"]], "iscrowd"
    ),
    "no image sizes": lambda truth, results: without(truth["images"], "width", "height"),
    "text in results": lambda truth, results: [
        each(results, key, str) for key in ("image_id", "category_id")
    ],
    "floats in results": lambda truth, results: each(results, "image_id", float),
    "text in annotations": lambda truth, results: each(truth["annotations"], "image_id", str),
    "text in images": lambda truth, results: each(truth["images"], "id", str),
    "text everywhere": lambda truth, results: [
        each(records, key, "picture {}".format)
        for records, key in ((truth["images"], "id"), (truth["annotations"] + results, "image_id"))
    ],
    "results by file stem": lambda truth, results: [
        each(results, "image_id", "photo_{}".format),
        *(image.update(file_name=f"photo_{image['id']}.jpg") for image in truth["images"]),
    ],
}


@pytest.mark.parametrize("change", HARMLESS)
def test_untidy_input_scores_as_the_clean(score, clean, change):
    truth, results = case()
    HARMLESS[change](truth, results)
    assert_same(score(truth, results), clean)


def test_truth_without_areas_takes_its_boxes(score):
    truth, results = case()
    expected = finish(evaluator(REFERENCE, truth, results))
    without(truth["annotations"], "area")
    assert_same(score(truth, results), expected)


@pytest.mark.parametrize("kind", [None, by_steps(OURS)])
def test_half_precision_boxes_are_widened(kind):
    truth, results = case()
    each(results, "bbox", lambda box: np.array(box, np.float16) * np.float16(3))
    each(truth["annotations"], "bbox", lambda box: [3 * number for number in box])
    ours = finish(evaluator(OURS, truth, results, kind=kind))
    each(results, "bbox", np.ndarray.tolist)
    assert_same(ours, finish(evaluator(REFERENCE, truth, results)))


@pytest.mark.parametrize(("iou_type", "caps"), [("bbox", [1, 2, 500]), ("bbox", [500]), ("keypoints", [500])])
def test_the_largest_cap_stands_in_for_the_usual_one(score, iou_type, caps):
    with pytest.warns(UserWarning, match="largest cap, 500"):
        ours = score(*case(iou_type), iou_type, maxDets=caps)
    assert ours.stats[0] == finish(evaluator(REFERENCE, *case(iou_type), iou_type)).stats[0] > 0


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_no_predictions_score_zero(score, iou_type):
    with pytest.warns(UserWarning, match="no-predictions"):
        assert list(score(case()[0], [], iou_type).stats[:3]) == [0, 0, 0]


@pytest.mark.parametrize("fault", [{"score": float("nan")}, {"bbox": [0, 0, float("inf"), 5]}])
def test_a_number_that_is_not_finite_is_named(score, fault):
    truth, results = case()
    results[4].update(fault)
    with pytest.raises(InputError, match=r"(record|Annotation) 5 .*NaN or infinite"):
        score(truth, results)


def test_results_on_unknown_images_fail_as_callers_expect():
    truth, results = case()
    results[0]["image_id"] = 404
    with pytest.raises(AssertionError, match=r"Results do not correspond.*404") as raised:
        dataset(OURS, truth).loadRes(results)
    assert isinstance(raised.value, InputError)


def test_a_mask_of_the_wrong_size_is_an_error(score):
    truth, results = case("segm")
    for record in results:
        record["segmentation"] = {"size": [10, 10], "counts": [20, 30, 50]}
    with pytest.raises(InputError, match=r"size|10 wide"):
        score(truth, results, "segm")


@pytest.mark.parametrize(
    "misread",
    [
        lambda record: record.update(category_id=record["category_id"] - 1),
        lambda record: record.update(
            bbox=[*record["bbox"][:2], *np.add(record["bbox"][:2], record["bbox"][2:])]
        ),
    ],
)
@pytest.mark.parametrize("kind", [None, by_steps(OURS)])
def test_a_misreading_warns_and_is_scored_as_it_is(misread, kind):
    truth, results = case(images=40)
    for record in results:
        misread(record)
    with pytest.warns(UserWarning, match="apmeter") as caught:
        ours = finish(evaluator(OURS, truth, results, kind=kind))
    assert any("unknown-classes" not in str(warning.message) for warning in caught)
    assert_same(ours, finish(evaluator(REFERENCE, truth, results)))


def test_a_real_export_with_ids_from_zero(reference_data):
    folder = reference_data("roboflow-medwaste")
    paths = [str(folder / name) for name in ("_annotations.coco.json", "coco_instances_results.json")]
    with pytest.warns(UserWarning, match="id 0"):
        assert finish(evaluator(OURS, *paths)).stats[0] == pytest.approx(0.217227, abs=1e-6)
