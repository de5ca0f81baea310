"""Keeps a file's contents, since dicts are built from them later, when the file may be gone or rewritten."""

import io
import os
import sys
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import Any, Self

from apmeter.parsing.files import unchanged
from apmeter.parsing.json.stream import JsonStream

LARGE = 16 << 20
"""From this size, Linux copies a file sooner than it reads it into memory, and the process stays small."""


class KeptFile:
    """The contents as bytes, or as the descriptor of a nameless temporary file."""

    def __init__(self, name: str, contents: bytes | int) -> None:
        self.name, self._contents = name, contents

    @classmethod
    @contextmanager
    def reading(cls, path: Any) -> Iterator["KeptFile"]:
        """Within the block a large file is read in place, while its copy is made."""
        with open(path, "rb") as original:
            size = os.fstat(original.fileno()).st_size
            if size < LARGE or sys.platform != "linux":
                with unchanged(original.fileno(), os.fsdecode(path)):
                    contents = original.read()
                yield cls(os.fsdecode(path), contents)
                return
            kept = cls(os.fsdecode(path), original.fileno())
            with unchanged(original.fileno(), kept.name), ThreadPoolExecutor(1) as pool:
                copying = pool.submit(kept._copied, original, size)
                yield kept
            kept._contents = copying.result()

    def _copied(self, original: io.BufferedReader, size: int) -> bytes | int:
        try:
            with TemporaryFile() as copy:
                done = 0
                while count := os.sendfile(copy.fileno(), original.fileno(), done, size):
                    done += count
                descriptor = os.dup(copy.fileno())
        except OSError:  # no room, or nowhere to write
            return original.read()
        weakref.finalize(self, os.close, descriptor)
        return descriptor

    def stream(self) -> JsonStream:
        contents = self._contents
        if isinstance(contents, bytes):
            return JsonStream(io.BytesIO(contents), self.name, len(contents))
        return JsonStream(io.BufferedReader(_Reader(contents)), self.name, os.fstat(contents).st_size)

    def text(self) -> bytes:
        contents = self._contents
        if isinstance(contents, bytes):
            return contents
        return io.BufferedReader(_Reader(contents)).read(os.fstat(contents).st_size)

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptFile, (self.name, self.text())

    def __deepcopy__(self, memo: object) -> Self:
        return self


class _Reader(io.RawIOBase):
    """Reads from a position of its own: forked workers share the descriptor's."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._position = descriptor, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self._descriptor, [buffer], self._position)
        self._position += count
        return count
