"""Reads whole files and lists folders, with errors that name them."""

import codecs
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from apmeter.errors import InputError

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
TOOL_FOLDERS = ("__MACOSX", "__pycache__")

_version = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_nlink")


def as_path(source: object, what: str) -> str:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{what} must be a path, not a {type(source).__name__}.", "bad-option")
    return os.path.expanduser(os.fspath(source))


def suffix_of(path: str) -> str:
    """The extension in lower case, looking past .gz."""
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def without_suffix(path: str) -> str:
    stem, dot, suffix = (path[:-3] if path[-3:].lower() == ".gz" else path).rpartition(".")
    return stem if dot and "/" not in suffix else stem + dot + suffix


def unreadable(path: str, error: Exception) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{path} doesn't exist. Check the path.", "missing-file")
    return InputError(
        f"{path} can't be read: {getattr(error, 'strerror', None) or error}.", "unreadable-file"
    )


def _refuse_if_changed(descriptor: int, before: os.stat_result, path: str) -> None:
    """The links tell that another file took its name, and ctime tells of a copy that kept the old mtime."""
    now = os.fstat(descriptor)
    if stat.S_ISREG(now.st_mode) and _version(now) != _version(before):
        raise InputError(
            f"{path} changed while it was being read. Wait until it is written, and run again.",
            "changed-file",
        )


@contextmanager
def unchanged(descriptor: int, path: str) -> Iterator[None]:
    """Refuse a file that is written to during the block, since what was read may be of two versions."""
    before = os.fstat(descriptor)
    try:
        yield
    except Exception:  # Any fault in the text is then no fault of either version.
        _refuse_if_changed(descriptor, before, path)
        raise
    _refuse_if_changed(descriptor, before, path)


def read_bytes(path: str) -> bytes:
    """A file or a pipe, unpacked if its name ends in .gz."""
    try:
        # Half the cost of open(), which counts in a folder of many small files.
        descriptor = os.open(path, OPEN_FLAGS)
        try:
            before = os.fstat(descriptor)
            data = os.read(descriptor, before.st_size + 1)
            if len(data) != before.st_size:  # A pipe, or more than one read can take.
                data += io.FileIO(descriptor, closefd=False).readall()
            _refuse_if_changed(descriptor, before, path)
        finally:
            os.close(descriptor)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
    return _unpacked(data, path) if path[-3:].lower() == ".gz" else data


def read_text(path: str) -> str:
    return decoded(read_bytes(path), path)


def decoded(data: bytes, path: str) -> str:
    try:
        return data.decode("utf-16" if data.startswith(UTF16_MARKS) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.", "bad-encoding"
        ) from None


def read_json(path: str) -> Any:
    """For small files, and for attributes. COCO's record arrays have a reader of their own."""
    import json

    text = read_text(path)
    try:
        if suffix_of(path) in (".jsonl", ".ndjson"):
            return [json.loads(line) for line in text.split("\n") if line.strip()]
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        fault = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InputError(f"{path} is not valid JSON: {fault}. Export it again.", "bad-json") from None


class Folders:
    """Lists each folder once, however many steps ask what is in it."""

    def __init__(self) -> None:
        self._listed: dict[str, tuple[list[str], list[str]]] = {}

    def inside(self, folder: str) -> tuple[list[str], list[str]]:
        """The names of its visible files, and of its folders."""
        if (real := os.path.realpath(folder)) not in self._listed:
            found: tuple[list[str], list[str]] = ([], [])
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if not (entry.name.startswith(".") or entry.name in TOOL_FOLDERS):
                            found[entry.is_dir()].append(entry.name)
            except OSError as error:
                raise unreadable(folder, error) from None
            self._listed[real] = found[0], sorted(found[1])
        return self._listed[real]

    def walk(self, folder: str) -> Iterator[str]:
        """Every visible file at any depth, as a relative path with forward slashes."""
        pending, seen = [""], set()
        while pending:
            files, folders = listed = self.inside(os.path.join(folder, prefix := pending.pop()))
            if id(listed) not in seen:  # Links can form a loop.
                seen.add(id(listed))
                yield from map(prefix.__add__, files)
                pending += [f"{prefix}{name}/" for name in folders]


def _unpacked(data: bytes, path: str) -> bytes:
    import zlib

    from apmeter.parsing.gzip import Unpacked

    try:
        return Unpacked(io.BytesIO(data), path).read()
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from None
