"""Inputs that break the usual pattern in one way each."""

from dataclasses import replace
from functools import partial

from benchmarks import recipes, scripts
from benchmarks.cases import Tool
from benchmarks.coco_files import COMPACT, CocoFiles
from benchmarks.scenes import Recipe
from benchmarks.suites.standard import COCO, json_case
from benchmarks.tools import PYCOCOTOOLS, RUST_PEERS

coco_files = partial(CocoFiles, recipes.COCO)

SLIDE = replace(
    recipes.DENSE,
    images=1,
    objects=50_000,
    detections=50_000,
    image_sizes=((20_000, 20_000),),
    typical_side=0.002,
)
UHD = Recipe(images=500, objects=3_650, detections=25_000, image_sizes=((3840, 2160),))

CASES = [
    json_case("indented", "coco, indented by 4", coco_files(truth_indent=4, results_indent=4)),
    json_case("compact", "coco, with no white space", coco_files(results_indent=COMPACT)),
    json_case("odd-keys", "coco, with keys in reverse order and extra keys", coco_files(odd_keys=True)),
    json_case("shuffled", "coco, with detections shuffled across images", coco_files(shuffled=True)),
    json_case("text-ids", "coco, with text for image ids", coco_files(text_ids=True)),
    json_case("equal-scores", "coco, with every score 1", coco_files(equal_scores=True)),
    json_case("many-classes", "coco, with 20k classes", CocoFiles(replace(recipes.COCO, classes=20_000))),
    json_case("one-image", "1 image, 1 class, 50k objects, 50k boxes", CocoFiles(SLIDE, vertices=6)),
    json_case("masks-4k", "500 images of 3840 by 2160, 3,650 objects, 25k masks", CocoFiles(UHD, "segm")),
    replace(COCO, name="one-thread", about="coco, on one core", threads=1),
    replace(
        COCO,
        name="in-memory",
        about="coco, as lists of dicts; only the whole process includes loading them",
        tools=(Tool("apmeter", scripts.apmeter, "ours"), *RUST_PEERS, PYCOCOTOOLS),
        options={"in_memory": True},
    ),
    replace(
        json_case("coco-x10", "coco, with ten times the images", CocoFiles(recipes.COCO.scaled(10))),
        grown_from=COCO,
    ),
]
