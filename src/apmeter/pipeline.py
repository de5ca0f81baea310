"""From paths or data in memory to checked, joined columns."""

import os
from dataclasses import replace
from importlib import import_module
from typing import Any, get_args

from apmeter.data.columns import Objects
from apmeter.data.units import as_fractions
from apmeter.data.validate import check_geometry, check_numbers, check_scores, has_scores
from apmeter.errors import InputError, Notice
from apmeter.formats.locate.glance import glance_at
from apmeter.formats.locate.source import Shards, as_shards
from apmeter.formats.registry import Found, recognise
from apmeter.formats.request import Request, Side, one_of
from apmeter.join.hints import Hints
from apmeter.join.join import Join
from apmeter.options import CLASS_ORDERS, JOIN_KEYS, UNKNOWN_IMAGES, Options
from apmeter.spelling import option

YOLO_LIKE = ("yolo", "text")
LISTS = {
    "images": ("images", "image_lists", "read_image_list"),
    "image_sizes": ("sizes", "image_lists", "read_image_sizes"),
    "exclude": ("exclude", "image_lists", "read_exclusions"),
    "classes": ("classes", "class_lists", "read_class_list"),
    "truth_classes": ("truth_classes", "class_lists", "read_class_list"),
    "pred_classes": ("pred_classes", "class_lists", "read_class_list"),
}
"""The options that name a list: the hint that each becomes, and the module and function that read it."""


def load_sides(
    truth: object, predictions: object, iou_type: str, options: Options, threads: int
) -> tuple[Objects, Objects]:
    """Both sides, checked, each with its own images and classes."""
    truth_request, request = (Request(side, iou_type, options, threads) for side in get_args(Side))
    truth, predictions = _find(truth, truth_request), _find(predictions, request)
    if isinstance(predictions, Found) and predictions.name == "voc-results":
        from apmeter.formats.voc_results import split_of

        truth_request = replace(truth_request, likely_split=split_of(str(predictions.source)))
    first = _read(truth, truth_request)
    second = _read(predictions, replace(request, truth=first))
    if has_scores(first) and len(second) and not has_scores(second):
        raise InputError(
            f"The truth ({first.source}) has scores and the predictions ({second.source}) have none, "
            "so they look swapped. Give the truth first.",
            "swapped",
        )
    return _checked(first, "truth", iou_type), _checked(second, "predictions", iou_type)


def load_side(source: object, side: Side, iou_type: str, options: Options, threads: int) -> Objects:
    """One side, checked, with its own images and classes."""
    request = Request(side, iou_type, options, threads)
    return _checked(_read(_find(source, request), request), side, iou_type)


def load_join(truth: Objects, options: Options) -> Join:
    """The truth with the options' lists applied. Its `scene(predictions)` may be called many times."""
    if options.get("image_labels") or options.get("hierarchy"):
        from apmeter.formats.lists.image_labels import with_image_labels

        truth = with_image_labels(truth, options)
    return Join(truth, load_hints(options))


def load_hints(options: Options) -> Hints:
    """What the options say about the join, with their files read."""
    given: dict[str, Any] = dict(options)
    lists = {
        hint: getattr(import_module(f"apmeter.formats.lists.{module}"), reader)(given[name], option(name))
        for name, (hint, module, reader) in LISTS.items()
        if given.get(name) is not None
    }
    return Hints(
        **lists,
        unknown_images=one_of(options.get("unknown_images"), UNKNOWN_IMAGES, option("unknown_images")),
        class_offset=options.get("class_offset") or 0,
        class_order=one_of(options.get("class_order"), CLASS_ORDERS, option("class_order")),
        image_key=one_of(options.get("join_images_by"), JOIN_KEYS, option("join_images_by")),
        class_key=one_of(options.get("join_classes_by"), JOIN_KEYS, option("join_classes_by")),
        as_is=options.get("as_is", False),
        class_agnostic=options.get("class_agnostic", False),
    )


def _find(source: object, request: Request) -> Objects | Found:
    source, notices = _in_split(source, request)
    source = as_shards(source, request.side, request.options)
    if isinstance(source, Shards):
        source = source.read(request)
    if isinstance(source, Objects):
        return replace(source, notices=notices + source.notices) if notices else source
    return recognise(source, request)._replace(notices=notices)


def _in_split(source: object, request: Request) -> tuple[object, tuple[Notice, ...]]:
    """The one to read, where all of a folder's label files are in train/, valid/ and the like."""
    if not isinstance(source, str | os.PathLike) or not os.path.isdir(folder := os.path.expanduser(source)):
        return source, ()
    from apmeter.formats.locate.splits import choose_split, split_folders

    present = split_folders(folder)
    if not present or (request.options.get("images") is not None and not request.options.get("split")):
        return source, ()
    sample = glance_at(folder)
    tops = {os.path.relpath(file, folder).partition(os.sep)[0] for file in sample.files}
    # YOLO's reader goes by the data set's settings.
    if not tops <= set(present) or (sample.suffix == ".txt" and recognise(folder, request).name in YOLO_LIKE):
        return source, ()
    split, notices = choose_split(present, folder, request)
    return os.path.join(folder, split), notices


def _read(source: Objects | Found, request: Request) -> Objects:
    objects = source if isinstance(source, Objects) else source.read(request)
    if request.forced_box_format:
        objects = replace(objects, box_format=request.forced_box_format)
    if request.scale is not None:
        return objects if objects.normalised else as_fractions(objects, request.scale)
    if request.normalised is not None:
        objects = replace(objects, normalised=request.normalised)
    return objects


def _checked(objects: Objects, side: Side, iou_type: str) -> Objects:
    if side == "predictions":
        check_scores(objects)
    elif not len(objects.images) and os.path.isdir(objects.source):
        raise InputError(f"{objects.source} holds no label files. Check the path.", "missing-file")
    check_geometry(objects, iou_type)
    check_numbers(objects, iou_type)
    return objects
