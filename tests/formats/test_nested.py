"""JSON of any nesting, and nested Parquet."""

import gzip
import json

import nested_layouts as layouts
import numpy as np
import pytest
from nested_layouts import EXPECTED, OBJECTS, SCORED, SIZES, UNSCORED, keyed, listed, pipeline, write

import apmeter
from apmeter import InputError
from apmeter.data.boxes import to_xyxy
from apmeter.formats.box_format import settled
from apmeter.formats.locate.source import locate
from apmeter.formats.request import Request
from apmeter.join.file_names import split_name
from apmeter.pipeline import read

TRUTH = {
    "images": [{"id": n, "file_name": name, **layouts.size(name)} for n, name in enumerate(SIZES, 1)],
    "categories": [{"id": 7, "name": "cat"}, {"id": 9, "name": "dog"}],
    "annotations": [
        {"image_id": n, "category_id": 7 if label == "cat" else 9, "bbox": layouts.sized(box)}
        for n, name in enumerate(SIZES, 1)
        for label, _, box in OBJECTS[name]
    ],
}


def side(source, which="predictions", **options):
    request = Request(which, options.pop("iou_type", "bbox"), {"box_format": "xyxy", **options})
    return settled(read(locate(source, request), request), request)


def stems(objects):
    return [split_name(objects.images.name(place)).stem for place in range(len(objects.images))]


def rows(objects):
    names, boxes = (
        [stems(objects)[image] for image in objects.image],
        to_xyxy(objects.boxes, objects.box_format),
    )
    if objects.normalised:
        boxes = boxes * [SIZES[f"{name}.jpg"] * 2 for name in names]
    scores = [None] * len(objects) if objects.score is None else objects.score.tolist()
    labels = map(objects.classes.name, objects.label)
    return list(zip(names, labels, scores, map(tuple, boxes.round(6).tolist()), strict=True))


def saved(content, folder):
    return write({"x.json": json.dumps(content)}, folder)


def refusal(source, *arguments, **options):
    with pytest.raises(InputError) as caught:
        side(source, *arguments, **options)
    return caught.value


@pytest.mark.parametrize("name", [*SCORED, *UNSCORED])
@pytest.mark.parametrize("which", ["truth", "predictions"])
def test_each_layout_gives_the_same_objects_and_keeps_the_empty_image(name, which, tmp_path):
    objects = side(write((SCORED | UNSCORED)[name], tmp_path), which)
    assert rows(objects) == [(a, b, score if name in SCORED else None, box) for a, b, score, box in EXPECTED]
    assert sorted(stems(objects)) == ["a", "c", "empty"]


@pytest.mark.parametrize("name", SCORED)
def test_each_layout_scores(name, tmp_path):
    assert apmeter.evaluate(TRUTH, write(SCORED[name], tmp_path), box_format="xyxy").map == pytest.approx(1)


@pytest.mark.parametrize("name", ["roboflow", "hugging-face", "deep", "detectron2"])
def test_stated_sizes_are_kept(name, tmp_path):
    objects = side(write((SCORED | UNSCORED)[name], tmp_path))
    sizes = dict(zip(stems(objects), map(tuple, objects.images.sizes.tolist()), strict=True))
    assert sizes == {image[:-4]: size for image, size in SIZES.items()}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: "\r\n" + text.replace("\n", "\r\n\t") + "\r\n",
        lambda text: text.replace('"score"', '"Score"').replace('"xmin"', '"XMin"').replace("label", "LABEL"),
        lambda text: text.replace(": 110", ': "110"').replace("0.9", '"0.9"'),
        lambda text: json.dumps({"notes": ["x" * 50] * 400, "results": json.loads(text)}),
    ],
)
def test_habits(change, tmp_path):
    assert rows(side(write({"x.json": change(SCORED["pipeline-keyed"]["x.json"])}, tmp_path))) == EXPECTED


@pytest.mark.parametrize("as_text", [str, lambda box: list(map(str, box))])
def test_a_box_as_text(as_text):
    content = {image: layouts.parallel(image, "labels", "scores", "boxes") for image in SIZES}
    content = {
        image: lists | {"boxes": list(map(as_text, lists["boxes"]))} for image, lists in content.items()
    }
    assert rows(side(content)) == EXPECTED


def test_gzip_and_memory(tmp_path):
    text = SCORED["darknet"]["x.json"]
    assert rows(side(write({"x.json.gz": gzip.compress(text.encode())}, tmp_path))) == EXPECTED
    assert rows(side(json.loads(text))) == EXPECTED
    arrays = {name: {"bbox": np.array([box for *_, box in found])} for name, found in OBJECTS.items()}
    assert [row[3] for row in rows(side(arrays))] == [row[3] for row in EXPECTED]


def test_many_images_keyed_by_words_after_many_without_boxes(tmp_path):
    names = [f"{a}{b}{c}" for a in "abcdefghijkl" for b in "abcdefghij" for c in "abcdefghij"]
    objects = side(saved({name: pipeline("c.jpg") * (name > "l") for name in names}, tmp_path))
    assert (list(objects.images.ids), len(objects)) == (names, 100)


@pytest.mark.parametrize(
    "files",
    [
        keyed(lambda image: []),
        listed(lambda image: {"file": image, "detections": []}),
        layouts.folder(lambda _: []),
    ],
)
def test_a_model_that_found_nothing(files, tmp_path):
    assert apmeter.evaluate(TRUTH, write(files, tmp_path)).map == 0


@pytest.mark.parametrize("wrap", [dict, lambda content: {"results": content, "version": 2}])
def test_one_image_with_boxes_keyed_by_a_word(wrap):
    assert stems(side(wrap({"c": pipeline("c.jpg"), "empty": []}))) == ["c", "empty"]


def test_ids_that_a_float_cannot_hold(tmp_path):
    ids = [2**60 + 1, 2**60 + 2]
    objects = side(saved([{"id": key, "found": pipeline("c.jpg")} for key in ids], tmp_path))
    assert list(objects.images.ids) == ids


def test_lists_in_the_truths_order_need_to_be_said_so():
    found = list(map(pipeline, SIZES))
    assert "image_order" in str(refusal(found))
    assert apmeter.evaluate(TRUTH, found, image_order="listed").map == pytest.approx(1)


def test_bare_rows_take_roles_in_order(tmp_path):
    path = write(keyed(lambda image: layouts.each(image, lambda label, p, box: [*box, p, label])), tmp_path)
    assert rows(side(path, pred_columns="x1,y1,x2,y2,score,class")) == EXPECTED
    assert "x1,y1,x2,y2,score,class" in str(refusal(path))


def test_keys_below_the_image_are_offered_as_classes(tmp_path):
    def by_class(image):
        return {label: [{"bbox": box, "score": score}] for label, score, box in OBJECTS[image]}

    path = write(keyed(by_class), tmp_path)
    with pytest.raises(InputError) as caught:
        apmeter.evaluate(TRUTH, path, box_format="xyxy")
    assert rows(side(path, **caught.value.options)) == EXPECTED


@pytest.mark.parametrize("form", [listed, keyed])
def test_two_lists_of_boxes_are_never_merged(form, tmp_path):
    path = write(
        form(lambda image: {"file": image, "gt": pipeline("c.jpg"), "pred": pipeline(image)}), tmp_path
    )
    assert "box=" in str(error := refusal(path))
    assert not error.options
    assert rows(side(path, pred_columns="box=pred.box")) == EXPECTED


def test_several_models_splits_and_videos(tmp_path):
    content = {image: pipeline(image) for image in SIZES}
    assert refusal(saved({"small": content, "large": content}, tmp_path)).code == "unused-column"
    path = saved({"train": {"t.jpg": pipeline("c.jpg")}, "val": content}, tmp_path)
    assert refusal(path).code == "need-split"
    assert rows(side(path, split="val")) == EXPECTED
    frames = [{"frame": number, "objects": pipeline("c.jpg")} for number in (1, 2)]
    objects = side(saved([{"name": name, "frames": frames} for name in "uv"], tmp_path), "truth")
    assert sorted(objects.images.ids) == ["u/1", "u/2", "v/1", "v/2"]


@pytest.mark.parametrize(
    "content",
    [
        {"name": "run", "results": [{"shot": shot, "found": pipeline("c.jpg")} for shot in "ab"]},
        [{"shot": shot, **pipeline("c.jpg")[0]} for shot in (1, 2)],
        {"a.jpg": [pipeline("a.jpg"), pipeline("c.jpg")]},
    ],
)
def test_images_that_have_no_known_name_are_not_taken_for_one(content, tmp_path):
    assert "several images" in str(refusal(saved(content, tmp_path), "truth"))


def test_frames_within_a_file_are_not_taken_for_one_image(tmp_path):
    video = json.dumps({"1": pipeline("a.jpg"), "2": pipeline("c.jpg")})
    path = write({"x/u.json": video, "x/v.json": video}, tmp_path)
    assert refusal(path, "truth").code == "unused-column"
    assert len(side(path, "truth", columns="image=key,video=file").images) == 4
    pages = [{"page": page, **pipeline("c.jpg")[0]} for page in (1, 2)]
    assert len(side(saved({"a.tif": pages, "b.tif": pages}, tmp_path), "truth").images) == 4


def test_names_for_unknown_keys(tmp_path):
    def entry(image):
        found = layouts.each(
            image, lambda label, p, box: {"label": "x", "kind": label, "det": {"p": p}, "at": box}
        )
        return {"shot": image, "found": found}

    path = write(listed(entry), tmp_path)
    assert "'found.det.p'" in str(refusal(path))
    assert "'found.det.p' may be one" in str(refusal(path, columns="image=shot"))
    assert rows(side(path, columns="image=shot,class=kind,score=det.p,box=at")) == EXPECTED
    assert refusal(path, columns="image=shoot").code == "missing-column"


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ([{"file": "a", "found": [{"u": 1, "v": 2}]}], "missing-column", "'found.u'"),
        ([{"file": "a", "gt": pipeline("c.jpg"), "pred": []}], "ambiguous-column", "'gt.box', 'pred'"),
        ({"a.jpg": {"rects": [[1, 2, 3, 4]] * 2, "my_scores": [0.5]}}, "bad-record", "'my_scores'"),
        ({"a.jpg": {"boxes": [[1, 2, 3, 4]] * 2, "scores": [0.5]}}, "bad-record", "'scores' for each box"),
        ({"a.jpg": [{"bbox": [1, 2, 3, 4]}, {"bbox": [1, 2, 3]}]}, "bad-row", "['a.jpg'][1]"),
        ({"a.jpg": pipeline("c.jpg"), "b.jpg": "timed out"}, "bad-record", "['b.jpg']"),
        ({"a.jpg": [*pipeline("c.jpg"), {"label": "cat", "score": 1}]}, "not-finite", "['a.jpg'][1]"),
        ({"a.jpg": [{"bbox": [1, 2, 3, 4], "label": ["x"]}]}, "bad-record", "label"),
        ({"a.jpg": [{"bbox": [1, 2, 3, 4], "angle": 30}]}, "unused-column", "angle"),
        ({"a.jpg": [{"bbox": [1, 2, 3, 4], "conf": 0.1, "ocr": {"conf": 0.7}}]}, "unused-column", "disagree"),
        (
            [{"file_name": "a", "annotations": [{"bbox": [1, 2, 3, 4], "bbox_mode": 9}]}],
            "bad-row",
            "bbox_mode",
        ),
    ],
)
def test_faults_name_their_place(content, code, words, tmp_path):
    error = refusal(saved(content, tmp_path))
    assert (error.code, words in str(error)) == (code, True), error


def test_damaged_files(tmp_path):
    text = SCORED["darknet"]["x.json"]
    assert refusal(write({"x.json": text[:-30]}, tmp_path)).code == "truncated-file"
    assert "backslash" in str(refusal(write({"x.json": text.replace("/", "\\")}, tmp_path)))
    error = refusal(write({**SCORED["pipeline"], "x/c.json": "[{"}, tmp_path))
    assert (error.code, "c.json" in str(error)) == ("truncated-file", True)


def test_a_folder_is_one_set_only_if_its_files_belong_together(tmp_path):
    whole = SCORED["darknet"]["x.json"]
    assert refusal(write({"r/a.json": whole, "r/b.json": whole}, tmp_path)).code == "ambiguous-image"
    other = whole.replace(".jpg", "2.jpg")
    assert refusal(write({"s/one.json": whole, "s/two.json": other}, tmp_path)).code == "unknown-format"
    assert len(side(write({"p/part-0.json": whole, "p/part-1.json": other}, tmp_path))) == 6
    assert refusal(write({"p/part-3.json": whole.replace(".jpg", "3.jpg")}, tmp_path)).code == "missing-shard"


def test_class_names_come_from_every_file(tmp_path):
    def named(name):
        return json.dumps({"id2label": {"0": name}, "boxes": [[1, 2, 3, 4]], "labels": [0]})

    assert side(write({"x/a.json": named("cat"), "x/b.json": named("cat")}, tmp_path)).classes.names == [
        "cat"
    ]
    assert refusal(write({"x/b.json": named("dog")}, tmp_path)).code == "ambiguous-class"


def test_vias_other_shapes(tmp_path):
    shapes = [
        {"name": "circle", "cx": 50, "cy": 60, "r": 10},
        {"name": "point", "cx": 5, "cy": 5},
        {"name": "polyline", "all_points_x": [0, 9, 30], "all_points_y": [0, 20, 30]},
        {"name": "polyline", "all_points_x": [0, 30, 30, 2], "all_points_y": [0, 0, 20, 3]},
        {"name": "ellipse", "cx": 50, "cy": 60, "rx": 20, "ry": 10, "theta": np.pi / 2},
    ]
    regions = [{"shape_attributes": shape, "region_attributes": {"name": "cat"}} for shape in shapes]
    path = saved({"a.jpg5": {"filename": "a.jpg", "regions": regions}}, tmp_path)
    objects = side(path, "truth")
    assert [row[3] for row in rows(objects)] == [(40, 50, 60, 70), (0, 0, 30, 20), (40, 40, 60, 80)]
    assert [notice.code for notice in objects.notices] == ["shapes-skipped"]
    assert len(side(path, "truth", iou_type="segm").masks.kind) == 3


def test_detectron2s_masks_and_attributes(tmp_path):
    def entry(image):
        def found(label, _, box):
            left, top, right, bottom = box
            outline = [[left, top, right, top, right, bottom, left, bottom]]
            return {"bbox": box, "bbox_mode": 0, "category_id": label, "segmentation": outline, "score": 1}

        return {
            "file_name": image,
            **layouts.size(image),
            "site": image[0],
            "annotations": layouts.each(image, found),
        }

    path = write(listed(entry), tmp_path)
    assert apmeter.evaluate(path, path, iou_type="segm").map == pytest.approx(1)
    assert side(path, "truth", keep_attributes=["site"]).images.attributes["site"].tolist() == ["a", "e", "c"]


def test_geminis_unit_and_order_give_way_to_options(tmp_path):
    path = write(
        keyed(lambda image: layouts.each(image, lambda a, _, box: {"box_2d": box, "label": a})), tmp_path
    )
    objects = side(path, pred_coordinates="pixels", pred_box_format="xyxy")
    assert [row[3] for row in rows(objects)] == [row[3] for row in EXPECTED]


def test_hugging_faces_own_parquet(tmp_path):
    datasets = pytest.importorskip("datasets")
    objects = {
        "category": datasets.ClassLabel(names=layouts.CLASSES),
        "score": datasets.Value("float64"),
        "bbox": datasets.Sequence(datasets.Value("float32"), length=4),
    }
    features = datasets.Features(image=datasets.Image(decode=False), objects=datasets.Sequence(objects))
    content = [
        {
            "image": {"path": image, "bytes": b"\xff"},
            "objects": layouts.parallel(image, "category", "score", "bbox"),
        }
        for image in SIZES
    ]
    datasets.Dataset.from_list(content, features).to_parquet(tmp_path / "x.parquet")
    found = side(tmp_path / "x.parquet")
    assert (rows(found), stems(found)) == (EXPECTED, ["a", "empty", "c"])


def test_parquet_with_a_list_of_records(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    content = [{"image": image, "objects": pipeline(image) or None} for image in SIZES]
    parquet.write_table(pytest.importorskip("pyarrow").Table.from_pylist(content), tmp_path / "x.parquet")
    found = side(tmp_path / "x.parquet")
    assert (rows(found), stems(found)) == (EXPECTED, ["a", "empty", "c"])


def test_ultralytics_own_json(tmp_path):
    results, torch = pytest.importorskip("ultralytics.engine.results"), pytest.importorskip("torch")
    for normalize in (False, True):
        files = {}
        for image, (width, height) in SIZES.items():
            boxes = [[*box, score, layouts.CLASSES.index(label)] for label, score, box in OBJECTS[image]]
            found = results.Results(
                np.zeros((height, width, 3)),
                image,
                dict(enumerate(layouts.CLASSES)),
                torch.tensor(boxes).reshape(-1, 6),
            )
            files[f"x/{image[:-4]}.json"] = found.to_json(normalize=normalize)
        assert rows(side(write(files, tmp_path))) == EXPECTED
