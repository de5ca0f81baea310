"""What a release pickled opens in every later one. Never rewrite the files here."""

import copy
import gzip
import io
import json
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from stream_cases import RULES, assert_same, coco_truth, codes, make_images, with_ids

import apmeter
from apmeter import Evaluator, InputError, Result

PREDICTIONS, TARGETS = make_images()


def stored(name):
    return pickle.loads(gzip.decompress((Path(__file__).parent / f"{name}.pickle.gz").read_bytes()))


def classes_named(value):
    named = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Spy(io.BytesIO(pickle.dumps(value))).load()
    return {name for name in named if name.startswith("apmeter")}


@pytest.mark.parametrize("rules", RULES.values(), ids=RULES)
def test_a_pickle_names_only_the_public_class(rules):
    result = apmeter.evaluate(TARGETS, PREDICTIONS, **rules)
    errors = result.errors().to_dict()
    evaluator = Evaluator(truth=coco_truth(TARGETS), **rules)
    evaluator.update(with_ids(PREDICTIONS, TARGETS))
    assert classes_named(result) == {"apmeter.result.Result"}
    assert classes_named(evaluator) == {"apmeter.evaluator.Evaluator"}
    assert pickle.loads(pickle.dumps(result)).errors().to_dict() == errors
    assert_same(pickle.loads(pickle.dumps(evaluator)).compute(), evaluator.compute())


@pytest.mark.parametrize("kind", [Evaluator, Result])
def test_a_later_format_is_refused(kind):
    with pytest.raises(InputError, match="later apmeter"):
        kind.__new__(kind).__setstate__({"version": 99})


def test_format_1_evaluators_go_on():
    """The two have had the first 12 images."""
    plain, loaded, predictions, targets = stored("format-1-evaluators")
    for evaluator, arguments in (
        (plain, {"classes": [f"kind {label}" for label in range(10)]}),
        (loaded, {"protocol": "lvis", "iou_type": "segm"}),
    ):
        truth = None if evaluator is plain else coco_truth(targets)
        rest = Evaluator(truth=truth, **arguments)
        rest.update(predictions[12:], targets[12:])
        expected = apmeter.evaluate(truth or targets, with_ids(predictions, targets), **arguments)
        assert_same(copy.copy(evaluator).merge(rest).compute(), expected)
        evaluator.update(predictions[12:], targets[12:])
        assert_same(evaluator.compute(), expected)


def test_format_1_with_lists_shards_and_cached_analyses():
    saved = stored("format-1-more")
    result, evaluator = pickle.loads(saved["result"]), pickle.loads(saved["evaluator"])
    metrics, errors, notices = saved["result_figures"]
    # 0.1.0 didn't count a relabelled detection under the class whose object it would find.
    for costs, more in zip(errors["per_class"].values(), result.errors().relabelled, strict=True):
        costs["classification"]["count"] += more
    np.testing.assert_equal(
        (result.metrics, result.errors().to_dict()["per_class"], codes(result)),
        (metrics, errors["per_class"], notices),
    )
    assert result.to_dict()["notices"] and classes_named(result) == {"apmeter.result.Result"}
    evaluator.update(saved["rest"])
    assert evaluator.compute().map == saved["evaluator_map"]


def test_format_1_metric_with_its_overlaps():
    pytest.importorskip("torchmetrics")
    saved = stored("format-1-more")
    metric = pickle.loads(saved["metric"])
    assert classes_named(metric) == {
        "apmeter.evaluator.Evaluator",
        "apmeter.integrations.torchmetrics.MeanAveragePrecision",
    }
    for each in (metric, pickle.loads(pickle.dumps(metric))):
        figures = each.compute()
        overlaps = sum(float(table.sum()) for table in figures["ious"].values() if len(table))
        assert (float(figures["map"]), overlaps) == saved["metric_figures"]


def test_every_released_pickle(reference_data):
    folder = reference_data("stored-format-1")
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if name == "torchmetrics" and not find_spec(name):
            continue
        opened = pickle.loads((folder / f"{name}.pickle").read_bytes())
        for each in (opened, pickle.loads(pickle.dumps(opened))):
            result = each if isinstance(each, Result) else each.compute()
            assert float(result["map"] if name == "torchmetrics" else result.map) == expected["map"]
            if "localisation_cost" in expected:
                assert each.errors().overall["localisation"].cost == expected["localisation_cost"]


def test_format_1_opens_before_anything_is_imported():
    script = "import pickle, sys; print(pickle.loads(sys.stdin.buffer.read()).map)"
    saved = stored("format-1-more")
    done = subprocess.run(
        [sys.executable, "-c", script], input=saved["result"], capture_output=True, check=True
    )
    assert float(done.stdout) == saved["result_figures"][0]["AP"]
