"""Ultralytics YOLO, as its validators score."""

from dataclasses import replace

from apmeter.protocols.coco import COCO
from apmeter.protocols.rules import TRAPEZOIDS, TRAPEZOIDS_TO_FULL_RECALL, Figure, Protocol

ULTRALYTICS = Protocol(
    name="ultralytics",
    float32=True,
    stated_sigmas=True,
    even_sigmas=True,
    box_share=0.53,
    every_pose=True,
    gaussian=True,
    refuse_polygons=True,
    thresholds=COCO.thresholds,
    second_choice=True,
    iou_tie="first",
    # YOLO labels have no flags, and Ultralytics' converters leave these objects out.
    crowd="dropped",
    difficult="dropped",
    drop_repeated_labels=True,
    label_tolerance=0.01,
    max_dets=(300,),
    cap_per="image",
    raise_cap=True,
    score_tie="image",
    integration=TRAPEZOIDS,
    figures=(
        Figure("mAP50-95"),
        Figure("mAP50", threshold=0.5),
        Figure("mAP75", threshold=0.75),
        Figure("P", "best-f1-precision", 0.5),
        Figure("R", "best-f1-recall", 0.5),
    ),
)
"""As of release 8.4.190."""

ULTRALYTICS_8_3 = replace(
    ULTRALYTICS,
    name="ultralytics-8.3",
    stated_sigmas=False,
    second_choice=False,
    iou_tie="last",
    label_tolerance=0.0,
    raise_cap=False,
    integration=TRAPEZOIDS_TO_FULL_RECALL,
)
"""As of release 8.3.100, which credits a model with recall that it never reached."""
