"""What a record reader can be asked for, and how it can end."""

from typing import NamedTuple


class FieldKind:
    NUMBER = 0
    """A number, bare or in quotes. NaN counts as absent."""
    FLAG = 1
    """The same, or true or false."""
    NUMBER_IF_ANY = 2
    """A number; any other value counts as absent."""
    KEY = 3
    """A number or a string that repeats, such as an id."""
    VECTOR = 4
    """A list of exactly `width` numbers. An empty list counts as absent."""
    LIST = 5
    """A list of numbers of any length."""
    POINTS = 6
    """A list of x, y, visibility triples, of which the first `width` numbers each are kept."""
    MASK = 7
    """Polygons or RLE."""
    ANY = 9
    """Any value, kept as a key is."""


KEY_KINDS = (FieldKind.KEY, FieldKind.ANY)


class Field(NamedTuple):
    """A key to read from each record. null counts as absent."""

    name: str
    kind: int
    width: int = 1
    required: bool = False


class Ending:
    """Why the parser stopped."""

    END_OF_TEXT = 0
    END_OF_LIST = 1
    FULL = 2
    SYNTAX = 3
    TOO_DEEP = 4
    NOT_A_RECORD = 5
    WRONG_TYPE = 6
    MISSING = 7
    REPEATED_KEY = 8


class ValueKind:
    """What a value of a tree is."""

    NUMBER = 0
    TEXT = 1
    """A string, or a whole number that a float can't hold."""
    FLAG = 2
    NULL = 3
    LIST = 4
    OBJECT = 5


DEEPEST_NESTING = 100
PADDING = 32
"""Zero bytes that follow the text. They stop every scan, so no loop checks for the end."""
MASK_CELLS = 5
"""A mask's kind, start, stop, height and width."""

_EXPECTED = {
    FieldKind.NUMBER: "a number",
    FieldKind.FLAG: "0 or 1",
    FieldKind.NUMBER_IF_ANY: "a number",
    FieldKind.KEY: "a number or a string",
    FieldKind.ANY: "a JSON value",
    FieldKind.VECTOR: "a list of {width} numbers",
    FieldKind.LIST: "a list of numbers",
    FieldKind.POINTS: "a flat list of x, y and visibility for each keypoint",
    FieldKind.MASK: 'a list of polygons, or RLE as {{"size": [height, width], "counts": ...}}',
}


def missing(field: Field) -> str:
    return f'has no "{field.name}". Every record needs one'


def wrong_type(field: Field) -> str:
    return f'has a "{field.name}" that should be {_EXPECTED[field.kind].format(width=field.width)}'
