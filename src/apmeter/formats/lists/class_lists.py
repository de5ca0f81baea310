"""Lists of class names in index order, in the forms that data sets ship them."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from apmeter.base.phrases import quoted
from apmeter.data.columns import as_key
from apmeter.errors import InputError, import_extra
from apmeter.join.hints import ClassList
from apmeter.parsing.files import as_path, read_json, read_text, suffix_of
from apmeter.parsing.yaml import SETTINGS_SUFFIXES, read_settings, relocate

IMAGENET_DET_CLASSES = 200
"""meta_det.mat goes on to list their subclasses, which aren't scored."""

GAP = r"(?:\s*+[,;:]|\s)\s*+"
NUMBER = r"(?P<number>\d{1,18})"
CODE = r"(?P<code>n\d{8}|/[mg]/\w+)"  # A WordNet id, or an Open Images label name.
NAME = r"(?P<name>\S.*)"
LINE_FORMS = [
    GAP.join(fields) for fields in ((NUMBER, CODE, NAME), (CODE, NUMBER, NAME), (NUMBER, CODE), (CODE, NAME))
]
HEADER_WORDS = {"index", "id", "wnid", "name", "class", "label", "labelname", "displayname"}


def read_class_list(source: object, name: str = "The class list") -> ClassList:
    """From a file, a sequence of names, or a mapping from number to name."""
    if isinstance(source, Iterable) and not isinstance(source, str):
        return _from_value(source if isinstance(source, Mapping) else list(source), name)
    path = as_path(source, name)
    suffix = suffix_of(path)
    if suffix in SETTINGS_SUFFIXES:
        return classes_of_settings(read_settings(path), path) or _from_value(None, path)
    if suffix == ".mat":
        return _from_matlab(path)
    if suffix == ".json":
        return _from_json(read_json(path), path)
    return _from_lines([line.strip() for line in read_text(path).splitlines() if line.strip(" \t,;")], path)


def classes_of_settings(settings: dict[str, Any], path: str) -> ClassList | None:
    names = settings.get("names")
    if not isinstance(names, str):
        return None if names is None else _from_value(names, path)
    file = relocate(os.path.dirname(path), names, os.path.isfile)
    return read_class_list(file) if file and suffix_of(file) not in SETTINGS_SUFFIXES else None


def _from_value(names: object, source: str) -> ClassList:
    values = list(names.values()) if isinstance(names, Mapping) else names
    if isinstance(values, list) and values and all(isinstance(name, str | int) for name in values):
        if not isinstance(names, Mapping):
            return ClassList(source, [str(name) for name in values])
        numbered = {key: str(name) for key, name in zip(map(as_key, names), values, strict=True)}
        numbers = sorted(key for key in numbered if isinstance(key, int))
        if len(numbers) == len(values):
            return ClassList(source, [numbered[number] for number in numbers], numbers)
    raise InputError(
        f"{source} has no class names. Give a list of names, or a mapping from index to name.",
        "bad-class-list",
    )


def _from_json(value: Any, path: str) -> ClassList:
    """A list or mapping, or the one in a Hugging Face config.json or a COCO file."""
    if isinstance(value, dict):
        value = value.get("id2label") or value.get("names") or value.get("categories") or value
    if isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
        value = {str(entry.get("id")): entry.get("name") for entry in value}
    return _from_value(value, path)


def _from_lines(lines: list[str], path: str) -> ClassList:
    words = re.split(r"[\s,;]+", lines[0].lower()) if lines else []
    if len(words) > 1 and HEADER_WORDS.issuperset(words):
        lines = lines[1:]
    for form in LINE_FORMS:
        rows = [found.groupdict() for line in lines if (found := re.fullmatch(form, line))]
        if lines and 2 * len(rows) > len(lines):
            if odd := next((line for line in lines if not re.fullmatch(form, line)), None):
                raise InputError(f"{path}: the line {quoted(odd)} is unlike the others.", "bad-class-list")
            names = [row.get("name", row["code"]).strip('"') for row in rows]
            numbers = [int(row["number"]) for row in rows] if "number" in rows[0] else None
            return ClassList(path, names, numbers, [row["code"] for row in rows])
    pairs = [re.fullmatch(NUMBER + GAP + NAME, line) for line in lines]
    numbered = {int(pair["number"]): pair["name"].strip('"') for pair in pairs if pair}
    # Names may begin with numbers, such as "20 km/h", but they don't count up from 0 or 1.
    is_numbered = len(numbered) == len(lines) > 1 and min(numbered) <= 1
    return _from_value(numbered if is_numbered else lines, path)


def _from_matlab(path: str) -> ClassList:
    matlab = import_extra("scipy.io", "matlab", "Reading a .mat file")
    try:
        synsets = matlab.loadmat(path, squeeze_me=True, appendmat=False)["synsets"][:IMAGENET_DET_CLASSES]
        names, codes = ([str(value) for value in synsets[field]] for field in ("name", "WNID"))
    except Exception as error:  # SciPy's errors for a damaged file are of many kinds.
        raise InputError(
            f"{path} can't be read as ImageNet's meta_det.mat: {error}.", "bad-class-list"
        ) from None
    return ClassList(path, names, range(1, len(names) + 1), codes)
