"""DOTA, as its devkit scores it."""

from dataclasses import replace

from apmeter.protocols.voc import VOC07

DOTA = replace(VOC07, name="dota", iou_type="obb", strict_threshold=True)
"""Task 1. With upright boxes it is task 2, and only there does VOC's added pixel apply."""
