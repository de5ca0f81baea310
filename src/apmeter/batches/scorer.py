"""An `Evaluator`'s rules: how a batch becomes a scene, and how a tally becomes a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np

from apmeter.base.phrases import counted
from apmeter.batches.known_truth import KnownTruth
from apmeter.batches.state import Part, Stacked, Tally, join_parts, unpaired
from apmeter.checks.benchmark_hint import benchmark_hint
from apmeter.checks.misreading.image_readings import are_rivals, settled_key
from apmeter.checks.notices import review
from apmeter.data.columns import Classes, Images, Key, Objects, Scene, as_key
from apmeter.data.rows import key_order
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.grouping import group_rows
from apmeter.engine.match_scene import ANY_CLASS, match
from apmeter.engine.match_table import MatchTable
from apmeter.engine.prepare import prepare
from apmeter.engine.scene_rules.late_caps import cut_to_cap, with_room
from apmeter.errors import InputError, Notice
from apmeter.formats.arrays.batches import repeat_notices
from apmeter.formats.arrays.reader import named_classes, to_objects
from apmeter.formats.arrays.stacks import Stack
from apmeter.formats.request import Side
from apmeter.join.class_join import ClassJoin
from apmeter.join.classes import class_names, is_numbered
from apmeter.join.file_names import MISSING, all_names
from apmeter.join.hints import Hints
from apmeter.join.images import with_given_sizes, with_sizes_of
from apmeter.join.join import Pairing
from apmeter.join.lists import Listed, Lists, Paired, classes_of
from apmeter.join.regrouping import of_chosen_classes, only_chosen
from apmeter.options import EVERY_CLASS_VERIFIED, FRAMES, NO_HIERARCHY, Options
from apmeter.pipeline import Pipeline, as_told, checked
from apmeter.protocols.rules import Protocol

UNIT_OPTIONS = ("truth_coordinates", "pred_coordinates", *(f"pred_{kind}" for kind in FRAMES))
BATCH_OPTIONS = (
    "box_format",
    "truth_box_format",
    "pred_box_format",
    *("cuboid_format", "truth_cuboid_format", "pred_cuboid_format"),
    *UNIT_OPTIONS,
    "threads",
    "keep_attributes",
    *("class_offset", "class_order", "join_classes_by", "columns", "truth_columns", "pred_columns"),
)
"""The options that still matter once the protocol is chosen and the lists are read."""
TRUTH_OPTIONS = (
    *("truth_format", "split", "images", "exclude", "image_labels", "hierarchy"),
    *("truth_classes", "pred_classes", "class_order", "join_images_by", "unknown_images"),
    *("image_offset", "image_order", "unpredicted_images"),
)
"""The options that need the whole truth."""
TARGETS, PREDICTIONS = "the targets", "the predictions"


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
    is_default: bool = False
    keep_shapes: bool = False
    may_turn: bool = False
    """Whether the user chose no geometry, so that `evaluate` would score oriented boxes as such."""

    @classmethod
    def of(cls, pipeline: Pipeline, keep_shapes: bool = False) -> Self:
        given = {name: value for name, value in pipeline.options.items() if value is not None}
        kept = cast(Options, {name: given[name] for name in BATCH_OPTIONS if name in given})
        if pipeline.truth is None:
            _refuse_truth_options(given)
            return cls(pipeline.protocol, kept, pipeline.hints, None, False, keep_shapes, pipeline.may_turn)
        truth = KnownTruth(pipeline.read(None)[0], pipeline.hints)
        return cls(
            pipeline.protocol,
            kept,
            pipeline.hints,
            truth,
            pipeline.is_default,
            keep_shapes,
            pipeline.may_turn,
        )

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(None, self.protocol, self.options)

    @cached_property
    def boxes_can_wait(self) -> bool:
        """Whether a batch of finite boxes and known labels can always be matched."""
        if not self.protocol.shape.is_box or self.protocol.truth_first or self.options.keys() & UNIT_OPTIONS:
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
            "keep_attributes": self.pipeline.requests["truth"].attributes,
            "keep_shapes": self.keep_shapes,
            "truth": self.truth and self.truth.digest,
        }

    def match(self, batch: Stacked) -> Matched:
        truth, predictions = self._sides(batch)
        scene, lacking = self._scene(truth, predictions)
        scene = prepare(scene, self.protocol, self.pipeline.threads)
        part = Part.of(match(scene, with_room(self.protocol), self.pipeline.threads), self._shared_classes)
        go_by_name = self.hints.class_map or not is_numbered(predictions.classes)
        if lacking and go_by_name and not self.protocol.class_agnostic:
            known = part.own_classes[: -len(lacking)]
            part = replace(part, own_classes=[*known, *map(unpaired, lacking)])
            scene = _with_last_ids(scene, lacking) if is_numbered(truth.classes) else scene
        return Matched(scene, part, () if self.truth else truth.classes.ids, predictions.classes.ids)

    def _sides(self, batch: Stacked) -> tuple[Objects, Objects]:
        predictions = self._objects(batch.predictions, Images(batch.ids), "predictions")
        if self.truth is not None:
            return self.truth.part(batch.ids), predictions
        assert batch.targets is not None
        truth = self._objects(batch.targets, Images(batch.ids), "truth")
        return replace(truth, images=with_given_sizes(truth.images, self.hints.size_index)), predictions

    def _scene(self, truth: Objects, predictions: Objects, is_whole: bool = False) -> tuple[Scene, list[Key]]:
        """Its last classes are the predicted ones that the truth lacks. Their own ids come with it."""
        join = self.truth.join.classes if self.truth else ClassJoin(classes_of(truth), self.hints)
        known, predicted = join.listed.items, predictions.classes
        # Bare places in a model's list pair with no name, so no later batch could do better.
        is_hopeless = predicted.names and known.first_index is not None and is_numbered(known)
        classes = join.pair(classes_of(predictions), self.hints, is_part=not is_hopeless)
        classes = classes._replace(truth_places=None) if self.truth else classes
        images = with_sizes_of(truth.images, predictions.images, list(range(len(truth.images))))
        # The other classes stay in a part's list, without their rows, so that all parts can share it.
        chosen = of_chosen_classes(classes, self.hints, keeps_list=not is_whole)
        pairing = Pairing.of((Lists.of(truth), Lists.of(predictions)), Paired(images), chosen)
        id_at = dict(zip(classes.places or (), predicted.ids, strict=True))
        lacking = [id_at[place] for place in range(len(known), len(classes.items))]
        return pairing.scene(truth, predictions), lacking

    def result(self, tallies: Sequence[Tally], seen_only: bool) -> Evaluation:
        """`tallies` has one for each way in which the images could still pair with a loaded truth."""
        tally, choice = self._likeliest(tallies)
        seen_only |= self.hints.unpredicted_images == "skip"
        parts, notices = list(tally.parts), [*choice, *tally.notices.values(), *repeat_notices(tally.repeats)]
        batches = list(tally.batches)
        if truth := self.truth:
            notices[:0] = truth.objects.notices
            notices += self._image_notices(truth, tally)
            unseen = [key for key in truth.objects.images.ids if key not in tally.object_counts]
            if unseen and not seen_only:
                batches.append(Stacked(unseen, Stack([0] * len(unseen), {}), None))
                parts.append(self.match(batches[-1]).part)
                notices.append(_unseen_notice(len(unseen), truth.objects))
            notices += benchmark_hint(truth.objects) if self.is_default else ()
        true = _listed(
            TARGETS, tally.truth_labels, None if self.hints.classes else tally.class_names.get("targets")
        )
        predicted = _listed(PREDICTIONS, tally.predicted_labels, tally.class_names.get("predictions"))
        class_join = truth.join.classes if truth else ClassJoin(true, self.hints)
        classes = class_join.pair(predicted, self.hints, is_part=True)
        if self.keep_shapes and batches:
            whole = Stacked.joined(batches)
            scene = self._scene(*self._sides(whole.only(key_order(whole.ids))), is_whole=True)[0]
            evaluation = Evaluation.of_scene(scene, self.protocol, self.pipeline.threads)
        else:
            evaluation = Evaluation.of_table(
                self._table(parts, predicted.items, classes), self.pipeline.threads
            )
        table = evaluation.matches
        if len(table.hit) > len(table.truth_label) / 4:  # The first images were only unlucky.
            notices = [notice for notice in notices if notice.code != "no-better-than-luck"]
        return replace(
            evaluation, notices=(*notices, *of_chosen_classes(classes, self.hints).notices, *review(table))
        )

    def _table(self, parts: list[Part], predicted: Classes, classes: Paired[Classes]) -> MatchTable:
        paired = dict(zip(map(unpaired, predicted.ids), classes.places or (), strict=True))
        table = join_parts(
            parts, self.protocol, ANY_CLASS if self.protocol.class_agnostic else classes.items, paired
        )
        table = replace(table, images=self.truth.images_of(table.images.ids)) if self.truth else table
        if self.hints.only_classes and not self.protocol.class_agnostic:
            items, places, _ = only_chosen(table.classes, self.hints)
            label = np.array(places, np.int32)
            table = replace(
                table, classes=items, label=label[table.label], truth_label=label[table.truth_label]
            )
        return cut_to_cap(_in_image_order(table, self.pipeline.threads), self.protocol)

    def _image_notices(self, truth: KnownTruth, tally: Tally) -> tuple[Notice, ...]:
        """What the join says of all the images so far. It raises as it would in `evaluate`."""
        counts = np.array([count for _, count in tally.given.values()], np.int64)
        places = [
            MISSING if key is None else truth.place_of.get(key, MISSING) for key, _ in tally.given.values()
        ]
        images = truth.join.images
        given = images.renumbered(Listed(PREDICTIONS, Images(list(tally.given)), lambda: counts), self.hints)
        if tally.keys[0] != "id" and images.index.in_their_folders(all_names(given.items), places) != places:
            raise InputError(
                f"Some image_ids have the folders of {truth.objects.source}, and others were taken for "
                "images in other folders. Give every image the same path on both sides.",
                "ambiguous-image",
            )
        return images.settle(given, places, tally.keys[0], self.hints, truth.objects.notices).notices

    def _likeliest(self, tallies: Sequence[Tally]) -> tuple[Tally, tuple[Notice, ...]]:
        """As the join chooses: the one that pairs most images, unless the boxes show otherwise."""
        if (truth := self.truth) is None or len(tallies) == 1:
            return tallies[0], ()
        counts = {each: len(each.object_counts.keys() & truth.place_of.keys()) for each in tallies}
        both = sorted(tallies, key=counts.__getitem__, reverse=True)[:2]
        given = Images(list(both[0].given))
        if not (are_rivals(*map(counts.__getitem__, both)) and truth.join.images.index.stems_disagree(given)):
            return both[0], ()
        hits = [sum(int(np.unpackbits(part.records.hit).sum()) for part in each.parts) for each in both]
        choice, notices = settled_key([each.keys[0] for each in both], hits, is_lenient=True)
        return both[choice], notices

    @cached_property
    def _shared_classes(self) -> int:
        if self.protocol.class_agnostic:
            return len(ANY_CLASS)
        if self.truth is not None:
            return len(self.truth.objects.classes)
        return len(ClassJoin(Listed(TARGETS, Classes([])), self.hints).listed.items)

    def _objects(self, stack: Stack, images: Images, side: Side) -> Objects:
        request = self.pipeline.requests[side]
        objects = to_objects(stack, images, request, TARGETS if side == "truth" else PREDICTIONS)
        if request.is_truth and self.hints.classes and objects.classes.names:  # The list numbers them.
            objects = replace(objects, classes=Classes(list(map(as_key, class_names(objects.classes)))))
        return checked(as_told(objects, request), request)


def _with_last_ids(scene: Scene, ids: list[Key]) -> Scene:
    """For the diagnosis of class numbers, which would find names in their place."""
    classes = replace(scene.classes, ids=[*scene.classes.ids[: -len(ids)], *ids])
    return replace(
        scene,
        truth=replace(scene.truth, classes=classes),
        predictions=replace(scene.predictions, classes=classes),
    )


def _listed(source: str, labels: set[Key], names: Mapping[Key, str] | None) -> Listed[Classes]:
    ids = list(labels)
    return Listed(source, named_classes([ids[place] for place in key_order(ids)], names, is_truth=False))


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
    tie = table.protocol.score_tie
    place = len(table.images) - 1 - table.image if tie == "file-reversed" else table.image
    if (tie == "image" and not table.protocol.class_cap) or (place[1:] >= place[:-1]).all():
        return table
    rows = group_rows(place, len(table.images), threads=threads).rows
    return table.take(rows, np.arange(len(table.truth_image)))
