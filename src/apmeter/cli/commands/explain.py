"""`apmeter explain`"""

import argparse

from apmeter.cli import tutorial
from apmeter.cli.analysing import add_overlap, add_plot, evaluated
from apmeter.cli.arguments import add_options, add_sides
from apmeter.cli.output import emit
from apmeter.errors import InputError
from apmeter.present.summary import notice_lines

EXAMPLES = """examples:
  apmeter explain    # the scene of the guide "Understanding mAP"
  apmeter explain truth.json predictions.json --class cat
  apmeter explain truth.json predictions.json --class cat --at-iou 0.75 --top 10 --csv cat.csv
  apmeter explain VOCdevkit/VOC2007 results/ --protocol voc07 --class person --plot person.png"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser, are_optional=True)
    parser.add_argument(
        "--class",
        dest="name",
        metavar="NAME",
        help="a class's name or id (default: the one with most objects)",
    )
    add_overlap(parser)
    parser.add_argument("--top", metavar="K", type=int, help="list the best K detections")
    parser.add_argument("--csv", metavar="FILE", help="write the whole ranking; - prints it and nothing else")
    add_plot(parser, "the precision-recall curve")
    parser.add_argument(
        "--points",
        choices=("11", "101", "all"),
        help="the rule that the plot shows (default: the protocol's)",
    )
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.csv == "-" and arguments.json is not None:
        raise InputError(
            "--csv - prints the ranking and nothing else. With --json, give it a file.", "bad-option"
        )
    is_tutorial = arguments.truth is None
    if is_tutorial:
        arguments.truth, arguments.predictions = map(tutorial.columns, (tutorial.TRUTH, tutorial.PREDICTIONS))
        arguments.protocol = arguments.protocol or tutorial.PROTOCOL
    elif arguments.predictions is None:
        raise InputError(
            "Give the predictions after the truth, or neither for the guide's scene.", "bad-option"
        )
    result = evaluated(arguments)
    explanation = result.explain(arguments.name, iou=arguments.at_iou, top=arguments.top)
    if arguments.plot is not None:
        explanation.plot(arguments.plot, arguments.points)
    if arguments.csv == "-":
        print(explanation.csv(for_terminal=True), end="")
        return 0
    if arguments.csv is not None:
        explanation.to_csv(arguments.csv)
    introduction = tutorial.INTRODUCTION if is_tutorial else ""
    emit(arguments, explanation.to_dict, introduction, explanation, notice_lines(result.notices))
    return 0
