"""A real cluster of worker processes, on the loopback interface."""

import json
import os
import time

import door_cases
import numpy as np
import pytest
from stream_cases import (
    RULES,
    assert_same,
    coco_records,
    coco_truth,
    make_images,
    with_ids,
    write_json,
    write_shards,
)

import apmeter
from apmeter.cli.main import main

distributed = pytest.importorskip("distributed")

from apmeter.shards import tasks  # noqa: E402
from apmeter.shards.dask_runner import DaskRunner  # noqa: E402

PREDICTIONS, TARGETS = make_images(count=60)
TRUTH = coco_truth(TARGETS, names=True)
IN_ORDER = coco_records(with_ids(PREDICTIONS, TARGETS))
RECORDS = [IN_ORDER[row] for row in np.random.default_rng(0).permutation(len(IN_ORDER))]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("shards") / "p", RECORDS, 4)


@pytest.mark.parametrize("rules", ["coco", "coco-agnostic", "voc07", "lvis", "masks", "keypoints", "dota"])
def test_equals_evaluate(client, shards, rules):
    result = apmeter.evaluate(TRUTH, shards, client=client, **RULES[rules])
    assert_same(result, apmeter.evaluate(TRUTH, RECORDS, **RULES[rules]))


@pytest.mark.parametrize("rules", ["coco-agnostic", "voc12"])
def test_large_classes_are_split(client, shards, rules, monkeypatch):
    monkeypatch.setattr("apmeter.shards.plan.GROUP_ROWS", len(RECORDS) // 5)
    result = apmeter.evaluate(TRUTH, shards, client=client, **RULES[rules])
    assert_same(result, apmeter.evaluate(TRUTH, RECORDS, **RULES[rules]))


def test_arrays_in_memory(client):
    assert_same(apmeter.evaluate(TARGETS, PREDICTIONS, client=client), apmeter.evaluate(TARGETS, PREDICTIONS))


@pytest.fixture(autouse=True)
def in_partitions(monkeypatch):
    monkeypatch.setattr("apmeter.shards.driver.MOST_BYTES_AT_ONCE", -1)


def test_a_small_job_is_one_task_and_keeps_its_analyses(client, shards, monkeypatch):
    monkeypatch.undo()
    result = apmeter.evaluate(TRUTH, shards, client=client)
    assert result.errors().overall == apmeter.evaluate(TRUTH, RECORDS).errors().overall


def test_no_rows_reach_the_driver(client, tmp_path, monkeypatch):
    fetched = []
    monkeypatch.setattr(
        DaskRunner, "fetch", lambda self, handle: fetched.append(handle.result()) or fetched[-1]
    )
    monkeypatch.chdir(tmp_path)  # The workers stay where they are.
    for number in range(2):
        write_json(tmp_path / f"truth-{number}.json", coco_truth(TARGETS[number::2], names=True))
    write_shards(tmp_path / "p", RECORDS, 3, "parquet")
    assert_same(apmeter.evaluate("truth-*.json", "p", client=client), apmeter.evaluate(TRUTH, RECORDS))
    assert {type(value).__name__ for value in fetched} == {"ShardLists", "list", "ClassScores"}
    assert all(len(value.empty) == 0 for value in fetched if hasattr(value, "empty"))


def test_a_workers_error_arrives_whole_and_the_cluster_is_left_empty(client, tmp_path):
    folder = write_shards(tmp_path / "p", [*RECORDS, {**RECORDS[0], "score": None}], 3)
    with pytest.raises(apmeter.InputError, match=r"part-2\.jsonl, record") as caught:
        apmeter.evaluate(TRUTH, folder, client=client)
    assert caught.value.code == "not-finite"
    deadline = time.monotonic() + 60
    while client.who_has() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not client.who_has()


def test_command_line(client, shards, tmp_path, capsys):
    truth = write_json(tmp_path / "truth.json", TRUTH)
    assert (
        main(["eval", str(truth), str(shards), "--scheduler", client.scheduler.address, "--json", "-"]) == 0
    )
    assert json.loads(capsys.readouterr().out)["map"] == apmeter.evaluate(TRUTH, RECORDS).map


@pytest.mark.parametrize(
    "step", [tasks.match_partition, tasks.integrate_classes], ids=lambda step: step.__name__
)
def test_a_worker_is_killed_midway(client, shards, monkeypatch, step):
    client.wait_for_workers(2)
    run, killed = DaskRunner.run, []

    def kill_the_holder_of_an_input(self, task, inputs, outputs):
        if task.func is step and not killed:
            client.gather(inputs)
            holder = client.who_has(inputs[:1])[inputs[0].key][0]
            (nanny,) = (each for each in client.cluster.workers.values() if each.worker_address == holder)
            killed.append(nanny.pid)
            os.kill(nanny.pid, 9)
        return run(self, task, inputs, outputs)

    monkeypatch.setattr(DaskRunner, "run", kill_the_holder_of_an_input)
    assert_same(
        apmeter.evaluate(TRUTH, shards, "voc12", client=client), apmeter.evaluate(TRUTH, RECORDS, "voc12")
    )
    assert killed and killed[0] not in client.run(os.getpid).values()


@pytest.mark.parametrize("seed", range(12))
def test_awkward_scenes_give_what_one_file_gives(client, seed, tmp_path):
    truth, predictions, options = door_cases.make_case(seed)
    truth, file, shards = door_cases.saved(tmp_path, truth, predictions)
    expected = door_cases.outcome(lambda: apmeter.evaluate(truth, file, **options))
    assert door_cases.outcome(lambda: apmeter.evaluate(truth, shards, client=client, **options)) == expected
