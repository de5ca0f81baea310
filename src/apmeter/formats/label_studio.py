"""Label Studio's JSON and JSON-MIN exports: rectangles, polygons and ellipses, in percent of the image."""

import math
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from apmeter.base.phrases import counted
from apmeter.data.columns import Images, Key, Objects, as_key
from apmeter.errors import Notice
from apmeter.formats.drawn_shapes import Shapes, ellipse, record, rectangle, rotated, size_or_nan
from apmeter.formats.locate.folders import is_picture
from apmeter.formats.request import Request
from apmeter.join.file_names import split_name
from apmeter.parsing.files import as_path, read_json
from apmeter.spelling import option

UPLOAD_PREFIX = re.compile(r"(.*/)?upload/(\d+/)?[0-9a-f]{8}-")
"""What Label Studio puts before the name of an uploaded file."""
TRUTH_KEYS, PREDICTION_KEYS = ("annotations", "completions"), ("predictions",)
LABEL_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels")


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
    shapes, sizes, locations, version_counts = Shapes(request), [], [], []
    for image, task in enumerate(tasks):
        with record(f"{path}, task {image + 1}"):
            locations.append(_location(task))
            versions = _versions(task, key)
            version_counts.append(len(versions))
            sizes.append(_add_regions(versions[-1] if versions else {}, image, shapes))

    # Label Studio's other exports keep the prefix, and the user's own pictures have none: either may pair.
    names = [UPLOAD_PREFIX.sub("", location) for location in locations]
    stems: list[Key] = [as_key(split_name(location).stem) for location in locations]
    ids = stems if len(set(stems)) == len(stems) else range(len(stems))
    notices = tuple(_notices(version_counts, path, key, request))
    images = Images(ids, names, np.array(sizes).reshape(-1, 2))
    return shapes.objects(path, images, normalised=True, notices=notices)


def _with_versions_together(tasks: list[Any], key: str) -> list[Any]:
    """JSON-MIN has a record for each annotation, with the regions in it. This gives it the full form."""
    merged: dict[object, Any] = {}
    for position, task in enumerate(tasks):
        if not isinstance(task, dict) or "data" in task:
            merged[position] = task
            continue
        lists = (value for value in task.values() if isinstance(value, list))
        regions = [region for value in lists for region in value if isinstance(region, dict)]
        whole = merged.setdefault(
            ("task", task["id"]) if "id" in task else position, task | {"data": task, key: []}
        )
        whole[key].append(task | {"result": regions})
    return list(merged.values())


def _notices(version_counts: list[int], path: str, key: str, request: Request) -> Iterator[Notice]:
    if several := sum(count > 1 for count in version_counts):
        message = f"{path} has several {key} for {counted(several, 'task')}. The latest of each was used."
        yield Notice("latest-annotation", message)
    if request.is_truth and (unlabelled := version_counts.count(0)):
        yield Notice(
            "images-without-labels",
            f"{path} has {counted(unlabelled, 'task')} that nobody labelled, so every detection there is a "
            f"false positive. To leave them out, list the other images with {option('images')}.",
        )


def _location(task: dict[str, Any]) -> str:
    data = task["data"]
    texts = [value for value in data.values() if isinstance(value, str)]
    address = data.get("image") or next((text for text in texts if is_picture(text.partition("?")[0])), None)
    parts = urlsplit(address or task.get("file_upload") or str(task["id"]))
    return parse_qs(parts.query).get("d", [unquote(parts.path)])[0]  # Local storage: ?d=folder/name.jpg


def _versions(task: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """The annotations or predictions to choose from, the latest last. Those marked ground truth win."""
    if not all(isinstance(one, dict) for one in task.get(key) or ()):
        raise ValueError(f"its {key} are only ids, without their shapes")
    versions = [one for one in task.get(key) or () if not one.get("was_cancelled")]
    versions = [one for one in versions if one.get("ground_truth")] or versions
    return sorted(versions, key=lambda one: str(one.get("updated_at") or one.get("created_at") or ""))


def _add_regions(version: dict[str, Any], image: int, shapes: Shapes) -> tuple[float, float]:
    """Returns the image's size, which each region repeats."""
    # With separate Rectangle and Labels controls, a region is several results with one id.
    regions: dict[object, dict[str, Any]] = {}
    for position, result in enumerate(version.get("result") or ()):
        regions.setdefault(result.get("id", position), {}).update({**result, **result.get("value", {})})
    size = size_or_nan(None, None)
    for region in regions.values():
        if "original_width" in region:
            size = size_or_nan(region["original_width"], region.get("original_height"))
        points = _outline(region, size)
        if points is None:
            if "original_width" in region:
                shapes.skipped[str(region.get("type", "region"))] += 1
            continue
        for label in next((region[key] for key in LABEL_KEYS if region.get(key)), [""]):
            shapes.add_polygon(image, str(label), points)
            if (score := region.get("score", version.get("score"))) is not None:
                shapes.state("score", float(score))
    return size


def _outline(region: dict[str, Any], size: tuple[float, float]) -> list[float] | None:
    """In fractions of the image. A rectangle turns about its first corner, an ellipse about its centre."""
    if "points" in region:
        return [float(value) / 100 for x, y in region["points"] for value in (x, y)]
    if "rle" in region:
        raise ValueError("brush masks aren't read: export the project as COCO")
    if "radiusX" not in region and "height" not in region:
        return None
    x, y = region["x"] / 100, region["y"] / 100
    if "radiusX" in region:
        points = ellipse(x, y, region["radiusX"] / 100, region["radiusY"] / 100)
    else:
        points = rectangle(x, y, x + region["width"] / 100, y + region["height"] / 100)
    if not region.get("rotation"):
        return points
    if math.isnan(size[0]):
        raise KeyError("original_width")
    sides = np.tile(size, len(points) // 2)
    turned = rotated(np.multiply(points, sides).tolist(), x * size[0], y * size[1], region["rotation"])
    return [float(value) for value in turned / sides]
