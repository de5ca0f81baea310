"""The protocol against Ultralytics' real val(), for its four tasks."""

from dataclasses import replace

import numpy as np
import pytest
from ultralytics_validation import SHAPES, add_labels, import_ultralytics, validate, write_data_set

import apmeter
from apmeter.data.columns import Classes, Images, Objects, Scene
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.protocols import ULTRALYTICS

RUNS = {
    "boxes": ("detect", {}),
    "oriented": ("obb", {}),
    "masks": ("segment", {}),
    "paws": ("pose", {"kpt_shape": [4, 3]}),
    "people": ("pose", {"kpt_shape": [17, 3]}),
    "two numbers": ("pose", {"kpt_shape": [17, 2]}),
    "stated sigmas": ("pose", {"kpt_shape": [3, 3], "kpt_oks_sigmas": [0.1, 0.2, 0.4]}),
}


@pytest.fixture(scope="module", autouse=True)
def offline():
    with pytest.MonkeyPatch.context() as patch:
        import_ultralytics(patch)
        yield


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    done = {}

    def validated(name):
        if name not in done:
            task, settings = RUNS[name]
            folder = tmp_path_factory.mktemp(task)
            write_data_set(folder, task, **settings)
            done[name] = folder, validate(folder, task)
        return done[name]

    return validated


def assert_agrees(result, metrics, tolerance):
    """With the validator's figures for the result's kind of shape, overall and by class."""
    theirs = getattr(metrics, {"segm": "seg", "keypoints": "pose"}.get(result.protocol.iou_type, "box"))
    assert 0.02 < theirs.map < 0.9
    columns = {"mAP50-95": theirs.ap, "mAP50": theirs.ap50, "mAP75": theirs.all_ap[:, 5]}
    columns |= {"P": theirs.p, "R": theirs.r}
    for name, values in columns.items():
        assert result.metrics[name] == pytest.approx(values.mean(), abs=tolerance), name
        ours = [each.metrics[name] for each in result.per_class.values()]
        assert ours == pytest.approx(values.tolist(), abs=tolerance), name


def codes(result):
    return {notice.code for notice in result.notices}


@pytest.mark.parametrize("name", RUNS)
def test_the_same_arrays(run, name):
    (task, settings), (_, validation) = RUNS[name], run(name)
    sigmas = [1 / 17] * 17 if name == "two numbers" else settings.get("kpt_oks_sigmas")
    rules = {"protocol": "ultralytics", "iou_type": SHAPES[task], "sigmas": sigmas}
    assert_agrees(apmeter.evaluate(*validation[1:], **rules), validation.metrics, 1e-6)
    evaluator = apmeter.Evaluator(**rules)
    for objects, found in zip(*validation[1:], strict=True):
        evaluator.update([found], [objects])
    assert_agrees(evaluator.compute(), validation.metrics, 1e-6)


@pytest.mark.parametrize("saved", ["labels", "predictions.json"])
@pytest.mark.parametrize("name", RUNS)
def test_what_it_saved(run, name, saved):
    (task, _), (folder, validation) = RUNS[name], run(name)
    for iou_type in ["bbox", SHAPES[task]] if task in ("pose", "segment") else [None]:
        arguments = folder / "data.yaml", folder / "val" / saved, "ultralytics", iou_type
        if task == "segment" and (iou_type, saved) != ("bbox", "predictions.json"):
            with pytest.raises(apmeter.InputError, match="has polygons") as refusal:
                apmeter.evaluate(*arguments)
            assert refusal.value.code == "needs-model-output"
        else:
            assert_agrees(apmeter.evaluate(*arguments), validation.metrics, 1e-3)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("oriented", {"gaussian": False}),
        ("paws", {"box_share": 0.0}),
        ("paws", {"every_pose": False}),
        ("two numbers", {"every_pose": False}),
        ("two numbers", {"even_sigmas": False}),
        ("stated sigmas", {"stated_sigmas": False}),
    ],
)
def test_each_rule_matters_and_is_explained(run, name, change):
    folder, iou_type = run(name)[0], SHAPES[RUNS[name][0]]
    sides = folder / "data.yaml", folder / "val" / "labels"
    (step,) = apmeter.reconcile(*sides, "ultralytics", replace(ULTRALYTICS, **change), iou_type).steps
    assert abs(step.change) > 2e-3 and step.old != step.new


@pytest.mark.parametrize("task", ["detect", "segment", "pose", "obb"])
def test_its_cleaning_of_labels(tmp_path, task):
    labels = write_data_set(tmp_path, task, **({"kpt_shape": [4, 3]} if task == "pose" else {}))
    add_labels(tmp_path, 1, labels[1][0], labels[1][0])
    add_labels(tmp_path, 2, [(labels[2][0][0] + 1) % 3, *labels[2][0][1:]])
    # Each of these is at or past a limit, for some task.
    for image, (place, value) in enumerate(
        [(1, 1.01), (3, 1.02), (2, -0.01), (2, -0.02), (4, -0.001), (5, 1.02)], 6
    ):
        line = list(labels[0][0])
        line[min(place, len(line) - 1)] = value
        add_labels(tmp_path, image, line)
    if task in ("segment", "obb"):
        add_labels(tmp_path, 13, [0, 0.5, 0.5, 0.2, 0.2])
    if task == "segment":  # Two halves of one square.
        add_labels(tmp_path, 14, [0, 0.4, 0.4, 0.6, 0.4, 0.6, 0.6], [0, 0.4, 0.4, 0.4, 0.6, 0.6, 0.6])
    metrics = validate(tmp_path, task).metrics
    sides = tmp_path / "data.yaml", tmp_path / "val" / "predictions.json"
    result = apmeter.evaluate(*sides, "ultralytics", "obb" if task == "obb" else "bbox")
    assert [each.truth_count for each in result.per_class.values()] == metrics.nt_per_class.tolist()
    assert codes(result) >= {"faulty-labels", "repeated-labels"}


def test_its_cap_on_a_dense_image(tmp_path):
    write_data_set(tmp_path, "detect", counts=(340, 200, 3))
    metrics, truth, predictions = validate(tmp_path, "detect")
    assert sorted(len(found["scores"]) for found in predictions) == [6, 340, 340]
    result = apmeter.evaluate(tmp_path / "data.yaml", tmp_path / "val" / "labels", "ultralytics", as_is=True)
    assert result.protocol.max_dets == (340,)
    assert_agrees(result, metrics, 1e-3)
    assert_agrees(apmeter.evaluate(truth, predictions, "ultralytics", as_is=True), metrics, 1e-6)


def test_probiou_of_any_two_quadrilaterals():
    import torch
    from ultralytics.utils.metrics import batch_probiou
    from ultralytics.utils.ops import xyxyxyxy2xywhr

    rng = np.random.default_rng(0)
    angles = np.arange(4) * np.pi / 2 + rng.uniform(0, 0.5, (60, 4)) + rng.uniform(0, 6, (60, 1))
    points = np.exp(1j * angles) * rng.uniform(15, 25, (60, 1))
    points += points.real * rng.uniform(0, 2, (60, 1)) + rng.uniform(0, 80, (60, 1)) * (1 + 0.5j)
    corners, rows = points.view(np.float64), np.zeros(60, np.int32)
    side = Objects("", Images([0]), Classes([0]), rows, rows, corners=corners)
    geometry = geometry_of(Scene(side, side), replace(ULTRALYTICS, iou_type="obb"), 1)
    one, other = np.indices((60, 60), np.int32).reshape(2, -1)
    ours = geometry.measure(one, other, np.zeros(60, bool), 0.0)
    boxes = xyxyxyxy2xywhr(torch.tensor(corners))
    agree = np.abs(ours.reshape(60, 60) - batch_probiou(boxes, boxes).numpy()) < 1e-5
    # One of them has two smallest rectangles, and rounding decides which OpenCV takes.
    is_plain = agree.mean(axis=0) > 0.5
    assert is_plain.sum() >= 59 and agree[is_plain][:, is_plain].all()
    bounds = geometry.truth.boxes
    apart = (bounds[one, :2] >= bounds[other, 2:]).any(axis=1)
    assert apart.any() and ours[apart].max() < geometry.most_apart
