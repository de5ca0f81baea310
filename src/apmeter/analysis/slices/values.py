"""Sorts images or objects into slices, by an attribute's values or by bins of its numbers."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.spelling import option

Bins: TypeAlias = int | Iterable[float] | None
"""How many bins of about equal count, or the values at which to cut."""

MOST_SLICES = 1000
MOST_UNBINNED, USUAL_BINS = 12, 4
NO_NUMBER = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")


class Span(NamedTuple):
    """A bin. Its low end is inside it."""

    name: str
    low: float
    high: float
    has_high_end: bool = False

    def holds(self, numbers: Floats) -> Flags:
        is_closed = self.has_high_end or self.high == math.inf
        return (numbers >= self.low) & (numbers <= self.high if is_closed else numbers < self.high)


class Attribute(NamedTuple):
    name: str
    values: Sequence[Any] | Floats
    """One an image, or one an object. A list stands for several."""
    meaning: str = ""
    """For one that apmeter measures."""
    usual_bins: Bins | tuple[Span, ...] = None
    of_detections: Floats | None = None
    has_high_ends: bool = False


class Slice(NamedTuple):
    value: Hashable
    """A bin's name; or None for those without a value."""
    members: Indices
    span: Span | None = None

    @property
    def name(self) -> str:
        return name_of(self.value)


def name_of(value: Hashable) -> str:
    return "(no value)" if value is None else str(value)


def slices_of(attribute: Attribute, bins: Bins = None) -> list[Slice]:
    """In order of value, and none empty."""
    if (chosen := attribute.usual_bins if bins is None else bins) is not None:
        slices = _by_bin(attribute, chosen)
    else:
        slices = _by_value(attribute.values)
        if any(number % 1 for number in _many_numbers(slices)):
            slices = _by_bin(attribute, USUAL_BINS)
    if len(slices) > MOST_SLICES:
        raise InputError(
            f"{quoted(attribute.name)} has {len(slices):,} values, and at most {MOST_SLICES:,} slices are "
            f"scored. For numbers, pass {option('bins', USUAL_BINS)}.",
            "too-large",
        )
    return slices


def slices_to_try(attribute: Attribute, fewest: int) -> list[Slice]:
    """Those with enough members. Many whole numbers may be ids or amounts, and are tried as both."""
    if attribute.usual_bins is not None:
        slices = _by_bin(attribute, attribute.usual_bins)
    elif any(isinstance(value, list) and value and _are_numbers(value) for value in attribute.values):
        return []  # A list of numbers is a shape, and no set of tags.
    elif _many_numbers(slices := _by_value(attribute.values)):
        slices += [each for each in _by_bin(attribute, USUAL_BINS) if each.value is not None]
    return [each for each in slices if len(each.members) >= fewest]


def _many_numbers(slices: list[Slice]) -> list[Any]:
    """The values, if they are numbers and too many to read at a glance, and no member has several."""
    values = [each.value for each in slices if each.value is not None]
    if len(values) <= MOST_UNBINNED or not _are_numbers(values):
        return []
    members = np.concatenate([each.members for each in slices])
    return values if len(members) == members.max() + 1 else []


def _are_numbers(values: Iterable[Any]) -> bool:
    return all(isinstance(value, Real) and not isinstance(value, bool) for value in values)


def _by_value(values: Sequence[Any] | Floats) -> list[Slice]:
    members: dict[Hashable, list[int]] = {}
    for row, value in enumerate(values):
        if type(value) in (int, bool) or (type(value) is str and value):  # The usual kinds, quickly.
            members.setdefault(value, []).append(row)
            continue
        listed = value if isinstance(value, list | tuple | np.ndarray) else [value]
        for each in dict.fromkeys(map(_as_value, listed)) or [None]:
            members.setdefault(each, []).append(row)

    def order(value: Any) -> tuple[int, Any]:
        return (2, 0) if value is None else (1, value) if isinstance(value, str) else (0, value)

    return [Slice(value, np.array(members[value], np.int32)) for value in sorted(members, key=order)]


def _as_value(value: Any) -> Hashable:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    return value if isinstance(value, int | float) else str(value) or None


def _by_bin(attribute: Attribute, bins: int | Iterable[Any]) -> list[Slice]:
    numbers = _numbers(attribute)
    given = bins if isinstance(bins, str) or not isinstance(bins, Iterable) else list(bins)
    if isinstance(given, list) and given and isinstance(given[0], Span):
        spans = given
    else:
        spans = _spans(_cuts(given, numbers[np.isfinite(numbers)]), attribute.has_high_ends)
    slices, is_left = [], np.ones(len(numbers), np.bool_)
    for span in spans:
        inside = span.holds(numbers)
        is_left &= ~inside
        slices.append(Slice(span.name, np.flatnonzero(inside).astype(np.int32), span))
    slices.append(Slice(None, np.flatnonzero(is_left).astype(np.int32)))
    return [each for each in slices if len(each.members)]


def _numbers(attribute: Attribute) -> Floats:
    def number(value: Any) -> float:
        if value is None or str(value).lower() in NO_NUMBER:
            return math.nan
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"{quoted(attribute.name)} has the value {quoted(value)}, which is no number, so it can't "
                f"be put into bins. Leave out {option('bins')}.",
                "bad-option",
            ) from None

    values = attribute.values
    return values if isinstance(values, np.ndarray) else np.fromiter(map(number, values), np.float64)


def _cuts(bins: object, numbers: Floats) -> list[float]:
    if isinstance(bins, list) and 0 < len(bins) < MOST_SLICES and _are_numbers(bins):
        if all(low < high for low, high in pairwise(bins)) and (finite := list(filter(math.isfinite, bins))):
            return list(map(float, finite))
    elif isinstance(bins, Integral) and 1 < int(bins) <= MOST_SLICES:
        if not len(numbers):
            return []
        ordered = np.sort(numbers)
        cuts = ordered[np.arange(1, int(bins)) * len(ordered) // int(bins)]
        # Rounded, so that a bin's name gives its exact ends.
        gaps = np.diff(np.unique([ordered[0], *cuts, ordered[-1]]))
        digits = 1 - math.floor(math.log10(gaps.min())) if len(gaps) else 15
        return sorted({round(cut, max(digits, 0)) for cut in cuts.tolist()})
    raise InputError(
        f"{option('bins')} takes a number of bins from 2 to {MOST_SLICES:,}, or the rising values at which "
        f"to cut, not {quoted(bins)}.",
        "bad-option",
    )


def _spans(cuts: list[float], has_high_ends: bool) -> list[Span]:
    spans = []
    for low, high in zip([-math.inf, *cuts], [*cuts, math.inf], strict=True):
        if low == -math.inf:
            name = f"{'<=' if has_high_ends else '<'} {high:.15g}"
        elif high == math.inf:
            name = f">= {low:.15g}"
        else:
            name = f"[{low:.15g}, {high:.15g}{']' if has_high_ends else ')'}"
        spans.append(Span(name, low, high, has_high_ends))
    return spans
