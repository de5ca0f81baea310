"""Walks a JSON file from start to end, without ever holding all of it."""

import codecs
import json
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, FileIO
from typing import Any

from apmeter.errors import InputError
from apmeter.options import PathLike
from apmeter.parsing.files import decoded_piece, streamed
from apmeter.parsing.json.fields import DEEPEST_NESTING, Ending
from apmeter.parsing.json.json_kernel import Scanner

LARGEST_VALUE = 64 << 20
"""In bytes, of one record, or of a section that isn't a list of records."""

LONGEST_TOKEN = 16
"""A fault this near the end of the text may be only a word or an escape that was cut in two."""

_SPACE = b" \t\r\n"


class JsonStream:
    """The bytes of a file, with room to put back what was read too early."""

    def __init__(self, file: BufferedIOBase | FileIO, name: str, size: int) -> None:
        self.name = name
        self.size = size
        """The file's size if it is known, or 0."""
        self.position = 0
        self._file = file
        head = file.read(4)
        self._held = deque([memoryview(head.removeprefix(codecs.BOM_UTF8))])
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            self._held[0] = memoryview((head + file.read()).decode("utf-16", "replace").encode())

    def read_into(self, target: memoryview) -> int:
        """Fill `target`, or as much of it as there are bytes left."""
        filled = 0
        while self._held and filled < len(target):
            held = self._held.popleft()
            count = min(len(held), len(target) - filled)
            target[filled : filled + count] = held[:count]
            filled += count
            if count < len(held):
                self._held.appendleft(held[count:])
        while filled < len(target) and (count := self._file.readinto(target[filled:]) or 0):
            filled += count
        self.position += filled
        return filled

    def put_back(self, data: bytes) -> None:
        self._held.appendleft(memoryview(data))
        self.position -= len(data)

    def peek(self) -> bytes:
        """Skip white space and show the next byte; nothing at the end of the file."""
        block = bytearray(256)
        while count := self.read_into(memoryview(block)):
            if rest := bytes(block[:count]).lstrip(_SPACE):
                self.put_back(rest)
                return rest[:1]
        return b""

    def take(self, *expected: bytes) -> bytes:
        """Consume the next byte, which must be one of these. b"" is the end of the file."""
        found = self.peek()
        text = bytearray(30)
        count = self.read_into(memoryview(text))
        self.put_back(bytes(text[:count]))
        if found not in expected:
            raise self.damaged(bytes(text[:count]), 0, self.position) if found else self.truncated()
        self.read_into(memoryview(text)[: len(found)])
        return found

    def members(self) -> Iterator[str]:
        """The keys of the object that comes next. The caller consumes each one's value."""
        self.take(b"{")
        closer = self.take(b"}") if self.peek() == b"}" else b","
        while closer == b",":
            if self.peek() != b'"':
                self.take(b'"')
            key = self.value()
            self.take(b":")
            yield key
            closer = self.take(b",", b"}")

    def value(self) -> Any:
        """Decode the next value."""
        text = decoded_piece(self.raw_value(), self.name)
        try:
            return json.loads(text)
        except ValueError as error:  # the syntax is sound, but Python limits an integer's digits
            raise InputError(f"{self.name} can't be read: {error}.", "malformed-file") from None

    def raw_value(self) -> bytes:
        """The text of the next value, with its syntax checked."""
        self.peek()
        room = 1 << 14
        while room <= LARGEST_VALUE:
            scanner = Scanner(room)
            start = self.position
            count = self.read_into(memoryview(scanner.buffer)[:room])
            scanner.seal(count)
            end, text = scanner.value_end(), scanner.buffer[:count].tobytes()
            may_continue = (scanner.fault_position if end < 0 else end) + LONGEST_TOKEN > room
            if end >= 0 and not may_continue:
                self.put_back(text[end:])
                return bytes(text[:end])
            if not may_continue:
                raise self.syntax_error(scanner.ending, text, scanner.fault_position, start)
            self.put_back(text)
            room *= 4
        raise self.too_large()

    def syntax_error(self, ending: int, text: bytes, at: int, start: int, place: str = "") -> InputError:
        """The error for a fault at `text[at]`, where `text` runs from byte `start` of the file."""
        if ending == Ending.TOO_DEEP:
            return InputError(
                f"{self.name}{place} nests lists or objects more than {DEEPEST_NESTING} deep, "
                f"at byte {start + at}. Remove that value.",
                "too-large",
            )
        is_cut_short = len(text) - at < LONGEST_TOKEN and re.fullmatch(rb"[\w\\+-]*", text[at:])
        return self.truncated(place) if is_cut_short else self.damaged(text, at, start, place)

    def damaged(self, text: bytes, at: int, start: int, place: str = "") -> InputError:
        near = " ".join(text[max(at - 20, 0) : at + 30].decode(errors="replace").split())
        return InputError(
            f"{self.name}{place} isn't valid JSON at byte {start + at}, near {near!r}. "
            "Correct it there, or write the file again with a JSON library.",
            "malformed-file",
        )

    def truncated(self, place: str = "") -> InputError:
        return InputError(
            f"{self.name}{place} ends before its JSON does: the file is truncated. "
            "Write or copy it again, and check that the disk isn't full.",
            "truncated-file",
        )

    def too_large(self, place: str = "") -> InputError:
        return InputError(
            f"{self.name}{place} has a single value of over {LARGEST_VALUE >> 20} MB. "
            "Remove it, or look for a missing quote or bracket before it.",
            "too-large",
        )


@contextmanager
def open_json(path: PathLike) -> Iterator[JsonStream]:
    with streamed(name := os.fspath(path)) as (file, size):
        yield JsonStream(file, name, size)
