"""The printed summary: which lines it has, and each one's figure and text."""

from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from apmeter.base.phrases import quoted
from apmeter.errors import InputError, Notice
from apmeter.protocols import COCO, COCO_KEYPOINTS
from apmeter.pycocotools.loading.columns import Record
from apmeter.pycocotools.params import POSE_TYPES, Params, numbers

SIZES = ("small", "medium", "large")
FREQUENCIES = ("r", "c", "f")
RECALL_NAMES = ("AR_all", "AR_second", "AR_third")
CROWDING = {"easy": 0.2, "medium": 0.8, "hard": np.inf}
"""CrowdPose's groups of images, and the "crowdIndex" at which each ends."""


class Line(NamedTuple):
    name: str
    """The key in `stats_as_dict`."""
    cap: int
    threshold: float | None = None
    area: str = "all"
    frequency: str | None = None
    grouping: str = "area"
    """What the printed line calls its `area`."""

    @property
    def is_recall(self) -> bool:
        return self.name.startswith("AR")

    def value(self, read: Callable[[str, int, int], Any], params: Params, categories: Any) -> float:
        """The mean of the defined entries, or -1. `read(name, band, cap)` is `eval[name][..., band, cap]`."""
        if self.area not in params.areaRngLbl or self.cap not in params.maxDets:
            return -1.0
        band, cap = list(params.areaRngLbl).index(self.area), list(params.maxDets).index(self.cap)
        values = read("recall" if self.is_recall else "precision", band, cap)[..., categories]
        if self.threshold is not None:
            values = values[np.ravel(params.iouThrs) == self.threshold]
        defined = values[values > -1]
        return float(defined.mean()) if len(defined) else -1.0

    def text(self, value: float, params: Params, lvis_style: bool, note: str = "") -> str:
        note = note or (f"catIds={self.frequency or 'all':>3}" if lvis_style else "")
        title = "Average Recall     (AR)" if self.is_recall else "Average Precision  (AP)"
        thresholds = numbers(params.iouThrs)
        iou = (
            f"{thresholds[0]:.2f}:{thresholds[-1]:.2f}" if self.threshold is None else f"{self.threshold:.2f}"
        )
        setting = f"IoU={iou:<9} | {self.grouping}={self.area:>6} | maxDets={self.cap:>3} {note}"
        return f" {title} @[ {setting}] = {value:.3f}"


def group(measure: str, cap: int, sizes: Any) -> list[Line]:
    """A measure overall, at two thresholds, and by size."""
    return [
        Line(f"{measure}_all", cap),
        Line(f"{measure}_50", cap, 0.5),
        Line(f"{measure}_75", cap, 0.75),
        *(Line(f"{measure}_{size}", cap, area=size) for size in sizes),
    ]


def pose_lines(iou_type: str, cap: int) -> list[Line]:
    sizes = SIZES[1:] if iou_type == "keypoints" else ()
    return group("AP", cap, sizes) + group("AR", cap, sizes)


def by_crowding(images: list[Record]) -> dict[str, list[Any]]:
    """The ids of the images in each of CrowdPose's groups."""
    groups: dict[str, list[Any]] = {name: [] for name in CROWDING}
    for image in images:
        index = image.get("crowdIndex")
        if not (isinstance(index, Real) and np.isfinite(float(index))):
            raise InputError(
                f'Image {quoted(image["id"])} has no number as its "crowdIndex", by which keypoints_crowd '
                'groups the images. Add it, or use the iouType "keypoints".',
                "missing-field",
            )
        groups[next(name for name, end in CROWDING.items() if index < end)].append(image["id"])
    return groups


def _usual_cap(params: Params) -> int:
    return (COCO_KEYPOINTS if params.iouType in POSE_TYPES else COCO).max_dets[-1]


def coco_lines(params: Params) -> list[Line]:
    """pycocotools' 12 lines, or 10 for keypoints. The headline is at the usual cap, or else the largest."""
    caps, usual = list(params.maxDets), _usual_cap(params)
    headline_cap = usual if usual in caps else max(caps)
    if params.iouType in POSE_TYPES:
        return pose_lines(params.iouType, headline_cap)
    caps = (caps + caps[-1:] * 2)[:3]
    recalls = map(Line, RECALL_NAMES, caps)
    return [
        Line("AP_all", headline_cap),
        *group("AP", caps[2], SIZES)[1:],
        *recalls,
        *group("AR", caps[2], SIZES)[3:],
    ]


def cap_notices(params: Params) -> Iterator[Notice]:
    if (usual := _usual_cap(params)) not in params.maxDets:
        yield Notice(
            "cap-differs",
            f"params.maxDets lacks {usual}, so pycocotools would give an AP of -1. "
            f"This is the AP at the largest cap, {max(params.maxDets)}.",
        )
