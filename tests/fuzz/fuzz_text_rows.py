"""Holds the text kernel to `str.split`, `float` and the csv module, on valid and damaged text.

Run `python tests/fuzz/fuzz_text_rows.py COUNT [SEED]`.
"""

import csv
import math
import random
import re
import sys
from collections import Counter

import numpy as np

from apmeter.errors import InputError
from apmeter.parsing.keys import text_key
from apmeter.parsing.text.fields import Separators, split_fields
from apmeter.parsing.text.rows import parse_rows
from apmeter.parsing.text.text_kernel import PADDING, RowScanner

NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.ASCII | re.IGNORECASE)
PIECES = [
    *' \t\n\0#.,-+eE0019"',
    "nan",
    "-Inf",
    "e999",
    "cat",
    "行人",
    "0" * 30,
    "123456789" * 3,
    "difficult",
]
STYLES = ["{!r}", "{:.6f}", "{:g}", "{:.18e}", "{:+.0f}.", "{:09.2f}", "{:.0f}"]
LONGEST_NUMBER = 100


def random_text(rng, gap, width=None):
    def number():
        text = rng.choice(STYLES).format(rng.uniform(-1, 9) * 10 ** rng.choice([0, 0, 2, -3, -30, 25]))
        return text.removeprefix("0") or "0" if rng.random() < 0.1 else text

    def line():
        label = rng.choice(["cat", "hot dog", "7", "7.0", "a 1 b", "000012", '"x y"'])
        return gap.join([label, *(number() for _ in range(width or rng.randrange(7)))])

    text = "\n".join(line() for _ in range(rng.randrange(1, 5)))
    for _ in range(rng.choice([0, 1, 1, 4])):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 0, 1, 6]) :]
    return text


def as_number(word):
    return float(word.replace(",", ".")) if NUMBER.fullmatch(word) else None


def plain_rows(text):
    """Each line's label, numbers and ending, the slow way."""
    for line in text.split("\n"):
        words = list(re.finditer(r"[^\0- ]+", line))
        if not words or words[0][0].startswith("#"):
            continue
        numbers = [None, *(as_number(word[0]) for word in words[1:])]
        stop = max((place + 1 for place, value in enumerate(numbers) if value is not None), default=1)
        start = max(place + 1 for place, value in enumerate(numbers[:stop]) if value is None)
        label = " ".join(line[words[0].start() : words[start - 1].end()].split()).strip('"')
        ending = line[words[stop].start() : words[-1].end()] if stop < len(words) else None
        yield text_key(label), numbers[start:stop], ending


def check_lines(rng):
    # The first file is plain, so that no damage makes commas the separator.
    texts = ["a 1", random_text(rng, " "), random_text(rng, "\t")]
    expected = [(file, *row) for file, text in enumerate(texts) for row in plain_rows(text)]
    if any(len(word) > LONGEST_NUMBER for text in texts for word in text.split()):
        return "skipped"
    is_finite = all(math.isfinite(value) for row in expected for value in row[2])
    try:
        rows = parse_rows(["a", "b", "c"], [text.encode() for text in texts])
    except InputError:
        assert not is_finite, texts
        return "lines refused"
    found = [
        (
            rows.file[row],
            rows.labels[rows.label[row]],
            rows.numbers[rows.offsets[row] : rows.offsets[row + 1]].tolist(),
            [*rows.endings, None][rows.ending[row]],
        )
        for row in range(len(rows))
    ]
    assert is_finite and found == expected, texts
    return "lines read"


def check_cells(rng):
    gap, mark = rng.choice([",.", ";.", ";,", "\t."])
    text = random_text(rng, gap, 2).replace(".", mark)
    data, count = text.encode() + PADDING, text.count("\n") + 1
    numbers, spans = np.empty((2, count)), np.empty((count, 2))
    scanner = RowScanner(np.frombuffer(data, np.uint8), numbers.ravel(), ord(mark))
    if not scanner.scan_cells(count, ord(gap), np.frombuffer(b"tnn", np.uint8), spans):
        return "cells given up"
    table = list(csv.reader(text.split("\n"), delimiter=gap, skipinitialspace=True))
    assert [data[start:stop].decode() for start, stop in spans.astype(int)] == [row[0] for row in table], text
    for row, found in zip(table, numbers.T.tolist(), strict=True):
        for cell, value in zip(row[1:], found, strict=True):
            wanted = as_number(cell) if cell else math.nan
            assert value == wanted or not (math.isfinite(value) or math.isfinite(wanted)), text
    return "cells read"


def plain_fields(line, delimiter):
    """Each field's text, the slow way. In a field that begins with a quote, quotes hide the separators."""
    end = re.escape(delimiter) or r"\0- "
    blank = "".join(chr(byte) for byte in range(33) if chr(byte) != delimiter)
    fields = []
    while line := line.lstrip(blank):
        field = re.match(rf'(?=")("[^"]*"?|[^{end}])*|[^{end}]*', line)[0]
        line, field = line[len(field) + 1 :], field.rstrip(blank)
        is_quoted = field[:1] == field[-1:] == '"' and field.count('"') % 2 == 0
        fields.append(field[1:-1] if is_quoted else field)
    while fields[-1:] == [""]:
        fields.pop()
    return fields


def check_fields(rng):
    delimiter = rng.choice(["", ",", ";", "\t"])
    text = random_text(rng, delimiter or " ")
    data = text.encode() + PADDING
    found = split_fields(data, Separators(delimiter.encode()))
    lines = [plain_fields(line, delimiter) for line in text.split("\n")]
    cells = [cell for line in lines for cell in line]
    assert found.counts.tolist() == list(map(len, lines)), text
    assert [data[start:stop].decode() for start, stop in found.spans[:-1]] == cells, text
    for cell, value in zip(cells, found.values, strict=False):
        wanted = as_number(cell)
        is_number = wanted is not None and math.isfinite(wanted)
        assert len(cell) > LONGEST_NUMBER or (value == wanted if is_number else not math.isfinite(value)), (
            text
        )
    return "fields read"


def fuzz(count, seed=0):
    """Runs `count` inputs through each of the kernel's scans, and counts the outcomes."""
    rng = random.Random(seed)
    return Counter(check(rng) for _ in range(count) for check in (check_lines, check_cells, check_fields))


if __name__ == "__main__":
    print(dict(fuzz(*map(int, sys.argv[1:]))))
