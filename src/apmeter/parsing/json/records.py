"""Reads a JSON list of records, or JSON Lines, into columns on several threads.

The text is cut where a record seems to begin. A cut is right if the chunk before it parses exactly to
its end. If not, the two chunks are joined and parsed again, so a wrong guess costs only time.
"""

from collections.abc import Iterator
from typing import NamedTuple

from apmeter.base import progress
from apmeter.base.parallel import pipeline
from apmeter.errors import InputError
from apmeter.parsing.json.columns import Columns
from apmeter.parsing.json.fields import Ending, Field, missing, wrong_type
from apmeter.parsing.json.json_kernel import RecordParser, last_record_start
from apmeter.parsing.json.stream import LARGEST_VALUE, LONGEST_TOKEN, JsonStream

SMALLEST_CHUNK = 1 << 17
LARGEST_CHUNK = 5 << 17


def read_records(
    stream: JsonStream, fields: list[Field], threads: int, *, section: str = "", lines: bool = False
) -> Columns:
    """Read the list that comes next in the stream; with `lines`, read records to the end of the file."""
    columns = Columns(fields, stream.name)
    ListReading(stream, fields, columns, section, lines).run(threads)
    return columns


class Chunk(NamedTuple):
    parser: RecordParser
    size: int

    def text(self, start: int = 0) -> bytes:
        return bytes(self.parser.buffer[start : self.size].tobytes())


class ListReading:
    """Of one list, into `columns`."""

    def __init__(
        self,
        stream: JsonStream,
        fields: list[Field],
        columns: Columns,
        section: str = "",
        lines: bool = False,
    ) -> None:
        self.stream, self.fields, self.section, self.lines = stream, fields, section, lines
        self.columns = columns
        self.idle_parsers: list[RecordParser] = []
        self.unparsed = bytearray()
        """What follows the last record accepted, after a wrong cut or the end of the list."""
        self.retry_size = 0
        self.closed = lines and not stream.peek()

    def run(self, threads: int) -> None:
        if not self.lines:
            self.stream.take(b"[")
            if self.stream.peek() == b"]":
                self.stream.take(b"]")
                return
        self.start = self.position = self.stream.position
        self.advance = progress.stage(f"Reading {self.stream.name}", self.stream.size)
        self.advance(self.start)
        pipeline(self.chunks(), self.parse, self.finish, threads)
        if self.unparsed and not self.closed:
            self.parse_again(is_last=True)
        if not (self.closed or self.lines):
            raise self.stream.truncated(self.place())
        self.stream.put_back(bytes(self.unparsed))

    def chunks(self) -> Iterator[Chunk]:
        while not self.closed:
            # Touching fresh memory is slow, and what is read past the list's end is read in vain. So
            # the chunks of a short list stay small.
            room = min(max((self.stream.position - self.start) // 8, SMALLEST_CHUNK), LARGEST_CHUNK)
            parser = (
                self.idle_parsers.pop() if self.idle_parsers else RecordParser(LARGEST_CHUNK, self.fields)
            )
            size = self.stream.read_into(memoryview(parser.buffer)[:room])
            if size == 0:
                return
            if size == room:
                size = last_record_start(parser.buffer, room, ord("\n" if self.lines else ","))
                self.stream.put_back(parser.buffer[size:room].tobytes())
            yield Chunk(parser, size)

    def parse(self, chunk: Chunk) -> Chunk:
        chunk.parser.seal(chunk.size)
        chunk.parser.parse(not self.lines)
        return chunk

    def finish(self, chunk: Chunk) -> None:
        if self.closed or self.unparsed:
            self.unparsed += chunk.text()
        else:
            self.accept(chunk, is_last=False)
        self.idle_parsers.append(chunk.parser)
        if self.unparsed and not self.closed and len(self.unparsed) >= self.retry_size:
            self.parse_again(is_last=False)

    def parse_again(self, is_last: bool) -> None:
        parser = RecordParser(len(self.unparsed), self.fields)
        while True:
            chunk = Chunk(parser, len(self.unparsed))
            memoryview(parser.buffer)[: chunk.size] = self.unparsed
            self.accept(self.parse(chunk), is_last)
            if parser.ending != Ending.FULL:
                return

    def accept(self, chunk: Chunk, is_last: bool) -> None:
        """Take the whole records of a chunk that is known to begin with one."""
        parser = chunk.parser
        done = self.position + parser.consumed - self.start
        left = self.stream.size - self.start - done
        # Room that stays unused is never touched, while too little means a copy.
        self.columns.append(parser, 1.5 * (1 + left / max(done, 1)) if left >= 0 else 2.0)
        self.closed = parser.ending == Ending.END_OF_LIST
        is_cut_short = parser.ending == Ending.SYNTAX and parser.fault_position + LONGEST_TOKEN > chunk.size
        if parser.ending > Ending.FULL and (is_last or not is_cut_short):
            raise self.fault(chunk)
        self.unparsed = bytearray(chunk.text(parser.consumed))
        if len(self.unparsed) > LARGEST_VALUE and is_cut_short:
            raise self.stream.too_large(self.place())
        # Waiting until the text has doubled keeps a very long record from being parsed over and over.
        self.retry_size = min(2 * len(self.unparsed), LARGEST_VALUE + 1) if is_cut_short else 0
        self.position += parser.consumed
        self.advance(parser.consumed)

    def place(self) -> str:
        return f", {self.section} record {self.columns.passed + 1},".replace("  ", " ")

    def fault(self, chunk: Chunk) -> InputError:
        parser, text, place = chunk.parser, chunk.text(), self.place()
        ending, at = parser.ending, parser.fault_position
        if ending in (Ending.SYNTAX, Ending.TOO_DEEP) or (
            ending == Ending.NOT_A_RECORD and text[at] in b",]}\0"
        ):
            return self.stream.syntax_error(ending, text, at, self.position, place)
        field = self.fields[parser.fault_field]
        found = " ".join(text[at : at + 400].decode(errors="replace").split())[:60]
        problem, code = {
            Ending.NOT_A_RECORD: (
                "isn't an object. Each record needs braces and named keys",
                "malformed-file",
            ),
            Ending.MISSING: (missing(field), "missing-field"),
            Ending.WRONG_TYPE: (wrong_type(field), "malformed-file"),
        }[ending]
        return InputError(
            f"{self.stream.name}{place} {problem}. At byte {self.position + at}: {found!r}", code
        )
