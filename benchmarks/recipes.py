"""The data sets that the workloads imitate."""

from dataclasses import replace

from benchmarks.scenes import Recipe

COCO = Recipe()
# Fitted to DETR's 100 queries an image on 30 COCO pictures with 15 objects each: 27% lie in an image without
# their class, 14% touch no object of it, 37% overlap one by under a half, and 21% by more.
DETR = Recipe(objects=75_000, duplicates=3.6, duplicate_error=0.45, in_context=0.42)
SMALL = Recipe(images=100, classes=20, objects=800, detections=10_000)
PEOPLE = Recipe(classes=1, objects=11_000, detections=100_000, typical_side=0.15, crowd_share=0.02)
VOCABULARY = Recipe(images=40_000, classes=365, objects=620_000, detections=4_000_000)
LVIS = Recipe(images=20_000, classes=1_203, objects=245_000, detections=6_000_000, crowd_share=0)
VOC = Recipe(images=4_952, classes=20, objects=14_976, detections=98_023, typical_side=0.3, crowd_share=0.2)
# Shop shelves: one class, and 150 objects of about one size in each picture.
DENSE = replace(
    Recipe(images=3_000, classes=1, objects=450_000, detections=900_000, crowd_share=0),
    image_sizes=((1920, 1080), (1080, 1920), (1632, 1224)),
    typical_side=0.04,
    side_spread=0.4,
    unevenness=0.25,
)
