"""Drawings hold every shape whole, and `show` paints them."""

import csv
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from analysis_cases import muddled_case, result_under, scene, written
from cuboid_results import cuboid_result
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageColor

import apmeter
from apmeter import rle
from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.examples.finder import ExampleFinder
from apmeter.analysis.examples.query import ExampleQuery
from apmeter.cli import tutorial
from apmeter.cli.main import main
from apmeter.present.pictures.birds_eye import PIXELS_PER_METRE
from apmeter.present.pictures.contours import contours
from apmeter.present.pictures.drawing import COLOURS, draw
from apmeter.present.pictures.lettering import Room, lettered
from apmeter.present.pictures.painting import paint

GUIDE = Path(__file__).parents[2] / "examples" / "guide"


def at(result, score=0.0):
    return ExampleFinder(AtThreshold(result)).at(score)


def share_in(picture, colour):
    return (np.abs(np.asarray(picture, int) - ImageColor.getrgb(colour)).max(axis=2) < 40).mean()


@settings(max_examples=60, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_contours_enclose_exactly_the_mask(bitmap):
    crossings = np.zeros((bitmap.shape[0], bitmap.shape[1] + 1), int)
    for ring in contours(rle.encode(bitmap)):
        for (x, y), (next_x, next_y) in zip(ring.astype(int), np.roll(ring, -1, 0).astype(int), strict=True):
            assert (x == next_x) != (y == next_y)
            crossings[min(y, next_y) : max(y, next_y), x:] += 1
    assert np.array_equal(crossings[:, :-1] % 2, bitmap)


def test_no_mask_is_left_out_or_cut():
    comb = np.zeros((30, 400), bool)
    comb[5:25, ::2] = True
    circle = (np.exp(np.linspace(0, 6.28, 500) * 1j).view(float) * 10 + 15).tolist()
    truth = {
        "images": [{"id": 1, "width": 400, "height": 30}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [
            {"id": k + 1, "image_id": 1, "category_id": 1, "segmentation": [circle] * 6} for k in range(60)
        ],
    }
    predicted = [{"image_id": 1, "category_id": 1, "score": 1, "segmentation": rle.encode(comb)}]
    first, *others = draw(at(apmeter.evaluate(truth, predicted, iou_type="segm", as_is=True)), 0).shapes
    assert (first.caption, first.fill, len(first.outlines), first.box) == (
        "FP cat 1.00",
        "evenodd",
        200,
        (0, 5, 399, 25),
    )
    assert [list(map(len, each.outlines)) for each in others] == [[1000] * 6] * 60


@pytest.mark.parametrize("setting", ["coco", "segm", "keypoints", "dota", "visdrone"])
def test_a_crop_holds_its_example_and_is_plain_data(setting):
    judged = at(result_under(setting), 0.5)
    for example in judged.find(ExampleQuery(), count=10).examples:
        drawing = draw(judged, example.image, focus=example)
        crop, own = drawing.crop(example, 1.5), drawing.shapes_of(example)
        assert len(own) == 1 + (example.partner is not None)
        assert (crop[2] - crop[0]) / (crop[3] - crop[1]) == pytest.approx(1.5, abs=0.01)
        for shape in own:
            points = np.concatenate([*shape.outlines, shape.points]).reshape(-1, 2)
            points = points.clip(0, (drawing.width, drawing.height)) if shape.fill else points
            assert ((points >= np.subtract(crop[:2], 1)) & (points <= np.add(crop[2:], 1))).all()
            assert shape in drawing.within(crop).shapes
        json.dumps(asdict(drawing), allow_nan=False)


@pytest.mark.parametrize(
    ("count", "skeleton", "bones"),
    [
        (3, [[1, 2], [2, 3], [3, 9]], 2),
        (3, [[0, 1], [1, 2]], 2),
        (3, "odd", 0),
        (17, None, 19),
        (17, [[1, 2]], 1),
    ],
)
def test_a_pose_has_its_skeleton(count, skeleton, bones):
    points = [value for k in range(count) for value in (10 + k, 20 + 2 * k, 2)]
    record = {
        "id": 1,
        "image_id": 1,
        "category_id": 1,
        "bbox": [5, 5, 50, 50],
        "keypoints": [0, 0, 0, *points[3:]],
    }
    truth = {
        "images": [{"id": 1}],
        "categories": [{"id": 1, "name": "ant", "skeleton": skeleton}],
        "annotations": [record],
    }
    predicted = [{"image_id": 1, "category_id": 1, "score": 1, "keypoints": points}]
    result = apmeter.evaluate(truth, predicted, iou_type="keypoints", sigmas=[0.1] * count)
    detection, person = draw(at(result), 0).shapes
    assert len(detection.lines) == bones
    assert detection.lines[:1] == [[10, 20, 11, 22]][:bones]
    assert person.lines == [line for line in detection.lines if line[0] != 10]
    assert len(person.points) == 2 * (count - 1)


def test_fractions_take_the_pictures_size(tmp_path):
    for folder, line in (("labels", "0 0.5 0.5 0.5 0.5"), ("runs", "0 0.5 0.5 0.5 0.5 0.9")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.txt").write_text(line)
    Image.new("RGB", (80, 40), "blue").save(tmp_path / "a.png")
    shown = apmeter.evaluate(tmp_path / "labels", tmp_path / "runs").show(kind="TP", pictures=tmp_path)
    assert draw(shown.judged, 0, shown.pictures).shapes[0].box == (20, 10, 60, 30)
    assert share_in(shown.image(), "blue") > 0.1


@pytest.mark.parametrize("iou_type", ["bev", "distance"])
def test_3d_boxes_are_seen_from_above(iou_type):
    result = cuboid_result([[30, 10, 0, 4, 2, 1.5, 0]], [[10, -5, 0, 4, 2, 1.5, 1]], iou_type)
    drawing = draw(at(result, 0.9), 0)
    sensor, *rings, scale = drawing.guides
    middle = np.reshape(sensor.line, (-1, 2))[:-1].mean(axis=0)
    heading = (np.reshape(drawing.shapes[0].lines, (2, 2)) - middle) / PIXELS_PER_METRE
    assert heading == pytest.approx(np.array([[-10, -30], [-10, -32]]), abs=0.02)
    assert [each.text for each in rings[:3]] == ["10 m", "20 m", "30 m"]
    for bar in (scale, drawing.within(drawing.crop(drawing.shapes[0].example)).guides[-1]):
        assert (bar.line[-2] - bar.line[0]) / PIXELS_PER_METRE == pytest.approx(
            float(bar.text.split()[0]), abs=0.01
        )
    assert "32 m from the sensor" in bar.text
    assert share_in(result.show().image(), COLOURS["FN"]) > 0.001


def test_ahead_is_up_for_a_camera_too():
    drawing = draw(at(cuboid_result([[3, 30, 0, 4, 2, 1.5, 0]], [[3, 20, 0, 4, 2, 1.5, 0]], "bev"), 0.9), 0)
    centre = drawing.shapes[0].lines[0][:2]
    assert np.subtract(centre, drawing.sensor) / PIXELS_PER_METRE == pytest.approx([3, -30], abs=0.01)


def test_every_mistake_has_a_caption_or_is_counted():
    drawing = draw(at(scene([(1, [k, k, 30, 30]) for k in range(60)], [])), 0)
    left_out = [
        paint(drawing, (0, 0, 100, 75), size, None, [], ["FN"])[1] for size in ((960, 720), (160, 120))
    ]
    assert left_out[0] == 0 < left_out[1] < 60
    room = Room((300, 200), np.array([[50, 50, 90, 90.0]]))
    places = np.array(list(iter(lambda: room.take((50, 50, 90, 90), (70, 20)), None)))
    covers = ((places[:, None, :2] < places[:, 2:]) & (places[:, None, 2:] > places[:, :2])).all(axis=2)
    assert len(places) > 20
    assert np.array_equal(covers, np.eye(len(places)))


def test_long_names_keep_their_ends_and_no_letter_is_a_blank_box():
    text, font = lettered("sign-" + "very-" * 400 + "stop", 20, 300)
    assert (text[:5], text[-4:], font.getlength(text) <= 300) == ("sign-", "stop", True)
    assert lettered("a\U000f0000", 20, 300)[0] == "a\\U000f0000"


def test_show_takes_names():
    truth, results = muddled_case(1, names=["cat", "dog", "bird", "ant"])
    result, half = apmeter.evaluate(truth, results), apmeter.evaluate(truth, results[::2])
    confusion = result.confusion(score=0.3)
    true, said, times = confusion.mistakes[0]
    assert result.show(true, taken_for=said, score=0.3).total == times
    assert result.show("Cat", taken_for="background", score=0.3).total == confusion.missed[0]
    assert (
        result.show("dog", "Localization", score=0).total
        == result.errors().per_class["dog"]["localisation"].count
    )
    assert result.show(kind="missing labels").total == result.missing_labels().total
    assert {each.verdict for each in half.show(found_by=result, score=0.3).examples} == {"FN"}
    shown = result.show("cat", scores=(0.5, 0.7), offset=1, count=2)
    assert f"2 to 3 of {shown.total}, at scores from 0.5 to 0.7" in repr(shown)
    assert "No pictures were found" in repr(shown)
    for bad in (
        {"kind": "odd"},
        {"taken_for": "cat"},
        {"scores": 1},
        {"count": 999},
        {"count": -1},
        {"found_by": "b"},
    ):
        with pytest.raises(apmeter.InputError):
            result.show(**bad)


def test_a_folder_gets_a_sheet_for_each_class_and_kind(tmp_path):
    names = ("../<b>", "Cat", "cat", "nul")
    result = scene([(k, [20 * k, 0, 9, 9]) for k in (1, 2, 3, 4)], [(2, 0.9, [0, 50, 9, 9])], names)
    shown = result.show(path=tmp_path / "out")
    files = ["b/missed", "Cat/background", "Cat/missed", "cat-2/missed", "nul-2/missed"]
    assert shown.files == [str(tmp_path / "out" / f"{name}.png") for name in files]
    assert share_in(Image.open(shown.files[1]), COLOURS["FP"]) > 0.002
    assert "<b>" not in result.show(1)._repr_html_()


def test_the_command_writes_a_sheet_and_spares_the_pictures(tmp_path, capsys):
    truth, results = muddled_case(1)
    truth["images"][0]["file_name"] = "own.png"
    Image.new("RGB", (9, 9)).save(own := tmp_path / "own.png")
    words, before = ["show", *written(tmp_path, truth, results), "--count", "2"], own.read_bytes()
    for _ in range(2):
        assert main([*words, "--whole", "-o", str(tmp_path / "a.png"), "--json", "-"]) == 0
        assert len(json.loads(capsys.readouterr().out)["examples"]) == 2
    assert Image.open(tmp_path / "a.png").format == "PNG"
    assert [main([*words, "-o", str(path)]) for path in (own, tmp_path / "a.jpg", words[1])] == [2, 2, 2]
    assert own.read_bytes() == before


def test_a_notebook_shows_each_sheet_once(capsys):
    shells = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell
    shell = shells.instance()
    try:
        shell.user_ns["result"] = scene([(1, [0, 0, 9, 9])], [])
        shell.run_cell("result.show('cat')\nresult.show('dog')")
    finally:
        shells.clear_instance()
    printed = capsys.readouterr().out
    assert (printed.count("cat, mistakes"), printed.count("dog, mistakes")) == (1, 1)


def test_a_bare_explain_runs_the_guides_scene(tmp_path, monkeypatch, capsys):
    for table, name in ((tutorial.TRUTH, "truth.csv"), (tutorial.PREDICTIONS, "predictions.csv")):
        rows = csv.reader((GUIDE / name).read_text().splitlines())
        assert [tuple(float(cell) if cell[0].isdigit() else cell for cell in row) for row in rows] == list(
            table
        )
    monkeypatch.chdir(tmp_path)
    assert (
        main(["explain", str(GUIDE / "truth.csv"), "--protocol", "voc12", str(GUIDE / "predictions.csv")])
        == 0
    )
    from_files = capsys.readouterr().out
    assert main(["explain"]) == 0
    assert capsys.readouterr().out == f"{tutorial.INTRODUCTION}\n\n{from_files}"
    assert main(["explain", "truth.json"]) == 2
