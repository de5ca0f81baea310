import json
from dataclasses import replace

import numpy as np
import pytest
from ultralytics_cases import CASE_COUNT, FIGURES, make_case, summary

import apmeter
from apmeter.protocols import ULTRALYTICS, ULTRALYTICS_8_3

RELEASES = {
    "8.3.100": ULTRALYTICS_8_3,
    "8.4.150": replace(ULTRALYTICS, second_choice=False, iou_tie="last"),
    "8.4.190": ULTRALYTICS,
}
EXPECTED = json.loads(FIGURES.read_text())


def figures(seed, protocol):
    ap = apmeter.evaluate(*make_case(seed), protocol, as_is=True).scores.ap[:, 0]
    return summary(ap[~np.isnan(ap[:, 0])])


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("seed", range(CASE_COUNT))
def test_equals_the_release(release, seed):
    assert figures(seed, RELEASES[release]) == pytest.approx(EXPECTED[release][seed], abs=1e-9)


@pytest.mark.parametrize("change", [{"float32": False}, {"second_choice": False}, {"iou_tie": "last"}])
def test_the_cases_tell_each_rule_from_its_opposite(change):
    other = replace(ULTRALYTICS, **change)
    expected = EXPECTED["8.4.190"]
    assert any(figures(seed, other) != pytest.approx(expected[seed], abs=1e-6) for seed in range(CASE_COUNT))


def row_of_boxes(count):
    return [[20 * place, 0, 20 * place + 10, 10] for place in range(count)]


def score(objects, found, protocol="ultralytics", flags=None, labels=None, **options):
    truth = {"boxes": objects, "labels": labels or [0] * len(objects), **(flags or {})}
    predictions = {
        "boxes": found,
        "labels": labels or [0] * len(found),
        "scores": np.linspace(1, 0.1, len(found)),
    }
    return apmeter.evaluate([truth], [predictions], protocol, as_is=True, **options)


@pytest.mark.parametrize(
    ("protocol", "found", "expected"),
    [
        ("ultralytics", 10, 0.995),
        ("ultralytics", 1, 0.095),
        ("ultralytics-8.3", 10, 0.995),
        ("ultralytics-8.3", 1, 0.55),
    ],
)
def test_some_of_ten_found(protocol, found, expected):
    assert score(row_of_boxes(10), row_of_boxes(found), protocol).map == pytest.approx(expected)


def test_the_cap_is_over_all_classes():
    result = score(row_of_boxes(400), row_of_boxes(400), labels=[0] * 200 + [1] * 200, max_dets=300)
    assert [found.recall for found in result.per_class.values()] == [1, 0.5]


@pytest.mark.parametrize("flag", ["iscrowd", "difficult"])
def test_a_flagged_object_is_not_in_the_truth(flag):
    flagged = score(row_of_boxes(2), row_of_boxes(2), flags={flag: [1, 0]})
    assert flagged.metrics == score(row_of_boxes(2)[1:], row_of_boxes(2)).metrics
    assert flagged.map == pytest.approx(0.4975)


def test_the_epsilon_does_not_swamp_fractions_of_an_image():
    tiny = [[0.5, 0.5, 0.5005, 0.5005]]
    units = {"truth_coordinates": "normalised", "pred_coordinates": "normalised"}
    assert score(tiny, tiny, **units).map == pytest.approx(0.995)


def test_another_shape_meets_a_float32_threshold_that_it_equals():
    def upright(width):
        return {"corners": [[0, 0, width, 0, width, 10, 0, 10]], "labels": [0]}

    found = upright(6) | {"scores": [1]}
    assert apmeter.evaluate([upright(10)], [found], "ultralytics", "obb", iou=0.6).map == pytest.approx(0.995)


def test_other_thresholds_rename_the_headline():
    assert list(score(row_of_boxes(1), row_of_boxes(1), iou=0.5).metrics) == [
        "mAP",
        "mAP50",
        "mAP75",
        "P",
        "R",
    ]


def test_a_published_map50(reference_data):
    folder = reference_data("ultralytics-tooth")
    options = {"class_offset": -1, "image_sizes": folder / "image_sizes.csv"}
    result = apmeter.evaluate(folder / "labels", folder / "predictions.json", "ultralytics-8.3", **options)
    assert round(result.metrics["mAP50"], 3) == 0.946
