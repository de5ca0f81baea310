"""A submission: `meta`, and under `results` a list of boxes for each sample."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np

from apmeter.base.arrays import Floats, Indices
from apmeter.base.phrases import quoted
from apmeter.data.columns import Classes, Images, Key, Objects, as_key
from apmeter.data.validate import not_finite
from apmeter.errors import InputError
from apmeter.formats.nuscenes.boxes import (
    BOX_FIELDS,
    Where,
    cuboids_of,
    places_among,
    refuse,
    require_cuboids,
)
from apmeter.formats.nuscenes.names import CLASSES, STATES
from apmeter.formats.request import Request
from apmeter.parsing.json.columns import Columns, NumberLists
from apmeter.parsing.json.dict_records import DictColumns
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.json.keyed_lists import read_keyed_lists
from apmeter.parsing.json.stream import open_json
from apmeter.parsing.keys import Keys

FIELDS = [
    *BOX_FIELDS,
    *(Field(name, FieldKind.KEY, required=True) for name in ("detection_name", "attribute_name")),
    Field("sample_token", FieldKind.KEY),
    Field("detection_score", FieldKind.NUMBER),
    Field("num_pts", FieldKind.NUMBER),
    Field("velocity", FieldKind.LIST, required=True),  # A vector couldn't begin with NaN.
]


class _Content(NamedTuple):
    source: str
    columns: Columns | DictColumns
    tokens: Sequence[Any]
    starts: Sequence[int]
    meta: Any


def read_submission(source: Any, request: Request) -> Objects:
    name = source if isinstance(source, str) else f"the {request.side} in memory"
    if request.is_truth:
        raise InputError(
            f"{name} is a nuScenes submission. Give the truth first: the folder of tables, such as "
            "v1.0-trainval.",
            "swapped",
        )
    require_cuboids(name, request)
    objects = _objects(
        _of_file(source, request.threads) if isinstance(source, str) else _of_dict(source, name)
    )
    truth = request.truth
    if truth is None or not truth.images.other_splits:
        return objects
    # Under a custom split the devkit takes the samples in the tables' order, which then breaks score ties.
    place_of = {key: place for place, key in enumerate(truth.images.ids)}
    places = np.array([place_of.get(key, -1) for key in objects.images.ids], np.int32)
    return replace(objects.take(places[objects.image].argsort(kind="stable")), input_row=None)


def _of_file(path: str, threads: int) -> _Content:
    lists = meta = None
    with open_json(path) as stream:
        for key in stream.members():
            if key == "results" and stream.peek() == b"{" and lists is None:
                lists = read_keyed_lists(stream, FIELDS, threads)
            elif key == "results":
                raise _no_results(path)
            elif key == "meta":
                meta = stream.value()
            else:
                stream.raw_value()
        stream.take(b"")
    if lists is None:
        raise _no_results(path)
    return _Content(path, *lists, meta)


def _of_dict(content: Any, name: str) -> _Content:
    """The whole submission, or only its results."""
    results = content.get("results", content) if isinstance(content, Mapping) else None
    if not isinstance(results, Mapping) or not all(
        isinstance(each, list | tuple) for each in results.values()
    ):
        raise _no_results(name)
    fields = [field._replace(required=field.required and field.kind == FieldKind.KEY) for field in FIELDS]
    columns = DictColumns(chain.from_iterable(results.values()), fields, name)
    starts = list(accumulate(map(len, results.values()), initial=0))
    return _Content(name, columns, list(results), starts[:-1], content.get("meta"))


def _no_results(source: str) -> InputError:
    return InputError(
        f'{source} must have one "results", an object with a list of boxes for each sample\'s token.',
        "malformed-file",
    )


def _objects(content: _Content) -> Objects:
    source, columns, tokens, starts, meta = content
    place_of: dict[Key, int] = {}
    for place, token in enumerate(tokens):
        if place_of.setdefault(as_key(token), place) != place:
            raise InputError(f"{source} lists the sample {quoted(token)} twice. Keep one.", "ambiguous-image")
    image = np.repeat(np.arange(len(tokens), dtype=np.int32), np.diff([*starts, columns.count]))

    def where(row: int) -> str:
        return f"{source}, record {row - starts[image[row]] + 1} of {quoted(tokens[image[row]])}"

    def column(name: str, width: int = 1) -> Floats:
        vectors = columns.vectors(name)
        return np.full((columns.count, width), np.nan) if vectors is None else vectors

    def places(name: str, known: Sequence[str], noun: str, code: str) -> Indices:
        return places_among(known, columns.keys(name) or Keys([], image), noun, where, code)

    if stated := columns.keys("sample_token"):
        own = np.array([place_of.get(as_key(token), -1) for token in stated.values], np.int32)[stated.codes]
        refuse((own != image) & (stated.codes >= 0), where, "its sample_token is that of another sample")
    score = column("detection_score")[:, 0]
    refuse(not_finite(score), where, "its detection_score is missing, NaN or infinite", "not-finite")
    translation, size, rotation = (column(field.name, field.width) for field in BOX_FIELDS)
    return Objects(
        source,
        Images(list(place_of)),
        Classes(list(CLASSES)),
        image,
        places("detection_name", CLASSES, "class", "unknown-classes"),
        score=score,
        cuboids=cuboids_of(translation, size, rotation, where),
        velocity=_velocity(columns, where),
        state=places("attribute_name", STATES, "attribute", "bad-record"),
        point_count=columns.numbers("num_pts"),
        meta=meta,
    )


def _velocity(columns: Columns | DictColumns, where: Where) -> Floats:
    lists = columns.lists("velocity") or NumberLists(np.empty(0), np.zeros((columns.count, 2), np.int64))
    refuse(lists.spans[:, 1] - lists.spans[:, 0] != 2, where, "its velocity must be two numbers, x and y")
    return lists.numbers.reshape(-1, 2)
