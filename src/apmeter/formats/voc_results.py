"""The VOC devkit's results: one text file a class, of `image score xmin ymin xmax ymax` lines."""

import os
import re

from apmeter.base.phrases import examples
from apmeter.data.columns import Classes, Images, Objects, as_key
from apmeter.errors import InputError
from apmeter.formats.locate.folders import add_class_file, list_labels
from apmeter.formats.locate.strays import LABELS, head_of
from apmeter.formats.request import Request
from apmeter.join.classes import class_names
from apmeter.parsing.files import as_path
from apmeter.parsing.text.rows import read_rows
from apmeter.spelling import option

DEVKIT_NAME = re.compile(r"(?:.*_)?det_(?P<split>[^_]+)_(?P<name>.+)")
"""comp4_det_test_cat, and the like with a salt after comp4 or without comp4."""


def read_voc_results(source: object, request: Request) -> Objects:
    path = as_path(source, "VOC results")
    files = _class_files(path, request)
    if request.truth and (hidden := [key for key in request.truth.images.ids if str(key).startswith("#")]):
        raise InputError(
            f"A line of {path} that begins with # is a comment, so it can't give results for the images "
            f"{examples(hidden)}. Rename them, or save the results as a table.",
            "ambiguous-image",
        )
    rows = read_rows(list(files.values()))
    rows.expect(5, "image score xmin ymin xmax ymax")
    images, image = rows.labels, rows.label
    return Objects(
        source=path,
        images=Images(images, complete=False),
        classes=Classes([as_key(name) for name in files]),
        image=image,
        label=rows.file,
        boxes=rows.columns(1, 4),
        box_format="xyxy",
        score=rows.columns(0, 1).ravel(),
    )


def split_of(path: str, request: Request) -> str | None:
    """The one image set that the files' names give."""
    splits = {found["split"] for _, found in _devkit_files(list_labels(path, ".txt", request).labels)}
    return splits.pop() if len(splits) == 1 else None


def named_after_classes(stems: list[str], truth: Objects) -> bool:
    """Whether files such as cat.txt are each a class's, as Detectron2 writes them, and not an image's."""
    names = {name for name in class_names(truth.classes) if not name.isdigit()} - set(truth.images.ids)
    return 2 * sum(stem in names for stem in stems) > len(stems)


def _devkit_files(files: dict[str, str]) -> list[tuple[str, re.Match[str]]]:
    matches = ((path, DEVKIT_NAME.fullmatch(os.path.basename(stem))) for stem, path in files.items())
    return [(path, found) for path, found in matches if found]


def _class_files(path: str, request: Request) -> dict[str, str]:
    files = list_labels(path, ".txt", request).labels
    if not (named := _devkit_files(files)):
        return files
    read = {file for file, _ in named}
    strays = [file for file in files.values() if file not in read and "_cls_" not in os.path.basename(file)]
    if (strays := [file for file in strays if re.search(LABELS, head_of(file))]) and not request.options.get(
        "as_is"
    ):
        raise InputError(
            f"{path} also has results that aren't named as the others are: "
            f"{examples(map(os.path.basename, strays))}. "
            f"Name them like {os.path.basename(named[0][0])}, or move them away.",
            "unread-file",
        )
    splits = sorted({found["split"] for _, found in named})
    split = splits[0] if len(splits) == 1 else request.options.get("split")
    if split not in splits:
        raise InputError(
            f"{path} has results for {examples(splits)}. Choose one with {option('split')}.", "need-split"
        )
    by_class: dict[str, str] = {}
    for file, found in named:
        if found["split"] == split:
            add_class_file(by_class, found["name"], file)
    return by_class
