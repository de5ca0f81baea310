"""CrowdHuman's .odgt files: a line of JSON for each image, with its `gtboxes` or its `dtboxes`."""

from typing import Any

import numpy as np

from apmeter.base.arrays import Flags, Floats
from apmeter.base.attribute_names import VISIBILITY
from apmeter.base.phrases import quoted
from apmeter.data.attributes import records
from apmeter.data.columns import Classes, Images, Key, Objects, as_key
from apmeter.errors import InputError
from apmeter.formats.nested.documents import with_maps_found
from apmeter.formats.request import Request
from apmeter.parsing.json.members import Members
from apmeter.parsing.json.stream import open_json
from apmeter.parsing.json.tree import Branch, JsonPath, TreeReading

PERSON = "person"
TRUE_BOXES = ("fbox", "vbox", "hbox")
"""The full body, its visible part, and the head."""
KEYS = {"ID", "width", "height", "gtboxes", "dtboxes", "tag", "extra", "head_attr", "ignore", "box", "score"}


def read_odgt(path: str, request: Request) -> Objects:
    box_key = _box_key(request)
    wanted = {
        *KEYS,
        box_key,
        *request.attributes,
        *(TRUE_BOXES[:2] if VISIBILITY in request.attributes else ()),
    }

    def tree(maps: set[JsonPath]) -> Branch:
        reading = TreeReading(maps, wanted.__contains__)
        with open_json(path) as stream:
            reading.add(stream)
        return reading.tree(path)

    documents = with_maps_found(tree, path).item
    assert documents is not None
    lines = Members(documents.item or documents, path)  # They may be in one list.
    # The side that the file has is read. The pipeline tells whether the two are swapped.
    own, other = ("gtboxes", "dtboxes") if request.is_truth else ("dtboxes", "gtboxes")
    listed = other if other in lines and own not in lines else own
    rows, image = lines.items(listed)
    images, label = _images(lines, is_truth=listed == "gtboxes"), np.zeros_like(image)
    if listed == "dtboxes":  # The evaluator doesn't read a detection's tag.
        return Objects(
            path, images, Classes([PERSON]), image, label, rows.vectors("box", 4), score=rows.numbers("score")
        )
    return Objects(
        path,
        images,
        Classes([PERSON]),
        image,
        label,
        rows.vectors(box_key, 4),
        crowd=_are_regions(rows, box_key),
        attributes=records(request.attributes, len(image), lambda name: _attribute(rows, name)),
    )


def _box_key(request: Request) -> str:
    chosen = request.columns if request.is_truth else None
    if chosen and (list(chosen.by_name) != ["box"] or chosen.by_name["box"] not in TRUE_BOXES):
        raise InputError(
            f"In an .odgt file, {chosen.flag} can only choose the box: box=fbox, box=vbox or box=hbox.",
            "bad-option",
        )
    return chosen.by_name["box"] if chosen else TRUE_BOXES[0]


def _images(lines: Members, is_truth: bool) -> Images:
    keys = lines.keys("ID")
    record_of: dict[Key, int] = {}
    for number, code in enumerate(keys.codes.tolist(), 1):
        if record_of.setdefault(key := as_key(keys.values[code]), number) != number:
            raise InputError(
                f"{lines.source}, records {record_of[key]} and {number}, are both of the image "
                f"{quoted(key)}. Keep one.",
                "ambiguous-image",
            )
    ids, sizes = list(record_of), np.column_stack([lines.numbers("width"), lines.numbers("height")])
    if is_truth and all(isinstance(key, str) for key in ids):
        # Equal scores rank in the truth's order of images, so that order is their ids.
        return Images(list(range(1, len(ids) + 1)), list(map(str, ids)), sizes)
    return Images(ids, sizes=sizes, complete=is_truth)


def _are_regions(rows: Members, box_key: str) -> Flags:
    tags = rows.keys("tag")
    is_region: Flags = np.array([str(tag).lower() != PERSON for tag in tags.values], np.bool_)[tags.codes]
    for holder in ("extra", "head_attr") if box_key == "hbox" else ("extra",):
        is_region |= np.nan_to_num(rows.numbers(holder, "ignore")) != 0
    return is_region


def _attribute(rows: Members, name: str) -> list[Any]:
    if name == VISIBILITY and "vbox" in rows:
        visible, full = (rows.vectors(key, 4)[:, 2:].prod(axis=1) for key in ("vbox", "fbox"))
        share: Floats = visible / np.where(full > 0, full, np.nan)
        return list(share.tolist())
    return rows.cells(name) if name in rows else rows.cells("extra", name)
