"""The score that keeps a detection: one for all, or one for each class, perhaps chosen on another set."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Protocol, Self, TypeAlias

from apmeter.base.phrases import examples, quoted
from apmeter.base.saved import saved_json
from apmeter.data.columns import Classes
from apmeter.errors import InputError
from apmeter.options import PathLike
from apmeter.spelling import option


class HasDict(Protocol):
    def to_dict(self) -> Mapping[Any, Any]: ...


GivenScore: TypeAlias = float | Mapping[Any, Any] | HasDict | PathLike | None
"""A number; or one for each class, in a dict, in operating points, or in the JSON file of either."""


class ClassThresholds(dict[str, float]):
    """A threshold for every class, by name. No threshold is NaN.

    Attributes:
        lacking: The classes that were given none. They have the `fallback`.
        fallback: The threshold that was chosen for all classes together, or else minus infinity.
        unused: The names that were given, and are no class of this set.
    """

    lacking: list[str]
    fallback: float
    unused: list[str]

    @classmethod
    def of(cls, given: Mapping[Any, Any], classes: Classes) -> Self:
        """From thresholds by name or id, or from the JSON of operating points."""
        overall, is_saved = None, isinstance(given.get("per_class"), Mapping)
        if is_saved:
            given, overall = given["per_class"], _threshold(given.get("overall"), "all classes")
        names = [classes.name(label) for label in range(len(classes))]
        exact = {str(key): name for key, name in zip(classes.ids, names, strict=True)}
        exact |= {name: name for name in names}
        folded = {name.strip().casefold(): name for name in names}
        own: dict[str, float | None] = {}
        unused = []
        for key, value in given.items():
            name = exact.get(str(key), folded.get(str(key).strip().casefold()))
            threshold = _threshold(value, quoted(key))
            if name is None or (str(key) != name and (name in given or name in own)):
                unused.append(str(key))
            else:
                own[name] = threshold
        left = [name for name in names if name not in own]
        if left and (not own or (unused and not is_saved)):  # one may be a misspelling of the other
            raise InputError(
                f"{option('score')} has thresholds for {examples(unused)}, which these images lack, and none "
                f"for {examples(left)}. Name the classes alike.",
                "unknown-class",
            )
        fallback = -math.inf if overall is None else overall
        found = cls((name, fallback if (value := own.get(name)) is None else value) for name in names)
        found.lacking = [name for name in names if own.get(name) is None]
        found.fallback, found.unused = fallback, unused
        return found


Threshold: TypeAlias = float | ClassThresholds


def _threshold(value: Any, owner: str) -> float | None:
    """Of a number, an operating point or its JSON. None where there is none."""
    number = (
        value.get("threshold", value) if isinstance(value, Mapping) else getattr(value, "threshold", value)
    )
    if number is None:
        return None
    if isinstance(number, bool) or not isinstance(number, Real):
        raise InputError(
            f"In {option('score')}, the threshold for {owner} is {quoted(number)}. Give a number for each "
            "class, or the JSON file of apmeter thresholds.",
            "bad-option",
        )
    return None if math.isnan(number) else float(number)


def resolved(score: GivenScore, classes: Classes) -> Threshold:
    if isinstance(score, ClassThresholds) and list(score) == list(map(classes.name, range(len(classes)))):
        return score
    given = saved_json(score)
    if isinstance(given, Mapping):
        return ClassThresholds.of(given, classes)
    if not (hasattr(given, "__float__") and math.isfinite(given)):
        raise InputError(
            f"{option('score')} takes a number, such as 0.5, or one for each class, not {quoted(given)}.",
            "bad-option",
        )
    return float(given)
