"""One frozen value a benchmark."""

from apmeter.protocols.citypersons import CITYPERSONS
from apmeter.protocols.coco import COCO, COCO_KEYPOINTS
from apmeter.protocols.crowdhuman import CROWDHUMAN
from apmeter.protocols.dota import DOTA
from apmeter.protocols.imagenet import IMAGENET
from apmeter.protocols.kitti import KITTI, KITTI_R11
from apmeter.protocols.lvis import LVIS, LVIS_FIXED
from apmeter.protocols.nuscenes import NUSCENES
from apmeter.protocols.openimages import OPENIMAGES
from apmeter.protocols.ultralytics import ULTRALYTICS, ULTRALYTICS_8_3
from apmeter.protocols.visdrone import VISDRONE
from apmeter.protocols.voc import VOC07, VOC12
from apmeter.protocols.widerface import WIDERFACE

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        COCO,
        VOC07,
        VOC12,
        IMAGENET,
        LVIS,
        LVIS_FIXED,
        OPENIMAGES,
        DOTA,
        ULTRALYTICS,
        ULTRALYTICS_8_3,
        VISDRONE,
        WIDERFACE,
        CROWDHUMAN,
        CITYPERSONS,
        NUSCENES,
        KITTI,
        KITTI_R11,
    )
}

__all__ = [
    "CITYPERSONS",
    "COCO",
    "COCO_KEYPOINTS",
    "CROWDHUMAN",
    "DOTA",
    "IMAGENET",
    "KITTI",
    "KITTI_R11",
    "LVIS",
    "LVIS_FIXED",
    "NUSCENES",
    "OPENIMAGES",
    "PROTOCOLS",
    "ULTRALYTICS",
    "ULTRALYTICS_8_3",
    "VISDRONE",
    "VOC07",
    "VOC12",
    "WIDERFACE",
]
