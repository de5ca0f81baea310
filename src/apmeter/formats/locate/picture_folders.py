"""Where data sets keep their pictures. Only listed files come out, so no name in a label file is a path."""

import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from apmeter.formats.locate.folders import is_picture
from apmeter.formats.locate.splits import split_called
from apmeter.join.file_names import split_name
from apmeter.parsing.files import Folders, is_folder, without_suffix

LABEL_FOLDER = re.compile(r"(?i)anno.*|anns?|label.*|gt|ground_?truth|xmls?|jsons?|wider_face_split")
PICTURE_FOLDER = re.compile(r"(?i)(jpeg|png)?images?|image_2|imgs?1?|pictures|photos|frames|data|leftimg8bit")
MOST_STEPS = 3
"""Folders between the label files and the data set's top, and between the top and the pictures."""


class PictureList(NamedTuple):
    folder: str
    files: list[str]
    """Paths from the folder."""


def usual_places(
    labels: str, split: str | None, names: Collection[str], folders: Folders
) -> list[PictureList]:
    """The pictures around a label file or folder, likeliest first. `names` are the images'."""
    labels = os.path.abspath(labels)
    home, stem = (labels, "") if is_folder(labels) else os.path.split(without_suffix(labels))
    top, below = _top(home)
    search = _Search(folders, [split or "", stem, *below], names)
    places = [*([search.shallow(home)] if home != top else []), *search.under(top)]
    return [place for place in places if place.files]


def _top(home: str) -> tuple[str, list[str]]:
    """The folder that holds `labels` or `annotations`, and the names of the folders below that one."""
    folder, below = home, list[str]()
    for _ in range(MOST_STEPS):
        folder, name = os.path.split(folder)
        if LABEL_FOLDER.fullmatch(name):
            return folder, below
        below.append(name)
    return home, []


def _words(name: str) -> set[str]:
    return {name.lower(), *re.split(r"[\W_]+", name.lower())} - {""}


def _splits(words: set[str]) -> set[str]:
    return set(filter(None, map(split_called, words)))


class _Search:
    """`titles` tell which part of the data set the labels are, as instances_val2017 does."""

    def __init__(self, folders: Folders, titles: list[str], names: Collection[str]) -> None:
        self._folders = folders
        self._words = set[str]().union(*map(_words, titles))
        self._splits = _splits(self._words)
        self._named = {
            folder for name in names if "/" in name or "\\" in name for folder in split_name(name).folders
        }

    def under(self, folder: str, steps: int = 0, has_pictures: bool = False) -> Iterator[PictureList]:
        """Down through the folders that are named for pictures, or for this part."""
        inner = self._folders.inside(folder)[1]
        parts = [name for name in inner if name.lower() in self._words and not LABEL_FOLDER.fullmatch(name)]
        parts = parts or [name for name in inner if self._is_this_split(name)]
        chosen = (
            dict.fromkeys([*filter(PICTURE_FOLDER.fullmatch, inner), *parts]) if steps < MOST_STEPS else {}
        )
        # Below `images`, any folder holds the data set's pictures. Above it, any folder may be anything.
        yield self.deep(folder) if has_pictures and not chosen else self.shallow(folder)
        for name in chosen:
            is_for_pictures = has_pictures or (name != "data" and bool(PICTURE_FOLDER.fullmatch(name)))
            yield from self.under(os.path.join(folder, name), steps + 1, is_for_pictures)

    def _is_this_split(self, name: str) -> bool:
        """As `valid` and `WIDER_val` are for val2017, and val2014 isn't."""
        words = _words(name)
        if LABEL_FOLDER.fullmatch(name) or not _splits(words) & self._splits:
            return False
        ours, theirs = ({word[-4:] for word in each if word[-4:].isdigit()} for each in (self._words, words))
        return not (ours and theirs) or bool(ours & theirs)

    def shallow(self, folder: str) -> PictureList:
        """With only the folders that the images' names have."""
        return self._listed(folder, is_deep=False)

    def deep(self, folder: str) -> PictureList:
        """Without the other splits, whose pictures may have the same names."""
        return self._listed(folder, is_deep=True)

    def _listed(self, folder: str, is_deep: bool) -> PictureList:
        found, pending, seen = PictureList(folder, []), [""], set[int]()
        while pending:
            files, inner = listed = self._folders.inside(os.path.join(folder, prefix := pending.pop()))
            if id(listed) not in seen:  # Links can form a loop.
                seen.add(id(listed))
                found.files.extend(prefix + file for file in files if is_picture(file))
                pending += [
                    f"{prefix}{name}/"
                    for name in inner
                    if name in self._named or (is_deep and not (self._splits and split_called(name)))
                ]
        return found
