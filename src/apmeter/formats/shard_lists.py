"""A shard without its rows: its images and classes, and how many rows each has. Shards join by these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from apmeter.base.arrays import Counts, Floats, Indices
from apmeter.base.phrases import quoted
from apmeter.data.columns import Classes, Images, Key, Marks, Objects
from apmeter.data.pieces import Places, size_of
from apmeter.errors import InputError, Notice
from apmeter.formats.request import Request


@dataclass(frozen=True, eq=False)
class Catalogue:
    empty: Objects
    """The side without its rows."""
    image_rows: Counts
    class_rows: Counts
    nbytes: int

    @classmethod
    def of(cls, objects: Objects) -> Self:
        empty = objects.take(np.empty(0, np.int32))
        return cls(
            empty if empty.masks is None else replace(empty, masks=empty.masks.compact()),
            np.bincount(objects.image, minlength=len(objects.images)),
            np.bincount(objects.label, minlength=len(objects.classes)),
            size_of(vars(objects).values()),
        )

    @property
    def rows(self) -> int:
        return int(self.class_rows.sum())

    def stand_in(self) -> Objects:
        """The fewest rows that the join treats like the real ones. The score holds each row's image."""
        images, labels = np.flatnonzero(self.image_rows), np.flatnonzero(self.class_rows)
        image, label = (
            np.resize(used, max(len(images), len(labels))).astype(np.int32) for used in (images, labels)
        )
        side = self.empty
        return Objects(
            side.source,
            side.images,
            side.classes,
            image,
            label,
            normalised=side.normalised,
            score=image.astype(np.float64),
            marks=side.marks,
            notices=side.notices,
        )


def merge(shards: Sequence[Catalogue], request: Request) -> tuple[Catalogue, list[Places]]:
    """The catalogue of one file with all the shards' rows."""
    sides = [shard.empty for shard in shards]
    if len(shards) == 1:
        counts = len(sides[0].images), len(sides[0].classes)
        return shards[0], [Places(*(np.arange(count, dtype=np.int32) for count in counts))]
    image_ids, image_names, image_places = _union([side.images for side in sides], sides, "image", request)
    class_ids, class_names, class_places = _union([side.classes for side in sides], sides, "class", request)
    places = list(map(Places, image_places, class_places))
    image_rows, class_rows = np.zeros(len(image_ids), np.int64), np.zeros(len(class_ids), np.int64)
    for shard, (image, label) in zip(shards, places, strict=True):
        np.add.at(image_rows, image, shard.image_rows)
        np.add.at(class_rows, label, shard.class_rows)
    filled = [shard.empty for shard in shards if shard.rows] or sides
    _require_alike(filled, request)
    complete = all(side.images.complete for side in sides)
    frequency = _texts([side.classes.frequency for side in sides], class_places, len(class_ids))
    empty = replace(
        filled[0],
        source=f"{sides[0].source} and {len(sides) - 1:,} more",
        images=Images(image_ids, image_names, _sizes(sides, image_places, len(image_ids)), complete),
        classes=replace(filled[0].classes, ids=class_ids, names=class_names, frequency=frequency),
        marks=_marks(sides, places),
        notices=_first_of_each_code(notice for side in sides for notice in side.notices),
    )
    return Catalogue(empty, image_rows, class_rows, sum(shard.nbytes for shard in shards)), places


def _union(
    lists: Sequence[Images | Classes], sides: Sequence[Objects], noun: str, request: Request
) -> tuple[list[Key], list[str] | None, list[Indices]]:
    """The distinct ids, their names, and each list's places among them."""
    ids, places = _distinct([listed.ids for listed in lists])
    names = _texts([listed.names for listed in lists], places, len(ids))
    for listed, side, own_places in zip(lists, sides, places, strict=True):
        for name, place in zip(listed.names or (), own_places.tolist() if listed.names else (), strict=True):
            if names is None or not name or name == names[place]:
                continue
            if not request.is_truth and all(each.names and all(each.names) for each in lists if len(each)):
                # Each shard numbers for itself, and names are what the join would pair anyway.
                ids, places = _distinct([each.names or () for each in lists])
                return ids, list(map(str, ids)), places
            raise InputError(
                f"The {noun} id {quoted(ids[place])} is {quoted(name)} in {side.source}, but "
                f"{quoted(names[place])} in another shard. Give each {noun} the same id in every shard.",
                f"ambiguous-{noun}",
            )
    return ids, names, places


def _distinct(lists: Sequence[Sequence[Key]]) -> tuple[list[Key], list[Indices]]:
    place_of: dict[Key, int] = {}
    places = [np.array([place_of.setdefault(key, len(place_of)) for key in keys], np.int32) for keys in lists]
    return list(place_of), places


def _texts(lists: Sequence[Sequence[str] | None], places: list[Indices], count: int) -> list[str] | None:
    """For each place, the first text that a list has."""
    if not any(lists):
        return None
    merged = [""] * count
    for texts, own_places in zip(lists, places, strict=True):
        for text, place in zip(texts or (), own_places.tolist(), strict=False):
            merged[place] = merged[place] or text
    return merged


def _sizes(sides: Sequence[Objects], places: list[Indices], count: int) -> Floats | None:
    if all(side.images.sizes is None for side in sides):
        return None
    sizes = np.full((count, 2), np.nan)
    for side, own_places in zip(sides, places, strict=True):
        if side.images.sizes is not None:
            sizes[own_places] = np.where(sizes[own_places] > 0, sizes[own_places], side.images.sizes)
    return sizes


def _marks(sides: Sequence[Objects], places: list[Places]) -> Marks | None:
    parts = [
        (image[side.marks.image], label[side.marks.label], side.marks.bits)
        for side, (image, label) in zip(sides, places, strict=True)
        if side.marks is not None
    ]
    return Marks(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


def _require_alike(sides: Sequence[Objects], request: Request) -> None:
    def reading(side: Objects) -> str:
        return f"{side.box_format} in {'fractions of the image' if side.normalised else 'pixels'}"

    for side in sides:
        if reading(side) != reading(sides[0]):
            raise InputError(
                f"{sides[0].source} was read as {reading(sides[0])}, but {side.source} as "
                f"{reading(side)}. Write all shards alike, or say what they are with "
                f"{request.flag('box_format')} and {request.flag('coordinates')}.",
                "shards-differ",
            )


def _first_of_each_code(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    first: dict[str, Notice] = {}
    for notice in notices:
        first.setdefault(notice.code, notice)
    return tuple(first.values())
