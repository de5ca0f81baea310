"""ImageNet detection (ILSVRC DET), as its devkit scores it."""

from apmeter.protocols.rules import ALL_POINTS, Figure, Protocol

IMAGENET = Protocol(
    name="imagenet",
    pixel=1.0,
    thresholds=(0.5,),
    small_object_margin=10.0,
    second_choice=True,
    iou_tie="first",
    difficult="difficult",
    crowd="difficult",
    score_tie="image",
    integration=ALL_POINTS,
    figures=(Figure("mAP"), Figure("median", over_classes="median")),
)
