"""The columns that have no role. Each is harmless, or it stops the run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Key
from apmeter.errors import InputError, Notice
from apmeter.formats.request import Request
from apmeter.formats.table.meanings import Meaning, meaning_of, plain
from apmeter.formats.table.roles import OTHER, role_spelled
from apmeter.formats.table.sources import InputTable
from apmeter.parsing.keys import Keys, factorise
from apmeter.spelling import option, passing

FEW_VALUES = 20
"""A column with more, and with nearly one a row, numbers the rows."""


class Other(NamedTuple):
    name: str
    meaning: Meaning
    values: list[Key]
    """The distinct ones. "" is an empty cell."""
    position: Indices

    @property
    def filled(self) -> list[Key]:
        return [value for value in self.values if value != ""]

    def numbers(self) -> Floats | None:
        """Of each distinct value, unless some are words."""
        with suppress(ValueError):
            return np.array(
                [float(str(value).replace(",", ".").rstrip("°") or "nan") for value in self.values]
            )
        return None

    def __str__(self) -> str:
        return f"{quoted(self.name)} ({examples(self.filled)})"


def other_columns(table: InputTable, with_measures: bool) -> list[Other]:
    """Fractions and serial numbers name no class, video or run, so they are left out unless asked for."""
    others = []
    for role, column in table.columns.items():
        if not role.startswith(OTHER):
            continue
        name = role.removeprefix(OTHER)
        meaning = meaning_of(name)
        is_wanted = with_measures or meaning is not Meaning.UNKNOWN or role_spelled(name)
        if not is_wanted and _is_measure(column):
            continue
        try:
            others.append(Other(name, meaning, *factorise(column)))
        except (TypeError, ValueError):  # Lists or dicts. Those of numbers are shapes or features.
            if not table.columns.keys() & {"class", "class_id"} and any(map(_holds_words, column[:100])):
                others.append(Other(name, meaning, *factorise(map(str, column))))
    return [other for other in others if other.position.ndim == 1]


def _is_measure(column: Any) -> bool:
    if isinstance(column, Keys):
        return len(column.values) > max(FEW_VALUES, 0.9 * len(column.codes))
    is_float = isinstance(column, np.ndarray) and column.dtype.kind == "f"
    return is_float and bool((np.modf(column[:100])[0] > 0).any())


def _holds_words(cell: Any) -> bool:
    is_list = isinstance(cell, list | tuple | np.ndarray) and np.size(cell[:1]) > 0
    return isinstance(cell, Mapping) or (is_list and isinstance(cell[0], str))


def unexplained(others: Sequence[Other], request: Request) -> list[Other]:
    """Without those that the user keeps as attributes, on either side."""
    names = request.options.get("keep_attributes") or ()
    kept = set(map(plain, [names] if isinstance(names, str) else names))
    return [other for other in others if plain(other.name) not in kept]


def combined(first: Indices, second: Indices) -> tuple[int, Indices]:
    """How many distinct pairs there are, and each row's."""
    pairs, position = factorise(first.astype(np.int64) * (int(second.max(initial=0)) + 1) + second)
    return len(pairs), position


def differing(key: Indices, value: Indices) -> Flags:
    """The rows whose value isn't that of the first row with their key."""
    first = np.zeros(int(key.max(initial=0)) + 1, value.dtype)
    first[key[::-1]] = value[::-1]
    return np.asarray(first[key] != value)


def settle(
    doubts: Iterator[str], request: Request, options: dict[str, Any] | None = None
) -> tuple[Notice, ...]:
    """Stops, unless the user insists. `options` name the class column, if one plainly is."""
    if not (message := " ".join(doubts)):
        return ()
    if request.options.get("as_is"):
        return (Notice("unused-column", message),)
    message += f" This one fits: {passing(options)}." if options else ""
    raise InputError(
        f"{message} To score the table as it is, pass {option('as_is', True)}.", "unused-column", options
    )


def doubts(
    source: str, others: Sequence[Other], image: Indices, label: Indices | None, request: Request
) -> Iterator[str]:
    """What says that the rows aren't one set of objects. `label` is None if no column gives the class."""
    varied = [other for other in unexplained(others, request) if len(other.filled) > 1]
    for other in varied:
        if not request.is_truth and _tells_runs_apart(other, image, label):
            yield (
                f"The column {other} of {source} shows {counted(len(other.filled), 'run')}, which would be "
                "scored as one. Save each to a file of its own; `compare` scores two side by side."
            )
            return
    lacks_class = label is None and not (
        request.options.get("class_agnostic") or "class" in request.named_columns
    )
    if candidates := [str(other) for other in varied if lacks_class and _could_be_the_class(other)]:
        yield (
            f"{source} has no class column by a known name, but has {', '.join(candidates[:12])}. Name "
            f"the class column with {request.flag('columns', 'class=NAME')}. If there is only one class, "
            f"pass {option('class_agnostic', True)}."
        )
        return
    for other in varied:
        if _starts_the_images_again(other, image, label):
            yield (
                f"{source} goes through the same image names again for each value of {other}. If that is a "
                "video, camera or folder, give it in a column called 'video'. If it is a model or "
                "another copy of the labels, save each to a file of its own."
            )
            return


def _tells_runs_apart(other: Other, image: Indices, label: Indices | None) -> bool:
    if other.meaning is Meaning.SETTING:  # Folds share no image, and a threshold may be a class's own.
        return bool(differing(image if label is None else combined(image, label)[1], other.position).any())
    return other.meaning is Meaning.RUN


def _could_be_the_class(other: Other) -> bool:
    if other.meaning not in (Meaning.UNKNOWN, Meaning.PART, Meaning.RUN):  # A car has a model too.
        return False
    if len(other.values) > max(FEW_VALUES, 0.9 * len(other.position)):
        return False
    numbers = other.numbers()
    return numbers is None or not (np.modf(numbers)[0] > 0).any()


def _starts_the_images_again(other: Other, image: Indices, label: Indices | None) -> bool:
    """Whether the table is several, end to end, that have the same images. The name may be anything."""
    new_part, new_image = np.diff(other.position) != 0, np.diff(image) != 0
    if np.count_nonzero(new_part) >= len(other.values):
        return False
    pairs, pair = combined(other.position, image)
    images = np.count_nonzero(np.bincount(image))
    if np.count_nonzero(new_part | new_image) >= pairs or np.count_nonzero(new_image) < images:
        return False
    if label is not None and not differing(label, other.position).any():
        return False  # In order of class, or of a kind of classes.
    part_of = np.zeros(pairs, np.int32)
    part_of[pair] = other.position
    beyond_largest = pairs - int(np.bincount(part_of).max())
    return bool(pairs - images >= max(2, beyond_largest / 2))
