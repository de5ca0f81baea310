"""Finds an image by a file name that is spelled another way: in another case, or without its folder."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from apmeter.base.phrases import examples, quoted
from apmeter.data.columns import Images
from apmeter.errors import InputError

MISSING = -1
DEEPEST = 16
"""Only so many folders above a file are compared."""

PICTURE_EXTENSIONS = frozenset(
    {"jpg", "jpeg", "jpe", "jfif", "png", "bmp", "gif", "tif", "tiff", "webp", "avif", "heic", "heif"}
    | {"jp2", "ppm", "pgm", "pfm", "mpo", "dng", "dcm"}
)
INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff"))


class FileName(NamedTuple):
    folders: list[str]
    stem: str
    extension: str
    """Only a picture's extension counts as one: a stem may have dots of its own."""


def split_name(name: str) -> FileName:
    # macOS and Linux spell accented letters differently, and Windows its separators.
    *folders, base = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    stem, dot, extension = base.rpartition(".")
    if dot and extension.lower() in PICTURE_EXTENSIONS:
        return FileName(folders[-DEEPEST:], stem, extension.lower())
    return FileName(folders[-DEEPEST:], base, "")


def tidy(name: str) -> str:
    """Without the differences that never tell two files apart: slashes, stray spaces, an extension's case."""
    if not (name.isascii() and name.isprintable()):
        name = unicodedata.normalize("NFC", name).translate(INVISIBLE)
    stem, dot, extension = " ".join(name.replace("%20", " ").split()).rpartition(".")
    is_picture = extension.lower() in PICTURE_EXTENSIONS
    name = f"{stem.rstrip()}{dot}{extension.lower()}" if is_picture else stem + dot + extension
    if "/" not in name and "\\" not in name:
        return name
    return "/".join(
        part for part in map(str.strip, name.replace("\\", "/").split("/")) if part not in ("", ".")
    )


def folded(name: str) -> str:
    """Also without those that seldom do: letter case, and the forms of a letter."""
    return tidy(unicodedata.normalize("NFKC", name)).casefold()


def without_zeros(stem: str) -> str:
    """Tools turn the stem "000139", or the time "139.000", into the number 139."""
    whole, _, fraction = stem.partition(".")
    return (whole.lstrip("0") or "0") if whole.isdigit() and not fraction.strip("0") else stem


def original_stem(name: str) -> str:
    """Without what Roboflow, or a file manager that makes a copy, adds to a name."""
    return re.sub(r"(_[a-z]{3,4})?\.rf\.\w+$| ?\(\d+\)$|[-_ ]+copy$", "", split_name(folded(name)).stem)


def all_names(images: Images) -> list[str]:
    return [images.name(index) for index in range(len(images))]


def cores(images: Images) -> list[str]:
    """Their stems without the words that all begin or end with: "4" for res_frame_004.jpg."""
    stems = [split_name(folded(name)).stem for name in all_names(images)]
    if len(set(originals := list(map(original_stem, all_names(images))))) == len(stems):
        stems = originals
    words = [list(map(without_zeros, re.findall(r"\d+|[^\W\d_]+", stem))) for stem in stems]
    if len(words) == 1:
        return [" ".join(filter(str.isdigit, words[0])) or " ".join(words[0])]
    columns = (zip(*(each[::step] for each in words), strict=False) for step in (1, -1))
    start, end = (len(list(takewhile(lambda column: len(set(column)) == 1, each))) for each in columns)
    return [" ".join(each[start : len(each) - end]) for each in words]


def go_by_name(images: Images) -> bool:
    """Whether only their names tell them apart. With ids of their own, the file has said which differ."""
    if images.names or not len(images):
        return False
    return (
        bool(split_name(images.name(0)).extension) if images.complete else str in set(map(type, images.ids))
    )


class NameIndex:
    """The position of a name in a list of file names."""

    def __init__(self, names: Sequence[str], source: str) -> None:
        self._names = names
        self._source = source
        self._exact: dict[str, int] = {}
        for position, name in enumerate(names):
            self._exact[name] = MISSING if name in self._exact else position

    @cached_property
    def _parts(self) -> list[FileName]:
        return [split_name(folded(name)) for name in self._names]

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[int]]:
        """Positions by stem, by folder and stem, and so on up each path."""
        endings: dict[tuple[str, ...], list[int]] = {}
        for position, (folders, stem, _) in enumerate(self._parts):
            for start in range(len(folders) + 1):
                endings.setdefault((*folders[start:], without_zeros(stem)), []).append(position)
        return endings

    @cached_property
    def _folder_endings(self) -> set[tuple[str, ...]]:
        return {ending[:-1] for ending in self._by_ending}

    @cached_property
    def _by_flat_name(self) -> dict[str, list[int]]:
        """Ultralytics saves the predictions for day/1.jpg as day_1.txt."""
        names: dict[str, list[int]] = {}
        for position, (folders, stem, _) in enumerate(self._parts):
            for start in range(len(folders)):
                names.setdefault("_".join([*folders[start:], stem]), []).append(position)
        return names

    def find(self, name: str) -> int:
        """The one position that the name can mean, or MISSING. Several are an error."""
        if (position := self._exact.get(name, MISSING)) != MISSING:
            return position
        folders, stem, extension = split_name(folded(name))
        found = [MISSING]
        for start in range(len(folders) + 1):
            if (ending := (*folders[start:], without_zeros(stem))) in self._by_ending:
                found = self._by_ending[ending]
                break
            if ending[:-1] in self._folder_endings:  # The folder is here, and has no such image.
                break
        if found == [MISSING] and "_" in stem and not folders:
            found = self._by_flat_name.get(stem, found)
        if len(found) > 1:
            found = [place for place in found if self._parts[place].stem == stem] or found
            found = [place for place in found if self._parts[place].extension == extension] or found
            found = [place for place in found if _have_one_case(name, self._names[place])] or found
        if len(found) > 1:
            raise InputError(
                f"The image {quoted(name)} could be any of {len(found)} in {self._source}: "
                f"{examples(self._names[place] for place in found)}. "
                "Name it with its folder and extension, or give the images different names.",
                "ambiguous-image",
            )
        return found[0]


def _have_one_case(one: str, other: str) -> bool:
    """As far as both paths go."""
    ours, theirs = ([*folders, stem][::-1] for folders, stem, _ in map(split_name, map(tidy, (one, other))))
    return all(map(eq, ours, theirs))
