"""The Open Images challenge, as the TensorFlow Object Detection API scores boxes."""

from apmeter.protocols.rules import ALL_POINTS, Protocol

OPENIMAGES = Protocol(
    name="openimages",
    thresholds=(0.5,),
    # The single box with the highest IoU decides. A detection that it doesn't settle tries the groups.
    second_choice=False,
    ignored_last=False,
    iou_tie="first",
    crowd="group",
    difficult="difficult",
    drop_flat_detections=True,
    federated=True,
    max_dets=(10_000,),
    cap_per="class",
    score_tie="image",
    hierarchy=True,
    integration=ALL_POINTS,
)
