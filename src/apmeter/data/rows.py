"""Moves rows from one list of images or classes to another."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Counts, Indices
from apmeter.data.columns import Classes, Images, Key, Marks, Objects, as_key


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
    """The rows in new lists, given each old position's new one. Rows that would be at -1 are dropped."""
    marks = objects.marks and moved_marks(objects.marks, image_places, class_places)
    image, label = new_places(image_places, objects.image), new_places(class_places, objects.label)
    if class_places and objects.region is not None:  # A region has no class, and so stays with any.
        label = np.where(objects.region & (label < 0), np.int32(max(class_places)), label)
    objects = replace(objects, images=images, classes=classes, image=image, label=label, marks=marks)
    if class_places and min(class_places) < 0 and label.min(initial=0) < 0:
        return objects.take((image >= 0) & (label >= 0))
    return objects.take(image >= 0) if image_places and min(image_places) < 0 else objects


def moved_marks(
    marks: Marks, image_places: Sequence[int] | None, class_places: Sequence[int] | None
) -> Marks:
    image, label = new_places(image_places, marks.image), new_places(class_places, marks.label)
    kept = (image >= 0) & (label >= 0)
    return Marks(image[kept], label[kept], marks.bits[kept])


def joined_marks(parts: Iterable[Marks | None]) -> Marks | None:
    present = [vars(part).values() for part in parts if part is not None]
    return Marks(*map(np.concatenate, zip(*present, strict=True))) if present else None


def new_places(places: Sequence[int] | None, column: Indices) -> Indices:
    if places is None or places == list(range(len(places))):
        return column
    return np.array(places, np.int32)[column]


def chosen(images: Images, order: Sequence[int]) -> Images:
    rows = np.array(order, np.intp)
    return replace(
        images,
        ids=[images.ids[place] for place in order],
        names=images.names and [images.names[place] for place in order],
        sizes=None if images.sizes is None else images.sizes[rows],
        viewpoints=None if images.viewpoints is None else images.viewpoints[rows],
        attributes=None if images.attributes is None else images.attributes[rows],
    )


def extended(images: Images, names: Sequence[str]) -> Images:
    """With more images, known only by name, at the end."""
    known, blank = images.attributes, np.full((len(names), 2), np.nan)
    return replace(
        images,
        ids=[*images.ids, *map(as_key, names)],
        names=images.names and [*images.names, *names],
        sizes=None if images.sizes is None else np.vstack([images.sizes, blank]),
        viewpoints=None if images.viewpoints is None else np.vstack([images.viewpoints, blank]),
        attributes=None if known is None else np.concatenate([known, np.empty(len(names), known.dtype)]),
    )


def chosen_classes(classes: Classes, order: Sequence[int]) -> Classes:
    return replace(
        classes,
        ids=[classes.ids[place] for place in order],
        names=classes.names and [classes.names[place] for place in order],
        frequency=classes.frequency and [classes.frequency[place] for place in order],
    )


def run_starts(image: Indices) -> Counts:
    """The first row of each stretch of one image."""
    return np.flatnonzero(image != np.append(np.int32(-1), image[:-1]))


def ranges(starts: Counts, counts: Counts) -> tuple[Counts, Counts]:
    """`counts` numbers from each of `starts`, end to end, and where each range begins among them."""
    offsets = np.concatenate([np.zeros(1, np.int64), counts.cumsum()])
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts), offsets
