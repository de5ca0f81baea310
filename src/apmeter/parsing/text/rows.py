"""Text files whose lines are a label and then numbers, read together into columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.base.phrases import counted, quoted
from apmeter.base.progress import stage
from apmeter.data.columns import Key
from apmeter.errors import InputError
from apmeter.parsing.files import decoded, read_bytes
from apmeter.parsing.keys import text_key
from apmeter.parsing.text.text_kernel import PADDING, RowScanner
from apmeter.parsing.vocabulary_kernel import Vocabulary

FEWEST_FIELDS = 5
FIRST_LINE_LENGTH = 4096


@dataclass(frozen=True, eq=False)
class TextRows:
    """One row for each line that is neither blank nor a # comment."""

    paths: Sequence[str]
    text: bytes
    file_starts: Counts
    start: Counts
    """Each row's first byte in `text`."""
    file: Indices
    labels: list[Key]
    """The distinct things that stand before the numbers. "3" and "3.0" are one."""
    label: Indices
    endings: list[str]
    ending: Indices
    """The position in `endings` of any words after the numbers; -1 for none."""
    numbers: Floats
    offsets: Counts
    """Row i has `numbers[offsets[i]:offsets[i + 1]]`."""
    counts: Counts

    def __len__(self) -> int:
        return len(self.start)

    def columns(self, first: int, count: int) -> Floats:
        """`count` numbers of every row, from its `first`. Every row must have them."""
        if len(self) and self.counts.min() == self.counts.max():
            return np.ascontiguousarray(self.numbers.reshape(len(self), -1)[:, first : first + count])
        return np.asarray(self.numbers[self.offsets[:-1, None] + np.arange(first, first + count)])

    def last_numbers(self) -> Floats:
        return self.numbers[self.offsets[1:] - 1]

    def refuse(self, bad: Flags, fault: str, code: str = "bad-row") -> None:
        """Raise an error that shows the first bad row, if there is one."""
        if not bad.any():
            return
        row = int(bad.argmax())
        start, file = self.start[row], self.file[row]
        number = self.text.count(b"\n", self.file_starts[file], start) + 1
        line = self.text[start : self.text.index(b"\n", start)]
        raise bad_line(self.paths[file], number, line, fault, bad, "line", code)

    def expect(self, count: int, layout: str) -> None:
        """Every row has this many numbers, and nothing after them."""
        self.refuse((self.counts != count) | (self.ending >= 0), f"a line must be `{layout}`")


def bad_line(path: str, number: int, line: bytes, fault: str, bad: Flags, noun: str, code: str) -> InputError:
    return InputError(
        f"{path}, line {number}: {quoted(line.decode(errors='replace').strip())}: {fault}. "
        f"This affects {counted(int(bad.sum()), noun)} of {len(bad):,}.",
        code,
    )


class Words:
    """The distinct texts of a column, in order of first appearance."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._vocabulary = Vocabulary()

    def add(self, text: bytes, spans: Floats) -> Indices:
        """Each span's position in `texts`; -1 for a NaN span."""
        codes = np.empty(len(spans), np.int32)
        self._vocabulary.encode(np.frombuffer(text, np.uint8), spans, codes)
        # Each new text has the next code.
        highest = np.maximum.accumulate(np.append(np.int32(len(self.texts) - 1), codes))
        firsts = spans[np.flatnonzero(highest[1:] != highest[:-1])].astype(np.int64)
        self.texts += [text[start:stop].decode() for start, stop in firsts.tolist()]
        return codes


def read_rows(paths: Sequence[str]) -> TextRows:
    advance = stage("Reading text files", len(paths))
    contents = []
    for path in paths:
        contents.append(read_bytes(path))
        advance(1)
    return parse_rows(paths, contents)


def parse_rows(paths: Sequence[str], contents: list[bytes]) -> TextRows:
    """Rows from the files' bytes. The list is emptied, to halve the memory held."""
    for index, path in enumerate(paths):
        contents[index] = plain_lines(contents[index], path)
    file_starts = np.cumsum([0, *(len(data) + 1 for data in contents)], dtype=np.int64)
    text = _with_spaces(b"\n".join([*contents, PADDING]))
    contents.clear()

    numbers = np.empty(len(text) // 2)
    scanner = RowScanner(np.frombuffer(text, np.uint8), numbers)
    rows = scanner.count_rows()
    label_spans, ending_spans, offsets = (
        np.empty((rows, 2)),
        np.empty((rows, 2)),
        np.empty(rows + 1, np.int64),
    )
    scanner.scan(label_spans, ending_spans, offsets)

    start = label_spans[:, 0].astype(np.int64)
    file = np.repeat(np.arange(len(paths), dtype=np.int32), np.diff(np.searchsorted(start, file_starts)))
    words, endings = Words(), Words()
    label, ending = words.add(text, label_spans), endings.add(text, ending_spans)
    place_of: dict[Key, int] = {}
    places = [
        place_of.setdefault(text_key(" ".join(word.split()).strip('"')), len(place_of))
        for word in words.texts
    ]
    found = TextRows(
        paths=paths,
        text=text,
        file_starts=file_starts,
        start=start,
        file=file,
        labels=list(place_of),
        label=label if len(place_of) == len(places) else np.array(places, np.int32)[label],
        endings=endings.texts,
        ending=ending,
        numbers=numbers[: offsets[-1]],
        offsets=offsets,
        counts=np.diff(offsets),
    )
    if not (finite := np.isfinite(found.numbers)).all():
        bad = np.zeros(rows, bool)
        bad[np.searchsorted(offsets, np.flatnonzero(~finite), "right") - 1] = True
        found.refuse(bad, "a number is NaN or infinite. Correct or remove the line", "not-finite")
    return found


def plain_lines(data: bytes, path: str) -> bytes:
    """Valid UTF-8 with Unix line ends, and without byte-order marks or no-break spaces."""
    if not data.isascii():
        data = (
            decoded(data, path).replace("\N{BYTE ORDER MARK}", "").replace("\N{NO-BREAK SPACE}", " ").encode()
        )
    return data.replace(b"\r", b"" if b"\n" in data else b"\n")


def _with_spaces(text: bytes) -> bytes:
    """Fields may be separated by commas or semicolons, if the first line is."""
    first_line = text[:FIRST_LINE_LENGTH].lstrip().partition(b"\n")[0]
    if first_line.count(b";") >= FEWEST_FIELDS - 1:
        return text.replace(b";", b" ")
    if (
        first_line.count(b",") >= FEWEST_FIELDS - 1
        and len(first_line.replace(b", ", b",").split()) < FEWEST_FIELDS
    ):
        return text.replace(b",", b" ")
    return text
