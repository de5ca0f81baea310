"""A diagnosis in words, with the remedy that fits the interface in use."""

from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias

from apmeter.base.phrases import quoted
from apmeter.checks.misreading.class_readings import Numbering, Relabelling
from apmeter.checks.misreading.diagnosis import Diagnosis
from apmeter.checks.misreading.reading import MANY_MISFITS, Reading
from apmeter.data.columns import as_key
from apmeter.data.layouts import LAYOUTS, PARTS
from apmeter.data.rows import key_order
from apmeter.data.units import FRACTIONS
from apmeter.errors import Notice
from apmeter.join.classes import class_names, is_numbered, plain
from apmeter.join.file_names import MISSING
from apmeter.spelling import option, passing

Door: TypeAlias = Literal["evaluator", "pycocotools"]

CLASS_ORDER_WORDS = {
    "contiguous": "in order of id",
    "alphabetical": "in alphabetical order",
    "listed": "in their file's order",
}
IMAGE_ORDER_WORDS = {"listed": "in its file's order", "id": "in order of id", "name": "in order of name"}
FRAME_WORDS = {
    "scale": "run from 0 to {} across every image",
    "letterbox": "be in a letterbox of {}, with the image resized and padded",
    "longest_side": "be in the image resized to a longest side of {}",
    "zoom": "be {} times the truth's",
}


class Misreading(NamedTuple):
    notice: Notice
    """With the options that undo it, if there are any."""
    in_code: str = ""
    """What a training script would change."""
    advice: str = ""
    """What to do where options don't say it all."""


def causes_of(diagnosis: Diagnosis, door: Door | None = None) -> list[Misreading]:
    attempt, sides = diagnosis.attempt, diagnosis.attempt.sides
    causes = [_image_cause(sides[1].source, diagnosis.images)] if diagnosis.images else []
    for index, (side, present, better) in enumerate(
        zip(sides, attempt.present, diagnosis.readings, strict=True)
    ):
        causes += side_causes(side.source, index == 0, present, better, door)
    if diagnosis.classes and diagnosis.numbering:
        causes.append(_class_cause(sides[1].source, diagnosis.classes, diagnosis.numbering, door))
    return causes


def finding(causes: list[Misreading], diagnosis: Diagnosis | None = None, door: Door | None = None) -> Notice:
    """What looks wrong, the evidence and the remedy. It has options only if they were seen to mend it all."""
    sentences = [cause.notice.message for cause in causes]
    if diagnosis and diagnosis.shares:
        overlap, better, present = diagnosis.shares
        now = f", against {present:.0%} now" if present else ", and none does now"
        tried = f"{len(diagnosis.attempt.trial):,} sampled top detections"
        sentences.append(f"Read that way, {better:.0%} of {tried} match at an overlap of {overlap}{now}.")
    options = {name: value for cause in causes for name, value in cause.notice.options.items()}
    steps = [f"pass {passing(options)}"] * bool(options)
    steps += dict.fromkeys(cause.advice for cause in causes if cause.advice)
    if diagnosis and not diagnosis.is_sound:
        steps, options = (
            ["even that isn't sure to be the whole cause, so check how the files were written"],
            {},
        )
    elif door:
        steps = list(dict.fromkeys(cause.in_code for cause in causes))
        layouts = [options.get(f"{side}_box_format") for side in ("truth", "pred")]
        if door == "evaluator" and layouts[0] == layouts[1] in PARTS:
            steps = [
                f'create the Evaluator with box_format="{layouts[0]}"',
                *(step for step in steps if "boxes from" not in step),
            ]
    remedy = ", and ".join(steps)
    is_all = door is None and not any(cause.advice for cause in causes)
    return Notice(
        causes[0].notice.code,
        f"{' '.join(sentences)} {remedy[:1].upper()}{remedy[1:]}.",
        options if is_all else {},
    )


def side_causes(
    source: str, is_truth: bool, present: Reading, better: Reading, door: Door | None = None
) -> list[Misreading]:
    causes, prefix = [], "truth" if is_truth else "pred"
    whose = "the predicted" if not is_truth else "the targets'" if door == "evaluator" else "the annotations'"
    if (frame := better.frame) != present.frame:
        advice = ""
        if present.frame not in (None, FRACTIONS) and not (
            frame and present.frame and frame.kind == present.frame.kind
        ):
            advice = f"leave out {option(f'pred_{present.frame and present.frame.kind}')}"
        elif not better.has_sizes and not (frame and frame.kind == "zoom"):
            advice = f"give {option('image_sizes')} the image folder or a name,width,height table"
        if frame is None or frame == FRACTIONS:
            unit, reach = "normalised" if frame else "pixels", f"{better.numbers.max():.4g}"
            seen = (
                f"look {unit if frame else 'like pixels'}: those of {len(better.numbers):,} sampled shapes "
                f"reach {reach}"
            )
            options: dict[str, Any] = (
                {f"{prefix}_coordinates": unit} if FRACTIONS in (frame, present.frame) else {}
            )
            step = f"{'multiply' if frame else 'divide'} {whose} coordinates by the image's width and height"
        else:
            size = frame.width if frame.width == frame.height else (frame.width, frame.height)
            spelt = " by ".join(f"{side:.4g}" for side in dict.fromkeys(frame[1:]))
            seen = "seem to " + FRAME_WORDS[frame.kind].format(spelt if better.is_exact else f"about {spelt}")
            options, step = (
                {f"pred_{frame.kind}": size},
                f"map {whose} coordinates back to the image's pixels",
            )
        causes.append(
            Misreading(Notice("coordinates", f"The coordinates of {source} {seen}.", options), step, advice)
        )
    if better.mirrored is not None:
        axis, edge = (("x", "right"), ("y", "bottom"))[better.mirrored]
        message = f"The boxes of {source} look mirrored, as if {axis} counted from the image's {edge} edge."
        step = f"mirror {whose} boxes back"
        causes.append(Misreading(Notice("coordinates", message), step, step))
    if better.layout != present.layout:
        message = (
            f"The boxes of {source} look like {better.layout} ({LAYOUTS[better.layout].words}), but were "
            f"read as {present.layout}"
        )
        if present.misfits >= MANY_MISFITS > better.misfits and not causes:
            message += (
                f": {present.misfits:.0%} of a sample are inverted or leave their image, "
                f"against {better.misfits:.0%} as {better.layout}"
            )
        notice = Notice("box-format", f"{message}.", {f"{prefix}_box_format": better.layout})
        causes.append(Misreading(notice, f"convert {whose} boxes from {better.layout} to {present.layout}"))
    return causes


def _image_cause(source: str, options: dict[str, Any]) -> Misreading:
    offset = options.get("image_offset", 0)
    if order := options.get("image_order"):
        seen = f"seem to count the truth's images from {-offset}, {IMAGE_ORDER_WORDS[order]}"
    elif key := options.get("join_images_by"):
        seen = f"seem to go with the truth's by {key}"
    else:
        seen = (
            f"look {abs(offset):,} too {'low' if offset > 0 else 'high'}"
            if offset
            else "look right as they are written"
        )
    return Misreading(Notice("image-ids", f"The image ids of {source} {seen}.", options))


def _class_cause(source: str, classes: Relabelling, numbering: Numbering, door: Door | None) -> Misreading:
    hints, given = classes.hints, numbering.hints
    label = "each predicted label" if door == "evaluator" else "each predicted category_id"
    options: dict[str, Any] = {"class_offset": 0} if given.class_offset else {}
    options |= {"class_order": "none"} if given.class_order else {}
    step = f"map {label} to the truth's id for that class"
    if hints is None:
        return _own_order(source, classes, numbering, options, step)
    options |= {name: value for name in ("class_order", "class_offset") if (value := getattr(hints, name))}
    if not numbering.is_open:
        message = f"The classes of {source} seem to have the truth's ids, under other names."
        return Misreading(Notice("class-order", message, {"join_classes_by": "id"}), step)
    if hints.class_order:
        order = CLASS_ORDER_WORDS[hints.class_order]
        ids = (
            "sorted(cocoGt.getCatIds())"
            if (door, hints.class_order) == ("pycocotools", "contiguous")
            else f"the truth's class ids {order}"
        )
        message = (
            f"The class numbers of {source} seem to count the truth's classes from {-hints.class_offset}, "
            f"{order}."
        )
        step = f"replace {label} i with ids[i{' - 1' * bool(hints.class_offset)}], where ids is {ids}"
        return Misreading(Notice("class-order", message, options), step)
    seen = (
        f"one too {'low' if hints.class_offset > 0 else 'high'}"
        if hints.class_offset
        else "right as they are written"
    )
    step = f"add 1 to {label}" if hints.class_offset > 0 else f"subtract 1 from {label}"
    return Misreading(Notice("class-offset", f"The class numbers of {source} look {seen}.", options), step)


def _own_order(
    source: str, classes: Relabelling, numbering: Numbering, options: dict[str, Any], step: str
) -> Misreading:
    truth, predicted = numbering.truth, numbering.predicted
    in_use = [place for place in key_order(predicted.items.ids) if predicted.rows[place]]
    names = {place: truth.name(label) for place in in_use if (label := int(classes.labels[place])) != MISSING}
    present = numbering.labels(numbering.hints)
    moved = {
        predicted.items.name(place): name
        for place, name in names.items()
        if predicted.items.name(place) != name
        and (present is None or present[place] != classes.labels[place])
    }
    meanings = ", ".join(f"{quoted(as_key(old))} for {quoted(new)}" for old, new in islice(moved.items(), 3))
    message = f"The classes of {source} seem to follow a list of their own, with {meanings}."
    if not numbering.is_open:
        ours = {plain(truth.name(place)) for place, rows in enumerate(numbering.join.listed.rows) if rows}
        if not ours.isdisjoint(map(plain, moved)):  # A new name would be given on both sides.
            advice = "check the list of names that the model was given"
            return Misreading(Notice("class-order", message), step, advice)
        renamed = dict(numbering.hints.class_map) | moved
        theirs = {plain(renamed.get(name, name)) for name in map(predicted.items.name, in_use)}
        advice = "add any other names that mean the same" if ours - theirs and theirs - ours else ""
        return Misreading(Notice("class-order", message, {"class_map": renamed}), step, advice)
    if not classes.is_whole or len(set(class_names(truth))) < len(truth):
        advice = (
            f"give {option('pred_classes')} the model's own list of names: the boxes don't show all of it"
        )
        return Misreading(Notice("class-order", message), step, advice)
    listed = {
        predicted.items.ids[place]: names.get(place, f"other {predicted.items.ids[place]}")
        for place in in_use
    }
    options |= {"pred_classes": listed} | ({"join_classes_by": "name"} if is_numbered(truth) else {})
    return Misreading(Notice("class-order", message, options), step)
