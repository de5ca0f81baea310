"""Scoring in pieces: in a training loop, and from shards."""

from dataclasses import replace

from benchmarks import loops, recipes, scripts
from benchmarks.cases import Case, Tool, Workload
from benchmarks.shard_files import PREDICTIONS, TRUTH, ParquetShards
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


def shard_case(millions: int, grown_from: Case | None = None, one_class: bool = False) -> Case:
    recipe = replace(recipes.VOCABULARY, classes=1) if one_class else recipes.VOCABULARY
    name, files = (
        f"shards-{millions}m{'-one-class' * one_class}",
        ParquetShards(recipe.scaled(0.25), millions),
    )
    classes = "one class" if one_class else "365 classes"
    return Case(
        name,
        f"{millions}M boxes of {classes} in {millions} Parquet shards a side, read in turn",
        Workload(name, files, TRUTH, PREDICTIONS),
        (Tool("apmeter", scripts.apmeter, "ours"),),
        grown_from=grown_from,
    )


FEW_SHARDS = shard_case(4)
CASES = [LOOP, FEW_SHARDS, shard_case(40, FEW_SHARDS), shard_case(40, one_class=True)]
