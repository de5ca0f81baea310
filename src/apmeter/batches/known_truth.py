"""A truth that is loaded once, and handed out a few images at a time."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from apmeter.base.arrays import Counts, Indices
from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Images, Key, Marks, Objects
from apmeter.data.rows import chosen, extended
from apmeter.engine.grouping import Groups, group_rows
from apmeter.errors import InputError, Notice
from apmeter.formats.arrays.batches import Item
from apmeter.formats.arrays.stacks import object_count
from apmeter.join.class_join import ClassJoin, classes_of
from apmeter.join.file_names import MISSING, NameIndex, all_names
from apmeter.join.hints import Hints
from apmeter.join.join import Join


class KnownTruth:
    def __init__(self, as_read: Objects, hints: Hints) -> None:
        self.as_read, self._hints = as_read, hints
        self.objects = truth = Join(as_read, hints).truth
        self.class_join = ClassJoin(classes_of(as_read), hints)
        self._place_of = dict(zip(truth.images.ids, range(len(truth.images)), strict=True))
        self._rows = group_rows(truth.image, len(truth.images))
        self._marks = truth.marks and group_rows(truth.marks.image, len(truth.images))
        self._counts: list[int] = [*np.diff(self._rows.offsets).tolist(), 0]  # MISSING finds the 0.

    def object_count(self, key: Key) -> int:
        return self._counts[self._place_of.get(key, MISSING)]

    def find(self, key: Key, predictions: Item) -> Key | None:
        """The truth's id for a predicted image; its own if it counts as empty; None to leave it out."""
        hints, truth = self._hints, self.objects
        if hints.image_key != "name" and key in self._place_of:
            return key
        if hints.image_key == "name" or (hints.image_key is None and self._may_be_a_name(key)):
            place = self._names.find(str(key))
            if place != MISSING:
                return truth.images.ids[place]
        if (
            not object_count(predictions)
            or hints.unknown_images == "skip"
            or (hints.images and not hints.unknown_images)
        ):
            return None
        if key in self._place_of or (truth.images.complete and hints.unknown_images != "empty"):
            raise self._unknown(f"the image_id {quoted(key)}")
        return key

    def part(self, keys: Sequence[Key]) -> Objects:
        """The objects of these images, which become its list. Those that the truth lacks are empty."""
        truth = self.objects
        places = np.array([self._place_of.get(key, MISSING) for key in keys], np.int64)
        images = _chosen_images(truth.images, keys, places)
        rows, image = _members(self._rows, places)
        marks = None
        if truth.marks and self._marks:
            mark_rows, mark_image = _members(self._marks, places)
            marks = Marks(mark_image, truth.marks.label[mark_rows], truth.marks.bits[mark_rows])
        part = replace(truth.take(rows), images=images, image=image, marks=marks)
        return replace(part, masks=part.masks.compact()) if part.masks is not None else part

    def unlabelled_notices(self, seen: Sequence[Key]) -> tuple[Notice, ...]:
        """About the predicted images that count as empty."""
        unknown = [key for key in seen if key not in self._place_of]
        which = f"{counted(len(unknown), 'predicted image')} ({examples(unknown)})"
        if 2 * len(unknown) > len(seen) and self._hints.unknown_images != "empty":
            raise self._unknown(which)
        message = (
            f"{self.objects.source} has no labels for {which}, so every detection there is a false positive."
        )
        return (Notice("images-without-labels", message),) if unknown else ()

    @cached_property
    def digest(self) -> str:
        """The same for the same truth, wherever it was read."""
        truth = self.objects
        digest = hashlib.sha256(repr((list(truth.images.ids), list(truth.classes.ids))).encode())
        for holder in (truth, truth.masks, truth.marks):
            for column in vars(holder).values() if holder is not None else ():
                if isinstance(column, np.ndarray):
                    digest.update(np.ascontiguousarray(column).data)
        return digest.hexdigest()

    @cached_property
    def _names(self) -> NameIndex:
        return NameIndex(all_names(self.objects.images), self.objects.source)

    def _may_be_a_name(self, key: Key) -> bool:
        return isinstance(key, str) or not self._ids_fit_other_names

    @cached_property
    def _ids_fit_other_names(self) -> bool:
        """If so, numbers could pair by id in one batch and by name in the next, with different meanings."""
        numbers = [key for key in self.objects.images.ids if isinstance(key, int)]
        try:
            places = [self._names.find(str(key)) for key in numbers]
        except InputError:
            return True
        return any(
            place not in (MISSING, self._place_of[key]) for key, place in zip(numbers, places, strict=True)
        )

    def _unknown(self, which: str) -> InputError:
        images = self.objects.images
        ours = (
            key if str(key) == name else (key, name)
            for key, name in zip(images.ids, all_names(images), strict=True)
        )
        return InputError(
            f"{self.objects.source} lacks {which}. It has {examples(ours)}. If the ids are file names, pass "
            'join_images_by="name". To leave such images out pass unknown_images="skip", or "empty" if they '
            "hold nothing.",
            "unknown-images",
        )


def _chosen_images(images: Images, keys: Sequence[Key], places: Counts) -> Images:
    is_known = places != MISSING
    known = chosen(images, places[is_known].tolist())
    if is_known.all():
        return known
    both = extended(known, [str(key) for key, place in zip(keys, places, strict=True) if place == MISSING])
    return chosen(both, np.argsort(np.argsort(~is_known, kind="stable")).tolist())


def _members(groups: Groups, places: Counts) -> tuple[Indices, Indices]:
    """The rows of the chosen groups, and each one's position in `places`."""
    starts = groups.offsets[places]
    counts = np.where(places == MISSING, 0, groups.offsets[places + 1] - starts)
    rows = groups.rows[np.arange(counts.sum()) + np.repeat(starts + counts - counts.cumsum(), counts)]
    return rows, np.repeat(np.arange(len(places), dtype=np.int32), counts)
