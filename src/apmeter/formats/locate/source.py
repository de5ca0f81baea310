"""Tells whether a side is one source, or several files that hold it between them."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Objects
from apmeter.errors import InputError, Notice
from apmeter.formats.locate.glance import glance_at
from apmeter.formats.locate.splits import split_folders
from apmeter.formats.registry import FORMATS, recognise
from apmeter.formats.request import Request, Side
from apmeter.options import Options
from apmeter.parsing.files import suffix_of, walk

SHARD_SUFFIXES = (".parquet", ".jsonl", ".ndjson", ".json", ".csv", ".tsv")
SERIAL_NUMBER = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d+")
RUN_NUMBER = re.compile(
    r"(?i)(?:epoch|step|iter|ckpt|checkpoint|run|seed|fold|model|exp|version|(?<![a-z])v)[-_=]?\d+"
)


class Shards(NamedTuple):
    paths: list[str]
    were_found: bool
    """In a folder or by a pattern, and not named one by one."""

    def notices(self, side: Side) -> tuple[Notice, ...]:
        names = examples(map(os.path.basename, self.paths))
        message = f"Read {counted(len(self.paths), 'file')} ({names}) as one set of {side}."
        return (Notice("shards", message),) if self.were_found else ()

    def read(self, request: Request) -> Objects:
        """All the rows at once, as one file with them would give."""
        from apmeter.data.pieces import Piece, assemble
        from apmeter.formats.shard_lists import Catalogue, merge

        catalogues, pieces = [], []
        for number, path in enumerate(self.paths):
            objects = recognise(path, request).read(request)
            catalogues.append(Catalogue.of(objects))
            pieces.append(Piece.of(objects, number))
        whole, places = merge(catalogues, request)
        empty = replace(whole.empty, notices=self.notices(request.side) + whole.empty.notices)
        return assemble(empty, list(map(Piece.relisted, pieces, places)), self.paths)


def as_shards(source: object, side: Side, options: Options) -> object:
    """`Shards` for a list of paths, a pattern or a folder of shards. Any other source stays as it is."""
    if isinstance(source, Shards):
        return source
    request = Request(side, options=options)
    if isinstance(source, str | os.PathLike):
        paths = _expanded(source, request) or []
    elif (
        isinstance(source, list | tuple) and source and all(isinstance(p, str | os.PathLike) for p in source)
    ):
        paths = [path for each in source for path in _expanded(each, request) or [os.path.expanduser(each)]]
    else:
        return source
    paths = list({os.path.realpath(path): path for path in paths}.values())  # Patterns may overlap.
    if len(paths) < 2:
        return paths[0] if paths else source
    return Shards(paths, not isinstance(source, list | tuple))


def _expanded(source: str | os.PathLike[str], request: Request) -> list[str] | None:
    path = os.path.expanduser(source)
    if os.path.isdir(path):
        return _in_folder(path, request)
    if os.path.lexists(path) or not any(sign in path for sign in "*?["):
        return None
    from glob import glob

    if not (paths := _in_order(filter(os.path.isfile, glob(path, recursive=True)))):
        raise InputError(f"No file matches {path}. Check the pattern.", "missing-file")
    return paths


def _in_folder(folder: str, request: Request) -> list[str] | None:
    sample = glance_at(folder)
    if sample.suffix not in SHARD_SUFFIXES or len(sample.files) < 2:
        return None
    if not FORMATS[recognise(sample.files[0], request).name].one_file:
        return None
    # Spark and Dask name their side files _metadata, _SUCCESS and _temporary.
    files = [file for file in walk(folder) if suffix_of(file) == sample.suffix and "/_" not in f"/{file}"]
    if len(split_folders(folder)) > 1 or not _are_parts(files):
        return None  # The reader then picks a split, or asks for one file.
    return _in_order(os.path.join(folder, file) for file in files)


def _are_parts(files: list[str]) -> bool:
    """Unlike train.json and val.json, val2014.json and val2017.json, or the results of several epochs."""
    names = [os.path.basename(file) for file in files]
    if len({SERIAL_NUMBER.sub("", name) for name in names}) != 1:
        return False
    if len({tuple(RUN_NUMBER.findall(file)) for file in files}) != 1:
        return False
    is_counted = any(number.lstrip("0") in ("", "1") for name in names for number in re.findall(r"\d+", name))
    return is_counted or suffix_of(names[0]) == ".parquet"


def _in_order(paths: Iterable[str]) -> list[str]:
    """With part-2 before part-10."""
    return sorted(paths, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), path), path))
