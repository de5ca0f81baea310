"""Counts and examples, as messages give them."""

from collections.abc import Iterable
from itertools import islice

LONGEST_EXAMPLE = 80


def counted(count: int, noun: str) -> str:
    """ "1 class", "2 classes"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("s", "x")) else "s")


def quoted(value: object) -> str:
    """A user's value, cut short, and with its control characters escaped."""
    try:
        text = repr(value)
    except ValueError:  # Python limits an integer's digits
        return "a number of thousands of digits"
    return text if len(text) <= LONGEST_EXAMPLE else text[:LONGEST_EXAMPLE] + "..."


def examples(values: Iterable[object], most: int = 3) -> str:
    shown = [quoted(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most)) or "none"
