"""Lines whose fields have roles in a known order, read into columns on several threads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Counts, Flags, Floats, Indices
from apmeter.base.parallel import pipeline
from apmeter.errors import InputError
from apmeter.parsing.keys import Keys
from apmeter.parsing.text.rows import Words, bad_line
from apmeter.parsing.text.text_kernel import PADDING, FieldScanner

CHUNK_SIZE = 1 << 18
LONGEST_LINE = 1 << 26
NEWLINE = ord("\n")
UNUSED = "-"


class Passage(NamedTuple):
    """Whole lines of a file, and the name that they come under."""

    path: str
    line: int
    text: bytes
    name: str = ""
    is_one_line: bool = False
    """Whether the file has it all on one line."""


class Separators(NamedTuple):
    delimiter: bytes = b""
    """Each one ends a field. Without it, any run of blanks does."""
    blanks: bytes = b""
    """What counts as a blank, besides white space."""


class LineForm(NamedTuple):
    roles: tuple[str, ...]
    words: tuple[str, ...]
    """The roles that are read as text. Between blanks, the first of them may have several words."""
    least: int
    """The fields that a line can't lack."""
    repeats: bool = False
    """Whether a line holds any number of rows."""
    headings: tuple[str, ...] = ()
    """The roles that a delimited line may fill while it leaves all others empty."""


class Fields(NamedTuple):
    """Every field of a text."""

    values: Floats
    spans: Indices
    counts: Indices
    line_ends: Counts


@dataclass(frozen=True, eq=False)
class FieldRows:
    """One row for each group of fields, but for blank lines and # comments."""

    passages: Sequence[Passage]
    passage: Indices
    line: Indices
    """Within the passage, from 0."""
    misfit: Flags
    """The rows with too few or too many fields, or without a finite number where one belongs."""
    is_heading: Flags
    numbers: dict[str, Floats]
    words: dict[str, Keys]

    def __len__(self) -> int:
        return len(self.line)

    def refuse(self, bad: Flags, fault: str, code: str = "bad-row") -> None:
        """Raise an error that shows the first bad row, if there is one."""
        if bad.any():
            passage, line = self.passages[self.passage[bad.argmax()]], int(self.line[bad.argmax()])
            text = passage.text.split(b"\n")[line]
            raise bad_line(
                passage.path, passage.line + line * (not passage.is_one_line), text, fault, bad, "row", code
            )


def split_fields(padded: bytes, separators: Separators) -> Fields:
    is_blank = np.arange(256) <= ord(" ")
    is_blank[list(separators.blanks)] = True
    ends_field = np.zeros(256, bool) if separators.delimiter else is_blank.copy()
    marks = [NEWLINE, *separators.delimiter]
    ends_field[marks], is_blank[marks] = True, False
    text = np.frombuffer(padded, np.uint8)
    line_ends = np.flatnonzero(text[: 1 - len(PADDING)] == NEWLINE)
    values, spans = np.empty(len(text)), np.empty((len(text), 2), np.int32)
    counts = np.empty(len(line_ends), np.int32)
    FieldScanner(text, ends_field.view(np.uint8), is_blank.view(np.uint8)).scan(values, spans, counts)
    total = int(counts.sum())
    values[total], spans[total] = np.nan, 0  # One empty field follows, which stands for any that is absent.
    return Fields(values[: total + 1], spans[: total + 1], counts, line_ends)


def read_fields(
    passages: Iterable[Passage], form: LineForm, separators: Separators, threads: int = 1
) -> FieldRows:
    pieces: list[Passage] = []
    vocabularies = {role: Words() for role in form.words}
    parts: dict[str, list[NDArray[Any]]] = {}

    def scan(chunk: list[Passage]) -> tuple[list[Passage], bytes, dict[str, NDArray[Any]]]:
        text = b"\n".join(piece.text for piece in chunk) + PADDING
        fields = split_fields(text, separators)
        columns = _columns(np.frombuffer(text, np.uint8), fields, form, separators.delimiter)
        starts = np.cumsum([0, *(len(piece.text) + 1 for piece in chunk)])
        first_lines = fields.line_ends.searchsorted(starts).astype(np.int32)
        rows = np.diff(columns["line"].searchsorted(first_lines))
        columns["passage"] = np.repeat(np.arange(len(chunk), dtype=np.int32), rows)
        columns["line"] -= np.repeat(first_lines[:-1], rows)
        return chunk, text, columns

    def keep(scanned: tuple[list[Passage], bytes, dict[str, NDArray[Any]]]) -> None:
        chunk, text, columns = scanned
        columns["passage"] += len(pieces)
        pieces.extend(chunk)
        for name, column in columns.items():
            codes = vocabularies[name].add(text, column) if name in vocabularies else column
            parts.setdefault(name, []).append(codes)

    pipeline(_chunks(passages), scan, keep, threads)
    whole = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    words = {
        role: Keys([text.replace('""', '"') for text in vocabulary.texts], whole.pop(role))
        for role, vocabulary in vocabularies.items()
    }
    passage, line, misfit, is_heading = map(whole.pop, ("passage", "line", "misfit", "is_heading"))
    return FieldRows(pieces, passage, line, misfit, is_heading, whole, words)


def _chunks(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    """Short passages go together, and long ones are cut between lines. There is always a last chunk."""
    chunk, size = [], 0
    for passage in passages:
        start, line, text = 0, passage.line, passage.text
        while True:
            stop = text.find(b"\n", start + CHUNK_SIZE)
            piece = text[start:stop] if stop >= 0 else text[start:]
            if len(piece) > CHUNK_SIZE + LONGEST_LINE:
                raise InputError(
                    f"{passage.path} has a line of over {LONGEST_LINE >> 20} MB. Check its line ends.",
                    "too-large",
                )
            chunk.append(Passage(passage.path, line, piece, passage.name, passage.is_one_line))
            size += len(piece) + 1
            if size >= CHUNK_SIZE:
                yield chunk
                chunk, size = [], 0
            if stop < 0:
                break
            start, line = stop + 1, line if passage.is_one_line else line + piece.count(b"\n") + 1
    yield chunk


def _columns(text: NDArray[np.uint8], fields: Fields, form: LineForm, delimiter: bytes) -> dict[str, Any]:
    """Each role's numbers or spans, and each row's line and flags."""
    values, spans = fields.values, fields.spans
    width, absent = len(form.roles), len(values) - 1
    line, first, count = _rows(text, fields, form)
    misfit = count < form.least
    stretched, surplus = width, np.maximum(count - width, 0)
    if form.words and not delimiter and form.least == width and surplus.any():
        stretched = form.roles.index(form.words[0])
        # A number between a name and the other fields is more likely a field too many.
        for end in [surplus, np.zeros_like(surplus)] if stretched else [surplus]:
            misfit |= (surplus > 0) & ~np.isnan(values[np.minimum(first + stretched + end, absent)])
    else:
        misfit |= surplus > 0

    columns: dict[str, Any] = {}
    fewest = count.min(initial=width)
    is_heading = np.zeros(len(line), bool)
    if delimiter and form.headings:
        is_heading[:] = True
        for row in np.flatnonzero(count == 1):  # A line with another delimiter is one long field.
            is_heading[row] = delimiter[0] in text[spans[first[row], 1] : fields.line_ends[line[row]]]
    for place, role in enumerate(form.roles):
        if role == UNUSED:
            continue
        field = first + place + (surplus if place > stretched else 0)
        field = field if place < fewest else np.where(place < count, field, absent)
        if role in form.words:
            columns[role] = own = spans.take(field, axis=0).astype(np.float64)
            if place == stretched:
                own[:, 1] = spans[np.minimum(field + surplus, absent), 1]
            is_bad = own[:, 0] == own[:, 1]
        else:
            columns[role] = values.take(field)
            is_bad = ~np.isfinite(columns[role])
        misfit |= is_bad & (place < count)
        if role in form.headings:
            is_heading &= ~is_bad
        elif is_heading.any():
            is_heading &= is_bad
            is_heading[is_heading] = np.equal(*spans[field[is_heading]].T)
    return columns | {"line": line, "misfit": misfit & ~is_heading, "is_heading": is_heading}


def _rows(text: NDArray[np.uint8], fields: Fields, form: LineForm) -> tuple[Indices, Counts, Indices]:
    """Each row's line, its first field and its number of fields."""
    width, counts = len(form.roles), fields.counts
    firsts = counts.cumsum(dtype=np.int64) - counts
    if form.repeats:
        groups = -(-counts // width)
        line = np.repeat(np.arange(len(counts), dtype=np.int32), groups)
        before = width * (np.arange(len(line)) - (groups.cumsum() - groups)[line])
        return line, firsts[line] + before, np.minimum(counts[line] - before, width).astype(np.int32)
    is_comment = text[fields.spans[firsts, 0]] == ord("#")
    if form.roles[0] in form.words:
        is_comment &= counts != width  # A name may begin so.
    line = np.flatnonzero((counts > 0) & ~is_comment).astype(np.int32)
    return line, firsts[line], counts[line]
