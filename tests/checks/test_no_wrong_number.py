"""Any mistake gives the right figure, a stop, or a notice. Honest input is never stopped."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from check_cases import command
from door_cases import in_partitions, outcome
from format_cases import notice_codes, refusal, write
from mistake_cases import (
    EVERY_MISTAKE,
    MISTAKES,
    any_honest,
    coco,
    folders,
    follow,
    good_model,
    honest,
    right_figure,
    table,
    verdict,
)
from stream_cases import write_json, write_shards

import apmeter
from apmeter.data.layouts import LAYOUTS

WRITERS = [coco, table, folders]
PAIRS = [pair for pair in combinations(EVERY_MISTAKE, 2) if pair[0][0] != pair[1][0]]
UNFITTED = {
    "odd letterbox",
    "odd size",
    "another split",
    "two runs",
    "truth twice",
    "y from below",
    "mirrored",
}
"""No option undoes these."""


def scene(seed=0, **changes):
    settings = {"images": 40, "objects": 4, "classes": 6, "side": 0.2, "error": 0.03} | changes
    return honest(np.random.default_rng(seed), **settings)


def mistaken(name, case):
    return next(group[name] for group in MISTAKES.values() if name in group)(case, np.random.default_rng(0))


def evaluated(case, **more):
    truth, found, options = coco(None, case)
    return apmeter.evaluate(truth, found, **options | more)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("mistake", EVERY_MISTAKE, ids=lambda mistake: mistake[1])
def test_each_mistake(mistake, writer, tmp_path):
    found = {verdict(seed, [mistake], writer, tmp_path / str(seed)) for seed in range(3)}
    assert found <= {"right", "stopped", "flagged"}
    if writer is coco:
        assert ("right" in found) == (mistake[1] not in UNFITTED)


@pytest.mark.parametrize("number", range(len(PAIRS)))
def test_mistakes_in_pairs(number, tmp_path):
    # In ten predicted images, a second mistake can touch too few detections to be seen.
    images = [90] if "coverage" in dict(PAIRS[number]) else [30, 90]
    found = verdict(number, PAIRS[number], WRITERS[number % 3], tmp_path, images=images)
    assert found in ("right", "stopped", "flagged"), PAIRS[number]


@pytest.mark.parametrize("first", range(0, 1000, 100))
def test_honest_scenes_are_scored(first):
    for seed in range(first, first + 100):
        assert 0 <= evaluated(any_honest(seed)).map <= 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_order_of_the_four_numbers(layout):
    case = scene()
    left, top, right, bottom = case.found[:, 2:6].T
    numbers = {
        "left": left,
        "top": top,
        "right": right,
        "bottom": bottom,
        "width": right - left,
        "height": bottom - top,
    }
    numbers |= {"centre x": (left + right) / 2, "centre y": (top + bottom) / 2}
    rows = case.found.copy()
    rows[:, 2:6] = np.column_stack([numbers[word] for word in LAYOUTS[layout].words.split(", ")])
    result, was_advised = follow(*coco(None, replace(case, found=rows)))
    assert (result.map, was_advised) == (pytest.approx(right_figure(case)), layout != "xyxy")


def test_a_letterbox_that_is_padded_only_to_the_networks_stride():
    case = next(case for case in map(scene, range(9)) if (case.sizes == (1920, 1080)).all())
    rows = case.found.copy()
    rows[:, 2:6] = rows[:, 2:6] / 3 + [0, 12, 0, 12]
    truth, found, options = coco(None, replace(case, found=rows))
    assert refusal(truth, found, **options).options == {"pred_letterbox": (640, 384)}
    assert apmeter.evaluate(truth, found, pred_letterbox=(640, 384), **options).map == pytest.approx(
        right_figure(case)
    )


@pytest.mark.parametrize("name", ["letterbox", "own order", "positions", "first third", "half size", "yxyx"])
def test_the_options_work_on_the_command_line(name, tmp_path):
    case = scene()
    truth, found, options = coco(None, mistaken(name, case))
    paths = write_json(tmp_path / "t.json", truth), write_json(tmp_path / "p.json", found)
    words = [*paths, "--truth-box-format", "xyxy", "--pred-box-format", "xyxy", "--json", "-"]
    (error,) = json.loads(command("check", *words)[1])["errors"]
    assert (
        json.loads(command("eval", *words, *error["options"])[1])["map"]
        == follow(truth, found, options)[0].map
    )


@pytest.mark.parametrize(
    "name", ["letterbox", "own order", "one too low", "first third", "yxyx", "truth twice"]
)
def test_large_shards_are_diagnosed_as_one_file_is(name, tmp_path):
    truth, found, options = coco(None, mistaken(name, scene()))
    shards = write_shards(tmp_path / "p", found, 3)
    error = refusal(truth, found, **options)
    with pytest.raises(apmeter.InputError) as caught:
        in_partitions(truth, shards, **options)
    assert (caught.value.code, caught.value.options) == (error.code, error.options)
    options |= error.options
    assert outcome(lambda: in_partitions(truth, shards, **options)) == outcome(
        lambda: apmeter.evaluate(truth, found, **options)
    )


@pytest.mark.parametrize("name", [name for _, name in EVERY_MISTAKE])
def test_as_is_scores_anything_that_pairs(name, tmp_path):
    truth, found, options = coco(tmp_path, mistaken(name, scene()))
    result = apmeter.evaluate(truth, found, as_is=True, unknown_images="empty", **options)
    assert result.notices and (0 <= result.map <= 1 or name == "truth upside down")  # No area, so no band.


def test_skipping_unknown_images_is_offered_only_where_the_rest_fit():
    truth, found, options = coco(None, scene())
    assert refusal(truth, [*found, {**found[0], "image_id": 999}], **options).options == {
        "unknown_images": "skip"
    }
    truth, found, options = coco(None, mistaken("another split", scene()))
    error = refusal(truth, [*found, {**found[0], "image_id": 999}], **options)
    assert (error.code, error.options) == ("unknown-images", {}) and "skip" not in str(error)


def test_skipping_is_named_but_not_vouched_for_under_a_fixed_camera():
    truth = {
        "images": [{"id": image} for image in range(15)],
        "categories": [{"id": 1, "name": "boat"}],
        "annotations": [
            {"image_id": image, "category_id": 1, "bbox": [90, 90, 60, 60]} for image in range(15)
        ],
    }
    found = [
        {"image_id": image, "category_id": 1, "bbox": [102, 90, 60, 60], "score": 0.9}
        for image in (*range(15), 311)
    ]
    error = refusal(truth, found)
    assert (error.code, error.options) == ("unknown-images", {}) and "skip" in str(error)


def test_skipping_isnt_offered_where_large_boxes_match_by_chance(tmp_path):
    assert verdict(50081, [("frame", "fractions"), ("images", "positions")], folders, tmp_path) == "stopped"


def test_a_class_order_isnt_offered_for_a_partial_list():
    """The model has a class in the middle of the alphabet that the truth lacks."""
    case = scene()
    truth, found, options = coco(None, case)
    number = {"apple": 0, "drum": 1, "kettle": 2, "lamp": 3, "mug": 5, "zebra": 6}
    found = [
        {**each, "category_id": number[truth["categories"][each["category_id"] - 1]["name"]]}
        for each in found
    ]
    assert "class_order" not in refusal(truth, found, **options).options
    assert follow(truth, found, options)[0].map == pytest.approx(right_figure(case))


def test_the_notice_has_the_count_and_the_figure_without_those_images():
    case = scene(objects=1, clutter=0, recall=1)
    truth, found, options = coco(None, case)
    found = [each for each in found if each["image_id"] % 2]
    result = apmeter.evaluate(truth, found, **options)
    without = apmeter.evaluate(truth, found, unpredicted_images="skip", **options)
    (notice,) = (each for each in result.notices if each.code == "images-without-predictions")
    assert "20 of the 40 images" in notice.message and f"AP is {without.map:.4f}" in notice.message
    assert without.map == right_figure(case, list(range(1, 41, 2))) > result.map
    assert "images-without-predictions" not in notice_codes(
        apmeter.evaluate(truth, found, unpredicted_images="missed", **options)
    )


def test_a_model_of_one_class_is_silent_on_the_others_images():
    case = scene(images=90, objects=2, clutter=0, confusion=0)
    for rows in (case.truth, case.found):
        rows[:, 1] = rows[:, 0] // 15
    assert evaluated(replace(case, found=case.found[case.found[:, 1] == 0])).map < 0.2


@pytest.mark.parametrize("run", [apmeter.evaluate, in_partitions])
@pytest.mark.parametrize("count", [2, 3, 8])
def test_shards_of_one_run_score_and_runs_dont(run, count, tmp_path):
    truth, found, options = coco(None, scene(copies=2))
    expected = apmeter.evaluate(truth, found, **options).map
    orders = {
        "image": found,
        "class": sorted(found, key=lambda each: each["category_id"]),
        "shuffled": [found[row] for row in np.random.default_rng(0).permutation(len(found))],
    }
    for name, records in orders.items():
        assert run(truth, write_shards(tmp_path / name, records, count), **options).map == expected
    runs = [
        [{**each, "score": each["score"] - number / 1000} for each in coco(None, scene())[1]]
        for number in range(count)
    ]
    paths = [
        write_json(tmp_path / f"{name}.json", records)
        for name, records in zip("abcdefgh", runs, strict=False)
    ]
    assert outcome(lambda: run(coco(None, scene())[0], paths, **options)) == "different-runs"


def test_predictions_that_were_appended_to():
    truth, found, options = coco(None, scene())
    assert refusal(truth, np.repeat(found, 2).tolist(), **options).code == "repeated-predictions"
    again = [{**each, "score": each["score"] * 0.99} for each in found]
    error = refusal(truth, found + again, **options)
    assert error.code == "different-runs" and f"from record {len(found) + 1}" in str(error)


@pytest.mark.parametrize("key", ["score", "category_id"])
def test_a_model_that_repeats_itself_scores_in_any_order(key):
    truth, found, options = coco(None, scene(copies=2, classes=2))
    expected = apmeter.evaluate(truth, found, **options).map
    assert apmeter.evaluate(truth, sorted(found, key=lambda each: each[key]), **options).map == expected


@pytest.mark.parametrize("key", ["id", "name"])
@pytest.mark.parametrize("agreeing", [0, 30])
def test_the_boxes_settle_ids_that_also_fit_the_names(key, agreeing):
    case = scene()
    truth, found, options = coco(None, case)
    stem = {number: number for number in range(1, agreeing + 1)}
    rest = list(range(agreeing + 1, 41))
    stem |= dict(zip(rest, np.roll(rest, 3).tolist(), strict=True))
    for image in truth["images"]:
        image["file_name"] = f"{stem[image['id']]:05}.jpg"
    found = [{**each, "image_id": stem[each["image_id"]]} for each in found] if key == "name" else found
    evaluator = apmeter.Evaluator(truth=truth, **options)
    for image in {each["image_id"] for each in found}:
        own = [each for each in found if each["image_id"] == image]
        columns = {"boxes": "bbox", "scores": "score", "labels": "category_id"}
        evaluator.update(
            [{"image_id": image} | {name: [each[field] for each in own] for name, field in columns.items()}]
        )
    assert apmeter.evaluate(truth, found, **options).map == evaluator.compute().map == right_figure(case)


@pytest.mark.parametrize("stranger", ["b/1", "c/1", "c/3"])
def test_an_image_isnt_borrowed_from_another_folder(stranger):
    def rows(names, **more):
        return [{"image": name, "class": "cat", "x1": 0, "y1": 0, "x2": 9, "y2": 9, **more} for name in names]

    truth = rows(["a/1", "a/2", "a/3", "b/2"])
    assert (
        apmeter.evaluate(truth, rows([stranger, "a/2", "b/2"], score=1), "voc12").per_class["cat"].recall
        == 0.5
    )
    assert apmeter.evaluate(truth, rows(["/data/a/1.jpg", "/data/b/2.jpg"], score=1), "voc12").map == 0.5


def test_the_test_split_is_taken_where_it_alone_has_the_images(tmp_path):
    for split, name in (("val", "a"), ("test", "b"), ("train", "c")):
        (tmp_path / "labels" / split).mkdir(parents=True)
        (tmp_path / "labels" / split / f"{name}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.txt").write_text("0 0.5 0.5 0.2 0.2 0.9\n")
    truth = tmp_path / "data.yaml"
    truth.write_text("train: images/train\nval: images/val\ntest: images/test\nnames: [cat]\n")
    assert apmeter.evaluate(truth, tmp_path / "b").map == pytest.approx(1)
    assert refusal(truth, tmp_path / "b", split="val").options == {"split": "test"}
    assert refusal(truth, tmp_path / "c").options == {"split": "train"}


def test_predictions_of_another_split(tmp_path):
    for split, seed in (("val", 1), ("test", 2)):
        truth, found, options = folders(tmp_path / split, scene(seed))
        (tmp_path / "set").mkdir(exist_ok=True)
        truth.rename(tmp_path / "set" / split)
    assert refusal(tmp_path / "set", found, **options).options == {"split": "test"}


def test_oriented_boxes_are_scored_as_such(tmp_path):
    """The upright bounds overlap well, and the thin boxes not at all."""
    write(tmp_path / "t" / "a.txt", "0 10 10 0 110 100 100 110 barge 0\n200 10 210 0 310 100 300 110 barge 0")
    write(
        tmp_path / "p" / "Task1_barge.txt",
        "a 0.9 0 10 10 0 110 100 100 110\na 0.8 200 100 300 0 310 10 210 110",
    )
    sides = tmp_path / "t", tmp_path / "p"
    turned = apmeter.evaluate(*sides, "voc12")
    assert (turned.map, turned.protocol.iou_type, notice_codes(turned)) == (0.5, "obb", ["oriented-boxes"])
    assert apmeter.evaluate(*sides, "voc12", "bbox").map == 1
    assert (
        apmeter.side_by_side(*sides, "voc07,voc12")["voc12"].map
        == apmeter.reconcile(*sides, "voc12", "coco").start
        == 0.5
    )
    corners = [[0, 10, 10, 0, 110, 100, 100, 110], [200, 10, 210, 0, 310, 100, 300, 110]]
    records = [
        {"image_id": "a", "category_id": "barge", "bbox": [row[0], 0, 110, 110], "segmentation": [row]}
        for row in corners
    ]
    assert apmeter.evaluate(records, sides[1], "voc12").map == 0.5


def test_an_evaluator_takes_the_image_sizes_that_it_asks_for():
    found = {"boxes": [[0, 0, 0.5, 0.5]], "scores": [1], "labels": [1]}
    target = {"boxes": [[0, 0, 50, 20]], "labels": [1], "image_id": "a"}
    with pytest.raises(apmeter.InputError, match="image_sizes"):
        apmeter.Evaluator(pred_coordinates="normalised").update([found], [target])
    evaluator = apmeter.Evaluator("voc12", pred_coordinates="normalised", image_sizes={"a": (100, 40)})
    evaluator.update([found], [target])
    assert evaluator.compute().map == 1


def test_is_crowd_counts_in_arrays():
    found = [{"boxes": [[0, 0, 9, 9]], "scores": [1], "labels": [1]}]
    target = {"boxes": [[0, 0, 9, 9], [20, 20, 90, 90]], "labels": [1, 1], "is_crowd": [0, 1]}
    for truth in (target, [target], {key: [value] for key, value in target.items()}):
        assert apmeter.evaluate(truth, found).map == pytest.approx(1)
    evaluator = apmeter.Evaluator()
    evaluator.update(found, [target])
    assert evaluator.compute().map == pytest.approx(1)


def test_a_good_model_has_neither_notice():
    for seed in range(20):
        assert set(notice_codes(evaluated(good_model(np.random.default_rng(seed))))) <= {"scores-cut"}
