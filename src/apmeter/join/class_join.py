"""Pairs the predicted classes with the truth's."""

from dataclasses import replace

import numpy as np

from apmeter.base.phrases import examples
from apmeter.data.columns import Classes
from apmeter.data.rows import chosen_classes, inverse, key_order
from apmeter.errors import InputError, Notice
from apmeter.join.classes import (
    LETTERS,
    class_names,
    counted_in_order,
    is_numbered,
    pair_classes,
    plain,
    shifted,
    spelled_twice,
    takes_names_from,
    told_apart,
    with_more,
    with_names,
)
from apmeter.join.file_names import MISSING
from apmeter.join.hints import Hints
from apmeter.join.lists import Listed, Paired
from apmeter.join.mismatches import refuse_unrelated_classes, unknown_classes
from apmeter.join.regrouping import merged, through, unused_names
from apmeter.spelling import option


class ClassJoin:
    def __init__(self, truth: Listed[Classes], hints: Hints) -> None:
        self._notices: tuple[Notice, ...] = ()
        self._twins = twins = spelled_twice(truth.items)
        if twins:
            message = (
                f"{truth.source} has class names that differ only in spelling ({examples(twins)}). "
                "They are scored as separate classes: if they are one, spell them alike."
            )
            self._notices = (Notice("similar-classes", message),)
        listed = hints.truth_classes
        if listed is None and hints.classes and takes_names_from(truth.items, hints.classes):
            listed = hints.classes
        if listed:
            classes, self.places = with_names(truth, listed)
        else:
            order = key_order(truth.items.ids)
            classes, self.places = chosen_classes(truth.items, order), inverse(order, len(order))
        self._own, self._own_places = truth.relisted(classes, self.places), self.places
        """Before any are merged. The predicted numbers refer to these."""
        self._merged_places: list[int] | None = None
        if hints.class_map or hints.truth_classes:
            classes, self._merged_places = merged(classes, hints)
            self.places = through(self.places, self._merged_places)
        self.listed = truth.relisted(classes, self.places) if self._merged_places else self._own
        """The truth's classes, with their final order and names."""
        is_named = listed and not is_numbered(truth.items)
        self.only_listed = sorted(set(range(len(classes))) - set(self.places)) if is_named else []
        """Where the truth names its classes, those that only the user's list has."""

    def pair(self, predictions: Listed[Classes], hints: Hints, *, is_part: bool = False) -> Paired[Classes]:
        """The truth's classes come first, and then the predicted ones that it lacks."""
        truth, classes, notices = self.listed, self.listed.items, self._notices
        if not is_part and _counts_from_one(self._own.items, predictions.items, hints):
            hints = replace(hints, class_offset=-1)
            message = (
                f"{predictions.source} counts classes from 1: it has no class 0, and has a class "
                f"{len(self._own.items)}, one past the last of {truth.source}. To take the numbers as they "
                f"are, pass {option('join_classes_by', 'id')}."
            )
            notices += (Notice("classes-from-one", message),)
        predictions, named = _named(predictions, hints)
        others = predictions.items
        if hints.class_order:
            places, key = (
                counted_in_order(self._own.items, self._own_places, others, hints.class_order),
                f"{hints.class_order} index",
            )
        else:
            places, key = self._pair(others, hints)
        if self._merged_places is not None:
            places = through(places, self._merged_places)
        if hints.class_map:
            notices += unused_names(hints, self._own.items, others)
            predictions, places, renamed = self._with_new_names(predictions, places, hints)
            named, others = through(named, renamed), predictions.items
        for twins in () if hints.as_is or hints.class_agnostic or is_part or not len(others) else self._twins:
            # Letters may be classes in both cases, and a model that knows both spellings tells them apart.
            if len(twins[0]) > LETTERS and not set(twins) <= set(class_names(others)):
                raise InputError(
                    f"{truth.source} has class names that differ only in spelling ({examples(twins)}), and "
                    f"the predictions don't have both. Spell them alike, or pass {option('as_is', True)} if "
                    "they are separate classes.",
                    "ambiguous-class",
                )
        if lacking := predictions.unplaced(places):
            # In a part of the predictions, it is no fault that none has a class of the truth.
            is_told = hints.as_is or hints.class_agnostic or hints.class_order or hints.class_key
            if truth.rows.any() and not is_told and not (is_part and _kinds(classes) & _kinds(others)):
                refuse_unrelated_classes(truth, predictions, places)
            lacking = [lacking[place] for place in key_order([others.ids[index] for index in lacking])]
            for place, index in enumerate(lacking, len(classes)):
                places[index] = place
            if not hints.class_agnostic:
                notices += (unknown_classes(others, lacking),)
            classes = with_more(classes, others, lacking)
        if named is not None:
            places = through(named, places)
        return Paired(told_apart(classes, truth), self.places, places, key, notices)

    def _pair(self, others: Classes, hints: Hints) -> tuple[list[int], str]:
        own = self._own
        if self._merged_places is not None:  # Of classes that become one, the first stands for all.
            first = np.unique(self._merged_places, return_index=True)[1]
            own = replace(
                own, count=lambda: np.bincount(first, self.listed.rows, len(self._own.items)).astype(np.int64)
            )
        return pair_classes(own, others, hints.class_key)

    def _with_new_names(
        self, predictions: Listed[Classes], places: list[int], hints: Hints
    ) -> tuple[Listed[Classes], list[int], list[int]]:
        """Those without a partner may have one under their new names. Last comes where each has gone."""
        others = predictions.items
        loose = [index for index, place in enumerate(places) if place == MISSING]
        paired = [index for index, place in enumerate(places) if place != MISSING]
        renamed, moves = merged(chosen_classes(others, loose), hints)
        targets = {plain(name) for _, name in hints.class_map}
        by_name = {
            plain(name): place
            for place, name in enumerate(class_names(self.listed.items))
            if plain(name) in targets
        }
        listed = with_more(chosen_classes(others, paired), renamed, range(len(renamed)))
        onward = inverse(paired, len(others))
        for index, move in zip(loose, moves, strict=True):
            onward[index] = len(paired) + move
        partners = [places[index] for index in paired] + [
            by_name.get(plain(name), MISSING) for name in class_names(renamed)
        ]
        return predictions.relisted(listed, onward), partners, onward


def _counts_from_one(truth: Classes, others: Classes, hints: Hints) -> bool:
    """Whether a list of results fits the truth's list of indices only so, and the user has said nothing."""
    is_told = hints.as_is or hints.class_offset or hints.class_order or hints.class_key or hints.pred_classes
    if is_told or not (others.may_count_from_one and truth.first_index == 0 and truth.names):
        return False
    if hints.classes and list(hints.classes.names) != list(truth.names):
        return False
    count = len(truth)
    fits = count in others.ids and set(others.ids) <= set(range(1, count + 1))
    return fits and list(truth.ids) == list(range(count))


def _named(predictions: Listed[Classes], hints: Hints) -> tuple[Listed[Classes], list[int] | None]:
    """As the options shift and name them, and each one's new place if it has moved."""
    if hints.pred_classes:
        predictions = predictions.relisted(replace(predictions.items, names=None), None)
    if hints.class_offset and predictions.rows.any():
        predictions = shifted(predictions, hints.class_offset)
    listed = hints.pred_classes or hints.classes
    if not listed or hints.class_order or any(predictions.items.names or ()):
        return predictions, None
    classes, places = with_names(predictions, listed)
    return predictions.relisted(classes, places), places


def _kinds(classes: Classes) -> set[type]:
    """Whether the classes go by numbers, by names or by both."""
    return {*map(type, classes.ids), *map(type, (classes.names or ())[:1])}
