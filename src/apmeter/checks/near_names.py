"""Class names that don't pair, though one seems to be the other in the plural, numbered or run together."""

import re
from collections.abc import Iterator, Sequence

from apmeter.base.phrases import quoted
from apmeter.errors import Notice
from apmeter.join.classes import class_names, is_numbered, plain
from apmeter.join.join import Join
from apmeter.join.lists import Lists
from apmeter.spelling import passing

PLURALS = (("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"))
"""An ending, and what stands for it in the singular."""
LOOSER = (*PLURALS, ("people", "person"), ("men", "man"), ("children", "child"), (r"[#(]?\d+\)?", ""))
"""As a language model answers. A data set may have these as classes of their own."""
SHORTEST = 3


def near_names(join: Join, predictions: Lists, scored: Sequence[str]) -> Iterator[Notice]:
    """Of a predicted class that the truth lacks, or of a truth's class that nothing is predicted for."""
    truth, paired = join.classes.listed, join.classes.pair(predictions.classes, join.hints)
    names, claimed = class_names(paired.items), set(paired.places or ())
    own, given = names[: len(truth.items)], join.truth.classes.items
    same = _stems(names[len(own) :], own, LOOSER)
    same |= {stray: name for name, stray in _stems(own, names[len(own) :], PLURALS).items()}
    # With ids of their own, the file has said which classes differ.
    if not (given.names or is_numbered(given)):
        found = [name for place, name in enumerate(own) if place in claimed]
        rest = [name for place, name in enumerate(own) if place not in claimed and name not in same.values()]
        same |= _stems(rest, found, PLURALS)
        same |= {other: name for name, other in _stems(found, rest, PLURALS).items()}
    # Letter case alone is the join's to judge.
    if same := {old: new for old, new in same.items() if new in scored and plain(old) != plain(new)}:
        options = {"class_map": dict(join.hints.class_map) | same}
        old, new = next(iter(same.items()))
        yield Notice(
            "ambiguous-class",
            f"{truth.source if old in own else predictions.side.source} has the class {quoted(old)}, which "
            f"wouldn't count as {quoted(new)}. If they are one class, pass {passing(options)}.",
            options,
        )


def _stems(names: Sequence[str], others: Sequence[str], endings: Sequence[tuple[str, str]]) -> dict[str, str]:
    """For each name that is one of the others with an ending, that other."""
    other_of = {word: other for other in others if len(word := _joined(other)) >= SHORTEST}
    patterns = [(re.compile(f"{ending}$"), singular) for ending, singular in reversed(endings)]
    return {
        name: other_of[stem]
        for name, word in zip(names, map(_joined, names) if other_of else (), strict=False)
        for ending, singular in patterns
        if (stem := ending.sub(singular, word)) in other_of
    }


def _joined(name: str) -> str:
    """Without spaces, but for those between numbers: "1 2" isn't "12"."""
    return re.sub(r"(?<!\d) | (?!\d)", "", plain(name))
