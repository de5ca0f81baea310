"""Input that doesn't say all: it scores if its numbers settle it, or else one message says what to pass."""

import json

import numpy as np
import pytest
from format_cases import notice_codes, refusal, write

import apmeter

IMAGES = range(3, 33)
CORNERS = np.random.default_rng(0).integers(300, 900, (40, 2, 2)).tolist()
BOXES = [[[x, y, x + 60, y + 40] for x, y in image] for image in CORNERS]


def table(path, header, line, images=IMAGES):
    lines = (line(image, ",".join(map(str, box))) for image in images for box in BOXES[image])
    return write(path, "\n".join([header, *lines]) + "\n")


def truth(folder, name="{}".format, images=IMAGES):
    return table(folder / "t.csv", "image,class,x1,y1,x2,y2", lambda i, box: f"{name(i)},cat,{box}", images)


def found(folder, name="{}".format, images=IMAGES):
    header = "image,class,score,x1,y1,x2,y2"
    return table(folder / "p.csv", header, lambda i, box: f"{name(i)},cat,0.{i},{box}", images)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("{}", "frame_{:06}.jpg"),
        ("COCO_val2014_{:012}.jpg", "{}"),
        ("gt_img_{}.txt", "res_img_{}.txt"),
        ("page{}.pdf", "page{}_pred.png"),
    ],
)
def test_names_with_a_prefix_or_suffix_of_their_own(tmp_path, ours, theirs):
    sides = truth(tmp_path, ours.format), found(tmp_path, theirs.format)
    assert refusal(*sides).options == {"join_images_by": "core"}
    assert apmeter.evaluate(*sides, join_images_by="core").map == pytest.approx(1)


def test_another_split_with_the_same_numbers_is_refused(tmp_path):
    sides = truth(tmp_path, "train_{}.jpg".format), found(tmp_path, lambda i: f"test_{35 - i}.jpg")
    error = refusal(*sides)
    assert error.code == "unknown-images" and not error.options and "join_images_by='core'" in str(error)
    assert apmeter.evaluate(*sides, join_images_by="core").map < 0.05


def test_frames_that_count_from_another_number_are_not_scored_as_they_are(tmp_path, monkeypatch):
    moving = [[[6 * frame + x, 50, 6 * frame + x + 30, 90] for x in (0, 400)] for frame in range(40)]
    monkeypatch.setitem(globals(), "BOXES", moving)
    sides = truth(tmp_path), found(tmp_path, lambda i: f"frame_{i - 1:04}.jpg")
    error = refusal(*sides)
    assert error.options == {"join_images_by": "core", "image_offset": 1}
    assert apmeter.evaluate(*sides, **error.options).map == pytest.approx(1)


def as_text(folder, convert, score=""):
    for image in (3, 4):
        lines = (f"cat {score} {' '.join(map(str, convert(*box)))}\n" for box in BOXES[image])
        write(folder / f"{image}.txt", "".join(lines))
    return folder


LAYOUTS = [
    lambda *corners: corners,
    lambda left, top, right, bottom: (left, top, 60, 40),
    lambda left, top, right, bottom: (left + 30, top + 20, 60, 40),
]


@pytest.mark.parametrize("convert", LAYOUTS)
def test_the_other_side_shows_which_layout_to_pass(tmp_path, convert):
    for sides in (
        (truth(tmp_path, images=(3, 4)), as_text(tmp_path / "p", convert, 0.9)),
        (as_text(tmp_path / "t", convert), found(tmp_path, images=(3, 4))),
    ):
        error = refusal(*sides)
        assert error.code == "need-box-format"
        assert apmeter.evaluate(*sides, **error.options).map == pytest.approx(1)


@pytest.mark.parametrize("convert", LAYOUTS)
def test_two_open_layouts_stay_open(tmp_path, convert):
    sides = as_text(tmp_path / "t", convert), as_text(tmp_path / "p", convert, 0.9)
    assert (error := refusal(*sides)).code == "need-box-format" and not error.options


def test_boxes_that_match_in_no_layout_settle_none(tmp_path):
    elsewhere = as_text(tmp_path / "p", lambda *corners: [each + 2000 for each in corners], 0.9)
    error = refusal(truth(tmp_path, images=(3, 4)), elsewhere)
    assert error.code == "need-box-format" and not error.options


def test_one_message_has_the_column_faults_of_both_sides(tmp_path):
    ours = table(tmp_path / "t.csv", "source_image,class,x1,y1,x2,y2", "{},cat,{}".format)
    theirs = table(tmp_path / "p.csv", "image,class,det_conf,x1,y1,x2,y2", "{0},cat,0.{0},{1}".format)
    error = refusal(ours, theirs)
    assert error.options == {"truth_columns": "image=source_image", "pred_columns": "score=det_conf"}
    assert apmeter.evaluate(ours, theirs, **error.options).map == pytest.approx(1)


def test_tables_of_one_image(tmp_path):
    ours = table(tmp_path / "t.csv", "x1,y1,x2,y2", "{1}".format, (3,))
    theirs = table(tmp_path / "p.csv", "x1,y1,x2,y2,score", "{1},0.9".format, (3,))
    message = str(refusal(ours, theirs))
    assert "truth_columns='image=file'" in message and "pred_columns='image=file'" in message
    assert apmeter.evaluate(ours, theirs, columns="image=file").map == pytest.approx(1)


def test_a_column_called_file_still_gives_the_image(tmp_path):
    theirs = table(tmp_path / "p.csv", "File,class,score,x1,y1,x2,y2", "{0},cat,0.{0},{1}".format)
    assert apmeter.evaluate(truth(tmp_path), theirs, pred_columns="image=file").map == pytest.approx(1)


def test_one_message_has_the_fault_that_the_remedy_leads_to(tmp_path):
    ours = table(tmp_path / "t.csv", "image,class,x1,y1,x2,y2", lambda i, box: f"{i},{'ab'[i % 2]},{box}")
    theirs = table(tmp_path / "p.csv", "image,score,x1,y1,x2,y2", "{},0.01,{}".format, range(3, 18))
    error = refusal(ours, theirs)
    assert error.options == {"class_agnostic": True, "unpredicted_images": "skip"}
    assert apmeter.evaluate(ours, theirs, **error.options).map == pytest.approx(1)


def test_predictions_without_a_class_are_of_the_only_one(tmp_path):
    theirs = table(tmp_path / "p.csv", "image,score,x1,y1,x2,y2", "{0},0.{0},{1}".format)
    assert apmeter.evaluate(truth(tmp_path), theirs).map == pytest.approx(1)


@pytest.mark.parametrize("convert", LAYOUTS[:2])
@pytest.mark.parametrize(
    "listed", [lambda b: [*b, 0.5], lambda b: [0.5, *b], lambda b: [*b, 0.5, 7], lambda b: [7, 0.5, *b]]
)
def test_a_prediction_as_one_list(tmp_path, listed, convert):
    ours = table(tmp_path / "t.csv", "image,class,x1,y1,x2,y2", "{},7,{}".format)
    lists = {image: [listed(convert(*box)) for box in BOXES[image]] for image in IMAGES}
    theirs = write(tmp_path / "p.json", json.dumps(lists))
    options = {} if convert is LAYOUTS[0] else refusal(ours, theirs).options
    result = apmeter.evaluate(ours, theirs, **options)
    assert result.map == pytest.approx(1) and "columns-inferred" in notice_codes(result)


@pytest.mark.parametrize("listed", [lambda b: [*b, 1], lambda b: [*(each / 1000 for each in b), 0.5]])
def test_a_list_whose_score_doesnt_stand_out(tmp_path, listed):
    lists = {f"{image}.jpg": list(map(listed, BOXES[image])) for image in IMAGES}
    assert refusal(truth(tmp_path), lists).code == "missing-column"


def record(box, **more):
    return dict(zip(("x1", "y1", "x2", "y2"), box, strict=True), score=0.9, **more)


@pytest.mark.parametrize(
    ("document", "columns"),
    [
        ({"dog": [record(BOXES[3][0], image="3.jpg")]}, "class=key"),
        ({"results": {"dog": [record(BOXES[3][0], image="3.jpg")]}}, "class=key"),
        ([{"image": "3.jpg", "objects": {"dog": [record(BOXES[3][0])]}}], "class=key"),
        ({"3.jpg": {"dog": [record(BOXES[3][0])]}}, "image=key,class=key2"),
        ({"dog": {"3.jpg": [record(BOXES[3][0])]}}, "class=key,image=key2"),
    ],
)
def test_the_only_key_is_the_class(tmp_path, document, columns):
    lines = [
        f"3.jpg,{name},{','.join(map(str, box))}" for name, box in zip(("dog", "cat"), BOXES[3], strict=True)
    ]
    ours = write(tmp_path / "t.csv", "\n".join(["image,class,x1,y1,x2,y2", *lines]))
    theirs = write(tmp_path / "p.json", json.dumps(document))
    assert apmeter.evaluate(ours, theirs, pred_columns=columns).map == pytest.approx(0.5)


def test_a_face_without_its_last_attribute(tmp_path):
    ours = write(tmp_path / "t.txt", "a.jpg\n1\n10 10 50 50 0 0 0 0 0\nb.jpg\n1\n20 20 50 50 0 0 0 0 0 0\n")
    theirs = write(tmp_path / "p.txt", "a.jpg\n1\n10 10 50 50 0.9\nb.jpg\n1\n20 20 50 50 0.8\n")
    assert apmeter.evaluate(ours, theirs).map == pytest.approx(1)


def test_a_quaternion_is_no_box(tmp_path):
    records = [{"image": f"{image}.jpg", "rotation": [0.1, 0, 0.2, 0.97], "score": 0.9} for image in IMAGES]
    ours = [{key: each[key] for key in ("image", "rotation")} for each in records]
    sides = write(tmp_path / "t.json", json.dumps(ours)), write(tmp_path / "p.json", json.dumps(records))
    assert refusal(*sides, box_format="xyxy").code.startswith("missing-")


def test_eight_whole_numbers_are_not_imagenets_seven(tmp_path):
    theirs = write(tmp_path / "3.txt", "10,10,60,12,58,40,8,38\n" * 6)
    error = refusal(truth(tmp_path), theirs)
    assert error.code == "unknown-format" and "pred_columns" in str(error)
