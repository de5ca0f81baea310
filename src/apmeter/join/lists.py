"""All that the join needs of a side: its lists, and how many rows refer to each entry."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from apmeter.base.arrays import Counts
from apmeter.data.columns import Classes, Images, Objects
from apmeter.errors import Notice
from apmeter.join.file_names import MISSING

Items = TypeVar("Items", Images, Classes)


@dataclass(frozen=True, eq=False, repr=False)
class Listed(Generic[Items]):
    source: str
    items: Items
    count: Callable[[], Counts] | None = None
    """Gives each item's number of rows, which an honest input seldom needs. By default, one each."""
    record: Callable[[list[int]], str] | None = None
    """Names the first row of any of these items."""

    @cached_property
    def rows(self) -> Counts:
        return self.count() if self.count else np.ones(len(self.items), np.int64)

    def unplaced(self, places: list[int]) -> list[int]:
        """The items that have rows but no place."""
        if MISSING not in places:
            return []
        return np.flatnonzero((np.array(places) == MISSING) & (self.rows > 0)).tolist()

    def relisted(self, items: Items, places: Sequence[int] | None) -> "Listed[Items]":
        """The same rows in another list, given each item's place there. None keeps the places."""

        def count() -> Counts:
            at = np.array(range(len(self.items)) if places is None else places, np.intp)
            return np.bincount(at[at >= 0], self.rows[at >= 0], len(items)).astype(np.int64)

        return Listed(self.source, items, count)


class Lists(NamedTuple):
    side: Objects
    """For its source, unit, marks and notices. It needn't have its rows."""
    images: Listed[Images]
    classes: Listed[Classes]

    @classmethod
    def of(cls, objects: Objects) -> Self:
        images = Listed(
            objects.source,
            objects.images,
            lambda: np.bincount(objects.image, minlength=len(objects.images)),
            lambda items: objects.describe(int(np.isin(objects.image, items).argmax())),
        )
        return cls(objects, images, classes_of(objects))


def classes_of(objects: Objects) -> Listed[Classes]:
    count = partial(np.bincount, objects.label, minlength=len(objects.classes))
    return Listed(objects.source, objects.classes, count)


class Paired(NamedTuple, Generic[Items]):
    """The one list that two became, and where the entries of each are in it: MISSING if left out."""

    items: Items
    truth_places: list[int] | None = None
    places: list[int] | None = None
    """None where nothing moves."""
    key: str = "id"
    notices: tuple[Notice, ...] = ()
