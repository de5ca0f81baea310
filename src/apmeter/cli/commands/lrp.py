"""`apmeter lrp`"""

import argparse

from apmeter.cli.analysing import add_overlap, emit_analyses, evaluated
from apmeter.cli.arguments import add_options, add_sides

EXAMPLES = """examples:
  apmeter lrp truth.json predictions.json
  apmeter lrp truth.json predictions.json --iou-type segm --at-iou 0.75"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    add_overlap(parser, "the threshold to match at")
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    result = evaluated(arguments)
    lrp = result.lrp(iou=arguments.at_iou)
    emit_analyses(arguments, result, lrp.to_dict, lrp)
    return 0
