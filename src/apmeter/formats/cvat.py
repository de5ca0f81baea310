"""CVAT's XML, for images and for video: boxes, polygons, ellipses and masks."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Images, Key, Objects, as_key
from apmeter.errors import InputError, Notice
from apmeter.formats.drawn_shapes import (
    FAULTS,
    Shapes,
    bad_record,
    ellipse,
    first_distinct,
    record,
    rectangle,
    rotated,
    size_or_nan,
)
from apmeter.formats.locate.splits import choose_split, split_called
from apmeter.formats.request import Request
from apmeter.parsing.files import as_path
from apmeter.parsing.xml import is_true, number, read_xml
from apmeter.spelling import option

FLAGS = {"difficult": "difficult", "iscrowd": "crowd", "is_crowd": "crowd", "crowd": "crowd"}
"""The attributes that stand for a column."""
NO_AREA = ("points", "polyline", "skeleton")
MOST_MASK_PIXELS = 1 << 26
MOST_FRAMES = 1_000_000
"""Of a longer video, only the frames that show something are listed."""


def read_cvat(source: object, request: Request) -> Objects:
    path = as_path(source, "CVAT XML")
    root = read_xml(path)
    if root.tag != "annotations":
        raise InputError(
            f"{path} is not CVAT XML: it holds {quoted(root.tag)}, not 'annotations'.", "bad-xml"
        )
    if root.find("track") is not None and root.find("image/*") is not None:
        raise InputError(
            f"{path} has shapes both in images and in tracks. Export it for images or for video.", "bad-xml"
        )
    shapes = Shapes(request, boxes_are_parts=False)
    notices = _keep_one_subset(root, path, request)
    if root.find("track") is None:
        images = _read_images(root, shapes, path, request)
    else:
        images = _read_tracks(root, shapes, path, request)
        if request.is_truth:
            images, sparse = _with_empty_frames(images, root, path, request)
            notices += sparse
    declared = [name for label in root.iterfind("meta/*/labels/label") if (name := label.findtext("name"))]
    return shapes.objects(path, images, declared, notices=notices)


def _keep_one_subset(root: Element, path: str, request: Request) -> tuple[Notice, ...]:
    """A project's export has its Train, Validation and Test subsets in one file."""
    subsets = sorted({subset for element in root if (subset := element.get("subset"))})
    by_default = request.options.get("images") is None and any(map(split_called, subsets))
    if len(subsets) < 2 or not (by_default or request.options.get("split")):
        return ()
    split, notices = choose_split(subsets, path, request)
    root[:] = [element for element in root if element.get("subset", split) == split]
    return notices


def _read_images(root: Element, shapes: Shapes, path: str, request: Request) -> Images:
    elements = root.findall("image")
    ids, names, sizes = [], [], []
    for image, element in enumerate(elements):
        ids.append(as_key(element.get("id", image)))
        names.append(element.get("name", ""))
        sizes.append(size_or_nan(element.get("width"), element.get("height")))
        for position, shape in enumerate(element):
            try:
                _add_shape(shape, shape, image, sizes[-1], shapes, request)
            except FAULTS as error:
                raise bad_record(f"{path}, image {quoted(names[-1])}, shape {position + 1}", error) from None
    if len(set(names)) < len(names) and all(names):
        folders = _folders(elements, names)
        names = [folder + name for folder, name in zip(folders, names, strict=True)]
    return Images(first_distinct(ids, names), names, np.array(sizes).reshape(-1, 2))


def _read_tracks(root: Element, shapes: Shapes, path: str, request: Request) -> Images:
    """The frames of a video that show something, named as CVAT names them."""
    size_of_task = {task.findtext("id"): _original_size(task) for task in root.iterfind("meta//task")}
    usual_size = _original_size(root)
    places: dict[tuple[object, ...], int] = {}
    frames, owners, sizes = list[int](), [], []
    for position, track in enumerate(root.findall("track")):
        size = size_of_task.get(track.get("task_id", ""), usual_size)
        with record(f"{path}, track {position + 1}"):
            for shape in track:
                if shape.tag != "attribute" and not is_true(shape.get("outside")):
                    frame = int(shape.attrib["frame"])
                    image = places.setdefault((track.get("subset"), track.get("task_id"), frame), len(places))
                    if image == len(frames):
                        frames.append(frame)
                        owners.append(track)
                        sizes.append(size)
                    _add_shape(shape, track, image, size, shapes, request)
    folders = _folders(owners, frames)
    names = [f"{folder}frame_{frame:06}" for folder, frame in zip(folders, frames, strict=True)]
    return Images(names if any(folders) else frames, names, np.array(sizes).reshape(-1, 2), complete=False)


def _with_empty_frames(
    shown: Images, root: Element, path: str, request: Request
) -> tuple[Images, tuple[Notice, ...]]:
    """A track has a shape in each of its frames, so the video's other frames show nothing."""
    frames = _stated_frames(root)
    if not frames or not all(isinstance(frame, int) and frame in frames for frame in shown.ids):
        return shown, ()
    listed = set(shown.ids)
    with record(path):
        skipped = _skipped_frames(root, frames)
    if (hidden := sorted(skipped & listed)) and not request.options.get("as_is"):
        raise InputError(
            f"{path} has a track that skips {counted(len(hidden), 'frame')} ({examples(hidden)}) without "
            "being `outside`, so it may hold only key frames. Export it from CVAT, which fills them in. If "
            f"the object is absent there, pass {option('as_is', True)}.",
            "bad-record",
        )
    ids = [*shown.ids, *(frame for frame in frames if frame not in listed and frame not in skipped)]
    sizes = np.tile(_original_size(root), (len(ids), 1))
    message = (
        f"{path} has shapes in {len(shown):,} of {len(ids):,} frames, so every detection in the others is a "
        f"false positive. If only some frames were labelled, list them with {option('images')}."
    )
    is_sparse = 2 * len(shown) < len(ids) and request.options.get("images") is None
    images = Images(ids, [f"frame_{frame:06}" for frame in ids], sizes)
    return images, (Notice("images-without-labels", message),) * is_sparse


def _stated_frames(root: Element) -> range | None:
    """Of a task or job. A project's numbering depends on tasks that the file may leave out."""
    if (task := root.find("meta/*[stop_frame]")) is None:
        return None
    text = " ".join(task.findtext(tag, "").strip() for tag in ("start_frame", "stop_frame", "frame_filter"))
    if not (stated := re.fullmatch(r"(\d{1,12}) (\d{1,12}) (?:step\s*=\s*([1-9]\d{0,11}))?", text)):
        return None
    frames = range(int(stated[1]), int(stated[2]) + 1, int(stated[3] or 1))
    return frames if len(frames) <= MOST_FRAMES else None


def _skipped_frames(root: Element, frames: range) -> set[int]:
    """Those that a track passes over while its object is in view. CVAT leaves out deleted frames so."""
    changes = np.zeros(len(frames) + 1, np.int64)
    for track in root.iterfind("track"):
        shapes = sorted(
            (int(each.attrib["frame"]), is_true(each.get("outside"))) for each in track.iterfind("*[@frame]")
        )
        for (first, is_outside), (last, _) in pairwise(shapes):
            if not is_outside and first < last and first in frames and last in frames:
                changes[frames.index(first) + 1] += 1
                changes[frames.index(last)] -= 1
    return {frames[place] for place in np.flatnonzero(changes.cumsum()).tolist()}


def _folders(owners: Sequence[Element], keys: Sequence[Key]) -> list[str]:
    """What goes before each name. A project numbers and names the frames of each subset afresh."""
    folders = [f"{owner.get('subset', 'default')}/" for owner in owners]
    if len(set(folders)) < 2:
        folders = [""] * len(owners)
    tasks = [owner.get("task_id") for owner in owners]
    if len(set(zip(folders, keys, strict=True))) < len(set(zip(folders, tasks, keys, strict=True))):
        return [f"{folder}task_{task}/" for folder, task in zip(folders, tasks, strict=True)]
    return folders


def _original_size(element: Element) -> tuple[float, float]:
    return size_or_nan(*(element.findtext(f".//original_size/{side}") for side in ("width", "height")))


def _add_shape(
    shape: Element, owner: Element, image: int, size: tuple[float, float], shapes: Shapes, request: Request
) -> None:
    """The `owner` has the label and the group: the shape's track, or itself."""

    def numbers(*names: str) -> list[float]:
        return [number(shape.attrib[name]) for name in names]

    label = owner.get("label", "")
    group = int(owner.get("group_id") or shape.get("group_id") or 0) or None
    degrees = number(shape.get("rotation", "0"))
    if shape.tag == "box":
        left, top, right, bottom = box = numbers("xtl", "ytl", "xbr", "ybr")
        if degrees:
            corners = rotated(rectangle(*box), (left + right) / 2, (top + bottom) / 2, degrees)
            shapes.add_rotated(image, label, corners, group)
        else:
            shapes.add_box(image, label, box, group)
    elif shape.tag == "polygon":
        points = [float(value) for value in shape.attrib["points"].replace(";", ",").split(",")]
        shapes.add_polygon(image, label, points, group)
    elif shape.tag == "ellipse":
        x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
        shapes.add_polygon(image, label, rotated(ellipse(x, y, radius_x, radius_y), x, y, degrees), group)
    elif shape.tag == "mask":
        left, top, width, height = map(int, numbers("left", "top", "width", "height"))
        rle = _mask(shape.attrib["rle"], left, top, width, height, size) if request.wants("masks") else {}
        shapes.add_mask(image, label, (left, top, left + width, top + height), rle, group)
    elif shape.tag in ("tag", *NO_AREA):
        if shape.tag != "tag":
            shapes.skipped[shape.tag] += 1
        return
    else:
        raise ValueError(f"a {quoted(shape.tag)} can't be scored: draw it as a box, a polygon or a mask")

    if (score := shape.get("score")) is not None:
        shapes.state("score", number(score))
    if request.attributes:
        shapes.describe(fields_of(owner) | fields_of(shape))
    for attribute in shape.findall("attribute"):
        name = attribute.get("name", "").lower()
        if name in ("score", "confidence") and attribute.text:
            shapes.state("score", number(attribute.text))
        elif name in FLAGS:
            shapes.state(FLAGS[name], is_true(attribute.text))


def fields_of(shape: Element) -> dict[str, str | None]:
    own = {name: text for name in ("occluded", "source") if (text := shape.get(name))}
    return own | {each.get("name", ""): each.text for each in shape.iterfind("attribute")}


def _mask(
    text: str, left: int, top: int, width: int, height: int, size: tuple[float, float]
) -> dict[str, Any]:
    """COCO's RLE for CVAT's, which runs along the rows of the mask's own box."""
    if not size[0] * size[1] <= MOST_MASK_PIXELS:
        raise ValueError(f"a mask needs its image's size, of at most {MOST_MASK_PIXELS:,} pixels")
    image_width, image_height = map(int, size)
    runs = [int(run) for run in text.split(",")]
    inside = 0 <= left <= left + width <= image_width and 0 <= top <= top + height <= image_height
    if not inside or min(runs) < 0 or sum(runs) != width * height:
        raise ValueError("the mask's runs must fill its box, and the box must be inside the image")
    bitmap = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    rows, columns = np.divmod(np.flatnonzero(np.diff(bitmap, axis=0, prepend=False, append=False)), width)
    changes = np.sort((columns + left) * image_height + rows + top).tolist()
    return {"size": [image_height, image_width], "counts": np.diff([0, *changes, image_width * image_height])}
