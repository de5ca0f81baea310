"""The one place that puts shards together. They join by their lists, so their rows needn't move."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from apmeter.base.arrays import Counts, Indices
from apmeter.base.phrases import quoted
from apmeter.data.attributes import records
from apmeter.data.columns import Classes, Images, Key, Objects
from apmeter.data.pieces import ROW_BITS, Piece, Places, assemble, size_of
from apmeter.data.rows import joined_marks, key_order, moved_marks, run_starts
from apmeter.errors import InputError
from apmeter.formats.box_format import settled
from apmeter.formats.request import Request
from apmeter.join.lists import Listed, Lists

SAMPLED_ROWS, MOST_SAMPLED_ROWS = 256, 20_000
LAST_ORIGIN = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class ShardLists:
    """One shard or several, without their rows."""

    empty: Objects
    files: list[str]
    image_rows: Counts
    class_rows: Counts
    first_rows: Counts
    """The origin of each image's first row."""
    sample: list[Piece]
    """Enough rows to show the columns, the unit and the layout, and on request some whole images."""
    nbytes: int

    @classmethod
    def of(cls, objects: Objects, number: int, whole_images: int = 0) -> Self:
        first_rows = np.full(len(objects.images), LAST_ORIGIN)
        starts = run_starts(objects.image)[::-1]
        first_rows[objects.image[starts]] = starts + (number << ROW_BITS)
        rows = np.arange(0, len(objects), len(objects) // SAMPLED_ROWS + 1)
        if objects.open_layouts and objects.boxes is not None and len(objects):
            rows = np.union1d(rows, np.abs(objects.boxes).argmax() // 4)
        if whole_images:  # Every shard goes by the lowest ids, so that an image in several is whole too.
            is_sampled = np.zeros(len(objects.images), np.bool_)
            is_sampled[key_order(objects.images.ids)[:whole_images]] = True
            rows = np.union1d(rows, np.flatnonzero(is_sampled[objects.image])[:MOST_SAMPLED_ROWS])
        empty = objects.take(rows[:0])
        return cls(
            empty if empty.masks is None else replace(empty, masks=empty.masks.compact()),
            [objects.source],
            np.bincount(objects.image, minlength=len(objects.images)),
            np.bincount(objects.label, minlength=len(objects.classes)),
            first_rows,
            [Piece.of(objects, number, rows)],
            size_of(vars(objects).values()),
        )

    @property
    def rows(self) -> int:
        return int(self.class_rows.sum())

    def lists(self, side: Objects) -> Lists:
        def record(images: list[int]) -> str:
            shard, row = divmod(int(self.first_rows[images].min()), 1 << ROW_BITS)
            return f"{self.files[shard]}, record {row + 1}"

        images = Listed(side.source, side.images, lambda: self.image_rows, record)
        return Lists(side, images, Listed(side.source, side.classes, lambda: self.class_rows))

    def whole(self, pieces: Iterable[Piece], places: Iterable[Places]) -> Objects:
        """All the rows, as one file with them would give."""
        return assemble(self.empty, list(map(Piece.relisted, map(Piece.traced, pieces), places)), self.files)


def merge(shards: Sequence[ShardLists], request: Request) -> tuple[ShardLists, list[Places]]:
    """The lists of one file with all the shards' rows, and where each shard's entries are in them."""
    sides = [shard.empty for shard in shards]
    if len(shards) == 1:
        counts = len(sides[0].images), len(sides[0].classes)
        return shards[0], [Places(*(np.arange(count, dtype=np.int32) for count in counts))]
    image_ids, image_names, image_places = _union([side.images for side in sides], sides, "image", request)
    class_ids, class_names, class_places = _union([side.classes for side in sides], sides, "class", request)
    places = list(map(Places, image_places, class_places))
    image_rows, class_rows = np.zeros(len(image_ids), np.int64), np.zeros(len(class_ids), np.int64)
    first_rows, sizes = np.full(len(image_ids), LAST_ORIGIN), np.full((len(image_ids), 2), np.nan)
    attributes = records(request.attributes, len(image_ids), lambda _: None)
    for shard, (image, label) in zip(shards, places, strict=True):
        np.add.at(image_rows, image, shard.image_rows)
        np.add.at(class_rows, label, shard.class_rows)
        first_rows[image] = np.minimum(first_rows[image], shard.first_rows)
        if (own := shard.empty.images).sizes is not None:
            sizes[image] = np.where(sizes[image] > 0, sizes[image], own.sizes)
        if attributes is not None and own.attributes is not None:
            attributes[image] = own.attributes
    filled = [shard.empty for shard in shards if shard.rows] or sides
    if (
        len({side.open_layouts for side in filled}) > 1
    ):  # Shards of different kinds each speak for themselves.
        filled = [
            settled(assemble(shard.empty, shard.sample, []), request).take(np.empty(0, np.int32))
            for shard in shards
            if shard.rows
        ]
    _require_alike(filled, request)
    complete = all(side.images.complete for side in sides)
    frequency = _texts([side.classes.frequency for side in sides], class_places, len(class_ids))
    notices = {notice.code: notice for side in reversed([*sides, *filled]) for notice in side.notices}
    empty = replace(
        filled[0],
        source=f"{sides[0].source} and {len(sides) - 1:,} more",
        images=Images(
            image_ids,
            image_names,
            None if np.isnan(sizes).all() else sizes,
            complete,
            attributes,
            [*chain(*(side.images.other_splits for side in sides))],
        ),
        classes=replace(filled[0].classes, ids=class_ids, names=class_names, frequency=frequency),
        marks=joined_marks(
            side.marks and moved_marks(side.marks, image.tolist(), label.tolist())
            for side, (image, label) in zip(sides, places, strict=True)
        ),
        notices=tuple(notices.values()),
    )
    sample = [shard.sample[0].relisted(own) for shard, own in zip(shards, places, strict=True)]
    files, nbytes = [side.source for side in sides], sum(shard.nbytes for shard in shards)
    return ShardLists(empty, files, image_rows, class_rows, first_rows, sample, nbytes), places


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
