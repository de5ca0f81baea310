"""Pictures are found where data sets keep them, and nowhere else."""

import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import apmeter
from apmeter.present.pictures.copies import Pictures

VOC = """<annotation><filename>{0}.jpg</filename><size><width>40</width><height>20</height></size><object>
<name>cat</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></object></annotation>"""
LABELME = {"shapes": [{"label": "cat", "shape_type": "rectangle", "points": [[1, 1], [9, 9]]}]}


def coco(*names, size=(40, 20)):
    images = [
        {"id": k, "file_name": name, "width": size[0], "height": size[1]} for k, name in enumerate(names)
    ]
    annotation = {"id": 1, "image_id": 0, "category_id": 1, "bbox": [1, 1, 8, 8]}
    return json.dumps(
        {"images": images, "annotations": [annotation], "categories": [{"id": 1, "name": "cat"}]}
    )


def lay_out(top, files):
    """A file without content is a picture."""
    for name, content in files.items():
        (path := top / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (40, 20)).save(path, "JPEG")
        else:
            path.write_text(content)


def found(top, truth, folder=None, **options):
    pictures = Pictures.of(apmeter.evaluate(top / truth, [], **options), folder)
    return [Path(path).relative_to(top).as_posix() for path in pictures.paths()]


A, YOLO = coco("a.jpg"), "0 0.5 0.5 0.2 0.2"
LAYOUTS = {
    "coco": ("annotations/instances_val2017.json", A, "val2017/a.jpg", "val2014/a.jpg", "train2017/a.jpg"),
    "coco under images": (
        "annotations/instances_val2017.json",
        A,
        "images/val2017/a.jpg",
        "images/train/a.jpg",
    ),
    "roboflow": ("valid/_annotations.coco.json", A, "valid/a.jpg", "train/a.jpg"),
    "cvat": ("annotations/instances_default.json", A, "images/default/a.jpg", "images/other/a.jpg"),
    "fiftyone": ("labels.json", A, "data/a.jpg"),
    "beside": ("val.json", A, "valid/a.png", "train/a.jpg"),
    "cityscapes": ("annotations/val_gt.json", A, "leftImg8bit/val/ulm/a.jpg", "leftImg8bit/train/ulm/a.jpg"),
    "wider": ("wider_face_split/val.json", A, "WIDER_val/images/0--Parade/a.jpg", "WIDER_train/images/a.jpg"),
    "a folder in the name": ("truth.json", coco("cam1/a.jpg"), "cam1/a.jpg", "cam2/a.jpg"),
    "another machine": ("truth.json", coco("C:\\set\\images\\a.jpg"), "images/a.jpg"),
    "table": ("val.csv", "image,class,xmin,ymin,xmax,ymax\na.jpg,cat,1,1,9,9", "images/a.jpg"),
}
FOLDERS = {
    "voc": ("VOC2007", {"VOC2007/Annotations/a.xml": VOC.format("a")}, "VOC2007/JPEGImages/a.jpg"),
    "imagenet": (
        "Annotations/DET/val",
        {"Annotations/DET/val/a.xml": VOC.format("a")},
        "Data/DET/val/a.JPEG",
    ),
    "labelme": ("set", {"set/a.json": json.dumps(LABELME)}, "set/a.jpg"),
    "visdrone": ("val/annotations", {"val/annotations/a.txt": "1,1,8,8,1,4,0,0"}, "val/images/a.jpg"),
    "dota": ("val/labelTxt", {"val/labelTxt/a.txt": "1 1 9 1 9 9 1 9 ship 0"}, "val/images/a.png"),
    "mot": ("seq/gt/gt.txt", {"seq/gt/gt.txt": "1,1,1,1,8,8,1,1,1"}, "seq/img1/000001.jpg"),
    "kitti": ("label_2", {"label_2/0.txt": "Car 0 0 0 1 1 9 9 1.5 2 4 0 1 20 0"}, "image_2/0.png"),
    "yolo folder": ("labels/val", {"labels/val/a.txt": YOLO, "images/train/a.jpg": None}, "images/val/a.jpg"),
    "yolo settings": (
        "data.yaml",
        {
            "data.yaml": "train: t/images\nval: x/images\nnames: [cat]",
            "x/labels/a.txt": YOLO,
            "t/images/a.jpg": None,
        },
        "x/images/a.jpg",
    ),
    "yolo list": (
        "data.yaml",
        {"data.yaml": "val: v.txt\nnames: [cat]", "v.txt": "./images/x/a.jpg", "labels/x/a.txt": YOLO},
        "images/x/a.jpg",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_beside_a_file(tmp_path, layout):
    truth, content, wanted, *decoys = LAYOUTS[layout]
    lay_out(tmp_path, {truth: content, **dict.fromkeys([wanted, *decoys])})
    assert found(tmp_path, truth) == [wanted]
    (tmp_path / wanted).unlink()
    if layout != "cvat":  # Only a split's name tells that a folder of pictures isn't this part's.
        assert found(tmp_path, truth) == []


@pytest.mark.parametrize("layout", FOLDERS)
def test_beside_a_folder(tmp_path, layout):
    truth, files, wanted = FOLDERS[layout]
    lay_out(tmp_path, {**files, wanted: None})
    assert found(tmp_path, truth) == [wanted]


@pytest.mark.parametrize(
    "name", ["../own.jpg", "{top}/own.jpg", "../other/a.jpg", "..\\own.jpg", "notes.txt"]
)
@pytest.mark.parametrize("folder", [None, "set"])
def test_a_name_leads_to_nothing_else(tmp_path, name, folder):
    files = dict.fromkeys(["own.jpg", "other/a.jpg", "set/notes.txt", "set/b.jpg"])
    lay_out(tmp_path, {"set/truth.json": coco(name.format(top=tmp_path), "b.jpg"), **files})
    assert found(tmp_path, "set/truth.json", folder and tmp_path / folder) == ["set/b.jpg"]


def test_no_picture_is_better_than_another_images(tmp_path):
    lay_out(tmp_path, {"one/truth.json": coco("cam1/a.jpg", "cam2/a.jpg"), "one/a.jpg": None})
    lay_out(tmp_path, {"two/truth.json": A, "two/images/x/a.jpg": None, "two/images/y/a.jpg": None})
    assert found(tmp_path, "one/truth.json") == found(tmp_path, "two/truth.json") == []


def test_a_given_folder_overrules_and_must_fit(tmp_path):
    lay_out(tmp_path, {"truth.json": A, "a.jpg": None, "x/deep/a.png": None, "y/b.jpg": None})
    assert found(tmp_path, "truth.json", tmp_path / "x") == ["x/deep/a.png"]
    assert found(tmp_path, "truth.json", "none") == []
    with pytest.raises(apmeter.InputError, match="no picture of any image"):
        found(tmp_path, "truth.json", tmp_path / "y")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_in_an_archive(tmp_path, kind):
    lay_out(tmp_path / "set", {"valid/_annotations.coco.json": A, "valid/a.jpg": None})
    archive = shutil.make_archive(tmp_path / "set", kind, tmp_path / "set")
    assert Pictures.of(apmeter.evaluate(archive, [])).size(0) == (40, 20)


def test_after_a_change_of_folder_a_subset_and_a_pickle(tmp_path, monkeypatch):
    lay_out(tmp_path, {"set/truth.json": coco("a.jpg", "b.jpg"), "set/b.jpg": None})
    monkeypatch.chdir(tmp_path)
    result = apmeter.evaluate("set/truth.json", [])
    assert Pictures.of(pickle.loads(pickle.dumps(result))).has(1)
    monkeypatch.chdir("set")
    assert Pictures.of(result.subset(["b.jpg"])).has(0)
    shutil.rmtree(tmp_path / "set")
    monkeypatch.chdir(tmp_path)
    assert not Pictures.of(result)


def test_where_ultralytics_read_them(tmp_path):
    results, torch = pytest.importorskip("ultralytics.engine.results"), pytest.importorskip("torch")
    lay_out(tmp_path, {"far/a.jpg": None})
    path, boxes = str(tmp_path / "far" / "a.jpg"), torch.tensor([[1, 1, 9, 9, 0.9, 0]])
    predicted = results.Results(np.zeros((20, 40, 3), np.uint8), path, {0: "cat"}, boxes)
    assert Pictures.of(apmeter.evaluate(json.loads(A), [predicted])).paths() == [path]
    assert not Pictures.of(apmeter.evaluate(json.loads(coco(path)), []))


def test_in_the_root_of_torchvisions_data_set(tmp_path):
    data_sets = pytest.importorskip("torchvision.datasets")
    lay_out(tmp_path, {"truth.json": A, "far/a.jpg": None})
    assert Pictures.of(
        apmeter.evaluate(data_sets.CocoDetection(tmp_path / "far", tmp_path / "truth.json"), [])
    ).has(0)


def copy_of(top, picture, size=(40, 20), crop=None, **saving):
    lay_out(top, {"truth.json": coco("a.png", size=size)})
    picture.save(top / "a.png", **saving)
    return Image.open(io.BytesIO(Pictures.of(apmeter.evaluate(top / "truth.json", [])).jpeg(0, crop)))


def white_on_the_left(width, height):
    return Image.fromarray(np.tile(np.arange(width) < width // 2, (height, 1))).convert("RGB")


@pytest.mark.parametrize(
    ("size", "white", "black"), [((200, 400), (15, 2), (2, 35)), ((400, 200), (2, 15), (35, 2))]
)
def test_a_picture_is_turned_as_its_labels_are_at_any_size(tmp_path, size, white, black):
    (exif := Image.Exif())[0x0112], exif[0x010E] = 6, "at home"
    copy = copy_of(tmp_path, white_on_the_left(40, 20), size, exif=exif)
    assert copy.size == (size[0] // 10, size[1] // 10)
    assert copy.getpixel(white)[0] > 200 > 50 > copy.getpixel(black)[0]
    assert not copy.getexif()


def test_a_crop_may_reach_off_the_picture(tmp_path):
    copy = copy_of(tmp_path, white_on_the_left(80, 40), crop=(-0.5, 0, 0.5, 1))
    assert copy.size == (80, 40)
    assert copy.getpixel((70, 20))[0] > 200 > 50 > copy.getpixel((10, 20))[0]


def test_sixteen_bits_keep_their_contrast(tmp_path):
    copy = copy_of(tmp_path, Image.fromarray(np.tile(np.linspace(3000, 9000, 40).astype(np.uint16), (20, 1))))
    assert 100 < copy.getpixel((20, 10))[0] < 160


def test_what_is_no_picture_gives_none(tmp_path):
    lay_out(tmp_path, {"truth.json": coco("a.jpg", "b.jpg"), "a.jpg": "text", "b.jpg": None})
    (tmp_path / "b.jpg").write_bytes((tmp_path / "b.jpg").read_bytes()[:300])
    pictures = Pictures.of(apmeter.evaluate(tmp_path / "truth.json", []))
    assert [pictures.jpeg(0), pictures.jpeg(1)] == [None, None]
