import weakref

import numpy as np
import pytest
import yaml
from framework_cases import (
    NAMES,
    PREDICTIONS,
    TARGETS,
    assert_scores_as,
    only,
    run_recipe,
    through_every_door,
)
from stream_cases import SIDE, assert_same, coco_truth, with_ids

import apmeter

torch = pytest.importorskip("torch")
ultralytics = pytest.importorskip("ultralytics")

from PIL import Image  # noqa: E402
from ultralytics.engine.results import Results  # noqa: E402

HEADS = {
    "detect": ["Detect", ["nc"]],
    "segment": ["Segment", ["nc", 4, 8]],
    "pose": ["Pose", ["nc", [2, 3]]],
    "obb": ["OBB", ["nc", 1]],
}
OPTIONS = {
    "detect": {},
    "segment": {"iou_type": "segm"},
    "pose": {"iou_type": "keypoints", "sigmas": [0.1, 0.1]},
    "obb": {"iou_type": "obb"},
}
PLAIN_TRUTH = only(TARGETS, "boxes", "labels", "image_id")


def results(item, path="image0.jpg", names=NAMES, tracked=False):
    ids = [np.arange(len(item["scores"]))] * tracked
    rows = np.column_stack([item["boxes"], *ids, item["scores"], item["labels"]])
    return Results(np.zeros((SIDE, SIDE, 3)), path, dict(enumerate(names)), torch.tensor(rows))


def named_results(**options):
    return [
        results(item, f"/data/photo{item['image_id']}.jpg", **options)
        for item in with_ids(PREDICTIONS, TARGETS)
    ]


def write_data_set(folder, task):
    """A random model, six pictures of two shapes, and as their labels every third of its detections."""
    torch.manual_seed(0)
    layers = [[-1, 1, "Conv", [8, 3, 2]]] * 3
    (folder / "tiny.yaml").write_text(
        yaml.dump({"nc": 2, "kpt_shape": [2, 3], "backbone": layers, "head": [[[2], 1, *HEADS[task]]]})
    )
    model = ultralytics.YOLO(folder / "tiny.yaml", task=task)
    for name, weight in model.model.named_parameters():
        if "dfl" not in name and (weight.ndim == 4 or name.endswith(".2.bias")):
            torch.nn.init.normal_(weight, std=0.25)
    with torch.no_grad():  # Small boxes
        sides = model.model.model[-1].cv2[0][-1]
        sides.weight /= 20
        sides.bias -= 0.7 * torch.arange(16.0).repeat(4)
    model.model.names = {0: "cat", 1: "dog"}
    model.model.args = {"task": task, "imgsz": 64, "max_det": 20}
    torch.save({"model": model.model, "train_args": model.model.args}, folder / "best.pt")
    (folder / "images/val").mkdir(parents=True)
    for number in range(6):
        pixels = np.random.default_rng(number).integers(0, 256, (6, 6, 3), np.uint8)
        size = (120, 70) if number % 2 else (50, 90)
        Image.fromarray(pixels).resize(size).save(folder / f"images/val/image{number}.png")
    model = ultralytics.YOLO(folder / "best.pt")
    found = model.predict(folder / "images/val", conf=0.001, max_det=20, verbose=False)
    for number, each in enumerate(found):
        each[::3].save_txt(folder / f"labels/val/image{number}.txt")
    settings = {"val": "images/val", "names": ["cat", "dog"]} | (
        {"kpt_shape": [2, 3]} if task == "pose" else {}
    )
    (folder / "data.yaml").write_text(yaml.dump(settings))
    return model, found


def by_hand(each):
    boxes = each.obb if each.obb is not None else each.boxes
    item = {"image_id": each.path, "boxes": boxes.xyxy, "scores": boxes.conf, "labels": boxes.cls}
    if each.obb is not None:
        item["corners"] = each.obb.xyxyxyxy
    if each.masks is not None:
        item["masks"] = ultralytics.utils.ops.scale_masks(each.masks.data[None], each.orig_shape)[0] > 0.5
    return item if each.keypoints is None else item | {"keypoints": each.keypoints.data}


@pytest.mark.parametrize("task", HEADS)
def test_every_task_of_a_real_model(task, tmp_path):
    _, found = write_data_set(tmp_path, task)
    truth, options = tmp_path / "data.yaml", OPTIONS[task] | {"as_is": True}
    if task == "pose":  # A random model's keypoints lie anywhere, and its visibilities are probabilities.
        truth = [by_hand(each[::3]) | {"scores": None} for each in found]
    expected = apmeter.evaluate(truth, list(map(by_hand, found)), **options)
    assert expected.metrics["AP50"] > 0.2
    for given in (found, iter(found), [[each] for each in found], [each.numpy() for each in found]):
        assert apmeter.evaluate(truth, given, **options).map == pytest.approx(expected.map, abs=1e-12)
    evaluator = apmeter.Evaluator(truth=truth, **options)
    for each in found:
        evaluator.update(each)
    assert_same(evaluator.compute(), expected)
    if task == "obb":
        assert_same(apmeter.evaluate(truth, iter(found), as_is=True), expected)
        with pytest.raises(apmeter.InputError, match="iou_type='obb'"):
            apmeter.Evaluator(truth=truth).update(found)


def test_the_recipes(tmp_path, monkeypatch):
    pytest.importorskip("supervision")
    monkeypatch.chdir(tmp_path)
    model, _ = write_data_set(tmp_path, "detect")
    result = run_recipe("Ultralytics")["result"]
    assert list(result.per_class) == ["cat", "dog"]
    assert result.image_count == 6
    assert result.map > 0.2
    assert run_recipe("supervision", model=model)["result"].map == pytest.approx(result.map, abs=0.02)


@pytest.mark.parametrize("tracked", [False, True])
def test_paths_and_names_pair_with_a_file_that_numbers_both_otherwise(tracked):
    truth = coco_truth(TARGETS, names=True)
    expected = apmeter.evaluate(truth, with_ids(PREDICTIONS, TARGETS))
    for record in truth["annotations"]:
        record["category_id"] = 50 - record["category_id"]
    for category in truth["categories"]:
        category["id"] = 50 - category["id"]
    result = apmeter.evaluate(truth, named_results(tracked=tracked), box_format="xywh")
    assert result.map == pytest.approx(expected.map, abs=1e-12)
    evaluator = apmeter.Evaluator(truth=truth)
    for each in named_results(tracked=tracked):
        evaluator.update([each])
    assert_same(evaluator.compute(), result)


@pytest.mark.parametrize("path", ["image0.jpg", "/data/clip.mp4", "/data/clip.gif", "0"])
def test_frames_and_arrays_pair_by_position(path):
    result = through_every_door(PLAIN_TRUTH, [results(item, path) for item in PREDICTIONS])
    assert_scores_as(result, PLAIN_TRUTH, PREDICTIONS)


def test_a_targets_id_goes_before_the_path_unless_they_disagree():
    evaluator, found = apmeter.Evaluator(), named_results()
    evaluator.update(found, PLAIN_TRUTH)
    assert_scores_as(evaluator.compute(), PLAIN_TRUTH, PREDICTIONS)
    named = [item | {"image_id": f"photo{item['image_id']}.jpg"} for item in PLAIN_TRUTH]
    apmeter.Evaluator().update(found, named)
    with pytest.raises(apmeter.InputError, match="same order"):
        apmeter.Evaluator().update(found, named[::-1])


def test_class_offset_shifts_the_numbers_behind_the_names():
    shifted = [item | {"labels": item["labels"] + 1} for item in PLAIN_TRUTH]
    result = through_every_door(shifted, list(map(results, PREDICTIONS)), class_offset=1)
    assert_scores_as(result, PLAIN_TRUTH, PREDICTIONS)


def test_labels_without_pictures_take_the_sizes_of_the_results(tmp_path):
    for item in PLAIN_TRUTH:
        low, high = item["boxes"][:, :2] / SIDE, item["boxes"][:, 2:] / SIDE
        rows = np.column_stack([item["labels"], (low + high) / 2, high - low])
        np.savetxt(tmp_path / f"photo{item['image_id']}.txt", rows, "%.17g")
    sizes = {f"photo{item['image_id']}": (SIDE, SIDE) for item in TARGETS}
    plain = [item | {"image_id": name} for item, name in zip(PREDICTIONS, sizes, strict=True)]
    expected = apmeter.evaluate(tmp_path, plain, image_sizes=sizes)
    with pytest.raises(apmeter.InputError, match="nothing says which"):
        apmeter.Evaluator(truth=tmp_path).update(named_results())
    evaluator = apmeter.Evaluator(truth=tmp_path, classes=NAMES)
    evaluator.update(named_results())
    for result in (apmeter.evaluate(tmp_path, named_results(), classes=NAMES), evaluator.compute()):
        np.testing.assert_equal(result.metrics, expected.metrics)


def test_a_stream_lets_its_pictures_go():
    pictures = []

    def stream():
        for item in PREDICTIONS:
            assert sum(picture() is not None for picture in pictures) <= 1
            each = results(item)
            pictures.append(weakref.ref(each.orig_img))
            yield each

    assert_scores_as(apmeter.evaluate(PLAIN_TRUTH, stream()), PLAIN_TRUTH, PREDICTIONS)


def test_a_classifiers_results_are_refused():
    each = Results(np.zeros((4, 4, 3)), "a.jpg", {0: "cat"}, probs=torch.ones(1))
    with pytest.raises(apmeter.InputError, match="have no boxes"):
        apmeter.evaluate(PLAIN_TRUTH[:1], each)
