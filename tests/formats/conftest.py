import contextlib
import io

import format_cases as cases
import pytest


@pytest.fixture(scope="session")
def expected():
    """pycocotools' twelve figures for the scene of format_cases."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = cases.coco_value(cases.TRUTH) | {"info": {}}
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(cases.results_value()), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    assert 0.2 < evaluation.stats[0] < 0.8
    return [float("nan") if value == -1 else value for value in evaluation.stats]


@pytest.fixture
def is_right(expected):
    """Asserts that two sources score as the scene does, and returns the result."""
    import apmeter

    def check(truth, predictions, **options):
        result = apmeter.evaluate(truth, predictions, **options)
        assert result.map == pytest.approx(expected[0], abs=1e-12)
        return result

    return check
