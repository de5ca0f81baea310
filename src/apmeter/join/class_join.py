"""The join's pairing of classes by itself, for rows that are never all in one place."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from apmeter.base.arrays import Indices
from apmeter.data.columns import Classes, Images, Objects
from apmeter.data.rows import used
from apmeter.errors import Notice
from apmeter.join.hints import Hints
from apmeter.join.join import Join

ONE_IMAGE = Images([0])


class ClassPairing(NamedTuple):
    classes: Classes
    """The truth's classes, and then the predicted ones that it lacks."""
    truth_places: Indices
    places: Indices
    """Where each class of either side is among them; -1 if no row has it."""
    notices: tuple[Notice, ...]


def one_row_a_class(source: str, classes: Classes, in_use: list[bool] | None = None) -> Objects:
    """Stands for a side where only its classes matter."""
    label = np.flatnonzero([True] * len(classes) if in_use is None else in_use).astype(np.int32)
    return Objects(source, ONE_IMAGE, classes, np.zeros_like(label), label)


def classes_of(objects: Objects) -> Objects:
    return one_row_a_class(objects.source, objects.classes, used(objects.label, len(objects.classes)))


def without_image_hints(hints: Hints) -> Hints:
    """For sides whose images are paired already."""
    return replace(hints, images=None, sizes=None, exclude=None, image_key="id")


class ClassJoin:
    """Takes sides made by `one_row_a_class`."""

    def __init__(self, truth: Objects, hints: Hints) -> None:
        self._truth = truth
        self._join = Join(truth, without_image_hints(hints))

    @property
    def classes(self) -> Classes:
        return self._join.truth.classes

    def pair(self, predictions: Objects, *, is_part: bool = False) -> ClassPairing:
        """In a part of the predictions, it is no fault that none has a class of the truth."""
        join = self._join
        if is_part and _kinds(self.classes) & _kinds(predictions.classes):
            join = join.with_hints(as_is=True)
        scene = join.scene(predictions)
        return ClassPairing(
            scene.classes,
            _places(self._truth, scene.truth),
            _places(predictions, scene.predictions),
            scene.notices,
        )


def _kinds(classes: Classes) -> set[type]:
    """Whether the classes go by numbers, by names or by both."""
    return {*map(type, classes.ids), *map(type, (classes.names or ())[:1])}


def _places(before: Objects, after: Objects) -> Indices:
    places = np.full(len(before.classes), -1, np.int32)
    places[before.label] = after.label
    return places
