"""Pairs the predicted images with the truth's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Images, Key
from apmeter.data.rows import chosen, extended, inverse, key_order
from apmeter.errors import InputError, Notice
from apmeter.join.file_names import MISSING, all_names, cores, folded, go_by_name, split_name, tidy
from apmeter.join.hints import Hints, ImageList
from apmeter.join.image_index import ImageIndex
from apmeter.join.lists import Listed, Paired
from apmeter.join.mismatches import refuse_renamed, unknown_images
from apmeter.spelling import option


class ImageJoin:
    def __init__(self, truth: Listed[Images], hints: Hints) -> None:
        self._truth, images = truth, truth.items
        self._left_out = [ImageIndex(split, truth.source) for split in images.other_splits]
        order = list(range(len(images)))
        if hints.images:
            images, order = _only_listed(truth, hints.images)
            others = sorted(set(range(len(truth.items))) - set(order))
            self._left_out.append(ImageIndex(chosen(truth.items, others), truth.source))
        self._listed_at = by_id = key_order(images.ids)
        self._orders: dict[str, list[Key]] = {}
        if by_id != list(range(len(images))):
            images, order = chosen(images, by_id), [order[place] for place in by_id]
        self.index = ImageIndex(with_given_sizes(images, hints.size_index), truth.source)
        """The images to score, in the order that breaks ties."""
        self.places = inverse(order, len(truth.items) + len(images))[: len(truth.items)]

    def pair(
        self, predictions: Listed[Images], hints: Hints, truth_notices: Sequence[Notice] = ()
    ) -> Paired[Images]:
        predictions = self.renumbered(predictions, hints)
        places, key = self.index.pair(predictions.items, hints.image_key)
        paired = self.settle(predictions, places, key, hints, truth_notices)
        if hints.unpredicted_images != "skip":
            return paired
        assert paired.places is not None and paired.truth_places is not None
        order = sorted(set(paired.places) - {MISSING})
        new_place = [*inverse(order, len(paired.items)), MISSING]
        truth_places, places = (
            [new_place[place] for place in old] for old in (paired.truth_places, paired.places)
        )
        return paired._replace(items=chosen(paired.items, order), truth_places=truth_places, places=places)

    def renumbered(self, predictions: Listed[Images], hints: Hints) -> Listed[Images]:
        """With the ids that the predicted numbers stand for, if they are shifted or are positions."""
        if not (hints.image_offset or hints.image_order):
            return predictions
        numbers = image_numbers(predictions.items) or image_numbers(predictions.items, by_core=True)
        if numbers is None:
            raise InputError(
                f"{option('image_order' if hints.image_order else 'image_offset')} is for numbered images, "
                f"but {predictions.source} names them ({examples(all_names(predictions.items))}). Leave it "
                "out.",
                "bad-option",
            )
        ids: list[Key] = [number + hints.image_offset for number in numbers]
        if hints.image_order:
            id_at: dict[Key, Key] = dict(enumerate(self._in_order(hints.image_order)))
            ids = [id_at.get(place, f"position {place}") for place in ids]
        return replace(predictions, items=replace(predictions.items, ids=ids, names=None))

    def _in_order(self, order: str) -> list[Key]:
        if order not in self._orders:
            images = self.index.images
            keys: Sequence[Key] = (
                all_names(images) if order == "name" else images.ids if order == "id" else self._listed_at
            )
            self._orders[order] = [images.ids[place] for place in key_order(keys)]
        return self._orders[order]

    def fate_of_unknown(self, hints: Hints) -> str | None:
        """Of a predicted image that the truth lacks: "skip", "empty", or None if it is an error."""
        return hints.unknown_images or (
            "skip" if hints.images else None if self.index.images.complete else "empty"
        )

    def are_left_out(self, others: Images, key: str) -> list[bool]:
        """Which of them the truth has, though the user's list or split doesn't."""
        places = [index.pair(others, key)[0] for index in self._left_out] or [[MISSING] * len(others)]
        return [max(own) != MISSING for own in zip(*places, strict=True)]

    def settle(
        self,
        predictions: Listed[Images],
        places: list[int],
        key: str,
        hints: Hints,
        truth_notices: Sequence[Notice],
    ) -> Paired[Images]:
        """What follows from these places: the unknown images are left out, added as empty, or refused."""
        images, others, source = self.index.images, predictions.items, self.index.source
        if key == "name":
            _refuse_shared_places(predictions, places, self.index)
        if not hints.as_is and go_by_name(self._truth.items):
            from apmeter.join.spellings import refuse_twins

            refuse_twins(self._truth, self.places, places)
        unknown, notices = predictions.unplaced(places), tuple[Notice, ...]()
        if unknown and (hints.images or (self._left_out and max(places) != MISSING)):
            left_out, before = self.are_left_out(others, key), len(unknown)
            unknown = [index for index in unknown if not left_out[index]]
            message = (
                f"Left out {counted(before - len(unknown), 'predicted image')} of the other splits of "
                f"{source}."
            )
            notices = (Notice("images-left-out", message),) * (len(unknown) < before and not hints.images)
        if not unknown:
            return Paired(with_sizes_of(images, others, places), self.places, places, key, notices)

        if key != "core" and not (hints.as_is or hints.unknown_images or hints.images):
            refuse_renamed(self.index, predictions, places, unknown)
        names = [others.name(index) for index in unknown]
        which = f"{counted(len(names), 'predicted image')} ({examples(names)})"
        fate, paired = self.fate_of_unknown(hints), len(places) - places.count(MISSING)
        if paired and fate == "skip":
            message = f"Left out {which} that {(hints.images or self.index).source} doesn't list."
            notices = (Notice("images-left-out", message),)
            return Paired(with_sizes_of(images, others, places), self.places, places, key, notices)
        if hints.unknown_images != "empty" and (fate != "empty" or len(unknown) > paired):
            raise unknown_images(self.index, predictions, unknown, truth_notices)

        added = dict(zip(unknown, range(len(images), len(images) + len(unknown)), strict=True))
        images = with_given_sizes(extended(images, names), hints.size_index)
        order = key_order(images.ids)
        new_place = [*inverse(order, len(order)), MISSING]
        places = [new_place[added.get(index, place)] for index, place in enumerate(places)]
        message = f"{source} has no labels for {which}, so every detection there is a false positive."
        return Paired(
            with_sizes_of(chosen(images, order), others, places),
            [new_place[place] for place in self.places],
            places,
            key,
            (*notices, Notice("images-without-labels", message)),
        )


def image_numbers(images: Images, by_core: bool = False) -> list[int] | None:
    """If all are numbered, by id or as in 007.jpg, or `by_core` as in frame_007.jpg."""
    if set(map(type, images.ids)) <= {int}:
        return cast(list[int], images.ids)
    stems = cores(Images(images.ids)) if by_core else [split_name(str(key)).stem for key in images.ids]
    return list(map(int, stems)) if all(stem.isdecimal() and len(stem) < 19 for stem in stems) else None


def _only_listed(truth: Listed[Images], listed: ImageList) -> tuple[Images, list[int]]:
    """The listed images, and their places in the truth: past its end for those that have no labels."""
    places, _ = ImageIndex(truth.items, truth.source).pair(listed.images)
    absent = [index for index, place in enumerate(places) if place == MISSING]
    names = [listed.images.name(index) for index in absent]
    if absent and (truth.items.complete or len(absent) == len(places)):
        raise InputError(
            f"{listed.source} lists {counted(len(absent), 'image')} that {truth.source} lacks: "
            f"{examples(names)}. The truth has {examples(all_names(truth.items))}. "
            f"Pass {option('images')} a list of the truth's images.",
            "unknown-images",
        )
    for place, index in enumerate(absent, len(truth.items)):
        places[index] = place
    order = list(dict.fromkeys(places))
    images = replace(chosen(extended(truth.items, names), order), complete=True)
    if listed.numbers:
        number_at = dict(zip(places, listed.numbers, strict=True))
        images = replace(images, ids=[number_at[place] for place in order], names=all_names(images))
    return images, order


def with_given_sizes(images: Images, given: ImageIndex | None) -> Images:
    """The user's sizes go before the file's own."""
    if not given or given.images.sizes is None:
        return images
    places = np.array(given.pair(images)[0], np.intp)
    sizes = np.full((len(images), 2), np.nan) if images.sizes is None else images.sizes.copy()
    sizes[places != MISSING] = given.images.sizes[places[places != MISSING]]
    return replace(images, sizes=sizes)


def with_sizes_of(images: Images, others: Images, places: list[int]) -> Images:
    """With the other side's sizes where this one has none."""
    if others.sizes is None:
        return images
    sizes = np.full((len(images) + 1, 2), np.nan)  # The spare row takes the sizes of MISSING images.
    sizes[np.array(places, np.intp)] = others.sizes
    known = sizes[:-1] if images.sizes is None else np.where(images.sizes > 0, images.sizes, sizes[:-1])
    return replace(images, sizes=known)


def _refuse_shared_places(others: Listed[Images], places: list[int], index: ImageIndex) -> None:
    """Two different images must not both be taken for one. "a" and "a.jpg" may be the same."""
    taken: dict[int, list[int]] = {}
    spell = tidy if others.items.names else folded  # With a record or a file each, a and A are two.
    for position, place in enumerate(places):
        for earlier in taken.get(place, ()):
            one, other = others.items.name(earlier), others.items.name(position)
            ours, theirs = split_name(spell(one)), split_name(spell(other))
            if one != other and ours[:2] == theirs[:2] and len({ours.extension, theirs.extension, ""}) < 3:
                continue
            raise InputError(
                f"{others.source} has two images, {quoted(one)} and {quoted(other)}, that could both be "
                f"{quoted(index.images.name(place))} in {index.source}. "
                "Give them different names, or name them on both sides with their folder and extension.",
                "ambiguous-image",
            )
        if place != MISSING:
            taken.setdefault(place, []).append(position)
