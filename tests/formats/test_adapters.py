"""What needs no framework. tests/frameworks has the real objects."""

import subprocess
import sys

import numpy as np
import pytest
from framework_cases import NAMES, PREDICTIONS, TARGETS, assert_scores_as, through_every_door
from stream_cases import assert_same, coco_records, coco_truth, with_ids, write_json

import apmeter


def test_generators_of_dicts_records_and_paths(tmp_path):
    expected = apmeter.evaluate(TARGETS, PREDICTIONS)
    assert_same(apmeter.evaluate(iter(TARGETS), dict(enumerate(PREDICTIONS)).values()), expected)
    batches = [PREDICTIONS[:9], PREDICTIONS[9:]]
    assert_same(apmeter.evaluate(TARGETS, batches), expected)
    assert_same(apmeter.evaluate(TARGETS, iter(batches)), expected)
    evaluator = apmeter.Evaluator()
    evaluator.update(iter(PREDICTIONS), iter(TARGETS))
    assert_same(evaluator.compute(), expected)
    records = coco_records(with_ids(PREDICTIONS, TARGETS))
    write_json(tmp_path / "found.json", records)
    for found in (iter(records), tmp_path.glob("*.json")):
        assert apmeter.evaluate(coco_truth(TARGETS), found).map == expected.map


def test_a_spent_generator_is_refused():
    found = iter(with_ids(PREDICTIONS, TARGETS))
    apmeter.evaluate(TARGETS, found)
    with pytest.raises(apmeter.InputError, match="gave nothing"):
        apmeter.evaluate(TARGETS, found)


def test_text_labels_go_before_numbers_and_pair_loosely_in_any_batch():
    truth = [item | {"labels": np.array(NAMES)[item["labels"]], "neg_category_ids": None} for item in TARGETS]
    texts = [[NAMES[label].title() for label in item["labels"]] or [""] for item in PREDICTIONS]
    found = [
        item | {"labels": 0 * item["labels"], "text_labels": own}
        for item, own in zip(PREDICTIONS, texts, strict=True)
    ]
    assert_scores_as(through_every_door(truth, found), TARGETS, PREDICTIONS)


def test_numbers_can_be_asked_for():
    found = [item | {"text_labels": ["a photo"] * len(item["labels"])} for item in PREDICTIONS]
    assert_scores_as(through_every_door(TARGETS, found, join_classes_by="id"), TARGETS, PREDICTIONS)


def test_no_adapter_imports_a_framework():
    script = """
import importlib, sys
from apmeter.formats.arrays.adapters import ADAPTERS
for adapter in ADAPTERS:
    importlib.import_module("apmeter.formats.arrays." + adapter.convert.split(".")[0])
assert not {"pyarrow", *(adapter.package for adapter in ADAPTERS)} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
