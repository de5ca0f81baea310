"""3D boxes from arrays, tables and JSON, in any stated convention."""

import csv
import json

import numpy as np
import pytest

from apmeter import Evaluator, InputError, evaluate
from apmeter.data.cuboid_formats import CuboidFormat

OWN = "xyzlwhr,z-up,centre"
RULES = {"protocol": "voc12", "iou_type": "3d", "iou": [0.25, 0.5]}
NAMES = ["x", "y", "z", "length", "width", "height", "yaw"]
RNG = np.random.default_rng(0)
TRUTH = np.column_stack([RNG.uniform(-20, 20, (60, 3)), RNG.uniform(1, 4, (60, 3)), RNG.uniform(-3, 3, 60)])
FOUND, SCORES = TRUTH + RNG.normal(0, 0.2, TRUTH.shape), RNG.random(60)
IMAGES, LABELS = np.arange(60) // 5, np.array(["bed", "sofa"])[np.arange(60) % 2]


def arrays(cuboids, **more):
    return {"image_id": IMAGES, "labels": LABELS, "cuboids": cuboids, **more}


def records(cuboids, as_list, **more):
    return [
        {"image_id": int(IMAGES[row]), "category_id": str(LABELS[row])}
        | ({"bbox_3d": box} if as_list else dict(zip(NAMES, box, strict=True)))
        | {name: float(column[row]) for name, column in more.items()}
        for row, box in enumerate(cuboids.tolist())
    ]


@pytest.fixture(scope="module")
def right():
    figure = evaluate(arrays(TRUTH), arrays(FOUND, scores=SCORES), cuboid_format=OWN, **RULES).map
    assert 0.3 < figure < 0.95
    return pytest.approx(figure)


x, y, z, LENGTH, WIDTH, HEIGHT, r = FOUND.T
WRITTEN = {
    "xyzlwhr z-up bottom": [x, y, z - HEIGHT / 2, LENGTH, WIDTH, HEIGHT, r],
    "kitti": [HEIGHT, WIDTH, LENGTH, x, HEIGHT / 2 - z, y, -r],
    "xyzlhwr,y-up,center": [x, z, -y, LENGTH, HEIGHT, WIDTH, r],
    "rxyzwlh Z-UP centre reversed degrees": [-np.degrees(r), x, y, z, WIDTH, LENGTH, HEIGHT],
}


@pytest.mark.parametrize("words", WRITTEN)
def test_each_convention_gives_the_same_boxes(right, words):
    numbers, written = np.column_stack(WRITTEN[words]), CuboidFormat.parse(words, "")
    assert written.converted(numbers) == pytest.approx(FOUND)
    assert written.written(FOUND) == pytest.approx(numbers)
    options = {"cuboid_format": OWN, "pred_cuboid_format": words}
    assert evaluate(arrays(TRUTH), arrays(numbers, scores=SCORES), **options, **RULES).map == right


@pytest.mark.parametrize("as_list", [False, True])
@pytest.mark.parametrize("form", ["records", "json", "jsonl", "csv", "frame", "parquet"])
def test_tables_and_records(right, tmp_path, form, as_list):
    def saved(rows, name):
        path = tmp_path / f"{name}.{form}"
        if form == "csv":
            with path.open("w", newline="") as file:
                writer = csv.DictWriter(file, rows[0], delimiter=";")
                writer.writeheader()
                writer.writerows([{"image_id": 99}, *rows])
        elif form in ("frame", "parquet"):
            frame = pytest.importorskip("pandas").DataFrame(rows)
            pytest.importorskip("pyarrow")
            return frame if form == "frame" else frame.to_parquet(path) or path
        else:
            path.write_text(json.dumps(rows) if form == "json" else "\n".join(map(json.dumps, rows)))
        return rows if form == "records" else path

    sides = saved(records(TRUTH, as_list), "truth"), saved(records(FOUND, as_list, score=SCORES), "found")
    assert evaluate(*sides, cuboid_format=OWN, **RULES).map == right
    with pytest.raises(InputError) as caught:
        evaluate(*sides, **RULES)
    assert caught.value.code == "need-cuboid-format"


def test_a_coco_file_with_3d_boxes(right, tmp_path):
    truth = {
        "images": [{"id": image} for image in range(12)],
        "categories": [{"id": name, "name": name} for name in ("bed", "sofa")],
        "annotations": records(TRUTH, True),
    }
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    for source in (truth, tmp_path / "truth.json"):
        assert evaluate(source, arrays(FOUND, scores=SCORES), cuboid_format=OWN, **RULES).map == right


def test_padded_batches(right):
    evaluator = Evaluator(cuboid_format=OWN, **RULES)
    labels = np.pad((LABELS == "bed").astype(int).reshape(12, 5), ((0, 0), (0, 1)))
    truth, found = (np.pad(side.reshape(12, 5, 7), ((0, 0), (0, 1), (0, 0))) for side in (TRUTH, FOUND))
    scores = np.pad(SCORES.reshape(12, 5), ((0, 0), (0, 1)))
    evaluator.update(
        {"labels": labels, "cuboids": found, "scores": scores}, {"labels": labels, "cuboids": truth}
    )
    assert evaluator.compute().map == right


def test_boxes_along_the_axes_need_no_heading():
    sides = arrays(TRUTH[:, :6]), arrays(TRUTH[:, :6], scores=SCORES)
    assert evaluate(*sides, cuboid_format="xyzlwh,z-up,centre", **RULES).map == 1
    with pytest.raises(InputError, match="have 6 numbers"):
        evaluate(*sides, cuboid_format=OWN, **RULES)


@pytest.mark.parametrize(
    "words", ["xyzlwhr", "xyzlwhr,z-up", "xyzlwwr,z-up,centre", f"{OWN},y-down", f"{OWN},cw"]
)
def test_nothing_about_a_format_is_guessed(words):
    with pytest.raises(InputError, match="vertical axis"):
        evaluate(arrays(TRUTH), arrays(FOUND, scores=SCORES), cuboid_format=words, **RULES)


def test_a_heading_under_an_unknown_name_is_not_dropped():
    rows = [
        {"turn" if key == "yaw" else key: value for key, value in row.items()}
        for row in records(TRUTH, False)
    ]
    with pytest.raises(InputError, match="no column for the heading"):
        evaluate(rows, arrays(FOUND, scores=SCORES), cuboid_format=OWN, **RULES)


@pytest.mark.parametrize("columns", [",".join(NAMES), "bbox_3d"])
def test_a_table_with_no_rows(tmp_path, columns):
    (tmp_path / "found.csv").write_text(f"image,class,score,{columns}\n")
    assert evaluate(arrays(TRUTH), tmp_path / "found.csv", cuboid_format=OWN, **RULES).map == 0
