"""The one join: gives the truth and any predictions the same images, classes and unit."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Classes, Images, Mark, Marks, Objects, Scene
from apmeter.data.rows import chosen, extended, inverse, key_order, moved, used
from apmeter.data.units import in_one_unit
from apmeter.errors import InputError, Notice
from apmeter.join.classes import (
    counted_in_order,
    pair_classes,
    shifted,
    sorted_classes,
    spelled_twice,
    takes_names_from,
    told_apart,
    with_more,
    with_names,
)
from apmeter.join.file_names import MISSING, all_names
from apmeter.join.hints import Exclusions, Hints, ImageList
from apmeter.join.images import ImageIndex, refuse_shared_places
from apmeter.join.mismatches import refuse_unrelated_classes, unknown_classes, unknown_images
from apmeter.spelling import option


class Join:
    """One truth, prepared once for any number of prediction sets."""

    def __init__(self, truth: Objects, hints: Hints | None = None) -> None:
        self.hints = hints = hints or Hints()
        self._left_out = ImageIndex(Images([]), truth.source)
        if twins := spelled_twice(truth.classes):
            message = (
                f"{truth.source} has class names that differ only in spelling ({examples(twins)}). "
                "They are scored as separate classes: if they are one, spell them alike."
            )
            truth = replace(truth, notices=(*truth.notices, Notice("similar-classes", message)))
        truth = _with_named_classes(truth, hints)
        if hints.images:
            truth, left_out = _only_listed(truth, hints.images)
            self._left_out = ImageIndex(left_out, truth.source)
        truth = _sorted_images(truth)
        if hints.sizes:
            truth = replace(truth, images=_with_given_sizes(truth.images, hints.sizes))
        self._index = ImageIndex(truth.images, truth.source)
        self.truth = self._with_exclusions(truth, hints.exclude) if hints.exclude else truth
        """The truth alone, with its final order and names, and in its own unit."""

    def with_hints(self, **changes: Any) -> Self:
        """The same prepared truth, with other hints about the predictions."""
        other = copy(self)
        other.hints = replace(self.hints, **changes)
        return other

    def scene(self, predictions: Objects) -> Scene:
        notices = [*self.truth.notices, *predictions.notices]
        predictions = self._with_named_classes(predictions)
        truth, image_places, image_key = self._pair_images(predictions, notices)
        classes, class_places, class_key = self._pair_classes(predictions, notices)
        images = _with_sizes_of(truth.images, predictions.images, image_places)
        classes = told_apart(classes, truth)
        truth = replace(truth, images=images, classes=classes)
        predictions = moved(predictions, images, classes, image_places, class_places)
        # An error about sizes would otherwise hide the next thing that the user has to put right.
        also = [notice.message for notice in notices if notice.code == "unknown-classes"]
        truth, predictions = in_one_unit(truth, predictions, " ".join(also))
        return Scene(truth, predictions, tuple(notices), f"images by {image_key}, classes by {class_key}")

    def _with_named_classes(self, predictions: Objects) -> Objects:
        hints = self.hints
        if hints.pred_classes:
            predictions = replace(predictions, classes=replace(predictions.classes, names=None))
        if hints.class_offset and len(predictions):
            predictions = shifted(predictions, hints.class_offset)
        listed = hints.pred_classes or hints.classes
        if listed and not hints.class_order and not any(predictions.classes.names or ()):
            return with_names(predictions, listed)
        return predictions

    def _pair_images(self, predictions: Objects, notices: list[Notice]) -> tuple[Objects, list[int], str]:
        """The truth, with any images that have no label file added, and the predicted images' places."""
        truth, others = self.truth, predictions.images
        places, key = self._index.pair(others, self.hints.image_key)
        if key == "name":
            refuse_shared_places(others, places, predictions.source, self._index)
        elif not self.hints.image_key and self._index.stems_disagree(others, places):
            message = (
                "The predicted image ids were taken for the truth's ids, but they also fit its file names, "
                "which pair them differently. If they are file names, pass "
                f"{option('join_images_by', 'name')}."
            )
            notices.append(Notice("image-ids-fit-names", message))
        if MISSING not in places:
            return truth, places, key

        in_use = used(predictions.image, len(others))
        unknown = [index for index, place in enumerate(places) if place == MISSING and in_use[index]]
        paired = len(places) - places.count(MISSING)
        if self.hints.images:
            elsewhere = self._left_out.pair(others, key)[0]
            unknown = [index for index in unknown if elsewhere[index] == MISSING]
        if not unknown:
            return truth, places, key
        names = [others.name(index) for index in unknown]
        which = f"{counted(len(names), 'predicted image')} ({examples(names)})"
        asked = self.hints.unknown_images
        if paired and (asked == "skip" or (self.hints.images and not asked)):
            message = f"Left out {which} that {(self.hints.images or truth).source} doesn't list."
            notices.append(Notice("images-left-out", message))
            return truth, places, key
        if asked != "empty" and (truth.images.complete or len(unknown) > paired):
            raise unknown_images(truth, predictions, unknown)

        message = f"{truth.source} has no labels for {which}, so every detection there is a false positive."
        notices.append(Notice("images-without-labels", message))
        for place, index in enumerate(unknown, len(truth.images)):
            places[index] = place
        images = extended(truth.images, names)
        images = _with_given_sizes(images, self.hints.sizes) if self.hints.sizes else images
        new_places = inverse(key_order(images.ids), len(images))
        truth = _sorted_images(replace(truth, images=images))
        return truth, [place if place == MISSING else new_places[place] for place in places], key

    def _pair_classes(self, predictions: Objects, notices: list[Notice]) -> tuple[Classes, list[int], str]:
        """The truth's classes, then the predicted ones that it lacks, and the predicted classes' places."""
        classes, others, hints = self.truth.classes, predictions.classes, self.hints
        if hints.class_order:
            places, key = counted_in_order(classes, others, hints.class_order), f"{hints.class_order} index"
        else:
            places, key = pair_classes(self.truth, others, hints.class_key)
        if MISSING not in places:
            return classes, places, key

        in_use = used(predictions.label, len(others))
        lacking = [index for index, place in enumerate(places) if place == MISSING and in_use[index]]
        if not lacking:
            return classes, places, key
        if len(self.truth) and not (
            hints.as_is or hints.class_agnostic or hints.class_order or hints.class_key
        ):
            refuse_unrelated_classes(self.truth, predictions, places)
        lacking = [lacking[place] for place in key_order([others.ids[index] for index in lacking])]
        for place, index in enumerate(lacking, len(classes)):
            places[index] = place
        if not hints.class_agnostic:
            notices.append(unknown_classes(classes, others, lacking, hints.class_offset))
        return with_more(classes, others, lacking), places, key

    def _with_exclusions(self, truth: Objects, exclude: Exclusions) -> Objects:
        image = np.array(self._index.pair(Images(exclude.images))[0], np.int32)
        others = Classes(exclude.classes)
        label = np.array(pair_classes(truth, others)[0], np.int32)
        numbered = all(isinstance(key, int) for key in exclude.images)
        if numbered and not self.hints.images and len(image) and image.max() == MISSING:
            raise InputError(
                f"{exclude.source} gives images by index ({examples(exclude.images)}), and the truth has "
                f"none of them. Pass {option('images')} with the 'name index' list.",
                "unknown-images",
            )
        kept = (image != MISSING) & (label != MISSING)
        columns = [image[kept], label[kept], np.full(kept.sum(), Mark.EXCLUDED, np.uint8)]
        if (marks := truth.marks) is not None:
            columns = [np.concatenate(pair) for pair in zip(vars(marks).values(), columns, strict=True)]
        return replace(truth, marks=Marks(*columns))


def _with_named_classes(truth: Objects, hints: Hints) -> Objects:
    if hints.truth_classes:
        return with_names(truth, hints.truth_classes)
    if hints.classes and takes_names_from(truth.classes, hints.classes):
        return with_names(truth, hints.classes)
    return sorted_classes(truth)


def _sorted_images(truth: Objects) -> Objects:
    order = key_order(truth.images.ids)
    if order == list(range(len(order))):
        return truth
    return moved(truth, chosen(truth.images, order), truth.classes, inverse(order, len(order)))


def _only_listed(truth: Objects, listed: ImageList) -> tuple[Objects, Images]:
    """The truth of the listed images, and the images left out. A listed image may have no labels."""
    places, _ = ImageIndex(truth.images, truth.source).pair(listed.images)
    absent = [index for index, place in enumerate(places) if place == MISSING]
    names = [listed.images.name(index) for index in absent]
    if absent and (truth.images.complete or len(absent) == len(places)):
        raise InputError(
            f"{listed.source} lists {counted(len(absent), 'image')} that {truth.source} lacks: "
            f"{examples(names)}. The truth has {examples(all_names(truth.images))}. "
            f"Pass {option('images')} a list of the truth's images.",
            "unknown-images",
        )
    for place, index in enumerate(absent, len(truth.images)):
        places[index] = place
    everything = extended(truth.images, names)
    order = list(dict.fromkeys(places))
    images = replace(chosen(everything, order), complete=True)
    if listed.numbers:
        number_at = dict(zip(places, listed.numbers, strict=True))
        images = replace(images, ids=[number_at[place] for place in order], names=all_names(images))
    new_places = inverse(order, len(everything))
    left_out = chosen(everything, [old for old, new in enumerate(new_places) if new == MISSING])
    return moved(truth, images, truth.classes, new_places), left_out


def _with_given_sizes(images: Images, given: Images) -> Images:
    """The user's sizes go before the file's own."""
    places = np.array(ImageIndex(given, option("image_sizes")).pair(images)[0], np.intp)
    sizes = np.full((len(images), 2), np.nan) if images.sizes is None else images.sizes.copy()
    if given.sizes is not None:
        sizes[places != MISSING] = given.sizes[places[places != MISSING]]
    return replace(images, sizes=sizes)


def _with_sizes_of(images: Images, others: Images, places: list[int]) -> Images:
    """With the other side's sizes where this one has none."""
    if others.sizes is None:
        return images
    sizes = np.full((len(images) + 1, 2), np.nan)  # The spare row takes the sizes of MISSING images.
    sizes[np.array(places, np.intp)] = others.sizes
    known = sizes[:-1] if images.sizes is None else np.where(images.sizes > 0, images.sizes, sizes[:-1])
    return replace(images, sizes=known)
