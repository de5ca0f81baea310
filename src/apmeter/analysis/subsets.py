"""Scores some of the images. Matching never crosses images, so their outcomes stand."""

from collections.abc import Sequence
from contextvars import Context
from dataclasses import replace
from typing import TypeVar

import numpy as np

from apmeter.base.arrays import Counts, Indices
from apmeter.base.parallel import parallel_map
from apmeter.base.phrases import counted, examples
from apmeter.checks.notices import of_a_part
from apmeter.data.columns import Images, Key
from apmeter.data.rows import chosen, moved_marks, ranges
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.grouping import Groups, group_rows
from apmeter.errors import InputError
from apmeter.join.file_names import MISSING, all_names
from apmeter.join.image_index import ImageIndex

Scored = TypeVar("Scored", bound=Evaluation)


def subset(evaluation: Scored, wanted: Sequence[Key], source: str) -> Scored:
    """The evaluation of these images, each given by id or by name."""
    old = evaluation.matches.images
    found = ImageIndex(old, "the evaluation").pair(Images(wanted))[0]
    if unknown := [key for key, place in zip(wanted, found, strict=True) if place == MISSING]:
        raise InputError(
            f"{source} has {counted(len(unknown), 'image')} that the evaluation lacks: {examples(unknown)}. "
            f"List them all by id ({examples(old.ids)}) or all by name ({examples(all_names(old))}).",
            "unknown-images",
        )
    return of_images(evaluation, [np.array(sorted(set(found)), np.int32)])[0]


def of_images(evaluation: Scored, groups: Sequence[Indices]) -> list[Scored]:
    """An evaluation for each group of rising positions. It takes time only for the group's own rows."""
    table, scene, old = evaluation.matches, evaluation.scene, evaluation.matches.images
    by_image = [group_rows(image, len(old)) for image in (table.image, table.truth_image)]
    threads = evaluation.threads

    def score(group: Indices) -> Scored:
        rows, truth_rows = (_rows_in(side, group) for side in by_image)
        images, place_of = chosen(old, group.tolist()), np.full(len(old), MISSING, np.int32)
        place_of[group] = np.arange(len(group))
        part = table.take(rows, truth_rows)
        part = replace(
            part, images=images, image=place_of[part.image], truth_image=place_of[part.truth_image]
        )
        shapes = None
        if scene is not None:
            marks = scene.truth.marks and moved_marks(scene.truth.marks, place_of.tolist(), None)
            truth = replace(scene.truth.take(truth_rows), images=images, image=part.truth_image, marks=marks)
            predictions = replace(scene.predictions.take(rows), images=images, image=part.image)
            shapes = replace(scene, truth=truth, predictions=predictions)
        # An empty context has no progress listener: one part is no stage of its own.
        scored = Context().run(evaluation.of_table, part, max(threads // len(groups), 1))
        notices = of_a_part(evaluation.notices, part)
        return replace(scored, scene=shapes, notices=notices, origin=evaluation.origin, threads=threads)

    return parallel_map(score, groups, threads)


def _rows_in(by_image: Groups, images: Indices) -> Counts:
    """In their old order, which breaks ties."""
    starts = by_image.offsets[images]
    return np.sort(by_image.rows[ranges(starts, by_image.offsets[images + 1] - starts)[0]]).astype(np.int64)
