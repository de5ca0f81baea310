"""The usual jobs, from COCO and LVIS JSON files."""

from dataclasses import replace

from benchmarks import recipes
from benchmarks.cases import Case, Workload
from benchmarks.coco_files import CocoFiles
from benchmarks.tools import APMETER, COCO_TOOLS, READ_BYTES, RUST_PEERS


def json_case(name: str, about: str, files: CocoFiles) -> Case:
    if files.federated:
        return Case(
            name, about, Workload(name, files), (APMETER, *RUST_PEERS, READ_BYTES), {"protocol": "lvis"}
        )
    return Case(name, about, Workload(name, files), COCO_TOOLS, {"iou_type": files.iou_type})


COCO = json_case(
    "coco", "5k images, 80 classes, 36k objects, 500k boxes of 17 digits", CocoFiles(recipes.COCO)
)

CASES = [
    json_case("small", "100 images, 20 classes, 800 objects, 10k boxes", CocoFiles(recipes.SMALL)),
    COCO,
    json_case(
        "coco-rounded",
        "5k images, 80 classes, 36k objects, 750k rounded boxes with many tied scores",
        CocoFiles(replace(recipes.COCO, detections=750_000), decimals=(2, 3)),
    ),
    json_case(
        "detr",
        "5k images, 80 classes, 75k objects, 500k boxes that overlap as DETR's do",
        CocoFiles(recipes.DETR),
    ),
    json_case("dense", "3k images, 1 class, 450k objects, 900k boxes", CocoFiles(recipes.DENSE, vertices=6)),
    json_case(
        "vocabulary",
        "40k images, 365 classes, 620k objects, 4M boxes",
        CocoFiles(recipes.VOCABULARY, vertices=6),
    ),
    json_case(
        "masks",
        "5k images, 80 classes, 36k objects, 250k masks",
        CocoFiles(replace(recipes.COCO, detections=250_000), "segm"),
    ),
    json_case(
        "keypoints",
        "5k images, 11k people, 100k poses",
        CocoFiles(recipes.PEOPLE, "keypoints", decimals=(3, 5)),
    ),
    json_case(
        "lvis",
        "20k images, 1,203 classes, 245k objects, 6M boxes, by LVIS rules",
        CocoFiles(recipes.LVIS, federated=True),
    ),
]
