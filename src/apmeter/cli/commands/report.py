"""`apmeter report`"""

import argparse

from apmeter.cli.analysing import add_overlap, add_score, evaluated
from apmeter.cli.arguments import add_options, add_sides
from apmeter.cli.output import emit
from apmeter.cli.progress_bar import progress_bar
from apmeter.cli.slicing import add_slicing, check_slicing
from apmeter.errors import InputError
from apmeter.present.blocks import printable, show
from apmeter.present.report.exhibit import WantedSlices
from apmeter.present.summary import notice_lines

EXAMPLES = """examples:
  apmeter report truth.json predictions.json -o report.html
  apmeter report VOCdevkit/VOC2007 results/ --protocol voc07 --pictures VOCdevkit/VOC2007/JPEGImages"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default="report.html",
        help="where to write it (default: %(default)s)",
    )
    parser.add_argument(
        "--pictures", metavar="FOLDER", help="the images, if the data set doesn't say where they are"
    )
    parser.add_argument("--title", metavar="TEXT", help="the heading (default: the predictions' file name)")
    add_score(parser, "for the examples and the mix-ups, keep detections that reach this score")
    add_overlap(parser)
    add_slicing(parser)
    add_options(parser, tables=False)


def wanted_slices(arguments: argparse.Namespace) -> WantedSlices:
    check_slicing(arguments)
    return WantedSlices(arguments.by or (), arguments.by_object or (), arguments.bins, arguments.attributes)


def run(arguments: argparse.Namespace) -> int:
    if arguments.output == "-":
        raise InputError("The report is a file for a browser. Give it a name: -o report.html.", "bad-output")
    wanted = wanted_slices(arguments)
    result = evaluated(arguments)
    with progress_bar():
        result.report(
            arguments.output,
            pictures=arguments.pictures,
            title=arguments.title,
            score=arguments.score,
            iou=arguments.at_iou,
            **wanted._asdict(),
        )
    done = printable(f"{next(iter(result.metrics))} {show(result.map)}. Wrote {arguments.output}")
    emit(arguments, result.to_dict, f"{notice_lines(result.notices)}\n{done}".lstrip())
    return 0
