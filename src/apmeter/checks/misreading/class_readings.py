"""Other ways to read the predicted class numbers: shifted, or as places in an ordering of the truth's."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from apmeter.base.arrays import Flags, Indices
from apmeter.checks.misreading.evidence import FEWEST_MATCHES, beyond_luck, distinct
from apmeter.checks.misreading.trial_images import TrialImages
from apmeter.data.columns import Classes, Key, Objects, Scene
from apmeter.data.rows import chosen_classes, used
from apmeter.engine.pairs import Pairs
from apmeter.errors import InputError
from apmeter.join.class_join import ClassJoin
from apmeter.join.classes import is_numbered
from apmeter.join.file_names import MISSING
from apmeter.join.hints import Hints
from apmeter.join.lists import Listed

FAR_MORE = 2
LEAST_SHARE = 0.1
"""Of the located objects, what another reading must put right."""
COCO_IDS = sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83})


class Numbering(NamedTuple):
    """The two sides' own lists of classes, and what the user said of how they pair."""

    truth: Classes
    predicted: Classes
    hints: Hints
    joined: Hints | None = None
    """What the scene was joined with, if its classes aren't simply the predicted ones."""

    @classmethod
    def of_joined(cls, scene: Scene) -> Self:
        """For a scene whose sides were paired by id, and whose own lists are gone."""
        classes = scene.classes
        has_objects = used(scene.truth.label, len(classes))
        named = [classes.name(label) != str(key) for label, key in enumerate(classes.ids)]
        listed = chosen_classes(classes, np.flatnonzero(named if any(named) else has_objects).tolist())
        if is_numbered(listed) and set(listed.ids) <= set(COCO_IDS) and set(listed.ids) & set(COCO_IDS[-10:]):
            listed = Classes(COCO_IDS)  # a few images hold only some of them
        return cls(listed, Classes(classes.ids), Hints())

    @property
    def is_open(self) -> bool:
        """Whether the predicted classes are bare numbers. A name means what it says."""
        return is_numbered(replace(self.predicted, names=None) if self.hints.pred_classes else self.predicted)

    def labels(self, hints: Hints, scene_classes: Classes) -> Indices:
        """The scene's label for each predicted class, as the join itself pairs them under these hints."""
        join = ClassJoin(Listed("", self.truth), replace(hints, truth_classes=None))
        places = np.array(join.pair(Listed("", self.predicted), hints).places, np.intp)
        label_of = {key: label for label, key in reversed(list(enumerate(scene_classes.ids)))}
        known = [label_of.get(key, MISSING) for key in join.listed.items.ids]
        unknown = range(len(known), len(known) + len(places))  # they follow the truth's, in any join
        label_at = np.array([*known, *(unknown if self.joined else [MISSING] * len(places))], np.int32)
        return label_at[places]

    def own_places(self, predictions: Objects) -> Indices:
        """Each row's position in `predicted`."""
        if self.joined is None:
            return predictions.label
        labels = self.labels(replace(self.joined, as_is=True), predictions.classes)
        places = np.zeros(len(predictions.classes) + len(labels), np.int32)
        places[labels] = np.arange(len(labels))
        return places[predictions.label]

    def others(self) -> Iterator[Hints]:
        """Every reading worth a try. Of two that match equally, the earlier is the likelier."""
        numbers = [key for key in self.truth.ids if isinstance(key, int)]
        has_gaps = bool(numbers) and max(numbers) - min(numbers) >= len(numbers)
        orders = ["contiguous", None, "alphabetical"] if has_gaps else [None, "contiguous", "alphabetical"]
        for order in orders if numbers else [None, "alphabetical"]:
            for offset in (0, -1) if order else (0, -1, 1):
                yield replace(self.hints, class_offset=offset, class_order=order, as_is=False)


class Relabelling(NamedTuple):
    hints: Hints | None
    """None for an order that no option describes."""
    labels: Indices
    """Of the sample's detections."""
    examples: list[tuple[Key, str]]
    """Predicted numbers, and the classes that they stand for."""
    truth_is_numbered: bool = False


class _Located:
    """The pairs of a detection and an object that it lies on, whatever their classes."""

    def __init__(self, sample: TrialImages, pairs: Pairs) -> None:
        self.pairs, self.class_count = pairs, len(sample.truth.classes)
        self.truth_label = sample.truth.label[pairs.truth]

    def right(self, labels: Indices, among: Flags | bool = True) -> int:
        """How many objects get their own class under these labels."""
        return distinct(self.pairs.truth[(labels[self.pairs.detection] == self.truth_label) & among])

    def likeliest(self, keys: Indices, key_count: int, among: Flags | slice = slice(None)) -> Indices:
        """For each key that detections have, the class on which they most often lie."""
        cells = keys[self.pairs.detection].astype(np.int64) * self.class_count + self.truth_label
        cells, counts = np.unique(cells[among], return_counts=True)
        key, label = np.divmod(cells[counts.argsort(kind="stable")], self.class_count)
        likeliest = np.full(key_count, MISSING, np.int32)
        likeliest[key] = label  # the commonest is written last
        return likeliest

    def far_better(self, labels: Indices, present: Indices, among: Flags, strays: Flags) -> bool:
        """Whether `labels` beat the present ones on these pairs, by more than luck would.

        With one class, or a handful of boxes, luck can't be ruled out. It is then enough that `strays`,
        detections of no class in the truth's list, are put right.
        """
        gained, lost = self.right(labels, among), self.right(present, among)
        if gained < max(FAR_MORE * lost, FEWEST_MATCHES, LEAST_SHARE * distinct(self.pairs.truth)):
            return False
        tries = distinct(self.pairs.truth[among])
        is_clear = gained == tries or (2 * gained > tries and gained >= FAR_MORE * (lost + FEWEST_MATCHES))
        if is_clear and self.right(labels, among & strays[self.pairs.detection]):
            return True
        shares = np.bincount(self.truth_label, minlength=self.class_count + 1) / len(self.truth_label)
        chance = float(shares[np.minimum(labels[self.pairs.detection][among], self.class_count)].mean())
        return beyond_luck(gained, tries, max(chance, lost / tries))


def same_class(sample: TrialImages, pairs: Pairs, labels: Indices) -> Pairs:
    kept = labels[pairs.detection] == sample.truth.label[pairs.truth]
    return Pairs(*(column[kept] for column in pairs))


def better_classes(
    sample: TrialImages, pairs: Pairs, present: Indices, numbering: Numbering
) -> Relabelling | None:
    """The reading, if any, that gives far more of the located objects their own class."""
    located, predictions = _Located(sample, pairs), sample.predictions
    needed = max(FEWEST_MATCHES, LEAST_SHARE * distinct(pairs.truth))
    if not numbering.is_open or not _could_gain(located, predictions.label, present, needed):
        return None
    try:
        classes, places = predictions.classes, numbering.own_places(predictions)
    except InputError:
        return None  # The predictions list a class that they don't use, and that couldn't be paired.

    listed = set(numbering.truth.ids)
    is_stray = np.array([key not in listed for key in classes.ids] + [True])
    if 0 in listed and (zero := classes.ids.index(0)) not in sample.truth.label:
        is_stray[zero] = True  # a background class, or Roboflow's parent class
    best, best_rank = None, (0, 0)
    for hints in numbering.others():
        with suppress(InputError):  # the join would refuse that remedy
            table = numbering.labels(hints, classes)
            labels = table[places]
            changed = (labels != present)[pairs.detection]
            rank = (located.right(labels), -int(is_stray[np.minimum(table, len(classes))].sum()))
            if rank > best_rank and located.far_better(labels, present, changed, is_stray[present]):
                best, best_rank = Relabelling(hints, labels, []), rank
    return _any_order(sample, located, places, best.labels if best else present, numbering) or best


def _could_gain(located: _Located, keys: Indices, present: Indices, needed: float) -> bool:
    """Whether any relabelling at all could put enough right. Few honest models leave that much room."""
    if len(located.truth_label) < needed:
        return False
    labels = located.likeliest(keys, located.class_count)[keys]
    return located.right(labels, (labels != present)[located.pairs.detection]) >= needed


def _any_order(
    sample: TrialImages, located: _Located, places: Indices, present: Indices, numbering: Numbering
) -> Relabelling | None:
    """A pairing that is learnt from every other image, if it holds on the rest."""
    is_odd = np.repeat(np.arange(len(sample.offsets) - 1) % 2 == 1, np.diff(sample.offsets))
    tested = is_odd[located.pairs.detection]
    table = located.likeliest(places, len(numbering.predicted), ~tested)
    labels = table[places]
    if not located.far_better(labels, present, tested, np.zeros_like(is_odd)):
        return None
    right = located.pairs.detection[labels[located.pairs.detection] == located.truth_label]
    commonest = np.bincount(places[right]).argsort(kind="stable")[::-1][: min(3, distinct(places[right]))]
    name = sample.truth.classes.name
    examples = [(numbering.predicted.ids[at], name(table[at])) for at in commonest]
    return Relabelling(None, labels, examples, is_numbered(numbering.truth))
