"""What editors, scripts and labelling tools write beyond the plain form of their format."""

import json

import format_cases as cases
import pytest
from format_cases import PREDICTIONS, TRUTH, line, notice_codes, refusal, write
from joined_scene import load_side

import apmeter


@pytest.mark.parametrize("writer", cases.FILE_WRITERS)
def test_utf16_as_windows_saves_it(writer, tmp_path, is_right):
    truth = writer(tmp_path, TRUTH)
    for file in tmp_path.rglob("*.*"):
        declaration = '<?xml version="1.0" encoding="utf-8"?>\n' * (file.suffix == ".xml")
        file.write_text(declaration + file.read_text("utf-8"), "utf-16", newline="\r\n")
    is_right(truth, cases.coco_value(PREDICTIONS))


def test_percent_scores_after_the_box(tmp_path, is_right):
    for image, rows in cases.by_image(PREDICTIONS):
        write(tmp_path / f"{image}.txt", "".join(line(row.name, *row.xyxy, 100 * row.score) for row in rows))
    is_right(cases.coco_value(TRUTH), tmp_path)


def test_a_whole_second_as_a_file_name(tmp_path):
    truth = write(tmp_path / "labels" / "12.000000.txt", "cat 1 1 9 9\n").parent
    table = write(tmp_path / "p.csv", "image,class,x1,y1,x2,y2,score\n12.000000,cat,1,1,9,9,0.5\n")
    assert apmeter.evaluate(truth, table, box_format="xyxy").map == pytest.approx(1)


def test_a_table_of_four_corners():
    corners = [5, 0, 9, 4, 5, 8, 1, 4]
    names = [f"{axis}{corner}" for corner in "1234" for axis in "xy"]
    found = load_side([{"image": "a", **dict(zip(names, corners, strict=True))}], "truth", "obb", {}, 1)
    assert (found.corners.tolist(), found.boxes.tolist()) == ([corners], [[1, 0, 9, 8]])


def test_an_angle_is_not_passed_over():
    table = [{"image": "a", "cx": 5, "cy": 5, "w": 4, "h": 8, "angle": 30}]
    assert "'angle'" in str(refusal(table, [], iou_type="obb"))


def test_frames_of_two_videos_are_different_images():
    box = {"frame": 1, "class": "cat", "xmin": 1, "ymin": 1, "xmax": 9, "ymax": 9}
    truth = [box | {"video": "day"}, box | {"video": "night", "xmin": 50, "xmax": 59}]
    for video, recall in (("day", 0.5), ("night", 0)):
        result = apmeter.evaluate(truth, [box | {"video": video, "score": 0.9}], protocol="voc12")
        assert result.map == pytest.approx(recall)


def test_json_min_has_a_record_for_each_annotation(tmp_path):
    region = {"y": 0, "width": 10, "height": 10, "original_width": 9, "original_height": 9}
    records = [
        {
            "id": 1,
            "image": "a.jpg",
            "updated_at": day,
            "label": [region | {"x": x, "rectanglelabels": ["cat"]}],
        }
        for day, x in (("2024-02-02", 50), ("2024-01-01", 0))
    ]
    found = load_side(write(tmp_path / "min.json", json.dumps(records)), "truth", "bbox", {}, 1)
    assert found.boxes.tolist() == [[0.5, 0, 0.6, 0.1]] and len(found.images) == 1
    assert notice_codes(found) == ["latest-annotation"]


def test_label_studio_tasks_that_were_skipped(tmp_path):
    tasks = [{"data": {"image": "a.jpg"}, "annotations": [{"result": [], "was_cancelled": True}]}]
    found = load_side(write(tmp_path / "tasks.json", json.dumps(tasks)), "truth", "bbox", {}, 1)
    assert notice_codes(found) == ["images-without-labels"]


def test_each_video_of_a_cvat_project_has_its_size(tmp_path):
    size = "<task><id>{}</id><original_size><width>{}</width><height>50</height></original_size></task>"
    track = '<track label="cat" task_id="{0}"><box frame="{0}" xtl="1" ytl="1" xbr="9" ybr="9"/></track>'
    meta = f"<meta><project><tasks>{size.format(1, 60)}{size.format(2, 90)}</tasks></project></meta>"
    path = write(tmp_path / "a.xml", f"<annotations>{meta}{track.format(1)}{track.format(2)}</annotations>")
    assert load_side(path, "truth", "bbox", {}, 1).images.sizes.tolist() == [[60, 50], [90, 50]]


def test_a_labelme_mask_includes_its_last_pixel(tmp_path):
    shape = {"label": "cat", "shape_type": "mask", "points": [[2, 3], [5, 7]]}
    path = write(tmp_path / "a.json", json.dumps({"shapes": [shape]}))
    assert load_side(path, "truth", "bbox", {}, 1).boxes.tolist() == [[2, 3, 6, 8]]


def test_line_numbers_count_the_empty_rows(tmp_path):
    table = write(tmp_path / "p.csv", "image,x1,y1,x2,y2,score\n\na,1,1,9,9,1\n,,,,,\n\na,1,1,9,9,\n")
    assert "line 6: the score is missing" in str(refusal(cases.coco_value(TRUTH), table))


@pytest.mark.parametrize("kind", ["String", "Categorical"])
def test_polars_lists_and_categories(kind, is_right):
    polars = pytest.importorskip("polars")
    rows = [
        {"image": row.image, "class": row.name, "bbox": list(map(float, row.xyxy)), "score": row.score}
        for row in PREDICTIONS
    ]
    is_right(cases.coco_value(TRUTH), polars.DataFrame(rows).cast({"class": getattr(polars, kind)}))


def test_classes_need_not_pair_in_a_class_agnostic_run():
    truth, found = {"boxes": [[0, 0, 9, 9]], "labels": ["cat"]}, {"boxes": [[0, 0, 9, 9]], "scores": [1]}
    result = apmeter.evaluate([truth], [found], class_agnostic=True)
    assert result.map == pytest.approx(1) and "unknown-classes" not in notice_codes(result)


def test_an_image_named_like_a_comment_is_not_silently_missed(tmp_path):
    (tmp_path / "comp4_det_test_cat.txt").write_text("a 0.9 0 0 9 9\n#1 0.9 0 0 9 9\n")
    truth = {"image_id": ["a", "#1"], "labels": ["cat", "cat"], "boxes": [[0, 0, 9, 9]] * 2}
    with pytest.raises(apmeter.InputError, match="begins with # is a comment"):
        apmeter.evaluate(truth, tmp_path)
