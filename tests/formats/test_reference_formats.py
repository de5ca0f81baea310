"""Real files, against the values of the devkits and of other tools."""

import json
from dataclasses import replace

import pytest
from format_cases import refusal
from joined_scene import load_scene

import apmeter
from apmeter.protocols import COCO


@pytest.mark.parametrize(("protocol", "folder"), [("voc07", "VOC2007"), ("voc12", "VOC2007/Annotations")])
def test_voc_devkit(reference_data, protocol, folder):
    data = reference_data("voc2007-test")
    expected = json.loads((data / "expected.json").read_text())[protocol]
    result = apmeter.evaluate(data / folder, data / "results", protocol=protocol)
    found = {name: row.ap for name, row in result.per_class.items()}
    assert found == pytest.approx(expected["per_class"], abs=1e-12)


@pytest.mark.parametrize("classes", ["classes.tsv", "meta_det.mat"])
def test_imagenet_devkit(reference_data, classes):
    data = reference_data("ilsvrc2013-val2")
    expected = json.loads((data / "expected.json").read_text())["imagenet"]
    lists = {"images": data / "images.txt", "classes": data / classes, "exclude": data / "blacklist.txt"}
    result = apmeter.evaluate(data / "Annotations", data / "predictions.txt", protocol="imagenet", **lists)
    name_of = dict(line.split("\t")[1:] for line in (data / "classes.tsv").read_text().splitlines())
    found = {wnid: result.per_class[name].ap for wnid, name in name_of.items()}
    assert found == pytest.approx(expected["per_class"], abs=1e-12)
    assert result.metrics["median"] == pytest.approx(expected["median"], abs=1e-12)


@pytest.mark.parametrize(("protocol", "published"), [("voc07", 0.268398), ("voc12", 0.245687)])
@pytest.mark.parametrize("box_format", [None, "xywh"])
def test_worked_example(reference_data, protocol, published, box_format):
    data = reference_data("worked-example")
    sides = data / "groundtruths", data / "detections"
    result = apmeter.evaluate(*sides, protocol=protocol, iou=0.3, box_format=box_format)
    assert result.map == pytest.approx(published, abs=1e-6)
    assert ("box-format-inferred" in [notice.code for notice in result.notices]) == (box_format is None)


@pytest.mark.parametrize("truth", ["labels", "data.yaml", "."])
def test_ultralytics_predictions(reference_data, truth):
    data = reference_data("ultralytics-tooth")
    sides, sizes = (data / truth, data / "predictions.json"), data / "image_sizes.csv"
    assert apmeter.evaluate(*sides, image_sizes=sizes, class_offset=-1).map == pytest.approx(
        0.634835, abs=1e-6
    )
    assert refusal(*sides).code == "need-image-sizes"
    assert apmeter.evaluate(*sides, image_sizes=sizes).map == pytest.approx(0.634835, abs=1e-6)


@pytest.mark.parametrize("predictions", ["abs_xywh", "abs_xyx2y2", "coco_format", "rel_xywh"])
@pytest.mark.parametrize(
    "truth",
    ["coco_format_v1", "coco_format_v2", "cvat", "imagenet", "labelme", "openimages", "pascalvoc", "yolo"],
)
def test_one_data_set_in_many_layouts(reference_data, truth, predictions):
    data = reference_data("voc100-formats")
    images = json.loads((data / "gts/coco_format_v2/instances_v2.json").read_text())["images"]
    sizes = {image["file_name"]: (image["width"], image["height"]) for image in images}
    options = {} if predictions == "coco_format" else {"class_order": "alphabetical"}
    sides = next((data / "gts").glob(f"{truth}*")), data / "dets" / predictions
    # Only pascalvoc_format has difficult flags.
    protocol = replace(COCO, difficult="ordinary")
    result = apmeter.evaluate(*sides, protocol=protocol, image_sizes=sizes, **options)
    rounding = 5e-5 if truth in ("openimages", "yolo") else 1e-6
    assert result.map == pytest.approx(0.346958, abs=rounding)


@pytest.mark.parametrize(
    ("name", "iou_type"), [("data", "bbox"), ("data_obb", "obb"), ("data_polygons", "segm")]
)
def test_label_studio_exports(reference_data, name, iou_type):
    path = reference_data("truth-only") / "labelstudio" / f"{name}.json"
    tasks = json.loads(path.read_text())
    truth = load_scene(path, [], iou_type, {}, 1).truth
    assert len(truth) == sum(len(task["annotations"][-1]["result"]) for task in tasks)
    assert not truth.normalised
    assert (truth.boxes[:, 2:] > truth.boxes[:, :2]).all()
