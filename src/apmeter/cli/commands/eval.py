"""`apmeter eval`"""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple

from apmeter.api.evaluate import evaluate
from apmeter.cli.analysing import add_plot, add_resampling
from apmeter.cli.arguments import add_options, add_sides, options_of
from apmeter.cli.gate import add_gate, gates
from apmeter.cli.output import Printout, Reworded, emit
from apmeter.cli.progress_bar import progress_bar
from apmeter.cli.slicing import add_slicing, check_slicing, slicings
from apmeter.cli.streams import to_stderr
from apmeter.errors import InputError
from apmeter.options import Options
from apmeter.present.summary import MOST_CLASSES_SHOWN, summary_blocks
from apmeter.present.tabular import Tabular
from apmeter.result import Result

EXAMPLES = """examples:
  apmeter eval instances_val2017.json results.json
  apmeter eval instances_val2017.json results.json --iou-type segm --json scores.json
  apmeter eval VOCdevkit/VOC2007 results/ --protocol voc07
  apmeter eval VOCdevkit/VOC2007 results/ --protocol voc07,voc12,coco   # side by side
  apmeter eval data.yaml predictions.json --image-sizes images/val --fail-under 0.4
  apmeter eval truth.json new.json --baseline scores.json --max-drop 0.01 --format md"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    add = parser.add_argument
    add("more", metavar="SHARD", nargs="*", default=[], help="more files of the same predictions")
    add("--all-classes", action="store_true", help=f"list every class, even past {MOST_CLASSES_SHOWN}")
    add("--ci", action="store_true", help="add bootstrap intervals for every figure and class")
    add_resampling(parser)
    add_plot(parser, "AP by class")
    add_plot(parser, "the mean precision-recall curve over classes", "--curves")
    add("--metrics-summary", metavar="FILE", help="for nuscenes: write the devkit's metrics_summary.json")
    add("--scheduler", metavar="ADDRESS", help="score shards on the Dask cluster at this address")
    add_gate(parser)
    add_slicing(parser)
    add_options(parser)


class Scored(NamedTuple):
    results: list[Result]
    shown: Tabular
    data: Callable[[], dict[str, Any]]


def run(arguments: argparse.Namespace) -> int:
    options = options_of(arguments)
    check_slicing(arguments)
    most_classes = None if arguments.all_classes else MOST_CLASSES_SHOWN
    predictions = [arguments.predictions, *arguments.more] if arguments.more else arguments.predictions
    score = _by_several_protocols if "," in (arguments.protocol or "") else _by_one_protocol
    results, shown, data = score(arguments, predictions, options, most_classes)
    checked = gates(arguments, results)

    def with_gates() -> dict[str, Any]:
        whole = data()
        for part, gate in zip(whole.get("protocols", {"": whole}).values(), checked, strict=False):
            part["gate"] = gate.to_dict()
        return whole

    emit(arguments, with_gates, shown, *checked)
    for failure in (failure for gate in checked for failure in gate.failures()):
        to_stderr(f"apmeter: {failure}\n")
    return 0 if all(checked) else 1


def _by_one_protocol(
    arguments: argparse.Namespace, predictions: object, options: Options, most_classes: int | None
) -> Scored:
    rules = arguments.protocol, arguments.iou_type
    intervals = None
    with progress_bar():
        result = evaluate(arguments.truth, predictions, *rules, client=arguments.scheduler, **options)
        if arguments.ci:
            intervals = result.bootstrap(
                arguments.resamples, seed=arguments.seed, confidence=arguments.confidence
            )
    if arguments.metrics_summary is not None:
        result.metrics_summary(arguments.metrics_summary)
    if arguments.plot is not None:
        (intervals or result).plot(arguments.plot)
    if arguments.curves is not None:
        result.plot_curves(arguments.curves)
    blocks = summary_blocks(result, most_classes) + (intervals.blocks() if intervals else [])
    sliced = slicings(arguments, result)

    def data() -> dict[str, Any]:
        by = {"by": [each.to_dict() for each in sliced]} if sliced else {}
        return result.to_dict() | ({"ci": intervals.to_dict()} if intervals else {}) | by

    return Scored([result], Printout(Reworded(intervals or result, blocks), *sliced), data)


FOR_ONE_PROTOCOL = ("metrics-summary", "ci", "plot", "curves", "scheduler", "by", "by_object")


def _by_several_protocols(
    arguments: argparse.Namespace, predictions: object, options: Options, most_classes: int | None
) -> Scored:
    from apmeter.api.reconcile import side_by_side
    from apmeter.present.side_by_side import side_by_side_blocks

    for name in FOR_ONE_PROTOCOL:
        if getattr(arguments, name.replace("-", "_")):
            raise InputError(
                f"--{name.replace('_', '-')} is for one protocol. Name only one with --protocol.",
                "bad-option",
            )
    with progress_bar():
        results = side_by_side(
            arguments.truth, predictions, arguments.protocol, arguments.iou_type, **options
        )
    shown = Reworded(results, side_by_side_blocks(results, most_classes))
    return Scored(list(results.values()), shown, results.to_dict)
