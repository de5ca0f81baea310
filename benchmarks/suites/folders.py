"""Formats of one small file an image, which the Rust evaluators don't score directly."""

from benchmarks import scripts
from benchmarks.cases import Case, Tool, Workload
from benchmarks.folders import write_voc, write_yolo
from benchmarks.tools import APMETER, READ_BYTES

CASES = [
    Case(
        "voc",
        "4,952 XML files and 98k boxes in 20 result files, against a script that only loads them",
        Workload("voc", write_voc, "VOC2007", "results"),
        (APMETER, Tool("plain-loader", scripts.load_voc, figures=0), READ_BYTES),
        {"protocol": "voc07"},
    ),
    Case(
        "yolo",
        "5k YOLO label files and 500k boxes in 5k more, with sizes from image headers",
        Workload("yolo", write_yolo, "labels/val", "predictions", {"image_sizes": "images/val"}),
        (APMETER, Tool("globox", scripts.globox, figures=3), READ_BYTES),
    ),
]
