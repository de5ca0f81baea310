"""One frozen value a benchmark."""

from apmeter.protocols.coco import COCO, COCO_KEYPOINTS
from apmeter.protocols.dota import DOTA
from apmeter.protocols.imagenet import IMAGENET
from apmeter.protocols.lvis import LVIS
from apmeter.protocols.openimages import OPENIMAGES
from apmeter.protocols.ultralytics import ULTRALYTICS, ULTRALYTICS_8_3
from apmeter.protocols.voc import VOC07, VOC12

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (COCO, VOC07, VOC12, IMAGENET, LVIS, OPENIMAGES, DOTA, ULTRALYTICS, ULTRALYTICS_8_3)
}

__all__ = [
    "COCO",
    "COCO_KEYPOINTS",
    "DOTA",
    "IMAGENET",
    "LVIS",
    "OPENIMAGES",
    "PROTOCOLS",
    "ULTRALYTICS",
    "ULTRALYTICS_8_3",
    "VOC07",
    "VOC12",
]
