"""Oriented boxes by Ultralytics' rules, which compare them by ProbIoU."""

from benchmarks.cases import Case
from benchmarks.suites.challenges import ORIENTED
from benchmarks.tools import APMETER

CASES = [
    Case(
        "probiou",
        "oriented boxes from JSON, by Ultralytics' rules",
        ORIENTED,
        (APMETER,),
        {"protocol": "ultralytics", "iou_type": "obb"},
    )
]
