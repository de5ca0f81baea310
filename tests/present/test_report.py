"""What the report's file holds. tests/viewer/test_page.py opens it in a browser."""

import base64
import json
import re
import zlib
from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import SETTINGS, muddled_case, result_under, with_shapes, written
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import apmeter
from apmeter import rle
from apmeter.present.blocks import json_ready
from apmeter.present.report import offline, offline_examples
from apmeter.present.report.offline_examples import fair_share
from apmeter.present.report.question import json_text


def stored(result, path, **options):
    """The report's answers and its pictures."""
    result.report(path, **options)
    data, pictures = re.findall(r'<script id="\w+" type="[\w/]+">(.*?)</script>', path.read_text("utf-8"))
    return json.loads(zlib.decompress(base64.b64decode(data))), json.loads(pictures)


@pytest.mark.parametrize("setting", SETTINGS)
def test_every_protocol_and_geometry_keeps_its_figures_and_has_examples(setting, tmp_path, monkeypatch):
    monkeypatch.setattr(offline, "MOST_OVERLAPS", 2)
    monkeypatch.setattr(offline_examples, "DETAILED_CLASSES", 1)
    monkeypatch.setattr(offline_examples, "USUAL_TILES", 0)
    result = result_under(setting)
    data, _ = stored(result, tmp_path / "report.html")
    figures = {name: f"{value:.4f}" for name, value in result.metrics.items() if not np.isnan(value)}
    assert {name: value for name, value, _ in data["overview"]["figures"]} == figures
    point = result.thresholds().overall
    for kind, count in {"TP": point.tp, "FP": point.fp, "FN": point.fn}.items():
        listed = data["lists"][f"|{kind}||||"]
        assert listed["total"] == count and bool(listed["tiles"]) == bool(count)


def test_many_classes_and_noisy_pictures_fit_and_every_row_has_a_picture(tmp_path, monkeypatch):
    """At a tenth of the real limits."""
    for name in ("MOST_BYTES", "MOST_DATA_BYTES", "MOST_CLASSES", "MOST_CURVES", "MOST_HITS"):
        monkeypatch.setattr(offline, name, getattr(offline, name) // 10)
    monkeypatch.setattr(offline_examples, "USUAL_TILES", 70)
    monkeypatch.setattr(offline_examples, "DETAILED_CLASSES", 3)
    rng, count = np.random.default_rng(0), 6000
    corners = rng.uniform(0, 200, (count, 2))
    boxes = np.hstack([corners, corners + 40])
    truth = {"boxes": boxes, "labels": np.arange(count) % 150, "image_id": rng.integers(0, 200, count)}
    found = truth | {"boxes": boxes + rng.normal(0, 6, boxes.shape), "scores": rng.random(count)}
    noise = Image.fromarray(rng.integers(0, 255, (256, 256, 3), np.uint8))
    for image in range(200):
        noise.save(tmp_path / f"{image}.bmp")
    result, path = apmeter.evaluate(truth, found), tmp_path / "report.html"
    data, pictures = stored(result, path, pictures=tmp_path)

    assert 1_000_000 < path.stat().st_size < 1_500_000
    assert (
        data["overview"]["classes"]["left_out"] == "These are the 125 classes with the most objects, of 150."
    )
    for label in data["overview"]["labels"]:
        places = data["lists"][f"{label}|||||"]["tiles"] or data["lists"][f"{label}|TP||||"]["tiles"]
        tile = data["tiles"][places[0]]
        assert tile["picture"] in pictures and str(tile["image"]) in data["drawings"]
    assert str(tmp_path) not in path.read_text("utf-8") + json.dumps(data)

    counts = data["counts"]["0.5"]
    assert not counts["is_complete"] and 0.37 in [stop["score"] for stop in counts["stops"]]
    for stop in counts["stops"][::40]:
        points = list(result.thresholds(score=stop["score"]).per_class.values())
        assert stop["fp"] == [points[label].fp for label in data["overview"]["labels"]]


def test_a_drawing_says_where_it_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(offline_examples, "MOST_SHAPES", 2)
    monkeypatch.setattr(offline_examples, "MOST_NUMBERS", 200)
    truth, _ = with_shapes(*muddled_case(1, images=1))
    bitmap = np.zeros((480, 640), np.uint8)
    bitmap[:60, :60] = np.random.default_rng(0).integers(0, 2, (60, 60))
    results = [{"image_id": 1, "category_id": 1, "score": 1, "segmentation": rle.encode(bitmap)}]
    result = apmeter.evaluate(truth, results, iou_type="segm", as_is=True)
    (drawing,) = stored(result, tmp_path / "report.html")[0]["drawings"].values()
    assert f"leaves out {len(truth['annotations']) - 1} shape" in drawing["left_out"]
    assert [shape["id"] for shape in drawing["shapes"] if shape.get("is_boxed")] == ["d0"]


def test_a_notice_loses_the_inputs_folder(tmp_path):
    paths = written(tmp_path, *muddled_case(1, images=2))
    notice = apmeter.Notice("code", f"{paths[1]} is odd.")
    result = replace(apmeter.evaluate(*paths, iou=0.5, as_is=True), notices=(notice,))
    data, _ = stored(result, tmp_path / "report.html")
    assert data["overview"]["notices"] == [["code", "predictions.json is odd."]]


@given(st.lists(st.integers(0, 50), min_size=1, max_size=8), st.integers(0, 200))
def test_a_fair_share_is_the_largest_that_fits(wanted, budget):
    fitting = [most for most in range(max(wanted) + 1) if np.minimum(wanted, most).sum() <= budget]
    assert fair_share(wanted, budget) == fitting[-1]


AWKWARD_TEXT = st.lists(st.sampled_from(["NaN", "Infinity", "-", '"', "\\", ",", "é"])).map("".join)


@given(
    st.recursive(
        st.sampled_from([np.nan, np.inf, -np.inf, -1.5]) | AWKWARD_TEXT,
        lambda inner: st.lists(inner) | st.dictionaries(AWKWARD_TEXT, inner),
    )
)
def test_numbers_that_json_lacks_become_null_and_text_stays(answer):
    assert json.loads(json_text(answer), parse_constant=pytest.fail) == json_ready(answer)
