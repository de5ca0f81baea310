"""Splits lines of text into numbers and spans of words: label files' lines, CSV cells, bare fields."""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    F64Pointer,
    MutF64Rows,
    MutF64s,
    MutI32Rows,
    MutI32s,
    MutI64s,
    MutU8s,
    U8s,
    f64,
    i64,
    u8,
)
from cython.cimports.apmeter.parsing.decimal_kernel import read_decimal
from cython.cimports.libc.math import NAN

NONE = cython.declare(cython.const[i64], -1)
LONGEST_NUMBER = cython.declare(cython.const[i64], 100)
LOWER_CASE = cython.declare(cython.const[u8], 0x20)

SKIPPED_CELL = cython.declare(cython.const[u8], ord("-"))
NUMBER_CELL = cython.declare(cython.const[u8], ord("n"))

PADDING = b"\n" * 16
"""Follows the text. It stops every scan, and leaves room to read whole words."""


@cython.final
@cython.cclass
class RowScanner:
    """Reads padded text into `numbers`."""

    text: U8s
    numbers: MutF64s
    number_count: i64
    respelled: MutU8s
    decimal_mark: u8
    """The only one that is allowed, or 0 for either."""

    def __init__(self, text: U8s, numbers: MutF64s, decimal_mark: u8 = 0) -> None:
        self.text, self.numbers, self.decimal_mark = text, numbers, decimal_mark
        self.respelled = np.zeros(LONGEST_NUMBER + len(PADDING), np.uint8)

    def count_rows(self) -> int:
        rows: i64 = 0
        with cython.nogil:
            at: i64 = self.next_row(0)
            while at != NONE:
                rows += 1
                at = self.next_row(self.line_end(at))
        return rows

    def scan(self, labels: MutF64Rows, endings: MutF64Rows, offsets: MutI64s) -> None:
        """Store each row's spans of label and ending (NaN for none), and where its numbers end.

        A label runs to the last word that a number follows. Any byte up to a space separates words.
        `numbers` needs a place for every two bytes.
        """
        at: i64 = 0
        row: i64
        with cython.nogil:
            offsets[0] = 0
            for row in range(labels.shape[0]):
                at = self.read_row(self.next_row(at), row, labels, endings)
                offsets[row + 1] = self.number_count

    def scan_cells(self, rows: i64, delimiter: u8, kinds: U8s, spans: MutF64Rows) -> bool:
        """Store the columns end to end: those of kind "n" in `numbers`, and those not of kind "-" in `spans`.

        Gives up, with False, at a row of another length, a quote or newline in a cell, or a bad number.
        """
        at: i64 = 0
        row: i64 = 0
        with cython.nogil:
            while row < rows and at != NONE:
                at = self.read_cells(at, row, rows, delimiter, kinds, spans)
                row += 1
        return at != NONE

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def read_cells(self, at: i64, row: i64, rows: i64, delimiter: u8, kinds: U8s, spans: MutF64Rows) -> i64:
        number_place: i64 = row
        span_place: i64 = row
        column: i64
        for column in range(kinds.shape[0]):
            while self.text[at] == ord(" "):
                at += 1
            is_quoted: cython.bint = self.text[at] == ord('"')
            closer: u8 = ord('"') if is_quoted else delimiter
            start: i64 = at + is_quoted
            stop: i64 = start
            while self.text[stop] != closer and self.text[stop] != ord("\n"):
                stop += 1
            at = stop + is_quoted
            is_last: cython.bint = column == kinds.shape[0] - 1
            if (is_quoted and self.text[stop] != closer) or self.text[at] != (
                ord("\n") if is_last else delimiter
            ):
                return NONE
            at += 1
            if kinds[column] == NUMBER_CELL:
                self.numbers[number_place] = NAN
                if start < stop and not self.read_number(
                    start, stop, cython.address(self.numbers[number_place])
                ):
                    return NONE
                number_place += rows
            elif kinds[column] != SKIPPED_CELL:
                spans[span_place, 0], spans[span_place, 1] = start, stop
                span_place += rows
        return at

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def read_number(self, start: i64, stop: i64, value: F64Pointer) -> cython.bint:
        if self.decimal_mark != ord(",") and read_decimal(cython.address(self.text[0]), start, value) == stop:
            return True
        return self.read_other_spelling(start, stop, value)

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def next_row(self, at: i64) -> i64:
        """Skip blank lines and comments."""
        while at < self.text.shape[0]:
            if self.text[at] == ord("#"):
                at = self.line_end(at)
            elif self.text[at] > ord(" "):
                return at
            at += 1
        return NONE

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def line_end(self, at: i64) -> i64:
        while self.text[at] != ord("\n"):
            at += 1
        return at

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def word_end(self, at: i64) -> i64:
        while self.text[at] > ord(" "):
            at += 1
        return at

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def read_row(self, start: i64, row: i64, labels: MutF64Rows, endings: MutF64Rows) -> i64:
        first_number: i64 = self.number_count
        at: i64 = self.word_end(start)
        labels[row, 0], labels[row, 1] = start, at
        endings[row, 0] = endings[row, 1] = NAN
        after_words: cython.bint = False
        value: f64 = 0
        while self.text[at] != ord("\n"):
            if self.text[at] <= ord(" "):
                at += 1
                continue
            stop: i64 = read_decimal(cython.address(self.text[0]), at, cython.address(value))
            if stop == NONE or self.text[stop] > ord(" "):
                stop = self.word_end(at)
                if not self.read_other_spelling(at, stop, cython.address(value)):
                    endings[row, 0], endings[row, 1] = endings[row, 0] if after_words else at, stop
                    after_words, at = True, stop
                    continue
            if after_words:
                # The words were part of the label, and so were any numbers before them.
                labels[row, 1] = endings[row, 1]
                endings[row, 0] = endings[row, 1] = NAN
                self.number_count, after_words = first_number, False
            self.numbers[self.number_count] = value
            self.number_count += 1
            at = stop
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def read_other_spelling(self, at: i64, stop: i64, value: F64Pointer) -> cython.bint:
        """Read +1, .5, 5., 007 and 0,5 by writing them as JSON would. nan and inf both give NaN."""
        negative: cython.bint = self.text[at] == ord("-")
        at += negative or self.text[at] == ord("+")
        if self.is_not_finite(at, stop):
            value[0] = NAN
            return True
        is_mark: cython.bint = self.text[at] == ord(".") or self.text[at] == ord(",")
        if not is_mark < stop - at <= LONGEST_NUMBER or not self.is_digit(at + is_mark):
            return False
        while self.text[at] == ord("0") and self.is_digit(at + 1):
            at += 1
        whole_stop: i64 = at
        while self.is_digit(whole_stop):
            whole_stop += 1
        self.respelled[0] = ord("0")
        length: i64 = is_mark
        marks: i64 = 0
        while at < stop:
            is_mark = self.text[at] == ord(".") or self.text[at] == ord(",")
            marks += is_mark
            if is_mark and self.decimal_mark and self.text[at] != self.decimal_mark:
                return False
            self.respelled[length] = ord(".") if is_mark else self.text[at]
            at += 1
            length += not is_mark or self.is_digit(at) or at - 1 != whole_stop
        self.respelled[length] = 0
        if marks > 1 or read_decimal(cython.address(self.respelled[0]), 0, value) != length:
            return False
        value[0] = -value[0] if negative else value[0]
        return True

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def is_digit(self, at: i64) -> cython.bint:
        return ord("0") <= self.text[at] <= ord("9")

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_not_finite(self, at: i64, stop: i64) -> cython.bint:
        """nan and inf count as numbers, so that they are reported, and not taken for part of a name."""
        first: u8 = self.text[at] | LOWER_CASE
        if (first != ord("n") and first != ord("i")) or (stop - at != 3 and stop - at != 8):
            return False
        with cython.gil:
            return bytes(self.text[at:stop]).lower() in (b"nan", b"inf", b"infinity")


@cython.final
@cython.cclass
class FieldScanner:
    """Splits padded text into fields. The tables have a flag for each byte. A newline is never blank."""

    text: U8s
    ends_field: U8s
    is_blank: U8s
    spellings: RowScanner

    def __init__(self, text: U8s, ends_field: U8s, is_blank: U8s) -> None:
        self.text, self.ends_field, self.is_blank = text, ends_field, is_blank
        self.spellings = RowScanner(text, np.empty(0))

    def scan(self, values: MutF64s, spans: MutI32Rows, counts: MutI32s) -> None:
        """Store each field's number (NaN for a word) and span, and each line's count of fields.

        Empty fields at the end of a line don't count. `values` and `spans` need a place for every byte.
        """
        at: i64 = 0
        field: i64 = 0
        line: i64
        with cython.nogil:
            for line in range(counts.shape[0]):
                first: i64 = field
                filled: i64 = field
                while True:
                    while self.is_blank[self.text[at]]:
                        at += 1
                    if self.text[at] == ord("\n"):
                        break
                    at = self.read_field(at, field, values, spans)
                    field += 1
                    if spans[field - 1, 0] < spans[field - 1, 1]:
                        filled = field
                    at += self.text[at] != ord("\n")
                counts[line], field = filled - first, filled
                at += 1

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def read_field(self, start: i64, field: i64, values: MutF64s, spans: MutI32Rows) -> i64:
        value: F64Pointer = cython.address(values[field])
        at: i64 = (
            read_decimal(cython.address(self.text[0]), start, value) if self.may_be_number(start) else NONE
        )
        stop: i64 = at
        if at == NONE or not self.ends_field[self.text[at]]:
            is_quoted: cython.bint = self.text[start] == ord('"')
            at = start + is_quoted
            is_open: cython.bint = is_quoted
            while self.text[at] != ord("\n") and (is_open or not self.ends_field[self.text[at]]):
                is_open ^= is_quoted and self.text[at] == ord('"')
                at += 1
            stop = at
            while stop > start and self.is_blank[self.text[stop - 1]]:
                stop -= 1
            if is_quoted and not is_open and self.text[stop - 1] == ord('"'):
                start, stop = start + 1, stop - 1
            if start == stop or not (
                self.may_be_number(start) and self.spellings.read_number(start, stop, value)
            ):
                value[0] = NAN
        spans[field, 0], spans[field, 1] = start, stop
        return at

    @cython.cfunc
    @cython.nogil
    @cython.inline
    @cython.exceptval(check=False)
    def may_be_number(self, at: i64) -> cython.bint:
        """Signs, decimal marks and digits are neighbours in ASCII."""
        return ord("+") <= self.text[at] <= ord("9")
