"""Stands in for the package `faster_coco_eval`, and for its `core` and `utils`."""

import sys

from apmeter.patching import VERSIONS
from apmeter.patching import patch_pycocotools as init_as_pycocotools
from apmeter.pycocotools import coco, mask
from apmeter.pycocotools.coco import COCO
from apmeter.pycocotools.faster import cocoeval
from apmeter.pycocotools.faster.cocoeval import COCOeval_faster

__version__ = VERSIONS["faster_coco_eval"]
__all__ = ["COCO", "COCOeval_faster", "coco", "cocoeval", "init_as_pycocotools", "mask"]

core = sys.modules[__name__]
