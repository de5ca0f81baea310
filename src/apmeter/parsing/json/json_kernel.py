"""Parses JSON records straight into columns, and checks the syntax of everything that it skips.

Each function takes the position of what it reads and returns the position after it, or FAILED.
"""

import json

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    BytePointer,
    F64Pointer,
    I64Pointer,
    Lead,
    LeadPointer,
    MutF64s,
    MutI64s,
    MutU8s,
    U8s,
    U64Pointer,
    f64,
    i64,
    trailing_zeros,
    u8,
    u64,
)
from cython.cimports.apmeter.parsing.decimal_kernel import read_decimal, read_decimals
from cython.cimports.libc.math import INFINITY, NAN
from cython.cimports.libc.string import memchr, memcmp, memcpy

from apmeter.base.arrays import Bytes, Counts, Floats
from apmeter.data.masks.column import MaskKind
from apmeter.parsing.json.fields import DEEPEST_NESTING, MASK_CELLS, PADDING, Ending, Field, FieldKind

FAILED = cython.declare(cython.const[i64], -1)
UNWANTED = cython.declare(cython.const[i64], -1)
DEEPEST = cython.declare(i64, DEEPEST_NESTING)
REMEMBERED_KEYS = cython.declare(cython.const[i64], 64)
LEAD_WORDS = cython.declare(cython.const[i64], 3)

NUMBER = cython.declare(i64, FieldKind.NUMBER)
FLAG = cython.declare(i64, FieldKind.FLAG)
NUMBER_IF_ANY = cython.declare(i64, FieldKind.NUMBER_IF_ANY)
KEY = cython.declare(i64, FieldKind.KEY)
ANY = cython.declare(i64, FieldKind.ANY)
VECTOR = cython.declare(i64, FieldKind.VECTOR)
POINTS = cython.declare(i64, FieldKind.POINTS)
MASK = cython.declare(i64, FieldKind.MASK)

POLYGONS = cython.declare(i64, MaskKind.POLYGONS)
RUNS = cython.declare(i64, MaskKind.RUNS)
TEXT = cython.declare(i64, MaskKind.TEXT)

END_OF_TEXT = cython.declare(i64, Ending.END_OF_TEXT)
END_OF_LIST = cython.declare(i64, Ending.END_OF_LIST)
FULL = cython.declare(i64, Ending.FULL)
SYNTAX = cython.declare(i64, Ending.SYNTAX)
TOO_DEEP = cython.declare(i64, Ending.TOO_DEEP)
NOT_A_RECORD = cython.declare(i64, Ending.NOT_A_RECORD)
WRONG_TYPE = cython.declare(i64, Ending.WRONG_TYPE)
MISSING = cython.declare(i64, Ending.MISSING)

# Padded to a whole word, which is how they are compared.
TRUE = cython.declare(BytePointer, b"true....")
FALSE = cython.declare(BytePointer, b"false...")
NULL_WORD = cython.declare(BytePointer, b"null....")
NOT_A_NUMBER = cython.declare(BytePointer, b"NaN.....")
INFINITE = cython.declare(BytePointer, b"Infinity")
COUNTS_KEY = cython.declare(BytePointer, b'"counts"')
SIZE_KEY = cython.declare(BytePointer, b'"size"..')
ESCAPE_LETTERS = cython.declare(BytePointer, b'\\"/bfnrt')
ESCAPE_MEANINGS = cython.declare(BytePointer, b'\\"/\b\f\n\r\t')

# Polygons are most of a truth file, and a box run only has to check them. This automaton accepts
# "1.5, -20, 3" at about one byte a cycle: a byte's row holds, at each state's offset, the next state.
_STATES = ("rejected", "ready", "minus", "zero", "whole", "point", "fraction", "after")
_SPACE, _DIGITS = " \t\r\n", "0123456789"
_NUMBER_ENDS = {",": "ready", _SPACE: "after"}
_MOVES = {
    "ready": {_SPACE: "ready", "-": "minus", "0": "zero", _DIGITS[1:]: "whole"},
    "minus": {"0": "zero", _DIGITS[1:]: "whole"},
    "zero": {".": "point", **_NUMBER_ENDS},
    "whole": {_DIGITS: "whole", ".": "point", **_NUMBER_ENDS},
    "point": {_DIGITS: "fraction"},
    "fraction": {_DIGITS: "fraction", **_NUMBER_ENDS},
    "after": _NUMBER_ENDS,
}


def _automaton_rows() -> bytes:
    rows = [0] * 256
    for state, moves in _MOVES.items():
        for characters, next_state in moves.items():
            for character in characters:
                rows[ord(character)] |= 6 * _STATES.index(next_state) << 6 * _STATES.index(state)
    return np.array(rows, np.uint64).tobytes()


_ROWS = cython.declare(bytes, _automaton_rows())
MOVES = cython.declare(U64Pointer, cython.cast(U64Pointer, cython.cast(BytePointer, _ROWS)))
READY = cython.declare(u64, 6 * _STATES.index("ready"))


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def word_at(text: BytePointer) -> u64:
    word: u64 = 0
    memcpy(cython.address(word), text, 8)
    return word


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def is_space(byte: u8) -> cython.bint:
    return byte <= ord(" ") and (
        byte == ord(" ") or byte == ord("\n") or byte == ord("\r") or byte == ord("\t")
    )


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def skip_space(text: BytePointer, at: i64) -> i64:
    four_spaces: u64 = 0x2020_2020
    while is_space(text[at]):
        at += 1
        while text[at] == ord(" ") and word_at(text + at) << 32 == four_spaces << 32:
            at += 4
    return at


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def skip_plain_characters(text: BytePointer, at: i64) -> i64:
    """Find the next quote, backslash or control character, eight bytes at a time."""
    each_byte: u64 = 0x0101_0101_0101_0101
    while True:
        word: u64 = word_at(text + at)
        # A subtraction sets a byte's top bit where it was below the subtrahend.
        borrows: u64 = (
            (word - each_byte * ord(" "))
            | ((word ^ each_byte * ord('"')) - each_byte)
            | ((word ^ each_byte * ord("\\")) - each_byte)
        )
        found: u64 = borrows & ~word & (each_byte << 7)
        if found:
            return at + (trailing_zeros(found) >> 3)
        at += 8


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def leading_digits(text: BytePointer) -> i64:
    """How many of the first seven bytes are digits, before one that isn't."""
    each_byte: u64 = 0x0101_0101_0101_0101
    values: u64 = word_at(text) ^ each_byte * ord("0")
    others: u64 = ((values + each_byte * (0x80 - 10)) | values) & each_byte << 7
    return trailing_zeros(others | each_byte << 63) >> 3


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def starts_with(text: BytePointer, prefix: BytePointer, length: i64) -> cython.bint:
    """Stops at the first word that differs, so never reads far past the padding."""
    offset: i64 = 0
    while length - offset > 8:
        if word_at(text + offset) != word_at(prefix + offset):
            return False
        offset += 8
    return (word_at(text + offset) ^ word_at(prefix + offset)) << 8 * (8 - length + offset) == 0


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def is_led_by(text: BytePointer, lead: LeadPointer) -> cython.bint:
    index: i64
    for index in range(LEAD_WORDS):
        if word_at(text + 8 * index) & lead.masks[index] != lead.words[index]:
            return False
    held: i64 = 8 * LEAD_WORDS
    return lead.length <= held or starts_with(text + held, lead.text + held, lead.length - held)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def hex_digit(byte: u8) -> i64:
    if ord("0") <= byte <= ord("9"):
        return byte - ord("0")
    if ord("a") <= byte <= ord("f"):
        return byte - ord("a") + 10
    return byte - ord("A") + 10 if ord("A") <= byte <= ord("F") else FAILED


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def escaped_character(text: BytePointer) -> i64:
    """The code that the escape after a backslash stands for, or FAILED."""
    index: i64
    for index in range(8):
        if text[0] == ESCAPE_LETTERS[index]:
            return cython.cast(i64, ESCAPE_MEANINGS[index])
    if text[0] != ord("u"):
        return FAILED
    code: i64 = 0
    for index in range(1, 5):
        if hex_digit(text[index]) == FAILED:
            return FAILED
        code = code * 16 + hex_digit(text[index])
    return code


def last_record_start(text: U8s, end: i64, separator: u8) -> int:
    """Guess where the last record begins: at a brace that follows another and the separator."""
    at: i64
    with cython.nogil:
        for at in range(end - 1, 0, -1):
            if text[at] != ord("{"):
                continue
            before: i64 = at - 1
            separated: cython.bint = False
            while before > 0 and (is_space(text[before]) or text[before] == separator):
                separated |= text[before] == separator
                before -= 1
            if separated and text[before] == ord("}"):
                end = at
                break
    return end


@cython.cclass
class Scanner:
    """Checks and skips JSON values in a buffer, and remembers the first fault."""

    buffer = cython.declare(object, visibility="readonly")
    ending = cython.declare(i64, visibility="readonly")
    fault_position = cython.declare(i64, visibility="readonly")
    text: BytePointer
    end: i64

    def __init__(self, room: i64) -> None:
        self.buffer = np.empty(room + PADDING, np.uint8)
        view: MutU8s = self.buffer
        self.text = cython.address(view[0])

    def seal(self, end: i64) -> None:
        """Say where the text in the buffer ends."""
        if not 0 <= end <= len(self.buffer) - PADDING:
            raise IndexError(end)
        self.buffer[end : end + PADDING] = 0
        self.end = end

    def value_end(self) -> int:
        """Where the value at the start of the buffer ends, or -1."""
        end: i64
        with cython.nogil:
            end = self.skip_value(0, 1)
        return end

    @cython.final
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def fail(self, ending: i64, at: i64) -> i64:
        self.ending, self.fault_position = ending, at
        return FAILED

    @cython.final
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def skip_value(self, at: i64, depth: i64) -> i64:
        first: u8 = self.text[at]
        if first == ord('"'):
            return self.skip_string(at)
        if first != ord("[") and first != ord("{"):
            return self.skip_scalar(at)
        if depth > DEEPEST:
            return self.fail(TOO_DEEP, at)
        closer: u8 = ord("]") if first == ord("[") else ord("}")
        at = skip_space(self.text, at + 1)
        if self.text[at] == closer:
            return at + 1
        if first == ord("[") and ord("-") <= self.text[at] <= ord("9"):
            end: i64 = self.skip_plain_numbers(at)
            if end != FAILED:
                return end
        while True:
            if first == ord("{"):
                at = self.skip_colon(self.skip_string(at))
            if at != FAILED:
                at = self.skip_value(at, depth + 1)
            if at == FAILED:
                return FAILED
            at = skip_space(self.text, at)
            if self.text[at] != ord(","):
                return at + 1 if self.text[at] == closer else self.fail(SYNTAX, at)
            at = skip_space(self.text, at + 1)

    @cython.final
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def skip_plain_numbers(self, at: i64) -> i64:
        """Skip the rest of a list, if it holds only numbers without exponents."""
        byte: BytePointer = self.text + at
        closer: BytePointer = cython.cast(BytePointer, memchr(byte, ord("]"), self.end - at))
        if not closer:
            return FAILED
        state: u64 = READY
        while closer - byte >= 4:
            state = MOVES[byte[0]] >> (state & 63)
            state = MOVES[byte[1]] >> (state & 63)
            state = MOVES[byte[2]] >> (state & 63)
            state = MOVES[byte[3]] >> (state & 63)
            byte += 4
        while byte != closer:
            state = MOVES[byte[0]] >> (state & 63)
            byte += 1
        may_end: cython.bint = MOVES[ord(",")] >> (state & 63) & 63 == READY
        return closer - self.text + 1 if may_end else FAILED

    @cython.final
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def skip_string(self, at: i64) -> i64:
        if self.text[at] != ord('"'):
            return self.fail(SYNTAX, at)
        at += 1
        while True:
            at = skip_plain_characters(self.text, at)
            if self.text[at] == ord('"'):
                return at + 1
            if self.text[at] != ord("\\") or escaped_character(self.text + at + 1) == FAILED:
                return self.fail(SYNTAX, at)
            at += 2

    @cython.final
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def skip_colon(self, at: i64) -> i64:
        if at == FAILED:
            return FAILED
        at = skip_space(self.text, at)
        return skip_space(self.text, at + 1) if self.text[at] == ord(":") else self.fail(SYNTAX, at)

    @cython.final
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def skip_scalar(self, at: i64) -> i64:
        unused: f64 = 0
        end: i64 = read_decimal(self.text, at, cython.address(unused))
        if end != FAILED:
            return end
        if starts_with(self.text + at, TRUE, 4) or starts_with(self.text + at, NULL_WORD, 4):
            return at + 4
        if starts_with(self.text + at, FALSE, 5):
            return at + 5
        end = self.skip_not_finite(at)
        if end != FAILED:
            return end
        while ord("-") <= self.text[at] <= ord("9"):  # blame a number's end, where it may have been cut
            at += 1
        return self.fail(SYNTAX, at)

    @cython.final
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def skip_not_finite(self, at: i64) -> i64:
        """Python's `json` module writes these, though JSON has no such numbers."""
        if starts_with(self.text + at, NOT_A_NUMBER, 3):
            return at + 3
        at += self.text[at] == ord("-")
        return at + 8 if starts_with(self.text + at, INFINITE, 8) else FAILED


def cell_count(field: Field) -> int:
    """How many numbers a field takes in each row. Keys, lists and points take a start and a stop."""
    if field.kind in (FieldKind.KEY, FieldKind.ANY, FieldKind.LIST, FieldKind.POINTS):
        return 2
    return MASK_CELLS if field.kind == FieldKind.MASK else field.width


@cython.final
@cython.cclass
class RecordParser(Scanner):
    """Parses a run of records. Field f of row r goes to `cells(f)[r]`, as NaN if it is absent."""

    count = cython.declare(i64, visibility="readonly")
    consumed = cython.declare(i64, visibility="readonly")
    fields_seen = cython.declare(u64, visibility="readonly")
    fault_field = cython.declare(i64, visibility="readonly")

    field_of_name: dict[str, int]
    names: U8s
    name_offsets: MutI64s
    kinds: MutI64s
    widths: MutI64s
    cell_counts: MutI64s
    cell_starts: MutI64s
    required: u64
    capacity: i64
    all_cells: MutF64s
    arrays: tuple[Floats, Floats, Counts, Bytes]  # the cells and the three below, as NumPy sees them

    # What lists, points and masks point into. Each has room for the most that the buffer could hold.
    numbers: MutF64s
    number_count: i64
    part_ends: MutI64s
    part_count: i64
    characters: MutU8s
    character_count: i64
    # The same counts without a last record that was cut short.
    whole_numbers: i64
    whole_parts: i64
    whole_characters: i64

    # Records repeat their layout, so each value's lead is first compared with that in the last record.
    lead_memory: MutU8s
    leads: LeadPointer

    def __init__(self, room: i64, fields: list[Field]) -> None:
        super().__init__(room)
        self.field_of_name = {field.name: index for index, field in enumerate(fields)}
        names = [field.name.encode() for field in fields]
        self.names = np.frombuffer(b"".join(names) + bytes(PADDING), np.uint8)
        self.name_offsets = np.cumsum([0, *map(len, names)], dtype=np.int64)
        self.kinds = np.array([field.kind for field in fields], np.int64)
        self.widths = np.array([field.width for field in fields], np.int64)
        self.required = sum([field.required << index for index, field in enumerate(fields)])
        self.capacity = room // 40 + 1
        cell_counts = [cell_count(field) for field in fields]
        self.cell_counts = np.array(cell_counts, np.int64)
        self.cell_starts = np.cumsum([0, *cell_counts], dtype=np.int64) * self.capacity
        payload: i64 = room if max([field.kind for field in fields]) > FieldKind.VECTOR else 0
        self.arrays = (
            np.empty(self.cell_starts[len(fields)]),
            np.empty(payload // 2 + 1),
            np.empty(payload // 2 + 1, np.int64),
            np.empty(payload + 1, np.uint8),
        )
        self.all_cells, self.numbers, self.part_ends, self.characters = self.arrays
        self.lead_memory = np.zeros(REMEMBERED_KEYS * cython.sizeof(Lead), np.uint8)
        self.leads = cython.cast(LeadPointer, cython.address(self.lead_memory[0]))

    def cells(self, field: i64) -> Floats:
        start, width = self.cell_starts[field], self.cell_counts[field]
        if not self.fields_seen >> field & 1:
            self.blank(field, 0, self.count)
        return self.arrays[0][start : start + self.count * width].reshape(-1, width)

    def payload(self) -> tuple[Floats, Counts, Bytes]:
        """The numbers, the end of each mask part among them, and the compressed masks' characters."""
        _, numbers, part_ends, characters = self.arrays
        return (
            numbers[: self.whole_numbers],
            part_ends[: self.whole_parts],
            characters[: self.whole_characters],
        )

    def parse(self, has_commas: cython.bint) -> None:
        """Parse from the start of the buffer. The first `consumed` bytes hold `count` whole records."""
        self.count = self.consumed = self.number_count = self.part_count = self.character_count = 0
        self.fields_seen = self.whole_numbers = self.whole_parts = self.whole_characters = 0
        place: i64
        for place in range(REMEMBERED_KEYS):
            (self.leads + place).masks[0], (self.leads + place).words[0] = 0, 1  # which no text matches
        with cython.nogil:
            self.read_records(has_commas)

    def resume(self, at: i64) -> None:
        """After the end of a list, go on with the records of another, the first of which is at `at`."""
        if not self.consumed <= at <= self.end:
            raise IndexError(at)
        self.consumed = at
        with cython.nogil:
            self.read_records(True)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def read_records(self, has_commas: cython.bint) -> i64:
        while True:
            at: i64 = skip_space(self.text, self.consumed)
            self.consumed, self.fault_field = at, UNWANTED
            if at == self.end or self.count == self.capacity:
                return self.fail(END_OF_TEXT if at == self.end else FULL, at)
            at = self.read_record(at) if self.text[at] == ord("{") else self.fail(NOT_A_RECORD, at)
            if at == FAILED:
                return FAILED
            at = skip_space(self.text, at)
            if has_commas and self.text[at] != ord(",") and self.text[at] != ord("]"):
                return self.fail(SYNTAX, at)
            self.count += 1
            self.consumed = at + has_commas
            self.whole_numbers, self.whole_parts = self.number_count, self.part_count
            self.whole_characters = self.character_count
            if has_commas and self.text[at] == ord("]"):
                return self.fail(END_OF_LIST, at)

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def read_record(self, at: i64) -> i64:
        text: BytePointer = self.text
        row: i64 = self.count
        seen: u64 = 0
        one: u64 = 1
        lead: LeadPointer = self.leads
        last_lead: LeadPointer = lead + (REMEMBERED_KEYS - 1)
        while True:
            if is_led_by(text + at, lead):
                at = skip_space(text, at + lead.length)
            else:
                end: i64 = skip_space(text, at + (lead == self.leads))
                if text[end] == ord("}"):
                    return self.close_record(seen, end)
                at = self.read_lead(at, end, lead)
                if at == FAILED:
                    return FAILED
            if lead.field == UNWANTED:
                at = self.skip_value(at, 2)
                if at == FAILED:
                    return FAILED
            else:
                cell: F64Pointer = lead.cells + row * lead.cell_count
                at = self.read_field(lead, at, cell)
                if at == FAILED:
                    self.fault_field = lead.field
                    return FAILED
                seen |= one << lead.field
                if cell[0] != cell[0]:
                    seen ^= one << lead.field
            lead += lead != last_lead

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def close_record(self, seen: u64, at: i64) -> i64:
        if self.required & ~seen:
            self.fault_field = trailing_zeros(self.required & ~seen)
            return self.fail(MISSING, self.consumed)
        # A field's cells are left alone until a record has it.
        changed: u64 = seen ^ self.fields_seen
        while changed:
            field: i64 = trailing_zeros(changed)
            if seen >> field & 1:
                self.blank(field, 0, self.count)
            else:
                self.blank(field, self.count, self.count + 1)
            changed &= changed - 1
        self.fields_seen |= seen
        return at + 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def blank(self, field: i64, first_row: i64, stop_row: i64) -> cython.void:
        index: i64
        for index in range(first_row * self.cell_counts[field], stop_row * self.cell_counts[field]):
            self.all_cells[self.cell_starts[field] + index] = NAN

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def read_lead(self, start: i64, at: i64, lead: LeadPointer) -> i64:
        """Read a comma, a key and a colon, and remember them for the next record."""
        if lead != self.leads:
            if self.text[at] != ord(","):
                return self.fail(SYNTAX, at)
            at = skip_space(self.text, at + 1)
        key_end: i64 = self.skip_string(at)
        value_start: i64 = self.skip_colon(key_end)
        if value_start == FAILED:
            return FAILED
        lead.text, lead.length = self.text + start, value_start - start
        one: u64 = 1
        index: i64
        for index in range(LEAD_WORDS):
            bytes_left: i64 = max(lead.length - 8 * index, 0)
            lead.masks[index] = (one << 8 * bytes_left if bytes_left < 8 else 0) - one
            lead.words[index] = word_at(lead.text + 8 * index) & lead.masks[index]
        lead.field = self.field_named(at, key_end)
        if lead.field != UNWANTED:
            lead.kind, lead.cell_count = self.kinds[lead.field], self.cell_counts[lead.field]
            lead.cells = cython.address(self.all_cells[self.cell_starts[lead.field]])
        return value_start

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def field_named(self, start: i64, stop: i64) -> i64:
        length: i64 = stop - start - 2
        field: i64
        if memchr(self.text + start, ord("\\"), stop - start):
            with cython.gil:
                return self.field_of_name.get(self.decoded(start, stop), UNWANTED)
        for field in range(self.kinds.shape[0]):
            name: BytePointer = cython.address(self.names[self.name_offsets[field]])
            same_length: cython.bint = self.name_offsets[field + 1] - self.name_offsets[field] == length
            if same_length and memcmp(self.text + start + 1, name, length) == 0:
                return field
        return UNWANTED

    def decoded(self, start: i64, stop: i64) -> str:
        return str(json.loads(self.buffer[start:stop].tobytes().decode(errors="replace")))

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def read_field(self, lead: LeadPointer, at: i64, cell: F64Pointer) -> i64:
        """Read a value into its cells. The first is left NaN if the value counts as absent."""
        kind: i64 = lead.kind
        first: u8 = self.text[at]
        cell[0] = NAN
        if first == ord("n"):
            return self.skip_scalar(at)
        if kind == KEY:
            return self.read_key(at, cell)
        if kind == VECTOR:
            return self.read_vector(at, cell, lead.cell_count)
        if kind == FLAG and (first == ord("t") or first == ord("f")):
            cell[0] = first == ord("t")
            return self.skip_scalar(at)
        if kind == NUMBER or kind == FLAG:
            return self.read_number(at, cell)
        if kind == NUMBER_IF_ANY:
            end: i64 = read_decimal(self.text, at, cell)
            return self.skip_value(at, 2) if end == FAILED else end
        if kind == ANY:
            stop: i64 = self.skip_value(at, 2)
            cell[0], cell[1] = at, stop
            return stop
        if kind == MASK:
            return self.read_rle(at, cell) if first == ord("{") else self.read_polygons(at, cell)
        cell[0] = self.number_count
        at = self.read_list(at, self.widths[lead.field] if kind == POINTS else 0)
        cell[1] = self.number_count
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def reject(self, at: i64) -> i64:
        """Say what is wrong with a value that isn't what its field holds."""
        return FAILED if self.skip_value(at, 2) == FAILED else self.fail(WRONG_TYPE, at)

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def read_number(self, at: i64, value: F64Pointer) -> i64:
        end: i64 = read_decimal(self.text, at, value)
        if end != FAILED:
            return end
        if self.text[at] == ord('"'):
            end = read_decimal(self.text, at + 1, value)
            return self.reject(at) if end == FAILED or self.text[end] != ord('"') else end + 1
        end = self.skip_not_finite(at)
        value[0] = NAN if self.text[at] == ord("N") else -INFINITY if self.text[at] == ord("-") else INFINITY
        return self.reject(at) if end == FAILED else end

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def read_key(self, at: i64, cell: F64Pointer) -> i64:
        end: i64
        if self.text[at] == ord('"'):
            end = self.skip_string(at)
        else:
            end = at + leading_digits(self.text + at)
            is_whole: cython.bint = end > at and (self.text[at] != ord("0") or end == at + 1)
            if not is_whole or self.text[end] != ord(","):
                end = read_decimal(self.text, at, cell)
                if end == FAILED:
                    return self.reject(at)
        cell[0], cell[1] = at, end
        return end

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def read_numbers(self, start: i64, values: F64Pointer, most: i64, count: I64Pointer) -> i64:
        """Read a list of up to `most` numbers. `count` starts at 0."""
        text: BytePointer = self.text
        if text[start] != ord("["):
            return self.reject(start)
        at: i64 = skip_space(text, start + 1)
        if text[at] == ord("]"):
            return at + 1
        while count[0] < most:
            end: i64 = read_decimals(text, at, values + count[0], most - count[0], count)
            if end == FAILED:
                end = self.read_number(at, values + count[0])
                if end == FAILED:
                    return FAILED
                count[0] += 1
            at = skip_space(text, end)
            if text[at] != ord(","):
                return at + 1 if text[at] == ord("]") else self.reject(start)
            at = skip_space(text, at + 1)
        return self.reject(start)

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def read_vector(self, start: i64, cell: F64Pointer, width: i64) -> i64:
        count: i64 = 0
        end: i64 = self.read_numbers(start, cell, width, cython.address(count))
        if count and cell[0] != cell[0]:
            cell[0] = INFINITY  # as bad as NaN, and not taken for an absent vector
        return end if end == FAILED or count == width or count == 0 else self.fail(WRONG_TYPE, start)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def read_list(self, start: i64, kept_of_three: i64) -> i64:
        """Append a list to `numbers`: all of it, or the first `kept_of_three` of each triple."""
        values: F64Pointer = cython.address(self.numbers[self.number_count])
        count: i64 = 0
        room: i64 = self.numbers.shape[0] - self.number_count
        end: i64 = self.read_numbers(start, values, room, cython.address(count))
        if end != FAILED and kept_of_three and count % 3:
            return self.fail(WRONG_TYPE, start)
        point: i64
        if kept_of_three == 2:
            for point in range(count // 3):
                values[2 * point], values[2 * point + 1] = values[3 * point], values[3 * point + 1]
            count = count // 3 * 2
        self.number_count += count
        return end

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def read_part(self, at: i64) -> i64:
        at = self.read_list(at, 0)
        if at != FAILED:
            self.part_ends[self.part_count] = self.number_count
            self.part_count += 1
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def read_polygons(self, start: i64, cell: F64Pointer) -> i64:
        """Read a list of polygons, or one bare polygon."""
        if self.text[start] != ord("["):
            return self.reject(start)
        at: i64 = skip_space(self.text, start + 1)
        if self.text[at] == ord("]"):
            return at + 1
        cell[0], cell[1], cell[3], cell[4] = POLYGONS, self.part_count, 0, 0
        is_bare: cython.bint = self.text[at] != ord("[")
        while True:
            at = self.read_part(start if is_bare else at)
            cell[2] = self.part_count
            if at == FAILED or is_bare:
                return at
            at = skip_space(self.text, at)
            if self.text[at] != ord(","):
                return at + 1 if self.text[at] == ord("]") else self.fail(SYNTAX, at)
            at = skip_space(self.text, at + 1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def read_rle(self, start: i64, cell: F64Pointer) -> i64:
        cell[3] = NAN
        at: i64 = skip_space(self.text, start + 1)
        while self.text[at] != ord("}"):
            key: BytePointer = self.text + at
            at = self.skip_colon(self.skip_string(at))
            if at == FAILED:
                return FAILED
            if starts_with(key, COUNTS_KEY, 8):
                at = self.read_counts(at, cell)
            elif starts_with(key, SIZE_KEY, 6):
                at = self.read_vector(at, cell + 3, 2)
            else:
                at = self.skip_value(at, 3)
            if at == FAILED:
                return FAILED
            at = skip_space(self.text, at)
            if self.text[at] != ord("}"):
                if self.text[at] != ord(",") or self.text[skip_space(self.text, at + 1)] != ord('"'):
                    return self.fail(SYNTAX, at)
                at = skip_space(self.text, at + 1)
        largest_side: f64 = 0x7FFF_FFFF
        is_complete: cython.bint = cell[0] == cell[0] and 0 <= cell[3] <= largest_side
        return at + 1 if is_complete and 0 <= cell[4] <= largest_side else self.fail(WRONG_TYPE, start)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def read_counts(self, at: i64, cell: F64Pointer) -> i64:
        if self.text[at] != ord('"'):
            cell[0], cell[1], cell[2] = RUNS, self.part_count, self.part_count + 1
            return self.read_part(at)
        cell[0], cell[1] = TEXT, self.character_count
        at += 1
        while True:
            end: i64 = skip_plain_characters(self.text, at)
            memcpy(cython.address(self.characters[self.character_count]), self.text + at, end - at)
            self.character_count += end - at
            if self.text[end] == ord('"'):
                cell[2] = self.character_count
                return end + 1
            code: i64 = escaped_character(self.text + end + 1) if self.text[end] == ord("\\") else FAILED
            if code == FAILED:
                return self.fail(SYNTAX, end)
            self.characters[self.character_count] = min(code, 0xFF)  # RLE has nothing past ASCII
            self.character_count += 1
            at = end + (6 if self.text[end + 1] == ord("u") else 2)
