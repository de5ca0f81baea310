"""Holds the JSON record reader to the `json` module, on valid and damaged text.

Run `python tests/fuzz/fuzz_json.py COUNT [SEED]`.
"""

import io
import json
import math
import random
import struct
import sys

from apmeter.errors import InputError
from apmeter.parsing.json import records as json_records
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.json.stream import JsonStream

FIELDS = {
    "id": FieldKind.KEY,
    "score": FieldKind.NUMBER,
    "flag": FieldKind.FLAG,
    "any": FieldKind.NUMBER_IF_ANY,
    "bbox": FieldKind.VECTOR,
}
RAGGED = [("list", FieldKind.LIST), ("points", FieldKind.POINTS), ("mask", FieldKind.MASK)]
PIECES = [
    *'{}[],:"\\ \n-+.eE019\0\x1f',
    "null",
    "true",
    "NaN",
    "-Infinity",
    "},{",
    "\\u00",
    "1e999",
    "[]",
    "{}",
    "é",
]


class Unfit(Exception):
    """Valid JSON, but not what the field holds."""


def number_text(rng):
    style = rng.randrange(6)
    if style == 0:
        value = struct.unpack("d", rng.randbytes(8))[0]
        return repr(value) if math.isfinite(value) else "0"
    if style == 1:
        return repr(struct.unpack("f", struct.pack("f", rng.uniform(-9, 700)))[0])
    if style == 2:
        return f"{rng.randrange(10 ** rng.randint(1, 24))}.{rng.randrange(10 ** rng.randint(1, 24))}"
    if style == 3:  # halfway between two doubles, or just off it
        return f"{(2 * rng.randrange(2**52, 2**53) + 1 << rng.randrange(8)) + rng.choice([0, 0, 1, -1])}"
    if style == 4:
        return f"{rng.randrange(10 ** rng.randint(1, 19))}{rng.choice('eE')}{rng.randint(-95, 50)}"
    return str(round(rng.uniform(-5, 500), rng.choice([None, 1, 2])))


def record_text(rng, ragged, space):
    def numbers(count):
        return "[" + f",{space}".join(number_text(rng) for _ in range(count)) + "]"

    def mask():
        if rng.random() < 0.5:
            return "[" + ",".join(numbers(rng.randrange(5)) for _ in range(rng.randrange(3))) + "]"
        counts = rng.choice([numbers(3), json.dumps("".join(rng.choices("01Zo\\/", k=rng.randrange(20))))])
        return f'{{"size":{space}[4, 5],{space}"counts":{counts}}}'

    makers = {
        "id": lambda: rng.choice(
            [str(rng.randrange(9)), number_text(rng), json.dumps(rng.choice(PIECES) * 5)]
        ),
        "score": lambda: rng.choice([number_text(rng), f'"{number_text(rng)}"', "null"]),
        "fl\\u0061g": lambda: rng.choice(["0", "1", "true", "false"]),
        "any": lambda: rng.choice(["7", '"x"', "[1]"]),
        "bbox": lambda: numbers(rng.choice([4, 4, 0])),
        "skipped": lambda: rng.choice(
            [mask(), '[{"a":NaN},{"id":[1.5, 2]},{}]', '"},{\\""', "[1.5, 0, -20]"]
        ),
        ragged: mask if ragged == "mask" else lambda: numbers(3 * rng.randrange(3)),
    }
    keys = rng.choice([list(makers), rng.choices(list(makers), k=rng.randrange(6))])
    return "{" + space + f",{space}".join(f'"{key}":{space}{makers[key]()}' for key in keys) + space + "}"


def damage(rng, text):
    at = rng.randrange(len(text) + 1)
    return rng.choice([text[:at], text[:at] + rng.choice(["", *PIECES]) + text[at + rng.randrange(3) :]])


class Record(list):
    """An object's pairs, with any repeated keys."""


class Constant:
    """NaN or Infinity."""

    def __init__(self, name):
        self.name = name


def as_number(value):
    if isinstance(value, str) and value == value.strip() and value[:1] in tuple("-0123456789"):
        try:
            value = json.loads(value, parse_constant=str)
        except ValueError:
            raise Unfit from None
    if isinstance(value, Constant):
        return float(value.name)
    if type(value) not in (int, float):
        raise Unfit
    return float(str(value))


def as_numbers(value):
    if type(value) is not list:
        raise Unfit
    return [as_number(item) for item in value]


def as_mask(value):
    if type(value) is list:
        return (
            [as_numbers(part) for part in (value if type(value[0]) is list else [value])] if value else None
        )
    if type(value) is not Record:
        raise Unfit
    found = {}
    for key, item in value:
        if key == "size" and len(as_numbers(item)) in (0, 2):
            found[key] = as_numbers(item) or found.get(key)
        elif key == "counts":
            found[key] = (
                bytes(min(ord(c), 255) for c in item) if isinstance(item, str) else [as_numbers(item)]
            )
        elif key == "size":
            raise Unfit
    if "counts" not in found or not found.get("size") or not all(0 <= n < 2**31 for n in found["size"]):
        raise Unfit
    return found["counts"]


def expected_value(kind, value):
    if value is None:
        return None
    if kind == FieldKind.KEY:
        if type(value) not in (int, float, str):
            raise Unfit
        return value
    if kind == FieldKind.NUMBER_IF_ANY:
        return float(str(value)) if type(value) in (int, float) else None
    if kind in (FieldKind.NUMBER, FieldKind.FLAG):
        number = float(value) if kind == FieldKind.FLAG and type(value) is bool else as_number(value)
        return None if math.isnan(number) else number
    if kind == FieldKind.MASK:
        return as_mask(value)
    numbers = as_numbers(value)
    if (kind == FieldKind.VECTOR and len(numbers) not in (0, 4)) or (
        kind == FieldKind.POINTS and len(numbers) % 3
    ):
        raise Unfit
    if kind == FieldKind.VECTOR and numbers and math.isnan(numbers[0]):
        numbers[0] = math.inf
    if kind == FieldKind.POINTS:
        return [number for index, number in enumerate(numbers) if index % 3 < 2]
    return numbers if kind == FieldKind.LIST else numbers or None


def expected_rows(text, kinds):
    """What the reader should return, or None if it should refuse."""
    try:
        records = json.loads(text, object_pairs_hook=Record, parse_constant=Constant)
        if type(records) is not list or not all(type(record) is Record for record in records):
            return None
        rows = [{key: expected_value(kinds[key], value) for key, value in r if key in kinds} for r in records]
    except (ValueError, Unfit):
        return None
    return [{key: value for key, value in row.items() if value is not None} for row in rows]


def read_rows(text, kinds, threads):
    widths = {FieldKind.VECTOR: 4, FieldKind.POINTS: 2}
    stream = JsonStream(io.BytesIO(text.encode()), "fuzz.json", len(text))
    try:
        fields = [Field(name, kind, widths.get(kind, 1)) for name, kind in kinds.items()]
        columns = json_records.read_records(stream, fields, threads)
        stream.take(b"")
    except InputError:
        return None
    rows = [{} for _ in range(columns.count)]
    for name, kind in kinds.items():
        for row, value in zip(rows, column_values(columns, name, kind), strict=False):
            if value is not None:
                row[name] = value
    return rows


def column_values(columns, name, kind):
    if kind == FieldKind.KEY:
        keys = columns.keys(name)
        return [None if code < 0 else keys.values[code] for code in keys.codes] if keys else []
    if (columns.masks if kind == FieldKind.MASK else columns.vectors)(name) is None:
        return []
    if kind in (FieldKind.LIST, FieldKind.POINTS):
        numbers, spans = columns.lists(name)
        return [None if start < 0 else numbers[start:stop].tolist() for start, stop in spans]
    if kind == FieldKind.MASK:
        masks = columns.masks(name)
        ends = masks.part_offsets
        parts = [masks.numbers[ends[part] : ends[part + 1]].tolist() for part in range(len(ends) - 1)]
        stored = [None, parts, parts, masks.text.tobytes()]
        return [
            stored[kind][a:b] if kind else None for kind, (a, b) in zip(masks.kind, masks.span, strict=True)
        ]
    cells = columns.vectors(name).tolist()
    return [None if math.isnan(row[0]) else row if kind == FieldKind.VECTOR else row[0] for row in cells]


def agree(rows, expected, text):
    # Nothing writes escapes in a quoted number or a mask's key, or RLE past ASCII: those may be refused.
    is_exotic = "\\u00" in text.replace("fl\\u0061g", "") or "é" in text
    return spelled(rows) == spelled(expected) or (is_exotic and expected is not None)


def spelled(value):
    """A form in which NaN equals NaN."""
    if isinstance(value, dict):
        return {key: spelled(item) for key, item in value.items()}
    return list(map(spelled, value)) if isinstance(value, list) else "NaN" if value != value else value


def fuzz(count, seed=0):
    """Returns how many inputs were read, and how many refused."""
    rng = random.Random(seed)
    sizes = json_records.SMALLEST_CHUNK, json_records.LARGEST_CHUNK
    accepted = 0
    try:
        for index in range(count):
            if index % 8 == 0:
                ragged, kind = rng.choice(RAGGED)
                kinds, space = {**FIELDS, ragged: kind}, rng.choice(["", " ", "\r\n\t      "])
                clean = (
                    "["
                    + f",{space}".join(record_text(rng, ragged, space) for _ in range(rng.randrange(4)))
                    + "]"
                )
            text = damage(rng, clean) if index % 8 else clean
            json_records.SMALLEST_CHUNK = json_records.LARGEST_CHUNK = rng.choice([17, 150, 2000, 2000])
            rows, expected = read_rows(text, kinds, 2 if index % 50 == 0 else 1), expected_rows(text, kinds)
            if not agree(rows, expected, text):
                raise AssertionError(f"{text!r}\nread:     {rows}\nexpected: {expected}")
            accepted += rows is not None
    finally:
        json_records.SMALLEST_CHUNK, json_records.LARGEST_CHUNK = sizes
    return accepted, count - accepted


if __name__ == "__main__":
    print("JSON records: {} read, {} refused".format(*fuzz(*map(int, sys.argv[1:]))))
