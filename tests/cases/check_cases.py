"""Scenes with known mistakes, and one way to put them through Python, files and the command line."""

import argparse
import contextlib
import copy
import io
import json
import re
import shlex
from typing import NamedTuple

import numpy as np

import apmeter
from apmeter.cli.arguments import add_options, options_of
from apmeter.cli.main import main

COCO_IDS = [key for key in range(1, 91) if key not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
SIZES = [(640, 480), (500, 375), (427, 640)]


def data_set(rows, image_count, ids):
    """Rows are (image id, class id, xywh). The names' alphabetical order isn't that of the ids."""
    names = [f"class {number:03}" for number in np.random.default_rng(2).permutation(len(ids))]
    return {
        "images": [
            {"id": key, "file_name": f"photo{key}.jpg", "width": size_of(key)[0], "height": size_of(key)[1]}
            for key in range(1, image_count + 1)
        ],
        "categories": [{"id": key, "name": name} for key, name in zip(ids, names, strict=True)],
        "annotations": [
            {
                "id": key,
                "image_id": image,
                "category_id": label,
                "bbox": box,
                "area": box[2] * box[3],
                "iscrowd": 0,
            }
            for key, (image, label, box) in enumerate(rows, 1)
        ],
    }


def size_of(image_id):
    return SIZES[image_id % len(SIZES)]


def found(image, label, box, score):
    return {"image_id": image, "category_id": label, "bbox": list(box), "score": score}


def base_case(ids=(1, 2)):
    """Two images, two classes, four boxes and perfect predictions."""
    one, two = ids[0], ids[-1]
    rows = [(1, one, [30, 40, 50, 60]), (1, two, [200, 150, 90, 70])]
    rows += [(2, one, [120, 300, 110, 100]), (2, two, [15, 20, 200, 180])]
    return data_set(rows, 2, ids), [found(*row, 0.9 - place / 10) for place, row in enumerate(rows)]


def random_box(rng, image, side=0.2):
    size = np.array(size_of(image))
    sides = np.clip(side * rng.lognormal(0, 0.5, 2), 0.01, 0.9) * size
    return np.hstack([rng.random(2) * (size - sides), sides]).round(2).tolist()


def detector_case(ids=tuple(range(1, 7)), images=40, objects=5, error=0.06, confusion=0.1, side=0.2, seed=0):
    """A detector that is off by `error` of an object's size, mislabels some, and adds clutter."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, len(ids) + 1)
    rows, results = [], []
    for image in rng.integers(1, images + 1, images * objects).tolist():
        label, other = rng.choice(ids, 2, p=shares / shares.sum()).tolist()
        box = random_box(rng, image, side)
        rows.append((image, label, box))
        near = np.abs(box + rng.normal(0, error, 4) * (box[2:] * 2)).round(2).tolist()
        results.append(found(image, other if rng.random() < confusion else label, near, rng.uniform(0.1, 1)))
        results.append(found(image, other, random_box(rng, image, side), rng.uniform(0, 0.3)))
    return data_set(rows, images, ids), results


def changed(side, **changes):
    """A copy of a data set or result list, with each named field set to `change(record)`."""
    side = copy.deepcopy(side)
    for record in side["annotations"] if isinstance(side, dict) else side:
        record.update({name: change(record) for name, change in changes.items()})
    return side


def as_corners(record):
    x, y, w, h = record["bbox"]
    return [x, y, x + w, y + h]


def as_centre(record):
    x, y, w, h = record["bbox"]
    return [x + w / 2, y + h / 2, w, h]


def as_fractions(record):
    return [value / side for value, side in zip(record["bbox"], size_of(record["image_id"]) * 2, strict=True)]


class Outcome(NamedTuple):
    metrics: dict
    notices: dict
    """Messages by code."""

    @property
    def map(self):
        return next(iter(self.metrics.values()))


def command(*words, **options):
    """The exit status, the output and the error output."""
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={str(value).strip('[]')}")
        for name, value in options.items()
    ]
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as error:
        status = main([*map(str, words), *flags])
    return status, out.getvalue(), error.getvalue()


def saved(folder, *sides):
    paths = [folder / name for name in ("truth.json", "predictions.json")[: len(sides)]]
    for path, side in zip(paths, sides, strict=True):
        path.write_text(json.dumps(side))
    return paths


def in_python(truth, predictions, **options):
    result = apmeter.evaluate(truth, predictions, **options)
    return Outcome(result.metrics, _by_code(map(vars, result.notices)))


def on_command_line(truth, predictions, **options):
    status, output, error = command("eval", truth, predictions, json="-", **options)
    if status:
        assert (status, output) == (2, "")
        code, message = re.fullmatch(r"apmeter: error \[(.*?)\]: (.*)\n", error).groups()
        words = (
            json.loads(command("check", truth, predictions, json="-", **options)[1] or "{}")
            .get("errors", [{}])[0]
            .get("options", [])
        )
        assert shlex.join(words) in message
        parser = argparse.ArgumentParser()
        add_options(parser)
        raise apmeter.InputError(message, code, options_of(parser.parse_args(words)))
    data = json.loads(output)
    metrics = {name: np.nan if value is None else value for name, value in data["metrics"].items()}
    return Outcome(metrics, _by_code(data["notices"]))


def _by_code(notices):
    messages = {}
    for notice in notices:
        messages[notice["code"]] = f"{messages.get(notice['code'], '')} {notice['message']}".strip()
    return messages
