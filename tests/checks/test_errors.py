"""Input that can't be scored: the error names the record, the count and the remedy."""

import math

import pytest
from check_cases import base_case, changed, in_python, on_command_line, saved

import apmeter


def says(error, code, *words):
    assert error.code == code
    assert [each for each in words if each not in str(error)] == [], str(error)


def test_images_that_dont_pair(refused):
    truth, results = base_case()
    error = refused(truth, changed(results, image_id=lambda r: f"frame_1{r['image_id']}"))
    says(error, "unknown-images", "frame_11", "photo1.jpg", "4 predictions")


def test_predictions_on_an_unknown_image(refused, score):
    truth, results = base_case()
    results.append({**results[0], "image_id": 99})
    says(refused(truth, results), "unknown-images", "record 5", "99", "photo1.jpg", "skip")
    assert score(truth, results, unknown_images="skip").map == pytest.approx(1)


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize(("side", "field"), [(0, "bbox"), (1, "bbox"), (1, "score")])
def test_numbers_that_arent_finite(refused, side, field, value):
    truth, results = base_case()
    for record in (truth["annotations"], results)[side][2:]:
        record[field] = value if field == "score" else [1, 1, value, 5]
    says(refused(truth, results), "not-finite", "record 3", "2 records")


def test_a_missing_score(refused):
    truth, results = base_case()
    del results[1]["score"]
    assert "record 2" in str(refused(truth, results))


def test_swapped_sides(refused):
    says(refused(*reversed(base_case())), "swapped", "truth first")


def test_a_mask_of_another_size_than_its_image(refused):
    truth, results = (changed(side, segmentation=lambda _: [[0, 0, 50, 0, 0, 50]]) for side in base_case())
    results[2]["segmentation"] = {"size": [10, 20], "counts": [50, 100, 50]}
    says(refused(truth, results, iou_type="segm"), "mask-size", "record 3", "640")


def test_a_mask_run_on_truth_without_masks(refused):
    truth, results = base_case()
    results = changed(results, segmentation=lambda _: [[0, 0, 50, 0, 0, 50]])
    says(refused(truth, results, iou_type="segm"), "missing-geometry", "no masks", "iou")


@pytest.mark.parametrize("run", [in_python, on_command_line])
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("kept", [0, 30, -25, -1])
def test_a_truncated_file(run, side, kept, tmp_path):
    paths = saved(tmp_path, *base_case())
    paths[side].write_bytes(paths[side].read_bytes()[:kept])
    with pytest.raises(apmeter.InputError) as caught:
        run(*paths)
    says(caught.value, "truncated-file", paths[side].name)
