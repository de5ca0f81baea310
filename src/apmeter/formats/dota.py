"""DOTA: a label file an image, and a result file a class."""

import os
import re
from array import array

import numpy as np

from apmeter.arrays import Floats
from apmeter.data.columns import Classes, Images, Objects, as_key
from apmeter.data.wording import examples, quoted
from apmeter.errors import InputError
from apmeter.formats.files import as_path, read_text
from apmeter.formats.folders import list_labels
from apmeter.formats.keys import factorise
from apmeter.formats.request import Request
from apmeter.formats.text_rows import read_rows
from apmeter.progress import stage

CORNER_NUMBERS = 8
CORNERS = "x1 y1 x2 y2 x3 y3 x4 y4"
NOT_OBJECTS = ("imagesource", "gsd", "acquisition", "#")
RESULT_NAME = re.compile(r"task(?P<task>[12])_(?P<name>.+)", re.IGNORECASE)
ORIENTED_TASK, UPRIGHT_TASK = "1", "2"


def read_dota_labels(source: object, request: Request) -> Objects:
    """Lines of four corners, a class and, optionally, whether the object is difficult."""
    listing = list_labels(as_path(source, "DOTA labels"), ".txt", request.is_truth)
    advance = stage("Reading text files", len(listing.labels))
    lines, counts = _LabelLines(), []
    for path in listing.labels.values():
        counts.append(lines.read(path))
        advance(1)
    class_ids, label = factorise(name for name, _ in lines.meanings)
    corners, ending = np.array(lines.corners).reshape(-1, CORNER_NUMBERS), np.array(lines.ending, np.intp)
    return Objects(
        source=listing.source,
        images=listing.images(),
        classes=Classes(class_ids),
        image=np.repeat(np.arange(len(counts), dtype=np.int32), counts),
        label=label[ending],
        boxes=_boxes_around(corners),
        box_format="xyxy",
        difficult=np.array([difficult for _, difficult in lines.meanings], np.bool_)[ending],
        corners=corners,
    )


def read_dota_results(source: object, request: Request) -> Objects:
    """Task1_CLASS.txt has an image, a score and four corners a line; Task2_CLASS.txt has upright boxes."""
    path = as_path(source, "DOTA results")
    task, files = _result_files(path, ORIENTED_TASK if request.iou_type == "obb" else UPRIGHT_TASK)
    rows = read_rows(list(files.values()))
    boxes = corners = None
    if task == UPRIGHT_TASK:
        rows.expect(5, "image score xmin ymin xmax ymax")
        boxes = rows.columns(1, 4)
    else:
        rows.expect(1 + CORNER_NUMBERS, f"image score {CORNERS}")
        corners = rows.columns(1, CORNER_NUMBERS)
        boxes = None if request.iou_type == "obb" else _boxes_around(corners)
    return Objects(
        source=path,
        images=Images(rows.labels, complete=False),
        classes=Classes([as_key(name) for name in files]),
        image=rows.label,
        label=rows.file,
        boxes=boxes,
        box_format="xyxy",
        score=rows.columns(0, 1).ravel(),
        corners=corners,
    )


class _LabelLines:
    """Collects the objects of label files. There are few ways to end a line, so each is taken apart once."""

    def __init__(self) -> None:
        self.corners = array("d")
        self.ending: list[int] = []
        """Each object's place in `meanings`."""
        self.meanings: list[tuple[str, bool]] = []
        self._place_of: dict[str, int] = {}

    def read(self, path: str) -> int:
        """Add a file's objects, and count them."""
        text, before = read_text(path), len(self.ending)
        if "," in text or ";" in text:
            text = _with_spaces(text)
        for number, line in enumerate(text.splitlines(), 1):
            try:
                self._add(line.split(None, CORNER_NUMBERS))
            except ValueError:
                if line.strip() and not line.lstrip().lower().startswith(NOT_OBJECTS):
                    raise InputError(
                        f"{path}, line {number}: {quoted(line)}: a line must be `{CORNERS} class difficult`, "
                        "where difficult is 0, 1 or 2. Predictions go in Task1_CLASS.txt files.",
                        "bad-row",
                    ) from None
        return len(self.ending) - before

    def _add(self, fields: list[str]) -> None:
        if len(fields) <= CORNER_NUMBERS:
            raise ValueError("too few fields")
        ending = fields.pop()
        self.corners.fromlist(list(map(float, fields)))
        if ending not in self._place_of:
            self.meanings.append(_class_and_difficulty(ending))
            self._place_of[ending] = len(self._place_of)
        self.ending.append(self._place_of[ending])


def _with_spaces(text: str) -> str:
    """A comma between digits is a decimal mark if the line has enough fields without it."""
    lines = text.replace(";", " ").replace(", ", " ").splitlines()
    return "\n".join(line.replace(",", "." if len(line.split()) > CORNER_NUMBERS else " ") for line in lines)


def _class_and_difficulty(ending: str) -> tuple[str, bool]:
    """The devkit's tiler marks an object that it has cut with 2, which is difficult too."""
    *name, last = ending.split()
    if name and last in ("0", "1", "2"):
        return " ".join(name), last != "0"
    if name and re.fullmatch(r"[-+.\de]*\d", last):
        raise ValueError("a score, or another number that is no difficulty")
    return " ".join([*name, last]), False


def _boxes_around(corners: Floats) -> Floats:
    points = [corners[:, first : first + 2] for first in range(0, CORNER_NUMBERS, 2)]
    return np.hstack([np.minimum.reduce(points), np.maximum.reduce(points)])


def _result_files(path: str, preferred_task: str) -> tuple[str, dict[str, str]]:
    """The task, and its file for each class. A folder may hold both tasks' files."""
    by_task: dict[str, dict[str, str]] = {}
    files = list_labels(path, ".txt", False).labels
    for stem, file in files.items():
        if not (found := RESULT_NAME.fullmatch(os.path.basename(stem))):
            continue
        if (first := by_task.setdefault(found["task"], {}).setdefault(found["name"], file)) != file:
            raise InputError(
                f"{first} and {file} both hold results for {quoted(found['name'])}. "
                "Keep each run in a folder of its own.",
                "ambiguous-class",
            )
    if not by_task:
        raise InputError(
            f"{path} has no Task1_CLASS.txt or Task2_CLASS.txt files, only {examples(files)}.", "missing-file"
        )
    task = preferred_task if preferred_task in by_task else next(iter(by_task))
    return task, by_task[task]
