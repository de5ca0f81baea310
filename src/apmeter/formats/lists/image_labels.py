"""Adds Open Images' verified image-level labels to the truth, and what its class hierarchy implies."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from apmeter.base.arrays import Flags, Indices
from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Classes, Images, Key, Mark, Marks, Objects
from apmeter.data.rows import extended, joined_marks
from apmeter.errors import InputError
from apmeter.formats.lists.hierarchy import read_hierarchy
from apmeter.formats.table.cells import Cells
from apmeter.formats.table.roles import find_roles
from apmeter.formats.table.sources import load_table
from apmeter.join.classes import class_names, pair_classes
from apmeter.join.file_names import MISSING
from apmeter.join.hierarchy import Lineage, with_lineage
from apmeter.join.image_index import ImageIndex
from apmeter.join.lists import classes_of
from apmeter.options import EVERY_CLASS_VERIFIED, NO_HIERARCHY, Options
from apmeter.parsing.files import as_path
from apmeter.parsing.keys import factorise
from apmeter.spelling import option

IMAGE_ROLES, CLASS_ROLES = ("image_id", "image"), ("class", "class_id")


def with_image_labels(truth: Objects, options: Options) -> Objects:
    """The truth with whatever --image-labels and --hierarchy name."""
    labels, hierarchy, lineage = options.get("image_labels"), options.get("hierarchy"), None
    if hierarchy not in (None, NO_HIERARCHY):
        path = as_path(hierarchy, option("hierarchy"))
        truth, lineage = with_lineage(truth, read_hierarchy(path), path)
    if labels not in (None, EVERY_CLASS_VERIFIED):
        truth = _with_labels(truth, as_path(labels, option("image_labels")), lineage)
    return lineage.expand_objects(truth) if lineage else truth


def _with_labels(truth: Objects, path: str, lineage: Lineage | None) -> Objects:
    table = load_table(path, option("image_labels"), _is_label_table)
    if not _is_label_table(table.header):
        raise InputError(
            f"{path} needs the columns ImageID, LabelName and Confidence, and no boxes. "
            f"It has {examples(table.header, 12)}.",
            "missing-column",
        )
    (image_ids, image), (class_ids, label) = (
        factorise(next(table.columns[role] for role in roles if role in table.columns))
        for roles in (IMAGE_ROLES, CLASS_ROLES)
    )
    confidence = Cells(table).numbers("score")
    if (unverified := (confidence != 0) & (confidence != 1)).any():
        raise InputError(
            f"{table.where(int(unverified.argmax()))}: a verified label's {table.name('score')} is 1 or 0. "
            f"This affects {counted(int(unverified.sum()), 'row')} of {len(confidence):,}. "
            "Give the human-verified labels, not the machine-generated ones.",
            "bad-row",
        )
    images, image_places = _pair_images(truth, image_ids, path)
    class_places = pair_classes(classes_of(truth), Classes(class_ids))[0]
    if len(truth) and max(class_places, default=MISSING) == MISSING:
        raise InputError(
            f"No class of {path} ({examples(class_ids)}) is in {truth.source} "
            f"({examples(class_names(truth.classes))}). Name the classes alike in both.",
            "unknown-classes",
        )
    image, label = image_places[image], np.array(class_places, np.int32)[label]
    known = label != MISSING
    marks = _marks(image[known], label[known], confidence[known] == 1, lineage)
    return replace(truth, images=images, marks=joined_marks([*marks, truth.marks]))


def _is_label_table(header: Iterable[Any]) -> bool:
    roles = find_roles(header).keys()
    has_keys = all(roles & set(choices) for choices in (IMAGE_ROLES, CLASS_ROLES))
    return has_keys and "score" in roles and "left" not in roles


def _pair_images(truth: Objects, ids: list[Key], path: str) -> tuple[Images, Indices]:
    """The truth's images and then those that have only labels, and each id's place among them."""
    key = None if truth.images.names else "id"
    places = np.array(ImageIndex(truth.images, truth.source).pair(Images(ids), key)[0], np.int32)
    without_boxes = np.flatnonzero(places == MISSING)
    if len(truth) and len(without_boxes) == len(ids):
        raise InputError(
            f"No image of {path} ({examples(ids)}) is in {truth.source} ({examples(truth.images.ids)}). "
            "Give the labels of the same split.",
            "unknown-images",
        )
    places[without_boxes] = len(truth.images) + np.arange(len(without_boxes))
    images = extended(truth.images, [str(ids[place]) for place in without_boxes.tolist()])
    return replace(images, complete=True), places


def _marks(image: Indices, label: Indices, is_present: Flags, lineage: Lineage | None) -> list[Marks]:
    """Where a class is present so are its ancestors, and where it is absent so are its descendants."""
    parts = [Marks(image, label, np.full(len(image), Mark.VERIFIED, np.uint8))]
    if lineage:
        for rows, relatives in ((is_present, lineage.ancestors), (~is_present, lineage.descendants)):
            source, relative = relatives.of(label[rows])
            bits = np.full(len(source), Mark.VERIFIED | Mark.INHERITED, np.uint8)
            parts.append(Marks(image[rows][source], relative, bits))
    return parts
