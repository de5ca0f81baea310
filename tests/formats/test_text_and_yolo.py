"""Text lines, the evidence for their layout, and YOLO's data sets."""

import sys

import format_cases as cases
import numpy as np
import pytest
from format_cases import CLASSES, PREDICTIONS, SIZES, TRUTH, line, notice_codes, refusal, write
from joined_scene import load_side

import apmeter


def folder_of(path, rows, fields):
    for image, found in cases.by_image(rows):
        write(path / f"{image}.txt", "".join(fields(row) for row in found))
    return path


def fractions(row, box):
    return [value / side for value, side in zip(box, SIZES[row.image] * 2, strict=True)]


def read(tmp_path, text, side="truth", iou_type="bbox", **options):
    return load_side(write(tmp_path / "labels" / "a.txt", text).parent, side, iou_type, options, 1)


LINES = {
    "tabs": lambda r: line(r.name, r.score, *r.xyxy, gap="\t"),
    "commas": lambda r: line(r.name, r.score, *r.xyxy, gap=", "),
    "decimal commas": lambda r: line(r.name, r.score, *r.xyxy).replace(".", ","),
    "semicolons": lambda r: line(r.name, r.score, *r.xyxy, gap=";").replace(".", ","),
    "comments": lambda r: "# a remark\n" + line(r.name, r.score, *r.xyxy),
    "score last": lambda r: line(r.name, *r.xyxy, r.score),
    "score and difficult": lambda r: line(CLASSES.index(r.name), r.score, *r.xyxy, 0),
    "savetxt": lambda r: line(*(f"{value:.18e}" for value in [CLASSES.index(r.name), *r.yolo, r.score])),
    "centres, score first": lambda r: line(CLASSES.index(r.name), r.score, *r.yolo),
    "named centres": lambda r: line(r.name, *r.yolo, r.score),
    "fraction corners": lambda r: line(CLASSES.index(r.name), r.score, *fractions(r, r.xyxy)),
}


@pytest.mark.parametrize("style", LINES)
def test_ways_to_write_a_line(style, tmp_path, is_right):
    options = {"box_format": "cxcywh"} if "centres" in style else {}
    predictions = folder_of(tmp_path, PREDICTIONS, LINES[style])
    is_right(cases.coco_value(TRUTH), predictions, classes=CLASSES, **options)


def test_few_boxes_dont_settle_a_layout(tmp_path):
    with pytest.raises(apmeter.InputError, match="box_format=") as caught:
        read(tmp_path, "cat 40 40 50 50\ndog 60 60 80 90\n")
    assert caught.value.code == "need-box-format"
    assert read(tmp_path, "cat 40 40 50 50\n", box_format="xywh").box_format == "xywh"


def test_small_boxes_could_be_corners_or_centres(tmp_path):
    with pytest.raises(apmeter.InputError, match=r"xywh for .*; cxcywh for"):
        read(tmp_path, "".join(line("cat", 100 + n, 200, 20, 30) for n in range(50)))


def test_box_format_for_the_other_side_leaves_yolo_alone(tmp_path, is_right):
    predictions = cases.text(tmp_path, PREDICTIONS)
    is_right(cases.yolo(tmp_path, TRUTH), predictions, box_format="xyxy", image_sizes=SIZES)


def test_difficult_flags(tmp_path):
    truth = read(tmp_path, "a 1 2 3 4 difficult\nb c 1 2 3 4 1\na 1 2 3 4 0\na 1 2 3 4\n", box_format="xyxy")
    assert truth.difficult.tolist() == [True, True, False, False]
    assert truth.classes.ids == ["a", "b c"] and truth.score is None


@pytest.mark.parametrize(
    "bad", ["0 0.5 0.5 0.1", "0 0.5 0.5 0.1 x", "0 50 50 10 10", "0 .5 .5 .1 .1 .9", "0 .5 .5 inf .1"]
)
def test_a_bad_line_is_shown(bad, tmp_path):
    with pytest.raises(apmeter.InputError, match=f"a.txt, line 42: '{bad}'.* 1 line of 41"):
        read(tmp_path, "0 0.5 0.5 0.1 0.1\n" * 40 + f"\r\n{bad}\n")


def test_other_encodings_are_named(tmp_path):
    (tmp_path / "a.txt").write_text("行人 1 2 3 4", "gbk")
    assert refusal(tmp_path, []).code == "bad-encoding"


def test_polygons(tmp_path):
    triangle = "0 0.1 0.2 0.5 0.2 0.3 0.8"
    truth = read(tmp_path, f"{triangle}\n1 0.5 0.5 0.2 0.2\n")
    assert truth.boxes == pytest.approx(np.array([[0.3, 0.5, 0.4, 0.6], [0.5, 0.5, 0.2, 0.2]]))
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": 200, "height": 100}],
        "categories": [{"id": 0, "name": "cat"}],
        "annotations": [{"image_id": 1, "category_id": 0, "segmentation": [[20, 20, 100, 20, 60, 80]]}],
    }
    predictions = write(tmp_path / "p" / "a.txt", f"{triangle} 0.9\n").parent
    assert apmeter.evaluate(coco, predictions, iou_type="segm", iou=1.0).map == pytest.approx(1)


def test_oriented_boxes(tmp_path):
    found = read(tmp_path, "0 .5 .1 .9 .5 .5 .9 .1 .5 0.8\n0 .5 .5 .5 .5 0.7\n", "predictions", "obb")
    assert found.corners.tolist() == [
        [0.5, 0.1, 0.9, 0.5, 0.5, 0.9, 0.1, 0.5],
        [0.25, 0.25, 0.75, 0.25, 0.75, 0.75, 0.25, 0.75],
    ]
    assert found.score.tolist() == [0.8, 0.7]


@pytest.mark.parametrize("iou_type", ["bbox", "keypoints"])
def test_poses(iou_type, tmp_path):
    truth = write(tmp_path / "t" / "a.txt", "0 .5 .5 .4 .4 .4 .4 2 .6 .6 1\n").parent
    predictions = write(tmp_path / "p" / "a.txt", "0 .5 .5 .4 .4 .4 .4 .9 .6 .6 .8 0.7\n").parent
    options = {"sigmas": [0.05, 0.05]} if iou_type == "keypoints" else {}
    result = apmeter.evaluate(truth, predictions, iou_type=iou_type, image_sizes={"a": (200, 300)}, **options)
    assert result.map == pytest.approx(1)


def data_set(root, pictures, labels):
    """The scene's labels and pictures, without a label file for the empty image."""
    pillow = pytest.importorskip("PIL.Image")
    folder_of(root / labels, TRUTH, lambda row: line(CLASSES.index(row.name), *row.yolo))
    (root / labels / "empty.txt").unlink()
    (root / pictures).mkdir(parents=True, exist_ok=True)
    for name, size in SIZES.items():
        pillow.new("1", size).save(root / pictures / f"{name}.png")


@pytest.mark.parametrize(
    ("pictures", "labels", "settings"),
    [
        ("images/val", "labels/val", "path: ../datasets/mine\ntrain: images/train\nval: images/val\ntest:\n"),
        ("valid/images", "valid/labels", "train: ../train/images\nval: ../valid/images\n"),
        ("images/val", "labels/val", "path: C:\\Users\\me\\mine\nval: [images\\val]\n"),
        ("images/val", "labels/val", "train: other.txt\nval: val.txt\n"),
    ],
)
def test_data_yaml(pictures, labels, settings, tmp_path, expected):
    data_set(tmp_path, pictures, labels)
    write(tmp_path / labels.replace("valid", "val").replace("val", "train") / "seen.txt", "0 .5 .5 .1 .1\n")
    write(tmp_path / "val.txt", "".join(f"./{pictures}/{name}.png\n" for name in SIZES))
    write(tmp_path / "data.yaml", f"{settings}names: {CLASSES}\ndownload: exit 1\n")
    for truth in ("data.yaml", ".", labels, pictures, "val.txt"):
        result = apmeter.evaluate(tmp_path / truth, cases.records(PREDICTIONS))
        assert list(result.metrics.values()) == pytest.approx(expected, abs=1e-12, nan_ok=True)
        assert "images-without-labels" not in notice_codes(result)
    assert refusal(tmp_path / "data.yaml", [], split="test").code == "need-split"


def test_a_split_that_is_absent_is_not_replaced_by_another(tmp_path):
    data_set(tmp_path, "images/train", "labels/train")
    settings = write(tmp_path / "data.yaml", f"train: images/train\nval: images/val\nnames: {CLASSES}")
    assert refusal(settings, []).code == "missing-file"
    assert apmeter.evaluate(settings, [], split="train").map == 0


def test_darknet(tmp_path, is_right):
    data_set(tmp_path, "obj", "obj")
    write(tmp_path / "obj.names", "\n".join(CLASSES))
    write(tmp_path / "list.txt", "".join(f"data/obj/{name}.png\n" for name in SIZES))
    settings = write(tmp_path / "obj.data", "classes = 3\nvalid  = data/list.txt\nnames = data/obj.names\n")
    is_right(settings, cases.records(PREDICTIONS))


def test_two_pictures_for_one_label_file(tmp_path):
    data_set(tmp_path, "images", "labels")
    (tmp_path / "images" / "a.jpg").touch()
    assert refusal(tmp_path / "labels", []).code == "ambiguous-image"


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    truth = cases.coco_value(TRUTH)
    assert "apmeter[tables]" in str(refusal(truth, write(tmp_path / "a.parquet", "PAR1")))


@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize("as_fractions", [False, True])
@pytest.mark.parametrize("shift", [-10, 0, 5])
def test_logits_at_either_end(is_last, as_fractions, shift, tmp_path, is_right):
    def fields(row):
        box, logit = fractions(row, row.xyxy) if as_fractions else row.xyxy, 9 * (row.score - 0.5) + shift
        return line(row.name, *box, logit) if is_last else line(row.name, logit, *box)

    is_right(cases.coco_value(TRUTH), folder_of(tmp_path, PREDICTIONS, fields), box_format="xyxy")


def test_logits_after_yolos_boxes(tmp_path):
    assert read(tmp_path, "0 .5 .5 .2 .2 3.5\n" + "0 .5 .5 .2 .2 -1\n" * 3, "predictions").score[0] == 3.5


@pytest.mark.parametrize("numbers", [".3 .1 .2 .3 .4", "30 10 20 30 40"])
def test_a_score_that_could_be_at_either_end(numbers, tmp_path):
    with pytest.raises(apmeter.InputError, match="the first or the last"):
        read(tmp_path, f"cat {numbers}\n", "predictions", box_format="xywh")
    found = read(tmp_path, f"cat {numbers}\n", "predictions", box_format="xywh", pred_format="text")
    assert found.score.tolist() == [float(numbers.split()[0])]


@pytest.mark.parametrize("text", ["0 .5 .5 .2 .2 .7\n", "cat 50 50 20 20 30\n"])
def test_a_fifth_number_is_not_passed_over_for_oriented_boxes(text, tmp_path):
    with pytest.raises(apmeter.InputError, match="may be an angle"):
        read(tmp_path, text, iou_type="obb")


def test_dota_says_that_it_is_oriented_and_leaves_no_results_out(tmp_path):
    corners = "5 0 9 4 5 8 1 4"
    assert read(tmp_path, f"{corners} ship 0\n").is_oriented
    for name in ("Task1_ship", "Task1_car", "Task1_bus"):
        results = write(tmp_path / "results" / f"{name}.txt", f"a 0.9 {corners}\n").parent
    write(results / "images.txt", "a\n")
    assert load_side(results, "predictions", "bbox", {}, 1).is_oriented
    write(results / "plane.txt", f"a 0.9 {corners}\n")
    assert "no task and class: 'plane'" in str(refusal(tmp_path / "labels", results))


def test_yolos_own_class_list_goes_by_its_lines(tmp_path):
    write(tmp_path / "labels" / "classes.txt", "1 euro\n20 pence\n50 cent\n")
    assert read(tmp_path, "0 .5 .5 .2 .2\n").classes.names == ["1 euro", "20 pence", "50 cent"]
