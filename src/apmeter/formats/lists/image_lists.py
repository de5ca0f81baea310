"""The options' lists of images: those to score, their sizes, and ImageNet's blacklist."""

import os
from collections.abc import Iterable, Mapping

import numpy as np

from apmeter.base.phrases import quoted
from apmeter.data.columns import Images, Key, as_key
from apmeter.errors import InputError
from apmeter.formats.locate.folders import pictures_in
from apmeter.join.hints import Exclusions, ImageList
from apmeter.parsing.files import as_path, is_folder, read_text
from apmeter.parsing.keys import listed_ids, text_key


def read_image_list(source: object, name: str) -> ImageList:
    """Ids or names: in memory, one a line with or without ImageNet's index, or a folder's pictures."""
    if isinstance(source, Iterable) and not isinstance(source, str):
        return _listed(name, listed_ids(source, name))
    path = as_path(source, name)
    if is_folder(path):
        return _listed(path, list(pictures_in(path)))
    lines = list(dict.fromkeys(line for _, line in _lines(path)))
    pairs = [line.rsplit(maxsplit=1) for line in lines]
    numbers = [key for pair in pairs if len(pair) == 2 and isinstance(key := text_key(pair[1]), int)]
    if len(numbers) == len(lines):
        names = [as_key(pair[0]) for pair in pairs]
        if len(set(numbers)) == len(set(names)) == len(lines) and min(numbers, default=0) > 0:
            return _listed(path, names, numbers)
        if set(numbers) <= {-1, 0, 1}:  # A VOC class's set, which flags the images that show it.
            return _listed(path, names)
    return _listed(path, [text_key(line) for line in lines])


def read_exclusions(source: object, name: str) -> Exclusions:
    path = as_path(source, name)
    images, classes = [], []
    for number, line in _lines(path):
        fields = line.replace(",", " ").replace(";", " ").split(maxsplit=1)
        if len(fields) != 2:
            raise InputError(
                f"{path}, line {number}: {quoted(line)}: a line must be `image class`.", "bad-row"
            )
        images.append(text_key(fields[0]))
        classes.append(text_key(fields[1]))
    return Exclusions(path, images, classes)


def read_image_sizes(source: object, name: str, split: str | None = None) -> Images:
    """From a mapping of name to (width, height), a folder of pictures, a table, or any annotations."""
    if isinstance(source, Mapping):
        try:
            sizes = np.array(list(source.values()), np.float64).reshape(len(source), 2)
        except (TypeError, ValueError):
            raise InputError(f"{name} must map each name to (width, height).", "bad-option") from None
        return _sized(name, Images([as_key(key) for key in source], sizes=sizes))
    path = as_path(source, name)
    if is_folder(path) and (names := pictures_in(path)):
        from apmeter.parsing.picture_sizes import picture_sizes

        return Images(names, sizes=picture_sizes([os.path.join(path, file) for file in names]))
    from apmeter.formats.lists.size_table import read_sizes

    return _sized(path, read_sizes(path, split))


def _sized(source: str, images: Images) -> Images:
    if images.sizes is not None and (bad := ((images.sizes <= 0) | np.isinf(images.sizes)).any(axis=1)).any():
        name = quoted(images.name(int(bad.argmax())))
        raise InputError(
            f"{source}: the width and height of {name} must be above 0, and finite.", "bad-record"
        )
    return images


def _lines(path: str) -> list[tuple[int, str]]:
    numbered = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    return [(number, line) for number, line in numbered if line and not line.startswith("#")]


def _listed(source: str, ids: list[Key], numbers: list[int] | None = None) -> ImageList:
    if not ids:
        raise InputError(f"{source} lists no images.", "bad-option")
    return ImageList(source, Images(ids), numbers)
