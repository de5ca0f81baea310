"""`apmeter eval`"""

import argparse

from apmeter.api.evaluate import evaluate
from apmeter.cli.analysing import add_plot, add_resampling
from apmeter.cli.arguments import add_options, add_sides, options_of
from apmeter.cli.output import Reworded, emit
from apmeter.cli.progress_bar import progress_bar
from apmeter.cli.streams import to_stderr
from apmeter.errors import InputError
from apmeter.options import Options
from apmeter.present.blocks import show
from apmeter.present.summary import MOST_CLASSES_SHOWN, summary_blocks
from apmeter.result import Result

EXAMPLES = """examples:
  apmeter eval instances_val2017.json results.json
  apmeter eval instances_val2017.json results.json --iou-type segm --json scores.json
  apmeter eval VOCdevkit/VOC2007 results/ --protocol voc07
  apmeter eval VOCdevkit/VOC2007 results/ --protocol voc07,voc12,coco   # side by side
  apmeter eval data.yaml predictions.json --image-sizes images/val --fail-under 0.4"""


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"give a figure from 0 to 1, such as 0.4, not {text}")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    add = parser.add_argument
    add("more", metavar="SHARD", nargs="*", default=[], help="more files of the same predictions")
    add("--fail-under", metavar="X", type=fraction, help="exit with 1 if the headline figure is under X")
    add("--all-classes", action="store_true", help=f"list every class, even past {MOST_CLASSES_SHOWN}")
    add("--ci", action="store_true", help="add bootstrap intervals for every figure and class")
    add_resampling(parser)
    add_plot(parser, "AP by class")
    add("--scheduler", metavar="ADDRESS", help="score shards on the Dask cluster at this address")
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    options = options_of(arguments)
    most_classes = None if arguments.all_classes else MOST_CLASSES_SHOWN
    if "," in (arguments.protocol or ""):
        results = score_and_show(arguments, options, most_classes)
    else:
        results = [_score_and_show(arguments, options, most_classes)]
    gate = arguments.fail_under
    # COCO's rules can leave a perfect score one rounding error under 1.
    failed = [result for result in results if gate is not None and not result.map + 1e-12 >= gate]
    for result in failed:
        to_stderr(f"apmeter: {result.protocol.name} gives {show(result.map, 6)}, under {gate}\n")
    return 1 if failed else 0


def _score_and_show(arguments: argparse.Namespace, options: Options, most_classes: int | None) -> Result:
    predictions = [arguments.predictions, *arguments.more] if arguments.more else arguments.predictions
    rules = arguments.protocol, arguments.iou_type
    intervals = None
    with progress_bar():
        result = evaluate(arguments.truth, predictions, *rules, client=arguments.scheduler, **options)
        if arguments.ci:
            intervals = result.bootstrap(
                arguments.resamples, seed=arguments.seed, confidence=arguments.confidence
            )
    if arguments.plot is not None:
        (intervals or result).plot(arguments.plot)
    summary = Reworded(
        intervals or result, summary_blocks(result, most_classes) + (intervals.blocks() if intervals else [])
    )
    emit(arguments, lambda: result.to_dict() | ({"ci": intervals.to_dict()} if intervals else {}), summary)
    return result


FOR_ONE_PROTOCOL = ("ci", "plot", "scheduler")


def score_and_show(arguments: argparse.Namespace, options: Options, most_classes: int | None) -> list[Result]:
    from apmeter.api.reconcile import side_by_side
    from apmeter.present.side_by_side import side_by_side_blocks

    for name in FOR_ONE_PROTOCOL:
        if getattr(arguments, name):
            raise InputError(f"--{name} is for one protocol. Name only one with --protocol.", "bad-option")
    predictions = [arguments.predictions, *arguments.more] if arguments.more else arguments.predictions
    with progress_bar():
        results = side_by_side(
            arguments.truth, predictions, arguments.protocol, arguments.iou_type, **options
        )
    emit(arguments, results.to_dict, Reworded(results, side_by_side_blocks(results, most_classes)))
    return list(results.values())
