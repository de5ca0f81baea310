"""Two real processes in a gloo group, on the loopback interface. The file is also their script."""

import os
import pickle
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from stream_cases import assert_same, codes, make_images

import apmeter

RANKS = 2
PREDICTIONS, TARGETS = make_images(count=25)  # an odd number, so that the sampler pads


def fed(accumulator, images):
    for start in range(0, len(images), 4):
        batch = images[start : start + 4]
        accumulator.update([PREDICTIONS[i] for i in batch], [TARGETS[i] for i in batch])
    return accumulator


def run_rank(rank, folder):
    from torch import distributed
    from torch.utils.data import DistributedSampler

    from apmeter.integrations.torchmetrics import MeanAveragePrecision

    store = distributed.FileStore(str(folder / "store"), RANKS)
    distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=RANKS, timeout=timedelta(seconds=120)
    )
    shares = {
        "padded": list(DistributedSampler(TARGETS, seed=1)),
        "empty rank": list(range(len(TARGETS))) * rank,
    }
    found = {}
    for name, images in shares.items():
        for rules in ("coco", "voc07"):
            found[name, rules] = fed(apmeter.Evaluator(rules), images).gather().compute()
        found[name, "shapes"] = fed(apmeter.Evaluator(keep_shapes=True), images).gather().compute()
        metric = fed(MeanAveragePrecision(iou_type=("bbox", "segm"), class_metrics=True), images[:8])
        metric.compute()  # Its exchange must leave no trace in the next one.
        metric.update([], [])
        found[name, "metric"] = {
            key: value.tolist() for key, value in fed(metric, images[8:]).compute().items()
        }
    try:
        apmeter.Evaluator(iou=0.5 + rank / 4).gather()
    except apmeter.InputError as error:
        found["different rules"] = error.code
    distributed.destroy_process_group()
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(found))


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    pytest.importorskip("torchmetrics")
    folder = tmp_path_factory.mktemp("gloo")
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    processes = [
        subprocess.Popen([sys.executable, __file__, str(rank), folder], env=environment)
        for rank in range(RANKS)
    ]
    try:
        assert [process.wait(timeout=240) for process in processes] == [0] * RANKS
    finally:
        for process in processes:
            process.kill()
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(RANKS)]


@pytest.mark.parametrize("rules", ["coco", "voc07"])
@pytest.mark.parametrize("share", ["padded", "empty rank"])
def test_every_rank_gets_the_result_of_evaluate(ranks, share, rules):
    for found in ranks:
        assert_same(found[share, rules], apmeter.evaluate(TARGETS, PREDICTIONS, rules))
        assert ("repeated-images" in codes(found[share, rules])) == (share == "padded")


@pytest.mark.parametrize("share", ["padded", "empty rank"])
def test_the_metric_gathers_by_itself(ranks, share):
    from apmeter.integrations.torchmetrics import MeanAveragePrecision

    metric = fed(MeanAveragePrecision(iou_type=("bbox", "segm"), class_metrics=True), range(len(TARGETS)))
    expected = {key: value.tolist() for key, value in metric.compute().items()}
    assert [found[share, "metric"] for found in ranks] == [expected] * RANKS


@pytest.mark.parametrize("share", ["padded", "empty rank"])
def test_kept_shapes_are_gathered(ranks, share):
    expected = apmeter.evaluate(TARGETS, PREDICTIONS).confusion().to_dict()["matrix"]
    assert [found[share, "shapes"].confusion().to_dict()["matrix"] for found in ranks] == [expected] * RANKS


def test_different_rules_raise_on_every_rank_and_none_hangs(ranks):
    assert [found["different rules"] for found in ranks] == ["different-rules"] * RANKS


if __name__ == "__main__":
    run_rank(int(sys.argv[1]), Path(sys.argv[2]))
