"""Turns a diagnosis into an error, or into a notice where it mustn't end a run."""

from dataclasses import replace

import numpy as np

from apmeter.checks.misreading.class_readings import Numbering
from apmeter.checks.misreading.diagnosis import Diagnosis, diagnose, diagnose_truth
from apmeter.checks.misreading.remedies import Door, code_remedy, finding, option_remedy
from apmeter.data.columns import Classes, Images, Objects, Scene
from apmeter.errors import InputError, Notice
from apmeter.join.hints import Hints
from apmeter.join.join import Join
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

CLASS_ERRORS = ("need-class-names", "class-not-listed")


def join_checked(join: Join, predictions: Objects | None, protocol: Protocol) -> Scene:
    """Join the predictions to the truth, unless another reading of either matches far better.

    Raises:
        InputError: With the evidence and the options that mend it. Under `as_is` that is a notice.
    """
    if predictions is None:
        no_rows = np.empty(0, np.int32)
        scene = join.scene(Objects("no predictions", Images([]), Classes([]), no_rows, no_rows))
        return replace(
            scene,
            notices=(*_refuse(diagnose_truth(join.truth_alone(), protocol), join.hints), *scene.notices),
        )
    try:
        scene = join.scene(predictions)
    except InputError as error:
        if error.code in CLASS_ERRORS and (advice := _advice_on_classes(join, predictions, protocol)):
            raise InputError(f"{error} {advice.message}", error.code, advice.options) from None
        raise
    numbering = Numbering(join.classes.listed.items, predictions.classes, join.hints, join.hints)
    diagnosis = diagnose(scene, protocol, numbering, (join.truth.side.normalised, predictions.normalised))
    return replace(scene, notices=(*_refuse(diagnosis, join.hints), *scene.notices))


def misreadings(scene: Scene, protocol: Protocol, door: Door) -> tuple[Notice, ...]:
    """The same diagnosis as a notice, for a training loop or the pycocotools layer."""
    units = (scene.truth.normalised, scene.predictions.normalised)
    if not (diagnosis := diagnose(scene, protocol, Numbering.of_joined(scene), units)):
        return ()
    found = finding(diagnosis)
    return (Notice(found.code, f"{found.message} {code_remedy(diagnosis, door)}."),)


def _refuse(diagnosis: Diagnosis | None, hints: Hints) -> tuple[Notice, ...]:
    if diagnosis is None:
        return ()
    found, (remedy, options) = finding(diagnosis), option_remedy(diagnosis, hints)
    if not hints.as_is:
        message = f"{found.message} {remedy}. To score the input as it is, pass {option('as_is', True)}."
        raise InputError(message, found.code, options)
    return (
        Notice(found.code, f"Scored as it is, as asked. {found.message} {remedy} to correct that.", options),
    )


def _advice_on_classes(join: Join, predictions: Objects, protocol: Protocol) -> Notice | None:
    """Where the classes can't be paired at all, the boxes may still show how they should be."""
    by_id = join.with_hints(classes=None, pred_classes=None, class_offset=0, class_order=None, class_key="id")
    try:
        scene = by_id.scene(predictions)
    except InputError as error:
        return Notice(error.code, str(error)) if error.code == "need-image-sizes" else None
    numbering = Numbering(join.classes.listed.items, predictions.classes, join.hints, by_id.hints)
    units = (join.truth.side.normalised, predictions.normalised)
    diagnosis = diagnose(scene, protocol, numbering, units, classes_pair=False)
    if diagnosis is None:
        return None
    found, (remedy, options) = finding(diagnosis), option_remedy(diagnosis, join.hints)
    return Notice(found.code, f"{found.message} {remedy}.", options)
