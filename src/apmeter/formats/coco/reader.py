"""COCO JSON and its relatives: data sets, result lists, LVIS, and Ultralytics' predictions.json."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Classes, Images, Key, Marks, Objects, as_key
from apmeter.data.rows import chosen, chosen_classes, extended, joined_marks
from apmeter.errors import InputError, Notice
from apmeter.formats.coco.sections import (
    CLASS_LISTS,
    RecordColumns,
    Sections,
    all_have_corners,
    gather_sections,
    points_without_visibility,
    read_sections,
)
from apmeter.formats.request import Request
from apmeter.parsing.keys import Keys


def read_coco(source: Any, request: Request) -> Objects:
    """Read a file, or the dict or list that it would parse to."""
    read = read_sections if isinstance(source, str | os.PathLike) else gather_sections
    sections = read(source, request)
    objects = to_objects(sections, request)
    # Not in `to_objects`: the pycocotools layer lets the last of an id's entries stand, as pycocotools does.
    _refuse_shared_ids(sections, objects)
    return objects


def _refuse_shared_ids(sections: Sections, objects: Objects) -> None:
    """An entry may repeat, but one id can't stand for two classes or two images."""
    name_of: dict[Key, Any] = {}
    for category in sections.categories if sections.categories is not None else ():
        key, name = as_key(category["id"]), category.get("name")
        if name_of.setdefault(key, name) != name:
            raise InputError(
                f"{sections.source} gives the category id {quoted(key)} to both {quoted(name_of[key])} and "
                f"{quoted(name)}, so their annotations can't be told apart. Give each class its own id.",
                "ambiguous-class",
            )
    listed = sections.images
    if listed is None or listed.count == len(objects.images) or not (ids := listed.keys("id")):
        return
    places = _placed(ids, place_of := dict[Key, int]())
    names = listed.keys("file_name")
    columns = [listed.numbers("width"), listed.numbers("height"), names.codes + 1.0 if names else None]
    for column in columns:
        if column is not None:
            known, last = column > 0, np.zeros(len(place_of))
            last[places[known]] = column[known]
            if (known & (last[places] != column)).any():
                raise _shared_id(sections.source, places, list(place_of))


def to_objects(sections: Sections, request: Request) -> Objects:
    source, records = sections.source, sections.annotations
    images, image, listed_images = _images(sections)
    classes, label, listed_classes = _classes(sections)
    crowd, corners = records.numbers("iscrowd"), sections.corners
    objects = Objects(
        source,
        images,
        classes,
        image,
        label,
        boxes=records.vectors("bbox"),
        score=records.numbers("score"),
        area=records.numbers("area"),
        crowd=_flags(records.numbers("is_crowd") if crowd is None else crowd),
        ignore=_flags(records.numbers("ignore")),
        difficult=_flags(records.numbers("difficult")),
        attributes=sections.attributes[0],
        masks=records.masks("segmentation"),
        keypoint_count=records.numbers("num_keypoints"),
        corners=records.vectors("poly") if corners is None and request.wants("corners") else corners,
        is_oriented=_is_oriented(sections, request),
    )
    objects = replace(objects, keypoints=_keypoints(objects, records, request))
    if request.wants("cuboids"):
        from apmeter.formats.driving.cuboid_format import cuboid_columns

        numbers = records.vectors("bbox_3d")
        columns = {} if numbers is None else cuboid_columns(numbers, request, source)
        objects = replace(objects, alpha=records.numbers("alpha"), **columns)
    if not request.is_truth:
        return objects
    objects = _only_listed(objects, listed_images, listed_classes)
    if request.wants("keypoints") and sections.categories is not None:
        stated = {str(each.get("name", each["id"])): each.get("skeleton") for each in sections.categories}
        objects = replace(objects, skeletons=stated)
    notices = (*objects.notices, *annotation_id_notices(source, records.numbers("id")))
    return replace(objects, marks=_marks(sections.images, objects), notices=notices)


def _is_oriented(sections: Sections, request: Request) -> bool:
    """A box run sees only "poly". The other ways to give a rotation show when oriented boxes are read."""
    if (corners := sections.corners) is not None:
        from apmeter.formats.quadrilaterals import are_oriented_boxes

        return are_oriented_boxes(corners[~np.isnan(corners[:, 0])])
    if request.wants("corners"):
        return all_have_corners(sections.annotations)
    lists = sections.annotations.lists("poly")
    return lists is not None and bool((np.diff(lists.spans) == 8).all())


def _flags(numbers: Floats | None) -> Flags | None:
    return None if numbers is None else np.abs(numbers) > 0


def _placed(keys: Keys, place_of: dict[Key, int]) -> Indices:
    """Each row's position among the ids in `place_of`, to which new ones are added."""
    ids = keys.values if set(map(type, keys.values)) == {int} else list(map(as_key, keys.values))
    free_places = range(len(place_of), len(place_of) + len(ids))
    place_of.update(zip(filterfalse(place_of.__contains__, ids), free_places, strict=False))
    if not free_places.start and len(place_of) == len(ids):
        return keys.codes
    places = list(map(place_of.__getitem__, ids))
    return keys.codes if places == list(range(len(places))) else np.array(places, np.int32)[keys.codes]


def _images(sections: Sections) -> tuple[Images, Indices, int]:
    """The images, each annotation's place among them, and how many of them the file lists."""
    records, place_of = sections.annotations, dict[Key, int]()
    names = sizes = attributes = None
    if sections.images is not None and (listed := sections.images.keys("id")):
        places = _placed(listed, place_of)
        names = _names(
            sections.images.keys("file_name") or sections.images.keys("im_name"), places, len(place_of)
        )
        if names is None and sections.images.keys("file_name"):
            raise _shared_id(sections.source, places, list(place_of))
        sizes = np.full((len(place_of), 2), np.nan)
        for axis, side in enumerate(map(sections.images.numbers, ("width", "height"))):
            if side is not None:
                sizes[places, axis] = np.where((side > 0) & (side < np.inf), side, np.nan)
        if (given := sections.attributes[1]) is not None:
            attributes = given[np.unique(places, return_index=True)[1]]
    listed_count = len(place_of)

    file_names = None if listed_count else records.keys("file_name")
    keys = records.keys("image_id") or file_names or Keys([], np.full(records.count, -1, np.int32))
    if records.count and keys.codes.min() < 0:
        raise InputError(
            f'{sections.source}, record {keys.codes.argmin() + 1}, has no "image_id". '
            "Every record needs one.",
            "missing-field",
        )
    image = _placed(keys, place_of)
    if file_names and (names := _names(file_names, image, len(place_of))) is None:
        # Ultralytics gives a.jpg and a.png one id, so only the names tell them apart.
        place_of = {}
        image = _placed(file_names, place_of)
    ids = list(place_of)
    images = Images(ids[: listed_count or None], names, sizes, listed_count > 0, attributes)
    return (
        extended(images, [str(key) for key in ids[len(images) :]]) if len(images) < len(ids) else images,
        image,
        listed_count,
    )


def _names(file_names: Keys | None, places: Indices, count: int) -> list[str] | None:
    """Each image's file name, or None if the records give one image two."""
    if file_names is None:
        return None
    has_name = file_names.codes >= 0
    codes = np.full(count, -1, np.int32)
    codes[places[has_name]] = file_names.codes[has_name]
    if has_name.all() and (codes[places] != file_names.codes).any():
        return None
    names = [*map(str, file_names.values), ""]
    return [names[code] for code in codes.tolist()]


def _shared_id(source: str, places: Indices, ids: list[Key]) -> InputError:
    repeated = np.flatnonzero(np.bincount(places) > 1)
    return InputError(
        f"{source} gives one id to images with different file names or sizes "
        f"({examples(ids[i] for i in repeated)}), so their annotations can't be told apart. "
        "Number the images again, as after merging data sets.",
        "ambiguous-image",
    )


def _classes(sections: Sections) -> tuple[Classes, Indices, int]:
    """The classes, each annotation's place among them, and how many of them the file lists."""
    categories = sections.categories if sections.categories is not None else []
    is_list = isinstance(categories, Iterable) and not isinstance(categories, str | Mapping)
    by_id = {}
    for number, category in enumerate(categories if is_list else [None], 1):
        if not isinstance(category, Mapping) or category.get("id") is None:
            raise InputError(
                f'{sections.source}, categories record {number}, has no "id". '
                'Write "categories" as a list such as [{"id": 1, "name": "cat"}].',
                "malformed-file",
            )
        by_id[as_key(category["id"])] = category
    place_of = {key: place for place, key in enumerate(by_id)}
    records = sections.annotations
    keys = records.keys("category_id")
    if keys is None or keys.codes.min() < 0:  # allowed when classes are disregarded
        keys = Keys([next(iter(by_id), "object")] if records.count else [], np.zeros(records.count, np.int32))
    label = _placed(keys, place_of)

    def column(name: str) -> list[str] | None:
        values = [by_id[key].get(name) if key in by_id else None for key in place_of]
        return ["" if value is None else str(value) for value in values] if any(values) else None

    classes = Classes(list(place_of), column("name"), column("frequency"), may_count_from_one=not by_id)
    return classes, label, len(by_id)


def _only_listed(truth: Objects, image_count: int, class_count: int) -> Objects:
    """As in pycocotools, cutting down "images" or "categories" scores a part of the data set."""
    images, classes = truth.images, truth.classes
    image_count, class_count = image_count or len(images), class_count or len(classes)
    if (image_count, class_count) == (len(images), len(classes)):
        return truth
    kept = (truth.image < image_count) & (truth.label < class_count)
    unlisted = (
        f"image_id {examples(images.ids[image_count:])}; category_id {examples(classes.ids[class_count:])}"
    )
    what = f"{counted(int((~kept).sum()), 'annotation')} whose image or class it doesn't list ({unlisted})"
    if not kept.any():
        raise InputError(f"{truth.source} has only {what}. Make the ids agree.", "unlisted-annotations")
    for field, ids, places, count in (
        ("image_id", images.ids, truth.image, image_count),
        ("category_id", classes.ids, truth.label, class_count),
    ):
        if count < len(ids) and _are_off_by_one(
            {ids[place] for place in np.unique(places)}, set(ids[:count])
        ):
            raise InputError(
                f"{truth.source} has {what}. Moved by one, every {field} would be listed, so the annotations "
                "and the list seem to count from different numbers. Make the ids agree.",
                "unlisted-annotations",
            )
    return replace(
        truth.take(kept),
        images=chosen(images, range(image_count)),
        classes=chosen_classes(classes, range(class_count)),
        notices=(Notice("unlisted-annotations", f"{truth.source} has {what}. They were left out."),),
    )


def _are_off_by_one(used: set[Key], listed: set[Key]) -> bool:
    return any(all(isinstance(key, int) and key + step in listed for key in used) for step in (-1, 1))


def _keypoints(objects: Objects, records: RecordColumns, request: Request) -> Floats | None:
    if (lists := records.lists("keypoints")) is None:
        return None
    lengths = lists.spans[:, 1] - lists.spans[:, 0]
    usual = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    width = 3 if request.is_truth else 2
    if (count := points_without_visibility(request)) and usual:
        if usual not in (2 * count, 3 * count):
            raise InputError(
                f"{objects.source} has {usual} numbers for each pose, and the truth has {count} keypoints. "
                "Give each of them x and y.",
                "keypoint-count",
            )
        width = usual // count
    # A crowd, or an object of a class without a skeleton, may come without keypoints.
    odd = (lengths != usual) & ((lengths > 0) | (not request.is_truth))
    if odd.any():
        row = int(odd.argmax())
        raise InputError(
            f"{objects.describe(row)} has {lengths[row] // width} keypoints where most records have "
            f"{usual // width}. This affects {counted(int(odd.sum()), 'record')}. "
            "Give each the whole skeleton.",
            "keypoint-count",
        )
    if usual == 0:
        return None
    if len(lists.numbers) == usual * len(lengths) and lengths.all():
        return lists.numbers.reshape(len(lengths), -1, width)
    points = np.zeros((len(lengths), usual))
    points[lengths > 0] = lists.numbers[lists.spans[lengths > 0, :1] + np.arange(usual)]
    return points.reshape(len(lengths), -1, width)


def _marks(listed: RecordColumns | None, truth: Objects) -> Marks | None:
    """LVIS's lists of classes that are absent from an image, or incompletely labelled in it."""
    if listed is None or (ids := listed.keys("id")) is None:
        return None
    found = [(lists, bit) for name, bit in CLASS_LISTS.items() if (lists := listed.lists(name)) is not None]
    if not found:
        return None
    image_places = _placed(ids, {key: place for place, key in enumerate(truth.images.ids)})
    class_place: dict[object, int] = {key: place for place, key in enumerate(truth.classes.ids)}
    parts = []
    for (numbers, spans), bit in found:
        lengths = spans[:, 1] - spans[:, 0]
        positions = np.arange(lengths.sum()) + np.repeat(spans[:, 1] - lengths.cumsum(), lengths)
        label = np.array([class_place.get(key, -1) for key in numbers[positions].tolist()], np.int32)
        known = label >= 0
        parts.append(
            Marks(np.repeat(image_places, lengths)[known], label[known], np.full(known.sum(), bit, np.uint8))
        )
    return joined_marks(parts)


def annotation_id_notices(source: str, ids: Floats | None) -> list[Notice]:
    """Annotation ids never affect a score here, but these would in pycocotools."""
    if ids is None:
        return []
    ordered = ids if (ids[1:] > ids[:-1]).all() else np.sort(ids)
    repeats = (ordered[1:] == ordered[:-1]) & (np.abs(ordered[1:]) < 2**53)  # larger ids were rounded
    if repeats.any():
        cause = f"repeats {counted(int(repeats.sum()), 'annotation id')}, which pycocotools would mix up"
    elif (ids == 0).any():
        cause = "has an annotation with id 0, and pycocotools counts a match to it as a miss"
    else:
        return []
    return [
        Notice("annotation-ids", f"{source} {cause}. Ids don't affect this score, so the two may differ.")
    ]
