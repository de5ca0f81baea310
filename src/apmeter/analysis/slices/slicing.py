"""A result for each value of one attribute."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self
from unicodedata import normalize

from apmeter.analysis.slices.finder import AttributeFinder, Level
from apmeter.analysis.slices.of_objects import of_objects
from apmeter.analysis.slices.values import Attribute, Bins, Slice, slices_of
from apmeter.analysis.subsets import Scored, of_images
from apmeter.base.phrases import examples, quoted
from apmeter.data.attributes import AttributeTable, from_text
from apmeter.errors import Notice


@dataclass(frozen=True, eq=False, repr=False)
class Slicing(Mapping[Hashable, Scored]):
    """By value, or by a bin's name. Those that have no value are under None."""

    whole: Scored
    level: Level
    attribute: Attribute
    parts: dict[Hashable, Scored]
    attribute_table: AttributeTable

    @classmethod
    def of(cls, whole: Scored, level: Level, name: str, bins: Bins, attributes: object = None) -> Self:
        finder = AttributeFinder(whole, attributes, name)
        attribute = finder.find(level, name)
        slices = slices_of(attribute, bins)
        results = scored(whole, finder, level, [(attribute, each) for each in slices])
        parts = {each.value: result for each, result in zip(slices, results, strict=True)}
        table = finder.known.table
        return cls(
            whole,
            level,
            attribute,
            parts,
            table._replace(notices=table.notices + _look_alike(attribute.name, parts)),
        )

    def __getitem__(self, value: Hashable) -> Scored:
        return self.parts[value if value in self.parts else from_text(value)]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)


def _look_alike(name: str, values: Iterable[Hashable]) -> tuple[Notice, ...]:
    """ "Day" and "day." are probably one value, but "A" and "a" may be two cameras."""
    spellings: dict[str, list[str]] = {}
    for value in values:
        if isinstance(value, str):
            spellings.setdefault(normalize("NFKC", value).casefold().rstrip(". "), []).append(value)
    if not (alike := [each for group in spellings.values() if len(group) > 1 for each in group]):
        return ()
    message = (
        f"{quoted(name)} has values that look alike: {examples(alike, 6)}. Each is a slice of its own. "
        "If they are one value, spell it in one way."
    )
    return (Notice("similar-values", message),)


def scored(
    whole: Scored, finder: AttributeFinder, level: Level, parts: list[tuple[Attribute, Slice]]
) -> Iterable[Scored]:
    if level == "images":
        return of_images(whole, [part.members for _, part in parts])
    return of_objects(whole, finder.matching, parts)
