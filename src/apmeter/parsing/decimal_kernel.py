"""Reads a JSON number as `float()` does.

Nearly every number is an integer over a small power of ten: one division, and for 16 digits or more a
correction. The rest take the method of Eisel and Lemire.
See Lemire, "Number Parsing at a Gigabyte per Second" (2021), and Mushtak and Lemire,
"Fast Number Parsing Without Fallback" (2023).
"""

import struct
from itertools import accumulate
from operator import mul

import cython
from cython.cimports.apmeter.kernel_types import (
    BytePointer,
    F64Pointer,
    I64Pointer,
    U64Pointer,
    f64,
    i64,
    trailing_zeros,
    u64,
)
from cython.cimports.libc.string import memcpy

LOWEST_EXPONENT = cython.declare(cython.const[i64], -80)
HIGHEST_EXPONENT = cython.declare(cython.const[i64], 40)
MOST_DIGITS = cython.declare(cython.const[i64], 18)  # fit a signed 64-bit integer
EXACT_POWERS = cython.declare(cython.const[i64], 23)  # a double holds 10**0 to 10**22 exactly
EXPONENT_BIAS = cython.declare(cython.const[i64], 1023)
LOWER_CASE = cython.declare(cython.const[i64], 0x20)
EACH_BYTE = cython.declare(cython.const[u64], 0x0101_0101_0101_0101)
FRACTION_BITS = cython.declare(cython.const[i64], 52)


def _leading_bits_of_power_of_five(exponent: int) -> bytes:
    """The first 128 bits as two words, rounded as the method's proof requires."""
    power: int = pow(5, abs(exponent))
    if exponent >= 0:
        bits = (power << 128) >> power.bit_length()
    else:
        bits = (1 << (power.bit_length() + 127)) // power + (exponent >= -27)
    return struct.pack("=2Q", bits >> 64, bits & 0xFFFF_FFFF_FFFF_FFFF)


_EXPONENTS = range(LOWEST_EXPONENT, HIGHEST_EXPONENT + 1)
_LONG_FIVES = cython.declare(bytes, b"".join([_leading_bits_of_power_of_five(power) for power in _EXPONENTS]))
_FIVES = cython.declare(bytes, struct.pack("=23Q", *accumulate([5] * 22, mul, initial=1)))
_TENS = cython.declare(bytes, struct.pack("=19Q", *accumulate([10] * 18, mul, initial=1)))
_DOUBLES = cython.declare(bytes, struct.pack("=23d", *accumulate([10] * 22, mul, initial=1)))
POWERS_OF_FIVE = cython.declare(U64Pointer, cython.cast(U64Pointer, cython.cast(BytePointer, _LONG_FIVES)))
SMALL_FIVES = cython.declare(U64Pointer, cython.cast(U64Pointer, cython.cast(BytePointer, _FIVES)))
POWERS_OF_TEN = cython.declare(U64Pointer, cython.cast(U64Pointer, cython.cast(BytePointer, _TENS)))
TENS_AS_DOUBLES = cython.declare(F64Pointer, cython.cast(F64Pointer, cython.cast(BytePointer, _DOUBLES)))


def read_decimal(text: BytePointer, at: i64, value: F64Pointer) -> i64:
    """Store the number at `text[at]` and return where it ends, or -1. Reads up to 8 bytes past that."""
    end: i64 = read_plain_decimal(text, at, value)
    return end if end >= 0 else read_any_decimal(text, at, value)


def read_decimals(text: BytePointer, at: i64, values: F64Pointer, most: i64, count: I64Pointer) -> i64:
    """Read up to `most` numbers that have a comma and at most a space between them.

    Adds how many to `count`, and returns where the last ends; -1 if there is none.
    """
    end: i64 = -1
    index: i64 = 0
    while index < most:
        stop: i64 = read_plain_decimal(text, at, values + index)
        if stop < 0:
            stop = read_any_decimal(text, at, values + index)
            if stop < 0:
                break
        end = stop
        index += 1
        if text[end] != ord(","):
            break
        at = end + 1
        if text[at] == ord(" "):
            at += 1
    count[0] += index
    return end


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def read_plain_decimal(text: BytePointer, at: i64, value: F64Pointer) -> i64:
    """Read a number as detectors print it, such as 7, 143.02 or 421.26202392578125; or give -1.

    Whole words are converted at once, so there is no loop whose length a processor must guess.
    """
    word: u64 = digit_values(text + at)
    marks: u64 = not_digits(word)
    if not marks or marks & 0x80 or not (word & 0xFF | marks & 0x8000):  # a 0 must stand alone
        return -1
    point: i64 = first_marked(marks)
    end: i64 = at + point
    if text[end] != ord("."):
        value[0] = cython.cast(i64, first_digits(word, point))
        return end if text[end] | LOWER_CASE != ord("e") else -1
    if not is_digit(text[end + 1]):
        return -1
    word ^= (word ^ word << 8) & (marks ^ (marks - 1))  # the point becomes a leading 0
    marks &= marks - 1

    # Up to 15 digits, with zeros after them, are exact as a double. So their quotient is rounded correctly.
    if marks:
        end = at + first_marked(marks)
        value[0] = cython.cast(i64, eight_digits(word & bytes_before(marks))) / TENS_AS_DOUBLES[7 - point]
    else:
        digits: u64 = eight_digits(word) * 100_000_000
        word = digit_values(text + at + 8)
        marks = not_digits(word)
        if marks:
            end = at + 8 + first_marked(marks)
            digits += eight_digits(word & bytes_before(marks))
            value[0] = cython.cast(i64, digits) / TENS_AS_DOUBLES[15 - point]
        else:
            digits += eight_digits(word)
            word = digit_values(text + at + 16)
            marks = not_digits(word)
            if not marks:
                return -1
            more: i64 = first_marked(marks)
            end = at + 16 + more
            if digits >= POWERS_OF_TEN[MOST_DIGITS - more]:
                return -1
            digits = digits * POWERS_OF_TEN[more] + first_digits(word, more)
            value[0] = cython.cast(i64, digits) / TENS_AS_DOUBLES[15 + more - point]
            if not correct_quotient(digits, 15 + more - point, value):
                return -1
    return end if text[end] == ord(",") or text[end] | LOWER_CASE != ord("e") else -1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def read_any_decimal(text: BytePointer, at: i64, value: F64Pointer) -> i64:
    start: i64 = at
    negative: i64 = text[at] == ord("-")
    at += negative
    digits: u64 = 0
    while is_digit(text[at]):
        digits = digits * 10 + (text[at] - ord("0"))
        at += 1
    digit_count: i64 = at - start - negative
    if digit_count == 0 or (text[start + negative] == ord("0") and digit_count > 1):
        return -1

    exponent: i64 = 0
    if text[at] == ord("."):
        fraction_start: i64 = at + 1
        at = append_digits(text, fraction_start, cython.address(digits))
        if at == fraction_start:
            return -1
        exponent = fraction_start - at
        digit_count -= exponent
    digits_end: i64 = at
    if text[at] | LOWER_CASE == ord("e"):
        at = add_exponent(text, at + 1, cython.address(exponent))
        if at < 0:
            return -1
    if digit_count > MOST_DIGITS:
        digit_count -= leading_zeros(text, start + negative)

    magnitude: f64
    if digit_count <= MOST_DIGITS and -EXACT_POWERS < exponent <= 0:
        magnitude = cython.cast(f64, cython.cast(i64, digits)) / TENS_AS_DOUBLES[-exponent]
        # With up to 15 digits both numbers were exact, so the quotient is rounded correctly.
        is_short: cython.bint = exponent > -10 and digit_count <= 15
        if is_short or correct_quotient(digits, -exponent, cython.address(magnitude)):
            value[0] = -magnitude if negative else magnitude
            return at
    magnitude = nearest_to_any_number(text, start + negative, digits_end, exponent)
    if magnitude < 0:
        with cython.gil:
            magnitude = float(text[start + negative : at])
    value[0] = -magnitude if negative else magnitude
    return at


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def is_digit(byte: i64) -> cython.bint:
    return cython.cast(u64, byte - ord("0")) <= 9


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def digit_values(text: BytePointer) -> u64:
    """Eight bytes, with each digit as its value."""
    word: u64 = 0
    memcpy(cython.address(word), text, 8)
    return word ^ EACH_BYTE * ord("0")


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def not_digits(word: u64) -> u64:
    """The top bit of each byte that is over 9."""
    return ((word + EACH_BYTE * (0x80 - 10)) | word) & (EACH_BYTE << 7)


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def bytes_before(top_bits: u64) -> u64:
    """All the bits of the bytes below the lowest one that is marked."""
    return (top_bits ^ (top_bits - 1)) >> 8


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def first_marked(top_bits: u64) -> i64:
    """The place of the lowest byte that is marked. There must be one."""
    return trailing_zeros(top_bits) >> 3


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def append_digits(text: BytePointer, at: i64, digits: U64Pointer) -> i64:
    """Append a run of digits to `digits`, eight at a time, and return where the run ends."""
    word: u64 = digit_values(text + at)
    while not not_digits(word):
        digits[0] = digits[0] * 100_000_000 + eight_digits(word)
        at += 8
        word = digit_values(text + at)
    count: i64 = first_marked(not_digits(word))
    digits[0] = digits[0] * POWERS_OF_TEN[count] + first_digits(word, count)
    return at + count


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def first_digits(word: u64, count: i64) -> u64:
    """The number in the word's first `count` bytes, which is 0 to 7."""
    return eight_digits(word << 8 << (56 - 8 * count))


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def eight_digits(word: u64) -> u64:
    """The number whose digits are the word's bytes, lowest byte first: pairs, then fours, then all."""
    alternate_bytes: u64 = 0x00FF_00FF_00FF_00FF
    alternate_pairs: u64 = 0x0000_FFFF_0000_FFFF
    fours: u64 = (10_000 << 32) + 1
    word = word * ((10 << 8) + 1) >> 8 & alternate_bytes
    word = word * ((100 << 16) + 1) >> 16 & alternate_pairs
    return word * fours >> 32


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def add_exponent(text: BytePointer, at: i64, exponent: I64Pointer) -> i64:
    negative: cython.bint = text[at] == ord("-")
    at += negative or text[at] == ord("+")
    if not is_digit(text[at]):
        return -1
    written: i64 = 0
    out_of_range: i64 = 1 << 40
    while is_digit(text[at]):
        written = min(written * 10 + (text[at] - ord("0")), out_of_range)
        at += 1
    exponent[0] += -written if negative else written
    return at


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def leading_zeros(text: BytePointer, at: i64) -> i64:
    count: i64 = 0
    if text[at] == ord("0") and text[at + 1] == ord("."):
        count = 1
        while text[at + 1 + count] == ord("0"):
            count += 1
    return count


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def correct_quotient(digits: u64, places: i64, quotient: F64Pointer) -> cython.bint:
    """Round a quotient of `digits` and 10**places that is within 1.5 steps of the truth, if this can.

    Scaled to integers, the quotient's error is small, so arithmetic modulo 2**64 gives it exactly.
    """
    bits: u64 = 0
    memcpy(cython.address(bits), quotient, 8)
    leading_one: u64 = cython.cast(u64, 1) << FRACTION_BITS
    fraction: u64 = bits & (leading_one - 1)
    shift: u64 = EXPONENT_BIAS + FRACTION_BITS - places - (bits >> FRACTION_BITS)
    if shift > 63 or fraction < 2:  # just under a power of two the steps are smaller
        return False
    step: i64 = SMALL_FIVES[places]
    twice_error: i64 = 2 * cython.cast(
        i64, (digits << shift) - (leading_one + fraction) * SMALL_FIVES[places]
    )
    bits += cython.cast(i64, twice_error > step) - cython.cast(
        i64, twice_error < -step
    )  # step is odd: no ties
    memcpy(quotient, cython.address(bits), 8)
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def nearest_to_any_number(text: BytePointer, at: i64, end: i64, exponent: i64) -> f64:
    """The first digits decide, if rounding them up changes nothing. Gives -1 where they don't."""
    digits: u64 = 0
    kept: i64 = 0
    dropped: i64 = 0
    position: i64
    for position in range(at, end):
        if text[position] == ord("."):
            continue
        if kept < MOST_DIGITS:
            digits = digits * 10 + (text[position] - ord("0"))
            kept += digits != 0
        else:
            dropped += 1
    low: f64 = nearest_double(digits, exponent + dropped)
    return low if dropped == 0 or low == nearest_double(digits + 1, exponent + dropped) else -1.0


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def high_word(first: u64, second: u64) -> u64:
    """The upper half of a 128-bit product."""
    lower_half: u64 = 0xFFFF_FFFF
    low: u64 = (first & lower_half) * (second & lower_half)
    middle: u64 = (first >> 32) * (second & lower_half) + (low >> 32)
    other_middle: u64 = (first & lower_half) * (second >> 32) + (middle & lower_half)
    return (first >> 32) * (second >> 32) + (middle >> 32) + (other_middle >> 32)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def nearest_double(digits: u64, exponent: i64) -> f64:
    """digits * 10**exponent, correctly rounded; -1 if the exponent is outside the table."""
    if digits == 0:
        return 0.0
    if not LOWEST_EXPONENT <= exponent <= HIGHEST_EXPONENT:
        return -1.0

    # Shift the leading bit to the top. A double's exponent finds it, or overshoots by one.
    result: f64 = cython.cast(f64, cython.cast(i64, digits))
    bits: u64 = 0
    memcpy(cython.address(bits), cython.address(result), 8)
    shift: i64 = 63 + EXPONENT_BIAS - cython.cast(i64, bits >> FRACTION_BITS)
    shift += 1 - cython.cast(i64, digits << shift >> 63)
    digits <<= shift

    power: U64Pointer = POWERS_OF_FIVE + 2 * (exponent - LOWEST_EXPONENT)
    high: u64 = high_word(digits, power[0])
    low: u64 = digits * power[0]
    spare_bits: u64 = 0x1FF
    if high & spare_bits == spare_bits:  # a carry from further down could change the rounding
        carried: u64 = high_word(digits, power[1])
        low += carried
        high += low < carried

    top_bit: i64 = high >> 63
    doubled: u64 = high >> (top_bit + 9)  # the significand and one rounding bit
    if low <= 1 and -4 <= exponent <= 23 and doubled & 3 == 1 and doubled << (top_bit + 9) == high:
        doubled -= 1  # exactly halfway: round to even
    log2_of_power: i64 = exponent * 217_706 >> 16  # floor(exponent * log2(10))
    biased: i64 = log2_of_power + 63 + top_bit - shift + EXPONENT_BIAS
    # The significand's leading 1 adds itself to the exponent field, as does a carry from rounding.
    bits = (cython.cast(u64, biased - 1) << FRACTION_BITS) + ((doubled + 1) >> 1)
    memcpy(cython.address(result), cython.address(bits), 8)
    return result
