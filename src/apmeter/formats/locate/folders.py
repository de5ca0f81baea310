"""Folders with one label file an image, and the pictures that belong to them."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.base.phrases import examples, quoted
from apmeter.data.columns import Images, as_key
from apmeter.data.rows import key_order
from apmeter.errors import InputError
from apmeter.formats.locate.strays import refuse_copies, refuse_strays
from apmeter.formats.request import Request
from apmeter.join.file_names import PICTURE_EXTENSIONS
from apmeter.parsing.files import Folders, is_folder, read_bytes, without_suffix

NOT_LABELS = frozenset(
    {"classes", "labels", "labelmap", "label_map", "names", "class_names", "predefined_classes", "notes"}
    | {"readme", "readme.dataset", "readme.roboflow", "license", "train", "val", "valid", "test", "trainval"}
)
"""The stems of files that tools leave among the labels."""
LABEL_START = rb'<annotation|"shapes"|\A\s*\S[^\n]*?([ \t,;]+[-+.\d][-+.\deE]*){4}'


@dataclass(frozen=True, eq=False, repr=False)
class Listing:
    """Label files and pictures, each by its image's name: the relative path without the extension."""

    source: str
    labels: dict[str, str]
    pictures: dict[str, str] = field(default_factory=dict)

    def images(self, sizes: Floats | None = None) -> Images:
        """The labelled images in order, then the pictures without labels. `sizes` are the former's."""
        names = list(self.labels | self.pictures)
        if sizes is not None:
            sizes = np.vstack([sizes, np.full((len(names) - len(sizes), 2), np.nan)])
        return Images([as_key(name) for name in names], names, sizes, complete=bool(self.pictures))

    def only(self, names: Iterable[str]) -> "Listing":
        return replace(self, labels={name: self.labels[name] for name in names}, pictures={})


def list_labels(path: str, suffix: str, request: Request) -> Listing:
    """A folder's label files, or one label file, and the truth's pictures, there or in a twin folder."""
    if not is_folder(path):
        return Listing(path, {without_suffix(os.path.basename(path)): path})
    walk = request.folders.walk
    files = list(walk(path))
    endings = (suffix, suffix + ".gz")
    own = [file for file in files if file.lower().endswith(endings)]
    labels = by_stem(path, own)
    pictures = by_stem(path, filter(is_picture, files)) if request.is_truth else {}
    if request.is_truth and not pictures and is_folder(twin := swap_folder(path, "labels", "images")):
        pictures = by_stem(twin, filter(is_picture, walk(twin)))
    names = [name for name, file in labels.items() if name in pictures or not _is_aside(name, file)]
    if not any(name in pictures for name in names):
        pictures = {}
    labels = {names[i]: labels[names[i]] for i in key_order(list(map(as_key, names)))}
    if len(labels) < len(files):
        skipped = len(os.path.join(path, ""))
        refuse_strays(path, [file[skipped:] for file in labels.values()], request)
    refuse_copies(path, labels, pictures, request)
    return Listing(path, labels, pictures)


def _is_aside(name: str, file: str) -> bool:
    """An image or a class may be called "train" too, so such a file is told by what it holds."""
    return name.rpartition("/")[2].lower() in NOT_LABELS and not re.search(
        LABEL_START, read_bytes(file)[:4096]
    )


def annotations_folder(path: str, request: Request) -> str:
    """The Annotations folder of VOC2007, or of a VOCdevkit with one year. Any other path is itself."""
    if not is_folder(path):
        return path
    if is_folder(folder := os.path.join(path, "Annotations")):
        return folder
    inner = (os.path.join(path, name, "Annotations") for name in request.folders.inside(path)[1])
    years = list(filter(is_folder, inner))
    if len(years) > 1:
        raise InputError(
            f"{path} holds several data sets: {examples(map(os.path.dirname, years))}. Give one of them.",
            "need-split",
        )
    return years[0] if years else path


def pictures_in(folder: str) -> list[str]:
    return list(filter(is_picture, Folders().walk(folder)))


def is_picture(file: str) -> bool:
    return file.rpartition(".")[2].lower() in PICTURE_EXTENSIONS


def by_stem(folder: str, files: Iterable[str]) -> dict[str, str]:
    paths: dict[str, str] = {}
    prefix = os.path.join(folder, "")
    for file in files:
        add_once(paths, without_suffix(file), prefix + file)
    return paths


def add_once(paths: dict[str, str], name: str, path: str) -> None:
    if paths.setdefault(name, path) != path:
        first, second = sorted((paths[name], path))
        raise InputError(
            f"{first} and {second} both stand for the image {quoted(name)}, and labels go by that name. "
            "Rename or remove one.",
            "ambiguous-image",
        )


def add_class_file(paths: dict[str, str], name: str, path: str) -> None:
    if paths.setdefault(name, path) != path:
        raise InputError(
            f"{paths[name]} and {path} both hold results for {quoted(name)}. "
            "Keep each run in a folder of its own.",
            "ambiguous-class",
        )


def swap_folder(path: str, old: str, new: str) -> str:
    """The absolute path with its last `old` folder changed to `new`, as YOLO pairs images and labels."""
    before, found, after = (os.path.abspath(path) + os.sep).rpartition(f"{os.sep}{old}{os.sep}")
    return os.path.normpath(os.path.join(before or os.sep, new, after) if found else after)
