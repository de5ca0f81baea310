"""The four steps of a sharded evaluation, as a worker runs them: read, split, match and integrate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from apmeter.base.arrays import Counts, Flags, Indices
from apmeter.checks.notices import sampled_notices
from apmeter.data.columns import Classes, Images, Objects
from apmeter.data.pieces import Piece, Places, TracedObjects, assemble
from apmeter.data.validate import check_numbers, check_scores, require_scores
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.grouping import Groups, group_rows
from apmeter.engine.integration import ClassScores, class_scores, rank
from apmeter.engine.match_scene import match
from apmeter.engine.match_table import MatchTable
from apmeter.engine.packed_table import PackedTable, to_table
from apmeter.engine.prepare import prepare
from apmeter.engine.scene_rules.late_caps import capped_by_class
from apmeter.formats.registry import Found
from apmeter.formats.request import Request
from apmeter.formats.shard_lists import ShardLists
from apmeter.join.join import Pairing
from apmeter.pipeline import Pipeline, read_part
from apmeter.protocols.rules import Protocol
from apmeter.spelling import Spelling, spelled


@dataclass(frozen=True, eq=False)
class Job:
    """What every task is told."""

    protocol: Protocol
    threads: int
    spelling: Spelling

    @property
    def traces_rows(self) -> bool:
        """Origins break ties by file order, and name the record of a shape that the engine refuses."""
        return self.ranks_by_file or not self.protocol.shape.is_box

    @property
    def ranks_by_file(self) -> bool:
        return self.protocol.score_tie == "file" or self.protocol.class_cap > 0


@dataclass(frozen=True, eq=False)
class Partition:
    """A run of images, and what the join decided for them."""

    first_image: int
    pairing: Pairing
    sides: tuple[Objects, Objects]
    """Without rows or images, and with their own classes."""
    files: tuple[list[str], list[str]]
    truth_pieces: int
    """How many of the task's inputs are truth. The rest are predictions."""
    class_cuts: Counts
    """The first class of each group that one task integrates, and then the number of classes."""


@dataclass(frozen=True, eq=False)
class ClassRecords:
    """One partition's records for one group of classes."""

    records: PackedTable
    origin: Counts | None

    def __sizeof__(self) -> int:
        return self.records.nbytes + (0 if self.origin is None else self.origin.nbytes)

    def split(self, groups: Groups, truth_groups: Groups) -> list["ClassRecords"]:
        parts = self.records.take(groups.rows, truth_groups.rows).split(groups.offsets, truth_groups.offsets)
        return [
            ClassRecords(part, None if self.origin is None else self.origin[groups[group]])
            for group, part in enumerate(parts)
        ]


def read_shard(
    job: Job, request: Request, part: Found, number: int, whole_images: int
) -> tuple[ShardLists, Piece]:
    with spelled(job.spelling):
        objects = read_part(part, request)
        check_numbers(objects, request.iou_type)
        if not request.is_truth:
            check_scores(objects)
    return ShardLists.of(objects, number, whole_images), Piece.of(objects, number, is_traced=job.traces_rows)


def score_at_once(
    job: Job, pipeline: Pipeline, sides: list[tuple[ShardLists, list[Places]]], *pieces: Piece
) -> Evaluation:
    rest = iter(pieces)
    truth, predictions = (lists.whole([next(rest) for _ in places], places) for lists, places in sides)
    with spelled(job.spelling):
        return pipeline.score(pipeline.join(*pipeline.accept(truth, predictions)))


def rows_of_images(places: Places, wanted: Flags, shard: Piece) -> Piece:
    """`wanted` has a flag for each of the shard's images."""
    return shard.only(np.flatnonzero(wanted[shard.columns["image"]]).astype(np.int32)).relisted(places)


def split_shard(places: Places, destinations: Indices, count: int, shard: Piece) -> list[Piece]:
    """`destinations` has the output for each of the shard's images; `count` drops its rows."""
    destination, shard = destinations.take(shard.columns["image"]), shard.relisted(places)
    if (destination[1:] >= destination[:-1]).all():  # as when a shard is written image by image
        cuts = np.searchsorted(destination, np.arange(count + 1, dtype=np.int32)).tolist()
        return [shard.only(slice(*span)) for span in pairwise(cuts)]
    groups = group_rows(destination, count + 1)
    return [shard.only(groups[output]) for output in range(count)]


def match_partition(job: Job, partition: Partition, *pieces: Piece) -> list[Any]:
    """The notices, and then the records of each group of classes."""
    by_side = pieces[: partition.truth_pieces], pieces[partition.truth_pieces :]
    pairing = partition.pairing
    truth, predictions = (
        replace(side, images=pairing.images.items, image=side.image - np.int32(partition.first_image))
        for side in map(assemble, partition.sides, by_side, partition.files)
    )
    with spelled(job.spelling):
        if job.protocol.is_ranked:  # A shard may lack the scores that the others have.
            require_scores(predictions)
            check_scores(predictions)
        scene = prepare(pairing.scene(truth, predictions), job.protocol, job.threads)
        table = match(scene, job.protocol, job.threads)
        notices = [*scene.notices, *sampled_notices(scene, job.protocol, table)]
    assert isinstance(scene.predictions, TracedObjects)
    origin = scene.predictions.origin if job.ranks_by_file else None
    return [notices, *_by_class_group(table, origin, partition.class_cuts, job.threads)]


def _by_class_group(
    table: MatchTable, origin: Counts | None, cuts: Counts, threads: int
) -> list[ClassRecords]:
    group_count = len(cuts) - 1
    group_of = np.repeat(np.arange(group_count, dtype=np.int32), np.diff(cuts))
    is_in_order = (table.image[1:] >= table.image[:-1]).all()
    rows = None if is_in_order else group_rows(table.image, len(table.images), threads=threads).rows
    groups = group_rows(group_of.take(table.label), group_count, rows, threads)
    truth_groups = group_rows(group_of.take(table.truth_label), group_count, threads=threads)
    return ClassRecords(PackedTable.of(table), origin).split(groups, truth_groups)


def integrate_classes(
    job: Job, first: int, stop: int, image_cuts: Counts, *parts: ClassRecords
) -> list[ClassScores]:
    table = capped_by_class(joined_records(job, first, stop, image_cuts, parts), job.threads)
    return [class_scores(table, rank(table, job.threads), job.threads)]


def joined_records(
    job: Job, first: int, stop: int, image_cuts: Counts, parts: Sequence[ClassRecords]
) -> MatchTable:
    """There is a part for each partition, whose images are numbered from 0."""
    records = [part.records for part in parts]
    table = to_table(records, job.protocol, Images(range(image_cuts[-1])), Classes(range(first, stop)))
    for image, sizes in (
        (table.image, list(map(len, records))),
        (table.truth_image, [len(part.truth_image) for part in records]),
    ):
        for piece, first_image in zip(
            np.split(image, np.cumsum(sizes)[:-1]), image_cuts.tolist(), strict=False
        ):
            piece += first_image
    table = replace(
        table, label=table.label - np.int32(first), truth_label=table.truth_label - np.int32(first)
    )
    if origins := [part.origin for part in parts if part.origin is not None]:
        table = table.take(np.concatenate(origins).argsort(kind="stable"), np.arange(len(table.truth_label)))
    return table
