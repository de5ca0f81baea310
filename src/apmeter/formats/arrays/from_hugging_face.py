"""A Hugging Face `Dataset`, read from its Arrow table so that no picture is decoded and no transform runs."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from apmeter.base.phrases import examples, quoted
from apmeter.errors import InputError
from apmeter.formats.arrays.batches import OBJECT_KEYS
from apmeter.formats.arrays.items import STATED, Item, Stated
from apmeter.formats.box_format import LAYOUTS
from apmeter.formats.request import Request
from apmeter.formats.table.meanings import Meaning, meaning_of
from apmeter.formats.table.roles import UNUSED
from apmeter.spelling import option

FIELDS = {
    "boxes": "bbox bboxes box boxes",
    "labels": "category categories category_id category_ids label labels class classes class_id class_ids "
    "class_labels",
    "scores": "score scores confidence",
    "iscrowd": "iscrowd is_crowd",
    "difficult": "difficult is_difficult",
    "area": "area areas",
    "masks": "segmentation segmentations",
    **{key: key for key in ("ignore", "keypoints", "num_keypoints", "corners")},
    **{key: key for key in ("image_id", "file_name", "path", "width", "height")},
}
"""What is read, and its usual names."""
KEY_NAMED = {name: key for key, names in FIELDS.items() for name in names.split()}
KEY_OF_ROLE = {
    "box": "boxes",
    "class": "labels",
    "class_id": "labels",
    "score": "scores",
    "crowd": "iscrowd",
    "segmentation": "masks",
    "image": "file_name",
    "image_width": "width",
    "image_height": "height",
    **{role: role for role in ("area", "difficult", "ignore", "keypoints", "image_id")},
}
SHAPES = ("masks", "keypoints", "corners")


class Leaf(NamedTuple):
    """A column, or a field of one."""

    path: str
    """As in objects.bbox."""
    key: str | None
    feature: Any
    values: Any
    counts: Any = None
    """For one with a value an object: how many each image has."""


def split(given: Any, request: Request) -> list[Item]:
    name = request.options.get("split") or (next(iter(given)) if len(given) == 1 else None)
    if name not in given:
        raise InputError(
            f"The {request.side} are a DatasetDict, with {examples(given)}. Give one of them, or choose it "
            f"with {option('split')}.",
            "need-split",
        )
    return data_set(given[name], request)


def streamed(given: Any, request: Request) -> list[Item]:
    raise InputError(
        f"The {request.side} are a streaming data set. Load it without streaming=True, or give "
        "Evaluator.update a dict for each image.",
        "bad-batch",
    )


def data_set(given: Any, request: Request) -> list[Item]:
    table = given.with_format("arrow")[:]
    leaves = [
        leaf for name, feature in given.features.items() for leaf in _leaves(name, feature, table[name])
    ]
    leaves = _as_chosen(leaves, request)
    fields = _object_fields(leaves, request)
    columns = {key: _by_image(leaf) for key, leaf in fields.items()}
    of_images = {leaf.key: leaf for leaf in reversed(leaves) if leaf.counts is None}
    for leaf in leaves:
        name = leaf.path.rpartition(".")[2]
        # An angle is passed on to be refused, since its unit is unknown.
        if name in request.attributes or (request.wants("corners") and meaning_of(name) is Meaning.ANGLE):
            columns[name] = leaf.values.to_pylist() if leaf.counts is None else _by_image(leaf)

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


def _leaves(path: str, feature: Any, values: Any, counts: Any = None) -> Iterator[Leaf]:
    """Objects may be a dict of lists, a list of dicts, or columns of lists."""
    import pyarrow.compute as pc

    key = KEY_NAMED.get(path.rpartition(".")[2].lower())
    if type(feature).__name__ == "Image":
        yield Leaf(f"{path}.path", "path", None, pc.struct_field(values, "path"), counts)
    elif isinstance(feature, Mapping) and key != "masks":
        for name, inner in feature.items():
            yield from _leaves(f"{path}.{name}", inner, pc.struct_field(values, name), counts)
    elif counts is None and (hasattr(feature, "feature") or isinstance(feature, list)):
        inner = feature[0] if isinstance(feature, list) else feature.feature
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        yield from _leaves(path, inner, pc.list_flatten(values), lengths)
    else:
        yield Leaf(path, key, feature, values, counts)


def _as_chosen(leaves: list[Leaf], request: Request) -> list[Leaf]:
    """With the keys that the user gives them."""
    if (chosen := request.columns) is None:
        return leaves
    paths = [leaf.path for leaf in leaves]
    if chosen.in_order or not (
        chosen.by_name.keys() <= KEY_OF_ROLE.keys() and {*chosen.by_name.values()} <= {*paths, UNUSED}
    ):
        raise InputError(
            f"For a Dataset, {chosen.flag} gives a field ({examples(paths, 12)}) for any of these roles: "
            f"{', '.join(KEY_OF_ROLE)}.",
            "bad-option",
        )
    key_at = {path: KEY_OF_ROLE[role] for role, path in chosen.by_name.items()}
    taken = {KEY_OF_ROLE[role] for role in chosen.by_name}
    return [
        leaf._replace(key=key_at.get(leaf.path, None if leaf.key in taken else leaf.key)) for leaf in leaves
    ]


def _object_fields(leaves: list[Leaf], request: Request) -> dict[str, Leaf]:
    source = f"The Dataset of {request.side}"
    fields = {}
    for key in (key for key in OBJECT_KEYS if key not in SHAPES or request.wants(key)):
        found = [leaf for leaf in leaves if leaf.key == key and leaf.counts is not None]
        if len(found) > 1:
            raise InputError(
                f"{source} has several fields that could be its {key}: "
                f"{examples(leaf.path for leaf in found)}. Choose one with {request.flag('columns')}.",
                "unused-column",
            )
        if found:
            fields[key] = found[0]
    boxes = fields.get("boxes")
    if not (boxes or request.shape.column in fields) or (boxes and type(boxes.feature).__name__ == "Value"):
        raise InputError(
            f"{source} has no list of boxes for each image, such as objects.bbox. Its fields are "
            f"{examples((leaf.path for leaf in leaves), 12)}. Name it with "
            f"{request.flag('columns', {'box': '...'})}. If each row is one object, pass its to_pandas().",
            "missing-field",
        )
    if boxes and not request.box_format:
        choices = "; ".join(f"{layout} for {words}" for layout, words in LAYOUTS.items())
        raise InputError(
            f"{source} doesn't say what the four numbers of {quoted(boxes.path)} mean, and data "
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
    if hasattr(leaf.feature, "feature") and leaf.key != "masks" and not values.null_count:
        lengths = pc.unique(pc.list_value_length(values)).to_pylist()
        if len(lengths) == 1:
            values, shape = pc.list_flatten(values), [*shape, *lengths]
    is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
    return values.to_numpy().reshape(shape) if is_number else None
