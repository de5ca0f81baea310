"""Ultralytics' NDJSON data sets, and the habits of its predictions.json."""

import json

import pytest

import apmeter
from apmeter import InputError

HEADER = {"type": "dataset", "task": "detect", "class_names": {"0": "cat", "1": "dog"}}
HASH = "0123456789abcdef" * 2


def entry(name, place, split="val", **others):
    boxes = [[place % 2, 0.1 + 0.1 * place, 0.5, 0.08, 0.2]]
    size = {"width": 200, "height": 100}
    return {"type": "image", "file": name, **size, "split": split, "annotations": {"boxes": boxes}} | others


def result(name, place, first_class=1):
    stem = name.rpartition(".")[0]
    return {
        "image_id": int(stem) if stem.isdecimal() else stem,
        "file_name": name,
        "category_id": place % 2 + first_class,
        "bbox": [12 + 20 * place, 40, 16, 20],
        "score": 0.9 - place / 10,
    }


def write(folder, *records, line_end="\n"):
    path = folder / "set.ndjson"
    path.write_bytes("".join(json.dumps(record) + line_end for record in records).encode())
    return path


def codes(scored):
    return [notice.code for notice in scored.notices]


@pytest.mark.parametrize("own", ["abcdefg", "7654321", "0123456", "3456789"])
@pytest.mark.parametrize("saved_by", ["val", "predict"])
@pytest.mark.parametrize("is_text", [False, True])
def test_pictures_go_by_their_own_names_or_by_those_that_val_gives(tmp_path, own, saved_by, is_text):
    entries = [entry(f"{name}.jpg", place) for place, name in enumerate(own)]
    truth = write(tmp_path, HEADER, entry("t.jpg", 0, "train"), *entries, line_end="\r\n\n")
    names = range(2, 9) if saved_by == "val" else own
    found = [result(f"{name}.jpg", place) for place, name in enumerate(names)]
    if is_text:
        (found := tmp_path / "labels").mkdir()
        for name, each in zip(names, entries, strict=True):
            (found / f"{name}.txt").write_text(" ".join(map(str, [*each["annotations"]["boxes"][0], 0.9])))
    scored = apmeter.evaluate(truth, found)
    assert (scored.map, scored.image_count, list(scored.per_class)) == (pytest.approx(1), 7, ["cat", "dog"])


def test_a_hashed_name_an_empty_image_and_another_split(tmp_path):
    hashed = entry("a.jpg", 1, "test", url=f"https://example.com/{HASH}.jpg?key=1")
    truth = write(tmp_path, HEADER, entry("b.jpg", 0), hashed, entry("c.jpg", 0, "test", annotations={}))
    scored = apmeter.evaluate(truth, [result(f"{HASH}_2.jpg", 1)], split="test")
    assert (scored.map, scored.image_count) == (pytest.approx(1), 2)


@pytest.mark.parametrize(
    ("task", "kind", "numbers", "iou_type", "shape"),
    [
        (
            "segment",
            "segments",
            [0.1, 0.1, 0.5, 0.1, 0.5, 0.9],
            "segm",
            {"segmentation": [[20, 10, 100, 10, 100, 90]]},
        ),
        (
            "obb",
            "obb",
            [0.5, 0.1, 0.7, 0.5, 0.5, 0.9, 0.3, 0.5],
            "obb",
            {"poly": [100, 10, 140, 50, 100, 90, 60, 50]},
        ),
        (
            "pose",
            "pose",
            [0.5, 0.5, 0.5, 0.5, 0.4, 0.4, 0.6, 0.6],
            "keypoints",
            {"keypoints": [80, 40, 120, 60]},
        ),
        (
            "pose",
            "pose",
            [0.5, 0.5, 0.5, 0.5, 0.4, 0.4, 0.6, 0.6],
            "keypoints",
            {"keypoints": [80, 40, 1, 120, 60, 1]},
        ),
    ],
)
def test_other_tasks(tmp_path, task, kind, numbers, iou_type, shape):
    header = HEADER | {"task": task} | ({"kpt_shape": [2, 2]} if task == "pose" else {})
    truth = write(tmp_path, header, entry("a.jpg", 0, annotations={kind: [[0, *numbers]]}))
    found = [{"image_id": "a", "category_id": 0, "score": 0.9, **shape}]
    sigmas = [0.1, 0.1] if task == "pose" else None
    assert apmeter.evaluate(truth, found, "coco", iou_type, sigmas=sigmas).map == pytest.approx(1)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([HEADER], "then one for each image"),
        ([HEADER, [1]], "line 2"),
        ([HEADER, entry("a.jpg", 0), {"file": "b.jpg"}], "line 3: it has no 'split'"),
        ([HEADER, entry(None, 0)], "line 2"),
        ([HEADER, entry("a.jpg", 0, annotations={"boxes": [[0, 0.5]]})], "line 2, its annotations, line 1"),
        ([HEADER, entry("a.jpg", 0, annotations={"boxes": [[0, None]]})], "line 2"),
        ([HEADER, entry("a.jpg", 0, annotations={"boxes": [[0]], "obb": [[0]]})], "more than one kind"),
        ([HEADER | {"task": "classify"}, entry("a.jpg", 0)], "no objects to find"),
    ],
)
def test_faults_are_named(tmp_path, records, message):
    with pytest.raises(InputError, match=message):
        apmeter.evaluate(write(tmp_path, *records), [])


@pytest.fixture
def truth(tmp_path):
    return write(tmp_path, HEADER, *(entry(f"{name}.jpg", place) for place, name in enumerate("abcdefgh")))


@pytest.mark.parametrize(
    ("first_class", "options", "is_inferred"),
    [(1, {}, True), (0, {}, False), (1, {"class_offset": -1}, False)],
)
def test_the_ids_show_where_classes_count_from(truth, first_class, options, is_inferred):
    found = [result(f"{name}.jpg", place, first_class) for place, name in enumerate("abcdefgh")]
    scored = apmeter.evaluate(truth, found, **options)
    assert scored.map == pytest.approx(1) and ("classes-from-one" in codes(scored)) == is_inferred


def test_ids_that_prove_nothing_are_left_to_the_boxes(tmp_path):
    """The last class is never predicted."""
    header = HEADER | {"class_names": dict(enumerate(["cat", "dog", "bird"]))}
    truth = write(tmp_path, header, *(entry(f"x{number}.jpg", number % 8) for number in range(40)))
    with pytest.raises(InputError) as refusal:
        apmeter.evaluate(truth, [result(f"x{number}.jpg", number % 8) for number in range(40)])
    assert refusal.value.options == {"class_offset": -1}


def test_a_model_with_one_class_more_is_not_shifted_in_silence(tmp_path):
    """It never predicts class 0, and has a class 3 that the truth lacks."""
    names = {"class_names": dict(enumerate(["ant", "bee", "cat"]))}
    entries = [entry(f"x{number}.jpg", number % 8) for number in range(40)]
    for each in entries:
        each["annotations"]["boxes"][0][0] += 1
    found = [result(f"x{number}.jpg", number % 8) for number in range(40)]
    found.append(found[0] | {"category_id": 3, "score": 0.01})
    truth = write(tmp_path, HEADER | names, *entries)
    with pytest.raises(InputError) as refusal:
        apmeter.evaluate(truth, found)
    for options in (refusal.value.options, {"join_classes_by": "id"}):
        assert apmeter.evaluate(truth, found, **options).map == pytest.approx(1)


def test_the_minival_split(tmp_path):
    for split, line in (("val", "0 0.5 0.5 0.1 0.1"), ("minival", "0 0.3 0.3 0.2 0.2")):
        (tmp_path / split).mkdir()
        (tmp_path / split / "a.txt").write_text(line)
    (tmp_path / "data.yaml").write_text("val: val\nminival: minival\nnc: 1")
    (tmp_path / "found").mkdir()
    (tmp_path / "found" / "a.txt").write_text("0 0.3 0.3 0.2 0.2 0.9")
    assert apmeter.evaluate(tmp_path / "data.yaml", tmp_path / "found", split="minival").map == pytest.approx(
        1
    )
