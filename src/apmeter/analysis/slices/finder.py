"""Finds an attribute of an evaluation's images or objects by its name."""

from functools import cached_property
from typing import Literal, TypeAlias

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.slices import measured
from apmeter.analysis.slices.measured import measured_names
from apmeter.analysis.slices.values import Attribute
from apmeter.attribute_sources import Attributes
from apmeter.base.phrases import examples, quoted
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.match_scene import SceneMatcher
from apmeter.errors import InputError
from apmeter.spelling import option

Level: TypeAlias = Literal["images", "objects"]


class AttributeFinder:
    """A table or a kept attribute comes first, then what can be measured, and then the truth's own fields."""

    def __init__(self, evaluation: Evaluation, table: object = None, lone_name: str = "value") -> None:
        self.evaluation, self.known = evaluation, Attributes(evaluation, table, lone_name)

    @cached_property
    def matching(self) -> SceneMatcher:
        return AtThreshold(self.evaluation, only_counts=True).matching

    def find(self, level: Level, name: str) -> Attribute:
        known = self.known
        if not (isinstance(name, str) and name):
            raise InputError(f"An attribute goes by its name, as text, not by {quoted(name)}.", "bad-option")
        if level == "images":
            name = known.spelled(name)
        if name not in self._columns(level):
            if name in measured_names(level, self.evaluation.protocol):
                return self.measure(level, name)
            if name not in known.of_images | known.of_objects or self.evaluation.origin is not None:
                known.read_from_truth([name])
        if name not in self._columns(level):
            raise self._unknown(level, name)
        return Attribute(name, self._columns(level)[name])

    def measure(self, level: Level, name: str) -> Attribute:
        if level == "images":
            return measured.of_images(self.evaluation.matches, name)
        return measured.of_objects(self.matching, name)

    def _columns(self, level: Level) -> dict[str, list[object]]:
        return self.known.of_images if level == "images" else self.known.of_objects

    def _unknown(self, level: Level, name: str) -> InputError:
        other: Level = "objects" if level == "images" else "images"
        if name in self._columns(other):
            remedy = "by_object" if level == "images" else "by"
            message = f"{quoted(name)} is an attribute of the {other}. Use {option(remedy, name)}."
            return InputError(message, "unknown-attribute")
        names = [*self._columns(level), *self.known.names_in_truth()]
        names += measured_names(level, self.evaluation.protocol)
        table = f", or give a table with {option('attributes')}" if level == "images" else ""
        return InputError(
            f"None of the {level} has an attribute {quoted(name)}. Choose from "
            f"{examples(dict.fromkeys(each for each in names if each != name), 20)}{table}.",
            "unknown-attribute",
        )
