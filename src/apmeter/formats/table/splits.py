"""A table that holds several splits, told apart by a column."""

from collections.abc import Sequence

import numpy as np

from apmeter.base.phrases import examples, quoted
from apmeter.data.columns import Key
from apmeter.errors import InputError
from apmeter.formats.locate.splits import split_called
from apmeter.formats.request import Request
from apmeter.formats.table.meanings import Meaning
from apmeter.formats.table.others import Other, unexplained
from apmeter.formats.table.sources import InputTable
from apmeter.spelling import option

EVERY_SPLIT = "all"
RARER_SPLITS = ("dev", "eval", "holdout", "trainval")


def _split(value: Key) -> str | None:
    name = str(value).lower()
    return name if name in RARER_SPLITS else split_called(name.removesuffix("ing"))


def split_column(others: Sequence[Other], request: Request) -> Other | None:
    asked = request.options.get("split")

    def is_split(other: Other) -> bool:
        if not other.filled or other.meaning is Meaning.SPLIT:
            return bool(other.filled)
        if other.meaning is Meaning.PART:
            return any(_split(value) or str(value) == asked for value in other.filled)
        return all(map(_split, other.filled))

    found = sorted(filter(is_split, others), key=lambda other: other.meaning is not Meaning.SPLIT)
    return next((other for other in found if asked and _places_of(asked, other)), found[0] if found else None)


def _places_of(asked: str, column: Other) -> list[int]:
    names = [str(value).lower() for value in column.values]
    exact = [place for place, name in enumerate(names) if name == asked.lower()]
    alike = [place for place, name in enumerate(names) if _split(asked) and _split(name) == _split(asked)]
    # val and valid are one split, unlike val2014 and val2017.
    undated = [place for place in alike if names[place].isalpha()]
    return undated if asked.isalpha() and undated else exact or alike * (len(alike) == 1)


def rows_by_split(table: InputTable, column: Other, request: Request) -> tuple[InputTable, list[InputTable]]:
    """The rows to score, and those of each other split."""
    asked, options = request.options.get("split"), request.options
    if asked is None:
        is_settled = options.get("images") is not None or options.get("as_is")
        if len(column.filled) < 2 or is_settled or not unexplained([column], request):
            return table, []
        fault = "holds several splits"
    elif places := _places_of(asked, column):
        fault = ""
    elif asked == EVERY_SPLIT or (
        len(column.filled) == 1 and not (table.is_shard or _split(column.filled[0]))
    ):
        return table, []
    else:
        fault = "" if table.is_shard else f"has no {quoted(asked)} split"
    if fault:
        raise InputError(
            f"{table.source} {fault}: its column {quoted(column.name)} has {examples(column.filled, 10)}. "
            f"Choose one with {option('split')}, or score every row with {option('split', EVERY_SPLIT)}.",
            "need-split",
        )
    if "" in column.values:
        table.refuse(column.position == column.values.index(""), f"the {column.name} is missing")
    rest = [place for place in range(len(column.values)) if place not in places]
    if not rest:
        return table, []
    return table.take(np.isin(column.position, places)), [
        table.take(column.position == place) for place in rest
    ]
