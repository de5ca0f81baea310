"""Scores sides that come as shards, without holding all their rows in one process.

Workers read the shards and report their images and classes, from which the driver makes a plan. Rows then
go to their image's partition to be matched, and their records to their class's group to be integrated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np

from apmeter.api.evaluate import score
from apmeter.base import progress
from apmeter.base.parallel import thread_count
from apmeter.checks.misreading.report import join_checked
from apmeter.data.columns import Images, Objects
from apmeter.data.pieces import Places, assemble
from apmeter.engine.integration import ClassScores
from apmeter.engine.match_scene import ANY_CLASS
from apmeter.errors import InputError, Notice
from apmeter.formats.arrays.reader import has_no_ids
from apmeter.formats.locate.source import Shards
from apmeter.formats.request import Request, Side
from apmeter.formats.shard_lists import Catalogue, merge
from apmeter.join.class_join import without_image_hints
from apmeter.join.join import Join
from apmeter.options import Options
from apmeter.pipeline import load_hints
from apmeter.protocols.rules import Protocol
from apmeter.result import Result
from apmeter.shards import tasks
from apmeter.shards.plan import ShardPlan
from apmeter.shards.runner import Handle, Runner, local_runner
from apmeter.spelling import in_use

MOST_BYTES_AT_ONCE = 128 << 20
"""Without a cluster, shards up to this size are scored as one file, which keeps every analysis open."""
SIDES: tuple[Side, Side] = ("truth", "predictions")

Item = TypeVar("Item")


def evaluate_shards(
    truth: object, predictions: object, protocol: Protocol, options: Options, client: Any
) -> Result:
    """Each side is `Shards`, or any one source."""
    hints, threads = load_hints(options), thread_count(options.get("threads"))
    if client is None:
        session = local_runner()
    else:
        from apmeter.shards.dask_runner import absolute, dask_runner, for_workers

        session = dask_runner(client)
        threads = options.get("threads") or 1  # A worker runs as many tasks at once as it has threads.
        truth, predictions, options = absolute(truth), absolute(predictions), for_workers(options)
    job = tasks.Job(protocol, options, threads, in_use.get())
    with session as runner:
        sides = _read(runner, job, [truth, predictions])
        if client is None and sum(side.catalogue.nbytes for side in sides) <= MOST_BYTES_AT_ONCE:
            first, second = (side.whole(runner) for side in sides)
            result = score(join_checked(Join(first, hints), second, protocol), protocol, options)
        else:
            result = _score(runner, job, sides, Join(sides[0].catalogue.stand_in(), hints))
    found = [
        notice
        for side, source in zip(SIDES, (truth, predictions), strict=True)
        if isinstance(source, Shards)
        for notice in source.notices(side)
    ]
    return replace(result, notices=(*found, *result.notices))


@dataclass(frozen=True, eq=False)
class ShardedSide:
    catalogue: Catalogue
    shards: list[Catalogue]
    places: list[Places]
    pieces: list[Handle]

    @classmethod
    def of(cls, runner: Runner, outputs: Sequence[Sequence[Handle]], request: Request) -> Self:
        shards = [runner.fetch(catalogue) for catalogue, _ in outputs]
        catalogue, places = merge(shards, request)
        return cls(catalogue, shards, places, [piece for _, piece in outputs])

    @property
    def files(self) -> list[str]:
        return [shard.empty.source for shard in self.shards]

    def whole(self, runner: Runner) -> Objects:
        pieces = [
            runner.fetch(piece).relisted(own) for piece, own in zip(self.pieces, self.places, strict=True)
        ]
        return assemble(self.catalogue.empty, pieces, self.files)


def _read(runner: Runner, job: tasks.Job, sources: list[object]) -> tuple[ShardedSide, ShardedSide]:
    if any(isinstance(source, Shards) for source in sources):
        truth, predictions = (
            [
                runner.run(partial(tasks.read_shard, job, side, shard, number), [], 2)
                for number, shard in _tracked(f"Reading the {side}", list(enumerate(_shards(source))))
            ]
            for side, source in zip(SIDES, sources, strict=True)
        )
    else:
        outputs = runner.run(partial(tasks.read_both, job, *sources), [], 4)
        truth, predictions = [outputs[:2]], [outputs[2:]]
    first, second = (
        ShardedSide.of(runner, outputs, Request(side, options=job.options))
        for side, outputs in zip(SIDES, (truth, predictions), strict=True)
    )
    if isinstance(sources[0], Shards) and has_no_ids(second.catalogue.empty.images):
        raise InputError(
            "The predictions need an 'image_id' to be paired with shards. Add it.", "missing-field"
        )
    return first, second


def _score(runner: Runner, job: tasks.Job, sides: tuple[ShardedSide, ShardedSide], join: Join) -> Result:
    try:
        plan = ShardPlan.of(
            join, (sides[0].catalogue, sides[1].catalogue), job.protocol.class_agnostic, runner.slots
        )
    except InputError as error:
        raise _with_its_record(error, runner, sides[1], join) from None
    pieces = [_split(runner, plan, side, index) for index, side in enumerate(sides)]
    notices, groups = _match(runner, job, plan, sides, join, pieces)
    handles = []
    for first, stop in _tracked("Integrating", list(pairwise(plan.class_cuts.tolist()))):
        handles += runner.run(partial(tasks.integrate_classes, job, first, stop), groups.pop(0), 1)
    by_group = [runner.fetch(handle) for handle in _tracked("Waiting for the workers", handles)]
    columns = {
        name: np.concatenate([getattr(scores, name) for scores in by_group])
        for name, column in vars(by_group[0]).items()
        if column is not None
    }
    classes = ANY_CLASS if job.protocol.class_agnostic else plan.scene.classes
    return Result(
        job.protocol, classes, len(plan.scene.images), ClassScores(**columns), (*plan.scene.notices, *notices)
    )


def _split(runner: Runner, plan: ShardPlan, side: ShardedSide, index: int) -> list[list[Handle]]:
    """Each partition's pieces, in the shards' order."""
    pieces: list[list[Handle]] = [[] for _ in range(plan.partition_count)]
    for own in _tracked(f"Sorting the {SIDES[index]} by image", side.places):
        places = own._replace(image=plan.image_places[index][own.image])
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
    join: Join,
    pieces: list[list[list[Handle]]],
) -> tuple[list[Notice], list[list[Handle]]]:
    """The notices, and each class group's records in the partitions' order."""
    truth, predictions = (
        replace(side.catalogue.empty, images=Images([]), marks=None, notices=()) for side in sides
    )
    files = sides[0].files, sides[1].files
    outputs: dict[int, list[Handle]] = {}
    notices = []
    # The inspected partition goes first, so that a misreading is refused before the rest is matched.
    for index in _tracked("Matching", sorted(range(plan.partition_count), key=lambda i: i != plan.inspected)):
        partition = tasks.Partition(
            int(plan.image_cuts[index]),
            *plan.images_and_marks(index),
            sides=(truth, predictions),
            files=files,
            truth_pieces=len(pieces[0][index]),
            pairing=plan.pairing,
            stays_normalised=plan.scene.truth.normalised,
            class_cuts=plan.class_cuts,
            hints=without_image_hints(join.hints) if index == plan.inspected else None,
        )
        task = partial(tasks.match_partition, job, partition)
        found, *outputs[index] = runner.run(task, pieces[0][index] + pieces[1][index], len(plan.class_cuts))
        pieces[0][index] = pieces[1][index] = []
        if index == plan.inspected:
            notices = runner.fetch(found)
    return notices, list(map(list, zip(*(outputs[index] for index in sorted(outputs)), strict=True)))


def _with_its_record(error: InputError, runner: Runner, side: ShardedSide, join: Join) -> InputError:
    """A stand-in has no records to name, so look for the shard that shows the fault."""
    for shard, piece in zip(side.shards, side.pieces, strict=True) if error.code == "unknown-images" else ():
        try:
            join.scene(shard.stand_in())
        except InputError as suspect:
            if suspect.code == error.code:
                join.scene(assemble(shard.empty, [runner.fetch(piece)], side.files))
    return error


def _shards(source: object) -> Sequence[object]:
    return source.paths if isinstance(source, Shards) else [source]


def _tracked(stage: str, items: Sequence[Item]) -> Iterator[Item]:
    advance = progress.stage(stage, len(items))
    for item in items:
        yield item
        advance(1)
