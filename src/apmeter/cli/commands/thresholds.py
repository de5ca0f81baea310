"""`apmeter thresholds`"""

import argparse

from apmeter.cli.analysing import add_overlap, add_plot, add_score, emit_analyses, evaluated
from apmeter.cli.arguments import add_options, add_sides

EXAMPLES = """examples:
  apmeter thresholds truth.json predictions.json --plot f1.png
  apmeter thresholds truth.json predictions.json --score 0.5
  apmeter thresholds truth.json predictions.json --precision 0.9 --json thresholds.json
  apmeter thresholds test.json test-predictions.json --score thresholds.json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    add_score(parser)
    parser.add_argument("--top", metavar="K", type=int, help="or keep each class's best K detections")
    parser.add_argument(
        "--precision", metavar="P", type=float, help="or find the most recall at this precision"
    )
    parser.add_argument("--recall", metavar="R", type=float, help="or find the most precision at this recall")
    add_overlap(parser)
    add_plot(parser, "F1, precision and recall against the score")
    parser.add_argument(
        "--class", dest="name", metavar="NAME", help="the class to plot (default: all together)"
    )
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    result = evaluated(arguments)
    points = result.thresholds(
        score=arguments.score,
        top=arguments.top,
        precision=arguments.precision,
        recall=arguments.recall,
        iou=arguments.at_iou,
    )
    if arguments.plot is not None:
        points.plot(arguments.plot, arguments.name)
    emit_analyses(arguments, result, points.to_dict, points)
    return 0
