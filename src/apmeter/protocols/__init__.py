"""One frozen value a benchmark."""

from apmeter.protocols.coco import COCO, COCO_KEYPOINTS
from apmeter.protocols.imagenet import IMAGENET
from apmeter.protocols.lvis import LVIS
from apmeter.protocols.voc import VOC07, VOC12

PROTOCOLS = {protocol.name: protocol for protocol in (COCO, VOC07, VOC12, IMAGENET, LVIS)}

__all__ = ["COCO", "COCO_KEYPOINTS", "IMAGENET", "LVIS", "PROTOCOLS", "VOC07", "VOC12"]
