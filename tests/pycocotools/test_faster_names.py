"""faster-coco-eval's own features and names, against the real package."""

import copy
import json
import pickle

import numpy as np
import pytest
from cocoapi_cases import OURS, assert_same_curves, by_steps, case, saved

from apmeter import InputError
from apmeter.pycocotools import faster

real = pytest.importorskip("faster_coco_eval")
Stepwise = type("Stepwise", (by_steps(OURS), faster.COCOeval_faster), {})


def crowd_case(iou_type):
    """The scene with a crowdIndex for each image, and areas unlike the boxes'. Poses have one category."""
    truth, results = case({"boundary": "segm", "keypoints_crowd": "keypoints"}.get(iou_type, iou_type))
    for image in truth["images"]:
        image["crowdIndex"] = [0, 0.2, 0.8][image["id"] % 3]
    if iou_type == "keypoints_crowd":
        del truth["categories"][1:]
        for record in truth["annotations"] + results:
            record["category_id"] = truth["categories"][0]["id"]
    return truth, results


def scored(library, truth, results, iou_type="bbox", kind=None, **keywords):
    coco, lines = library.COCO(copy.deepcopy(truth)), []
    found = coco.loadRes(copy.deepcopy(results))
    evaluation = (kind or library.COCOeval_faster)(coco, found, iou_type, None, lines.append, **keywords)
    evaluation.run()
    evaluation.lines = lines
    return evaluation


def summary(evaluation):
    return [line for line in evaluation.lines if "Average" in line]


@pytest.mark.parametrize("route", ["files", "dicts", "steps"])
@pytest.mark.parametrize(
    ("iou_type", "keywords"),
    [
        ("boundary", {}),
        ("boundary", {"boundary_dilation_ratio": 0.005, "boundary_cpu_count": 1}),
        ("keypoints", {"use_area": False}),
        ("keypoints_crowd", {}),
        ("keypoints_crowd", {"use_area": False, "kpt_oks_sigmas": [0.1] * 17}),
    ],
)
def test_its_overlaps(iou_type, keywords, route, tmp_path):
    truth, results = crowd_case(iou_type)
    expected = scored(real, truth, results, iou_type, **keywords)
    inputs = saved(tmp_path, truth=truth, results=results) if route == "files" else (truth, results)
    ours = scored(faster, *inputs, iou_type, Stepwise if route == "steps" else None, **keywords)
    assert 0 < expected.stats[0] < 1
    assert summary(ours) == summary(expected)
    assert list(ours.stats_as_dict) == list(expected.stats_as_dict)
    np.testing.assert_allclose(ours.all_stats, expected.all_stats, atol=1e-12)
    np.testing.assert_allclose(ours.stats, expected.stats, atol=1e-12)
    if iou_type != "keypoints_crowd":  # where the real one is left with the hard images alone
        for key, table in expected.ious.items():
            np.testing.assert_allclose(ours.ious[key], table, atol=1e-14)


def test_the_groups_of_crowding_leave_the_evaluation_whole():
    truth, results = crowd_case("keypoints_crowd")
    ours = scored(faster, truth, results, "keypoints_crowd")
    assert_same_curves(ours, scored(faster, truth, results, "keypoints"))
    plain = scored(OURS, truth, results, "keypoints_crowd", OURS.COCOeval)
    assert (plain.stats.tolist(), plain.stats_as_dict) == (ours.stats.tolist(), ours.stats_as_dict)


@pytest.mark.parametrize("kind", [None, Stepwise])
def test_what_an_overlap_needs_is_named(kind):
    with pytest.raises(InputError, match=r"Image 1 .*crowdIndex"):
        scored(faster, *case("keypoints"), "keypoints_crowd", kind)
    with pytest.raises(InputError, match="boundary_dilation_ratio"):
        scored(faster, *case("segm"), "boundary", kind, boundary_dilation_ratio=0)
    truth, results = case()
    truth["images"] = [{"id": image["id"]} for image in truth["images"]]
    truth["annotations"] = [record for record in truth["annotations"] if not record["iscrowd"]]
    with pytest.raises(InputError, match="width of a boundary"):
        scored(faster, truth, results, "boundary", kind)


@pytest.mark.parametrize(
    "keywords",
    [{}, {"ap": 0, "maxDets": 10}, {"iouThr": 0.75, "areaRng": "medium"}, {"catIds": [0, 2]}, {"catIds": 1}],
)
def test_one_line_of_the_summary(keywords):
    ours, expected = (scored(library, *case()) for library in (faster, real))
    assert ours._summarize(**keywords) == pytest.approx(expected._summarize(**keywords), abs=1e-12)
    assert ours.lines[-1] == expected.lines[-1]


def test_printing_the_evaluator_summarizes():
    evaluation = scored(faster, *case())
    lines = summary(evaluation)
    assert "COCOeval_faster" in str(evaluation)
    assert summary(evaluation) == lines * 2
    assert "COCOeval_faster" in str(faster.COCOeval_faster())


def test_its_class_named_cocoeval_has_its_summary(capsys):
    stats = []
    for library in (faster, real):
        coco = library.COCO(case()[0])
        evaluation = library.cocoeval.COCOeval(coco, coco.loadRes(case()[1]), "bbox")
        evaluation.params.maxDets = [1, 100, 300]
        evaluation.run()
        stats.append(evaluation.all_stats)
    np.testing.assert_allclose(*stats, atol=1e-12)
    assert "maxDets=300" in capsys.readouterr().out


def test_params():
    ranges = {"tiny": [0, 10], "rest": [10, 1e10]}
    for arguments in (("keypoints", [1, 2]), ("boundary", None, ranges)):
        ours, expected = faster.cocoeval.Params(*arguments), real.core.cocoeval.Params(*arguments)
        for name in ("img_ids", "cat_ids", "use_cats", "iou_type", "iou_thrs", "max_dets", "area_rng"):
            np.testing.assert_equal(getattr(ours, name), getattr(expected, name))
    assert faster.cocoeval.Params("keypoints", [1, 2]).kpt_oks_sigmas.tolist() == [1, 2]


def test_masks():
    for record in case()[0]["annotations"]:
        mask = faster.mask.segmToRle(record["segmentation"], 640, 480)
        assert mask == real.mask.segmToRle(record["segmentation"], 640, 480)
        assert faster.mask.rleToBoundary(mask, 0.01) == real.mask.rleToBoundary(mask, 0.01)


def test_a_data_set_as_a_dict(tmp_path):
    truth = case()[0] | {"licenses": [{"id": 1}]}
    (path,) = saved(tmp_path, truth=truth)
    assert faster.COCO.load_json(path) == faster.COCO.load_json(truth) == truth
    assert faster.COCO.load_json(truth, use_deepcopy=True)["images"] is not truth["images"]
    ours, expected = faster.COCO(path), real.COCO(path)
    assert ours.getAnns([2, 3], [1]) == expected.getAnns([2, 3], [1]) != []
    for coco in (ours, expected):
        del coco.anns[2]
        coco.anns[3] = {**coco.anns[3], "area": 7}
    assert dict(ours) == ours.to_dict() == {**truth, **expected.to_dict(), "info": truth.get("info", {})}


def test_a_dump_keeps_annotations_whose_ids_repeat(tmp_path):
    truth = case()[0]
    for record in truth["annotations"]:
        record["id"] %= 3
    faster.COCO(truth).dump(tmp_path / "dump.json")
    assert json.loads((tmp_path / "dump.json").read_text())["annotations"] == truth["annotations"]


def test_a_dump_of_results_scores_the_same(tmp_path):
    truth, results = case("segm")
    for record in results:
        record["segmentation"]["counts"] = record["segmentation"]["counts"].encode()
    expected = scored(faster, truth, results, "segm")
    expected.cocoDt.dump(tmp_path / "dump.json")
    dumped = faster.COCO.load_json(tmp_path / "dump.json")["annotations"]
    assert scored(faster, truth, dumped, "segm").stats[0] == expected.stats[0]


def test_a_number_is_no_file():
    with pytest.raises(TypeError):
        faster.COCO(1)


def as_d_fine(batches, kind=faster.COCOeval_faster):
    """It merges every batch's entries, and makes only the list of ids distinct."""
    truth, results = case()
    evaluation, parts = kind(faster.COCO(truth), iouType="bbox"), []
    for batch in batches:
        evaluation.cocoDt = evaluation.cocoGt.loadRes([one for one in results if one["image_id"] in batch])
        evaluation.params.imgIds = list(np.unique(batch))
        evaluation.evaluate()
        parts.append(np.array(evaluation._evalImgs_cpp).reshape(4, 4, len(batch)))
    evaluation.params.imgIds = np.unique(np.concatenate(batches)).tolist()
    evaluation._paramsEval = copy.deepcopy(evaluation.params)
    evaluation._evalImgs_cpp = np.concatenate(pickle.loads(pickle.dumps(parts)), axis=2).ravel().tolist()
    return evaluation


@pytest.mark.parametrize("kind", [faster.COCOeval_faster, Stepwise])
def test_d_fine_keeps_the_entries_of_a_samplers_padding(kind):
    evaluation = as_d_fine([[1, 5, 9], [2, 6, 1], [3, 7, 2], [4, 8, 9]], kind)
    with pytest.warns(UserWarning, match=r"repeated-images.* 3 repeats"):
        evaluation.accumulate()
    assert_same_curves(evaluation, scored(faster, *case()))


@pytest.mark.parametrize(("name", "kept"), [("imgIds", 3), ("catIds", 2), ("areaRng", 2)])
def test_other_misfits_are_not_taken_for_padding(name, kept):
    evaluation = as_d_fine([[1, 2, 3], [4, 5, 6], [7, 8, 9]])
    del getattr(evaluation._paramsEval, name)[kept:]
    with pytest.raises(InputError, match="_paramsEval"):
        evaluation.accumulate()
