"""A truth that is loaded once, and handed out a few images at a time."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from apmeter.base.arrays import Counts, Indices
from apmeter.data.columns import Images, Key, Marks, Objects
from apmeter.data.rows import chosen, extended, ranges
from apmeter.engine.grouping import Groups, group_rows
from apmeter.join.file_names import MISSING
from apmeter.join.hints import Hints
from apmeter.join.image_index import ImageIndex
from apmeter.join.join import Join
from apmeter.join.lists import Listed, Lists
from apmeter.join.mismatches import unknown_images


class KnownTruth:
    def __init__(self, as_read: Objects, hints: Hints) -> None:
        self.as_read, self.join = as_read, Join(Lists.of(as_read), hints)
        self.objects = truth = self.join.truth_alone()
        self.place_of = dict(zip(truth.images.ids, range(len(truth.images)), strict=True))
        self._rows = group_rows(truth.image, len(truth.images))
        self._marks = truth.marks and group_rows(truth.marks.image, len(truth.images))
        self._counts: list[int] = [*np.diff(self._rows.offsets).tolist(), 0]  # MISSING finds the 0.

    def object_count(self, key: Key) -> int:
        return self._counts[self.place_of.get(key, MISSING)]

    def find(self, given: Listed[Images], key: str) -> list[Key | None]:
        """The truth's id for each predicted image; its own if it counts as empty; None to leave it out."""
        images, hints, ids = self.join.images, self.join.hints, self.objects.images.ids
        given = images.renumbered(given, hints)
        places = images.index.pair(given.items, key)[0]
        found = [None if place == MISSING else ids[place] for place in places]
        if (unknown := given.unplaced(places)) and (fate := images.fate_of_unknown(hints)) != "skip":
            left_out = images.are_left_out(given.items, key)
            for index in (index for index in unknown if not left_out[index]):
                found[index] = given.items.ids[index]
                if fate is None or found[index] in self.place_of:
                    raise unknown_images(images.index, given, unknown, self.objects.notices)
        return found

    def images_of(self, keys: Sequence[Key]) -> Images:
        """Those that the truth lacks have nothing but their id."""
        known = [key for key in keys if key in self.place_of]
        images = chosen(self.objects.images, [self.place_of[key] for key in known])
        if len(known) == len(keys):
            return images
        images = extended(images, [str(key) for key in keys if key not in self.place_of])
        return chosen(images, ImageIndex(images, "").pair(Images(keys), "id")[0])

    def part(self, keys: Sequence[Key]) -> Objects:
        """The objects of these images, which become its list."""
        truth = self.objects
        places = np.array([self.place_of.get(key, MISSING) for key in keys], np.int64)
        rows, image = _members(self._rows, places)
        marks = None
        if truth.marks and self._marks:
            mark_rows, mark_image = _members(self._marks, places)
            marks = Marks(mark_image, truth.marks.label[mark_rows], truth.marks.bits[mark_rows])
        part = replace(truth.take(rows), images=self.images_of(keys), image=image, marks=marks)
        return replace(part, masks=part.masks.compact()) if part.masks is not None else part

    @cached_property
    def digest(self) -> str:
        """The same for the same truth, wherever it was read."""
        truth = self.objects
        digest = hashlib.sha256(
            repr((list(truth.images.ids), list(truth.classes.ids), truth.sigmas)).encode()
        )
        for holder in (truth, truth.masks, truth.marks):
            for column in vars(holder).values() if holder is not None else ():
                if isinstance(column, np.ndarray) and not column.dtype.hasobject:
                    digest.update(np.ascontiguousarray(column).data)
        return digest.hexdigest()


def _members(groups: Groups, places: Counts) -> tuple[Indices, Indices]:
    """The rows of the chosen groups, and each one's position in `places`."""
    starts = groups.offsets[places]
    counts = np.where(places == MISSING, 0, groups.offsets[places + 1] - starts)
    rows = groups.rows[ranges(starts, counts)[0]]
    return rows, np.repeat(np.arange(len(places), dtype=np.int32), counts)
