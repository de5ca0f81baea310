"""The layer runs in the place of a known `COCOeval_opt`, and of no other."""

import pytest
from cocoapi_cases import OURS, assert_same, case, evaluator, finish

from apmeter.pycocotools import native_copies


class Original:
    def evaluate(self):
        self.ran = ["evaluate"]
        OURS.COCOeval.evaluate(self)

    def accumulate(self):
        self.ran += ["accumulate"]
        OURS.COCOeval.accumulate(self)


class Reworded:
    def evaluate(self):
        """Other words."""
        print("Starting")
        self.ran = ["evaluate"]  # a comment
        OURS.COCOeval.evaluate(self)

    accumulate = Original.accumulate


class Edited:
    def evaluate(self):
        self.ran = ["evaluate"]
        self.params.useCats = 1
        OURS.COCOeval.evaluate(self)

    accumulate = Original.accumulate


@pytest.fixture(autouse=True)
def known(monkeypatch):
    monkeypatch.setattr(
        native_copies, "KNOWN", {native_copies.digest([Original.evaluate, Original.accumulate])}
    )


def subclass(model):
    return type("COCOeval_opt", (OURS.COCOeval,), {name: vars(model)[name] for name in native_copies.METHODS})


@pytest.mark.parametrize(("model", "is_replaced"), [(Original, True), (Reworded, True), (Edited, False)])
def test_only_the_same_statements_are_replaced(model, is_replaced):
    evaluation = finish(evaluator(OURS, *case(), kind=subclass(model)))
    assert hasattr(evaluation, "ran") != is_replaced
    assert_same(evaluation, finish(evaluator(OURS, *case())))


def test_both_methods_stay_when_one_is_overridden():
    class Extended(subclass(Original)):
        def accumulate(self):
            super().accumulate()

    assert finish(evaluator(OURS, *case(), kind=Extended)).ran == ["evaluate", "accumulate"]


def test_a_class_without_source_is_left_alone():
    names = {}
    exec("def evaluate(self): pass", names)
    kind = type("Typed", (OURS.COCOeval,), dict.fromkeys(native_copies.METHODS, names["evaluate"]))
    assert kind.evaluate is names["evaluate"]
