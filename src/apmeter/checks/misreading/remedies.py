"""A diagnosis in words, with the remedy that fits the interface in use."""

from typing import Any, Literal, TypeAlias

from apmeter.base.phrases import quoted
from apmeter.checks.misreading.box_readings import MANY_MISFITS
from apmeter.checks.misreading.class_readings import Relabelling
from apmeter.checks.misreading.diagnosis import Diagnosis, Matches, SideChange
from apmeter.errors import Notice
from apmeter.join.hints import Hints
from apmeter.spelling import option, passing

Door: TypeAlias = Literal["evaluator", "pycocotools"]

LAYOUTS = {"xyxy": "two corners", "xywh": "a corner and a size", "cxcywh": "a centre and a size"}
ORDERS = {"contiguous": "in order of id", "alphabetical": "in alphabetical order"}


def finding(diagnosis: Diagnosis) -> Notice:
    """What looks wrong, and the evidence."""
    causes = [cause for side in diagnosis.sides for cause in _side_causes(side)]
    if diagnosis.classes:
        causes.append(_class_cause(diagnosis.source, diagnosis.classes))
    sentences = [cause.message for cause in causes]
    if diagnosis.matches:
        sentences.append(_evidence(diagnosis.matches))
    return Notice(causes[0].code, " ".join(sentences))


def _side_causes(side: SideChange) -> list[Notice]:
    causes, better = [], side.better
    if better.scale != 1:
        message = f"The coordinates of {side.source} seem to run from 0 to {better.scale} across every image."
        causes.append(Notice("coordinates", message))
    elif side.new_unit:
        seen = f"those of {len(better.numbers):,} sampled shapes reach only {better.numbers.max():.3g}"
        if not better.normalised:
            seen = f"they reach {better.numbers.max():.4g}, and were read as fractions of the image"
        unit = "normalised" if better.normalised else "like pixels"
        causes.append(Notice("coordinates", f"The coordinates of {side.source} look {unit}: {seen}."))
    if side.new_layout:
        message = (
            f"The boxes of {side.source} look like {better.layout} ({LAYOUTS[better.layout]}), "
            f"but were read as {side.present.layout}"
        )
        if side.present.misfits >= MANY_MISFITS > better.misfits and not side.new_unit:
            message += (
                f": {side.present.misfits:.0%} of a sample are inverted or leave their image, "
                f"against {better.misfits:.0%} as {better.layout}"
            )
        causes.append(Notice("box-format", f"{message}."))
    return causes


def _class_cause(source: str, classes: Relabelling) -> Notice:
    hints, numbers = classes.hints, f"The class numbers of {source}"
    if hints is None:
        meanings = ", ".join(f"{key} for {quoted(name)}" for key, name in classes.examples)
        return Notice("class-order", f"{numbers} seem to follow a list of their own, with {meanings}.")
    if hints.class_order:
        order = f"from {-hints.class_offset}, {ORDERS[hints.class_order]}"
        return Notice("class-order", f"{numbers} seem to count the truth's classes {order}.")
    if not hints.class_offset:
        return Notice("class-offset", f"{numbers} look right as they are written.")
    return Notice("class-offset", f"{numbers} look one too {'low' if hints.class_offset > 0 else 'high'}.")


def _evidence(matches: Matches) -> str:
    now = f", against {matches.present / matches.tried:.0%} now" if matches.present else ", and none does now"
    return (
        f"Read that way, {matches.better / matches.tried:.0%} of {matches.tried:,} sampled top detections "
        f"match at an overlap of {matches.overlap}{now}."
    )


def option_remedy(diagnosis: Diagnosis, given: Hints) -> tuple[str, dict[str, Any]]:
    """The options to add or drop, without a final stop, and those to add if that is all."""
    options: dict[str, Any] = {}
    notes, dropped = [], []
    for side in diagnosis.sides:
        prefix = "truth" if side.is_truth else "pred"
        if side.better.scale != 1:
            options[f"{prefix}_scale"] = side.better.scale
        elif side.new_unit:
            options[f"{prefix}_coordinates"] = "normalised" if side.better.normalised else "pixels"
        if side.new_layout:
            options[f"{prefix}_box_format"] = side.better.layout
    if any(side.new_unit and not side.better.has_sizes for side in diagnosis.sides):
        notes.append(f"{option('image_sizes')} with the image folder or a name,width,height table")
    if diagnosis.classes and (hints := diagnosis.classes.hints):
        for name in ("class_offset", "class_order"):
            if getattr(hints, name):
                options[name] = getattr(hints, name)
            elif getattr(given, name):
                dropped.append(option(name))
    elif diagnosis.classes:
        keys = "ids" if diagnosis.classes.truth_is_numbered else "names"
        options |= {"join_classes_by": "name"} if diagnosis.classes.truth_is_numbered else {}
        notes.append(f"{option('pred_classes')} with a file of the truth's class {keys} in the model's order")
        dropped += [option("class_order")] * bool(given.class_order)
    passed = " and ".join([passing(options), *notes] if options else notes)
    steps = [f"pass {passed}"] * bool(passed) + [f"leave out {' and '.join(dropped)}"] * bool(dropped)
    return _sentence(steps), {} if notes or dropped else options


def code_remedy(diagnosis: Diagnosis, door: Door) -> str:
    """What to change in the code that calls an `Evaluator` or the pycocotools layer."""
    in_loop, steps = door == "evaluator", []
    layouts = {side.better.layout for side in diagnosis.sides if side.new_layout}
    one_layout = in_loop and len(layouts) == 1 and sum(side.new_layout for side in diagnosis.sides) == 2
    if one_layout:
        steps.append(f'create the Evaluator with box_format="{min(layouts)}"')
    for side in diagnosis.sides:
        whose = "the predicted" if not side.is_truth else "the targets'" if in_loop else "the annotations'"
        if side.new_unit:
            verb = "multiply" if side.better.normalised else "divide"
            over = f" over {side.better.scale}" * (side.better.scale != 1)
            steps.append(f"{verb} {whose} coordinates by the image's width and height{over}")
        if side.new_layout and not one_layout:
            steps.append(f"convert {whose} boxes from {side.better.layout} to {side.present.layout}")
    if diagnosis.classes:
        steps.append(_class_step(diagnosis.classes.hints, in_loop))
    return _sentence(steps)


def _class_step(hints: Hints | None, in_loop: bool) -> str:
    label = "each predicted label" if in_loop else "each predicted category_id"
    if hints is None:
        return f"map {label} to the truth's id for that class"
    if not hints.class_order:
        return f"add 1 to {label}" if hints.class_offset > 0 else f"subtract 1 from {label}"
    ordered = f"the truth's class ids {ORDERS[hints.class_order]}"
    if hints.class_order == "contiguous" and not in_loop:
        ordered = "sorted(cocoGt.getCatIds())"
    return f"replace {label} i with ids[i{' - 1' * bool(hints.class_offset)}], where ids is {ordered}"


def _sentence(steps: list[str]) -> str:
    text = ", and ".join(steps)
    return text[:1].upper() + text[1:]
