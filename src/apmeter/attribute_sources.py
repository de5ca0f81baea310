"""Finds attributes for a finished evaluation: in a table, among those kept, or in the truth again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from apmeter.base.arrays import Records
from apmeter.base.phrases import examples
from apmeter.data.attributes import AttributeTable, Origin
from apmeter.data.columns import Objects
from apmeter.data.units import in_unit
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.formats.lists.attribute_table import read_attribute_table
from apmeter.formats.locate.source import Source, locate
from apmeter.formats.request import Request
from apmeter.formats.table.meanings import plain
from apmeter.join.image_index import ImageIndex
from apmeter.parsing.files import Folders
from apmeter.pipeline import read
from apmeter.spelling import option


class Attributes:
    """Each attribute's values, in the order of the match table. One that has no value at all is absent."""

    def __init__(self, evaluation: Evaluation, table: object = None, lone_name: str = "value") -> None:
        matches = evaluation.matches
        self._evaluation = evaluation
        self.of_images, self.of_objects = (
            _columns(matches.images.attributes),
            _columns(matches.truth_attributes),
        )
        self.table = AttributeTable("", {}, ())
        if table is not None:
            encoding = evaluation.origin and evaluation.origin.request.options.get("encoding")
            with Folders().reading(encoding):
                self.table = read_attribute_table(table, matches.images, lone_name)
            self.of_images |= self.table.columns

    def spelled(self, name: str) -> str:
        """The name as a table has it, which may be in another letter case."""
        return (
            name
            if name in self.of_images
            else next((each for each in self.of_images if plain(each) == plain(name)), name)
        )

    def names_in_truth(self) -> list[str]:
        """There are none where the truth can't be read again."""
        from apmeter.formats.lists.field_names import field_names

        if (origin := self._evaluation.origin) is None:
            return []
        source, request = _located(origin, ())
        with request.reading():
            return field_names(source.parts[0], request)

    def read_from_truth(self, names: Sequence[str]) -> None:
        """Those that are known already stay as they are."""
        origin, scene = self._evaluation.origin, self._evaluation.scene
        if origin is None or scene is None:
            raise InputError(
                f"The truth can't be read again for {examples(names)}, as with a pipe, an iterator, batches, "
                "a pickled result, or arrays without ids of their own. Save it as a file, pass "
                f"keep_attributes in Python, or give a table with {option('attributes')}.",
                "unknown-attribute",
            )
        scored, truth = scene.truth, read(*_located(origin, names))
        key = "id" if origin.request.options.get("images") is None else None  # A list may renumber them.
        places = np.array(ImageIndex(truth.images, truth.source).pair(scored.images, key)[0], np.int32)
        truth = _rows_as_in(truth, scored)
        if (places[scored.image] != truth.image).any() or not _has_same_shapes(truth, scored):
            raise _changed(truth.source)
        if (known := truth.images.attributes) is not None:
            # An image that only the predictions have is at -1, which finds the empty record.
            self.of_images = _columns(np.append(known, np.empty(1, known.dtype))[places]) | self.of_images
        self.of_objects = _columns(truth.attributes) | self.of_objects


def _columns(records: Records | None) -> dict[str, list[Any]]:
    if records is None:
        return {}
    columns = {name: records[name].tolist() for name in records.dtype.names or ()}
    return {name: values for name, values in columns.items() if any(each is not None for each in values)}


def _located(origin: Origin, names: Sequence[str]) -> tuple[Source, Request]:
    kept = [*origin.request.attributes, *names]
    request = replace(
        origin.request, options={**origin.request.options, "keep_attributes": kept}, folders=Folders()
    )
    source = locate(origin.given, request)
    now = Origin.of(origin.given, (part.source for part in source.parts), request)
    if now is None or now.versions != origin.versions:
        raise _changed(str(origin.given))
    return source, request


def _rows_as_in(truth: Objects, scored: Objects) -> Objects:
    read_rows, wanted = (
        np.arange(len(side)) if side.input_row is None else side.input_row for side in (truth, scored)
    )
    order = read_rows.argsort(kind="stable")
    places = read_rows[order].searchsorted(wanted)
    if places.max(initial=-1) >= len(truth):
        raise _changed(truth.source)
    return truth.take(order[places])


def _has_same_shapes(truth: Objects, scored: Objects) -> bool:
    """This sees changes that a file's date doesn't: in memory, or inside a folder."""
    truth = in_unit(replace(truth, images=scored.images, image=scored.image, masks=None), scored.normalised)
    pairs = (
        (truth.boxes, scored.boxes),
        (truth.corners, scored.corners),
        (truth.cuboids, scored.cuboids),
        (truth.keypoints, scored.keypoints),
        (truth.cuboids, scored.cuboids),
    )
    return all(new is None or old is None or np.array_equal(new, old, equal_nan=True) for new, old in pairs)


def _changed(source: str) -> InputError:
    return InputError(
        f"The truth ({source}) has changed since it was scored, so its attributes may not fit the result. "
        "Evaluate it again.",
        "changed-file",
    )
