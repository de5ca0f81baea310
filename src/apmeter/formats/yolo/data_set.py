"""Finds a YOLO data set's label files, pictures and class names, from data.yaml, obj.data or a folder."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from apmeter.base.phrases import counted, examples, quoted
from apmeter.errors import InputError, Notice
from apmeter.formats.lists.class_lists import classes_of_settings, read_class_list
from apmeter.formats.locate.folders import (
    LABEL_START,
    Listing,
    add_once,
    is_picture,
    list_labels,
    swap_folder,
)
from apmeter.formats.locate.splits import choose_split, split_called, split_folders
from apmeter.formats.locate.strays import head_of
from apmeter.formats.request import Request
from apmeter.join.hints import ClassList
from apmeter.parsing.files import (
    Folders,
    exists,
    is_file,
    is_folder,
    read_stored,
    read_text,
    suffix_of,
    without_suffix,
)
from apmeter.parsing.yaml import SETTINGS_SUFFIXES, read_settings, relocate
from apmeter.spelling import option

SETTINGS_FILES = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml", "obj.data")
NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
LABEL_FOLDERS = ("labels", "obj_train_data", "obj")
PICTURE_FOLDERS = ("images", "JPEGImages")
NOTHING: tuple[object, ...] = (None, "", "null", "~", [])


@dataclass(frozen=True)
class DataSet:
    listing: Listing
    classes: ClassList | None = None
    keypoint_shape: tuple[int, int] | None = None
    notices: tuple[Notice, ...] = ()
    sigmas: tuple[float, ...] = ()

    @classmethod
    def of(cls, listing: Listing, settings: dict[str, Any], path: str) -> Self:
        classes, shape = classes_of_settings(settings, path), _keypoint_shape(settings)
        return cls(listing, classes, shape, sigmas=_sigmas(settings, shape, path))


def find_data_set(path: str, request: Request) -> DataSet:
    if suffix_of(path) in SETTINGS_SUFFIXES and not is_folder(path):
        return _from_settings(path, request)
    if not is_folder(path):
        home = os.path.dirname(path) or "."
        if is_file(path) and is_picture(read_text(path).strip().partition("\n")[0].strip()):
            return _described(_listed(path, home), home, request)
        return DataSet(list_labels(path, ".txt", request))
    if (settings := _settings_in(path)) and _splits(read_settings(settings)):
        try:
            return _from_settings(settings, request)
        except InputError as error:
            if error.code != "missing-file":  # The labels may still be here, wherever the paths lead.
                raise
    folder, notices = _split_folder(_labels_folder(path), request)
    listing = replace(list_labels(folder, ".txt", request), source=path)
    return replace(_described(listing, folder, request), notices=notices)


def _from_settings(path: str, request: Request) -> DataSet:
    settings = read_settings(path)
    split, notices = choose_split(_splits(settings), path, request)
    entries = settings[split] if isinstance(settings[split], list) else [settings[split]]
    if not all(isinstance(entry, str) for entry in entries):
        raise InputError(f"{path}: `{split}` must be a path or a list of paths.", "bad-record")
    root = settings["path"] if isinstance(settings.get("path"), str) else ""
    others = [
        os.path.join(root, settings[key]) for key in _splits(settings) if isinstance(settings[key], str)
    ]
    parts = []
    for entry in dict.fromkeys(entries):
        part, left_out = _with_pictures_only(_read_entry(path, os.path.join(root, entry), others, request))
        parts.append(part)
        notices += left_out
    listing = replace(parts[0], source=path) if len(parts) == 1 else _combined(path, parts)
    if request.is_truth and not listing.labels:
        raise InputError(
            f"{path} has no label files for its {split} split. They belong beside the pictures, or in a "
            "`labels` folder that mirrors `images`.",
            "missing-file",
        )
    return replace(DataSet.of(listing, settings, path), notices=notices)


def _splits(settings: dict[str, Any]) -> list[str]:
    named = (key for key in settings if split_called(key) or key == "minival")
    return [key for key in named if settings[key] not in NOTHING]


def _with_pictures_only(listing: Listing) -> tuple[Listing, tuple[Notice, ...]]:
    """A split is its pictures: YOLO's tools never open a label file whose picture is gone."""
    strays = [name for name in listing.labels if name not in listing.pictures]
    if not (listing.pictures and strays):
        return listing, ()
    message = (
        f"Left out {counted(len(strays), 'label file')} of {listing.source} with no picture: "
        f"{examples(strays)}. To score them too, give the labels folder itself."
    )
    labels = {name: path for name, path in listing.labels.items() if name in listing.pictures}
    return replace(listing, labels=labels), (Notice("images-left-out", message),)


def _read_entry(settings: str, entry: str, others: list[str], request: Request) -> Listing:
    """A split is a folder of pictures or a list of them. Only the labels need to be there."""
    home = os.path.dirname(settings)
    # If valid/images is gone, the training split's `images` is no stand-in for it.
    own, *taken = (os.path.normpath(os.path.join(home, path)) for path in (entry, *others))

    def is_there(path: str) -> bool:
        return (path == own or path not in taken) and (exists(path) or _has_labels(path))

    # Ultralytics takes a relative `path` from the working folder.
    found = relocate(home, entry, is_there) or (entry if is_there(entry) else None)
    if found is None:
        raise InputError(
            f"{settings} refers to {entry}, which doesn't exist. "
            "Correct the path, or give the labels folder itself.",
            "missing-file",
        )
    if is_file(found):
        return _listed(found, home)
    folder, _ = _split_folder(_labels_folder(found), request)
    return list_labels(folder, ".txt", request)


def _listed(path: str, home: str) -> Listing:
    """The labels of a list of pictures, named by their paths below the folder that they share."""
    lines = dict.fromkeys(line.strip().replace("\\", "/") for line in read_text(path).splitlines())
    folders: dict[str, str | None] = {}
    pictures = []
    for folder, name in map(os.path.split, filter(is_picture, lines)):
        if folder not in folders:
            found = (relocate(base, folder or ".", _has_labels) for base in (os.path.dirname(path), home))
            folders[folder] = next(filter(None, found), None)
        if (moved := folders[folder]) is None:
            raise InputError(f"{path} lists pictures in {folder}, which doesn't exist.", "missing-file")
        pictures.append((os.path.abspath(moved), name))
    twins = {folder: _twin(folder) for folder in dict(pictures)}
    shared = len(os.path.join(os.path.commonpath(list(twins)), "")) if twins else 0
    listing = Listing(path, {}, {})
    for folder, name in sorted(pictures):
        picture = os.path.join(folder, name)
        stem = without_suffix(picture[shared:]).replace(os.sep, "/")
        add_once(listing.pictures, stem, picture)
        if exists(label := os.path.join(twins[folder], without_suffix(name) + ".txt")):
            listing.labels[stem] = label
    return listing


def _combined(source: str, parts: list[Listing]) -> Listing:
    """Several folders as one, with each name after its folder's, since names may repeat."""
    shared = os.path.commonpath([os.path.abspath(part.source) for part in parts])
    whole = Listing(source, {}, {})
    for part in parts:
        prefix = os.path.relpath(part.source, shared).replace(os.sep, "/")
        whole.labels.update((f"{prefix}/{name}", path) for name, path in part.labels.items())
        whole.pictures.update((f"{prefix}/{name}", path) for name, path in part.pictures.items())
    return whole


def _twin(folder: str) -> str:
    """The labels folder that belongs to a folder of pictures; itself if there is none."""
    twins = (swap_folder(folder, name, "labels") for name in PICTURE_FOLDERS)
    return next((twin for twin in twins if twin != os.path.abspath(folder) and is_folder(twin)), folder)


def _has_labels(folder: str) -> bool:
    return is_folder(_twin(folder))


def _labels_folder(folder: str) -> str:
    inner = os.path.join(folder, "labels")
    return inner if is_folder(inner) else _twin(folder)


def _split_folder(folder: str, request: Request) -> tuple[str, tuple[Notice, ...]]:
    """Within labels/train and labels/val, or train/labels and valid/labels, the one to read."""
    if not (present := split_folders(folder, request)):
        return folder, ()
    split, notices = choose_split(present, folder, request)
    if len(present) == 1 and not request.options.get("split"):  # Then no notice says what was read.
        beside = (file for file in request.folders.walk(folder) if not file.startswith(f"{split}/"))
        for file in (os.path.join(folder, file) for file in beside if suffix_of(file) == ".txt"):
            if re.search(LABEL_START, head_of(file)):
                raise InputError(
                    f"{folder} has label files both in {quoted(split)} and beside it, such as {file}. Pass "
                    f"{option('split', split)} to leave those out, or give the subfolder another name to "
                    "read them all.",
                    "need-split",
                )
    return _labels_folder(os.path.join(folder, split)), notices


def _described(listing: Listing, folder: str, request: Request) -> DataSet:
    """With the names from a file in the folder or, for the truth, in the data set's folders above it."""
    folders = [os.path.abspath(folder)]
    while request.is_truth and (base := os.path.basename(folders[-1])):
        if (
            not (base in LABEL_FOLDERS or split_called(base))
            and os.path.basename(os.path.dirname(folders[-1])) != "labels"
        ):
            break
        folders.append(os.path.dirname(folders[-1]))
    for place in folders:
        if path := _settings_in(place):
            return DataSet.of(listing, read_settings(path), path)
        if path := _first_file(place, NAME_FILES):
            return DataSet(listing, read_class_list(path, is_yolos=True) if read_text(path).strip() else None)
    return DataSet(listing)


def _settings_in(folder: str) -> str | None:
    """By a usual name, or else a data set's only YAML file with class names, such as coco8.yaml."""
    if usual := _first_file(folder, SETTINGS_FILES):
        return usual
    if not is_folder(os.path.join(folder, "labels")):
        return None
    files = (os.path.join(folder, name) for name in Folders().inside(folder)[0] if name.endswith(".yaml"))
    named = [file for file in files if re.search(rb"(?m)^names:", read_stored(file))]
    return named[0] if len(named) == 1 else None


def _first_file(folder: str, names: Iterable[str]) -> str | None:
    return next(filter(is_file, (os.path.join(folder, name) for name in names)), None)


def _keypoint_shape(settings: dict[str, Any]) -> tuple[int, int] | None:
    match settings.get("kpt_shape"):
        case [count, "2" | "3" | 2 | 3 as width] if re.fullmatch(r"\d{1,5}", str(count)):
            return int(count), int(width)
    return None


def _sigmas(settings: dict[str, Any], shape: tuple[int, int] | None, path: str) -> tuple[float, ...]:
    if shape is None or (stated := settings.get("kpt_oks_sigmas")) in NOTHING:
        return ()
    with suppress(TypeError, ValueError, OverflowError):
        sigmas = np.array(stated, np.float64).ravel()
        if len(sigmas) == shape[0] and ((sigmas > 0) & np.isfinite(sigmas)).all():
            return tuple(sigmas.tolist())
    raise InputError(
        f"{path}: `kpt_oks_sigmas` must be {counted(shape[0], 'number')} above 0, one for each keypoint of "
        f"`kpt_shape`, not {quoted(stated)}.",
        "bad-record",
    )
