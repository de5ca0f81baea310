"""The one way from two sources to an evaluation: locate, read, accept, join, diagnose and score.

Every front door takes it. Batches and large shards take its steps a part at a time.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, cast, get_args

from apmeter.base.parallel import thread_count
from apmeter.checks.misreading.report import join_checked
from apmeter.checks.notices import review
from apmeter.data.attributes import Origin, require_attributes
from apmeter.data.columns import Images, Objects, Scene
from apmeter.data.regions import with_named_regions
from apmeter.data.validate import check_geometry, check_numbers, check_scores, has_scores
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError, Notice
from apmeter.formats.box_format import settled
from apmeter.formats.coco import reader  # noqa: F401  The usual format is ready before the first call.
from apmeter.formats.lists.hints import read_hints
from apmeter.formats.locate.source import Source, locate
from apmeter.formats.registry import Found
from apmeter.formats.request import Request, Side
from apmeter.join.file_names import go_by_name
from apmeter.join.hints import Hints
from apmeter.join.join import Join
from apmeter.join.lists import Lists
from apmeter.options import Options
from apmeter.parsing.files import Folders, is_folder, is_pipe
from apmeter.protocols.rules import Protocol
from apmeter.protocols.unranked import without_ranking
from apmeter.spelling import option, passing

ANY_SCRIPTS_FORMATS = ("coco", "table", "json", "json-folder", "rows", "retinanet", "keras-yolo3", "kaggle")


class Pipeline:
    """One truth and its options, for any number of prediction sets. Each file is read once."""

    def __init__(
        self,
        truth: object,
        protocol: Protocol,
        options: Options,
        *,
        is_default: bool = False,
        may_turn: bool = False,
    ) -> None:
        """`is_default` says that the user named no protocol, and `may_turn` that they chose no geometry."""
        self.truth = self._given_truth = truth
        self.is_default, self._are_coco = is_default, False
        self.may_turn = may_turn and not protocol.truth_first
        self.options: Options = {**options, "class_agnostic": protocol.class_agnostic}
        self.threads = thread_count(options.get("threads"))
        self.notices: tuple[Notice, ...] = ()
        self.origin: Origin | None = None
        self._other_attributes: Sequence[str] = ()
        self._has_result_files = False
        self._is_split_open = not options.get("split")
        self._use(protocol)

    def also_reading(self, attributes: Sequence[str]) -> Self:
        """For scenes that other protocols will score too."""
        self._other_attributes = attributes
        self._use(self.protocol)
        return self

    def _use(self, protocol: Protocol) -> None:
        self.protocol, options = protocol, self.options
        self._asked_for = Request(options=options).attributes
        if needed := [*protocol.attributes, *self._other_attributes]:
            options = {**options, "keep_attributes": [*self._asked_for, *needed]}
        request = Request(
            "truth", protocol.iou_type, options, self.threads, more_columns=protocol.more_columns
        )
        self.requests: dict[Side, Request] = {side: replace(request, side=side) for side in get_args(Side)}
        self._read_truth: Objects | None = None

    @cached_property
    def hints(self) -> Hints:
        rules = self.protocol
        return replace(read_hints(self.options), class_map=rules.class_map, only_classes=rules.only_classes)

    def with_other(self, truth: object, options: Options) -> Self:
        rules = replace(self.protocol, class_agnostic=bool(options.get("class_agnostic")))
        if renamed := options.get("class_map"):
            rules = replace(rules, class_map=tuple((str(old), str(new)) for old, new in renamed.items()))
        other = type(self)(truth, rules, options, is_default=self.is_default, may_turn=self.may_turn)
        other.notices, other._has_result_files = self.notices, self._has_result_files
        return other

    def turns_oriented(self, truth: Objects, predictions: Objects | None) -> bool:
        """Whether both sides must be read again, because they hold only oriented boxes."""
        sides = [side for side in (truth, predictions) if side is not None and side.is_oriented]
        # Two COCO files that each state a `bbox` hold upright boxes too.
        if (
            not self.may_turn
            or len(sides) < 2
            or (self._are_coco and all(side.boxes is not None for side in sides))
        ):
            self.may_turn &= predictions is None  # Two models are compared by the same rules.
            return False
        self.may_turn = False
        self._use(replace(self.protocol, iou_type="obb"))
        message = (
            "Both sides hold only oriented boxes, and were scored as such. For their upright bounds, pass "
            f"{option('iou_type', 'bbox')}."
        )
        self.notices = (Notice("oriented-boxes", message),)
        return True

    def locate(self, predictions: object | None) -> tuple[Source, Source | None]:
        truth = self.truth = locate(self.truth, self.requests["truth"])
        source = None if predictions is None else locate(predictions, self.requests["predictions"])
        if source and source.parts[0].name == "voc-results":
            from apmeter.formats.voc_results import split_of

            with self.requests["predictions"].reading(), suppress(InputError):  # The reader will say it.
                split = split_of(str(source.parts[0].source), self.requests["predictions"])
                self.requests["truth"] = replace(self.requests["truth"], likely_split=split)
        self._are_coco = source is not None and truth.parts[0].name == source.parts[0].name == "coco"
        self._has_result_files = source is not None and source.parts[0].name == "kitti"
        if self._read_truth is None:
            request = replace(self.requests["truth"], folders=Folders())  # A result keeps no archive open.
            self.origin = Origin.of(self._given_truth, (part.source for part in truth.parts), request)
        return truth, source

    def read(self, predictions: object | None) -> tuple[Objects, Objects | None]:
        """Both sides, each with its own lists."""
        truth, source = self.locate(predictions)
        if self._read_truth is None:
            self._read_truth = read(truth, self.requests["truth"])
            require_attributes(self._read_truth, self._asked_for)
        request = replace(self.requests["predictions"], truth=self._read_truth)
        sides = self._read_truth, source and read(source, request)
        if (
            self.may_turn
            and not self._are_coco
            and source
            and sides[1]
            and sides[0].is_oriented != sides[1].is_oriented
        ):
            sides = (
                _with_hidden_corners(sides[0], truth, self.requests["truth"]),
                _with_hidden_corners(sides[1], source, request),
            )
        if self.turns_oriented(*sides) and not all(side and side.corners is not None for side in sides):
            return self.read(source)
        return self.accept(*sides)

    def accept(self, truth: Objects, predictions: Objects | None) -> tuple[Objects, Objects | None]:
        """Settle what the readers left open, and refuse what can't be scored. A sample will do."""
        if not len(truth.images) and is_folder(truth.source):
            raise InputError(f"{truth.source} holds no label files. Check the path.", "missing-file")
        if predictions and has_scores(truth) and not has_scores(predictions):
            raise InputError(
                f"The truth ({truth.source}) has scores and the predictions ({predictions.source}) have "
                "none, so they look swapped. Give the truth first.",
                "swapped",
            )
        truth = checked(truth, self.requests["truth"])
        if predictions is None:
            return truth, None
        if type(predictions.images) is not Images:
            from apmeter.formats.arrays.reader import with_ids_of

            truth, as_read = with_ids_of(truth, predictions), truth
            if truth is not as_read:  # Read again by itself, it would have other ids.
                self.origin = None
        return truth, checked(predictions, self.requests["predictions"])

    def join(self, truth: Objects, predictions: Objects | None) -> Scene:
        """Of accepted sides. It refuses them if another reading of them matches far better."""
        join = Join(Lists.of(truth), self.hints)
        if predictions is not None and self.goes_by_files:
            from apmeter.checks.result_files import join_by_files

            return join_by_files(join, predictions, self.protocol)
        return join_checked(join, predictions, self.protocol)

    @property
    def goes_by_files(self) -> bool:
        """Whether the images to score are those that have a result file."""
        return self._has_result_files and self.protocol.truth_first and not self.hints.unpredicted_images

    def scene(self, predictions: object | None) -> Scene:
        try:
            return self._scene_of_any_split(predictions)
        except InputError as error:
            given = predictions.path if isinstance(predictions, Source) else predictions
            sides = self._given_truth, given
            if not all(isinstance(side, str | os.PathLike) and not is_pipe(str(side)) for side in sides):
                raise
            raise self._with_more_advice(error, given) from None

    def _with_more_advice(self, error: InputError, predictions: object) -> InputError:
        """Files can be read again, to see what other options would lead to."""
        from apmeter.checks.retries import with_fitting_layout, with_later_faults

        def retry(options: dict[str, Any]) -> Scene:
            other = self.with_other(self._given_truth, cast(Options, {**self.options, **options}))
            return other._scene_of_split(predictions)

        if error.code == "need-box-format":
            error = with_fitting_layout(error, retry, self.protocol)
        own = self.requests["predictions"]
        unread = None if self._read_truth is not None else lambda: read(locate(predictions, own), own)
        return with_later_faults(error, retry, unread)

    def _scene_of_any_split(self, predictions: object | None) -> Scene:
        is_open, self._is_split_open = self._is_split_open, False  # Two models are compared on one split.
        try:
            return self._scene_of_split(predictions)
        except InputError as error:
            if not (is_open and error.code == "unknown-images" and error.options == {"split": "test"}):
                raise
        self.truth, self.options = self._given_truth, {**self.options, "split": "test"}
        self._use(self.protocol)
        message = f"Read the test split, since the predictions are of its images. See {option('split')}."
        self.notices += (Notice("split-chosen", message),)
        return self._scene_of_split(predictions)

    def _scene_of_split(self, predictions: object | None) -> Scene:
        sides = self.read(predictions)
        try:
            scene = self.join(*sides)
        except InputError as error:
            if error.code == "unknown-images" and not error.options:
                self._refuse_other_split(sides[0], predictions, error.code)
            raise
        if any(notice.code == "no-better-than-luck" for notice in scene.notices) and not self.hints.as_is:
            self._refuse_other_split(sides[0], predictions, "need-split")
        return scene

    def _refuse_other_split(self, truth: Objects, predictions: object, code: str) -> None:
        """Where the predictions fit nothing here, try the data set's other parts."""
        is_chosen = self.options.get("split") or any(
            notice.code == "split-chosen" for notice in truth.notices
        )
        for split in ("test", "val", "train", "trainval") if is_chosen else ():
            other = self.with_other(self._given_truth, {**self.options, "split": split})
            try:
                notices, options = other.join(*other.read(predictions)).notices, {}
            except InputError as error:
                if not error.options or error.code == "unknown-images":
                    continue
                notices, options = (), error.options
            if all(notice.code != "no-better-than-luck" for notice in notices):
                options = {"split": split, **options}
                raise InputError(
                    f"The predictions don't fit the split of {truth.source} that was read, but they fit its "
                    f"{split} split. Pass {passing(options)}.",
                    code,
                    options,
                )

    def rules_for(self, predictions: Objects, protocol: Protocol | None = None) -> Protocol:
        rules = protocol or self.protocol
        is_unranked = len(predictions) and predictions.score is None
        return without_ranking(rules) if is_unranked and not rules.truth_first else rules

    def score(
        self, scene: Scene, protocol: Protocol | None = None, *, every_record: bool = False
    ) -> Evaluation:
        """Under any protocol that compares the same shapes."""
        scored = Evaluation.of_scene(scene, self.rules_for(scene.predictions, protocol), self.threads)
        notices = review(
            scored.matches,
            scored.scene,
            default_protocol=self.is_default,
            every_record=every_record,
            threads=self.threads,
        )
        notices = (*self.notices, *scored.notices, *notices)
        if (kept := scene.predicted) is not None and scored.scene is not None:
            table = scored.matches
            part = Evaluation.of_table(table.take(kept[table.image], kept[table.truth_image]), self.threads)
            name = (
                "F1" if scene.predictions.score is None and "F1" in part.metrics else next(iter(part.metrics))
            )
            figure = f" Without them, {name} is {part.metrics[name]:.4f}."
            notices = tuple(
                replace(each, message=each.message + figure * (each.code == "images-without-predictions"))
                for each in notices
            )
            scored = replace(scored, scene=replace(scored.scene, predicted=None))
        return replace(scored, notices=notices, origin=self.origin)


def read(source: Source, request: Request) -> Objects:
    """All of one side's rows."""
    if len(source.parts) == 1:
        objects = read_part(source.parts[0], request)
    else:
        from apmeter.data.pieces import Piece
        from apmeter.formats.shard_lists import ShardLists, merge

        shards, pieces = [], []
        for number, part in enumerate(source.parts):
            objects = read_part(part, request)
            shards.append(ShardLists.of(objects, number))
            pieces.append(Piece.of(objects, number))
        merged, places = merge(shards, request)
        objects = merged.whole(pieces, places)
    if request.is_truth and go_by_name(objects.images):
        from apmeter.join.spellings import with_one_spelling

        objects = with_one_spelling(objects)
    return replace(objects, notices=source.notices + objects.notices)


def _with_hidden_corners(objects: Objects, source: Source, request: Request) -> Objects:
    """COCO has no one place for a rotation, and shows it only when oriented boxes are asked for."""
    part = source.parts[0]
    if objects.is_oriented or part.name != "coco" or (isinstance(part.source, str) and is_pipe(part.source)):
        return objects
    with suppress(InputError):
        return turned if (turned := read(source, replace(request, iou_type="obb"))).is_oriented else objects
    return objects


def read_part(part: Found, request: Request) -> Objects:
    with request.reading():
        objects, options = as_told(part.read(request), request), request.options
        objects = with_named_regions(objects) if request.is_truth else objects
        if _may_have_placeholders(objects, part.name, request):
            from apmeter.formats.placeholders import without_placeholders

            objects = without_placeholders(objects, part.name == "coco")
        if request.is_truth and (options.get("image_labels") or options.get("hierarchy")):
            from apmeter.formats.lists.image_labels import with_image_labels

            return with_image_labels(objects, options)
    return objects


def _may_have_placeholders(side: Objects, format_name: str, request: Request) -> bool:
    """Not in a benchmark's own files, whose tools count every box."""
    if side.boxes is None or format_name not in ANY_SCRIPTS_FORMATS or not request.shape.is_box:
        return False
    if format_name == "coco" and request.truth:  # No box may be a model's NaN, unless the truth has such too.
        return any(notice.code == "blank-boxes" for notice in request.truth.notices)
    sizes = side.area if format_name == "coco" else side.boxes[:, 2]
    return sizes is not None and bool((sizes <= 0).any())


def as_told(objects: Objects, request: Request) -> Objects:
    """With the layout and unit that the options give, whatever the format says."""
    if layout := request.forced_layout:
        objects = replace(objects, box_format=layout.base)
        if layout.columns != sorted(layout.columns) and objects.boxes is not None:
            boxes = objects.boxes.take(layout.columns, axis=1)
            objects = replace(objects, boxes=boxes, written_layout=request.given("box_format"))
    if request.frame is not None:
        return objects if objects.normalised else replace(objects, frame=request.frame)
    return objects if request.normalised is None else replace(objects, normalised=request.normalised)


def checked(objects: Objects, request: Request) -> Objects:
    if not request.is_truth:
        check_scores(objects)
        if len(objects) and not has_scores(objects):
            objects = replace(objects, score=None)
    check_geometry(objects, request.iou_type)
    check_numbers(objects, request.iou_type)
    return settled(objects, request)
