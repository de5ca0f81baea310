"""One look at what the user gave for a side, which settles its split, its files and their format."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from apmeter.base.phrases import counted, examples
from apmeter.errors import InputError, Notice
from apmeter.formats.locate.folders import annotations_folder
from apmeter.formats.locate.glance import glance_at
from apmeter.formats.locate.serials import are_parts, refuse_gaps
from apmeter.formats.locate.splits import choose_split, split_folders
from apmeter.formats.locate.strays import refuse_copies, refuse_strays
from apmeter.formats.registry import FORMATS, TABLE_FORMATS, Found, format_of
from apmeter.formats.request import Request
from apmeter.parsing.files import as_path, exists, matching, suffix_of, without_suffix

SHARD_SUFFIXES = (".parquet", ".jsonl", ".ndjson", ".json", ".csv", ".tsv")


class Source(NamedTuple):
    parts: list[Found]
    """One, or the shards that hold the side between them."""
    notices: tuple[Notice, ...] = ()
    path: object = None
    """What the user gave, if that was a path."""


def locate(given: object, request: Request) -> Source:
    """`given` is data in memory, a file, a folder or a pattern, or a list of those paths."""
    if isinstance(given, Source):
        return given
    if not isinstance(given, str | os.PathLike):
        from apmeter.formats.arrays.adapters import drained, is_adapted

        if is_adapted(given := drained(given, request)):
            return Source([Found("arrays", given)])
    with request.reading():
        return _located(given, request)._replace(path=given if isinstance(given, str | os.PathLike) else None)


def _located(given: object, request: Request) -> Source:
    if isinstance(given, str | os.PathLike):
        source = _at_path(path := as_path(given, request.side), request)
        if source.parts[0].source != path:
            source = _as_one_set(source, request)
    elif (
        isinstance(given, list | tuple)
        and given
        and all(isinstance(each, str | os.PathLike) for each in given)
    ):
        sources = [_at_path(as_path(each, request.side), request) for each in given]
        notices = tuple(notice for each in sources for notice in each.notices)
        return _as_one_set(
            Source(_distinct(part for each in sources for part in each.parts), notices),
            request,
            are_chosen=True,
        )
    else:
        return Source([Found(format_of(glance_at(given, request), request), given)])
    if len(source.parts) == 1:
        return source
    names = examples(os.path.basename(str(part.source)) for part in source.parts)
    message = f"Read {counted(len(source.parts), 'file')} ({names}) as one set of {request.side}."
    return Source(source.parts, (*source.notices, Notice("shards", message)))


def _at_path(path: str, request: Request) -> Source:
    if any(sign in path for sign in "*?[") and not exists(path):
        if not (paths := matching(path)):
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
        if are_parts(files):
            refuse_strays(path, files, request, are_shards=True)
            refuse_copies(
                path, {without_suffix(file): os.path.join(path, file) for file in files}, (), request
            )
            return _files([os.path.join(path, file) for file in files], request)
    file = glance.only_file()
    folder = annotations_folder(path, request)
    refuse_strays(folder, [os.path.relpath(file, folder).replace(os.sep, "/")], request)
    return Source([Found(name, file)])


def _files(paths: list[str], request: Request) -> Source:
    """With part-2 before part-10."""
    paths.sort(key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), path), path))
    return Source(_distinct(Found(format_of(glance_at(path, request), request), path) for path in paths))


def _distinct(parts: Iterable[Found]) -> list[Found]:
    """Patterns may overlap."""
    return list({os.path.realpath(str(part.source)): part for part in parts}.values())


def _as_one_set(source: Source, request: Request, are_chosen: bool = False) -> Source:
    """Files that stand for one side between them must all be there, and be of one table."""
    paths = [str(part.source) for part in source.parts]
    if (
        (len(paths) > 1 or not are_chosen)
        and not request.options.get("as_is")
        and request.options.get("images") is None
    ):
        refuse_gaps(paths, are_chosen)
    tables = [str(part.source) for part in source.parts if part.name in TABLE_FORMATS]
    if len(paths) < 2 or not tables:
        return source
    from apmeter.formats.table.shards import as_shards

    shards = {shard.path: shard for shard in as_shards(tables, request)}
    parts = [part._replace(shard=shards.get(str(part.source))) for part in source.parts]
    return Source(parts, source.notices)
