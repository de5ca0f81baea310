"""Lists of class names in index order, in the forms that data sets ship them."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from apmeter.base.phrases import quoted
from apmeter.data.columns import as_key
from apmeter.errors import InputError
from apmeter.join.hints import ClassList
from apmeter.parsing.files import as_path, is_file, read_json, read_stored, read_text, suffix_of
from apmeter.parsing.label_map import LABEL_MAP_START, label_map_items
from apmeter.parsing.yaml import SETTINGS_SUFFIXES, read_settings, relocate

IMAGENET_DET_CLASSES = 200
"""meta_det.mat goes on to list their subclasses, which aren't scored."""

GAP = r"(?:\s*+[,;:]|\s)\s*+"
NUMBER = r'"?(?P<number>\d{1,18})(?:\.0)?"?'
CODE = r"(?P<code>n\d{8}|/[mg]/\w+)"  # A WordNet id, or an Open Images label name.
NAME = r"(?P<name>\S.*)"
LINE_FORMS = [
    GAP.join(fields) for fields in ((NUMBER, CODE, NAME), (CODE, NUMBER, NAME), (NUMBER, CODE), (CODE, NAME))
]
NUMBER_COLUMNS = ("id", "index", "class_id", "category_id", "label_id")
NAME_COLUMNS = (
    "name",
    "displayname",
    "class_name",
    "category_name",
    "label_name",
    "class",
    "category",
    "label",
)
HEADER_WORDS = {*NUMBER_COLUMNS, *NAME_COLUMNS, "wnid", "labelname"}
TITLE = r"(?i)(classes|names|labels|categories|(class|label|category)[ _]?names?):?"
"""A first line that is no class, as `name` or `label` may be."""
COMMENT = r"(#+|//)\s*[^\W\d].*|#+\s.*|#[-=#]{2,}"
"""`#` and `#1 screw` are names."""
REMARK = r"(?<!\s)\s++#\s.*"
MARK = r"(?: *+[,;:\t])\s*+"
NOT_NUMBERED = "__ignore__"
"""LabelMe's lists begin with this, and count from the next line."""


def read_class_list(source: object, name: str = "The class list", *, is_yolos: bool = False) -> ClassList:
    """From a file, a sequence of names, or a mapping from number to name.

    YOLO's tools number a list by its lines, so in one that `is_yolos` numbers with gaps belong to the names.
    """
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
    if re.match(LABEL_MAP_START, text := read_text(path)) or suffix == ".pbtxt":
        return _from_label_map(text, path)
    lines = [line.strip() for line in text.splitlines() if line.strip(" \t,;")]
    return _from_table(lines, path) or _from_lines(lines, path, is_yolos)


def classes_of_settings(settings: dict[str, Any], path: str) -> ClassList | None:
    names = settings.get("names")
    if not isinstance(names, str):
        return None if names is None else _from_value(names, path)
    file = relocate(os.path.dirname(path), names, is_file)
    return read_class_list(file, is_yolos=True) if file and suffix_of(file) not in SETTINGS_SUFFIXES else None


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
        value = _by_number([(str(entry.get("id")), entry.get("name")) for entry in value], path)
    return _from_value(value, path)


def _from_label_map(text: str, path: str) -> ClassList:
    """Beside a `display_name`, the `name` is what annotations use, such as /m/01g317."""
    items = list(label_map_items(text, path))
    names = [item.get("display_name") or item.get("name") for item in items]
    numbers = [as_key(item.get("id", "")) for item in items]
    for place, (number, name) in enumerate(zip(numbers, names, strict=True), 1):
        if not (name and isinstance(number, int)):
            raise InputError(f"{path}, item {place}: it needs a name and a whole id.", "bad-class-list")
    listed = _from_value(_by_number(zip(numbers, names, strict=True), path), path)
    code_of = dict(zip(numbers, (item.get("name", "") for item in items), strict=True))
    codes = [code_of[number] for number in listed.numbers or ()]
    are_codes = codes != listed.names and len(set(filter(None, codes))) == len(codes)
    return replace(listed, codes=codes) if are_codes else listed


def _from_table(lines: list[str], path: str) -> ClassList | None:
    """Under a header that names a column of numbers and one of names, whatever else it has."""
    if len(lines) < 2 or not (mark := re.search(r"[,;\t]", lines[0])):
        return None
    import csv

    try:
        header, *rows = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=mark[0]))
    except csv.Error as error:
        raise InputError(f"{path} can't be read as a table: {error}.", "bad-class-list") from None
    header = [cell.lower() for cell in header]
    number, name = (
        next((header.index(word) for word in words if word in header), -1)
        for words in (NUMBER_COLUMNS, NAME_COLUMNS)
    )
    if min(number, name) < 0 or len(rows) != len(lines) - 1 or any(len(row) != len(header) for row in rows):
        return None
    numbers = [re.fullmatch(NUMBER, row[number]) for row in rows]
    if not all(numbers) or any(re.fullmatch(CODE, cell) for cell in rows[0]):
        return None
    pairs = [(int(found["number"]), row[name]) for found, row in zip(numbers, rows, strict=True) if found]
    return _from_value(_by_number(pairs, path), path)


def _from_lines(given: list[str], path: str, is_yolos: bool) -> ClassList:
    lines = [re.sub(REMARK, "", line) for line in given if not re.fullmatch(COMMENT, line)] or given
    words = re.split(r"[\s,;]+", lines[0].lower().replace('"', "")) if lines else []
    has_header = HEADER_WORDS.issuperset(words) and (len(words) > 1 or suffix_of(path) in (".csv", ".tsv"))
    if len(lines) > 1 and (has_header or re.fullmatch(TITLE, lines[0]) or lines[0] == NOT_NUMBERED):
        lines = lines[1:]
    for form in LINE_FORMS:
        rows = [found.groupdict() for line in lines if (found := re.fullmatch(form, line))]
        if lines and 2 * len(rows) > len(lines):
            _refuse_others(lines, form, path)
            names = [row.get("name", row["code"]).strip('"') for row in rows]
            numbers = [int(row["number"]) for row in rows] if "number" in rows[0] else None
            return ClassList(path, names, numbers, [row["code"] for row in rows])
    if numbered := _numbered(lines, path, has_header and len(words) > 1, is_yolos):
        return _from_value(numbered, path)
    for line, after in pairwise(given):
        if lines is not given and re.fullmatch(COMMENT, line) and not re.fullmatch(COMMENT, after):
            raise InputError(
                f"{path}: the line {quoted(line)} looks like a comment, but labelling tools would count it "
                "as a class, which moves the later ones. Remove it, or number the lines: `0 cat`.",
                "bad-class-list",
            )
    return _from_value(lines, path)


def _numbered(lines: list[str], path: str, has_header: bool, is_yolos: bool) -> dict[Any, Any] | None:
    """The names by their numbers, unless the numbers are part of the names, as in `2 euro` and `20 km/h`."""
    for form in (NUMBER + MARK + NAME, NUMBER + GAP + NAME, NAME + MARK + NUMBER):
        found = [row for line in lines if (row := re.fullmatch(form, line))]
        pairs = [(int(row["number"]), row["name"].strip(' "')) for row in found]
        if 2 * len(pairs) <= len(lines):
            continue
        numbers = sorted(number for number, _ in pairs)
        units = {name.lower().removesuffix("s") for _, name in pairs}
        if not has_header and (len(units) < 0.75 * len(pairs) or (len(lines) == 1 and numbers != [0])):
            return None
        if not has_header and MARK not in form:
            has_gaps = numbers[-1] > 2 * len(numbers)
            is_doubtful = is_yolos or len(pairs) < len(lines)
            if numbers[0] > 1 or len(set(numbers)) < len(numbers) or (has_gaps and is_doubtful):
                return None
        _refuse_others(lines, form, path)
        return _by_number(pairs, path)
    return None


def _refuse_others(lines: list[str], form: str, path: str) -> None:
    if odd := next((line for line in lines if not re.fullmatch(form, line)), None):
        raise InputError(
            f"{path}: the line {quoted(odd)} is unlike the others. Write them all alike.", "bad-class-list"
        )


def _by_number(pairs: Iterable[tuple[Any, Any]], path: str) -> dict[Any, Any]:
    names: dict[Any, Any] = {}
    for number, name in pairs:
        if names.setdefault(number, name) != name:
            raise InputError(
                f"{path} gives the number {quoted(number)} to both {quoted(names[number])} and "
                f"{quoted(name)}. Give each class its own.",
                "bad-class-list",
            )
    return names


def _from_matlab(path: str) -> ClassList:
    from scipy.io import loadmat

    content = io.BytesIO(read_stored(path))
    try:
        synsets = loadmat(content, squeeze_me=True)["synsets"][:IMAGENET_DET_CLASSES]
        names, codes = ([str(value) for value in synsets[field]] for field in ("name", "WNID"))
    except Exception as error:  # SciPy's errors for a damaged file are of many kinds.
        raise InputError(
            f"{path} can't be read as ImageNet's meta_det.mat: {error}.", "bad-class-list"
        ) from None
    return ClassList(path, names, range(1, len(names) + 1), codes)
