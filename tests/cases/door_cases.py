"""One scene with awkward ids and options, and every front door to send it through."""

import json
import warnings
from unittest import mock

import numpy as np
from check_cases import command
from stream_cases import coco_records, make_images, write_json, write_shards

import apmeter

PROTOCOLS = ["coco", "voc12", "ultralytics", None]
NAMING = {
    # The truth's id and file name for image i of n, and what the predictions call it.
    "ids": lambda i, n: (7 * i, f"photo{i}.jpg", 7 * i),
    "ids as text": lambda i, n: (i, f"photo{i}.jpg", str(i)),
    "names": lambda i, n: (i, f"day/photo{i}.jpg", f"photo{i}"),
    "stems that are ids too": lambda i, n: (i + 1, f"{i + 2}.jpg", i + 2),
    "padded stems": lambda i, n: (i + 100, f"{i:06}.png", i),
    "text ids": lambda i, n: (f"id-{i}", f"{i}.jpg", f"id-{i}"),
}
SPARE = next(item for item in make_images()[0] if len(item["labels"]))
UNALIKE = {"shards", "no-better-than-luck"}
"""An `Evaluator` judges luck on its first images alone."""
BOX_KEYS = ("image_id", "category_id", "bbox", "score", "iscrowd", "area")


def make_case(seed):
    """The truth as COCO's dict, the predictions as per-image dicts, and the options."""
    rng = np.random.default_rng(seed)
    predictions, targets = make_images(seed, count := int(rng.integers(6, 14)))
    naming = list(NAMING.values())[seed % len(NAMING)]
    ids, names, keys = zip(*(naming(image, count) for image in range(count)), strict=True)
    targets = [{**item, "image_id": key} for item, key in zip(targets, ids, strict=True)]
    predictions = [{**item, "image_id": key} for item, key in zip(predictions, keys, strict=True)]
    for item in predictions:  # No order can then break a tie, and a file lists every image.
        for key in ("boxes", "labels", "masks", "keypoints", "corners"):
            item[key] = np.concatenate([item[key], SPARE[key][:1]])
        item["scores"] = rng.random(len(item["labels"]))
    options = {"protocol": PROTOCOLS[rng.integers(4)]}
    listed = count
    match int(rng.integers(9)):
        case 0:
            listed -= 2
        case 1 | 2 as choice:
            listed, options["unknown_images"] = count - 2, ["skip", "empty"][choice - 1]
        case 3:
            options["images"] = names[: count - 3]
        case 4:
            options["class_agnostic"] = True
        case 5:
            predictions = [{**item, "labels": item["labels"] + 2} for item in predictions]
            options["class_offset"] = -2
        case 6:
            predictions[-1]["boxes"][0, 0] = np.nan
        case 7:
            options |= {"iou": [0.3, 0.6], "max_dets": 2}
    truth = {
        "images": [{"id": key, "file_name": name} for key, name in zip(ids[:listed], names, strict=False)],
        "annotations": records(targets[:listed]),
        "categories": [{"id": label, "name": f"kind {label}"} for label in (1, 3, 4, 7, 9)],
    }
    return truth, predictions, options


def records(items):
    return [{key: each[key] for key in BOX_KEYS if key in each} for each in coco_records(items)]


def outcome(run):
    """The error's code, or the figures and the notices' codes."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = run()
    except apmeter.InputError as error:
        return error.code
    return result.to_dict()["metrics"], {notice.code for notice in result.notices} - UNALIKE


def in_batches(truth, predictions, options, seed):
    """Over two evaluators, in a shuffled order."""
    rng = np.random.default_rng(seed)
    evaluators = [apmeter.Evaluator(truth=truth, **options) for _ in range(2)]
    for batch in np.array_split(rng.permutation(len(predictions)), 4):
        evaluators[rng.integers(2)].update([predictions[image] for image in batch])
    return evaluators[0].merge(evaluators[1]).compute()


def in_partitions(*sides, **options):
    with (
        mock.patch("apmeter.shards.driver.MOST_BYTES_AT_ONCE", -1),
        mock.patch("apmeter.shards.plan.PARTITION_BYTES", 1500),
    ):
        return apmeter.evaluate(*sides, **options)


def saved(folder, truth, predictions):
    found = records(predictions)
    return (
        write_json(folder / "t.json", truth),
        write_json(folder / "p.json", found),
        write_shards(folder / "p", found, 3),
    )


def on_command_line(folder, truth, predictions, options):
    options = {name: value for name, value in options.items() if value is not None}
    if "images" in options:
        (folder / "list.txt").write_text("\n".join(options["images"]))
        options["images"] = folder / "list.txt"
    status, output, error = command("eval", truth, predictions, json="-", **options)
    if status:
        return error.partition("[")[2].partition("]")[0]
    data = json.loads(output)
    return data["metrics"], {notice["code"] for notice in data["notices"]} - UNALIKE
