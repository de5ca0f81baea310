"""Scoring in pieces: in a training loop, and from shards."""

from benchmarks import loops
from benchmarks.cases import Case, Tool
from benchmarks.suites.standard import COCO

LOOP = Case(
    "loop",
    "the coco workload in batches of 16, from the first update to the figures",
    COCO.workload,
    (
        Tool("apmeter", loops.apmeter, "ours"),
        Tool("apmeter-on-tensors", loops.apmeter_on_tensors, "ours"),
        Tool("hotcoco", loops.hotcoco),
        Tool("vernier", loops.vernier),
        # Its thresholds, recall levels and figures are float32, and it breaks ties by order of arrival.
        Tool("torchmetrics", loops.torchmetrics, on_request=True, tolerance=1e-3),
    ),
)

CASES = [LOOP]
