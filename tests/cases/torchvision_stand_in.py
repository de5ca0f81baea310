"""Lets torchmetrics' own `MeanAveragePrecision` run without torchvision, of which it uses one function."""

import sys
from types import ModuleType

import torch


def box_convert(boxes, in_fmt, out_fmt):
    assert out_fmt == "xywh"
    first, second = boxes[..., :2], boxes[..., 2:]
    if in_fmt == "xyxy":
        second = second - first
    elif in_fmt == "cxcywh":
        first = first - second / 2
    return torch.cat([first, second], dim=-1)


def mean_average_precision():
    """The class, ready to use."""
    from torchmetrics.detection import mean_ap

    if not mean_ap._TORCHVISION_AVAILABLE:
        operations = ModuleType("torchvision.ops")
        operations.box_convert = box_convert
        sys.modules[operations.__name__] = operations
        mean_ap._TORCHVISION_AVAILABLE = True
    return mean_ap.MeanAveragePrecision
