"""KITTI's labels and results: a text file an image, with a class, 14 numbers and any score a line."""

import os
from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.attribute_names import OCCLUSION, TRUNCATION
from apmeter.data.attributes import records
from apmeter.data.columns import Classes, Key, Objects
from apmeter.data.cuboid_formats import KITTI_FORMAT, CuboidFormat
from apmeter.errors import InputError
from apmeter.formats.driving.cuboid_format import stated_format
from apmeter.formats.locate.folders import list_labels
from apmeter.formats.request import Request
from apmeter.parsing.files import as_path, is_folder
from apmeter.parsing.text.rows import TextRows, read_rows

LINE = "type truncated occluded alpha left top right bottom height width length x y z rotation_y"
NUMBERS = len(LINE.split()) - 1
SCORED = ("Car", "Pedestrian", "Cyclist")
REGION = "DontCare"
TYPES = {name.lower(): name for name in (*SCORED, "Van", "Truck", "Person_sitting", "Tram", "Misc", REGION)}
INNER_FOLDERS = ("data", "label_2")
NO_PLACE = -1000


def read_kitti(source: object, request: Request) -> Objects:
    path = as_path(source, "A folder of KITTI's files")
    inner = (os.path.join(path, name) for name in INNER_FOLDERS)
    listing = list_labels(next(filter(is_folder, inner), path), ".txt", request)
    rows = read_rows(list(listing.labels.values()))
    has_scores = 2 * int(np.count_nonzero(rows.counts > NUMBERS)) > len(rows)
    if has_scores and not request.is_truth:
        rows.refuse(rows.counts == NUMBERS, "this line has no score. Add it at the end", "missing-score")
    rows.expect(NUMBERS + has_scores, LINE + " score" * has_scores)
    numbers = rows.columns(0, NUMBERS + has_scores)
    classes, label, region = _classes(rows, request.is_truth)
    written = stated_format(request, listing.source, KITTI_FORMAT)
    fields = dict(zip(LINE.split()[1:], numbers.T, strict=False))

    def attribute(name: str) -> list[float] | None:
        if name == OCCLUSION and not (fields[name] % 1).any():
            return list(map(int, fields[name].tolist()))
        return fields[name].tolist() if name in (OCCLUSION, TRUNCATION, "alpha") else None

    return Objects(
        source=listing.source,
        images=replace(listing.images(), complete=request.is_truth),
        classes=classes,
        image=rows.file,
        label=label,
        boxes=np.ascontiguousarray(numbers[:, 3:7]),
        box_format="xyxy",
        score=np.ascontiguousarray(numbers[:, NUMBERS]) if has_scores else None,
        region=region if region.any() else None,
        attributes=records(request.attributes, len(rows), attribute),
        cuboids=_cuboids(numbers[:, 7:NUMBERS], written, request),
        cuboid_format=str(written),
        alpha=np.ascontiguousarray(fields["alpha"]),
    )


def _classes(rows: TextRows, is_truth: bool) -> tuple[Classes, Indices, Flags]:
    """KITTI's own types are the same in any letter case. Its truth has the three classes, labelled or not."""
    names: list[Key] = [TYPES.get(str(key).lower(), key) for key in rows.labels]
    is_region = [is_truth and name == REGION for name in names]
    is_kittis = is_truth and set(names) <= set(TYPES.values())
    listed = [name for name, flag in zip(names, is_region, strict=True) if not flag]
    place_of = {name: place for place, name in enumerate(dict.fromkeys([*SCORED * is_kittis, *listed]))}
    label = np.array([place_of.get(name, 0) for name in names], np.int32)[rows.label]
    return Classes(list(place_of)), label, np.array(is_region, np.bool_)[rows.label]


def _cuboids(numbers: Floats, written: CuboidFormat, request: Request) -> Floats | None:
    """Where there is no 3D box, KITTI writes sides of -1 at -1000, and tools for 2D labels write zeros."""
    if len(written.order) != numbers.shape[1]:
        raise InputError(
            f"KITTI's lines have a heading. Give {request.flag('cuboid_format')} an r.", "bad-option"
        )
    column = dict(zip(written.order, numbers.T, strict=True))
    has_no_sides = (column["l"] == column["w"]) & np.isin(column["l"], (0, -1)) & (column["h"] <= 0)
    is_absent = has_no_sides | (column["x"] == NO_PLACE) | (column["z"] == NO_PLACE)
    if is_absent.all():
        return None
    cuboids = written.converted(numbers)
    cuboids[column["y"] == NO_PLACE, 2::3] = np.nan  # A bird's-eye detector gives no z and no height.
    cuboids[is_absent] = np.nan
    return cuboids
