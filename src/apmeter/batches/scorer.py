"""An `Evaluator`'s rules: how a batch becomes a scene, and how a tally becomes a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np

from apmeter.base.parallel import thread_count
from apmeter.base.phrases import counted
from apmeter.batches.known_truth import KnownTruth
from apmeter.batches.state import Part, Tally, join_parts
from apmeter.checks.notices import review
from apmeter.data.columns import Classes, Images, Key, Objects, Scene
from apmeter.data.rows import key_order, moved
from apmeter.data.units import in_one_unit
from apmeter.engine.grouping import group_rows
from apmeter.engine.match_scene import ANY_CLASS, match
from apmeter.engine.match_table import MatchTable
from apmeter.engine.prepare import prepare
from apmeter.errors import InputError, Notice
from apmeter.formats.arrays.batches import repeat_notices
from apmeter.formats.arrays.reader import to_objects
from apmeter.formats.arrays.stacks import Stack, concatenate_stacks
from apmeter.formats.request import Request, Side
from apmeter.join.class_join import ClassJoin, ClassPairing, one_row_a_class
from apmeter.join.hints import Hints
from apmeter.options import EVERY_CLASS_VERIFIED, NO_HIERARCHY, Options
from apmeter.pipeline import load_hints, load_side
from apmeter.protocols.rules import Protocol
from apmeter.result import Result

UNIT_OPTIONS = ("truth_coordinates", "pred_coordinates", "pred_scale")
BATCH_OPTIONS = ("box_format", "truth_box_format", "pred_box_format", *UNIT_OPTIONS, "threads")
"""The options that still matter once the protocol is chosen and the lists are read."""
TRUTH_OPTIONS = (
    *("truth_format", "split", "images", "exclude", "image_sizes", "image_labels", "hierarchy"),
    *("truth_classes", "pred_classes", "class_order", "join_images_by", "join_classes_by", "unknown_images"),
)
"""The options that need the whole truth."""
TARGETS, PREDICTIONS = "the targets", "the predictions"


class Stacked(NamedTuple):
    """Images that are converted, but not yet matched."""

    ids: list[Key]
    predictions: Stack
    targets: Stack | None

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        targets = [batch.targets for batch in batches if batch.targets is not None]
        return cls(
            [key for batch in batches for key in batch.ids],
            concatenate_stacks([batch.predictions for batch in batches]),
            concatenate_stacks(targets) if targets else None,
        )


class Matched(NamedTuple):
    scene: Scene
    part: Part
    truth_labels: Sequence[Key]
    predicted_labels: Sequence[Key]


@dataclass(frozen=True, eq=False)
class Scorer:
    protocol: Protocol
    options: Options
    hints: Hints
    truth: KnownTruth | None

    @classmethod
    def of(cls, protocol: Protocol, truth: object, options: Options) -> Self:
        given = {name: value for name, value in options.items() if value is not None}
        kept = cast(Options, {name: given[name] for name in BATCH_OPTIONS if name in given})
        threads = thread_count(options.get("threads"))
        hints = load_hints(options)
        if truth is None:
            _refuse_truth_options(given)
            return cls(protocol, kept, hints, None)
        from apmeter.formats.lists.image_labels import with_image_labels

        objects = with_image_labels(load_side(truth, "truth", protocol.iou_type, options, threads), options)
        return cls(protocol, kept, hints, KnownTruth(objects, hints))

    @cached_property
    def threads(self) -> int:
        return thread_count(self.options.get("threads"))

    @cached_property
    def requests(self) -> dict[Side, Request]:
        options: Options = {**self.options, "class_agnostic": self.protocol.class_agnostic}
        return {side: Request(side, self.protocol.iou_type, options) for side in ("truth", "predictions")}

    @cached_property
    def boxes_can_wait(self) -> bool:
        """Whether a batch of finite boxes and known labels can always be matched."""
        if not self.protocol.shape.is_box or self.options.keys() & UNIT_OPTIONS:
            return False
        if self.truth is None:
            return not self.protocol.federated
        truth = self.truth.objects
        return not truth.normalised or (
            truth.images.sizes is not None and bool((truth.images.sizes > 0).all())
        )

    @cached_property
    def takes_any_number(self) -> bool:
        """Whether no whole number can be a bad label."""
        if self.hints.classes or self.hints.pred_classes or self.hints.truth_classes:
            return False
        return self.truth is None or any(isinstance(key, int) for key in self.truth.objects.classes.ids)

    def rules(self) -> dict[str, object]:
        """What two evaluators must agree on to be merged."""
        hints = self.hints
        lists = {name: getattr(hints, name) for name in ("classes", "truth_classes", "pred_classes")}
        return {
            **vars(self.protocol),
            **{
                name: listed and (list(listed.names), listed.numbers, listed.codes)
                for name, listed in lists.items()
            },
            "class_offset": hints.class_offset,
            "class_order": hints.class_order,
            "join_classes_by": hints.class_key,
            "truth": self.truth and self.truth.digest,
        }

    def match(self, batch: Stacked) -> Matched:
        images = Images(batch.ids)
        predictions = self._objects(batch.predictions, images, "predictions")
        if self.truth is not None:
            truth, class_join = self.truth.part(batch.ids), self.truth.class_join
        else:
            assert batch.targets is not None
            truth = self._objects(batch.targets, images, "truth")
            class_join = ClassJoin(one_row_a_class(TARGETS, truth.classes), self.hints)
        pairing = class_join.pair(one_row_a_class(PREDICTIONS, predictions.classes), is_part=True)
        truth_places = None if self.truth else pairing.truth_places.tolist()
        sides = in_one_unit(
            moved(truth, truth.images, pairing.classes, None, truth_places),
            moved(predictions, truth.images, pairing.classes, None, pairing.places.tolist()),
        )
        scene = prepare(Scene(*sides), self.protocol, self.threads)
        part = Part.of(match(scene, self.protocol, self.threads), self._shared_classes)
        return Matched(scene, part, () if self.truth else truth.classes.ids, predictions.classes.ids)

    def result(self, tally: Tally, seen_only: bool) -> Result:
        parts, notices = list(tally.parts), [*tally.notices.values(), *repeat_notices(tally.repeats)]
        if self.truth is not None:
            notices[:0] = self.truth.objects.notices
            notices += self.truth.unlabelled_notices(list(tally.object_counts))
            unseen = [key for key in self.truth.objects.images.ids if key not in tally.object_counts]
            if unseen and not seen_only:
                parts.append(self.match(Stacked(unseen, Stack([0] * len(unseen), {}), None)).part)
                notices.append(_unseen_notice(len(unseen), self.truth.objects))
        pairing = self._pair_all_classes(tally)
        classes = ANY_CLASS if self.protocol.class_agnostic else pairing.classes
        table = _in_image_order(join_parts(parts, self.protocol, classes), self.threads)
        return replace(
            Result.of_table(table, self.threads), notices=(*notices, *pairing.notices, *review(table))
        )

    @cached_property
    def _shared_classes(self) -> int:
        if self.protocol.class_agnostic:
            return len(ANY_CLASS)
        if self.truth is not None:
            return len(self.truth.class_join.classes)
        return len(self.hints.classes.names) if self.hints.classes else 0

    def _objects(self, stack: Stack, images: Images, side: Side) -> Objects:
        objects = to_objects(stack, images, self.requests[side], TARGETS if side == "truth" else PREDICTIONS)
        return load_side(objects, side, self.protocol.iou_type, self.options, self.threads)

    def _pair_all_classes(self, tally: Tally) -> ClassPairing:
        truth, predictions = (
            one_row_a_class(source, Classes([labels[place] for place in key_order(labels)]))
            for source, labels in (
                (TARGETS, list(tally.truth_labels)),
                (PREDICTIONS, list(tally.predicted_labels)),
            )
        )
        class_join = self.truth.class_join if self.truth else ClassJoin(truth, self.hints)
        return class_join.pair(predictions, is_part=True)


def _refuse_truth_options(options: dict[str, object]) -> None:
    for name in TRUTH_OPTIONS:
        if name in options and not (
            isinstance(options[name], str) and options[name] in (EVERY_CLASS_VERIFIED, NO_HIERARCHY)
        ):
            raise InputError(
                f"The option {name} applies to a truth that is loaded once. Pass it as Evaluator(truth=...).",
                "bad-option",
            )


def _unseen_notice(count: int, truth: Objects) -> Notice:
    return Notice(
        "images-not-seen",
        f"update() hasn't had {count:,} of the {counted(len(truth.images), 'image')} in {truth.source}, so "
        "their objects count as missed. To score only the images so far, call compute(seen_only=True).",
    )


def _in_image_order(table: MatchTable, threads: int) -> MatchTable:
    """Where file order breaks ties, the order of the ids stands for it, so that arrival doesn't matter."""
    if table.protocol.score_tie == "image" or (table.image[1:] >= table.image[:-1]).all():
        return table
    rows = group_rows(table.image, len(table.images), threads=threads).rows
    return table.take(rows, np.arange(len(table.truth_image)))
