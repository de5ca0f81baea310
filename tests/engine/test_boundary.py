"""Boundary AP, against its authors' figures and against erosion pixel by pixel."""

import json

import numpy as np
import pytest
from boundary_cases import slow_boundary
from check_cases import command
from fuzz.fuzz_boundaries import run
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from stream_cases import (
    assert_same,
    coco_records,
    coco_truth,
    make_images,
    with_ids,
    write_json,
    write_shards,
)

import apmeter
from apmeter import InputError, rle

PREDICTIONS, TARGETS = make_images()
TRUTH, RECORDS = coco_truth(TARGETS), coco_records(with_ids(PREDICTIONS, TARGETS))


def test_the_authors_figures(reference_data):
    folder = reference_data("coco-val2014-100")
    expected = json.loads((reference_data("measures") / "expected.json").read_text())["boundary"]
    result = apmeter.evaluate(
        folder / "instances_val2014_100.json",
        folder / "instances_val2014_fakesegm100_results.json",
        iou_type="boundary",
    )
    assert list(result.metrics.values()) == pytest.approx(list(expected.values()), abs=1e-12)


def test_a_short_fuzz_finds_nothing():
    assert run(1500) > 400


@given(
    arrays(bool, st.tuples(st.integers(1, 6), st.integers(1, 6))),
    st.integers(1, 9),
    st.sampled_from([0.001, 0.02, 0.1, 0.3]),
)
def test_a_boundary_is_the_mask_less_its_erosion_and_turns_with_it(coarse, scale, ratio):
    bitmap = coarse.repeat(scale, 0).repeat(scale, 1)
    for turned in (bitmap, bitmap.T, bitmap[::-1]):
        boundary = rle.decode(rle.boundary(rle.encode(turned), ratio))
        np.testing.assert_array_equal(boundary, slow_boundary(turned, ratio))


@pytest.mark.parametrize(("size", "width"), [((75, 100), 2), ((105, 140), 4), ((6, 8), 1)])
def test_the_width_rounds_half_to_even_and_is_at_least_a_pixel(size, width):
    boundary = rle.decode(rle.boundary(rle.encode(np.ones(size, bool))))
    assert boundary[:, size[1] // 2].sum() == 2 * width


def test_it_is_stricter_than_masks_until_the_boundary_is_the_whole_mask():
    masks = apmeter.evaluate(TRUTH, RECORDS, iou_type="segm")
    assert 0 < apmeter.evaluate(TRUTH, RECORDS, iou_type="boundary", boundary_ratio=0.05).map < masks.map
    whole = apmeter.evaluate(TRUTH, RECORDS, iou_type="boundary", boundary_ratio=1)
    np.testing.assert_array_equal(whole.precision, masks.precision)


@pytest.mark.parametrize("protocol", ["coco", "lvis", "voc12"])
def test_every_front_door_gives_the_same(protocol, tmp_path, monkeypatch):
    rules = {"protocol": protocol, "iou_type": "boundary", "boundary_ratio": 0.05}
    expected = apmeter.evaluate(TRUTH, RECORDS, **rules)
    assert 0 < expected.map < 1
    assert "boundary_ratio:0.05" in expected.signature

    evaluator = apmeter.Evaluator(**rules)
    for batch in (slice(10), slice(10, None)):
        evaluator.update(PREDICTIONS[batch], TARGETS[batch])
    assert evaluator.compute().map == expected.map

    paths = write_json(tmp_path / "t.json", TRUTH), write_json(tmp_path / "p.json", RECORDS)
    status, output, _ = command("eval", *paths, json="-", **rules)
    assert (status, json.loads(output)["metrics"]) == (0, expected.to_dict()["metrics"])

    monkeypatch.setattr("apmeter.shards.driver.MOST_BYTES_AT_ONCE", -1)
    monkeypatch.setattr("apmeter.shards.plan.PARTITION_BYTES", 4000)
    assert_same(apmeter.evaluate(TRUTH, write_shards(tmp_path / "p", RECORDS, 5), **rules), expected)


def test_polygons_need_their_images_sizes():
    shape = {"image_id": 1, "category_id": 1, "segmentation": [[10, 10, 90, 10, 90, 90, 10, 90]]}
    truth = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": [shape]}
    with pytest.raises(InputError, match="width of a boundary") as caught:
        apmeter.evaluate(truth, [{**shape, "score": 1}], iou_type="boundary")
    assert caught.value.code == "need-image-sizes"
    result = apmeter.evaluate(
        truth, [{**shape, "score": 1}], iou_type="boundary", image_sizes={1: (100, 100)}
    )
    assert result.map == pytest.approx(1)


@pytest.mark.parametrize(
    ("iou_type", "ratio"), [("boundary", 0), ("boundary", 2), ("boundary", np.nan), ("segm", 0.02)]
)
def test_a_senseless_ratio_is_refused(iou_type, ratio):
    with pytest.raises(InputError, match="boundary_ratio"):
        apmeter.evaluate(TRUTH, RECORDS, iou_type=iou_type, boundary_ratio=ratio)
