"""Searches every attribute for the slices on which the model does worse than chance explains."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, get_args

from apmeter.analysis.operating_points import check_count
from apmeter.analysis.slices.finder import AttributeFinder, Level
from apmeter.analysis.slices.shares import FEWEST_IMAGES, Shares
from apmeter.analysis.slices.slicing import scored
from apmeter.analysis.slices.values import Attribute, Slice, slices_to_try
from apmeter.analysis.subsets import Scored
from apmeter.analysis.uncertainty import Interval, Resampling
from apmeter.data.attributes import AttributeTable
from apmeter.errors import InputError
from apmeter.protocols.unranked import deciding_figure
from apmeter.spelling import option


class _Test(NamedTuple):
    level: Level
    attribute: Attribute
    part: Slice
    p: float


@dataclass(frozen=True, eq=False)
class WeakSlice(Generic[Scored]):
    level: Level
    attribute: str
    value: Hashable
    result: Scored
    figure: Interval
    p: float
    """How often chance would make any of the slices tried look as bad."""


@dataclass(frozen=True, eq=False, repr=False)
class WorstSlices(Generic[Scored]):
    whole: Scored
    plan: Resampling
    figure_name: str
    """The headline figure's, or F1 for predictions without scores."""
    slices: list[WeakSlice[Scored]]
    """Those of images and then those of objects, each with the worst figure first."""
    weak_count: int
    """Some may not be listed."""
    tried: dict[tuple[Level, str], int]
    """How many slices of each attribute were large enough to test."""
    attribute_table: AttributeTable

    @classmethod
    def of(cls, whole: Scored, count: int, table: object, plan: Resampling) -> Self:
        check_count(count, option("count"))
        finder, shares = AttributeFinder(whole, table), Shares.of(whole)
        if names := finder.known.names_in_truth():
            finder.known.read_from_truth(names)
        tests: list[_Test] = []
        tried: dict[tuple[Level, str], int] = {}
        for level, attribute in _attributes(finder):
            chance_of = shares.chance_of_images if level == "images" else shares.chance_of_objects
            chances = ((part, chance_of(part.members)) for part in slices_to_try(attribute, FEWEST_IMAGES))
            found = [_Test(level, attribute, part, p) for part, p in chances if p is not None]
            tests += found
            tried[level, attribute.name] = len(found)
        weak = list(_beyond_chance(tests, 1 - plan.confidence))
        name = deciding_figure(whole.protocol, whole.metrics)
        sign = -1 if whole.lower_is_better(name) else 1
        slices = []
        for level in get_args(Level):
            own = [test for test in weak if test.level == level]
            results = (
                scored(whole, finder, level, [(test.attribute, test.part) for test in own]) if own else ()
            )
            ranked = sorted(zip(own, results, strict=True), key=lambda each: sign * each[1].metrics[name])
            slices += [
                WeakSlice(level, attribute.name, part.value, result, plan.interval(result, name), p)
                for (_, attribute, part, p), result in ranked[:count]
            ]
        return cls(whole, plan, name, slices, len(weak), tried, finder.known.table)


def _attributes(finder: AttributeFinder) -> Iterator[tuple[Level, Attribute]]:
    known = finder.known
    for name, values in known.of_images.items():
        yield "images", Attribute(name, values)
    for name in ("area", "aspect", "crowding"):
        with suppress(InputError):  # The sizes may be unknown.
            if name not in known.of_images:
                yield "images", finder.measure("images", name)
    if finder.evaluation.scene is None:
        return
    for name, values in known.of_objects.items():
        if name not in known.of_images:  # A table repeats an image's on each of its rows.
            yield "objects", Attribute(name, values)
    is_cuboid = finder.evaluation.protocol.shape.is_cuboid
    for name in ("area", "height", "aspect", "crowding", *["distance"] * is_cuboid):
        with suppress(InputError):
            if name not in known.of_objects:
                yield "objects", finder.measure("objects", name)


def _beyond_chance(tests: list[_Test], risk: float) -> Iterator[_Test]:
    """Holm's correction for the number tried: the chance of naming any sound slice is at most `risk`."""
    corrected = 0.0
    for place, test in enumerate(sorted(tests, key=lambda test: test.p)):
        corrected = max(corrected, test.p * (len(tests) - place))
        if corrected > risk:
            return
        yield test._replace(p=corrected)
