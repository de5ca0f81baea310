"""A result for each value of one attribute."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from apmeter.analysis.slices.finder import AttributeFinder, Level
from apmeter.analysis.slices.of_objects import of_objects
from apmeter.analysis.slices.values import Attribute, Bins, Slice, slices_of
from apmeter.analysis.subsets import Scored, of_images
from apmeter.data.attributes import AttributeTable, from_text


@dataclass(frozen=True, eq=False, repr=False)
class Slicing(Mapping[Hashable, Scored]):
    """By value, or by a bin's name. Those that have no value are under None."""

    whole: Scored
    level: Level
    name: str
    meaning: str
    parts: dict[Hashable, Scored]
    attribute_table: AttributeTable

    @classmethod
    def of(cls, whole: Scored, level: Level, name: str, bins: Bins, table: object = None) -> Self:
        finder = AttributeFinder(whole, table, name)
        attribute = finder.find(level, name)
        slices = slices_of(attribute, bins)
        results = scored(whole, finder, level, [(attribute, each) for each in slices])
        parts = {each.value: result for each, result in zip(slices, results, strict=True)}
        return cls(whole, level, attribute.name, attribute.meaning, parts, finder.known.table)

    def __getitem__(self, value: Hashable) -> Scored:
        return self.parts[value if value in self.parts else from_text(value)]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)


def scored(
    whole: Scored, finder: AttributeFinder, level: Level, parts: list[tuple[Attribute, Slice]]
) -> Iterable[Scored]:
    if level == "images":
        return of_images(whole, [part.members for _, part in parts])
    return of_objects(whole, finder.matching, parts)
