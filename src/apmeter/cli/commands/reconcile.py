"""`apmeter reconcile`"""

import argparse

from apmeter.api.reconcile import reconcile
from apmeter.cli.arguments import add_options, add_sides, options_of
from apmeter.cli.output import emit
from apmeter.cli.progress_bar import progress_bar
from apmeter.protocols import PROTOCOLS

EXAMPLES = """examples:
  apmeter reconcile truth.json results.json --from ultralytics-8.3 --to coco
  apmeter reconcile truth.json results.json --from ultralytics --to coco --iou 0.5
  apmeter reconcile VOCdevkit/VOC2007 results/ --from voc07 --to coco --plot steps.png"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s TRUTH PREDICTIONS --from PROTOCOL --to PROTOCOL [options]"
    parser.epilog = EXAMPLES
    add_sides(parser)
    parser.add_argument(
        "--from", dest="source", required=True, metavar="PROTOCOL", help=f"start at: {', '.join(PROTOCOLS)}"
    )
    parser.add_argument("--to", dest="target", required=True, metavar="PROTOCOL", help="end at, likewise")
    parser.add_argument("--plot", metavar="FILE", help="draw the steps as a waterfall: .png, .svg or .pdf")
    add_options(parser, protocol=False)


def run(arguments: argparse.Namespace) -> int:
    options = options_of(arguments)
    protocols = (arguments.source, arguments.target)
    with progress_bar():
        steps = reconcile(arguments.truth, arguments.predictions, *protocols, arguments.iou_type, **options)
    emit(arguments, steps.to_dict, steps)
    if arguments.plot:
        steps.plot(arguments.plot)
    return 0
