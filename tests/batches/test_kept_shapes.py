import pickle

import numpy as np
import pytest
from stream_cases import RULES, assert_same, coco_truth, make_images, with_ids

import apmeter
from apmeter import Evaluator, InputError

PREDICTIONS, TARGETS = make_images()
ABOUT_THE_INPUT = dict.fromkeys(("notices", "sources"))


def assert_same_analyses(result, expected):
    assert_same(result, expected)
    for name in ("confusion", "errors", "worst_images", "thresholds"):
        ours, theirs = (getattr(each, name)().to_dict() | ABOUT_THE_INPUT for each in (result, expected))
        np.testing.assert_equal(ours, theirs)


@pytest.mark.parametrize("is_loaded", [False, True])
@pytest.mark.parametrize("rules", RULES)
def test_every_analysis_survives_repeats_merging_and_pickling(rules, is_loaded):
    found, truth = with_ids(PREDICTIONS, TARGETS), coco_truth(TARGETS, names=True) if is_loaded else None
    ours, theirs = (Evaluator(truth=truth, keep_shapes=True, **RULES[rules]) for _ in range(2))
    seen = 20 if is_loaded else 24
    for evaluator, starts in ((ours, (8, 0)), (theirs, range(4, seen, 4))):
        for start in starts:
            evaluator.update(found[start : start + 4], TARGETS[start : start + 4])
    merged = pickle.loads(pickle.dumps(ours.merge(theirs).gather()))
    assert_same_analyses(merged.compute(), apmeter.evaluate(truth or TARGETS, found[:seen], **RULES[rules]))


def test_images_without_ids():
    targets = [{key: value for key, value in item.items() if key != "image_id"} for item in TARGETS]
    ours, theirs, small = Evaluator(keep_shapes=True), Evaluator(keep_shapes=True), Evaluator()
    ours.update(PREDICTIONS[:9], targets[:9])
    theirs.update(PREDICTIONS[9:], targets[9:])
    small.update(PREDICTIONS, targets)
    result = ours.merge(theirs).compute()
    assert_same_analyses(result, apmeter.evaluate(targets, PREDICTIONS))
    assert ours.nbytes > small.nbytes
    with pytest.raises(InputError, match="differ in: keep_shapes"):
        ours.merge(small)
    ours.reset()
    assert ours.nbytes == ours.compute().image_count == 0


def test_flat_adds_what_is_asked_for():
    result = apmeter.evaluate(TARGETS, PREDICTIONS)
    for options, score in (({"f1": True}, None), ({"score": 0.5}, 0.5)):
        figures, point = result.flat("val/", **options), result.thresholds(score=score).overall
        added = [figures[f"val/{name}"] for name in ("precision", "recall", "F1", "threshold")]
        assert added == [point.precision, point.recall, point.f1, point.threshold]
    added = result.flat(per_class=["AP", "AP50"]).items() - result.flat().items()
    assert added == {
        (f"{figure}/{name}", each.metrics[figure])
        for name, each in result.per_class.items()
        for figure in ("AP", "AP50")
        if each.truth_count
    }
    with pytest.raises(InputError, match="Choose from 'AP', 'AP50'"):
        result.flat(per_class="AP51")
