"""Label Studio's JSON and JSON-MIN exports: rectangles, polygons and ellipses, in percent of the image."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Images, Key, Objects, as_key
from apmeter.errors import InputError, Notice
from apmeter.formats.drawn_shapes import (
    Shapes,
    ellipse,
    first_distinct,
    record,
    rectangle,
    rotated,
    size_or_nan,
)
from apmeter.formats.locate.folders import is_picture
from apmeter.formats.request import Request
from apmeter.join.file_names import split_name
from apmeter.parsing.files import as_path, read_json
from apmeter.spelling import option

UPLOAD_PREFIX = re.compile(r"(.*/)?upload/(\d+/)?[0-9a-f]{8}-")
"""What Label Studio puts before the name of an uploaded file."""
TRUTH_KEYS, PREDICTION_KEYS = ("annotations", "completions"), ("predictions",)
LABEL_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels")
PLACE_KEYS = ("x", "y", "width", "height", "radiusX", "radiusY", "rotation", "points")
UNREAD = {
    "rle": "brush masks aren't read: export the project as COCO",
    "imageDataURL": "bitmasks aren't read: convert them to COCO",
    "sequence": "video tracks aren't read: write a table with a row for each frame's box",
}
"""Regions that enclose an object, by the key that tells them."""


def read_label_studio(source: object, request: Request) -> Objects:
    path = as_path(source, "Label Studio JSON")
    tasks = content if isinstance(content := read_json(path), list) else [content]
    # A file that has only the other side's part is read for that, so that swapped sides are named.
    keys = TRUTH_KEYS + PREDICTION_KEYS if request.is_truth else PREDICTION_KEYS + TRUTH_KEYS
    key = next(
        (key for key in keys if any(isinstance(task, dict) and task.get(key) for task in tasks)), keys[0]
    )
    with record(path):
        tasks = _with_versions_together(tasks, key)
    versions, drawn = [], []
    for position, task in enumerate(tasks):
        with record(f"{path}, task {position + 1}"):
            versions.append(each := _versions(task, key))
            drawn.append(_regions(each[-1].get("result") or ()) if each else [])
    if key in PREDICTION_KEYS:
        _refuse_several_runs(versions, path)
    targets = sorted(
        {str(name) for regions in drawn for region in regions if (name := region.get("to_name"))}
    )

    shapes, sizes, locations = Shapes(request), [], list[str]()
    for position, (task, each) in enumerate(zip(tasks, versions, strict=True)):
        with record(f"{path}, task {position + 1}"):
            score = each[-1].get("score") if each else None
            for address, regions in _pictures(task, drawn[position], targets):
                sizes.append(_add_regions(regions, score, len(locations), shapes))
                locations.append(_location(address))

    # Label Studio's other exports keep the prefix, and the user's own pictures have none: either may pair.
    names = [UPLOAD_PREFIX.sub("", location) for location in locations]
    stems: list[Key] = [as_key(split_name(location).stem) for location in locations]
    notices = tuple(_notices(list(map(len, versions)), path, key, request))
    images = Images(first_distinct(stems, locations), names, np.array(sizes).reshape(-1, 2))
    return shapes.objects(path, images, normalised=True, notices=notices)


def _with_versions_together(tasks: list[Any], key: str) -> list[Any]:
    """JSON-MIN has a record for each annotation, with the regions in it. This gives it the full form."""
    merged: dict[object, Any] = {}
    for position, task in enumerate(tasks):
        if not isinstance(task, dict) or "data" in task:
            merged[position] = task
            continue
        lists = (value for value in task.values() if isinstance(value, list))
        regions = _with_labels([region for value in lists for region in value if isinstance(region, dict)])
        whole = merged.setdefault(
            ("task", task["id"]) if "id" in task else position, task | {"data": task, key: []}
        )
        whole[key].append(task | {"result": regions})
    return list(merged.values())


def _with_labels(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Where JSON-MIN's Labels control doesn't repeat each region's place, only the order pairs them."""
    places = [each for each in results if each.keys() & PLACE_KEYS]
    labels = [each for each in results if "labels" in each and not each.keys() & PLACE_KEYS]
    if len(places) != len(labels) or any(each.keys() & LABEL_KEYS for each in places):
        return results
    others = [each for each in results if not each.keys() & {"labels", *PLACE_KEYS}]
    return [*(label | place for label, place in zip(labels, places, strict=True)), *others]


def _notices(version_counts: list[int], path: str, key: str, request: Request) -> Iterator[Notice]:
    if key in TRUTH_KEYS and (several := sum(count > 1 for count in version_counts)):
        message = f"{path} has several {key} for {counted(several, 'task')}. The latest of each was used."
        yield Notice("latest-annotation", message)
    if request.is_truth and (unlabelled := version_counts.count(0)):
        yield Notice(
            "images-without-labels",
            f"{path} has {counted(unlabelled, 'task')} that nobody labelled, so every detection there is a "
            f"false positive. To leave them out, list the other images with {option('images')}.",
        )


def _refuse_several_runs(versions: list[list[dict[str, Any]]], path: str) -> None:
    """An export keeps every model's predictions, and the latest of each task would be a blend of them."""
    models = dict.fromkeys(str(one.get("model_version") or "") for each in versions for one in each)
    if len(models) > 1:
        raise InputError(
            f"{path} has the predictions of {len(models):,} values of model_version: {examples(models)}. "
            "Keep one model's in each file.",
            "different-runs",
        )
    for position, each in enumerate(versions):
        if any(one.get("result") != each[0].get("result") for one in each[1:]):
            raise InputError(
                f"{path}, task {position + 1}, has {len(each):,} predictions that differ. Keep the one to "
                'score. If they are parts of one, put their regions in one "result".',
                "different-runs",
            )


def _pictures(
    task: dict[str, Any], regions: list[dict[str, Any]], targets: list[str]
) -> list[tuple[str, list[dict[str, Any]]]]:
    """Each picture's address and regions. A task may have a list of pictures, or several Image tags.

    `targets` are the file's `to_name`s. The export doesn't say which data they show, unless by that name.
    """
    data = task["data"]
    shown = {target: data[target] for target in targets if _shows_pictures(data.get(target))}
    if len(shown) < 2:
        usual = data.get("image") or next(filter(_shows_pictures, [*shown.values(), *data.values()]), None)
        first = next(filter(None, (region.get("to_name") for region in regions)), "")
        if len(targets) > 1 and sum(map(_shows_pictures, data.values())) > 1:
            first = targets[0]  # So that the others are refused, though each task may use only one.
        shown = {first: usual or task.get("file_upload") or str(task["id"])}
    found: dict[tuple[str, int], tuple[str, list[dict[str, Any]]]] = {
        (target, index): (address, [])
        for target, value in shown.items()
        for index, address in enumerate(value if isinstance(value, list) else [value])
    }
    for region in regions:
        target, index = (
            region.get("to_name") or (min(shown) if len(shown) == 1 else ""),
            region.get("item_index"),
        )
        if target not in shown:
            raise ValueError(
                f"its regions are on several pictures, and none of its data is called {quoted(target)}: "
                "name each picture's key after its Image tag"
            )
        if (target, index or 0) not in found or (index is None and (target, 1) in found):
            raise ValueError(
                "a region has no item_index that is one of its pictures' (JSON-MIN leaves it out)"
            )
        found[target, index or 0][1].append(region)
    return list(found.values())


def _shows_pictures(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, str) and (is_picture(first) or is_picture(first.partition("?")[0]))


def _location(address: str) -> str:
    parts = urlsplit(address)
    return parse_qs(parts.query).get("d", [unquote(parts.path)])[0]  # Local storage: ?d=folder/name.jpg


def _versions(task: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """The annotations or predictions to choose from, the latest last. Those marked ground truth win."""
    if not all(isinstance(one, dict) for one in task.get(key) or ()):
        raise ValueError(f"its {key} are only ids, without their shapes")
    versions = [one for one in task.get(key) or () if not (one.get("was_cancelled") or one.get("skipped"))]
    versions = [one for one in versions if one.get("ground_truth")] or versions
    return sorted(versions, key=lambda one: str(one.get("updated_at") or one.get("created_at") or ""))


def _regions(results: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """With separate Rectangle and Labels controls, a region is several results with one id and one place.

    Scripts leave ids out or repeat them, and JSON-MIN has none, so an id alone doesn't join two results.
    """
    regions: list[dict[str, Any]] = []
    latest: dict[object, dict[str, Any]] = {}
    for result in results:
        fields = {**result, **result.get("value", {})}
        place = repr([fields.get(name) for name in PLACE_KEYS]) if result.get("id") in (None, "") else None
        key = result.get("id"), place, result.get("to_name"), result.get("item_index")
        known = latest.get(key)
        if (
            known is None
            or any(known.get(name) and fields.get(name) for name in LABEL_KEYS)
            or any(known[name] != fields[name] for name in PLACE_KEYS if name in known and name in fields)
        ):
            latest[key] = fields
            regions.append(fields)
        else:
            known.update(fields)
    return [region for region in regions if region.keys() & {"original_width", *PLACE_KEYS, *UNREAD}]


def _add_regions(
    regions: list[dict[str, Any]], score: Any, image: int, shapes: Shapes
) -> tuple[float, float]:
    """Returns the image's size, which each region repeats. `score` is for regions without their own."""
    size = size_or_nan(None, None)
    for region in regions:
        if "original_width" in region:
            size = size_or_nan(region["original_width"], region.get("original_height"))
        points = _outline(region, size)
        if points is None:
            shapes.skipped[str(region.get("type", "region"))] += 1
            continue
        add = shapes.add_polygon if region.keys() & {"points", "radiusX"} else shapes.add_rotated
        if not (labels := next((region[key] for key in LABEL_KEYS if region.get(key)), None)):
            raise ValueError("a region has no class name from a Labels control, and Choices aren't classes")
        for label in labels:
            add(image, str(label), points)
            if (stated := region.get("score", score)) is not None:
                shapes.state("score", float(stated))
    return size


def _outline(region: dict[str, Any], size: tuple[float, float]) -> list[float] | None:
    """In fractions of the image. A rectangle turns about its first corner, an ellipse about its centre."""
    if "points" in region:
        return [float(value) / 100 for x, y in region["points"] for value in (x, y)]
    if unread := region.keys() & UNREAD:
        raise ValueError(UNREAD[min(unread)])
    if "vertices" in region and region.get("closed"):
        raise ValueError("closed vectors aren't read: draw them as polygons")
    if "radiusX" not in region and "height" not in region:
        return None
    extent = ("radiusX", "radiusY") if "radiusX" in region else ("width", "height")
    x, y, across, down = (float(region[key]) / 100 for key in ("x", "y", *extent))
    points = ellipse(x, y, across, down) if "radiusX" in region else rectangle(x, y, x + across, y + down)
    if not (degrees := float(region.get("rotation") or 0)):
        return points
    if math.isnan(size[0]):
        raise KeyError("original_width")
    sides = np.tile(size, len(points) // 2)
    turned = rotated(np.multiply(points, sides).tolist(), x * size[0], y * size[1], degrees)
    return [float(value) for value in turned / sides]
