"""What the join says when images or classes don't pair."""

import os
from collections.abc import Sequence

import numpy as np

from apmeter.base.arrays import Flags
from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Classes, Images
from apmeter.errors import InputError, Notice
from apmeter.join.classes import class_names, is_numbered
from apmeter.join.file_names import MISSING, all_names, folded, original_stem, split_name
from apmeter.join.image_index import ImageIndex
from apmeter.join.lists import Listed
from apmeter.spelling import option, passing


def unknown_images(
    truth: ImageIndex, predictions: Listed[Images], unknown: list[int], truth_notices: Sequence[Notice]
) -> InputError:
    others, images = predictions.items, truth.images
    ours = (
        key if str(key) == name else (key, name)
        for key, name in zip(images.ids, all_names(images), strict=True)
    )
    remedy = "Check that both sides are of the same split, and name their images alike."
    if (
        len(unknown) == len(others)
        and isinstance(others.ids[0], int)
        and isinstance(next(iter(images.ids), 0), str)
    ):
        remedy += f" ImageNet's indices need {option('images')} with its list of 'name index' lines."
    if len(others) == 1 and others.name(0) == os.path.splitext(os.path.basename(predictions.source))[0]:
        remedy = (
            "No column was found to give the image, so the file's name stood for it. If one does, name it "
            f"with {option('pred_columns', 'image=NAME')}."
        )
    causes = (
        notice.message for notice in truth_notices if notice.code in ("split-chosen", "images-left-out")
    )
    remedy = " ".join([*causes, remedy])
    where = predictions.record(unknown) if predictions.record else predictions.source
    return InputError(
        f"{where}: the truth has no such image. This affects "
        f"{counted(int(predictions.rows[unknown].sum()), 'prediction')} on {len(unknown):,} of "
        f"{counted(len(others), 'image')}, such as {examples(map(others.name, unknown))}. {truth.source} "
        f"has {examples(ours)}. {remedy}",
        "unknown-images",
    )


def refuse_renamed(
    truth: ImageIndex, predictions: Listed[Images], places: list[int], unknown: list[int]
) -> None:
    """An image that the truth lacks may be one that has no predictions, under the name of a copy."""
    unpredicted = sorted(set(range(len(truth.images))) - set(places))
    place_of = {original_stem(truth.images.name(place)): place for place in unpredicted}
    for index in unknown if place_of else ():
        name = predictions.items.name(index)
        if (place := place_of.get(original_stem(name))) is None:
            continue
        if split_name(folded(name)).stem == split_name(folded(own := truth.images.name(place))).stem:
            continue  # Their folders differ.
        by_core = truth.pair(predictions.items, "core")[0][index] == place
        options = {"join_images_by": "core"} if by_core else {}
        remedy = f"pass {passing(options)}" if options else "name them alike"
        raise InputError(
            f"{predictions.source} has the image {quoted(name)}, which {truth.source} lacks, and not its "
            f"{quoted(own)}. If they are one image, {remedy}. If not, pass "
            f"{option('unknown_images', 'empty')} or {option('unknown_images', 'skip')}.",
            "ambiguous-image",
            options,
        )


def unknown_classes(others: Classes, lacking: list[int]) -> Notice:
    which = f"{counted(len(lacking), 'predicted class')} ({examples(map(others.name, lacking), 10)})"
    return Notice("unknown-classes", f"The truth lacks {which}, left out of the mean.")


def refuse_unrelated_classes(truth: Listed[Classes], predictions: Listed[Classes], places: list[int]) -> None:
    """Where the sides can't mean the same by their classes, a score of 0 would be no answer."""
    ours, theirs = truth.items, predictions.items
    none_pair = max(places) == MISSING
    from_zero = theirs.first_index == 0 and ours.first_index is None and 0 in set(theirs.ids) - set(ours.ids)
    if is_numbered(theirs) and (from_zero or not any(isinstance(key, int) for key in ours.ids)):
        raise InputError(
            f"{predictions.source} numbers its classes ({examples(sorted(theirs.ids))}), and nothing says "
            f"which of the truth's ({examples(class_names(ours))}) each number means. Pass "
            f"{option('classes')} with the names in the model's order.",
            "need-class-names",
        )
    if none_pair and list(theirs.ids) == ["object"]:
        message = (
            f"{predictions.source} has no classes. To score the boxes alone, pass "
            f"{option('class_agnostic', True)}."
        )
        raise InputError(message, "unknown-classes", {"class_agnostic": True})
    if none_pair and is_numbered(ours) and not is_numbered(theirs):
        raise InputError(
            f"{truth.source} numbers its classes ({examples(ours.ids)}), and nothing says which of the "
            f"predicted ones ({examples(class_names(theirs))}) each number means. "
            f"Pass {option('classes')} with the names in the truth's order.",
            "need-class-names",
        )
    if none_pair and not is_numbered(theirs):
        raise InputError(
            f"No class of {predictions.source} ({examples(class_names(theirs))}) is in {truth.source} "
            f"({examples(class_names(ours))}). Say which are the same with "
            f"{option('class_map', 'PREDICTED=TRUE')}, or give {option('classes')} a list of ids and names. "
            f"Pass {option('class_agnostic', True)} to score the boxes alone, or {option('as_is', True)} to "
            "score the classes as they are.",
            "unknown-classes",
        )


def unknown_sizes(side: Listed[Images], unknown: Flags, notices: Sequence[Notice]) -> InputError:
    # It would otherwise hide the next thing that the user has to put right.
    also = "".join(f" {notice.message}" for notice in notices if notice.code == "unknown-classes")
    return InputError(
        f"The coordinates of {side.source} aren't in pixels as the other side's are, but the size of "
        f"{counted(int(unknown.sum()), 'image')} is unknown "
        f"({examples(map(side.items.name, np.flatnonzero(unknown).tolist()))}). Pass "
        f"{option('image_sizes')} with the image folder, an annotation file that has sizes, or a "
        f"name,width,height table.{also}",
        "need-image-sizes",
    )
