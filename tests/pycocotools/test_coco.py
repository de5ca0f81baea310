"""COCO against pycocotools: look-ups, results, and dicts that are built late."""

import copy
import os
import pickle
import tempfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from cocoapi_cases import (
    IOU_TYPES,
    OURS,
    REFERENCE,
    assert_same,
    case,
    compare,
    dataset,
    evaluator,
    finish,
    saved,
)

from apmeter import InputError
from apmeter.pycocotools.loading import kept_file as files

DICTS = ["dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs"]


@pytest.fixture
def paths(tmp_path):
    truth, results = case()
    return saved(tmp_path, truth=truth, results=results)


def assert_same_dicts(ours, reference):
    for name in DICTS:
        assert type(getattr(ours, name)) is type(getattr(reference, name))
        np.testing.assert_equal(getattr(ours, name), getattr(reference, name), err_msg=name)


@pytest.mark.parametrize("from_file", [True, False])
@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_dicts_are_pycocotools_own(iou_type, from_file, tmp_path):
    truth, results = case(iou_type)
    truth_path, results_path = saved(tmp_path, truth={**truth, "info": {"year": 2014}}, results=results)
    ours, reference = OURS.COCO(truth_path), REFERENCE.COCO(truth_path)
    assert_same_dicts(
        *(coco.loadRes(results_path if from_file else copy.deepcopy(results)) for coco in (ours, reference))
    )
    assert_same_dicts(ours, reference)
    assert ours.anns[1] is ours.dataset["annotations"][0] is ours.imgToAnns[ours.anns[1]["image_id"]][0]
    assert ours.cats[1] is ours.dataset["categories"][0]


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("getAnnIds", {}),
        ("getAnnIds", {"imgIds": 3}),
        ("getAnnIds", {"imgIds": np.array([5, 3, 99]), "catIds": [2, 1], "iscrowd": False}),
        ("getAnnIds", {"catIds": 2, "areaRng": [1000, 9000]}),
        ("getAnnIds", {"iscrowd": True}),
        ("getCatIds", {}),
        ("getCatIds", {"catNms": ["class 3", "class 1"], "catIds": [1, 2]}),
        ("getCatIds", {"catNms": "class 2"}),
        ("getImgIds", {}),
        ("getImgIds", {"imgIds": [7, 2]}),
        ("getImgIds", {"catIds": [1, 3]}),
        ("getImgIds", {"imgIds": [1, 2, 3, 4], "catIds": 2}),
        ("loadAnns", {"ids": [4, 2]}),
        ("loadAnns", {"ids": 4}),
        ("loadCats", {"ids": 2}),
        ("loadImgs", {"ids": (9, 1)}),
    ],
)
def test_look_ups(method, arguments, paths):
    ours, reference = (getattr(library.COCO(paths[0]), method)(**arguments) for library in (OURS, REFERENCE))
    assert ours == reference != []


def test_masks_of_annotations(paths):
    ours, reference = OURS.COCO(paths[0]), REFERENCE.COCO(paths[0])
    for record in reference.anns.values():
        assert ours.annToRLE(record) == reference.annToRLE(record)
        np.testing.assert_array_equal(ours.annToMask(record), reference.annToMask(record), strict=True)


def test_the_usual_sequence_builds_no_dicts(paths):
    evaluation = finish(evaluator(OURS, *paths))
    assert evaluation.cocoGt.loadCats(evaluation.cocoGt.getCatIds())[0]["name"] == "class 1"
    assert not {"dataset", "anns"} & {*vars(evaluation.cocoGt), *vars(evaluation.cocoDt)}
    assert not {"evalImgs", "ious", "_gts"} & vars(evaluation).keys()


@pytest.mark.parametrize("kept", ["in memory", "as a copy", "in memory for lack of room"])
@pytest.mark.parametrize("spoil", [os.remove, lambda path: os.truncate(path, 2)])
def test_files_may_change_or_go_after_loading(spoil, kept, paths, monkeypatch):
    if kept != "in memory":
        monkeypatch.setattr(files, "LARGE", 0)
    if kept == "in memory for lack of room":
        monkeypatch.setattr(tempfile, "tempdir", paths[0] + ".absent")
    ours, reference = evaluator(OURS, *paths, "segm"), evaluator(REFERENCE, *paths, "segm")
    for path in paths:
        spoil(path)
    assert_same_dicts(copy.deepcopy(ours.cocoGt), reference.cocoGt)
    assert_same_dicts(pickle.loads(pickle.dumps(ours.cocoDt)), reference.cocoDt)
    assert_same(finish(ours), finish(reference))


def test_the_callers_list_may_be_reused_and_its_dicts_edited(paths):
    def calls(library):
        coco, results = library.COCO(paths[0]), case()[1]
        found = coco.loadRes(results)
        for record in results[::2]:
            record["score"] /= 2
        results.clear()
        return finish(library.COCOeval(coco, found, "bbox"))

    assert len(compare(calls)[0].cocoDt.anns) == len(case()[1])


def test_the_callers_results_and_truth_are_left_as_they_were():
    truth, results = case("segm")
    coco = OURS.COCO(truth)
    found = coco.loadRes(results)
    assert found.anns[1]["area"] > 0
    finish(OURS.COCOeval(coco, found, "segm"))
    assert (truth, results) == case("segm")


def reindex(coco):
    del coco.dataset["annotations"][::3]
    coco.createIndex()


EDITS = {
    "a box": lambda coco: [record.update(bbox=[0, 0, 5, 5]) for record in list(coco.anns.values())[::2]],
    "an entry of anns": lambda coco: coco.anns.update(
        {key: {**coco.anns[key], "bbox": [0, 0, 5, 5]} for key in range(1, 20)}
    ),
    "an image's list": lambda coco: coco.imgToAnns[2].clear(),
    "assigned lists": lambda coco: setattr(coco, "imgToAnns", {1: coco.imgToAnns[1], 2: coco.imgToAnns[2]}),
    "the list, indexed again": reindex,
}


@pytest.mark.parametrize("side", ["cocoGt", "cocoDt"])
@pytest.mark.parametrize("edit", EDITS)
def test_edits_count(edit, side, paths):
    def calls(library):
        evaluation = finish(evaluator(library, *paths))
        EDITS[edit](getattr(evaluation, side))
        return finish(evaluation)

    assert compare(calls)[0].stats[0] != finish(evaluator(OURS, *paths)).stats[0]


def test_a_dataset_assigned_before_any_was_touched_counts(paths):
    def calls(library):
        evaluation = evaluator(library, *paths)
        evaluation.cocoGt.dataset = {**case()[0], "annotations": case()[0]["annotations"][::2]}
        evaluation.cocoGt.createIndex()
        return finish(evaluation)

    compare(calls)


def test_deleting_from_anns_counts_and_renumbering_does_not(paths):
    truth, results = case()
    evaluation = evaluator(OURS, *paths)
    del evaluation.cocoGt.anns[2], truth["annotations"][1]
    evaluation.cocoGt.anns[3]["id"] = 1000
    assert_same(finish(evaluation), finish(evaluator(REFERENCE, truth, results)))


def test_the_index_is_of_the_list_as_it_was_when_asked_for():
    def calls(library):
        evaluation = evaluator(library, *case())
        del evaluation.cocoGt.dataset["annotations"][::2]
        return finish(evaluation)

    assert len(compare(calls)[0].cocoGt.anns) == len(case()[0]["annotations"])


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_categories_that_are_left_out_need_no_shapes(iou_type, tmp_path):
    truth, results = case(iou_type)
    for record in truth["annotations"]:
        if record["category_id"] == 2:
            del record["bbox"], record["segmentation"], record["keypoints"][6:]
    paths = saved(tmp_path, truth=truth, results=results)
    compare(lambda library: finish(evaluator(library, *paths, iou_type, catIds=[1, 3])))


def test_copies_share_or_own_their_dicts(paths):
    coco = OURS.COCO(paths[0])
    deep, shallow, touched = copy.deepcopy(coco), copy.copy(coco), copy.deepcopy(coco)
    assert touched.anns[1] is touched.dataset["annotations"][0]
    coco.anns[2]["segmentation"][0][0] = -1
    coco.cats[1]["name"] = "edited"
    coco.anns[1]["area"] = -5
    assert (shallow.cats[1]["name"], shallow.anns[1]["area"]) == ("edited", -5)
    for own in (deep, touched):
        assert_same_dicts(own, REFERENCE.COCO(paths[0]))


def test_results_as_an_array(paths):
    rows = np.array([[one["image_id"], *one["bbox"], one["score"], one["category_id"]] for one in case()[1]])
    compare(lambda library: finish(evaluator(library, paths[0], rows)))


def test_min_score_drops_results(paths):
    found = OURS.COCO(paths[0]).loadRes(paths[1], min_score=0.5)
    assert len(found.anns) == sum(one["score"] >= 0.5 for one in case()[1])


def test_captions_and_images_without_annotations(tmp_path):
    images = [{"id": 1}, {"id": 2}]
    captions = [{"id": 7, "image_id": 2, "caption": "a cat"}]
    paths = saved(
        tmp_path,
        captions={"images": images, "annotations": captions},
        results=captions,
        test={"images": images},
    )
    ours, reference = OURS.COCO(paths[0]), REFERENCE.COCO(paths[0])
    assert_same_dicts(ours, reference)
    assert_same_dicts(ours.loadRes(paths[1]), reference.loadRes(paths[1]))
    assert_same_dicts(OURS.COCO(paths[2]), REFERENCE.COCO(paths[2]))


def test_damaged_files_fail_as_they_are_loaded(paths):
    coco = OURS.COCO(paths[0])
    with pytest.raises(AssertionError, match="loadRes"):
        OURS.COCO(paths[1])
    with pytest.raises(AssertionError, match="list of dicts"):
        coco.loadRes(paths[0])
    for path, load in zip(paths, (OURS.COCO, coco.loadRes), strict=True):
        os.truncate(path, os.path.getsize(path) - 40)
        with pytest.raises(InputError, match="truncated"):
            load(path)
        with pytest.raises(FileNotFoundError):
            load(path + ".absent")


def test_show_anns_draws_polygons_masks_poses_and_boxes():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    coco = dataset(OURS, case()[0])
    for category in coco.cats.values():
        category["skeleton"] = [[1, 2]]
    crowd, polygon = coco.loadAnns([1, 2])
    coco.showAnns([crowd, polygon], draw_bbox=True)
    axes = pyplot.gca()
    pyplot.close()
    assert (len(axes.images), len(axes.patches)) == (1, 3)
    assert (
        sum(len(line.get_xdata()) for line in axes.lines if line.get_marker() == "o")
        == crowd["num_keypoints"] + polygon["num_keypoints"]
    )


def test_download_keeps_to_its_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "served.jpg").write_bytes(b"pixels")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        image = {
            "id": 1,
            "file_name": "a.jpg",
            "coco_url": f"http://127.0.0.1:{server.server_port}/served.jpg",
        }
        OURS.COCO({"images": [image]}).download(tmp_path / "images")
        assert (tmp_path / "images" / "a.jpg").read_bytes() == b"pixels"
        for change in ({"file_name": "../b.jpg"}, {"coco_url": (tmp_path / "served.jpg").as_uri()}):
            with pytest.raises(InputError, match="inside"):
                OURS.COCO({"images": [{**image, **change}]}).download(tmp_path / "more")
