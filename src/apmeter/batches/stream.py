"""Takes batches in: each image once, and either all of a batch or none of it."""

import warnings
from collections.abc import Sequence
from operator import mul
from typing import Any

import numpy as np

from apmeter.base.phrases import counted
from apmeter.batches.scorer import Scorer, Stacked
from apmeter.batches.state import Tally
from apmeter.checks.misreading.report import misreadings
from apmeter.checks.notices import sampled_notices
from apmeter.data.columns import Key, Scene
from apmeter.engine.pairs import MOST_PAIRS
from apmeter.errors import InputError, Notice
from apmeter.formats.arrays.batches import Batch, read_batch, two_images_one_id
from apmeter.formats.arrays.stacks import Stack, object_count, stack_items
from apmeter.formats.request import Side

MOST_WAITING_ROWS = 65_536
"""Boxes are matched this many at a time, since setting the matcher up costs more than a batch of them."""
OBJECTS_TO_INSPECT = 300
"""The first images are checked for misread boxes and classes, until they have held so many objects."""


class Stream:
    def __init__(self, scorer: Scorer, tally: Tally | None = None) -> None:
        self.scorer = scorer
        self._tally = tally or Tally()
        self._waiting: list[Stacked] = []
        self._waiting_rows = self._waiting_pairs = 0
        self._inspected = sum(self._tally.object_counts.values())
        self._unwarned: list[Notice] = []

    @property
    def image_count(self) -> int:
        return len(self._tally.object_counts)

    def tally(self) -> Tally:
        """With nothing left waiting."""
        self._match_waiting()
        return self._tally

    def add(self, predictions: Any, targets: Any) -> None:
        tally, found = self._tally, read_batch(predictions, "predictions")
        given = self._targets(targets, found)
        if not found.items:
            return
        ids = self._ids(found, given)
        first, repeats = self._new_images(ids, found, given)
        if first:
            self._take(first, found, given)
            tally.note(found.notices + (given.notices if given else ()))
        tally.has_ids = found.ids is not None or (given is not None and given.ids is not None)
        tally.repeats += repeats

    def warn(self, stacklevel: int) -> None:
        """Say what looks misread. It mustn't end a training run, nor wait for someone to print the result."""
        while self._unwarned:
            notice = self._unwarned.pop(0)
            warnings.warn(f"apmeter [{notice.code}]: {notice.message}", stacklevel=stacklevel + 1)

    def _targets(self, targets: Any, found: Batch) -> Batch | None:
        if targets is None:
            if self.scorer.truth is None:
                raise InputError(
                    "update() needs the targets too, unless the Evaluator was given truth=.", "bad-batch"
                )
            return None
        given = read_batch(targets, "targets")
        if len(given.items) != len(found.items):
            raise InputError(
                f"There are predictions for {counted(len(found.items), 'image')} and targets for "
                f"{len(given.items):,}. Give both for each image, in the same order.",
                "bad-batch",
            )
        return given

    def _ids(self, found: Batch, given: Batch | None) -> Sequence[Key]:
        ids = given.ids if given and given.ids is not None else found.ids
        if found.ids not in (None, ids):
            raise InputError(
                "The predictions and the targets have different image_ids. Give both in the same order.",
                "bad-batch",
            )
        if ids is None and self.scorer.truth is not None:
            raise InputError(
                "With truth=, each image needs an 'image_id', in its predictions or in its target.",
                "missing-field",
            )
        check_same_numbering(self._tally.has_ids, ids is not None)
        return range(self.image_count, self.image_count + len(found.items)) if ids is None else ids

    def _new_images(
        self, ids: Sequence[Key], found: Batch, given: Batch | None
    ) -> tuple[dict[Key, int], int]:
        """Each new image's position in the batch, and the number of repeats."""
        truth, counts = self.scorer.truth, self._tally.object_counts
        first: dict[Key, int] = {}
        repeats = 0
        for position, listed in enumerate(ids):
            key = listed if truth is None else truth.find(listed, found.items[position])
            if key is None:
                continue
            if key not in counts and first.setdefault(key, position) == position:
                continue
            repeats += 1
            if truth is None and given is not None:
                earlier = counts[key] if key in counts else object_count(given.items[first[key]])
                if earlier != object_count(given.items[position]):
                    raise two_images_one_id(key)
        return first, repeats

    def _take(self, first: dict[Key, int], found: Batch, given: Batch | None) -> None:
        truth, positions = self.scorer.truth, list(first.values())
        targets = self._stack(given, positions, "truth") if given and truth is None else None
        batch = Stacked(list(first), self._stack(found, positions, "predictions"), targets)
        counts = [truth.object_count(key) for key in first] if truth else targets.counts if targets else []
        pairs = sum(map(mul, counts, batch.predictions.counts))
        if pairs <= MOST_PAIRS and self._is_sound(batch):
            if self._waiting_rows >= MOST_WAITING_ROWS or self._waiting_pairs + pairs > MOST_PAIRS:
                self._match_waiting()
            self._waiting.append(batch)
            self._waiting_rows += sum(batch.predictions.counts) + sum(counts)
            self._waiting_pairs += pairs
        else:
            self._match(batch)
        self._tally.object_counts.update(zip(first, counts, strict=True))

    def _stack(self, batch: Batch, positions: list[int], side: Side) -> Stack:
        items = batch.items if len(positions) == len(batch.items) else [batch.items[i] for i in positions]
        return stack_items(items, self.scorer.requests[side], lambda i: f"{batch.name}[{positions[i]}]")

    def _is_sound(self, batch: Stacked) -> bool:
        """Whether matching it later is sure to succeed. Any other batch is matched, or refused, at once."""
        tally, targets = self._tally, batch.targets
        if not (self.scorer.boxes_can_wait and tally.parts):
            return False
        return self._is_plain(batch.predictions, tally.predicted_labels) and (
            targets is None or self._is_plain(targets, tally.truth_labels)
        )

    def _is_plain(self, stack: Stack, accepted: set[Key]) -> bool:
        for key, column in stack.columns.items():
            if key == "labels":
                is_free = self.scorer.takes_any_number and column.dtype.kind == "i"
                if not (is_free or accepted.issuperset(column.tolist())):
                    return False
            elif column.dtype.kind == "f" and not np.isfinite(column).all():
                return False
        return stack.class_lists is None

    def _match_waiting(self) -> None:
        if self._waiting:
            self._match(Stacked.joined(self._waiting))
            self._waiting, self._waiting_rows, self._waiting_pairs = [], 0, 0

    def _match(self, batch: Stacked) -> None:
        matched, tally = self.scorer.match(batch), self._tally
        if self._inspected < OBJECTS_TO_INSPECT:
            self._inspect(matched.scene)
        tally.add(matched.part, self.scorer.protocol)
        tally.truth_labels.update(matched.truth_labels)
        tally.predicted_labels.update(matched.predicted_labels)

    def _inspect(self, scene: Scene) -> None:
        protocol, tally = self.scorer.protocol, self._tally
        misread = misreadings(scene, protocol, "evaluator")
        if not self.scorer.hints.as_is:
            self._unwarned += [notice for notice in misread if notice.code not in tally.notices]
        tally.note([*misread, *sampled_notices(scene, protocol)])
        self._inspected += len(scene.truth)


def check_same_numbering(has_ids: bool | None, other_has_ids: bool | None) -> None:
    if {has_ids, other_has_ids} == {True, False}:
        raise InputError(
            "Some images have an 'image_id' and others don't, so repeats can't be told from new images. "
            "Give every image an id, or none.",
            "bad-batch",
        )
