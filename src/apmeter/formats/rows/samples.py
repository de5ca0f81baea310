"""What the first lines of a file show: their separator, and the kinds of their fields."""

import re
from collections.abc import Iterable
from functools import lru_cache
from math import isfinite

import numpy as np

from apmeter.formats.locate.strays import HEAD_SIZE
from apmeter.join.file_names import PICTURE_EXTENSIONS
from apmeter.parsing.text.fields import Passage, Separators, split_fields
from apmeter.parsing.text.text_kernel import PADDING

DELIMITERS = (b";", b"\t", b",", b"|")
AROUND_A_BOX = Separators(blanks=b',;[]()"')
"""For `a.jpg cat [1, 2, 3, 4]`, and other boxes that are set apart in another way than the fields are."""
BOX_NUMBERS = 4
LINES_SAMPLED = 40
EXTENSION = rf"\.(?i:{'|'.join(sorted(PICTURE_EXTENSIONS))})"


def opening(passages: Iterable[Passage]) -> list[Passage]:
    """Enough whole lines to judge the rest by."""
    sample, room = [], HEAD_SIZE
    for passage in passages:
        stop = passage.text.find(b"\n", room)
        sample.append(passage if stop < 0 else passage._replace(text=passage.text[:stop]))
        if (room := room - len(sample[-1].text)) <= 0:
            break
    return sample


def find_separators(text: bytes) -> Separators:
    """Those that leave most lines with a box's numbers."""

    def lines_with_boxes(separators: Separators) -> int:
        fields = split_fields(text + PADDING, separators)
        line = np.repeat(np.arange(len(fields.counts)), fields.counts)
        return int((np.bincount(line[np.isfinite(fields.values[:-1])]) >= BOX_NUMBERS).sum())

    delimited = [Separators(mark) for mark in DELIMITERS if mark in text]
    best = max([*delimited, Separators()], key=lines_with_boxes)
    # It would cut numbers at their decimal commas, so it must do far better.
    return AROUND_A_BOX if lines_with_boxes(AROUND_A_BOX) > 2 * lines_with_boxes(best) else best


def with_tabs(passage: Passage) -> Passage:
    """In place of its own separators, unless quotes may hide some."""
    if b'"' in passage.text:
        return passage
    delimiter = find_separators(opening([passage])[0].text).delimiter or None
    lines = (b"\t".join(line.split(delimiter)) for line in passage.text.split(b"\n"))
    return passage._replace(text=b"\n".join(lines))


@lru_cache(1)
def first_rows(head: bytes) -> list[list[str]]:
    """The fields of the first lines. Each number is spelled plainly, and no word has a comma."""
    lines = head.splitlines()
    lines = lines[:-1] if len(lines) > 1 and len(head) > HEAD_SIZE // 4 else lines  # It may be cut short.
    text = b"\n".join([line for line in lines if line.strip()[:1] not in b"#"][:LINES_SAMPLED])
    fields = split_fields(text + PADDING, find_separators(text))
    cells = (
        f"{value:.6f}".rstrip("0").rstrip(".")
        if isfinite(value)
        else text[start:stop].decode(errors="replace").replace(",", " ")
        for value, (start, stop) in zip(fields.values.tolist(), fields.spans.tolist(), strict=True)
    )
    return [[next(cells) for _ in range(count)] for count in fields.counts.tolist() if count]


def rows_with_boxes(head: bytes) -> list[list[str]]:
    """Not titles, nor images that hold nothing."""
    return [row for row in first_rows(head) if len(row) >= BOX_NUMBERS]


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", cell))


def has_a_header(head: bytes) -> bool:
    """A row of words, as long as the row with a box below it."""
    if len(rows := rows_with_boxes(head)) < 2:
        return False
    header, row = rows[:2]
    has_box = sum(map(is_number, row)) >= BOX_NUMBERS
    return has_box and len(header) == len(row) and not any(map(is_number, header))


def has_no_header(head: bytes) -> bool:
    rows = rows_with_boxes(head)
    return bool(rows) and sum(map(is_number, rows[0])) >= BOX_NUMBERS
