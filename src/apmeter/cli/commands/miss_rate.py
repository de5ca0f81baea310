"""`apmeter miss-rate`"""

import argparse

from apmeter.cli.analysing import add_overlap, add_plot, emit_analyses, evaluated
from apmeter.cli.arguments import add_options, add_sides

EXAMPLES = """examples:
  apmeter miss-rate truth.json predictions.json --height-range 50: --plot misses.png
  apmeter miss-rate val_gt.json results.json --protocol citypersons --visibility-range 0:0.65"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    add_overlap(parser)
    add_plot(parser, "the miss rate against false positives per image")
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    result = evaluated(arguments)
    rates = result.miss_rate(iou=arguments.at_iou)
    if arguments.plot is not None:
        rates.plot(arguments.plot)
    emit_analyses(arguments, result, rates.to_dict, rates)
    return 0
