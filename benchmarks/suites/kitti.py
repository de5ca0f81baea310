"""KITTI at the size of its validation set, against a script that only loads the same files."""

from benchmarks.cases import Case, Tool, Workload
from benchmarks.kitti_files import load_kitti, write_kitti
from benchmarks.tools import APMETER, READ_BYTES

CASES = [
    Case(
        "kitti-val",
        "3,769 images, 27k labels and 37k boxes, in the image, from above and in 3D",
        Workload("kitti", write_kitti, "label_2", "results"),
        (APMETER, Tool("plain-loader", load_kitti, figures=0), READ_BYTES),
        {"protocol": "kitti"},
    )
]
