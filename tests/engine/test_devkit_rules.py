"""VOC's and ImageNet's rules, against the devkits' own results and a slow, obvious oracle."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apmeter
from apmeter.data.columns import Classes, Images, Mark, Marks, Objects, Scene


def evaluate(case, protocol):
    """A case has "images", "truth", "detections" and "excluded", as the devkit cases do."""
    names = sorted({row["class"] for row in case["truth"] + case["detections"]} | {"a"})
    images, classes = Images(case["images"]), Classes(names)

    def places(pairs):
        image = np.array([case["images"].index(image) for image, _ in pairs], np.int32)
        return image, np.array([names.index(name) for _, name in pairs], np.int32)

    def side(rows, **columns):
        boxes = np.array([row["xyxy"] for row in rows], float).reshape(-1, 4)
        pairs = [(row["image"], row["class"]) for row in rows]
        return Objects("case", images, classes, *places(pairs), boxes, "xyxy", **columns)

    excluded = [tuple(pair.values()) if isinstance(pair, dict) else pair for pair in case["excluded"]]
    excluded = [pair for pair in excluded if pair[1] in names]
    marks = Marks(*places(excluded), np.full(len(excluded), Mark.EXCLUDED, np.uint8))
    truth = side(
        case["truth"], difficult=np.array([row["difficult"] for row in case["truth"]], bool), marks=marks
    )
    found = side(case["detections"], score=np.array([row["score"] for row in case["detections"]], float))
    return apmeter.Result.of_scene(Scene(truth, found), protocol, threads=1)


def test_devkit_cases(reference_data):
    compared = 0
    for case in map(json.loads, reference_data("devkit-cases.jsonl").read_text().splitlines()):
        for protocol, by_class in case["expected"].items():
            result = evaluate(case, apmeter.protocols.PROTOCOLS[protocol])
            for name, expected in by_class.items():
                ours = result.per_class.get(name)
                if ours is None or ours.truth_count == 0:  # the devkits give 0 or NaN
                    assert not expected
                    assert ours is None or math.isnan(ours.ap)
                else:  # where every detection is ignored, the 2007 devkit gives NaN
                    assert ours.ap == pytest.approx(expected or 0, abs=1e-12), (case["name"], protocol, name)
                    compared += 1
    assert compared > 300


def iou(first, second):
    width = min(first[2], second[2]) - max(first[0], second[0]) + 1
    height = min(first[3], second[3]) - max(first[1], second[1]) + 1
    if width <= 0 or height <= 0:
        return 0
    areas = sum((box[2] - box[0] + 1) * (box[3] - box[1] + 1) for box in (first, second))
    return width * height / (areas - width * height)


def voc_verdicts(truth, detections):
    taken = set()
    for found in sorted(detections, key=lambda row: -row["score"]):
        here = [index for index, row in enumerate(truth) if row["image"] == found["image"]]
        best = max(here, key=lambda index: iou(found["xyxy"], truth[index]["xyxy"]), default=None)
        if best is None or iou(found["xyxy"], truth[best]["xyxy"]) < 0.5:
            yield False
        elif not truth[best]["difficult"]:
            yield best not in taken
            taken.add(best)


def imagenet_verdicts(truth, detections):
    def passes(found, row):
        width, height = row["xyxy"][2] - row["xyxy"][0] + 1, row["xyxy"][3] - row["xyxy"][1] + 1
        threshold = min(0.5, width * height / ((width + 10) * (height + 10)))
        return row["image"] == found["image"] and iou(found["xyxy"], row["xyxy"]) >= threshold

    free = list(range(len(truth)))
    for found in sorted(detections, key=lambda row: (-row["score"], row["image"])):
        passing = [index for index in free if passes(found, truth[index])]
        if passing:
            free.remove(max(passing, key=lambda index: iou(found["xyxy"], truth[index]["xyxy"])))
        yield bool(passing)


def oracle_ap(verdicts, truth_count, eleven_points):
    curve = [(sum(verdicts[:k]) / truth_count, sum(verdicts[:k]) / k) for k in range(1, len(verdicts) + 1)]
    levels = (
        [k * 0.1 for k in range(11)]
        if eleven_points
        else [k / truth_count for k in range(1, truth_count + 1)]
    )
    return sum(max((p for r, p in curve if r >= level), default=0) for level in levels) / len(levels)


CORNERS = st.tuples(*[st.sampled_from([1, 4, 11, 21])] * 2, *[st.sampled_from([2, 9, 19, 39])] * 2)
ROW = {
    "image": st.sampled_from(["1", "2"]),
    "class": st.just("a"),
    "xyxy": CORNERS.map(lambda box: [box[0], box[1], box[0] + box[2], box[1] + box[3]]),
}
TRUTH = st.lists(st.fixed_dictionaries({**ROW, "difficult": st.booleans()}), min_size=1, max_size=15)
FOUND = st.lists(st.fixed_dictionaries({**ROW, "score": st.sampled_from([0.1, 0.5, 0.9])}), max_size=30)


@pytest.mark.parametrize("name", ["voc07", "voc12", "imagenet"])
@given(truth=TRUTH, detections=FOUND)
def test_against_the_oracle(name, truth, detections):
    truth = [
        {**row, "difficult": row["difficult"] and index > 0 and name != "imagenet"}
        for index, row in enumerate(truth)
    ]
    verdicts = list((imagenet_verdicts if name == "imagenet" else voc_verdicts)(truth, detections))
    expected = oracle_ap(verdicts, sum(not row["difficult"] for row in truth), name == "voc07")
    case = {"images": ["1", "2"], "truth": truth, "detections": detections, "excluded": []}
    assert evaluate(case, apmeter.protocols.PROTOCOLS[name]).map == pytest.approx(expected, abs=1e-12)


def test_difficult_under_coco_rules_excuses_one_detection():
    def row(box, **more):
        return {"image": "1", "class": "a", "xyxy": box, **more}

    hard, easy = [0, 0, 50, 50], [100, 100, 150, 150]
    case = {
        "images": ["1"],
        "truth": [row(hard, difficult=True), row(easy, difficult=False)],
        "detections": [row(hard, score=0.9), row(hard, score=0.8), row(easy, score=0.7)],
        "excluded": [],
    }
    assert evaluate(case, apmeter.protocols.COCO).map == 0.5
    assert evaluate(case, apmeter.protocols.VOC12).map == 1
    assert evaluate(case, replace(apmeter.protocols.VOC12, difficult="ordinary")).map == pytest.approx(5 / 6)
