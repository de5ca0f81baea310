"""`apmeter check` and `apmeter.check`."""

import json

import format_cases
import pytest
from check_cases import as_centre, as_corners, as_fractions, base_case, changed, command, detector_case, saved

import apmeter


def codes(notices):
    return [notice.code for notice in notices]


def test_clean_files(tmp_path):
    status, output, _ = command("check", *saved(tmp_path, *base_case()))
    assert status == 0
    assert "2 images, 2 classes, 4 objects, 4 predictions" in output
    assert output.endswith("0 errors, 0 notices\n")


def test_an_error_exits_with_1(tmp_path):
    truth, results = base_case()
    paths = saved(tmp_path, truth, changed(results, bbox=as_corners))
    status, output, _ = command("check", *paths, json="-")
    data = json.loads(output)
    assert (status, data["ok"]) == (1, False)
    ((code, message, options),) = (error.values() for error in data["errors"])
    assert (code, options) == ("box-format", ["--pred-box-format", "xyxy"])
    assert "Pass --pred-box-format xyxy." in message
    assert "Pass pred_box_format='xyxy'." in str(format_cases.refusal(*paths))
    assert command("check", *paths, pred_box_format="xyxy")[0] == 0


def test_notices_are_those_of_eval_and_exit_with_0(tmp_path):
    truth, results = base_case()
    paths = saved(tmp_path, changed(truth, area=lambda _: 0), results * 2)
    assert apmeter.check(*paths).notices == apmeter.evaluate(*paths).notices
    assert command("check", *paths, json=tmp_path / "findings.json")[0] == 0
    written = json.loads((tmp_path / "findings.json").read_text())
    assert [notice["code"] for notice in written["notices"]] == ["zero-area", "repeated-predictions"]


def test_bad_usage_exits_with_2(tmp_path):
    assert command("check", tmp_path / "absent.json")[0] == 2
    assert command("check", *saved(tmp_path, base_case()[0]), protocol="none")[0] == 2


@pytest.mark.parametrize("write", format_cases.FILE_WRITERS)
def test_clean_truth_alone(write, tmp_path):
    findings = apmeter.check(write(tmp_path, format_cases.TRUTH), image_sizes=format_cases.SIZES)
    assert findings.ok
    assert findings.counts["objects"] == len(format_cases.TRUTH)
    assert set(codes(findings.notices)) <= {"box-format-inferred"}


@pytest.mark.parametrize(("mistake", "layout"), [(as_corners, "xyxy"), (as_centre, "cxcywh")])
def test_the_truths_layout_shows_without_predictions(mistake, layout):
    truth = changed(detector_case(side=0.35)[0], bbox=mistake)
    [error] = apmeter.check(truth).errors
    assert f"truth_box_format={layout!r}" in error.message
    assert apmeter.check(truth, truth_box_format=layout).ok


def test_the_truths_unit_shows_without_predictions():
    truth = changed(base_case()[0], bbox=as_fractions)
    assert (
        codes(apmeter.check(truth).notices)
        == codes(apmeter.check(truth, protocol="voc12").errors)
        == ["coordinates"]
    )


def test_shapes_are_validated():
    truth = changed(
        base_case()[0], segmentation=lambda _: [[0, 0, 50, 0, 0, 50]], keypoints=lambda _: [5, 5, 2] * 3
    )
    assert apmeter.check(truth, iou_type="segm").ok
    truth["annotations"][3]["segmentation"] = {"size": [640, 427], "counts": [5, 5]}
    assert "record 4" in apmeter.check(truth, iou_type="segm").errors[0].message
    assert "sigmas=" in apmeter.check(truth, iou_type="keypoints").errors[0].message


def test_names_stay_text(tmp_path):
    truth, _ = base_case()
    truth["categories"][0]["name"] = "\x1b[2Jcat"
    for box in ([0, 0, 0, 0], None):  # a notice, then an error
        truth["annotations"][0]["bbox"] = box
        output = command("check", *saved(tmp_path, truth))[1]
        assert "\\x1b[2Jcat" in output
        assert "\x1b" not in output
