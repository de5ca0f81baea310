"""An `Evaluator` under nuScenes' rules."""

import math
import pickle

import numpy as np
import pytest
from nuscenes_cases import generated, slow_figures, written

import apmeter

TABLES, RESULTS = generated(2, samples=18, objects=20)
EXPECTED = pytest.approx(slow_figures(TABLES, dict(sorted(RESULTS.items()))), abs=1e-9)
FORMAT = "xyzwlhr,z-up,centre"


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return written(tmp_path_factory.mktemp("nuscenes"), TABLES, RESULTS)[0]


def as_arrays(token):
    def heading(w, x, y, z):
        return math.atan2(2 * (x * y + w * z), w * w + x * x - y * y - z * z)

    boxes = RESULTS[token]
    return {
        "image_id": token,
        "cuboids": np.array(
            [[*box["translation"], *box["size"], heading(*box["rotation"])] for box in boxes]
        ),
        "scores": [box["detection_score"] for box in boxes],
        "labels": [box["detection_name"] for box in boxes],
        **{key: [box[key] for box in boxes] for key in ("velocity", "attribute_name")},
    }


@pytest.mark.parametrize("keep_shapes", [False, True])
def test_ranks_merge_to_the_figures_of_the_submission(truth, keep_shapes):
    ranks = [apmeter.Evaluator("nuscenes", truth=truth, keep_shapes=keep_shapes) for _ in range(2)]
    for number, token in enumerate(RESULTS):
        ranks[number % 18 == 0].update({token: RESULTS[token]})
    ranks[1].update({"results": dict(list(RESULTS.items())[:3])})  # A sampler repeats a few.
    merged = ranks[0].merge(pickle.loads(pickle.dumps(ranks[1]))).gather()
    assert list(merged.compute().metrics.values()) == EXPECTED


def test_arrays_score_alike(truth):
    items = list(map(as_arrays, RESULTS))
    evaluator = apmeter.Evaluator("nuscenes", truth=truth, cuboid_format=FORMAT)
    evaluator.update(items[:5])
    part = slow_figures(TABLES, {token: RESULTS[token] for token in sorted(list(RESULTS)[:5])})
    assert list(evaluator.compute(seen_only=True).metrics.values()) == pytest.approx(part, abs=1e-9)
    evaluator.update(items[5:])
    assert list(evaluator.compute().metrics.values()) == EXPECTED
    assert list(apmeter.evaluate(truth, items, "nuscenes", cuboid_format=FORMAT).metrics.values()) == EXPECTED


def test_bad_batches_are_refused(truth):
    item = as_arrays(next(token for token, boxes in RESULTS.items() if len(boxes) > 5))
    count = len(item["scores"])
    evaluator = apmeter.Evaluator("nuscenes", truth=truth, cuboid_format=FORMAT)
    for bad, words in (
        ({key: value for key, value in item.items() if key != "velocity"}, "mAVE needs the 'velocity'"),
        (item | {"attribute_name": ["flying"] * count}, "'flying' is no attribute"),
        (item | {"velocity": np.full((count, 2), np.inf)}, "velocity is infinite"),
        (item | {"labels": ["van"] * count}, "van"),
        (item | {"cuboids": item["cuboids"] * np.nan}, "record 1"),
        (item | {"image_id": "elsewhere"}, "elsewhere"),
    ):
        with pytest.raises(apmeter.InputError, match=words):
            evaluator.update([bad])
    assert evaluator.image_count == 0
    with pytest.raises(apmeter.InputError, match="where the car was"):
        apmeter.Evaluator("nuscenes", cuboid_format=FORMAT).update([item], [item])
