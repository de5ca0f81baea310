"""VisDrone-DET, as its MATLAB toolkit scores it."""

from dataclasses import replace

from apmeter.protocols.coco import COCO
from apmeter.protocols.rules import ALL_POINTS, Band, Figure, Protocol, Range

LOWER_CAPS = (1, 10, 100)
"""Each is a band: in a file that isn't sorted by score, the first rows match differently by themselves."""
AP = Figure("AP", over_classes="by-images")

VISDRONE = Protocol(
    name="visdrone",
    thresholds=COCO.thresholds,
    iou_tie="last",
    crowd="unfindable",
    paint_regions=True,
    dropped_classes=("others",),
    bands=(Band("all"), *(Band(f"first{cap}", detections=(Range("place", high=cap),)) for cap in LOWER_CAPS)),
    max_dets=(500,),
    cap_per="image",
    cap_in_file_order=True,
    integration=ALL_POINTS,
    figures=(
        AP,
        replace(AP, name="AP50", threshold=0.5),
        replace(AP, name="AP75", threshold=0.75),
        *(replace(AP, name=f"AR{cap}", measure="recall", band=f"first{cap}") for cap in LOWER_CAPS),
        replace(AP, name="AR{cap}", measure="recall", each_cap=True),
    ),
)
