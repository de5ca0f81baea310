"""Moves rows from one list of images or classes to another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Indices
from apmeter.data.columns import Classes, Images, Key, Marks, Objects


def key_order(ids: Sequence[Key]) -> list[int]:
    """Positions by ascending id, numbers before text."""
    try:
        return sorted(range(len(ids)), key=ids.__getitem__)
    except TypeError:
        return sorted(range(len(ids)), key=lambda place: (isinstance(ids[place], str), ids[place]))


def inverse(order: Sequence[int], count: int) -> list[int]:
    """Where each of `count` old positions is in `order`; -1 if it isn't."""
    places = [-1] * count
    for new, old in enumerate(order):
        places[old] = new
    return places


def used(column: Indices, count: int) -> list[bool]:
    """Which of `count` positions some row refers to."""
    flags = np.zeros(count, bool)
    flags[column] = True
    listed: list[bool] = flags.tolist()
    return listed


def moved(
    objects: Objects,
    images: Images,
    classes: Classes,
    image_places: Sequence[int] | None = None,
    class_places: Sequence[int] | None = None,
) -> Objects:
    """The rows in new lists, given each old position's new one. Rows of an image at -1 are dropped."""
    marks = objects.marks
    if marks is not None:
        image, label = _look_up(image_places, marks.image), _look_up(class_places, marks.label)
        kept = (image >= 0) & (label >= 0)
        marks = Marks(image[kept], label[kept], marks.bits[kept])
    image, label = _look_up(image_places, objects.image), _look_up(class_places, objects.label)
    objects = replace(objects, images=images, classes=classes, image=image, label=label, marks=marks)
    return objects.take(image >= 0) if image_places and min(image_places) < 0 else objects


def _look_up(places: Sequence[int] | None, column: Indices) -> Indices:
    if places is None or places == list(range(len(places))):
        return column
    return np.array(places, np.int32)[column]
