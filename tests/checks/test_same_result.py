"""Input that is untidy but unambiguous gives the clean input's figures."""

import copy
import json

import format_cases
import numpy as np
import pytest
from check_cases import (
    as_corners,
    base_case,
    changed,
    detector_case,
    found,
    in_python,
    on_command_line,
    saved,
)

import apmeter

CLEAN = detector_case(images=6, objects=3)


@pytest.fixture
def same(score):
    def run(truth, predictions, **options):
        assert score(truth, predictions, **options).metrics == pytest.approx(
            in_python(*CLEAN).metrics, nan_ok=True
        )

    return run


def without(truth, *names):
    truth = copy.deepcopy(truth)
    for record in (*truth["annotations"], *truth["images"]):
        for name in names:
            record.pop(name, None)
    return truth


@pytest.mark.parametrize(
    ("new_id", "misleads_pycocotools"),
    [(lambda r: r["id"] - 1, True), (lambda r: r["id"] % 3 + 1, True), (lambda r: f"box-{r['id']}", False)],
)
def test_annotation_ids(same, score, new_id, misleads_pycocotools):
    truth = changed(CLEAN[0], id=new_id)
    same(truth, CLEAN[1])
    assert ("annotation-ids" in score(truth, CLEAN[1]).notices) == misleads_pycocotools


def test_no_annotation_ids(same):
    truth = copy.deepcopy(CLEAN[0])
    for annotation in truth["annotations"]:
        del annotation["id"]
    same(truth, CLEAN[1])


@pytest.mark.parametrize("spell", [str, float])
def test_ids_spelled_another_way(same, spell):
    same(
        CLEAN[0],
        changed(
            CLEAN[1], image_id=lambda r: spell(r["image_id"]), category_id=lambda r: spell(r["category_id"])
        ),
    )


def test_text_image_ids(same):
    truth, results = (changed(side, image_id=lambda r: f"image-{r['image_id']}") for side in CLEAN)
    for image in truth["images"]:
        image["id"] = f"image-{image['id']}"
    same(truth, results)


@pytest.mark.parametrize("name", ["photo{}", "photo{}.jpg", "val/photo{}.JPG"])
def test_predictions_keyed_by_file_name(same, name):
    same(CLEAN[0], changed(CLEAN[1], image_id=lambda r: name.format(r["image_id"])))


def test_optional_fields_left_out(same):
    same(without(CLEAN[0], "area", "iscrowd", "width", "height"), CLEAN[1])


def test_predictions_as_a_data_set_with_its_own_numbering(same):
    truth, results = CLEAN
    renumbered = {
        name: [{**each, "id": 7 - each["id"]} for each in truth[name]] for name in ("images", "categories")
    }
    records = changed(
        results, image_id=lambda r: 7 - r["image_id"], category_id=lambda r: 7 - r["category_id"]
    )
    same(truth, {**renumbered, "annotations": records})


def rectangle(record):
    left, top, right, bottom = as_corners(record)
    return [[left, top, right, top, right, bottom, left, bottom]]


def test_a_polygon_part_of_four_numbers(score):
    truth, results = (changed(side, segmentation=rectangle) for side in base_case())
    truth = changed(truth, segmentation=lambda r: [[1, 1, 5, 5], *r["segmentation"]])
    assert score(truth, results, iou_type="segm").map == pytest.approx(1)


@pytest.mark.parametrize("spell", [bytes, bytes.decode])
def test_rle_counts_as_bytes_or_text(spell):
    truth, results = (changed(side, segmentation=rectangle) for side in base_case())
    for record in results:
        image = truth["images"][record["image_id"] - 1]
        rle = apmeter.rle.from_polygons(record["segmentation"], image["height"], image["width"])
        counts = rle["counts"] if isinstance(rle["counts"], bytes) else rle["counts"].encode()
        record["segmentation"] = {"size": rle["size"], "counts": spell(counts)}
    assert in_python(truth, results, iou_type="segm").map == pytest.approx(1)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int16])
def test_boxes_as_narrow_arrays(dtype):
    """300 by 300 overflows both 16-bit types."""
    truth, results = base_case()
    truth["annotations"][0]["bbox"] = results[0]["bbox"] = [10, 10, 300, 300]
    sides = (
        changed(side, bbox=lambda r: np.array(r["bbox"], dtype)) for side in (without(truth, "area"), results)
    )
    metrics = in_python(*sides).metrics
    assert (metrics["AP"], metrics["APl"]) == pytest.approx((1, 1))


@pytest.mark.parametrize("run", [in_python, on_command_line])
def test_files_as_people_save_them(run, tmp_path):
    truth = format_cases.yolo(tmp_path, format_cases.TRUTH)
    predictions = format_cases.csv(tmp_path, format_cases.PREDICTIONS, "found.CSV", ";")
    sizes = format_cases.write(
        tmp_path / "sizes.csv", "".join(f"{name},{w},{h}\n" for name, (w, h) in format_cases.SIZES.items())
    )
    expected = in_python(format_cases.coco_value(format_cases.TRUTH), format_cases.results_value()).metrics
    for path in truth.glob("[a-c].txt"):
        rows = [line.split() for line in path.read_text().splitlines()]
        lines = ["\t".join([row[0], *(f"{float(cell):.16e}" for cell in row[1:])]) + "  " for row in rows]
        path.unlink()
        format_cases.write(path.with_suffix(".TXT"), "\ufeff" + "\r\n\r\n".join(lines))
    (truth / ".DS_Store").write_bytes(b"\0\0\0\1Bud1\xff")
    text = predictions.read_text(encoding="utf-8").replace(".jpg", "|").replace("b.v2", "~").replace(".", ",")
    format_cases.write(
        predictions, "\ufeff" + text.replace("|", ".jpg").replace("~", "b.v2").replace("\n", "\r\n")
    )
    assert run(truth, predictions, image_sizes=sizes).metrics == pytest.approx(expected)


def test_json_with_a_byte_order_mark(tmp_path):
    paths = saved(tmp_path, *CLEAN)
    for path, side in zip(paths, CLEAN, strict=True):
        format_cases.write(path, "\ufeff" + json.dumps(side, indent="\t").replace("\n", "\r\n"))
    assert on_command_line(*paths).map == in_python(*CLEAN).map


def test_an_image_without_objects_or_without_predictions_counts(score):
    truth, results = base_case()
    truth["images"].append({"id": 3})
    assert score(truth, results[:2]).metrics["AR100"] == 0.5
    assert score(truth, [*results, found(3, 1, [0, 0, 50, 50], 1.0)]).map == pytest.approx((2 / 3 + 1) / 2)
