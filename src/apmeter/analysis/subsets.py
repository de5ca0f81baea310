"""Scores some of the images. Matching never crosses images, so their outcomes stand."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Images, Key
from apmeter.data.rows import chosen, inverse, moved
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.join.file_names import MISSING, all_names
from apmeter.join.image_index import ImageIndex

Scored = TypeVar("Scored", bound=Evaluation)


def subset(evaluation: Scored, wanted: Sequence[Key], source: str) -> Scored:
    """The evaluation of these images, each given by id or by name."""
    table, scene, old = evaluation.matches, evaluation.scene, evaluation.matches.images
    found = ImageIndex(old, "the evaluation").pair(Images(wanted))[0]
    if unknown := [key for key, place in zip(wanted, found, strict=True) if place == MISSING]:
        raise InputError(
            f"{source} has {counted(len(unknown), 'image')} that the evaluation lacks: {examples(unknown)}. "
            f"List them all by id ({examples(old.ids)}) or all by name ({examples(all_names(old))}).",
            "unknown-images",
        )
    order = sorted(set(found))
    images, places = chosen(old, order), inverse(order, len(old))
    place_of = np.array(places, np.int32)
    part = table.take(place_of[table.image] >= 0, place_of[table.truth_image] >= 0)
    part = replace(part, images=images, image=place_of[part.image], truth_image=place_of[part.truth_image])
    if scene is not None:
        truth, predictions = (
            moved(side, images, scene.classes, places) for side in (scene.truth, scene.predictions)
        )
        scene = replace(scene, truth=truth, predictions=predictions)
    return replace(evaluation.of_table(part, evaluation.threads), scene=scene, notices=evaluation.notices)
