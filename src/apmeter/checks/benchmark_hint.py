"""A hint for those who score another benchmark's own files by the default rules."""

import re
from collections.abc import Iterator

from apmeter.data.columns import Objects
from apmeter.errors import Notice
from apmeter.join.classes import class_names
from apmeter.spelling import option

VOC_CLASSES = frozenset(
    {"aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable"}
    | {"dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"}
)
MOST_CLASSES = 12
"""Of the benchmarks that are known by a few of their names."""


def benchmark_hint(truth: Objects) -> Iterator[Notice]:
    if found := _benchmark(truth):
        name, protocol = found
        yield Notice(
            "other-benchmark",
            f"{truth.source} looks like {name} data, but the default rules are COCO's. For figures that "
            "compare with published ones, pass "
            f"{' or '.join(option('protocol', each) for each in protocol.split())}. "
            f"{option('protocol', 'coco')} silences this.",
        )


def _benchmark(truth: Objects) -> tuple[str, str] | None:
    classes = truth.classes
    first_id = str(classes.ids[0]) if len(classes) else ""
    first_name = truth.images.name(0) if len(truth.images) else ""
    if classes.frequency and truth.marks is not None:
        return "LVIS", "lvis"
    if truth.images.viewpoints is not None:
        return "nuScenes", "nuscenes"
    if first_id.startswith("/m/"):
        return "Open Images", "openimages"
    if len(first_id) == 9 and first_id[0] == "n" and first_id[1:].isdecimal():
        return "ImageNet", "imagenet"
    if first_id in VOC_CLASSES and VOC_CLASSES.issubset(class_names(classes)) and truth.difficult is not None:
        return "PASCAL VOC", "voc07 voc12"
    names = set(class_names(classes)) if len(classes) <= MOST_CLASSES else set()
    if {"Car", "Pedestrian", "Cyclist"} <= names and truth.alpha is not None:
        return "KITTI", "kitti"
    if {"awning-tricycle", "people", "motor"} <= names:
        return "VisDrone", "visdrone"
    if {"pedestrian", "sitting person", "people group"} <= names or (
        names == {"pedestrian"} and first_name.endswith("_leftImg8bit.png")
    ):
        return "CityPersons", "citypersons"
    if len(classes) == 1 and re.search(r"\b\d+--[A-Za-z_]+/\d+_", first_name):
        return "WIDER FACE", "widerface"
    if "person" in names and (re.match(r"\d{6},[0-9a-f]{8}", first_name) or ".odgt" in truth.source):
        return "CrowdHuman", "crowdhuman"
    return None
