"""Reads an object whose every value is a list of records, as if the lists were one."""

import json
import re
from typing import NamedTuple

from apmeter.base.phrases import quoted
from apmeter.parsing.files import decoded_piece
from apmeter.parsing.json.columns import Columns
from apmeter.parsing.json.fields import Ending, Field
from apmeter.parsing.json.json_kernel import RecordParser
from apmeter.parsing.json.records import Chunk, ListReading
from apmeter.parsing.json.stream import JsonStream

# A key with an escape isn't matched, and so is left to the stream.
NEXT_LIST = re.compile(
    rb'[ \t\r\n]*+,[ \t\r\n]*+("[^"\\\0-\37]*+")[ \t\r\n]*+:[ \t\r\n]*+\[[ \t\r\n]*+(\]|(?=\{))'
)


class KeyedLists(NamedTuple):
    columns: Columns
    keys: list[str]
    starts: list[int]
    """Each list's first row."""


def read_keyed_lists(stream: JsonStream, fields: list[Field], threads: int) -> KeyedLists:
    """Read the object that comes next in the stream."""
    lists = KeyedLists(Columns(fields, stream.name), [], [])
    for key in stream.members():
        lists.keys.append(key)
        lists.starts.append(lists.columns.count)
        _AcrossLists(stream, fields, lists).run(threads)
    return lists


class _AcrossLists(ListReading):
    """Goes on from one list to the next for as long as it can, since a list is too short for threads."""

    def __init__(self, stream: JsonStream, fields: list[Field], lists: KeyedLists) -> None:
        super().__init__(stream, fields, lists.columns)
        self._lists = lists
        self._entered: dict[RecordParser, list[tuple[bytes, int]]] = {}
        """The key and the first row of each list that begins in a parser's text."""

    def parse(self, chunk: Chunk) -> Chunk:
        parser = super().parse(chunk).parser
        text = memoryview(parser.buffer)[: chunk.size]
        entered = self._entered[parser] = []
        at, keys = parser.consumed, []
        while parser.ending == Ending.END_OF_LIST and (gap := NEXT_LIST.match(text, at)):
            at = gap.end()
            keys.append(gap[1])
            if not gap[2]:  # Empty lists are passed only on the way to a record.
                entered += [(key, parser.count) for key in keys]
                parser.resume(at)
                at, keys = parser.consumed, []
        return chunk

    def accept(self, chunk: Chunk, is_last: bool) -> None:
        before = self.columns.count
        for key, row in self._entered.pop(chunk.parser):
            self._lists.keys.append(json.loads(decoded_piece(key, self.stream.name)))
            self._lists.starts.append(before + row)
        super().accept(chunk, is_last)

    def place(self) -> str:
        record = self.columns.count - self._lists.starts[-1] + 1
        return f", record {record} of {quoted(self._lists.keys[-1])},"
