"""PASCAL VOC and ImageNet annotations: one XML file an image, alone or in a devkit."""

import math
import os
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from apmeter.base.arrays import Records
from apmeter.base.phrases import counted, examples, quoted
from apmeter.base.progress import stage
from apmeter.data.attributes import records_of
from apmeter.data.columns import Objects
from apmeter.errors import InputError, Notice
from apmeter.formats.drawn_shapes import FAULTS, Shapes, bad_record, rectangle, rotated, size_or_nan
from apmeter.formats.locate.folders import Listing, annotations_folder, list_labels
from apmeter.formats.locate.splits import split_called
from apmeter.formats.quadrilaterals import ROTATION_FIELD
from apmeter.formats.request import Request
from apmeter.parsing.files import as_path, is_folder, read_text
from apmeter.parsing.xml import is_true, number, read_xml
from apmeter.spelling import option

EVERY_FILE = "all"
"""The split that stands for a whole folder."""
LARGEST_ANGLE = 6.3
"""A full turn in radians, rounded up."""


def read_voc(source: object, request: Request) -> Objects:
    path = as_path(source, "VOC XML")
    folder = annotations_folder(path, request)
    listing = list_labels(folder, ".xml", request)
    notices: tuple[Notice, ...] = ()
    if request.is_truth and request.options.get("images") is None:
        listing, notices = _in_image_set(listing, request, is_devkit=folder != path)
    return voc_objects(path, listing, request, notices)


def voc_objects(path: str, listing: Listing, request: Request, notices: tuple[Notice, ...] = ()) -> Objects:
    shapes, sizes, kept = Shapes(request), [], []
    wants_corners = request.wants("corners")
    advance = stage("Reading XML", len(listing.labels))
    for image, file in enumerate(listing.labels.values()):
        root = read_xml(file)
        if root.tag != "annotation":
            raise InputError(
                f"{file} is not VOC XML: it holds {quoted(root.tag)}, not 'annotation'. Remove it from the "
                f"folder, or name the format with {request.flag('format')}.",
                "bad-xml",
            )
        size = root.find("size")
        sizes.append(size_or_nan(None, None) if size is None else _size(size))
        # Only the top level counts: an object's <part>s have boxes too.
        elements = root.findall("object")
        if not elements and any(each.tag.endswith("bndbox") for each in root.iter()):
            raise InputError(
                f"{file} has a <bndbox> but no <object> directly in <annotation>. Give each box one.",
                "bad-xml",
            )
        for position, element in enumerate(elements):
            try:
                _add_object(element, image, shapes, wants_corners)
            except FAULTS as error:
                raise bad_record(f"{file}, object {position + 1}", error) from None
        kept += [root] * bool(request.attributes)
        advance(1)
    images = replace(listing.images(np.array(sizes).reshape(-1, 2)), complete=True)
    if not kept:
        return shapes.objects(path, images, notices=notices)
    objects = [element for root in kept for element in root.findall("object")]
    images = replace(
        images, attributes=_attributes([*kept, *[Element("")] * (len(images) - len(kept))], request)
    )
    return shapes.objects(path, images, notices=notices, attributes=_attributes(objects, request))


def _attributes(elements: list[Element], request: Request) -> Records | None:
    return records_of(request.attributes, list(map(fields_of, elements)))


def fields_of(element: Element) -> dict[str, str | None]:
    """Of a file or an object. CVAT lists its own under <attributes>."""
    listed = {each.findtext("name", ""): each.findtext("value") for each in element.iterfind("attributes/*")}
    nested = {f"{part.tag}/{each.tag}": each.text for part in element.iterfind("source") for each in part}
    return listed | nested | {each.tag: each.text for each in reversed(element) if not len(each)}


def _size(size: Element) -> tuple[float, float]:
    return size_or_nan(size.findtext("width"), size.findtext("height"))


def _add_object(element: Element, image: int, shapes: Shapes, wants_corners: bool) -> None:
    boxes = element.findall("bndbox") or element.findall("robndbox")
    if not boxes:
        raise KeyError("bndbox")
    if len(boxes) > 1:
        raise ValueError(f"it has several <{boxes[0].tag}>, and each needs an <object> of its own")
    text, name = boxes[0].findtext, element.findtext("name", "").strip()
    if boxes[0].tag == "robndbox":
        x, y, width, height, angle = (number(text(tag)) for tag in ("cx", "cy", "w", "h", "angle"))
        if abs(angle) > LARGEST_ANGLE or min(width, height) < 0:
            raise ValueError("roLabelImg's <angle> is in radians, up to 2 pi, and <w> and <h> are sizes")
        box, degrees = (x - width / 2, y - height / 2, x + width / 2, y + height / 2), math.degrees(angle)
    else:
        box = number(text("xmin")), number(text("ymin")), number(text("xmax")), number(text("ymax"))
        if wants_corners:
            _refuse_rotation(element)
        # CVAT writes the box as it was before it was turned.
        attributes = element.find("attributes")
        degrees = 0 if attributes is None else number(attributes.findtext("*[name='rotation']/value") or "0")
    if degrees:
        x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        shapes.add_rotated(image, name, rotated(rectangle(*box), x, y, degrees))
    else:
        shapes.add_box(image, name, box)
    if (difficult := element.findtext("difficult", "0")) != "0" and is_true(difficult):
        shapes.state("difficult", True)
    if score := element.findtext("score") or element.findtext("confidence"):
        shapes.state("score", number(score))


def _refuse_rotation(element: Element) -> None:
    for field in element.iter():
        if ROTATION_FIELD.fullmatch(field.tag) and (len(field) or (field.text or "").strip(" \t\n0.")):
            raise ValueError(f"its {quoted(field.tag)} isn't read: give oriented boxes in DOTA's format")


def _in_image_set(listing: Listing, request: Request, is_devkit: bool) -> tuple[Listing, tuple[Notice, ...]]:
    """A devkit keeps every split's files in one folder, and lists each split in ImageSets/Main."""
    folder = os.path.join(os.path.dirname(os.path.abspath(listing.source)), "ImageSets", "Main")
    files = request.folders.inside(folder)[0] if is_folder(folder) else []
    sets = sorted(file.removesuffix(".txt") for file in files if file.endswith(".txt") and file[0] != ".")
    main_sets = [name for name in sets if "_" not in name]  # The others are each class's: cat_test.txt.
    split = request.options.get("split")
    if split == EVERY_FILE and split not in sets:
        return listing, ()
    if not sets and split_called(os.path.basename(listing.source)):
        return listing, ()  # The folder is the split.
    if split is None and request.likely_split in sets:
        split = request.likely_split
    if split is None and not main_sets:
        return listing, ()
    if split is None and not is_devkit:
        # Only a set that is a part of this folder raises the question.
        parts = (set(_listed(os.path.join(folder, f"{name}.txt"), listing)) for name in main_sets)
        if not any(part and part < listing.labels.keys() for part in parts):
            return listing, ()
    elif split is None and len(main_sets) == 1:
        split = main_sets[0]
    if split not in sets:
        raise InputError(
            f"Choose the images to score with {option('split')}, from those in {folder}: "
            f"{examples(main_sets, 10)}. Or list them with {option('images')}, or score every XML file with "
            f"{option('split', EVERY_FILE)}.",
            "need-split",
        )
    path = os.path.join(folder, f"{split}.txt")
    names = _listed(path, listing)
    if absent := [name for name in names if name not in listing.labels]:
        raise InputError(
            f"{path} lists {counted(len(absent), 'image')} with no XML file in {listing.source}: "
            f"{examples(absent)}. Restore them, or list the images to score with {option('images')}.",
            "unknown-images",
        )
    if len(names) == len(listing.labels):
        return listing, ()
    message = (
        f"Scored the {len(names):,} of {len(listing.labels):,} images that {path} lists. See "
        f"{option('split')}."
    )
    return listing.only(names), () if request.options.get("split") else (Notice("split-chosen", message),)


def _listed(path: str, listing: Listing) -> list[str]:
    lines = dict.fromkeys(line.strip() for line in read_text(path).splitlines() if line.strip())
    return [line if line in listing.labels else line.split()[0] for line in lines]
