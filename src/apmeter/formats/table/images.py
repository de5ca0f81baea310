"""Which rows of a table are one image: those with one name in one video, camera or folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apmeter.base.arrays import Indices
from apmeter.base.phrases import examples
from apmeter.data.columns import Images, Key
from apmeter.errors import InputError
from apmeter.formats.locate.strays import VIDEO_SUFFIXES
from apmeter.formats.request import Request
from apmeter.formats.table.cells import Cells
from apmeter.formats.table.meanings import Meaning, meaning_of, place_rank
from apmeter.formats.table.others import Other, combined, differing
from apmeter.formats.table.roles import COCO_KEYS
from apmeter.formats.table.sources import InputTable
from apmeter.join.file_names import all_names
from apmeter.parsing.keys import factorise


@dataclass(frozen=True, eq=False)
class TableImages(Images):
    """The truth's, with what the reading of the predictions depends on."""

    place_kinds: frozenset[int] = frozenset()


class Keyed(NamedTuple):
    ids: list[Key]
    names: list[str] | None
    position: Indices
    place_kinds: frozenset[int] = frozenset()


def images_of(table: InputTable, others: Sequence[Other], request: Request) -> Keyed:
    places = [other for other in others if other.meaning is Meaning.PLACE and other.filled]
    places.sort(key=lambda other: place_rank(other.name))
    kinds = frozenset(place_rank(other.name) for other in places)
    role = "image_id" if "image_id" in table.columns else "image"
    frame = next((other for other in others if other.meaning is Meaning.FRAME), None)
    if not places and not frame:
        keyed = Keyed(*Cells(table).keys("image_id", "image"))
        if keyed.ids and _is_video(keyed.ids[0]) and all(map(_is_video, keyed.ids)):
            raise InputError(
                f"{table.source} names videos ({examples(keyed.ids)}) in place of images. "
                "Add a 'frame' column.",
                "missing-column",
            )
        return keyed

    is_frame = meaning_of(table.name(role).rpartition(".")[2]) is Meaning.FRAME
    own = Other(table.name(role), Meaning.PLACE, *factorise(table.columns[role]))
    image = own.position
    for other in places:
        image = combined(other.position, image)[1]
    if frame and (differing(image, frame.position).any() or any(map(_is_video, own.values[:1]))):
        places, own, is_frame = [*places, own], frame, True
        image = combined(image, frame.position)[1]
    if not places:
        return Keyed(*Cells(table).keys("image_id", "image"))

    first_rows = np.unique(image, return_index=True)[1].astype(np.int32)
    ids, names = _at(own, first_rows), None
    if role == "image_id" and "image" in table.columns and own is not frame:
        named = Other("", Meaning.PLACE, *factorise(table.columns["image"]))
        fault = f"an earlier row gives this {table.name('image_id')} another {table.name('image')}"
        table.refuse(differing(image, named.position), fault)
        names = list(map(str, _at(named, first_rows)))
    folders = list(zip(*(_at(other, first_rows) for other in places), strict=True))
    full_names = list(map(_within, folders, names or ids))
    is_distinct = len(set(ids)) == len(ids)
    if request.is_truth:
        # If the first rows of the shards hid a repeat, merging them finds an id with two names, and stops.
        if is_distinct and (names or not (is_frame or table.names_repeat)):
            return Keyed(ids, full_names, image, kinds)
    elif table.is_shard and (table.names_repeat or not (is_distinct and set(table.header) >= COCO_KEYS)):
        return Keyed(ids, full_names, image)  # Where an id has two names, the shards are merged by name.
    elif is_distinct and not _knows(request, kinds, folders):
        return Keyed(ids, names, image)
    if names:
        return Keyed(list(map(_within, folders, ids)), full_names, image, kinds)
    # Blank names are all one, and so are "a/1" and "1" in the folder "a".
    ids, position = factorise(full_names)
    return Keyed(ids, None, position[image], kinds)


def _at(column: Other, rows: Indices) -> list[Key]:
    return [column.values[place] for place in column.position[rows].tolist()]


def _is_video(name: Key) -> bool:
    return str(name).lower().endswith(VIDEO_SUFFIXES)


def _within(folders: Sequence[Key], name: Key) -> str:
    own = "/" + str(name).replace("\\", "/")
    texts = (str(folder).rstrip("/\\") for folder in folders)
    return (
        "/".join([*(text for text in texts if text and f"/{text}/" not in own), str(name)])
        if name != ""
        else ""
    )


def _knows(request: Request, kinds: frozenset[int], folders: Sequence[Sequence[Key]]) -> bool:
    """Whether the truth names its images by such places too. If not, they would only hinder the join."""
    if request.truth is None:
        return False
    truth = request.truth.images
    if isinstance(truth, TableImages) and truth.place_kinds & kinds:
        return True
    known = {folder for name in all_names(truth) for folder in name.replace("\\", "/").split("/")[:-1]}
    return any(str(folder) in known for own in set(folders) for folder in own)
