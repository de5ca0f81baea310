"""From paths or data in memory to checked, joined columns."""

from dataclasses import replace

from apmeter.data.columns import Objects, Scene
from apmeter.data.join import Hints, Join
from apmeter.data.validate import check_geometry, check_numbers, check_scores, has_scores
from apmeter.errors import InputError
from apmeter.formats.registry import find_reader
from apmeter.formats.request import Request, Side, one_of
from apmeter.options import CLASS_ORDERS, JOIN_KEYS, Options


def load_scene(truth: object, predictions: object, iou_type: str, options: Options, threads: int) -> Scene:
    """Read and join both sides. Each is a path, data in memory, or `Objects` that are already read."""
    truth, predictions = load_sides(truth, predictions, iou_type, options, threads)
    return load_join(truth, options).scene(predictions)


def load_sides(
    truth: object, predictions: object, iou_type: str, options: Options, threads: int
) -> tuple[Objects, Objects]:
    """Both sides, checked, each with its own images and classes."""
    first = load_side(truth, "truth", iou_type, options, threads)
    second = _read(predictions, Request("predictions", iou_type, options, threads))
    if has_scores(first) and len(second) and not has_scores(second):
        raise InputError(
            f"The truth ({first.source}) has scores and the predictions ({second.source}) have none, "
            "so they look swapped. Give the truth first.",
            "swapped",
        )
    return first, _checked(second, "predictions", iou_type)


def load_side(source: object, side: Side, iou_type: str, options: Options, threads: int) -> Objects:
    """One side, checked, with its own images and classes."""
    return _checked(_read(source, Request(side, iou_type, options, threads)), side, iou_type)


def load_join(truth: Objects, options: Options) -> Join:
    """The truth with the options' lists applied. Its `scene(predictions)` may be called many times."""
    hints = Hints(
        class_offset=options.get("class_offset") or 0,
        class_order=one_of(options.get("class_order"), CLASS_ORDERS, "--class-order"),
        image_key=one_of(options.get("join_images_by"), JOIN_KEYS, "--join-images-by"),
        class_key=one_of(options.get("join_classes_by"), JOIN_KEYS, "--join-classes-by"),
        as_is=options.get("as_is", False),
    )
    return Join(truth, hints)


def _read(source: object, request: Request) -> Objects:
    objects = source if isinstance(source, Objects) else find_reader(source, request)(source, request)
    if request.forced_box_format:
        objects = replace(objects, box_format=request.forced_box_format)
    if request.normalised is not None:
        objects = replace(objects, normalised=request.normalised)
    return objects


def _checked(objects: Objects, side: Side, iou_type: str) -> Objects:
    if side == "predictions":
        check_scores(objects)
    check_geometry(objects, iou_type, is_truth=side == "truth")
    check_numbers(objects, iou_type)
    return objects
