"""Label maps, roLabelImg, sparse CVAT videos, JSON-MIN, and sizes from annotations."""

import json
import math

import format_cases as cases
import numpy as np
import pytest
from format_cases import CLASSES, PREDICTIONS, TRUTH, notice_codes, refusal, write
from joined_scene import load_side

import apmeter
from apmeter.formats.lists.class_lists import read_class_list

each = pytest.mark.parametrize


def read(path, iou_type="bbox", **options):
    return load_side(path, "truth", iou_type, options, 1)


@each("name", ["label_map.pbtxt", "label_map.txt"])
@each(
    "text",
    [
        "item {\r\n  id: 1\r\n  name: 'a } #b'\r\n}\r\n\r\nitem {\r\n  id: 3\r\n  name: '行'\r\n}",
        '\ufeff# Pets\nitem: { name: "\\350\\241\\214", id: 3, }; item<id:1 name:"a } #b"> # The end',
        'item { id: 1 keypoints { id: 0 label: "nose" } name: "a } #b" frequency: RARE }'
        'item { id: 3 name: "行" display_name: "行" }',
    ],
)
def test_label_maps(text, name, tmp_path):
    listed = read_class_list(write(tmp_path / name, text))
    assert (listed.numbers, listed.names, listed.codes) == ([1, 3], ["a } #b", "行"], None)


def test_display_names_stand_for_codes(tmp_path):
    text = 'item { name: "/m/02" id: 2 display_name: "Dog" } item { name: "/m/01" id: 1 display_name: "Cat" }'
    listed = read_class_list(write(tmp_path / "a.pbtxt", text))
    assert (listed.names, listed.codes) == (["Cat", "Dog"], ["/m/01", "/m/02"])


@each(
    ("text", "cause"),
    [
        ("item { id: 1 name: 'a'", "ends before"),
        ("item { id: 1 name: 'a'\nid: 2 name: 'b' }", "line 2"),
        ("item { id: 1 name: \u2018a\u2019 }", "plain quotes"),
        ("item { name: 'a' }", "item 1"),
        ("item { id: 1 name: 'a' } item { id: 1 name: 'b' }", "both"),
        ("", "no class names"),
    ],
)
def test_faulty_label_maps(text, cause, tmp_path):
    with pytest.raises(apmeter.InputError, match=cause):
        read_class_list(write(tmp_path / "a.pbtxt", text))


def rolabelimg(tmp_path, angle):
    box = f"<robndbox><cx>50</cx><cy>40</cy><w>50</w><h>10</h><angle>{angle}</angle></robndbox>"
    return write(tmp_path / "a.xml", f"<annotation><object><name>cat</name>{box}</object></annotation>")


def test_rolabelimg_turns_clockwise_by_radians(tmp_path):
    path = rolabelimg(tmp_path, math.atan2(3, 4))
    assert read(path, "obb").corners == pytest.approx(np.array([[33, 21, 73, 51, 67, 59, 27, 29]]))
    assert read(path).boxes == pytest.approx(np.array([[27, 21, 73, 59]])) and read(path).is_oriented
    assert not read(rolabelimg(tmp_path, 3.141593)).is_oriented
    with pytest.raises(apmeter.InputError, match="radians"):
        read(rolabelimg(tmp_path, 45))


def video(tmp_path, *tracks, start=0, stop=9, step=""):
    """A negative frame is one where the object is outside."""
    box = '<box frame="{}" outside="{:d}" xtl="1" ytl="1" xbr="9" ybr="9"/>'
    meta = f"<start_frame>{start}</start_frame><stop_frame>{stop}</stop_frame>"
    meta += f"<frame_filter>{step}</frame_filter>"
    body = "".join(
        f'<track label="cat">{"".join(box.format(abs(frame), frame < 0) for frame in track)}</track>'
        for track in tracks
    )
    return write(tmp_path / "a.xml", f"<annotations><meta><job>{meta}</job></meta>{body}</annotations>")


def seen_in(*frames):
    box = {"class": "cat", "xmin": 1, "ymin": 1, "xmax": 9, "ymax": 9}
    return [box | {"frame": frame, "score": 0.9 - 0.1 * rank} for rank, frame in enumerate(frames)]


def test_a_videos_empty_frames_count(tmp_path):
    truth, found = video(tmp_path, [4, -5]), seen_in(0, 1, 2, 4)
    result = apmeter.evaluate(truth, found)
    assert (result.map, result.image_count) == (pytest.approx(0.25), 10)
    assert "images-without-labels" in notice_codes(result)
    assert apmeter.evaluate(truth, found, images=[2, 4]).map == pytest.approx(0.5)
    assert refusal(truth, seen_in(4, 10)).code == "unknown-images"


def test_which_frames_a_video_has(tmp_path):
    stepped = video(tmp_path, [15, 20], start=10, stop=27, step="step=5")
    assert sorted(read(stepped).images.ids) == [10, 15, 20, 25]
    deleted = video(tmp_path, [0, 3, -4], [0, 3], stop=5)
    assert sorted(read(deleted).images.ids) == [0, 3, 4, 5]
    assert read(video(tmp_path, [0], stop=10**11)).images.ids == [0]


def test_key_frames_alone_are_not_taken_for_the_whole_track(tmp_path):
    with pytest.raises(apmeter.InputError, match="only key frames"):
        read(path := video(tmp_path, [0, 5], [2, -3]))
    assert len(read(path, as_is=True)) == len(read(video(tmp_path, [0, -1, 5], [2, -3]))) == 3


def test_json_min_with_labels_that_have_no_place(tmp_path):
    boxes = [{"x": x, "y": 10, "width": 20, "height": 20, "original_width": 9} for x in (10, "50")]
    labels = [{"labels": [name], "original_width": 9} for name in ("cat", "dog")]

    def export(labels):
        return write(tmp_path / "a.json", json.dumps([{"id": 1, "image": "a.jpg", "l": labels, "b": boxes}]))

    found = read(export(labels))
    assert (found.boxes[:, 0].tolist(), found.classes.ids) == ([0.1, 0.5], ["cat", "dog"])
    for unpaired in (labels[:1], ["cat", "dog"]):
        with pytest.raises(apmeter.InputError, match="no class name"):
            read(export(unpaired))


@each("writer", [cases.coco, cases.voc, cases.cvat, cases.labelme, cases.label_studio])
def test_image_sizes_from_annotations(writer, tmp_path):
    sides = cases.yolo(tmp_path / "t", TRUTH), cases.records(PREDICTIONS[:-1])
    found = apmeter.evaluate(*sides, classes=CLASSES, image_sizes=writer(tmp_path / "sizes", TRUTH))
    assert found.metrics == apmeter.evaluate(*sides, classes=CLASSES, image_sizes=cases.SIZES).metrics


def test_image_sizes_from_every_split(tmp_path):
    for split, image in (("train", "a"), ("test", "c")):
        write(tmp_path / "kit" / "ImageSets" / "Main" / f"{split}.txt", image)
    cases.voc(tmp_path / "kit", TRUTH)
    sides = cases.yolo(tmp_path / "t", TRUTH), cases.records(PREDICTIONS)
    for sizes in (tmp_path / "kit", tmp_path / "kit" / "Annotations" / "*.xml"):
        assert apmeter.evaluate(*sides, classes=CLASSES, image_sizes=sizes).map > 0.3
    assert "no annotations that state" in str(refusal(*sides, image_sizes=sides[0]))
