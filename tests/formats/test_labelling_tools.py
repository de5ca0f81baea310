"""Groups, ids, tracks and projects, as each tool's own exports understand them."""

import json

import numpy as np
import pytest
from format_cases import notice_codes, write
from joined_scene import load_side

import apmeter
from apmeter import rle

LEFT = '<polygon label="cat" group_id="1" points="10,10;30,10;30,30;10,30"/>'
RIGHT = '<mask label="cat" group_id="1" rle="0, 400" left="50" top="10" width="20" height="20"/>'
AROUND = '<box label="cat" group_id="1" xtl="10" ytl="10" xbr="70" ybr="30"/>'
TURNED = '<box label="cat" xtl="10" ytl="10" xbr="70" ybr="30" rotation="30"/>'


def read(path, iou_type="bbox", side="truth"):
    return load_side(path, side, iou_type, {}, 1)


def cvat(tmp_path, *shapes):
    image = f'<image id="0" name="a.jpg" width="100" height="50">{"".join(shapes)}</image>'
    return write(tmp_path / "a.xml", f"<annotations>{image}</annotations>")


def labelme(tmp_path, *shapes):
    return write(tmp_path / "a.json", json.dumps({"shapes": shapes, "imageWidth": 100, "imageHeight": 50}))


def rectangle(left, label="cat", **more):
    return {"label": label, "shape_type": "rectangle", "points": [[left, 10], [left + 20, 30]], **more}


def region(x, label="cat", rotation=0, **more):
    value = {"x": x, "y": 10, "width": 20, "height": 20, "rotation": rotation, "rectanglelabels": [label]}
    return {"original_width": 100, "original_height": 100, "to_name": "image", "value": value, **more}


def studio(tmp_path, *regions, data=None):
    task = {"id": 1, "data": data or {"image": "a.jpg"}, "annotations": [{"result": regions}]}
    return write(tmp_path / "a.json", json.dumps([task]))


@pytest.mark.parametrize("shapes", [(LEFT, RIGHT), (AROUND, RIGHT, LEFT)])
def test_a_cvat_group_is_one_object_and_its_box_adds_no_pixels(shapes, tmp_path):
    path = cvat(tmp_path, *shapes)
    assert read(path).boxes.tolist() == [[10, 10, 70, 30]]
    assert rle.area(read(path, "segm").masks.segmentation(0)) == 800


def test_a_group_keeps_its_classes_apart(tmp_path):
    assert len(read(cvat(tmp_path, LEFT, RIGHT.replace("cat", "collar")))) == 2


def test_a_parts_flag_goes_to_its_own_object(tmp_path):
    flagged = RIGHT.replace("/>", '><attribute name="difficult">true</attribute></mask>')
    assert read(cvat(tmp_path, LEFT, TURNED, flagged)).difficult.tolist() == [True, False]


def track(attributes, frame=0):
    return f'<track label="cat" {attributes}><box frame="{frame}" xtl="1" ytl="1" xbr="9" ybr="9"/></track>'


@pytest.mark.parametrize(
    ("tracks", "names", "objects"),
    [
        (
            [track('group_id="1"'), track('group_id="1"'), track('group_id="1"', 1)],
            ["frame_000000", "frame_000001"],
            2,
        ),
        ([track('subset="day"'), track('subset="night"', 1)], ["day/frame_000000", "night/frame_000001"], 2),
        ([track('task_id="1"'), track('task_id="2"')], ["task_1/frame_000000", "task_2/frame_000000"], 2),
        ([track('task_id="1"'), track('task_id="2"', 7)], ["frame_000000", "frame_000007"], 2),
    ],
)
def test_cvat_tracks(tracks, names, objects, tmp_path):
    found = read(write(tmp_path / "a.xml", f"<annotations>{''.join(tracks)}</annotations>"))
    assert (found.images.names, len(found)) == (names, objects)


def test_cvat_subsets_may_repeat_a_name(tmp_path):
    images = "".join(
        f'<image id="0" name="a.jpg" subset="{name}">{AROUND}</image>' for name in ("day", "night")
    )
    found = read(write(tmp_path / "a.xml", f"<annotations>{images}</annotations>"))
    assert found.images.ids == found.images.names == ["day/a.jpg", "night/a.jpg"]


def test_cvat_shapes_that_cant_be_scored_are_not_dropped(tmp_path):
    with pytest.raises(apmeter.InputError, match="shape 2: a 'cuboid'"):
        read(cvat(tmp_path, AROUND, '<cuboid label="car"/>'))
    mixed = f'<annotations><image name="a">{AROUND}</image>{track("")}</annotations>'
    with pytest.raises(apmeter.InputError, match="both in images and in tracks"):
        read(write(tmp_path / "b.xml", mixed))


@pytest.mark.parametrize("shapes", [[RIGHT], [LEFT, LEFT], ['<polygon label="a" points="1,1;9,1;5,9"/>']])
def test_other_outlines_dont_pass_for_upright_boxes(shapes, tmp_path):
    with pytest.raises(apmeter.InputError, match="not one shape of four corners"):
        read(cvat(tmp_path, *shapes), "obb")


def test_labelme_groups(tmp_path):
    path = labelme(tmp_path, rectangle(10, group_id=0), rectangle(70), rectangle(50, group_id=0))
    found = read(path, "segm")
    assert found.boxes.tolist() == [[10, 10, 70, 30], [70, 10, 90, 30]]
    assert len(found.masks.segmentation(0)) == 2 and notice_codes(found) == ["boxes-grouped"]


@pytest.mark.parametrize("label", ["__ignore__", "_background_"])
def test_labelme_names_that_are_no_class(label, tmp_path):
    found = read(labelme(tmp_path, rectangle(10), rectangle(50, label)))
    assert found.classes.ids == ["cat"] and notice_codes(found) == ["shapes-skipped"]


@pytest.mark.parametrize("key", [None, "", "same"])
def test_label_studio_ids_that_tell_nothing(key, tmp_path):
    found = read(studio(tmp_path, region(10, id=key), region(50, id=key), region(50, "dog", id=key)))
    assert (found.boxes[:, 0].tolist(), found.label.tolist()) == ([0.1, 0.5, 0.5], [0, 0, 1])


def test_json_min_with_separate_controls(tmp_path):
    box = {"x": 10, "y": 10, "width": 20, "height": 20, "original_width": 9, "original_height": 9}
    task = {"id": 1, "image": "a.jpg", "box": [box], "label": [box | {"labels": ["cat"]}]}
    assert len(read(write(tmp_path / "a.json", json.dumps([task])))) == 1


@pytest.mark.parametrize(
    ("data", "first", "second"),
    [
        ({"pages": ["a.jpg", "b.jpg", "c.jpg"]}, {"item_index": 0}, {"item_index": 2}),
        ({"left": "a.jpg", "right": "c.jpg"}, {"to_name": "left"}, {"to_name": "right"}),
    ],
)
def test_a_task_with_several_pictures(data, first, second, tmp_path):
    found = read(studio(tmp_path, region(50, **second), region(10, **first), data=data))
    assert [found.images.name(image) for image in found.image] == ["a.jpg", "c.jpg"]
    assert found.boxes[:, 0].tolist() == [0.1, 0.5]
    with pytest.raises(apmeter.InputError, match=r"item_index|several pictures"):
        read(studio(tmp_path, region(50, to_name="one"), region(10, to_name="two"), data=data))


def test_label_studio_video_is_not_read_as_empty(tmp_path):
    with pytest.raises(apmeter.InputError, match="video tracks"):
        read(studio(tmp_path, {"from_name": "box", "value": {"sequence": [{"frame": 1}]}}))


@pytest.mark.parametrize(
    ("runs", "stops"),
    [([("A", 10), ("B", 10)], True), ([("A", 10), ("A", 50)], True), ([("A", 10)] * 2, False)],
)
def test_label_studio_predictions_of_several_runs(runs, stops, tmp_path):
    predictions = [{"model_version": name, "score": 0.5, "result": [region(x)]} for name, x in runs]
    path = write(tmp_path / "p.json", json.dumps([{"data": {"image": "a.jpg"}, "predictions": predictions}]))
    found = apmeter.check(studio(tmp_path, region(10)), path)
    assert [error.code for error in found.errors] == ["different-runs"] * stops


@pytest.mark.parametrize("iou_type", ["bbox", "obb"])
def test_files_of_oriented_boxes_say_so(iou_type, tmp_path):
    diamond = {"label": "cat", "points": [[5, 0], [9, 4], [5, 8], [1, 4]]}
    for make, shapes, expected in [
        (cvat, [TURNED, AROUND], True),
        (cvat, [AROUND], False),
        (cvat, [TURNED, LEFT], False),
        (studio, [region(10, rotation=20), region(50)], True),
        (studio, [region(10)], False),
        (labelme, [diamond | {"shape_type": "rotation"}, rectangle(10)], True),
        (labelme, [diamond], False),
    ]:
        assert read(make(tmp_path, *shapes), iou_type).is_oriented is expected


def voc(tmp_path, more, wrapper="object"):
    box = "<bndbox><xmin>10</xmin><ymin>20</ymin><xmax>50</xmax><ymax>30</ymax></bndbox>"
    inner = f"<name>cat</name>{box}{more.replace('BOX', box)}"
    return write(tmp_path / "a.xml", f"<annotation><{wrapper}>{inner}</{wrapper}></annotation>")


def test_cvats_rotation_in_voc_xml(tmp_path):
    rotation = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
    assert read(voc(tmp_path, rotation)).boxes == pytest.approx(np.array([[25, 5, 35, 45]]))


@pytest.mark.parametrize(
    ("more", "wrapper", "iou_type", "cause"),
    [
        ("BOX", "object", "bbox", "several <bndbox>"),
        ("", "item", "bbox", "no <object>"),
        ("<robndbox><angle>0.5</angle></robndbox>", "object", "obb", "'robndbox'"),
    ],
)
def test_voc_boxes_are_not_passed_over(more, wrapper, iou_type, cause, tmp_path):
    with pytest.raises(apmeter.InputError, match=cause):
        read(voc(tmp_path, more, wrapper), iou_type)
