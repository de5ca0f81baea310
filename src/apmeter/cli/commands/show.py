"""`apmeter show`"""

import argparse

from apmeter.analysis.examples.asking import KINDS, kind_named
from apmeter.base.phrases import counted
from apmeter.cli.analysing import add_overlap, add_score, evaluated
from apmeter.cli.arguments import add_options, add_sides
from apmeter.cli.output import emit
from apmeter.cli.progress_bar import progress_bar
from apmeter.present.blocks import printable
from apmeter.present.pictures.shown import is_one_sheet
from apmeter.present.summary import notice_lines

EXAMPLES = """examples:
  apmeter show truth.json predictions.json --class car --kind localisation -o car.png
  apmeter show truth.json predictions.json --class car --taken-for truck --whole
  apmeter show data.yaml runs/val/labels -o mistakes/"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    add = parser.add_argument
    add(
        "-o",
        "--output",
        dest="path",
        metavar="PATH",
        default="examples.png",
        help="a .png file, or a folder for a sheet of each class and kind (default: %(default)s)",
    )
    add("--class", dest="name", metavar="NAME", help="a class's name or id (default: all)")
    add("--kind", metavar="KIND", help=f"{', '.join(KINDS)} (default: mistakes)")
    add("--taken-for", metavar="NAME", help="the class, or background, that --class was taken for")
    add("--scores", metavar="S", type=float, nargs=2, help="the detections from one score to the other")
    add("--found-by", metavar="OTHER", help="another model's predictions: only the misses that it finds")
    add("--count", metavar="N", type=int, default=12, help="examples on a sheet (default: %(default)s)")
    add("--offset", metavar="N", type=int, default=0, help="skip the worst N")
    add("--whole", action="store_true", help="draw each example's whole image, and not a crop")
    add("--pictures", metavar="FOLDER", help="the images (default: where the data set keeps them)")
    add_score(parser)
    add_overlap(parser)
    add_options(parser, tables=False)


def run(arguments: argparse.Namespace) -> int:
    is_one_sheet(arguments.path)  # Faults in these two needn't wait for the scoring.
    kind = arguments.kind and kind_named(arguments.kind)
    result, other = evaluated(arguments), None
    if arguments.found_by is not None:
        other = evaluated(argparse.Namespace(**{**vars(arguments), "predictions": arguments.found_by}))
    same = ("path", "taken_for", "scores", "count", "offset", "whole", "pictures", "score")
    with progress_bar():
        shown = result.show(
            arguments.name,
            kind,
            found_by=other,
            iou=arguments.at_iou,
            **{name: getattr(arguments, name) for name in same},
        )
    written = arguments.path
    if not is_one_sheet(arguments.path):
        written = f"{counted(len(shown.files), 'sheet')} into {arguments.path}"
    emit(arguments, shown.to_dict, shown, notice_lines(result.notices), printable(f"Wrote {written}"))
    return 0
