"""The one join: pairs two sides' lists, and gives the mapping that brings their rows into one scene."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from apmeter.base.arrays import Flags
from apmeter.base.phrases import examples
from apmeter.data.columns import Classes, Images, Mark, Marks, Objects, Scene
from apmeter.data.rows import joined_marks, moved, moved_marks
from apmeter.data.units import can_be_fractions, in_unit, needs_sizes
from apmeter.errors import InputError, Notice
from apmeter.join.class_join import ClassJoin
from apmeter.join.classes import pair_classes
from apmeter.join.file_names import MISSING
from apmeter.join.hints import Exclusions, Hints
from apmeter.join.image_index import ImageIndex
from apmeter.join.images import ImageJoin
from apmeter.join.lists import Listed, Lists, Paired
from apmeter.join.mismatches import unknown_sizes
from apmeter.join.regrouping import of_chosen_classes, only_chosen
from apmeter.spelling import option


@dataclass(frozen=True, eq=False, repr=False)
class Pairing:
    images: Paired[Images]
    classes: Paired[Classes]
    normalised: bool = False
    """Whether both sides stay fractions of the image, for lack of sizes."""
    marks: Marks | None = None
    notices: tuple[Notice, ...] = ()
    predicted: Flags | None = None

    @classmethod
    def of(cls, sides: tuple[Lists, Lists], images: Paired[Images], classes: Paired[Classes]) -> Self:
        """In pixels if the sizes allow it. Otherwise in fractions of the image, if both sides are."""
        truth, predictions = (side.side for side in sides)
        marks = truth.marks and moved_marks(truth.marks, images.truth_places, classes.truth_places)
        notices = (*truth.notices, *predictions.notices, *images.notices, *classes.notices)
        sizes = images.items.sizes
        for lists, places in zip(sides, (images.truth_places, images.places), strict=True):
            if not needs_sizes(lists.side):
                continue
            listed = lists.images.relisted(images.items, places)
            unknown = listed.rows > 0 if sizes is None else (listed.rows > 0) & ~(sizes.min(axis=1) > 0)
            if unknown.any():
                if not all(can_be_fractions(each.side) or not each.images.rows.any() for each in sides):
                    raise unknown_sizes(listed, unknown, classes.notices)
                return cls(images, classes, True, marks, notices)
        return cls(images, classes, False, marks, notices)

    def scene(self, truth: Objects, predictions: Objects) -> Scene:
        """Of any rows in the lists that were paired."""
        images, classes = self.images, self.classes
        truth = moved(
            replace(truth, marks=None), images.items, classes.items, images.truth_places, classes.truth_places
        )
        predictions = moved(predictions, images.items, classes.items, images.places, classes.places)
        truth, predictions = (
            in_unit(side, self.normalised) for side in (replace(truth, marks=self.marks), predictions)
        )
        return Scene(
            truth,
            predictions,
            self.notices,
            f"images by {images.key}, classes by {classes.key}",
            self.predicted,
        )


class Join:
    """One truth's lists, prepared once for any number of prediction sets."""

    def __init__(self, truth: Lists, hints: Hints) -> None:
        self.truth, self.hints = truth, hints
        self.classes = ClassJoin(truth.classes, hints)
        self.images = ImageJoin(truth.images, hints)
        self._excluded = self._marks_of(hints.exclude) if hints.exclude else None

    def with_hints(self, **changes: Any) -> Self:
        """The same prepared truth, with other hints about the predictions."""
        other = copy(self)
        other.hints = replace(self.hints, **changes)
        return other

    def pair_images(self, predictions: Listed[Images]) -> Paired[Images]:
        return self.images.pair(predictions, self.hints, self.truth.side.notices)

    def pair(self, predictions: Lists, images: Paired[Images] | None = None) -> Pairing:
        """Pass the images if they are paired already."""
        images = images or self.pair_images(predictions.images)
        classes = self.classes.pair(predictions.classes, self.hints)
        excluded = self._excluded
        if self.hints.only_classes:
            _, chosen, unknown = only_chosen(classes.items, self.hints)
            if unknown and len(predictions.classes.items):
                raise InputError(unknown[0].message, "bad-option")
            classes = of_chosen_classes(classes, self.hints)
            excluded = excluded and moved_marks(excluded, None, chosen)
        pairing = Pairing.of((self.truth, predictions), images, classes)
        if excluded is None:
            return pairing
        if images.items.ids is not self.images.index.images.ids:  # Some were added or left out.
            places = ImageIndex(images.items, "").pair(self.images.index.images, "id")[0]
            excluded = moved_marks(excluded, places, None)
        return replace(pairing, marks=joined_marks([pairing.marks, excluded]))

    def scene(self, predictions: Objects) -> Scene:
        """Where the truth has its rows."""
        return self.pair(Lists.of(predictions)).scene(self.truth.side, predictions)

    def truth_alone(self) -> Objects:
        """In its prepared lists, and in its own unit."""
        truth = moved(
            self.truth.side,
            self.images.index.images,
            self.classes.listed.items,
            self.images.places,
            self.classes.places,
        )
        return replace(truth, marks=joined_marks([truth.marks, self._excluded]))

    def _marks_of(self, exclude: Exclusions) -> Marks:
        """In the truth's prepared lists."""
        places = self.images.index.pair(Images(exclude.images))[0]
        numbered = all(isinstance(key, int) for key in exclude.images)
        if numbered and not self.hints.images and max(places, default=0) == MISSING:
            raise InputError(
                f"{exclude.source} gives images by index ({examples(exclude.images)}), and the truth has "
                f"none of them. Pass {option('images')} with the 'name index' list.",
                "unknown-images",
            )
        image = np.array(places, np.int32)
        label = np.array(pair_classes(self.classes.listed, Classes(exclude.classes))[0], np.int32)
        kept = (image != MISSING) & (label != MISSING)
        return Marks(image[kept], label[kept], np.full(kept.sum(), Mark.EXCLUDED, np.uint8))
