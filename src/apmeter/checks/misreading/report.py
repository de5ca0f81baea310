"""Turns a diagnosis into an error, or into a notice where it mustn't end a run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from apmeter.base.phrases import quoted
from apmeter.checks.coverage import coverage
from apmeter.checks.listed_images import require_every_image
from apmeter.checks.misreading.class_readings import Numbering
from apmeter.checks.misreading.diagnosis import (
    Attempt,
    Pairings,
    by_class,
    diagnose,
    has_lucky_classes,
    truth_readings,
)
from apmeter.checks.misreading.evidence import FAR_MORE, FEWEST_MATCHES, Fit
from apmeter.checks.misreading.image_readings import by_the_boxes, other_pairings, overhangs
from apmeter.checks.misreading.remedies import Door, causes_of, finding, side_causes
from apmeter.checks.misreading.trial_images import TrialImages
from apmeter.checks.repeats import different_runs, mixed_scores, repeated_predictions, repeated_truth
from apmeter.data.columns import Classes, Images, Objects, Scene
from apmeter.errors import InputError, Notice
from apmeter.join.classes import class_names, is_numbered
from apmeter.join.file_names import MISSING
from apmeter.join.hints import Hints
from apmeter.join.join import Join, Pairing
from apmeter.join.lists import Lists, Paired
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option


def join_checked(join: Join, predictions: Objects | None, protocol: Protocol) -> Scene:
    """Join the predictions to the truth, unless the figure would be a wrong one."""
    truth = join.truth.side
    if predictions is not None:
        pairing = examined(
            join, Lists.of(predictions), partial(Attempt, truth, predictions, protocol=protocol)
        )
        if protocol.every_image_listed and not join.hints.unpredicted_images:
            require_every_image(pairing, predictions)
        return pairing.scene(truth, predictions)
    no_rows = np.empty(0, np.int32)
    scene = join.scene(Objects("no predictions", Images([]), Classes([]), no_rows, no_rows))
    with np.errstate(all="ignore"):
        causes = side_causes(truth.source, True, *truth_readings(join.truth_alone(), protocol))
        found = (
            [finding(causes)]
            if causes
            else list(
                repeated_truth(TrialImages.of(scene.truth, scene.truth, Paired(scene.images)), protocol)
            )
        )
    return replace(scene, notices=(*refused(found, join.hints), *scene.notices))


@np.errstate(all="ignore")  # A wrong reading may overflow.
def examined(join: Join, lists: Lists, attempt_with: Callable[[Paired[Images]], Attempt]) -> Pairing:
    """The pairing of two sides' lists, once a sample of their rows has borne it out.

    Raises:
        InputError: With the evidence and the options that mend it. Under `as_is` that is a notice.
    """
    hints, numbering = join.hints, Numbering(join.classes, lists.classes, join.hints, join.classes.places)

    def others(present: Paired[Images] | None) -> Pairings:
        return (
            (options, attempt_with(paired)) for options, paired in other_pairings(join, lists.images, present)
        )

    try:
        images = join.pair_images(lists.images)
    except InputError as error:
        if error.code != "unknown-images":
            raise
        advice = _by_core(join, lists, attempt_with)
        if not (advice and advice.options):
            advice = _on_unknown_images(join, lists, numbering, attempt_with, partial(others, None)) or advice
        raise _with_advice(error, advice) from None
    images = by_the_boxes(join, lists.images, images, lambda paired: _best_fit(attempt_with(paired)))
    attempt = attempt_with(images)
    diagnosis = diagnose(
        attempt,
        numbering,
        partial(others, images),
        images.key == "core" or (bool(images.notices) and overhangs(join, lists.images.items)),
    )
    found = [finding(causes_of(diagnosis), diagnosis)] if diagnosis else []
    try:
        pairing = join.pair(lists, images)
    except InputError as error:
        if not found:  # If sizes are lacking too, they come first: then the boxes may show the classes.
            Pairing.of((join.truth, lists), images, Paired(numbering.truth, join.classes.places))
        raise _with_advice(error, found[0] if found else None) from None
    notices = refused(
        found
        or [
            *_misread_cuboids(attempt),
            *repeated_truth(attempt.trial, attempt.protocol, attempt.fit),
            *different_runs(attempt),
            *repeated_predictions(attempt.trial),
            *mixed_scores(attempt),
            *_near_names(join, lists, pairing),
        ],
        hints,
    )
    notices += () if found else _luck(attempt, numbering)
    if gap := coverage(join, lists, pairing, attempt):
        # Leaving the images out is no remedy while something else is wrong.
        notices += refused([gap.notice], hints) if gap.is_certain and not notices else (gap.notice,)
    return replace(pairing, notices=(*notices, *pairing.notices), predicted=gap.predicted if gap else None)


@np.errstate(all="ignore")
def misreadings(scene: Scene, protocol: Protocol, door: Door) -> tuple[Notice, ...]:
    """The same diagnosis as a notice, for a training loop or the pycocotools layer."""
    attempt, numbering = (
        Attempt(scene.truth, scene.predictions, Paired(scene.images), protocol),
        Numbering.of_joined(scene),
    )
    if diagnosis := diagnose(attempt, numbering):
        return (finding(causes_of(diagnosis, door), diagnosis, door),)
    return (*_misread_cuboids(attempt), *_luck(attempt, numbering)) if door == "evaluator" else ()


def _misread_cuboids(attempt: Attempt) -> tuple[Notice, ...]:
    if attempt.trial.predictions.cuboids is None or not len(attempt.trial):
        return ()
    from apmeter.checks.misreading.cuboid_readings import misread_cuboids

    return tuple(misread_cuboids(attempt))


def _near_names(join: Join, lists: Lists, pairing: Pairing) -> tuple[Notice, ...]:
    truth, scored = join.classes.listed.items, pairing.classes.items
    may_differ = len(scored) != len(truth) or join.hints.only_classes or not join.truth.classes.items.names
    if not may_differ or is_numbered(truth) or join.hints.class_agnostic:
        return ()
    from apmeter.checks.near_names import near_names

    return tuple(near_names(join, lists, class_names(scored)))


def refused(found: Sequence[Notice], hints: Hints) -> tuple[Notice, ...]:
    """Raise the first, unless the input is to be scored as it is."""
    if found and not hints.as_is:
        message = f"{found[0].message} To score the input as it is, pass {option('as_is', True)}."
        raise InputError(message, found[0].code, found[0].options)
    return tuple(replace(each, message=f"Scored as it is, as asked. {each.message}") for each in found)


def _best_fit(attempt: Attempt) -> Fit | None:
    tried = attempt.best(attempt.fit, is_thorough=False)
    return tried.fit if tried else attempt.fit


def _with_advice(error: InputError, advice: Notice | None) -> InputError:
    return InputError(f"{error} {advice.message}", error.code, advice.options) if advice else error


def _by_core(join: Join, lists: Lists, attempt_with: Callable[[Paired[Images]], Attempt]) -> Notice | None:
    """If no name pairs, but res_4 is gt_4 without its prefix. It has options if the boxes bear that out."""
    index, predicted = join.images.index, join.images.renumbered(lists.images, join.hints).items
    places = index.pair(predicted, "core")[0]
    if join.hints.image_key or max(places) == MISSING or max(index.pair(predicted)[0]) != MISSING:
        return None
    last = max(places)
    example = f"{quoted(predicted.name(places.index(last)))} is {quoted(index.images.name(last))}"
    paired = join.with_hints(image_key="core", unknown_images="skip").pair_images(lists.images)
    fit = _best_fit(attempt_with(paired))
    # train_4 and test_4 pair too. Large boxes, and a fixed camera's, match in any image.
    chance = np.mean(fit.by_chance**2) if fit and len(places) > 1 else 0
    remedy = option("join_images_by", "core")
    if fit is None or fit.is_luck() or fit.quality < 1.5 * chance:
        return Notice("unknown-images", f"If {example}, and so on, pass {remedy}.")
    message = f"The boxes show that {example}, and so on. Pass {remedy}."
    return Notice("unknown-images", message, {"join_images_by": "core"})


def _on_unknown_images(
    join: Join,
    lists: Lists,
    numbering: Numbering,
    attempt_with: Callable[[Paired[Images]], Attempt],
    others: Callable[[], Pairings],
) -> Notice | None:
    """Another pairing that fits, or else leaving them out, if the rest fit."""
    try:
        rest = attempt_with(join.with_hints(unknown_images="skip").pair_images(lists.images))
    except InputError:
        rest = None
    diagnosis = diagnose(rest, numbering, others, is_left_over=True)
    if diagnosis and diagnosis.images:
        return finding(causes_of(diagnosis), diagnosis)
    if not (fit := rest and _best_fit(rest)):
        return None
    remedy = (
        f"{option('unknown_images', 'skip')} to leave these out, or "
        f"{option('unknown_images', 'empty')} if they hold nothing."
    )
    # Large boxes half match in any image.
    is_weak = fit.share(0.75) < 1 / 3 and fit.share() < min(FAR_MORE * np.mean(fit.by_chance > 0), 0.5)
    if is_weak or fit.is_luck():
        doubt = "The other images' boxes match, but would in the wrong image too."
        message = f"{doubt} If you know that they are paired rightly, pass {remedy}"
        return Notice("unknown-images", message) if fit.share() >= 0.9 else None
    return Notice("unknown-images", f"The other images' boxes fit. Pass {remedy}", {"unknown_images": "skip"})


def _luck(attempt: Attempt, numbering: Numbering) -> tuple[Notice, ...]:
    labels = numbering.labels(numbering.hints)
    if attempt.fit is None or attempt.fit.count < FEWEST_MATCHES or labels is None:
        return ()
    fit = by_class(attempt, attempt.fit, numbering, labels)
    if not (fit.is_luck() or has_lucky_classes(attempt, attempt.fit, numbering, labels)):
        return ()
    look_at = (
        "that both sides are of the same split, that the image ids mean the same images, and the images' "
        "sizes"
    )
    message = (
        f"{fit.share():.0%} of {fit.count:,} sampled top detections match an object, and "
        f"{np.count_nonzero(fit.by_chance) / fit.count:.0%} do in the wrong image. No other reading fits. "
        "Unless the model is untrained, check "
        f"{look_at if attempt.fit.is_luck() else 'the classes: the boxes do fit'}."
    )
    return (Notice("no-better-than-luck", message),)
