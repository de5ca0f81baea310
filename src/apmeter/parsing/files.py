"""The one way to the input's files and folders, with errors that name them.

A zip or tar file is a folder here, and `data.zip/labels/a.txt` a file. So readers ask `is_folder`, `is_file`,
`exists`, `Folders.inside` and `opened`, never `os` or `open`. Text comes as UTF-8, whatever it was saved in.
"""

import codecs
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeAlias

from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.spelling import option

if TYPE_CHECKING:
    from apmeter.parsing.archives import Archive

Binary: TypeAlias = io.BufferedIOBase | io.FileIO

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
ON_DISK = -1
TOOL_FOLDERS = ("__MACOSX", "__pycache__")
ARCHIVE_SUFFIX = re.compile(r"\.(?i:zip|tar|tgz|tar\.gz|tar\.xz|tar\.bz2)(?=[/\\]|\Z)")

_version = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_nlink")
_encoding: ContextVar[str | None] = ContextVar("apmeter_encoding", default=None)
_archives: ContextVar[dict[str, "Archive"]] = ContextVar("apmeter_archives")


def as_path(source: object, what: str) -> str:
    """An archive that only wraps a folder stands for that folder."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{what} must be a path, not a {type(source).__name__}.", "bad-option")
    path: str = os.path.expanduser(os.fspath(source))
    if (place := _place(path)) and not place[1].strip("/\\"):
        folder = place[0].find("")
        while isinstance(folder, dict) and len(names := list(filter(_is_visible, folder))) == 1:
            if isinstance(folder := folder[names[0]], dict):
                path = os.path.join(path, names[0])
    return path


def _place(path: str) -> "tuple[Archive, str] | None":
    """The archive that a path is or leads into, and the rest of the path."""
    for suffix in ARCHIVE_SUFFIX.finditer(path):
        file, known = os.path.abspath(path[: suffix.end()]), _archives.get({})
        if file not in known and os.path.isfile(file):
            from apmeter.parsing.archives import Archive

            try:
                known[file] = Archive(path[: suffix.end()], _encoding.get())
            except OSError as error:
                raise unreadable(path, error) from None
        if file in known:
            return known[file], path[suffix.end() :]
    return None


def is_folder(path: str) -> bool:
    place = _place(path)
    return isinstance(place[0].find(place[1]), dict) if place else os.path.isdir(path)


def is_file(path: str) -> bool:
    place = _place(path)
    return isinstance(place[0].find(place[1]), tuple) if place else os.path.isfile(path)


def exists(path: str) -> bool:
    place = _place(path)
    return place[0].find(place[1]) is not None if place else os.path.exists(path)


def is_pipe(path: str) -> bool:
    """What is read from one is gone."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def size_of(path: str) -> int:
    place = _place(path)
    return place[0].member(place[1]).size if place else os.path.getsize(path)


def stored_position(path: str) -> int:
    """The order in which an archive's members are quickest to read; ON_DISK for any other file."""
    place = _place(path)
    return getattr(place[0].find(place[1]), "position", 0) if place else ON_DISK


def matching(pattern: str) -> list[str]:
    """The files that a shell's pattern names. `**` is any number of folders."""
    if not (place := _place(pattern)):
        from glob import glob

        return list(filter(os.path.isfile, glob(pattern, recursive=True)))
    from fnmatch import fnmatchcase

    def fits(names: list[str], parts: list[str]) -> bool:
        reached = {0}
        for part in parts:
            if part == "**":
                reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
            else:
                reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}
        return len(names) in reached

    top, parts = pattern.removesuffix(place[1]), re.findall(r"[^/\\]+", place[1])
    return [os.path.join(top, file) for file in Folders().walk(top) if fits(file.split("/"), parts)]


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


@contextmanager
def opened(path: str) -> Iterator[Binary]:
    """A file's bytes as they are stored, for binary formats."""
    if place := _place(path):
        archive, name = place
        try:
            with archive.opened(name) as member:
                yield member
        finally:
            _refuse_if_changed(archive.file.fileno(), archive.opened_as, archive.path)
        return
    # A buffered file can't be closed on Ctrl-C while another thread waits to read it.
    with open(path, "rb", buffering=0) as file, unchanged(file.fileno(), path):
        yield file


@contextmanager
def streamed(path: str) -> Iterator[tuple[Binary, int]]:
    """What `read_bytes` gives, a piece at a time, and its size if that is known, or 0."""
    import zlib

    if _encoding.get():
        yield io.BytesIO(data := read_bytes(path)), len(data)
        return
    try:
        with opened(path) as file:
            if path[-3:].lower() != ".gz":
                yield file, size_of(path)
                return
            from apmeter.parsing.gzip import Unpacked

            with Unpacked(file, path) as unpacked:
                yield unpacked, 0
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from None


def read_stored(path: str) -> bytes:
    """A file or a pipe, unpacked if its name ends in .gz, in the encoding that it has."""
    try:
        try:
            data = _from_disk(path)
        except (FileNotFoundError, NotADirectoryError):
            with opened(path) as file:
                data = file.read(size_of(path) + 1)  # No more is unpacked than the archive states.
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
    return _unpacked(data, path) if path[-3:].lower() == ".gz" else data


def _from_disk(path: str) -> bytes:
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
    return data


def read_bytes(path: str) -> bytes:
    """A text file for `decoded` or a kernel. If the user has named its encoding, it comes as UTF-8."""
    data = read_stored(path)
    return decoded(data, path, encoding).encode() if (encoding := _encoding.get()) else data


def read_text(path: str) -> str:
    if ARCHIVE_SUFFIX.search(os.path.basename(path)):
        raise InputError(f"{path} is an archive. Name the file in it, as in {path}/NAME.", "bad-option")
    return decoded(read_stored(path), path, _encoding.get())


def given_encoding() -> str | None:
    return _encoding.get()


def codec_for(data: bytes, encoding: str | None) -> str:
    """A byte-order mark states the encoding, whatever the user has named for the other files."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith(UTF16_MARKS):
        return "utf-16"
    return "utf-8-sig" if encoding is None or data.startswith(codecs.BOM_UTF8) else encoding


def decoded(data: bytes, path: str, encoding: str | None = None, remedy: str = "") -> str:
    codec = codec_for(data, encoding)
    try:
        return data.decode(codec)
    except UnicodeError as error:
        line = getattr(error, "object", b"").count(b"\n", 0, getattr(error, "start", 0)) + 1
        if encoding and not remedy:
            remedy = (
                f"Check {option('encoding')}, which applies to every text file, or save them all as UTF-8."
            )
        raise _not_text(f"{path}, line {line}", codec, remedy) from None


def decoded_piece(data: bytes, path: str) -> str:
    """Names from somewhere in what `read_bytes` or `streamed` gave."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise _not_text(path, "utf-8") from None


def _not_text(where: str, codec: str, remedy: str = "") -> InputError:
    usual = f"Name its encoding, as in {option('encoding', 'cp1252')} or gbk, or save the file as UTF-8."
    return InputError(
        f"{where}: not {codec.removesuffix('-sig').upper()} text. {remedy or usual}", "bad-encoding"
    )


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


def _is_visible(name: str) -> bool:
    return not (name.startswith(".") or name in TOOL_FOLDERS)


class Folders:
    """Lists each folder and archive once, however many steps ask what is in it."""

    def __init__(self) -> None:
        self._listed: dict[str, tuple[list[str], list[str]]] = {}
        self._archives: dict[str, Archive] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Another process lists and opens its own."""
        return Folders, ()

    @contextmanager
    def reading(self, encoding: str | None = None) -> Iterator[None]:
        """Text that is read meanwhile is in this encoding, and archives stay open as long as this object."""
        try:
            if encoding is not None:
                "a".encode(encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"{option('encoding')} can't be {quoted(encoding)}. Give a name such as cp1252, gbk or "
                "shift_jis.",
                "bad-option",
            ) from None
        tokens = _encoding.set(encoding), _archives.set(self._archives)
        try:
            yield
        finally:
            _encoding.reset(tokens[0])
            _archives.reset(tokens[1])

    def inside(self, folder: str) -> tuple[list[str], list[str]]:
        """The names of its visible files, and of its folders."""
        place = _place(folder)
        real = f"{place[0].path}/{place[0].real(place[1])}" if place else os.path.realpath(folder)
        if real not in self._listed:
            found: tuple[list[str], list[str]] = ([], [])
            try:
                if place:
                    for name, is_inner in place[0].entries(place[1]):
                        if _is_visible(name):
                            found[is_inner].append(name)
                else:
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
