"""Zip and tar files as trees of folders, read in place. `files.py` is the way to them."""

import bz2
import gzip
import io
import lzma
import os
import stat
import tarfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple, cast

from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.join.file_names import PICTURE_EXTENSIONS
from apmeter.parsing.gzip import READ_SIZE, refuse_expansion
from apmeter.spelling import option

MOST_MEMBERS = 1_000_000
MOST_HELD = 2 << 30
"""In bytes. A compressed tar can be read only from its start, so all but its pictures are held in memory."""
DEEPEST = 64
"""The most folders on the way to a member, and the most names in the links there."""
LONGEST_LINK = 4096
PACKINGS: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7": lzma.open, b"BZh": bz2.open}
DAMAGE = (EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)


class Member(NamedTuple):
    size: int
    position: int
    open: Callable[[], Any]


class Archive:
    """A folder is a dict by name, a file a `Member`, and a link the path that it holds."""

    def __init__(self, path: str, encoding: str | None) -> None:
        self.path = path
        self._root: dict[str, Any] = {}
        self._count = self._unpacked = 0
        self._lock = threading.Lock()
        self.file = io.BufferedReader(io.FileIO(path))
        weakref.finalize(self, self.file.close)
        self.opened_as = os.fstat(self.file.fileno())
        if encoding and "a".encode(encoding) != b"a":  # Names are never in UTF-16.
            encoding = None
        try:
            if self.file.peek(4).startswith((b"PK\3\4", b"PK\5\6")) or path.lower().endswith(".zip"):
                self._list_zip(encoding)
            else:
                self._list_tar(encoding)
        except InputError:
            raise
        except (*DAMAGE, OSError, ValueError, OverflowError, RecursionError, NotImplementedError) as error:
            raise self.damaged(error) from None

    def _trail(self, name: str) -> list[tuple[str, Any]]:
        """The names and entries from the top to this one. Links are followed as far as they stay inside."""
        pending, linked = name.replace(os.sep, "/").split("/")[::-1], 0
        trail: list[tuple[str, Any]] = [("", self._root)]
        while pending:
            part, here = pending.pop(), trail[-1][1]
            if not isinstance(here, dict) or linked > DEEPEST or (part == ".." and len(trail) == 1):
                return [("..", None)]
            if part == "..":
                trail.pop()
            elif isinstance(found := here.get(part), str):
                pending += found.split("/")[::-1]
                linked += DEEPEST + 1 if found.startswith("/") else 1 + found.count("/")
            elif part not in ("", "."):
                trail.append((part, found))
        return trail

    def find(self, name: str) -> dict[str, Any] | Member | None:
        return cast(dict[str, Any] | Member | None, self._trail(name)[-1][1])

    def real(self, name: str) -> str:
        return "/".join(part for part, _ in self._trail(name))

    def entries(self, name: str) -> Iterator[tuple[str, bool]]:
        """A folder's names, and whether each is a folder."""
        if not isinstance(folder := self.find(name), dict):
            raise FileNotFoundError(name)
        for part, entry in folder.items():
            yield part, isinstance(self.find(f"{name}/{part}") if isinstance(entry, str) else entry, dict)

    def member(self, name: str) -> Member:
        if isinstance(found := self.find(name), Member):
            return found
        if found is not None:
            raise IsADirectoryError("it is a folder")
        folder, last = os.path.split(name)
        if isinstance(above := self.find(folder), dict) and last in above:
            raise InputError(
                f"{self.path} holds {quoted(name.lstrip('/'))} as a link to a file that it lacks. "
                "Pack the files themselves: tar -h, or zip without -y.",
                "missing-file",
            )
        raise FileNotFoundError(name)

    @contextmanager
    def opened(self, name: str) -> Iterator[Any]:
        member = self.member(name)
        try:
            with member.open() as file:
                yield file
        except DAMAGE as error:
            raise self.damaged(error) from None

    def damaged(self, error: object) -> InputError:
        fault = " ".join(str(error).split()) or "it ends early"
        return InputError(
            f"{self.path} is cut short or damaged: {fault}. Copy or pack it again.", "unreadable-file"
        )

    def _refuse_many(self, count: int) -> None:
        if count > MOST_MEMBERS:
            raise InputError(f"{self.path} has over {MOST_MEMBERS:,} members. Unpack it first.", "too-large")

    def _add(self, name: str, entry: dict[str, Any] | Member | str) -> None:
        """A later member replaces an earlier one, as `tar -u` means it to."""
        if len(parts := _parts(name)) > DEEPEST:
            raise InputError(f"{self.path} nests over {DEEPEST} folders. Unpack it first.", "too-large")
        self._count += 1
        here = self._root
        for depth, part in enumerate(parts, 1):
            wanted = entry if depth == len(parts) else {}
            self._count += part not in here and depth < len(parts)
            if isinstance(found := here.setdefault(part, wanted), dict) != isinstance(wanted, dict):
                raise self.damaged(f"{quoted(part)} is both a file and a folder")
            if isinstance(found, dict):
                here = found
            else:
                here[part] = wanted
        self._refuse_many(self._count)

    def _count_bytes(self, size: int) -> None:
        if size < 0:
            raise self.damaged("a member's size is negative")
        self._unpacked += size
        refuse_expansion(self._unpacked, self.opened_as.st_size, self.path)

    def _list_zip(self, encoding: str | None) -> None:
        # The library lists every member before it tells their number, which ZIP64 states at the end.
        self.file.seek(max(self.opened_as.st_size - 98, 0))
        if (end := self.file.read()).startswith(b"PK\6\6"):
            self._refuse_many(int.from_bytes(end[32:40], "little"))
        try:
            packed = zipfile.ZipFile(self.file, metadata_encoding=encoding or "utf-8")
        except UnicodeDecodeError:
            raise InputError(
                f"The names in {self.path} aren't {encoding or 'UTF-8'} text. Name their encoding, as in "
                f"{option('encoding', 'gbk')} or cp850, or unpack it first.",
                "bad-encoding",
            ) from None
        checksums: dict[str, int] = {}
        for info in packed.infolist():
            name = info.filename.replace("\\", "/")  # As PowerShell writes them.
            self._count_bytes(info.file_size)
            if name.endswith("/"):
                self._add(name, {})
                continue
            if checksums.setdefault("/".join(_parts(name)), info.CRC) != info.CRC:
                raise InputError(
                    f"{self.path} holds two versions of {quoted(name)}. Pack it again with one.",
                    "second-copy",
                )
            # The library doesn't bound what the rarer methods unpack to.
            if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                fault = (
                    "is encrypted" if info.flag_bits & 1 else "is compressed by a method other than deflate"
                )
                raise InputError(f"{self.path} {fault}. Unpack it first.", "unreadable-file")
            if stat.S_ISLNK(info.external_attr >> 16):
                with packed.open(info) as link:
                    self._add(name, os.fsdecode(link.read(LONGEST_LINK)))
            else:
                self._add(name, Member(info.file_size, info.header_offset, partial(packed.open, info)))

    def _list_tar(self, encoding: str | None) -> None:
        start = self.file.peek(3)
        unpack = next((opener for mark, opener in PACKINGS.items() if start.startswith(mark)), None)
        stream = _Watched(unpack(self.file) if unpack else self.file, self.opened_as.st_size, self.path)
        packed = tarfile.TarFile(fileobj=cast(Any, stream), encoding=encoding or "utf-8")
        held = 0
        for info in packed:
            self._count_bytes(info.size)
            if info.isdir():
                self._add(info.name, {})
            elif info.issym():
                self._add(info.name, info.linkname[:LONGEST_LINK])
            elif info.islnk():
                self._add(info.name, self.find("/".join(_parts(info.linkname))) or "/")
            elif info.isfile():
                opener = partial(_extracted, packed, info, self._lock)
                extension = info.name.rpartition(".")[2].lower()
                if unpack and extension not in PICTURE_EXTENSIONS:
                    if (held := held + info.size) > MOST_HELD:
                        raise InputError(
                            f"{self.path} unpacks to over {MOST_HELD >> 30} GB besides its pictures. "
                            "Unpack it first, or pack it as a zip file.",
                            "too-large",
                        )
                    opener = partial(io.BytesIO, opener().getvalue())
                self._add(info.name, Member(info.size, info.offset, opener))
        # The library takes a cut or damaged header for the end. Reading on also tests the checksum.
        if not stream.is_at_end_mark or any(rest.strip(b"\0") for rest in iter(stream.read, b"")):
            raise self.damaged("it doesn't end as a tar file does")


def _parts(name: str) -> list[str]:
    """Without any way out of the archive, as the unpacking tools take it."""
    return [part for part in name.split("/") if part not in ("", ".", "..")]


def _extracted(packed: tarfile.TarFile, info: tarfile.TarInfo, lock: threading.Lock) -> io.BytesIO:
    """Whole, since each step back in a compressed tar would start it again."""
    with lock, cast(IO[bytes], packed.extractfile(info)) as file:
        return io.BytesIO(file.read())


class _Watched:
    """A tar's bytes, up to the limit: a header can ask for any amount."""

    def __init__(self, file: IO[bytes], packed_size: int, path: str) -> None:
        self._file, self._packed_size, self._path = file, packed_size, path
        self.tell, self.seek, self.seekable = file.tell, file.seek, file.seekable
        self.is_at_end_mark = False

    def read(self, size: int = READ_SIZE) -> bytes:
        refuse_expansion(self.tell() + size, self._packed_size, self._path)
        piece = self._file.read(max(size, 0))
        self.is_at_end_mark = piece == bytes(tarfile.BLOCKSIZE)
        return piece
