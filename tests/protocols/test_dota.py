import random

import numpy as np
import pytest
from joined_scene import load_side
from shapely import Polygon

import apmeter
from apmeter import InputError

SQUARE, DIAMOND = "0 0 10 0 10 10 0 10", "50 40 60 50 50 60 40 50"


@pytest.fixture
def write(tmp_path):
    def write(labels, results):
        for folder, files in (("labels", labels), ("results", results)):
            (tmp_path / folder).mkdir(exist_ok=True)
            for name, text in files.items():
                (tmp_path / folder / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / "labels", tmp_path / "results"

    return write


def polygon(fields):
    return Polygon(np.array(fields[:8], float).reshape(4, 2))


def slow_ap(labels, lines, name):
    """The devkit's rules, a detection at a time."""
    objects = {
        image: [(polygon(row), row[9] != "0") for row in rows if row[8] == name]
        for image, rows in labels.items()
    }
    taken, hits = set(), []
    for image, _, *corners in sorted(map(str.split, lines), key=lambda row: -float(row[1])):
        found = polygon(corners)
        ious = [(found & shape).area / (found | shape).area for shape, _ in objects[image]]
        best = int(np.argmax(ious)) if max(ious, default=0) > 0.5 else None
        if best is None or not objects[image][best][1]:
            hits.append(best is not None and (image, best) not in taken)
            taken.add((image, best))
    right = np.cumsum(hits)
    recall = right / sum(not difficult for rows in objects.values() for _, difficult in rows)
    precision = right / np.arange(1, len(hits) + 1)
    return np.mean([precision[recall >= level].max(initial=0) for level in np.arange(0, 1.1, 0.1)])


def test_real_labels_against_the_slow_rules(reference_data, write):
    folder, rng = reference_data("truth-only") / "dota", random.Random(0)
    names = ("P0770", "P1088", "P1234", "P1888", "P2598")
    texts = {f"{name}.txt": (folder / f"{name}.txt").read_text() for name in names}
    labels = {name: [line.split() for line in texts[f"{name}.txt"].splitlines()[2:]] for name in names}
    results = {}
    for image, rows in labels.items():
        for row in rng.choices(rows, k=min(2 * len(rows), 80)):
            corners = np.array(row[:8], float) + [rng.gauss(0, 3), rng.gauss(0, 3)] * 4
            results.setdefault(row[8], []).append(f"{image} {rng.random()} {' '.join(map(str, corners))}")
    files = {f"Task1_{name}.txt": "\n".join(lines) for name, lines in results.items()}
    result = apmeter.evaluate(*write(texts, files), "dota")
    scored = {
        name: found.ap for name, found in result.per_class.items() if found.truth_count and name in results
    }
    assert len(scored) >= 4
    assert 0.1 < result.map < 0.9
    assert scored == pytest.approx({name: slow_ap(labels, results[name], name) for name in scored}, abs=1e-12)


def test_every_real_label_is_read(reference_data):
    folder = reference_data("truth-only") / "dota"
    lines = [line for file in folder.glob("*.txt") for line in file.read_text().splitlines()[2:]]
    truth = load_side(folder, "truth", "obb", {}, 1)
    assert (len(truth), truth.difficult.sum()) == (len(lines), sum(line.endswith("1") for line in lines))


@pytest.mark.parametrize(("protocol", "expected"), [("dota", 0), ("voc07", 1)])
def test_an_iou_of_exactly_a_half_is_not_enough(write, protocol, expected):
    files = write({"a.txt": f"{SQUARE} ship 0"}, {"Task1_ship.txt": "a 0.9 0 0 5 0 5 10 0 10"})
    assert apmeter.evaluate(*files, protocol, "obb", as_is=True).map == pytest.approx(expected)


def test_the_shapes_choose_the_task_and_only_upright_boxes_get_a_pixel(write):
    results = {"Task1_ship.txt": "a 0.9 0 0 4.9 0 4.9 10 0 10", "Task2_ship.txt": "a 0.9 0 0 4.6 10"}
    files = write({"a.txt": f"{SQUARE} ship 0"}, results)
    assert apmeter.evaluate(*files, "dota", as_is=True).map == 0
    upright = apmeter.evaluate(*files, "dota", "bbox", as_is=True)
    assert (upright.map, upright.scene.predictions.boxes.tolist()) == (pytest.approx(1), [[0, 0, 4.6, 10]])


def test_reconcile_changes_the_shapes_first(write):
    files = write({"a.txt": "0 1 1 0 10 9 9 10 ship 0"}, {"Task1_ship.txt": "a 0.9 9 0 10 1 1 10 0 9"})
    walk = apmeter.reconcile(*files, "dota", apmeter.protocols.VOC07, as_is=True)
    assert (walk.start, walk.steps[0].rule, walk.steps[0].change) == (0, "Shapes", pytest.approx(1))


CLEAN = f"{SQUARE} small vehicle 0\n{DIAMOND} ship 2\n{DIAMOND} plane\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("plane", "plane 0").replace("small ", "small-"),
        "gsd:1\n" + CLEAN.replace("plane", "plane 0.0").replace("small ", "small-") + "\n\n",
        f"\ufeffimagesource:GoogleEarth\r\ngsd:null\r\n\r\n{CLEAN}".replace("0\n", "0 \r\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", ",").replace("small,", "small "),
        CLEAN.replace(" ", "; ").replace("small;", "small"),
        CLEAN.replace("10 ", "10,0 "),
        CLEAN.replace("10 ", "1e1 "),
    ],
)
def test_labels_as_people_save_them(write, text):
    truth = load_side(write({"a.txt": "", "b.txt": text, "c.txt": "gsd:1"}, {})[0], "truth", "obb", {}, 1)
    assert [truth.classes.name(label).replace("-", " ") for label in truth.label] == [
        "small vehicle",
        "ship",
        "plane",
    ]
    assert truth.difficult.tolist() == [False, True, False]
    assert truth.corners.tolist() == [list(map(float, shape.split())) for shape in (SQUARE, DIAMOND, DIAMOND)]
    assert (truth.boxes[1].tolist(), list(truth.images.ids)) == ([40, 40, 60, 60], ["a", "b", "c"])
    assert truth.image.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("label", "result", "words"),
    [
        ("0 0 10 10 10 0 0 10 ship 0", f"a 0.9 {SQUARE}", "sides cross"),
        (f"{SQUARE} ship 0", "a 0.9 0 0 10 10 10 0 0 10", "sides cross"),
        (f"{SQUARE} ship 0\n0 0 10 10 ship 0", f"a 0.9 {SQUARE}", r"a\.txt, line 2"),
        (f"{SQUARE} ship 0\n0 0 10 0 10 10 0 nan ship 0", f"a 0.9 {SQUARE}", "NaN"),
        (f"{SQUARE} ship 0.93", f"a 0.9 {SQUARE}", r"a\.txt.*difficult is 0, 1 or 2"),
        (f"{SQUARE} ship 0", f"a {SQUARE}", r"Task1_ship\.txt, line 1"),
    ],
)
def test_bad_files(write, label, result, words):
    with pytest.raises(InputError, match=words):
        apmeter.evaluate(*write({"a.txt": label}, {"Task1_ship.txt": result}), "dota")


def test_yolo_oriented_labels_need_no_image_sizes(write):
    corners = "0.5 0.4 0.6 0.5 0.5 0.6 0.4 0.5"
    files = write({"a.txt": f"0 {corners}"}, {"a.txt": f"0 {corners} 0.9"})
    assert apmeter.evaluate(*files, "dota").map == pytest.approx(1)
