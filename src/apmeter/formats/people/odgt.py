"""CrowdHuman's .odgt files: a line of JSON for each image, with its `gtboxes` or its `dtboxes`."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from apmeter.base.phrases import quoted
from apmeter.data.attributes import records
from apmeter.data.columns import Classes, Images, Key, Objects, as_key
from apmeter.errors import InputError
from apmeter.formats.request import Request
from apmeter.parsing.files import read_text
from apmeter.protocols.citypersons import VISIBILITY

PERSON = "person"
TRUE_BOXES = ("fbox", "vbox", "hbox")
"""The full body, its visible part, and the head."""


def read_odgt(path: str, request: Request) -> Objects:
    box_key = _box_key(request)
    line_of: dict[Key, int] = {}
    items: list[dict[str, Any]] = []
    sizes, counts, rows = [], [], []
    is_truth = request.is_truth
    for number, line in _lines(path):
        try:
            record = json.loads(line)
            if not line_of and ("gtboxes" if is_truth else "dtboxes") not in record:
                is_truth = not is_truth  # The pipeline tells whether the sides are swapped.
            listed = record["gtboxes" if is_truth else "dtboxes"] or []
            rows += [_true_row(item, box_key) if is_truth else _predicted_row(item) for item in listed]
            sizes.append([float(record.get(side) or "nan") for side in ("width", "height")])
            key = as_key(record["ID"])
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
            raise _bad_line(path, number, error) from None
        if line_of.setdefault(key, number) != number:
            raise InputError(
                f"{path}, lines {line_of[key]} and {number}, are both of the image {quoted(key)}. Keep one.",
                "ambiguous-image",
            )
        counts.append(len(listed))
        items += listed
    numbers = np.array(rows, np.float64).reshape(-1, 5)
    keys, image = list(line_of), np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    images = Images(keys, sizes=np.array(sizes).reshape(-1, 2), complete=is_truth)
    if is_truth and all(isinstance(key, str) for key in keys):
        # Equal scores rank in the truth's order of images, so that order is their ids.
        images = Images(list(range(1, len(keys) + 1)), list(map(str, keys)), images.sizes)
    boxes, label = numbers[:, :4].copy(), np.zeros_like(image)
    if not is_truth:  # The evaluator doesn't read a detection's tag.
        return Objects(path, images, Classes([PERSON]), image, label, boxes, score=numbers[:, 4].copy())
    attributes = records(
        request.attributes, len(items), lambda name: [_attribute(item, name) for item in items]
    )
    return Objects(
        path, images, Classes([PERSON]), image, label, boxes, crowd=numbers[:, 4] != 0, attributes=attributes
    )


def _box_key(request: Request) -> str:
    chosen = request.columns if request.is_truth else None
    named = dict(chosen.by_name) if chosen else {}
    if chosen and (list(named) != ["box"] or named["box"] not in TRUE_BOXES):
        raise InputError(
            f"In an .odgt file, {chosen.flag} can only choose the box: box=fbox, box=vbox or box=hbox.",
            "bad-option",
        )
    return str(named.get("box", TRUE_BOXES[0]))


def _lines(path: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip())


def _true_row(item: dict[str, Any], box_key: str) -> list[float]:
    """The box, and whether it is a region."""
    is_region = str(item["tag"]).lower() != PERSON or (item.get("extra") or {}).get("ignore", 0) != 0
    is_region = is_region or (box_key == "hbox" and (item.get("head_attr") or {}).get("ignore", 0) != 0)
    return [*_box(item[box_key]), is_region]


def _predicted_row(item: dict[str, Any]) -> list[float]:
    return [*_box(item["box"]), float(item.get("score", np.nan))]


def _box(numbers: list[Any]) -> list[float]:
    if len(numbers) != 4 or isinstance(numbers, str):
        raise ValueError(f"a box has four numbers, unlike {quoted(numbers)}")
    return list(map(float, numbers))


def _attribute(item: dict[str, Any], name: str) -> Any:
    if name == VISIBILITY and "vbox" in item:
        full = item["fbox"][2] * item["fbox"][3]
        return item["vbox"][2] * item["vbox"][3] / full if full else None
    return item.get(name, (item.get("extra") or {}).get(name))


def _bad_line(path: str, number: int, error: Exception) -> InputError:
    if isinstance(error, KeyError):
        return InputError(
            f"{path}, line {number}: {quoted(error.args[0])} is missing. Add it.", "missing-field"
        )
    fault = "it is nested too deeply" if isinstance(error, RecursionError) else error
    return InputError(
        f"{path}, line {number}: {fault}. Each line must be one image's JSON object, with its ID and its "
        "gtboxes or dtboxes.",
        "bad-json",
    )
