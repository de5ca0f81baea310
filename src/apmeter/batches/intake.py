"""Takes batches in: either all of a batch or none of it, and from one thread at a time."""

import threading
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from apmeter.base.phrases import counted
from apmeter.batches.scorer import PREDICTIONS, Scorer
from apmeter.batches.state import Tally
from apmeter.batches.stream import Stream
from apmeter.data.columns import Images, Key
from apmeter.errors import InputError
from apmeter.formats.arrays.batches import Batch, read_batch
from apmeter.formats.arrays.stacks import object_count
from apmeter.join.file_names import split_name
from apmeter.join.image_index import IMAGE_KEYS
from apmeter.join.lists import Listed
from apmeter.spelling import option


class Intake:
    """Image ids may fit a loaded truth's ids and its file names, and only later batches tell which they are.

    So there is a stream for each way in which they could still pair. Nearly always that is one.
    """

    def __init__(self, scorer: Scorer, tallies: Sequence[Tally] = ()) -> None:
        self.scorer, self.lock = scorer, threading.RLock()
        keys = (scorer.hints.image_key,) if scorer.hints.image_key else IMAGE_KEYS
        self.streams = [Stream(scorer, tally) for tally in tallies or [Tally(keys=keys)]]

    def tallies(self) -> list[Tally]:
        """Copies, with nothing left waiting."""
        with self.lock:
            return [stream.flushed().copy(stream.tally.keys) for stream in self.streams]

    def add(self, predictions: Any, targets: Any) -> None:
        found = read_batch(predictions, "predictions", self.scorer.pipeline.requests["predictions"])
        given = self._targets(targets, found)
        if not found.items:
            return
        if self.scorer.may_turn and found.is_oriented:
            raise InputError(
                f"The predictions are oriented boxes. Create the Evaluator with {option('iou_type', 'obb')}, "
                f"or with {option('iou_type', 'bbox')} to score their upright bounds.",
                "bad-option",
            )
        with self.lock:
            ids = self._ids(found, given)
            readings = self._readings(ids, found) if self.scorer.truth else [(self.streams[0], ids)]
            steps = [stream.prepare(ids, keys, found, given) for stream, keys in readings]
            for step in steps:
                step()
            self.streams = [stream for stream, _ in readings]

    def absorb(self, others: Sequence[Tally]) -> None:
        """Add their images. Nothing changes if it fails."""
        with self.lock:
            merged = []
            for ours, theirs in product(self.tallies(), others):
                check_same_numbering(ours.has_ids, theirs.has_ids)
                if keys := tuple(key for key in ours.keys if key in theirs.keys):
                    merged.append(ours.copy(keys))
                    merged[-1].absorb(theirs)
            if not merged:
                raise InputError(
                    "One evaluator had the truth's ids and the other its file names.", "unknown-images"
                )
            self.streams = [Stream(self.scorer, tally) for tally in merged]

    def _readings(self, ids: Sequence[Key], found: Batch) -> list[tuple[Stream, Sequence[Key | None]]]:
        """The streams that go on, each with the images that it takes these for."""
        assert self.scorer.truth is not None
        given = Listed(PREDICTIONS, Images(ids), lambda: np.array(list(map(object_count, found.items))))
        readings: list[tuple[Stream, Sequence[Key | None]]] = []
        errors = []
        for stream in self.streams:
            keys_of: dict[tuple[Key | None, ...], list[str]] = {}
            for key in stream.tally.keys:
                try:
                    keys_of.setdefault(tuple(self.scorer.truth.find(given, key)), []).append(key)
                except InputError as error:
                    errors.append(error)
            for images, keys in keys_of.items():
                is_same = tuple(keys) == stream.tally.keys
                readings.append((stream if is_same else stream.fork(tuple(keys)), images))
        if not readings:
            raise min(errors, key=lambda error: error.code == "unknown-images")
        return readings

    def _targets(self, targets: Any, found: Batch) -> Batch | None:
        if targets is None:
            if self.scorer.truth is None:
                raise InputError(
                    "update() needs the targets too, unless the Evaluator was given truth=.", "bad-batch"
                )
            return None
        given = read_batch(targets, "targets", self.scorer.pipeline.requests["truth"])
        if len(given.items) != len(found.items):
            raise InputError(
                f"There are predictions for {counted(len(found.items), 'image')} and targets for "
                f"{len(given.items):,}. Give both for each image, in the same order.",
                "bad-batch",
            )
        return given

    def _ids(self, found: Batch, given: Batch | None) -> Sequence[Key]:
        ids = given.ids if given and given.ids is not None else found.ids
        if found.ids not in (None, ids) and not (
            found.ids_are_paths and _could_be(found.ids or (), ids or ())
        ):
            raise InputError(
                "The predictions and the targets have different image_ids. Give both in the same order.",
                "bad-batch",
            )
        if ids is None and self.scorer.truth is not None:
            raise InputError(
                "With truth=, each image needs an 'image_id', in its predictions or in its target.",
                "missing-field",
            )
        tally = self.streams[0].tally
        check_same_numbering(tally.has_ids, ids is not None)
        count = len(tally.object_counts)
        return range(count, count + len(found.items)) if ids is None else ids


def _could_be(paths: Sequence[Key], ids: Sequence[Key]) -> bool:
    """Whether the pictures could be these images, in order: unless the ids name them in another."""
    stems, named = ([split_name(str(key)).stem for key in keys] for keys in (paths, ids))
    return all(isinstance(key, int) for key in ids) or stems == named or set(stems).isdisjoint(named)


def check_same_numbering(has_ids: bool | None, other_has_ids: bool | None) -> None:
    if {has_ids, other_has_ids} == {True, False}:
        raise InputError(
            "Some images have an 'image_id' and others don't, so repeats can't be told from new images. "
            "Give every image an id, or none.",
            "bad-batch",
        )
