"""A Hugging Face `Dataset`, read from its Arrow table so that no picture is decoded and no transform runs."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from apmeter.base.phrases import examples, quoted
from apmeter.errors import InputError
from apmeter.formats.arrays.items import STATED, Item, Stated
from apmeter.formats.box_format import LAYOUTS
from apmeter.formats.request import Request
from apmeter.spelling import option

OBJECT_FIELDS = {
    "boxes": ("bbox", "bboxes", "box", "boxes"),
    "labels": (
        *("category", "categories", "category_id", "category_ids", "label", "labels"),
        *("class", "classes", "class_id", "class_ids", "class_labels"),
    ),
    "scores": ("score", "scores", "confidence"),
    "iscrowd": ("iscrowd", "is_crowd"),
    "difficult": ("difficult", "is_difficult"),
    "ignore": ("ignore",),
    "area": ("area", "areas"),
    "masks": ("segmentation", "segmentations"),
    "keypoints": ("keypoints",),
    "num_keypoints": ("num_keypoints",),
    "corners": ("corners",),
}
SHAPES = ("masks", "keypoints", "corners")


class Leaf(NamedTuple):
    """A column, or a field of one."""

    path: tuple[str, ...]
    feature: Any
    values: Any
    counts: Any = None
    """For one with a value an object: how many each image has."""

    @property
    def name(self) -> str:
        return self.path[-1].lower()


def split(given: Any, request: Request) -> list[Item]:
    name = request.options.get("split") or (next(iter(given)) if len(given) == 1 else None)
    if name not in given:
        raise InputError(
            f"The {request.side} are a DatasetDict, with {examples(given)}. Give one of them, or choose it "
            f"with {option('split')}.",
            "need-split",
        )
    return data_set(given[name], request)


def data_set(given: Any, request: Request) -> list[Item]:
    table = given.with_format("arrow")[:]
    leaves = [
        leaf for name, feature in given.features.items() for leaf in _leaves((name,), feature, table[name])
    ]
    fields = _object_fields(leaves, request)
    columns = {key: _by_image(leaf) for key, leaf in fields.items()}
    of_images = {leaf.name: leaf for leaf in reversed(leaves) if leaf.counts is None}
    for leaf in leaves:
        if leaf.path[-1] in request.attributes:
            columns[leaf.path[-1]] = leaf.values.to_pylist() if leaf.counts is None else _by_image(leaf)

    def distinct(name: str) -> list[Any] | None:
        """A data set holds each image once, so values that repeat are no ids."""
        values = of_images[name].values.to_pylist() if name in of_images else [None]
        return values if None not in values and len(set(values)) == len(values) else None

    paths = distinct("file_name") or distinct("path")
    if ids := distinct("image_id") or paths:
        columns["image_id"] = ids
    sides = [of_images[name].values.to_pylist() for name in ("width", "height") if name in of_images]
    sizes = list(zip(*sides, strict=True)) if len(sides) == 2 else [None] * len(table)
    names = getattr(fields["labels"].feature, "names", None) if "labels" in fields else None
    class_names = names and dict(enumerate(names))
    columns[STATED] = [
        Stated(None, class_names, size, path)
        for size, path in zip(sizes, paths or [""] * len(table), strict=True)
    ]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _leaves(path: tuple[str, ...], feature: Any, values: Any, counts: Any = None) -> Iterator[Leaf]:
    """Objects may be a dict of lists, a list of dicts, or columns of lists."""
    import pyarrow.compute as pc

    if type(feature).__name__ == "Image":
        yield Leaf((*path, "path"), None, pc.struct_field(values, "path"), counts)
    elif isinstance(feature, Mapping) and path[-1] not in OBJECT_FIELDS["masks"]:
        for name, inner in feature.items():
            yield from _leaves((*path, name), inner, pc.struct_field(values, name), counts)
    elif counts is None and (hasattr(feature, "feature") or isinstance(feature, list)):
        inner = feature[0] if isinstance(feature, list) else feature.feature
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        yield from _leaves(path, inner, pc.list_flatten(values), lengths)
    else:
        yield Leaf(path, feature, values, counts)


def _object_fields(leaves: list[Leaf], request: Request) -> dict[str, Leaf]:
    source = f"The Dataset of {request.side}"
    listed = [leaf for leaf in leaves if leaf.counts is not None]
    boxes = [leaf for leaf in listed if leaf.name in OBJECT_FIELDS["boxes"]]
    fields = {}
    for key, names in OBJECT_FIELDS.items():
        if key in SHAPES and not request.wants(key):
            continue
        found = [leaf for leaf in listed if leaf.name in names]
        if boxes and key != "boxes":  # Those beside the boxes go first, and then one with class names.
            found = [leaf for leaf in found if leaf.path[:-1] == boxes[0].path[:-1]] or found
            found = [leaf for leaf in found if hasattr(leaf.feature, "names")] or found
        if len(found) > 1:
            raise InputError(
                f"{source} has several fields that could be its {key}: "
                f"{examples('.'.join(leaf.path) for leaf in found)}. Keep one, with flatten() and "
                "remove_columns().",
                "unused-column",
            )
        if found:
            fields[key] = found[0]
    if not (boxes or request.shape.column in fields):
        raise InputError(
            f"{source} has no list of boxes for each image, such as objects.bbox. Its fields are "
            f"{examples(('.'.join(leaf.path) for leaf in leaves), 12)}. Rename the one that holds them.",
            "missing-field",
        )
    if boxes and not request.box_format:
        choices = "; ".join(f"{layout} for {words}" for layout, words in LAYOUTS.items())
        raise InputError(
            f"{source} doesn't say what the four numbers of {quoted('.'.join(boxes[0].path))} mean, and data "
            f"sets differ. See its card, and pass {request.flag('box_format')}: {choices}.",
            "need-box-format",
        )
    return fields


def _by_image(leaf: Leaf) -> list[Any]:
    rows = leaf.values.to_pylist() if (numbers := _numbers(leaf)) is None else numbers
    return [rows[start:stop] for start, stop in pairwise([0, *np.cumsum(leaf.counts).tolist()])]


def _numbers(leaf: Leaf) -> Any:
    """As an array, if they are numbers, or lists of numbers that have one length."""
    import pyarrow as pa
    import pyarrow.compute as pc

    values, shape = leaf.values, [len(leaf.values)]
    if hasattr(leaf.feature, "feature") and leaf.name not in OBJECT_FIELDS["masks"] and not values.null_count:
        lengths = pc.unique(pc.list_value_length(values)).to_pylist()
        if len(lengths) == 1:
            values, shape = pc.list_flatten(values), [*shape, *lengths]
    is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
    return values.to_numpy().reshape(shape) if is_number else None
