"""Scores some of the images. Matching never crosses images, so their outcomes stand."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Images, Key
from apmeter.data.rows import inverse, moved
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.join.file_names import MISSING, NameIndex, all_names

Scored = TypeVar("Scored", bound=Evaluation)


def subset(evaluation: Scored, wanted: Sequence[Key], source: str) -> Scored:
    """The evaluation of these images, each given by id or by name."""
    table, scene, old = evaluation.matches, evaluation.scene, evaluation.matches.images
    chosen = _positions(old, wanted, source)
    images = replace(
        old,
        ids=[old.ids[image] for image in chosen],
        names=old.names and [old.names[image] for image in chosen],
        sizes=None if old.sizes is None else old.sizes[chosen],
    )
    places = inverse(chosen, len(old))
    place_of = np.array(places, np.int32)
    part = table.take(place_of[table.image] >= 0, place_of[table.truth_image] >= 0)
    part = replace(part, images=images, image=place_of[part.image], truth_image=place_of[part.truth_image])
    if scene is not None:
        truth, predictions = (
            moved(side, images, scene.classes, places) for side in (scene.truth, scene.predictions)
        )
        scene = replace(scene, truth=truth, predictions=predictions)
    return replace(evaluation.of_table(part, evaluation.threads), scene=scene, notices=evaluation.notices)


def _positions(images: Images, wanted: Sequence[Key], source: str) -> list[int]:
    by_id = {key: position for position, key in enumerate(images.ids)}
    names = NameIndex(all_names(images), "the evaluation")
    # One reading for the whole list: the stem of one image can be the id of another.
    readings: tuple[Callable[[Key], int], ...] = (
        lambda key: by_id.get(key, MISSING),
        lambda key: names.find(str(key)),
    )
    unknown = list(wanted)
    for find in readings:
        found = [find(key) for key in wanted]
        if MISSING not in found:
            return sorted(set(found))
        lacking = [key for key, position in zip(wanted, found, strict=True) if position == MISSING]
        unknown = min(unknown, lacking, key=len)
    raise InputError(
        f"{source} has {counted(len(unknown), 'image')} that the evaluation lacks: {examples(unknown)}. "
        f"List them all by id ({examples(images.ids)}) or all by name ({examples(all_names(images))}).",
        "unknown-images",
    )
