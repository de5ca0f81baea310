"""Small data sets as per-image dicts, with many tied scores, and the same data as files."""

import json

import numpy as np

SIDE = 48
RULES = {
    "coco": {"protocol": "coco"},
    "coco-agnostic": {"protocol": "coco", "class_agnostic": True},
    "coco-caps": {"protocol": "coco", "max_dets": (1, 2, 3), "iou": np.linspace(0.1, 0.9, 20).tolist()},
    "voc07": {"protocol": "voc07"},
    "voc12": {"protocol": "voc12"},
    "voc12-agnostic": {"protocol": "voc12", "class_agnostic": True},
    "imagenet": {"protocol": "imagenet"},
    "lvis": {"protocol": "lvis"},
    "openimages": {"protocol": "openimages", "image_labels": "all", "hierarchy": "none"},
    "ultralytics": {"protocol": "ultralytics"},
    "ultralytics-8.3": {"protocol": "ultralytics-8.3"},
    "masks": {"protocol": "coco", "iou_type": "segm"},
    "keypoints": {"protocol": "coco", "iou_type": "keypoints", "sigmas": [0.3, 0.3]},
    "dota": {"protocol": "dota"},
}


def make_images(seed=0, count=24, scale=1):
    """Predictions and targets, in no order of id. Class 2 is only ever predicted, and 9 only true."""
    rng = np.random.default_rng(seed)
    predictions, targets = [], []
    for image_id in rng.choice(10 * count, count, replace=False).tolist():
        objects, copies = rng.integers(0, 6), rng.integers(0, 9)
        corner = rng.integers(2, SIDE // 2, (objects + 1, 2))
        boxes = np.hstack([corner, corner + rng.integers(8, SIDE // 2 - 2, (objects + 1, 2))]) * float(scale)
        labels = rng.choice([1, 3, 4, 7, 9], objects + 1)
        copied = rng.integers(0, objects + 1, copies)
        guessed = np.where(rng.random(copies) < 0.8, labels[copied], rng.choice([1, 2, 3], copies))
        predictions.append(
            {
                **_shapes(boxes[copied] + rng.integers(-2, 3, (copies, 4)) * scale),
                "labels": np.where(guessed == 9, 2, guessed),
                "scores": rng.integers(1, 8, copies) / 8,
            }
        )
        targets.append(
            {
                **_shapes(boxes[:objects]),
                "image_id": image_id,
                "labels": labels[:objects],
                "iscrowd": (rng.random(objects) < 0.1).astype(np.int64),
                "area": rng.choice([500.0, 1024.0, 5000.0, 10_000.0], objects),
                "neg_category_ids": [label for label in (1, 3) if label not in labels],
            }
        )
    return predictions, targets


def _shapes(boxes):
    left, top, right, bottom = boxes.T[:, :, None, None]
    rows, columns = np.ogrid[:SIDE, :SIDE]
    return {
        "boxes": boxes,
        "masks": (left <= columns) & (columns < right) & (top <= rows) & (rows < bottom),
        "keypoints": np.dstack([boxes.reshape(-1, 2, 2), np.full((len(boxes), 2), 2.0)]),
        "corners": boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]] + [1, 0, 0, 1, -1, 0, 0, -1],
    }


def with_ids(predictions, targets):
    return [{**found, "image_id": true["image_id"]} for found, true in zip(predictions, targets, strict=True)]


def coco_records(items):
    """In order of image id, which is the order that an Evaluator gives to ties."""
    from apmeter import rle

    records = []
    for item in sorted(items, key=lambda item: item["image_id"]):
        for row, (left, top, right, bottom) in enumerate(item["boxes"].tolist()):
            mask = rle.encode(item["masks"][row])
            record = {
                "image_id": item["image_id"],
                "category_id": int(item["labels"][row]),
                "bbox": [left, top, right - left, bottom - top],
                "segmentation": {**mask, "counts": mask["counts"].decode()},
                "keypoints": item["keypoints"][row].ravel().tolist(),
                "poly": item["corners"][row].tolist(),
            }
            extra = {"score": "scores", "iscrowd": "iscrowd", "area": "area"}
            records.append(
                record | {name: item[key][row].item() for name, key in extra.items() if key in item}
            )
    return records


def coco_truth(targets, names=False):
    return {
        "images": [
            {
                "id": item["image_id"],
                "file_name": f"photo{item['image_id']}.jpg",
                "neg_category_ids": item["neg_category_ids"],
            }
            for item in targets
        ],
        "annotations": [{"id": number, **record} for number, record in enumerate(coco_records(targets), 1)],
        "categories": [
            {"id": label, **({"name": f"kind {label}"} if names else {})} for label in (1, 3, 4, 7, 9)
        ],
    }


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path


def write_shards(folder, records, count, suffix="jsonl"):
    """Consecutive runs of the records, so a cut may fall inside an image."""
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(records)), count)):
        path, part = folder / f"part-{number}.{suffix}", [records[row] for row in rows]
        if suffix == "jsonl":
            path.write_text("".join(json.dumps(record) + "\n" for record in part))
        elif suffix == "json":
            write_json(path, part)
        else:
            import pyarrow.parquet

            keys = ("image_id", "category_id", "bbox", "score", "iscrowd", "area")
            columns = {key: [record[key] for record in part] for key in keys if key in records[0]}
            pyarrow.parquet.write_table(pyarrow.table(columns), path)
    return folder


def assert_same(result, expected):
    """Every class and every figure, bit for bit."""
    assert 0 < expected.map < 1, "a score of 0 or 1 would hide a mistake"
    assert (result.signature, result.image_count) == (expected.signature, expected.image_count)
    assert list(result.per_class) == list(expected.per_class)
    np.testing.assert_equal(result.metrics, expected.metrics)
    for name in ("ap", "recall", "truth_counts", "detection_counts"):
        np.testing.assert_array_equal(getattr(result.scores, name), getattr(expected.scores, name))


def codes(result):
    return [notice.code for notice in result.notices]
