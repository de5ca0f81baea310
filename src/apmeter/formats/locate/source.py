"""One look at what the user gave for a side, which settles its split, its files and their format."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from apmeter.base.phrases import counted, examples
from apmeter.errors import InputError, Notice
from apmeter.formats.locate.glance import glance_at
from apmeter.formats.locate.splits import choose_split, split_folders
from apmeter.formats.registry import FORMATS, Found, format_of
from apmeter.formats.request import Request
from apmeter.parsing.files import suffix_of

SHARD_SUFFIXES = (".parquet", ".jsonl", ".ndjson", ".json", ".csv", ".tsv")
SERIAL_NUMBER = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d+")
RUN_NUMBER = re.compile(
    r"(?i)(?:epoch|step|iter|ckpt|checkpoint|run|seed|fold|model|exp|version|(?<![a-z])v)[-_=]?\d+"
)


class Source(NamedTuple):
    parts: list[Found]
    """One, or the shards that hold the side between them."""
    notices: tuple[Notice, ...] = ()


def locate(given: object, request: Request) -> Source:
    """`given` is data in memory, a file, a folder or a pattern, or a list of those paths."""
    if isinstance(given, Source):
        return given
    if isinstance(given, str | os.PathLike):
        source = _at_path(os.path.expanduser(given), request)
    elif (
        isinstance(given, list | tuple)
        and given
        and all(isinstance(each, str | os.PathLike) for each in given)
    ):
        sources = [_at_path(os.path.expanduser(each), request) for each in given]
        notices = tuple(notice for each in sources for notice in each.notices)
        return Source(_distinct(part for each in sources for part in each.parts), notices)
    else:
        return Source([Found(format_of(glance_at(given, request), request), given)])
    if len(source.parts) == 1:
        return source
    names = examples(os.path.basename(str(part.source)) for part in source.parts)
    message = f"Read {counted(len(source.parts), 'file')} ({names}) as one set of {request.side}."
    return Source(source.parts, (*source.notices, Notice("shards", message)))


def _at_path(path: str, request: Request) -> Source:
    if not os.path.lexists(path) and any(sign in path for sign in "*?["):
        from glob import glob

        if not (paths := list(filter(os.path.isfile, glob(path, recursive=True)))):
            raise InputError(f"No file matches {path}. Check the pattern.", "missing-file")
        return _files(paths, request)
    glance = glance_at(path, request)
    name = format_of(glance, request)
    if not glance.is_folder:
        return Source([Found(name, path)])
    splits = split_folders(path, request)
    tops = {os.path.relpath(file, path).partition(os.sep)[0] for file in glance.files} if splits else set()
    is_listed = request.options.get("images") is not None and not request.options.get("split")
    # YOLO's reader goes by the data set's settings.
    if splits and tops <= set(splits) and not is_listed and name not in ("yolo", "text"):
        split, notices = choose_split(splits, path, request)
        inner = _at_path(os.path.join(path, split), request)
        return Source(inner.parts, notices + inner.notices)
    if not FORMATS[name].one_file:
        return Source([Found(name, path)])
    if glance.suffix in SHARD_SUFFIXES and len(glance.files) > 1 and len(splits) < 2:
        # Spark and Dask name their side files _metadata, _SUCCESS and _temporary.
        walked = request.folders.walk(path)
        files = [file for file in walked if suffix_of(file) == glance.suffix and "/_" not in f"/{file}"]
        if _are_parts(files):
            return _files([os.path.join(path, file) for file in files], request)
    return Source([Found(name, glance.only_file())])


def _files(paths: list[str], request: Request) -> Source:
    """With part-2 before part-10."""
    paths.sort(key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), path), path))
    return Source(_distinct(Found(format_of(glance_at(path, request), request), path) for path in paths))


def _distinct(parts: Iterable[Found]) -> list[Found]:
    """Patterns may overlap."""
    return list({os.path.realpath(str(part.source)): part for part in parts}.values())


def _are_parts(files: list[str]) -> bool:
    """Unlike train.json and val.json, val2014.json and val2017.json, or the results of several epochs."""
    names = [os.path.basename(file) for file in files]
    if len({SERIAL_NUMBER.sub("", name) for name in names}) != 1:
        return False
    if len({tuple(RUN_NUMBER.findall(file)) for file in files}) != 1:
        return False
    is_counted = any(number.lstrip("0") in ("", "1") for name in names for number in re.findall(r"\d+", name))
    return is_counted or suffix_of(names[0]) == ".parquet"
