"""Real packages give the same numbers on the layer as on the libraries that it stands in for."""

import copy
import importlib.util
import json
import os
import socket
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
from cocoapi_cases import IOU_TYPES, OURS, REFERENCE, by_steps, case, evaluator, finish, saved

import apmeter
from apmeter.pycocotools import faster

pytestmark = pytest.mark.filterwarnings("ignore:apmeter")


def plain_and_patched(package, calls):
    """`calls(module)`, with the package imported afresh each time so that it binds anew."""
    if not importlib.util.find_spec(package):
        pytest.skip(f"{package} is not installed")

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]

    def fresh():
        forget()
        try:
            return calls(import_module(package))
        finally:
            forget()

    expected = fresh()
    with apmeter.patch_pycocotools():
        return expected, fresh()


def federated_case(iou_type):
    truth, results = case(iou_type)
    for category, frequency in zip(truth["categories"], "rcff", strict=True):
        category["frequency"] = frequency
    for image in truth["images"]:
        image.update(neg_category_ids=[image["id"] % 3 + 1], not_exhaustive_category_ids=[image["id"] % 4])
    for record in results[::4]:
        record["category_id"] = record["category_id"] % 3 + 1
    return truth, results


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_lvis(iou_type, tmp_path, monkeypatch):
    monkeypatch.setattr(np, "float", float, raising=False)  # lvis predates NumPy 1.24
    truth, results = federated_case(iou_type)
    paths = saved(tmp_path, truth=truth, results=results)

    def calls(lvis):
        evaluation = lvis.LVISEval(*paths, iou_type)
        evaluation.run()
        return lvis.eval.mask_utils, evaluation.results

    expected, patched = plain_and_patched("lvis", calls)
    assert (expected[0], patched[0]) == (REFERENCE.mask, OURS.mask)
    assert patched[1] == expected[1]
    assert 0 < expected[1]["AP"] < 1


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_tidecv(iou_type, tmp_path):
    truth, results = case(iou_type)
    for image in truth["images"]:
        image["file_name"] = f"{image['id']}.jpg"
    paths = saved(tmp_path, truth=truth, results=results)

    def calls(tidecv):
        tide = tidecv.TIDE()
        mode = tide.BOX if iou_type == "bbox" else tide.MASK
        run = tide.evaluate(tidecv.datasets.COCO(paths[0]), tidecv.datasets.COCOResult(paths[1]), mode=mode)
        return tidecv.quantify.mask_utils, run.ap, tide.get_all_errors()

    expected, patched = plain_and_patched("tidecv", calls)
    assert (expected[0], patched[0]) == (REFERENCE.mask, OURS.mask)
    assert patched[1:] == expected[1:]
    assert 0 < expected[1] < 100


def tensors(records, image_ids):
    """Per-image dicts, as a model gives them."""
    import torch

    coco = REFERENCE.COCO()
    coco.imgs = {key: {"height": 480, "width": 640} for key in image_ids}
    for key in image_ids:
        found = [record for record in records if record["image_id"] == key]
        boxes = torch.tensor([record["bbox"] for record in found]).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        yield {
            "boxes": boxes,
            "labels": torch.tensor([record["category_id"] for record in found], dtype=torch.int64),
            "scores": torch.tensor([record.get("score", 1.0) for record in found]),
            "iscrowd": torch.tensor([record.get("iscrowd", 0) for record in found], dtype=torch.int64),
            "masks": torch.tensor(np.array([coco.annToMask(one) for one in found], bool)).reshape(
                -1, 480, 640
            ),
            "keypoints": torch.tensor([record["keypoints"] for record in found]).reshape(-1, 17, 3),
        }


def results_of_every_kind():
    return [box | mask | pose for box, mask, pose in zip(*(case(kind)[1] for kind in IOU_TYPES), strict=True)]


@pytest.mark.parametrize(
    "options",
    [
        {"iou_type": ("bbox", "segm"), "class_metrics": True, "extended_summary": True},
        {"average": "micro", "iou_thresholds": [0.3, 0.5]},
        {"backend": "faster_coco_eval", "max_detection_thresholds": [1, 3, 300]},
    ],
)
def test_torchmetrics(options, monkeypatch):
    torch = pytest.importorskip("torch")
    pytest.importorskip("torchmetrics")
    pytest.importorskip(options.get("backend", "pycocotools"))
    pytest.importorskip("torchvision")
    from torchmetrics.detection import MeanAveragePrecision

    batch = [
        list(tensors(records, range(1, 9))) for records in (results_of_every_kind(), case()[0]["annotations"])
    ]

    def compute():
        metric = MeanAveragePrecision(**options)
        metric.update(*batch)
        return metric._coco_backend.coco, metric.compute()

    _, expected = compute()
    with apmeter.patch_pycocotools():
        used, patched = compute()
    assert used is OURS.COCO
    torch.testing.assert_close(patched, expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("iou_type", "keywords", "caps"),
    [
        *((iou_type, {}, None) for iou_type in IOU_TYPES),
        ("bbox", {}, [2, 300]),
        ("bbox", {"ranges": {"tiny": [0, 3000], "rest": [3000, 1e10]}}, None),
        ("keypoints", {"kpt_oks_sigmas": [0.1] * 17}, [3]),
        ("bbox", {"lvis_style": True}, None),
        ("segm", {"lvis_style": True}, None),
        ("boundary", {"lvis_style": True}, None),
        ("bbox", {"lvis_style": True}, [300]),
    ],
)
def test_faster_coco_eval(iou_type, keywords, caps):
    real = pytest.importorskip("faster_coco_eval")
    truth, results = federated_case("segm" if iou_type == "boundary" else iou_type)
    stepwise = type("Stepwise", (by_steps(OURS), faster.COCOeval_faster), {})
    outcomes = []
    for library, kind in ((real, real.COCOeval_faster), (faster, faster.COCOeval_faster), (faster, stepwise)):
        coco, lines = library.COCO(copy.deepcopy(truth)), []
        found = coco.loadRes(copy.deepcopy(results))
        evaluation = kind(coco, found, iouType=iou_type, print_function=lines.append, **keywords)
        evaluation.params.maxDets = caps or evaluation.params.maxDets
        evaluation.run()
        outcomes.append((evaluation, [line for line in lines if "Average" in line]))
    (expected, printed), *ours = outcomes
    for evaluation, lines in ours:
        assert lines == printed
        assert evaluation.stats_as_dict == pytest.approx(expected.stats_as_dict, abs=1e-12)
        assert list(evaluation.stats_as_dict) == list(expected.stats_as_dict)
        np.testing.assert_allclose(evaluation.stats, expected.stats, atol=1e-12)
        np.testing.assert_allclose(evaluation.all_stats, expected.all_stats, atol=1e-12)


RT_DETR = """
import json, sys, torch
from faster_coco_eval import COCO
from faster_coco_eval.utils.pytorch import FasterCocoEvaluator

torch.distributed.init_process_group("gloo")
rank, outputs = torch.distributed.get_rank(), torch.load("outputs.pt")
evaluator = FasterCocoEvaluator(COCO("truth.json"), ["bbox", "segm", "keypoints"])
for batch in [[[1, 3], [5, 7], [9]], [[2, 4], [6, 8], [1]]][rank]:
    evaluator.update({key: outputs[key - 1] for key in batch})
evaluator.synchronize_between_processes()
evaluator.accumulate()
evaluator.summarize()
with open(f"rank{rank}.json", "w") as file:
    json.dump([COCO.__module__, *(one.stats.tolist() for one in evaluator.coco_eval.values())], file)
torch.distributed.destroy_process_group()
"""


def test_rt_detr_v2_merges_two_ranks_under_torchrun(tmp_path):
    torch = pytest.importorskip("torch")
    saved(tmp_path, truth=case()[0])
    outputs = list(tensors(results_of_every_kind(), range(1, 10)))
    torch.save([{**output, "masks": output["masks"][:, None]} for output in outputs], tmp_path / "outputs.pt")
    (tmp_path / "validate.py").write_text(RT_DETR)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    subprocess.run(
        [sys.executable, "-m", "apmeter", "run", *torchrun.split(), "validate.py"],
        cwd=tmp_path,
        env={**os.environ, "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]},
        check=True,
        timeout=300,
    )
    for rank in (0, 1):
        module, *stats = json.loads((tmp_path / f"rank{rank}.json").read_text())
        assert module == OURS.COCO.__module__
        for iou_type, figures in zip(IOU_TYPES, stats, strict=True):
            assert figures == finish(evaluator(REFERENCE, *case(iou_type), iou_type)).stats.tolist()
