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
