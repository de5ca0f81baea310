"""`apmeter calibration`"""

import argparse

from apmeter.cli.analysing import add_overlap, add_plot, emit_analyses, evaluated
from apmeter.cli.arguments import add_options, add_sides

EXAMPLES = """examples:
  apmeter calibration truth.json predictions.json --plot reliability.png
  apmeter calibration truth.json predictions.json --at-iou 0   # LaECE as its authors' code has it"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    add_overlap(parser, "the threshold to match at")
    parser.add_argument(
        "--bins", metavar="N", type=int, help="bins of score (default: 10 for D-ECE, 25 for LaECE)"
    )
    add_plot(parser, "the reliability diagram")
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    result = evaluated(arguments)
    calibration = result.calibration(iou=arguments.at_iou, bins=arguments.bins)
    if arguments.plot is not None:
        calibration.plot(arguments.plot)
    emit_analyses(arguments, result, calibration.to_dict, calibration)
    return 0
