"""nuScenes detection, as its devkit scores it with the configuration detection_cvpr_2019."""

from apmeter.base.geometries import USUAL_DISTANCES
from apmeter.protocols.rules import CLIPPED_LINES, Figure, Protocol

ERRORS_AT = 2.0
STILL = ("traffic_cone", "barrier")
RANGES = {
    **dict.fromkeys(("car", "truck", "bus", "trailer", "construction_vehicle"), 50.0),
    **dict.fromkeys(("pedestrian", "motorcycle", "bicycle"), 40.0),
    **dict.fromkeys(STILL, 30.0),
}

NUSCENES = Protocol(
    name="nuscenes",
    iou_type="distance",
    thresholds=USUAL_DISTANCES,
    strict_threshold=True,
    class_ranges=tuple(RANGES.items()),
    drop_without_points=True,
    region_classes=("bicycle", "motorcycle"),
    half_turn_classes=("barrier",),
    every_image_listed=True,
    cap_per="image",
    most_detections=500,
    score_tie="file-reversed",
    integration=CLIPPED_LINES,
    required_classes=tuple(RANGES),
    figures=(
        Figure("mAP"),
        Figure("NDS", "detection-score", ERRORS_AT),
        Figure("mATE", "translation-error", ERRORS_AT),
        Figure("mASE", "scale-error", ERRORS_AT),
        Figure("mAOE", "orientation-error", ERRORS_AT, without=("traffic_cone",)),
        Figure("mAVE", "velocity-error", ERRORS_AT, without=STILL),
        Figure("mAAE", "attribute-error", ERRORS_AT, without=STILL),
    ),
)
