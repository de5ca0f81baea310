"""Unpacks gzip, up to a size that real annotations don't reach."""

import gzip
import io

from apmeter.errors import InputError

RATIO = 200
ALLOWANCE = 64 << 20
"""What is read of a file may unpack to this many bytes, or to RATIO times as many if that is more."""
READ_SIZE = 1 << 20


def refuse_expansion(unpacked: int, packed: int, name: str) -> None:
    if unpacked > max(ALLOWANCE, RATIO * packed):
        raise InputError(
            f"{name} unpacks to more than {RATIO} times its size. If that is right, unpack it first.",
            "too-large",
        )


class Unpacked(io.BufferedIOBase):
    def __init__(self, packed: io.BufferedIOBase | io.FileIO, name: str) -> None:
        self._packed = _Counted(packed)
        self._file = gzip.GzipFile(fileobj=self._packed, mode="rb")
        self._name = name

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(READ_SIZE), b""))
        piece = self._file.read(size)
        refuse_expansion(self._file.tell(), self._packed.count, self._name)
        return piece


class _Counted(io.BufferedIOBase):
    """A pipe can't tell how much of it was read."""

    def __init__(self, file: io.BufferedIOBase | io.FileIO) -> None:
        self._file = file
        self.count = 0

    def read(self, size: int | None = -1) -> bytes:
        piece = self._file.read(size)
        self.count += len(piece)
        return piece
