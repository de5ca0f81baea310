"""DOTA: a label file an image, and a result file a class."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from apmeter.base.arrays import Flags, Floats
from apmeter.base.phrases import examples, quoted
from apmeter.base.progress import stage
from apmeter.data.boxes import boxes_around
from apmeter.data.columns import Classes, Images, Objects, as_key
from apmeter.errors import InputError
from apmeter.formats.locate.folders import add_class_file, list_labels
from apmeter.formats.request import Request
from apmeter.formats.table.regular import Dialect, read_regular
from apmeter.parsing.files import as_path, read_bytes
from apmeter.parsing.keys import Keys, factorise
from apmeter.parsing.text.rows import plain_lines, read_rows

CORNER_NUMBERS = 8
CORNERS = "x1 y1 x2 y2 x3 y3 x4 y4"
NOT_OBJECTS = ("imagesource", "gsd", "acquisition", "#")
HEADER = re.compile(rb"\A((imagesource|gsd).*\n?)*")
NUMBER = re.compile(r"[-+.\d][-+.\de]*")
DIFFICULTIES = (0, 1, 2)
"""The devkit's tiler gives 2 to an object that it has cut, which is difficult too."""
RESULT_NAME = re.compile(r"task(?P<task>[12])_(?P<name>.+)", re.IGNORECASE)
RESULT_LINE = re.compile(rb"\s*+[^\s,;]++([ \t,;]++[-+.\d][-+.\deE]*+){5}")
ORIENTED_TASK, UPRIGHT_TASK = "1", "2"


class _Labels(NamedTuple):
    counts: list[int]
    """Each file's number of objects."""
    corners: Floats
    names: Keys
    difficult: Flags


def read_dota_labels(source: object, request: Request) -> Objects:
    """Lines of four corners, a class and, optionally, whether the object is difficult."""
    listing = list_labels(as_path(source, "DOTA labels"), ".txt", request)
    advance = stage("Reading text files", len(listing.labels))
    files = {}
    for path in listing.labels.values():
        files[path] = plain_lines(read_bytes(path), path)
        advance(1)
    labels = _as_the_devkit_writes(files.values(), request.threads) or _line_by_line(files)
    class_ids, label = factorise(labels.names)
    return Objects(
        source=listing.source,
        images=listing.images(),
        classes=Classes(class_ids),
        image=np.repeat(np.arange(len(files), dtype=np.int32), labels.counts),
        label=label,
        boxes=boxes_around(labels.corners),
        box_format="xyxy",
        difficult=labels.difficult,
        corners=labels.corners,
        is_oriented=True,
    )


def read_dota_results(source: object, request: Request) -> Objects:
    """Task1_CLASS.txt has an image, a score and four corners a line; Task2_CLASS.txt has upright boxes."""
    path = as_path(source, "DOTA results")
    task, files = _result_files(path, request)
    rows = read_rows(list(files.values()))
    boxes = corners = None
    if task == UPRIGHT_TASK:
        rows.expect(5, "image score xmin ymin xmax ymax")
        boxes = rows.columns(1, 4)
    else:
        rows.expect(1 + CORNER_NUMBERS, f"image score {CORNERS}")
        corners = rows.columns(1, CORNER_NUMBERS)
        boxes = None if request.wants("corners") else boxes_around(corners)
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
        is_oriented=task == ORIENTED_TASK,
    )


def _as_the_devkit_writes(texts: Iterable[bytes], threads: int) -> _Labels | None:
    """Ten fields and single spaces make a table, which is read several times as fast."""
    bodies = [HEADER.sub(b"", text, count=1).strip() for text in texts]
    roles = [*CORNERS.split(), "class", "difficult"]
    dialect = Dialect(" ", ".", len(roles), {role: place for place, role in enumerate(roles)})
    if not (found := read_regular(b"\n".join(filter(None, bodies)), 0, dialect, threads)):
        return None
    *corners, names, difficulty = (found[0][role] for role in roles)
    if not np.isin(difficulty, DIFFICULTIES).all():
        return None
    counts = [body.count(b"\n") + bool(body) for body in bodies]
    return _Labels(counts, np.column_stack(corners), names, difficulty > 0)


def _line_by_line(files: dict[str, bytes]) -> _Labels:
    objects = [list(_objects_in(text.decode(), path)) for path, text in files.items()]
    rows = [row for in_file in objects for row in in_file]
    return _Labels(
        [len(in_file) for in_file in objects],
        np.array([corners for corners, _, _ in rows]).reshape(-1, CORNER_NUMBERS),
        Keys(*factorise(name for _, name, _ in rows)),
        np.array([difficult for _, _, difficult in rows], np.bool_),
    )


def _objects_in(text: str, path: str) -> Iterator[tuple[list[float], str, bool]]:
    for number, line in enumerate(text.split("\n"), 1):
        fields = _fields(line)
        if not fields or fields[0].lower().startswith(NOT_OBJECTS):
            continue
        try:
            yield list(map(float, fields[:CORNER_NUMBERS])), *_class_and_difficulty(fields[CORNER_NUMBERS:])
        except ValueError:
            raise InputError(
                f"{path}, line {number}: {quoted(line)}: a line must be `{CORNERS} class difficult`, "
                "where difficult is 0, 1 or 2. Predictions go in Task1_CLASS.txt files.",
                "bad-row",
            ) from None


def _fields(line: str) -> list[str]:
    """A comma between digits is a decimal mark if the line has enough fields without it."""
    line = line.replace(";", " ").replace(", ", " ")
    return line.replace(",", "." if len(line.split()) > CORNER_NUMBERS else " ").split()


def _class_and_difficulty(words: list[str]) -> tuple[str, bool]:
    """Raises ValueError if there is no class, or a score after it."""
    *name, last = words
    if not (name and NUMBER.fullmatch(last)):
        return " ".join(words), False
    if float(last) not in DIFFICULTIES:
        raise ValueError(last)
    return " ".join(name), float(last) > 0


def _result_files(path: str, request: Request) -> tuple[str, dict[str, str]]:
    """The task, and its file for each class. A folder may hold both tasks' files."""
    by_task: dict[str, dict[str, str]] = {}
    files = list_labels(path, ".txt", request).labels
    strays = []
    for stem, file in files.items():
        if found := RESULT_NAME.fullmatch(os.path.basename(stem)):
            add_class_file(by_task.setdefault(found["task"], {}), found["name"], file)
        elif RESULT_LINE.match(plain_lines(read_bytes(file), file)):
            strays.append(stem)
    if not by_task:
        raise InputError(
            f"{path} has no Task1_CLASS.txt or Task2_CLASS.txt files, only {examples(files)}.", "missing-file"
        )
    if strays:
        raise InputError(
            f"{path} has results in files whose names give no task and class: {examples(strays)}. "
            "Rename them as Task1_CLASS.txt or Task2_CLASS.txt, or move them away.",
            "malformed-file",
        )
    preferred_task = ORIENTED_TASK if request.wants("corners") else UPRIGHT_TASK
    task = preferred_task if preferred_task in by_task else next(iter(by_task))
    return task, by_task[task]
