"""What an `Evaluator` keeps of the images that it has matched."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self, TypeAlias

import numpy as np

from apmeter.base.arrays import Indices, Records
from apmeter.data.attributes import stacked
from apmeter.data.columns import Classes, Images, Key
from apmeter.data.pieces import size_of
from apmeter.data.rows import chosen, key_order
from apmeter.engine.match_table import MatchTable
from apmeter.engine.packed_table import PackedTable, to_table
from apmeter.errors import Notice
from apmeter.formats.arrays.batches import two_images_one_id
from apmeter.formats.arrays.stacks import Stack, chosen_images, concatenate_stacks, merged_names
from apmeter.join.image_index import IMAGE_KEYS
from apmeter.protocols.rules import Protocol

MOST_LOOSE_PARTS = 32
"""So many parts are joined into one, since a small part's arrays cost more than their contents."""


ClassNames: TypeAlias = dict[str, Mapping[Key, str]]
"""For the predictions and the targets, the names that came with their class numbers."""


@dataclass(frozen=True, eq=False)
class Stacked:
    """Images that are converted, but not yet matched."""

    ids: list[Key]
    predictions: Stack
    targets: Stack | None

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        targets = [batch.targets for batch in batches if batch.targets is not None]
        return cls(
            [key for batch in batches for key in batch.ids],
            concatenate_stacks([batch.predictions for batch in batches]),
            concatenate_stacks(targets) if targets else None,
        )

    def only(self, order: Sequence[int]) -> "Stacked":
        """The images at these positions."""
        return Stacked(
            [self.ids[place] for place in order],
            chosen_images(self.predictions, order),
            self.targets and chosen_images(self.targets, order),
        )

    @property
    def nbytes(self) -> int:
        stacks = filter(None, (self.predictions, self.targets))
        return sum(size_of([*stack.columns.values(), stack.masks]) for stack in stacks)


@dataclass(frozen=True, eq=False)
class Part:
    """Some images' records."""

    images: Sequence[Key]
    shared_classes: int
    """The first labels mean the same in every part: the classes of a loaded truth, or of a list."""
    own_classes: Sequence[Key]
    """The ids that its later labels stand for."""
    records: PackedTable
    image_attributes: Records | None = None
    truth_attributes: Records | None = None

    @classmethod
    def of(cls, table: MatchTable, shared_classes: int) -> Self:
        own = table.classes.ids[shared_classes:]
        attributes = table.images.attributes, table.truth_attributes
        return cls(table.images.ids, shared_classes, own, PackedTable.of(table), *attributes)

    def only(self, kept: list[bool]) -> Self:
        """With the flagged images alone."""
        flags, records = np.array(kept, np.bool_), self.records
        truth_rows = np.flatnonzero(flags[records.truth_image])
        records = records.take(np.flatnonzero(flags[records.image]), truth_rows)
        places = (flags.cumsum() - 1).astype(records.image.dtype)
        images = [key for key, is_kept in zip(self.images, kept, strict=True) if is_kept]
        return replace(
            self,
            images=images,
            records=records.relisted(places, None),
            image_attributes=None if self.image_attributes is None else self.image_attributes[flags],
            truth_attributes=None if self.truth_attributes is None else self.truth_attributes[truth_rows],
        )


def unpaired(key: Key) -> Key:
    """Stands for a predicted class that a part's truth lacks. Another part's truth may have it."""
    return f"\0{key}"


def join_parts(
    parts: Sequence[Part], protocol: Protocol, classes: Classes, paired: Mapping[Key, int] | None = None
) -> MatchTable:
    """One table, with the images in order of id.

    `classes` has the shared ones, then all the parts' own, apart from those whose places are in `paired`.
    """
    listed = list(chain.from_iterable(part.images for part in parts))
    order = key_order(listed)
    image_places = np.empty(len(order), np.int32)
    image_places[order] = np.arange(len(order), dtype=np.int32)
    shared = parts[0].shared_classes if parts else 0
    place_of = dict(paired or {})
    for place, key in enumerate(classes.ids[shared:], shared):
        place_of.setdefault(key, place)

    def class_places(part: Part) -> Indices | None:
        own = [place_of[key] for key in part.own_classes]
        is_unchanged = own == list(range(shared, shared + len(own)))
        return None if is_unchanged else np.array([*range(shared), *own], np.int32)

    by_part = np.split(image_places, np.cumsum([len(part.images) for part in parts]))
    relisted = [part.records.relisted(by_part[index], class_places(part)) for index, part in enumerate(parts)]
    images = chosen(Images(listed, attributes=stacked(part.image_attributes for part in parts)), order)
    return replace(
        to_table(relisted, protocol, images, classes),
        truth_attributes=stacked(part.truth_attributes for part in parts),
    )


@dataclass(eq=False)
class Tally:
    has_ids: bool | None = None
    """None before the first image. Images without ids are numbered as they come."""
    object_counts: dict[Key, int] = field(default_factory=dict)
    """For every image so far."""
    repeats: int = 0
    truth_labels: set[Key] = field(default_factory=set)
    predicted_labels: set[Key] = field(default_factory=set)
    notices: dict[str, Notice] = field(default_factory=dict)
    """The first of each code."""
    parts: list[Part] = field(default_factory=list)
    loose_count: int = 0
    keys: tuple[str, ...] = IMAGE_KEYS
    """With a loaded truth: the keys by which the images so far pair in this way."""
    given: dict[Key, tuple[Key | None, int]] = field(default_factory=dict)
    """With a loaded truth: the image that each image_id stands for, if any, and its number of predictions."""
    class_names: ClassNames = field(default_factory=dict)
    batches: list[Stacked] = field(default_factory=list)
    """With `keep_shapes`."""

    def with_names(self, names: ClassNames) -> ClassNames:
        """These names and those so far, or an error if they disagree."""
        return {
            side: merged_names([self.class_names.get(side), own], side) or {} for side, own in names.items()
        }

    def copy(self, keys: tuple[str, ...]) -> "Tally":
        return replace(Tally(**{name: copy(value) for name, value in vars(self).items()}), keys=keys)

    def numbered(self, first: int) -> "Tally":
        """With the images numbered as they came, in place of any ids."""
        numbers = {key: place for place, key in enumerate(self.object_counts, first)}
        return replace(self.only(numbers), has_ids=False if numbers else None)

    def only(self, ids: Mapping[Key, Key]) -> "Tally":
        """With these images alone, under their new ids. The others count as repeats."""
        parts = [
            part if all(kept := list(map(ids.__contains__, part.images))) else part.only(kept)
            for part in self.parts
        ]
        batches = [
            batch.only([at for at, key in enumerate(batch.ids) if key in ids]) for batch in self.batches
        ]
        return replace(
            self,
            object_counts={ids[key]: count for key, count in self.object_counts.items() if key in ids},
            repeats=self.repeats + len(self.object_counts) - len(ids),
            parts=[replace(part, images=[ids[key] for key in part.images]) for part in parts],
            batches=[replace(batch, ids=[ids[key] for key in batch.ids]) for batch in batches],
        )

    def add(self, part: Part, protocol: Protocol) -> None:
        self.parts.append(part)
        self.loose_count += 1
        if self.loose_count == MOST_LOOSE_PARTS:
            loose = self.parts[-MOST_LOOSE_PARTS:]
            own = dict.fromkeys(chain.from_iterable(each.own_classes for each in loose))
            table = join_parts(loose, protocol, Classes([*range(part.shared_classes), *own]))
            self.parts[-MOST_LOOSE_PARTS:], self.loose_count = [Part.of(table, part.shared_classes)], 0

    def note(self, notices: Sequence[Notice]) -> None:
        for notice in notices:
            self.notices.setdefault(notice.code, notice)

    def absorb(self, other: "Tally") -> None:
        """Add the other's images, apart from those that are here. Nothing changes if it fails."""
        if other.has_ids is False:
            other = other.numbered(len(self.object_counts))
        names = self.with_names(other.class_names)
        if shared := other.object_counts.keys() & self.object_counts.keys():
            for key in shared:
                if other.object_counts[key] != self.object_counts[key]:
                    raise two_images_one_id(key)
            other = other.only({key: key for key in other.object_counts if key not in shared})
        self.has_ids = other.has_ids if self.has_ids is None else self.has_ids
        self.repeats += other.repeats
        self.object_counts |= other.object_counts
        self.given |= other.given
        self.truth_labels |= other.truth_labels
        self.predicted_labels |= other.predicted_labels
        self.note(list(other.notices.values()))
        self.class_names |= names
        self.parts += other.parts
        self.batches += other.batches
        self.loose_count = 0
