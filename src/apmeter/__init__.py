"""Exact, fast precision, recall, AP and mAP for object detectors."""

from apmeter import protocols
from apmeter.api import evaluate
from apmeter.engine.evaluation import ClassResult
from apmeter.errors import InputError, Notice
from apmeter.functions import average_precision, box_iou, precision_recall
from apmeter.protocols.rules import Band, Figure, Integration, Protocol
from apmeter.result import Result
from apmeter.version import VERSION

__version__ = VERSION
__all__ = [
    "Band",
    "ClassResult",
    "Figure",
    "InputError",
    "Integration",
    "Notice",
    "Protocol",
    "Result",
    "average_precision",
    "box_iou",
    "evaluate",
    "precision_recall",
    "protocols",
]
