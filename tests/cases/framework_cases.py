"""The scene of stream_cases for the frameworks' objects, and the recipes of docs/frameworks.md."""

import re
from pathlib import Path

import pytest
from stream_cases import assert_same, make_images

import apmeter

NAMES = [f"kind {label}" for label in range(10)]
PREDICTIONS, TARGETS = make_images()
PAGE = Path(__file__).parents[2] / "docs" / "frameworks.md"


def only(items, *keys):
    return [{key: item[key] for key in keys if key in item} for item in items]


def run_recipe(heading, **names):
    """Run the first example under a heading, and give its variables."""
    section = PAGE.read_text(encoding="utf-8").split(f"# {heading}\n")[1]
    recipe = re.search(r"```py\n(.*?)```", section, re.DOTALL)[1]
    assert len(recipe.splitlines()) < 10
    exec(recipe, names)
    return names


def through_every_door(truth, predictions, **options):
    """The result of `evaluate`, having checked that an `Evaluator` gives the same in batches of any size."""
    result = apmeter.evaluate(truth, predictions, **options)
    for size, keep_shapes in ((1, False), (7, False), (7, True)):
        evaluator = apmeter.Evaluator(keep_shapes=keep_shapes, **options)
        for start in range(0, len(truth), size):
            evaluator.update(predictions[start : start + size], truth[start : start + size])
        assert_same(evaluator.compute(), result)
    return result


def assert_scores_as(result, truth, predictions, **options):
    """As these plain dicts do."""
    expected = apmeter.evaluate(truth, predictions, **options)
    assert 0 < expected.map < 1
    assert result.metrics == pytest.approx(expected.metrics, abs=1e-12, nan_ok=True)
