"""Rows without a header: each tool's layout, the user's own order, and what fits neither."""

import json
import zipfile

import format_cases
import numpy as np
import pytest
import row_cases
from format_cases import (
    CLASSES,
    PREDICTIONS,
    SIZES,
    TRUTH,
    by_image,
    line,
    notice_codes,
    refusal,
    write,
)

import apmeter
from apmeter.formats.locate.source import locate
from apmeter.formats.request import Request
from apmeter.parsing.text import fields
from apmeter.pipeline import read as read_side


def read(path, side="truth", **options):
    request = Request(side, options=options)
    return read_side(locate(path, request), request)


def in_coco(tmp_path, truth=TRUTH, predictions=PREDICTIONS, **options):
    sides = format_cases.coco(tmp_path / "t", truth), format_cases.coco(tmp_path / "p", predictions)
    return apmeter.evaluate(*sides, **options)


def assert_same(result, expected):
    assert 0 < expected.map < 1
    assert result.metrics == pytest.approx(expected.metrics, abs=1e-9, nan_ok=True)


SAVED_AS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "no last newline": lambda text: text.rstrip("\n"),
}


def resave(path, change):
    for file in path.rglob("*.txt") if path.is_dir() else [path]:
        write(file, change(file.read_text(encoding="utf-8")))
    return path


@pytest.mark.parametrize("change", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(
    ("truth", "predictions", "options"),
    [
        (row_cases.keras_yolo3, row_cases.darknet, {}),
        (row_cases.keras_yolo3, row_cases.keras_yolo3, {}),
        (row_cases.retinanet, row_cases.retinanet, {}),
        (row_cases.retinanet, row_cases.kaggle, {"classes": CLASSES}),
        (row_cases.kaggle, row_cases.kaggle, {}),
        (row_cases.visdrone, row_cases.visdrone, {}),
        (row_cases.mot, row_cases.mot, None),
        (row_cases.widerface, row_cases.widerface, None),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_each_tool_scores_as_coco_does(truth, predictions, options, change, tmp_path, monkeypatch):
    monkeypatch.setattr(fields, "CHUNK_SIZE", 200)
    sides = truth(tmp_path / "a", TRUTH), predictions(tmp_path / "b", PREDICTIONS)
    result = apmeter.evaluate(*(resave(side, change) for side in sides), **options or {})
    assert_same(result, in_coco(tmp_path, class_agnostic=options is None))


@pytest.mark.parametrize("gap", [";", "\t", "|", ", "])
def test_other_separators(gap, tmp_path):
    truth, predictions = (
        row_cases.retinanet(tmp_path / side, rows, gap) for side, rows in (("a", TRUTH), ("b", PREDICTIONS))
    )
    if gap == ";":
        resave(predictions, lambda text: text.replace(".", ",").replace(",jpg", ".jpg").replace(",v2", ".v2"))
    assert_same(apmeter.evaluate(truth, predictions), in_coco(tmp_path))


def test_files_of_a_folder_with_different_separators(tmp_path):
    folder = row_cases.visdrone(tmp_path / "b", PREDICTIONS)
    resave(folder / "a.txt", lambda text: text.replace(",", ";").replace(".", ","))
    resave(folder / "c.txt", lambda text: text.replace(",", " "))
    assert_same(apmeter.evaluate(row_cases.visdrone(tmp_path / "a", TRUTH), folder), in_coco(tmp_path))


def test_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("MOT17-02/gt/gt.txt", row_cases.mot_lines(TRUTH))
        archive.writestr("MOT17-02/det/det.txt", row_cases.mot_lines(PREDICTIONS))
    assert_same(apmeter.evaluate(*[tmp_path / "a.zip"] * 2), in_coco(tmp_path, class_agnostic=True))


@pytest.mark.parametrize(
    "writer", [row_cases.keras_yolo3, row_cases.retinanet, row_cases.kaggle, row_cases.darknet, row_cases.mot]
)
def test_a_bad_number_names_its_line(writer, tmp_path, monkeypatch):
    monkeypatch.setattr(fields, "CHUNK_SIZE", 200)
    path, number = writer(tmp_path, PREDICTIONS), str(PREDICTIONS[30].left)
    place = next(at for at, text in enumerate(path.read_text("utf-8").split("\n"), 1) if number in text)
    error = refusal(
        format_cases.coco(tmp_path, TRUTH), resave(path, lambda text: text.replace(number, "nan"))
    )
    assert (error.code, f"{path}, line {place}:" in str(error)) == ("bad-row", True)


@pytest.mark.parametrize(
    "last",
    ["a.jpg;1;2;3;4;cat", "a.jpg,1,2,3,4", "a.jpg,1,2,,4,cat", "a.jpg,,,,,cat", "#a.jpg,1,2,3,4,cat", "a"],
)
def test_no_row_is_dropped(last, tmp_path):
    path = resave(row_cases.retinanet(tmp_path, TRUTH), lambda text: text + last)
    assert f"line {len(TRUTH) + 2}:" in str(refusal(path, []))


def test_a_rows_words_arent_a_header(tmp_path):
    assert read(write(tmp_path / "a.csv", "img/a.jpg,1,2,30,40,box\n")).classes.ids == ["box"]


def test_a_list_with_landmarks_isnt_taken_for_more_boxes(tmp_path):
    path = write(tmp_path / "a.txt", "a.jpg\nb.jpg 1,2,30,40,5,6,7,80,90,0\n")
    assert "line 2: '1,2,30,40,5,6,7,80,90,0'" in str(refusal(path, []))
    found = read(path, truth_columns="x1,y1,x2,y2,-,-,-,-,-,class")
    assert (found.boxes.tolist(), found.classes.ids) == ([[1, 2, 30, 40]], [0])


def test_a_tools_lines_with_widths_and_heights(tmp_path):
    truth = row_cases.retinanet(
        tmp_path, [row._replace(right=row.xywh[2], bottom=row.xywh[3]) for row in TRUTH]
    )
    predictions = format_cases.coco(tmp_path, PREDICTIONS)
    assert "box-format-inferred" in notice_codes(apmeter.evaluate(truth, predictions))
    assert_same(apmeter.evaluate(truth, predictions, box_format="xywh"), in_coco(tmp_path))


def test_kaggles_boxes_without_a_class_are_of_the_truths_only_one(tmp_path):
    truth, predictions = ([row._replace(name="cat") for row in rows] for rows in (TRUTH, PREDICTIONS))
    cells = {image: "".join(line(r.score, *r.xywh) for r in own) for image, own in by_image(predictions)}
    lines = (f"{image};{' '.join(cell.split())}\n" for image, cell in cells.items())
    path = write(tmp_path / "wheat.csv", "image_id;predictionstring\n" + "".join(lines))
    assert_same(
        apmeter.evaluate(format_cases.coco(tmp_path, truth), path), in_coco(tmp_path, truth, predictions)
    )
    assert refusal(format_cases.coco(tmp_path, TRUTH), path).options == {"class_agnostic": True}


def test_kaggle_with_another_column(tmp_path):
    path = write(tmp_path / "a.csv", "image_id,model,PredictionString\na,1,0 0.5 1 2 3 4\n")
    assert "'model'" in str(refusal(format_cases.coco(tmp_path, TRUTH), path))


def test_darknets_further_classes_and_odd_names(tmp_path):
    box = "\t(left_x:   -1   top_y:    2   width: 1030   height:    4)\n"
    start = "Enter Image Path: my a.jpg: Predicted in 0.02 seconds.\n"
    found = read(
        write(tmp_path / "a.log", f"{start}bat (animal): 90%{box}50 km: 30%\n7: 5%{box}"), "predictions"
    )
    assert (found.images.ids, found.classes.ids) == (["my a.jpg"], ["bat (animal)", "50 km", 7])
    assert (found.score.tolist(), found.boxes.tolist()) == ([0.9, 0.3, 0.05], [[-1, 2, 1030, 4]] * 3)
    with pytest.raises(apmeter.InputError, match="-ext_output"):
        read(write(tmp_path / "a.txt", f"{start}dog: 90%\n"), "predictions")


def test_mot_sequences_stay_apart(tmp_path):
    halves = {"MOT17-02": "a", "MOT17-04": "c"}
    for name, image in halves.items():
        for rows in (TRUTH, PREDICTIONS):
            row_cases.mot(
                tmp_path / "train" / name, [r._replace(image="a") for r in rows if r.image == image]
            )
        write(tmp_path / "out" / f"{name}.txt", (tmp_path / "train" / name / "det/det.txt").read_text())
    kept = ([row for row in rows if row.image in halves.values()] for rows in (TRUTH, PREDICTIONS))
    expected = in_coco(tmp_path, *kept, class_agnostic=True)
    for truth in ("train", "train/*/gt/gt.txt"):
        for predictions in ("train", "out", "out/*.txt"):
            assert_same(apmeter.evaluate(tmp_path / truth, tmp_path / predictions), expected)
    assert refusal(tmp_path / "train/MOT17-02", tmp_path / "out").code == "unknown-images"


def test_mots_flag_and_distractors(tmp_path):
    # A pedestrian, an ignored one, a static person and a car, each with a detection. The first is last.
    kinds = [(1, 1), (0, 1), (0, 7), (0, 3)]
    truth = "".join(f"1,{n},{100 * n},9,50,50,{flag},{kind},1\n" for n, (flag, kind) in enumerate(kinds))
    found = "".join(f"1,-1,{100 * n},9,50,50,{n - 2}\n" for n in range(4))
    sides = write(tmp_path / "gt.txt", truth), write(tmp_path / "det.txt", found)
    result = apmeter.evaluate(*sides)
    assert (result.map, "shapes-skipped" in notice_codes(result)) == (0.5, True)
    assert refusal(*sides[::-1]).code == "swapped"


def test_mots_first_frame_is_cvats_frame_0(tmp_path):
    boxes = "".join(
        f'<box frame="{frame}" xtl="{60 * frame}" ytl="0" xbr="{60 * frame + 50}" ybr="50" outside="0"/>'
        for frame in range(3)
    )
    truth = write(
        tmp_path / "video.xml", f'<annotations><track id="0" label="car">{boxes}</track></annotations>'
    )
    found = write(tmp_path / "yolo.txt", "1,-1,0,0,50,50,0.9,-1,-1,-1\n2,-1,60,0,50,50,0.8,-1,-1,-1\n")
    assert apmeter.evaluate(truth, found, "voc12").map == pytest.approx(2 / 3)


def test_mot_with_classes_and_sizes(tmp_path):
    write(tmp_path / "seqinfo.ini", "[Sequence]\nimWidth=200\nimHeight=100\n")
    write(tmp_path / "gt/labels.txt", "car\nbus\n")
    truth = write(tmp_path / "gt/gt.txt", "1,1,10,10,50,50,1,2,1.0\n2,2,100,20,50,50,1,1,1.0\n")
    write(tmp_path / "yolo/000001.txt", "0 0.175 0.35 0.25 0.5 0.9\n")
    assert apmeter.evaluate(truth, tmp_path / "yolo", pred_classes=["bus"]).map == pytest.approx(0.5)
    tracks = write(tmp_path / "tracks.txt", "1,1,10,10,50,50,0.9,2,-1\n2,2,100,20,50,50,0.8,1,-1\n")
    assert apmeter.evaluate(truth, tracks).map == pytest.approx(1)


def test_visdrones_regions_and_attributes(tmp_path):
    rows = "9,9,50,50,0,0,0,0\n1,2,30,40,1,4,1,2,\n5,5,20,20,0,11,0,0\n5,5,20,20,0,4,0,1\n"
    write(tmp_path / "annotations/a.txt", rows)
    (tmp_path / "images").mkdir()
    pytest.importorskip("PIL.Image").new("L", (64, 48)).save(tmp_path / "images/a.jpg")
    truth = read(tmp_path, keep_attributes=["truncation", "occlusion"])
    assert [truth.classes.name(label) for label in truth.label[1:]] == ["car", "others", "car"]
    assert (truth.region.tolist(), truth.crowd.tolist()) == ([1, 0, 0, 0], [0, 0, 1, 1])
    assert truth.attributes.tolist() == [(0, 0), (1, 2), (0, 0), (0, 1)]
    assert truth.images.sizes.tolist() == [[64, 48]]


def test_visdrones_results_pair_with_converted_labels_by_name(tmp_path):
    write(tmp_path / "labels/a.txt", "0 0.2 0.2 0.2 0.2\n1 0.6 0.6 0.2 0.2\n")
    write(tmp_path / "labels/classes.txt", "pedestrian\npeople\n")
    write(tmp_path / "results/a.txt", "10 10 20 20 0.9 1 -1 -1 \n50 50 20 20 0.8 2 -1 -1 \n")
    result = apmeter.evaluate(tmp_path / "labels", tmp_path / "results", image_sizes={"a": (100, 100)})
    assert result.map == pytest.approx(1)


@pytest.mark.parametrize("count", [1, 3])
def test_widerfaces_count_must_be_right(count, tmp_path):
    path = write(tmp_path / "gt.txt", f"e/a.jpg\n{count}\n1 2 30 40\n5 6 30 40\ne/b.jpg\n1\n1 2 30 40\n")
    assert refusal(path, []).code == "bad-row"


def test_widerfaces_lists_arent_pooled(tmp_path):
    for split in ("train", "val"):
        write(tmp_path / f"{split}_gt.txt", f"e/{split}1.jpg\n1\n1 2 30 40\ne/{split}2.jpg\n1\n1 2 30 40\n")
    assert refusal(tmp_path, []).code == "need-split"


def test_paddle_numbers_images_by_their_lines(tmp_path):
    format_cases.voc(tmp_path, TRUTH)
    images, classes = list(SIZES)[::-1], CLASSES[::-1]
    write(tmp_path / "label_list.txt", "\n".join(classes))
    path = write(tmp_path / "valid.txt", "".join(f"./images/{n}.jpg ./Annotations/{n}.xml\n" for n in images))
    results = [
        {
            "image_id": images.index(r.image),
            "category_id": classes.index(r.name),
            "bbox": r.xywh,
            "score": r.score,
        }
        for r in PREDICTIONS
    ]
    for predictions in (
        write(tmp_path / "bbox.json", json.dumps(results)),
        row_cases.darknet(tmp_path, PREDICTIONS),
    ):
        assert_same(apmeter.evaluate(path, predictions), in_coco(tmp_path))
    (tmp_path / "Annotations/a.xml").unlink()
    assert "line 4" in str(refusal(path, results))


def own_rows(rows, gap):
    return "".join(line(*row.scores, "x", row.image, *row.xywh[::-1], row.name, gap=gap) for row in rows)


@pytest.mark.parametrize(("name", "gap", "top"), [("a.txt", " ", ""), ("a.csv", ",", "Run\na,b,c,d,e,f,g\n")])
def test_roles_in_order_for_both_sides(name, gap, top, tmp_path):
    truth = write(tmp_path / "t" / name, top + own_rows(TRUTH, gap))
    predictions = write(tmp_path / "p" / name, top + own_rows(PREDICTIONS, gap))
    expected = in_coco(tmp_path)
    known = [write(tmp_path / "k", rows=TRUTH) for write in (format_cases.csv, row_cases.keras_yolo3)]
    for each in (truth, *known):
        assert_same(apmeter.evaluate(each, predictions, columns="score,-,image,h,w,y,x,class"), expected)
    assert "pred_columns" in str(refusal(truth, predictions, columns="score,image,h,w,y,x,class"))


@pytest.mark.parametrize("suffix", [".txt", ".csv"])
def test_roles_in_order_in_a_file_an_image(suffix, tmp_path):
    for image, found in by_image(PREDICTIONS):
        write(tmp_path / "own" / f"{image}{suffix}", "".join(line(*r.yolo, r.score, r.name) for r in found))
    truth = format_cases.coco(tmp_path, TRUTH)
    result = apmeter.evaluate(truth, tmp_path / "own", pred_columns="cx cy w h score class")
    assert_same(result, in_coco(tmp_path))


def test_roles_in_order_within_a_tools_lines(tmp_path):
    path = write(tmp_path / "a.txt", "a.jpg 7,1,2,3,4 8,5,6,7,9\nb.jpg\n")
    found = read(path, truth_columns="image,class,x,y,w,h")
    assert (found.images.ids, found.classes.ids) == (["a.jpg", "b.jpg"], [7, 8])
    assert found.boxes.tolist() == [[1, 2, 3, 4], [5, 6, 7, 9]]


def test_the_other_roles(tmp_path):
    path = write(tmp_path / "a.csv", '7,a.jpg,64,48,3,"cat, ""wild""",1,1,2,3,4\n8,b.jpg,32,24,,,,,,,\n')
    found = read(
        path, truth_columns="image_id,image,image_width,image_height,class_id,class,crowd,x1,y1,x2,y2"
    )
    assert (found.images.ids, found.images.names) == ([7, 8], ["a.jpg", "b.jpg"])
    assert (found.classes.ids, found.classes.names) == ([3], ['cat, "wild"'])
    assert (found.images.sizes.tolist(), found.crowd.tolist()) == ([[64, 48], [32, 24]], [True])


@pytest.mark.parametrize(
    ("roles", "code"),
    [
        ("image,class,x1,y1,x2", "bad-option"),
        ("image,score,box,class", "bad-row"),
        ("image,class,box", "bad-row"),
    ],
)
def test_an_order_that_cant_be(roles, code, tmp_path):
    path = write(tmp_path / "a.txt", "a 1 10 20 30 40 0.5\n")
    assert refusal(format_cases.coco(tmp_path, TRUTH), path, pred_columns=roles).code == code


def spelled(form, rows, flags=()):
    def one(row, flag):
        x1, y1, x2, y2 = row.xyxy
        named = {"x1": x1, "y1": y1, "x2": x2, "y2": y2, "w": x2 - x1, "h": y2 - y1, "flag": flag}
        return form.format(row=row, number=CLASSES.index(row.name), **named) + "\n"

    return "".join(map(one, rows, flags or [1] * len(rows)))


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.txt", "{row.image}.jpg {row.name} {row.score} {x1} {y1} {x2} {y2}"),
        ("a.txt", "{row.image}.jpg {row.name} {x1} {y1} {x2} {y2} {row.score}"),
        ("a.txt", "{row.image}.jpg {x1},{y1},{x2},{y2} {row.name} {row.score}"),
        ("a.txt", "{row.image}.jpg\tlabel:\t{row.name}\t{row.score}\t[{x1}, {y1}, {x2}, {y2}]"),
        ("a.txt", "{row.image}.jpg {row.name} {row.score} ({x1}, {y1}), ({x2}, {y2})"),
        ("a.csv", "{row.image}.jpg,{row.name},{row.score},{x1},{y1},{x2},{y2}"),
        ("a.csv", '{row.image}.jpg,{row.name},{row.score},"[{x1}, {y1}, {x2}, {y2}]"'),
    ],
)
def test_rows_whose_fields_show_their_roles(name, form, tmp_path):
    truth = write(tmp_path / "gt" / name, spelled(form.replace("{row.score}", "").replace(",,", ","), TRUTH))
    result = apmeter.evaluate(truth, write(tmp_path / name, spelled(form, PREDICTIONS)))
    assert_same(result, in_coco(tmp_path))


def test_a_truths_field_of_ones_must_stay_so(tmp_path):
    form, found = "{row.image}.jpg {row.name} {flag} {x1} {y1} {x2} {y2}", PREDICTIONS
    sides = write(tmp_path / "gt.txt", spelled(form, TRUTH)), format_cases.coco(tmp_path / "p", found)
    assert "columns-inferred" in notice_codes(apmeter.evaluate(*sides))
    assert read(sides[0]).score is None
    write(sides[0], spelled(form, TRUTH) * 40 + spelled(form, TRUTH[:1], [0]))
    assert refusal(*sides).code == "bad-row"


@pytest.mark.parametrize(
    ("form", "order"),
    [
        ("{row.image} {row.name} {row.score} {x1} {y1} {x2} {y2}", "image,class,score,box"),
        ("{row.image}.jpg {number} {x1} {y1} {x2} {y2} {row.score}", "image,class,box,score"),
    ],
)
def test_a_likely_order_is_shown_but_not_taken(form, order, tmp_path):
    text = spelled(form, PREDICTIONS)
    error = refusal(format_cases.coco(tmp_path, TRUTH), write(tmp_path / "a.txt", text))
    assert (error.code, error.options) == ("unknown-format", {})
    assert all(part in str(error) for part in (order, repr(text.partition("\n")[0]), "retinanet `image x1"))


@pytest.mark.parametrize("name", ["gt.txt", "gt.csv"])
def test_mots_flag_counts_below_a_header(name, tmp_path):
    rows = "".join(f"{frame},1,10,20,30,40,{frame % 2},1,1\n" for frame in range(1, 7))
    path = write(tmp_path / name, f"frame,id,bb_left,bb_top,bb_width,bb_height,conf,class,visibility\n{rows}")
    assert read(path).difficult.tolist() == [False, True] * 3
    write(path, f"frame,id,x,y,w,h,conf,class,visibility\n{rows}")
    error = refusal(path, [])
    assert (error.code, "'mot'" in str(error)) == ("unused-column", True)
    assert read(path, truth_format="mot").difficult.tolist() == [False, True] * 3


def test_a_text_files_unknown_header_is_listed(tmp_path):
    text = "pic kind a b c d\n" + spelled("{row.image}.jpg cat {x1} {y1} {x2} {y2}", TRUTH)
    error = refusal(write(tmp_path / "gt.txt", text), [])
    assert (error.code, "'pic', 'kind'" in str(error)) == ("missing-column", True)


@pytest.mark.parametrize(
    "row", ["10 20 30 40 cat", "1,1,10,20,30,40,1,4,0,0", "Car 0 0 1.5 10 20 30 40 1 2 3"]
)
def test_nothing_is_offered_where_fields_could_be_two_things(row, tmp_path):
    error = refusal(write(tmp_path / "a.txt", f"{row}\n" * 9).parent, [])
    assert (error.code, error.options, row in str(error)) == ("unknown-format", {}, True)


SHAPES = {
    "bbox": "0.{0} 0.{0} 0.1 0.1",
    "segm": "0.{0} 0.{0} 0.{0}9 0.{0} 0.{0}5 0.{0}9",
    "obb": "0.{0}5 0.{0} 0.{0}9 0.{0}4 0.{0}5 0.{0}8 0.{0}1 0.{0}4",
    "keypoints": "0.{0}5 0.{0}5 0.1 0.1 0.{0}2 0.{0}2 {1} 0.{0}8 0.{0}8 {1} 0.{0}2 0.{0}8 {1}",
}


@pytest.mark.parametrize("score", [" 0.9", ""])
@pytest.mark.parametrize("iou_type", SHAPES)
def test_track_ids(iou_type, score, tmp_path):
    write(tmp_path / "labels/a.txt", "".join(f"0 {SHAPES[iou_type].format(n, 2)}\n" for n in (1, 3, 5)))
    lines = [f"0 {SHAPES[iou_type].format(n, 0.8)}{score}" for n in (1, 3, 5)]
    write(tmp_path / "plain/a.txt", "\n".join(lines))
    write(
        tmp_path / "tracked/a.txt",
        "".join(f"{text} {n}\n" for n, text in zip((1, 2, 17), lines, strict=True)),
    )
    truth = read_side(locate(tmp_path / "labels", Request()), Request(iou_type=iou_type))
    request = Request("predictions", iou_type, truth=truth)
    plain, tracked = (read_side(locate(tmp_path / name, request), request) for name in ("plain", "tracked"))
    assert notice_codes(tracked) == ["track-ids"]
    for column in ("boxes", "score", "corners", "keypoints"):
        np.testing.assert_array_equal(getattr(tracked, column), getattr(plain, column))


@pytest.mark.parametrize(("ending", "scores"), [("0.5 1", [0.5] * 3), ("1", [1] * 3)])
def test_one_track_is_told_from_a_score_of_one(ending, scores, tmp_path):
    for frame in range(3):
        write(tmp_path / "labels" / f"{frame}.txt", f"0 0.5 0.5 0.2 0.2 {ending}\n")
    assert read(tmp_path / "labels", "predictions").score.tolist() == scores
    assert read(tmp_path / "labels", "predictions", pred_format="yolo").score.tolist() == scores


def test_ultralytics_joins_a_subfolder_to_the_name(tmp_path):
    for folder, x in (("day", 0.2), ("at_night", 0.7)):
        write(tmp_path / "labels" / folder / "1.txt", f"0 {x} 0.5 0.2 0.2\n")
        write(tmp_path / "found" / f"{folder}_1.txt", f"0 {x} 0.5 0.2 0.2 0.9\n")
    assert apmeter.evaluate(tmp_path / "labels", tmp_path / "found").map == pytest.approx(1)
