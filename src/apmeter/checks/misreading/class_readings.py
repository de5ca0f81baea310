"""Other ways to read the predicted classes: shifted, counting the truth's, or in any order."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from math import log
from typing import NamedTuple, Self

import numpy as np

from apmeter.base.arrays import Counts, Flags, Indices
from apmeter.checks.misreading.evidence import FAR_MORE, FEWEST_MATCHES, LEAST_SHARE, LUCK, surprise
from apmeter.checks.misreading.trial_images import TrialImages
from apmeter.data.columns import Classes, Scene
from apmeter.data.rows import chosen_classes, used
from apmeter.engine.pairs import Pairs
from apmeter.errors import InputError
from apmeter.join.class_join import ClassJoin
from apmeter.join.classes import is_numbered, pair_classes
from apmeter.join.file_names import MISSING
from apmeter.join.hints import Hints
from apmeter.join.lists import Listed, classes_of

COCO_IDS = sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83})


class Numbering(NamedTuple):
    """The two sides' own lists of classes, and what the user said of how they pair."""

    join: ClassJoin
    predicted: Listed[Classes]
    hints: Hints
    truth_places: Sequence[int]
    """Of the labels that the truth's rows have."""

    @classmethod
    def of_joined(cls, scene: Scene) -> Self:
        """For a scene whose sides were paired by id, and whose own lists are gone."""
        classes = scene.classes
        has_objects = used(scene.truth.label, len(classes))
        named = [classes.name(label) != str(key) for label, key in enumerate(classes.ids)]
        listed = chosen_classes(classes, np.flatnonzero(named if any(named) else has_objects).tolist())
        if is_numbered(listed) and set(listed.ids) <= set(COCO_IDS) and set(listed.ids) & set(COCO_IDS[-10:]):
            listed = Classes(COCO_IDS)  # a few images hold only some of them
        join = ClassJoin(Listed("", listed), Hints())
        places = pair_classes(join.listed, Classes(classes.ids), "id")[0]
        return cls(
            join,
            replace(classes_of(scene.predictions), items=Classes(classes.ids)),
            Hints(as_is=True, class_key=None if is_numbered(Classes(classes.ids)) else "id"),
            places,
        )

    @property
    def truth(self) -> Classes:
        return self.join.listed.items

    @property
    def is_open(self) -> bool:
        """Whether the predicted classes are bare numbers."""
        classes = self.predicted.items
        return is_numbered(replace(classes, names=None) if self.hints.pred_classes else classes)

    def labels(self, hints: Hints) -> Indices | None:
        """Each predicted class's place among the truth's, or MISSING. None if the join refuses the hints."""
        try:
            places = np.array(self.join.pair(self.predicted, hints).places, np.int32)
        except InputError:
            return None
        return np.where(places < len(self.truth), places, np.int32(MISSING))

    def others(self) -> Iterator[Hints]:
        """Every rule worth a try. Of two that match equally, the earlier is the likelier."""
        hints = replace(self.hints, as_is=False)
        if not self.is_open:
            yield replace(hints, class_key="id")
            return
        numbers = [key for key in self.truth.ids if isinstance(key, int)]
        has_gaps = bool(numbers) and max(numbers) - min(numbers) >= len(numbers)
        orders = ["contiguous", None] if has_gaps else [None, "contiguous"] if numbers else [None]
        for order in (*orders, "alphabetical", "listed"):
            for offset in (0, -1) if order else (0, -1, 1):
                yield replace(hints, class_offset=offset, class_order=order)


class Relabelling(NamedTuple):
    labels: Indices
    """Of each predicted class."""
    hints: Hints | None = None
    """None for an order that no rule describes."""
    is_whole: bool = True
    """False if the boxes don't show what every class stands for."""


class Located:
    """How often each predicted class lies on each of the truth's."""

    def __init__(self, trial: TrialImages, pairs: Pairs, numbering: Numbering) -> None:
        self.numbering, self.own = numbering, trial.predictions.label[pairs.detection]
        self.true = np.array(numbering.truth_places, np.int32)[trial.truth.label[pairs.truth]]
        self.own, self.true = self.own[self.true >= 0], self.true[self.true >= 0]

    def right(self, labels: Indices) -> Counts:
        """For each predicted class, how many objects get their own class under these labels."""
        return np.bincount(self.own[labels[self.own] == self.true], minlength=len(labels))

    def learnt(self, prior: Indices) -> Indices:
        """The one-to-one labels that put most right. The prior's stand where the boxes say too little."""
        class_count = len(self.numbering.truth)
        cells, counts = np.unique(self.own.astype(np.int64) * class_count + self.true, return_counts=True)
        own, true = np.divmod(cells, class_count)
        order = np.argsort(-counts - 1.5 * (prior[own] == true), kind="stable")
        label_of: dict[int, int] = {}
        taken = set()
        ranked = zip(own[order].tolist(), true[order].tolist(), strict=True)
        for key, label in chain(
            compress(ranked, counts[order] > (prior[own] != true)[order]), enumerate(prior.tolist())
        ):
            if key not in label_of and label not in taken and label != MISSING:
                label_of[key] = label
                taken.add(label)
        return np.array([label_of.get(key, MISSING) for key in range(len(prior))], np.int32)

    def far_better(self, labels: Indices, present: Indices, choices: float = 0) -> bool:
        """Whether they beat the present ones where they differ, by more than luck would.

        `choices` is the log of the number of labellings that they were picked from. With one class, or a
        handful of boxes, luck can't be ruled out. A rule then needs only to put stray classes right.
        """
        differs = labels != present
        right, tries = self.right(labels), int(np.count_nonzero(differs[self.own]))
        gained, lost = int(right[differs].sum()), int(self.right(present)[differs].sum())
        if gained < max(FAR_MORE * lost, FEWEST_MATCHES, LEAST_SHARE * tries):
            return False
        is_clear = gained == tries or (3 * gained > tries and gained >= FAR_MORE * (lost + FEWEST_MATCHES))
        if is_clear and not choices and right[self.are_strays(present)].any():
            return True
        shares = np.bincount(self.true, minlength=len(self.numbering.truth) + 1) / len(self.true)
        chance = float(shares[labels[self.own[differs[self.own]]]].mean())
        return surprise(gained, tries, max(chance, lost / tries)) > choices - log(LUCK)

    def improves_on(self, rule: Indices, learnt: Indices) -> bool:
        """Whether a rule fails for some classes. The worse a model names classes, the more that takes."""
        differs, right = learnt != rule, self.right(learnt)
        gained, lost = int(right[differs].sum()), int(self.right(rule)[differs].sum())
        errors = 1 - int(right.sum()) / len(self.own)
        return surprise(gained, gained + lost, 0.5) > 2 + 8 * errors * int(np.count_nonzero(right[differs]))

    def are_strays(self, labels: Indices) -> Flags:
        """The predicted classes that the truth lacks, or has empty: as class 0, or from the user's list."""
        ids = self.numbering.truth.ids
        zero = ids.index(0) if 0 in ids and ids.index(0) not in self.true else MISSING
        strays: Flags = (labels == MISSING) | (labels == zero)
        return strays | np.isin(labels, listed) if (listed := self.numbering.join.only_listed) else strays

    def any_order(self, prior: Indices) -> Indices | None:
        """An order of their own, if that is far better than the prior."""
        labels = self.learnt(prior)
        moved = (labels != prior) & (self.right(labels) > 0)
        choices = 1e-9 + int(moved.sum()) * log(len(self.numbering.truth))
        are_named = not self.numbering.is_open or self.numbering.join.only_listed
        if are_named and self.are_strays(prior)[labels != prior].all():
            choices = 0  # Another word for a class that nothing else is predicted for is likely enough.
        return labels if self.far_better(labels, prior, choices) else None


def could_gain(located: Located, present: Indices) -> bool:
    """Whether any relabelling could put enough right. Few honest models leave that much room."""
    wrong = present[located.own] != located.true
    is_poor = np.bincount(located.own[wrong], minlength=len(present)) > 1.5 * located.right(present)
    rows = wrong & is_poor[located.own]
    if np.count_nonzero(rows) < LEAST_SHARE * len(rows) and not located.are_strays(present).any():
        # Any model gets a few rare classes wrong, but seldom twice in the same way.
        cells = Counter(zip(located.own[rows].tolist(), located.true[rows].tolist(), strict=True))
        return sum(count for count in cells.values() if count > 1) >= FEWEST_MATCHES
    return int(np.count_nonzero(rows)) >= FEWEST_MATCHES


def better_classes(located: Located, present: Indices, more: Callable[[], Located]) -> Relabelling | None:
    """The reading, if any, that gives far more of the located objects their own class.

    `more` gives a larger sample, to judge whether it holds for the rare classes too.
    """
    if not could_gain(located, present) or list(located.numbering.predicted.items.ids) == ["object"]:
        return None
    numbering, rules = located.numbering, []
    # Counting every row takes longer than the rest, so it waits until a rule has passed on the sample's.
    count = partial(np.bincount, located.own, minlength=len(present))
    sampled = numbering._replace(predicted=replace(numbering.predicted, count=count))
    for hints in numbering.others():
        labels = sampled.labels(hints)
        if labels is not None and located.far_better(labels, present) and numbering.labels(hints) is not None:
            rules.append(Relabelling(labels, hints))
    if not rules and located.any_order(present) is None:
        return None
    located, in_use = more(), numbering.predicted.rows > 0
    rules.sort(
        key=lambda rule: (-located.right(rule.labels).sum(), located.are_strays(rule.labels)[in_use].sum())
    )
    labels = located.learnt(rules[0].labels if rules else present)
    right = located.right(labels)
    if rules and not located.improves_on(rules[0].labels, labels):
        # Classes left over on both sides are a sign that the rule holds only for the common ones.
        unclaimed = np.setdiff1d(np.flatnonzero(numbering.join.listed.rows), rules[0].labels[in_use])
        if not (len(unclaimed) and (rules[0].labels[in_use] == MISSING).any()):
            return rules[0]
    is_sure = (right >= 3) & (FAR_MORE * right > np.bincount(located.own, minlength=len(right)))
    if not numbering.is_open:  # One of many names that lie on a class isn't that class's other name.
        is_sure &= FAR_MORE * right > np.bincount(located.true, minlength=len(numbering.truth) + 1)[labels]
        if not (is_sure & (labels != present)).any():
            return None
    unsure = np.flatnonzero(in_use & ~is_sure)
    free = np.setdiff1d(np.arange(len(numbering.truth)), labels[is_sure])
    labels[unsure] = MISSING
    if len(unsure) == len(free) == 1 and right[unsure[0]]:  # Only one way is left.
        labels[unsure], free = free, free[:0]
    return Relabelling(labels, None, not (len(unsure) and len(free)))
