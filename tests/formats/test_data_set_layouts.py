"""Data sets as their tools lay them out: splits, strays and pictures."""

import json
import shutil

import format_cases as cases
import pytest
from format_cases import CLASSES, PREDICTIONS, SIZES, TRUTH, notice_codes, refusal, write

from apmeter.parsing.picture_sizes import picture_sizes

RECORDS = cases.records(PREDICTIONS)
NAMES = f"names: {CLASSES}\n"


def copied(source, target, prefix=""):
    target.mkdir(parents=True)
    for file in source.iterdir():
        shutil.copy(file, target / (file.name if file.name == "classes.txt" else prefix + file.name))
    return target


def pictures(folder, extension="png", orientation=1):
    pillow = pytest.importorskip("PIL.Image")
    folder.mkdir(parents=True)
    exif = pillow.Exif()
    exif[0x0112] = orientation
    for name, size in SIZES.items():
        pillow.new("L", size[::-1] if orientation > 4 else size).save(
            folder / f"{name}.{extension}", exif=exif
        )


@pytest.mark.parametrize("writer", [cases.voc, cases.labelme, cases.yolo])
@pytest.mark.parametrize(
    ("train", "val"), [("train", "valid"), ("train2017", "val2017"), ("Train", "Validation")]
)
def test_one_split_is_scored(writer, train, val, tmp_path, is_right):
    labels = writer(tmp_path / "source", TRUTH)
    copied(labels, tmp_path / "set" / train, "seen")
    copied(labels, tmp_path / "set" / val)
    assert "split-chosen" in notice_codes(is_right(tmp_path / "set", RECORDS, image_sizes=SIZES))
    assert refusal(tmp_path / "set", RECORDS, split="train", image_sizes=SIZES).code == "unknown-images"
    assert refusal(tmp_path / "set", RECORDS, split="test").code == "need-split"


def test_a_roboflow_coco_export(tmp_path, is_right):
    write(tmp_path / "README.roboflow.txt", "Exported.")
    for split, rows in (("train", TRUTH[:3]), ("valid", TRUTH)):
        write(tmp_path / split / "_annotations.coco.json", json.dumps(cases.coco_value(rows)))
    is_right(tmp_path, RECORDS)


def test_pictures_in_splits_dont_hide_the_labels_beside_them(tmp_path, is_right):
    cases.coco(tmp_path, TRUTH)
    for split in ("train", "val"):
        write(tmp_path / split / "a.jpg", "")
    is_right(tmp_path, RECORDS)


def test_a_class_called_train_is_no_split(tmp_path, is_right):
    labels = cases.yolo(tmp_path, PREDICTIONS)
    for image, folder in zip(SIZES, ("train", "bus", "car", "car"), strict=True):
        (labels / folder).mkdir(exist_ok=True)
        (labels / f"{image}.txt").rename(labels / folder / f"{image}.txt")
    is_right(cases.coco_value(TRUTH), labels)


def test_a_cvat_project_has_subsets(tmp_path, is_right):
    path = cases.cvat(tmp_path, TRUTH)
    seen = (
        '<image id="9" name="x.jpg" subset="Train"><box label="cat" xtl="1" ytl="1" xbr="9" ybr="9"/></image>'
    )
    text = path.read_text("utf-8").replace("<image ", '<image subset="Validation" ')
    is_right(write(path, text.replace("</annotations>", f"{seen}</annotations>")), RECORDS)


def test_labels_whose_picture_is_gone(tmp_path, is_right):
    labels = cases.yolo(tmp_path, TRUTH)
    pictures(tmp_path / "images")
    shutil.copy(labels / "a.txt", labels / "deleted.txt")
    result = is_right(write(tmp_path / "data.yaml", f"val: images\n{NAMES}"), RECORDS)
    assert "images-left-out" in notice_codes(result)


def test_the_training_split_doesnt_stand_in_for_a_lost_one(tmp_path, is_right):
    cases.yolo(tmp_path, TRUTH)
    settings = write(tmp_path / "data.yaml", f"train: images\nval: /gone/valid/images\n{NAMES}")
    assert refusal(settings, RECORDS).code == "missing-file"
    is_right(write(settings, f"train: images\nval: ./images\n{NAMES}"), RECORDS, image_sizes=SIZES)


def test_a_split_without_label_files(tmp_path):
    pictures(tmp_path / "images")
    assert "no label files" in str(refusal(write(tmp_path / "data.yaml", f"val: images\n{NAMES}"), []))


def test_settings_by_another_name_or_in_another_folder(tmp_path, is_right, monkeypatch):
    (cases.yolo(tmp_path / "pets", TRUTH) / "classes.txt").unlink()
    monkeypatch.chdir(tmp_path)
    text = f"path: pets\nval: images\n{NAMES}"
    is_right(write(tmp_path / "configs" / "pets.yaml", text), RECORDS, image_sizes=SIZES)
    is_right(write(tmp_path / "pets" / "pets.yaml", text).parent, RECORDS, image_sizes=SIZES)


@pytest.mark.parametrize("extension", ["jpg", "png"])
def test_pictures_that_exif_turns(extension, tmp_path, is_right):
    pictures(tmp_path / "images", extension, orientation=6)
    is_right(cases.yolo(tmp_path, TRUTH), RECORDS)


def test_a_picture_past_pillows_limit(tmp_path, monkeypatch):
    pictures(tmp_path / "images")
    monkeypatch.setattr("PIL.Image.MAX_IMAGE_PIXELS", 100)
    assert picture_sizes([str(tmp_path / "images" / "a.png")]).tolist() == [[640, 480]]


def test_an_annotations_folder_that_holds_several_sets(tmp_path, is_right):
    truth = cases.voc(tmp_path, TRUTH)
    write(tmp_path / "ImageSets" / "Main" / "train.txt", "elsewhere\n")
    write(tmp_path / "ImageSets" / "Main" / "test.txt", "\n".join(SIZES))
    is_right(truth, RECORDS)
    write(tmp_path / "ImageSets" / "Main" / "val.txt", "a\n")
    assert refusal(truth, RECORDS).code == "need-split"
    is_right(truth, RECORDS, split="all")
