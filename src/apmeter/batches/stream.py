"""Matches batches as they come, each image once, and keeps their tally."""

import warnings
from collections.abc import Callable, Sequence
from operator import mul
from typing import Any

import numpy as np

from apmeter.batches.scorer import Matched, Scorer
from apmeter.batches.state import ClassNames, Stacked, Tally
from apmeter.checks.misreading.report import misreadings
from apmeter.checks.notices import sampled_notices
from apmeter.data.columns import Key, Scene
from apmeter.engine.pairs import MOST_PAIRS
from apmeter.engine.prepare import CLEANING_NOTICES
from apmeter.errors import Notice
from apmeter.formats.arrays.batches import Batch, two_images_one_id
from apmeter.formats.arrays.stacks import Stack, object_count, stack_items
from apmeter.formats.request import Side

MOST_WAITING_ROWS = 65_536
"""Boxes are matched this many at a time, since setting the matcher up costs more than a batch of them."""
OBJECTS_TO_INSPECT = 300
"""The first images are checked for misread boxes and classes, until they have held so many objects."""


class Stream:
    def __init__(self, scorer: Scorer, tally: Tally) -> None:
        self.scorer = scorer
        self.tally = tally
        self._waiting: list[Stacked] = []
        self._waiting_rows = self._waiting_pairs = 0
        self._inspected = sum(self.tally.object_counts.values())
        self._unwarned: list[Notice] = []

    def flushed(self) -> Tally:
        """The tally, with nothing left waiting."""
        if self._waiting:
            self._keep(self.scorer.match(Stacked.joined(self._waiting)))
            self._waiting, self._waiting_rows, self._waiting_pairs = [], 0, 0
        return self.tally

    def fork(self, keys: tuple[str, ...]) -> "Stream":
        return Stream(self.scorer, self.flushed().copy(keys))

    def prepare(
        self, ids: Sequence[Key], keys: Sequence[Key | None], found: Batch, given: Batch | None
    ) -> Callable[[], None]:
        """Do all that can fail, and return the step that takes the batch in. The ids stand for `keys`."""
        truth, tally = self.scorer.truth, self.tally
        first, repeats = self._new_images(keys, given if truth is None else None)
        positions = list(first.values())
        targets = self._stack(given, positions, "truth") if given and truth is None and first else None
        batch = Stacked(list(first), self._stack(found, positions, "predictions"), targets) if first else None
        counts = [truth.object_count(key) for key in first] if truth else targets.counts if targets else []
        names = self._class_names(batch) if batch else {}
        pairs = sum(map(mul, counts, batch.predictions.counts)) if batch else 0
        matched = (
            None if not batch or (pairs <= MOST_PAIRS and self._is_sound(batch)) else self.scorer.match(batch)
        )

        def take() -> None:
            if matched:
                self._keep(matched)
            elif batch:
                if self._waiting_rows >= MOST_WAITING_ROWS or self._waiting_pairs + pairs > MOST_PAIRS:
                    self.flushed()
                self._waiting.append(batch)
                self._waiting_rows += sum(batch.predictions.counts) + sum(counts)
                self._waiting_pairs += pairs
            if batch and self.scorer.keep_shapes:
                tally.batches.append(batch)
            tally.class_names |= names
            tally.object_counts.update(zip(first, counts, strict=True))
            if truth:
                tally.given.update(
                    zip(ids, zip(keys, map(object_count, found.items), strict=True), strict=True)
                )
            tally.note(found.notices + (given.notices if given else ()))
            tally.has_ids = found.ids is not None or (given is not None and given.ids is not None)
            tally.repeats += repeats

        return take

    def warn(self, stacklevel: int) -> None:
        """Say what looks misread. It mustn't end a training run, nor wait for someone to print the result."""
        while self._unwarned:
            notice = self._unwarned.pop(0)
            warnings.warn(f"apmeter [{notice.code}]: {notice.message}", stacklevel=stacklevel + 1)

    def _new_images(self, keys: Sequence[Key | None], targets: Batch | None) -> tuple[dict[Key, int], int]:
        """Each new image's position in the batch, and the number of repeats."""
        counts, repeats = self.tally.object_counts, 0
        first: dict[Any, int] = dict(zip(keys, range(len(keys)), strict=True))
        if len(first) == len(keys) and None not in first and counts.keys().isdisjoint(first):
            return first, 0
        first = {}
        for position, key in enumerate(keys):
            if key is None or (key not in counts and first.setdefault(key, position) == position):
                continue
            repeats += 1
            if targets is not None:
                earlier = counts[key] if key in counts else object_count(targets.items[first[key]])
                if earlier != object_count(targets.items[position]):
                    raise two_images_one_id(key)
        return first, repeats

    def _stack(self, batch: Batch, positions: list[int], side: Side) -> Stack:
        items = batch.items if len(positions) == len(batch.items) else [batch.items[i] for i in positions]
        return stack_items(
            items, self.scorer.pipeline.requests[side], lambda i: f"{batch.name}[{positions[i]}]", batch.keys
        )

    def _class_names(self, batch: Stacked) -> ClassNames:
        """All so far, for each side that names classes in this batch."""
        sides = {"predictions": batch.predictions, "targets": batch.targets}
        names = {side: stack.class_names for side, stack in sides.items() if stack and stack.class_names}
        return self.tally.with_names(names) if names else {}

    def _is_sound(self, batch: Stacked) -> bool:
        """Whether matching it later is sure to succeed. Any other batch is matched, or refused, at once."""
        tally, targets = self.tally, batch.targets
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

    def _keep(self, matched: Matched) -> None:
        tally = self.tally
        if self._inspected < OBJECTS_TO_INSPECT:
            self._inspect(matched.scene)
        tally.note([notice for notice in matched.scene.notices if notice.code in CLEANING_NOTICES])
        tally.add(matched.part, self.scorer.protocol)
        tally.truth_labels.update(matched.truth_labels)
        tally.predicted_labels.update(matched.predicted_labels)

    def _inspect(self, scene: Scene) -> None:
        protocol, tally = self.scorer.protocol, self.tally
        misread = misreadings(scene, protocol, "evaluator")
        if not self.scorer.hints.as_is:
            self._unwarned += [
                notice for notice in misread if notice.code not in (*tally.notices, "no-better-than-luck")
            ]
        tally.note([*misread, *sampled_notices(scene, protocol)])
        self._inspected += len(scene.truth)
