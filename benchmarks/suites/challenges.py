"""Open Images and oriented boxes, which of the Rust evaluators only hotcoco scores."""

from dataclasses import replace

from benchmarks import challenge_scripts, scripts
from benchmarks.cases import Case, Tool, Workload
from benchmarks.challenge_files import write_open_images, write_oriented
from benchmarks.tools import APMETER, READ_BYTES

OPEN_IMAGES = Workload(
    "openimages", write_open_images, "boxes.csv", "predictions.csv", {"hierarchy": "hierarchy.json"}
)
ORIENTED = Workload("oriented", write_oriented)
HOTCOCO_OPEN_IMAGES = Tool("hotcoco", challenge_scripts.hotcoco_open_images)

CASES = [
    Case(
        "openimages",
        "10k images, 500 classes in a tree, 50k objects, 1M boxes; every class verified, as hotcoco assumes",
        OPEN_IMAGES,
        (APMETER, HOTCOCO_OPEN_IMAGES, READ_BYTES),
        {"protocol": "openimages", "image_labels": "all"},
    ),
    Case(
        "openimages-labels",
        "the same with image-level labels, which hotcoco doesn't read, so its figure isn't compared",
        replace(OPEN_IMAGES, path_options={**OPEN_IMAGES.path_options, "image_labels": "labels.csv"}),
        (APMETER, replace(HOTCOCO_OPEN_IMAGES, figures=0), READ_BYTES),
        {"protocol": "openimages"},
    ),
    Case(
        "oriented",
        "5k images, 15 classes, 100k objects, 500k oriented boxes, from JSON by COCO's rules",
        ORIENTED,
        (APMETER, Tool("hotcoco", scripts.hotcoco), READ_BYTES),
        {"iou_type": "obb"},
    ),
    Case(
        "dota",
        "the same from DOTA's files and by its rules, against hotcoco's time for the JSON",
        replace(ORIENTED, truth="labelTxt", predictions="results"),
        (APMETER, Tool("hotcoco", challenge_scripts.hotcoco_beside_dota, figures=0), READ_BYTES),
        {"protocol": "dota", "iou_type": "obb"},
    ),
]
