"""Whole evaluations of masks and keypoints, against pycocotools and the lvis package."""

import json

import numpy as np
import pytest
from box_cases import data_set, pycocotools_eval
from mask_cases import random_bitmap, random_polygon, run_lengths
from pycocotools import mask as reference
from pycocotools.cocoeval import Params

import apmeter

SIZE = 480, 640


def evaluate_both_ways(truth, results, tmp_path, **options):
    """The results from memory and from files."""
    paths = tmp_path / "truth.json", tmp_path / "results.json"
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(json.dumps(content))
    return [apmeter.evaluate(*sides, **options) for sides in ((truth, results), paths)]


def check_against_pycocotools(truth, results, iou_type, tmp_path, sigmas=None):
    params = {name: value for name, value in vars(Params(iou_type)).items() if not name.endswith("Ids")}
    if sigmas:
        params["kpt_oks_sigmas"] = np.array(sigmas)
    expected = pycocotools_eval(truth, results, **params)
    expected.summarize()
    assert 0 < expected.stats[0] < 1
    for result in evaluate_both_ways(truth, results, tmp_path, iou_type=iou_type, sigmas=sigmas):
        for name in ("precision", "recall"):
            np.testing.assert_array_equal(np.nan_to_num(getattr(result, name), nan=-1), expected.eval[name])
        figures = np.nan_to_num(list(result.metrics.values()), nan=-1)
        np.testing.assert_allclose(figures, expected.stats, rtol=0, atol=1e-13)
    return result


def as_text(rle):
    return {**rle, "counts": rle["counts"].decode()}


def drawn(parts, size):
    return as_text(reference.merge(reference.frPyObjects(parts, *size)))


def detections_near(rng, annotations, sizes, copies, with_boxes):
    """Masks scattered about the polygons, some with another object's class, and scores that tie."""
    results = []
    polygons = [annotation for annotation in annotations if isinstance(annotation["segmentation"], list)]
    for source in rng.choice(polygons, copies * len(polygons)):
        spread = rng.choice([0, 0.02, 0.1, 0.5]) * np.sqrt(source["area"])
        parts = [(part + rng.normal(0, spread, len(part))).tolist() for part in source["segmentation"]]
        mask = drawn(parts, sizes[source["image_id"]])
        label = (source if rng.random() < 0.7 else rng.choice(annotations))["category_id"]
        record = {"image_id": source["image_id"], "category_id": label, "score": round(rng.random(), 2)}
        box = {"bbox": (reference.toBbox(mask) * rng.uniform(0.9, 1.1, 4)).tolist()} if with_boxes else {}
        results.append({**record, **box, "segmentation": mask})
    return results


def generated_masks(seed, with_boxes):
    rng, annotations = np.random.default_rng(seed), []
    for number in range(1, 81):
        is_crowd = number % 10 == 0
        if is_crowd:
            bitmap = np.zeros(SIZE, np.uint8, "F")
            bitmap[:100, :100] = random_bitmap(rng, 100, 100)
            segmentation, mask = {"size": SIZE, "counts": run_lengths(bitmap)}, reference.encode(bitmap)
        else:
            reach = rng.choice([20, 100, 700])
            segmentation = [random_polygon(rng, reach, reach) for _ in range(rng.integers(1, 3))]
            mask = drawn(segmentation, SIZE)
        annotations.append(
            {
                "id": number,
                "image_id": int(rng.integers(1, 6)),
                "category_id": int(rng.integers(1, 4)),
                "segmentation": segmentation,
                "area": int(reference.area(mask)),
                "bbox": reference.toBbox(mask).tolist(),
                "iscrowd": int(is_crowd),
            }
        )
    results = detections_near(rng, annotations, dict.fromkeys(range(1, 6), SIZE), 3, with_boxes)
    return data_set(annotations, range(1, 7), range(1, 5)), results


def read(folder, *names):
    return [json.loads((folder / name).read_text()) for name in names]


@pytest.mark.parametrize("with_boxes", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_generated_masks(seed, with_boxes, tmp_path):
    check_against_pycocotools(*generated_masks(seed, with_boxes), "segm", tmp_path)


def test_real_masks(reference_data, tmp_path):
    names = "instances_val2014_100.json", "instances_val2014_fakesegm100_results.json"
    result = check_against_pycocotools(*read(reference_data("coco-val2014-100"), *names), "segm", tmp_path)
    assert result.map == pytest.approx(0.319545, abs=1e-6)


def test_masks_need_no_area_box_or_image_size():
    truth, results = generated_masks(5, False)
    expected = apmeter.evaluate(truth, results, iou_type="segm").metrics
    for record in (*truth["annotations"], *truth["images"]):
        for key in ("area", "bbox", "width", "height"):
            record.pop(key, None)
    assert apmeter.evaluate(truth, results, iou_type="segm").metrics == expected


@pytest.mark.parametrize("with_boxes", [False, True])
def test_generated_keypoints(with_boxes, tmp_path):
    rng, annotations, results = np.random.default_rng(0), [], []
    for number in range(1, 61):
        corner, side = rng.uniform(0, 300, 2), rng.choice([20, 60, 150])
        points = corner + rng.uniform(0, side, (17, 2))
        visibility = rng.integers(0, 3, (17, 1)) * (number % 5 > 0)
        place = {"image_id": int(rng.integers(1, 9)), "category_id": 1}
        box = {"bbox": [*corner.tolist(), float(side), float(side)]}
        annotations.append(
            {
                **place,
                **box,
                "id": number,
                "keypoints": np.hstack([points * (visibility > 0), visibility]).ravel().tolist(),
                "num_keypoints": int(np.count_nonzero(visibility)),
                "area": side * side / 2,
                "iscrowd": int(number % 15 < 2),
            }
        )
        for spread in rng.choice([0, 0.02, 0.06, 0.5], 4) * side:
            pose = np.hstack([rng.normal(points, spread), rng.random((17, 1))]).ravel().tolist()
            results.append(
                {**place, **(box if with_boxes else {}), "keypoints": pose, "score": round(rng.random(), 1)}
            )
    check_against_pycocotools(data_set(annotations, range(1, 10), [1]), results, "keypoints", tmp_path)


@pytest.mark.parametrize("name", ["coco", "wholebody", "crowdpose"])
def test_real_keypoints(name, reference_data, tmp_path):
    truth, results = read(
        reference_data("keypoints"), f"example_{name}_val.json", f"example_{name}_preds.json"
    )
    for annotation in truth["annotations"]:
        annotation.setdefault("area", annotation["bbox"][2] * annotation["bbox"][3])
    sigmas = np.linspace(0.06, 0.1, 14).tolist() if name == "crowdpose" else None
    result = check_against_pycocotools(truth, results, "keypoints", tmp_path, sigmas)
    assert name != "coco" or result.map == pytest.approx(0.860890, abs=1e-6)


def check_against_lvis(truth, results, iou_type, tmp_path, monkeypatch):
    lvis = pytest.importorskip("lvis")
    monkeypatch.setattr(np, "float", float, raising=False)
    found = evaluate_both_ways(truth, results, tmp_path, protocol="lvis", iou_type=iou_type)
    expected = lvis.LVISEval(str(tmp_path / "truth.json"), str(tmp_path / "results.json"), iou_type)
    expected.run()
    assert 0 < expected.results["AP"] < 1
    for result in found:
        figures = {name: -1 if np.isnan(value) else value for name, value in result.metrics.items()}
        assert list(figures.values()) == pytest.approx(list(expected.results.values()), abs=1e-13)
        for name in ("precision", "recall"):
            np.testing.assert_array_equal(
                np.nan_to_num(getattr(result, name)[..., 0], nan=-1), expected.eval[name]
            )


LVIS_RUNS = [("bbox", True), ("segm", True), ("segm", False)]


@pytest.mark.parametrize(("iou_type", "with_boxes"), LVIS_RUNS)
def test_generated_lvis(iou_type, with_boxes, tmp_path, monkeypatch):
    truth, results = generated_masks(3, with_boxes)
    for category, frequency in zip(truth["categories"], "rcff", strict=True):
        category["frequency"] = frequency
    for image in truth["images"]:
        image.update(
            neg_category_ids=[4] * (image["id"] % 2), not_exhaustive_category_ids=[image["id"] % 3 + 1]
        )
    for annotation in truth["annotations"][::7]:
        annotation["ignore"] = 1
    results += [{**record, "category_id": 4} for record in results[::5]]
    results += [{**record, "image_id": 1} for record in results]  # past the cap of 300
    check_against_lvis(truth, results, iou_type, tmp_path, monkeypatch)


@pytest.mark.parametrize(("iou_type", "with_boxes"), LVIS_RUNS)
def test_real_lvis_truth(iou_type, with_boxes, reference_data, tmp_path, monkeypatch):
    (truth,) = read(reference_data("truth-only"), "lvis_val_100.json")
    sizes = {image["id"]: (image["height"], image["width"]) for image in truth["images"]}
    results = detections_near(np.random.default_rng(0), truth["annotations"], sizes, 2, with_boxes)
    negatives = {image["id"]: image["neg_category_ids"] for image in truth["images"]}
    results += [
        {**record, "category_id": label}
        for record in results[::9]
        for label in negatives[record["image_id"]][:2]
    ]
    check_against_lvis(truth, results, iou_type, tmp_path, monkeypatch)
