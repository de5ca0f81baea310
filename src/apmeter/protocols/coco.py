"""COCO, as pycocotools scores it."""

from dataclasses import replace

import numpy as np

from apmeter.protocols.rules import HUNDRED_AND_ONE_POINTS, Band, Figure, Protocol

ALL = Band("all", 0, 1e10)
SMALL = Band("small", 0, 32**2)
MEDIUM = Band("medium", 32**2, 96**2)
LARGE = Band("large", 96**2, 1e10)

AP_FIGURES = (Figure("AP"), Figure("AP50", threshold=0.5), Figure("AP75", threshold=0.75), Figure("AP{band}"))

COCO = Protocol(
    name="coco",
    thresholds=tuple(np.linspace(0.5, 0.95, 10).tolist()),
    second_choice=True,
    ignored_last=True,
    iou_tie="last",
    crowd="region",
    difficult="ignored",
    bands=(ALL, SMALL, MEDIUM, LARGE),
    max_dets=(1, 10, 100),
    cap_per="class",
    score_tie="image",
    integration=HUNDRED_AND_ONE_POINTS,
    figures=(*AP_FIGURES, Figure("AR{cap}", "recall", each_cap=True), Figure("AR{band}", "recall")),
)

# Nose, then left and right of each: eye, ear, shoulder, elbow, wrist, hip, knee, ankle.
_SIGMAS_TIMES_TEN = (0.26, *np.repeat([0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2).tolist())
PERSON_SIGMAS = tuple(sigma / 10 for sigma in _SIGMAS_TIMES_TEN)

COCO_KEYPOINTS = replace(
    COCO,
    iou_type="keypoints",
    sigmas=PERSON_SIGMAS,
    bands=(ALL, MEDIUM, LARGE),
    max_dets=(20,),
    figures=(
        *AP_FIGURES,
        Figure("AR", "recall"),
        Figure("AR50", "recall", threshold=0.5),
        Figure("AR75", "recall", threshold=0.75),
        Figure("AR{band}", "recall"),
    ),
)
