import pytest
from framework_cases import NAMES, PREDICTIONS, TARGETS, assert_scores_as, only
from stream_cases import assert_same, coco_records, with_ids

import apmeter

datasets = pytest.importorskip("datasets")

from datasets import ClassLabel, Dataset, Features, List, Value  # noqa: E402

FIELDS = {
    "bbox": List(Value("float32"), 4),
    "category": ClassLabel(names=NAMES),
    "iscrowd": Value("int8"),
    "area": Value("float64"),
}
PLAIN_TRUTH = only(TARGETS, "image_id", "boxes", "masks", "labels", "iscrowd", "area")


def data_set(nesting="dict of lists", fields=FIELDS):
    """Its pictures can't be decoded."""
    rows = []
    for item in TARGETS:
        records = [record | {"category": record["category_id"]} for record in coco_records([item])]
        lists = {name: [record[name] for record in records] for name in fields}
        nested = {"dict of lists": {"objects": lists}, "list of dicts": {"objects": only(records, *fields)}}
        picture = {"bytes": b"no picture", "path": f"photo{item['image_id']}.jpg"}
        rows.append({"image": picture, "image_id": item["image_id"], **nested.get(nesting, lists)})
    lists = {name: List(feature) for name, feature in fields.items()}
    nested = {"dict of lists": {"objects": lists}, "list of dicts": {"objects": List(fields)}}
    features = {"image": datasets.Image(), "image_id": Value("int64"), **nested.get(nesting, lists)}
    return Dataset.from_list(rows, Features(features))


@pytest.mark.parametrize("nesting", ["dict of lists", "list of dicts", "columns"])
def test_every_nesting_through_every_door(nesting):
    truth = data_set(nesting)
    result = apmeter.evaluate(truth, PREDICTIONS, truth_box_format="xywh")
    assert_scores_as(result, PLAIN_TRUTH, PREDICTIONS)
    assert list(result.per_class) == NAMES
    batched, loaded = (apmeter.Evaluator(truth=each, truth_box_format="xywh") for each in (None, truth))
    for start in (0, 12):
        batched.update(PREDICTIONS[start : start + 12], truth.select(range(start, start + 12)))
    loaded.update(with_ids(PREDICTIONS, TARGETS))
    assert_same(batched.compute(), result)
    assert_same(loaded.compute(), result)


def test_a_selection_with_a_transform_pairs_by_path():
    places = [20, 3, 11, 7, 0, 15, 16, 2]
    truth = datasets.DatasetDict(
        test=data_set().select(places).with_transform(lambda _: 1 / 0), train=data_set()
    )
    found = [
        PREDICTIONS[place] | {"image_id": f"/data/photo{TARGETS[place]['image_id']}.jpg"}
        for place in sorted(places)
    ]
    result = apmeter.evaluate(truth, found, truth_box_format="xywh", split="test")
    assert_scores_as(result, *([side[place] for place in places] for side in (PLAIN_TRUTH, PREDICTIONS)))
    with pytest.raises(apmeter.InputError, match="DatasetDict, with 'test', 'train'"):
        apmeter.evaluate(truth, found, truth_box_format="xywh")


def test_columns_names_the_fields_of_a_flattened_one():
    truth = data_set().flatten().rename_column("objects.bbox", "rectangles")
    truth = truth.add_column("label", truth["objects.iscrowd"])
    options = {"truth_box_format": "xywh", "truth_columns": "box=rectangles,class=objects.category"}
    assert_scores_as(apmeter.evaluate(truth, PREDICTIONS, **options), PLAIN_TRUTH, PREDICTIONS)
    with pytest.raises(apmeter.InputError, match="streaming"):
        apmeter.evaluate(truth.to_iterable_dataset(), PREDICTIONS, **options)


def test_masks_and_attributes():
    mask = {"size": List(Value("int32")), "counts": Value("string")}
    truth = data_set("list of dicts", FIELDS | {"segmentation": mask}).add_column("site", list("ab" * 12))
    result = apmeter.evaluate(
        truth, PREDICTIONS, iou_type="segm", truth_box_format="xywh", keep_attributes=["site"]
    )
    assert_scores_as(result, PLAIN_TRUTH, PREDICTIONS, iou_type="segm")
    assert result.attribute("site")[TARGETS[1]["image_id"]] == "b"


def test_inferred_features_with_fractions_names_and_ids_that_repeat():
    rows = [
        {
            "image_id": 0,
            "width": 64,
            "height": 32,
            "objects": {
                "boxes": (item["boxes"] / [64, 32, 64, 32]).tolist(),
                "label": [NAMES[n] for n in item["labels"]],
            },
        }
        for item in TARGETS
    ]
    options = {"truth_box_format": "xyxy", "truth_coordinates": "normalised", "pred_classes": NAMES}
    result = apmeter.evaluate(Dataset.from_list(rows), PREDICTIONS, **options)
    assert_scores_as(result, only(TARGETS, "boxes", "labels"), PREDICTIONS)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"bbox": [[[1, 1, 9, 9]]], "label": [[1]]}, {}, "doesn't say what the four numbers"),
        ({"bbox": [[1, 1, 9, 9]], "label": [1]}, {"box_format": "xyxy"}, "each row is one object"),
        ({"bbox": [[[1, 1, 9, 9]]]}, {"columns": "class=kind"}, "gives a field"),
        (
            {"bbox": [[[1, 1, 9, 9]]], "angle": [[30]]},
            {"box_format": "xyxy", "iou_type": "obb"},
            "turn their",
        ),
        ({"rectangles": [[[1, 1, 9, 9]]]}, {"box_format": "xyxy"}, "Its fields are 'rectangles'"),
        (
            {"bbox": [[[1, 1, 9, 9]]], "label": [[1]], "category": [[2]]},
            {"box_format": "xyxy"},
            "several fields",
        ),
        ({"bbox": [[[1, 1, 9, 9]]], "kind": [[1]]}, {"box_format": "xyxy"}, "has no 'labels'"),
        ({"bbox": [[[1, 1, 9, 9]]], "label": [[1, 2]]}, {"box_format": "xyxy"}, "different lengths"),
        ({"bbox": [[[1, 1, 9, None]]], "label": [[1]]}, {"box_format": "xyxy"}, "missing, NaN"),
        ({"bbox": [[[1, 1, 9, 9], [1, 1]]], "label": [[1, 1]]}, {"box_format": "xyxy"}, "must be numbers"),
    ],
)
def test_what_is_unclear_is_refused(columns, options, message):
    with pytest.raises(apmeter.InputError, match=message):
        apmeter.evaluate(Dataset.from_dict(columns), PREDICTIONS[:1], **options)
