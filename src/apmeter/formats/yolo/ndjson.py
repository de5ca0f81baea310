"""Ultralytics' NDJSON data sets: a line about the data set, then one an image, with its YOLO labels."""

import json
import os
import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from apmeter.base.phrases import examples, quoted
from apmeter.data.columns import Images, Key, Objects
from apmeter.errors import InputError
from apmeter.formats.drawn_shapes import FAULTS, bad_record, record, size_or_nan
from apmeter.formats.locate.folders import Listing
from apmeter.formats.locate.splits import choose_split
from apmeter.formats.request import Request
from apmeter.formats.yolo.data_set import DataSet
from apmeter.formats.yolo.reader import with_data_set, yolo_objects
from apmeter.parsing.files import as_path, read_text
from apmeter.parsing.text.rows import parse_rows

TASKS = ("detect", "segment", "pose", "obb")


def read_ndjson(source: object, request: Request) -> Objects:
    path = as_path(source, "An NDJSON data set")
    (_, settings), *entries = _records(path)
    if (task := settings.get("task", "detect")) not in TASKS:
        raise InputError(
            f"{path} is for the task {quoted(task)}, which has no objects to find.", "bad-record"
        )
    splits = list(dict.fromkeys(str(entry.get("split")) for _, entry in entries))
    split, notices = choose_split(splits, path, request)
    ids, names, sizes, places, labels = [], [], [], [], []
    for number, (where, entry) in enumerate(entries, 1):
        with record(where):
            if entry["split"] == split:
                ids.append(_converted_name(entry, number))
                names.append(os.fspath(entry["file"]))
                sizes.append(size_or_nan(entry.get("width"), entry.get("height")))
                places.append(f"{where}, its annotations")
                labels.append(_label_file(entry.get("annotations") or {}))

    settings["names"] = settings.get("class_names") or None
    data_set = replace(DataSet.of(Listing(path, {}), settings, path), notices=notices)
    objects = yolo_objects(parse_rows(places, labels), data_set, request)
    return with_data_set(replace(objects, images=Images(ids, names, np.array(sizes))), data_set, request)


def _records(path: str) -> list[tuple[str, dict[str, Any]]]:
    records = []
    for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path)), 1):
        if line.strip():
            where = f"{path}, line {number}"
            try:
                records.append((where, {**json.loads(line)}))
            except (*FAULTS, RecursionError) as error:
                raise bad_record(where, error) from None
    if len(records) < 2 or records[0][1].get("type") != "dataset":
        raise InputError(
            f'{path} must have a line of "type": "dataset", and then one for each image.', "malformed-file"
        )
    return records


def _converted_name(entry: dict[str, Any], number: int) -> Key:
    """Ultralytics renames each picture after its place in the file, and val() saves predictions so."""
    for name in (urlsplit(entry.get("url") or "").path, entry["file"]):
        if re.fullmatch(r"[0-9a-f]{32}", stem := os.path.splitext(os.path.basename(name))[0].lower()):
            return f"{stem}_{number}"
    return number


def _label_file(annotations: dict[str, Any]) -> bytes:
    kinds = [kind for kind, labels in annotations.items() if labels]
    if len(kinds) > 1:
        raise ValueError(f"it has more than one kind of annotations ({examples(kinds)})")
    lines = (" ".join(str(float(value)) for value in label) for kind in kinds for label in annotations[kind])
    return "\n".join(lines).encode()
