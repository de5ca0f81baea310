"""A table accounts for every column and row."""

import csv
import json

import numpy as np
import pytest
from joined_scene import load_side

import apmeter

ONE = pytest.approx(1)
KINDS = ["csv", "tsv", "json", "jsonl", "parquet", "records", "columns", "pandas", "polars", "pyarrow"]


def box(x):
    return {"xmin": x, "ymin": 10, "xmax": x + 40, "ymax": 60}


TRUTH = [
    {"image": f"{image}.jpg", "class": name, **box(x + 7 * image)}
    for image in range(4)
    for name, x in (("cat", 0), ("dog", 200))
]
FOUND = [{**row, "score": 0.9 - place / 100} for place, row in enumerate(TRUTH)]


def adding(rows, **columns):
    """A list of values repeats down the rows."""
    columns = {name: values if isinstance(values, list) else [values] for name, values in columns.items()}
    return [
        {**row, **{name: values[place % len(values)] for name, values in columns.items()}}
        for place, row in enumerate(rows)
    ]


def renamed(rows, **names):
    return [{names.get(key, key): value for key, value in row.items()} for row in rows]


def moved(rows):
    return [{**row, **box(row["xmin"] + 100)} for row in rows]


def saved(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        parquet = pytest.importorskip("pyarrow.parquet")
        parquet.write_table(pytest.importorskip("pyarrow").Table.from_pylist(rows), path)
    elif path.suffix in (".json", ".jsonl"):
        path.write_text(json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows)))
    else:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter="," if path.suffix == ".csv" else "\t")
            writer.writeheader()
            writer.writerows(rows)
    return path


@pytest.fixture(params=KINDS)
def score(request, tmp_path):
    def table(rows, name):
        kind, columns = request.param, {key: [row[key] for row in rows] for key in rows[0]}
        if kind in ("records", "columns"):
            return rows if kind == "records" else columns
        if kind in ("pandas", "polars", "pyarrow"):
            module = pytest.importorskip(kind)
            return module.table(columns) if kind == "pyarrow" else module.DataFrame(columns)
        return saved(tmp_path / f"{name}.{kind}", rows)

    return lambda truth, found, **options: (
        apmeter.evaluate(table(truth, "t"), table(found, "p"), **options).map
    )


def stops(code, words, call, *arguments, **options):
    with pytest.raises(apmeter.InputError, match=words) as caught:
        call(*arguments, **options)
    assert caught.value.code == code


@pytest.mark.parametrize("name", ["labels", "species", "Predicted Class"])
def test_more_names_of_the_class(name, score):
    found = adding(FOUND, **{"class": "cat"})
    assert (
        score(renamed(TRUTH, **{"class": name}), renamed(found, **{"class": name}))
        == score(TRUTH, found)
        < 0.5
    )


@pytest.mark.parametrize("values", [["oak", "elm"], [0, 1], [0.0, 1.0], [["oak"], ["elm"]]])
def test_an_unknown_column_may_be_the_class(values, score):
    truth, found = (adding(renamed(rows, **{"class": "kind"}), kind=values) for rows in (TRUTH, FOUND))
    stops("unused-column", "no class column.*'kind'", score, truth, found)
    for options in ({"class_agnostic": True}, {"as_is": True}, {"keep_attributes": ["kind"]}):
        assert score(truth, found, **options) == ONE


@pytest.mark.parametrize("has_class", [True, False])
def test_harmless_columns(has_class, score):
    extra = {
        "model": "a",
        "split": "val",
        "angle": 0,
        "what": "tree",
        "note": ["", "odd, this"],
        "track_id": [1, 2],
        "distance": [0.5, 7.25],
        "occluded": [True, False],
        "source": ["x", "x", "y", "y"],
        "camera": ["left", "left", "right", "right"],
        "fold": [0, 0, 1, 1],
        **(
            {"colour": ["red", "red", "blue"], "category": "animal", "odd": [True, False]}
            if has_class
            else {}
        ),
    }
    truth, found = (
        rows if has_class else adding(renamed(rows, **{"class": "what"}), what="tree")
        for rows in (TRUTH, FOUND)
    )
    for sides in ((extra, extra), (extra, {}), ({}, extra)):
        assert score(adding(truth, **sides[0]), adding(found, **sides[1])) == ONE


@pytest.mark.parametrize(
    ("place", "image"),
    [
        ("video", "filename"),
        ("Camera ID", "image_id"),
        ("folder", "image"),
        ("seq", "frame"),
        ("file", "frame"),
    ],
)
def test_image_names_begin_again_in_each_place(place, image, score):
    def both(first, second):
        return renamed(adding(first, **{place: "a"}) + adding(second, **{place: "b"}), image=image)

    truth = both(TRUTH, moved(TRUTH))
    assert score(truth, both(FOUND, moved(FOUND))) == ONE
    assert score(truth, both(moved(FOUND), FOUND), as_is=True) == 0


def test_one_side_has_the_video_in_its_names(score):
    truth = adding(TRUTH, video="a") + adding(moved(TRUTH), video="b")
    found = [{**row, "image": f"b/{row['image']}"} for row in moved(FOUND)]
    assert score(truth, found) == pytest.approx(51 / 101)
    truth = [{**row, "image": f"{row.pop('video')}/{row['image']}"} for row in truth]
    assert score(truth, adding(moved(FOUND), video="b")) == pytest.approx(51 / 101)


def test_a_camera_does_not_hide_an_id(score):
    truth = adding(TRUTH, image_id=[3, 3, 2, 2, 1, 1, 0, 0], camera=["l", "l", "r", "r"])
    found = adding(renamed(FOUND, image="image_id"), image_id=[3, 3, 2, 2, 1, 1, 0, 0])
    assert score(truth, found) == ONE


def test_videos_without_frames(score):
    stops("missing-column", "'frame'", score, adding(TRUTH, image=["a.mp4", "b.mp4"]), FOUND)


@pytest.mark.parametrize("name", ["model", "Run ID", "epoch", "fold", "whose"])
def test_several_runs(name, score):
    found = adding(FOUND, **{name: 1}) + adding(moved(FOUND), **{name: 2})
    stops("unused-column", f"'{name}'", score, TRUTH, found)


@pytest.mark.parametrize("name", ["split", "subset", "group"])
def test_a_split_column(name, score):
    column = {name: ["valid"] * 4 + ["train"] * 4}
    truth, found = adding(TRUTH, **column), FOUND[:4] + adding(moved(FOUND[4:]), score=1.0)
    stops("need-split", "'valid', 'train'|'train', 'valid'", score, truth, found)
    stops("need-split", "no 'test' split", score, truth, found, split="test")
    assert score(truth, found[:4], split="val") == score(truth, found, split="val") == ONE
    assert score(TRUTH[:4], adding(found, **column), split="val") == ONE
    assert score(truth, found, split="all") == score(TRUTH, found) < 1


@pytest.mark.parametrize(
    "column",
    [
        {"conf": [0.1, 0.2]},
        {"label": ["dog", "cat"]},
        {"label": list("abc")},
        {"x1": 5},
        {"path": list("abc")},
    ],
)
def test_two_columns_for_one_role_disagree(column, score):
    stops("unused-column", f"'{next(iter(column))}'.*disagree", score, TRUTH, adding(FOUND, **column))


def test_two_columns_for_one_role_agree(score):
    more = [
        {"conf": round(row["score"], 2), "x1": row["xmin"], "path": f"/x/{row['image']}"} for row in FOUND
    ]
    assert (
        score(TRUTH, adding([row | own for row, own in zip(FOUND, more, strict=True)], label=[0, 1])) == ONE
    )


def test_corners_beside_the_images_size(score):
    found = adding(renamed(FOUND, xmin="x", ymin="y"), width=640, height=480)
    assert score(TRUTH, renamed(found, xmax="x2", ymax="y2")) == ONE
    stops("unused-column", "same width and height", score, TRUTH, renamed(found, xmax="x1", ymax="y1"))


@pytest.mark.parametrize("name", ["r", "rot", "degrees", "angle_rad", "yaw", "tilt"])
def test_an_angle_by_any_name(name, score):
    stops("unused-column", f"'{name}'", score, TRUTH, adding(FOUND, **{name: [0.5, 1.25]}), iou_type="obb")
    truth = [
        {"image": row["image"], "class": row["class"], "y1": 10, "y2": 10, "y3": 60, "y4": 60}
        | {"x1": row["xmin"], "x2": row["xmax"], "x3": row["xmax"], "x4": row["xmin"]}
        for row in TRUTH
    ]
    assert score(truth, adding(FOUND, **{name: 0}), iou_type="obb") == ONE


def test_an_angle_in_a_box_run(score):
    stops("unused-column", "'rotation'", score, adding(TRUTH, rotation=30), FOUND)


@pytest.mark.parametrize(
    ("corners", "is_oriented"), [((5, 0, 9, 4, 5, 8, 1, 4), True), ((0, 0, 9, 0, 9, 9, 0, 9), False)]
)
def test_corners_are_oriented_boxes(corners, is_oriented):
    row = {"image": "a", **dict(zip(["x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"], corners, strict=True))}
    assert load_side([row], "truth", "bbox", {}, 1).is_oriented is is_oriented
    both = load_side([row | {"xmin": 0, "ymin": 0, "xmax": 9, "ymax": 9}], "truth", "obb", {}, 1)
    assert both.corners.tolist() == [list(corners)] and not both.is_oriented


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_a_key_that_comes_late(suffix, tmp_path):
    rows = [*adding(TRUTH * 500, odd=[1, [2], None]), {**TRUTH[0], "is_crowd": 1}]
    truth = load_side(saved(tmp_path / f"t.{suffix}", rows), "truth", "bbox", {}, 1)
    assert np.flatnonzero(truth.crowd).tolist() == [4000]


def test_cocos_results_with_a_model(tmp_path):
    truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    found = adding(truth * 2, score=0.5, model=["a", "b"])
    for given in (found, saved(tmp_path / "p.json", found)):
        stops("unused-column", "'model'", apmeter.evaluate, truth, given)
    assert apmeter.evaluate(truth, adding(truth, score=0.5, video_id=3)).map == ONE


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ('a,cat,1,2,3,4,"big\nb,cat,1,2,3,4,\n', "line 2: a quote"),
        ('a,cat,1,2,3,4,"big\nb,cat,1,2,3,4,\nc,cat,1,2,3,4,5 ft 2"\n', "line 2: a quote"),
        ("a,cat,980,2,1.250,4,\n", "'1.250'.*thousands"),
    ],
)
def test_text_that_would_be_misread(rows, words, tmp_path):
    (path := tmp_path / "t.csv").write_text("image,class,x1,y1,x2,y2,note\n" + rows)
    stops("bad-row", words, load_side, path, "truth", "bbox", {}, 1)


def test_an_area_with_thousands(tmp_path):
    truth = saved(tmp_path / "t.csv", adding(TRUTH, area=["2.000", "120.000"]))
    stops("bad-row", "'area'.*thousands", apmeter.evaluate, truth, FOUND)


def test_a_key_that_json_escapes(tmp_path):
    truth = saved(tmp_path / "t.json", renamed(TRUTH, **{"class": "类别"}))
    stops("unused-column", "'类别'", apmeter.evaluate, truth, FOUND)


def test_names_begin_again_in_each_split(score):
    truth = adding(TRUTH, split="val") + adding(moved(TRUTH), split="test")
    found = adding(FOUND, split="test") + adding(moved(FOUND), split="val")
    assert score(truth, found, split="all", as_is=True) == 0


def test_a_note_of_several_lines(tmp_path):
    truth = saved(tmp_path / "t.csv", adding(TRUTH, note="big,\nand old"))
    assert apmeter.evaluate(truth, FOUND).map == ONE


def test_a_heading_that_repeats(tmp_path):
    (path := tmp_path / "p.csv").write_text(
        "image,class,x1,y1,x2,y2,score,score\n0.jpg,cat,1,2,3,4,0.1,0.9\n"
    )
    stops("unused-column", "disagree", apmeter.evaluate, TRUTH, path)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "parquet"])
class TestShardsEachSeeOneValue:
    @pytest.fixture
    def shards(self, suffix, tmp_path):
        def write(folder, *parts, name="part-{}"):
            for number, rows in enumerate(parts):
                saved(tmp_path / folder / f"{name.format(number)}.{suffix}", rows)
            return tmp_path / folder

        return write

    def test_of_the_model(self, shards):
        found = shards("p", adding(FOUND, model="a"), adding(moved(FOUND), model="b"))
        stops("unused-column", "'model'", apmeter.evaluate, TRUTH, found)
        found = shards("q", FOUND, moved(FOUND), name="model={}/part-0")
        stops("unused-column", "'model'", apmeter.evaluate, TRUTH, f"{found}/*/*")

    def test_of_the_class(self, shards):
        rows = renamed(TRUTH, **{"class": "kind"})
        stops("unused-column", "'kind'", apmeter.evaluate, shards("t", rows[::2], rows[1::2]), FOUND)
        rows = [{key: value for key, value in row.items() if key != "class"} for row in FOUND]
        assert (
            apmeter.evaluate(
                adding(TRUTH, **{"class": [0, 1]}), shards("p", rows[::2], rows[1::2], name="class={}/part-0")
            ).map
            == 1
        )

    def test_of_the_split(self, shards):
        truth = shards("t", adding(TRUTH[:4], split="val"), adding(TRUTH[4:], split="train"))
        stops("need-split", "several splits", apmeter.evaluate, truth, FOUND[:4])
        assert apmeter.evaluate(truth, FOUND[:4], split="val").map == ONE
        assert apmeter.evaluate(truth, FOUND, split="val").map == ONE

    @pytest.mark.parametrize("name", ["part-{}", "video{}"])
    def test_of_the_video(self, name, shards):
        def both(folder, first, second):
            is_named = name.startswith("video")
            parts = (first, second) if is_named else (adding(first, video="a"), adding(second, video="b"))
            return shards(folder, *parts, name=name)

        truth = both("t", TRUTH, moved(TRUTH))
        assert apmeter.evaluate(truth, both("p", FOUND, moved(FOUND))).map == ONE
        assert apmeter.evaluate(truth, both("q", moved(FOUND), FOUND), as_is=True).map == 0

    def test_of_the_camera(self, shards):
        truth, found = (
            shards(folder, adding(rows[:4], camera="l"), adding(rows[4:], camera="r"))
            for folder, rows in (("t", TRUTH), ("p", FOUND))
        )
        assert [
            apmeter.evaluate(*sides).map for sides in ((truth, found), (TRUTH, found), (truth, FOUND))
        ] == [1] * 3


def test_shards_of_cocos_results_that_count_each_videos_frames(tmp_path):
    truth = [{"video_id": n, "image_id": 1, "category_id": 1, "bbox": [50 * n, 0, 9, 9]} for n in (0, 1)]
    for n, row in enumerate(truth):
        saved(tmp_path / f"part-{n}.json", adding([row], score=0.5))
    assert apmeter.evaluate(truth, tmp_path).map == ONE


def test_arrays_with_one_id_in_two_videos():
    truth = [{"image_id": 1, "video_id": video, "boxes": [[0, 0, 9, 9]], "labels": [1]} for video in (1, 2)]
    stops("unused-column", "'video_id'", apmeter.evaluate, truth, [truth[0] | {"scores": [1]}])


def test_sizes_from_a_coco_file(tmp_path):
    images = [{"id": 7, "file_name": "a.jpg", "width": 200, "height": 100}, {"id": 8, "file_name": "b.jpg"}]
    (sizes := tmp_path / "sizes.json").write_text(json.dumps({"images": images, "annotations": []}))
    truth = [{"image": "a.jpg", "xmin": 20, "ymin": 10, "xmax": 100, "ymax": 50}]
    found = [{"image": "a.jpg", "xmin": 0.1, "ymin": 0.1, "xmax": 0.5, "ymax": 0.5, "score": 1}]
    assert apmeter.evaluate(truth, found, image_sizes=sizes).map == ONE
    (sizes := tmp_path / "sizes.csv").write_text("name,width,height\na.jpg,200.000,100.000\n")
    assert apmeter.evaluate(truth, found, image_sizes=sizes).map == ONE
    for text in ("name;width;height\na.jpg;4.000;3.000\n", "a.jpg,1.280,720\n", "a.jpg;4,000;3,000\n"):
        sizes.write_text(text)
        stops("bad-row", "thousands", apmeter.evaluate, truth, found, image_sizes=sizes)
