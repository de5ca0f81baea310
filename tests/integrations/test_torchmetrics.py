import inspect
import pickle

import numpy as np
import pytest
from stream_cases import make_images

import apmeter

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")
pytest.importorskip("torchvision")

from torchmetrics.detection import MeanAveragePrecision as Original  # noqa: E402

from apmeter.integrations.torchmetrics import MeanAveragePrecision  # noqa: E402

# torchmetrics' defaults are these, rounded to float32.
EXACT = {
    "iou_thresholds": np.linspace(0.5, 0.95, 10).tolist(),
    "rec_thresholds": np.linspace(0, 1, 101).tolist(),
}


def tensors(seed=0, scale=1, without=("image_id",)):
    predictions, targets = make_images(seed, 16, scale)
    for number, (found, target) in enumerate(zip(predictions, targets, strict=True)):
        found["scores"] += np.random.default_rng(number).random(len(found["scores"])) / 10
        target["area"][:1] = 0
    return (
        [{key: torch.tensor(value) for key, value in item.items() if key not in without} for item in side]
        for side in (predictions, targets)
    )


def fed(metric, predictions, targets):
    for start in range(0, len(targets), 5):
        metric.update(predictions[start : start + 5], targets[start : start + 5])
    return metric


def assert_close(figures, expected):
    assert list(figures) == list(expected)
    for key, value in expected.items():
        torch.testing.assert_close(figures[key], value, msg=lambda text, key=key: f"{key}: {text}")


def test_it_takes_the_same_arguments():
    def arguments(function):
        return [(each.name, each.default) for each in inspect.signature(function).parameters.values()]

    for name in ("__init__", "update"):
        assert arguments(getattr(MeanAveragePrecision, name)) == arguments(getattr(Original, name))


@pytest.mark.parametrize(
    "without", [("image_id",), ("image_id", "area", "iscrowd")], ids=["stated", "measured"]
)
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"class_metrics": True, "extended_summary": True},
        {"box_format": "cxcywh"},
        {"average": "micro", "class_metrics": True, "extended_summary": True},
        {
            "iou_thresholds": [0.75, 0.3],
            "rec_thresholds": [0.0, 0.5, 1.0],
            "max_detection_thresholds": [1, 2, 100],
        },
        {"iou_type": ("bbox", "segm"), "class_metrics": True, "extended_summary": True},
    ],
    ids=str,
)
def test_it_gives_torchmetrics_own_figures(arguments, without):
    predictions, targets = tensors(scale=1 if "iou_type" in arguments else 3, without=without)
    ours, theirs = (kind(**EXACT | arguments) for kind in (MeanAveragePrecision, Original))
    assert_close(*(fed(metric, predictions, targets).compute() for metric in (ours, theirs)))


def test_by_default_it_equals_evaluate():
    predictions, targets = make_images()
    for iou_type in ("bbox", "segm"):
        metric = fed(MeanAveragePrecision(iou_type=iou_type), predictions, targets)
        expected = apmeter.evaluate(targets, predictions, iou_type=iou_type)
        assert metric.results()[iou_type].map == expected.map
        assert metric.compute()["map"] == np.float32(expected.map)


@pytest.mark.filterwarnings("ignore:The ``compute`` method")
def test_nothing_at_all():
    figures, expected = MeanAveragePrecision().compute(), Original().compute()
    assert_close({key: figures[key] for key in expected}, expected)


def test_forward_gives_the_batchs_figures_and_keeps_the_batch():
    predictions, targets = tensors()
    ours, theirs = MeanAveragePrecision(**EXACT), Original(**EXACT)
    for batch in (slice(0, 8), slice(8, 16)):
        assert_close(ours(predictions[batch], targets[batch]), theirs(predictions[batch], targets[batch]))
    assert_close(ours.compute(), theirs.compute())


def test_reset_clone_pickle_merge_and_collections():
    predictions, targets = tensors()
    expected = fed(MeanAveragePrecision(), predictions, targets).compute()
    metric = fed(MeanAveragePrecision(), *tensors(seed=1))
    metric.reset()
    fed(metric, predictions[:5], targets[:5])
    for other in (metric.clone(), pickle.loads(pickle.dumps(metric)).half()):
        assert_close(fed(other, predictions[5:], targets[5:]).compute(), expected)
    metric.compute()
    metric.merge_state(fed(MeanAveragePrecision(), predictions[5:], targets[5:]))
    assert_close(metric.compute(), expected)

    both = {"usual": MeanAveragePrecision(), "loose": MeanAveragePrecision(iou_thresholds=[0.1])}
    figures = fed(torchmetrics.MetricCollection(both), predictions, targets).compute()
    assert figures["loose_map"] > figures["usual_map"] == expected["map"]


def test_bad_boxes_leave_the_masks_uncounted():
    predictions, targets = tensors()
    metric = MeanAveragePrecision(iou_type=("bbox", "segm"))
    with pytest.raises(apmeter.InputError):
        metric.update([{**item, "boxes": item["boxes"] * torch.nan} for item in predictions], targets)
    assert metric.results()["segm"].image_count == 0


def test_what_limits_the_figure_is_a_warning():
    predictions, targets = tensors()
    metric = fed(
        MeanAveragePrecision(), [{**item, "boxes": item["boxes"].bfloat16()} for item in predictions], targets
    )
    with pytest.warns(UserWarning, match="bfloat16"):
        metric.compute()


@pytest.mark.parametrize(
    "arguments",
    [
        {"box_format": "yxyx"},
        {"iou_type": "obb"},
        {"average": "x"},
        {"max_detection_thresholds": [1, 2]},
        {"iou_thresholds": [50]},
    ],
)
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match=r"must|takes"):
        MeanAveragePrecision(**arguments)


@pytest.mark.parametrize(
    "extra",
    [
        lambda number, labels: {
            name: torch.ones_like(labels) for name in ("difficult", "ignore", "is_crowd")
        },
        lambda number, labels: {"image_id": torch.full_like(labels, number)},
        lambda number, labels: {"image_id": torch.tensor([number % 5])},
        lambda number, labels: {"image_id": 0, "neg_category_ids": None},
        lambda number, labels: {"image_id": number} if number % 2 else {},
    ],
    ids=["flags", "per-box ids", "batch-local ids", "one id", "some ids"],
)
@pytest.mark.parametrize("iou_type", ["bbox", ("bbox", "segm")])
def test_it_ignores_what_torchmetrics_ignores(extra, iou_type):
    predictions, targets = tensors()
    targets = [item | extra(number, item["labels"]) for number, item in enumerate(targets)]
    predictions = [item | {"image_id": 5, "text_labels": ["a"]} for item in predictions]
    ours, theirs = (kind(iou_type=iou_type, **EXACT) for kind in (MeanAveragePrecision, Original))
    assert_close(*(fed(metric, predictions, targets).compute() for metric in (ours, theirs)))


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_a_repeated_image_counts_once_under_its_id(iou_type):
    predictions, targets = tensors(without=("boxes",) * (iou_type == "segm"))
    expected = fed(
        MeanAveragePrecision(iou_type=iou_type, extended_summary=True), predictions, targets
    ).compute()
    metric = MeanAveragePrecision(iou_type=iou_type, extended_summary=True)
    assert_close(fed(metric, (predictions * 2)[20::-1], (targets * 2)[20::-1]).compute(), expected)
    assert {image for image, _ in expected["ious"]} == {int(item["image_id"]) for item in targets}
    assert metric.results()[iou_type].image_count == len(targets)


@pytest.mark.parametrize("caps", [[100, 100, 100], [1, 100, 100], [2, 2, 100]], ids=str)
def test_repeated_caps(caps):
    arguments = EXACT | {"max_detection_thresholds": caps, "extended_summary": True, "class_metrics": True}
    assert_close(*(fed(kind(**arguments), *tensors()).compute() for kind in (MeanAveragePrecision, Original)))


@pytest.mark.parametrize(
    "change",
    [
        lambda metric: setattr(metric, "iou_thresholds", [0.3]),
        lambda metric: setattr(metric, "box_format", "xywh"),
        lambda metric: setattr(metric, "average", "micro"),
        lambda metric: setattr(metric, "extended_summary", True),
        lambda metric: setattr(metric, "iou_type", ("bbox", "segm")),
        lambda metric: metric.max_detection_thresholds.__setitem__(1, 2),
    ],
)
def test_attributes_set_after_construction(change):
    ours, theirs, late = (kind(**EXACT) for kind in (MeanAveragePrecision, Original, MeanAveragePrecision))
    for metric in (ours, theirs):
        change(metric)
        fed(metric, *tensors()).class_metrics = True
    assert_close(ours.compute(), theirs.compute())
    change(fed(late, *tensors()))
    with pytest.raises(apmeter.InputError, match="changed after update"):
        late.compute()
    late.reset()
    late.class_metrics = True
    assert_close(fed(late, *tensors()).compute(), ours.compute())


def test_a_false_mask_on_an_image_without_truth_counts_though_torchmetrics_skips_it():
    mask, label = torch.ones((1, 8, 8), dtype=torch.bool), torch.tensor([1])
    predictions = [{"masks": mask, "labels": label, "scores": torch.tensor([score])} for score in (0.5, 0.9)]
    targets = [{"masks": mask, "labels": label}, {"masks": mask[:0], "labels": label[:0]}]
    ours, theirs = (
        fed(kind(iou_type="segm"), predictions, targets) for kind in (MeanAveragePrecision, Original)
    )
    assert (ours.compute()["map"], theirs.compute()["map"]) == (0.5, 1.0)
