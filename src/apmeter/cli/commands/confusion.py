"""`apmeter confusion`"""

import argparse

from apmeter.cli.analysing import add_overlap, add_plot, add_score, emit_analyses, evaluated
from apmeter.cli.arguments import add_options, add_sides

EXAMPLES = """examples:
  apmeter confusion truth.json predictions.json
  apmeter confusion truth.json predictions.json --score 0.25 --plot confusion.png"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    add_score(parser)
    add_overlap(parser)
    add_plot(parser, "the matrix")
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    result = evaluated(arguments)
    confusion = result.confusion(score=arguments.score, iou=arguments.at_iou)
    if arguments.plot is not None:
        confusion.plot(arguments.plot)
    emit_analyses(arguments, result, confusion.to_dict, confusion)
    return 0
