"""What a class hierarchy implies: a dog's box is an animal's box too."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from apmeter.base.arrays import Counts, Indices
from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Classes, Key, Objects
from apmeter.data.rows import used
from apmeter.errors import InputError, Notice
from apmeter.join.classes import class_names, pair_classes, with_more
from apmeter.join.file_names import MISSING
from apmeter.join.lists import classes_of

MOST_IMPLIED_ROWS = 100_000_000


class Relatives:
    """A list of classes for each class."""

    def __init__(self, lists: Sequence[Sequence[int]]) -> None:
        self._counts = np.array([len(labels) for labels in lists], np.int64)
        self._starts = self._counts.cumsum() - self._counts
        self._labels = np.fromiter(chain.from_iterable(lists), np.int32)

    def of(self, label: Indices) -> tuple[Counts, Indices]:
        """A row for each relative of each label: the label's position, and the relative."""
        counts = self._counts[label]
        if counts.sum() > MOST_IMPLIED_ROWS:
            raise InputError(
                f"The hierarchy implies more than {MOST_IMPLIED_ROWS:,} boxes or labels. Score fewer images.",
                "too-large",
            )
        source = np.repeat(np.arange(len(label)), counts)
        shift = self._starts[label] - (counts.cumsum() - counts)
        return source, self._labels[shift[source] + np.arange(len(source))]


@dataclass(frozen=True)
class Lineage:
    ancestors: Relatives
    descendants: Relatives

    def expand_objects(self, truth: Objects) -> Objects:
        """Follow each row with a copy for each ancestor, unless the file has all those copies already."""
        source, ancestor = self.ancestors.of(truth.label)
        if _has_copies(truth, source[:1], ancestor[:1]) and _has_copies(truth, source, ancestor):
            return replace(truth, inherited=np.zeros(len(truth), np.bool_))
        rows = np.repeat(np.arange(len(truth)), np.bincount(source, minlength=len(truth)) + 1)
        inherited = np.diff(rows, prepend=-1) == 0
        label = truth.label[rows]
        label[inherited] = ancestor
        return replace(truth.take(rows), label=label, inherited=inherited)


def with_lineage(truth: Objects, tree: Mapping[Key, Iterable[Key]], source: str) -> tuple[Objects, Lineage]:
    """The truth with all the classes of a tree (each class's ancestors), and how they are related."""
    listed = Classes(list(tree))
    places = pair_classes(classes_of(truth), listed)[0]
    in_use, paired = used(truth.label, len(truth.classes)), set(places)
    strays = [name for at, name in enumerate(class_names(truth.classes)) if in_use[at] and at not in paired]
    if strays and len(strays) == sum(in_use):
        raise InputError(
            f"No class of {truth.source} ({examples(strays)}) is in the hierarchy {source} "
            f"({examples(tree)}). Name the classes alike in both.",
            "unknown-classes",
        )
    if strays:
        message = (
            f"{source} lacks {counted(len(strays), 'class')} ({examples(strays)}), scored without ancestors."
        )
        truth = replace(truth, notices=(*truth.notices, Notice("not-in-hierarchy", message)))
    lacking = [index for index, place in enumerate(places) if place == MISSING]
    for place, index in enumerate(lacking, len(truth.classes)):
        places[index] = place
    truth = replace(truth, classes=with_more(truth.classes, listed, lacking))

    place_of = dict(zip(tree, places, strict=True))
    ancestors: list[list[int]] = [[] for _ in truth.classes.ids]
    descendants: list[list[int]] = [[] for _ in truth.classes.ids]
    for name, above in tree.items():
        for ancestor in sorted(place_of[other] for other in above):
            ancestors[place_of[name]].append(ancestor)
            descendants[ancestor].append(place_of[name])
    return truth, Lineage(Relatives(ancestors), Relatives(descendants))


def _has_copies(truth: Objects, source: Counts, label: Indices) -> bool:
    """Whether the truth has the box of each source row under the label too, in the same image."""
    if truth.boxes is None:
        return False
    rows = np.flatnonzero(np.isin(truth.image, truth.image[source]))
    given = np.column_stack([truth.image[rows], truth.label[rows], truth.boxes[rows]])
    wanted = np.column_stack([truth.image[source], label, truth.boxes[source]])
    return set(map(bytes, wanted)) <= set(map(bytes, given))
