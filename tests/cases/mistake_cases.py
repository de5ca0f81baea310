"""Honest scenes, the mistakes that users make with them, and the formats that they are saved in."""

import json
from dataclasses import dataclass, replace

import numpy as np

import apmeter

NAMES = ["kettle", "lamp", "mug", "apple", "zebra", "drum"]
NOTICES = {"no-better-than-luck", "images-without-predictions"}
SIZES = [[(640, 480)], [(1920, 1080)], [(640, 480), (500, 375), (427, 640), (640, 427), (1024, 768)]]


@dataclass(frozen=True)
class Case:
    """Rows are image, class, left, top, right, bottom and score. Files count from 1."""

    sizes: np.ndarray
    truth: np.ndarray
    found: np.ndarray
    class_count: int
    other_run: np.ndarray | None = None
    is_numbered: bool = False
    """Whether the mistake needs classes that go by number."""


def boxes_in(rng, sizes, side):
    sides = np.clip(side * rng.lognormal(0, 0.4, sizes.shape), 0.01, 0.9) * sizes
    corner = rng.random(sizes.shape) * (sizes - sides)
    return np.hstack([corner, corner + sides])


def honest(
    rng,
    images,
    objects,
    classes,
    side,
    error,
    recall=0.9,
    confusion=0.05,
    clutter=1.0,
    cut=0.0,
    copies=0.0,
    mood=0.0,
):
    """`copies` are extra detections of an object. `mood` is the part of a score that its image decides."""
    choices = np.array(SIZES[rng.integers(len(SIZES))], float)
    sizes = choices[rng.integers(len(choices), size=images)]
    image = np.repeat(np.arange(images), 1 + rng.poisson(objects - 1, images))
    shares = 1 / np.arange(1, classes + 1)
    label = rng.choice(classes, len(image), p=shares / shares.sum())
    boxes = boxes_in(rng, sizes[image], side)
    truth = np.column_stack([image, label, boxes, np.ones(len(image))])
    found = truth[rng.random(len(truth)) < recall]
    found = np.repeat(found, 1 + rng.poisson(copies, len(found)), axis=0)
    found[:, 2:6] += rng.normal(0, error, (len(found), 4)) * np.tile(found[:, 4:6] - found[:, 2:4], 2)
    found[:, 2:6] = np.sort(found[:, 2:6].reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    found[:, 1] = np.where(
        rng.random(len(found)) < confusion, rng.integers(classes, size=len(found)), found[:, 1]
    )
    found[:, 6] = 0.2 + 0.8 * (
        (1 - mood) * rng.random(len(found)) + mood * rng.random(images)[found[:, 0].astype(int)]
    )
    image = np.repeat(np.arange(images), rng.poisson(clutter, images))
    junk = [
        image,
        rng.integers(classes, size=len(image)),
        boxes_in(rng, sizes[image], side),
        rng.beta(1, 5, len(image)),
    ]
    found = np.vstack([found, np.column_stack(junk)])
    found = found[found[:, 6] >= cut]
    return Case(sizes, truth, found[found[:, 0].argsort(kind="stable")], classes)


def any_honest(seed):
    """From a handful of boxes to hundreds, and from perfect models to untrained ones."""
    rng = np.random.default_rng(seed)
    choices = {
        "images": [1, 2, 5, 10, 30, 100],
        "objects": [1, 1.5, 3, 10],
        "classes": [1, 2, 3, 6],
        "side": [0.05, 0.2, 0.5, 0.8],
        "error": [0, 0.03, 0.1, 0.25, 1],
        "recall": [0, 0.1, 0.5, 0.9, 1],
        "confusion": [0, 0.1, 0.5, 1],
        "clutter": [0, 0.3, 2, 20],
        "cut": [0, 0, 0.25, 0.5, 0.7],
        "copies": [0, 0, 0.5, 3],
        "mood": [0, 0.3, 0.5],
    }
    return honest(rng, **{name: values[rng.integers(len(values))] for name, values in choices.items()})


def good_model(rng, images=(12, 30, 90)):
    images, objects, classes = rng.choice(images), rng.choice([3, 6]), rng.choice([3, 6])
    return honest(rng, images, objects, classes, rng.choice([0.12, 0.25, 0.55]), rng.choice([0.015, 0.04]))


def _boxes(change, side="found"):
    def mistake(case, rng):
        rows = getattr(case, side).copy()
        rows[:, 2:6] = change(rows[:, 2:6], case.sizes[rows[:, 0].astype(int)])
        return replace(case, **{side: rows})

    return mistake


def _column(column, change):
    def mistake(case, rng):
        rows = case.found.copy()
        rows[:, column] = change(rows[:, column].astype(int), case, rng)
        return replace(case, found=rows, is_numbered=case.is_numbered or column == 1)

    return mistake


def _longest(boxes, sizes, side):
    return boxes * side / sizes.max(axis=1, keepdims=True)


def _letterbox(boxes, sizes, side):
    return _longest(boxes, sizes, side) + np.tile(side - _longest(sizes, sizes, side), 2) / 2


def _own_order(labels, case, rng):
    while (order := rng.permutation(case.class_count)).tolist() == sorted(order):
        pass
    return order[labels]


def _sizes(boxes):
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])


def _second_run(case, rng):
    return replace(
        case, other_run=case.found + rng.normal(0, 1, case.found.shape) * [0, 0, *[1e-4] * 4, 0.01]
    )


MISTAKES = {
    # Two of one group aren't made together. A pair is made in this order.
    "frame": {
        "stretched": _boxes(lambda b, s: b * 416 / np.tile(s, 2)),
        "grid of 1000": _boxes(lambda b, s: b * 1000 / np.tile(s, 2)),
        "fractions": _boxes(lambda b, s: b / np.tile(s, 2)),
        "letterbox": _boxes(lambda b, s: _letterbox(b, s, 640)),
        "odd letterbox": _boxes(lambda b, s: _letterbox(b, s, 555)),
        "longest side": _boxes(lambda b, s: _longest(b, s, 800)),
        "longest side, often unchanged": _boxes(lambda b, s: _longest(b, s, 640)),
        "half size": _boxes(lambda b, s: b / 2),
        "odd size": _boxes(lambda b, s: b * 0.87),
        "y from below": _boxes(lambda b, s: b[:, [0, 3, 2, 1]] * [1, -1, 1, -1] + np.tile(s * [0, 1], 2)),
        "mirrored": _boxes(lambda b, s: b[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + np.tile(s * [1, 0], 2)),
    },
    "layout": {
        "yxyx": _boxes(lambda b, s: b[:, [1, 0, 3, 2]]),
        "xxyy": _boxes(lambda b, s: b[:, [0, 2, 1, 3]]),
        "trbl": _boxes(lambda b, s: b[:, [1, 2, 3, 0]]),
        "xywh": _boxes(lambda b, s: _sizes(b)),
        "xyhw": _boxes(lambda b, s: _sizes(b)[:, [0, 1, 3, 2]]),
        "cxcywh": _boxes(lambda b, s: np.hstack([(b[:, :2] + b[:, 2:]) / 2, _sizes(b)[:, 2:]])),
        "truth upside down": _boxes(lambda b, s: b[:, [0, 3, 2, 1]], "truth"),
        "truth as sizes": _boxes(lambda b, s: _sizes(b), "truth"),
    },
    "coverage": {
        "first third": lambda case, rng: replace(
            case, found=case.found[case.found[:, 0] < len(case.sizes) / 3]
        ),
        "every other": lambda case, rng: replace(case, found=case.found[case.found[:, 0] % 2 == 0]),
    },
    "images": {
        "one too low": _column(0, lambda images, case, rng: images - 1),
        "far too high": _column(0, lambda images, case, rng: images + 1000),
        "positions": _column(0, lambda images, case, rng: np.argsort(listing(case))[images] - 1),
        "another split": _column(0, lambda images, case, rng: (images * 7 + 3) % len(case.sizes)),
    },
    "classes": {
        "one too high": _column(1, lambda labels, case, rng: labels + 1),
        "alphabetical": _column(
            1, lambda labels, case, rng: np.argsort(np.argsort(NAMES[: case.class_count][::1]))[labels] - 1
        ),
        "own order": _column(1, _own_order),
    },
    "repeats": {
        "two runs": _second_run,
        "truth twice": lambda case, rng: replace(case, truth=np.vstack([case.truth] * 2)),
    },
}
EVERY_MISTAKE = [(group, name) for group, named in MISTAKES.items() for name in named]


def listing(case):
    """The order of the truth's images in its file."""
    return np.random.default_rng(0).permutation(len(case.sizes))


def _records(rows):
    return [
        {"image_id": int(image) + 1, "category_id": int(label) + 1, "bbox": box, "score": score}
        for image, label, *box, score in rows.tolist()
    ]


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def coco(folder, case):
    """Whose boxes are corners, as the options say."""
    images = [
        {"id": image + 1, "file_name": f"photo{image}.jpg", "width": width, "height": height}
        for image in listing(case).tolist()
        for width, height in [case.sizes[image].tolist()]
    ]
    annotations = [{key: each[key] for key in each if key != "score"} for each in _records(case.truth)]
    categories = [{"id": label + 1, "name": NAMES[label]} for label in range(case.class_count)]
    truth = {"images": images, "annotations": annotations, "categories": categories}
    runs = [_records(rows) for rows in (case.found, case.other_run) if rows is not None]
    if len(runs) > 1:
        runs = [
            [_write(folder / f"{name}.json", json.dumps(run)) for name, run in zip("ab", runs, strict=True)]
        ]
    return truth, runs[0], {"truth_box_format": "xyxy", "pred_box_format": "xyxy"}


def table(folder, case):
    def lines(rows, is_truth):
        header = "image_id,class_id,xmin,ymin,xmax,ymax," + (
            "image_width,image_height" if is_truth else "score"
        )
        cells = [
            [
                int(image) + 1,
                int(label) + 1,
                *box,
                *(case.sizes[int(image)].tolist() if is_truth else [score]),
            ]
            for image, label, *box, score in rows.tolist()
        ]
        return "\n".join([header, *(",".join(map(str, row)) for row in cells)])

    runs = [
        _write(folder / f"{name}.csv", lines(rows, False))
        for name, rows in zip("ab", (case.found, case.other_run), strict=True)
        if rows is not None
    ]
    return _write(folder / "truth.csv", lines(case.truth, True)), runs, {}


def folders(folder, case):
    """VOC's XML, and a text file for each image that has detections."""
    for image, (width, height) in enumerate(case.sizes.tolist()):
        objects = "".join(
            f"<object><name>{NAMES[int(label)]}</name><bndbox><xmin>{left}</xmin><ymin>{top}</ymin>"
            f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>"
            for _, label, left, top, right, bottom, _ in case.truth[case.truth[:, 0] == image].tolist()
        )
        size = f"<size><width>{width}</width><height>{height}</height></size>"
        _write(folder / "xml" / f"{image + 1:04}.xml", f"<annotation>{size}{objects}</annotation>")
    runs = []
    for name, rows in zip("ab", (case.found, case.other_run), strict=True):
        for image in set() if rows is None else set(rows[:, 0].astype(int).tolist()):
            lines = (
                " ".join(map(str, [int(label) + 1 if case.is_numbered else NAMES[int(label)], score, *box]))
                for _, label, *box, score in rows[rows[:, 0] == image].tolist()
            )
            _write(folder / name / f"{image + 1:04}.txt", "\n".join(lines))
        runs += [folder / name] * (rows is not None)
    return folder / "xml", runs, {"box_format": "xyxy"}


def right_figure(case, images=None):
    truth, found, options = coco(None, case)
    return apmeter.evaluate(truth, found, as_is=True, images=images, **options).map


def follow(truth, predictions, options):
    """As a user would: the result or the last error, and whether advice was followed on the way."""
    for step in range(5):
        try:
            return apmeter.evaluate(truth, predictions, **options), bool(step)
        except apmeter.InputError as error:
            if not error.options:
                return error, bool(step)
            options = options | error.options
    raise AssertionError(f"the advice doesn't end: {options}")


def verdict(seed, mistakes, write, folder, **scene):
    """ "right", "stopped", "flagged", or what went wrong."""
    rng = np.random.default_rng(seed)
    case = clean = good_model(rng, **scene)
    for group, name in mistakes:
        case = MISTAKES[group][name](case, rng)
        clean = MISTAKES[group][name](clean, rng) if group == "coverage" else clean
    outcome, was_advised = follow(*write(folder, case))
    if isinstance(outcome, apmeter.InputError):
        return "stopped"
    seen = sorted(set((clean.found[:, 0] + 1).astype(int).tolist()))
    is_partial = any(group == "coverage" for group, _ in mistakes)
    if abs(outcome.map - right_figure(clean, seen if is_partial else None)) < 1e-4:
        return "right"
    flags = NOTICES & {notice.code for notice in outcome.notices}
    if flags == {"images-without-predictions"}:
        return "flagged" if abs(outcome.map - right_figure(clean)) < 1e-4 else f"wrong beside {flags}"
    return "wrong after advice" if was_advised else "flagged" if flags else "wrong"
