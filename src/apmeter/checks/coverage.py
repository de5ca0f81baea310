"""Predictions that cover only part of the truth. A file seldom says which images the model saw.

A model that is silent on an image has missed each of its objects. How often that happens follows from how
many objects it finds in the other images.
"""

from math import log
from typing import NamedTuple

import numpy as np

from apmeter.base.arrays import Counts, Flags
from apmeter.base.phrases import counted, examples
from apmeter.checks.misreading.diagnosis import Attempt
from apmeter.checks.misreading.evidence import FEWEST_MATCHES, log_choices, recall_elsewhere, surprise
from apmeter.checks.table_notices import LEAST_CUT
from apmeter.data.columns import Objects
from apmeter.data.pieces import TracedObjects
from apmeter.errors import Notice
from apmeter.join.join import Join, Pairing
from apmeter.join.lists import Listed, Lists
from apmeter.spelling import option

CERTAIN = 11.0
"""The log of the odds, against an honest model, from which the run stops..."""
LEAST_SHARE, LEAST_BLOCK = 1 / 3, 0.1
"""...if this share of the images is silent, or this share at one stretch."""
FAR_MORE = 8
SUSPICIOUS_SHARE = 0.2
CLUTTER = 5
"""A model with so many more detections than objects in an image has some in nearly every one."""


class Gap(NamedTuple):
    notice: Notice
    is_certain: bool
    predicted: Flags


def coverage(join: Join, lists: Lists, pairing: Pairing, attempt: Attempt) -> Gap | None:
    paired, images = pairing.images, pairing.images.items
    predicted = np.zeros(len(images) + 1, np.bool_)
    predicted[np.array(paired.places, np.intp)] = True
    predicted = predicted[:-1]
    if predicted.all() or not predicted.any() or join.hints.unpredicted_images:
        return None
    objects = join.truth.images.relisted(images, paired.truth_places).rows
    lacking = np.flatnonzero((objects > 0) & ~predicted)
    skip, missed = (option("unpredicted_images", choice) for choice in ("skip", "missed"))
    if len(lacking) and (failed := [each for each in lists.side.notices if each.code == "failed-images"]):
        message = (
            f"{failed[0].message} The truth has objects in {examples(map(images.name, lacking.tolist()))}. "
            f"Run it on them again, or pass {skip} to leave them out, or {missed} to count them against it."
        )
        return Gap(Notice("images-without-predictions", message), True, predicted)
    if len(lacking) < 0.02 * np.count_nonzero(objects) or not len(lacking):
        return None
    detections = lists.images.relisted(images, paired.places).rows
    tried, found = _finds(attempt)
    if not join.hints.class_agnostic and len(join.truth.side) == join.truth.images.rows.sum():
        objects = _of_predicted_classes(join.truth.side, lists, pairing)
    is_silent, objects, detections = ~predicted[objects > 0], objects[objects > 0], detections[objects > 0]
    silent = int(is_silent.sum())
    if not silent or not len(tried) or silent == len(objects):
        return None

    expected = float(((1 - recall_elsewhere(tried, found)) ** objects).mean())
    odds = _odds(tried, found, objects[is_silent], len(objects) - silent)
    if np.mean((detections - objects)[~is_silent] < CLUTTER) < 0.1:
        expected = min(expected, 0.01)
        odds = max(odds, min(surprise(silent, len(objects), 0.05), 2.0 * (len(objects) - silent)))
    if odds and _is_cut_near_the_top(attempt.sides[1]):
        odds = 0
    share, order = silent / len(objects), _order(is_silent)
    is_unexplained = share * (1 - expected) >= FAR_MORE * expected * (1 - share)
    is_certain = (
        silent >= 3
        and join.hints.images is None
        and found.sum() >= max(0.3 * tried.sum(), FEWEST_MATCHES)
        and (
            (share >= LEAST_SHARE and is_unexplained and odds + order > CERTAIN)
            or (share >= LEAST_BLOCK and order > 2 * CERTAIN)
        )
    )
    if not (
        is_certain
        or (share >= SUSPICIOUS_SHARE and silent >= 3)
        or surprise(silent, len(objects), min(2 * expected, 1)) > 4
    ):
        return None

    message = (
        f"{lists.side.source} has no predictions for {len(lacking):,} of the "
        f"{counted(len(images), 'image')} in {join.truth.side.source}, though they hold objects "
        f"({examples(map(images.name, lacking.tolist()))})."
    )
    if not is_certain:
        remedy = f"Their objects count as missed. If the model never saw them, pass {skip}."
        return Gap(Notice("images-without-predictions", f"{message} {remedy}"), False, predicted)
    evidence = (
        f"Elsewhere it finds {found.sum() / tried.sum():.0%} of the objects, so the model seems never to "
        "have seen them."
    )
    remedy = f"Pass {skip} to score the other {int(predicted.sum()):,}, or {missed} if it did."
    options = {"unpredicted_images": "skip"}
    side = lists.side
    if (
        isinstance(side, TracedObjects)
        and side.shard is not None
        and (empty := set(range(len(side.files))) - set(np.unique(side.shard).tolist()))
    ):
        remedy, options = f"The shard {side.files[min(empty)]} is empty: write it again.", {}
    return Gap(
        Notice("images-without-predictions", f"{message} {evidence} {remedy}", options), True, predicted
    )


def _order(is_silent: Flags) -> float:
    """The log of the odds against silent images lying together like these, as when a run was cut short."""
    count, edges = len(is_silent), np.flatnonzero(np.diff(is_silent, prepend=False, append=False))
    longest, silent = int((edges[1::2] - edges[::2]).max()), int(is_silent.sum())
    if (changes := int(np.count_nonzero(np.diff(is_silent)))) <= 2:
        return max(log_choices(count, silent) - log(2) - (changes - 1) * log(count), 0)
    if longest < LEAST_SHARE * count or silent - longest > LEAST_SHARE * (count - longest):
        return 0
    return max(log_choices(count, silent) - log_choices(count - longest, silent - longest) - log(count), 0)


def _is_cut_near_the_top(predictions: Objects) -> bool:
    """Whether many images only just passed a threshold on the scores, so that others may have failed it."""
    if predictions.score is None:
        return True  # Predictions without scores are what a threshold left.
    if (cut := predictions.score.min()) < LEAST_CUT:
        return False
    top = np.zeros(len(predictions.images))
    np.maximum.at(top, predictions.image, predictions.score)
    top = top[top > 0]
    return len(top) <= FEWEST_MATCHES or bool(np.mean(2 * top < cut + max(top.max(), 1)) >= 0.25)


def _finds(attempt: Attempt) -> tuple[Counts, Counts]:
    """For a sample of the predicted images: their objects, and how many are found."""
    offsets = attempt.trial.truth_offsets
    rows = attempt.fit.pairs.truth if attempt.fit else offsets[:0]
    return np.diff(offsets), np.bincount(offsets.searchsorted(rows, "right") - 1, minlength=len(offsets) - 1)


def _of_predicted_classes(truth: Objects, lists: Lists, pairing: Pairing) -> Counts:
    """A model has nothing to say of classes that it doesn't know."""
    paired, classes = pairing.images, pairing.classes
    is_predicted = lists.classes.relisted(classes.items, classes.places).rows > 0
    is_known = np.append(is_predicted, False)[classes.truth_places]  # MISSING finds the last.
    rows = np.bincount(truth.image[is_known[truth.label]], minlength=len(truth.images))
    return Listed(truth.source, truth.images, lambda: rows).relisted(paired.items, paired.truth_places).rows


def _odds(tried: Counts, found: Counts, silent: Counts, predicted: int) -> float:
    """The log of how much likelier the finds are if the silent images were never seen."""

    def likelihood(hits: float, count: float) -> float:
        return sum(part * log(part / count) for part in (hits, count - hits) if part > 0)

    weight = len(tried) / predicted  # of each silent image, beside the sample
    unseen = likelihood(found.sum(), tried.sum()) + likelihood(len(tried), len(tried) + weight * len(silent))
    return unseen - likelihood(found.sum(), tried.sum() + weight * silent.sum())
