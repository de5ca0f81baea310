"""Scores sides that come as shards, without holding all their rows in one process.

Workers read the shards and report their images and classes, from which the driver makes a plan. Rows then
go to their image's partition to be matched, and their records to their class's group to be integrated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self, TypeVar, cast, get_args

import numpy as np

from apmeter.base import progress
from apmeter.checks.benchmark_hint import benchmark_hint
from apmeter.checks.misreading.diagnosis import Attempt
from apmeter.checks.misreading.report import examined
from apmeter.checks.notices import of_the_whole
from apmeter.checks.table_notices import emptiness_notices, unranked_notices
from apmeter.data.columns import Images, Objects
from apmeter.data.pieces import Places, assemble
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.integration import ClassScores
from apmeter.engine.match_scene import ANY_CLASS
from apmeter.engine.scene_rules.late_caps import require_known_cap
from apmeter.errors import InputError, Notice
from apmeter.formats.locate.source import Source
from apmeter.formats.request import Request, Side
from apmeter.formats.shard_lists import ShardLists, merge
from apmeter.join.file_names import MISSING
from apmeter.join.join import Join
from apmeter.join.lists import Paired
from apmeter.pipeline import Pipeline
from apmeter.shards import tasks
from apmeter.shards.large_class import integrate_class
from apmeter.shards.plan import ShardPlan
from apmeter.shards.runner import Handle, Runner, local_runner
from apmeter.spelling import in_use

MOST_BYTES_AT_ONCE = 128 << 20
"""Shards up to this size are scored as one file, which keeps every analysis open."""
WHOLE_IMAGES = 128
"""Of the predictions, for the diagnosis."""

Item = TypeVar("Item")


def on_this_machine(pipeline: Pipeline, predictions: object) -> Evaluation:
    with local_runner() as runner:
        return evaluate_shards(runner, pipeline, predictions)


def evaluate_shards(runner: Runner, pipeline: Pipeline, predictions: object) -> Evaluation:
    rules = pipeline.protocol
    if rules.class_ranges or rules.every_image_listed or rules.score_tie == "file-reversed":
        raise InputError(
            f"The {rules.name} rules can't be scored in shards: they check one file's list of images, and "
            "rank equal scores by its order. Give one file, or merge an Evaluator from each rank.",
            "bad-option",
        )
    job = tasks.Job(pipeline.protocol, pipeline.threads, in_use.get())
    truth_source, source = pipeline.locate(predictions)
    assert source is not None
    truth = ShardedSide.read(runner, job, truth_source, pipeline.requests["truth"])
    # A lone file may be in a format that is read with the truth in view.
    request = replace(
        pipeline.requests["predictions"], truth=truth.sample if len(source.parts) == 1 else None
    )
    sides = truth, ShardedSide.read(runner, job, source, request)
    if pipeline.turns_oriented(*(side.lists.empty for side in sides)):
        return evaluate_shards(runner, pipeline, source)
    # KITTI's cuts and classes rest on all the rows, and its sets are small.
    if sum(side.lists.nbytes for side in sides) > MOST_BYTES_AT_ONCE and not job.protocol.truth_first:
        return _score(runner, job, pipeline, sides)
    wholes = [(side.lists, side.places) for side in sides]
    task = partial(tasks.score_at_once, job, pipeline.with_other(None, pipeline.options), wholes)
    scored = cast(Evaluation, runner.call(task, [*sides[0].pieces, *sides[1].pieces]))
    return replace(scored, origin=pipeline.origin)


class ShardedSide(NamedTuple):
    lists: ShardLists
    places: list[Places]
    pieces: list[Handle]

    @classmethod
    def read(cls, runner: Runner, job: tasks.Job, source: Source, request: Request) -> Self:
        whole_images = 0 if request.is_truth else max(WHOLE_IMAGES // len(source.parts), 8)
        outputs = [
            runner.run(partial(tasks.read_shard, job, request, part, number, whole_images), [], 2)
            for number, part in _tracked(f"Reading the {request.side}", list(enumerate(source.parts)))
        ]
        lists, places = merge([runner.fetch(own) for own, _ in outputs], request)
        empty = replace(lists.empty, notices=source.notices + lists.empty.notices)
        return cls(replace(lists, empty=empty), places, [piece for _, piece in outputs])

    @property
    def sample(self) -> Objects:
        return assemble(self.lists.empty, self.lists.sample, self.lists.files)


def _score(
    runner: Runner, job: tasks.Job, pipeline: Pipeline, sides: tuple[ShardedSide, ShardedSide]
) -> Evaluation:
    samples = [each for each in pipeline.accept(sides[0].sample, sides[1].sample) if each is not None]
    job = replace(job, protocol=pipeline.rules_for(samples[1]))
    truth, predictions = (side.lists.lists(sample) for side, sample in zip(sides, samples, strict=True))
    join = Join(truth, pipeline.hints)
    pairing = examined(join, predictions, partial(_attempt, runner, job, sides, samples))
    require_known_cap(
        job.protocol, truth.images.relisted(pairing.images.items, pairing.images.truth_places).rows
    )
    plan = ShardPlan.of(pairing, [side.lists for side in sides], job.protocol, runner.slots)
    pieces = [_split(runner, plan, side, index) for index, side in enumerate(sides)]
    notices, groups = _match(runner, job, plan, sides, samples, pieces)
    handles = []
    for first, stop in _tracked("Integrating", list(pairwise(plan.class_cuts.tolist()))):
        if size := plan.large_classes.get(first):
            handles.append(integrate_class(runner, job, first, plan.image_cuts, groups.pop(0), *size))
        else:
            task = partial(tasks.integrate_classes, job, first, stop, plan.image_cuts)
            handles += runner.run(task, groups.pop(0), 1)
    by_group = [runner.fetch(handle) for handle in _tracked("Waiting for the workers", handles)]
    columns = {
        name: np.concatenate([getattr(scores, name) for scores in by_group])
        for name, column in vars(by_group[0]).items()
        if column is not None
    }
    scores, classes = ClassScores(**columns), pairing.classes.items
    notices += emptiness_notices(bool(scores.truth_counts[:, 0].any()), int(scores.detection_counts.sum()))
    notices += unranked_notices(job.protocol)
    if pipeline.is_default:
        notices += benchmark_hint(replace(samples[0], classes=classes))
    classes = ANY_CLASS if job.protocol.class_agnostic else classes
    return Evaluation(
        job.protocol,
        classes,
        len(pairing.images.items),
        scores,
        (*pipeline.notices, *pairing.notices, *notices),
    )


def _attempt(
    runner: Runner,
    job: tasks.Job,
    sides: tuple[ShardedSide, ShardedSide],
    samples: list[Objects],
    paired: Paired[Images],
) -> Attempt:
    """On the images that the predictions' sample holds whole, with their truth fetched from its shards."""
    truth, predictions = sides[0], samples[1]
    is_whole = np.bincount(predictions.image, minlength=len(predictions.images)) == sides[1].lists.image_rows
    places = np.where(is_whole, np.array(paired.places, np.int32), MISSING)
    wanted = np.isin(np.array(paired.truth_places, np.int32), places[places != MISSING])
    pieces = [
        runner.peek(partial(tasks.rows_of_images, own, wanted[own.image]), piece)
        for own, piece in zip(truth.places, truth.pieces, strict=True)
        if wanted[own.image].any()
    ]
    rows = assemble(samples[0].take(places[:0]), pieces, truth.lists.files)
    return Attempt(rows, predictions, paired._replace(places=places.tolist()), job.protocol)


def _split(runner: Runner, plan: ShardPlan, side: ShardedSide, index: int) -> list[list[Handle]]:
    """Each partition's pieces, in the shards' order."""
    pieces: list[list[Handle]] = [[] for _ in range(plan.partition_count)]
    image_places = np.array(
        plan.pairing.images.places if index else plan.pairing.images.truth_places, np.int32
    )
    for own in _tracked(f"Sorting the {get_args(Side)[index]} by image", side.places):
        places = own._replace(image=image_places[own.image])
        partitions = plan.partitions_of(places.image)
        targets = np.setdiff1d(partitions, [plan.partition_count])
        task = partial(
            tasks.split_shard, places, targets.searchsorted(partitions).astype(np.int32), len(targets)
        )
        # Letting go of each handle lets the cluster free the shard.
        for target, piece in zip(
            targets.tolist(), runner.run(task, [side.pieces.pop(0)], len(targets)), strict=True
        ):
            pieces[target].append(piece)
    return pieces


def _match(
    runner: Runner,
    job: tasks.Job,
    plan: ShardPlan,
    sides: tuple[ShardedSide, ShardedSide],
    samples: list[Objects],
    pieces: list[list[list[Handle]]],
) -> tuple[list[Notice], list[list[Handle]]]:
    """The notices, and each class group's records in the partitions' order."""
    truth, predictions = (
        replace(
            side.lists.empty,
            images=Images([]),
            marks=None,
            notices=(),
            box_format=sample.box_format,
            normalised=sample.normalised,
        )
        for side, sample in zip(sides, samples, strict=True)
    )
    files = sides[0].lists.files, sides[1].lists.files
    outputs = []
    for index in _tracked("Matching", range(plan.partition_count)):
        partition = tasks.Partition(
            int(plan.image_cuts[index]),
            plan.pairing_of(index),
            sides=(truth, predictions),
            files=files,
            truth_pieces=len(pieces[0][index]),
            class_cuts=plan.class_cuts,
        )
        task = partial(tasks.match_partition, job, partition)
        outputs.append(runner.run(task, pieces[0][index] + pieces[1][index], len(plan.class_cuts)))
        pieces[0][index] = pieces[1][index] = []
    reports, *groups = map(list, zip(*outputs, strict=True))
    return of_the_whole(list(map(runner.fetch, reports))), groups


def _tracked(stage: str, items: Sequence[Item]) -> Iterator[Item]:
    advance = progress.stage(stage, len(items))
    for item in items:
        yield item
        advance(1)
