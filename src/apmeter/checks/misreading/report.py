"""Turns a diagnosis into an error, or into a notice where it mustn't end a run."""

from dataclasses import replace

from apmeter.checks.misreading.class_readings import Numbering
from apmeter.checks.misreading.diagnosis import Diagnosis, diagnose, diagnose_truth
from apmeter.checks.misreading.remedies import Door, code_remedy, finding, option_remedy
from apmeter.data.columns import Objects, Scene
from apmeter.errors import InputError, Notice
from apmeter.join.hints import Hints
from apmeter.join.join import Join
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

CLASS_ERRORS = ("need-class-names", "class-not-listed")


def join_checked(join: Join, predictions: Objects, protocol: Protocol) -> Scene:
    """Join the predictions to the truth, unless another reading of either matches far better.

    Raises:
        InputError: With the evidence and the options that mend it. Under `as_is` that is a notice.
    """
    try:
        scene = join.scene(predictions)
    except InputError as error:
        if error.code in CLASS_ERRORS and (advice := _advice_on_classes(join, predictions, protocol)):
            raise InputError(f"{error} {advice}", error.code) from None
        raise
    numbering = Numbering(join.truth.classes, predictions.classes, join.hints, join.hints)
    diagnosis = diagnose(scene, protocol, numbering, (join.truth.normalised, predictions.normalised))
    return replace(scene, notices=(*_refuse(diagnosis, join.hints), *scene.notices))


def truth_checked(join: Join, protocol: Protocol) -> tuple[Notice, ...]:
    """Likewise, for what the truth shows without predictions."""
    return _refuse(diagnose_truth(join.truth, protocol), join.hints)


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
    found, remedy = finding(diagnosis), option_remedy(diagnosis, hints)
    if not hints.as_is:
        raise InputError(
            f"{found.message} {remedy}. To score the input as it is, pass {option('as_is')}.", found.code
        )
    return (Notice(found.code, f"Scored as it is, as asked. {found.message} {remedy} to correct that."),)


def _advice_on_classes(join: Join, predictions: Objects, protocol: Protocol) -> str | None:
    """Where the classes can't be paired at all, the boxes may still show how they should be."""
    by_id = join.with_hints(classes=None, pred_classes=None, class_offset=0, class_order=None, class_key="id")
    try:
        scene = by_id.scene(predictions)
    except InputError:
        return None
    numbering = Numbering(join.truth.classes, predictions.classes, join.hints, by_id.hints)
    units = (join.truth.normalised, predictions.normalised)
    diagnosis = diagnose(scene, protocol, numbering, units, classes_pair=False)
    return diagnosis and f"{finding(diagnosis).message} {option_remedy(diagnosis, join.hints)}."
