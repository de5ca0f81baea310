"""VisDrone, WIDER FACE, CrowdHuman and CityPersons, against scripts that only load the same files."""

from benchmarks import people_files as files
from benchmarks.cases import Case, Tool, Workload
from benchmarks.tools import APMETER, READ_BYTES


def _case(about: str, workload: Workload, loader) -> Case:
    tools = (APMETER, Tool("plain-loader", loader, figures=0), READ_BYTES)
    return Case(workload.name, about, workload, tools, {"protocol": workload.name})


CASES = [
    _case(
        "548 images, 40k objects and 139k boxes, one text file an image",
        Workload("visdrone", files.write_visdrone, "annotations", "results", {"image_sizes": "sizes.csv"}),
        files.load_visdrone,
    ),
    _case(
        "3,226 images, 40k faces in four MATLAB files, and 124k boxes in text files",
        Workload("widerface", files.write_widerface, "ground_truth", "results"),
        files.load_widerface,
    ),
    _case(
        "4,370 images, 128k people and 440k boxes, as .odgt",
        Workload("crowdhuman", files.write_crowdhuman, "truth.odgt", "results.odgt"),
        files.load_crowdhuman,
    ),
    _case(
        "500 images, 6k people and 13k boxes, as COCO JSON",
        Workload("citypersons", files.write_citypersons, "val_gt.json", "results.json"),
        files.load_citypersons,
    ),
]
