"""nuScenes at the size of its val split, against the devkit, which takes minutes and runs on request."""

from benchmarks import nuscenes_files, nuscenes_scripts
from benchmarks.cases import Case, Tool, Workload
from benchmarks.tools import APMETER, READ_BYTES

TOOLS = (
    APMETER,
    Tool("nuscenes-devkit", nuscenes_scripts.devkit, on_request=True, tolerance=1e-9),
    READ_BYTES,
)
OPTIONS = {"protocol": "nuscenes", "split": "val"}

CASES = [
    Case(
        "nuscenes-trainval",
        "6,019 samples and 1.2M boxes, against tables of the size of trainval",
        Workload("nuscenes-trainval", nuscenes_files.write_trainval, "v1.0-trainval", "results.json"),
        TOOLS,
        OPTIONS,
    ),
    Case(
        "nuscenes-val",
        "the same, against tables that hold only those samples and their key frames",
        Workload("nuscenes-val", nuscenes_files.write_val, "v1.0-trainval", "results.json"),
        TOOLS,
        OPTIONS,
    ),
]
